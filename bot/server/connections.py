"""Answers the use cases' questions that need Slack or GitHub."""

from bot.github.checks import check_github
from bot.github.client import GitHub
from bot.rules.findings import Finding
from bot.slack.api import Slack
from bot.slack.checks import check_slack
from bot.usecases.context import Repo


class Connections:
    def __init__(self, slack: Slack, github: GitHub) -> None:
        self._slack, self._github = slack, github

    def findings(self, repo: Repo) -> list[Finding]:
        return check_slack(self._slack, repo) + check_github(self._github, repo)
