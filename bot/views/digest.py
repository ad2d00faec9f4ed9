"""The daily digest: what is news, for which channel, and sending it once."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from bot.automation.clean_runs import CleanRuns
from bot.core import posts
from bot.core.context import Repo
from bot.core.settings import Digest
from bot.disables import issue_store
from bot.history import skips, trunk
from bot.history.ownership import Owners, key_of
from bot.messages import digest as say
from bot.messages import judgement
from bot.messages.digest import News, Troubled
from bot.messages.parts import Message
from bot.messages.words import state
from bot.rules.disables.quarantine import Quarantine, in_force
from bot.rules.durations import DAY
from bot.rules.schedule import latest_period
from bot.rules.verdicts.verdict import RECENT, Verdict
from flakeward_ci.identity import Test
from storage import reports, rounds, verdicts

_WEEK = 7 * DAY
_LONG = 30 * DAY
_EXPIRING = 2 * DAY


def send_due(repo: Repo) -> None:
    for schedule in repo.settings.digests:
        key = f"digest/{_channel(repo, schedule)}"
        period = latest_period(schedule.time, schedule.days, schedule.timezone, repo.now())
        if not (sent := repo.fact(key)):  # A new channel waits for its next digest time.
            repo.remember(key, period)
        elif period > sent:
            send(repo, schedule, {key: period})


def _channel(repo: Repo, schedule: Digest) -> str:
    return schedule.channel or repo.settings.channel


def send(repo: Repo, schedule: Digest, also_remember: dict[str, str]) -> None:
    channel = _channel(repo, schedule)
    gathered = _Gathered(repo, schedule, repo.facts(f"told/{channel}/"))
    message = gathered.message()
    # The message, what it told and its date are stored together, so a crash can neither lose nor repeat it.
    with repo.db.transaction():
        if gathered.news:
            posts.announce(repo, message, channel=channel)
        for key, value in (
            {f"told/{channel}/{key}": value for key, value in gathered.telling.items()} | also_remember
        ).items():
            repo.remember(key, value)


def preview(repo: Repo) -> Message:
    """What all the digests would say now."""
    channels = {_channel(repo, schedule) for schedule in repo.settings.digests}
    told = {key: value for channel in channels for key, value in repo.facts(f"told/{channel}/").items()}
    return _Gathered(repo, None, told).message()


class _Gathered:
    def __init__(self, repo: Repo, schedule: Digest | None, told: dict[str, str]) -> None:
        self._repo, self._schedule, self._told, self._now = repo, schedule, told, repo.now()
        self._owners, self._quarantines = Owners(repo), issue_store.all_quarantines(repo)
        self._by_name: defaultdict[str, list[Quarantine]] = defaultdict(list)
        for quarantine in self._quarantines:
            self._by_name[quarantine.entry.test.name].append(quarantine)
        self._dismissed, self._snoozed = repo.facts("dismiss/"), repo.facts("snooze/")
        self.news = News()
        self.telling: dict[str, str] = {}
        self._add_flaky()
        self._add_broken()
        self._add_disabled()
        if not (schedule and schedule.owners):
            self._add_skips()
            self._add_silence()

    def message(self) -> Message:
        repo = self._repo
        flaky, this_week, last_week = verdicts.trend(repo.db, repo.id, self._now - RECENT, self._now - _WEEK)
        return say.digest(
            repo.name, self.news, say.Trend(flaky, this_week, last_week, len(self._quarantines)), not repo.skip_only
        )

    def _is_news(self, key: str, value: object) -> bool:
        if self._told.get(key) == str(value):
            return False
        self.telling[key] = str(value)
        return True

    def _is_ours(self, test: Test, platforms: Collection[str]) -> bool:
        """A test goes to its owners' channels, or else to those that name no owner."""
        key = key_of(test)
        if key in self._dismissed or self._snoozed.get(key, 0) > self._now:
            return False
        if not self._schedule:
            return True
        if self._schedule.owners:
            return self._owners.is_owned_by(test, platforms, self._schedule.owners)
        routed = [owner for schedule in self._repo.settings.digests for owner in schedule.owners]
        return not self._owners.is_owned_by(test, platforms, routed)

    def _troubled(self, test_ids: Sequence[int], wanted: str) -> dict[int, Troubled]:
        tests, stored = trunk.tests_by_id(self._repo, test_ids), trunk.stored_verdicts(self._repo, test_ids)
        found = {}
        for test_id in test_ids:
            test, bad = tests[test_id], sorted((v for v in stored[test_id] if v.state == wanted), key=_worst_first)
            if bad and self._is_ours(test, [verdict.platform for verdict in bad]):
                named = self._by_name[test.name] + self._by_name[test.family]
                quarantines = [in_force(named, test, [verdict.platform]) for verdict in bad]
                found[test_id] = Troubled(
                    test, bad, state(quarantines[0].terms) if quarantines[0] and all(quarantines) else ""
                )
        return found

    def _add_flaky(self) -> None:
        repo = self._repo
        # It came back if its present episode began after it was last told of.
        began = verdicts.flaky_since(repo.db, repo.id, self._now - RECENT)
        woken = trunk.ids_named(repo, [key for key, until in self._snoozed.items() if until <= self._now])
        untold = [i for i, since in began.items() if since > float(self._told.get(f"flaky/{i}", "-inf")) or i in woken]
        found = self._troubled(untold, "flaky")
        for test_id, troubled in sorted(found.items(), key=lambda pair: _worst_first(pair[1].verdicts[0])):
            known = self._told.get(f"flaky/{test_id}")
            snooze = self._snoozed.get(key_of(troubled.test))
            if (snooze and self._is_news(f"woken/{test_id}", snooze)) or began[test_id] > float(known or "-inf"):
                self.telling[f"flaky/{test_id}"] = str(max(self._now, began[test_id]))
                (self.news.came_back if known else self.news.new).append(troubled)

    def _add_broken(self) -> None:
        test_ids = verdicts.in_state(self._repo.db, self._repo.id, "broken", self._now - RECENT)
        for test_id, troubled in self._troubled(test_ids, "broken").items():
            if self._is_news(f"broken/{test_id}", min(v.breakage.commit for v in troubled.verdicts if v.breakage)):
                self.news.broken.append(troubled)

    def _add_disabled(self) -> None:
        for progress in CleanRuns(self._repo).passed():
            if self._is_ours(*progress.quarantine.entry) and self._is_news(
                f"ready/{_key(progress.quarantine)}", progress.quarantine.issue.changed_at
            ):
                self.news.ready.append(
                    (progress.quarantine, judgement.clean_runs_reason(progress.passes, progress.isolated))
                )
        for quarantine in self._quarantines:
            expires, age = quarantine.terms.expires, self._now - (quarantine.issue.disabled_at or self._now)
            if expires and expires - self._now < _EXPIRING and self._is_ours(*quarantine.entry):
                self.news.expiring += [quarantine] if self._is_news(f"expiring/{quarantine.issue.id}", expires) else []
            elif not expires and age >= _LONG and self._is_ours(*quarantine.entry):
                self.news.long_disabled += (
                    [(quarantine, age)] if self._is_news(f"long/{_key(quarantine)}", age // _LONG) else []
                )
        self.news.long_disabled.sort(key=lambda item: -item[1])

    def _add_skips(self) -> None:
        for group in skips.groups(self._repo, newer_than=self._now - _WEEK):
            if self._is_news(f"skips/{group.platform}/{group.reason}", group.latest):
                self.news.skips.append((group, list(trunk.tests_by_id(self._repo, group.tests[:3]).values())))

    def _add_silence(self) -> None:
        repo = self._repo
        if newest := reports.newest_at(repo.db, repo.id):
            # Longer than any recent gap between commits, so that a quiet weekend raises no alarm.
            usual = rounds.longest_gap(repo.db, repo.id, newest - 4 * _WEEK)
            silent_for = self._now - newest
            if silent_for > max(1.5 * usual, DAY) and self._is_news("silence", (newest, silent_for // _WEEK)):
                self.news.silent_for = silent_for


def _key(quarantine: Quarantine) -> str:
    return f"{quarantine.issue.id}/{key_of(quarantine.entry.test)}"


def _worst_first(verdict: Verdict) -> tuple[float, ...]:
    return -verdict.red_jobs, -verdict.flakes, -verdict.lost_seconds
