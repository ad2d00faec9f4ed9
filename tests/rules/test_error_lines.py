"""Exact comparison of errors. The texts have the shapes that the runners write."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flakeward_ci.error_lines import is_among, lines_of
from flakeward_ci.errors import describe

JEST = """Error: expect(received).toBe(expected) // Object.is equality

Expected: 4
Received: {value}
    at Object.toBe ({folder}/test/stock.test.js:{line}:31)
    at new Promise (<anonymous>)"""
PYTEST = """def test_syncs():
        # Edited on line {line}.
>       assert count() == 4
E       assert {value} == 4
E        +  where {value} = <function count at 0x7f3a5c{line:06}>()

{folder}/test_stock.py:{line}: AssertionError"""
GO = """=== RUN   TestSyncs
    stock_test.go:{line}: connecting
    stock_test.go:{line}: got {value}, want 4
--- FAIL: TestSyncs (0.{line}s)"""
GO_PANIC = """=== RUN   TestSyncs
panic: index {value} out of range

goroutine {line} [running]:
testing.tRunner.func1.2({{0x55a7{line}}})
	{folder}/testing.go:{line} +0x232"""
JAVA = """org.opentest4j.AssertionFailedError: expected: <4> but was: <{value}>
	at shop.StockTest.syncs(StockTest.java:{line})
	... {line} more"""
PLAYWRIGHT = """  [webkit] › stock.spec.js:{line}:3 › stock › syncs ──────

    Error: expect(received).toBe(expected)

    Received: {value}

       {line} |   // A comment on line {line}.
    >  {line} |   expect(count()).toBe(4);
         |                   ^
        at {folder}/stock.spec.js:{line}:19"""


def read(text):
    error = describe("", text, "syncs")
    return lines_of(error.headline, error.detail)


@pytest.mark.parametrize("text", [JEST, PYTEST, GO, GO_PANIC, JAVA, PLAYWRIGHT], ids=lambda text: text[:12])
def test_a_value_matters_but_not_where_the_test_is(text):
    on_trunk = [read(text.format(value=3, line=10, folder="/home/ci/shop"))]
    assert is_among(read(text.format(value=3, line=27, folder="/srv/shop")), on_trunk)
    assert not is_among(read(text.format(value=7, line=10, folder="/home/ci/shop")), on_trunk)


@pytest.mark.parametrize(
    ("on_trunk", "error", "among"),
    [
        (["assert 99 == 100"], "assert 5 == 100", False),
        (["assert 99 == 100", "assert 98 == 100"], "assert -5 == 100", True),
        (["assert 99 == 100", "assert 98 == 100"], "assert 99 == 200", False),
        (["assert 99 == 100", "assert 98 == 100"], "assert None == 100", False),
        (["no such user alice here", "no such user bob here"], "no such user carol here", True),
        (["KeyError: no such user", "TypeError: no such user"], "OSError: no such user", False),
        (["took 1.5 s", "took 12.25 s"], "took 3 s", True),
        (["cannot open /tmp/a1/db"], "cannot open /tmp/b2/db", True),
        # Two lines of one error show nothing about what varies.
        (["got 1, want 2\ngot 3, want 4"] * 2, "got 9, want 2", False),
        (["peer timed out"], "peer timed out\ncharged twice", False),
        (["peer timed out\nretrying"], "peer timed out", True),
        (["peer timed out"], "", False),
        ([""], "", True),
        ([], "", False),
        (["x" * 300 + " ends so"], "x" * 300 + " ends otherwise", False),
        (["\n".join(f"line {n}" for n in range(40))], "\n".join(f"line {n}" for n in range(41)), False),
    ],
)
def test_only_what_varies_on_trunk_may_differ(on_trunk, error, among):
    assert is_among(read(error), [read(text) for text in on_trunk]) == among


@given(st.lists(st.text(max_size=80), min_size=1, max_size=4), st.text(max_size=80))
def test_an_error_is_among_its_own_kind_whatever_it_holds(texts, other):
    errors = [read(text) for text in texts]
    assert is_among(errors[0], errors)
    assert is_among(read(other), errors) or read(other) not in errors
