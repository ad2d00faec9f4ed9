"""Builds disables, and the tests that they are about.

A test or a selector is written as a pytest id, with any part left out: "a/test_a.py::TestShop::test_x",
"TestShop::test_x" or "test_x". A selector for a whole class or file ends in "::".
"""

from bot.rules.disables.issue import Issue, OnGitHub
from bot.rules.disables.listing import Entry, Listing, Terms
from bot.rules.disables.quarantine import quarantines
from bot.rules.selection import select
from flakeward_ci.disabled import Listed
from flakeward_ci.identity import Selector, Test
from tests.rules.histories import NOW, START

UNIVERSE = ("linux", "mac", "win")
SKIP, MUTE, AUTOMATIC = Terms("skip"), Terms("mute"), Terms("mute", automatic=True)


def selector(text):
    *place, name = text.split("::")
    file = place.pop(0) if place and place[0].endswith(".py") else ""
    return Selector(name, "".join(place), file)


def ran(text, local=""):
    return Test(*selector(text), local)


def entry(text="test_x", *platforms, **fields):
    """One entry of the list that CI reads."""
    return Listed(selector(text), platforms=platforms, **fields)


def among(*tests, off_trunk=(), rooted_at=START):
    """A `Select` over these known tests, whose ids are their positions."""
    known = [ran(test) if isinstance(test, str) else test for test in tests]
    rows = [(test_id, test, test_id not in off_trunk, rooted_at) for test_id, test in enumerate(known)]
    return lambda written, at=NOW: select(selector(written) if isinstance(written, str) else written, at, rows)


def issue(texts, *platforms, terms=SKIP, errors=(), number=1, kind="tests", disabled_at=NOW, **github):
    """An issue that is in step with GitHub. A list of selectors makes it a DISABLED MULTIPLE."""
    multiple = isinstance(texts, list)
    entries = tuple(Entry(selector(text), platforms) for text in (texts if multiple else [texts]))
    fields = {"open": True, "url": f"issues/{number}", **github}
    read = OnGitHub(number, written=Listing(entries, terms, errors), **fields)
    return Issue("token", kind, number or 0, multiple, read, listing=read.granted, disabled_at=disabled_at)


def quarantined(selects, *issues):
    return quarantines(issues, selects, NOW)
