"""What has been said of a test: a claim, a snooze, "not flaky", or a mute that flakeward has already asked about."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import msgspec

from bot.core.context import Repo
from bot.rules.disables.changes import Actor
from storage import marks
from storage.marks import MarkRow

Kind = Literal["claim", "snooze", "dismiss", "suggested", "held back"]


class Mark(NamedTuple):
    until: float | None = None
    by: Actor | None = None

    def holds_at(self, now: float) -> bool:
        return self.until is None or self.until > now


def put(repo: Repo, kind: Kind, keys: Iterable[int], mark: Mark) -> None:
    actor = msgspec.json.encode(mark.by) if mark.by else None
    marks.put(repo.db, repo.id, kind, [MarkRow(key, mark.until, actor) for key in keys])


def remove(repo: Repo, kind: Kind, keys: Iterable[int]) -> bool:
    """Removes the marks, and returns whether there were any."""
    return marks.remove(repo.db, repo.id, kind, keys)


def of_kind(repo: Repo, kind: Kind, keys: Iterable[int] | None = None) -> dict[int, Mark]:
    """Returns the marks of this kind by key, including those that have expired."""
    rows = marks.of_kind(repo.db, repo.id, kind, keys)
    return {key: Mark(until, msgspec.json.decode(actor, type=Actor) if actor else None) for key, until, actor in rows}


def has(repo: Repo, kind: Kind, keys: Iterable[int]) -> bool:
    return any(mark.holds_at(repo.now()) for mark in of_kind(repo, kind, keys).values())


def claimed_by(repo: Repo, keys: Iterable[int]) -> Actor | None:
    return next((mark.by for mark in of_kind(repo, "claim", keys).values()), None)


def set_aside(repo: Repo, keys: list[int]) -> Literal["", "snooze", "dismiss"]:
    """Returns "dismiss" if a person marked the test as not flaky, "snooze" if it is snoozed, and otherwise ""."""
    return "dismiss" if has(repo, "dismiss", keys) else "snooze" if has(repo, "snooze", keys) else ""
