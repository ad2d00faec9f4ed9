"""The events of `go test -json`: reading them, showing them, and joining those of several commands."""

from __future__ import annotations

import json
import re
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ..errors import plain
from ..reports.results import Suite
from ..reports.writing import Case

Style = Literal["nothing", "json", "verbose", "prints", "quiet"]  # With "prints", a passing package's output shows.
_SCRIPT = f"import sys; sys.path.append(sys.argv.pop(1)); from {__name__} import relay; sys.exit(relay(*sys.argv[1:]))"
RELAY = [sys.executable, "-I", "-S", "-c", _SCRIPT, str(Path(__file__).parents[2])]  # A command for `relay`.
_ENDS = ("pass", "fail", "skip")


@dataclass
class _Try:
    name: str
    state: str = "run"
    seconds: float = 0
    output: list[str] = field(default_factory=list)


@dataclass
class Result:
    """What one package did."""

    ends: list[str] = field(default_factory=list)  # With gotestsum's own retries, there are several.
    tries: list[_Try] = field(default_factory=list)
    latest: dict[str, _Try] = field(default_factory=dict)
    output: list[str] = field(default_factory=list)  # Outside any test.
    build_output: str = ""

    @property
    def passed(self) -> bool:
        return self.ends == ["pass"] and not self.failed

    @property
    def failed(self) -> list[_Try]:
        """Also what was running when the process ended. A paused test was not, and a benchmark never reports an end."""
        cut_short = () if self.ends[-1:] == ["pass"] else ("run", "cont")
        return [t for t in self.tries if t.state == "fail" or (t.state in cut_short and t.name[:9] != "Benchmark")]

    @property
    def seed(self) -> str:
        return next((line.split()[1] for line in self.output if re.fullmatch(r"-test\.shuffle -?\d+\n", line)), "")

    def cases(self, suite: Suite) -> Iterator[Case]:
        """The cases that gotestsum would write."""
        failed = self.failed
        if "fail" in self.ends and not failed:
            yield Case(suite, "TestMain", "failure", "Failed", plain("".join([self.build_output, *self.output])))
        for one in failed:
            yield Case(suite, one.name, "failure", "Failed", plain("".join(one.output)), one.seconds)
        for one in self.tries:
            if one.state == "skip":
                yield Case(suite, one.name, "skipped", plain("".join(one.output)), seconds=one.seconds)
            elif one.state == "pass":
                yield Case(suite, one.name, seconds=one.seconds)

    def without_v(self, prints: bool) -> str:
        """What Go shows without -v. A test's log is indented, unlike what it prints."""
        if self.ends and "fail" not in self.ends and not prints:
            return "".join(self.output[-1:])
        failed, shown, panics = set(map(id, self.failed)), [], []
        for one in self.tries:
            text, *panic = re.split(r"(?m)^(?=panic: )", "".join(one.output))
            lines = [line for line in text.splitlines(True) if not re.match(r"=== [A-Z]+ ", line)]
            panics += panic
            if id(one) in failed:
                lines.sort(key=lambda line: not line.startswith("--- FAIL"))
                shown += [
                    "    " * one.name.count("/") + line if line[:4] in ("--- ", "    ") else line for line in lines
                ]
            else:
                shown += [line for line in lines if not line.startswith(("--- ", "    "))]
        closing = next((at for at, line in enumerate(self.output) if line in ("PASS\n", "FAIL\n")), 0)
        return "".join([*self.output[:closing], *shown, *panics, *self.output[closing:]])


class Events:
    def __init__(self, style: Style = "nothing") -> None:
        self.results: dict[str, Result] = {}
        self._style = style
        self._unshown: dict[str, list[str]] = {}  # Packages run at once, but Go shows them one after another.
        self._builds: dict[str, str] = {}
        self._partial = b""

    def feed(self, data: bytes) -> None:
        *lines, self._partial = (self._partial + data).split(b"\n")
        for line in lines:
            event = _event(line)
            if self._style == "json" or (not event and self._style != "nothing"):
                _show(line.decode(errors="replace") + "\n")
            if event:
                self._note(event)
        self._show_packages()

    def close(self) -> None:
        self.feed(b"\n" if self._partial else b"")
        self._show_packages(is_over=True)

    def _note(self, event: dict[str, Any]) -> None:
        action, name, text = event["Action"], event.get("Test"), event.get("Output", "")
        is_shown = self._style not in ("nothing", "json")
        if not (package := event.get("Package")):
            built = event.get("ImportPath", "")
            self._builds[built] = self._builds.get(built, "") + text
            print(text if is_shown else "", end="", file=sys.stderr, flush=True)
            return
        result = self.results.get(package) or self.results.setdefault(package, Result())
        if is_shown:
            self._unshown.setdefault(package, []).append(text if self._style == "verbose" else "")
        if not name:
            result.output += [text] if text else []
            result.ends += [action] if action in _ENDS else []
            result.build_output += self._builds.get(event.get("FailedBuild", "no build"), "")
            return
        if action == "run" or name not in result.latest:
            result.latest[name] = _Try(name, action)
            result.tries.append(result.latest[name])
        one = result.latest[name]
        one.output.append(text)
        if action in (*_ENDS, "pause", "cont"):
            one.state, one.seconds = action, event.get("Elapsed", 0)

    def _show_packages(self, is_over: bool = False) -> None:
        while self._unshown:
            package = next(iter(self._unshown))
            _show("".join(self._unshown[package]))
            self._unshown[package] = []
            if not (self.results[package].ends or is_over):
                return
            del self._unshown[package]
            if self._style != "verbose":
                _show(self.results[package].without_v(self._style == "prints"))


def _event(line: bytes) -> dict[str, Any]:
    try:
        event = json.loads(line.decode(errors="replace"))
    except ValueError:
        # Before 1.24, Go says this outside the JSON.
        if unbuilt := re.match(r"FAIL\t(\S+) \[\w+ failed\]", line.decode(errors="replace")):
            return {"Action": "fail", "Package": unbuilt[1], "Output": f"{unbuilt[0]}\n"}
        return {}
    return event if isinstance(event, dict) and "Action" in event else {}


def _show(text: str) -> None:
    if text:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode(errors="replace"))
        sys.stdout.buffer.flush()


def lines_about(packages: Iterable[str], events: bytes) -> bytes:
    wanted = set(packages)
    return b"".join(line + b"\n" for line in events.split(b"\n") if _event(line).get("Package") in wanted)


def relay(plan_file: str, *retry: str) -> int:
    """Acts as one `go test -json`, in a process of its own, so that gotestsum writes one report and runs one hook.

    For a retry of its own, gotestsum adds a filter and a package to the arguments.
    """
    plan = json.loads(Path(plan_file).read_bytes())
    commands = plan["commands"]
    if retry:
        commands = [[*plan["retries"].get(retry[-1], plan["retries"][""]), *retry, *plan["rest"]]]
    else:
        sys.stdout.buffer.write(Path(plan["replay"]).read_bytes())
        sys.stdout.buffer.flush()
    profile, worst = Path(plan["profile"]), 0
    for number, words in enumerate(commands):
        before = profile.read_bytes() if profile.is_file() and (number or retry or plan["again"]) else b""
        exit_code = _call(words)
        if before:
            profile.write_bytes(_joined_profiles(before, profile.read_bytes()))
        if exit_code not in (0, 1):
            return exit_code if exit_code > 0 else 128 - exit_code
        worst = max(worst, exit_code)
    return worst


def _call(words: list[str]) -> int:
    # At --max-fails, gotestsum kills this process and waits for its stderr to close, so Go must not hold that open.
    with subprocess.Popen(words, stderr=subprocess.PIPE) as process:
        stops: list[int] = []

        def stop(number: int, _: object) -> None:
            stops.append(-number)
            process.send_signal(number)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        for line in process.stderr or ():
            sys.stderr.buffer.write(line)
            sys.stderr.buffer.flush()
    return stops[0] if stops else process.returncode


def _joined_profiles(*profiles: bytes) -> bytes:
    """Each block once, with its highest count. The "mode: set" line passes for a block too, and stays first."""
    counts: dict[bytes, bytes] = {}
    for block, _, count in (line.rpartition(b" ") for profile in profiles for line in profile.splitlines()):
        counts[block] = max(counts.get(block, count), count, key=lambda digits: (len(digits), digits))
    return b"".join(b"%s %s\n" % pair for pair in counts.items())
