"""What falls due with time."""

from bot.rules.changes import FLAKEWARD, Change
from bot.rules.disables import Edit, Step
from bot.rules.durations import HOUR
from bot.usecases import digest, disabling, probation, register
from bot.usecases.context import Repo


def do_chores(repo: Repo) -> None:
    end_expired(repo)
    if repo.now() - (repo.fact("probation_at") or 0) > HOUR:
        probation.end_probations(repo)
        repo.remember("probation_at", repo.now())
    digest.send_due(repo)


def end_expired(repo: Repo) -> None:
    if repo.settings.read_only:
        return
    for candidate in register.live(repo):
        if (candidate.listing.terms.expires or float("inf")) > repo.now():
            continue
        with repo.db.transaction():
            issue = register.by_id(repo, candidate.id)
            listing = issue.listing
            if listing.entries and listing == candidate.listing:
                steps: list[Step] = [(issue, Edit(e.test, e.platforms, None, listing.terms)) for e in listing.entries]
                tests = tuple(entry.test for entry in listing.entries)
                disabling.commit(repo, Change(repo.now(), FLAKEWARD, "expire", "", issue.kind, tests), steps)
