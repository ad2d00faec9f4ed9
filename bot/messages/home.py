"""The Home tab."""

from collections.abc import Sequence
from typing import NamedTuple

from bot.messages import lists, words
from bot.messages.parts import Bold, Button, Divider, Line, Message, Note, Part, Title, When, buttons, line, message
from bot.rules.commands.intents import Say
from bot.rules.disables.quarantine import Quarantine
from bot.rules.verdicts.verdict import Verdict
from flakeward_ci.identity import Selector

SHOWN = 5
BACK = buttons(Button("Back to the overview", Say("home")))


class Health(NamedTuple):
    platform: str
    broken: int
    flaky: int
    disabled: int
    last_run: float


class SetUp(NamedTuple):
    github: bool
    reports: bool
    trunk: bool
    list_read: bool


_STEPS = (
    "Connect GitHub, so that issues can be read and filed.",
    "Have CI send its test reports, with the pytest plugin or flakeward gate.",
    "Send the branch and commit too, so that trunk can be told from pull requests.",
    "Have CI read the disabled list. The plugin and the gate both do.",
)


class Home(NamedTuple):
    repo: str
    other_repos: Sequence[str]
    set_up: SetUp
    obstacle: str
    platforms: Sequence[Health]
    quarantines: Sequence[Quarantine]
    my_quarantines: Sequence[Quarantine]
    my_flaky: Sequence[tuple[Selector, Sequence[Verdict]]]
    my_flaky_total: int


def home(facts: Home) -> Message:
    return message(
        Title(facts.repo or "flakeward"),
        buttons(*(Button(name, Say(f"home in {name}")) for name in facts.other_repos)),
        None if all(facts.set_up) else _checklist(facts.set_up),
        _health(facts) if facts.platforms else None,
        _mine(facts) if facts.platforms or facts.quarantines else None,
        _disabled(facts.quarantines) if facts.platforms or facts.quarantines else None,
    )


def _checklist(set_up: SetUp) -> list[Part | None]:
    steps = [line("✅ " if done else "⬜ ", step) for done, step in zip(set_up, _STEPS, strict=True)]
    check = buttons(Button("Check the set-up", Say("doctor")), Button("Help", Say("help")))
    return [line(Bold("Set-up")), *steps, Note("docs/ci.md has workflows to paste."), check]


def _health(facts: Home) -> list[Part | None]:
    def row(health: Health) -> Line:
        state = "broken" if health.broken else "flaky" if health.flaky else "healthy"
        counts = {"broken": health.broken, "flaky": health.flaky, "disabled": health.disabled}
        said = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "all healthy"
        name = Bold(words.platform(health.platform))
        return line(f"{words.ICONS[state]} ", name, f": {said} · last run ", When(health.last_run))

    worst_first = sorted(facts.platforms, key=lambda health: (-health.broken, -health.flaky))
    return [
        None if all(facts.set_up) else Divider(),
        *map(row, worst_first[:30]),
        Note(f"flakeward only suggests, because {facts.obstacle}.") if facts.obstacle else None,
        buttons(
            Button("Costliest tests", Say("top")), Button("Today's news", Say("digest")), Button("Log", Say("log"))
        ),
    ]


def _mine(facts: Home) -> list[Part | None]:
    held = {quarantine.entry.selector for quarantine in facts.my_quarantines[:SHOWN]}
    rows = [part for quarantine in facts.my_quarantines[:SHOWN] for part in lists.quarantine_row(quarantine)]
    rows += [part for test, verdicts in facts.my_flaky if test not in held for part in lists.flaky_row(test, verdicts)]
    return [
        Divider(),
        line(Bold("Mine")),
        *(rows or [line("Nothing. Tests that you claim, disable or own show here.")]),
        buttons(
            Button(f"All {len(facts.my_quarantines):,} that are disabled", Say("list mine"))
            if facts.my_quarantines[SHOWN:]
            else None,
            Button(f"All {facts.my_flaky_total:,} that are flaky", Say("top mine"))
            if facts.my_flaky_total > SHOWN
            else None,
        ),
    ]


def _disabled(quarantines: Sequence[Quarantine]) -> list[Part | None]:
    return [
        Divider(),
        line(Bold(f"{len(quarantines):,} disabled, newest first" if quarantines else "Nothing is disabled")),
        *(part for quarantine in quarantines[:SHOWN] for part in lists.quarantine_row(quarantine)),
        buttons(Button(f"All {len(quarantines):,}", Say("list")) if quarantines[SHOWN:] else None),
    ]
