"""Tells where a disabled test went, when it vanishes from trunk in the commit in which a namesake appears."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from bot.rules.commands.intents import Move
from bot.rules.disables.quarantine import Quarantine
from flakeward_ci.identity import Selector, Test


def moves_of(quarantine: Quarantine, vanished: Iterable[int], appeared: Mapping[str, Mapping[int, Test]]) -> list[Move]:
    """One move for each place that the tests may have gone to. `appeared` holds the new tests, by name and id."""
    listed = quarantine.entry.selector
    places: defaultdict[Selector, list[tuple[int, int]]] = defaultdict(list)
    for old_id in vanished:
        old = quarantine.selection.tests[old_id]
        # A job with an older plugin gives the same test's path from the runner's folder.
        namesakes = {i: new for i, new in appeared.get(old.name, {}).items() if not old.local or new.file != old.local}
        # A test that moves mostly keeps its class.
        for new_id in [i for i, new in namesakes.items() if new.suite == old.suite] or namesakes:
            new = namesakes[new_id]
            whole_file = not (listed.name or listed.suite)
            place = Selector("", "", new.file or new.suite) if whole_file else new.selector._replace(name=listed.name)
            places[place].append((old_id, new_id))
    return [Move(quarantine.issue.id, listed, place, tuple(ids)) for place, ids in places.items()]
