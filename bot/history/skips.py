"""Skips in source, such as `@skipIfRocm`: tests that run on some platforms and are skipped on others."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from pyroaring import BitMap

from bot.core.context import Repo
from bot.messages.lists import SkipGroup
from bot.rules.durations import DAY, HOUR
from bot.rules.verdicts.verdict import ROUNDS_PER_CONFIG
from flakeward_ci.disabled import SKIP_REASON
from storage import reports, rounds, sets, skips
from storage.reports import Configuration
from storage.skips import SkipRow

# A test with one of these skip reasons is disabled by an issue, so it is tracked already.
_BY_AN_ISSUE = (SKIP_REASON, "Test is disabled because an issue exists")
_DISABLED = "\tdisabled on day "  # No real reason starts with white space.
_LATELY = 14 * DAY
_RECENT_ROUNDS = 3


def note(repo: Repo, config: Configuration, at: float, ran: BitMap, reasons: Mapping[str, Sequence[int]]) -> None:
    rows = skips.of_config(repo.db, config.id)
    skipped: defaultdict[str, BitMap] = defaultdict(BitMap)
    for reason, test_ids in reasons.items():
        # Tests that an issue disables move to a new row each day, which shows that they still exist.
        skipped[f"{_DISABLED}{at // DAY}" if reason.startswith(_BY_AN_ISSUE) else reason] |= BitMap(test_ids) - ran
    heard_of = ran.union(*skipped.values())
    changed: dict[tuple[str, float], BitMap] = {}
    for row in rows:
        still = skipped.get(row.reason, BitMap()) & row.tests
        if row.tests.intersection_cardinality(heard_of) > len(still):
            changed[row.reason, row.since] = (row.tests - heard_of) | still
        if still:
            skipped[row.reason] -= still
    # A job's shards start within the hour, and share a row.
    hour = at // HOUR * HOUR
    existing = {(row.reason, row.since): row.tests for row in rows} | changed
    changed |= {(reason, hour): new | existing.get((reason, hour), BitMap()) for reason, new in skipped.items() if new}
    # A late report of older code does not say what is skipped now.
    if changed and at >= rounds.span(repo.db, config.id)[1] - 6 * HOUR:
        for (reason, since), tests in changed.items():
            skips.save(repo.db, SkipRow(config.id, reason, since, tests))


def groups(repo: Repo, newer_than: float = 0) -> list[SkipGroup]:
    """Returns the skips by platform and reason, oldest first. `newer_than` keeps only those seen to begin after it."""
    since = (reports.newest_at(repo.db, repo.id) or 0) - _LATELY
    ran: defaultdict[str, BitMap] = defaultdict(BitMap)
    configs = []
    for config in reports.configs(repo.db, repo.id).values():
        if not config.isolated and (recent := rounds.latest(repo.db, config.id, since, _RECENT_ROUNDS)):
            configs.append((config, rows := skips.of_config(repo.db, config.id)))
            running = BitMap().union(*sets.load(repo.db, (set_id for *_, set_id in recent)).values())
            ran[config.platform] |= running.difference(BitMap(), *(row.tests for row in rows))
    anywhere = BitMap().union(*ran.values())
    only_elsewhere = {platform: anywhere - here for platform, here in ran.items()}
    found: dict[tuple[str, str], SkipGroup] = {}
    for config, rows in configs:
        began = rounds.span(repo.db, config.id)[0]
        for row in rows:
            from_the_start = row.since <= began + HOUR
            if row.reason.startswith(_DISABLED) or (newer_than and (from_the_start or row.since < newer_than)):
                continue
            if tests := row.tests & only_elsewhere[config.platform]:
                new = SkipGroup(config.platform, row.reason, row.since, from_the_start, row.since, tests)
                old = found.get((config.platform, row.reason), new)
                earliest = min(old, new, key=lambda group: group.since)
                found[config.platform, row.reason] = earliest._replace(
                    latest=max(old.latest, new.latest), tests=old.tests | tests
                )
    return sorted(found.values(), key=lambda group: (group.since, -len(group.tests)))


def present(repo: Repo, since: float) -> BitMap:
    """Every test that trunk has run or skipped since then."""
    found = BitMap()
    for config_id in reports.configs(repo.db, repo.id):
        if recent := rounds.latest(repo.db, config_id, since, ROUNDS_PER_CONFIG):
            rows = [
                r for r in skips.of_config(repo.db, config_id) if r.since >= since or not r.reason.startswith(_DISABLED)
            ]
            found = found.union(
                *sets.load(repo.db, (set_id for *_, set_id in recent)).values(), *(row.tests for row in rows)
            )
    return found
