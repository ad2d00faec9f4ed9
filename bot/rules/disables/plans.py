"""Works out which edits, to which issues, disable or enable a test."""

from collections.abc import Collection, Iterable, Sequence
from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from bot.rules.disables.issue import Issue
from bot.rules.disables.listing import Edit, Scope, Terms, union, within, without
from bot.rules.disables.quarantine import Quarantine, quarantines
from bot.rules.selection import Select, Selection
from flakeward_ci.identity import Selector

Step = tuple[Issue | None, Edit]  # If the issue is None, a new one is filed.


class Planner(NamedTuple):
    issues: Sequence[Issue]  # The issues, open or closed, that may concern the tests.
    select: Select
    universe: Collection[str]  # The repository's platforms.

    def sparing_people(self, terms: Terms) -> "Planner":
        """Leaves out what a person has disabled on other terms, which an automatic change must not replace."""
        own = (issue.listing.terms.automatic or issue.listing.terms.acts_like(terms) for issue in self.issues)
        return self._replace(
            issues=[i for i, ours in zip(self.issues, own, strict=True) if ours or not i.listing.entries]
        )

    def disable(self, selector: Selector, scope: Scope, terms: Terms, errors: tuple[str, ...] = ()) -> list[Step]:
        """Returns the steps that disable the test. Each issue has one mode and expiry, so a test may need several."""
        wanted = self.select(selector, inf)
        current = [
            q
            for q in quarantines(self.issues, self.select)
            if q.entry.selector == selector or q.selection.is_same(wanted)
        ]
        alike = [q for q in current if q.terms.acts_like(terms)]
        rivals = [q for q in current if not q.terms.acts_like(terms)]
        replaceable = [q for q in rivals if not q.issue.multiple and within(q.entry.platforms, scope)]
        target = next(reversed(alike or replaceable), None)
        if target is None:
            issue, edit = self._reopen_or_file(wanted, scope, terms)
        else:
            issue, listed = target.issue, target.entry.platforms
            # An automatic quarantine becomes a person's once they ask for it too, unless its issue lists other tests.
            automatic = target.terms.automatic and (terms.automatic or issue.multiple)
            kept = replace(terms, automatic=automatic) if alike else terms
            edit = Edit(target.entry.selector, listed, union(listed, scope), target.terms, kept)
        errors = errors if terms.mode == "mute" else ()
        adds_errors = bool(issue and issue.listing.errors and set(errors) - {"", *issue.listing.errors})
        changes = (edit.before, edit.terms_before) != (edit.after, edit.terms) or adds_errors
        steps: list[Step] = [(issue, replace(edit, errors=errors))] if changes else []
        # A mute can stay beneath a skip. Anything else would overrule the new terms, or outlast them.
        overruled = [q for q in rivals if q is not target and not (q.terms.mode == "mute" and terms.mode == "skip")]
        return steps + self.narrow(overruled, scope)

    def _reopen_or_file(self, wanted: Selection, scope: Scope, terms: Terms) -> Step:
        for issue in reversed(self.issues):
            written = [entry.selector for entry in issue.github.written.entries]
            taken = issue.multiple or issue.github.confirmed or issue.listing.entries
            if taken or issue.github.standing != "trusted" or len(written) != 1:
                continue
            if written[0].file in ("", wanted.selector.file) and self.select(written[0], inf).is_same(wanted):
                return issue, Edit(written[0], None, scope, issue.listing.terms, terms)
        return None, Edit(wanted.selector, None, scope, None, terms)

    def enable(self, selector: Selector, scope: Scope) -> list[Step]:
        wanted = self.select(selector, inf)
        return self.narrow((q for q in quarantines(self.issues, self.select) if wanted.takes_in(q.selection)), scope)

    def narrow(self, current: Iterable[Quarantine], removed: Scope) -> list[Step]:
        """Returns the steps that remove these platforms from the quarantines. An empty `removed` means all."""
        steps: list[Step] = []
        for issue, entry, *_ in current:
            rest = without(entry.platforms, removed, self.universe)
            if rest != entry.platforms:
                # Keep the terms, so that Undo restores them even after the issue has closed.
                terms = None if rest else issue.listing.terms
                steps.append((issue, Edit(entry.selector, entry.platforms, rest, terms, None, issue.listing.errors)))
        return steps

    def duplicates(self, issue: Issue) -> list[Issue]:
        """The filed issues, this one among them, that could stand for each other without changing what CI does."""
        single = quarantines((other for other in self.issues if other.number and not other.multiple), self.select)
        own = [q for q in single if q.issue.id == issue.id]
        return [
            other.issue
            for mine in own
            for other in single
            if other.selection.is_same(mine.selection) and other.terms.acts_like(mine.terms)
        ]
