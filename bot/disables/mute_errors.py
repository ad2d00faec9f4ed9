"""Which errors a mute is for."""

from math import inf

from bot.core.context import Repo
from bot.history import search
from bot.rules.disables.quarantine import Quarantine
from flakeward_ci.identity import Test
from storage import reports


def known_errors(repo: Repo, test: Test, before: float = inf) -> tuple[str, ...]:
    """The errors that the test has failed with on trunk: what a mute is for."""
    seen = [s for i in search.ids_of(repo, test)[:50] for s in reports.sightings(repo.db, i, 0, 100, trunk=True)]
    return tuple(dict.fromkeys(s.signature for s in seen if s.signature and not s.excused and s.at < before))[:20]


def with_errors(repo: Repo, quarantine: Quarantine) -> Quarantine:
    """A mute that someone wrote on GitHub names no error. It is for those that the test had failed with by then."""
    if quarantine.errors or quarantine.terms.mode != "mute":
        return quarantine
    cache, key = repo.db.caches["errors before a mute"], (repo.id, quarantine.entry.test, quarantine.issue.disabled_at)
    if (errors := cache.get(key)) is None:
        errors = cache[key] = known_errors(repo, quarantine.entry.test, quarantine.issue.disabled_at)
    return quarantine._replace(errors=errors) if errors else quarantine
