"""Socket Mode for the Slack stand-in."""

import json
import queue
import threading
import uuid

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from bot.demo.slack import APP_TOKEN


class SocketMode:
    def __init__(self, world):
        self._connections, self._acks = queue.Queue(), queue.Queue()
        self._connection = None
        self._server = serve(self._connected, "127.0.0.1", 0, compression=None, close_timeout=0.1)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        world.slack.socket_url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}/link"
        world.environ |= {"SLACK_APP_TOKEN": APP_TOKEN, "SLACK_SIGNING_SECRET": ""}
        world.send = self.send

    def _connected(self, connection):
        connection.send(json.dumps({"type": "hello"}))
        self._connections.put(connection)
        try:
            for text in connection:
                self._acks.put(json.loads(text))
        except ConnectionClosed:
            return

    def send(self, kind, payload):
        self._connection = self._connection or self._connections.get(timeout=10)
        envelope = str(uuid.uuid4())
        self._connection.send(json.dumps({"type": kind, "envelope_id": envelope, "payload": payload}))
        ack = self._acks.get(timeout=3)
        assert ack["envelope_id"] == envelope
        return ack.get("payload", {})

    def close(self):
        self._server.shutdown()
