"""Takes a job's reports in."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from pyroaring import BitMap

from bot.reports.results import Failure, Report
from bot.rules.jobs import Job, is_trunk, lane_name, trunk_branches
from bot.usecases.context import Repo
from bot.usecases.judging import judge_tests
from flakeward_ci.identity import place
from storage import catalog, reports, rounds, sets, verdicts
from storage.reports import FailureRow, Lane, ReportRow


class Receipt(NamedTuple):
    new: bool
    trunk: bool
    platforms: tuple[str, ...]


class Results(NamedTuple):
    """A job's reports as one, with tests as ids."""

    ran: BitMap
    skipped: BitMap
    failures: dict[int, Failure]
    seconds: float


@contextmanager
def recording(repo: Repo) -> Iterator["Recorder"]:
    """One transaction for any number of jobs. Verdicts are brought up to date as it ends."""
    with repo.db.transaction():
        recorder = Recorder(repo)
        yield recorder
        recorder.finish()


def record(repo: Repo, job: Job, files: Sequence[Report], artifact: bool = False) -> Receipt:
    with recording(repo) as recorder:
        return recorder.add(job, files, artifact)


class Recorder:
    def __init__(self, repo: Repo) -> None:
        self._repo, self._db = repo, repo.db
        self._interner = catalog.Interner(repo.db, repo.id)
        self._default_branch = repo.fact("default_branch")
        self._to_judge: set[int] = set()
        self._ran_on: dict[str, BitMap] = {}
        self._latest = 0.0

    def add(self, job: Job, files: Sequence[Report], artifact: bool = False) -> Receipt:
        repo = self._repo
        platforms = repo.platforms.of_job(job.job, job.platforms)
        trunk = is_trunk(job.branch, job.pr, job.fork, self._default_branch)
        identity = repr((repo.id, job.commit, job.branch, job.job, job.run, job.attempt, platforms, job.pr, job.fork))
        fresh = [file for file in files if self._is_new(identity.encode() + file.digest)]
        if not fresh:
            return Receipt(False, trunk, platforms)
        platform = repo.platforms.narrowest(platforms)
        lane = reports.lane(self._db, repo.id, lane_name(job.job), ",".join(platforms), platform, job.isolated)
        self.store(job, lane, self._combine(fresh), artifact)
        return Receipt(True, trunk, platforms)

    def _is_new(self, delivery: bytes) -> bool:
        return reports.is_new_delivery(self._db, hashlib.sha256(delivery).digest()[:16], self._repo.now())

    def _ids(self, suite: tuple[str, str], names: Collection[str]) -> list[int]:
        return self._interner.ids(*suite, place(*suite), names)

    def _combine(self, files: Sequence[Report]) -> Results:
        whole = Results(BitMap(), BitMap(), {}, sum(file.seconds for file in files))
        passed = BitMap()
        for file in files:
            ran = BitMap()
            for suite, names in file.ran.items():
                ran.update(self._ids(suite, names))
            for suite, reasons in file.skipped.items():
                whole.skipped.update(self._ids(suite, reasons))
            whole.ran.update(ran)
            for failure in file.failures:
                [test_id] = self._ids(failure.test[1:], [failure.test.name])
                if earlier := whole.failures.get(test_id):
                    failure.tries += earlier.tries
                whole.failures[test_id] = failure
                if not failure.passed:
                    ran.discard(test_id)
            passed |= ran
        # PyTorch retries a test in a new process, which writes another file.
        for test_id, failure in whole.failures.items():
            failure.passed = test_id in passed
        whole.skipped.difference_update(whole.ran)
        return whole

    def store(self, job: Job, lane: Lane, results: Results, artifact: bool = False) -> None:
        repo, db = self._repo, self._db
        ran_id = sets.save(db, results.ran)
        round_id = None
        if is_trunk(job.branch, job.pr, job.fork, self._default_branch):
            round_id = self._join_round(lane, job.commit, job.at, results.ran, ran_id)
        report = reports.add(
            db,
            ReportRow(
                *(
                    None,
                    repo.id,
                    lane.id,
                    job.commit,
                    job.branch,
                    job.job,
                    job.run,
                    job.attempt,
                    job.at,
                    job.url,
                ),
                *(job.pr, job.fork, artifact, repo.now(), results.seconds),
                *(ran_id, sets.save(db, results.skipped), round_id),
            ),
        )
        if results.failures:
            self._store_failures(report, results.failures)

    def _join_round(self, lane: Lane, commit: str, at: float, ran: BitMap, ran_id: int) -> int:
        self._latest = max(self._latest, at)
        self._ran_on.setdefault(lane.platform, BitMap()).update(ran)
        # Jobs that name no commit may have run different code, so each stands alone.
        return rounds.join(self._db, self._repo.id, lane.id, commit or f"unknown at {at}", at, ran, ran_id)

    def _store_failures(self, report: ReportRow, failures: dict[int, Failure]) -> None:
        errors = {test_id: reports.pack_error(f.headline, f.detail) for test_id, f in failures.items()}
        rows = [
            FailureRow(test_id, report.id or 0, f.tries, f.passed, f.signature, errors[test_id][0], f.seconds, False)
            for test_id, f in failures.items()
        ]
        reports.add_failures(self._db, rows, errors.values())
        if report.round_id:
            self._to_judge.update(failures)

    def _leave_round(self, report: ReportRow) -> None:
        if report.round_id:
            rounds.leave(self._db, report.round_id, sets.get(self._db, report.ran))
            self._note_failures(report)

    def _note_failures(self, report: ReportRow) -> None:
        self._latest = max(self._latest, report.at)
        self._to_judge.update(failure.test_id for failure in reports.failures_in(self._db, report.id))

    def move_trunk(self, default_branch: str) -> None:
        """Sorts stored reports anew, once GitHub has said which branch is trunk."""
        affected: Iterable[str] = {*trunk_branches(self._default_branch)} ^ {default_branch}
        self._default_branch = default_branch
        self._repo.remember("default_branch", default_branch)
        lanes = reports.lanes(self._db, self._repo.id)
        for report in reports.of_branches(self._db, self._repo.id, affected):
            self._leave_round(report)
            round_id = None
            if is_trunk(report.branch, report.pr, report.fork, default_branch):
                ran = sets.get(self._db, report.ran)
                round_id = self._join_round(lanes[report.lane_id], report.sha, report.at, ran, report.ran)
                self._note_failures(report)
            reports.set_round(self._db, report.id, round_id)

    def finish(self) -> None:
        self._interner.finish()
        for platform, ran in self._ran_on.items():
            self._to_judge.update(
                filter(ran.__contains__, verdicts.due(self._db, self._repo.id, platform, self._latest))
            )
        judge_tests(self._repo, self._to_judge, self._latest)
