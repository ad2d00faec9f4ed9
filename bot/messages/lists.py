"""Paged lists: what is disabled, what costs most, and what was changed."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from pyroaring import BitMap

from bot.messages import changes, choices, words
from bot.messages.parts import Bold, Button, Code, Message, Note, Part, When, buttons, line, message
from bot.rules.commands.intents import Confirm, Enable, Say, ShowStatus
from bot.rules.disables.changes import Change
from bot.rules.disables.issue import Issue
from bot.rules.disables.listing import union_of
from bot.rules.disables.quarantine import Quarantine
from bot.rules.verdicts.verdict import Verdict
from flakeward_ci.identity import Selector

PAGE = 10
Row = TypeVar("Row")


class Page(NamedTuple):
    command: str  # What was typed after /flaky, without the page.
    number: int


def paged(
    heading: str, empty: str, rows: Sequence[Row], show: Callable[[Row], Sequence[Part | None]], page: Page
) -> Message:
    if not rows:
        filters = page.command.partition(" ")[2]
        return message(line(empty, filters and f" (Filter: {filters})"))
    last = (len(rows) - 1) // PAGE + 1
    number = min(page.number, last)
    return message(
        line(Bold(heading), f" · page {number} of {last}" if last > 1 else ""),
        (part for row in rows[(number - 1) * PAGE : number * PAGE] for part in show(row)),
        buttons(
            Button("Previous", Say(f"{page.command} page {number - 1}")) if number > 1 else None,
            Button("Next", Say(f"{page.command} page {number + 1}")) if number < last else None,
        ),
        stays=True,
    )


def quarantine_row(quarantine: Quarantine, with_file: bool = False) -> list[Part | None]:
    test, kind = quarantine.entry.selector, quarantine.issue.kind
    return [
        line(words.names((test,), kind, with_file), " · ", words.quarantine(quarantine)),
        buttons(
            Button("Enable", Enable((test,), quarantine.entry.platforms, kind=kind)),
            Button("Status", ShowStatus(test)) if kind == "tests" else None,
        ),
    ]


def disabled(quarantines: Sequence[Quarantine], page: Page) -> Message:
    # Two selectors with one name and suite differ only in their file.
    files = Counter(selector[:2] for selector in {quarantine.entry.selector for quarantine in quarantines})

    def show(quarantine: Quarantine) -> list[Part | None]:
        return quarantine_row(quarantine, with_file=files[quarantine.entry.selector[:2]] > 1)

    return paged(f"{len(quarantines):,} disabled", "Nothing is disabled.", quarantines, show, page)


def flaky_row(test: Selector, verdicts: Sequence[Verdict]) -> list[Part | None]:
    flaky = [verdict for verdict in verdicts if verdict.state == "flaky"]
    red_jobs, seconds = sum(v.red_jobs for v in flaky), sum(v.lost_seconds for v in flaky)
    said = words.count(sum(verdict.flakes for verdict in flaky), "flake")
    said += f", {words.count(red_jobs, 'red job')}" if red_jobs else ""
    said += f", {words.length(seconds)} lost" if seconds else ""
    return [
        line(words.name(test), f" · {choices.trouble(verdicts)} · {said}"),
        buttons(Button("Status", ShowStatus(test))),
    ]


def top(ranked: Sequence[int], details: Callable[[int], tuple[Selector, Sequence[Verdict]]], page: Page) -> Message:
    heading = f"{words.count(len(ranked), 'flaky test')}, by the CI jobs and time lost in 14 days"
    return paged(heading, "No test is flaky.", ranked, lambda test_id: flaky_row(*details(test_id)), page)


def log(entries: Sequence[Change], page: Page) -> Message:
    def show(change: Change) -> list[Part]:
        return [line(When(change.at), " · ", changes.describe(change), change.reason and f": {change.reason}")]

    return paged("Changes, newest first", "Nothing has been changed yet.", entries, show, page)


def unconfirmed(issues: Sequence[tuple[Issue, str]], page: Page) -> Message:
    """Each issue comes with the fingerprint of what it says."""

    def show(row: tuple[Issue, str]) -> list[Part | None]:
        issue, fingerprint = row
        entries = issue.github.written.entries
        where = f" on {words.scope(union_of(entry.platforms for entry in entries))}" if issue.kind == "tests" else ""
        what = words.names(tuple(entry.selector for entry in entries), issue.kind)
        return [
            line(words.issue_link(issue), f" by {issue.github.author}: ", what, where),
            buttons(Button("Confirm", Confirm(((issue.id, fingerprint),)))),
        ]

    heading = f"{words.count(len(issues), 'older issue')} by people without write access"
    shown = paged(heading, "No issue waits to be confirmed.", issues, show, page)
    everything = Button(f"Confirm all {len(issues):,}", Confirm(tuple((issue.id, mark) for issue, mark in issues)))
    ending = [
        Note("Each disables nothing until a maintainer confirms it."),
        buttons(everything if issues[1:] else None),
    ]
    return message(shown.parts, ending if issues else None, stays=True)


class SkipGroup(NamedTuple):
    platform: str
    reason: str
    since: float
    from_the_start: bool  # It was already skipped in the first report.
    latest: float
    tests: BitMap


def skip_row(group: SkipGroup, examples: Sequence[Selector]) -> list[Part | None]:
    since = " since at least " if group.from_the_start else " since "
    counted = Bold(f"{words.count(len(group.tests), 'test')} on {words.platform(group.platform)}")
    named = [span for test in examples for span in (", ", Code(words.clip(test.name, 100)))]
    return [
        line(counted, since, When(group.since), f": {group.reason or '(no reason given)'}"),
        line(named[1:], ", …" if len(group.tests) > len(examples) else ""),
    ]


def skips(groups: Sequence[SkipGroup], examples: Callable[[SkipGroup], Sequence[Selector]], page: Page) -> Message:
    heading = "Skipped in source on some platforms, and run on others"
    empty = "No test is skipped on one platform while another runs it."
    return paged(heading, empty, groups, lambda group: skip_row(group, examples(group)), page)
