"""Messages that the bot has sent to Slack, or is about to."""

from collections.abc import Mapping

from storage.database import Store


def save(db: Store, token: str, repo_id: int, subject: str, at: float, doc: bytes) -> None:
    sql = "INSERT INTO posts VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET doc = excluded.doc"
    db.write(sql, token, repo_id, subject, at, doc)


def get(db: Store, token: str) -> bytes | None:
    doc: bytes | None = db.value("SELECT doc FROM posts WHERE token = ?", token)
    return doc


def newest_about(db: Store, repo_id: int, subject: str, since: float) -> str | None:
    token: str | None = db.value(
        """SELECT token FROM posts WHERE repo_id = ? AND subject = ? AND subject != '' AND at >= ?
           ORDER BY at DESC LIMIT 1""",
        *(repo_id, subject, since),
    )
    return token


def on_topic(db: Store, repo_id: int, topic: str, since: float) -> str | None:
    sql = "SELECT token FROM topics WHERE repo_id = ? AND topic = ? AND at > ?"
    token: str | None = db.value(sql, repo_id, topic, since)
    return token


def set_topic(db: Store, repo_id: int, topic: str, token: str, at: float) -> None:
    db.write("INSERT OR REPLACE INTO topics VALUES (?, ?, ?, ?)", repo_id, topic, token, at)


def told_in_digests(db: Store, repo_id: int, channel: str) -> dict[str, str]:
    """What this channel's digests have said, so that they say each thing once."""
    return dict(db.rows("SELECT item, value FROM digest_items WHERE repo_id = ? AND channel = ?", repo_id, channel))


def add_told(db: Store, repo_id: int, channel: str, items: Mapping[str, str]) -> None:
    rows = [(repo_id, channel, *item) for item in items.items()]
    db.write_many("INSERT OR REPLACE INTO digest_items VALUES (?, ?, ?, ?)", rows)
