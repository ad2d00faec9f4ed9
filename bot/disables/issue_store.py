"""The local record of issues and of changes to them."""

import logging
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable

import msgspec

from bot.core.context import Repo
from bot.core.tasks import Publish, enqueue
from bot.rules.disables import pytorch
from bot.rules.disables.changes import Change
from bot.rules.disables.issue import Issue
from bot.rules.disables.listing import Entry, Kind, Terms
from bot.rules.disables.quarantine import Quarantine, quarantines
from flakeward_ci.identity import Test, last_part
from storage import audit, issues, verdicts

log = logging.getLogger(__name__)
_issue_decoder = msgspec.json.Decoder(Issue)
_change_decoder = msgspec.json.Decoder(Change)


def new_issue(kind: Kind = "tests", multiple: bool = False) -> Issue:
    return Issue(token=secrets.token_hex(8), kind=kind, multiple=multiple)


def _index_names(tests: Iterable[Test]) -> set[str]:
    """The family finds one of a test's parameters from the test's plain name."""
    return {name for test in tests for name in (test.name, test.family)}


def save(repo: Repo, issue: Issue) -> Issue:
    issue = issue.as_saved(repo.now())
    names = _index_names(entry.test for entry in (*issue.github.written.entries, *issue.listing.entries))
    doc = msgspec.json.encode(issue)
    issue_id = issues.save(repo.db, repo.id, issue.id, issue.number, issue.token, issue.is_live, names, doc)
    if repo.settings.publish_branch:
        enqueue(repo, Publish(repo.id))
    return issue.with_id(issue_id)


def update(repo: Repo, issue_id: int, step: Callable[[Issue], Issue]) -> Issue:
    """Changes the issue as it is stored now, since another thread may have changed it after it was read."""
    with repo.db.transaction():
        return save(repo, step(by_id(repo, issue_id)))


def _issues(rows: Iterable[tuple[int, bytes]]) -> list[Issue]:
    return [_issue_decoder.decode(doc).with_id(issue_id) for issue_id, doc in rows]


def by_id(repo: Repo, issue_id: int) -> Issue:
    [issue] = _issues(issues.by_id(repo.db, issue_id))
    return issue


def by_number(repo: Repo, number: int) -> Issue | None:
    return next(iter(_issues(issues.by_number(repo.db, repo.id, number))), None)


def unfiled(repo: Repo, token: str) -> Issue | None:
    return next(iter(_issues(issues.unfiled(repo.db, repo.id, token))), None)


def naming(repo: Repo, tests: Iterable[Test], kind: Kind = "tests") -> list[Issue]:
    """Issues that may concern these tests, open or closed."""
    names = _index_names(tests)
    return [issue for issue in _issues(issues.naming(repo.db, repo.id, names)) if issue.kind == kind]


def live(repo: Repo) -> list[Issue]:
    """Shared between callers, who must read an issue again by its id before they change it."""
    cache = repo.db.caches["live issues"]
    version, by_id = cache.get(repo.id, (0, {}))
    if changed := issues.changed_since(repo.db, repo.id, version):
        by_id = by_id | dict.fromkeys(row[0] for row in changed)
        by_id |= {issue.id: issue for issue in _issues((key, doc) for key, doc, _ in changed if doc)}
        by_id = {key: by_id[key] for key in sorted(by_id) if by_id[key]}
        # Other threads must not see what may yet be rolled back.
        if not repo.db.is_writing:
            cache[repo.id] = changed[-1][2], by_id
    return list(by_id.values())


def all_quarantines(repo: Repo) -> list[Quarantine]:
    return _with_breakages(repo, quarantines(live(repo), repo.now(), repo.skip_only))


def quarantines_on(repo: Repo, test: Test, kind: Kind = "tests") -> list[Quarantine]:
    """What disables the test, or some of its parameters."""
    skip_only = repo.skip_only
    names = pytorch.pytorch_names(test.name) if skip_only else [test.name]
    found = []
    for quarantine in quarantines(naming(repo, map(Test, names), kind), repo.now(), skip_only):
        listed = quarantine.entry.test
        if listed.covers(test) or test.covers(listed):
            found.append(quarantine)
        elif skip_only and listed.name in names and last_part(test.suite).startswith(last_part(listed.suite)):
            found.append(quarantine._replace(entry=Entry(test, quarantine.entry.platforms), listed_as=listed))
    return _with_breakages(repo, found)


def _with_breakages(repo: Repo, quarantines: list[Quarantine]) -> list[Quarantine]:
    automatic = Terms("mute", automatic=True)
    if not any(quarantine.terms == automatic for quarantine in quarantines):
        return quarantines
    broken: defaultdict[str, list[tuple[Test, str]]] = defaultdict(list)
    for name, suite, file, platform in verdicts.broken_and_listed(repo.db, repo.id):
        broken[name].append((Test(name, suite, file), platform))
    return [
        quarantine._replace(
            broken_on=tuple(
                sorted(p for test, p in broken[quarantine.entry.test.name] if quarantine.entry.test.same(test))
            )
        )
        if quarantine.terms == automatic and quarantine.entry.test.name in broken
        else quarantine
        for quarantine in quarantines
    ]


def record(repo: Repo, change: Change) -> Change:
    names = _index_names(change.tests)
    change.id = audit.add(repo.db, repo.id, change.at, names, msgspec.json.encode(change))
    log.info("%s: %s by %r, for %d tests or jobs", repo.name, change.action, change.actor.name, len(change.tests))
    return change


def _changes(rows: Iterable[tuple[int, bytes]]) -> list[Change]:
    return [msgspec.structs.replace(_change_decoder.decode(doc), id=change_id) for change_id, doc in rows]


def change(repo: Repo, change_id: int) -> Change:
    [found] = _changes(audit.by_id(repo.db, change_id))
    return found


def changes(repo: Repo, limit: int, since: float = 0) -> list[Change]:
    return _changes(audit.newest(repo.db, repo.id, limit, since))


def changes_to(repo: Repo, test: Test) -> list[Change]:
    """Newest first."""
    found = _changes(audit.naming(repo.db, repo.id, test.family))
    return [change for change in found if any(t.covers(test) or test.covers(t) for t in change.tests)]
