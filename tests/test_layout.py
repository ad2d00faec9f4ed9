"""import-linter checks the order of the subjects. This checks what each one may take from another."""

import ast
import importlib
from pathlib import Path

import pytest

BOT = Path(__file__).parent.parent / "bot"
SUBJECTS = ["core", "history", "ingest", "disables", "automation", "views", "pulls", "commands"]


def modules_taken_from(subject):
    for file in (file for file in BOT.rglob("*.py") if not file.is_relative_to(BOT / subject)):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and (parts := node.module.split("."))[:2] == ["bot", subject]:
                yield from parts[2:3] or [alias.name for alias in node.names]


@pytest.mark.parametrize("subject", SUBJECTS)
def test_a_subject_exports_just_the_modules_that_others_use(subject):
    assert sorted(set(modules_taken_from(subject))) == importlib.import_module(f"bot.{subject}").__all__
