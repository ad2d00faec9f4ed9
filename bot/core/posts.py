"""Messages on their way to Slack. They are kept, so that they can be updated and their buttons trusted."""

import secrets

import msgspec
from msgspec import Struct

from bot.core.context import Repo
from bot.core.tasks import Deliver, enqueue
from bot.messages.parts import Message
from bot.rules.durations import DAY
from storage import posts
from storage.database import Store

_THREAD_LIFE = 14 * DAY


class Post(Struct, omit_defaults=True):
    repo_id: int
    message: Message
    token: str = msgspec.field(default_factory=lambda: secrets.token_hex(12))
    subject: str = ""
    at: float = 0  # When its buttons were last made, to tell whether they are stale.
    # For a post in a channel:
    channel: str = ""
    ts: str = ""
    parent: str = ""
    broadcast: bool = False
    maybe_sent_at: float | None = None
    # For a post to one person:
    user: str = ""
    response_url: str = ""
    replaces: bool = False
    home: bool = False


def save(repo: Repo, post: Post) -> Post:
    post.at = post.at or repo.now()
    posts.save(repo.db, post.token, repo.id, post.subject, repo.now(), msgspec.json.encode(post))
    return post


def load(db: Store, token: str) -> Post | None:
    doc = posts.get(db, token)
    return msgspec.json.decode(doc, type=Post) if doc else None


def amend(repo: Repo, token: str, **fields: object) -> Post:
    """Changes some fields of the post as it is stored now, since another thread may have changed others."""
    with repo.db.transaction():
        post = msgspec.json.decode(posts.get(repo.db, token) or b"", type=Post)
        return save(repo, msgspec.structs.replace(post, **fields))


def announce(repo: Repo, message: Message, about: int | None = None, channel: str = "", loud: bool = True) -> str:
    """Queues a message for the channel, and returns the post's token, or "" if there is no channel.

    `about` is a test's key. If that test has a recent thread, the message goes there, and `loud` shows it in the
    channel as well.
    """
    if not (channel or repo.settings.channel):
        return ""
    subject = str(about or "")
    parent = posts.newest_about(repo.db, repo.id, subject, repo.now() - _THREAD_LIFE) or ""
    post = Post(repo.id, message, channel=channel or repo.settings.channel, parent=parent, broadcast=loud)
    post.subject = "" if parent else subject
    enqueue(repo, Deliver(repo.id, save(repo, post).token))
    return post.token


def current(repo: Repo, topic: str, within: float) -> Post | None:
    """Returns the post on this topic, or None if the topic has had no news in the last `within` seconds."""
    token = posts.on_topic(repo.db, repo.id, topic, repo.now() - within) if within else None
    return load(repo.db, token) if token else None


def keep_told(repo: Repo, topic: str, within: float, message: Message, about: int | None = None) -> None:
    """Updates the topic's post if it had news in the last `within` seconds, and otherwise starts a new post."""
    if post := current(repo, topic, within):
        if post.message != message:
            refresh(repo, amend(repo, post.token, message=message, at=repo.now()).token)
        token = post.token
    else:
        token = announce(repo, message, about)
    posts.set_topic(repo.db, repo.id, topic, token, repo.now())


def refresh(repo: Repo, token: str) -> None:
    if token:
        enqueue(repo, Deliver(repo.id, token))
