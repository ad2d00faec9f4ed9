"""Runs the bot against `emulate`, an independent imitation of Slack and GitHub, in place of our stand-ins.

Usage: python -m checks.emulate NODE EMULATE_INDEX_JS
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.slack.manifest import SCOPES
from tests.support.reports import LEAK, flaked
from tests.support.world import World

GITHUB, SLACK = "http://127.0.0.1:14000", "http://127.0.0.1:14001"


def seed(key):
    app = {"app_id": 1, "slug": "flakeward", "name": "flakeward", "private_key": key}
    app["permissions"] = {"issues": "write", "contents": "write", "actions": "read", "metadata": "read"}
    app["installations"] = [{"installation_id": 7, "account": "acme", "repository_selection": "all"}]
    repo = {"owner": "acme", "name": "engine", "auto_init": True}
    slack = {"strict_scopes": True, "users": [{"name": "dev"}, {"name": "bot"}], "channels": [{"name": "flaky-tests"}]}
    return {
        "tokens": {"owner-token": {"login": "acme", "scopes": ["repo"]}},
        "github": {"users": [{"login": "acme"}], "repos": [repo], "apps": [app]},
        "slack": slack | {"tokens": [{"token": "xoxb-test", "user": "bot", "scopes": list(SCOPES)}]},
    }


def tell_the_story(world, key):
    world.environ |= {"GITHUB_API_URL": GITHUB, "GITHUB_TOKEN": "", "GITHUB_APP_ID": "1", "GITHUB_APP_PRIVATE_KEY": key}
    world.environ |= {"SLACK_API_URL": f"{SLACK}/api/", "SLACK_BOT_TOKEN": "xoxb-test"}
    world.clock.offset = 0
    world.start("publish_branch = 'lists'").ci(flaked(LEAK))
    slack = world.service.slack
    dev = next(user for user in slack.call("users.list")["members"] if user["name"] == "dev")
    owner = httpx.Client(base_url=f"{GITHUB}/repos/acme/engine", headers={"Authorization": "Bearer owner-token"})

    # emulate delivers no commands, so they still come from our stand-in.
    world.say(f"/disable {LEAK.name} on rocm", user=dev["id"], team=dev["team_id"])
    assert owner.get("issues/1").json()["body"].startswith("Platforms: rocm")
    assert "in effect" in owner.get("issues/1/comments").json()[0]["body"]
    raw = {"Accept": "application/vnd.github.raw+json"}
    assert LEAK.name in owner.get("contents/disabled.json?ref=lists", headers=raw).text
    owner.patch("issues/1", json={"state": "closed"})
    owner.post("issues", json={"title": "DISABLED test_other (__main__.S)", "body": "Platforms: win"})
    world.poll()
    assert world.disabled() == {"test_other": ["win"]}
    history = slack.call("conversations.history", channel=slack.channel_id("#flaky-tests"))["messages"]
    assert "/issues/1" in json.dumps(history) and "test_other" in json.dumps(history)


def main(node, emulate):
    pem = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    key = rsa.generate_private_key(65537, 2048).private_bytes(*pem).decode()
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "seed.json").write_text(json.dumps(seed(key)))
        options = ["--service", "github,slack", "--host", "127.0.0.1", "--port", "14000", "--seed", "seed.json"]
        with subprocess.Popen([node, emulate, "start", *options], cwd=folder, stdout=subprocess.DEVNULL) as process:
            world = World(Path(folder))
            try:
                time.sleep(3)
                tell_the_story(world, key)
            finally:
                world.close()
                process.terminate()
    print("The bot disabled, published, adopted and enabled through emulate.")


if __name__ == "__main__":
    main(*sys.argv[1:])
