"""The real bot between the two stand-ins. The demo and the tests both run on this."""

import time
from pathlib import Path

import httpx

from bot.core.context import Clock
from bot.core.settings import load_settings
from bot.demo import github, people, slack
from bot.demo.github_issues import add_issue_routes
from bot.server.service import Service
from bot.slack.manifest import SCOPES

REPO = "acme/engine"
CHANNEL = "C0FLAKY"
USER = "U0ONCALL"
MAINTAINER = "maintainer"
CI_TOKEN = "stand-in-ci-token"


class MovableClock(Clock):
    offset = 0.0

    def now(self) -> float:
        return time.time() + self.offset


class Stage:
    def __init__(self, folder: Path, clock: MovableClock, github_prefix: str = "") -> None:
        self.clock = clock
        self.http = httpx.Client(timeout=60, trust_env=False)
        self.slack = slack.FakeSlack(clock, list(SCOPES))
        self.slack.add_channel(CHANNEL, "flaky-tests")
        self.slack.add_user(USER, "on-call")
        self.github = github.FakeGitHub(clock, github_prefix)
        self.repo = self.github.add_repo(REPO)
        self.repo.writers.add(MAINTAINER)
        self.add_routes()
        self.slack.start()
        self.github.start()
        self.config = folder / "flakeward.toml"
        self.config.write_text("")
        self.environ = {
            "SLACK_BOT_TOKEN": slack.BOT_TOKEN,
            "SLACK_SIGNING_SECRET": people.SIGNING_SECRET,
            "SLACK_API_URL": f"{self.slack.url}/api/",
            "GITHUB_TOKEN": github.TOKEN,
            "GITHUB_WEBHOOK_SECRET": github.WEBHOOK_SECRET,
            "GITHUB_API_URL": self.github.api,
            "FLAKEWARD_REPO": REPO,
            "FLAKEWARD_CHANNEL": "#flaky-tests",
            "FLAKEWARD_DB": str(folder / "flakeward.db"),
            "FLAKEWARD_CONFIG": str(self.config),
            "FLAKEWARD_TOKEN": CI_TOKEN,
            "PORT": "0",
        }
        self.url = ""
        self.webhooks_arrive = True
        self.send = people.over_http(self.http, lambda: self.url)
        self.service: Service | None = None

    def add_routes(self) -> None:
        add_issue_routes(self.github)

    def user(self, user_id: str = USER, channel: str = CHANNEL, team: str = slack.TEAM) -> people.SlackUser:
        return people.SlackUser(self.slack, self.send, user_id, channel, team)

    def start_bot(self) -> Service:
        self.service = Service(load_settings(self.environ), "127.0.0.1", self.clock)
        self.url = self.service.url
        return self.service

    def stop_bot(self) -> None:
        if self.service:
            self.service.stop()
        self.service = None

    def wait_until_idle(self, seconds: float = 60) -> None:
        deadline = time.monotonic() + seconds
        while self.service and not self.service.worker.idle():
            if time.monotonic() > deadline:
                raise TimeoutError("the outbox did not come to rest")
            time.sleep(0.002)

    def skip(self, seconds: float) -> None:
        """Moves the clock, and does what the scheduler would have done."""
        self.clock.offset += seconds
        if self.service:
            self.service.worker.wake()
            self.service.poll()
            self.settle()
            self.service.do_chores()
            self.settle()

    def settle(self) -> None:
        self.wait_until_idle()
        while self.webhooks_arrive and self.github.webhooks:
            self.github.deliver_webhooks(self.http, self.url)
            self.wait_until_idle()

    def close(self) -> None:
        self.stop_bot()
        self.slack.stop()
        self.github.stop()
        self.http.close()
