"""Keeps verdicts up to date."""

from collections.abc import Collection

import msgspec

from bot.rules.verdicts import judge
from bot.usecases.context import Repo
from bot.usecases.history import Histories
from storage import verdicts
from storage.verdicts import VerdictRow


def judge_tests(repo: Repo, test_ids: Collection[int], now: float) -> None:
    if not test_ids:
        return
    histories = Histories(repo, test_ids, now)
    rows = [
        VerdictRow(test_id, v.platform, repo.id, v.state, v.last_at, v.review_at, msgspec.json.encode(v))
        for test_id in test_ids
        for v in judge(histories.where_failed(test_id), now)
    ]
    verdicts.replace(repo.db, test_ids, rows)
