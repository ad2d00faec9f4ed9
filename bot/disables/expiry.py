"""Handles disables that expire: the reminder, the Extend button, and the expiry itself."""

from msgspec.structs import replace

from bot.core import posts
from bot.core.context import Repo
from bot.disables import changing, issue_store, lookup
from bot.history.selecting import selected, thread_of
from bot.messages import changes as say
from bot.messages.parts import Message
from bot.rules.commands.intents import Extend
from bot.rules.disables.changes import FLAKEWARD, Actor, Change
from bot.rules.disables.issue import Issue
from bot.rules.disables.listing import Edit
from bot.rules.disables.plans import Step
from bot.rules.durations import DAY
from flakeward_ci.refusal import Refused


def tend_expiries(repo: Repo) -> None:
    for candidate in () if repo.settings.read_only else issue_store.live(repo):
        if candidate.listing.entries and (expires := candidate.listing.terms.expires) and expires - DAY <= repo.now():
            _tend(repo, candidate, expires)


def _tend(repo: Repo, candidate: Issue, expires: float) -> None:
    # The reminder comes a day ahead; or, for a short disable, when three quarters of it have passed.
    length = expires - (candidate.changed_at or candidate.github.created_at)
    if repo.now() < expires and (repo.now() < expires - length / 4 or repo.has_seen("reminder", candidate.id, expires)):
        return
    with repo.db.transaction():
        issue = issue_store.by_id(repo, candidate.id)
        listing = issue.listing
        tests = tuple(entry.selector for entry in listing.entries)
        if listing != candidate.listing:
            return
        if repo.now() >= expires:
            steps: list[Step] = [
                (issue, Edit(e.selector, e.platforms, None, listing.terms, None, listing.errors))
                for e in listing.entries
            ]
            changing.commit(repo, Change(repo.now(), FLAKEWARD, "expire", "", issue.kind, tests), steps)
        elif repo.is_first_time("reminder", issue.id, expires):
            changes = lookup.changes_to(repo, selected(repo, tests[0]))
            disabler = next((change.actor for change in changes if change.action == "disable"), None)
            posts.announce(repo, say.reminder(issue, disabler), thread_of(repo, tests))


def extend(repo: Repo, actor: Actor, intent: Extend) -> Message:
    issue = issue_store.by_id(repo, intent.issue_id)
    listing = issue.listing
    if not listing.entries or listing.terms.expires != intent.expires:
        raise Refused("That disable has ended or changed since. Ask for the test's status, and disable it anew.")
    terms = replace(listing.terms, expires=float(round(max(intent.expires, repo.now()) + intent.seconds)))
    steps: list[Step] = [
        (issue, Edit(e.selector, e.platforms, e.platforms, listing.terms, terms)) for e in listing.entries
    ]
    tests = tuple(entry.selector for entry in listing.entries)
    return changing.commit(repo, Change(repo.now(), actor, "extend", "", issue.kind, tests, terms=terms), steps)
