"""Acts on new verdicts: mutes what is flaky, enables what is fixed, and calls out what is broken."""

from collections.abc import Mapping
from functools import cache, partial

from bot.automation import breakages, enabling, muting
from bot.core.context import Repo
from bot.disables import issue_store
from bot.history import trunk
from bot.history.judging import Judged
from bot.rules.disables import policy
from bot.rules.disables.policy import Decision, Situation
from bot.views.status import tags_of
from storage import reports


def act(repo: Repo, judged: Mapping[int, Judged]) -> list[Decision]:
    """Gives what was done, for the backtest to print."""
    tests = trunk.tests_by_id(repo, judged)
    tags = cache(partial(tags_of, repo))
    jobs_have_platforms = any(config.platform for config in reports.configs(repo.db, repo.id).values())
    broken: list[Decision] = []
    flaky: list[Decision] = []
    done: list[Decision] = []
    for test_id, (old, new) in judged.items():
        test = tests[test_id]
        broken += filter(None, [policy.newly_broken(test, old, new)])
        breakages.tell_if_fixed(repo, test, Judged(old, new))
        if any(verdict.flakes for verdict in new):
            quarantines, changes = issue_store.quarantines_on(repo, test), issue_store.changes_to(repo, test)
            case = Situation(test, new, quarantines, changes, repo.now(), jobs_have_platforms, tags)
            flaky += filter(None, [policy.to_disable(case)])
            done += enabling.tend_quarantines(repo, case)
    breakages.tell_broken(repo, broken)
    return broken + done + muting.mute(repo, flaky)
