"""Claim, Snooze and Not flaky."""

import msgspec

from bot.core import posts
from bot.core.context import Repo
from bot.disables import changing, issue_store
from bot.history.ownership import Owners, key_of, set_aside
from bot.messages import changes as say
from bot.messages.parts import Message
from bot.rules.commands.intents import Triage
from bot.rules.disables import plans
from bot.rules.disables.changes import Actor, Change
from bot.rules.durations import SNOOZE
from flakeward_ci.refusal import Refused


def triage(repo: Repo, actor: Actor, intent: Triage) -> Message:
    test, action = intent.test, intent.action
    claimer = Owners(repo).claimed_by(test)
    if action == "claim" and claimer and not intent.takes_over and not claimer.is_same(actor):
        return say.already_claimed(test, claimer)
    if (action == "claim" and claimer and claimer.is_same(actor)) or (
        action != "claim" and action == set_aside(repo, test)
    ):
        raise Refused("That has already been done.")
    value = {"claim": msgspec.json.encode(actor), "snooze": repo.now() + SNOOZE, "dismiss": True}[action]
    repo.remember(f"{action}/{key_of(test)}", value)
    change = Change(repo.now(), actor, action, tests=(test,), overrules=action == "dismiss" or None)
    # A test that is not flaky is really failing, so flakeward's own mute must not hide it.
    automatic = [
        quarantine.issue
        for quarantine in issue_store.quarantines_on(repo, test)
        if quarantine.terms.automatic and action == "dismiss"
    ]
    if steps := plans.plan_enable(automatic, test, (), repo.platforms.names):
        return changing.commit(repo, change, steps)
    posts.announce(repo, told := say.changed(issue_store.record(repo, change), []), test, loud=False)
    return told
