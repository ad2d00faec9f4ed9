"""What it takes to excuse a muted test's failure. The plugin and the gate run the tries that this asks for."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal

from .disabled import OnTrunk, Reason, Ruling
from .error_lines import Lines, is_among
from .refusal import Refused

Way = Literal["alone", "in order"]

RETRY_SECONDS = 600
# A flake may fail all its retries this often, if tries are independent. They are not quite, hence the fewest.
_BAD_LUCK = 0.001
_FEWEST_TRIES, _TRIES_WITHOUT_RATE, _MOST_TRIES = 3, 5, 10
# A test that fails alone just as it did in order hardly lacks a predecessor, and a whole run costs much.
_TRIES_FOR_A_PREDECESSOR = 2
_ERRORS_TO_SHOW_WHAT_VARIES = 3
_NEW_SNAPSHOT = [
    re.compile(words, re.IGNORECASE)
    for words in (
        "snapshot|baseline|golden|reference|data directory",
        "n.t exist|not found|missing",
        r"\b(?:writing|wrote|creat|generat|sav)(?:ed|ing)?\b",
    )
]


def tries_for(rate: float | None) -> int:
    if not rate:
        return _TRIES_WITHOUT_RATE
    needed = math.ceil(math.log(_BAD_LUCK) / math.log(min(rate, 0.99)))
    return max(_FEWEST_TRIES, min(needed, _MOST_TRIES))


class Trial:
    """One muted test that has failed, and its tries since. `listed` is what the list says of that first failure."""

    def __init__(self, listed: Ruling, on_trunk: OnTrunk, error: Lines, tries: int = 1) -> None:
        self._listed, self._on_trunk = listed, on_trunk
        self._errors: dict[Way, list[Lines]] = {"in order": [error], "alone": []}
        self._retries: Counter[Way] = Counter()
        self._passes: set[Way] = set()
        self._failed_tries = tries

    def note_pass(self, way: Way) -> None:
        self._retries[way] += 1
        self._passes.add(way)

    def note_failure(self, way: Way, error: Lines | None) -> None:
        """The error is None if the try never reached the test."""
        self._retries[way] += 1
        if error is not None:
            self._errors[way].append(error)
            self._failed_tries += 1

    def _has_only(self, errors: tuple[Lines, ...]) -> bool:
        return all(is_among(error, errors) for error in self._errors["in order"])

    @property
    def _is_trunks_flake(self) -> bool:
        """Two errors show too little of what varies to risk a pass alone on it. A doubt costs only time."""
        errors = self._on_trunk.errors
        if len(errors) < _ERRORS_TO_SHOW_WHAT_VARIES:
            return all(any(is_among(error, [known]) for known in errors) for error in self._errors["in order"])
        return self._has_only(errors)

    @property
    def _wrote_its_answer(self) -> bool:
        """A test that lacks its snapshot writes one and fails. It would then pass, but on no fresh checkout."""
        return any(all(sign.search(line) for sign in _NEW_SNAPSHOT) for line in self._errors["in order"][0])

    @property
    def passed(self) -> bool:
        """A pass alone counts only after one of trunk's errors. After another, the change may have added a polluter."""
        passed = "in order" in self._passes or (bool(self._passes) and self._is_trunks_flake)
        return passed and not self._wrote_its_answer

    @property
    def needs_no_pass(self) -> bool:
        return self._has_only(self._on_trunk.excused_errors)

    def next_try(self, can_run_alone: bool) -> Way | None:
        if self.passed or self._wrote_its_answer:
            return None
        if self.needs_no_pass:
            # One cheap try keeps trunk's evidence fresh, so that the exception ends when it is no longer needed.
            return "alone" if can_run_alone and not (self._on_trunk.broken or self._retries) else None
        most = tries_for(self._on_trunk.rate)
        if can_run_alone and self._is_trunks_flake and self._retries["alone"] < most:
            return "alone"
        if self._errors["alone"] and is_among(self._errors["alone"][-1], self._errors["in order"]):
            most = _TRIES_FOR_A_PREDECESSOR
        return "in order" if self._retries["in order"] < most else None

    @property
    def ruling(self) -> Ruling:
        if self.passed:
            return Ruling("passed a retry", self._listed.entry, self._failed_tries)
        if self.needs_no_pass:
            return Ruling("broken when muted" if self._on_trunk.broken else "outlasts retries", self._listed.entry)
        if self._wrote_its_answer:
            return Ruling("wrote a snapshot", self._listed.entry)
        if self._failed_tries == 1:
            return Ruling("not retried", self._listed.entry, 1)
        reason: Reason = "fails on trunk too" if self._on_trunk.failing else "never passed"
        return Ruling(reason, self._listed.entry, self._failed_tries)


def without_retries(listed: Ruling, on_trunk: OnTrunk, error: Lines, tries: int) -> Ruling:
    """Rules on a failure that cannot be tried again. If it has been, and every try failed, that is the answer."""
    trial = Trial(listed, on_trunk, error, tries)
    return trial.ruling if listed.awaits_proof and (trial.needs_no_pass or tries > 1) else listed


class Budget:
    """The time that a job may spend on retries. The first try of each way is made whatever it costs."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        given = environ.get("FLAKEWARD_RETRY_SECONDS", "").strip() or str(RETRY_SECONDS)
        if not given.isdecimal():
            raise Refused(f'FLAKEWARD_RETRY_SECONDS must be a whole number of seconds, not "{given[:50]}".')
        self.seconds = int(given)
        self._spent = 0.0
        self._latest: dict[Way, float] = {}

    def allows(self, way: Way) -> bool:
        return way not in self._latest or self._spent + self._latest[way] <= self.seconds

    def spend(self, way: Way, seconds: float) -> None:
        self._spent += seconds
        self._latest[way] = seconds

    def next_way(self, trials: Iterable[Trial], can_run_alone: bool) -> Way | None:
        """The way of the next retry. Tries alone come first, because they are cheap."""
        wanted = {trial.next_try(can_run_alone and self.allows("alone")) for trial in trials}
        return (
            "alone" if "alone" in wanted else "in order" if "in order" in wanted and self.allows("in order") else None
        )

    def limit(self, first_run: float) -> float:
        """How long one retry may last before it counts as hung."""
        return max(self.seconds, 60) + 2 * first_run
