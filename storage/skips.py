"""What each configuration skips, with the reasons."""

from typing import NamedTuple

from pyroaring import BitMap

from storage.database import Store


class SkipRow(NamedTuple):
    config_id: int
    reason: str
    since: float
    tests: BitMap


def of_config(db: Store, config_id: int) -> list[SkipRow]:
    rows = db.rows("SELECT reason, since, tests FROM skips WHERE config_id = ?", config_id)
    return [SkipRow(config_id, reason, since, BitMap.deserialize(tests)) for reason, since, tests in rows]


def save(db: Store, row: SkipRow) -> None:
    if row.tests:
        db.write("INSERT OR REPLACE INTO skips VALUES (?, ?, ?, ?)", *row[:3], row.tests.serialize())
    else:
        db.write("DELETE FROM skips WHERE (config_id, reason, since) = (?, ?, ?)", *row[:3])
