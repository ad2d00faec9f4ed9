"""Messages about a disabled test that has moved."""

from collections import Counter
from collections.abc import Sequence

from bot.messages import words
from bot.messages.parts import Button, Code, Line, Message, Note, buttons, line, message
from bot.rules.commands.intents import CarryOver, Move
from bot.rules.disables.quarantine import Quarantine
from flakeward_ci.identity import Selector

_SHOWN = 8


def _place(selector: Selector) -> str:
    return selector._replace(name="").label.removeprefix("* ")


def _row(quarantine: Quarantine, move: Move) -> Line:
    return line(
        "• ",
        words.name(move.old, with_file=True),
        ", ",
        words.quarantine(quarantine),
        ", is now in ",
        Code(_place(move.new)),
    )


def moved(found: Sequence[tuple[Quarantine, Move]], commit: str) -> Message:
    """A test with several namesakes gets a button for each. All the others share one."""
    choices = Counter(
        old_id for _, move in {(move.old, move.new): (q, move) for q, move in found}.values() for old_id, _ in move.ids
    )
    clear = [pair for pair in found if all(choices[old_id] == 1 for old_id, _ in pair[1].ids)]
    unclear = [pair for pair in found if pair not in clear]
    tests = len({move.old for _, move in found})
    what = "A disabled test has" if tests == 1 else f"{tests:,} disabled tests have"
    return message(
        line(f"🚚 {what} vanished in commit {commit[:8]}, and a test of the same name has appeared elsewhere."),
        (_row(*pair) for pair in clear[:_SHOWN]),
        words.more(len(clear), _SHOWN),
        buttons(Button("Carry over", CarryOver(tuple(move for _, move in clear)), "primary")) if clear else None,
        line("It could be any of these:") if unclear else None,
        (
            part
            for pair in unclear[:_SHOWN]
            for part in (_row(*pair), buttons(Button("Carry over", CarryOver(pair[1:]))))
        ),
        words.more(len(unclear), _SHOWN),
        Note("To flakeward and CI it is a new test. If it is the same one, carry its disable and its history over."),
    )


def reason(moves: Sequence[Move]) -> str:
    return f"it moved from {_place(moves[0].old)}" if len(moves) == 1 else "they moved"
