"""Pull requests: what they say that they fix, and the one comment that explains their failures."""

import hashlib
from itertools import groupby
from typing import Any

from bot.core.context import Repo
from bot.github import runs
from bot.github.client import GitHub, Rejected
from bot.github.reading import require_synced
from bot.github.writing import keep_comment
from bot.messages import explanations as say
from bot.pulls.explaining import explain_pull
from bot.rules.jobs.workflow_runs import PullRequest
from flakeward_ci.fixes import fixed_issues
from storage import pulls

_MARK = "failures"


def read_fixes(github: GitHub, repo: Repo, number: int) -> dict[str, Any] | None:
    """Remembers the issues that the pull request claims to fix, and gives the pull request."""
    response = github.find(repo.name, f"pulls/{number}")
    if not response:
        return None
    pull: dict[str, Any] = response.json()
    version = hashlib.sha256(f"{pull['head']['sha']} {pull['body']}".encode()).hexdigest()[:16]
    if version != pulls.get(repo.db, repo.id, number).version:
        commits = github.items(repo.name, f"pulls/{number}/commits")
        texts = [pull["body"] or "", *(commit["commit"]["message"].partition("\n")[0] for commit in commits)]
        numbers = {issue for text in texts for issue in fixed_issues(text, repo.name)}
        pulls.set_fixes(repo.db, repo.id, number, repo.now(), numbers, version)
    return pull


def read_pull(github: GitHub, repo: Repo, number: int) -> PullRequest | None:
    pull = read_fixes(github, repo, number)
    if not pull:
        return None
    try:
        listed = list(github.items(repo.name, f"actions/runs?head_sha={pull['head']['sha']}", "workflow_runs"))
    except Rejected:  # CI may not be on Actions.
        listed = []
    # A workflow may have run more than once for one commit; its newest run stands for it.
    newest = {(run["workflow_id"], run["event"]): run for run in sorted(listed, key=lambda run: run["id"])}
    described = [runs.describe(github, repo, run, number) for run in newest.values()]
    wants_comment = pull["state"] == "open" and say.OPT_OUT not in (pull["body"] or "").lower()
    return PullRequest(pull["head"]["sha"], wants_comment, described)


def comment(github: GitHub, repo: Repo, number: int) -> None:
    if repo.settings.read_only or not repo.settings.pr_comments:
        return
    require_synced(repo)
    github.leave_reserve(repo.name)
    pull = read_pull(github, repo, number)
    if not pull or not pull.wants_comment:
        return
    found = explain_pull(repo, number, pull)
    if found.has_failures or pulls.get(repo.db, repo.id, number).commented:
        keep_comment(github, repo, number, _MARK, say.on_github(found), may_add=found.has_failures)
        pulls.set_commented(repo.db, repo.id, number, repo.now())
    for issue, group in groupby(found.fixes, key=lambda fix: fix.issue_number):
        if fixes := [fix for fix in group if fix.passes or fix.failures]:
            keep_comment(github, repo, issue, f"fix-{number}", say.fix_on_issue(number, found.commit, fixes))
