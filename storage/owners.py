"""What the repository's files say about who owns a test."""

from collections.abc import Sequence
from typing import NamedTuple

from storage.database import Store


class TestFile(NamedTuple):
    path: str  # Where GitHub has it. PyTorch's reports give paths from its test folder.
    labels: Sequence[str]  # From its `# Owner(s):` line.


def codeowners(db: Store, repo_id: int) -> str:
    return str(db.value("SELECT text FROM codeowners WHERE repo_id = ?", repo_id) or "")


def set_codeowners(db: Store, repo_id: int, text: str) -> None:
    db.write("INSERT OR REPLACE INTO codeowners VALUES (?, ?)", repo_id, text)


def test_files(db: Store, repo_id: int) -> dict[str, TestFile]:
    rows = db.rows("SELECT file, path, labels FROM test_files WHERE repo_id = ?", repo_id)
    return {file: TestFile(path, labels.splitlines()) for file, path, labels in rows}


def set_test_file(db: Store, repo_id: int, file: str, found: TestFile) -> None:
    sql = "INSERT OR REPLACE INTO test_files VALUES (?, ?, ?, ?)"
    db.write(sql, repo_id, file, found.path, "\n".join(found.labels))
