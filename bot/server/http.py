"""Serves a WSGI app with waitress, on a thread, and lets running requests finish when it stops."""

import threading
import time
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from flakeward_ci.refusal import Refused

_DRAIN_SECONDS = 15


class HttpServer:
    def __init__(self, app: Any, host: str, port: int, threads: int = 8, **adjustments: Any) -> None:
        self._sockets: dict[int, Any] = {}
        try:
            server: Any = create_server(
                app, self._sockets, host=host, port=port, threads=threads, asyncore_use_poll=True, **adjustments
            )
        except OSError as error:
            raise Refused(f"Port {port} cannot be used: {error.strerror}. Choose another port.") from None
        self._server = server
        self.url = f"http://{host}:{self._server.effective_port}"
        self._thread = threading.Thread(target=self._server.run, name="http", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._server.accepting = False
        deadline = time.monotonic() + _DRAIN_SECONDS
        while self._busy() and time.monotonic() < deadline:
            time.sleep(0.01)
        self._server.task_dispatcher.shutdown()
        # Sockets may only be closed by the thread that polls them.
        self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._sockets))
        self._thread.join(_DRAIN_SECONDS)

    def _busy(self) -> bool:
        channels = list(self._server.active_channels.values())
        return any(channel.request or channel.requests or channel.total_outbufs_len for channel in channels)
