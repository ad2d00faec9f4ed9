"""An entry in the audit log."""

from typing import Literal

from msgspec import Struct

from bot.rules.disables import Edit, Kind, Scope, Terms
from flakeward_ci.identity import Test


class Actor(Struct, frozen=True, array_like=True):
    name: str
    via: Literal["slack", "terminal", "github", "flakeward"]
    slack_id: str = ""


FLAKEWARD = Actor("flakeward", "flakeward")

Action = Literal["disable", "enable", "undo", "edit", "expire", "pause", "resume", "confirm", "note"]


class Change(Struct, omit_defaults=True):
    at: float
    actor: Actor
    action: Action
    reason: str = ""
    kind: Kind = "tests"
    tests: tuple[Test, ...] = ()
    platforms: Scope = ()
    terms: Terms | None = None
    steps: tuple[tuple[int, Edit], ...] = ()  # With the id of each edit's issue.
    overrules: bool = False  # It reverses flakeward's own judgement, which must then leave the test alone.
    url: str = ""  # The log that led to it.
    id: int = 0
