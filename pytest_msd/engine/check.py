"""Judge every variable of a case, and settle what may be accepted."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pytest_msd.cases.case import Case, Selection
from pytest_msd.cases.selection import describe_where, where_as_json
from pytest_msd.change.ratchet import is_acceptable, propose
from pytest_msd.engine.variable import Judged, Stored, judge_variable
from pytest_msd.outcome import Outcome, Request, Write
from pytest_msd.pairing.pairs import Pairs
from pytest_msd.results import CheckResult
from pytest_msd.sources import open_measured, open_simulated
from pytest_msd.store.baseline import Baseline, baseline_text, read_baseline
from pytest_msd.store.names import baseline_path


def blank_result(name: str, where: Selection = (), variant: str | None = None) -> CheckResult:
    """Return the result of a check before anything is found."""
    parts = [describe_where(where)] if where else []
    parts += [variant] if variant else []
    return CheckResult(
        name=name,
        where=where_as_json(where) if where else None,
        variant=variant,
        title=f"{name}[{'; '.join(parts)}]" if parts else name,
    )


def run_check(
    case: Case,
    output: object,
    request: Request,
    where: Selection = (),
    variant: str | None = None,
    baseline_of: Callable[[str, Path], Baseline | None] = lambda _, path: read_baseline(path),
) -> Outcome:
    """Judge an output, or with None the one that the case names. Unusable input raises InputError.

    `baseline_of` takes a variable's name and the path of its baseline.
    """
    stored = {}
    for variable in case.variables:
        if variable.drift:
            path = baseline_path(
                case.folder, case.name, variable.name, describe_where(where), variant
            )
            stored[variable.name] = Stored(path, baseline_of(variable.name, path))
    measured, simulated, summary = open_measured(case), open_simulated(case, output), None
    if "netcdf" in (measured.format, simulated.format):
        from pytest_msd.grids.periods import require_same_periods

        require_same_periods(case, measured, simulated)
    if measured.format == "netcdf":
        from pytest_msd.grids.variables import judge_grids

        summary = judge_grids(case, measured, simulated, where, stored, request)
    if summary:
        judged, digest = summary
    else:
        pairs = Pairs(case, measured, simulated, where)
        judged = [judge_variable(pairs, v, stored.get(v.name), request) for v in case.variables]
        digest = pairs.digest()

    result = blank_result(case.name, where, variant)
    outcome = Outcome(result=result, digest=digest)
    if request.accept:
        outcome.writes = _accept(judged, stored, request.reason)
    for each in judged:
        each.result.passed = not each.result.failures
        result.variables.append(each.result)
        result.passed &= each.result.passed
        if request.record and each.today:
            outcome.snapshots[each.result.name] = baseline_text(each.today())
    return outcome


def _accept(judged: Sequence[Judged], stored: dict[str, Stored], reason: str | None) -> list[Write]:
    """Accept for all variables, or for none if the check would still fail."""
    if blockers := [j.result.name for j in judged if not is_acceptable(j.result, reason)]:
        for each in judged:
            if each.result.failures and each.result.name not in blockers:
                each.result.notes.insert(0, f"Not accepted, since {blockers[0]} would still fail.")
        return []
    writes = []
    for result, today, standing in judged:
        if result.name not in stored:
            continue
        path, baseline = stored[result.name]
        if proposal := propose(result, today, baseline, standing, reason):
            result.accepted, result.failures = proposal.text, []
            if result.drift and proposal.baseline:
                result.drift.reason = proposal.baseline.reason
            text = baseline_text(proposal.baseline) if proposal.baseline else None
            replaces = baseline.checksum if baseline else None
            writes.append(Write(variable=result.name, path=str(path), text=text, replaces=replaces))
    return writes
