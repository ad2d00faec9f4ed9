"""Works out which edits, to which issues, disable or enable a test."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from bot.rules.disables.issue import Issue
from bot.rules.disables.listing import Edit, Scope, Terms, union, within, without
from bot.rules.disables.quarantine import Quarantine, quarantines
from flakeward_ci.identity import Test

Step = tuple[Issue | None, Edit]  # Without an issue, a new one is filed.


def plan_disable(
    issues: Sequence[Issue],
    test: Test,
    scope: Scope,
    terms: Terms,
    universe: Collection[str],
    errors: tuple[str, ...] = (),
) -> list[Step]:
    """The edits that disable a test. An issue has one mode and one expiry, so other terms need another issue."""
    current = [quarantine for quarantine in quarantines(issues, 0, False) if _stands_for(quarantine.entry.test, test)]
    alike = [quarantine for quarantine in current if quarantine.terms.acts_like(terms)]
    rivals = [quarantine for quarantine in current if not quarantine.terms.acts_like(terms)]
    replaceable = [
        quarantine
        for quarantine in rivals
        if not quarantine.issue.multiple and within(quarantine.entry.platforms, scope)
    ]
    target = next(reversed(alike or replaceable), None)
    if target is None:
        issue, edit = _reopen_or_file(issues, test, scope, terms)
    else:
        issue, listed = target.issue, target.entry.platforms
        # Once a person has asked for it, it is theirs. An issue that is shared stays as it is.
        automatic = target.terms.automatic and (terms.automatic or issue.multiple)
        kept = replace(terms, automatic=automatic) if alike else terms
        edit = Edit(target.entry.test, listed, union(listed, scope), target.terms, kept)
    errors = errors if terms.mode == "mute" else ()
    adds_errors = bool(issue and issue.listing.errors and set(errors) - {"", *issue.listing.errors})
    changes = (edit.before, edit.terms_before) != (edit.after, edit.terms) or adds_errors
    steps: list[Step] = [(issue, replace(edit, errors=errors))] if changes else []
    # A mute can stay beneath a skip. Anything else would overrule the new terms, or outlast them.
    overruled = [h for h in rivals if h is not target and not (h.terms.mode == "mute" and terms.mode == "skip")]
    return steps + _narrow(overruled, scope, universe)


def _stands_for(listed: Test, test: Test) -> bool:
    return listed.same(test) and bool(listed.suite) == bool(test.suite)


def _reopen_or_file(issues: Sequence[Issue], test: Test, scope: Scope, terms: Terms) -> Step:
    for issue in reversed(issues):
        written = [entry.test for entry in issue.github.written.entries]
        reusable = issue.github.standing == "trusted" and not (
            issue.multiple or issue.github.confirmed or issue.listing.entries
        )
        if reusable and len(written) == 1 and written[0].same(test) and written[0].file in ("", test.file):
            return issue, Edit(written[0], None, scope, issue.listing.terms, terms)
    return None, Edit(test, None, scope, None, terms)


def plan_enable(issues: Sequence[Issue], test: Test, scope: Scope, universe: Collection[str]) -> list[Step]:
    current = [quarantine for quarantine in quarantines(issues, 0, False) if test.covers(quarantine.entry.test)]
    return _narrow(current, scope, universe)


def _narrow(current: Iterable[Quarantine], removed: Scope, universe: Collection[str]) -> list[Step]:
    steps: list[Step] = []
    for issue, entry, *_ in current:
        rest = without(entry.platforms, removed, universe)
        if rest != entry.platforms:
            # Keep the terms, so that Undo restores them even after the issue has closed.
            terms = None if rest else issue.listing.terms
            steps.append((issue, Edit(entry.test, entry.platforms, rest, terms, None, issue.listing.errors)))
    return steps


def duplicates(first: Issue, second: Issue, ignore_files: bool) -> bool:
    """Whether one issue could stand for both without changing what CI does."""
    if first.multiple or second.multiple or not (first.listing.entries and second.listing.entries):
        return False
    one, other = first.listing.entries[0].test, second.listing.entries[0].test
    same_test = _stands_for(one, other) and (ignore_files or bool(one.file) == bool(other.file))
    return same_test and first.listing.terms.acts_like(second.listing.terms)
