"""Answers the use cases' questions that need Slack or GitHub."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from bot.core.context import Repo
from bot.core.tasks import Hopeless, Later
from bot.github import pulls, runs
from bot.github.checks import check_github
from bot.github.client import GitHub
from bot.rules.findings import Finding
from bot.rules.jobs.workflow_runs import PullRequest, WorkflowRun
from bot.slack.api import Slack
from bot.slack.checks import check_slack

_FIXES_SECONDS = 1  # The plugin waits for the list only a little longer.
_MOST_WAITING = 20


class Connections:
    def __init__(self, slack: Slack, github: GitHub) -> None:
        self._slack, self._github = slack, github
        self._background = ThreadPoolExecutor(1, "fixes")
        self._refreshing: dict[tuple[int, int], Future[object]] = {}

    def close(self) -> None:
        self._background.shutdown(cancel_futures=True)

    def refresh_fixes(self, repo: Repo, pr: int) -> None:
        # A pull request's many jobs ask at once; one reading serves them all.
        self._refreshing = {key: future for key, future in self._refreshing.items() if not future.done()}
        reading = self._refreshing.get((repo.id, pr))
        if not reading and len(self._refreshing) < _MOST_WAITING:
            reading = self._refreshing[repo.id, pr] = self._background.submit(pulls.read_fixes, self._github, repo, pr)
        wait([reading] if reading else [], _FIXES_SECONDS)

    def pull_request(self, repo: Repo, pr: int) -> PullRequest | None:
        with suppress(Later, Hopeless):
            return pulls.read_pull(self._github, repo, pr)
        return None

    def workflow_run(self, repo: Repo, run_id: int) -> WorkflowRun | None:
        with suppress(Later, Hopeless):
            return runs.describe(self._github, repo, self._github.get(repo.name, f"actions/runs/{run_id}"))
        return None

    def findings(self, repo: Repo) -> list[Finding]:
        return check_slack(self._slack, repo) + check_github(self._github, repo)
