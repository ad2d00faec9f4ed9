"""When trunk's error stands in for a muted test's pass, because a retry would prove nothing."""

from collections.abc import Iterable, Mapping

from bot.rules.disables.quarantine import Quarantine
from bot.rules.verdicts.verdict import Verdict
from flakeward_ci.disabled import OnTrunk
from flakeward_ci.error_lines import Lines
from flakeward_ci.identity import Test


def muted_by_a_person_at(mutes: Iterable[Quarantine]) -> float:
    """When a person last muted the test, or changed its mute; 0 if none did."""
    return max((max(q.issue.disabled_at, q.issue.changed_at) for q in mutes if not q.terms.automatic), default=0)


def on_trunk(test: Test, verdict: Verdict, muted_at: float, texts: Mapping[int, Lines]) -> OnTrunk:
    def lines(error_ids: Iterable[int]) -> tuple[Lines, ...]:
        return tuple(dict.fromkeys(texts[error_id] for error_id in error_ids if error_id in texts))

    errors = verdict.errors
    broken = bool(errors.failing) and errors.failing_since <= muted_at
    # A breakage that began under the mute is a regression, however its flakes behave.
    excused_errors = errors.failing if broken else () if verdict.breakage else errors.outlasting
    rate = round(verdict.flakes / verdict.runs, 3) if verdict.flakes else None
    return OnTrunk(
        test.selector,
        verdict.platform,
        rate,
        lines(errors.of_flakes),
        lines(excused_errors),
        broken,
        bool(errors.failing),
    )
