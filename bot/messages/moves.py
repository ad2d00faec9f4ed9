"""Messages about a disabled test that has moved."""

from collections import Counter
from collections.abc import Sequence

from bot.messages import words
from bot.messages.parts import Button, Code, Line, Message, Note, buttons, line, message
from bot.rules.commands.intents import CarryOver, Move
from bot.rules.disables.quarantine import Quarantine
from flakeward_ci.identity import Selector, module_of

_SHOWN = 8


def _place(selector: Selector) -> str:
    suite = "" if selector.suite == module_of(selector.file) else selector.suite
    return Selector("", suite, selector.file).label if selector.file else suite


def _row(quarantine: Quarantine, move: Move) -> Line:
    return line(
        "• ",
        words.name(move.old._replace(name=move.new.name), with_file=True),
        ", ",
        words.quarantine(quarantine),
        ", is now in ",
        Code(_place(move.new)),
    )


def moved(found: Sequence[tuple[Quarantine, Move]], commit: str) -> Message:
    """A test with several namesakes gets a button for each. All the others share one."""
    choices = Counter(old_id for old_id, _ in {pair for _, move in found for pair in move.ids})
    clear = [pair for pair in found if all(choices[old_id] == 1 for old_id, _ in pair[1].ids)]
    unclear = [pair for pair in found if any(choices[old_id] > 1 for old_id, _ in pair[1].ids)]
    tests = len(choices)
    what = "A disabled test has" if tests == 1 else f"{tests:,} disabled tests have"
    return message(
        line(f"🚚 {what} vanished in commit {commit[:8]}, and a test of the same name has appeared elsewhere."),
        (_row(*pair) for pair in clear[:_SHOWN]),
        words.more(len(clear), _SHOWN),
        buttons(Button("Carry over", CarryOver(tuple(move for _, move in clear), commit), "primary"))
        if clear
        else None,
        line("It could be any of these:") if unclear else None,
        (
            part
            for pair in unclear[:_SHOWN]
            for part in (_row(*pair), buttons(Button("Carry over", CarryOver(pair[1:], commit))))
        ),
        words.more(len(unclear), _SHOWN),
        Note(
            "It counts as a new test. If it is the same one, carry its disable and history over. That cannot be undone."
        ),
    )


def reason(moves: Sequence[Move]) -> str:
    return f"it moved from {_place(moves[0].old)}" if len(moves) == 1 else "they moved"
