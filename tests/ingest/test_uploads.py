"""`POST /api/reports` and `GET /api/disabled`."""

import gzip
import socket
from urllib.parse import urlsplit

import pytest

from flakeward_ci.identity import Test
from flakeward_ci.reports import limits
from tests.support.reports import JOBS, LEAK, STEADY, failed, flaked, junit, passed, zipped
from tests.support.world import AUTHORIZED

JOB = {"commit": "a" * 40, "branch": "main", "job": JOBS["rocm"], "run": 1}


def test_the_same_report_counts_once_however_it_is_packed(world):
    report = junit(flaked(LEAK))
    answers = [world.upload(body, **JOB).json() for body in (report, gzip.compress(report), zipped(r_xml=report))]
    assert [answer["new"] for answer in answers] == [True, False, False]
    assert answers[0] | {"flaky": 1, "trunk": True, "platforms": ["linux", "rocm"]} == answers[0]
    assert "1 failure, 1 success" in world.say(f"/flaky status {LEAK.name}")


def test_equal_bytes_from_another_run_count_again(world):
    for run in (1, 2):
        world.upload(junit(passed(LEAK)), **JOB | {"run": run})
    assert "0 failures, 2 successes" in world.say(f"/flaky status {LEAK.name}")


def test_a_retry_in_another_file_is_a_flake(world):
    world.upload(zipped(a_xml=junit(failed(LEAK)), b_xml=junit(passed(LEAK))), **JOB)
    assert "rocm: flaky" in world.say(f"/flaky status {LEAK.name}")


def test_a_test_is_itself_across_shards_and_spellings(world):
    raw = f'<testcase classname="test.functorch.test_aotdispatch.{LEAK.suite}" name="{LEAK.name}"/>'
    sanitised = LEAK._replace(file="functorch/test_aotdispatch.py")
    commit = world.ci(failed(sanitised), on="rocm / test (default, 1, 2)")
    world.ci(raw, on="rocm / test (default, 2, 2)", commit=commit)
    world.ci(passed(LEAK._replace(file="")), on="rocm / test (default, 2, 2)")
    status = world.say(f"/flaky status {LEAK.name}")
    assert "rocm: flaky" in status and "1 failure, 2 successes" in status


def test_equal_names_in_different_files_stay_apart(world):
    twin = LEAK._replace(file="test/other/test_aotdispatch.py")
    world.ci(flaked(LEAK), passed(twin))
    assert "fits 2 tests" in world.say(f"/flaky status {LEAK.name}")
    assert "is healthy" in world.say(f"/flaky status other/test_aotdispatch.py::{LEAK.suite}::{LEAK.name}")


@pytest.mark.parametrize("where", [{"pr": 7}, {"fork": "true"}, {"branch": "topic"}, {"branch": "master"}])
def test_only_trunk_gives_verdicts(world, where):
    world.ci(flaked(LEAK), **where)
    status = world.say(f"/flaky status {LEAK.name}")
    assert "has not run on trunk" in status and "outside trunk" in status


def test_reports_are_sorted_anew_when_the_default_branch_is_learned(world):
    world.ci(flaked(LEAK), branch="develop")
    world.ci(flaked(STEADY), branch="main")
    world.repo.default_branch = "develop"
    world.poll()
    top = world.say("/flaky top")
    assert LEAK.name in top and STEADY.name not in top


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"platforms": "rcom"}, 'Did you mean "rocm"'),
        ({"attempt": "two"}, "attempt must be a whole number"),
        ({"at": "yesterday"}, "ISO time"),
        ({"at": "2999-01-01"}, "CI's clock"),
        ({"url": "javascript:alert(1)"}, "url must start with"),
        ({"fork": "maybe"}, "true or false"),
        ({"comit": "abc"}, 'Did you mean "commit"'),
        ({"repo": "acme/other"}, "not served here"),
    ],
)
def test_a_bad_job_is_refused_with_nothing_stored(world, query, cause):
    response = world.upload(junit(passed(LEAK)), **JOB | query)
    assert response.status_code == 400 and cause in response.json()["error"]
    assert "No test is named" in world.say(f"/flaky status {LEAK.name}")


def test_one_bad_file_stores_none_of_a_zip(world):
    assert world.upload(zipped(a_xml=junit(passed(LEAK)), b_xml="<testsuite>"), **JOB).status_code == 400
    assert "No test is named" in world.say(f"/flaky status {LEAK.name}")


def test_an_oversized_body_is_refused_before_it_is_sent(world):
    headers = f"Host: bot\r\nContent-Length: {limits.BODY_BYTES + 1}\r\n"
    with socket.create_connection(("127.0.0.1", urlsplit(world.url).port)) as connection:
        connection.sendall(f"POST /api/reports HTTP/1.1\r\n{headers}\r\n".encode())
        answer = connection.makefile().read()
    assert " 413 " in answer and "exceeds max_body" in answer


def test_the_list_has_an_etag_that_follows_it(world):
    world.ci(passed(LEAK))
    unchanged = AUTHORIZED | {"If-None-Match": world.get_list().headers["etag"]}
    assert world.http.get(f"{world.url}/api/disabled", headers=unchanged).status_code == 304
    world.say(f"/disable {LEAK.name}")
    assert world.http.get(f"{world.url}/api/disabled", headers=unchanged).status_code == 200


def test_the_list_for_a_job(world):
    world.ci(passed(LEAK), passed(STEADY), passed(Test("test_all", "S")))
    for command in (f"{LEAK.name} on linux", f"{STEADY.name} on win", "test_all"):
        world.say(f"/disable {command}")
    assert world.disabled(job=JOBS["rocm"]).keys() == world.disabled(platforms="rocm").keys() == {LEAK.name, "test_all"}
    assert world.disabled(job=JOBS["rocm"], platforms="windows").keys() == {STEADY.name, "test_all"}
    assert world.disabled(job="lint").keys() == {"test_all"}
    assert world.get_list(platforms="rcom").status_code == world.get_list(format="yaml").status_code == 400
