"""Finds known tests by a name, part of a name, a misspelled name, or a pattern."""

from collections.abc import Iterable

from pyroaring import BitMap

from bot.core.context import Repo
from bot.history import selecting, trunk
from bot.rules import names
from bot.rules.selection import Selection
from bot.rules.verdicts.verdict import Verdict
from flakeward_ci.identity import Selector, Test, cleaned, last_part
from flakeward_ci.refusal import Refused
from storage import catalog, verdicts, words

_RANKED = 400
_MOST_MATCHES = 100
_SCANNED = 50_000


def named(repo: Repo, reading: Selector) -> list[Selector]:
    """The known tests that this reading of a name can mean. A name without its parameters stands for them all."""
    fitting = (row.test for row in catalog.family(repo.db, repo.id, reading.name) if names.fits(reading, row.test))
    return list({test.selector._replace(name=test.name[: len(reading.name)]): None for test in fitting})


def namesakes(repo: Repo, selection: Selection) -> int:
    """How many other files hold a test with this name and suite."""
    if not (selection.selector.name and selection.selector.file):
        return 0
    alike = selecting.selected(repo, selection.selector._replace(file="")).tests
    return len(
        {test.file for i, test in alike.items() if i not in selection.tests and test.suite == selection.selector.suite}
    )


def classes_and_files(repo: Repo, typed: str) -> list[Selector]:
    """The whole classes, or else the whole files, that the text names."""
    text = names.unquote(typed)
    written = names.from_path(text) or names.from_label(text)
    _, suite, file = cleaned(written if written and not written.name else Selector("", text))
    rows = catalog.suites_like(repo.db, repo.id, suite if file else last_part(suite), file) if text else []
    found = []
    for known in (row.suite for row in rows):
        path = known.file or known.name
        if file and f"/{path}".endswith(f"/{file}"):
            if f"{known.name}.".startswith(f"{suite}.") or not suite:
                found.append(Selector("", suite, path))
        elif not file and names.fits(Selector("_", suite), known.test("_")):
            found.append(Selector("", known.name, known.file))
    # If several files end with the typed path, prefer the one that equals it.
    return list(dict.fromkeys([selector for selector in found if file and selector.file == file] or found))


def nearest(repo: Repo, typed: str, limit: int = 5) -> dict[int, Selector]:
    """Returns the tests whose names contain the text, failing ones first, and then those that it may be a typo for."""
    from rapidfuzz import fuzz

    guess = names.best_guess(typed)
    wanted, whole = (guess.name or guess.label).lower()[:300], names.unquote(typed).lower()
    troubled = BitMap(verdicts.troubled(repo.db, repo.id))
    pool = _sharing_words(repo, words.words_of(guess.name or guess.label)[:30], words.words_of(guess.suite)[:10])
    candidates = [*(pool & troubled)[:_RANKED], *pool[:_RANKED]]

    def closeness(test_id: int, test: Test) -> tuple[bool, bool, float]:
        name = test.name.lower()
        holds_it = wanted in name or whole in f"{test.suite}.{name}".lower()
        # The text may be a misspelled part of a name, so compare it with the best-fitting part too.
        likeness = max(fuzz.ratio(wanted, name), 0.9 * fuzz.partial_ratio(wanted, name) * (len(name) > len(wanted)))
        suite = fuzz.ratio(guess.suite.lower(), test.suite.lower()) / 20 if guess.suite else 0
        return holds_it, holds_it and test_id in troubled, likeness + suite

    tests = selecting.tests_by_id(repo, set(candidates))
    scored = sorted(((closeness(*pair), pair[0]) for pair in tests.items()), key=lambda pair: pair[0], reverse=True)
    return {i: tests[i].selector for (holds_it, _, likeness), i in scored[:limit] if holds_it or likeness >= 65}


def _sharing_words(repo: Repo, *word_lists: list[str]) -> BitMap:
    """Narrows all tests down by each word in turn, rarest first, until few enough are left to compare."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    pool = words.everything(repo.db, repo.id)
    if len(pool) <= _RANKED:
        return pool
    vocabulary = words.vocabulary(repo.db, repo.id)
    for typed in word_lists:
        holders = []
        for word in dict.fromkeys(typed):
            tests = words.with_words(repo.db, repo.id, [word])
            # Only the first and last typed words can be fragments of longer words, unless a word is unknown.
            if len(word) > 1 and (not tests or word in (typed[0], typed[-1])):
                tests |= words.with_words(repo.db, repo.id, [other for other in vocabulary if word in other][:200])
            if not tests:
                near = process.extract(word, vocabulary, scorer=OSA.distance, score_cutoff=2, limit=3)
                halves = [half for half in vocabulary if len(half) > 2 and half in word][:20]
                tests = words.with_words(repo.db, repo.id, [match[0] for match in near] + halves)
            holders.append(tests)
        for tests in sorted(holders, key=len):
            if len(pool) > _RANKED // 4 and pool.intersect(tests):
                pool &= tests
    return pool


def matching_pattern(repo: Repo, pattern: str) -> list[Selector]:
    """Tests whose names fit a pattern, in which `*` is any text."""
    pool = words.everything(repo.db, repo.id)
    # Reading a million names takes too long, so there the pattern's words narrow them down first.
    narrows = len(pool) > _SCANNED
    vocabulary = words.vocabulary(repo.db, repo.id) if narrows else []
    for word in words.words_of(pattern)[:30] if narrows else ():
        pool &= words.with_words(repo.db, repo.id, [other for other in vocabulary if word in other]) or pool
    found = catalog.like(
        repo.db, repo.id, pattern, pool if narrows and len(pool) < _SCANNED else None, _MOST_MATCHES + 1
    )
    if len(found) > _MOST_MATCHES:
        raise Refused(f"{pattern} matches over {_MOST_MATCHES} tests. Make the pattern narrower.")
    return sorted(row.test.selector for row in found)


def with_verdicts(repo: Repo, selectors: Iterable[Selector]) -> list[tuple[Selector, list[Verdict]]]:
    """Pairs each selector with its unhealthy verdicts. Failing tests come first; otherwise the order is kept."""
    selections = list(map(selecting.Selections(repo), selectors))
    stored = trunk.stored_verdicts(repo, [test_id for selection in selections for test_id in selection.meant])
    pairs = [(s.selector, [v for i in s.meant for v in stored[i] if v.state != "healthy"]) for s in selections]
    return sorted(pairs, key=lambda pair: not pair[1])
