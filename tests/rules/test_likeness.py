"""Whether a failure has an error that the test is known to have. Too loose an answer hides a regression."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.rules.verdicts.evidence import same_error
from flakeward_ci.errors import SIGNATURE_LENGTH
from flakeward_ci.likeness import alike, is_known

ALICE, BOB, CAROL = (f"KeyError: no such user {name}" for name in ("alice", "bob", "carol"))
PORT = "OSError: port in use"


@pytest.mark.parametrize(
    ("error", "known", "same"),
    [
        (ALICE, [], False),
        (ALICE, [ALICE], True),
        (ALICE, [PORT, ALICE], True),
        (CAROL, [ALICE], False),
        (CAROL, [ALICE, PORT], False),
        (CAROL, [ALICE, BOB], True),
        (CAROL, [ALICE, PORT, BOB], True),
        ("KeyError: no such group carol", [ALICE, BOB], False),
        ("TypeError: no such user carol", [ALICE, BOB], False),
        ("KeyError: no such user", [ALICE, BOB], False),
        (f"{CAROL} here", [ALICE, BOB], False),
        (f"Unexpected {CAROL}", [ALICE, BOB], False),
        ("", [ALICE, BOB], False),
        (ALICE, [""], False),
        (ALICE, ["", " "], False),
    ],
)
def test_a_word_may_differ_only_once_trunk_has_shown_that_it_varies(error, known, same):
    assert is_known(error, known) == same


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        # Under half of the words may vary.
        ("lost a", "lost b", False),
        ("lost job a", "lost job b", True),
        ("lost a b", "lost c d", False),
        ("lost job a b", "lost job c d", False),
        ("lost job a b c", "lost job d e f", False),
        ("lost the job", "lost the job again", False),
        # The first word, and the type of an error, say what went wrong.
        ("lost the job", "found the job", False),
        ("job raised KeyError", "job raised nothing", False),
        ("job raised nothing", "job raised (IOException):", False),
        ("job raised KeyError twice", "job raised KeyError again", True),
        ("job raised ErrorA", "job raised ErrorB", True),
    ],
)
def test_two_errors_on_trunk_are_one_if_they_differ_little(first, second, same):
    assert alike(first, second, seen=[first, second]) == same


@pytest.mark.parametrize(
    ("first", "second", "third", "same"),
    [
        ("user='alice'", "user='bob'", "user='carol'", True),
        ("user='alice'", "user='bob'", "group='carol'", False),
        ("user='alice'", "user='bob'", "user='carol", False),
        ("user='alice'", "user='bob'", "user='a b'", False),
        ("alice.json", "bob.json", "carol.json", True),
        ("alice.json", "bob.json", "carol.yaml", False),
        ("alice.json", "bob.json", "carol_json", False),
        ("db.alice", "db.bob", "db_carol", False),
        ("a/x/b", "a/y/b", "a/zz/b", True),
        ("a/b", "a/x/b", "a/c", True),
        # Letters that agree by chance.
        ("anna", "andrea", "bob", True),
        ("(anna)", "(andrea)", "(bob)", True),
    ],
)
def test_what_surrounds_the_varying_part_must_stay(first, second, third, same):
    assert is_known(f"cannot load {third}", [f"cannot load {first}", f"cannot load {second}"]) == same


def test_where_half_the_words_vary_it_takes_three_errors_to_show_it():
    known = [f"KeyError: '{name}'" for name in ("alice", "bob", "carol")]
    assert is_known("KeyError: 'dave'", known) and not is_known("KeyError: 'dave'", known[:2])


def test_an_errors_type_is_never_the_word_that_varies():
    known = ["worker died with timeout", "worker died with hangup"]
    assert is_known("worker died with silence", known) and not is_known("worker died with MemoryError", known)


@pytest.mark.parametrize(
    "known",
    [
        ["TimeoutError: the worker hung", "TimeoutError: " + "u" * 106],
        ["TimeoutError: " + "u" * 106, "TimeoutError: " + "v" * 106],
        ["TimeoutError: deadlock in the pool", "TimeoutError: deadlock in the " + "u" * 90],
    ],
)
def test_a_long_error_does_not_make_every_error_of_its_type_known(known):
    assert not is_known("TimeoutError: deadlock in the new lock code", known)


def test_an_errors_text_is_no_pattern():
    known = ["no match for a.* in alice", "no match for a.* in bob"]
    assert is_known("no match for a.* in carol", known)
    assert not is_known("no match for abc in carol", known)


def cut_at(length, start):
    return (start + " and so on" * 20)[: length - 1] + "x"


# A cut that falls on a space leaves a signature one letter short.
@pytest.mark.parametrize(("short_by", "same"), [(0, True), (1, True), (2, False)])
def test_long_errors_are_compared_up_to_where_they_were_cut_off(short_by, same):
    first, second = (cut_at(SIGNATURE_LENGTH - short_by, start) for start in (ALICE, ALICE + "-with-a-longer-name"))
    assert alike(first, second, seen=[first, second]) == same


@pytest.mark.parametrize(
    ("ending", "same"), [("user carol sent zzz", True), ("user carol lost zzz", False), ("user carol sentry z", False)]
)
def test_every_whole_word_before_the_cut_counts(ending, same):
    known = [f"ValueError: user {name} sent {name * 50}"[:SIGNATURE_LENGTH] for name in ("alice", "bob")]
    assert is_known(f"ValueError: {ending}", known) == same


def test_errors_that_are_one_long_word_share_nothing():
    assert not is_known(" c", ["a" * SIGNATURE_LENGTH, "b" * SIGNATURE_LENGTH])


def test_two_errors_that_each_vary_stay_apart():
    assert not alike(CAROL, PORT, seen=[ALICE, BOB, PORT, "OSError: file in use"])


words = st.sampled_from(["KeyError:", "no", "user", "a='b'", "a='c'", "(", "x" * SIGNATURE_LENGTH])
errors = st.lists(words, max_size=4).map(lambda chosen: " ".join(chosen)[:SIGNATURE_LENGTH])


@given(errors, errors, st.lists(errors, max_size=3))
def test_likeness_is_symmetric_and_needs_two_errors_to_learn_from(first, second, others):
    seen = [first, second, *others]
    assert alike(first, second, seen) == alike(second, first, seen[::-1])
    assert is_known(first, [second]) == (first == second)


@pytest.mark.parametrize(("first", "second"), [("", PORT), (PORT, "")])
def test_a_failed_try_with_no_text_may_have_been_any_error(first, second):
    assert same_error(first, second)
