"""Tells which job and attempt of a GitHub Actions run made an artifact. GitHub does not say."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from bot.rules.jobs.job import Job
from flakeward_ci.refs import branch_for


class RunJob(NamedTuple):
    id: int
    name: str
    attempt: int
    started_at: float
    completed_at: float
    url: str
    failed: bool = False


class WorkflowRun(NamedTuple):
    id: int
    attempt: int
    workflow: str
    event: str
    branch: str
    commit: str
    fork: bool
    pr: int
    url: str
    jobs: Sequence[RunJob] = ()


class PullRequest(NamedTuple):
    commit: str
    wants_comment: bool
    runs: Sequence[WorkflowRun]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+(?:\.\d+)*", text.lower()))


def job_of_artifact(run: WorkflowRun, name: str, created_at: float) -> Job:
    named_attempt = re.search(r"(?i)[-_ .]?(?:run)?attempt[-_ ]?(\d{1,4})", name)
    running = [job for job in run.jobs if job.started_at <= created_at <= job.completed_at + 2]
    earlier = [job.attempt for job in run.jobs if job.started_at <= created_at]
    # A partial re-run may list the jobs that it kept under the new attempt too, with their old times.
    attempt = min((job.attempt for job in running), default=max(earlier, default=run.attempt))
    attempt = int(named_attempt[1]) if named_attempt else attempt
    bare_name = name.replace(named_attempt[0], "") if named_attempt else name
    maker = _maker(bare_name, [job for job in running if job.attempt == attempt], run.jobs)
    # An id or a hash in the name would give each run a configuration of its own.
    fallback = re.sub(r"[-_ .]?\b[0-9a-f]{7,}\b|_\d{7,}", "", bare_name)
    return Job(
        commit=run.commit,
        branch=run.branch if run.pr else branch_for(run.event, run.branch),
        job=f"{run.workflow} / {maker.name if maker else fallback}",
        run=str(run.id),
        attempt=maker.attempt if maker else attempt,
        at=maker.started_at if maker else min((job.started_at for job in running), default=created_at),
        url=maker.url if maker else run.url,
        pr=run.pr,
        fork=run.fork,
        isolated="isolated" in _words(name),
        shield="green" if maker and not maker.failed else "",
    )


def _maker(name: str, running: Sequence[RunJob], every_job: Sequence[RunJob]) -> RunJob | None:
    words = _words(name)
    if by_id := [job for job in every_job if str(job.id) in words and job.id > 10**5]:
        return by_id[0]
    # Most words in common, then fewest left over: "py3.9" must not go to "py3.9-debug".
    fits = [((len(words & _words(job.name)), -len(_words(job.name) - words)), job) for job in running]
    best = max((fit for fit, _ in fits), default=(0, 0))
    winners = [job for fit, job in fits if fit == best]
    return winners[0] if len(winners) == 1 and (best[0] or len(running) == 1) else None


def unexplained(run: WorkflowRun, failing_reports: Collection[str]) -> list[RunJob]:
    """Returns the run's failed jobs that no test failure explains. `failing_reports` holds the reports' job names."""
    # A job's newest attempt stands for it.
    newest = {job.name: job for job in sorted(run.jobs, key=lambda job: job.attempt)}
    failed = [job for job in newest.values() if job.failed]
    names = [name.removeprefix(f"{run.workflow} / ") for name in failing_reports]
    # An upload names its job differently from GitHub, so match it among all jobs: a passing one may fit it better.
    makers = [_maker(name, list(newest.values()), ()) for name in names]
    rest = [job for job in failed if job not in makers]
    unmatched = [_words(name) for name, maker in zip(names, makers, strict=True) if not maker]
    alike = [job for job in rest if any(words & _words(job.name) for words in unmatched)]
    return [job for job in rest if job not in alike] if len(alike) <= len(unmatched) else rest
