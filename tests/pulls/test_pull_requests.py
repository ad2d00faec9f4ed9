"""Is it me? `Fixes #N`, receipts, and skips in source."""

import pytest

from bot.rules.durations import DAY
from bot.rules.jobs.job import iso
from flakeward_ci.fixes import fixed_issues, what_passes_prove
from tests.support.reports import ERROR, JOBS, LEAK, STEADY, failed, flaked, numbered, passed, skipped

BROKEN, HEALTHY = numbered(2)
HEAD = "f" * 40


@pytest.fixture
def pull(world):
    for number in range(5):
        flaky = flaked(LEAK) if number == 1 else passed(LEAK)
        commit = world.ci(flaky, failed(BROKEN, "TypeError: old") if number else passed(BROKEN), passed(HEALTHY))
        world.ci(*map(passed, [LEAK, BROKEN, HEALTHY]), on="win", commit=commit)
    return world.actions.open_pull(HEAD)


def push(world, pull, *cases, **query):
    world.ci(*cases, **{"commit": pull.pull["sha"], "branch": "topic", "pr": pull.number} | query)
    world.advance(15)


@pytest.mark.parametrize(
    ("case", "platform", "kind"),
    [
        (failed(LEAK, ERROR.replace("512", "64")), "rocm", "Like a known flake"),
        (failed(LEAK, "KeyError: x"), "rocm", "New"),
        (failed(LEAK), "win", "Cannot tell"),
        (failed(LEAK, ""), "rocm", "Cannot tell"),
        (failed(LEAK._replace(name=LEAK.name + "_bar")), "rocm", "New"),
        (failed(BROKEN, "TypeError: old"), "rocm", "Broken on trunk"),
        (failed(BROKEN, "TypeError: mine"), "rocm", "New"),
        (failed(HEALTHY), "rocm", "New"),
        (failed(HEALTHY), "mac", "Cannot tell"),
    ],
    ids=lambda value: value if "<" not in value else "",
)
def test_a_failure_is_excused_only_on_the_same_test_platform_and_error(world, pull, case, platform, kind):
    push(world, pull, case, on=platform)
    [comment] = pull.comments
    assert f"**{kind}**" in comment.body and "As of commit ffffffff" in comment.body
    assert ("It is not you" in comment.body) == (kind == "Broken on trunk")
    assert f"{kind}: " in world.say(f"/flaky why {pull.number}")


def test_one_comment_follows_the_pull_request(world, pull):
    push(world, pull, passed(HEALTHY), flaked(LEAK))
    assert pull.comments == []
    world.file_issue("UNSTABLE trunk / win-vs2022-cpu-py3")
    push(world, pull, failed(HEALTHY, "`@all` <b>"), on="win", run=70)
    [comment] = pull.comments
    assert "**In an unstable job**" in comment.body and "`` `@all` <b> ``" in comment.body
    assert "In an unstable job" in world.say("/flaky why run 70")
    push(world, pull, passed(HEALTHY), on="win", run=70, attempt=2)
    assert pull.comments == [comment] and "It is not you: 1 known flaky." in comment.body


def test_a_job_that_failed_without_a_report_is_never_excused(world, pull):
    run = world.actions.start_run(HEAD, branch="topic", event="pull_request")
    world.actions.add_job(run, "build (windows)", "failure")
    world.actions.add_job(run, "test (rocm, 3.11)", "failure")
    world.actions.add_job(run, "test (macos, 3.11)")
    world.actions.finish(run)
    push(world, pull, failed(LEAK), on="ci / test (rocm, py3.11)", run=run.id)
    [comment] = pull.comments
    assert (
        "Not all of it can be explained: 1 like a known flake, 1 job failed" in comment.body
        and "`build (windows)`" in comment.body
    )
    assert "build (windows)" in world.say(f"/flaky why {world.github.url}/acme/engine/actions/runs/{run.id}/job/1")


@pytest.mark.parametrize(("config", "body"), [("pr_comments = false", ""), ("", "Flakeward: off")])
def test_opting_out(world, pull, config, body):
    pull.body = body
    push(world.start(config), pull, failed(HEALTHY))
    assert pull.comments == []


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("Fixes #12", {12}),
        ("closed: #1, resolves acme/engine#2 and FIX https://github.com/ACME/engine/issues/3#x", {1, 2, 3}),
        ("prefixes #1, see #2, fixes other/repo#3, fixes #4a <!-- Fixes #5 -->", set()),
    ],
)
def test_closing_keywords(text, numbers):
    assert fixed_issues(text, "acme/engine") == numbers


def test_what_passes_prove():
    assert what_passes_prove(20, 0.03) == "20 passes; an unfixed 3% flake passes that often 54% of the time"


def test_fixes_runs_the_test_in_that_pull_request_alone(world, pull):
    world.say(f"/flaky mute {LEAK.name} on rocm")
    [issue] = world.repo.issues
    other = world.actions.open_pull("e" * 40, f"Fixes #{issue.number}0")
    pull.body = f"Fixes #{issue.number}"
    assert world.disabled(pr=pull.number) == {} and world.get_list(pr=pull.number, format="pytorch").json() == {}
    assert world.disabled(pr=other.number) == world.disabled() == {LEAK.name: ["rocm"]}

    push(world, pull, passed(LEAK), on="win")
    push(world, pull, *[passed(LEAK)] * 10, isolated=True)
    assert "10 passes; an unfixed 20% flake passes that often 11% of the time" in issue.comments[-1].body
    assert pull.comments == []
    push(world, pull, failed(LEAK))
    assert "says that it fixes this test, yet it failed" in pull.comments[0].body


def test_a_receipt_moves_through_filed_published_and_confirmed(stopped):
    world = stopped.start("publish_branch = 'lists'")
    world.ci(passed(LEAK))
    world.say(f"/disable {LEAK.name} on rocm")
    assert "✓ filed as #1" in world.last_post and "✓ published · ⏳ waiting for a CI job" in world.last_post
    world.advance(600)
    world.ci(skipped(LEAK), on="win")
    assert "waiting for a CI job" in world.last_post
    world.ci(skipped(LEAK))
    assert "confirmed by a CI job <https://ci.example/job/3>" in world.last_post and len(world.channel()) == 1


def test_a_later_job_that_still_ran_it_is_reported_once(world):
    world.ci(passed(LEAK))
    before = iso(world.clock.now() - 1)
    world.say(f"/disable {LEAK.name} on rocm")
    world.ci(passed(LEAK), at=before)
    world.ci(passed(LEAK), at="")
    assert len(world.channel()) == 1, "these started before the disable"
    for _ in range(2):
        world.ci(flaked(LEAK))
    notice, warning = world.channel()
    assert "not obeyed by CI" in notice and "still ran" in warning and "does not read the disabled list" in warning
    assert len([c for c in world.repo.issues[0].comments if "may not be working" in c.body]) == 1


def test_a_job_that_failed_on_a_muted_test_is_reported(world):
    world.ci(flaked(LEAK))
    world.say(f"/flaky mute {LEAK.name}")
    world.ci(failed(LEAK), passed(STEADY))
    assert "failed on" in world.last_post and JOBS["rocm"] in world.last_post


def test_skips_in_source(world):
    hidden, everywhere, disabled, later = numbered(4)

    def run(*rocm):
        world.ci(*rocm, skipped(everywhere), skipped(disabled, "flakeward: disabled by #1"))
        world.ci(passed(hidden), passed(later), passed(disabled), skipped(everywhere), on="linux")

    run(skipped(hidden, "until triage"), passed(later))
    world.advance(2 * DAY)
    run(skipped(hidden, "until triage"), skipped(later, "hangs"))
    first, _, second, _ = (listed := world.say("/flaky skips rocm")).text.splitlines()[1:5]
    assert "1 test on rocm since at least" in first and first.endswith("until triage") and "at least" not in second
    assert everywhere.name not in listed and disabled.name not in listed and "No test" in world.say("/flaky skips win")
    run(passed(hidden), skipped(later, "hangs"))
    assert "until triage" not in world.say("/flaky skips")
