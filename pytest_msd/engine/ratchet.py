"""The baselines that a check proposes. Without a reason, none lets a variable creep."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pytest_msd.change.difference import Difference
from pytest_msd.engine.judge import Judgement
from pytest_msd.outcome import Occasion, Outcome, Request, Write
from pytest_msd.results import ACCEPTED_WORSE, Failure, VariableResult
from pytest_msd.rules.drift import has_moved, keep_best
from pytest_msd.rules.new_points import describe_score
from pytest_msd.rules.table import find_rule
from pytest_msd.store.baseline import Baseline, encode_baseline
from pytest_msd.text import percent


def propose_baselines(outcome: Outcome, judgements: Sequence[Judgement], request: Request) -> None:
    """Add to an outcome what accepting could store, and lift the failures that this would mend.

    If any variable of the check would still fail, nothing is proposed.
    """
    reasons = {
        judgement.result.name: request.reason_for(outcome.result, judgement.result.name)
        for judgement in judgements
    }
    results = [judgement.result for judgement in judgements]
    blockers = [result.name for result in results if not _can_pass(result, reasons[result.name])]
    if blockers:
        for result in results:
            if result.failures and result.name not in blockers:
                result.notes.insert(0, f"Not accepted, since {blockers[0]} would still fail.")
        return

    for judgement in judgements:
        result = judgement.result
        if judgement.baseline_path:
            outcome.writes += _propose(judgement, reasons[result.name])
        if result.failures:
            outcome.lifted[result.name] = result.failures
            result.failures = []


def _lifted_by(option: str, result: VariableResult) -> list[Failure]:
    return [failure for failure in result.failures if find_rule(failure.rule).lifted_by == option]


def _can_pass(result: VariableResult, reason: str | None) -> bool:
    """Tell whether the variable would pass once its proposal was stored."""
    lifted = _lifted_by("accept", result)
    if reason:
        lifted += _lifted_by("accept-worse", result)
    return len(lifted) == len(result.failures)


def _propose(judgement: Judgement, reason: str | None) -> Iterator[Write]:
    difference = judgement.evidence.difference
    if judgement.evidence.paired.scores is None:
        if judgement.baseline:
            description = f"{ACCEPTED_WORSE}removed, as nothing is measured now"
            yield _write(judgement, None, "new version", description, is_excused=True)
    elif difference is None:
        today = _today(judgement)
        yield _write(judgement, today, "first", f"new: {describe_score(today.statistics)}")
    else:
        yield from _propose_replacements(judgement, difference, reason)


def _propose_replacements(
    judgement: Judgement, difference: Difference, reason: str | None
) -> Iterator[Write]:
    result = judgement.result
    drift = result.drift
    change = f"MSD {percent(drift.change)}" if drift else ""
    excused = [failure.text for failure in _lifted_by("accept-worse", result)]
    is_a_little_worse = drift is not None and drift.change > 0 and not drift.is_noise
    if reason and (excused or is_a_little_worse):
        worse = replace(_today(judgement), reason=reason)
        description = ACCEPTED_WORSE + ("; ".join(excused) or change)
        yield _write(judgement, worse, "new version", description, is_excused=True)
        return

    added = [f"added {failure.text}" for failure in _lifted_by("accept", result)]
    moved = drift is not None and has_moved(difference, drift)
    if drift and moved:
        today = keep_best(_today(judgement), difference)
        how = "improved" if drift.status == "improved" else "moved, and keeps its best"
        yield _write(judgement, today, "new version", "; ".join([f"{how}: {change}", *added]))
    if difference.renew:
        description = "; ".join(added) or "refreshed for the changed measurements"
        occasion: Occasion = "same version" if moved else "any pass"
        yield _write(judgement, difference.renew(), occasion, description)


def _today(judgement: Judgement) -> Baseline:
    assert judgement.snapshot is not None
    return judgement.snapshot


def _write(
    judgement: Judgement,
    baseline: Baseline | None,
    occasion: Occasion,
    description: str,
    is_excused: bool = False,
) -> Write:
    return Write(
        variable=judgement.result.name,
        path=str(judgement.baseline_path),
        baseline=encode_baseline(baseline) if baseline else None,
        replaces=judgement.baseline.checksum if judgement.baseline else None,
        occasion=occasion,
        description=description,
        reason=baseline.reason if baseline else None,
        is_excused=is_excused,
    )
