"""A variable that is the date of an event: its `since`, and its `if_never`."""

import numpy as np

from pytest_msd.cases.case import Variable
from pytest_msd.errors import InputError, plural
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.replicates import Measured
from pytest_msd.tables.table import Floats, Mask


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


def count_as_late(simulated: Floats, is_never: Mask, measured: Measured, days: float) -> Floats:
    """Put a date so many days after the measured one where an output has none.

    Args:
        simulated: The output, as points by members.
        is_never: Where it has a row, but no date.
        measured: The measurements at those points.
        days: The variable's `if_never`.
    """
    return np.where(is_never, measured.means(measured.values)[:, None] + days, simulated)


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
