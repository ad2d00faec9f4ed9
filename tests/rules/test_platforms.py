"""Which platforms a person means, and which a job has. None means all, so a misreading disables a test everywhere."""

import pytest

from flakeward_ci.platforms import Platforms
from flakeward_ci.refusal import Refused


@pytest.mark.parametrize(
    ("typed", "known", "unknown"),
    [
        ("", (), []),
        ("all platforms", (), []),
        ("*", (), []),
        ("all, win", (), []),
        ("Windows and `macos` only.", ("mac", "win"), []),
        ("win/rocm,win", ("rocm", "win"), []),
        ("win, beos", ("win",), ["beos"]),
        ("all but win", (), ["but", "win"]),
    ],
)
def test_a_typed_list_is_sorted_into_platforms_and_unknown_words(typed, known, unknown):
    assert Platforms().sort_out(typed) == (known, unknown)


def test_a_repositorys_own_platform_is_no_alias():
    assert Platforms({"macos": ["m1"]}).read("macos") == ("macos",)


def test_an_unknown_platform_is_refused_with_the_nearest():
    with pytest.raises(Refused, match=r'"linus" is not a platform here\. Did you mean "linux"\? .* asan, dynamo'):
        Platforms().read("win, linus")


@pytest.mark.parametrize(
    ("job", "given", "platforms"),
    [
        ("test (Ubuntu-24.04)", [], ("linux",)),
        ("darwin", [], ("mac",)),
        ("test (ubuntu)", ["win", "asan"], ("asan", "win")),
        ("rocm6", [], ("linux", "rocm")),
        ("rocm6 windows", [], ("rocm", "win")),
        ("rocm6 macos", [], ("mac", "rocm")),
    ],
)
def test_a_jobs_platforms_are_those_given_or_else_those_in_its_name(job, given, platforms):
    assert Platforms().of_job(job, given) == platforms
