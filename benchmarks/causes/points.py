"""Two outputs at their shared points, and plain sums over them. Nothing here uses the product."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from benchmarks.causes.claims import require

DAY = pd.Timedelta(days=1)
EPOCH = pd.Timestamp("1970-01-01")


def as_numbers(column):
    """Return a column as floats, with dates in days."""
    if column.dtype.kind == "M":
        return ((column - EPOCH) / DAY).to_numpy()
    return column.to_numpy(float)


def parse_number(text):
    """Return a number, or an ISO date in days."""
    try:
        return float(text)
    except ValueError:
        return (pd.Timestamp(text) - EPOCH) / DAY


@dataclass
class Points:
    """One change of one variable.

    Attributes:
        table: A row for each shared point, with its keys, groups and other columns.
        old: The baseline's output at those points.
        new: Today's.
        measured: The mean of each point's measurements.
        output: All of today's output, as its keys and `value`.
    """

    table: pd.DataFrame
    old: np.ndarray
    new: np.ndarray
    measured: np.ndarray
    output: pd.DataFrame
    keys: list[str]
    time: str | None
    is_logged: bool = False

    @cached_property
    def delta(self):
        return self.new - self.old

    @cached_property
    def everywhere(self):
        return np.ones(len(self.old), bool)

    @cached_property
    def is_moved(self):
        """Which points moved by more than the rounding of a 32-bit float."""
        return abs(self.delta) > 2.5e-7 * abs(self.old) + 1e-9 * np.sqrt(np.mean(self.old**2))

    @cached_property
    def msd_parts(self):
        values = np.array([self.old, self.new, self.measured])
        old, new, measured = np.log(values) if self.is_logged else values
        return ((new - measured) ** 2 - (old - measured) ** 2) / len(old)

    @cached_property
    def series_keys(self):
        return [key for key in self.keys if key != self.time]

    @cached_property
    def series(self):
        if not self.series_keys:
            return np.zeros(len(self.old), int)
        return self.table.groupby(self.series_keys).ngroup().to_numpy()

    def read(self, name):
        """Return a dimension's value at each point."""
        if name in self.table:
            return self.table[name]
        if name == "level":
            is_short = not self.time or len(self.old) < 5 * (self.series.max() + 1)
            within = pd.Series(self.old).groupby(0 * self.series if is_short else self.series)
            return 100 * (within.rank(method="min") - 1) // within.transform("size")
        times = self.table[self.time]
        if name == "time":
            return times
        if name == "age":
            days = pd.Series(as_numbers(times))
            return (days - days.groupby(self.series).transform("min")).round(6)
        if name == "season":
            return pd.Series(np.array(["DJF", "MAM", "JJA", "SON"])[times.dt.month % 12 // 3])
        return getattr(times.dt, name)

    def select(self, label):
        """Mark the points of a label such as 'site=a,b; month=11..2'."""
        is_inside = self.everywhere.copy()
        for part in label.split("; "):
            name, _, text = part.partition("=")
            is_inside &= self._select_values(name, text)
        return is_inside

    def select_point(self, key):
        """Return the row of a key such as 'site=a, 2001-03-04'."""
        parts = [part if "=" in part else f"{self.time}={part}" for part in key.split(", ")]
        (row,) = np.flatnonzero(self.select("; ".join(parts)))
        return row

    def _select_values(self, name, text):
        column = self.read(name)
        if text == "(empty)":
            return column.isna().to_numpy()
        if column.dtype.kind not in "iufM":
            return column.isin(text.split(",")).to_numpy()
        values = as_numbers(column)
        # A label has twelve digits, and a mean of replicates may have more.
        slack = 1e-11 * np.nanmax(abs(values))
        if ".." not in text:
            listed = np.array([parse_number(each) for each in text.split(",")])
            return (abs(values[:, None] - listed) <= slack).any(axis=1)
        first, last = map(parse_number, text.split(".."))
        for end in first, last:
            # The end of a range is a point's value, which may be rounded outwards.
            require(np.isclose(values, end, 0.01, slack).any(), f"no point has {name}={end:g}")
        if first > last and name in ("month", "hour"):
            return (values >= first) | (values <= last)
        return (values >= first - slack) & (values <= last + slack)

    def share_explained(self, fitted):
        """Return the percentage of the squared change that a fit of it explains, where known."""
        is_known = np.isfinite(fitted)
        change = self.delta[is_known]
        return 100 * (1 - np.sum((change - fitted[is_known]) ** 2) / np.sum(change**2))

    def shift_today_back(self, lag):
        """Return the change that a lag would make, going by today's whole output."""
        return self.new - self._read_later(self.output, lag)

    def shift_baseline_on(self, lag):
        """Return the same, going by the baseline's points."""
        return self._read_later(self.table.assign(value=self.old), -lag) - self.old

    def measure_roughness(self, values):
        """Return the size of the steps from each point to the next of its series."""
        step = self._find_step(self.table)
        later = self._read_later(self.table.assign(value=values), step)
        return np.sqrt(np.nansum((later - values) ** 2))

    def _find_step(self, table):
        return np.median(np.diff(np.unique(as_numbers(table[self.time]))))

    def _read_later(self, table, lag):
        """Interpolate a table's values so long after each point, between neighbouring steps."""
        step = self._find_step(table)
        whole, fraction = divmod(round(lag / step, 6), 1)

        def index(rows, steps):
            positions = np.round(as_numbers(rows[self.time]) / step, 3) + steps
            return pd.MultiIndex.from_arrays([*(rows[key] for key in self.series_keys), positions])

        values = pd.Series(table["value"].to_numpy(), index(table, 0))
        before = values.reindex(index(self.table, whole)).to_numpy()
        if not fraction:
            return before
        return before + fraction * (values.reindex(index(self.table, whole + 1)).values - before)


def join_outputs(measured, old, new, *, name, keys, time, is_logged=False):
    """Return the points at which a variable has a measurement and both outputs."""
    measured = measured.dropna(subset=name).assign(measured=lambda rows: as_numbers(rows[name]))
    table = measured.groupby(keys, as_index=False).mean(numeric_only=True)
    outputs = [each[keys].assign(value=as_numbers(each[name])).dropna() for each in (old, new)]
    for output, side in zip(outputs, ("old", "new"), strict=True):
        table = table.merge(output.rename(columns={"value": side}), on=keys)
    values = (table.pop(side).to_numpy() for side in ("old", "new", "measured"))
    return Points(table, *values, outputs[1], keys, time, is_logged)
