"""One variable's measured values, by point. A key that repeats must be declared a replicate."""

from typing import NamedTuple

import numpy as np

from pytest_msd.cases.case import Variable
from pytest_msd.errors import InputError
from pytest_msd.pairing.columns import column_in
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.repeats import contrast
from pytest_msd.stats.replicates import Replicates, summarise_replicate_rows
from pytest_msd.stats.scores import LARGEST
from pytest_msd.tables.labels import key_at
from pytest_msd.tables.table import Array, Codes, Floats, Mask
from pytest_msd.tables.times import dates_as_days


class Measured(NamedTuple):
    """Values in the order of their points and replicates, and so whatever the rows' order."""

    points: Codes
    """The case's points at which the variable was measured."""
    values: Floats
    rows: Array
    """Each value's row in the table."""
    owner: Codes | None
    """Each value's position in `points`. None if every point has one."""
    replicate: Codes | None
    """Each value's replicate, where those have names."""
    summary: Replicates | None
    """Where the file gives a mean, an SD and a count in place of the replicates."""
    dated: bool

    def only(self, kept: Mask) -> "Measured":
        """Return the values of some of the points."""
        own = kept if self.owner is None else kept[self.owner]
        return Measured(
            self.points[kept],
            self.values[own],
            self.rows[own],
            None if self.owner is None else (kept.cumsum() - 1)[self.owner[own]],
            None if self.replicate is None else self.replicate[own],
            self.summary and self.summary.take(kept),
            self.dated,
        )

    def counts(self) -> Array | None:
        """Return each point's number of replicates, if it can have several."""
        if self.summary:
            return self.summary.count
        return None if self.owner is None else np.bincount(self.owner)

    def means(self, values: Floats) -> Floats:
        """Average over each point something that is given for each value."""
        if self.owner is None:
            return values
        return summarise_replicate_rows(values, self.owner, len(self.points)).mean


def measured_values(measurements: Measurements, variable: Variable) -> Measured:
    """Collect a variable's values, and refuse repeats that would be averaged unasked."""
    case, columns = measurements.case, list(map(measurements.values, variable.measured_columns))
    dated, width = any(column.dtype.kind == "M" for column in columns), len(columns)
    if width > 1:
        _require_one_unit(measurements, variable)
    values = (
        dates_as_days(columns[0])
        if width == 1
        else np.stack(list(map(dates_as_days, columns)), 1).ravel()
    )
    points, rows, replicate = measurements.points.of_row, measurements.rows, measurements.replicate
    if width > 1 or not np.isfinite(values).all():
        (present,) = (values == values).nonzero()
        own, column = np.divmod(present, width) if width > 1 else (present, 0)
        values, points, rows = values[present], points[own], rows[own]
        replicate = None if replicate is None else replicate[own]
        if (infinite := np.isinf(values)).any():
            raise InputError(
                f"{measurements.table.place(int(rows[infinite].min()))}: the measured "
                f"{variable.name} is infinite. Correct it, or list it under 'missing'."
            )
    if case.replicate == "rows":
        order = np.lexsort((values, points))
        values, rows = values[order], rows[order]
    elif measurements.repeats:
        _refuse_repeats(measurements, points, rows, replicate)
    if width > 1 and case.replicate != "rows":
        replicate = (0 if replicate is None else replicate * width) + column
    owner = None
    if case.replicate or width > 1:
        first = np.diff(points, prepend=-1) > 0
        points, owner = points[first], first.cumsum() - 1
    measured = Measured(points, values, rows, owner, replicate, None, dated)
    return _summarised(measurements, variable, measured) if variable.count else measured


def _require_one_unit(measurements: Measurements, variable: Variable) -> None:
    table, names = measurements.table, measurements.value_names
    stated = {table.units.get(names[name]): name for name in variable.measured_columns}
    if len(units := [f"{name!r} is in {unit}" for unit, name in stated.items() if unit]) > 1:
        raise InputError(
            f"{table.origin}: {units[0]} and {units[1]}, but they are replicates of "
            f"{variable.name}. Give them one unit."
        )


def _refuse_repeats(
    measurements: Measurements, points: Codes, rows: Array, replicate: Codes | None
) -> None:
    """Two rows may share a key only if each holds other variables."""
    twice = (np.diff(points) == 0) & (np.diff(rows) != 0)
    if replicate is not None:
        twice &= np.diff(replicate) == 0
    if not twice.any():
        return
    pair = int(twice.argmax()) + np.arange(2)
    case, key = measurements.case, measurements.points.key(int(points[pair[0]]))
    if case.replicate:
        key += f", {key_at({case.replicate: measurements.filled(case.replicate, rows[pair])}, 0)}"
        advice = "Remove a row that was entered twice, or add the column that differs to 'keys'."
    else:
        advice = (
            "Add the column that tells them apart to 'keys'. If they are replicates, name it "
            "under 'replicate', or write 'replicate: rows'."
        )
    shown = contrast(measurements.table, *sorted(rows[pair].tolist()))
    raise InputError(f"{case.place('keys')}: {key} is measured twice.\n{shown}\n{advice}")


def _summarised(measurements: Measurements, variable: Variable, measured: Measured) -> Measured:
    case, table, rows = measurements.case, measurements.table, measured.rows
    if len(rows) > len(measured.points):
        raise InputError(
            f"{case.place('variables', variable.name, 'count')}: a mean with its count takes one "
            "row, but some points have several. Add a key, or remove 'count' and 'sd'."
        )

    def read(key: str, name: str) -> Floats:
        own = column_in(table, name, case, "variables", variable.name, key)
        return dates_as_days(table.read(numbers=[own]).numbers[own])[rows]

    count = read("count", str(variable.count))
    sd = read("sd", variable.sd) if variable.sd else np.full(len(rows), np.nan)
    needs_sd = (count > 1) & bool(variable.sd)
    for name, values, sound, rule in (
        (
            variable.count,
            count,
            (count >= 1) & (count < 1e15) & (count == count.round()),
            "a whole number from 1",
        ),
        (variable.sd, sd, ((sd >= 0) & (sd < LARGEST)) | ~needs_sd, "an SD of zero or more"),
    ):
        if not sound.all():
            bad = int(sound.argmin())
            raise InputError(
                f"{table.place(int(rows[bad]))}: column {name!r} must be {rule}, "
                f"but is {'missing' if np.isnan(values[bad]) else f'{values[bad]:g}'}."
            )
    summary = Replicates(
        measured.values, np.where(needs_sd, sd * sd, np.nan), count.astype(np.intp)
    )
    return measured._replace(owner=None, replicate=None, summary=summary)
