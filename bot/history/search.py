"""Finds the tests that a person means."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from pyroaring import BitMap

from bot.core.context import Repo
from bot.disables import issue_store
from bot.history import trunk
from bot.rules import names
from bot.rules.verdicts.verdict import Verdict
from flakeward_ci.identity import Test
from flakeward_ci.refusal import Refused
from storage import catalog, verdicts

_RANKED = 400
_MOST_MATCHES = 100
_SCANNED = 50_000
_ISSUE = re.compile(r"(?:issue )?#?(\d{1,9})|https?://\S+/([\w.-]+/[\w.-]+)/issues/(\d{1,9})\S*", re.IGNORECASE)


class Known(NamedTuple):
    test: Test
    ids: tuple[int, ...]  # Several for a name without its parameters; none for a test that only an issue names.


def exact(repo: Repo, typed: str) -> list[Known]:
    """The tests that the text names in whole."""
    for reading in names.readings(typed):
        if found := _matching(repo, reading):
            return found
    return _in_issue(repo, names.unquote(typed))


def tests_covered(repo: Repo, test: Test) -> dict[int, Test]:
    """The tests in the reports that a disable of this one applies to."""
    found = {row[0]: Test(*row[1:]) for row in catalog.family(repo.db, repo.id, test.name)}
    return {test_id: known for test_id, known in found.items() if test.covers(known)}


def ids_of(repo: Repo, test: Test) -> list[int]:
    return list(tests_covered(repo, test))


def disabled_ids(repo: Repo, test: Test) -> tuple[int, ...]:
    """For checks that go over every disable. A parameter that a test gains later is missed until the next start."""
    cache = repo.db.caches["disabled ids"]
    if not (ids := cache.get((repo.id, test))):
        ids = cache[repo.id, test] = tuple(ids_of(repo, test))
    return ids


def _matching(repo: Repo, reading: Test) -> list[Known]:
    groups: defaultdict[Test, list[int]] = defaultdict(list)
    for test_id, name, suite, file in catalog.family(repo.db, repo.id, reading.name):
        if names.fits(reading, Test(name, suite, file)):
            groups[Test(name[: len(reading.name)], suite, file)].append(test_id)
    for issue in issue_store.naming(repo, [reading]):
        for listed in (entry.test for entry in issue.listing.entries):
            if names.fits(reading, listed) and not any(test.covers(listed) for test in groups):
                groups[listed] = []
    found = [Known(test, tuple(ids)) for test, ids in groups.items()]
    # Letter case and a whole path decide only where looser matching finds several.
    same_case = [known for known in found if known.test.name == reading.name] or found
    return [k for k in same_case if reading.file and reading.same(k.test)] or same_case


def _in_issue(repo: Repo, typed: str) -> list[Known]:
    match = _ISSUE.fullmatch(typed)
    if not match:
        return []
    if match[2] and match[2].lower() != repo.name.lower():
        raise Refused(f"That issue is in {match[2]}, and this command is about {repo.name}.")
    issue = issue_store.by_number(repo, int(match[1] or match[3]))
    if not issue or issue.kind != "tests":
        return []
    return [Known(e.test, tuple(ids_of(repo, e.test))) for e in issue.listing.entries or issue.github.written.entries]


def nearest(repo: Repo, typed: str, limit: int = 5) -> list[Known]:
    """Tests that hold the text, failing ones first; then those that it may be a slip for."""
    from rapidfuzz import fuzz

    guess = names.best_guess(typed)
    wanted, whole = guess.name.lower()[:300], names.unquote(typed).lower()
    troubled = BitMap(verdicts.troubled(repo.db, repo.id))
    pool = _sharing_words(repo, catalog.words_of(guess.name)[:30], catalog.words_of(guess.suite)[:10])
    candidates = [*(pool & troubled)[:_RANKED], *pool[:_RANKED]]

    def closeness(known: Known) -> tuple[bool, bool, float]:
        name = known.test.name.lower()
        holds_it = wanted in name or whole in f"{known.test.suite}.{name}".lower()
        # A slip in a part of a name is compared with as much of the name.
        likeness = max(fuzz.ratio(wanted, name), 0.9 * fuzz.partial_ratio(wanted, name) * (len(name) > len(wanted)))
        suite = fuzz.ratio(guess.suite.lower(), known.test.suite.lower()) / 20 if guess.suite else 0
        return holds_it, holds_it and known.ids[0] in troubled, likeness + suite

    knowns = [Known(test, (test_id,)) for test_id, test in trunk.tests_by_id(repo, set(candidates)).items()]
    scored = sorted(((closeness(known), known) for known in knowns), key=lambda pair: pair[0], reverse=True)
    return [known for (holds_it, _, likeness), known in scored[:limit] if holds_it or likeness >= 65]


def nearest_disabled(repo: Repo, typed: str) -> list[tuple[Test, list[Verdict]]]:
    from rapidfuzz import fuzz, process

    tests = list(dict.fromkeys(h.entry.test for h in issue_store.all_quarantines(repo) if h.issue.kind == "tests"))
    wanted = names.best_guess(typed).name.lower()[:300]
    near = process.extract(wanted, [test.name.lower() for test in tests], scorer=fuzz.WRatio, score_cutoff=70)
    return [(tests[index], []) for _, _, index in near]


def _sharing_words(repo: Repo, *word_lists: list[str]) -> BitMap:
    """Narrows all tests down by each word in turn, rarest first, until few enough are left to compare."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    pool = catalog.everything(repo.db, repo.id)
    if len(pool) <= _RANKED:
        return pool
    vocabulary = catalog.vocabulary(repo.db, repo.id)
    for words in word_lists:
        holders = []
        for word in dict.fromkeys(words):
            tests = catalog.with_words(repo.db, repo.id, [word])
            # Only the ends of what was typed can be parts of longer words.
            if len(word) > 1 and (not tests or word in (words[0], words[-1])):
                tests |= catalog.with_words(repo.db, repo.id, [other for other in vocabulary if word in other][:200])
            if not tests:
                near = process.extract(word, vocabulary, scorer=OSA.distance, score_cutoff=2, limit=3)
                halves = [half for half in vocabulary if len(half) > 2 and half in word][:20]
                tests = catalog.with_words(repo.db, repo.id, [match[0] for match in near] + halves)
            holders.append(tests)
        for tests in sorted(holders, key=len):
            if len(pool) > _RANKED // 4 and pool.intersect(tests):
                pool &= tests
    return pool


def matching_pattern(repo: Repo, pattern: str) -> list[Test]:
    """Tests whose names fit a pattern, in which `*` is any text."""
    pool = catalog.everything(repo.db, repo.id)
    # Reading a million names takes too long, so there the pattern's words narrow them down first.
    narrows = len(pool) > _SCANNED
    vocabulary = catalog.vocabulary(repo.db, repo.id) if narrows else []
    for word in catalog.words_of(pattern)[:30] if narrows else ():
        pool &= catalog.with_words(repo.db, repo.id, [other for other in vocabulary if word in other]) or pool
    found = catalog.like(
        repo.db, repo.id, pattern, pool if narrows and len(pool) < _SCANNED else None, _MOST_MATCHES + 1
    )
    if len(found) > _MOST_MATCHES:
        raise Refused(f"{pattern} matches over {_MOST_MATCHES} tests. Make the pattern narrower.")
    return sorted(Test(*row[1:]) for row in found)


def with_verdicts(repo: Repo, found: Iterable[Known]) -> list[tuple[Test, list[Verdict]]]:
    """Failing tests first, the others in their order."""
    knowns = list(found)
    stored = trunk.stored_verdicts(repo, [test_id for known in knowns for test_id in known.ids])
    pairs = [(known.test, [v for i in known.ids for v in stored[i] if v.state != "healthy"]) for known in knowns]
    return sorted(pairs, key=lambda pair: not pair[1])
