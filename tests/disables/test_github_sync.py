"""GitHub and the bot, in step both ways."""

from dataclasses import replace

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.demo.stage import MAINTAINER, USER
from bot.demo.standin import Fault
from bot.rules.durations import HOUR
from flakeward_ci.identity import Test
from tests.support.reports import LEAK, STEADY, failed, flaked, numbered, passed

TITLE = f"DISABLED {LEAK.label}"


@pytest.fixture(params=["webhooks", "polling alone"])
def world(request, world):
    world.ci(passed(LEAK), passed(STEADY))
    if request.param == "polling alone":
        world.webhooks_arrive = False
        settle = world.settle
        world.settle = lambda: (settle(), world.service.poll(), settle())
    return world


def test_a_maintainers_issue_is_followed_through_its_life(world):
    issue = world.file_issue(TITLE, "Platforms: rocm")
    assert world.disabled() == {LEAK.name: ["rocm"]} and "maintainer (on GitHub) disabled" in world.last_post
    assert issue.labels == ["skipped", "module: flaky-tests", "module: rocm"]

    world.edit_issue(1, body="Platforms: win")
    assert world.disabled() == {LEAK.name: ["win"]} and "It is skipped on win" in world.last_post
    assert issue.labels == ["skipped", "module: flaky-tests", "module: windows"]
    [validation] = issue.comments
    assert f"`{LEAK.label}` on win" in validation.body and "`Fixes #1`" in validation.body

    world.edit_issue(1, title=f"DISABLED {STEADY.label}")
    assert world.disabled() == {STEADY.name: ["win"]}
    world.set_issue(1, "closed")
    assert world.disabled() == {}
    world.set_issue(1, "open")
    assert world.disabled() == {STEADY.name: ["win"]}
    world.edit_issue(1, title="It was the driver")
    assert world.disabled() == {} and issue.comments == [validation] and "disables nothing" in validation.body


@pytest.mark.parametrize("fate", ["deleted", "transferred"])
def test_an_issue_that_vanishes_enables_its_test(world, fate):
    world.say(f"/disable {LEAK.name}")
    world.repo.remove(1, fate)
    world.settle()
    assert world.disabled() == {} and "deleted or moved" in world.last_post
    world.say(f"/disable {LEAK.name}")
    assert [issue.number for issue in world.open_issues] == [2]


def test_an_unknown_platform_disables_nothing_and_says_how_to_mend_it(world):
    issue = world.file_issue(TITLE, "Platforms: rcom")
    assert world.disabled() == {} and 'Did you mean "rocm"' in issue.comments[0].body


def test_an_unseen_test_is_pointed_out_with_the_nearest(world):
    issue = world.file_issue(f"DISABLED test_mem_leak_from_save (__main__.{LEAK.suite})")
    assert "No report has held" in issue.comments[0].body and LEAK.label in issue.comments[0].body


def test_a_strangers_issue_is_explained_and_closed(world):
    issue = world.file_issue(TITLE, author="stranger")
    assert issue.state == "closed" and "no write access" in issue.comments[0].body
    world.set_issue(1, "open", by="stranger")
    assert issue.state == "closed" and len(issue.comments) == 1
    assert world.disabled() == {} and world.channel() == [] and "Nothing has been changed" in world.say("/flaky log")


def test_authority_is_checked_again_on_an_edit_but_not_on_closing(world):
    world.file_issue(TITLE, "Platforms: rocm")
    world.file_issue(f"DISABLED {STEADY.label}")
    world.repo.writers.remove(MAINTAINER)
    world.edit_issue(1, body="Platforms: all")
    assert world.disabled() == {STEADY.name: []}
    world.github.faults.append(Fault("permission", times=99))
    world.set_issue(2, "closed")
    assert world.disabled() == {}


def test_a_change_waits_while_authority_cannot_be_checked(world):
    world.github.faults.append(Fault("permission", status=403, times=99))
    issue = world.file_issue(TITLE)
    assert world.disabled() == {} and issue.state == "open"
    world.github.faults.clear()
    world.drain()
    assert world.disabled() == {LEAK.name: []}


def test_duplicates_are_merged_into_the_newest(world):
    older = world.file_issue(TITLE, "Platforms: rocm")
    newer = world.file_issue(TITLE, "Platforms: win\n\nSeen today.")
    assert (older.state, older.state_reason) == ("closed", "duplicate") and "duplicate of #2" in older.comments[0].body
    assert newer.body == "Platforms: rocm, win\n\nSeen today." and world.disabled() == {LEAK.name: ["rocm", "win"]}


def test_a_slack_change_racing_an_edit_keeps_both(world):
    issue = world.file_issue(TITLE, "Platforms: rocm, mac")
    issue.body = "Platforms: rocm, xpu\n\nA note."
    world.say(f"/disable {LEAK.name} on win")
    assert issue.body == "Platforms: rocm, win, xpu\n\nA note." and world.disabled() == {
        LEAK.name: ["rocm", "win", "xpu"]
    }


def test_a_slack_change_racing_a_retitle_gets_its_own_issue(world):
    world.file_issue(TITLE, "Platforms: rocm").title = f"DISABLED {STEADY.label}"
    world.say(f"/disable {LEAK.name} on win")
    assert world.disabled() == {LEAK.name: ["win"], STEADY.name: ["rocm"]} and len(world.open_issues) == 2


@pytest.mark.parametrize("filed", [False, True], ids=["while filing", "while editing"])
def test_a_change_made_during_a_write_to_github_is_kept(world, filed):
    if filed:
        world.file_issue(TITLE, "Platforms: mac")
    assert world.say_during_a_write(f"/disable {LEAK.name} on mac, rocm", f"/disable {LEAK.name} on win")
    [issue] = world.repo.issues
    assert world.disabled() == {LEAK.name: ["mac", "rocm", "win"]} and "Platforms: mac, rocm, win" in issue.body


def edit_behind_a_lagging_replica(world):
    """Moves an issue from rocm to win. GitHub then answers with the copy from before, until its faults are cleared."""
    issue = world.file_issue(TITLE, "Platforms: rocm")
    headers = {"Authorization": f"Bearer {world.environ['GITHUB_TOKEN']}", "X-GitHub-Api-Version": "2022-11-28"}
    outdated = world.http.get(f"{world.github.api}/repos/{world.repo.name}/issues/1", headers=headers).json()
    world.advance(60)
    world.edit_issue(1, body="Platforms: win\n\nA note.")
    world.github.faults += [
        Fault("GET .*/issues/1$", 200, 99, body=outdated),
        Fault("GET .*/issues$", 200, 99, body=[outdated]),
    ]
    return issue


def test_an_outdated_copy_of_an_issue_changes_nothing(world):
    issue = edit_behind_a_lagging_replica(world)
    posts = len(world.channel())
    world.repo.touch(issue, "edited")
    world.poll()
    assert any(fault.times < 99 for fault in world.github.faults)
    assert world.disabled() == {LEAK.name: ["win"]} and len(world.channel()) == posts


def test_an_outdated_copy_of_an_issue_is_never_written_back(world):
    issue = edit_behind_a_lagging_replica(world)
    world.say(f"/disable {LEAK.name} on mac")
    world.github.faults.clear()
    world.drain()
    assert issue.body == "Platforms: mac, win\n\nA note."


@pytest.mark.parametrize("write", ["POST .*/issues$", "POST .*/comments", "PATCH .*/issues/1"])
def test_a_write_that_timed_out_but_landed_is_not_made_twice(world, write):
    world.github.faults.append(Fault(write, status=504, landed=True))
    world.say(f"/disable {LEAK.name} on rocm")
    world.drain()
    world.say(f"/disable {LEAK.name} on win")
    world.drain()
    [issue] = world.repo.issues
    assert world.disabled() == {LEAK.name: ["rocm", "win"]} and len(issue.comments) == 2 and len(world.channel()) == 2


def test_a_write_that_can_never_succeed_is_undone_and_reported(world):
    world.github.permissions["issues"] = "read"
    world.say(f"/disable {LEAK.name}")
    [direct] = world.channel(f"D{USER}")
    assert "GitHub refused this change" in direct and "issues=write" in direct and "refused" in world.last_post
    assert world.disabled() == {}


@pytest.mark.parametrize("status", [500, 404, 403, 401])
def test_a_failed_listing_never_empties_the_list(world, status):
    world.github.page_size = 1
    for test in (LEAK, STEADY):
        world.say(f"/disable {test.name}")
    world.github.faults.append(Fault("GET .*/issues", status=status, times=99))
    world.repo.touch(world.repo.issues[0], "edited")
    world.advance(HOUR)
    assert len(world.disabled()) == 2


@pytest.mark.parametrize(
    "throttle",
    [
        Fault("POST", status=429, headers={"retry-after": "90"}),
        Fault("POST", status=403, headers={"x-ratelimit-remaining": "0"}),
        Fault("POST", status=403, body={"message": "You have exceeded a secondary rate limit"}),
    ],
    ids=["retry-after", "primary", "secondary"],
)
def test_rate_limits_are_obeyed(stopped, throttle):
    world = stopped.start()
    world.ci(passed(LEAK))
    if "x-ratelimit-remaining" in throttle.headers:
        throttle.headers["x-ratelimit-reset"] = str(int(world.clock.now()) + 90)
    world.github.faults.append(throttle)
    world.say(f"/disable {LEAK.name}")
    asked = len(world.github.exchanges)
    world.advance(45)
    assert len(world.github.exchanges) == asked
    world.advance(60)
    assert len(world.open_issues) == 1


def test_a_poll_that_finds_nothing_new_costs_no_quota(world):
    world.github.page_size = 1
    for test in (LEAK, STEADY):
        world.say(f"/disable {test.name}")
    world.advance(HOUR)
    used = world.github.quota_used
    for _ in range(3):
        world.advance(HOUR)
    assert world.github.quota_used == used


def test_the_issue_carries_evidence_labels_and_owners(stopped):
    stopped.repo.files = {
        ".github/CODEOWNERS": "/test/functorch/ @acme/compiler",
        LEAK.file: '# Owner(s): ["module: aot"]',
    }
    world = stopped.start('[platform_owners]\nrocm = ["@amd-team"]')
    world.ci(flaked(LEAK, "ValueError: @everyone ``` #1"))
    world.ci(passed(LEAK))
    world.ci(failed(LEAK, "ValueError: @everyone ``` #2"), on="win")
    world.say(f"/disable {LEAK.name} on rocm because `cc` @boss")
    [issue] = world.repo.issues
    assert issue.labels == ["skipped", "module: flaky-tests", "module: rocm", "module: aot"]
    for expected in (
        "Reason: `` `cc` @boss ``",
        "in 1 workflow, with 1 failure and 2 successes",
        "[the latest trunk log](https://ci.example/job/1)",
        "A green job may hide this failure",
        "ValueError: @everyone ``` #1\n````",
        f"pytest {LEAK.file}::{LEAK.suite}::{LEAK.name}",
        "cc @acme/compiler @amd-team",
        f"Test file path: `{LEAK.file}`",
    ):
        assert expected in issue.body


def test_an_empty_database_is_rebuilt_and_answers_503_until_then(stopped):
    world = stopped.start()
    long, twin = Test("test_" + "é/" * 200, "S"), LEAK._replace(file="test/other.py")
    world.ci(*map(passed, [LEAK, long, twin, *numbered(6)]))
    world.say(f"/flaky mute {LEAK.file}::{LEAK.suite}::{LEAK.name} on rocm for 3d")
    world.say(f"/disable {long.name}")
    world.press(world.say("/disable test_case_* on win"), "Disable 6 tests on win")
    assert [issue.title.split()[1] for issue in world.repo.issues][2:] == ["MULTIPLE"]
    before = world.get_list().json()

    world.wipe()
    world.github.faults.append(Fault("GET .*/issues", times=99))
    assert world.start().get_list().status_code == 503
    assert "not been read from GitHub yet" in world.say("/flaky list")
    world.github.faults.clear()
    world.drain()
    assert world.get_list().json() == before and len(before["tests"]) == 8


def test_adopting_a_repository_is_quiet_and_closes_nothing(stopped):
    for test in numbered(230):
        stopped.repo.open_issue(f"DISABLED {test.label}", "Platforms: rocm", "pytorch-bot[bot]")
    old = stopped.repo.open_issue(TITLE, None, "contributor")
    stopped.github.webhooks.clear()
    stopped.clock.sleep(HOUR)
    world = stopped.start('trusted_bots = ["pytorch-bot[bot]"]')
    assert len(world.disabled()) == 230 and world.writes_to_github() == []

    [asking] = world.channel()
    world.press(asking, "Confirm")
    assert LEAK.name in world.disabled()
    world.wipe()
    assert LEAK.name in world.start().disabled()

    world.edit_issue(old.number, title=f"DISABLED {STEADY.label}")
    assert len(world.disabled()) == 230 and old.state == "open" and STEADY.name in world.say("/flaky confirm")


def test_a_strangers_copy_of_the_bots_comment_confirms_nothing(stopped):
    confirmed = stopped.repo.open_issue(TITLE, "Platforms: rocm", "contributor")
    stopped.github.webhooks.clear()
    stopped.clock.sleep(HOUR)
    world = stopped.start()
    world.press(world.last_post, "Confirm")
    assert world.disabled() == {LEAK.name: ["rocm"]}
    copy = replace(confirmed.comments[0], id=1, author="stranger")
    copied = copy.body
    world.set_issue(confirmed.number, "closed")

    with world.github.lock:
        issue = world.repo.open_issue(TITLE, "Platforms: rocm", "stranger")
        issue.comments.append(copy)
    world.settle()
    assert world.disabled() == {} and issue.state == "closed"
    theirs, ours = issue.comments
    assert theirs.body == copied and "no write access" in ours.body


def test_read_only_mode_writes_nothing(stopped):
    world = stopped.start("read_only = true\npublish_branch = 'lists'")
    world.ci(passed(STEADY))
    for author in (MAINTAINER, MAINTAINER, "stranger"):
        world.file_issue(TITLE, "Expires: 2030-01-01", author)
    assert "only reads" in world.say(f"/disable {STEADY.name}")
    assert world.disabled() == {LEAK.name: []} and world.writes_to_github() == []


def test_an_app_on_enterprise_server_renews_its_token(make_world):
    world = make_world(github_prefix="/api/v3")
    key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode()
    world.github.app_public_key = key.public_key()
    world.environ |= {"GITHUB_TOKEN": "", "GITHUB_APP_ID": "1", "GITHUB_APP_PRIVATE_KEY": private.replace("\n", "\\n")}
    world.start().ci(passed(LEAK))
    world.say(f"/disable {LEAK.name}")
    world.advance(2 * HOUR)
    world.github.tokens.clear()
    world.say(f"/disable {LEAK.name} for 3d")
    world.wipe()
    assert world.start().disabled() == {LEAK.name: []} and world.repo.issues[0].author == "flakeward[bot]"
    world.github.permissions["issues"] = "read"
    assert "issues: write" in world.start().say("/flaky doctor")


def test_several_repositories_stay_apart(stopped):
    other = stopped.github.add_repo("acme/web")
    stopped.slack.add_channel("C0WEB", "web")
    world = stopped.start('[repos."acme/web"]\nchannel = "#web"')
    world.ci(passed(LEAK), repo="acme/engine")
    world.ci(passed(STEADY), repo="acme/web")
    assert "No test is named" in world.say(f"/disable {STEADY.name}")
    world.say(f"/disable {STEADY.name}", channel="C0WEB")
    world.say(f"/disable {LEAK.name} in acme/engine on win", channel="C0WEB")
    assert world.disabled(repo="acme/web") == {STEADY.name: []} and world.disabled(repo="ACME/engine") == {
        LEAK.name: ["win"]
    }
    assert len(other.issues) == len(world.channel("C0WEB")) == 1
    assert "Say which repository" in world.get_list().json()["error"]


def test_an_admins_issue_counts_like_a_writers(world):
    world.repo.admins.add("owner")
    world.file_issue(f"DISABLED {LEAK.label}", author="owner")
    assert list(world.disabled()) == [LEAK.name]


def test_an_edit_is_checked_against_the_authors_rights_at_that_time(world):
    world.repo.writers.add("leaver")
    issue = world.file_issue(f"DISABLED {LEAK.label}", "Platforms: rocm", author="leaver")
    world.repo.writers.remove("leaver")
    world.advance(HOUR)
    assert world.disabled() == {LEAK.name: ["rocm"]}
    world.edit_issue(issue.number, body="Platforms: all")
    assert world.disabled() == {}
