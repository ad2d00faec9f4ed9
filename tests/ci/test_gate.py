"""`flakeward gate` and `flakeward upload`."""

import json
import shutil
import sys
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.demo.stage import CI_TOKEN
from flakeward_ci.environment import describe_job
from flakeward_ci.identity import Test
from tests.support.ci_job import Checkout
from tests.support.reports import ERROR, LEAK, STEADY, failed, flaked, junit, passed, zipped
from tests.support.world import FLAKEWARD


@pytest.mark.skipif(not shutil.which("node"), reason="no Node.js on PATH")
def test_disable_confirm_fix_and_enable_with_node(world, tmp_path):
    checkout = Checkout(world, tmp_path / "checkout")
    checkout.write(
        "cart.test.js",
        """
        const { test } = require("node:test");
        test("adds on the cart page", () => { if (process.env.ERROR) throw new Error(process.env.ERROR); });
        test("removes", () => {});
        """,
    )

    def gate(**extra):
        node = ["node", "--test", "--test-reporter=junit", "--test-reporter-destination=junit.xml"]
        return checkout.run(FLAKEWARD, "gate", "junit.xml", "--", *node, **extra)

    assert "not disabled on this platform" in gate(ERROR="timeout").stdout
    world.say("/disable adds on the cart page on linux")
    excused = gate(ERROR="timeout")
    assert (
        excused.returncode == 0
        and "EXCUSED adds on the cart page" in excused.stdout
        and "it still runs in" in world.last_post
    )

    pull = world.actions.open_pull("f" * 40, "Fixes #1")
    assert "says that it fixes" in gate(ERROR="timeout", pull=pull).stdout
    assert "1 pass; its flake rate is not known" in gate(pull=pull).stdout

    world.say("/enable adds on the cart page")
    assert gate(ERROR="timeout").returncode == 1 and gate().returncode == 0


@pytest.fixture
def run(world, cli, tmp_path):
    def run(command, *cases, options=(), **environ):
        (tmp_path / "r.xml").write_bytes(junit(*cases))
        settings = {"FLAKEWARD_URL": world.url, "FLAKEWARD_TOKEN": CI_TOKEN, "FLAKEWARD_CACHE": str(tmp_path)}
        return cli(command, "r.xml", "--platforms", "rocm", *options, env=settings | environ)

    return run


@pytest.mark.parametrize(
    ("cases", "exit_code", "said"),
    [
        ([failed(LEAK), passed(STEADY)], 1, "Green"),
        ([flaked(STEADY)], 0, "Green"),
        ([failed(LEAK), failed(STEADY)], 1, "not excused: 1 of 2"),
        ([failed(LEAK, "TypeError: new")], 1, "not an error that it was muted for"),
        ([failed(LEAK._replace(name=LEAK.name + "_more"))], 1, "not disabled"),
        ([failed(LEAK._replace(file="other.py"))], 1, "not disabled"),
        ([], 0, "hold no test"),
        ([passed(STEADY)], 1, "but no test failed"),
        ([failed(LEAK)], 2, "did not finish normally"),
    ],
)
def test_the_gate_is_green_only_if_every_failure_is_excused(world, run, cases, exit_code, said):
    world.ci(flaked(LEAK, ERROR))
    world.say(f"/flaky mute {LEAK.name} on rocm")
    done = run("gate", *cases, options=["--exit-code", exit_code])
    assert said in done.output and (done.exit_code == 0) == (said == "Green")


# Not a Python test, because pytest's own exit codes make any code over 1 red.
CART = Test("adds to the cart", "cart", "cart.test.js")


@pytest.mark.parametrize(("exit_code", "green"), [(2, True), (123, True), (124, False), (137, False), (-1, False)])
def test_an_exit_code_that_means_killed_is_never_green(world, run, exit_code, green):
    world.ci(flaked(CART))
    world.say(f"/flaky mute {CART.name} on rocm")
    done = run("gate", failed(CART), options=["--exit-code", exit_code])
    assert "EXCUSED" in done.output
    assert (done.exit_code == 0, "did not finish normally" in done.output) == (green, not green)


@pytest.mark.parametrize(("ending", "green"), [("sys.exit(1)", True), ("os.kill(os.getpid(), 9)", False)])
def test_a_command_that_is_killed_after_writing_its_report_is_never_green(world, cli, ending, green):
    world.ci(flaked(CART))
    world.say(f"/disable {CART.name} on rocm")
    runner = f"import os, pathlib, sys; pathlib.Path('r.xml').write_bytes({junit(failed(CART))!r}); {ending}"
    environ = {"FLAKEWARD_URL": world.url, "FLAKEWARD_TOKEN": CI_TOKEN, "FLAKEWARD_CACHE": "cache"}
    done = cli("gate", "r.xml", "--platforms", "rocm", "--", sys.executable, "-c", runner, env=environ)
    assert "EXCUSED" in done.output
    assert (done.exit_code == 0, "did not finish normally" in done.output) == (green, not green)


def test_a_mute_written_on_github_is_for_the_errors_seen_before_it(world, run):
    world.ci(flaked(LEAK))
    world.advance(60)
    world.file_issue(f"DISABLED {LEAK.label}", "Mode: mute")
    world.ci(failed(LEAK, "TypeError: new"))
    assert [run("gate", failed(LEAK, error)).exit_code for error in (ERROR, "TypeError: new")] == [0, 1]


def test_a_missing_or_stale_report_is_never_green(cli, tmp_path):
    assert "cannot be read" in cli("gate", "r.xml").stderr
    (tmp_path / "r.xml").write_bytes(junit(passed(LEAK)))
    assert "from before this run" in cli("gate", "r.xml", "--", FLAKEWARD, "--version").stderr


def test_a_go_parent_is_excused_with_its_subtests(world, run):
    parent, muted, other = (Test(name, "example.com/a") for name in ("TestA", "TestA/b/c", "TestA/d"))
    world.ci(passed(muted))
    world.say("/flaky mute TestA/b/c")
    cases = [
        f'<testcase classname="example.com/a" name="{name}"><failure message="Failed"/></testcase>'
        for name in (parent.name, "TestA/b")
    ]
    assert run("gate", *cases, failed(muted)).exit_code == 0
    assert run("gate", *cases, failed(muted), failed(other)).exit_code == 1


def test_upload_packs_folders_and_zips_as_one_job(world, cli, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.xml").write_bytes(junit(failed(LEAK)))
    (tmp_path / "out/coverage.xml").write_text("<coverage/>")
    (tmp_path / "more.zip").write_bytes(zipped(b_xml=junit(passed(LEAK))))
    environ = {"FLAKEWARD_URL": world.url, "FLAKEWARD_TOKEN": CI_TOKEN, "FLAKEWARD_BRANCH": "main"}
    assert "Uploaded: 1 passed, 1 failed" in cli("upload", "out", "more.zip", "--job", "win", env=environ).stdout
    assert "win: flaky" in world.say(f"/flaky status {LEAK.name}")
    refused = cli("upload", "out", env=environ | {"FLAKEWARD_TOKEN": "wrong"})
    assert refused.exit_code == 1 and "401: The token is missing or wrong" in refused.stderr


def test_an_upload_is_retried_until_the_bot_is_back(world, run, monkeypatch):
    world.environ["PORT"] = world.url.rpartition(":")[2]
    world.stop_bot()
    monkeypatch.setattr("flakeward_ci.client.time", type("Waiting", (), {"sleep": lambda _: world.start()}))
    assert "Uploaded: 1 passed" in run("upload", passed(LEAK)).stdout


@pytest.mark.parametrize(
    ("environ", "expected"),
    [
        (
            {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": "push", "GITHUB_REF": "refs/tags/main"},
            {"branch": "refs/tags/main"},
        ),
        (
            {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": "workflow_run", "GITHUB_REF": "refs/heads/main"},
            {"branch": "workflow_run:main"},
        ),
        ({"GITHUB_ACTIONS": "true", "GITHUB_REF": "refs/heads/gh-readonly-queue/main/pr-12-abc"}, {"pr": "12"}),
        (
            {"BUILDKITE": "true", "BUILDKITE_BRANCH": "main", "BUILDKITE_PULL_REQUEST": "false"},
            {"branch": "main", "pr": None},
        ),
        ({"GITLAB_CI": "true", "CI_JOB_NAME": "unit 1/3", "FLAKEWARD_JOB": "own"}, {"job": "own"}),
        ({}, {"branch": None, "commit": None}),
    ],
)
def test_the_job_is_read_from_the_environment(environ, expected):
    assert {key: describe_job(environ).get(key) for key in expected} == expected


class Issuer:
    """GitHub's OIDC issuer, and the endpoint from which a job gets its token."""

    def __init__(self, world):
        self.key, self.claims = rsa.generate_private_key(65537, 2048), {}
        self.url = f"{world.github.url}/_services/token"
        public = json.loads(jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key())) | {"kid": "k", "alg": "RS256"}
        answers = {".well-known/openid-configuration": {"jwks_uri": f"{self.url}/keys"}, "keys": {"keys": [public]}}
        world.github.app.get("/_services/token/<path:name>")(lambda name: answers.get(name) or {"value": self.token()})

    def token(self, key=None):
        claims = {"iss": self.url, "aud": "flakeward", "exp": time.time() + 60, "run_id": "5", "sha": "a" * 40}
        claims |= {"repository": "acme/engine", "repository_id": "1", "ref": "refs/heads/main", "event_name": "push"}
        return jwt.encode(claims | self.claims, key or self.key, "RS256", {"kid": "k"})


def test_oidc_claims_decide_the_repository_and_the_branch(make_world, cli, tmp_path):
    world = make_world(github_prefix="/api/v3")
    issuer = Issuer(world)
    world.environ["FLAKEWARD_TOKEN"] = ""
    (tmp_path / "r.xml").write_bytes(junit(passed(LEAK)))

    def upload(**claims):
        issuer.claims = claims
        environ = {"ACTIONS_ID_TOKEN_REQUEST_URL": f"{issuer.url}/ask?v=1", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "t"}
        return cli("upload", "r.xml", "--branch", "main", env=environ | {"FLAKEWARD_URL": world.url}).output

    world.start()
    assert "This route is closed" in upload()
    world.start("oidc = true")
    assert "on trunk" in upload()
    for untrusted in ({"ref": "refs/heads/topic"}, {"ref": "refs/pull/3/merge"}, {"event_name": "pull_request_target"}):
        assert "outside trunk" in upload(**untrusted)
    assert "403" in upload(repository_id="99") and "403" in upload(repository="fork/engine", repository_id="99")
    for invalid in ({"aud": "other"}, {"exp": 1}, {"iss": "https://issuer.example"}):
        assert "401" in upload(**invalid)
    issuer.claims = {"run_id": "77"}
    genuine = {"Authorization": f"Bearer {issuer.token()}"}
    claimed = {"commit": "b" * 40, "run": "6"}
    world.http.post(f"{world.url}/api/reports", params=claimed, content=junit(failed(LEAK)), headers=genuine)
    assert "As of commit aaaaaaaa" in world.say("/flaky why run 77")
    for repo, status in (("ACME/engine", 200), ("acme/other", 403)):
        assert world.http.get(f"{world.url}/api/disabled?repo={repo}", headers=genuine).status_code == status
    forged = {"Authorization": f"Bearer {issuer.token(rsa.generate_private_key(65537, 2048))}"}
    assert world.http.get(f"{world.url}/api/disabled", headers=forged).status_code == 401
    world.github.exchanges.clear()  # The issuer is not part of GitHub's API.


@pytest.mark.parametrize(
    ("config", "engine", "web"),
    [
        ('[repos."acme/web"]', 401, 401),
        ('[repos."acme/web"]\noidc = true', 403, 200),
        ('oidc = true\n[repos."acme/web"]\noidc = false', 200, 403),
    ],
    ids=["off", "on for one", "off for one"],
)
def test_oidc_is_accepted_only_for_a_repository_that_turned_it_on(make_world, config, engine, web):
    world = make_world(github_prefix="/api/v3")
    issuer, other = Issuer(world), world.github.add_repo("acme/web")
    world.start(config)

    def statuses(repo):
        issuer.claims = {"repository": repo.name, "repository_id": str(repo.id)}
        headers = {"Authorization": f"Bearer {issuer.token()}"}
        reading = world.http.get(f"{world.url}/api/disabled", headers=headers)
        writing = world.http.post(f"{world.url}/api/reports", content=junit(passed(LEAK)), headers=headers)
        return reading.status_code, writing.status_code

    assert [statuses(world.repo), statuses(other)] == [(engine, engine), (web, web)]
    world.github.exchanges.clear()  # The issuer is not part of GitHub's API.
