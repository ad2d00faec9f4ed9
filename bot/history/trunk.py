"""Loads trunk history in the form that the rules read."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from operator import itemgetter

import msgspec
from pyroaring import BitMap

from bot.core.context import Repo
from bot.history.selecting import tests_by_id
from bot.rules.verdicts.evidence import Failure, History, Round
from bot.rules.verdicts.verdict import FAILURES_PER_TEST, HISTORY, ROUNDS_PER_CONFIG, Verdict
from flakeward_ci.identity import is_set_up, suites_set_up_by
from storage import catalog, reports, rounds, sets, verdicts
from storage.reports import Configuration, Sighting

_verdict_decoder = msgspec.json.Decoder(Verdict)


class _ConfigRounds:
    """A configuration's rounds, read once for any number of tests."""

    def __init__(self, repo: Repo, config_id: int, since: float) -> None:
        self._rows = rounds.latest(repo.db, config_id, since, ROUNDS_PER_CONFIG)
        self._sets = sets.load(repo.db, set(map(itemgetter(-1), self._rows)))
        self._runs: dict[frozenset[int], list[Round]] = {frozenset(): []}

    @cached_property
    def by_id(self) -> dict[int, Round]:
        """Built on demand, because a test runs in few of the configurations."""
        return {run.id: run for run in map(Round._make, self._rows)}

    def runs_of(self, ids: BitMap) -> list[Round]:
        holding = frozenset(set_id for set_id, tests in self._sets.items() if tests.intersect(ids))
        if holding not in self._runs:
            self._runs[holding] = [run for run in self.by_id.values() if run.set_id in holding]
        return self._runs[holding]


class Histories:
    """A snapshot of trunk's history. It reads each configuration and each test from the database only once."""

    def __init__(self, repo: Repo, now: float) -> None:
        self._repo, self._since = repo, now - HISTORY
        self.configs = reports.configs(repo.db, repo.id)
        self._rounds: dict[int, _ConfigRounds] = {}
        self._ids: dict[int, BitMap] = {}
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
        if test_id not in self._ids:
            self._ids[test_id] = self._showing_a_run(test_id)
        return self._config(config_id).runs_of(self._ids[test_id])

    def _showing_a_run(self, test_id: int) -> BitMap:
        """A set-up is reported only when it fails. It has run whenever a test that needs it has."""
        db, ids = self._repo.db, BitMap([test_id])
        for test in tests_by_id(self._repo, [test_id]).values():
            ids.update(catalog.in_file_of(db, test_id, suites_set_up_by(test)) if is_set_up(test.name) else ())
        return ids | BitMap(catalog.former_ids(db, test_id))

    def where_failed(self, test_id: int) -> list[History]:
        config_ids = {sighting.config_id for sighting in self.sightings(test_id) if not sighting.excused}
        return self.in_configs(test_id, [self.configs[config_id] for config_id in sorted(config_ids)])

    def in_configs(self, test_id: int, configs: Iterable[Configuration]) -> list[History]:
        found = (self._history(test_id, config) for config in configs if not config.isolated)
        return [history for history in found if history.runs]

    def _history(self, test_id: int, config: Configuration) -> History:
        known, sightings = self._config(config.id), self.sightings(test_id)
        runs = self.runs_of(config.id, test_id)
        seen = [
            (known.by_id[s.round_id], s) for s in sightings if s.config_id == config.id and s.round_id in known.by_id
        ]
        # Only the latest failures were read. Drop the runs before them, which may or may not have passed.
        if len(sightings) == FAILURES_PER_TEST:
            oldest = sightings[-1].at
            runs = runs[bisect_right(runs, (oldest, "\U0010ffff")) :]
            seen = [(run, sighting) for run, sighting in seen if run.commit_at > oldest]
        # A run that an outage spoiled is neither a pass nor a failure.
        if spoiled := {run.id for run, sighting in seen if sighting.excused}:
            runs = [run for run in runs if run.id not in spoiled]
        failures = [
            # A retry costs the test's time again, and a red job costs the whole job's.
            Failure(
                run,
                s.at,
                s.tries,
                s.passed,
                s.signature,
                s.url,
                s.test_seconds if s.passed else s.job_seconds,
                s.error_id,
            )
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


def tags_of(repo: Repo, platform: str) -> set[str]:
    """Returns the platforms that all jobs on this platform share. For example, every rocm job is also linux."""
    configs = [config.tags for config in reports.configs(repo.db, repo.id).values()]
    having = [tags for tags in configs if platform in tags]
    if having or platform not in repo.platforms.names:
        return set.intersection(*having or [{platform}]) - {""}
    return set(repo.platforms.of_job("", [platform]))
