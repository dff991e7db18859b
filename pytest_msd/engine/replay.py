"""Two recorded outputs, judged one against the other as if the older were the baseline."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from pytest_msd.cases.case import Case, Variable
from pytest_msd.cases.selection import parse_where
from pytest_msd.engine.check import make_check
from pytest_msd.errors import InputError
from pytest_msd.outcome import Request
from pytest_msd.results import VariableResult
from pytest_msd.rules.drift_keys import DRIFT, DriftLimits
from pytest_msd.store.baseline import Baseline
from pytest_msd.store.cells import decode_cells
from pytest_msd.store.history import Entry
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
    if variable is None or before.values is None or after.values is None:
        return None
    try:
        check = make_check(
            _drift_only(case, variable),
            _as_output(after, name, case.members),
            Request(details=True),
            parse_where(new.where),
            baseline_at=lambda path: before,
        )
    except InputError:
        return None
    return replace(check.outcome.result[name], failures=[], counts=None)


def _drift_only(case: Case, variable: Variable) -> Case:
    """Return a case that judges one variable's recorded values, which are scaled and paired."""
    recorded = Variable(
        name=variable.name,
        measured_columns=variable.measured_columns,
        simulated_column=variable.name,
        unit=variable.unit,
        transform=variable.transform,
        rules={DRIFT.name: DRIFT.of(variable) or DriftLimits()},
    )
    return replace(
        case,
        variables=(recorded,),
        simulated=None,
        max_gap=None,
        min_matched=0.0,
        calibration=(),
        covariates=(),
        trial=None,
    )


def _as_output(baseline: Baseline, name: str, members: str | None) -> dict[str, Any]:
    """Return a baseline's values as the columns of an output, one member after another."""
    assert baseline.values is not None
    points, runs = baseline.values.shape
    key_columns = zip(*(decode_cells(row) for row in baseline.rows), strict=True)
    # The names of the keys are followed by those of the values.
    named_keys = zip(baseline.columns, key_columns, strict=False)
    columns: dict[str, Any] = {key: cells * runs for key, cells in named_keys}
    values = baseline.values.T.reshape(-1)
    columns[name] = days_as_dates(values) if baseline.settings.get("values") == "dates" else values
    if members:
        columns[members] = np.arange(runs).repeat(points)
    return columns
