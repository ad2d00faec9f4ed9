"""Runs some tests again, in a new pytest with the same arguments."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pytest

from pytest_flakeward import ORDERS
from pytest_flakeward.recording import Recording
from pytest_flakeward.results import Results, without_group


def python(code: str) -> list[str]:
    """A command for a Python like this one. A flag such as `-W error` can decide whether a test passes."""
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined] # multiprocessing uses it too.
    return [sys.executable, *flags, "-c", f"import sys; sys.path[:] = {[str(path) for path in sys.path]!a}; {code}"]


class FreshPytest:
    """Make it before any test runs, since tests change the environment."""

    def __init__(self, config: pytest.Config) -> None:
        self._config, self._environ = config, dict(os.environ)
        self._command = python("import pytest; sys.exit(pytest.main())")

    def run(self, node_ids: Sequence[str], collect_all: bool, seconds: float) -> tuple[Results, str]:
        """Runs just these, in this order, and also returns the output. Importing a file can pollute, as a test can."""
        return self._run(node_ids, collect_all, seconds, _WITHOUT_SIDE_EFFECTS)[:2]

    def passes_with_coverage(self, node_ids: Sequence[str], seconds: float) -> bool:
        quieting = {plugin: words for plugin, words in _WITHOUT_SIDE_EFFECTS.items() if plugin != "_cov"}
        return self._run(node_ids, True, seconds, quieting)[2]

    def _run(
        self, node_ids: Sequence[str], collect_all: bool, seconds: float, quieting: Mapping[str, list[str]]
    ) -> tuple[Results, str, bool]:
        config, passed = self._config, False
        with tempfile.TemporaryDirectory(prefix="flakeward-") as name:
            folder = Path(name)
            (folder / "orders.json").write_text(json.dumps([list(map(without_group, node_ids)), collect_all]))
            (folder / "journal").touch()
            # The retry must leave the job's own files alone.
            own = ["--maxfail=0", f"--basetemp={folder / 'tmp'}"]
            for plugin, words in quieting.items():
                own += [word.format(folder) for word in words] if config.pluginmanager.has_plugin(plugin) else []
            given = list(map(str, config.invocation_params.args))
            end = given.index("--") if "--" in given else len(given)
            with (folder / "output").open("wb") as output, suppress(subprocess.TimeoutExpired):
                passed = not subprocess.run(
                    [*self._command, *given[:end], *own, *given[end:]],
                    cwd=config.invocation_params.dir,
                    env={**self._environ, ORDERS: name},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    timeout=seconds,
                    check=False,
                ).returncode
            results = Results.from_journal(folder / "journal")
            results.end()
            return results, (folder / "output").read_text(errors="replace"), passed


_WITHOUT_SIDE_EFFECTS = {
    "cacheprovider": ["-o", "cache_dir={}/cache"],
    "junitxml": ["--junitxml="],
    "dsession": ["-n0"],
    "_cov": ["--no-cov"],
}


class FollowingOrders:
    """The new pytest's side."""

    def __init__(self, config: pytest.Config, folder: Path) -> None:
        self._node_ids, collect_all = json.loads((folder / "orders.json").read_text())
        files = [config.rootpath / node_id.partition("::")[0] for node_id in self._node_ids]
        if not collect_all and not config.getoption("pyargs") and all(file.is_file() for file in files):
            config.args = list(dict.fromkeys(map(str, files)))
        config.option.continue_on_collection_errors = True
        config.add_cleanup((results := Results(folder / "journal")).close)
        config.pluginmanager.register(Recording(results))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        """Other plugins may add marks, but not shuffle or shard."""
        collected = {item.nodeid: item for item in items}
        yield
        items[:] = [collected[node_id] for node_id in dict.fromkeys(self._node_ids) if node_id in collected]
