"""Measurements with short steps, combined over the periods of the output."""

from typing import NamedTuple

import numpy as np

from pytest_msd.cases.case import Case, Variable
from pytest_msd.errors import InputError
from pytest_msd.pairing.restamping import Periods, RestampedTable
from pytest_msd.pairing.steps import Steps, accumulate, convert_to_directions, convert_to_vectors
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Array, Codes, Floats, Labels, Table
from pytest_msd.tables.times.timing import Spans

LEAST_SHARE_MEASURED = 0.8
"""A period with less of its steps is not measured. A sum needs them all."""
_ROUNDING = 1e-9


class Combined(NamedTuple):
    """One value for each period that has enough of its measurements."""

    values: Floats
    firsts: Codes
    """The position, among the values that were given, of the first of each period."""


class MeasuredSteps(RestampedTable):
    """The same rows, each with the start of its period as its time.

    A point then has a row for each step. So `where` and a variable's own selection choose among
    the steps, and messages name the file's own lines.

    Args:
        source: The measurements.
        time: Their time.
        steps: What their rows stand for.
        periods: Those of the output.
    """

    def __init__(self, source: Table, time: str, steps: Steps, periods: Periods) -> None:
        self._steps = steps
        self._periods = periods
        super().__init__(source, time, lambda times: self._find_periods(times).starts)

    def read_own_times(self) -> Labels:
        """Return each row's time as the file has it."""
        return self.source.read([self.time]).labels[self.time]

    def sort_steps(self, series: Codes, rows: Array) -> tuple[Codes, Codes]:
        """Order some rows by series and time, so that no sum depends on the order of the file.

        Returns:
            Their positions in that order, and those of two rows with one step, if there are any.
        """
        times = self.read_own_times()
        step_of_time, starts = number_values(self._steps.timing.find_spans(times.values).starts)
        sort_keys = series * len(starts) + step_of_time[times.codes[rows]]
        order = sort_keys.argsort(kind="stable")
        repeats = np.flatnonzero(np.diff(sort_keys[order]) == 0)[:1]
        return order, order[np.concatenate((repeats, repeats + 1))]

    def combine(self, variable: Variable, values: Floats, rows: Array, series: Codes) -> Combined:
        """Combine some rows' values. They are sorted by series, each of which is one period."""
        how = variable.resample
        assert how is not None
        starts_series = np.diff(series, prepend=-1) > 0
        groups = starts_series.cumsum() - 1
        times = self.read_own_times()
        codes = times.codes[rows]
        lengths = self._steps.measure(self._steps.timing.find_spans(times.values))[codes]
        firsts = np.flatnonzero(starts_series)
        measured = accumulate("sum", lengths, groups, len(firsts))
        due = self._steps.measure(self._find_periods(times.values))[codes[firsts]]
        least_share = 1 if how == "sum" else LEAST_SHARE_MEASURED
        is_measured = measured >= least_share * due * (1 - _ROUNDING)

        if variable.wrap:
            vectors = convert_to_vectors(values, variable.wrap) * lengths
            sums = accumulate(how, vectors, groups, len(firsts))
            combined = convert_to_directions(sums, variable.wrap)
        elif how == "mean":
            combined = accumulate(how, values * lengths, groups, len(firsts)) / measured
        else:
            combined = accumulate(how, values, groups, len(firsts))
        return Combined(combined[is_measured], firsts[is_measured])

    def _find_periods(self, times: Array) -> Spans:
        return self._periods.find_enclosing(self._steps.timing.find_spans(times).starts)


def no_period_error(case: Case, variable: Variable, origin: str) -> InputError:
    """Return the error for a variable of which no period has enough measurements."""
    share = "all" if variable.resample == "sum" else "four fifths"
    return InputError(
        f"{case.place('variables', variable.name)}: no period has {share} of its measurements in "
        f"{origin}, so 'resample' leaves none. Check the 'period' and the 'where' of the "
        "measurements, or write the output at their own step."
    )


def average_steps(values: Floats, points: Codes) -> Floats:
    """Return each point's mean of a column that has a value, or NaN, for each of its steps."""
    is_known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(points, np.where(is_known, values, 0)) / np.bincount(points, is_known)
