"""Two recorded outputs, judged one against the other as if the older were the baseline."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from pytest_msd.cases.case import Case, Source, Variable
from pytest_msd.cases.periods import PERIOD
from pytest_msd.cases.selection import parse_where
from pytest_msd.change.snapshot import describe_periods
from pytest_msd.engine.check import make_check
from pytest_msd.engine.periods import align_tables
from pytest_msd.errors import InputError
from pytest_msd.formats import as_table
from pytest_msd.outcome import Request
from pytest_msd.results import VariableResult
from pytest_msd.rules.drift_keys import DRIFT, DriftLimits
from pytest_msd.sources import open_measured
from pytest_msd.store.baseline import PAIRING_SETTINGS, Baseline
from pytest_msd.store.history import Entry
from pytest_msd.tables.labels import label_texts
from pytest_msd.tables.period import INSTANT
from pytest_msd.tables.table import Array, Labels, Table
from pytest_msd.tables.times import days_as_dates


def replay(case: Case, new: Entry, before: Baseline, after: Baseline) -> VariableResult | None:
    """Return the newer output's result, or None if today's case cannot score the two.

    Args:
        case: Today's case.
        new: The newer version's entry.
        before: The older output.
        after: The newer output.
    """
    name = new.variable
    variable = next((variable for variable in case.variables if variable.name == name), None)
    if variable is None or before.points is None or after.points is None:
        return None
    has_same_periods = before.settings.get("periods") == after.settings.get("periods")
    # The recorded values are paired already, so only a change in how they were paired counts.
    settings = {
        key: value
        for key, value in before.settings.items()
        if key not in PAIRING_SETTINGS or value != after.settings.get(key)
    }
    before = replace(before, settings=settings)
    try:
        if variable.since and not open_measured(case).find(variable.since):
            # That column of the output was not recorded. MSD is the same from any origin.
            variable = replace(variable, since=None)
            settings = {key: text for key, text in before.settings.items() if key != "since"}
            before = replace(before, settings=settings)
        replayed = _keep_periods(_drift_only(case, variable), variable, after)
        periods = describe_periods(replayed, replayed.variables[0])
        if periods and has_same_periods:
            # These only combine the measurements again, and are no change between the versions.
            before = replace(before, settings=before.settings | {"periods": periods})
        check = make_check(
            replayed,
            _as_output(after, name, case),
            Request(details=True),
            parse_where(new.where),
            baseline_at=lambda path: before,
        )
    except InputError:
        return None
    return replace(check.outcome.result[name], passed=True, failures=[], counts=None)


def open_as_recorded(case: Case, recorded: Baseline) -> tuple[Case, Table]:
    """Open the measurements of a case of one variable, resampled as they were for a baseline."""
    measured = open_measured(case)
    (variable,) = case.variables
    if "measured" not in recorded.settings or variable.resample is None:
        return case, measured
    output = as_table(_as_output(recorded, variable.name, case), "the baseline")
    aligned = align_tables(_keep_periods(case, variable, recorded), measured, output)[0]
    return replace(case, resampled_to=aligned.case.resampled_to), aligned.measured


def _drift_only(case: Case, variable: Variable) -> Case:
    """Return a case that judges one variable's recorded values, which are scaled and paired."""
    recorded = Variable(
        name=variable.name,
        measured_columns=variable.measured_columns,
        simulated_column=variable.name,
        unit=variable.unit,
        transform=variable.transform,
        where=variable.where,
        censored=variable.censored,
        wrap=variable.wrap,
        since=variable.since,
        if_never=variable.if_never,
        rules={DRIFT.name: DRIFT.of(variable) or DriftLimits()},
    )
    return replace(
        case,
        variables=(recorded,),
        simulated=None,
        interpolate=(),
        nearest=None,
        min_matched=0.0,
        calibration=(),
        covariates=(),
        trial=None,
    )


def _keep_periods(case: Case, variable: Variable, recorded: Baseline) -> Case:
    """Pair recorded values by their times, and combine the measurements as when they were made."""
    resampled = recorded.settings.get("measured")
    if resampled is None:
        return replace(case, measured=replace(case.measured, period=INSTANT, stamp=None))
    period = PERIOD.alone("period", resampled.partition(" by ")[2])
    variables = (replace(case.variables[0], resample=variable.resample),)
    return replace(case, simulated=Source(path="", period=period), variables=variables)


def _as_output(baseline: Baseline, name: str, case: Case) -> dict[str, Any]:
    """Return a baseline's values as the columns of an output, one member after another."""
    assert baseline.points is not None
    table = baseline.points.table
    table = table.take(np.flatnonzero(table.mark_matched()))
    points, runs = table.values.shape
    columns = {
        key: np.tile(_list_labels(labels), runs) for key, labels in table.keys.columns.items()
    }
    values = table.values.T.reshape(-1)
    columns[name] = days_as_dates(values) if baseline.settings.get("values") == "dates" else values
    if case.members:
        columns[case.members] = np.arange(runs).repeat(points)
    if case.weights and table.weights is not None:
        columns[case.weights] = np.tile(table.weights, runs)
    return columns


def _list_labels(key: Labels) -> Array:
    # Only as text do times keep their zone.
    values = np.array(label_texts(key), object) if key.zoned else key.values
    return values[key.codes]
