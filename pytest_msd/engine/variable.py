"""Judge one variable by every rule that it has."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pytest_msd.cases.case import Case, Variable
from pytest_msd.change.snapshot import snapshot
from pytest_msd.change.standing import Standing, judge_points, judge_summary, no_baseline
from pytest_msd.errors import InputError, plural
from pytest_msd.outcome import Request
from pytest_msd.pairing.pairs import Pairs
from pytest_msd.pairing.sample import DomainError, Sample, Scored
from pytest_msd.results import Counts, Failure, GroupResult, Statistics, VariableResult
from pytest_msd.rules.drift import Side
from pytest_msd.rules.groups import add_unscored, named_limits
from pytest_msd.rules.limits import judge_limits
from pytest_msd.rules.unmatched import check_matched
from pytest_msd.spelling import fold_spelling
from pytest_msd.stats.scores import LARGEST
from pytest_msd.store.baseline import Baseline
from pytest_msd.tables.table import Table

Units = tuple[str | None, str | None]


class Stored(NamedTuple):
    """Where a variable's baseline belongs, and what is there."""

    path: Path
    baseline: Baseline | None


class Judged(NamedTuple):
    """A variable's result, and what it takes to accept or record it."""

    result: VariableResult
    today: Callable[[], Baseline] | None = None
    standing: Standing = Standing()


def judge_variable(
    pairs: Pairs, variable: Variable, stored: Stored | None, request: Request
) -> Judged:
    """Pair, score and judge. A rule that fails does not stop the others."""
    measured = pairs.measured[variable.name]
    table = pairs.measurements.table
    units = stated_units(variable, table, pairs.output.table, pairs.columns[variable.name])
    result = VariableResult(
        name=variable.name,
        unit=variable.unit or ("days" if measured.dated else units[0]),
        transform=str(variable.transform) if variable.transform else None,
        dated=measured.dated,
    )
    judged = Judged(result)
    try:
        if not len(measured.points):
            anywhere = pairs.measurements.is_measured(variable)
            not_measured(pairs.case, table, anywhere, stored, result)
        elif now := _paired(pairs, variable, result):
            judged = _judged(pairs, now, stored, request, result)
    except DomainError as error:
        result.failures.append(Failure(rule="domain", text=str(error)))
    if variable.realism:
        from pytest_msd.rules.realism import check_realism

        result.failures += check_realism(pairs.output, variable, pairs.columns[variable.name])
    if result.failures:
        note_units(variable, units, result)
    return judged


def _paired(pairs: Pairs, variable: Variable, result: VariableResult) -> Scored | None:
    """Score the points that have a finite simulated value, and fail any others."""
    measured, raw = pairs.measured[variable.name], pairs.simulated(variable)
    weights = pairs.beside(pairs.case.weights, measured) if pairs.case.weights else None
    if weights is not None and not (counted := weights != 0).all():
        if not counted.any():
            raise no_weight(pairs.case, variable)
        measured, raw, weights = measured.only(counted), raw[counted], weights[counted]
    total = len(measured.points)
    result.counts = counts = Counts(rows=len(measured.values), points=total, matched=total)
    if (each := measured.counts()) is not None:
        counts.min_replicates, counts.max_replicates = int(each.min()), int(each.max())
    if not abs(raw).max() < LARGEST:
        matched = np.asarray((abs(raw) < LARGEST).all(axis=1))
        present = pairs.gathered.present[measured.points]
        result.failures += check_matched(pairs.output, measured.points, present, matched, raw)
        measured, raw, counts.matched = measured.only(matched), raw[matched], int(matched.sum())
        if not counts.matched:
            return None
        weights = None if weights is None else weights[matched]
    if weights is not None and (bad := ~((weights > 0) & (weights < LARGEST))).any():
        point = pairs.measurements.points.key(int(measured.points[bad.argmax()]))
        raise bad_weight(pairs.case, weights[bad][0], point)
    return Scored(Sample(pairs.measurements, variable, measured, weights), raw)


def _judged(
    pairs: Pairs, now: Scored, stored: Stored | None, request: Request, result: VariableResult
) -> Judged:
    variable = now.sample.variable
    today = cache(lambda: snapshot(now, pairs.gathered.members))
    standing = Standing()
    if stored and variable.drift:
        path, baseline = stored
        if baseline is None:
            standing = no_baseline(result, path.relative_to(pairs.case.folder).as_posix())
        elif baseline.values is None:
            standing = judge_summary(result, today(), baseline, variable.drift)
        else:
            members = pairs.gathered.members
            standing = judge_points(result, now, members, baseline, variable.drift, request.details)
    shown = _score(pairs, now, request, result)
    named = named_limits(pairs.case, variable, pairs.measurements.case_labels)
    if named or variable.each_limits:
        result.groups = _groups(shown)
        here = {label for entry in pairs.measurements.partitions for label in entry.labels}
        add_unscored(result, [label for label in named if label in here])
    judge_limits(result, variable.limits, variable.each_limits, named)
    if result.failures or variable.realism or request.details:
        _explain(pairs, now, shown, Judged(result, today, standing), stored, request)
    return Judged(result, today, standing)


def _score(pairs: Pairs, now: Scored, request: Request, result: VariableResult) -> Scored:
    """Fill in the statistics and the tests of the independent points, and return their score."""
    case, variable, sample = pairs.case, now.sample.variable, now.sample
    independent, fitted = now, pairs.measurements.fitted
    if fitted is None:
        add_statistics(case, result, now.statistics, None)
    else:
        sample.constant(fitted, "calibration")
        own = fitted[sample.source.points]
        independent = now if own.all() else now.only(~own)
        calibration = now.only(own).statistics if own.any() else None
        add_statistics(case, result, None if own.all() else independent.statistics, calibration)
    if variable.f_test or variable.equivalence or variable.regression_alpha:
        from pytest_msd.rules.fit import check_fit

        result.failures += check_fit(independent, result)
    if variable.prediction_variance or variable.naive or case.trial:
        from pytest_msd.rules.added import add_coverage_and_skill, add_trial

        add_coverage_and_skill(pairs, independent, result)
        if case.trial:
            return add_trial(independent, case.trial, result, request.plots)
    return independent


def add_statistics(
    case: Case, result: VariableResult, independent: Statistics | None, fitted: Statistics | None
) -> None:
    """Fill in the statistics of the two sets of points. None is a set that is empty."""
    if independent is None:
        raise InputError(
            f"{case.place('calibration')}: all the points of {result.name} here were used "
            "for calibration, so none can judge the model. Check other points with them."
        )
    result.statistics, result.calibration = dict(independent), fitted
    if case.calibration:
        msd = fitted and fitted["msd"]
        result.statistics["optimism"] = independent["msd"] / msd if msd else math.nan


def add_group_baselines(groups: list[GroupResult], old: Mapping[str, Statistics]) -> None:
    """Give each group the baseline's score of the same points."""
    for group in groups:
        if (was := old.get(group.label)) and was["n"] == group.statistics["n"]:
            group.baseline = dict(was)


def _groups(scored: Scored) -> list[GroupResult]:
    return [
        GroupResult(label=label, grouping=name, statistics=scored.groups[label])
        for name, _, labels in scored.sample.partitions
        for label in labels
    ]


def _explain(
    pairs: Pairs,
    now: Scored,
    shown: Scored,
    judged: Judged,
    stored: Stored | None,
    request: Request,
) -> None:
    """Add what only a message or a report needs."""
    from pytest_msd.change.diagnosis import diagnose, diagnose_summary
    from pytest_msd.change.illustration import plot_of
    from pytest_msd.change.worst import worst_points
    from pytest_msd.stats.fit import regression_test

    result, _, standing = judged
    drift, old, new = result.drift, standing.old, standing.new
    raw = result.trial and result.trial.raw
    result.groups = result.groups or _groups(shown)
    if shown.sample.weights is None:
        result.regression = regression_test(raw or shown.statistics)
    old_groups = old.groups if old else stored.baseline.groups if stored and stored.baseline else {}
    if drift and not raw:
        add_group_baselines(result.groups, old_groups)
    if drift and request.plots and shown is not now:
        drift.groups = _groups(now)
        add_group_baselines(drift.groups, old_groups)
    if drift and (result.failures or drift.status != "unchanged"):
        if old and new:
            timeline = pairs.timeline() if old is not new else None
            diagnose(result, old, new, timeline, pairs.columns[result.name])
        else:
            diagnose_summary(drift, Side(drift.baseline, old_groups), Side(drift.now, now.groups))
    if old and new and drift and drift.status != "unchanged":
        sample = new.sample
        result.worst_points = worst_points(
            new.simulated, sample.measured, sample.key, old.simulated
        )
    else:
        # A point is shown with what was measured there, and never with a fit of it.
        measured = shown.sample.cells.mean if raw else shown.sample.measured
        result.worst_points = worst_points(shown.simulated, measured, shown.sample.key)
    if result.trial and any(failure.rule != "no_baseline" for failure in result.failures):
        from pytest_msd.trials.judging import winner_note

        result.notes.insert(0, winner_note(result.trial, result.unit))
    if request.plots:
        result.plot = plot_of(pairs, now, standing)


def not_measured(
    case: Case, table: Table, anywhere: bool, stored: Stored | None, result: VariableResult
) -> None:
    """A variable may be absent from one selection, but not from the whole case."""
    if not anywhere:
        raise InputError(
            f"{case.place('variables', result.name)}: {table.origin} has no "
            "measured value of it. Check the column, and what 'missing' and 'where' leave out."
        )
    result.notes.append("Not measured in this selection.")
    if stored and stored.baseline:
        text = f"its baseline has {plural(int(stored.baseline.statistics['n']), 'point')}"
        result.failures.append(Failure(rule="lost_points", text=f"{text}, and none is measured"))


def no_weight(case: Case, variable: Variable) -> InputError:
    """Return the error for weights that leave out every point."""
    return InputError(
        f"{case.place('weights')}: {case.weights!r} is 0 wherever {variable.name} is measured, "
        "so there is nothing to score. Check it, and any 'where'."
    )


def bad_weight(case: Case, weight: float, point: str) -> InputError:
    """Return the error for a weight that cannot be used."""
    return InputError(
        f"{case.place('weights')}: {case.weights!r} is {weight:g} at {point}. Every "
        "measured point needs a finite weight of zero or more; zero leaves it out."
    )


def stated_units(variable: Variable, table: Table, output: Table, column: str) -> Units:
    """Return the unit of the results, as far as the files tell, and that of the output."""
    measured = table.units.get(table.require(variable.measured_columns[0]))
    simulated = output.units.get(column)
    return measured or (simulated if variable.scale == 1 else None), simulated


def note_units(variable: Variable, units: Units, result: VariableResult) -> None:
    """Point out units that differ, as a likely cause of a failure."""
    measured, simulated = units
    if measured and simulated and fold_spelling(measured) != fold_spelling(simulated):
        scale = f"'scale' is {variable.scale:g}" if variable.scale != 1 else "only 'scale' converts"
        result.notes.insert(0, f"Units: measured in {measured}, simulated in {simulated}; {scale}.")
