import pytest

from bot.rules.jobs.job import read_job
from flakeward_ci.job_names import config_name
from flakeward_ci.platforms import Platforms


@pytest.mark.parametrize(
    ("job", "platforms", "narrowest"),
    [
        ("nightly / linux-noble-rocm7.0-py3 / test (default, 1, 2, gpu)", "linux rocm", "rocm"),
        ("rocm6_1-inductor / test", "inductor linux rocm", "rocm"),
        ("test (ubuntu-24.04, 3.12)", "linux", "linux"),
        ("Test Windows-2025 (win64)", "win", "win"),
        ("darwin-arm64", "mac", "mac"),
        ("clang-asan / test (slow, 1, 1, linux.4xlarge)", "asan linux slow", "asan"),
        ("machine learning window swing", "", ""),
    ],
)
def test_platforms_of_a_job(job, platforms, narrowest):
    found = Platforms().of_job(job)
    assert (" ".join(found), Platforms().narrowest(found)) == (platforms, narrowest)


def test_a_repositorys_own_platform_is_narrower_than_the_defaults():
    platforms = Platforms({"cuda": ["cuda", "nvidia*gpu"]})
    assert platforms.narrowest(platforms.of_job("linux.g5.nvidia.large.gpu")) == "cuda"


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("t (default, 1, 6, linux.2xlarge)", "t (default, 5, 8, lf.linux.2xlarge)", True),
        ("unit shard 1", "unit shard 12", True),
        ("e2e (chrome, 1/4)", "e2e (chrome, 3/4)", True),
        ("t (default, 1, 6)", "t (slow, 1, 6)", False),
        ("test (3.11)", "test (3.12)", False),
        ("test (ubuntu, 20)", "test (ubuntu, 22)", False),
    ],
)
def test_shards_share_a_configuration_and_other_jobs_do_not(first, second, same):
    assert (config_name(first) == config_name(second)) == same


@pytest.mark.parametrize("at", ["2027-01-01T10:00:00Z", "2027-01-01 10:00", "2027-01-01T12:00:00 02:00", "1798797600"])
def test_times_as_ci_writes_them(at):
    assert read_job({"at": at}, now=2e9).at == 1798797600
