"""Reports fetched from GitHub Actions, `flakeward backfill`, and `doctor`."""

import pytest

from bot.demo.stage import CHANNEL
from bot.demo.standin import Fault
from bot.github import runs
from bot.rules.durations import DAY, HOUR
from bot.rules.jobs.workflow_runs import RunJob, WorkflowRun, job_of_artifact
from tests.support.reports import LEAK, STEADY, failed, flaked, junit, passed, zipped


def artifact(*cases):
    return zipped(r_xml=junit(*cases))


def finished_run(world, *cases, **fields):
    run = world.actions.start_run(f"{len(world.actions.runs):040}", **fields)
    world.actions.add_job(run, "test (rocm)", junit_rocm=artifact(*cases))
    world.actions.finish(run)
    return run


@pytest.mark.parametrize("webhooks", [True, False])
def test_each_job_and_attempt_is_told_apart(world, webhooks):
    world.webhooks_arrive = webhooks
    run = world.actions.start_run("a" * 40)
    rocm = world.actions.add_job(run, "test (rocm)", junit_rocm=artifact(failed(LEAK)), wheels=b"not a report")
    world.actions.add_job(run, "test (windows)", junit_windows=artifact(passed(LEAK)))
    world.actions.finish(run)
    world.poll()
    status = world.say(f"/flaky status {LEAK.name}")
    assert "rocm: unknown" in status and "win: healthy" in status and f"/job/{rocm.id}>" in status

    run.attempt = 2
    world.actions.add_job(run, "test (rocm)", junit_rocm=artifact(passed(LEAK)))
    world.actions.finish(run)
    world.poll()
    status = world.say(f"/flaky status {LEAK.name}")
    assert "rocm: flaky" in status and "1 failure, 1 success" in status and "0 failures, 1 success" in status


@pytest.mark.parametrize("origin", [{"fork_owner": "x"}, {"event": "pull_request"}, {"event": "workflow_run"}])
def test_only_a_push_to_our_own_main_is_trunk(world, origin):
    finished_run(world, flaked(LEAK), **origin)
    world.poll()
    assert "has not run on trunk" in world.say(f"/flaky status {LEAK.name}")


@pytest.mark.parametrize("upload_first", [True, False])
def test_a_job_counts_once_and_its_upload_wins(world, upload_first):
    world.webhooks_arrive = False
    run = finished_run(world, flaked(LEAK, "from the artifact"), passed(STEADY))
    steps = [lambda: world.ci(flaked(LEAK, "from the upload"), on="rocm", run=run.id, commit=run.commit), world.poll]
    for step in steps if upload_first else steps[::-1]:
        step()
    status = world.say(f"/flaky status {LEAK.name}")
    assert "1 failure, 1 success" in status and "from the upload" in status and "from the artifact" not in status
    assert "0 failures, 1 success" in world.say(f"/flaky status {STEADY.name}")


def test_an_upload_never_hides_another_jobs_failure(world):
    run = finished_run(world, failed(LEAK))
    world.poll()
    world.ci(passed(LEAK), on="test (rocm, py3.13)", run=run.id, commit=run.commit)
    assert "1 failure, 1 success" in world.say(f"/flaky status {LEAK.name}")


def test_a_bad_artifact_spoils_no_other(world):
    run = world.actions.start_run("a" * 40)
    world.actions.add_job(run, "linux", junit_a=zipped(r_xml="<testsuite>"), junit_b=artifact(passed(LEAK)))
    world.actions.finish(run)
    world.poll()
    assert "is healthy" in world.say(f"/flaky status {LEAK.name}") and "is cut off" in world.say("/flaky doctor")


def test_fetching_leaves_quota_for_disabling(world):
    world.github.quota_left = 100
    world.poll()
    finished_run(world, passed(LEAK))
    world.poll()
    assert "No test is named" in world.say(f"/flaky status {LEAK.name}")
    world.github.quota_left = 5000
    world.advance(HOUR)
    assert "is healthy" in world.say(f"/flaky status {LEAK.name}")


@pytest.mark.parametrize(
    ("name", "job", "attempt"),
    [
        ("junit-py3.9", "ci / test (3.9)", 1),
        ("junit-py3.9-debug", "ci / test (3.9, debug)", 1),
        ("test-reports-anything_7000003.zip", "ci / test (3.12)", 1),
        ("junit-attempt-2", "ci / junit", 2),
        ("junit-1a2b3c4d5e", "ci / junit", 1),
    ],
)
def test_an_artifacts_name_finds_its_job(name, job, attempt):
    names = ["test (3.9)", "test (3.9, debug)", "test (3.12)"]
    jobs = [RunJob(7000001 + index, job_name, 1, 0, 100, "") for index, job_name in enumerate(names)]
    found = job_of_artifact(WorkflowRun(1, 2, "ci", "push", "main", "a", False, 0, "", jobs), name, 50)
    assert (found.job, found.attempt) == (job, attempt)


def test_backfill_resumes_and_gets_past_the_listing_limit(stopped, cli, monkeypatch):
    monkeypatch.setattr(runs, "_MOST_LISTED", 2)
    stopped.actions.most_listed = 2
    stopped.clock.offset = -9 * DAY
    for _ in range(7):
        finished_run(stopped, flaked(LEAK))
        stopped.clock.sleep(DAY)
    stopped.github.faults.append(Fault(f"runs/{stopped.actions.runs[4].id}/artifacts", status=403))
    assert "GitHub refused" in cli("backfill", "--days", 8, env=stopped.environ).stderr
    assert (
        "Runs read: 3, with 3 report artifacts. Read before: 3."
        in cli("backfill", "--days", 8, env=stopped.environ).stdout
    )
    assert "6 failures, 6 successes" in cli("say", f"/flaky status {LEAK.name}", env=stopped.environ).stdout


def test_doctor_is_content_with_a_sound_set_up(world, cli):
    world.ci(passed(LEAK))
    world.get_list()
    assert "All is well" in world.say("/flaky doctor")
    assert cli("doctor", env=world.environ).exit_code == 0


def test_doctor_names_each_fault_with_its_remedy(world, cli):
    world.ci(passed(LEAK))
    world.file_issue(f"DISABLED {LEAK.label}", "Platforms: rcom")
    world.file_issue(f"DISABLED {STEADY.label}")
    world.advance(5 * DAY)
    world.slack.scopes.remove("im:write")
    world.slack.channels[CHANNEL]["is_member"] = False
    del world.github.permissions["actions"]
    report = world.say("/flaky doctor")
    for fault in (
        "lacks im:write",
        "not in #flaky-tests",
        "actions: read",
        "for 5 days",
        "cannot be read (#1)",
        "week (#2)",
    ):
        assert fault in report
    assert report.text.count("Remedy:") == 7 and cli("doctor", env=world.environ).exit_code == 1
