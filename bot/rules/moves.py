"""Works out where a disabled test moved, when it vanishes in the commit that adds a test with the same name."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import inf

from bot.rules.commands.intents import Move
from bot.rules.disables.quarantine import Quarantine
from bot.rules.selection import Select
from flakeward_ci.identity import Selector, Test, family


def moves_of(
    quarantine: Quarantine, vanished: Iterable[int], appeared: Mapping[str, Mapping[int, Test]], select: Select
) -> list[Move]:
    """Returns a move for each place that the tests may have gone. `appeared` holds the new tests, by name and id."""
    listed = quarantine.entry.selector
    places: defaultdict[Selector, list[tuple[int, int]]] = defaultdict(list)
    for old_id in vanished:
        old = quarantine.selection.tests[old_id]
        # An older plugin reports a path from the runner's folder. That is the same test, and not a move.
        namesakes = {i: new for i, new in appeared.get(old.name, {}).items() if not old.local or new.file != old.local}
        # A test that moves usually keeps its class, so prefer a new test in that class.
        for new_id in [i for i, new in namesakes.items() if new.suite == old.suite] or namesakes:
            places[_same_kind(listed, namesakes[new_id])].append((old_id, new_id))
    # A class or a file that also holds other tests must not be disabled as a whole.
    for place, ids in list(places.items()):
        if not place.name and select(place, inf).tests.keys() - {new_id for _, new_id in ids}:
            for old_id, new_id in places.pop(place):
                new = appeared[quarantine.selection.tests[old_id].name][new_id]
                places[new.selector._replace(name=family(new.name))].append((old_id, new_id))
    return [Move(quarantine.issue.id, listed, place, tuple(ids)) for place, ids in places.items()]


def _same_kind(listed: Selector, new: Test) -> Selector:
    """The new test's file if a file is listed, its class if a class is, and otherwise the test."""
    return (
        new.selector._replace(name=listed.name)
        if listed.name or listed.suite
        else Selector("", "", new.file or new.suite)
    )
