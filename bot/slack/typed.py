"""Undoes what Slack does to typed text."""

import re
from collections.abc import Iterator

_ANGLED = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


def as_typed(text: str) -> str:
    """Slack wraps links and mentions in `<…>`, takes `a.py` for an address, and escapes `& < >`."""
    return _ANGLED.sub(_unwrap, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _unwrap(found: re.Match[str]) -> str:
    target, label = found[1], found[2]
    if re.match(r"[@#][A-Z0-9]+$|!", target):
        return target[0].replace("!", "@") + label.lstrip("@") if label else target.replace("!", "@")
    if not re.match(r"https?://|mailto:|tel:", target):
        return found[0]
    # A labelled link to GitHub is meant as the link. Any other was made by Slack from the label.
    return label if label and not re.search(r"/(issues|pull|runs)/\d", target) else target


def texts_in(item: object) -> Iterator[str]:
    """All the text of a message: a CI bot may put a test's name in a block or an attachment."""
    if isinstance(item, dict):
        yield from (
            value for key, value in item.items() if key in ("text", "title", "value") and isinstance(value, str)
        )
        item = list(item.values())
    for child in item if isinstance(item, list) else ():
        yield from texts_in(child)
