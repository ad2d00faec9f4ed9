"""Finds the tests that a person means, among those that reports have held and those that issues name."""

import re

from bot.core.context import Repo
from bot.disables import issue_store, lookup
from bot.history import search
from bot.history.selecting import Selections
from bot.rules import names
from bot.rules.verdicts.verdict import Verdict
from flakeward_ci.identity import Selector, Test, cleaned, stems
from flakeward_ci.refusal import Refused

_ISSUE = re.compile(r"(?:issue )?#?(\d{1,9})|https?://\S+/([\w.-]+/[\w.-]+)/issues/(\d{1,9})\S*", re.IGNORECASE)


def exact(repo: Repo, typed: str) -> list[Selector]:
    """Returns the tests that the text names in full, or those in the issue that it gives by number or link."""
    for reading in names.readings(typed):
        if found := _matching(repo, reading):
            return found
    return _in_issue(repo, names.unquote(typed))


def _matching(repo: Repo, reading: Selector) -> list[Selector]:
    select, found = Selections(repo), search.named(repo, reading)
    for issue in issue_store.naming(repo, stems([reading])):
        for listed in (entry.selector for entry in issue.listing.entries):
            fits = names.fits(reading, Test(*cleaned(listed)))
            if fits and not any(select(known).takes_in(select(listed)) for known in found):
                found.append(listed)
    # If loose matching found several tests, prefer those that match in letter case, then path, then suite.
    same_case = [selector for selector in found if selector.name == reading.name] or found
    same_file = [selector for selector in same_case if reading.file and selector.file == reading.file] or same_case
    return [selector for selector in same_file if "." in reading.suite and selector.suite == reading.suite] or same_file


def _in_issue(repo: Repo, typed: str) -> list[Selector]:
    match = _ISSUE.fullmatch(typed)
    if not match:
        return []
    if match[2] and match[2].lower() != repo.name.lower():
        raise Refused(f"That issue is in {match[2]}, and this command is about {repo.name}.")
    issue = issue_store.by_number(repo, int(match[1] or match[3]))
    if not issue or issue.kind != "tests":
        return []
    return [entry.selector for entry in issue.listing.entries or issue.github.written.entries]


def classes_and_files(repo: Repo, typed: str) -> list[Selector]:
    """The whole classes or files that the text names. One that only an issue names must be typed as in its title."""
    if found := search.classes_and_files(repo, typed):
        return found
    listed = (entry.selector for issue in issue_store.naming(repo, [""]) for entry in issue.listing.entries)
    return list({selector: None for selector in listed if not selector.name and selector.label == names.unquote(typed)})


def nearest_disabled(repo: Repo, typed: str) -> list[tuple[Selector, list[Verdict]]]:
    from rapidfuzz import fuzz, process

    tests = list({q.entry.selector: None for q in lookup.all_quarantines(repo) if q.issue.kind == "tests"})
    guess = names.best_guess(typed)
    spelled = [(test.name or test.label).lower() for test in tests]
    near = process.extract((guess.name or guess.label).lower()[:300], spelled, scorer=fuzz.WRatio, score_cutoff=70)
    return [(tests[index], []) for _, _, index in near]
