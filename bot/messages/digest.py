"""The daily digest."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from bot.messages import changes, choices, lists, status, words
from bot.messages.lists import SkipGroup
from bot.messages.parts import Bold, Button, Code, Divider, Line, Message, Part, Title, buttons, line, message
from bot.rules.commands.intents import Disable, Enable, Say, ShowStatus, Triage
from bot.rules.disables.quarantine import Quarantine
from bot.rules.verdicts.verdict import Verdict, scope_of
from flakeward_ci.identity import Selector

Item = TypeVar("Item")
_MOST_IN_A_BUTTON = 100
_NAME_LENGTH = 120


class Troubled(NamedTuple):
    test: Selector
    verdicts: Sequence[Verdict]  # The worst first.
    held: str  # "skipped" or "muted", if it already is.


class Trend(NamedTuple):
    flaky: int
    new_this_week: int
    new_last_week: int
    disabled: int


@dataclass
class News:
    new: list[Troubled] = field(default_factory=list)
    broken: list[Troubled] = field(default_factory=list)
    came_back: list[Troubled] = field(default_factory=list)
    ready: list[tuple[Quarantine, str]] = field(default_factory=list)  # With the proof.
    expiring: list[Quarantine] = field(default_factory=list)
    long_disabled: list[tuple[Quarantine, float]] = field(default_factory=list)  # With its age.
    skips: list[tuple[SkipGroup, Sequence[Selector]]] = field(default_factory=list)
    silent_for: float = 0

    def __bool__(self) -> bool:
        return any(vars(self).values())


def digest(repo_name: str, news: News, trend: Trend, can_mute: bool) -> Message:
    if not news:
        return message(line("No news since the last digest."), _trend(trend))
    causes = _by_cause(news.new)
    # A message holds 50 blocks, so the other sections give way when there are many.
    others = (news.broken, news.came_back, news.ready, news.expiring, news.long_disabled, news.skips)
    most = 3 if sum(map(bool, others)) <= 3 else 1
    return message(
        _summary(repo_name, news),
        _silence(news.silent_for) if news.silent_for else None,
        _section("Newly flaky", causes, 6, lambda group: _cause(group, can_mute), "cause"),
        _section("Broken", news.broken, most, _broken),
        _section("Came back", news.came_back, most, lambda troubled: _cause([troubled], can_mute)),
        _section("Ready to enable", news.ready, most, lambda item: _ready(*item, can_mute)),
        _section("Expiring within two days", news.expiring, most, _expiring),
        _section("Long disabled", news.long_disabled, most, lambda item: _long_disabled(*item)),
        _section("Newly skipped in source", news.skips, most, lambda item: lists.skip_row(*item)),
        Divider(),
        _trend(trend),
        buttons(Button("Costliest tests", Say("top")), Button("All disabled", Say("list"))),
        stays=True,
    )


def _summary(repo_name: str, news: News) -> Title:
    counts = {"newly flaky": len(news.new), "broken": len(news.broken), "came back": len(news.came_back)}
    counts |= {"ready to enable": len(news.ready)}
    said = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "daily digest"
    return Title(f"{repo_name}: {said}" if repo_name else said)


def _silence(seconds: float) -> Line:
    return line("⚠️ ", Bold(f"No report has arrived for {words.length(seconds)}."), " Check CI's upload step and token.")


def _section(
    heading: str, items: Sequence[Item], most: int, show: Callable[[Item], Sequence[Part | None]], noun: str = ""
) -> list[Part | None]:
    rest = len(items) - most
    more = line(f"… and {words.count(rest, f'more {noun}') if noun else f'{rest:,} more'}.") if rest > 0 else None
    return [line(Bold(heading)), *(part for item in items[:most] for part in show(item)), more] if items else []


def _name(test: Selector) -> Code:
    return Code(words.clip(words.brief(test), _NAME_LENGTH))


def _by_cause(tests: Sequence[Troubled]) -> list[list[Troubled]]:
    """Tests that flake with one error on the same platforms, in the order of each group's worst."""
    groups: defaultdict[object, list[Troubled]] = defaultdict(list)
    for troubled in tests:
        error = troubled.verdicts[0].signatures[0]
        groups[(error, scope_of(troubled.verdicts)) if error else troubled.test].append(troubled)
    return list(groups.values())


def _cause(group: Sequence[Troubled], can_mute: bool) -> list[Part | None]:
    first = group[0]
    running = tuple(troubled.test for troubled in group if not troubled.held)[:_MOST_IN_A_BUTTON]
    scope, error = scope_of(first.verdicts), words.clip(first.verdicts[0].signatures[0], 100)
    suffix = f" {len(running)}" if len(group) > 1 else ""
    acts = [
        choices.act_button(Disable(running, scope, "mute"), suffix) if running and can_mute else None,
        choices.act_button(Disable(running, scope), suffix) if running else None,
    ]
    if len(group) == 1:
        held = first.held and f" · already {first.held}"
        said = line(
            _name(first.test), f" is {choices.trouble(first.verdicts)}, ", status.evidence(first.verdicts[0]), held
        )
        return [said, buttons(*acts, *status.triage_buttons(first.test), Button("Status", ShowStatus(first.test)))]
    names = [span for troubled in group[:3] for span in (", ", _name(troubled.test))]
    held = f" · {len(group) - len(running):,} already disabled" if any(troubled.held for troubled in group) else ""
    return [
        line(f"{len(group):,} tests are {choices.trouble(first.verdicts)} with one error, ", Code(error), held),
        line(names[1:], f" and {len(group) - 3:,} more" if group[3:] else ""),
        buttons(*acts, Button("Status of the worst", ShowStatus(first.test))),
    ]


def _broken(troubled: Troubled) -> list[Part | None]:
    test, verdicts = troubled.test, troubled.verdicts
    return [
        line(_name(test), f" is {choices.trouble(verdicts)} {words.breakage(verdicts[0])}"),
        buttons(
            choices.act_button(Disable((test,), scope_of(verdicts))) if troubled.held != "skipped" else None,
            Button("Claim", Triage(test, "claim")),
            Button("Status", ShowStatus(test)),
        ),
    ]


def _ready(quarantine: Quarantine, proof: str, can_mute: bool) -> list[Part | None]:
    test, scope = quarantine.entry
    mute = (
        Button("Mute first", Disable((test,), scope, "mute")) if can_mute and quarantine.terms.mode == "skip" else None
    )
    return [
        line(_name(test), " is ", words.quarantine(quarantine), f", and {proof}"),
        buttons(mute, Button("Enable", Enable((test,), scope))),
    ]


def _expiring(quarantine: Quarantine) -> list[Part | None]:
    return [
        line(_name(quarantine.entry.selector), " is ", words.quarantine(quarantine)),
        changes.extend_buttons(quarantine.issue),
    ]


def _long_disabled(quarantine: Quarantine, age: float) -> list[Part | None]:
    test, scope = quarantine.entry
    claim = Button("Claim", Triage(test, "claim")) if quarantine.issue.kind == "tests" else None
    return [
        line(_name(test), " has been ", words.quarantine(quarantine), f" for {words.length(age)}"),
        buttons(claim, Button("Enable", Enable((test,), scope, kind=quarantine.issue.kind))),
    ]


def _trend(trend: Trend) -> Line:
    arrow = (
        "📈"
        if trend.new_this_week > trend.new_last_week
        else "📉"
        if trend.new_this_week < trend.new_last_week
        else "➡️"
    )
    weeks = f"{trend.new_this_week:,} turned flaky this week, {trend.new_last_week:,} the week before"
    return line(f"{arrow} {trend.flaky:,} flaky and {trend.disabled:,} disabled in all; {weeks}.")
