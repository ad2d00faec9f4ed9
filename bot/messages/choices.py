"""Messages that ask which test was meant."""

from collections.abc import Callable, Sequence
from typing import Literal

from bot.messages import words
from bot.messages.parts import Button, Buttons, Code, Message, Note, Part, buttons, line, message
from bot.rules.commands.intents import Disable, Enable, ShowStatus
from bot.rules.verdicts.verdict import Verdict, scope_of
from flakeward_ci.identity import Selector, Test

SHOWN = 5
Candidate = tuple[Selector, Sequence[Verdict]]


def trouble(verdicts: Sequence[Verdict]) -> str:
    """Such as "flaky on rocm and win"; nothing for a healthy test."""
    found = {state: [v.platform for v in verdicts if v.state == state] for state in ("broken", "flaky")}
    return ", ".join(
        f"{state} on {words.listed(map(words.platform, platforms))}" for state, platforms in found.items() if platforms
    )


def status_button(test: Selector) -> Button:
    return Button("Status", ShowStatus(test))


def options(candidates: Sequence[Candidate], button: Callable[[Selector], Button]) -> list[Part | None]:
    shown = candidates[:SHOWN]
    labels = [test.label for test, _ in shown]
    parts: list[Part | None] = []
    for test, verdicts in shown:
        state = trouble(verdicts)
        parts.append(line(words.name(test, with_file=labels.count(test.label) > 1), state and f" · {state}"))
        parts.append(buttons(button(test)))
    return [*parts, words.more(len(candidates), SHOWN, "Add the suite or the file to narrow it down.")]


def which_test(
    typed: str,
    found: Literal["several", "near", "not disabled"],
    candidates: Sequence[Candidate],
    button: Callable[[Selector], Button],
    last_resort: Button | None = None,
) -> Message:
    if found == "several":
        opening = line(Code(typed), f" fits {len(candidates):,} tests. Which one?")
    else:
        nearest = " The nearest:" if candidates else " Check the spelling, or try a part of the name."
        opening = line(f"No {'' if found == 'near' else 'disabled '}test is named ", Code(typed), ".", nearest)
    otherwise = line("Or use the name as typed. If it is wrong, nothing is skipped.") if found == "near" else None
    ending = [otherwise, buttons(last_resort)] if last_resort else []
    return message(opening, options(candidates, button), ending, refused=True)


def act_button(intent: Disable | Enable, suffix: str = "") -> Button:
    verb = "Enable" if isinstance(intent, Enable) else "Mute" if intent.mode == "mute" else "Disable"
    if intent.kind == "unstable":
        verb = "Mark stable" if isinstance(intent, Enable) else "Mark unstable"
    where = f" on {', '.join(intent.platforms)}" if intent.platforms else ""
    return Button(f"{verb}{suffix}{where}", intent)


def confirm_pattern(pattern: str, tests: Sequence[Selector], intent: Disable | Enable) -> Message:
    return message(
        line(Code(pattern), f" matches {words.count(len(tests), 'test')}. Nothing has changed yet."),
        (line("• ", words.name(test)) for test in tests[:15]),
        words.more(len(tests), 15),
        buttons(act_button(intent, f" {words.count(len(tests), 'test')}")),
        refused=True,
    )


def confirm_groups(offers: Sequence[tuple[Disable | Enable, Sequence[Test]]]) -> Message:
    """Each offer is for a whole class or file, and comes with the tests that are in it now."""
    parts: list[Part | None] = [line(f"That fits {len(offers):,} classes or files. Which one?") if offers[1:] else None]
    shown = 3 if offers[1:] else 15
    for intent, tests in offers[:SHOWN]:
        group, counted = intent.tests[0], words.count(len(tests), "test")
        parts += [
            line(Code(group.label if group.file else group.suite), f" holds {counted}:"),
            *(line("• ", words.name(test.selector)) for test in tests[:shown]),
            words.more(len(tests), shown),
            buttons(act_button(intent, f" {counted}")),
        ]
    later = Note("Nothing has changed yet. Tests that are added there later will be covered too.")
    return message(parts, words.more(len(offers), SHOWN, "Add the file to narrow it down."), later, refused=True)


def which_job(typed: str, offers: Sequence[Disable | Enable], anyway: Disable | None = None) -> Message:
    opening = "No report has come from the job " if anyway else "No single issue is about the job "
    return message(
        line(opening, Code(typed), ".", " The nearest:" if offers else ""),
        (part for offer in offers[:SHOWN] for part in (line(Code(offer.tests[0].name)), buttons(act_button(offer)))),
        [line("Or use the name as typed.") if offers else None, buttons(act_button(anyway, " anyway"))]
        if anyway
        else None,
        refused=True,
    )


def ask_again(test: Selector, news: str, status: Message, intent: Disable | Enable) -> Message:
    facts = [part for part in status.parts if not isinstance(part, Buttons)]
    opening = line("Nothing changed: ", words.name(test), f" {news} since that message.")
    return message(opening, facts, buttons(act_button(intent, " anyway")), refused=True)


def mentioned(candidates: Sequence[Candidate]) -> Message:
    if not candidates:
        return message(line("That message names no test that a report has held."))
    parts: list[Part | None] = [line(f"That message names {words.count(len(candidates), 'test')}.")]
    for test, verdicts in candidates[:10]:
        parts.append(line(words.name(test), f" · {trouble(verdicts) or 'no trouble on trunk'}"))
        parts.append(buttons(Button("Status", ShowStatus(test)), act_button(Disable((test,), scope_of(verdicts)))))
    return message(parts, words.more(len(candidates), 10), stays=True)
