"""Works out which CI job a typed command is about."""

from difflib import get_close_matches

from msgspec.structs import replace

from bot.core.context import Repo
from bot.disables import lookup
from bot.messages import choices
from bot.messages.parts import Message
from bot.rules import names
from bot.rules.commands.grammar import Phrase, phrases
from bot.rules.commands.intents import Disable, Enable
from bot.rules.disables.listing import Kind
from bot.rules.durations import read_duration
from bot.rules.issue_format.reading import job_name
from flakeward_ci.identity import Selector
from flakeward_ci.job_names import config_name, job_covers
from storage import reports


def _splits(text: str) -> list[Phrase]:
    """Returns the ways to split a command about a job. A job has no platforms, so " on " is part of its name."""
    return [
        phrase._replace(name=job_name(names.unquote(phrase.name)).removeprefix("DISABLED ").removeprefix("UNSTABLE "))
        for phrase in phrases(text)
        if phrase.platforms is None
    ]


def _nearest(typed: str, known: list[str]) -> list[str]:
    holding = [name for name in known if typed.lower() in name.lower()]
    return list(dict.fromkeys([*holding, *get_close_matches(typed[:300], known, n=3)]))


def to_mark(repo: Repo, text: str, kind: Kind) -> Disable | Message:
    listed = [
        quarantine.entry.selector.name
        for quarantine in lookup.all_quarantines(repo)
        if quarantine.issue.kind != "tests"
    ]
    known = [*reports.job_names(repo.db, repo.id), *listed]
    splits = _splits(text)
    seen = [(phrase, job) for phrase in splits for job in known if job_covers(phrase.name, job)]
    phrase = seen[0][0] if seen else splits[-1]
    intent = Disable((Selector(phrase.name),), (), "skip", read_duration(phrase.duration), phrase.reason, kind)
    if not seen:
        offers = [replace(intent, tests=(Selector(name),)) for name in _nearest(phrase.name, known)]
        return choices.which_job(phrase.name, offers, intent)
    # Use the known job's spelling, without its shard: CI compares letter case, and cannot leave out one shard.
    return replace(intent, tests=(Selector(config_name(seen[0][1])[: len(config_name(phrase.name))]),))


def to_enable(repo: Repo, text: str) -> Enable | Message:
    held = [quarantine for quarantine in lookup.all_quarantines(repo) if quarantine.issue.kind != "tests"]
    splits = _splits(text)
    for phrase in splits:
        meant = [
            quarantine
            for quarantine in held
            if phrase.name.lower() in (quarantine.entry.selector.name.lower(), f"#{quarantine.issue.number}")
        ]
        if len({quarantine.issue.kind for quarantine in meant}) == 1:
            return Enable((meant[0].entry.selector,), (), phrase.reason, meant[0].issue.kind)
    typed = splits[-1].name
    near = _nearest(typed, [quarantine.entry.selector.name for quarantine in held])
    covering = [
        quarantine
        for quarantine in held
        if quarantine.entry.selector.name in near or job_covers(quarantine.entry.selector.name, typed)
    ]
    return choices.which_job(
        typed, [Enable((q.entry.selector,), (), splits[-1].reason, q.issue.kind) for q in covering]
    )
