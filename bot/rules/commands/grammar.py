"""The grammar of `X on rocm, win for 3d because …`."""

import re
from typing import NamedTuple

_KEYWORD = re.compile(r" (on|for)(?= |$)", re.IGNORECASE)
_REASON = re.compile(r",? because:? ", re.IGNORECASE)
_SPACES = str.maketrans(dict.fromkeys("\xa0\u2007\u2009\u202f\n\r\t", " ") | dict.fromkeys("\u200b\ufeff\u2060"))
_MOST_SPLITS = 20


class Phrase(NamedTuple):
    """One way to split a command. The clauses are as typed."""

    name: str
    platforms: str | None = None
    duration: str = ""
    reason: str = ""


def tidy(text: str) -> str:
    """Returns the text with pasted line breaks and special spaces made plain, and zero-width characters removed."""
    return text.translate(_SPACES).strip()


def first_word(text: str) -> tuple[str, str]:
    word, _, rest = text.strip().partition(" ")
    return word.lower(), rest.strip()


def phrases(text: str) -> list[Phrase]:
    """Every way to split the text, longest name first, because a name may itself hold " on " or " for "."""
    starts = [keyword.start() for keyword in re.finditer(r"(?= (?:on|for|because:?) )", text + " ", re.IGNORECASE)]
    splits = [_split(text + " ", start) for start in reversed(starts[:_MOST_SPLITS])]
    return [Phrase(text), *(phrase for phrase in splits if phrase)]


def _split(text: str, start: int) -> Phrase | None:
    name = text[:start].strip().removesuffix(",")
    clauses, *reason = _REASON.split(text[start:], maxsplit=1)
    _, *pairs = _KEYWORD.split(clauses)
    keywords = [keyword.lower() for keyword in pairs[::2]]
    if not name or len(set(keywords)) < len(keywords):
        return None
    said = dict(zip(keywords, (value.strip(" ,") for value in pairs[1::2]), strict=True))
    return Phrase(name, said.get("on"), said.get("for", ""), "".join(reason).strip())
