"""Renders messages as plain text, for the terminal and for notifications."""

from bot.messages import words
from bot.messages.parts import (
    Bold,
    Buttons,
    Chart,
    Code,
    Line,
    Link,
    Message,
    Note,
    Part,
    Person,
    Quote,
    Span,
    Title,
    When,
)
from bot.rules.commands.intents import Say
from flakeward_ci.errors import printable


def line_text(line: Line, links: bool = True) -> str:
    return "".join(_span(span, links) for span in line.spans)


def _span(span: Span, links: bool) -> str:
    match span:
        case str():
            return span
        case Code() | Bold():
            return span.text
        case Link():
            return f"{span.text} <{span.url}>" if links and span.url else span.text
        case Person():
            return span.name
        case When():
            return words.moment(span.at)


def chart_as_line(chart: Chart) -> Line:
    highest = max(value for _, value in chart.bars) or 1
    bars = "".join("·▁▂▃▄▅▆▇█"[-(-8 * value // highest)] for _, value in chart.bars)
    return Line((f"{chart.title}: {chart.bars[0][0]} ", Code(bars), f" {chart.bars[-1][0]}, at most {highest:,}"))


def as_text(message: Message) -> str:
    return printable("\n".join(text for part in message.parts if (text := _part(part)) is not None))


def _part(part: Part) -> str | None:
    match part:
        case Line():
            return line_text(part)
        case Title() | Note():
            return part.text
        case Quote():
            return "\n".join(f"    {line}" for line in part.text.splitlines())
        case Chart():
            return line_text(chart_as_line(part))
        case Buttons():
            onward = [f"{b.label}: {b.intent.text}" for b in part.buttons if isinstance(b.intent, Say)]
            return " · ".join(onward) or None
        case _:
            return None
