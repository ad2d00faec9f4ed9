"""`gate --exit-code`, where nothing can be run again, makes every check that reports allow."""

import pytest

from bot.demo.stage import CI_TOKEN
from flakeward_ci.identity import Test
from tests.support.reports import ERROR, JOBS, failed, flaked, junit, passed, skipped

SYNCS, ADDS, PAYS = (Test(name, "shop.CartTest") for name in ("syncs", "adds", "pays"))
SET_UP = Test("initializationError", "shop.CartTest")
REST = [passed(ADDS), passed(PAYS)]
PANIC = "panic: boom\n\ngoroutine 7 [running]:\nmain.go:3"


def stamped(second, *cases):
    return junit(*cases).replace(b"time='600'", f"timestamp='2027-01-01T10:00:{second:02}'".encode())


def with_a_second_error(case):
    return case.replace("</testcase>", "<error message='OSError: leak'/></testcase>")


@pytest.fixture
def gate(world, cli, tmp_path):
    for case in (passed(SYNCS), flaked(SYNCS), passed(SYNCS)):
        world.ci(case, *REST)
    world.say("/flaky mute syncs")

    def gate(files, exit_code=1):
        (tmp_path / "out").mkdir()
        for name, content in files.items():
            (tmp_path / "out" / name).write_bytes(content)
        environ = {"FLAKEWARD_URL": world.url, "FLAKEWARD_TOKEN": CI_TOKEN, "FLAKEWARD_CACHE": "cache"}
        return cli("gate", "out", "--exit-code", exit_code, "--job", JOBS["rocm"], "--branch", "topic", env=environ)

    return gate


FLAKE = {"a.xml": junit(failed(SYNCS), *REST)}


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (FLAKE, "Green: 3 tests, 1 excused (1 unproven)"),
        (FLAKE | {"coverage.xml": b"<coverage/>"}, "Green"),
        (FLAKE | {"b.tap": b"TAP version 13\n1..1\nnot ok 1 - pays\n"}, "b.tap was not read"),
        ({"a.xml": junit(failed(SYNCS, tries=2), *REST)}, "failed all 2 tries"),
        (FLAKE | {"b.xml": junit(failed(SYNCS))}, "failed all 2 tries"),
        ({"a.xml": junit(with_a_second_error(failed(SYNCS)), *REST)}, "not an error that it was muted for"),
        ({"a.xml": junit(failed(SYNCS), passed(ADDS))}, "lack tests that this job runs on trunk (1), such as pays"),
        ({"a.xml": junit(failed(SYNCS), passed(ADDS), skipped(PAYS))}, "lack tests"),
        ({"a.xml": FLAKE["a.xml"].replace(b"time='600'", b"failures='2'")}, "counts more failures (2) than it lists"),
        ({"a.xml": junit(failed(SYNCS, f"{ERROR}\n{PANIC}"), *REST)}, "a panic or a timeout ended"),
        ({"a.xml": junit(failed(SYNCS), failed(ADDS), *REST)}, "nothing shows that the pass was a retry"),
        (FLAKE | {"b.xml": junit(failed(ADDS))}, "nothing shows that the pass was a retry"),
        ({"a.xml": junit(failed(SYNCS), flaked(ADDS), passed(PAYS))}, "Green"),
        ({"a.xml": junit(failed(SYNCS), failed(SET_UP), *REST)}, "FAILED initializationError"),
    ],
)
def test_after_a_failed_command(gate, files, said):
    done = gate(files)
    assert said in done.output and (done.exit_code == 0) == said.startswith("Green")


@pytest.mark.parametrize(
    ("files", "green"),
    [
        ({"a.xml": stamped(2, *REST), "b.xml": stamped(1, failed(ADDS))}, True),
        ({"a.xml": stamped(1, *REST), "b.xml": stamped(2, failed(ADDS))}, False),
        ({"a.xml": junit(failed(SET_UP), *REST)}, True),
        ({"a.xml": junit(failed(SET_UP))}, False),
        ({"a.xml": junit(passed(ADDS)), "b.tap": b"TAP version 13\n1..1\nok 1\n"}, True),
    ],
)
def test_a_command_that_passed_after_its_own_retries_stays_green(gate, files, green):
    assert (gate(files, exit_code=0).exit_code == 0) == green


def test_a_disabled_test_is_not_missed(world, gate):
    world.say("/disable pays")
    assert gate({"a.xml": junit(failed(SYNCS), passed(ADDS))}).exit_code == 0
