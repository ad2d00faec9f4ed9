"""Disabling and enabling. Each change is one transaction: the state, the audit log and the outbox."""

from collections.abc import Iterable, Iterator, Sequence

from bot.core import posts
from bot.core.context import Repo
from bot.core.tasks import PushIssue, enqueue
from bot.disables import issue_store
from bot.disables.mute_errors import known_errors
from bot.history import search
from bot.history.ownership import key_of
from bot.history.trunk import Histories
from bot.messages import changes as say
from bot.messages.parts import Message, Part
from bot.rules.commands.intents import Disable, Enable
from bot.rules.disables import plans, pytorch
from bot.rules.disables.changes import FLAKEWARD, Actor, Change
from bot.rules.disables.listing import Edit, Kind, Terms
from bot.rules.disables.plans import Step
from bot.rules.disables.quarantine import Quarantine, in_force
from bot.rules.issue_format.writing import files_to_group
from bot.views.status import tags_of
from flakeward_ci.identity import Test
from flakeward_ci.refusal import Refused


def disable(repo: Repo, actor: Actor, intent: Disable) -> Message:
    for test in intent.tests if repo.skip_only and intent.kind == "tests" else ():
        if problem := pytorch.pytorch_problem(test, intent.platforms):
            raise Refused(f"{problem}.")
    mode = "skip" if repo.skip_only else intent.mode
    terms = Terms(mode, intent.seconds and float(round(repo.now() + intent.seconds)))
    change = Change(repo.now(), actor, "disable", intent.reason, intent.kind, intent.tests, intent.platforms, terms)
    issues = issue_store.naming(repo, intent.tests, intent.kind)
    universe = repo.platforms.names
    steps: list[Step] = []
    for test in intent.tests:
        repo.remember(f"dismiss/{key_of(test)}", None)
        errors = known_errors(repo, test) if mode == "mute" else ()
        steps += plans.plan_disable(issues, test, intent.platforms, terms, universe, errors)
    if not steps:
        return say.unchanged(intent.tests, intent.kind, "already disabled there", effects(repo, change))
    return commit(repo, change, steps, [say.SKIPPED_NOT_MUTED] if mode != intent.mode else [])


def add_errors(repo: Repo, quarantine: Quarantine, errors: tuple[str, ...]) -> None:
    """Lets a mute cover further errors that the test has proved to flake with."""
    edit = Edit(quarantine.entry.test, quarantine.entry.platforms, quarantine.entry.platforms, errors=errors)
    issue_store.update(repo, quarantine.issue.id, lambda issue: issue.edited(edit, repo.platforms.names))
    enqueue(repo, PushIssue(repo.id, quarantine.issue.id))


def enable(repo: Repo, actor: Actor, intent: Enable) -> Message:
    change = Change(repo.now(), actor, "enable", intent.reason, intent.kind, intent.tests, intent.platforms)
    issues = issue_store.naming(repo, intent.tests, intent.kind)
    universe = repo.platforms.names
    steps = [step for test in intent.tests for step in plans.plan_enable(issues, test, intent.platforms, universe)]
    if not steps:
        already = f"not listed for {', '.join(intent.platforms)}" if intent.platforms else "not listed as disabled"
        return say.unchanged(intent.tests, intent.kind, already, effects(repo, change))
    return commit(repo, change, steps)


def undo(repo: Repo, actor: Actor, change_id: int) -> Message:
    undone = issue_store.change(repo, change_id)
    steps: list[Step] = []
    for issue_id, edit in reversed(undone.steps):
        issue = issue_store.by_id(repo, issue_id)
        kept_terms = edit.after is None or edit.terms in (None, issue.listing.terms)
        if issue.listing.scope_of(edit.test) != edit.after or not kept_terms or issue.github.standing != "trusted":
            raise Refused("It has been changed again since. Ask for its status, then disable or enable it.")
        steps.append((issue, edit.reversed(repo.now())))
    change = Change(repo.now(), actor, "undo", "", undone.kind, undone.tests, undone.platforms)
    if undone.actor == FLAKEWARD and undone.action != "expire":
        change.overrules = True
    if undone.action in ("claim", "snooze", "dismiss"):
        if not repo.fact(mark := f"{undone.action}/{key_of(undone.tests[0])}"):
            raise Refused("That has already been undone.")
        repo.remember(mark, None)
        change.overrules = False if undone.action == "dismiss" else None
    return commit(repo, change, steps)


def commit(repo: Repo, change: Change, steps: Sequence[Step], notes: Iterable[Part] = ()) -> Message:
    """Takes effect here at once, and reaches GitHub and the channel through the outbox."""
    if repo.settings.read_only and steps:
        raise Refused(f"flakeward only reads {repo.name}'s issues. Open or close the issue on GitHub instead.")
    with repo.db.transaction():
        change.steps = tuple(_apply(repo, change.kind, steps))
        issue_store.record(repo, change)
        told = say.changed(change, [*effects(repo, change), *notes])
        notice = posts.announce(repo, told, change.tests[0] if len(change.tests) == 1 else None)
        for issue_id in dict(change.steps):
            issue_store.update(repo, issue_id, lambda issue: issue.changed(change.at, change.id).followed_by(notice))
            enqueue(repo, PushIssue(repo.id, issue_id))
    return told


def _apply(repo: Repo, kind: Kind, steps: Sequence[Step]) -> Iterator[tuple[int, Edit]]:
    sharing = files_to_group([edit.test for planned, edit in steps if not planned]) if kind == "tests" else {}
    shared: dict[str, int] = {}
    for planned, edit in steps:
        file = None if planned else sharing.get(edit.test)
        # Read it again, because an earlier step may have edited the same issue.
        issue_id = planned.id if planned else None if file is None else shared.get(file)
        issue = (
            issue_store.by_id(repo, issue_id) if issue_id else issue_store.new_issue(kind, multiple=file is not None)
        )
        issue = issue_store.save(repo, issue.edited(edit, repo.platforms.names))
        if file is not None:
            shared[file] = issue.id
        yield issue.id, edit


def effects(repo: Repo, change: Change) -> list[Part]:
    """What is really so after a change, where that is not just what was asked for."""
    unread = [say.LIST_UNREAD] if change.action == "disable" and not repo.fact("list_read_at") else []
    if len(change.tests) != 1:
        return [*unread]
    [test] = change.tests
    quarantines = issue_store.quarantines_on(repo, test, change.kind)
    asked_for = [(quarantine.entry.platforms, quarantine.terms) for quarantine in quarantines] == [
        (change.platforms, change.terms)
    ]
    parts: list[Part] = [] if change.action == "disable" and asked_for and change.id else [say.now_stands(quarantines)]
    if change.kind != "tests":
        return parts + unread
    for platform in change.platforms or [""] if change.action in ("disable", "enable") else ():
        tags = tags_of(repo, platform) if platform else repo.platforms.names
        quarantine = in_force(quarantines, test, tags)
        overruled = change.action == "enable" or (
            change.terms and quarantine and quarantine.terms.mode != change.terms.mode
        )
        if quarantine and overruled:
            parts.append(say.still_held(test, platform, tags, quarantine))
    if change.action == "disable" and change.actor != FLAKEWARD:
        parts += _reach(repo, test, change, quarantines)
    return parts + unread


def _reach(repo: Repo, test: Test, change: Change, quarantines: Sequence[Quarantine]) -> list[Part]:
    ids = search.ids_of(repo, test)[:5]
    if not ids:
        return [say.never_seen(test)]
    histories = Histories(repo, repo.now())
    configs = [config for config in histories.configs.values() if any(histories.runs_of(config.id, i) for i in ids)]
    jobs = [config.tags for config in configs]
    seen = sorted(set().union(*jobs))
    if seen and (unseen := tuple(platform for platform in change.platforms if platform not in seen)):
        return [say.never_ran_on(unseen, seen)]
    deciding = [in_force(quarantines, test, tags) for tags in jobs]
    return (
        [say.runs_nowhere()]
        if jobs and all(quarantine and quarantine.terms.mode == "skip" for quarantine in deciding)
        else []
    )
