"""Issues from before flakeward, by people without write access. They count once a maintainer vouches for them."""

from bot.messages import changes as say
from bot.messages import lists
from bot.messages.lists import Page
from bot.messages.parts import Message
from bot.rules import disables
from bot.rules.changes import Actor, Change
from bot.rules.disables import Edit, Issue
from bot.rules.intents import Confirm
from bot.usecases import posts, register
from bot.usecases.context import Repo
from bot.usecases.tasks import TendIssue, enqueue
from flakeward_ci.refusal import Refused


def _waits(issue: Issue) -> bool:
    return issue.open and issue.standing == "unconfirmed" and bool(issue.written.entries)


def waiting(repo: Repo, page: Page) -> Message:
    return lists.unconfirmed([(i, i.written.fingerprint) for i in register.live(repo) if _waits(i)], page)


def ask_channel(repo: Repo) -> None:
    if any(map(_waits, register.live(repo))):
        posts.announce(repo, waiting(repo, Page("confirm", 1)))


def confirm(repo: Repo, actor: Actor, intent: Confirm) -> Message:
    steps: list[tuple[int, Edit]] = []
    for issue_id, fingerprint in intent.issues:
        issue = register.by_id(repo, issue_id)
        if _waits(issue) and issue.written.fingerprint == fingerprint:
            steps += [(issue_id, edit) for edit in disables.differences(issue.listing, issue.written)]
            issue.standing, issue.confirmed, issue.changed_at = "trusted", fingerprint, repo.now()
            issue.listing = issue.granted = issue.written
            register.save(repo, issue)
            enqueue(repo, TendIssue(repo.id, issue_id))
    if not steps:
        raise Refused("That has been edited, closed or confirmed since. List the waiting issues again.")
    tests = tuple(edit.test for _, edit in steps)
    change = register.record(repo, Change(repo.now(), actor, "confirm", "", issue.kind, tests, steps=tuple(steps)))
    posts.announce(repo, told := say.changed(change, []))
    return told
