"""Whether a test in a report is one that is already known under another path.

Jobs describe one suite in several ways: with no file, with a path from the runner's folder, with an absolute path, or
with a path from the repository's root. The fullest description that trunk gives is the one that is kept.
"""

from flakeward_ci.identity import place
from flakeward_ci.reports.results import Suite
from flakeward_ci.spelling import is_absolute


def may_be_same(known: Suite, reported: Suite) -> bool:
    """Whether two suites with one name, at different paths, may be one suite."""
    return not (known.file and reported.file) or _is_vague_for(known, reported) or _is_vague_for(reported, known)


def _is_vague_for(vague: Suite, other: Suite) -> bool:
    if vague.rooted or is_absolute(other.local):
        return False
    if is_absolute(vague.local) and vague.local.endswith(f"/{other.file}"):
        return True
    return bool(other.local) and place(other.name, other.local) == place(vague.name, vague.file)


def closeness(known: Suite, on_trunk: bool, reported: Suite) -> tuple[bool, int]:
    """Ranks the suites that hold a reported test's name. If two are closest, the report does not say which it means."""
    return on_trunk, len(known.file) if is_absolute(reported.local) and reported.local.endswith(f"/{known.file}") else 0


def fullness(suite: Suite, on_trunk: bool) -> tuple[bool, ...]:
    """Ranks descriptions of a suite. Trunk's wins, so that a fork cannot set a test's file, and with it its owner."""
    return on_trunk, suite.rooted, bool(suite.file), not is_absolute(suite.local)
