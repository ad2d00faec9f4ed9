"""Whose test it is: its code owners, its platform's owners, whoever claimed it, and what they have said of it."""

from collections.abc import Iterable, Sequence

import msgspec

from bot.core.context import Repo
from bot.rules import owners
from bot.rules.disables.changes import Actor
from flakeward_ci.identity import Test, place


def key_of(test: Test) -> str:
    return f"{place(test.suite, test.file)} {test.name}"


class Owners:
    def __init__(self, repo: Repo) -> None:
        self._settings = repo.settings
        self._codeowners = repo.fact("codeowners") or ""
        self._paths, self._labels, self._claims = (repo.facts(prefix) for prefix in ("path/", "labels/", "claim/"))
        self._answers: dict[object, bool] = {}

    def of(self, test: Test, platforms: Iterable[str]) -> list[str]:
        by_file = owners.code_owners(self._codeowners, self._paths.get(test.file, test.file))
        by_platform = (owner for name in platforms for owner in self._settings.platform_owners.get(name, ()))
        return list(dict.fromkeys([*by_file, *self._labels.get(test.file, "").splitlines(), *by_platform]))

    def claimed_by(self, test: Test) -> Actor | None:
        claim = self._claims.get(key_of(test)) if self._claims else None
        return msgspec.json.decode(claim, type=Actor) if claim else None

    def claims_of(self, actor: Actor) -> list[str]:
        return [key for key, claim in self._claims.items() if msgspec.json.decode(claim, type=Actor).is_same(actor)]

    def is_owned_by(self, test: Test, platforms: Iterable[str], wanted: Sequence[str]) -> bool:
        # A list asks about thousands of tests, in far fewer files.
        key = test.file, tuple(platforms) if self._settings.platform_owners else (), *wanted
        if (owned := self._answers.get(key)) is None:
            names = {name.lower().lstrip("@") for name in wanted}
            owned = self._answers[key] = any(o.lower().lstrip("@") in names for o in self.of(test, platforms))
        return owned


def set_aside(repo: Repo, test: Test) -> str:
    """Gives "snooze" or "dismiss" if a person has asked to hear no more of the test."""
    if repo.fact(f"dismiss/{key_of(test)}"):
        return "dismiss"
    return "snooze" if (repo.fact(f"snooze/{key_of(test)}") or 0) > repo.now() else ""
