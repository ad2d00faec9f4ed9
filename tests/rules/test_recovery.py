"""When a flaky test counts as fixed. `histories.py` explains the letters."""

import pytest

from bot.rules.durations import DAY, HOUR
from bot.rules.verdicts.evidence import weigh
from bot.rules.verdicts.recovery import last_episodes, passes_needed, recovery
from tests.rules.histories import histories, position_of


def episodes(results, **options):
    return last_episodes(weigh(histories(results, **options)).flakes)


def on_linux(results, **options):
    return recovery("linux", episodes(results, **options))


@pytest.mark.parametrize(
    ("flakes", "runs", "platforms", "needed"),
    [
        (0, 0, 1, 300),
        (1, 1000, 3, 300),
        (2, 2, 1, 243),
        (2, 100, 1, 1021),
        (2, 200, 1, 1500),
        (5, 100, 1, 206),
        (20, 100, 1, 37),
        (20, 100, 3, 44),
        (10, 10, 1, 9),
        (10, 5, 1, 9),
    ],
)
def test_a_rarer_flake_needs_more_passes(flakes, runs, platforms, needed):
    assert passes_needed(flakes, runs, platforms) == needed


@pytest.mark.parametrize(
    ("results", "every", "fixed"),
    [
        ("f.{299}", HOUR, False),
        ("f.{300}", HOUR, True),
        ("f{10}.{8}", DAY, False),
        ("f{10}.{9}", DAY, True),
        # No number of passes is enough within a day.
        ("f{10}.{1000}", (DAY - 0.5) / 1000, False),
        ("f{10}.{1000}", (DAY + 0.5) / 1000, True),
        # The day may end on any configuration that flaked.
        ("f{10}.{30} f{10}.", HOUR, True),
    ],
)
def test_a_fix_needs_enough_passes_and_a_quiet_day(results, every, fixed):
    assert on_linux(results, every=every).complete == fixed


@pytest.mark.parametrize(
    ("results", "passes"),
    [
        ("..f", 0),
        ("..f...", 3),
        ("f..f..", 2),
        ("f..GG.", 3),  # A breakage is no flake, and no pass.
        ("f... .f..", 4),
        ("f... ....", 3),  # It never flaked in the other configuration.
        # Platforms are pooled only where the error and the rate were alike.
        ("f.f... win:f.f...", 6),
        ("f.f... win:f...f.", 2),
        ("f.f... win:g.g...", 3),
        ("f{11}.{9} win:f.{19}", 18),
        ("f{12}.{8} win:f.{19}", 8),
        ("f.{22} win:f{20}...", 22),
    ],
)
def test_which_passes_count(results, passes):
    assert on_linux(results).passes == passes


@pytest.mark.parametrize(
    ("results", "flakes", "runs", "platforms"),
    [("...f.f..", 2, 3, 1), ("f.f.. f.f..", 4, 6, 1), ("f.f.. win:f.f..", 4, 6, 2), ("f.f.. win:g.g..", 2, 3, 1)],
)
def test_the_earlier_rate_runs_from_the_first_flake_to_the_last(results, flakes, runs, platforms):
    assert on_linux(results).needed == passes_needed(flakes, runs, platforms)


@pytest.mark.parametrize(
    ("results", "every", "first"),
    [
        ("f.{299}f", HOUR, 0),
        ("f.{300}f", HOUR, 301),
        ("f{10}.{8}f", DAY, 0),
        ("f{10}.{9}f", DAY, 19),
        ("f{10}.{22}f", HOUR, 0),
        ("f{10}.{24}f", HOUR, 34),
        # Each episode is judged by its own rate.
        ("f{10}.{9}f{10}.{8}f", DAY, 19),
        ("f{10}.{9}f{10}.{9}f", DAY, 38),
        # It was not fixed if it went on flaking in the same way elsewhere.
        ("f{10}.{9}f win:.{10}f{4}", DAY, 19),
        ("f{10}.{9}f win:.{10}f{5}", DAY, 0),
        ("f{10}.{9}f win:.{10}g{5}", DAY, 19),
        ("f{10}.{9}f win:f{10}.{9}f{10}", DAY, 19),
    ],
)
def test_a_flake_after_a_fix_starts_a_new_episode(results, every, first):
    assert position_of(episodes(results, every=every)["linux"][0].failure) == first
