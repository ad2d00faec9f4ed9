"""Checks the GitHub side of the set-up, without writing anything."""

from collections.abc import Iterator

from bot.core.context import Repo
from bot.core.tasks import Later
from bot.github.client import GitHub, Rejected
from bot.rules.findings import Finding


def check_github(github: GitHub, repo: Repo) -> list[Finding]:
    try:
        return list(_check(github, repo)) or [Finding(f"GitHub lets flakeward do its work in {repo.name}.")]
    except Rejected as rejection:
        remedy = "Check the repository's name, and give the token or the App access to it."
        return [Finding(f"GitHub refuses to show {repo.name}: {rejection}.", remedy)]
    except Later as error:
        return [Finding(f"{error}.", "Check the credentials and GITHUB_API_URL, or try again later.")]


def _check(github: GitHub, repo: Repo) -> Iterator[Finding]:
    about, settings = github.get(repo.name, ""), repo.settings
    if not about["has_issues"]:
        yield Finding(f"{repo.name} has issues turned off.", "Turn them on in the repository's settings.")
    writes = {"issues": "file issues", "pull_requests": "comment on pull requests"}
    writes |= {"contents": "publish the lists"} if settings.publish_branch else {}
    reads = {"issues": ("issues?per_page=1", "read issues"), "contents": ("contents/CODEOWNERS", "find owners")}
    reads |= {"actions": ("actions/runs?per_page=1", "fetch reports")} if settings.artifacts else {}
    for permission, (path, purpose) in reads.items():
        try:
            github.find(repo.name, path, accept="application/vnd.github.raw+json")
        except Rejected:
            yield _missing(permission, "read", purpose)
    if settings.read_only:
        return
    if (granted := github.credentials.permissions.get(repo.name)) is not None:
        yield from (
            _missing(name, "write", purpose) for name, purpose in writes.items() if granted.get(name) != "write"
        )
    elif not about.get("permissions", {}).get("push"):
        yield Finding(
            "The token's account has no write access, so it cannot label issues or close other people's.",
            f"Give that account write access to {repo.name}.",
        )


def _missing(permission: str, level: str, purpose: str) -> Finding:
    return Finding(f"flakeward cannot {purpose} on GitHub.", f"Grant it the permission {permission}: {level}.")
