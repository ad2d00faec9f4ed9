"""The index that finds tests by the words in their names and suites."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pyroaring import BitMap

from storage.database import EACH, Store, each

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\x00-\x7f]+")
ALL = ""  # Every test is indexed under this word.


def words_of(text: str) -> list[str]:
    return " ".join(_WORD.findall(text)).lower().split()


def add(db: Store, repo_id: int, ids_by_word: Mapping[str, Iterable[int]]) -> None:
    rows = []
    for word, ids in ids_by_word.items():
        tests = with_words(db, repo_id, [word]) | BitMap(ids)
        tests.run_optimize()
        rows.append((repo_id, word, tests.serialize()))
    if rows:
        db.write_many("INSERT INTO words VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET tests = excluded.tests", rows)


def everything(db: Store, repo_id: int) -> BitMap:
    return with_words(db, repo_id, [ALL])


def with_words(db: Store, repo_id: int, words: Iterable[str]) -> BitMap:
    """Tests that hold any of the words."""
    blobs = db.column(f"SELECT tests FROM words WHERE repo_id = ? AND word IN {EACH}", repo_id, each(words))
    return BitMap().union(*map(BitMap.deserialize, blobs))


@dataclass
class _Vocabulary:
    newest_row: int | None = None
    words: list[str] = field(default_factory=list)


def vocabulary(db: Store, repo_id: int) -> list[str]:
    cache, newest = db.cache(_Vocabulary, repo_id), db.value("SELECT max(rowid) FROM words")
    if cache.newest_row != newest:
        cache.words = db.column("SELECT word FROM words WHERE repo_id = ? AND word != ''", repo_id)
        cache.newest_row = newest
    return cache.words
