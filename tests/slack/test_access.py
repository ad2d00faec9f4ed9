"""Nobody is let in, and no secret gets out."""

import hmac
import json
import logging
import sqlite3
import time
import zlib
from contextlib import closing
from urllib.parse import urlencode

import pytest

from bot.demo import github, people
from bot.demo.stage import CI_TOKEN, USER
from bot.demo.standin import Fault
from bot.rules.durations import MINUTE
from bot.slack.listeners import MOST_UNANSWERED
from flakeward_ci.secrets import mask
from tests.support.reports import LEAK, flaked, junit, passed


def post_to_slack_route(world, body, headers):
    status = world.http.post(f"{world.url}/slack/events", content=body, headers=headers).status_code
    world.settle()
    return status


def test_slack_requests_need_a_fresh_signature(world):
    world.ci(passed(LEAK))
    payload = world.user().command_payload(f"/disable {LEAK.name}")
    body, headers = people.signed_request("slash_commands", payload)
    attempts = [
        people.signed_request("slash_commands", payload, secret="wrong"),
        people.signed_request("slash_commands", payload, at=time.time() - 600),
        (body + "x", headers),
        (body, {"Content-Type": headers["Content-Type"]}),
        (body, headers | {"X-Slack-Request-Timestamp": "soon"}),
        (body, headers | {"X-Slack-Signature": ""}),
    ]
    assert [post_to_slack_route(world, *attempt) for attempt in attempts] == [401] * 6 and world.disabled() == {}


def test_a_replayed_slack_request_does_nothing(world):
    world.ci(passed(LEAK))
    recorded = people.signed_request("slash_commands", world.user().command_payload(f"/disable {LEAK.name}"))
    post_to_slack_route(world, *recorded)
    world.say(f"/enable {LEAK.name}")
    post_to_slack_route(world.start(), *recorded)
    assert world.disabled() == {}


def test_another_workspace_is_refused(world):
    world.ci(flaked(LEAK))
    assert (
        "Only full members" in world.say(f"/disable {LEAK.name}", user=USER, team="T0ELSE") and world.disabled() == {}
    )


def test_a_guest_can_read_nothing_by_any_door(world):
    world.ci(flaked(LEAK))
    world.slack.add_user("U0GUEST", "guest", is_restricted=True)
    world.say("/disable")
    world.slack.modals["U0GUEST"] = world.slack.modals[USER]
    assert world.user("U0GUEST").search("test", "leak") == [] != world.user().search("test", "leak")
    assert "Only full members" in world.home("U0GUEST")
    assert "Only full members" in world.press(world.say("/flaky top"), "Status", user="U0GUEST")


@pytest.mark.parametrize("flag", ["is_restricted", "is_ultra_restricted", "is_stranger", "deleted"])
def test_someone_who_stops_being_a_full_member_is_soon_refused(world, flag):
    assert "Nothing is disabled" in world.say("/flaky list")
    world.slack.users[USER][flag] = True
    world.advance(6 * MINUTE)
    assert "Only full members" in world.say("/flaky list")


def test_only_the_allowed_groups_count_and_someone_who_leaves_one_is_soon_refused(world):
    oncall, other = {"id": "S1", "handle": "OnCall", "users": [USER]}, {"id": "S2", "handle": "all", "users": [USER]}
    world.slack.groups = [oncall, other]
    for name in ("@oncall", "S1"):
        world.start(f'allowed_groups = ["{name}"]')
        assert "paused" in world.say("/flaky pause") and "resumed" in world.say("/flaky resume")
    oncall["users"] = []
    world.advance(6 * MINUTE)
    assert "Only members of @OnCall" in world.say("/flaky pause")


@pytest.mark.parametrize(
    ("enterprise", "answer"), [("E0OURS", "Nothing is disabled"), ("E0THEIRS", "Only full members")]
)
def test_another_workspace_counts_only_within_our_enterprise(stopped, enterprise, answer):
    stopped.slack.enterprise = {"enterprise_id": "E0OURS"}
    world = stopped.start()
    world.slack.add_user("U0AFAR", "afar", team_id="T0ELSE", enterprise_user={"enterprise_id": enterprise})
    assert answer in world.say("/flaky list", user="U0AFAR", team="T0ELSE")


def test_the_token_counts_only_as_a_bearer_token(world):
    assert (
        world.http.get(f"{world.url}/api/disabled", headers={"Authorization": f"Basic {CI_TOKEN}"}).status_code == 401
    )


def test_one_person_cannot_flood_the_outbox(world):
    world.slack.faults.append(Fault("users.info", times=999))
    for _ in range(MOST_UNANSWERED + 1):
        world.user().type("/flaky help")
    [refusal] = world.slack.chats
    assert "still waiting" in refusal.text


def test_a_webhook_needs_a_signature_and_is_never_believed(world):
    issue = world.repo.open_issue(f"DISABLED {LEAK.label}", "", "stranger")
    world.github.webhooks.clear()
    claims = {"number": 1, "title": issue.title, "user": {"login": "maintainer"}}
    body = urlencode({"payload": json.dumps({"issue": claims, "repository": {"full_name": "acme/engine"}})}).encode()

    def deliver(secret):
        headers = {"X-GitHub-Event": "issues", "Content-Type": "application/x-www-form-urlencoded"}
        headers |= (
            {"X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()} if secret else {}
        )
        return world.http.post(f"{world.url}/github/webhook", content=body, headers=headers).status_code

    assert [deliver(secret) for secret in ("", "wrong", github.WEBHOOK_SECRET)] == [401, 401, 202]
    world.settle()
    assert issue.state == "closed" and world.disabled() == {}


def test_a_route_whose_secret_is_unset_is_closed(stopped):
    stopped.environ |= {"FLAKEWARD_TOKEN": "", "GITHUB_WEBHOOK_SECRET": ""}
    world = stopped.start()
    for headers in ({}, {"Authorization": "Bearer"}):
        assert world.http.get(f"{world.url}/api/disabled", headers=headers).status_code == 401
        assert world.http.post(f"{world.url}/api/reports", content=junit(), headers=headers).status_code == 401
    unsigned = {"X-Hub-Signature-256": "sha256=" + hmac.new(b"", b"{}", "sha256").hexdigest()}
    assert world.http.post(f"{world.url}/github/webhook", content=b"{}", headers=unsigned).status_code == 404


def test_a_token_reaches_only_its_repository_and_a_read_token_only_reads(stopped):
    stopped.github.add_repo("acme/web")
    stopped.environ |= {"WEB_TOKEN": "web", "FLAKEWARD_READ_TOKEN": "read"}
    world = stopped.start('[repos."acme/web"]\ntoken_variable = "WEB_TOKEN"\nread_token_variable = "WEB_READ"')

    def statuses(token, repo):
        options = {"params": {"repo": repo}, "headers": {"Authorization": f"Bearer {token}"}}
        reading = world.http.get(f"{world.url}/api/disabled", **options)
        return reading.status_code, world.http.post(f"{world.url}/api/reports", content=junit(), **options).status_code

    assert statuses(CI_TOKEN, "acme/engine") == statuses("web", "acme/web") == statuses("web", "") == (200, 200)
    assert (
        statuses(CI_TOKEN, "acme/web") == statuses("web", "acme/engine") == statuses("read", "acme/web") == (403, 403)
    )
    assert statuses("read", "acme/engine") == (200, 403) and statuses("wrong", "acme/engine") == (401, 401)


def test_our_token_follows_no_redirect_or_link_to_another_host(world):
    elsewhere = f"{world.actions.blob_host.url}/1"
    world.github.faults += [
        Fault("GET .*/issues$", 301, headers={"Location": elsewhere}),
        Fault("GET .*/issues$", 307, headers={"Location": elsewhere}),
        Fault("GET .*/issues$", 200, times=2, headers={"Link": f'<{elsewhere}>; rel="next"'}, body=[]),
    ]
    for _ in range(4):
        world.advance(60)
    assert not any(fault.times for fault in world.github.faults) and world.actions.blob_host.exchanges == []


def test_tokens_reach_no_log_or_message(stopped, caplog):
    caplog.set_level(logging.DEBUG, "bot")
    world = stopped.start()
    world.ci(flaked(LEAK))
    world.http.get(f"{world.url}/api/disabled?token={CI_TOKEN}")
    world.github.faults.append(Fault("", 401, times=9))
    world.slack.faults.append(Fault("postMessage", 500))
    world.say(f"/disable {LEAK.name}")
    world.say("/flaky doctor")
    world.drain()
    said = caplog.text + repr(world.slack.chats) + repr(world.repo.issues)
    assert "POST /api/reports 200" in said and "1 results, stored" in said and "401" in said
    assert [name for name, value in world.environ.items() if name.endswith(("TOKEN", "SECRET")) and value in said] == []


SECRET = "s3cr3t" + "Zq7x" * 8


@pytest.mark.parametrize(
    "text",
    [
        f"ghp_{SECRET}",
        f"token xoxb-12-{SECRET}",
        f"postgres://ci:{SECRET}@db/x",
        f"{{'Authorization': 'Bearer {SECRET}'}}",
        f"AWS_SECRET_ACCESS_KEY={SECRET}",
        f'password = "{SECRET} and more"',
        f'{{"api_key": "{SECRET}"}}',
        f"https://blob.example/a?se=1&sig={SECRET}",
        f"eyJ{SECRET}.{SECRET}.{SECRET}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----",
    ],
    ids=lambda text: text[:12],
)
def test_secrets_are_masked(text):
    assert SECRET not in mask(text) and "[masked]" in mask(text) and mask(mask(text)) == mask(text)


@pytest.mark.parametrize(
    "text",
    ["token = next(tokens)", "login(password=password)", "KeyError: 'secret'", "tokens: 12", "at http://host:8080/a@b"],
)
def test_code_is_left_alone(text):
    assert mask(text) == text


def test_a_secret_in_a_traceback_is_never_stored_or_filed(world):
    world.ci(flaked(LEAK, f"ValueError: ghp_{SECRET} was refused"))
    world.say(f"/disable {LEAK.name}")
    with closing(sqlite3.connect(world.environ["FLAKEWARD_DB"])) as db:
        stored = (
            "".join(db.iterdump()) + zlib.decompress(db.execute("SELECT detail FROM errors").fetchone()[0]).decode()
        )
    assert "[masked] was refused" in world.repo.issues[0].body and SECRET not in stored + world.repo.issues[0].body
