"""Why a pull request or a run is red, for Slack and for GitHub."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bot.messages import words
from bot.messages.parts import Bold, Code, Line, Link, Message, Note, Span, line, message
from bot.rules.issue_format.markdown import code, link
from bot.rules.jobs.workflow_runs import RunJob
from bot.rules.verdicts.blame import EXCUSED, NOT_YOU, Kind, Trunk
from flakeward_ci.disabled import Ruling
from flakeward_ci.fixes import what_passes_prove
from flakeward_ci.identity import Selector

OPT_OUT = "flakeward: off"
_ICONS: dict[Kind, str] = {
    "new": "❌",
    "cannot tell": "❓",
    "like a known flake": "🟠",
    "broken on trunk": "🔴",
    "known flaky": "🟡",
    "in an unstable job": "🚧",
    "disabled": "🔕",
}


class Blamed(NamedTuple):
    kind: Kind
    test: Selector
    platform: str
    error: str
    url: str
    trunk: Trunk
    ruling: Ruling
    came_first: bool = False  # Whether it failed before trunk did, or is the failure that broke trunk.


class FixProof(NamedTuple):
    issue_number: int
    test: Selector
    passes: int
    failures: int
    rate: float | None


class Explanation(NamedTuple):
    commit: str
    failures: Sequence[Blamed]
    unexamined: int  # Failures past those that were looked at.
    silent_jobs: Sequence[RunJob] | None  # It is None if GitHub could not be asked.
    fixes: Sequence[FixProof]

    @property
    def has_failures(self) -> bool:
        return bool(self.silent_jobs) or any(failure.ruling.reason != "passed a retry" for failure in self.failures)


def _evidence(failure: Blamed) -> str:
    """What trunk shows, and then what the disabled list makes of it."""
    ruling = failure.ruling
    if ruling.reason == "passed a retry":
        return "it passed on a retry of the same code"
    if ruling.reason == "never passed" and failure.kind == "new" and not failure.came_first:
        return f"it is muted, but it failed all {ruling.tries} tries, so this change probably broke it"
    if not ruling.entry or ruling.reason in ("being fixed", "outlasts retries"):
        return _on_trunk(failure)
    listed = {
        "skipped": "it is disabled, so the gate excuses it",
        "muted": "it is muted, so the gate excuses it, but no retry has shown that this was a flake",
        "broken when muted": "it was muted while it was broken, so CI excuses this error",
        "broken": "it is muted, but that excuses nothing while it is broken on trunk",
        "other error": "it is muted, but not for this error, so the job stays red",
    }.get(ruling.reason, "it is muted, but no retry passed, so the job stays red")
    return listed if failure.kind == "disabled" else f"{_on_trunk(failure)}; {listed}"


def _on_trunk(failure: Blamed) -> str:
    verdict, where = failure.trunk.verdict, words.platform(failure.platform)
    if failure.ruling.reason == "being fixed":
        return "this pull request says that it fixes this test, yet it failed"
    if failure.kind == "in an unstable job":
        return "an open issue marks its job unstable"
    if failure.kind == "new" and failure.came_first:
        return f"it failed here first, and now fails on trunk too, on {where}"
    if verdict and failure.kind == "broken on trunk":
        return f"it fails with this error on {where} {words.breakage(verdict) if verdict.breakage else 'on trunk too'}"
    if failure.kind == "known flaky":
        return f"on trunk too it flakes with this error on {where}, and retries do not help"
    if verdict and failure.kind == "like a known flake":
        return (
            f"it flakes with a similar error on trunk, on {where}, in {words.rate(verdict)}, but it has not passed here"
        )
    if not failure.trunk.reports_from_platform:
        return f"trunk has no reports from {where} to compare with"
    if failure.kind == "cannot tell":
        return f"it has failed on trunk lately, but nothing shows the same flake or breakage on {where}"
    if not failure.trunk.runs:
        return f"trunk does not run this test on {where}"
    return f"this error is in none of its last {words.count(failure.trunk.runs, 'run')} on trunk, on {where}"


def _summary(found: Explanation) -> str:
    kinds = Counter(failure.kind for failure in found.failures)
    counts = [f"{kinds[kind]:,} {kind}" for kind in _ICONS if kinds[kind]]
    counts += [f"{words.count(len(found.silent_jobs), 'job')} failed for another reason"] if found.silent_jobs else []
    counts += [f"{found.unexamined:,} more not examined"] if found.unexamined else []
    if not counts:
        return "No test has failed."
    if kinds["new"]:
        verdict = "It may be you"
    elif set(kinds) <= set(EXCUSED) and not found.unexamined and not found.silent_jobs:
        verdict = "It is not you" if found.silent_jobs is not None else "The failing tests are not you"
        # That a test is disabled, or its job unstable, is no evidence of why it failed.
        verdict = verdict if set(kinds) <= set(NOT_YOU) else "Each failure is excused"
    elif set(kinds) <= {*EXCUSED, "like a known flake"} and not found.unexamined and not found.silent_jobs:
        verdict = "Run it again to be sure"
    else:
        verdict = "Not all of it can be explained"
    return f"{verdict}: {', '.join(counts)}."


def _worst_first(found: Explanation) -> list[Blamed]:
    return sorted(found.failures, key=lambda failure: list(_ICONS).index(failure.kind))


def _lines(found: Explanation, most: int) -> list[Line | None]:
    jobs = found.silent_jobs or ()
    lines: list[Line | None] = [line(Bold(_summary(found)), f" As of commit {found.commit[:8]}.")]
    for failure in _worst_first(found)[:most]:
        error: list[Span] = [" Error: ", Code(words.clip(failure.error, 160))] if failure.error else []
        kind = Bold(failure.kind.capitalize())
        name = Code(words.clip(failure.test.label, 200))
        log: list[Span] = [" ", Link("log", failure.url)] if failure.url else []
        lines.append(line(f"{_ICONS[failure.kind]} ", kind, ": ", name, f": {_evidence(failure)}.", error, log))
    lines.append(words.more(len(found.failures), most))
    for job in jobs[:most]:
        said = " failed for a reason that its tests do not explain, so nothing excuses it. "
        lines.append(line("❌ ", Bold("Job"), " ", Code(job.name), said, Link("log", job.url)))
    return [*lines, words.more(len(jobs), most), *map(_proof, found.fixes[:most])]


def _proof(fix: FixProof) -> Line:
    said = what_passes_prove(fix.passes, fix.rate)
    if fix.failures or not fix.passes:
        said = f"it still failed {words.count(fix.failures, 'time')}" if fix.failures else "no job has run it yet"
    return line(f"🔧 For issue {fix.issue_number}, ", Code(words.clip(fix.test.label, 200)), f": {said}.")


def in_slack(found: Explanation) -> Message:
    unasked = Note("GitHub could not say whether a job failed without a report.") if found.silent_jobs is None else None
    return message(_lines(found, 10), unasked)


def _markdown(text: Line) -> str:
    def span(piece: Span) -> str:
        match piece:
            case Code():
                return code(piece.text)
            case Bold():
                return f"**{piece.text}**"
            case Link():
                return link(piece.text, piece.url)
            case _:  # Our own words, but for a commit's hash, which a report may give as anything.
                return str(piece).translate(str.maketrans("", "", "<>[]@`*#"))

    return "".join(map(span, text.spans))


def on_github(found: Explanation) -> str:
    first, *rest = (_markdown(text) for text in _lines(found, 30) if text)
    footer = f"<sub>To stop this comment, write {code(OPT_OUT)} in the description.</sub>"
    return "\n\n".join(filter(None, [first, "\n".join(f"- {text}" for text in rest), footer]))


def fix_on_issue(pr: int, commit: str, fixes: Sequence[FixProof]) -> str:
    proofs = "\n".join(f"- {_markdown(_proof(fix))}" for fix in fixes[:30])
    return f"Pull request #{pr} says that it fixes this. As of commit {code(commit[:8])}:\n\n{proofs}"
