"""Brings disabled tests back automatically."""

from bot.automation.clean_runs import CleanRuns, Progress
from bot.automation.pausing import why_not_automatic
from bot.core.context import Repo
from bot.disables import changing, issue_store, lookup
from bot.history import trunk
from bot.messages import judgement as say
from bot.rules.disables import policy
from bot.rules.disables.changes import FLAKEWARD, Change
from bot.rules.disables.listing import Scope, Terms
from bot.rules.disables.policy import Decision, Situation
from bot.rules.disables.quarantine import Quarantine


def tend_quarantines(repo: Repo, case: Situation) -> list[Decision]:
    done = []
    for quarantine in case.quarantines:
        if not policy.may_lift(quarantine, case.changes) or quarantine.listed_as or why_not_automatic(repo):
            continue
        everyone = case._replace(verdicts=trunk.all_verdicts(repo, quarantine.selection.tests))
        if decision := policy.recovered(everyone, quarantine):
            _lift(repo, quarantine, decision.platforms, say.reason(decision, 1))
            done.append(decision)
        elif errors := policy.further_errors(case, quarantine):
            changing.add_errors(repo, quarantine, errors)
    return done


def _lift(repo: Repo, quarantine: Quarantine, platforms: Scope, reason: str) -> None:
    test = quarantine.entry.selector
    planner = lookup.planner(repo, [test])
    steps = planner._replace(issues=[issue_store.by_id(repo, quarantine.issue.id)]).enable(test, platforms)
    if steps:
        changing.commit(repo, Change(repo.now(), FLAKEWARD, "enable", reason, "tests", (test,), platforms), steps)


def enable_after_clean_runs(repo: Repo) -> None:
    if why_not_automatic(repo):
        return
    for progress in list(CleanRuns(repo).passed()):
        quarantine, test = progress.quarantine, progress.quarantine.entry.selector
        by_a_bot = quarantine.issue.github.author in repo.settings.trusted_bots and not quarantine.issue.changed_at
        with repo.db.transaction():
            changes = lookup.changes_to(repo, quarantine.selection)
            unchanged = (
                issue_store.by_id(repo, quarantine.issue.id).listing.scope_of(test) == quarantine.entry.platforms
            )
            if unchanged and (policy.may_lift(quarantine, changes) or (by_a_bot and not policy.is_overruled(changes))):
                _step_back(repo, progress)


def _step_back(repo: Repo, progress: Progress) -> None:
    quarantine, reason = progress.quarantine, say.clean_runs_reason(progress.passes, progress.isolated)
    if not progress.isolated or repo.skip_only:
        _lift(repo, quarantine, quarantine.entry.platforms, reason)
        return
    test, scope, terms = quarantine.entry.selector, quarantine.entry.platforms, Terms("mute", automatic=True)
    steps = lookup.planner(repo, [test]).disable(test, scope, terms, lookup.known_errors(repo, quarantine.selection))
    changing.commit(repo, Change(repo.now(), FLAKEWARD, "disable", reason, "tests", (test,), scope, terms), steps)
