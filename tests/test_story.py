"""The main job, end to end."""

import pytest

from bot.demo.stage import USER
from bot.rules.durations import DAY
from tests.support.reports import LEAK, STEADY, flaked, passed
from tests.support.sockets import SocketMode


@pytest.fixture(params=["http", "socket mode"])
def connected(request, stopped):
    if request.param == "socket mode":
        request.addfinalizer(SocketMode(stopped).close)
    yield stopped.start()
    stopped.stop_bot()


def test_from_a_flake_to_an_issue_and_back(connected):
    world = connected
    world.ci(passed(LEAK), passed(STEADY), on="linux")
    world.ci(flaked(LEAK), passed(STEADY), on="rocm")

    world.advance(DAY)
    [digest] = world.channel()
    assert "1 newly flaky" in digest and LEAK.name in digest and "[Disable on rocm]" in digest

    status = world.say("/flaky status test_mem_leak")
    assert "rocm: flaky" in status and "1 failure, 1 success" in status
    assert "linux: healthy" in status and "0 failures, 1 success" in status
    assert "AssertionError: leaked 512 bytes" in status and "log <https://ci.example/job/2>" in status

    world.say(f"/disable test {LEAK.name} on rocm")
    assert world.disabled(platforms="rocm") == {LEAK.name: ["rocm"]}
    for other in ("linux", "win", "mac", "xpu", "asan", "slow", "dynamo", "inductor"):
        assert world.disabled(platforms=other) == {}
    [issue] = world.repo.issues
    assert issue.title == "DISABLED test_mem_leak_from_save_for_bw (__main__.TestAOTAutogradWithDynamo)"
    assert issue.body.startswith("Platforms: rocm\n")
    notice = world.last_post
    assert f"@{USER} disabled {LEAK.name}" in notice and "/acme/engine/issues/1>" in notice and "[Undo]" in notice

    world.say(f"/enable {LEAK.name}")
    assert issue.state == "closed" and world.disabled() == {}

    world.press(digest, "Disable on rocm")
    assert issue.state == "open" and world.disabled() == {LEAK.name: ["rocm"]}
    assert f"@{USER} disabled" in world.channel()[0] and "[Disable on rocm]" not in world.channel()[0]

    world.set_issue(1, "closed")
    assert world.disabled() == {}
    assert f"maintainer (on GitHub) enabled {LEAK.name}" in world.last_post
    assert len(world.repo.issues) == 1
