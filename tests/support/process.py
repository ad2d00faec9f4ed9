"""`flakeward serve` as a real process, between the stand-ins."""

import os
import socket
import subprocess
import time
from pathlib import Path

import httpx

from tests.support.world import FLAKEWARD


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class BotProcess:
    def __init__(self, world, command=(FLAKEWARD, "serve", "--host", "127.0.0.1")):
        self.world, self.command = world, command
        self.log = Path(world.environ["FLAKEWARD_DB"]).with_name("serve.log")
        world.use_real_time()
        world.environ["PORT"] = str(free_port())
        world.url = f"http://127.0.0.1:{world.environ['PORT']}"

    def launch(self, **options):
        path = f"{Path(FLAKEWARD).parent}{os.pathsep}{os.environ['PATH']}"
        with self.log.open("ab") as log:
            environ = self.world.environ | {"PATH": path}
            self.process = subprocess.Popen(self.command, env=environ, stdout=log, stderr=log, **options)
        return self

    def start(self, **options):
        """Returns once the disabled list is served."""
        self.launch(**options)
        deadline = time.monotonic() + 120
        while not self._is_ready():
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()[-3000:]
            time.sleep(0.02)
        return self

    def _is_ready(self):
        try:
            return self.world.get_list().status_code == 200
        except httpx.TransportError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def peak_megabytes(self):
        """Of the process and its helpers together. Linux only."""
        children = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        pids = [self.process.pid, *(pid for file in children for pid in file.read_text().split())]
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in pids)
        return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024
