"""Trunk history. A round joins the shards of one configuration on one commit, so few distinct sets hold every pass."""

from pyroaring import AbstractBitMap

from storage import sets
from storage.database import Store

RoundRow = tuple[float, str, float, int, int]  # The commit's time and hash, then its own time, id and set.


def join(
    db: Store, repo_id: int, config_id: int, sha: str, at: float, ran: AbstractBitMap, ran_id: int
) -> tuple[int, bool]:
    """Adds a report's tests to a round, and says whether they had run on this commit before: then it is another."""
    commit_at = _commit_time(db, repo_id, sha, at)
    sql = "SELECT id, ran FROM rounds WHERE config_id = ? AND commit_at = ? AND sha = ? ORDER BY id DESC LIMIT 20"
    again = False
    for round_id, old_id in reversed(db.rows(sql, config_id, commit_at, sha)):
        old = sets.get(db, old_id)
        if not old.intersect(ran):
            new_id = sets.save(db, old | ran, at, rounds_only=True)
            db.write("UPDATE rounds SET ran = ?, at = min(at, ?) WHERE id = ?", new_id, at, round_id)
            _release(db, old_id)
            return round_id, again
        again = True
    return db.insert("INSERT INTO rounds VALUES (NULL, ?, ?, ?, ?, ?)", config_id, commit_at, sha, at, ran_id), again


def leave(db: Store, round_id: int, ran: AbstractBitMap, at: float) -> None:
    if (old_id := db.value("SELECT ran FROM rounds WHERE id = ?", round_id)) is None:
        return
    if rest := sets.get(db, old_id) - ran:
        db.write("UPDATE rounds SET ran = ? WHERE id = ?", sets.save(db, rest, at), round_id)
    else:
        db.write("DELETE FROM rounds WHERE id = ?", round_id)


def _release(db: Store, set_id: int) -> None:
    """Drops a half-finished round's set. Retention finds any other set that nothing uses."""
    unused = "rounds_only AND NOT EXISTS (SELECT 1 FROM rounds WHERE ran = sets.id)"
    db.write(f"DELETE FROM sets WHERE id = ? AND {unused}", set_id)


def _commit_time(db: Store, repo_id: int, sha: str, at: float) -> float:
    first_at: float | None = commit_time(db, repo_id, sha)
    if first_at is not None and first_at <= at:
        return first_at
    db.write("INSERT OR REPLACE INTO commits VALUES (?, ?, ?)", repo_id, sha, at)
    if first_at is not None:
        db.write(
            """UPDATE rounds SET commit_at = ? WHERE commit_at = ? AND sha = ?
               AND config_id IN (SELECT id FROM configurations WHERE repo_id = ?)""",
            *(at, first_at, sha, repo_id),
        )
    return at


def commit_time(db: Store, repo_id: int, sha: str) -> float | None:
    first_at: float | None = db.value("SELECT first_at FROM commits WHERE repo_id = ? AND sha = ?", repo_id, sha)
    return first_at


def latest(db: Store, config_id: int, since: float, limit: int) -> list[RoundRow]:
    """A configuration's newest rounds, oldest commit first."""
    rows = db.rows(
        """SELECT commit_at, sha, at, id, ran FROM rounds WHERE config_id = ? AND commit_at >= ?
           ORDER BY commit_at DESC, sha DESC, at DESC, id DESC LIMIT ?""",
        *(config_id, since, limit),
    )
    return rows[::-1]


def span(db: Store, config_id: int) -> tuple[float, float]:
    """The times of a configuration's first and last commit."""
    end = "(SELECT {}(commit_at) FROM rounds WHERE config_id = ?1)".format
    [(first, last)] = db.rows(f"SELECT {end('min')}, {end('max')}", config_id)
    return first or 0, last or 0


def longest_gap(db: Store, repo_id: int, since: float) -> float:
    """The longest time between two trunk commits."""
    gap = "first_at - lag(first_at) OVER (ORDER BY first_at)"
    gaps = f"SELECT {gap} AS gap FROM commits WHERE repo_id = ? AND first_at >= ?"
    return float(db.value(f"SELECT max(gap) FROM ({gaps})", repo_id, since) or 0)
