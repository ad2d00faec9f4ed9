"""Finds the tests that a message names, for the message shortcut."""

import re

from bot.commands import finding
from bot.core.context import Repo
from bot.history import search
from bot.messages import choices
from bot.messages.parts import Message
from bot.rules.commands.grammar import tidy
from flakeward_ci.identity import Selector
from flakeward_ci.refusal import Refused

_MOST_LOOKUPS = 200
_PIECES = (
    r"[^\n]+",
    r"`[^`\n]+`|\"[^\"\n]+\"|“[^”\n]+”",
    r"\S+ \([\w.*<>]+\)",
    r"\S+",
)


def tests_in(repo: Repo, text: str) -> Message:
    found: dict[Selector, None] = {}
    pieces = (tidy(piece).strip(".,;:!?") for pattern in _PIECES for piece in re.findall(pattern, text[:12_000]))
    # A plain word may happen to be a test's whole name, but is seldom meant as one.
    likely = (piece for piece in dict.fromkeys(pieces) if re.search(r"(?i)test|[_`\"“ ]|/issues/\d|^#\d", piece))
    for piece in list(likely)[:_MOST_LOOKUPS]:
        try:
            named = finding.exact(repo, piece) or finding.exact(repo, piece.strip("()[]"))
        except Refused:  # A link to another repository's issue.
            continue
        # A fuller spelling comes first, and has already said which of several namesakes is meant.
        if found.keys().isdisjoint(named):
            found |= dict.fromkeys(named)
    return choices.mentioned(search.with_verdicts(repo, found))
