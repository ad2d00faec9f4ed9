"""Finds a test's owners: its file's code owners and owner labels, and its platform's owners."""

from collections.abc import Iterable, Sequence

from bot.core.context import Repo
from bot.rules.owners import code_owners
from storage import owners
from storage.owners import TestFile


class Owners:
    def __init__(self, repo: Repo) -> None:
        self._settings = repo.settings
        self._codeowners, self._files = owners.codeowners(repo.db, repo.id), owners.test_files(repo.db, repo.id)
        self._answers: dict[object, bool] = {}

    def of(self, file: str, platforms: Iterable[str]) -> list[str]:
        path, labels = self._files.get(file, TestFile(file, ()))
        by_platform = (owner for name in platforms for owner in self._settings.platform_owners.get(name, ()))
        return list(dict.fromkeys([*code_owners(self._codeowners, path), *labels, *by_platform]))

    def is_owned_by(self, file: str, platforms: Iterable[str], wanted: Sequence[str]) -> bool:
        # Answers are cached by file, because a list asks about thousands of tests in far fewer files.
        key = file, tuple(platforms) if self._settings.platform_owners else (), *wanted
        if (owned := self._answers.get(key)) is None:
            names = {name.lower().lstrip("@") for name in wanted}
            owned = self._answers[key] = any(o.lower().lstrip("@") in names for o in self.of(file, platforms))
        return owned
