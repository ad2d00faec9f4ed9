"""Finds the test in the names that Python's runners write: node ids and dotted class names."""

from __future__ import annotations

import re

from .identity import Test, dotted, module_of
from .spelling import clean_name, clean_path

_TEST_MODULE = re.compile(r"test_[\w-]*")
# pytest also collects doctests, notebooks and YAML. Their class name keeps the file's extension.
_OTHER_FILE = re.compile(r"(.+)\.(rst|txt|md|ya?ml|ipynb)")


def is_python(classname: str, file: str) -> bool:
    if file:
        return file.endswith(".py")
    return "/" not in classname and any(map(_TEST_MODULE.fullmatch, classname.split(".")))


def locate_python(classname: str, file: str) -> tuple[str, str]:
    """The suite and file in a dotted Python path such as `tests.test_a.TestOuter.TestInner`."""
    if not file.endswith(".py") and (other := _OTHER_FILE.fullmatch(classname)):
        return classname, file or f"{other[1].replace('.', '/')}.{other[2]}"
    parts = classname.removeprefix("__main__.").split(".")
    module_length = len(parts)
    while module_length and parts[module_length - 1].lstrip("_")[:1].isupper():
        module_length -= 1
    # The file attribute names where the code is defined, which for an inherited test is another file.
    if file and f"{classname}.".startswith(f"{dotted(file)}."):
        module_length = dotted(file).count(".") + 1
    elif module_length:
        file = "/".join(parts[:module_length]) + ".py"
    return ".".join(parts[module_length:]) or parts[-1], file


def split_node_id(node_id: str) -> tuple[str, str]:
    """Returns the file with its classes, and the name. A parameter may hold "::", and a folder may hold a bracket."""
    bracket = node_id.find("[", max(node_id.find("::"), 0))
    parent = node_id[: bracket if bracket >= 0 else None].rpartition("::")[0]
    return parent, node_id[len(parent) + 2 :] if parent else node_id


def from_node_id(node_id: str) -> Test:
    """The test in a pytest node id, `dir/test_a.py::Suite::test_x[param]`."""
    parent, name = split_node_id(node_id)
    path, *classes = parent.split("::")
    file = clean_path(path)
    if file and not file.endswith(".py"):
        classes = [dotted(file), *classes]
    return Test(clean_name(name), ".".join(classes) or module_of(file), file)
