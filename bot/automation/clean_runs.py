"""How far a disabled test is from being enabled, where no verdict says: it is skipped, or has no flake on record."""

from collections.abc import Iterator
from typing import NamedTuple

from bot.core.context import Repo
from bot.disables import issue_store
from bot.history import search, trunk
from bot.rules.disables import listing
from bot.rules.disables.quarantine import Quarantine
from bot.rules.verdicts import recovery
from flakeward_ci.platforms import applies
from storage import reports, sets


class Progress(NamedTuple):
    quarantine: Quarantine
    passes: int
    needed: int
    isolated: bool

    @property
    def complete(self) -> bool:
        return self.passes >= self.needed


class CleanRuns:
    """Counts each disabled test's passes since it was disabled or last failed."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._histories = trunk.Histories(repo, repo.now())
        self._reruns = reports.isolated(repo.db, repo.id)
        self._rerun_sets = sets.load(repo.db, (report.ran for report in self._reruns))

    def progress(self, quarantine: Quarantine) -> Progress:
        """For the test's worst parameter, on the worst of the listed platforms."""
        isolated = quarantine.terms.mode == "skip"
        test_ids = search.disabled_ids(self._repo, quarantine.entry.test)[:50]
        needs = [v.passes_needed for v in trunk.all_verdicts(self._repo, test_ids) if v.flakes]
        # Passes in isolation prove little, so a known high rate does not lower the number.
        needed = max([*needs, recovery.PASSES_WITHOUT_RATE // (2 if isolated else 1)])
        scopes = listing.each_alone(quarantine.entry.platforms)
        counts = [self._passes(quarantine, test_id, scope, isolated) for test_id in test_ids for scope in scopes]
        return Progress(quarantine, min((count for count in counts if count is not None), default=0), needed, isolated)

    def _passes(self, quarantine: Quarantine, test_id: int, scope: tuple[str, ...], isolated: bool) -> int | None:
        """Nothing where no job has the platform, so that one which no longer exists holds nothing up."""
        configs = {i: config for i, config in self._histories.configs.items() if applies(scope, config.tags)}
        failed = [s.at for s in self._histories.sightings(test_id) if s.config_id in configs and not s.excused]
        since = max([quarantine.issue.changed_at or quarantine.issue.github.created_at, *failed])
        if not configs:
            return None
        if isolated:
            reruns = (report for report in self._reruns if report.config_id in configs and report.at > since)
            return sum(report.repeats for report in reruns if test_id in self._rerun_sets[report.ran])
        in_suite = [config_id for config_id, config in configs.items() if not config.isolated]
        runs = [
            run[2] for config_id in in_suite for run in self._histories.runs_of(config_id, test_id) if run[2] > since
        ]
        return len(runs) if runs and max(runs) - since >= recovery.SHORTEST_QUIET else 0

    def passed(self) -> Iterator[Progress]:
        for quarantine in issue_store.all_quarantines(self._repo):
            can_pass = quarantine.issue.kind == "tests" and (self._reruns or quarantine.terms.mode == "mute")
            if can_pass and (progress := self.progress(quarantine)).complete:
                yield progress
