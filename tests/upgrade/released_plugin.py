"""Runs pytest as a job does that is pinned to the released plugin."""

from pathlib import Path

# Built from release 0.1.0 with `pip wheel --no-deps ./plugin`.
WHEEL = Path(__file__).parent / "released" / "pytest_flakeward-0.1.0-py3-none-any.whl"


def run_released_pytest(checkout, *options, **extra):
    """Like `checkout.pytest`. Python imports from the wheel itself, ahead of the installed plugin."""
    return checkout.pytest(*options, PYTHONPATH=str(WHEEL), **extra)
