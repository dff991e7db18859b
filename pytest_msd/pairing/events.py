"""A variable that is the date of an event: its `since`, and its `if_never`."""

import numpy as np

from pytest_msd.cases.case import Variable
from pytest_msd.errors import InputError, plural
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.replicates import Measured
from pytest_msd.tables.table import Floats, Mask

NEVER = 2_932_896.0
"""9999-12-31, which stands for an event that never comes. A baseline keeps this, and not a date
that is late, so that a corrected measurement does not seem to move the output."""


def count_since(
    measurements: Measurements,
    variable: Variable,
    measured: Measured,
    origins: Floats,
    are_dates: bool,
) -> Measured:
    """Have a variable's dates scored as days after those of its `since` column.

    Args:
        measurements: Names the points and the place in the YAML.
        variable: One that has `since`.
        measured: Its values.
        origins: That column at its points, in days.
        are_dates: Whether that column holds dates.
    """
    place = measurements.case.place("variables", variable.name, "since")
    if not measured.dated:
        raise InputError(f"{place}: {variable.name} holds numbers, and not dates. Remove 'since'.")
    is_missing = np.isnan(origins)
    if is_missing.any():
        example = measurements.points.key(int(measured.points[is_missing.argmax()]))
        raise InputError(
            f"{place}: {variable.since!r} has no date at "
            f"{plural(int(is_missing.sum()), 'measured point')}, such as {example}. "
            "Fill it in, or leave those points out with 'where'."
        )
    if not are_dates:
        raise InputError(
            f"{place}: {variable.since!r} holds numbers, and not dates. Name a column of dates, "
            "or give the source a 'date_format'."
        )
    return measured._replace(day_zero=origins, date_scale=f"days after {variable.since}")


def mark_never(table: Floats) -> Mask:
    """Tell which values of an output stand for an event that never comes."""
    # Stored as a date, it comes back with some rounding.
    return np.asarray(abs(table - NEVER) < 0.5)


def count_as_late(table: Floats, measured: Floats, variable: Variable) -> Floats:
    """Make each event that never comes as late as the variable's `if_never` says, if it has one.

    Args:
        table: The output, as points by members.
        measured: The mean of the measurements at each of those points.
        variable: Whose output it is.
    """
    if not variable.if_never:
        return table
    return np.where(mark_never(table), measured[:, None] + variable.if_never, table)


def dates_on_one_side_error(
    place: str, is_measured_dated: bool, measured_format: str
) -> InputError:
    """Return the error for a variable that holds dates on one side, and numbers on the other."""
    advice = "Give both sides as dates, or both as numbers."
    if measured_format == "dssat" and not is_measured_dated:
        advice = (
            "If the A file gives only the day of the year, keep the experiment's X file "
            "beside it, or write the dates as YYDDD."
        )
    side = "measurements" if is_measured_dated else "output"
    return InputError(f"{place}: it holds dates in the {side} only. {advice}")
