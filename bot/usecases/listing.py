"""`/flaky list`, `top` and `log`."""

import re

from bot.messages import lists
from bot.messages.lists import Page
from bot.messages.parts import Message
from bot.rules.durations import DAY
from bot.usecases import history, register, skips
from bot.usecases.context import Repo
from flakeward_ci.platforms import applies
from storage import verdicts

RECENT = 14 * DAY


def page_of(command: str, text: str) -> tuple[str, Page]:
    """The filters in a list's command, and the page that it asks for."""
    match = re.fullmatch(r"(.*?) ?(?:\bpage (\d{1,6}))?", text, re.IGNORECASE)
    filters, number = (match[1], int(match[2] or 1)) if match else (text, 1)
    return filters, Page(f"{command} {filters}".strip(), max(number, 1))


def _read(repo: Repo, command: str, text: str) -> tuple[tuple[str, ...], Page]:
    filters, page = page_of(command, text)
    return repo.platforms.read(filters.removeprefix("on ")), page


def list_disabled(repo: Repo, text: str) -> Message:
    platforms, page = _read(repo, "list", text)
    holds = [h for h in reversed(register.all_holds(repo)) if not platforms or applies(h.entry.platforms, platforms)]
    return lists.disabled(holds, page)


def top(repo: Repo, text: str) -> Message:
    platforms, page = _read(repo, "top", text)
    flaky = history.by_test(verdicts.in_state(repo.db, repo.id, "flaky", repo.now() - RECENT))
    costs = {i: sum(v.flakes for v in found if not platforms or v.platform in platforms) for i, found in flaky.items()}
    ranked = sorted(filter(costs.__getitem__, costs), key=lambda test_id: -costs[test_id])
    return lists.top(ranked, lambda test_id: (history.tests_by_id(repo, [test_id])[test_id], flaky[test_id]), page)


def log(repo: Repo, text: str) -> Message:
    platforms, page = _read(repo, "log", text)
    changes = [c for c in register.changes(repo, 1000) if not platforms or applies(c.platforms, platforms)]
    return lists.log(changes, page)


def list_skips(repo: Repo, text: str) -> Message:
    platforms, page = _read(repo, "skips", text)
    groups = [group for group in skips.groups(repo) if not platforms or group.platform in platforms]
    return lists.skips(groups, lambda group: list(history.tests_by_id(repo, group.tests[:3]).values()), page)
