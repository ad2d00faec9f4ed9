"""Stores uploads one after another, so that a Slack request waits for at most one of them."""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from bot.core.context import Repo
from bot.disables import issue_store
from bot.ingest import recording
from bot.ingest.recording import Stored
from bot.rules.jobs.job import Job
from flakeward_ci.identity import place
from flakeward_ci.reports.results import Report, total
from storage import catalog, reports

_RESULTS_PER_COMMIT = 2000


class _Waiting(NamedTuple):
    repo: Repo
    job: Job
    files: Sequence[Report]
    stored: Future[Stored]


def _prepare(repo: Repo, job: Job, files: Sequence[Report]) -> None:
    """Stores a large upload's new names and its error texts in short transactions. Alone, they count for nothing."""
    interner = catalog.Interner(repo.db, repo.id)
    groups = ((suite, names) for file in files for found in (file.ran, file.skipped) for suite, names in found.items())
    new = [(suite, name) for suite, names in groups for name in interner.unfamiliar(place(*suite), names)]
    for start in range(0, len(new), _RESULTS_PER_COMMIT):
        with repo.db.transaction():
            for suite, pairs in groupby(new[start : start + _RESULTS_PER_COMMIT], key=itemgetter(0)):
                interner.ids(suite[0], suite[1], place(*suite), [name for _, name in pairs])
            interner.finish()
    errors = sorted(reports.error_row(f.headline, f.packed_detail) for file in files for f in file.failures)
    for start in range(_RESULTS_PER_COMMIT, len(errors), _RESULTS_PER_COMMIT):
        reports.add_errors(repo.db, job.at, errors[start : start + _RESULTS_PER_COMMIT])


class Intake:
    """Small uploads that arrive together share one commit, and so one wait for the disk."""

    def __init__(self) -> None:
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

    def _store(self, batch: list[_Waiting]) -> None:
        try:
            issue_store.live(batch[0].repo)  # Read now, outside the write lock, so that it is cached.
            with batch[0].repo.db.transaction():
                receipts = [recording.record(upload.repo, upload.job, upload.files) for upload in batch]
        except Exception as error:  # noqa: BLE001 - it is raised in the thread of the upload that caused it.
            if len(batch) == 1:
                batch[0].stored.set_exception(error)
            for upload in batch if len(batch) > 1 else ():
                self._store([upload])
        else:
            for upload, receipt in zip(batch, receipts, strict=True):
                upload.stored.set_result(receipt)
