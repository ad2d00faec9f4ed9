"""With every real runner, a job is green exactly when it should be."""

import importlib
import pkgutil

import pytest

from tests.runners import projects
from tests.runners.shop import Shop

PROJECTS = {
    name: project
    for module in pkgutil.iter_modules(projects.__path__)
    for name, project in importlib.import_module(f"{projects.__name__}.{module.name}").PROJECTS.items()
}
EVERY_TEST = {"prepares", "syncs", "syncs twice", "totals", "pays"}


@pytest.fixture(params=PROJECTS)
def shop(request, world, tmp_path):
    return Shop(world, tmp_path, PROJECTS[request.param])


def test_a_muted_test_is_excused_only_if_it_then_passes(shop):
    shop.with_a_muted_flake()
    flaked = shop.run("flake,pass")
    assert flaked.green and flaked.tries == 2 and "passed on try 2" in flaked.output, flaked
    broken = shop.run("broken", FLAKEWARD_RETRY_SECONDS="0")
    assert not broken.green and "this change probably broke it" in broken.output, broken
    polluted = shop.run("polluted", FLAKEWARD_RETRY_SECONDS="0")
    assert not polluted.green, polluted
    needy = shop.run("flake,needy")
    assert needy.green, needy


def test_a_flake_hides_nothing_else(shop):
    shop.with_a_muted_flake()
    stopped = shop.run("flake,pass", "", *shop.project.bail)
    assert stopped.green and set(stopped.ran) == EVERY_TEST, stopped
    for script, fault, more in [
        ("flake,pass", "later", shop.project.bail),
        ("crash,pass", "later", []),
        ("flake,pass", "load", []),
        ("flake,pass", "late", []),
    ]:
        job = shop.run(script, fault, *more)
        assert not job.green, (fault, job)


def test_a_test_that_a_person_muted_while_broken_is_excused_for_that_error_alone(shop):
    shop.on_trunk("pass", "broken", "broken")
    assert "muted while it was broken" in shop.say("/flaky mute")
    same = shop.run("broken", "", *shop.project.bail)
    assert same.green and set(same.ran) == EVERY_TEST, same
    for script, fault in [("flake", ""), ("broken", "late")]:
        job = shop.run(script, fault, FLAKEWARD_RETRY_SECONDS="0")
        assert not job.green, job


def test_a_disabled_test_does_not_run_but_for_the_nightly_rerun(shop):
    shop.with_a_disabled_test()
    skipped = shop.run("broken", trunk=True)
    assert skipped.green and sorted(skipped.ran) == sorted(EVERY_TEST - {"syncs"}), skipped
    assert "SKIPPED" in skipped.output and "confirmed by" in shop.world.last_post
    namesake = shop.run("pass", "namesake")
    assert not namesake.green and "namesake" in namesake.ran and not namesake.tries, namesake

    rerun = ["--rerun", "3"] if shop.project.reports else []
    nightly = shop.run("pass,flake,pass", "", *([] if rerun else ["--flakeward-rerun", "3"]), trunk=True, options=rerun)
    assert nightly.green and nightly.ran == ["syncs"] * 3 and "passed 2 of 3" in nightly.output, nightly
