"""Keeps verdicts up to date."""

from collections.abc import Collection
from typing import NamedTuple

import msgspec

from bot.core.context import Repo
from bot.history.trunk import Histories, stored_verdicts
from bot.rules.verdicts.verdict import Verdict, judge
from storage import verdicts
from storage.verdicts import VerdictRow


class Judged(NamedTuple):
    old: list[Verdict]
    new: list[Verdict]


def judge_tests(repo: Repo, test_ids: Collection[int], now: float) -> dict[int, Judged]:
    if not test_ids:
        return {}
    histories, old = Histories(repo, now), stored_verdicts(repo, test_ids)
    judged = {i: Judged(old[i], judge(histories.where_failed(i), now, old[i])) for i in sorted(test_ids)}
    rows = [
        VerdictRow(
            *(test_id, v.platform, repo.id, v.state, v.last_at, v.review_at),
            *(v.since, v.red_jobs, v.lost_seconds, v.flakes, msgspec.json.encode(v)),
        )
        for test_id, (_, new) in judged.items()
        for v in new
    ]
    verdicts.replace(repo.db, test_ids, rows)
    return judged
