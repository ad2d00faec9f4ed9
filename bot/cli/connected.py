"""Commands that talk to Slack or GitHub without running the bot."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import click

from bot.cli.opening import open_bot
from flakeward_ci.options import repo_option
from flakeward_ci.refusal import Refused

if TYPE_CHECKING:
    from bot.core.context import Clock

Result = TypeVar("Result")
_TRIES = 6


@click.command()
def doctor() -> None:
    """Check the set-up. Exits 1 if something needs mending."""
    from bot.commands import showing
    from bot.github.client import GitHub
    from bot.messages.plain import as_text
    from bot.server.connections import Connections
    from bot.slack.api import Slack

    bot = open_bot(create=True)
    bot.settings.require_for_serving()
    bot.outside = Connections(Slack(bot.settings), GitHub(bot.settings, bot.clock))
    reports = [showing.doctor(repo) for repo in bot.repos]
    click.echo("\n\n".join(map(as_text, reports)))
    if any(each.refused for each in reports):
        raise SystemExit(1)


@click.command()
@click.option("--days", type=click.IntRange(1, 400), required=True, help="How far back to go.")
@repo_option
def backfill(days: int, repo: str | None) -> None:
    """Import the test reports of past GitHub Actions runs. Run it again to resume."""
    from bot.automation.arrivals import recording
    from bot.github import runs
    from bot.github.client import GitHub
    from bot.rules.durations import DAY

    bot = open_bot(create=True)
    target = bot.repo(repo)
    if not (target.name and bot.settings.has_github):
        raise Refused("Set FLAKEWARD_REPO, and GITHUB_TOKEN or GITHUB_APP_ID with GITHUB_APP_PRIVATE_KEY.")
    github, now = GitHub(bot.settings, bot.clock), int(target.now())
    default_branch = _patiently(bot.clock, lambda: github.get(target.name, "")["default_branch"])
    with recording(target) as recorder:
        recorder.move_trunk(default_branch)
    listed = _patiently(bot.clock, lambda: list(runs.runs_between(github, target, now - days * DAY, now)))
    unread = sorted((run for run in listed if runs.is_unread(target, run)), key=lambda run: run["created_at"])
    with click.progressbar(unread, label="Runs", show_pos=True) as progress:
        stored = sum(_patiently(bot.clock, partial(runs.read_run, github, target, run)) for run in progress)
    click.echo(
        f"Runs read: {len(unread):,}, with {stored:,} report artifacts. Read before: {len(listed) - len(unread):,}."
    )
    if unread and not stored:
        click.echo(f"No artifact named like {', '.join(target.settings.artifacts)} held a report. See `artifacts`.")


def _patiently(clock: "Clock", work: Callable[[], Result]) -> Result:
    from bot.core.tasks import Hopeless, Later

    failures = 0
    while True:
        try:
            return work()
        except Hopeless as error:
            raise Refused(f"GitHub refused: {error}. `flakeward doctor` checks the permissions.") from None
        except Later as error:
            failures += error.seconds is None  # Waiting out a rate limit is no failure.
            if failures == _TRIES:
                raise Refused(f"{error}. Run the command again to resume.") from None
            wait = error.seconds or 2 ** (failures - 1)
            click.echo(f"\n{error}; waiting {wait:.0f} s.", err=True)
            clock.sleep(wait)
