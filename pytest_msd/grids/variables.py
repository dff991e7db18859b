"""Judge the variables of two large grids from their summaries."""

import math
from collections.abc import Mapping
from functools import cache
from zlib import crc32

from pytest_msd.cases.case import Case, Selection, Variable
from pytest_msd.change.snapshot import settings_of
from pytest_msd.change.standing import Standing, judge_summary, no_baseline
from pytest_msd.change.worst import worst_points
from pytest_msd.engine.variable import (
    Judged,
    Stored,
    add_group_baselines,
    add_statistics,
    no_weight,
    not_measured,
    note_units,
    stated_units,
)
from pytest_msd.errors import InputError
from pytest_msd.grids.cells import cell_failures, realism_failures
from pytest_msd.grids.choice import grid_pairs
from pytest_msd.grids.measured import Grid
from pytest_msd.grids.pairs import GridPairs
from pytest_msd.grids.scores import GridScores
from pytest_msd.grids.table import GridTable
from pytest_msd.outcome import Request
from pytest_msd.results import Counts, GroupResult, VariableResult
from pytest_msd.rules.drift import Side
from pytest_msd.rules.groups import add_unscored, named_limits
from pytest_msd.rules.limits import judge_limits
from pytest_msd.stats.scores import LARGEST
from pytest_msd.store import baseline
from pytest_msd.store.baseline import Baseline
from pytest_msd.tables.table import Table


def judge_grids(
    case: Case,
    measured: Table,
    simulated: Table,
    where: Selection,
    stored: Mapping[str, Stored],
    request: Request,
) -> tuple[list[Judged], int] | None:
    """Return each variable's judgement and a checksum of the output, or None to pair by rows."""
    by_point = any(own and own.values is not None for _, own in stored.values())
    try:
        pairs = grid_pairs(case, measured, simulated, where, baseline.MOST_POINTS, by_point)
        return _judge_all(pairs, stored, request) if pairs else None
    finally:
        for table in (measured, simulated):
            if isinstance(table, GridTable):
                table.release()


def _judge_all(
    pairs: GridPairs, stored: Mapping[str, Stored], request: Request
) -> tuple[list[Judged], int]:
    judged, digest, points = [], 0, 0
    for variable in pairs.case.variables:
        kept = stored.get(variable.name)
        scores = GridScores(pairs, variable, LARGEST, bool(kept or request.record))
        total = scores.reading.tally.total
        marks = (total.n, total.x_pivot + total.x_offset, total.xx, total.dd, total.absolute)
        digest = crc32(" ".join(f"{mark:.9g}" for mark in marks).encode(), digest)
        points += scores.reading.tally.points
        judged.append(_judge(scores, kept, request))
    if not points:
        raise InputError(f"'where' selects no measurement in {pairs.grid.table.origin}. Widen it.")
    return judged, digest


def _judge(scores: GridScores, stored: Stored | None, request: Request) -> Judged:
    pairs, variable, found = scores.pairs, scores.variable, scores.reading.tally
    case, measured = pairs.case, pairs.grid.table
    units = stated_units(variable, measured, pairs.output, pairs.columns[variable.name])
    result = VariableResult(
        name=variable.name,
        unit=variable.unit or units[0],
        transform=str(variable.transform) if variable.transform else None,
    )
    judged = Judged(result)
    if found.points:
        outside = sum(found.faults[s].size for s in ("measured", "simulated") if s in found.faults)
        matched = found.total.n + outside
        result.counts = Counts(rows=found.points, points=found.points, matched=matched)
        result.failures += cell_failures(scores)
        if matched and not outside:
            judged = _judged(scores, stored, request, result)
    elif found.weightless:
        raise no_weight(case, variable)
    else:
        anywhere = bool(pairs.grid.where and Grid(case, measured).left_out([variable])[0])
        not_measured(case, measured, anywhere, stored, result)
    result.failures += realism_failures(pairs, variable)
    if result.failures:
        note_units(variable, units, result)
    return judged


def _judged(
    scores: GridScores, stored: Stored | None, request: Request, result: VariableResult
) -> Judged:
    grid, variable, reading = scores.grid, scores.variable, scores.reading
    case = grid.case
    if request.details or _limits_willmott(variable):
        reading.again(sample=request.plots)
    today = cache(lambda: _snapshot(scores))
    standing = Standing()
    if stored and variable.drift:
        if stored.baseline is None:
            standing = no_baseline(result, stored.path.relative_to(case.folder).as_posix())
        else:
            standing = judge_summary(result, today(), stored.baseline, variable.drift)
    independent, fitted = scores.parts()
    if grid.fitted and not (fitted or grid.where or reading.tally.faults):
        raise InputError(
            f"{case.place('calibration')}: it selects none of the measurements of {variable.name}. "
            "It must name some, and leave others to judge the model on."
        )
    add_statistics(case, result, independent, fitted)
    if variable.regression_alpha:
        from pytest_msd.rules.fit import check_regression

        result.failures += check_regression(variable.regression_alpha, result)
    result.groups = [
        GroupResult(label=label, grouping=name, statistics=statistics)
        for name, label, statistics in scores.groups(independent=True)
    ]
    try:
        named = named_limits(case, variable, lambda: [group.label for group in result.groups])
    except InputError:
        # Only a label that is not among those scored is worth another reading.
        named = named_limits(case, variable, Grid(case, grid.table).measured_labels)
        add_unscored(result, sorted(named.keys() & grid.measured_labels()))
    judge_limits(result, variable.limits, variable.each_limits, named)
    if result.failures or request.details:
        _explain(scores, stored, request, result)
    return Judged(result, today, standing)


def _limits_willmott(variable: Variable) -> bool:
    named = (limit for _, limits in variable.group_limits for limit in limits)
    limits = (*variable.limits, *variable.each_limits, *named)
    return any(limit.statistic.name == "willmott_d" for limit in limits)


def _snapshot(scores: GridScores) -> Baseline:
    total = scores.total()
    return Baseline(
        settings=settings_of(scores.grid.case, scores.variable, False),
        statistics=total,
        measurements=f"{scores.reading.tally.fingerprint % 2**64:016x}",
        rms=math.hypot(total["mean_measured"], total["sd_measured"]),
        groups={label: statistics for _, label, statistics in scores.groups()},
    )


def _explain(
    scores: GridScores, stored: Stored | None, request: Request, result: VariableResult
) -> None:
    """Add what only a message or a report needs."""
    from pytest_msd.change.diagnosis import diagnose_summary
    from pytest_msd.stats.fit import regression_test

    grid, drift = scores.grid, result.drift
    if not grid.case.weights:
        result.regression = regression_test(result.statistics)
    if drift and stored and stored.baseline:
        old = stored.baseline.groups
        add_group_baselines(result.groups, old)
        if result.failures or drift.status != "unchanged":
            now = {label: statistics for _, label, statistics in scores.groups()}
            diagnose_summary(drift, Side(drift.baseline, old), Side(drift.now, now))
    worst, simulated, measured = scores.reading.cells(sample=False)
    result.worst_points = worst_points(simulated, measured, lambda at: grid.key(int(worst[at])))
    if request.plots:
        from pytest_msd.stats.plotting import plot_data

        places, simulated, measured = scores.reading.cells(sample=True)
        result.plot = plot_data(
            simulated=simulated,
            measured=measured,
            calibration=grid.fitted_at(places),
            axes=grid.keys_at(places),
            key=lambda at: grid.key(int(places[at])),
        )
        if len(places) < (total := scores.reading.tally.total.n):
            result.notes.append(
                f"The figures show a sample of {len(places):,} of {total:,} points."
            )
