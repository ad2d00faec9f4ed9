"""Reads large reports in helper processes: that uses the other cores, and leaves this one free to answer Slack."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from flakeward_ci.refusal import Refused
from flakeward_ci.reports.files import read_paths, read_stream
from flakeward_ci.reports.results import Report

_WORKERS = min(os.cpu_count() or 1, 4)
_BYTES_PER_TASK = 2**20
# Below this, starting the helpers takes longer than the reading.
_WORTH_HELPERS = 8 * 2**20


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)  # Parsing makes many objects, and hardly any cycles.
    if hasattr(os, "nice"):
        os.nice(10)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(0)


def _read_jobs(jobs: Sequence[Sequence[Path]]) -> list[list[Report]]:
    return [read_paths(paths) for paths in jobs]


def _read_file(name: str, path: str) -> list[Report]:
    with Path(path).open("rb") as stream:
        return read_stream(name, stream)


class Readers:
    """A pool of processes that parse reports. They start when first needed, and never touch the database."""

    def __init__(self) -> None:
        self._pool = self._new_pool()

    @staticmethod
    def _new_pool() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(_WORKERS, multiprocessing.get_context("spawn"), _prepare)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def read_file(self, name: str, path: str) -> list[Report]:
        pool = self._pool
        try:
            return pool.submit(_read_file, name, path).result()
        except BrokenProcessPool:
            if self._pool is pool:
                self._pool = self._new_pool()
            raise

    def read_jobs(self, jobs: Sequence[Sequence[Path]]) -> Iterator[list[Report]]:
        """Each job's reports, in order, with only a few jobs in memory at a time."""
        # A folder's size is not known, so it makes a task of its own.
        sizes = [sum(path.stat().st_size if path.is_file() else _BYTES_PER_TASK for path in paths) for paths in jobs]
        if len(jobs) < 2 or sum(sizes) < _WORTH_HELPERS:
            yield from map(read_paths, jobs)
            return
        running: deque[Future[list[list[Report]]]] = deque()
        start = size = 0
        try:
            for end, job_size in enumerate(sizes, 1):
                if (size := size + job_size) >= _BYTES_PER_TASK or end == len(jobs):
                    running.append(self._pool.submit(_read_jobs, jobs[start:end]))
                    start, size = end, 0
                while len(running) > (2 * _WORKERS if end < len(jobs) else 0):
                    yield from running.popleft().result()
        except BrokenProcessPool:
            raise Refused("A helper process was killed, perhaps for lack of memory. Try fewer reports.") from None
