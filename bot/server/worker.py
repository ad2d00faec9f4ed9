"""Works through the outbox."""

import functools
import logging
import operator
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from bot.core.context import Bot, Repo
from bot.core.tasks import Hopeless, Later, Task
from bot.rules.durations import MINUTE
from storage import outbox
from storage.database import StorageError

log = logging.getLogger(__name__)

Handlers = Mapping[type[Task], Callable[[Repo, Any], object]]
_THREADS = {"requests": 4, "replies": 4}  # One for any other lane: GitHub asks for serial requests.
_LONGEST_WAIT = 5 * MINUTE


class Worker:
    def __init__(self, bot: Bot, handlers: Handlers) -> None:
        self._bot, self._handlers = bot, handlers
        self._decoder = msgspec.json.Decoder(functools.reduce(operator.or_, handlers))
        self._busy: set[str] = set()
        self._claiming = threading.Lock()
        self._stopping = False
        self._lanes = sorted({kind.lane for kind in handlers})
        self._threads = [
            threading.Thread(target=self._work, args=[lane], name=lane, daemon=True)
            for lane in self._lanes
            for _ in range(_THREADS.get(lane, 1))
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self, seconds: float) -> None:
        """Goes on with what is due for up to this long. The rest waits in the database for the next start."""
        deadline = time.monotonic() + seconds
        while not self.idle() and time.monotonic() < deadline:
            time.sleep(0.02)
        self._stopping = True
        self.wake()
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 1))

    def wake(self) -> None:
        for lane in self._lanes:
            self._bot.db.signal(lane).set()

    def idle(self) -> bool:
        with self._claiming:
            now = self._bot.clock.now()
            return not self._busy and not any(outbox.next_due(self._bot.db, lane, now, []) for lane in self._lanes)

    def _work(self, lane: str) -> None:
        signal = self._bot.db.signal(lane)
        while not self._stopping:
            try:
                if not self._run_next(lane) and signal.wait(0.5) and not self._stopping:
                    signal.clear()
            except StorageError as error:
                log.error("the outbox is held up, because the database failed: %s", error)
                time.sleep(1)

    def _run_next(self, lane: str) -> bool:
        with self._claiming:
            item = outbox.next_due(self._bot.db, lane, self._bot.clock.now(), self._busy)
            if not item:
                return False
            self._busy.add(item.queue)
        try:
            self._run(item)
        finally:
            with self._claiming:
                self._busy.remove(item.queue)
        return True

    def _run(self, item: outbox.Item) -> None:
        db, clock = self._bot.db, self._bot.clock
        name = f"task {item.id}"
        try:
            task = self._decoder.decode(item.task)
            name = f"{type(task).__name__} {item.id}"
            if not (repo := self._bot.repo_by_id(task.repo_id)):
                raise Later("its repository is not in the settings", _LONGEST_WAIT)
            self._handlers[type(task)](repo, task)
            log.debug("%s is done", name)
        except (Hopeless, msgspec.DecodeError) as error:
            log.error("%s is dropped: %s", name, error)
        except Exception as error:
            expected = isinstance(error, Later | StorageError)
            wait = (error.seconds if isinstance(error, Later) else None) or min(
                2 ** min(item.attempts, 20), _LONGEST_WAIT
            )
            log.warning("%s waits %.0f s: %s", name, wait, error, exc_info=not expected)
            outbox.postpone(db, item, clock.now() + wait, str(error) if expected else "flakeward hit a fault")
            return
        outbox.finish(db, item, clock.now())
