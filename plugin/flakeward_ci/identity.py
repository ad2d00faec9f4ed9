"""Which test this is.

A `Test` is one that ran, and two are the same if they are equal. A `Selector` is what a person or an issue wrote, and
it matches any number of tests. `Selector.matches` is the only comparison between the two.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from .spelling import clean_name, clean_path, clean_suite, is_absolute, is_file_name

COLLECTION = "(collection)"  # The plugin's name for a file that fails to load, which no disable excuses.
SET_UP = "(set-up)"  # The name given to a failure that a runner reports for a class, with no name.
IN_FULL = ("suite", "file")  # See `Selector.matches`.
_SET_UP_NAMES = re.compile(
    r"(?:(?:.* > )?\(set-up\)|initializationError|executionError|classMethod|TestMain)$"
    r"|(?:setUp|tearDown)(?:Class|Module)\b"
    r'|(?:.* )?"(?:before|after) (?:each|all)" hook\b'
)
_HOOK_FOR = re.compile(r'" hook(?:: .*?)? for "(.*)"$')
_GO_SUBTEST = re.compile(r"((?:Test|Benchmark|Fuzz|Example)\w*)/")
# Go writes a space as "_", so these show a slash inside one subtest's name, as in "GET /v1".
_OWN_SLASH = re.compile(r"[_/]/")


class Test(NamedTuple):
    name: str
    suite: str = ""
    file: str = ""  # From the repository's root, where that is known.
    local: str = ""  # The path as the runner gave it, if that differs: from the runner's folder, or absolute.

    @property
    def selector(self) -> Selector:
        return Selector(self.name, self.suite, self.file)

    @property
    def label(self) -> str:
        return self.selector.label


class Selector(NamedTuple):
    """A description of tests. An empty suite or file matches any; an empty name means the whole class or file."""

    name: str
    suite: str = ""
    file: str = ""

    @property
    def label(self) -> str:
        """The selector as an issue's title writes it. For a single test, that is PyTorch's form."""
        if not self.name and self.file:
            return "::".join([self.file, *filter(None, self.suite.split("."))])
        if not self.suite:
            return self.name
        return f"{self.name or '*'} ({'' if '.' in self.suite else '__main__.'}{self.suite})"

    def matches(self, test: Test, exact: Collection[str] = ()) -> bool:
        """Whether disabling this disables the test, which may be one of its parameters or subtests.

        People shorten a suite, and an older issue gives a path from the runner's folder, so both match loosely. `exact`
        names the fields, "suite" and "file", that are known to be spelled in full, and so match nothing else.
        """
        name, suite, file = cleaned(self)
        if not name:
            return test.name != COLLECTION and not _is_load_failure(test) and _is_inside(test, suite, file, exact)
        if name not in (test.name, family(test.name)) and not is_subtest(test.name, name):
            return False
        if not (suite and test.suite):
            return True
        if file and test.file:
            if gives_only_a_file(suite, file) and "suite" not in exact:
                return file in _paths(test, file, exact)
            return any(place(suite, file) == place(test.suite, path) for path in _paths(test, file, exact))
        return _is_suite(suite, test.suite, exact)


@lru_cache(maxsize=65536)
def cleaned(selector: Selector) -> Selector:
    """The selector, spelled as a report's tests are. An issue keeps the spelling that its author used."""
    suite, file = clean_suite(selector.suite, selector.file)
    return Selector(clean_name(selector.name), suite, clean_path(file))


def family(name: str) -> str:
    """The name without its parameters."""
    return name.partition("[")[0] or name


def stem(name: str) -> str:
    """The name without parameters or subtests. A selector's name has the same stem as each test that it matches."""
    subtest = _GO_SUBTEST.match(name)
    return subtest[1] if subtest else family(name)


def stems(selectors: Iterable[Selector]) -> set[str]:
    return {stem(cleaned(selector).name) for selector in selectors}


def stand_in_id(name: str) -> int:
    """Returns a key for a job, or for a test that was never reported. It is negative, unlike every real test id."""
    return -1 - zlib.crc32(name.encode(errors="replace"))


def gives_only_a_file(suite: str, file: str) -> bool:
    """`cart.test.js::adds` names no suite, but is read as a pytest id, and so gets its path as one."""
    return suite == dotted(file) and not file.endswith(".py")


def is_subtest(name: str, parent: str) -> bool:
    return name.startswith(f"{parent}/") and bool(_GO_SUBTEST.match(name)) and not _OWN_SLASH.search(parent)


def is_set_up(name: str) -> bool:
    """Whether a runner uses this name for a failure in set-up or teardown, which it never reports as a pass."""
    return bool(_SET_UP_NAMES.match(name))


def suites_set_up_by(set_up: Test) -> set[str]:
    """The suites, in the same file, whose tests show that this set-up ran. Mocha's suite is the test's own title."""
    return {set_up.suite, *_HOOK_FOR.findall(set_up.name)}


def _paths(test: Test, file: str, exact: Collection[str]) -> list[str]:
    """Returns the test's paths that a selector's file may be compared with."""
    if is_absolute(test.local):
        return [test.file, file] if test.local.endswith(f"/{file}") else [test.file]
    return [test.file, test.local] if test.local and "file" not in exact else [test.file]


def _is_suite(written: str, suite: str, exact: Collection[str]) -> bool:
    # The dots in cart.spec.ts or example.com/shop separate no packages.
    if "suite" in exact or any("/" in text or is_file_name(text) for text in (written, suite)):
        return written == suite
    if "." in written and "." in suite:
        shorter, longer = sorted((written, suite), key=len)
        return f".{longer}".endswith(f".{shorter}")
    return last_part(written) == last_part(suite)


def _is_load_failure(test: Test) -> bool:
    """Vitest reports a file that does not load as a test that is named after it."""
    return test.name == test.suite and test.name.endswith(("js", "jsx", "ts", "tsx")) and is_file_name(test.name)


def _is_inside(test: Test, suite: str, file: str, exact: Collection[str]) -> bool:
    if file:
        paths = _paths(test, file, exact) if test.file else [test.suite]
        if not any(place("", file) == place("", path) for path in paths):
            return False
    # A nested class is part of the outer one. Python writes it after a dot, and Java after a dollar sign.
    if not suite or (test.suite.startswith(f"{suite}.") and not is_file_name(test.suite)):
        return bool(file or suite)
    outer_classes = accumulate(test.suite.split("$"), "{}${}".format)
    return any(suite == outer if file else _is_suite(suite, outer, exact) for outer in outer_classes)


def last_part(suite: str) -> str:
    return suite.rpartition(".")[2]


def module_of(file: str) -> str:
    """Returns the module's own name, which is the suite of a Python test that has no class."""
    return last_part(dotted(file))


def dotted(file: str) -> str:
    return file.removesuffix(".py").replace("/", ".")


@lru_cache(maxsize=65536)
def place(suite: str, file: str) -> str:
    """Returns a dotted path to the suite, such as `tests.test_a.TestA`, however it is split into file and class."""
    if not file:
        return suite
    module = dotted(file)
    whole = module if last_part(module) == suite else f"{module}.{suite}"
    # PyTorch reports a file both from the repository's root and from its test folder.
    return whole.removeprefix("test.")
