"""Gives a name or a path one spelling, whichever machine and run wrote it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

_EXTENSIONS = "[cm]?[jt]sx?|py|rb|php|rs|go|exs?|feature|vue|svelte|dart|lua|bats|java|kt|cs|cpp|rst|txt|md|ya?ml|ipynb"
_FILE_NAME = re.compile(rf"\.(?:{_EXTENSIONS})$")
_STARTS_WITH_WINDOWS_PATH = re.compile(r"^[\w.@-]+(?:\\[\w.@-]+)+\.[cm]?[jt]sx?\b")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
# GitHub checks out to …/repo/repo/, on every operating system.
_CHECKOUT = re.compile(r"/([^/]+)/\1/")
_ADDRESS = re.compile(
    r"(?<=[\w;\]]@)(?!\d{5,6}\b)[0-9a-f]{5,8}(?![\w@-]|\.\w)"  # Java's Gzip@3e0e1046, but not a host.
    r"|(?<= at )0x(?:[0-9a-fA-F]{9,16}\b|[0-9a-fA-F]{6,8}(?=>))"  # Python's <Gzip object at 0x7f3a…>.
    r"|(?<=\w:)0x0000[0-9a-f]{12}\b"  # Ruby's #<Gzip:0x00007f3a…>.
    r"|0xc0[0-9a-f]{8}(?![0-9a-f])"  # A pointer into Go's heap.
    r"|(?<=\$\$Lambda)(?:\$\d+)?/0x[0-9a-f]+"  # A Java lambda's class.
)
# Java writes an address after a class's name, and a commit or a version follows a word in lower case.
_JAVA_OBJECT = re.compile(r"(?:[A-Z][\w$/…]*;?|\$\d+)@$")
# pytest writes a parameter's "e" with a combining accent as e\u0301.
_ESCAPED_MARKS = re.compile(r"(?<!\\)(?:\\x[89a-f][0-9a-f]|[A-Za-z])?(?:\\u(?!00)[0-9a-f]{4})+")


def is_file_name(text: str) -> bool:
    return bool(_FILE_NAME.search(text))


def path_of(suite: str, file: str) -> str:
    """Returns a suite's file. Vitest and Playwright report no file, but name the suite after it."""
    return file or (suite if is_file_name(suite) else "")


def is_absolute(path: str) -> bool:
    return bool(_ABSOLUTE.match(path))


def with_slashes(path: str) -> str:
    return unicodedata.normalize("NFC", path.strip().replace("\\", "/").removeprefix("./"))


def in_checkout(path: str) -> str:
    """The part of an absolute path that is inside a GitHub Actions checkout, or "" if it is elsewhere."""
    checkout = _CHECKOUT.search(path)
    return path[checkout.end() :] if checkout else ""


def clean_path(file: str) -> str:
    """Returns a relative path. An absolute path outside a GitHub Actions checkout is cut to its last two parts."""
    path = with_slashes(file)
    return (in_checkout(path) or "/".join(path.strip("/").split("/")[-2:])) if is_absolute(path) else path


def clean_suite(suite: str, file: str) -> tuple[str, str]:
    """Returns the suite and its file. If the suite is an absolute path, only its file name is kept as the suite."""
    if not is_file_name(suite):  # A backslash in any other suite is part of a PHP namespace.
        return unicodedata.normalize("NFC", suite), file
    path = with_slashes(suite)
    return (path.rpartition("/")[2], file or path) if is_absolute(path) else (path, file)


def may_need_cleaning(names: Iterable[str]) -> bool:
    """Whether `clean_name` could change any of these names. It is too slow to call on every test."""
    text = "".join(names)
    return "@" in text or "0x" in text or "\\" in text or not text.isascii()


def clean_name(name: str) -> str:
    """The name in one Unicode form, and with "…" for each address of an object, which differs on every run."""
    name = unicodedata.normalize("NFC", name)

    def hidden(address: re.Match[str]) -> str:
        before = name[max(address.start() - 200, 0) : address.start()]
        return "…" if not before.endswith("@") or _JAVA_OBJECT.search(before) else address[0]

    cleaned = _STARTS_WITH_WINDOWS_PATH.sub(lambda path: with_slashes(path[0]), _ADDRESS.sub(hidden, name))
    return _ESCAPED_MARKS.sub(_composed, cleaned)


def _composed(escaped: re.Match[str]) -> str:
    letters = escaped[0].encode().decode("unicode_escape")
    return unicodedata.normalize("NFC", letters).encode("unicode_escape").decode()
