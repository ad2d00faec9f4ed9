"""Acts on new verdicts: mutes what is flaky, enables what is fixed, and calls out what is broken."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache, partial

from bot.messages import judgement as say
from bot.messages.parts import Message
from bot.rules import disables, policy
from bot.rules.changes import FLAKEWARD, Actor, Change
from bot.rules.disables import Hold, Scope, Terms
from bot.rules.durations import DAY, HOUR
from bot.rules.exports import pytorch_problem
from bot.rules.intents import Approve
from bot.rules.issue_writing import files_to_group
from bot.rules.policy import Decision, Situation
from bot.usecases import disabling, history, incidents, lookup, posts, register
from bot.usecases.context import Repo
from bot.usecases.judging import Judged
from bot.usecases.status import tags_of
from bot.usecases.tasks import Publish, enqueue
from flakeward_ci.identity import Test
from flakeward_ci.refusal import Refused
from storage import reports

_ASK_AGAIN_AFTER = 7 * DAY
_READS_THE_LIST = 14 * DAY


def act(repo: Repo, judged: Mapping[int, Judged]) -> list[Decision]:
    """Gives what was done, for the backtest to print."""
    tests = history.tests_by_id(repo, judged)
    tags = cache(partial(tags_of, repo))
    jobs_have_platforms = any(lane.platform for lane in reports.lanes(repo.db, repo.id).values())
    broken: list[Decision] = []
    muting: list[Decision] = []
    done: list[Decision] = []
    for test_id, (old, new) in judged.items():
        test = tests[test_id]
        broken += filter(None, [policy.newly_broken(test, old, new)])
        _tell_if_fixed(repo, test, Judged(old, new))
        if any(verdict.flakes for verdict in new):
            holds, changes = register.holds_on(repo, test), register.changes_to(repo, test)
            case = Situation(test, new, holds, changes, repo.now(), jobs_have_platforms, tags)
            muting += filter(None, [policy.to_disable(case)])
            done += _tend_holds(repo, case)
    _tell_broken(repo, broken)
    return broken + done + _mute(repo, [decision for decision in muting if _may_mute(repo, decision)])


def why_not_automatic(repo: Repo) -> str:
    if repo.settings.read_only:
        return "flakeward only reads this repository's issues"
    if repo.fact("paused"):
        return "automatic changes are paused"
    if repo.settings.suggest_only:
        return "this repository is set to suggest only"
    if repo.now() - (repo.fact("list_read_at") or 0) > _READS_THE_LIST:
        return "no CI job is known to read the disabled list"
    if repo.bot.settings.has_github and not repo.fact("synced_at"):
        return "the issues have not been read from GitHub yet"
    return ""


def _may_mute(repo: Repo, decision: Decision) -> bool:
    test = decision.test
    spellings = (test.name, test.family, test.suite, test.file, f"{test.suite}.{test.name}", test.label)
    patterns = repo.settings.never_disable
    protected = any(text == pattern or fnmatchcase(text, pattern) for pattern in patterns for text in spellings)
    return not protected and not (repo.skip_only and pytorch_problem(test, decision.platforms))


def _mute(repo: Repo, decisions: Sequence[Decision]) -> list[Decision]:
    if not decisions:
        return []
    if obstacle := why_not_automatic(repo):
        _ask(repo, "suggested", decisions, obstacle)
        return []
    decisions = [d for d in decisions if not _was_asked(repo, "held back", d.test) or d.why == "spread"]
    automatic = [c for c in register.changes(repo, 100, repo.now() - HOUR) if c.actor == FLAKEWARD]
    lately = {edit.test for change in automatic for _, edit in change.steps if edit.before is None}
    newcomers = [decision for decision in decisions if not register.holds_on(repo, decision.test)]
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
        issues = register.naming(repo, tests)
        steps = [
            step
            for d in group
            for step in disables.plan_disable(issues, d.test, d.platforms, terms, repo.platforms.names, _errors(d))
        ]
        platforms = disables.union_of(decision.platforms for decision in group)
        change = Change(
            repo.now(), actor, "disable", say.reason(group[0], len(group)), "tests", tests, platforms, terms
        )
        change.url = group[0].evidence[0].url
        told = disabling.commit(repo, change, steps) if steps else told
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
        found = [v for verdicts in history.stored_verdicts(repo, lookup.ids_of(repo, test)).values() for v in verdicts]
        flaky = [verdict for verdict in found if verdict.state == "flaky"]
        if flaky and not any(verdict.breakage for verdict in found):
            decisions.append(Decision("disable", test, platforms, "flaky", flaky))
        repo.remember(f"held back/{test.label}", None)
    if told := _commit_mutes(repo, actor, decisions):
        return told
    raise Refused("Since that message, each of these tests has been disabled, has been fixed, or has broken.")


def _tend_holds(repo: Repo, case: Situation) -> list[Decision]:
    done = []
    for hold in case.holds:
        if not policy.may_lift(hold, case.changes) or hold.listed_as or why_not_automatic(repo):
            continue
        if decision := policy.recovered(case, hold):
            lift(repo, hold, decision.platforms, say.reason(decision, 1))
            done.append(decision)
        elif errors := policy.further_errors(case, hold):
            disabling.add_errors(repo, hold, errors)
    return done


def lift(repo: Repo, hold: Hold, platforms: Scope, reason: str) -> None:
    test = hold.entry.test
    steps = disables.plan_enable([register.by_id(repo, hold.issue.id)], test, platforms, repo.platforms.names)
    if steps:
        disabling.commit(repo, Change(repo.now(), FLAKEWARD, "enable", reason, "tests", (test,), platforms), steps)


def _tell_broken(repo: Repo, decisions: Sequence[Decision]) -> None:
    if decisions and repo.settings.publish_branch:  # A breakage suspends an automatic mute.
        enqueue(repo, Publish(repo.id))
    is_told = cache(partial(incidents.is_told, repo))
    by_commit: defaultdict[str, list[Decision]] = defaultdict(list)
    for decision in decisions if repo.settings.channel else ():
        if (breakage := decision.evidence[0].breakage) and not is_told(breakage.signature):
            by_commit[breakage.commit].append(decision)
    for commit, group in by_commit.items():
        test = group[0].test
        test_id = lookup.ids_of(repo, test)[0]
        # Platforms report one by one. The later ones update the first one's message.
        everywhere = [verdict for verdict in history.stored_verdicts(repo, [test_id])[test_id] if verdict.breakage]
        error = reports.error(repo.db, reports.sightings(repo.db, test_id, 0, 1, trunk=True)[0].error_id)[0]
        muted = any(hold.terms.automatic for hold in register.holds_on(repo, test))
        told = say.broken([decision.test for decision in group], everywhere, error, muted)
        topic = f"broken {test.label}" if len(group) == 1 else f"broken at {commit}"
        new = len(everywhere) == len(group[0].evidence)
        posts.keep_told(repo, topic, 0 if new else DAY, told, test if len(group) == 1 else None)


def _tell_if_fixed(repo: Repo, test: Test, judged: Judged) -> None:
    was, still = ([verdict.platform for verdict in verdicts if verdict.breakage] for verdicts in judged)
    if len(was) > len(still) and repo.settings.publish_branch:
        enqueue(repo, Publish(repo.id))
    if was and not still and posts.current(repo, f"broken {test.label}", _READS_THE_LIST):
        posts.announce(repo, say.fixed(test), test, loud=False)


def set_paused(repo: Repo, actor: Actor, paused: bool, reason: str) -> Message:
    if bool(repo.fact("paused")) == paused:
        raise Refused(f"Automatic changes are {'already' if paused else 'not'} paused.")
    repo.remember("paused", paused or None)
    change = register.record(repo, Change(repo.now(), actor, "pause" if paused else "resume", reason))
    posts.announce(repo, told := say.paused(change, why_not_automatic(repo), repo.bot.settings.commands.flaky))
    return told
