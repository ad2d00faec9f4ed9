"""`/flaky list`, `top`, `log` and `skips`, with their filters."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property

from bot.core.context import Repo
from bot.disables import issue_store
from bot.history import search, skips, trunk
from bot.history.ownership import Owners, key_of
from bot.messages import lists
from bot.messages.lists import Page
from bot.messages.parts import Message
from bot.rules.disables.changes import Actor
from bot.rules.disables.quarantine import Quarantine
from bot.rules.verdicts.verdict import RECENT, Verdict
from flakeward_ci.identity import Test
from flakeward_ci.platforms import applies
from storage import verdicts

_LOG_LENGTH = 1000


def page_of(command: str, text: str) -> tuple[str, Page]:
    """The filters in a list's command, and the page that it asks for."""
    match = re.fullmatch(r"(.*?) ?(?:\bpage (\d{1,6}))?", text, re.IGNORECASE)
    filters, number = (match[1], int(match[2] or 1)) if match else (text, 1)
    return filters, Page(f"{command} {filters}".strip(), max(number, 1))


class Filter:
    """Platforms, "mine", and an owner: `@handle`, or anything after the word "owner"."""

    def __init__(self, repo: Repo, actor: Actor, text: str) -> None:
        self._repo, self._actor = repo, actor
        text, _, owner = re.sub(r"(?i)\bowner\b:?", "\0", text).partition("\0")
        words = text.lower().split()
        self._mine = "mine" in words
        self._wanted = [*filter(None, [owner.strip()]), *(word for word in words if word.startswith("@"))]
        self._my_handles = repo.settings.people.get(actor.slack_id, [])
        self.by_person = self._mine or bool(self._wanted)
        self.platforms = repo.platforms.read(" ".join(w for w in words if w not in ("mine", "on") and w[0] != "@"))

    @cached_property
    def _owners(self) -> Owners:
        return Owners(self._repo)

    @cached_property
    def _my_tests(self) -> set[Test]:
        """Those that I disabled or claimed."""
        repo, changes = self._repo, issue_store.changes(self._repo, _LOG_LENGTH)
        claimed = trunk.tests_by_id(repo, trunk.ids_named(repo, self._owners.claims_of(self._actor))).values()
        disabled = (test for c in changes if c.action == "disable" and c.actor.is_same(self._actor) for test in c.tests)
        return {*claimed, *disabled}

    def candidates(self) -> set[int] | None:
        """The only tests that can pass the filter, where that is known without asking about each."""
        if not self._mine or self._my_handles:
            return None
        return {test_id for test in self._my_tests for test_id in search.disabled_ids(self._repo, test)}

    def on_platforms(self, platforms: Collection[str]) -> bool:
        return not self.platforms or applies(platforms, self.platforms)

    def admits(self, test: Test, platforms: Collection[str]) -> bool:
        if not self.on_platforms(platforms):
            return False
        if self._wanted and not self._owners.is_owned_by(test, platforms, self._wanted):
            return False
        if not self._mine or test in self._my_tests:
            return True
        return bool(self._my_handles) and self._owners.is_owned_by(test, platforms, self._my_handles)


def _read(repo: Repo, actor: Actor, command: str, text: str) -> tuple[Filter, Page]:
    filters, page = page_of(command, text)
    return Filter(repo, actor, filters), page


def disabled(repo: Repo, wanted: Filter) -> list[Quarantine]:
    """Newest first."""
    return [
        quarantine
        for quarantine in reversed(issue_store.all_quarantines(repo))
        if wanted.admits(quarantine.entry.test, quarantine.entry.platforms)
    ]


def list_disabled(repo: Repo, actor: Actor, text: str) -> Message:
    wanted, page = _read(repo, actor, "list", text)
    return lists.disabled(disabled(repo, wanted), page)


def costliest(repo: Repo, wanted: Filter) -> list[int]:
    """Flaky tests, by the jobs that they turned red and then by the time that they lost."""
    ranked = verdicts.by_cost(repo.db, repo.id, repo.now() - RECENT, wanted.platforms, wanted.candidates())
    dismissed = repo.facts("dismiss/")
    if not (wanted.by_person or dismissed):
        return list(ranked)
    tests = trunk.tests_by_id(repo, ranked if wanted.by_person else trunk.ids_named(repo, dismissed))
    hidden = {i for i, test in tests.items() if key_of(test) in dismissed}
    return [
        i for i in ranked if i not in hidden and (not wanted.by_person or wanted.admits(tests[i], ranked[i].split(",")))
    ]


def flaky_details(repo: Repo, test_id: int) -> tuple[Test, Sequence[Verdict]]:
    return trunk.tests_by_id(repo, [test_id])[test_id], trunk.stored_verdicts(repo, [test_id])[test_id]


def top(repo: Repo, actor: Actor, text: str) -> Message:
    wanted, page = _read(repo, actor, "top", text)
    return lists.top(costliest(repo, wanted), lambda test_id: flaky_details(repo, test_id), page)


def log(repo: Repo, actor: Actor, text: str) -> Message:
    wanted, page = _read(repo, actor, "log", text)
    own = "mine" in text.lower().split()
    changes = [
        change
        for change in issue_store.changes(repo, _LOG_LENGTH)
        if wanted.on_platforms(change.platforms)
        if not wanted.by_person
        or (own and change.actor.is_same(actor))
        or any(wanted.admits(test, change.platforms) for test in change.tests)
    ]
    return lists.log(changes, page)


def list_skips(repo: Repo, text: str) -> Message:
    filters, page = page_of("skips", text)
    platforms = repo.platforms.read(filters.removeprefix("on "))
    groups = [group for group in skips.groups(repo) if not platforms or group.platform in platforms]
    return lists.skips(groups, lambda group: list(trunk.tests_by_id(repo, group.tests[:3]).values()), page)
