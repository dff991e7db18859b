"""The columns that are wanted at the measured points beside the variables' own, such as weights."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pytest_msd.cases.case import Case, Variable
from pytest_msd.pairing.columns import column_in, output_column
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.replicates import Measured, resample_like_variable
from pytest_msd.pairing.resampled_measurements import MeasuredSteps, average_steps
from pytest_msd.tables.table import Floats, Table
from pytest_msd.tables.times import dates_as_days


class ExtraColumn(NamedTuple):
    """A column that is wanted at the measured points, beside the variables' own."""

    name: str
    path: tuple[str, ...]
    """The keys of the case that lead to where it is named."""
    output_only: bool = False
    """Otherwise it is the measurements' column, or the output's if they have none."""


def find_extra_columns(
    case: Case, measured: Table, simulated: Table, wanted: Iterable[ExtraColumn]
) -> dict[str, str]:
    """See that every extra column exists, and return those that come from the output."""
    extras = [ExtraColumn(name, ("covariates",)) for name in case.covariates]
    extras += wanted
    for variable in case.variables:
        if variable.since:
            extras.append(ExtraColumn(variable.since, ("variables", variable.name, "since")))
    if case.weights:
        extras.append(ExtraColumn(case.weights, ("weights",)))

    in_output = {}
    for name, path, output_only in extras:
        if output_only:
            in_output[name] = column_in(simulated, name, case, *path)
            continue
        column = output_column(measured, simulated, name, case, *path)
        if column:
            in_output[name] = column
    return in_output


def measured_column_at(
    measurements: Measurements,
    variable: Variable,
    measured: Measured,
    name: str,
    is_prediction: bool = False,
) -> Floats:
    """Return another column of the measurements at some points, averaged over their replicates.

    Args:
        measurements: They have the column.
        variable: Only the rows that count for it are used.
        measured: Its values at those points.
        name: The column.
        is_prediction: Whether it predicts the variable, and so is resampled as that is.
    """
    table = measurements.table
    column = table.require(name)
    values = dates_as_days(table.read(numbers=[column]).numbers[column])
    if isinstance(table, MeasuredSteps) and is_prediction:
        values = resample_like_variable(measurements, table, variable, values)
    elif isinstance(table, MeasuredSteps):
        # A point has a row for each step, and `measured` names only the first.
        own = [measurements.values(variable, each) for each in variable.measured_columns]
        at_steps = np.where(np.isnan(own).all(axis=0), np.nan, values[measurements.rows])
        return average_steps(at_steps, measurements.points.of_row)[measured.points]
    return measured.means(values[measured.rows])
