"""The daily digest."""

from collections.abc import Sequence

from bot.messages import choices, status, words
from bot.messages.parts import Bold, Button, Message, Part, Title, buttons, line, message
from bot.rules.intents import Disable, ShowStatus
from bot.rules.verdicts import Verdict
from flakeward_ci.identity import Test

SHOWN = 8


def digest(repo_name: str, newly_flaky: Sequence[tuple[Test, Sequence[Verdict]]], can_mute: bool) -> Message:
    if not newly_flaky:
        return message(line("No news since the last digest."))
    return message(
        Title(f"Flaky tests in {repo_name}" if repo_name else "Flaky tests"),
        line(Bold(f"{len(newly_flaky):,} newly flaky")),
        (part for test, verdicts in newly_flaky[:SHOWN] for part in _newly_flaky(test, verdicts, can_mute)),
        words.more(len(newly_flaky), SHOWN),
        stays=True,
    )


def _newly_flaky(test: Test, verdicts: Sequence[Verdict], can_mute: bool) -> list[Part | None]:
    platforms = tuple(sorted(verdict.platform for verdict in verdicts))
    scope = () if "" in platforms else platforms
    return [
        line(words.name(test), f" · {choices.trouble(verdicts)} ", status.evidence(verdicts[0])),
        buttons(
            choices.act_button(Disable((test,), scope)),
            choices.act_button(Disable((test,), scope, "mute")) if can_mute else None,
            Button("Status", ShowStatus(test)),
        ),
    ]
