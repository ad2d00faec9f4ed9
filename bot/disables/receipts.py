"""Checks, in each report, whether CI obeyed the disables."""

from bot.core import posts
from bot.core.context import Repo
from bot.core.tasks import Comment, enqueue
from bot.disables import ci_list, github_changes, issue_store
from bot.disables.mute_errors import with_errors
from bot.history import search
from bot.ingest.results import Results
from bot.messages import changes as say
from bot.messages import issues
from bot.rules.disables import receipts
from bot.rules.disables.issue import Issue
from bot.rules.disables.quarantine import Quarantine
from bot.rules.durations import MINUTE
from bot.rules.jobs.job import Job
from storage.reports import Configuration

# GitHub serves a file's old contents for about this long.
_PUBLISHING_LAG = 6 * MINUTE


def check(repo: Repo, job: Job, config: Configuration, results: Results, trunk: bool) -> None:
    if job.shield in ("plugin", "gate"):
        ci_list.note_reading(repo, "flakeward")
    platforms = config.tags
    began = job.at - job.began_before - (_PUBLISHING_LAG if repo.settings.publish_branch and not job.shield else 0)
    quarantines = [
        h for h in issue_store.all_quarantines(repo) if h.issue.kind == "tests" and h.issue.changed_at <= began
    ]
    if not quarantines:
        return
    shield = job.shield or ("gate" if repo.fact(f"gated/{config.name}") else "")
    failed_alone = sum(not row.passed for row in results.failures.values()) == 1
    present = results.ran | results.skipped
    for quarantine in quarantines:
        for test_id in search.disabled_ids(repo, quarantine.entry.test):
            if test_id in present and quarantine.applies_to(platforms):
                failure = results.failures.get(test_id)
                hard = failure.signature if failure and not failure.passed else None
                seen = receipts.Seen(test_id in results.ran, hard, failed_alone, shield)
                _act_on(
                    repo, quarantine, job, receipts.judge(with_errors(repo, quarantine), seen), trunk, bool(failure)
                )


def _act_on(repo: Repo, quarantine: Quarantine, job: Job, outcome: receipts.Outcome, trunk: bool, failed: bool) -> None:
    confirms = outcome.obeyed and quarantine.issue.obedience.obeyed_by is None and quarantine.issue.notice
    # A pull request may run the test on purpose.
    warns = (
        outcome.cause and trunk and (failed or (quarantine.issue.notice and not quarantine.issue.obedience.disobeyed))
    )
    if not (confirms or warns):
        return
    issue = issue_store.by_id(repo, quarantine.issue.id)
    if confirms and issue.obedience.obeyed_by is None:
        posts.refresh(repo, issue_store.save(repo, issue.obeyed(job.url)).notice)
    if warns and not issue.obedience.disobeyed:
        posts.refresh(repo, issue_store.update(repo, issue.id, Issue.disobeyed).notice)
        posts.announce(
            repo,
            say.not_obeyed(quarantine.entry.test, quarantine, job.job, job.url, outcome.cause),
            quarantine.entry.test,
        )
    if warns and failed and quarantine.terms.mode == "skip" and github_changes.may_tell_of_recurrence(repo, issue.id):
        mark = f"{issue.token}-ran-{int(repo.now())}"
        enqueue(repo, Comment(repo.id, issue.id, mark, issues.still_failing(job.url, outcome.cause)))
