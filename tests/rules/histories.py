"""Builds the verdict and policy rules' inputs from short strings. `disables.py` builds those of the other rules.

A history has a letter for each commit on trunk:

    .      passed
    f      failed, and passed on a retry within the job
    r      failed in one run of the commit, and passed in another
    F      failed every try; `F8` is eight failed tries
    D      failed in both of the commit's two runs
    g G    like `f` and `F`, with a second error
    h H    like `f` and `F`, with a third error
    -      did not run
    .{20}  twenty of that letter

Each word is a configuration, on linux unless it names a platform: "..FF win:..F.".
The same position is the same commit in every configuration.
"""

import re

from pyroaring import BitMap

from bot.rules.disables.changes import FLAKEWARD, Actor, Change
from bot.rules.disables.issue import Issue
from bot.rules.disables.listing import Edit, Entry, Listing, Terms
from bot.rules.disables.policy import Situation
from bot.rules.disables.quarantine import Quarantine
from bot.rules.durations import HOUR
from bot.rules.selection import Selection
from bot.rules.verdicts.evidence import Failure, History, Round
from bot.rules.verdicts.incidents import MassFailure
from bot.rules.verdicts.verdict import Breakage, Verdict
from flakeward_ci.identity import Test

ERROR, SECOND_ERROR, THIRD_ERROR = "OSError: port in use", "TypeError: not callable", "KeyError: no such user"
_ERRORS = {"g": SECOND_ERROR, "h": THIRD_ERROR}
START = 1_700_000_000
NOW = START + 1000 * HOUR
SECONDS_LOST = 10
TEST = Test("test_checkout[card]", "TestShop")
TEST_ID = 7
WHOLE_FAMILY = Test("test_checkout", "TestShop")
OTHER_TEST = Test("test_refund", "TestShop")


def commit(position):
    return f"commit{position:04}"


def position_of(failure):
    return int(failure.run[1].removeprefix("commit"))


def time_of(position, every=HOUR):
    return START + position * every


def url_of(position):
    return f"https://ci.example/{position}"


def _round(position, every=HOUR, number=0, delay=0):
    return Round(time_of(position, every), commit(position), time_of(position, every) + delay, number, 0)


def _history(word, every, errors, delay):
    platform, named, letters = word.rpartition(":")
    letters = re.sub(r"(.)\{(\d+)\}", lambda repeat: repeat[1] * int(repeat[2]), letters)
    assert re.fullmatch(r"([-.frghD]|[FGH]\d*)*", letters), word
    runs, failures = [], []
    for position, (letter, tries) in enumerate(re.findall(r"(\D)(\d*)", letters)):
        for attempt, result in enumerate({"-": "", "r": "F.", "D": "FF"}.get(letter, letter)):
            runs.append(_round(position, every, len(runs), delay + attempt))
            if result != ".":
                error = errors[len(failures)] if errors else _ERRORS.get(result.lower(), ERROR)
                at, url = time_of(position, every) + attempt, url_of(position)
                failures.append(Failure(runs[-1], at, int(tries or 1), result.islower(), error, url, SECONDS_LOST))
    return History(word, platform if named else "linux", runs, failures)


def histories(results, every=HOUR, errors=None):
    """Commits are `every` seconds apart. `errors` gives each failure its own, in order."""
    # Configurations run a commit at different times, so that no rule can get by on a run's own time.
    return [_history(word, every, errors, delay) for delay, word in enumerate(results.split())]


def end_of(found):
    """The time of the newest commit."""
    return max(history.runs[-1][0] for history in found)


def verdict(platform="linux", state="flaky", *, ago=HOUR, flakes=2, errors=(ERROR,), convincing=True, usual=""):
    """Its latest flake was `ago` seconds before NOW."""
    return Verdict(
        platform,
        state,
        last_at=NOW - ago,
        breakage=Breakage(commit(1), commit(0), 4, NOW - ago, errors[0], url_of(1)) if state == "broken" else None,
        flakes=flakes,
        flaked_commit_at=NOW - ago,
        signatures=errors,
        usual_error=usual,
        convincing=convincing and state == "flaky",
    )


def quarantine(*platforms, mode="mute", automatic=True, errors=(ERROR,), test=TEST):
    entry, terms = Entry(test.selector, platforms), Terms(mode, automatic=automatic)
    selection = Selection(test.selector, {TEST_ID: TEST} if test.selector.matches(TEST) else {})
    return Quarantine(Issue("token", listing=Listing((entry,), terms, errors)), entry, terms, selection, errors)


def change(action, *platforms, by="slack", ago=2 * HOUR, overrules=None, errors=()):
    actor = FLAKEWARD if by == "flakeward" else Actor("someone", by)
    steps = ((1, Edit(TEST.selector, errors=errors)),)
    return Change(
        NOW - ago, actor, action, tests=(TEST.selector,), platforms=platforms, steps=steps, overrules=overrules
    )


def situation(verdicts, quarantines=(), changes=(), jobs_have_platforms=True):
    """`changes` are newest first. As in real CI, a ROCm job is also a linux job."""

    def tags_of(platform):
        return {"rocm": {"rocm", "linux"}, "": set()}.get(platform, {platform})

    return Situation(TEST_ID, TEST, verdicts, quarantines, changes, NOW, jobs_have_platforms, tags_of)


def mass_failures(*configurations, every=HOUR, ran=100):
    """The arguments of `classify`, from a list for each configuration, with an item for each commit.

    An item is a range of tests that failed every try, or a pair of those that failed and those that never passed.
    It is "." for a clean run, "-" for no run, and a list for several runs of the commit.
    """
    found, runs = [], []
    for config_id, commits in enumerate(configurations):
        runs.append([])
        for position, item in enumerate(commits):
            for attempt, result in enumerate(item if isinstance(item, list) else [] if item == "-" else [item]):
                round_id = sum(map(len, runs))
                runs[-1].append(_round(position, every, round_id, attempt))
                if result != ".":
                    failing, never_passed = map(BitMap, result if isinstance(result, tuple) else (result, result))
                    at = time_of(position, every)
                    found.append(MassFailure(config_id, round_id, at, failing, never_passed, len(failing) / ran))
    return sorted(found, key=lambda crowd: crowd.commit_at), lambda config_id, test_id: runs[config_id]
