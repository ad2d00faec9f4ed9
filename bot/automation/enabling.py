"""Brings disabled tests back automatically."""

from bot.automation.clean_runs import Probation, Progress
from bot.automation.pausing import why_not_automatic
from bot.core.context import Repo
from bot.disables import changing, issue_store
from bot.disables.mute_errors import known_errors
from bot.messages import judgement as say
from bot.rules.disables import listing, policy
from bot.rules.disables.changes import FLAKEWARD, Change
from bot.rules.disables.listing import Hold, Scope, Terms
from bot.rules.disables.policy import Decision, Situation


def tend_holds(repo: Repo, case: Situation) -> list[Decision]:
    done = []
    for hold in case.holds:
        if not policy.may_lift(hold, case.changes) or hold.listed_as or why_not_automatic(repo):
            continue
        if decision := policy.recovered(case, hold):
            _lift(repo, hold, decision.platforms, say.reason(decision, 1))
            done.append(decision)
        elif errors := policy.further_errors(case, hold):
            changing.add_errors(repo, hold, errors)
    return done


def _lift(repo: Repo, hold: Hold, platforms: Scope, reason: str) -> None:
    test = hold.entry.test
    steps = listing.plan_enable([issue_store.by_id(repo, hold.issue.id)], test, platforms, repo.platforms.names)
    if steps:
        changing.commit(repo, Change(repo.now(), FLAKEWARD, "enable", reason, "tests", (test,), platforms), steps)


def end_probations(repo: Repo) -> None:
    if why_not_automatic(repo):
        return
    for progress in list(Probation(repo).passed()):
        hold, test = progress.hold, progress.hold.entry.test
        by_a_bot = hold.issue.author in repo.settings.trusted_bots and not hold.issue.changed_at
        with repo.db.transaction():
            changes = issue_store.changes_to(repo, test)
            unchanged = issue_store.by_id(repo, hold.issue.id).listing.scope_of(test) == hold.entry.platforms
            if unchanged and (policy.may_lift(hold, changes) or (by_a_bot and not policy.is_overruled(changes))):
                _step_back(repo, progress)


def _step_back(repo: Repo, progress: Progress) -> None:
    hold, reason = progress.hold, say.probation_reason(progress.passes, progress.isolated)
    if not progress.isolated or repo.skip_only:
        _lift(repo, hold, hold.entry.platforms, reason)
        return
    test, scope, terms = hold.entry.test, hold.entry.platforms, Terms("mute", automatic=True)
    issues, errors = issue_store.naming(repo, [test]), known_errors(repo, test)
    steps = listing.plan_disable(issues, test, scope, terms, repo.platforms.names, errors)
    changing.commit(repo, Change(repo.now(), FLAKEWARD, "disable", reason, "tests", (test,), scope, terms), steps)
