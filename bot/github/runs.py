"""Fetches test reports from finished GitHub Actions runs."""

import logging
import tempfile
from collections.abc import Iterator
from fnmatch import fnmatch
from typing import Any
from urllib.parse import quote

from bot.automation.arrivals import recording
from bot.core.context import Repo
from bot.core.tasks import CommentOnPull, FetchRun, enqueue
from bot.github.client import GitHub, Rejected
from bot.github.reading import require_synced
from bot.rules.durations import DAY, MINUTE
from bot.rules.jobs.job import iso, read_time
from bot.rules.jobs.workflow_runs import RunJob, WorkflowRun, job_of_artifact
from flakeward_ci.refs import pull_request_in
from flakeward_ci.refusal import Refused
from flakeward_ci.reports import limits
from flakeward_ci.reports.files import NoReports, read_stream
from storage import pulls as stored_pulls

log = logging.getLogger(__name__)

_RUNS = "actions/runs?per_page=100"
# A re-run keeps its run's place in the list, so older pages must be looked at too.
_LOOK_BACK = 7 * DAY
_MOST_PAGES = 20
_DEEP_EVERY = 10 * MINUTE
_MOST_LISTED = 1000  # GitHub's limit on a filtered list.


class RunWatcher:
    def __init__(self, github: GitHub, repo: Repo) -> None:
        self._github, self._repo = github, repo
        self._pages: dict[str, tuple[str, str | None]] = {}  # The ETag, and the next page if it matters.
        self._deep_at = 0.0

    def poll(self) -> None:
        repo = self._repo
        if not repo.state.synced_at:
            return
        self._github.leave_reserve(repo.name)
        deep = repo.now() - self._deep_at > _DEEP_EVERY
        url: str | None = _RUNS
        try:
            for _ in range(_MOST_PAGES if deep else 1):
                url = url and self._read_page(url)
        except Rejected as rejection:  # Actions may be off, or not ours to read; `doctor` says which.
            log.debug("%s's runs cannot be listed: %s", repo.name, rejection)
        self._deep_at = repo.now() if deep else self._deep_at

    def _read_page(self, url: str) -> str | None:
        repo = self._repo
        headers = {"if_none_match": self._pages[url][0]} if url in self._pages else {}
        response = self._github.request(repo.name, "GET", url, **headers)
        if response.status_code != 304:
            runs = response.json()["workflow_runs"]
            for run in reversed(runs):
                # Earlier runs are for `flakeward backfill`.
                if is_unread(repo, run) and read_time(run["updated_at"]) >= repo.state.installed_at:
                    enqueue(repo, FetchRun(repo.id, run["id"]))
            recent = runs and read_time(runs[-1]["created_at"]) > repo.now() - _LOOK_BACK
            onward = response.links.get("next", {}).get("url") if recent else None
            self._pages[url] = response.headers.get("etag", ""), onward
        return self._pages[url][1]


def is_unread(repo: Repo, run: dict[str, Any]) -> bool:
    return run["status"] == "completed" and not repo.has_seen("run", run["id"], run.get("run_attempt", 1))


def runs_between(github: GitHub, repo: Repo, start: float, end: float) -> Iterator[dict[str, Any]]:
    path = f"actions/runs?status=completed&created={iso(start)}..{iso(end)}"
    if end - start > 1 and github.get(repo.name, f"{path}&per_page=1")["total_count"] > _MOST_LISTED:
        middle = (start + end) // 2
        yield from runs_between(github, repo, start, middle)
        yield from runs_between(github, repo, middle + 1, end)
    else:
        yield from github.items(repo.name, path, "workflow_runs")


def fetch_run(github: GitHub, repo: Repo, run_id: int) -> None:
    require_synced(repo)
    response = github.find(repo.name, f"actions/runs/{run_id}")
    if response and is_unread(repo, run := response.json()):
        # A job can fail without a report, and a run that passes can clear an earlier comment.
        number = repo.settings.pr_comments and _pull_request(github, repo, run)
        if number and (run["conclusion"] != "success" or stored_pulls.get(repo.db, repo.id, number).commented):
            enqueue(repo, CommentOnPull(repo.id, number), delay=10)
        read_run(github, repo, run)


def read_run(github: GitHub, repo: Repo, listed: dict[str, Any]) -> int:
    """Stores the run's reports, and says how many artifacts held some."""
    github.leave_reserve(repo.name)
    artifacts = [
        artifact
        for artifact in github.items(repo.name, f"actions/runs/{listed['id']}/artifacts", "artifacts")
        if any(fnmatch(artifact["name"].lower(), pattern.lower()) for pattern in repo.settings.artifacts)
        if not artifact["expired"] and not repo.has_seen("artifact", artifact["id"])
    ]
    stored = 0
    if artifacts:
        run = describe(github, repo, listed)
        stored = sum(_read_artifact(github, repo, run, artifact) for artifact in artifacts)
    repo.is_first_time("run", listed["id"], listed.get("run_attempt", 1))
    return stored


def describe(github: GitHub, repo: Repo, run: dict[str, Any], pr: int = 0) -> WorkflowRun:
    jobs = [
        RunJob(
            id=job["id"],
            name=job["name"],
            attempt=job.get("run_attempt", 1),
            started_at=read_time(job["started_at"]),
            completed_at=read_time(job["completed_at"]) if job["completed_at"] else repo.now(),
            url=job["html_url"] or "",
            failed=job["conclusion"] in ("failure", "timed_out"),
        )
        for job in github.items(repo.name, f"actions/runs/{run['id']}/jobs?filter=all", "jobs")
    ]
    return WorkflowRun(
        id=run["id"],
        attempt=run.get("run_attempt", 1),
        workflow=run.get("name") or "",
        event=run["event"],
        branch=run["head_branch"] or "",
        commit=run["head_sha"],
        fork=(run.get("head_repository") or {}).get("id") != run["repository"]["id"],
        pr=pr or _pull_request(github, repo, run),
        url=run["html_url"],
        jobs=jobs,
    )


def _pull_request(github: GitHub, repo: Repo, run: dict[str, Any]) -> int:
    if queued := pull_request_in(run["head_branch"] or ""):
        return int(queued)
    if not run["event"].startswith("pull_request") or not run.get("head_repository"):
        return 0
    # The run's own list is empty for a fork, and may name other pull requests.
    head = quote(f"{run['head_repository']['owner']['login']}:{run['head_branch']}")
    pulls = github.get(repo.name, f"pulls?state=all&head={head}")
    pulls.sort(key=lambda pull: (pull["head"]["sha"] != run["head_sha"], pull["state"] != "open"))
    return int(pulls[0]["number"]) if pulls else 0


def _read_artifact(github: GitHub, repo: Repo, run: WorkflowRun, artifact: dict[str, Any]) -> bool:
    github.leave_reserve(repo.name)
    files = []
    try:
        with tempfile.TemporaryFile() as body:
            github.download(repo.name, f"actions/artifacts/{artifact['id']}/zip", body, limits.BODY_BYTES)
            files = read_stream("it", body)
    except NoReports:
        pass
    except (Refused, Rejected) as refusal:
        log.warning("the artifact %r of %s is passed over: %s", artifact["name"], run.url, refusal)
        with repo.changing_state() as state:
            state.bad_artifact = f"{iso(repo.now())}, {artifact['name']} in {run.url}: {refusal}"
    with recording(repo) as recorder:
        if repo.is_first_time("artifact", artifact["id"]) and files:
            recorder.add(
                job_of_artifact(run, artifact["name"], read_time(artifact["created_at"])), files, artifact=True
            )
    return bool(files)
