"""One variable's measured values, by point. A key that repeats must be declared a replicate.

Replicates come in three layouts: a row for each, a column for each (a wide table), or a mean with
its SD and count.
"""

from typing import NamedTuple

import numpy as np

from pytest_msd.cases.case import Variable
from pytest_msd.errors import InputError
from pytest_msd.pairing.columns import column_in
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.repeats import contrast_rows
from pytest_msd.pairing.resampled_measurements import MeasuredSteps, no_period_error
from pytest_msd.stats.replicates import Replicates, summarise_replicate_rows
from pytest_msd.stats.scores import LARGEST
from pytest_msd.tables.labels import key_at
from pytest_msd.tables.numbers import split_limit
from pytest_msd.tables.table import Array, Codes, Floats, Mask, Table
from pytest_msd.tables.times import dates_as_days
from pytest_msd.tables.times.origins import choose_first_month, find_day_zero, name_year_scale
from pytest_msd.units import is_same_unit

# Well beyond this, a float can no longer tell a whole number from its neighbours.
_LARGEST_COUNT = 1e15


class Measured(NamedTuple):
    """A variable's values, sorted by point and replicate, so the table's order does not matter."""

    points: Codes
    """The case's points at which the variable was measured."""
    values: Floats
    rows: Array
    """Each value's row in the table."""
    owner: Codes | None
    """Each value's position in `points`. None if every point has one value."""
    replicate: Codes | None
    """Each value's replicate, where those have names."""
    summary: Replicates | None
    """Set where the file gives a mean, an SD and a count in place of the replicates."""
    dated: bool
    """Whether the values were dates. They are now days."""
    sides: Floats | None = None
    """For each value of a censored variable: -1 for '<', 1 for '>', and otherwise 0."""
    day_zero: Floats | None = None
    """For each point, the date from which its dates are counted when they are scored."""
    date_scale: str | None = None
    """What they then are, such as 'days after sown'."""
    incomplete: int = 0
    """How many periods had too few of their measurements to be resampled, and so are no points."""

    def only(self, kept: Mask) -> "Measured":
        """Return the values of some of the points."""
        if self.owner is None:
            kept_values = kept
            owner = None
        else:
            kept_values = kept[self.owner]
            new_positions = kept.cumsum() - 1
            owner = new_positions[self.owner[kept_values]]
        return Measured(
            points=self.points[kept],
            values=self.values[kept_values],
            rows=self.rows[kept_values],
            owner=owner,
            replicate=None if self.replicate is None else self.replicate[kept_values],
            summary=None if self.summary is None else self.summary.take(kept),
            dated=self.dated,
            sides=None if self.sides is None else self.sides[kept_values],
            day_zero=None if self.day_zero is None else self.day_zero[kept],
            date_scale=self.date_scale,
            incomplete=self.incomplete,
        )

    def counts(self) -> Array | None:
        """Return each point's number of replicates, or None if no point can have several."""
        if self.summary is not None:
            return self.summary.count
        if self.owner is None:
            return None
        return np.bincount(self.owner)

    def means(self, values: Floats) -> Floats:
        """Average over each point something that is given for each value."""
        if self.owner is None:
            return values
        return summarise_replicate_rows(values, self.owner, len(self.points)).mean


class _Entries(NamedTuple):
    """The values that a table has for one variable, with where each of them belongs."""

    values: Floats
    points: Codes
    rows: Array
    replicate: Codes | None
    columns: Codes | None = None
    """Each value's position among the columns of a wide table."""

    def take(self, positions: Codes) -> "_Entries":
        """Return some of them."""
        return _Entries(
            values=self.values[positions],
            points=self.points[positions],
            rows=self.rows[positions],
            replicate=None if self.replicate is None else self.replicate[positions],
            columns=None if self.columns is None else self.columns[positions],
        )


def measured_values(measurements: Measurements, variable: Variable) -> Measured:
    """Collect a variable's values, and refuse repeats that would be averaged unasked."""
    case = measurements.case
    columns = [measurements.values(variable, name) for name in variable.measured_columns]
    is_wide = len(columns) > 1
    if is_wide:
        _require_one_unit(measurements, variable)
    entries = _collect_entries(measurements, variable, columns)
    sides = _read_sides(measurements, variable, entries) if variable.censored else None

    incomplete = 0
    is_resampled = isinstance(measurements.table, MeasuredSteps)
    if isinstance(measurements.table, MeasuredSteps):
        entries, incomplete = _resample(measurements, measurements.table, variable, entries)

    replicate = entries.replicate
    if case.replicate == "rows":
        # Replicates without names have only their values to be sorted by.
        tie_breakers = () if sides is None else (sides,)
        order = np.lexsort((*tie_breakers, entries.values, entries.points))
        sides = None if sides is None else sides[order]
        entries = entries._replace(values=entries.values[order], rows=entries.rows[order])
    else:
        if measurements.repeats and not is_resampled:
            _refuse_repeats(measurements, entries)
        replicate = _number_replicates(entries, len(columns))

    points = entries.points
    owner = None
    if case.replicate or is_wide:
        starts_a_point = np.diff(points, prepend=-1) > 0
        points = points[starts_a_point]
        owner = starts_a_point.cumsum() - 1

    measured = Measured(
        points=points,
        values=entries.values,
        rows=entries.rows,
        owner=owner,
        replicate=replicate,
        summary=None,
        dated=any(column.dtype.kind == "M" for column in columns),
        sides=sides,
        incomplete=incomplete,
    )
    if measured.dated and variable.wrap:
        place = case.place("variables", variable.name, "wrap")
        raise InputError(f"{place}: the values are dates, and not directions. Remove 'wrap'.")
    if variable.transform:
        _refuse_partly_censored(measurements, variable, measured)
    elif measured.dated and len(points):
        measured = _count_from_start_of_year(measurements, variable, measured)
    if variable.count:
        summary = _read_summary(measurements, variable, measured)
        return measured._replace(owner=None, replicate=None, summary=summary)
    return measured


def _collect_entries(
    measurements: Measurements, variable: Variable, columns: list[Array]
) -> _Entries:
    """Return the values that are not missing, row by row. Refuse one that is infinite."""
    points = measurements.points.of_row
    rows = measurements.rows
    replicate = measurements.replicate
    if len(columns) == 1:
        values = dates_as_days(columns[0])
        if np.isfinite(values).all():
            return _Entries(values, points, rows, replicate)
        (positions,) = (~np.isnan(values)).nonzero()
        values = values[positions]
        of_column = None
    else:
        table = np.stack([dates_as_days(column) for column in columns], axis=1)
        positions, of_column = (~np.isnan(table)).nonzero()
        values = table[positions, of_column]

    rows = rows[positions]
    infinite = np.isinf(values)
    if infinite.any():
        raise InputError(
            f"{measurements.table.place(int(rows[infinite].min()))}: the measured "
            f"{variable.name} is infinite. {measurements.advice.infinite_value}"
        )
    if replicate is not None:
        replicate = replicate[positions]
    return _Entries(values, points[positions], rows, replicate, of_column)


def _read_sides(measurements: Measurements, variable: Variable, entries: _Entries) -> Floats:
    """Tell which values are written as limits, and on which side of them the truth lies."""
    sides = np.zeros(len(entries.values))
    for position, name in enumerate(variable.measured_columns):
        is_own = slice(None) if entries.columns is None else entries.columns == position
        cells = measurements.table.text(measurements.value_names[name])[entries.rows[is_own]]
        sides[is_own] = [split_limit(cell)[0] for cell in cells.tolist()]
    return sides


def _refuse_partly_censored(
    measurements: Measurements, variable: Variable, measured: Measured
) -> None:
    """Refuse replicates of which only some are limits. They have no bound after a transform."""
    if measured.sides is None or measured.owner is None:
        return
    is_limit = measured.sides != 0
    # The replicates are transformed one by one, so that even unequal limits leave no one bound.
    for values in (measured.sides, np.where(is_limit, measured.values, 0.0)):
        differs = (np.diff(values) != 0) & (np.diff(measured.owner) == 0)
        if differs.any():
            point = int(measured.points[measured.owner[differs.argmax()]])
            raise InputError(
                f"{measurements.case.place('variables', variable.name, 'transform')}: the "
                f"replicates at {measurements.points.key(point)} mix a limit with other values, "
                "and so have no mean on that scale. Remove 'transform', or give one row a point."
            )


def _count_from_start_of_year(
    measurements: Measurements, variable: Variable, measured: Measured
) -> Measured:
    """Give dates their origin. The whole case settles it, so that all its selections agree."""
    in_case = [
        dates_as_days(measurements.values(variable, name, whole_case=True))
        for name in variable.measured_columns
    ]
    first_month = choose_first_month(np.concatenate(in_case))
    day_zero = find_day_zero(measured.means(measured.values), first_month)
    return measured._replace(day_zero=day_zero, date_scale=name_year_scale(first_month))


def _resample(
    measurements: Measurements, table: MeasuredSteps, variable: Variable, entries: _Entries
) -> tuple[_Entries, int]:
    """Combine each replicate's steps. Also return how many points have too few of them."""
    if not len(entries.points):
        return entries, 0
    replicate = _number_replicates(entries, len(variable.measured_columns))
    series = entries.points
    if replicate is not None:
        series = series * (int(replicate.max()) + 1) + replicate
    order, repeated = table.sort_steps(series, entries.rows)
    if len(repeated):
        _refuse_repeats(measurements, entries.take(repeated))

    entries = entries.take(order)
    values, firsts = table.combine(variable, entries.values, entries.rows, series[order])
    if not len(firsts) and not measurements.where:
        raise no_period_error(measurements.case, variable, table.origin)
    combined = entries.take(firsts)._replace(values=values)
    before, after = (np.count_nonzero(np.diff(e.points, prepend=-1)) for e in (entries, combined))
    return combined, int(before - after)


def resample_like_variable(
    measurements: Measurements, table: MeasuredSteps, variable: Variable, column: Floats
) -> Floats:
    """Combine another column just as a variable's values are, and put each result in its row."""
    columns = [measurements.values(variable, name) for name in variable.measured_columns]
    entries = _collect_entries(measurements, variable, columns)
    entries = entries._replace(values=column[entries.rows])
    combined, _ = _resample(measurements, table, variable, entries)
    by_row = np.full(len(column), np.nan)
    by_row[combined.rows] = combined.values
    return by_row


def _number_replicates(entries: _Entries, width: int) -> Codes | None:
    """Return each value's replicate. Every column of a wide table is one more in each row."""
    if entries.columns is None:
        return entries.replicate
    if entries.replicate is None:
        return entries.columns
    return entries.replicate * width + entries.columns


def _require_one_unit(measurements: Measurements, variable: Variable) -> None:
    """Refuse columns of replicates for which the file states different units."""
    table = measurements.table
    column_by_unit: dict[str, str] = {}
    for name in variable.measured_columns:
        unit = table.units.get(measurements.value_names[name])
        if unit and not any(is_same_unit(unit, other) for other in column_by_unit):
            column_by_unit[unit] = name
    if len(column_by_unit) > 1:
        stated = [f"{name!r} is in {unit!r}" for unit, name in column_by_unit.items()]
        raise InputError(
            f"{table.origin}: {stated[0]} and {stated[1]}, but they are replicates of "
            f"{variable.name}. Give them one unit."
        )


def _refuse_repeats(measurements: Measurements, entries: _Entries) -> None:
    """Refuse two rows that give this variable for the same point and replicate.

    Rows may still share a key if each holds other variables.
    """
    repeats_previous = (np.diff(entries.points) == 0) & (np.diff(entries.rows) != 0)
    if entries.replicate is not None:
        repeats_previous &= np.diff(entries.replicate) == 0
    if not repeats_previous.any():
        return
    first = int(repeats_previous.argmax())
    both_rows = entries.rows[first : first + 2]

    case = measurements.case
    key = measurements.points.key(int(entries.points[first]))
    advice = measurements.advice.repeated_key
    if case.replicate:
        replicate = measurements.require_labels(case.replicate, both_rows)
        key += f", {key_at({case.replicate: replicate}, 0)}"
        advice = measurements.advice.repeated_replicate
    differences = contrast_rows(measurements.table, *sorted(both_rows.tolist()))
    raise InputError(f"{case.place('keys')}: {key} is measured twice.\n{differences}\n{advice}")


def _read_summary(measurements: Measurements, variable: Variable, means: Measured) -> Replicates:
    """Read and check the count and the SD that stand beside each mean."""
    case = measurements.case
    table = measurements.table
    rows = means.rows
    if len(rows) > len(means.points):
        raise InputError(
            f"{case.place('variables', variable.name, 'count')}: a mean with its count takes one "
            "row, but some points have several. Add a key, or remove 'count' and 'sd'."
        )

    def read_column(key: str, name: str) -> Floats:
        column = column_in(table, name, case, "variables", variable.name, key)
        return dates_as_days(table.read(numbers=[column]).numbers[column])[rows]

    count_name = str(variable.count)
    count = read_column("count", count_name)
    is_whole = (count >= 1) & (count < _LARGEST_COUNT) & (count == count.round())
    _require_valid(table, count_name, rows, count, is_whole, "a whole number from 1")

    variance = np.full(len(rows), np.nan)
    if variable.sd:
        sd = read_column("sd", variable.sd)
        # A single replicate has no SD, so whatever its row says is not used.
        is_single = count == 1
        is_valid = is_single | ((sd >= 0) & (sd < LARGEST))
        _require_valid(table, variable.sd, rows, sd, is_valid, "an SD of zero or more")
        variance = np.where(is_single, np.nan, sd) ** 2
    return Replicates(means.values, variance, count.astype(np.intp))


def _require_valid(
    table: Table, name: str, rows: Array, values: Floats, is_valid: Mask, expected: str
) -> None:
    """Refuse the first value of a column that is not what is `expected`."""
    if is_valid.all():
        return
    first = int(is_valid.argmin())
    actual = "missing" if np.isnan(values[first]) else f"{values[first]:g}"
    raise InputError(
        f"{table.place(int(rows[first]))}: column {name!r} must be {expected}, but is {actual}."
    )
