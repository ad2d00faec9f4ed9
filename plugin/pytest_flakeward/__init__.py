"""pytest-flakeward. Until it is configured, it registers no hook that runs for a test."""

from __future__ import annotations

import os

import pytest

ORDERS = "FLAKEWARD_ORDERS"  # In a pytest that retries a test, the folder that says which.


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("flakeward").addoption(
        "--flakeward-rerun",
        type=int,
        default=0,
        metavar="N",
        help="Run only the disabled tests, N times each, and report without failing.",
    )


def pytest_configure(config: pytest.Config) -> None:
    reruns = config.getoption("flakeward_rerun")
    configured = os.environ.get("FLAKEWARD_URL", "").strip() or os.environ.get("FLAKEWARD_LIST", "").strip()
    if reruns < 0 or (reruns and not configured):
        raise pytest.UsageError("--flakeward-rerun needs a number above 0, and FLAKEWARD_URL or FLAKEWARD_LIST.")
    if orders := os.environ.pop(ORDERS, ""):
        from pathlib import Path

        from pytest_flakeward.fresh_process import FollowingOrders

        config.pluginmanager.register(FollowingOrders(config, Path(orders)))
    elif configured:
        from pytest_flakeward.session import start

        start(config, reruns)
