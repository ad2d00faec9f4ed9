"""Mutes flaky tests automatically, or asks a person first."""

from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase

from bot.automation.pausing import why_not_automatic
from bot.core import audit, posts
from bot.core.context import Repo
from bot.disables import changing, lookup
from bot.history import marks, trunk
from bot.history.selecting import selected
from bot.messages import judgement as say
from bot.messages.parts import Message
from bot.rules.commands.intents import Approve
from bot.rules.disables import listing, policy
from bot.rules.disables.changes import FLAKEWARD, Actor, Change
from bot.rules.disables.listing import Terms
from bot.rules.disables.policy import Decision
from bot.rules.disables.pytorch import pytorch_problem
from bot.rules.durations import DAY, HOUR
from bot.rules.issue_format.writing import files_to_group
from bot.rules.selection import Selection
from flakeward_ci.identity import stem
from flakeward_ci.refusal import Refused

_ASK_AGAIN_AFTER = 7 * DAY
_MOST_CHANGES_IN_AN_HOUR = 10_000


def _may_mute(repo: Repo, decision: Decision) -> bool:
    test = decision.test
    spellings = (test.name, stem(test.name), test.suite, test.file, test.local, f"{test.suite}.{test.name}", test.label)
    patterns = repo.settings.never_disable
    protected = any(text == pattern or fnmatchcase(text, pattern) for pattern in patterns for text in spellings if text)
    return not (protected or marks.set_aside(repo, [decision.test_id])) and not (
        repo.skip_only and pytorch_problem(test.selector, decision.platforms)
    )


def mute(repo: Repo, decisions: Sequence[Decision]) -> list[Decision]:
    decisions = [decision for decision in decisions if _may_mute(repo, decision)]
    if not decisions:
        return []
    if obstacle := why_not_automatic(repo):
        _ask(repo, "suggested", decisions, obstacle)
        return []
    decisions = [d for d in decisions if not marks.has(repo, "held back", [d.test_id]) or d.why == "spread"]
    automatic = [c for c in audit.newest(repo, _MOST_CHANGES_IN_AN_HOUR, repo.now() - HOUR) if c.actor == FLAKEWARD]
    lately = {edit.selector for change in automatic for _, edit in change.steps if edit.before is None}
    newcomers = [
        decision
        for decision in decisions
        if not lookup.quarantines_on(repo, Selection.of(decision.test_id, decision.test))
    ]
    if len(lately) + len(newcomers) > policy.MOST_PER_HOUR:
        _ask(repo, "held back", newcomers, f"over {policy.MOST_PER_HOUR} tests turned flaky within an hour")
        decisions = [decision for decision in decisions if decision not in newcomers]
    _commit_mutes(repo, FLAKEWARD, decisions)
    return list(decisions)


def _commit_mutes(repo: Repo, actor: Actor, decisions: Sequence[Decision]) -> Message | None:
    """Commits one change for each shared issue or approval. Any other test gets its own change, reason and Undo."""
    terms = Terms("skip" if repo.skip_only else "mute", automatic=True)
    sharing = files_to_group([decision.test.selector for decision in decisions])
    groups: defaultdict[object, list[Decision]] = defaultdict(list)
    for decision in decisions:
        groups[sharing.get(decision.test.selector, decision.test) if actor == FLAKEWARD else actor].append(decision)
    told = None
    for group in groups.values():
        tests = tuple(decision.test.selector for decision in group)
        planner = lookup.planner(repo, tests).sparing_people(terms)
        steps = [step for d in group for step in planner.disable(d.test.selector, d.platforms, terms, _errors(d))]
        platforms = listing.union_of(decision.platforms for decision in group)
        change = Change(
            repo.now(), actor, "disable", say.reason(group[0], len(group)), "tests", tests, platforms, terms
        )
        change.url = group[0].evidence[0].url
        told = changing.commit(repo, change, steps) if steps else told
    return told


def _errors(decision: Decision) -> tuple[str, ...]:
    return tuple(dict.fromkeys(signature for verdict in decision.evidence for signature in verdict.signatures))


def _ask(repo: Repo, topic: marks.Kind, decisions: Sequence[Decision], obstacle: str) -> None:
    """Asks the channel to approve the mutes. A request within an hour of the last one is added to the same message."""
    fresh = [decision for decision in decisions if not marks.has(repo, topic, [decision.test_id])]
    marks.put(repo, topic, [decision.test_id for decision in fresh], marks.Mark(repo.now() + _ASK_AGAIN_AFTER))
    if fresh:
        post = posts.current(repo, topic, HOUR)
        waiting = [
            t for b in (post.message.buttons if post else ()) if isinstance(b.intent, Approve) for t in b.intent.tests
        ]
        tests = [*waiting, *((decision.test.selector, decision.platforms) for decision in fresh)]
        told = say.approval(tests, say.reason(fresh[0], 1), obstacle, repo.skip_only, repo.settings.read_only)
        posts.keep_told(repo, topic, HOUR if waiting else 0, told)


def approve(repo: Repo, actor: Actor, intent: Approve) -> Message:
    """Mutes those of the tests that are still flaky."""
    decisions = []
    for selector, platforms in intent.tests:
        tests = selected(repo, selector).meant
        for test_id, found in trunk.stored_verdicts(repo, tests).items():
            flaky = [verdict for verdict in found if verdict.state == "flaky"]
            if flaky and not any(verdict.breakage for verdict in found):
                decisions.append(Decision("disable", test_id, tests[test_id], platforms, "flaky", flaky))
        marks.remove(repo, "held back", tests)
    if told := _commit_mutes(repo, actor, decisions):
        return told
    raise Refused("Since that message, each of these tests has been disabled, has been fixed, or has broken.")
