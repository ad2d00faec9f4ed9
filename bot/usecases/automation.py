"""Acts on new verdicts: mutes what is flaky, enables what is fixed, and calls out what is broken."""

from collections.abc import Mapping
from functools import cache, partial

from bot.rules import policy
from bot.rules.policy import Decision, Situation
from bot.usecases import alarms, history, lifting, muting, register
from bot.usecases.context import Repo
from bot.usecases.judging import Judged
from bot.usecases.status import tags_of
from storage import reports


def act(repo: Repo, judged: Mapping[int, Judged]) -> list[Decision]:
    """Gives what was done, for the backtest to print."""
    tests = history.tests_by_id(repo, judged)
    tags = cache(partial(tags_of, repo))
    jobs_have_platforms = any(lane.platform for lane in reports.lanes(repo.db, repo.id).values())
    broken: list[Decision] = []
    flaky: list[Decision] = []
    done: list[Decision] = []
    for test_id, (old, new) in judged.items():
        test = tests[test_id]
        broken += filter(None, [policy.newly_broken(test, old, new)])
        alarms.tell_if_fixed(repo, test, Judged(old, new))
        if any(verdict.flakes for verdict in new):
            holds, changes = register.holds_on(repo, test), register.changes_to(repo, test)
            case = Situation(test, new, holds, changes, repo.now(), jobs_have_platforms, tags)
            flaky += filter(None, [policy.to_disable(case)])
            done += lifting.tend_holds(repo, case)
    alarms.tell_broken(repo, broken)
    return broken + done + muting.mute(repo, flaky)
