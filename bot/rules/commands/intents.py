"""What a person asks for, once it is clear: by a command, a button or a form."""

from typing import Literal

from msgspec import Struct

from bot.rules.disables.listing import Kind, Scope
from flakeward_ci.disabled import Mode
from flakeward_ci.identity import Selector


class _Intent(Struct, frozen=True, tag=True, omit_defaults=True):
    pass


class Disable(_Intent, frozen=True):
    tests: tuple[Selector, ...]
    platforms: Scope = ()
    mode: Mode = "skip"
    seconds: float | None = None
    reason: str = ""
    kind: Kind = "tests"


class Enable(_Intent, frozen=True):
    tests: tuple[Selector, ...]
    platforms: Scope = ()
    reason: str = ""
    kind: Kind = "tests"


class Undo(_Intent, frozen=True):
    change: int


class ShowStatus(_Intent, frozen=True):
    test: Selector


class Say(_Intent, frozen=True):
    """A `/flaky` command that only shows something, such as a list's next page."""

    text: str


class Confirm(_Intent, frozen=True):
    """Vouches for old issues, each given with a fingerprint of what it said when it was shown."""

    issues: tuple[tuple[int, str], ...]


class Approve(_Intent, frozen=True):
    """Approves the mutes that flakeward suggested or held back."""

    tests: tuple[tuple[Selector, Scope], ...]


class Pause(_Intent, frozen=True):
    paused: bool
    reason: str = ""


class Triage(_Intent, frozen=True):
    test: Selector
    action: Literal["claim", "snooze", "dismiss"]
    takes_over: bool = False


class Extend(_Intent, frozen=True):
    issue_id: int
    expires: float  # The expiry that the button's message showed, so that a second press adds no more time.
    seconds: float


class Move(Struct, frozen=True):
    """A disabled test that has moved: its issue's entry, where it is now, and the old and new id of each parameter."""

    issue_id: int
    old: Selector
    new: Selector
    ids: tuple[tuple[int, int], ...]


class CarryOver(_Intent, frozen=True):
    moves: tuple[Move, ...]
    commit: str  # The commit that moved the tests.


Intent = Disable | Enable | Undo | ShowStatus | Say | Confirm | Approve | Pause | Triage | Extend | CarryOver
