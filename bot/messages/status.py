"""The answer to `/flaky status`."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from bot.messages import changes, choices, words
from bot.messages.parts import (
    Bold,
    Button,
    Line,
    Link,
    Message,
    Part,
    Quote,
    Span,
    When,
    buttons,
    line,
    message,
)
from bot.rules.changes import Change
from bot.rules.disables import Hold
from bot.rules.intents import Disable, Enable
from bot.rules.verdicts import Verdict
from flakeward_ci.identity import Test

_MARKS = {"passed": "🟩", "flaked": "🟨", "failed": "🟥"}


class OnPlatform(NamedTuple):
    verdict: Verdict
    failures: int
    successes: int
    recent: Sequence[str]
    hold: Hold | None


class SeenError(NamedTuple):
    headline: str
    times: int
    platforms: Sequence[str]
    at: float
    url: str
    on_trunk: bool


class Status(NamedTuple):
    test: Test
    platforms: Sequence[OnPlatform]
    errors: Sequence[SeenError]
    holds: Sequence[Hold]
    last_change: Change | None
    can_mute: bool


def status(facts: Status) -> Message:
    verdicts = [row.verdict for row in facts.platforms]
    return message(
        line(_summary(facts.test, verdicts)),
        standing(facts.holds),
        _last_change(facts.last_change) if facts.holds else None,
        (part for row in facts.platforms[:12] for part in _platform(row)),
        (part for error in facts.errors[:3] for part in _error(error)),
        words.more(len(facts.errors), 3),
        _reproduce(facts.test) if facts.errors else None,
        buttons(*_actions(facts)),
    )


def standing(holds: Sequence[Hold]) -> Line:
    return changes.now_stands(holds) if holds else line("It is not disabled.")


def _summary(test: Test, verdicts: Sequence[Verdict]) -> list[Span]:
    states = {verdict.state for verdict in verdicts}
    worst = next((state for state in ("broken", "flaky", "unknown", "healthy") if state in states), "unknown")
    quiet = {"healthy": "is healthy", "unknown": "has just failed; it is too early to say why"}
    said = f"is {trouble}" if (trouble := choices.trouble(verdicts)) else quiet[worst]
    return [
        f"{words.ICONS[worst]} ",
        *words.name(test),
        " ",
        Bold(said if verdicts else "has not run on trunk"),
        ".",
    ]


def _last_change(change: Change | None) -> Line | None:
    if not change:
        return None
    return line("By ", words.person(change.actor), ", ", When(change.at), change.reason and f": {change.reason}")


def evidence(verdict: Verdict) -> list[Span]:
    if broke := verdict.breakage:
        return [f"{words.breakage(verdict)} ({words.count(broke.commits, 'commit')} in a row)"]
    return [f"in {words.rate(verdict)}, since ", When(verdict.since)] if verdict.state == "flaky" else []


def _platform(row: OnPlatform) -> list[Part]:
    verdict = row.verdict
    held = f" · {words.state(row.hold.terms)}" if row.hold else ""
    counts = f"{words.count(row.failures, 'failure')}, {words.count(row.successes, 'success', 'successes')}"
    return [
        line(Bold(words.platform(verdict.platform)), f": {verdict.state} ", evidence(verdict), held),
        line("".join(_MARKS[mark] for mark in row.recent), f" {counts}"),
    ]


def _error(error: SeenError) -> list[Part]:
    where = f"on {words.listed(map(words.platform, error.platforms))}" if error.on_trunk else "outside trunk"
    log: list[Span] = [" · ", Link("log", error.url)] if error.url else []
    return [
        line(Bold("Error"), f" {words.count(error.times, 'time')} {where}, last ", When(error.at), log),
        Quote(error.headline or "(the report holds no error text)"),
    ]


def reproduce_command(test: Test) -> str | None:
    """A shell command that runs the test, where its runner can be told from the report."""
    if test.file.endswith(".py"):
        module = test.file.removesuffix(".py").rpartition("/")[2]
        classes = test.suite.split(".") if test.suite != module else []
        return shlex.join(["pytest", "::".join([test.file, *classes, test.name])])
    if "/" in test.suite and test.name.startswith("Test") and not test.file:
        return shlex.join(["go", "test", test.suite, "-run", f"^{test.name}$"])
    return None


def _reproduce(test: Test) -> list[Part]:
    command = reproduce_command(test)
    return [line(Bold("Reproduce")), Quote(command)] if command else []


def _actions(facts: Status) -> list[Button | None]:
    tests = (facts.test,)
    failing = [row.verdict for row in facts.platforms if row.verdict.state != "healthy" and not row.hold]
    platforms = tuple(verdict.platform for verdict in failing)
    scope = () if "" in platforms else platforms
    only_flaky = all(verdict.state == "flaky" for verdict in failing)
    return [
        choices.act_button(Disable(tests, scope)) if failing else None,
        choices.act_button(Disable(tests, scope, "mute")) if failing and only_flaky and facts.can_mute else None,
        choices.act_button(Enable(tests)) if facts.holds else None,
    ]
