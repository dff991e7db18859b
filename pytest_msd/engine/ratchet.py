"""What --msd-accept and --msd-accept-worse would store. Without a reason, nothing gets worse."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from pytest_msd.engine.judge import Judgement
from pytest_msd.outcome import Write
from pytest_msd.results import Failure, VariableResult
from pytest_msd.rules.drift import ratios_to_best
from pytest_msd.rules.no_baseline import describe_score
from pytest_msd.rules.table import find_rule
from pytest_msd.store.baseline import Baseline, baseline_text
from pytest_msd.text import percent


class _Proposal(NamedTuple):
    """A baseline to store, or None to remove one, and what that amounts to."""

    baseline: Baseline | None
    text: str


def accept_check(judgements: Sequence[Judgement], reason: str | None) -> list[Write]:
    """Accept for all the variables of a check, or for none if the check would still fail.

    An accepted variable's failures are lifted. The writes are returned for the run to make.
    """
    results = [judgement.result for judgement in judgements]
    blockers = [result.name for result in results if not _is_acceptable(result, reason)]
    if blockers:
        for result in results:
            if result.failures and result.name not in blockers:
                result.notes.insert(0, f"Not accepted, since {blockers[0]} would still fail.")
        return []

    writes = []
    for judgement in judgements:
        proposal = _propose(judgement, reason) if judgement.baseline_path else None
        if proposal is None:
            continue
        result = judgement.result
        result.accepted = proposal.text
        result.failures = []
        if result.drift and proposal.baseline:
            result.drift.reason = proposal.baseline.reason
        write = Write(
            variable=result.name,
            path=str(judgement.baseline_path),
            text=baseline_text(proposal.baseline) if proposal.baseline else None,
            replaces=judgement.baseline.checksum if judgement.baseline else None,
        )
        writes.append(write)
    return writes


def _lifted_by(option: str, result: VariableResult) -> list[Failure]:
    return [failure for failure in result.failures if find_rule(failure.rule).lifted_by == option]


def _is_acceptable(result: VariableResult, reason: str | None) -> bool:
    """Tell whether the variable would pass once its proposal was stored."""
    lifted = _lifted_by("accept", result)
    if reason:
        lifted += _lifted_by("accept-worse", result)
    return len(lifted) == len(result.failures)


def _propose(judgement: Judgement, reason: str | None) -> _Proposal | None:
    """Return what to store for an acceptable variable, if anything."""
    difference = judgement.evidence.difference
    if judgement.evidence.paired.scores is None:
        if judgement.baseline:
            return _Proposal(None, "worse: removed, as nothing is measured now")
        return None
    if difference is None:
        return _Proposal(_today(judgement), f"new: {describe_score(_today(judgement).statistics)}")

    drift = judgement.result.drift
    status = drift.status if drift else None
    change = f"MSD {percent(drift.change)}" if drift else ""
    excused = [failure.text for failure in _lifted_by("accept-worse", judgement.result)]
    added = [f"added {failure.text}" for failure in _lifted_by("accept", judgement.result)]
    if reason and (excused or status == "tolerated"):
        worse = replace(_today(judgement), reason=reason)
        return _Proposal(worse, f"worse: {'; '.join(excused) or change}")
    if status == "improved":
        assert difference.versions is not None
        best = ratios_to_best(difference.versions, difference.baseline.best)
        improved = replace(_today(judgement), best=best)
        return _Proposal(improved, "; ".join([f"improved: {change}", *added]))
    if difference.renew:
        text = "; ".join(added) or "refreshed for the changed measurements"
        return _Proposal(difference.renew(), text)
    return None


def _today(judgement: Judgement) -> Baseline:
    assert judgement.snapshot is not None
    return judgement.snapshot
