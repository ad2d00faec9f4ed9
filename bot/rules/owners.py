"""Who owns a test."""

import re
from functools import lru_cache

from codeowners import CodeOwners

_OWNER_LINE = re.compile(r"^# Owner\(s\): *\[(.*)\]", re.MULTILINE)
_HANDLE = re.compile(r"@[\w-]+(/[\w.-]+)?")
_LABEL_LENGTH = 50


def owner_labels(source: str) -> list[str]:
    """The labels in a test file's `# Owner(s): ["module: x"]` line."""
    found = _OWNER_LINE.search(source)
    labels = re.findall(r"""["']([^"']+)["']""", found[1]) if found else []
    return [label for label in labels if len(label) <= _LABEL_LENGTH and label != "module: unknown"]


@lru_cache(maxsize=8)
def _rules(codeowners: str) -> CodeOwners:
    # GitHub skips lines with the gitignore syntax that it does not support.
    lines = [re.sub(r"\s#.*", "", line) for line in codeowners.splitlines()]
    return CodeOwners("\n".join(line for line in lines if not re.match(r"\s*(!|\\#|\S*\[)", line)))


@lru_cache(maxsize=65536)
def code_owners(codeowners: str, path: str) -> tuple[str, ...]:
    return tuple(owner for _, owner in _rules(codeowners).of(path)) if codeowners and path else ()


def mentionable(owners: list[str]) -> list[str]:
    """Returns the owners that are GitHub handles, without repeats. An email address cannot be mentioned."""
    return [owner for owner in dict.fromkeys(owners) if _HANDLE.fullmatch(owner)]
