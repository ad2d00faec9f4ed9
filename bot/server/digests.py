"""Sends each channel its digest, once a period."""

from bot.commands import showing
from bot.core import posts
from bot.core.context import Repo
from bot.core.settings import Digest
from bot.rules.schedule import latest_period
from bot.views.digest import Gathered, channel_of
from storage.posts import add_told


def send_due(repo: Repo) -> None:
    for schedule in repo.settings.digests:
        channel = channel_of(repo, schedule)
        period = latest_period(schedule.time, schedule.days, schedule.timezone, repo.now())
        sent = repo.state.digest_periods.get(channel, "")
        if period > sent:
            # A new channel waits for its next digest time.
            gathered = Gathered(repo, schedule) if sent else None
            # The message, what it told and its date are stored together, so a crash can neither lose nor repeat it.
            with repo.changing_state() as state:
                state.digest_periods[channel] = period
                if gathered:
                    send(repo, schedule, gathered)


def send(repo: Repo, schedule: Digest, gathered: Gathered) -> None:
    if gathered.news:
        posts.announce(repo, showing.digest(repo, gathered), channel=channel_of(repo, schedule))
    add_told(repo.db, repo.id, channel_of(repo, schedule), gathered.telling)
