"""What the stand-ins share: a server on loopback, a record of requests, and faults on demand."""

import re
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from flask import Flask, Response, g, jsonify, request

from bot.core.context import Clock
from bot.server.http import HttpServer

Json = dict[str, Any]


@dataclass
class Fault:
    pattern: str  # Over "METHOD /path".
    status: int = 500
    times: int = 1
    landed: bool = False  # The request takes effect, and only its answer is lost.
    headers: dict[str, str] = field(default_factory=dict)
    body: Json = field(default_factory=lambda: {"message": "Server Error"})
    until: threading.Event | None = None  # In place of failing, the request waits for this.


@dataclass
class Exchange:
    method: str
    path: str
    query: dict[str, str]
    sent: Any
    status: int
    answer: Any


class StandIn:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.app = Flask(type(self).__name__, static_folder=None)
        self.lock = threading.RLock()
        self.faults: list[Fault] = []
        self.exchanges: list[Exchange] = []
        self.keeps_exchanges = True
        self.app.before_request(self._before)
        self.app.after_request(self._after)
        self.app.teardown_request(self._release)

    def start(self) -> None:
        self._server = HttpServer(self.app, "127.0.0.1", 0)
        self.url = self._server.url

    def stop(self) -> None:
        for fault in self.faults:
            if fault.until:
                fault.until.set()
        self._server.stop()

    def _before(self) -> Response | None:
        with self.lock:
            line = f"{request.method} {request.path}"
            g.fault = fault = next((f for f in self.faults if f.times and re.search(f.pattern, line)), None)
            if fault:
                fault.times -= 1
        if fault and fault.until:
            fault.until.wait(60)
            g.fault = None
        g.locked = self.lock.acquire()
        return Response() if g.fault and not g.fault.landed else None

    def _after(self, response: Response) -> Response:
        if fault := g.fault:
            response = jsonify(fault.body)
            response.status_code = fault.status
            response.headers.update(fault.headers)
        elif self.keeps_exchanges:
            sent, answer = request.get_json(silent=True), response.get_json(silent=True)
            query = request.args.to_dict()
            self.exchanges.append(Exchange(request.method, request.path, query, sent, response.status_code, answer))
        response.date = datetime.fromtimestamp(self.clock.now(), UTC)
        return response

    def _release(self, _: BaseException | None) -> None:
        if g.pop("locked", False):
            self.lock.release()
