"""Reading and writing issues."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.rules.disables.listing import Entry, Listing, Terms
from bot.rules.issue_format import writing
from bot.rules.issue_format.markdown import code, code_block
from bot.rules.issue_format.reading import read_issue
from bot.rules.owners import code_owners, owner_labels
from flakeward_ci.identity import Selector
from flakeward_ci.platforms import Platforms

PLATFORMS = Platforms()
TITLE = "DISABLED test_x (__main__.Suite)"


def read(title=TITLE, body=""):
    return read_issue(title, body, PLATFORMS)


@pytest.mark.parametrize(
    ("title", "kind", "test"),
    [
        ("DISABLED  test_x (__main__. Suite ", "tests", Selector("test_x", "Suite")),
        ("DISABLED: `test_x (__main__.Suite)`", "tests", Selector("test_x", "Suite")),
        ("DISABLED test_x (__main__.Suite.test_x)", "tests", Selector("test_x", "Suite")),
        ("DISABLED test_a / b, c: (d) (__main__.Suite)", "tests", Selector("test_a / b, c: (d)", "Suite")),
        ("DISABLED test_x (pkg.test_a.Suite)", "tests", Selector("test_x", "pkg.test_a.Suite")),
        ("DISABLED a/test_a.py::Suite::test_x[1::2]", "tests", Selector("test_x[1::2]", "Suite", "a/test_a.py")),
        ("DISABLED Suite.test_x", "tests", Selector("test_x", "Suite")),
        ("DISABLED nightly / win / test (default)", "job", Selector("nightly / win / test (default)")),
        ("DISABLED nightly", "job", Selector("nightly")),
        ("UNSTABLE Docs / build", "unstable", Selector("Docs / build")),
        ("DISABLED test_x", "unclear", None),
        ("DISABLED [WORKFLOW] / [JOB]", "unclear", None),
        ("DISABLED button looks enabled", "unclear", None),
        ("Disabled users can log in", "other", None),
    ],
)
def test_titles(title, kind, test):
    reading = read(title)
    assert (reading.kind, reading.listing.entries) == (kind, (Entry(test),) if test else ())
    assert bool(reading.problems) == (kind == "unclear")


@pytest.mark.parametrize(
    ("body", "platforms"),
    [
        ("**Platforms:** ROCm, Windows.", "rocm win"),
        ("**Platforms**: `rocm`", "rocm"),
        ("It hangs.\r\n\r\nplatform: macos\r\n", "mac"),
        ("- Platform(s): rocm and xpu", "rocm xpu"),
        ("Platforms:\n- rocm\n- win\n\n- it hangs", "rocm win"),
        ("### Platforms\n\nrocm\n\n### Log\n\nwin", "rocm"),
        ("```\nPlatforms: rocm\n```", "rocm"),
        ("Platforms: rocm (mac was fixed)", "rocm"),
        ("Platforms: rocm\nPlatforms: win", "rocm win"),
        ("Platforms: rocm, rcom", "rocm"),
        ("Platforms: all", ""),
        ("Platforms:", ""),
        ("```\nValueError\nPlatforms: win\n```", ""),
        ("<!--\nPlatforms: win\n-->", ""),
        ("Platforms: rocm\n\nTraceback (most recent call last):\n  File x\nplatform: linux", "rocm"),
        ("Traceback (most recent call last):\n  platform: Linux-5.4", ""),
        ("Platforms: rcom", None),
        ("Platforms: all except win", None),
        ("Platforms: linux (not rocm)", None),
        ("Platforms: <choose from linux, win>", None),
    ],
)
def test_platform_lines(body, platforms):
    entries = read(body=body).listing.entries
    assert (" ".join(entries[0].platforms) if entries else None) == platforms


def test_mode_expiry_and_file():
    listing = read(body="Mode: Mute\nExpires: 2027-01-01T10:00:00Z\n  Test file path: `nn/test_a.py`").listing
    assert listing == Listing((Entry(Selector("test_x", "Suite", "nn/test_a.py")),), Terms("mute", 1798797600))
    assert read(body="Test file path: `a.py` or `b`").listing.entries[0].selector.file == ""


def test_a_bad_line_of_a_multiple_issue_spoils_no_other():
    body = "disable the following tests:\n```\ntest_a (S): rocm\nnonsense\ntest_b (S): rcom\ntest_c (__main__.S)\n```"
    reading = read("DISABLED MULTIPLE x", body)
    assert reading.listing.entries == (Entry(Selector("test_a", "S"), ("rocm",)), Entry(Selector("test_c", "S")))
    assert len(reading.problems) == 2
    fewer = Listing((Entry(Selector("test_a", "S"), ("win",)),))
    rewritten = writing.rewrite(body, "tests", fewer, True, PLATFORMS)
    assert "nonsense\ntest_b (S): rcom\n```" in rewritten and read("DISABLED MULTIPLE x", rewritten).listing == fewer


def test_an_edit_keeps_what_people_wrote():
    body = "It hangs.\r\n**Platforms:** rocm\r\n```\r\nPlatforms: x\r\nlog\r\n```\r\ncc @a"
    wider = Listing((Entry(Selector("test_x", "Suite"), ("rocm", "win")),))
    expected = body.replace("**Platforms:** rocm", "Platforms: rocm, win")
    assert writing.rewrite(body, "tests", wider, False, PLATFORMS) == expected


PIECES = [
    "`",
    "```",
    "\n",
    " ",
    "(",
    ")",
    "):",
    " / ",
    "-->",
    "<!--",
    "MULTIPLE",
    "__main__.",
    ".",
    "a",
    "B",
    "😀",
    "x" * 99,
]
text = st.lists(st.sampled_from(PIECES) | st.characters(exclude_categories=["Cs"]), min_size=1, max_size=8).map("".join)
tests = st.builds(Selector, text, text | st.just(""), st.sampled_from(["", "a/test_b.py", "spec/a b.rb", "Makefile"]))
scopes = st.sets(st.sampled_from(PLATFORMS.names), max_size=3).map(lambda found: tuple(sorted(found)))
terms = st.builds(Terms, st.sampled_from(["skip", "mute"]), st.sampled_from([None, 1.8e9]), st.booleans())


@given(tests, scopes, terms, text)
def test_any_test_comes_back_from_its_issue(test, scope, terms, error):
    listing = Listing((Entry(test, scope),), terms)
    pasted = code(error) + "\n\n" + code_block(f"{error}\nPlatforms: xpu\nMode: mute\nValueError")
    title, body = writing.new_issue("tests", listing, False, "t0", pasted, PLATFORMS)
    assert len(title.encode("utf-16-le")) <= 512
    assert read(title.strip(), body).listing == listing


@given(st.lists(st.builds(Selector, text, st.just("S"), st.just("a.py")), min_size=5, max_size=12, unique=True), scopes)
def test_grouped_tests_come_back_from_their_issue(candidates, scope):
    candidates += [Selector(f"test_{n}", "S", "a.py") for n in range(5)]
    listing = Listing(tuple(Entry(test, scope) for test in writing.files_to_group(candidates)))
    assert read(*writing.new_issue("tests", listing, True, "t0", "Why.", PLATFORMS)).listing == listing


BODY_PIECES = ["Platforms:", "Platforms: rocm", "Platforms: win, x", "- mac", "### Platforms", "Mode: mute", "Mode: x"]
BODY_PIECES += [
    "Expires: 2027-01-01",
    "```",
    "~~~",
    "<!--",
    "-->",
    "",
    "    Platforms: linux",
    "Traceback (most recent",
    "hi",
]
bodies = st.lists(st.sampled_from(BODY_PIECES), max_size=8).map("\n".join)


@given(bodies, scopes, terms)
def test_any_body_can_be_made_to_say_any_listing(body, scope, terms):
    listing = Listing((Entry(Selector("test_x", "Suite"), scope),), terms)
    assert read(body=writing.rewrite(body, "tests", listing, False, PLATFORMS)).listing == listing


@given(st.sampled_from(["DISABLED ", "UNSTABLE ", "DISABLED MULTIPLE "]), text, bodies | text)
def test_any_issue_disables_something_or_says_why_not(prefix, title, body):
    reading = read(prefix + title, body)
    assert reading.listing.entries or (reading.kind == "unclear" and reading.problems)


def test_owners():
    rules = "* @all\n/docs/* @writers # one level\n!x @no\n*.py @py a@example.com\n/vendor/\n"
    found = [code_owners(rules, path) for path in ("a.c", "docs/a.md", "docs/x/a.md", "t/a.py", "vendor/a.py")]
    assert found == [("@all",), ("@writers",), ("@all",), ("@py", "a@example.com"), ()]
    assert owner_labels('import x\n# Owner(s): ["module: nn", "module: unknown"]\n') == ["module: nn"]


def test_read_issue_command(cli):
    issues = [{"title": "DISABLED t (a.b.C)", "body": "Platforms: windows"}, {"title": "Crash", "body": None}]
    first, second = map(json.loads, cli("read-issue", stdin="\n".join(map(json.dumps, issues))).stdout.splitlines())
    assert first == {"kind": "tests", "tests": [{"name": "t", "suite": "C", "platforms": ["win"]}], "problems": []}
    assert second["kind"] == "other" and "Line 1" in cli("read-issue", stdin="[]").stderr
