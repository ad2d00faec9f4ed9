"""Works out the suite and the file of a report's test cases."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import islice

from ..origin import Origin
from ..python_names import is_python, locate_python
from ..spelling import clean_path, clean_suite, in_checkout, is_absolute, path_of, with_slashes
from .results import Suite
from .scan import Document, Group, SuiteElement
from .writing import BY_THE_GATE

_TIMESTAMP = re.compile(r"[-_ ]?(\d{14}|\d{4}-\d\d-\d\d[T _]\d\d[:-]\d\d\S*)$")
_SAMPLED_GROUPS = 5


def locate(document: Document, element: SuiteElement, group: Group, origin: Origin) -> tuple[Suite, bool]:
    """Returns the suite of a group of cases, and whether a Python runner wrote them."""
    if document.root.get("name") == BY_THE_GATE:
        known = element.attributes
        return Suite(group[0] or "", group[1] or "", known.get("local", ""), known.get("rooted") == "True"), False
    suite_name = element.path[-1] if element.path else ""
    by_pytest = suite_name == "pytest" or document.root.get("name") == "pytest tests"
    return _locate(group[0] or "", group[1] or element.attributes.get("file", ""), suite_name, by_pytest, origin)


def some_paths(document: Document) -> tuple[str, ...]:
    """A few of the files that the report names, from which `checkout.discover` can tell where it ran."""
    groups = islice(((element, group) for element in document.suites for group in element.names), _SAMPLED_GROUPS)
    suites = (locate(document, *pair, Origin())[0] for pair in groups)
    return tuple(
        {
            path: None
            for suite in suites
            if not suite.rooted and (path := suite.local or path_of(suite.name, suite.file))
        }
    )


@lru_cache(maxsize=65536)
def _locate(classname: str, given: str, suite_name: str, by_pytest: bool, origin: Origin) -> tuple[Suite, bool]:
    given = with_slashes(given) if given.strip(".") != "py" else ""  # xmlrunner writes ".py" for none.
    if python := bool(classname and (by_pytest or is_python(classname, given))):
        name, file = locate_python(clean_suite(classname, "")[0], clean_path(given))
    else:
        name, given = clean_suite(classname or _TIMESTAMP.sub("", suite_name) or "tests", given)
        file = clean_path(given)
    absolute = given if is_absolute(given) and file == clean_path(given) else ""
    rooted = origin.from_root(absolute or path_of(name, file)) or in_checkout(absolute)
    suite = (
        Suite(name, rooted, "" if rooted == file else file, True)
        if rooted
        else Suite(name, file, absolute or origin.as_absolute(file))
    )
    return suite, python or by_pytest
