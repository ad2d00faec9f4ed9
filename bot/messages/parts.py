"""The pieces of a message. Text in them is only ever text: no renderer reads markup in it."""

import hashlib
from collections.abc import Iterable
from typing import Literal

import msgspec
from msgspec import Struct

from bot.rules.commands.intents import Intent


class _Piece(Struct, frozen=True, tag=True, omit_defaults=True):
    pass


class Code(_Piece, frozen=True):
    text: str


class Bold(_Piece, frozen=True):
    text: str


class Link(_Piece, frozen=True):
    text: str
    url: str


class Person(_Piece, frozen=True):
    name: str
    slack_id: str


class When(_Piece, frozen=True):
    at: float


Span = str | Code | Bold | Link | Person | When


class Title(_Piece, frozen=True):
    text: str


class Line(_Piece, frozen=True):
    spans: tuple[Span, ...]


class Note(_Piece, frozen=True):
    """Small print."""

    text: str


class Quote(_Piece, frozen=True):
    """Output, shown as it is."""

    text: str


class Button(_Piece, frozen=True):
    label: str
    intent: Intent
    style: Literal["", "primary", "danger"] = ""

    @property
    def id(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self.intent)).hexdigest()[:12]


class Buttons(_Piece, frozen=True):
    buttons: tuple[Button, ...]


class Divider(_Piece, frozen=True):
    pass


class Progress(_Piece, frozen=True):
    """Stands for how far an issue has come. It is filled in each time the message is shown."""

    issue_id: int


class Chart(_Piece, frozen=True):
    """A bar for each label."""

    title: str
    series: str
    bars: tuple[tuple[str, int], ...]


Part = Title | Line | Note | Quote | Buttons | Divider | Progress | Chart


class Message(Struct, frozen=True, omit_defaults=True):
    parts: tuple[Part, ...]
    refused: bool = False
    # A list stays when one of its buttons is pressed; any other answer gives way to the result.
    stays: bool = False

    @property
    def buttons(self) -> list[Button]:
        return [button for part in self.parts if isinstance(part, Buttons) for button in part.buttons]


def line(*spans: Span | Iterable[Span] | None) -> Line:
    flat = [s for span in spans if span for s in ([span] if isinstance(span, str | _Piece) else span)]
    return Line(tuple(span for span in flat if span))


def buttons(*offered: Button | None) -> Buttons | None:
    unique = {button.id: button for button in offered if button}
    return Buttons(tuple(unique.values())) if unique else None


def message(*parts: Part | Iterable[Part | None] | None, refused: bool = False, stays: bool = False) -> Message:
    flat = [p for part in parts if part for p in ([part] if isinstance(part, _Piece) else part)]
    return Message(tuple(part for part in flat if part), refused, stays)
