"""Stores uploads one after another, so that a Slack request waits for at most one of them."""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from bot.core.context import Repo
from bot.history.recognising import Recogniser
from bot.ingest.recording import Recording, Stored
from bot.rules.jobs.job import Job, is_trunk
from flakeward_ci.reports.results import Report, total
from storage import reports

_RESULTS_PER_COMMIT = 2000


class _Waiting(NamedTuple):
    repo: Repo
    job: Job
    files: Sequence[Report]
    stored: Future[Stored]


def _prepare(repo: Repo, job: Job, files: Sequence[Report]) -> None:
    """Stores a large upload's new test names and error texts ahead of it, in short transactions.

    That keeps the upload's own transaction short. The names and texts affect no verdict until the upload is stored.
    """
    recogniser, trunk = Recogniser(repo), is_trunk(job.branch, job.pr, job.fork, repo.state.default_branch)
    groups = ((suite, names) for file in files for found in (file.ran, file.skipped) for suite, names in found.items())
    new = [(suite, name) for suite, names in groups for name in recogniser.unfamiliar(suite, names)]
    for start in range(0, len(new), _RESULTS_PER_COMMIT):
        with repo.db.transaction():
            recogniser = Recogniser(repo)
            for suite, pairs in groupby(new[start : start + _RESULTS_PER_COMMIT], key=itemgetter(0)):
                recogniser.ids(suite, [name for _, name in pairs], trunk)
            recogniser.finish()
    errors = sorted(reports.error_row(f.headline, f.packed_detail) for file in files for f in file.failures)
    for start in range(_RESULTS_PER_COMMIT, len(errors), _RESULTS_PER_COMMIT):
        reports.add_errors(repo.db, job.at, errors[start : start + _RESULTS_PER_COMMIT])


class Intake:
    """Stores small uploads that arrive together in one transaction, so that they share one wait for the disk."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._waiting: deque[_Waiting] = deque()
        self._turn, self._preparing = threading.Lock(), threading.Lock()

    def record(self, repo: Repo, job: Job, files: Sequence[Report]) -> Stored:
        if total(files).tests > _RESULTS_PER_COMMIT:
            with self._preparing:
                _prepare(repo, job, files)
        self._waiting.append(mine := _Waiting(repo, job, files, Future()))
        while not mine.stored.done():
            with self._turn:
                if not mine.stored.done():
                    self._store(self._next_batch())
        return mine.stored.result()

    def _next_batch(self) -> list[_Waiting]:
        batch, size = [], 0
        while self._waiting and size < _RESULTS_PER_COMMIT:
            batch.append(self._waiting.popleft())
            size += total(batch[-1].files).tests + 1
        return batch

    def _store_one(self, upload: _Waiting) -> Stored:
        with self._recording(upload.repo) as recorder:
            return recorder.add(upload.job, upload.files)

    def _store(self, batch: list[_Waiting]) -> None:
        try:
            with batch[0].repo.db.transaction():
                outcomes = list(map(self._store_one, batch))
        except Exception as error:  # noqa: BLE001 - it is raised in the thread of the upload that caused it.
            if len(batch) == 1:
                batch[0].stored.set_exception(error)
            for upload in batch if len(batch) > 1 else ():
                self._store([upload])
        else:
            for upload, outcome in zip(batch, outcomes, strict=True):
                upload.stored.set_result(outcome)
