"""What makes a test the same test, however a runner or a person writes it."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

# GitHub checks out to …/repo/repo/, on every operating system.
_CHECKOUT = re.compile(r"/([^/]+)/\1/")
_PYTHON_TEST_MODULE = re.compile(r"test_[\w-]*")


class Test(NamedTuple):
    name: str
    suite: str = ""
    file: str = ""

    @property
    def label(self) -> str:
        """The test as PyTorch's issues and lists write it."""
        if not self.suite:
            return self.name
        return f"{self.name} ({'' if '.' in self.suite else '__main__.'}{self.suite})"

    @property
    def family(self) -> str:
        """The name without its parameters."""
        return self.name.partition("[")[0] or self.name

    def covers(self, other: Test) -> bool:
        """Whether disabling this test disables the other. What is not known does not narrow."""
        return self.name in (other.name, other.family) and self._shares_suite(other)

    def same(self, other: Test) -> bool:
        return self.name == other.name and self._shares_suite(other)

    def _shares_suite(self, other: Test) -> bool:
        if not (self.suite and other.suite):
            return True
        if self.file and other.file:
            return place(self.suite, self.file) == place(other.suite, other.file)
        if "." in self.suite and "." in other.suite:
            shorter, longer = sorted((self.suite, other.suite), key=len)
            return f".{longer}".endswith(f".{shorter}")
        return last_part(self.suite) == last_part(other.suite)


def last_part(suite: str) -> str:
    return suite.rpartition(".")[2]


@lru_cache(maxsize=65536)
def place(suite: str, file: str) -> str:
    """A dotted path to the suite, equal for all ways to split it into file and class."""
    if not file:
        return suite
    module = _dotted(file)
    whole = module if last_part(module) == suite else f"{module}.{suite}"
    # PyTorch reports a file both from the repository's root and from its test folder.
    return whole.removeprefix("test.")


def _dotted(file: str) -> str:
    return file.removesuffix(".py").replace("/", ".")


def clean_path(file: str) -> str:
    """A path that is equal on every runner."""
    path = file.strip().replace("\\", "/").removeprefix("./")
    if not re.match(r"/|[A-Za-z]:/", path):
        return path
    checkout = _CHECKOUT.search(path)
    return path[checkout.end() :] if checkout else "/".join(path.strip("/").split("/")[-2:])


def is_python(classname: str, file: str) -> bool:
    if file:
        return file.endswith(".py")
    return "/" not in classname and any(map(_PYTHON_TEST_MODULE.fullmatch, classname.split(".")))


def locate_python(classname: str, file: str) -> tuple[str, str]:
    """The suite and file in a dotted Python path such as `tests.test_a.TestOuter.TestInner`."""
    parts = classname.removeprefix("__main__.").split(".")
    module_length = len(parts)
    while module_length and parts[module_length - 1].lstrip("_")[:1].isupper():
        module_length -= 1
    # The file attribute names where the code is defined, which for an inherited test is another file.
    if file and f"{classname}.".startswith(f"{_dotted(file)}."):
        module_length = _dotted(file).count(".") + 1
    elif module_length:
        file = "/".join(parts[:module_length]) + ".py"
    return ".".join(parts[module_length:]) or parts[-1], file


def from_node_id(node_id: str) -> Test:
    """The test in a pytest node id, `dir/test_a.py::Suite::test_x[param]`."""
    address, bracket, parameters = node_id.partition("[")
    path, *classes, name = address.split("::") if "::" in address else ("", address)
    file = clean_path(path)
    return Test(name + bracket + parameters, ".".join(classes) or last_part(_dotted(file)), file)
