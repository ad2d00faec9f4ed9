"""Gathers what is known about one test."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from bot.automation.clean_runs import CleanRuns
from bot.automation.pausing import why_not_automatic
from bot.core.context import Repo
from bot.disables import issue_store
from bot.history import search
from bot.history.ownership import Owners, set_aside
from bot.history.trunk import Histories, stored_verdicts
from bot.messages import choices
from bot.messages import status as say
from bot.messages.parts import Button, Message, Note, message
from bot.rules import names
from bot.rules.commands.intents import ShowStatus
from bot.rules.disables import policy
from bot.rules.disables.changes import Change
from bot.rules.disables.quarantine import Quarantine, in_force
from bot.rules.durations import DAY
from bot.rules.verdicts.evidence import History
from bot.rules.verdicts.verdict import Verdict, judge
from flakeward_ci.identity import Test
from flakeward_ci.platforms import applies
from storage import reports
from storage.reports import Sighting

_STRIP = 12


def status_of_typed(repo: Repo, typed: str) -> Message:
    if found := search.exact(repo, typed):
        return status(repo, found[0].test) if len(found) == 1 else _which(repo, typed, found)
    near = search.with_verdicts(repo, search.nearest(repo, typed))
    part = names.best_guess(typed).name.lower()
    holding = [(test, verdicts) for test, verdicts in near if part in test.name.lower()]
    # Looking changes nothing, so a part of a name is enough where it points to one test, or one failing test.
    meant = [test for test, verdicts in holding if verdicts] or [test for test, _ in holding]
    if len(meant) != 1:
        return choices.which_test(typed, "near", near, _status_button)
    others = [candidate for candidate in holding if candidate[0] != meant[0]]
    also = [Note("Other tests with that in their name:"), *choices.options(others, _status_button)] if others else []
    return message(status(repo, meant[0]).parts, also)


def _status_button(test: Test) -> Button:
    return Button("Status", ShowStatus(test))


def _which(repo: Repo, typed: str, found: Sequence[search.Known]) -> Message:
    return choices.which_test(typed, "several", search.with_verdicts(repo, found), _status_button)


def status(repo: Repo, test: Test) -> Message:
    members = search.tests_covered(repo, test)
    members = {test_id: known for test_id, known in members.items() if known == test} or members
    quarantines = issue_store.quarantines_on(repo, test)
    if len(members) > 1:
        which = _which(repo, test.name, [search.Known(known, (test_id,)) for test_id, known in members.items()])
        return message(say.standing(quarantines), which.parts)
    test_id, test = next(iter(members.items()), (0, test))
    now = min(repo.now(), reports.newest_at(repo.db, repo.id) or 0)
    histories = Histories(repo, now)
    verdicts = {
        v.platform: v for v in judge(histories.where_failed(test_id), now, stored_verdicts(repo, [test_id])[test_id])
    }
    by_platform: defaultdict[str, list[History]] = defaultdict(list)
    for history in histories.in_configs(test_id, histories.configs.values()):
        by_platform[history.platform].append(history)
    rows = [
        _on_platform(
            verdicts.get(platform, Verdict(platform, "healthy")),
            configs,
            in_force(quarantines, test, tags_of(repo, platform)),
        )
        for platform, configs in by_platform.items()
    ]
    rows.sort(
        key=lambda row: (
            ["broken", "flaky", "unknown", "healthy"].index(row.verdict.state),
            row.verdict.platform,
        )
    )
    changes, owners = issue_store.changes_to(repo, test), Owners(repo)
    today = repo.now() // DAY * DAY
    daily = Counter(sighting.at // DAY * DAY for sighting in histories.sightings(test_id))
    return say.status(
        say.Status(
            test=test,
            platforms=rows,
            errors=seen_errors(repo, histories, test_id),
            daily_failures=[(day, daily[day]) for day in (today - ago * DAY for ago in range(13, -1, -1))],
            quarantines=quarantines,
            last_change=next((change for change in changes if change.action in ("disable", "confirm")), None),
            outlook=_outlook(repo, quarantines[0], list(verdicts.values()), changes) if quarantines else None,
            owners=owners.of(test, [verdict.platform for verdict in verdicts.values() if verdict.state != "healthy"]),
            claimed_by=owners.claimed_by(test),
            set_aside=set_aside(repo, test),
            can_mute=not repo.skip_only,
        )
    )


def _outlook(
    repo: Repo, quarantine: Quarantine, verdicts: Sequence[Verdict], changes: Sequence[Change]
) -> say.Outlook | None:
    if quarantine.terms.expires or any(verdict.breakage for verdict in verdicts):
        return None
    automatic = policy.may_lift(quarantine, changes) and not why_not_automatic(repo)
    flaked = [v for v in verdicts if v.flakes and applies(quarantine.entry.platforms, tags_of(repo, v.platform))]
    if quarantine.terms.mode == "mute" and flaked:
        furthest = max(flaked, key=lambda verdict: verdict.passes_needed - verdict.passes)
        return say.Outlook(furthest.passes, furthest.passes_needed, False, automatic)
    progress = CleanRuns(repo).progress(quarantine)
    return say.Outlook(progress.passes, progress.needed, progress.isolated, automatic)


def tags_of(repo: Repo, platform: str) -> set[str]:
    """The platforms that every job of this platform has: a ROCm job is also linux."""
    configs = [config.tags for config in reports.configs(repo.db, repo.id).values()]
    having = [tags for tags in configs if platform in tags]
    if having or platform not in repo.platforms.names:
        return set.intersection(*having or [{platform}]) - {""}
    return set(repo.platforms.of_job("", [platform]))


def _on_platform(verdict: Verdict, configs: Sequence[History], quarantine: Quarantine | None) -> say.OnPlatform:
    failures = [failure for config in configs for failure in config.failures]
    marks = {failure.run[3]: "flaked" if failure.passed else "failed" for failure in failures}
    # Healthy configurations would push the failing configuration's runs off the strip.
    shown = [config for config in configs if config.failures] or configs
    recent = sorted(run for config in shown for run in config.runs[-_STRIP:])[-_STRIP:]
    successes = sum(len(config.runs) for config in configs) - sum(not failure.passed for failure in failures)
    strip = [marks.get(run[3], "passed") for run in recent]
    return say.OnPlatform(verdict, sum(failure.tries for failure in failures), successes, strip, quarantine)


def seen_errors(repo: Repo, histories: Histories, test_id: int) -> list[say.SeenError]:
    """The distinct errors, latest first. Those outside trunk are shown only where trunk has none."""
    sightings = histories.sightings(test_id) or reports.sightings(repo.db, test_id, 0, 100, trunk=False)
    by_signature: defaultdict[str, list[Sighting]] = defaultdict(list)
    for sighting in reversed(sightings):
        by_signature[sighting.signature].append(sighting)
    return [
        say.SeenError(
            reports.error(repo.db, group[-1].error_id)[0],
            len(group),
            sorted({histories.configs[sighting.config_id].platform for sighting in group}),
            group[-1].at,
            next((sighting.url for sighting in reversed(group) if sighting.url), ""),
            bool(group[-1].round_id),
        )
        for group in sorted(by_signature.values(), key=lambda group: -group[-1].at)[:20]
    ]
