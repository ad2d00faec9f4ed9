"""The daily digest: what is news, and sending it once."""

from bot.messages import digest as say
from bot.messages.parts import Message
from bot.rules.schedule import latest_period
from bot.settings import Digest
from bot.usecases import history, posts
from bot.usecases.context import Repo
from bot.usecases.listing import RECENT
from storage import verdicts


def send_due(repo: Repo) -> None:
    for schedule in repo.settings.digests:
        key = f"digest/{schedule.channel or repo.settings.channel}"
        period = latest_period(schedule.time, schedule.days, schedule.timezone, repo.now())
        if period > (repo.fact(key) or ""):
            with repo.db.transaction():
                if repo.fact(key):  # A new channel waits for its next digest time.
                    send(repo, schedule)
                repo.remember(key, period)


def send(repo: Repo, schedule: Digest) -> None:
    channel = schedule.channel or repo.settings.channel
    with repo.db.transaction():
        if news := _news(repo, channel):
            posts.announce(repo, _message(repo, news), channel=channel)
        for test_id in news:
            repo.remember(f"told/{channel}/{test_id}", repo.now())


def preview(repo: Repo) -> Message:
    return _message(repo, _news(repo, repo.settings.channel))


def _news(repo: Repo, channel: str) -> list[int]:
    told = repo.facts(f"told/{channel}/")
    flaky = history.by_test(verdicts.in_state(repo.db, repo.id, "flaky", repo.now() - RECENT))
    return sorted((i for i in flaky if str(i) not in told), key=lambda i: -sum(v.flakes for v in flaky[i]))


def _message(repo: Repo, news: list[int]) -> Message:
    tests, stored = history.tests_by_id(repo, news), history.stored_verdicts(repo, news)
    rows = [(tests[test_id], [v for v in stored[test_id] if v.state == "flaky"]) for test_id in news]
    return say.digest(repo.name, rows, not repo.skip_only)
