"""Two weeks of made-up CI history for the demo."""

import io
import random
from collections.abc import Iterator
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from bot.demo.github_state import FakeRepo
from bot.demo.stage import MAINTAINER
from bot.rules.durations import DAY, HOUR
from bot.rules.jobs.job import Job
from flakeward_ci.disabled import SKIP_REASON
from flakeward_ci.identity import Test
from flakeward_ci.reports.files import read_stream
from flakeward_ci.reports.results import Report

JOBS = {
    "linux": "trunk / linux-jammy-py3.11 / test (default, 1, 1, linux.2xlarge)",
    "rocm": "trunk / linux-jammy-rocm-py3.11 / test (default, 1, 1, linux.rocm.gpu)",
    "win": "trunk / win-vs2022-cpu-py3 / test (default, 1, 1, windows.4xlarge)",
    "mac": "trunk / macos-py3-arm64 / test (default, 1, 1, macos-m2)",
}
_COMMITS = 112


class _Trouble(NamedTuple):
    test: Test
    platforms: tuple[str, ...]
    since_commit: int
    every: int  # It fails on about one try in this many.
    error: str


_LEAK = Test("test_mem_leak_from_save_for_bw", "TestAOTAutogradWithDynamo", "test/functorch/test_aotdispatch.py")
_TROUBLES = [
    _Trouble(_LEAK, ("rocm",), 100, 4, "AssertionError: memory grew by {n} bytes after backward"),
    _Trouble(
        Test("test_worker_shutdown", "TestDataLoader", "test/test_dataloader.py"),
        ("win", "mac"),
        40,
        9,
        "TimeoutError: worker {n} did not exit",
    ),
    _Trouble(
        Test("test_allreduce_async", "TestProcessGroup", "test/distributed/test_c10d.py"),
        ("linux",),
        70,
        12,
        "OSError: [Errno 98] Address already in use: port {n}",
    ),
    _Trouble(
        Test("test_load_from_long_path", "TestSerialization", "test/test_serialization.py"),
        ("win",),
        107,
        1,
        "FileNotFoundError: [WinError 206] The filename or extension is too long",
    ),
]
_DISABLED = Test("test_graph_capture_oom", "TestCuda", "test/test_cuda.py")
_SKIPS = [
    (_DISABLED, "rocm", f"{SKIP_REASON} #1"),
    (_DISABLED._replace(name="test_pinned_memory"), "win", "skipIfWindows: until triage"),
]
_STEADY = [
    Test(f"test_{op}_{dtype}", suite, file)
    for suite, file, ops in [
        ("TestConvolution", "test/nn/test_convolution.py", ["conv1d", "conv2d", "conv3d", "conv_transpose2d"]),
        ("TestLinalg", "test/test_linalg.py", ["cholesky", "eigh", "matmul", "svd", "norm"]),
    ]
    for op in ops
    for dtype in ("float16", "float32", "float64")
]


def furnish(repo: FakeRepo) -> None:
    repo.files[".github/CODEOWNERS"] = "/test/functorch/ @acme/compiler\n/test/distributed/ @acme/distributed\n"
    repo.files[_LEAK.file] = '# Owner(s): ["oncall: pt2"]\n'
    repo.open_issue(f"DISABLED {_DISABLED.label}", "Platforms: rocm\n\nRuns out of memory on shared GPUs.", MAINTAINER)


def history(now: float, logs: str) -> Iterator[tuple[Job, list[Report]]]:
    chance = random.Random(4)
    for number in range(_COMMITS):
        commit, at = f"{chance.getrandbits(160):040x}", now - HOUR - 14 * DAY * (1 - (number + 1) / _COMMITS)
        for platform, name in JOBS.items():
            cases = [_case(test, "") for test in _STEADY]
            cases += [_troubled_case(trouble, platform, number, chance) for trouble in _TROUBLES]
            for test, skipped_on, reason in _SKIPS:
                cases.append(_case(test, f'<skipped message="{reason}"/>' if platform == skipped_on else ""))
            xml = f'<testsuite name="pytest" time="1260">{"".join(cases)}</testsuite>'.encode()
            run = str(9000 + number)
            yield Job(commit, "main", name, run, at=at, url=f"{logs}/{run}"), read_stream("sample", io.BytesIO(xml))


def _troubled_case(trouble: _Trouble, platform: str, commit_number: int, chance: random.Random) -> str:
    tries = []
    for tag in ("rerun", "rerun", "failure") if platform in trouble.platforms else ():
        if commit_number < trouble.since_commit or chance.randrange(trouble.every):
            break
        error = trouble.error.format(n=chance.randrange(1024, 65536))
        traceback = f'Traceback (most recent call last):\n  File "{trouble.test.file}", in {trouble.test.name}\n{error}'
        tries.append(f"<{tag} message={quoteattr(error)}>{escape(traceback)}</{tag}>")
    return _case(trouble.test, "".join(tries))


def _case(test: Test, inner: str) -> str:
    return f'<testcase classname="{test.suite}" name="{test.name}" file="{test.file}" time="14.2">{inner}</testcase>'
