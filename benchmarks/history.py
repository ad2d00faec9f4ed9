"""Builds a database of a given size through the bot's own recorder, without writing its XML."""

import random
import time
import zlib
from collections import defaultdict
from typing import NamedTuple

from pyroaring import BitMap

from benchmarks import corpus
from bot.automation.arrivals import recording
from bot.history import skips
from bot.history.recognising import Recogniser
from bot.ingest.results import Results
from bot.rules.durations import DAY, HOUR
from bot.rules.jobs.job import Job
from flakeward_ci.reports.results import Suite
from storage import reports
from storage.reports import FailureRow

PLATFORMS = ["linux", "rocm", "win", "mac", "asan", "inductor", "xpu", "dynamo"]
SHARD = 20_000


class Plan(NamedTuple):
    """A million tests are five sets of 200,000, each run in eight configurations. Smaller sizes keep the ratio."""

    results: int
    seed: int

    @property
    def tests(self):
        return max(self.results // 500, SHARD)

    @property
    def issues(self):
        return self.tests // 500

    def suites(self):
        return corpus.suites(self.tests, random.Random(self.seed))

    def configs(self, suites):
        per_config = min(len(suites), 400)
        groups = [suites[start : start + per_config] for start in range(0, len(suites), per_config)]
        return [(f"{platform}-{n} / test", group) for n, group in enumerate(groups) for platform in PLATFORMS]


def build(repo, plan):
    """One test in a hundred is flaky. Shards are dealt anew, by suite, on every run."""
    chance, suites = random.Random(plan.seed), plan.suites()
    with repo.db.transaction():
        recogniser = Recogniser(repo)
        ids = {id(s): recogniser.ids(Suite(*s[0][1:]), [test.name for test in s], trunk=True) for s in suites}
        recogniser.finish()
    configs = plan.configs([ids[id(suite)] for suite in suites])
    commits = round(plan.results / sum(len(suite) for _, group in configs for suite in group) + 0.49)
    # Each configuration skips every twentieth test of its own choice, for one of 200 reasons.
    members = {
        (name, suite[0]): (BitMap(suite), BitMap(suite[len(name) % 20 :: 20])) for name, g in configs for suite in g
    }
    stored = 0
    for commit in range(commits):
        at = time.time() - HOUR - 10 * DAY * (1 - (commit + 1) / commits)
        with recording(repo, quiet=True) as recorder:
            for name, group in configs:
                dealt = chance.sample(group, len(group))
                for start in range(0, len(dealt), SHARD // 500):
                    shard = {suite[0]: members[name, suite[0]] for suite in dealt[start : start + SHARD // 500]}
                    job = Job(f"{commit:040}", "main", name, str(commit), at=at, url="https://ci.example/log")
                    stored += _store(repo, recorder, job, shard, chance, with_skips=not commit)
    return stored


def _store(repo, recorder, job, shard, chance, with_skips):
    skipped = BitMap().union(*(skipped for _, skipped in shard.values()))
    ran = BitMap().union(*(tests for tests, _ in shard.values())) - skipped
    failures, errors = {}, []
    for first in chance.sample(list(shard), 4):
        if (test_id := first + 100 * chance.randrange(5)) in ran:
            headline, detail = corpus.error(chance, f"Error{chr(97 + test_id // 100 % 26)}")
            errors.append(reports.error_row(headline, zlib.compress(detail.encode(), 1)))
            signature = headline.rpartition(" ")[0] + " #"
            failures[test_id] = FailureRow(test_id, 0, 0, 1, True, signature, errors[-1][0], 3.0, False)
    platforms = repo.platforms.of_job(job.job)
    config = reports.config(repo.db, repo.id, job.job, ",".join(platforms), repo.platforms.narrowest(platforms), False)
    recorder.store(job, config, Results(ran, skipped, failures, errors, 900))
    if with_skips:
        reasons = defaultdict(list)
        for first, (_, tests) in shard.items():
            reasons[f"not supported yet ({first // 500 % 200})"] += tests
        skips.note(repo, config, job.at, ran, reasons)
    return len(ran) + len(skipped)
