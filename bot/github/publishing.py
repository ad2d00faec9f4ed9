"""Publishes the disabled lists to a branch, so that CI does not depend on the bot being up."""

import hashlib
import json

from bot.core import posts
from bot.core.context import Repo
from bot.core.tasks import Later
from bot.disables import ci_list, issue_store
from bot.github.client import GitHub, Rejected
from bot.github.reading import require_synced

FILES = {"disabled.json": "flakeward"}
# Only for a skip-only repository: this format would turn a mute into a skip.
PYTORCH_FILES = {
    "disabled-tests-condensed.json": "pytorch",
    ".pytorch-disabled-tests.json": "pytorch-file",
    "disabled-jobs.json": "pytorch-jobs",
    "unstable-jobs.json": "pytorch-unstable",
}


def publish(github: GitHub, repo: Repo) -> None:
    branch = repo.settings.publish_branch
    if not branch or repo.settings.read_only:
        return
    require_synced(repo)
    if branch == repo.state.default_branch:
        raise Later(f"publish_branch is {branch}, the default branch. Give the lists a branch of their own", 3600)
    as_of = repo.now()
    forms = FILES | (PYTORCH_FILES if repo.skip_only else {})
    files = {path: json.dumps(ci_list.disabled_list(repo, form, None), indent=1) + "\n" for path, form in forms.items()}
    digest = hashlib.sha256(repr((branch, files)).encode()).hexdigest()
    if digest != repo.state.published_digest:
        try:
            _commit(github, repo, branch, files)
        except Rejected as rejection:  # A push that raced ours passes; a missing permission can be granted.
            raise Later(f"the lists cannot be published to {branch}: {rejection}") from None
    with repo.db.transaction():
        for issue in issue_store.live(repo):
            if issue.changed_at > repo.state.published_at:
                posts.refresh(repo, issue.notice)
        with repo.changing_state() as state:
            state.published_digest, state.published_at = digest, as_of


def _commit(github: GitHub, repo: Repo, branch: str, files: dict[str, str]) -> None:
    def post(path: str, **fields: object) -> str:
        return str(github.request(repo.name, "POST", path, fields).json().get("sha"))

    ref = github.find(repo.name, f"git/ref/heads/{branch}")
    parents = [ref.json()["object"]["sha"]] if ref else []
    base = {"base_tree": github.get(repo.name, f"git/commits/{parents[0]}")["tree"]["sha"]} if parents else {}
    entries = [{"path": path, "mode": "100644", "type": "blob", "content": text} for path, text in files.items()]
    tree = post("git/trees", tree=entries, **base)
    if tree == base.get("base_tree"):
        return
    # The message names no issue, because GitHub would link it, or close it.
    commit = post("git/commits", message="Update the disabled lists [skip ci]", tree=tree, parents=parents)
    if parents:
        github.request(repo.name, "PATCH", f"git/refs/heads/{branch}", {"sha": commit})
    else:
        post("git/refs", ref=f"refs/heads/{branch}", sha=commit)
