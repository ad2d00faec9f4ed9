"""Who in Slack may use the bot."""

from typing import Any

from bot.core.context import Clock, Repo
from bot.rules.disables.changes import Actor
from bot.rules.durations import MINUTE
from bot.slack.api import Slack, SlackRefused
from flakeward_ci.refusal import Refused

_REMEMBERED = 5 * MINUTE


class Members:
    def __init__(self, slack: Slack, clock: Clock) -> None:
        self._slack, self._clock = slack, clock
        self._known: dict[str, tuple[Actor, float]] = {}
        self._groups: list[dict[str, Any]] = []
        self._groups_at = 0.0

    def actor(self, user_id: str, team_id: str) -> Actor:
        """The person, if a full member of our workspace. Others may not even read: errors can show private code."""
        actor, checked_at = self._known.get(f"{team_id}/{user_id}", (None, 0.0))
        if not actor or self._clock.now() - checked_at > _REMEMBERED:
            actor = self._look_up(user_id, team_id)
            self._known[f"{team_id}/{user_id}"] = actor, self._clock.now()
        return actor

    def require_right_to_act(self, repo: Repo, actor: Actor) -> None:
        allowed = {name.lstrip("@").lower() for name in repo.settings.allowed_groups}
        if not allowed:
            return
        if self._clock.now() - self._groups_at > _REMEMBERED:
            try:
                self._groups = self._slack.call("usergroups.list", include_users=True)["usergroups"]
            except SlackRefused as refusal:
                raise Refused(f"I could not check the user groups ({refusal}). Ask whoever runs flakeward.") from None
            self._groups_at = self._clock.now()
        groups = [group for group in self._groups if {group["handle"].lower(), group["id"].lower()} & allowed]
        if not any(actor.slack_id in group.get("users", ()) for group in groups):
            names = " or ".join(f"@{name}" for name in [group["handle"] for group in groups] or sorted(allowed))
            raise Refused(f"Only members of {names} can make changes in {repo.name}. Ask one of them.")

    def _look_up(self, user_id: str, team_id: str) -> Actor:
        try:
            us, user = self._slack.identity, self._slack.call("users.info", user=user_id)["user"]
        except SlackRefused as refusal:
            raise Refused(f"I could not check who you are ({refusal}). Ask whoever runs flakeward.") from None
        grid = us.get("enterprise_id")
        ours = us["team_id"] == team_id == user.get("team_id")
        ours = ours or bool(grid and grid == (user.get("enterprise_user") or {}).get("enterprise_id"))
        if not ours or any(map(user.get, ("is_restricted", "is_ultra_restricted", "is_stranger", "deleted"))):
            raise Refused("Only full members of this workspace can use flakeward. Ask a member to do it for you.")
        name = user.get("profile", {}).get("display_name") or user.get("real_name") or user["name"]
        return Actor(name, "slack", user_id)
