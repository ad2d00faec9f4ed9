"""Finds what is wrong with the set-up, and says how to mend it."""

from collections.abc import Iterator, Sequence

from pyroaring import BitMap

from bot.core import watchdog
from bot.core.context import Repo
from bot.disables import issue_store, lookup
from bot.history import skips
from bot.messages import words
from bot.rules.disables import pytorch
from bot.rules.disables.issue import Issue
from bot.rules.durations import DAY
from bot.rules.findings import Finding
from bot.rules.jobs.job import iso
from storage import reports

_QUIET = 3 * DAY
_LATELY = 7 * DAY


def findings(repo: Repo) -> list[Finding]:
    outside = repo.bot.outside
    connections = outside.findings(repo) if outside else [Finding("Slack and GitHub were not checked here.")]
    present = skips.present(repo, (reports.newest_at(repo.db, repo.id) or 0) - _LATELY)
    return [*connections, *_reports(repo, present), *_issues(repo, present)]


def _reports(repo: Repo, present: BitMap) -> Iterator[Finding]:
    newest = reports.newest_at(repo.db, repo.id)
    sending = "Have CI send its JUnit files, also when tests fail: docs/ci.md has the recipes."
    if not newest:
        yield Finding("No report has arrived.", sending)
    elif repo.now() - newest > _QUIET:
        yield Finding(f"No report has arrived for {words.length(repo.now() - newest)}.", sending)
    elif not present:
        yield Finding("Reports arrive, but none from trunk.", "Send the branch and commit with each report.")
    else:
        yield Finding(f"The last report is from {words.moment(newest)}.")
    if (bad := repo.state.bad_artifact) and bad > iso(repo.now() - _QUIET):
        yield Finding(f"An artifact could not be read at {bad}", "Mend the job that uploads it.")
    if not repo.state.list_read_at:
        yield Finding("No CI job has read the disabled list.", "Add the pytest plugin or the gate: see docs/ci.md.")


def _issues(repo: Repo, present: BitMap) -> Iterator[Finding]:
    flaky = repo.bot.settings.commands.flaky
    if trouble := watchdog.github_trouble(repo):
        yield Finding(f"Work for GitHub has been failing for {words.length(trouble[0])}.", f"{trouble[1]}.")
    live = issue_store.live(repo)
    unreadable = [issue for issue in live if issue.github.open and not issue.github.written.entries]
    waiting = [issue for issue in live if issue.github.open and issue.github.standing == "unconfirmed"]
    exported = [issue for issue in live if issue.kind == "tests"] if repo.skip_only else []
    unfit = [issue for issue in exported if any(pytorch.pytorch_problem(*entry) for entry in issue.listing.entries)]
    for issues, problem, remedy in [
        (unreadable, "that cannot be read", unreadable and f"Edit each. The first: {unreadable[0].github.problems[0]}"),
        (waiting, "by people without write access", f"Confirm them with {flaky} confirm, or close them."),
        (unfit, "that PyTorch's CI cannot obey", "Skip those tests in their source."),
    ]:
        if issues:
            yield Finding(f"Disabling nothing: {_numbers(issues, problem)}.", str(remedy))
    if vanished := _vanished(repo, present):
        problem = _numbers(vanished, "for tests that trunk has neither run nor skipped in a week")
        yield Finding(f"Perhaps stale: {problem}.", "If a test was removed, close its issue; if renamed, retitle it.")


def _numbers(issues: Sequence[Issue], problem: str) -> str:
    numbers = ", ".join(f"#{issue.number or '?'}" for issue in issues[:15]) + (", …" if issues[15:] else "")
    return f"{words.count(len(issues), 'issue')} {problem} ({numbers})"


def _vanished(repo: Repo, present: BitMap) -> list[Issue]:
    quarantines = [q for q in lookup.all_quarantines(repo) if q.issue.kind == "tests"] if present else []
    return list({q.issue.id: q.issue for q in quarantines if not any(i in present for i in q.selection.tests)}.values())
