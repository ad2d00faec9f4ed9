"""Works out which tests a typed `/disable` or `/enable` is about, and asks where that is not certain."""

from collections.abc import Callable

from msgspec.structs import replace

from bot.commands import finding, jobs
from bot.core.context import Repo
from bot.disables import lookup
from bot.history import search
from bot.history.selecting import selected
from bot.messages import choices
from bot.messages.parts import Button, Message
from bot.rules import names
from bot.rules.commands.grammar import Phrase, first_word, phrases
from bot.rules.commands.intents import Disable, Enable
from bot.rules.durations import read_duration
from flakeward_ci.disabled import Mode
from flakeward_ci.identity import Selector
from flakeward_ci.refusal import Refused

Act = Disable | Enable
Build = Callable[[Phrase, tuple[Selector, ...]], Act]


def to_disable(repo: Repo, text: str, mode: Mode) -> Act | Message:
    def build(phrase: Phrase, tests: tuple[Selector, ...]) -> Act:
        platforms = _platforms(repo, phrase)
        return Disable(tests, platforms, mode, read_duration(phrase.duration), phrase.reason)

    if mode == "skip" and (job := _job_in(repo, text)):
        return jobs.to_mark(repo, job, "job")
    return _resolve(repo, text, build)


def to_enable(repo: Repo, text: str) -> Act | Message:
    def build(phrase: Phrase, tests: tuple[Selector, ...]) -> Act:
        if phrase.duration:
            raise Refused("An enable has no end. Leave out “for …”.")
        return Enable(tests, _platforms(repo, phrase), phrase.reason)

    job = _job_in(repo, text)
    return jobs.to_enable(repo, job) if job else _resolve(repo, text, build)


def _job_in(repo: Repo, text: str) -> str:
    """Returns the text after the keyword "job", or "" if there is no such keyword or it begins a test's name."""
    keyword, rest = first_word(text)
    if keyword != "job" or any(finding.exact(repo, phrase.name) for phrase in phrases(text)):
        return ""
    if not rest:
        raise Refused("Name the job, as workflow / platform / job.")
    return rest


def _platforms(repo: Repo, phrase: Phrase) -> tuple[str, ...]:
    if phrase.platforms is not None and not any(map(str.isalnum, phrase.platforms.replace("*", "all"))):
        raise Refused("Name a platform after “on”, or leave “on” out for all platforms.")
    return repo.platforms.read(phrase.platforms or "")


def _resolve(repo: Repo, text: str, build: Build) -> Act | Message:
    keyword, rest = first_word(text)
    # "test" is the optional keyword, unless it begins a test's name.
    splits = phrases(text) + (phrases(rest) if keyword == "test" and rest else [])
    named = [(phrase, found) for phrase in splits if (found := finding.exact(repo, phrase.name))]
    named = named or [(phrase, found) for phrase in splits if (found := finding.classes_and_files(repo, phrase.name))]
    if not named:
        return _offer(repo, splits[-1], build)
    acts: dict[Selector, Act] = {}
    for phrase, found in named:
        try:
            act = build(phrase, ())
        except Refused:
            # A bad "on" or "for" clause is an error, unless those words were part of another test's name.
            if not acts or acts.keys() & found:
                raise
        else:
            acts |= {known: replace(act, tests=(known,)) for known in _worth_choosing(repo, found, act)}
    if len(acts) == 1:
        [(selector, act)] = acts.items()
        return act if selector.name or isinstance(act, Enable) else _preview(repo, [act])
    if isinstance(next(iter(acts.values())), Disable) and not any(selector.name for selector in acts):
        return _preview(repo, list(acts.values()))
    together = replace(next(iter(acts.values())), tests=tuple(acts))
    return choices.which_test(
        named[0][0].name,
        "several",
        search.with_verdicts(repo, acts),
        lambda test: choices.act_button(acts[test]),
        choices.act_button(together, f" all {len(acts)}") if len(named) == 1 and len(acts) <= 100 else None,
    )


def _preview(repo: Repo, acts: list[Act]) -> Message:
    """A whole class or file is disabled only after the person has seen what is in it."""
    return choices.confirm_groups([(act, list(selected(repo, act.tests[0]).tests.values())) for act in acts])


def _worth_choosing(repo: Repo, found: list[Selector], act: Act) -> list[Selector]:
    """Narrows down tests that share a name. An enable can only mean one that is disabled."""
    if isinstance(act, Enable) and len(found) > 1:
        return [known for known in found if lookup.quarantines_on(repo, selected(repo, known))] or found[:1]
    return found


def _offer(repo: Repo, phrase: Phrase, build: Build) -> Message:
    act = build(phrase, ())
    typed = names.unquote(phrase.name)
    if "*" in typed and (tests := search.matching_pattern(repo, typed)):
        return choices.confirm_pattern(typed, tests, replace(act, tests=tuple(tests)))

    def button(test: Selector, suffix: str = "") -> Button:
        return choices.act_button(replace(act, tests=(test,)), suffix)

    if isinstance(act, Enable):
        return choices.which_test(typed, "not disabled", finding.nearest_disabled(repo, typed), button)
    anyway = button(names.best_guess(typed), " anyway") if "*" not in typed else None
    return choices.which_test(
        typed, "near", search.with_verdicts(repo, search.nearest(repo, typed).values()), button, anyway
    )
