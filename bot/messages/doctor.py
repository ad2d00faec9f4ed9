"""The answer to `/flaky doctor`."""

from collections.abc import Sequence

from bot.messages import words
from bot.messages.parts import Bold, Button, Message, Note, buttons, line, message
from bot.rules.commands.intents import Say
from bot.rules.findings import Finding


def findings(repo_name: str, found: Sequence[Finding]) -> Message:
    problems = [finding for finding in found if finding.remedy]
    where = f" in {repo_name}" if repo_name else ""
    return message(
        line(Bold(f"{words.count(len(problems), 'thing')} to mend{where}." if problems else f"All is well{where}.")),
        (line(f"❌ {finding.text} ", Bold("Remedy:"), f" {finding.remedy}") for finding in problems),
        (line(f"✅ {finding.text}") for finding in found if not finding.remedy),
        refused=bool(problems),
    )


def stuck(repo_name: str, seconds: float, error: str) -> Message:
    return message(
        line(
            "🚨 ", Bold(f"flakeward is out of step with {repo_name} on GitHub"), f", for {words.length(seconds)} now."
        ),
        line(f"Cause: {error}."),
        Note("Changes made here still take effect, and are kept for GitHub. Changes made on GitHub wait."),
        buttons(Button("Check the set-up", Say("doctor"))),
    )


def unstuck(repo_name: str) -> Message:
    return message(line(f"✅ flakeward is in step with {repo_name} on GitHub again."))


def history_lost(repo_name: str) -> Message:
    return message(
        line("⚠️ ", Bold(f"flakeward started with an empty database, and its history of {repo_name} is gone.")),
        line("What is disabled was rebuilt from GitHub. Results, claims, a pause and the audit log were not."),
        Note("If the host wipes its disk, give the bot a volume or Litestream: see docs/operations.md."),
    )
