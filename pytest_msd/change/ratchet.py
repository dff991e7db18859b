"""What --msd-accept and --msd-accept-worse would store. Without a reason, nothing gets worse."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from pytest_msd.change.standing import Standing, score_text
from pytest_msd.results import NEED_A_REASON, VariableResult
from pytest_msd.store.baseline import Baseline
from pytest_msd.text import percent


class Proposal(NamedTuple):
    """A baseline to store, or None to remove one, and what that amounts to."""

    baseline: Baseline | None
    text: str


def is_acceptable(result: VariableResult, reason: str | None) -> bool:
    """Tell whether the variable would pass once its proposal was stored."""
    waived = {"no_baseline", *(NEED_A_REASON if reason else ())}
    return all(failure.rule in waived for failure in result.failures)


def propose(
    result: VariableResult,
    today: Callable[[], Baseline] | None,
    baseline: Baseline | None,
    standing: Standing,
    reason: str | None,
) -> Proposal | None:
    """Return what to store for an acceptable variable. `today` is None if nothing is measured."""
    if today is None:
        return Proposal(None, "worse: removed, as nothing is measured now") if baseline else None
    if baseline is None:
        first = today()
        return Proposal(first, f"new: {score_text(first.statistics)}")
    drift = result.drift
    waived = [failure.text for failure in result.failures if failure.rule in NEED_A_REASON]
    added = [f"added {f.text}" for f in result.failures if f.rule == "no_baseline"]
    change = f"MSD {percent(drift.change)}" if drift else ""
    if reason and (waived or (drift and drift.status == "tolerated")):
        return Proposal(replace(today(), reason=reason), f"worse: {'; '.join(waived) or change}")
    if drift and drift.status == "improved":
        improved = replace(today(), best=standing.best or {})
        return Proposal(improved, "; ".join([f"improved: {change}", *added]))
    if standing.kept:
        return Proposal(standing.kept(), "".join(added) or "refreshed for the changed measurements")
    return None
