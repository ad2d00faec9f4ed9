"""Settings: the environment, and the optional flakeward.toml."""

import re
import tomllib
import zoneinfo
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import time
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from bot.rules.schedule import DAY_NAMES
from flakeward_ci.refusal import Refused, did_you_mean

_PlatformName = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_-]{0,30}$")]
_CommandName = Annotated[str, Meta(pattern=r"^/[a-z0-9_-]{1,31}$")]


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Digest(_Table, frozen=True):
    channel: str = ""
    at: Annotated[str, Meta(pattern=r"^([01]?\d|2[0-3]):[0-5]\d$")] = "09:00"
    days: Annotated[tuple[str, ...], Meta(min_length=1)] = DAY_NAMES
    timezone: str = "UTC"
    owners: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for day in set(self.days) - set(DAY_NAMES):
            raise ValueError(f'"{day}" is not a day. Use {", ".join(DAY_NAMES)}')
        if self.timezone != "UTC" and self.timezone not in (zones := zoneinfo.available_timezones()):
            raise ValueError(f'"{self.timezone}" is not a time zone.{did_you_mean(self.timezone, zones)}')

    @property
    def time(self) -> time:
        hour, minute = map(int, self.at.split(":"))
        return time(hour, minute)


class RepoSettings(_Table, frozen=True):
    channel: str = ""
    platforms: dict[_PlatformName, list[str]] = {}
    skip_only: bool = False
    read_only: bool = False
    retention_days: Annotated[int, Meta(ge=14)] = 90
    pr_comments: bool = True
    oidc: bool = False
    token_variable: str = "FLAKEWARD_TOKEN"
    read_token_variable: str = "FLAKEWARD_READ_TOKEN"
    suggest_only: bool = False
    never_disable: tuple[str, ...] = ()
    trusted_bots: tuple[str, ...] = ()
    publish_branch: Annotated[str, Meta(pattern=r"^([\w-]+([./][\w-]+)*)?$")] = ""
    artifacts: tuple[str, ...] = ("*junit*", "*test?report*", "*test?result*")
    platform_owners: dict[str, list[str]] = {}
    people: dict[str, list[str]] = {}
    allowed_groups: tuple[str, ...] = ()
    digests: tuple[Digest, ...] = (Digest(),)

    def __post_init__(self) -> None:
        channels = [(digest.channel or self.channel).lstrip("#") for digest in self.digests]
        if len(set(channels)) < len(channels):
            raise ValueError("Two `digests` go to one channel. Give each its own `channel`")


class CommandNames(_Table, frozen=True):
    disable: _CommandName = "/disable"
    enable: _CommandName = "/enable"
    flaky: _CommandName = "/flaky"


class _File(RepoSettings, frozen=True):
    """The file's top level sets the defaults for each repository."""

    commands: CommandNames = CommandNames()
    repos: dict[str, RepoSettings] = {}


@dataclass(frozen=True)
class Settings:
    environ: Mapping[str, str] = field(repr=False)
    commands: CommandNames
    defaults: RepoSettings
    repos: dict[str, RepoSettings]

    def __getitem__(self, name: str) -> str:
        """An environment variable, or "" if it is not set."""
        return self.environ.get(name, "").strip()

    @property
    def database(self) -> Path:
        return Path(self["FLAKEWARD_DB"] or "flakeward.db")

    @property
    def has_github(self) -> bool:
        return bool(self["GITHUB_TOKEN"] or (self["GITHUB_APP_ID"] and self["GITHUB_APP_PRIVATE_KEY"]))

    def require_for_serving(self) -> None:
        """Names every missing setting at once, so that one restart is enough."""
        needs: dict[str, object] = {
            "SLACK_BOT_TOKEN: the app's xoxb- token": self["SLACK_BOT_TOKEN"],
            "SLACK_SIGNING_SECRET, or SLACK_APP_TOKEN for Socket Mode": (
                self["SLACK_SIGNING_SECRET"] or self["SLACK_APP_TOKEN"]
            ),
            "GITHUB_TOKEN, or GITHUB_APP_ID with GITHUB_APP_PRIVATE_KEY": self.has_github,
            "FLAKEWARD_REPO: the repository, as owner/name": self.repos,
            "FLAKEWARD_CHANNEL: the Slack channel for news": all(
                repo.channel for repo in self.repos.values() or [self.defaults]
            ),
            "PORT: a number": (self["PORT"] or "0").isdecimal(),
        }
        # An HTTP library would quote a malformed token in its error.
        for name in ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "GITHUB_TOKEN"):
            needs[f"{name}: it must be one word, without spaces or quotes"] = re.fullmatch(
                r"[\w.~+/=-]*", self[name], re.ASCII
            )
        if missing := [f"  {need}" for need, met in needs.items() if not met]:
            raise Refused(
                "\n".join(["These settings are missing or malformed. Set them in the environment:", *missing])
            )


def load_settings(environ: Mapping[str, str]) -> Settings:
    named = environ.get("FLAKEWARD_CONFIG", "").strip()
    path = Path(named or "flakeward.toml")
    table = _read_file(path) if named or path.exists() else {}
    whole = _convert(table, _File, path)
    shared = {key: value for key, value in table.items() if key in RepoSettings.__struct_fields__}
    if channel := environ.get("FLAKEWARD_CHANNEL", "").strip():
        shared["channel"] = channel
    tables: dict[str, Any] = {_repo_name(name): own for name, own in table.get("repos", {}).items()}
    if first := environ.get("FLAKEWARD_REPO", "").strip():
        first = next((name for name in tables if name.lower() == _repo_name(first).lower()), _repo_name(first))
        tables = {first: {}} | tables
    repos = {name: _convert(shared | own, RepoSettings, path) for name, own in tables.items()}
    return Settings(environ, whole.commands, _convert(shared, RepoSettings, path), repos)


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}. Check FLAKEWARD_CONFIG.") from None
    except UnicodeDecodeError:
        raise Refused(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise Refused(f"{path} is not valid TOML: {error}. Correct that line.") from None


def _convert(table: dict[str, Any], shape: Any, path: Path) -> Any:
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        unknown = re.search(r"unknown field `(.*?)`", str(error))
        keys = {key for shape in _tables(_Table) for key in shape.__struct_fields__}
        hint = did_you_mean(unknown[1], keys - {unknown[1]}) if unknown else ""
        problem = str(error).replace("Object contains unknown field", "Unknown key").replace("$.", "")
        raise Refused(f"{path}: {problem}.{hint} docs/settings.md lists the keys.") from None


def _tables(base: type[_Table]) -> list[type[_Table]]:
    return [base, *(table for child in base.__subclasses__() for table in _tables(child))]


def _repo_name(text: str) -> str:
    """Returns `owner/name`, given either that or the repository's URL."""
    match = re.fullmatch(r"(?:https?://[^/]+/|git@[^:]+:)?([\w.-]+/[\w.-]+?)(?:\.git)?/?", text)
    if not match:
        raise Refused(f'"{text}" is not a repository. Write it as owner/name.')
    return match[1]
