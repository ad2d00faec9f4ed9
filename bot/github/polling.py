"""Polls a repository's issues. This alone keeps the bot in step; webhooks only make it quicker."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from bot.automation.arrivals import recording
from bot.core import watchdog
from bot.core.context import Repo
from bot.core.tasks import Later, LookForEarlierPosts, ReadIssue, enqueue
from bot.disables import confirming, github_changes, issue_store
from bot.disables.github_changes import Checked, Remote
from bot.github import reading
from bot.github.client import GitHub, Rejected, server_time
from bot.rules.durations import MINUTE
from bot.rules.issue_format.reading import concerns_us
from bot.rules.jobs.job import read_time
from storage import owners

# No `since`: it would change the address each time, and with it the ETag that makes a poll free.
_RECENT = "issues?state=all&sort=updated&direction=desc&per_page=100"
_OPEN = "issues?state=open&sort=created&direction=asc&per_page=100"
_OVERLAP = 5 * MINUTE
_SWEEP_EVERY = 10 * MINUTE
_PAGES_SWEPT_EACH_POLL = 3
_CODEOWNERS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")


class _Page(NamedTuple):
    etag: str
    next_url: str | None
    numbers: list[int]


class Poller:
    def __init__(self, github: GitHub, repo: Repo) -> None:
        self._github, self._repo = github, repo
        self._pages: dict[str, _Page] = {}
        self._polled_at: float | None = None  # By GitHub's clock, like the next one.
        self._answered_at = 0.0
        self._swept_at = 0.0
        self._open_pages = 0
        self._repo_etag = self._pushed_at = ""

    def poll(self) -> None:
        try:
            self._poll()
        except Rejected as rejection:
            raise Later(f"{self._repo.name} cannot be read on GitHub: {rejection}") from None

    def _poll(self) -> None:
        repo = self._repo
        adopting = not repo.state.synced_at
        sweep = self._open_pages <= _PAGES_SWEPT_EACH_POLL or repo.now() - self._swept_at > _SWEEP_EVERY
        if sweep:
            self._read_repository()
        # ETags are kept only once what they stand for is stored.
        pages = dict(self._pages)
        found = {issue["number"]: issue for issue in self._recent(pages)}
        started_at = self._answered_at
        listed: set[int] | None = None
        # Rows shift between pages, so the first sweep is made twice; the second is nearly free.
        for _ in range(sweep + adopting):
            listed = self._sweep(pages, found)
        known = {issue.number: issue for issue in issue_store.live(repo) if issue.number}
        remotes = [
            reading.to_remote(issue)
            for number, issue in found.items()
            if "pull_request" not in issue and (number in known or concerns_us(issue["title"]))
        ]
        # An issue that left the list is asked for by number: being absent proves nothing.
        for number in sorted(
            n for n, issue in known.items() if listed is not None and issue.github.open and n not in listed
        ):
            if number not in found or found[number]["state"] == "open":
                remotes = [*(r for r in remotes if r.number != number), reading.fetch(self._github, repo, number)]
                if remotes[-1].open:  # A last page that was full kept its ETag, though another now follows it.
                    pages = {url: page for url, page in pages.items() if page.next_url or "state=open" not in url}
        with repo.changing_state() as state:
            state.installed_at = state.installed_at or started_at
        checked = list(self._check(sorted(remotes), adopting))
        with repo.db.transaction():
            github_changes.absorb_all(repo, checked)
            with repo.changing_state() as state:
                state.synced_at = repo.now()
            if adopting:
                confirming.ask_channel(repo)
                enqueue(repo, LookForEarlierPosts(repo.id))
                if any(
                    github_changes.reading_of(repo, remote).token
                    for remote in remotes
                    if "<!-- flakeward" in remote.body
                ):
                    watchdog.tell_of_lost_history(repo)
        self._pages, self._polled_at = pages, started_at
        self._swept_at = repo.now() if sweep else self._swept_at

    def _check(self, remotes: list[Remote], adopting: bool) -> Iterator[Checked]:
        authority = reading.Authority(self._github, self._repo)
        for remote in remotes:
            try:
                yield authority.check(remote)
            except (Later, Rejected):
                if adopting:  # The first list must be whole.
                    raise
                enqueue(self._repo, ReadIssue(self._repo.id, remote.number), delay=5)

    def _page(self, url: str, pages: dict[str, _Page]) -> list[dict[str, Any]]:
        """The page's issues; none if it has not changed."""
        headers = {"if_none_match": pages[url].etag} if url in pages and pages[url].etag else {}
        response = self._github.request(self._repo.name, "GET", url, **headers)
        self._answered_at = server_time(response)
        if response.status_code == 304:
            return []
        issues: list[dict[str, Any]] = response.json()
        next_url = response.links.get("next", {}).get("url")
        pages[url] = _Page(response.headers.get("etag", ""), next_url, [issue["number"] for issue in issues])
        return issues

    def _recent(self, pages: dict[str, _Page]) -> Iterator[dict[str, Any]]:
        url: str | None = _RECENT
        while url and (issues := self._page(url, pages)):
            yield from issues
            reached = self._polled_at is None or read_time(issues[-1]["updated_at"]) < self._polled_at - _OVERLAP
            url = None if reached else pages[url].next_url

    def _sweep(self, pages: dict[str, _Page], found: dict[int, dict[str, Any]]) -> set[int]:
        """Lists every open issue, because one that is deleted or moved leaves no other trace."""
        listed: set[int] = set()
        url: str | None = _OPEN
        visited = set()
        while url:
            found |= {issue["number"]: issue for issue in self._page(url, pages)}
            listed.update(pages[url].numbers)
            visited.add(url)
            url = pages[url].next_url
        for stale in [url for url in pages if "state=open" in url and url not in visited]:
            del pages[stale]
        self._open_pages = len(visited)
        return listed

    def _read_repository(self) -> None:
        github, repo = self._github, self._repo
        if not self._repo_etag:
            login = github.login(repo.name)
            with repo.changing_state() as state:
                state.github_login = login
        response = github.request(repo.name, "GET", "", **{"if_none_match": self._repo_etag} if self._repo_etag else {})
        if response.status_code == 304:
            return
        about = response.json()
        if about["default_branch"] != repo.state.default_branch:
            with recording(repo) as recorder:
                recorder.move_trunk(about["default_branch"])
        with repo.changing_state() as state:
            state.github_id = about["id"]
        if (pushed_at := str(about.get("pushed_at"))) != self._pushed_at:
            owners.set_codeowners(repo.db, repo.id, self._codeowners() or "")
        self._repo_etag, self._pushed_at = response.headers.get("etag", ""), pushed_at

    def _codeowners(self) -> str | None:
        try:
            return next(filter(None, (self._github.file(self._repo.name, path) for path in _CODEOWNERS)), None)
        except Rejected:  # Owners are optional; `doctor` names the missing permission.
            return None
