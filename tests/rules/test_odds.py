"""The statistics, against values worked out in other ways."""

from math import prod

import pytest

from bot.rules.verdicts.odds import chance_of_run, interval


@pytest.mark.parametrize(
    ("failures", "runs", "expected"),
    [
        (0, 0, (0, 1)),
        (0, 10, (0, 0.2775)),
        (1, 10, (0.0179, 0.4042)),
        (50, 100, (0.4038, 0.5962)),
        (10, 10, (0.7225, 1)),
    ],
)
def test_wilsons_interval(failures, runs, expected):
    low, high = interval(failures, runs)
    assert (low, high) == pytest.approx(expected, abs=1e-4) and 0 <= low < high <= 1


@pytest.mark.parametrize("z", [1, 1.96, 2.58])
def test_each_end_of_the_interval_is_z_standard_errors_from_the_rate(z):
    for end in interval(3, 40, z):
        assert abs(3 / 40 - end) == pytest.approx(z * (end * (1 - end) / 40) ** 0.5)


@pytest.mark.parametrize(("length", "alike", "unlike"), [(0, 3, 7), (1, 3, 7), (4, 1, 1), (5, 0.4, 22), (1500, 900, 2)])
def test_the_chance_of_a_run_learns_from_each_result(length, alike, unlike):
    one_by_one = prod((alike + seen) / (alike + unlike + seen) for seen in range(length))
    assert chance_of_run(length, alike, unlike) == pytest.approx(one_by_one)
