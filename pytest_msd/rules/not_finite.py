"""The rule `not_finite`: an output may not turn to NaN, even where nothing is measured."""

from collections.abc import Iterator

from pytest_msd.results import Failure, Share
from pytest_msd.rules.drift_keys import has_drift
from pytest_msd.rules.rule import Evidence, Need, Rule

_TOLERATED_PERCENT = 1
"""Of all the values. A season of another length moves the share of those that are absent."""


def _judge(evidence: Evidence) -> Iterator[Failure]:
    paired = evidence.paired
    # Such values at a measured point fail the rule `unmatched`, which nothing lifts.
    if evidence.difference is None or paired.faults.not_finite:
        return
    # With `if_never`, a blank is the model's answer.
    if evidence.variable.if_never:
        return
    was = evidence.difference.baseline.not_finite
    if was:
        yield from check_not_finite(was, paired.count_not_finite(), paired.record_name)


def check_not_finite(was: Share, now: Share, record_name: str) -> Iterator[Failure]:
    """Fail if the share of the output that is not finite has grown by over a hundredth of it."""
    # Rounding must not fail a rise that is exactly on the limit.
    if 100 * (now.fraction - was.fraction) <= _TOLERATED_PERCENT + 1e-9:
        return
    before = f"{was.part:,} of {was.whole:,}" if was.part else "none"
    text = (
        f"the output is NaN, missing or infinite in {now.part:,} of its {now.whole:,} "
        f"{record_name}s, against {before} at its baseline"
    )
    yield Failure(rule="not_finite", text=text)


RULE = Rule(
    name="not_finite",
    headline="has values that are not finite",
    judge=_judge,
    applies_if=has_drift,
    lifted_by="accept-worse",
    needs=Need.SUMS,
)
