"""Issues from before flakeward, by people without write access, disable nothing until a maintainer confirms them."""

from bot.core import audit, posts
from bot.core.context import Repo
from bot.core.tasks import TendIssue, enqueue
from bot.disables import issue_store
from bot.messages import changes as say
from bot.messages import lists
from bot.messages.lists import Page
from bot.messages.parts import Message
from bot.rules.commands.intents import Confirm
from bot.rules.disables import listing
from bot.rules.disables.changes import Actor, Change
from bot.rules.disables.issue import Issue
from bot.rules.disables.listing import Edit
from flakeward_ci.refusal import Refused


def _waits(issue: Issue) -> bool:
    return issue.github.open and issue.github.standing == "unconfirmed" and bool(issue.github.written.entries)


def waiting(repo: Repo, page: Page) -> Message:
    return lists.unconfirmed([(i, i.github.written.fingerprint) for i in issue_store.live(repo) if _waits(i)], page)


def ask_channel(repo: Repo) -> None:
    if any(map(_waits, issue_store.live(repo))):
        posts.announce(repo, waiting(repo, Page("confirm", 1)))


def confirm(repo: Repo, actor: Actor, intent: Confirm) -> Message:
    steps: list[tuple[int, Edit]] = []
    for issue_id, fingerprint in intent.issues:
        issue = issue_store.by_id(repo, issue_id)
        if _waits(issue) and issue.github.written.fingerprint == fingerprint:
            steps += [(issue_id, edit) for edit in listing.differences(issue.listing, issue.github.written)]
            issue_store.save(repo, issue.confirmed(repo.now()))
            enqueue(repo, TendIssue(repo.id, issue_id))
    if not steps:
        raise Refused("That has been edited, closed or confirmed since. List the waiting issues again.")
    tests = tuple(edit.selector for _, edit in steps)
    change = audit.record(repo, Change(repo.now(), actor, "confirm", "", issue.kind, tests, steps=tuple(steps)))
    posts.announce(repo, told := say.changed(change, []))
    return told
