"""The local record of issues."""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import msgspec

from bot.core.context import Repo
from bot.core.tasks import Publish, enqueue
from bot.rules.disables.issue import Issue
from bot.rules.disables.listing import Kind
from flakeward_ci.identity import stems
from storage import issues

_issue_decoder = msgspec.json.Decoder(Issue)


def new_issue(kind: Kind = "tests", multiple: bool = False) -> Issue:
    return Issue(token=secrets.token_hex(8), kind=kind, multiple=multiple)


def save(repo: Repo, issue: Issue) -> Issue:
    issue = issue.as_saved(repo.now())
    names = stems(entry.selector for entry in (*issue.github.written.entries, *issue.listing.entries))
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


def naming(repo: Repo, name_stems: Iterable[str], kind: Kind = "tests") -> list[Issue]:
    """Issues, open or closed, that name a test with one of these stems."""
    return [issue for issue in _issues(issues.naming(repo.db, repo.id, name_stems)) if issue.kind == kind]


@dataclass
class _Live:
    """A cache of the issues that are open here or on GitHub, with the version of the latest save that it includes."""

    as_of: tuple[int, dict[int, Issue]] = field(default_factory=lambda: (0, {}))


def live(repo: Repo) -> list[Issue]:
    cache = repo.db.cache(_Live, repo.id)
    version, by_id = cache.as_of
    if changed := issues.changed_since(repo.db, repo.id, version):
        ended = {issue_id for issue_id, doc, _ in changed if not doc}
        by_id = by_id | {issue.id: issue for issue in _issues((key, doc) for key, doc, _ in changed if doc)}
        by_id = {key: by_id[key] for key in sorted(by_id.keys() - ended)}
        # Other threads must not see what may yet be rolled back.
        if not repo.db.is_writing:
            cache.as_of = changed[-1][2], by_id
    return list(by_id.values())
