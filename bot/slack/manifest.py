"""The Slack app's manifest."""

from typing import Any

from bot.core.settings import CommandNames

SHORTCUT = "find_tests"
SCOPES = {
    "commands": "take slash commands",
    "chat:write": "post messages",
    "channels:read": "find a channel by name",
    "groups:read": "find a private channel by name",
    "channels:join": "join its channel",
    "channels:history": "see whether a message that timed out was sent",
    "groups:history": "do so in a private channel",
    "im:history": "do so in a direct message",
    "im:write": "tell a person that a change failed",
    "users:read": "tell members from guests",
    "usergroups:read": "check who may act",
}


def manifest(names: CommandNames, url: str) -> dict[str, Any]:
    """For Socket Mode, unless the bot's public address is given."""
    endpoint = url and f"{url.rstrip('/').removesuffix('/slack/events')}/slack/events"

    def address(*keys: str) -> dict[str, str]:
        return dict.fromkeys(keys, endpoint) if endpoint else {}

    commands = [
        (names.disable, "Stop CI from running a test", "test_x on rocm for 3d because …"),
        (names.enable, "Let CI run a test again", "test_x on rocm"),
        (names.flaky, "Ask about flaky tests", "status test_x | list | top | help"),
    ]
    return {
        "display_information": {"name": "flakeward", "description": "Tells flaky tests from broken ones"},
        "features": {
            "bot_user": {"display_name": "flakeward", "always_online": True},
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": True,
            },
            "shortcuts": [
                {
                    "type": "message",
                    "callback_id": SHORTCUT,
                    "name": "Find tests in this",
                    "description": "Show the tests that this message names",
                }
            ],
            "slash_commands": [
                {"command": name, "description": does, "usage_hint": hint, "should_escape": False} | address("url")
                for name, does, hint in commands
            ],
        },
        "oauth_config": {"scopes": {"bot": list(SCOPES)}},
        "settings": {
            "interactivity": {"is_enabled": True} | address("request_url", "message_menu_options_url"),
            "event_subscriptions": {"bot_events": ["app_home_opened"]} | address("request_url"),
            "socket_mode_enabled": not endpoint,
        },
    }
