"""Shared, compressed sets of test ids: how passes are stored."""

import hashlib
from collections.abc import Iterable

from pyroaring import AbstractBitMap, BitMap, FrozenBitMap

from storage.database import EACH, Store, each

# An id is a hash of the contents, so this can never be stale, whichever database it was read from.
_cache: dict[int, FrozenBitMap] = {}
_CACHE_BYTES = 200 * 2**20
_cached_bytes = 0


def content_id(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:8], signed=True)


def save(db: Store, tests: AbstractBitMap, at: float, rounds_only: bool = False) -> int:
    # The bytes depend on how a bitmap was built, unless it is optimised first.
    compact = BitMap(tests)
    compact.run_optimize()
    blob = compact.serialize()
    set_id = content_id(blob)
    db.write(
        """INSERT INTO sets VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
           SET rounds_only = rounds_only AND excluded.rounds_only, used_at = max(used_at, excluded.used_at)
           WHERE rounds_only > excluded.rounds_only OR excluded.used_at - used_at > 86400""",
        *(set_id, rounds_only, at, blob),
    )
    return set_id


def load(db: Store, ids: Iterable[int]) -> dict[int, FrozenBitMap]:
    global _cached_bytes
    wanted = set(ids)
    found = {set_id: tests for set_id in wanted if (tests := _cache.get(set_id)) is not None}
    if missing := wanted - found.keys():
        for set_id, blob in db.rows(f"SELECT id, tests FROM sets WHERE id IN {EACH}", each(missing)):
            if _cached_bytes > _CACHE_BYTES:
                _cache.clear()
                _cached_bytes = 0
            found[set_id] = _cache[set_id] = FrozenBitMap.deserialize(blob)
            _cached_bytes += len(blob) + 200
    return found


def get(db: Store, set_id: int) -> BitMap:
    """One set, past the cache: for those that are read once, such as a half-finished round's."""
    return BitMap.deserialize(db.value("SELECT tests FROM sets WHERE id = ?", set_id))
