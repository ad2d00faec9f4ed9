"""Checks the Slack side of the set-up."""

from collections.abc import Iterator

from bot.core.context import Repo
from bot.core.tasks import Later
from bot.rules.findings import Finding
from bot.slack.api import BAD_TOKEN, Slack, SlackRefused
from bot.slack.manifest import SCOPES


def check_slack(slack: Slack, repo: Repo) -> list[Finding]:
    try:
        return list(_check(slack, repo)) or [Finding("Slack's scopes and channels are in order.")]
    except SlackRefused as refusal:
        remedy = "Copy SLACK_BOT_TOKEN from the app's Install App page." if refusal.code in BAD_TOKEN else "Try again."
        return [Finding(f"{refusal}.", remedy)]
    except Later as error:
        return [Finding(f"{error}.", "Check the network and SLACK_API_URL.")]


def _check(slack: Slack, repo: Repo) -> Iterator[Finding]:
    headers = {name.lower(): value for name, value in slack.call("auth.test").headers.items()}
    granted = {scope.strip() for scope in headers.get("x-oauth-scopes", "").split(",")}
    for scope in (scope for scope in SCOPES if scope not in granted):
        yield Finding(f"The Slack app lacks {scope}, to {SCOPES[scope]}.", "Add that scope, and reinstall the app.")
    channels = [repo.settings.channel, *(digest.channel for digest in repo.settings.digests)]
    for channel in filter(None, dict.fromkeys(channels)):
        try:
            joined = slack.call("conversations.info", channel=slack.channel_id(channel))["channel"]["is_member"]
        except SlackRefused:
            joined = False
        if not joined:
            yield Finding(f"flakeward is not in {channel}.", "Check the name, and type /invite @flakeward there.")
