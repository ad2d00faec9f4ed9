"""Handles the Claim, Snooze and Not flaky buttons."""

from bot.core import audit, posts
from bot.core.context import Repo
from bot.disables import changing, lookup
from bot.history import marks
from bot.history.selecting import selected, thread_of
from bot.messages import changes as say
from bot.messages.parts import Message
from bot.rules.commands.intents import Triage
from bot.rules.disables.changes import Actor, Change
from bot.rules.durations import SNOOZE
from flakeward_ci.refusal import Refused


def triage(repo: Repo, actor: Actor, intent: Triage) -> Message:
    test, action = intent.test, intent.action
    selection = selected(repo, test)
    claimer = marks.claimed_by(repo, selection.keys) if action == "claim" else None
    if claimer and not intent.takes_over and not claimer.is_same(actor):
        return say.already_claimed(test, claimer)
    if (claimer and claimer.is_same(actor)) or action == marks.set_aside(repo, selection.keys):
        raise Refused("That has already been done.")
    marks.put(repo, action, selection.keys, marks.Mark(repo.now() + SNOOZE if action == "snooze" else None, actor))
    change = Change(repo.now(), actor, action, tests=(test,), overrules=action == "dismiss" or None)
    # A test that is not flaky is really failing, so flakeward's own mute must not hide it.
    automatic = [q.issue for q in lookup.quarantines_on(repo, selection) if q.terms.automatic and action == "dismiss"]
    if steps := lookup.planner(repo, [test])._replace(issues=automatic).enable(test, ()):
        return changing.commit(repo, change, steps)
    told = say.changed(audit.record(repo, change), [])
    posts.announce(repo, told, thread_of(repo, change.tests), loud=False)
    return told
