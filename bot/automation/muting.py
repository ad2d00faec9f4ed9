"""Mutes flaky tests automatically, or asks a person first."""

from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase

from bot.automation.pausing import why_not_automatic
from bot.core import posts
from bot.core.context import Repo
from bot.disables import changing, issue_store
from bot.history import search, trunk
from bot.history.ownership import set_aside
from bot.messages import judgement as say
from bot.messages.parts import Message
from bot.rules.commands.intents import Approve
from bot.rules.disables import listing, plans, policy
from bot.rules.disables.changes import FLAKEWARD, Actor, Change
from bot.rules.disables.listing import Terms
from bot.rules.disables.policy import Decision
from bot.rules.disables.pytorch import pytorch_problem
from bot.rules.durations import DAY, HOUR
from bot.rules.issue_format.writing import files_to_group
from flakeward_ci.identity import Test
from flakeward_ci.refusal import Refused

_ASK_AGAIN_AFTER = 7 * DAY


def _may_mute(repo: Repo, decision: Decision) -> bool:
    test = decision.test
    spellings = (test.name, test.family, test.suite, test.file, f"{test.suite}.{test.name}", test.label)
    patterns = repo.settings.never_disable
    protected = any(text == pattern or fnmatchcase(text, pattern) for pattern in patterns for text in spellings)
    return not (protected or set_aside(repo, test)) and not (
        repo.skip_only and pytorch_problem(test, decision.platforms)
    )


def mute(repo: Repo, decisions: Sequence[Decision]) -> list[Decision]:
    decisions = [decision for decision in decisions if _may_mute(repo, decision)]
    if not decisions:
        return []
    if obstacle := why_not_automatic(repo):
        _ask(repo, "suggested", decisions, obstacle)
        return []
    decisions = [d for d in decisions if not _was_asked(repo, "held back", d.test) or d.why == "spread"]
    automatic = [c for c in issue_store.changes(repo, 100, repo.now() - HOUR) if c.actor == FLAKEWARD]
    lately = {edit.test for change in automatic for _, edit in change.steps if edit.before is None}
    newcomers = [decision for decision in decisions if not issue_store.quarantines_on(repo, decision.test)]
    if len(lately) + len(newcomers) > policy.MOST_PER_HOUR:
        _ask(repo, "held back", newcomers, f"over {policy.MOST_PER_HOUR} tests turned flaky within an hour")
        decisions = [decision for decision in decisions if decision not in newcomers]
    _commit_mutes(repo, FLAKEWARD, decisions)
    return list(decisions)


def _commit_mutes(repo: Repo, actor: Actor, decisions: Sequence[Decision]) -> Message | None:
    """Tests that share an issue, or one approval, share a change. Any other has its own reason and its own Undo."""
    terms = Terms("skip" if repo.skip_only else "mute", automatic=True)
    sharing = files_to_group([decision.test for decision in decisions])
    groups: defaultdict[object, list[Decision]] = defaultdict(list)
    for decision in decisions:
        groups[sharing.get(decision.test, decision.test) if actor == FLAKEWARD else actor].append(decision)
    told = None
    for group in groups.values():
        tests = tuple(decision.test for decision in group)
        issues = issue_store.naming(repo, tests)
        steps = [
            step
            for d in group
            for step in plans.plan_disable(issues, d.test, d.platforms, terms, repo.platforms.names, _errors(d))
        ]
        platforms = listing.union_of(decision.platforms for decision in group)
        change = Change(
            repo.now(), actor, "disable", say.reason(group[0], len(group)), "tests", tests, platforms, terms
        )
        change.url = group[0].evidence[0].url
        told = changing.commit(repo, change, steps) if steps else told
    return told


def _errors(decision: Decision) -> tuple[str, ...]:
    return tuple(dict.fromkeys(signature for verdict in decision.evidence for signature in verdict.signatures))


def _was_asked(repo: Repo, topic: str, test: Test) -> bool:
    return bool(repo.now() - (repo.fact(f"{topic}/{test.label}") or 0) < _ASK_AGAIN_AFTER)


def _ask(repo: Repo, topic: str, decisions: Sequence[Decision], obstacle: str) -> None:
    """Offers the mutes in one message, which grows for an hour."""
    fresh = [decision for decision in decisions if not _was_asked(repo, topic, decision.test)]
    for decision in fresh:
        repo.remember(f"{topic}/{decision.test.label}", repo.now())
    if fresh:
        post = posts.current(repo, topic, HOUR)
        waiting = [
            t for b in (post.message.buttons if post else ()) if isinstance(b.intent, Approve) for t in b.intent.tests
        ]
        tests = [*waiting, *((decision.test, decision.platforms) for decision in fresh)]
        told = say.approval(tests, say.reason(fresh[0], 1), obstacle, repo.skip_only, repo.settings.read_only)
        posts.keep_told(repo, topic, HOUR if waiting else 0, told)


def approve(repo: Repo, actor: Actor, intent: Approve) -> Message:
    """Mutes those of the tests that are still flaky."""
    decisions = []
    for test, platforms in intent.tests:
        found = trunk.all_verdicts(repo, search.ids_of(repo, test))
        flaky = [verdict for verdict in found if verdict.state == "flaky"]
        if flaky and not any(verdict.breakage for verdict in found):
            decisions.append(Decision("disable", test, platforms, "flaky", flaky))
        repo.remember(f"held back/{test.label}", None)
    if told := _commit_mutes(repo, actor, decisions):
        return told
    raise Refused("Since that message, each of these tests has been disabled, has been fixed, or has broken.")
