"""What is disabled now, and what has been done to a test."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import inf

from bot.core import audit
from bot.core.context import Repo
from bot.disables import issue_store
from bot.history.selecting import Selections
from bot.rules.disables import pytorch
from bot.rules.disables.changes import Change
from bot.rules.disables.listing import Entry, Kind, Terms
from bot.rules.disables.plans import Planner
from bot.rules.disables.quarantine import Quarantine, quarantines
from bot.rules.selection import Selection
from flakeward_ci.identity import Selector, last_part, stem, stems
from storage import reports, verdicts

_SUSPENDED_WHEN_BROKEN = Terms("mute", automatic=True)


def all_quarantines(repo: Repo) -> list[Quarantine]:
    return _completed(repo, quarantines(issue_store.live(repo), Selections(repo), repo.now(), repo.skip_only))


def quarantines_on(repo: Repo, wanted: Selection, kind: Kind = "tests") -> list[Quarantine]:
    """Returns the quarantines that cover any of the selected tests."""
    skip_only, selector = repo.skip_only, wanted.selector
    loose_names = pytorch.pytorch_names(selector.name) if skip_only and selector.name else []
    issues = issue_store.naming(repo, {*wanted.stems, *map(stem, loose_names)}, kind)
    found = []
    for quarantine in quarantines(issues, Selections(repo), repo.now(), skip_only):
        listed = quarantine.entry.selector
        if quarantine.selection.overlaps(wanted):
            found.append(quarantine)
        elif listed.name in loose_names and last_part(selector.suite).startswith(last_part(listed.suite)):
            entry = Entry(selector, quarantine.entry.platforms)
            found.append(quarantine._replace(entry=entry, selection=wanted, listed_as=listed))
    # A breakage of another parameter must not suspend the mute for the selected one.
    return [
        q._replace(broken={test: on for test, on in q.broken.items() if wanted.matches(test)}) if q.broken else q
        for q in _completed(repo, found)
    ]


def by_test(candidates: Iterable[Quarantine]) -> defaultdict[int, list[Quarantine]]:
    found = defaultdict(list)
    for quarantine in candidates:
        for test_id in quarantine.selection.tests:
            found[test_id].append(quarantine)
    return found


def planner(repo: Repo, selectors: Sequence[Selector], kind: Kind = "tests") -> Planner:
    select = Selections(repo)
    issues = issue_store.naming(repo, {name for selector in selectors for name in select(selector).stems}, kind)
    return Planner(issues, select if kind == "tests" else lambda job, _: Selection(job), repo.platforms.names)


def changes_to(repo: Repo, wanted: Selection) -> list[Change]:
    """Returns the audit log's changes that concern any of the selected tests, newest first."""
    select, own = Selections(repo), wanted.stems
    return [
        change
        for change in audit.naming(repo, own)
        if any(stems([selector]) <= own and select(selector, change.at).overlaps(wanted) for selector in change.tests)
    ]


def known_errors(repo: Repo, selection: Selection, before: float = inf) -> tuple[str, ...]:
    """Returns up to 20 error signatures that the tests have failed with on trunk. A mute excuses these errors."""
    failed = reports.failed_among(repo.db, selection.tests)[:50]
    seen = [sighting for test_id in failed for sighting in reports.sightings(repo.db, test_id, 0, 100, trunk=True)]
    return tuple(dict.fromkeys(s.signature for s in seen if s.signature and not s.excused and s.at < before))[:20]


@dataclass
class _ErrorsBeforeAMute:
    """A cache of the errors seen before each mute began, keyed by its selector, start time and number of tests."""

    errors: dict[tuple[Selector, float, int], tuple[str, ...]] = field(default_factory=dict)


def _completed(repo: Repo, found: list[Quarantine]) -> list[Quarantine]:
    """Fills in each mute from trunk's history: its errors if it lists none, and if automatic, its broken tests."""
    automatic = [i for q in found if q.terms == _SUSPENDED_WHEN_BROKEN for i in q.selection.tests]
    broken = defaultdict(list)
    for test_id, platform in verdicts.broken(repo.db, automatic) if automatic else ():
        broken[test_id].append(platform)
    cached = repo.db.cache(_ErrorsBeforeAMute, repo.id).errors

    def complete(mute: Quarantine) -> Quarantine:
        tests, began = mute.selection.tests, mute.issue.disabled_at
        if broken and mute.terms == _SUSPENDED_WHEN_BROKEN:
            mute = mute._replace(broken={test: broken[i] for i, test in tests.items() if i in broken})
        if mute.errors:
            return mute
        if (key := (mute.entry.selector, began, len(tests))) not in cached:
            cached[key] = known_errors(repo, mute.selection, began)
        return mute._replace(errors=cached[key])

    return [complete(quarantine) if quarantine.terms.mode == "mute" else quarantine for quarantine in found]
