"""GitHub's webhooks. One is only a hint to read again, so order and repeats do not matter."""

import hmac
import json
from typing import Any

from flask import Flask, request
from werkzeug.exceptions import NotFound, Unauthorized

from bot.core.context import Bot, Repo
from bot.core.tasks import CommentOnPull, FetchRun, ReadIssue, Task, enqueue
from bot.disables import issue_store
from bot.rules.issue_format.reading import concerns_us
from flakeward_ci.refusal import Refused
from flakeward_ci.reports.limits import MEGABYTE
from storage import pulls


def add_routes(web: Flask, bot: Bot) -> None:
    @web.post("/github/webhook")
    def delivered() -> tuple[dict[str, bool], int]:
        secret = bot.settings["GITHUB_WEBHOOK_SECRET"]
        if not secret:
            raise NotFound("This route is closed, because GITHUB_WEBHOOK_SECRET is not set.")
        request.max_content_length = request.max_form_memory_size = 25 * MEGABYTE
        expected = "sha256=" + hmac.new(secret.encode(), request.get_data(), "sha256").hexdigest()
        if not hmac.compare_digest(expected.encode(), request.headers.get("X-Hub-Signature-256", "").encode()):
            raise Unauthorized("The signature is wrong. Give the webhook the bot's GITHUB_WEBHOOK_SECRET.")
        try:
            # A repository's webhooks are sent as a form unless someone chose JSON.
            payload = json.loads(request.form.get("payload") or request.get_data())
            name = payload.get("repository", {}).get("full_name", "").lower()
            repo = next((repo for repo in bot.repos if repo.name.lower() == name), None)
            task = repo and _task(repo, request.headers.get("X-GitHub-Event", ""), payload)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Refused("The body is not a GitHub event.") from None
        if repo and task:
            enqueue(repo, task)
        return {"used": bool(task)}, 202


def _task(repo: Repo, event: str, payload: dict[str, Any]) -> Task | None:
    if event == "issues":
        number = int(payload["issue"]["number"])
        if concerns_us(payload["issue"]["title"]) or issue_store.by_number(repo, number):
            return ReadIssue(repo.id, number)
    if event == "pull_request" and pulls.get(repo.db, repo.id, int(payload["pull_request"]["number"])).commented:
        return CommentOnPull(repo.id, int(payload["pull_request"]["number"]))
    if event == "workflow_run" and payload["action"] == "completed":
        return FetchRun(repo.id, int(payload["workflow_run"]["id"]))
    return None
