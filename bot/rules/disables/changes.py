"""An entry in the audit log."""

from typing import Literal

from msgspec import Struct

from bot.rules.disables.listing import Edit, Kind, Scope, Terms
from flakeward_ci.identity import Selector


class Actor(Struct, frozen=True, array_like=True):
    name: str
    via: Literal["slack", "terminal", "github", "flakeward"]
    slack_id: str = ""

    def is_same(self, other: "Actor") -> bool:
        return self.slack_id == other.slack_id if self.slack_id else self == other


FLAKEWARD = Actor("flakeward", "flakeward")

Action = Literal[
    "disable",
    "enable",
    "undo",
    "edit",
    "extend",
    "expire",
    "pause",
    "resume",
    "confirm",
    "claim",
    "snooze",
    "dismiss",
    "move",
]


class Change(Struct, omit_defaults=True):
    at: float
    actor: Actor
    action: Action
    reason: str = ""
    kind: Kind = "tests"
    tests: tuple[Selector, ...] = ()
    platforms: Scope = ()
    terms: Terms | None = None
    steps: tuple[tuple[int, Edit], ...] = ()  # With the id of each edit's issue.
    # True if a person reversed flakeward's judgement, so flakeward must leave the test alone. False if this change
    # withdraws such a reversal.
    overrules: bool | None = None
    url: str = ""  # The link to the CI log that led to the change.
    id: int = 0
