"""The answer to `/flaky doctor`."""

from collections.abc import Sequence

from bot.messages import words
from bot.messages.parts import Bold, Message, line, message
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
