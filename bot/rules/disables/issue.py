"""A disable issue, and every way in which one can change.

An issue is frozen, because threads share it through a cache. Each method here returns the next state, and no other
module changes one.
"""

from collections.abc import Collection
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.rules.disables.listing import Edit, Kind, Listing, apply

Standing = Literal["trusted", "unconfirmed", "stranger", "gone"]


class OnGitHub(Struct, frozen=True, omit_defaults=True):
    """What GitHub said when it was last read, and whether the author may disable."""

    number: int | None = None
    url: str = ""
    author: str = ""
    created_at: float = 0
    updated_at: float = 0
    open: bool = False
    labels: tuple[str, ...] = ()
    text_digest: str = ""
    written: Listing = Listing()  # What the text lists, whether or not that counts.
    exact: tuple[str, ...] = ()  # See `Marker.exact`.
    problems: tuple[str, ...] = ()
    standing: Standing = "trusted"
    confirmed: str = ""  # A fingerprint of the listing that a maintainer vouched for.

    @property
    def granted(self) -> Listing:
        """The part of the text that counts: all of it while the issue is open and trusted, and otherwise nothing."""
        return self.written if self.open and self.standing == "trusted" else Listing((), self.written.terms)


class Waiting(Struct, frozen=True, omit_defaults=True):
    """The edits that are in effect locally, but have yet to reach GitHub."""

    edits: tuple[Edit, ...] = ()
    changes: tuple[int, ...] = ()  # The audit entries behind the edits.
    maybe_filed_at: float | None = None  # When filing was first tried. GitHub's answer may have been lost.
    filed_for: int = 0  # The audit entry that the issue's body describes.


class Obedience(Struct, frozen=True, omit_defaults=True):
    """How far CI has obeyed the issue since its last change."""

    obeyed_by: str | None = None  # The link to a job that obeyed it.
    disobeyed: bool = False
    still_run_by: str | None = None  # The name of a job whose gate cannot skip the test.
    recurrence_told_at: float = 0


class Issue(Struct, frozen=True, omit_defaults=True):
    """A GitHub issue, or one that is about to be filed."""

    token: str
    kind: Kind = "tests"
    id: int = 0
    multiple: bool = False
    github: OnGitHub = OnGitHub()
    waiting: Waiting = Waiting()
    obedience: Obedience = Obedience()
    listing: Listing = Listing()  # What counts now: what GitHub grants, with the waiting edits laid over it.
    changed_at: float = 0
    disabled_at: float = 0  # Since when it has disabled something without a break.
    duplicate_of: int | None = None
    notice: str = ""  # The Slack post that follows this issue's progress.
    comment_id: int | None = None  # Our comment on how the issue was read.
    comment_digest: str = ""

    @property
    def number(self) -> int | None:
        return self.github.number

    @property
    def is_live(self) -> bool:
        return self.github.open or bool(self.listing.entries or self.waiting.edits)

    def with_id(self, issue_id: int) -> "Issue":
        return replace(self, id=issue_id)

    def as_saved(self, now: float) -> "Issue":
        """Sets `disabled_at` when the issue starts to disable something, and clears it when the issue stops."""
        began = now if self.id else self.github.created_at or now
        return replace(self, disabled_at=(self.disabled_at or began) if self.listing.entries else 0)

    def edited(self, edit: Edit, universe: Collection[str]) -> "Issue":
        """Applies the edit locally at once, and adds it to those that wait to reach GitHub."""
        waiting = replace(self.waiting, edits=(*self.waiting.edits, edit))
        return replace(self, waiting=waiting, listing=apply(self.listing, [edit], universe))

    def changed(self, at: float, *change_ids: int) -> "Issue":
        """Records a change, and resets `obedience`, because CI has yet to show that it obeys the new state."""
        waiting = replace(self.waiting, changes=(*self.waiting.changes, *change_ids))
        obedience = Obedience(recurrence_told_at=self.obedience.recurrence_told_at)
        return replace(self, waiting=waiting, obedience=obedience, changed_at=at)

    def followed_by(self, notice: str) -> "Issue":
        return replace(self, notice=notice)

    def confirmed(self, at: float) -> "Issue":
        """A maintainer has vouched for what the issue says now."""
        github = replace(self.github, standing="trusted", confirmed=self.github.written.fingerprint)
        return replace(self, github=github, listing=github.granted, changed_at=at)

    def merged_into(self, number: int | None) -> "Issue":
        return replace(self, duplicate_of=number)

    def being_filed(self, now: float) -> "Issue":
        tried_at, change_id = self.waiting.maybe_filed_at or now, next(iter(self.waiting.changes), 0)
        return replace(self, waiting=replace(self.waiting, maybe_filed_at=tried_at, filed_for=change_id))

    def filed_as(self, number: int) -> "Issue":
        return replace(self, github=replace(self.github, number=number))

    def landed(self, pushed: Waiting, written: Listing) -> "Issue":
        """GitHub took the pushed edits, and now says `written`. Edits made during the push go on waiting."""
        edits, changes = (
            self.waiting.edits[len(pushed.edits) :],
            self.waiting.changes[len(pushed.changes) :],
        )
        github = replace(self.github, confirmed=self.github.confirmed and written.fingerprint)
        return replace(self, github=github, waiting=replace(self.waiting, edits=edits, changes=changes))

    def without_waiting(self) -> "Issue":
        return replace(self, waiting=replace(self.waiting, edits=(), changes=()), listing=self.github.granted)

    def read_anew(self, github: OnGitHub, kind: Kind, multiple: bool) -> "Issue":
        """Stores what GitHub says now. Call `rebased` next, to bring `listing` up to date."""
        reopened = github.open and not self.github.open
        duplicate_of = None if reopened else self.duplicate_of
        return replace(self, github=github, kind=kind, multiple=multiple, duplicate_of=duplicate_of)

    def rebased(self, edits: tuple[Edit, ...], universe: Collection[str]) -> "Issue":
        """Keeps only these of the waiting edits, and lays them over what GitHub grants."""
        waiting = replace(self.waiting, edits=edits, changes=self.waiting.changes if edits else ())
        return replace(self, waiting=waiting, listing=apply(self.github.granted, edits, universe))

    def commented(self, comment_id: int | None, digest: str) -> "Issue":
        return replace(self, comment_id=comment_id, comment_digest=digest)

    def obeyed(self, job_url: str) -> "Issue":
        return replace(self, obedience=replace(self.obedience, obeyed_by=job_url))

    def still_run_by(self, job: str) -> "Issue":
        return replace(self, obedience=replace(self.obedience, still_run_by=job))

    def disobeyed(self) -> "Issue":
        return replace(self, obedience=replace(self.obedience, disobeyed=True))

    def told_of_recurrence(self, now: float) -> "Issue":
        return replace(self, obedience=replace(self.obedience, recurrence_told_at=now))
