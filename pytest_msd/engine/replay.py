"""Two recorded outputs, judged one against the other as if the older were the baseline."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from pytest_msd.cases.case import Case, DriftLimits, Variable
from pytest_msd.cases.selection import parse_where
from pytest_msd.engine.check import run_check
from pytest_msd.errors import InputError
from pytest_msd.outcome import Request
from pytest_msd.results import VariableResult
from pytest_msd.store.baseline import Baseline
from pytest_msd.store.cells import decode_cells
from pytest_msd.store.history import Entry
from pytest_msd.tables.times import days_as_dates


def replay(case: Case, old: Entry, new: Entry) -> VariableResult | None:
    """Return the newer's result, or None if today's case cannot score the two."""
    own = next((variable for variable in case.variables if variable.name == new.variable), None)
    before, after = old.baseline(), new.baseline()
    if own is None or before.values is None or after.values is None:
        return None
    variable = Variable(
        name=own.name,
        measured_columns=own.measured_columns,
        simulated_column=own.name,
        unit=own.unit,
        transform=own.transform,
        drift=own.drift or DriftLimits(),
    )
    bare = replace(
        case,
        variables=(variable,),
        simulated=None,
        max_gap=None,
        min_matched=0.0,
        calibration=(),
        covariates=(),
        trial=None,
    )
    try:
        outcome = run_check(
            bare,
            _as_output(after, own.name, case.members),
            Request(details=True),
            parse_where(new.where),
            baseline_of=lambda name, path: before,
        )
    except InputError:
        return None
    result = outcome.result[own.name]
    result.failures, result.counts = [], None
    return result


def _as_output(baseline: Baseline, name: str, members: str | None) -> dict[str, Any]:
    assert baseline.values is not None
    points, runs = baseline.values.shape
    keys = zip(*map(decode_cells, baseline.rows), strict=True)
    columns: dict[str, Any] = {
        k: cells * runs for k, cells in zip(baseline.columns, keys, strict=False)
    }
    values = baseline.values.T.reshape(-1)
    columns[name] = days_as_dates(values) if baseline.settings.get("values") == "dates" else values
    return columns | ({members: np.arange(runs).repeat(points)} if members else {})
