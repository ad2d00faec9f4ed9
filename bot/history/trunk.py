"""Loads trunk history in the form that the rules read."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

import msgspec

from bot.core.context import Repo
from bot.history.ownership import key_of
from bot.rules.verdicts.evidence import Failure, History, Round
from bot.rules.verdicts.verdict import FAILURES_PER_TEST, HISTORY, ROUNDS_PER_CONFIG, Verdict
from flakeward_ci.identity import Test
from storage import catalog, reports, rounds, sets, verdicts
from storage.reports import Configuration, Sighting

_CACHED_TESTS = 100_000
_verdict_decoder = msgspec.json.Decoder(Verdict)


class _ConfigRounds:
    """A configuration's rounds, read once for any number of tests."""

    def __init__(self, repo: Repo, config_id: int, since: float) -> None:
        self._rounds = rounds.latest(repo.db, config_id, since, ROUNDS_PER_CONFIG)
        self.by_id = {run[3]: run for run in self._rounds}
        self._sets = sets.load(repo.db, {run[4] for run in self._rounds})
        self._runs: dict[frozenset[int], list[Round]] = {}

    def runs_of(self, test_id: int) -> list[Round]:
        holding = frozenset(set_id for set_id, tests in self._sets.items() if test_id in tests)
        if holding not in self._runs:
            self._runs[holding] = [run for run in self._rounds if run[4] in holding]
        return self._runs[holding]


class Histories:
    """One moment's view of trunk. It reads each configuration and each test once."""

    def __init__(self, repo: Repo, now: float) -> None:
        self._repo, self._since = repo, now - HISTORY
        self.configs = reports.configs(repo.db, repo.id)
        self._rounds: dict[int, _ConfigRounds] = {}
        self._sightings: dict[int, list[Sighting]] = {}

    def sightings(self, test_id: int) -> list[Sighting]:
        """The test's latest failures on trunk, newest first."""
        if test_id not in self._sightings:
            found = reports.sightings(self._repo.db, test_id, self._since, FAILURES_PER_TEST, trunk=True)
            self._sightings[test_id] = found
        return self._sightings[test_id]

    def _config(self, config_id: int) -> _ConfigRounds:
        if config_id not in self._rounds:
            self._rounds[config_id] = _ConfigRounds(self._repo, config_id, self._since)
        return self._rounds[config_id]

    def runs_of(self, config_id: int, test_id: int) -> list[Round]:
        return self._config(config_id).runs_of(test_id)

    def where_failed(self, test_id: int) -> list[History]:
        config_ids = {sighting.config_id for sighting in self.sightings(test_id) if not sighting.excused}
        return self.in_configs(test_id, [self.configs[config_id] for config_id in sorted(config_ids)])

    def in_configs(self, test_id: int, configs: Iterable[Configuration]) -> list[History]:
        found = (self._history(test_id, config) for config in configs if not config.isolated)
        return [history for history in found if history.runs]

    def _history(self, test_id: int, config: Configuration) -> History:
        known, sightings = self._config(config.id), self.sightings(test_id)
        runs = known.runs_of(test_id)
        seen = [(known.by_id[s.round_id], s) for s in sightings if s.round_id in known.by_id]
        # Where older failures were not read, older runs cannot be told to be passes.
        if len(sightings) == FAILURES_PER_TEST:
            oldest = sightings[-1].at
            runs = runs[bisect_right(runs, (oldest, "\U0010ffff")) :]
            seen = [(run, sighting) for run, sighting in seen if run[0] > oldest]
        # A run that an outage spoiled is neither a pass nor a failure.
        if spoiled := {run[3] for run, sighting in seen if sighting.excused}:
            runs = [run for run in runs if run[3] not in spoiled]
        failures = [
            # A retry costs the test's time again, and a red job costs the whole job's.
            Failure(run, s.at, s.tries, s.passed, s.signature, s.url, s.test_seconds if s.passed else s.job_seconds)
            for run, s in seen
            if not s.excused
        ]
        return History(config.name, config.platform, runs, failures)


def by_test(rows: Iterable[tuple[int, bytes]]) -> defaultdict[int, list[Verdict]]:
    grouped: defaultdict[int, list[Verdict]] = defaultdict(list)
    for test_id, doc in rows:
        grouped[test_id].append(_verdict_decoder.decode(doc))
    return grouped


def stored_verdicts(repo: Repo, test_ids: Iterable[int]) -> defaultdict[int, list[Verdict]]:
    return by_test(verdicts.of_tests(repo.db, test_ids))


def all_verdicts(repo: Repo, test_ids: Iterable[int]) -> list[Verdict]:
    return [verdict for found in stored_verdicts(repo, test_ids).values() for verdict in found]


def tests_by_id(repo: Repo, test_ids: Iterable[int]) -> dict[int, Test]:
    """In the order of the ids."""
    wanted, cache = list(test_ids), repo.db.caches[f"tests of {repo.id}"]
    found = {test_id: cache.get(test_id) for test_id in wanted}
    if missing := [test_id for test_id, test in found.items() if test is None]:
        fresh = {row[0]: Test(*row[1:]) for row in catalog.by_ids(repo.db, repo.id, missing)}
        if len(cache) > _CACHED_TESTS:
            cache.clear()
        cache.update(fresh)
        found |= fresh
    return {test_id: test for test_id, test in found.items() if test}


def ids_named(repo: Repo, keys: Iterable[str]) -> set[int]:
    """The tests behind some `ownership.key_of`."""
    wanted = set(keys)
    # A suite may hold spaces too, so each way to split a key is tried.
    names = {key[at + 1 :] for key in wanted for at, letter in enumerate(key) if letter == " "}
    rows = catalog.named(repo.db, repo.id, names) if names else []
    return {row[0] for row in rows if key_of(Test(*row[1:])) in wanted}
