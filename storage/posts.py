"""Messages that the bot has sent to Slack, or is about to."""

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
