"""Renders messages as Block Kit, within Slack's limits.

Users' text goes only into rich-text and plain-text elements, in which Slack reads no markup, mention or link.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from bot.messages import words
from bot.messages.parts import (
    Bold,
    Buttons,
    Chart,
    Code,
    Divider,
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
from bot.messages.plain import line_text

Block = dict[str, Any]

MESSAGE_BLOCKS = 50
VIEW_BLOCKS = 100
# Slack refuses a message near 13,000 characters.
_TEXT_BUDGET = 11_000
_SPAN_LENGTH = 300
_QUOTE_LENGTH = 1000
_URL_LENGTH = 3000


def plain(text: str, limit: int) -> Block:
    return {"type": "plain_text", "text": words.clip(text.strip(), limit) or "…", "emoji": False}


def render(message: Message, token: str, most_blocks: int = MESSAGE_BLOCKS) -> list[Block]:
    """`token` names the stored post, which a button's value points back to."""
    budget = _TEXT_BUDGET * most_blocks // MESSAGE_BLOCKS
    parts = list(message.parts)
    while True:
        blocks = list(_blocks(parts, token))
        if len(blocks) <= most_blocks and sum(map(_text_length, blocks)) <= budget:
            return blocks
        # Cut from the end of the body. The last row of buttons may be the only way onward, so it stays.
        ending = parts[-1:] if isinstance(parts[-1], Buttons) else []
        body = [part for part in parts[: len(parts) - len(ending)] if part != _CUT]
        parts = [*body[:-1], _CUT, *ending]


_CUT = Note("The rest does not fit in one message.")


def _text_length(item: Any) -> int:
    if isinstance(item, dict):
        return sum(len(v) if isinstance(v, str) and k in ("text", "url") else _text_length(v) for k, v in item.items())
    return sum(map(_text_length, item)) if isinstance(item, list) else 0


def notification(message: Message) -> str:
    """The text that a phone shows. Slack reads `<…>` in it, so that is escaped."""
    first = next((part for part in message.parts if isinstance(part, Line | Title)), Title("flakeward"))
    text = words.clip(line_text(first, links=False) if isinstance(first, Line) else first.text, 500)
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # It also links bare addresses and mentions there; a word joiner keeps them text.
    return re.sub(r"(?i)(@|:(?=//)|www(?=\.))", "\\1\u2060", escaped)


def _blocks(parts: Sequence[Part], token: str) -> Iterator[Block]:
    for is_text, group in groupby(parts, key=lambda part: isinstance(part, Line | Quote)):
        if is_text:
            yield {"type": "rich_text", "elements": list(_rich_elements(list(group)))}
        else:
            yield from (block for part in group for block in _other(part, token))


def _rich_elements(parts: Sequence[Part]) -> Iterator[Block]:
    for _, group in groupby(parts, key=type):
        same = list(group)
        spans = [span for part in same if isinstance(part, Line) for span in ("\n", *part.spans)]
        if spans:
            yield {"type": "rich_text_section", "elements": [_element(span) for span in spans[1:] or " "]}
        for quote in (part for part in same if isinstance(part, Quote)):
            yield {"type": "rich_text_preformatted", "elements": [_text(quote.text, _QUOTE_LENGTH)]}


def _text(text: str, limit: int = _SPAN_LENGTH, **style: bool) -> Block:
    return {"type": "text", "text": words.clip(text, limit) or " "} | ({"style": style} if style else {})


def _element(span: Span) -> Block:
    match span:
        case str():
            return _text(span, _QUOTE_LENGTH)
        case Code():
            return _text(span.text, code=True)
        case Bold():
            return _text(span.text, bold=True)
        case Link() if re.match(r"https?://", span.url) and len(span.url) <= _URL_LENGTH:
            return {"type": "link", "url": span.url, "text": words.clip(span.text, _SPAN_LENGTH)}
        case Link():
            return _text(span.text)
        case Person():
            return {"type": "user", "user_id": span.slack_id}
        case When():
            shown = {"format": "{date_short_pretty} {time}", "fallback": words.moment(span.at)}
            return {"type": "date", "timestamp": int(span.at)} | shown


def _other(part: Part, token: str) -> Iterator[Block]:
    match part:
        case Title():
            yield {"type": "header", "text": plain(part.text, 150)}
        case Note():
            yield {"type": "context", "elements": [plain(part.text, 2000)]}
        case Chart():
            points = [{"label": label, "value": value} for label, value in part.bars]
            chart = {
                "series": [{"name": part.series, "data": points}],
                "axis_config": {"categories": list(dict(part.bars))},
            }
            yield {"type": "data_visualization", "title": part.title, "chart": {"type": "bar"} | chart}
        case Divider():
            yield {"type": "divider"}
        case Buttons():
            elements = [
                {"type": "button", "text": plain(button.label, 75), "action_id": f"press:{button.id}", "value": token}
                | ({"style": button.style} if button.style else {})
                for button in part.buttons[:25]
            ]
            yield {"type": "actions", "elements": elements}
