"""Reduce the points of a variable, however many, to the bounded data that its figures need."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from statistics import NormalDist
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from pytest_msd.plotdata import (
    CROWDED,
    MOST_DOTS,
    MOST_POINTS,
    AxisKind,
    Curve,
    GroupCurve,
    Packed,
    PlotAxis,
    PlotData,
)
from pytest_msd.spelling import IDENTIFIER_NAMES, NUMBER
from pytest_msd.stats import plot_series
from pytest_msd.stats.density import Binned, bin_values, count_density
from pytest_msd.stats.worst import find_worst
from pytest_msd.tables.table import Array, Codes, Floats, Labels

_MOST_TICKS = 16
_MOST_STEPS = 400
"""Of a QQ plot, or of RMSD through time."""
_DENSITY_BINS = 48


class _NumericColumn(NamedTuple):
    """A key or a covariate as one number for each point, which is NaN for an empty cell."""

    kind: AxisKind
    values: Floats
    labels: Array | None = None
    """For text: what the numbers stand for."""

    def pack(self, name: str, rows: Codes | slice) -> PlotAxis:
        """Return the column at some of its rows."""
        values = self.values[rows]
        axis = PlotAxis(name=name, kind=self.kind, values=Packed.of(values))
        labels = self.labels
        if labels is not None:
            step = max(1, math.ceil(len(labels) / _MOST_TICKS))
            axis.ticks = [(code, str(labels[code])) for code in range(0, len(labels), step)]
            used_codes = np.unique(values[~np.isnan(values)]).astype(np.intp).tolist()
            axis.names = {code: str(labels[code]) for code in used_codes}
        return axis


def plot_data(
    *,
    simulated: Floats,
    measured: Floats,
    baseline: Floats | None = None,
    standard_error: Floats | None = None,
    normalised: Floats | None = None,
    calibration: Array | None = None,
    axes: Mapping[str, Labels | Floats] = MappingProxyType({}),
    time: str | None = None,
    series: Labels | None = None,
    age: str | None = None,
    covariates: Collection[str] = (),
    groups: Sequence[Labels] = (),
    worst: Sequence[int] | None = None,
    key: Callable[[int], str],
) -> PlotData:
    """Return what the figures need, from arrays with one value for each scored point.

    Args:
        simulated: The output.
        measured: The measurements.
        baseline: The baseline's output, with NaN at the points that it lacks.
        standard_error: Of each measurement.
        normalised: The residuals over the SD of the prediction, for a QQ plot.
        calibration: Whether the model was fitted to the point.
        axes: The keys and covariates, by name. Labels must be sorted.
        time: The name of the axis that orders a series.
        series: The label of each point's series.
        age: The name of the axis that counts from the start of each series, if one does.
        covariates: The names of the axes that are no keys.
        groups: The label of each point's group, for each grouping.
        worst: The points to ring. By default, those whose error grew most or else is largest.
        key: A function that names the point at an index.
    """
    error = simulated - measured
    is_dense = len(error) > MOST_POINTS
    changes = plot_series.measure_changes(simulated, measured, baseline)
    ranked = plot_series.rank_series(series, error, changes)
    dotted = _find_largest(np.abs(error), MOST_DOTS) if is_dense else np.arange(len(error))
    if worst is None and changes:
        worst = find_worst(simulated, measured, baseline)
    elif worst is None:
        worst = dotted[find_worst(simulated[dotted], measured[dotted], None)].tolist()

    times = None
    series_rows = []
    rmsd_by_time = None
    if time is not None:
        times = convert_to_numbers(axes[time])
        for rank in range(len(ranked.labels)):
            series_rows.append(plot_series.find_series_rows(times, ranked.ranks, rank))
        if ranked.total > 1:
            places = convert_to_numbers(axes[age]) if age else times
            rmsd_by_time = _compute_rmsd_by_time(places, error)

    close_up: Codes = np.empty(0, np.intp)
    grew = False
    if series_rows and len(series_rows[0]) > CROWDED:
        close_up, grew = plot_series.find_close_up(series_rows[0], error, changes)

    shapes = (measured, simulated, changes.growth if changes else error)
    group_rows = []
    if changes and groups:
        # If each series is a single point, one of them cannot stand for a group.
        has_long_series = ranked.total < len(error)
        long_series = series if has_long_series else None
        group_rows = plot_series.find_group_rows(groups, long_series, times, changes)
    outlines = [
        plot_series.thin_rows(group.rows, shapes, plot_series.allow_group_points(len(group_rows)))
        for group in group_rows
    ]

    allowed = plot_series.allow_series_points(len(ranked.labels), changes is not None)
    kept = dotted
    if is_dense:
        parts = [dotted, np.array(worst, np.intp), close_up, *outlines]
        for rows in series_rows:
            parts.append(plot_series.thin_rows(rows, shapes, allowed))
        kept = np.unique(np.concatenate(parts))

    data = PlotData(
        n=len(error),
        simulated=Packed.of(simulated[kept]),
        measured=Packed.of(measured[kept]),
        error=Packed.of(error[kept]),
        baseline=_pack_if_present(baseline, kept),
        standard_error=_pack_if_present(standard_error, kept),
        calibration=_pack_if_present(calibration, kept),
        # A row's position among the kept ones is found by a search, since those are sorted.
        worst=[(int(kept.searchsorted(row)), key(row)) for row in worst],
        worst_grew=bool(changes and worst and changes.growth[worst[0]] > 0),
        time=time,
        age=age,
        series=_pack_if_present(ranked.ranks, kept),
        series_labels=ranked.labels,
        series_count=ranked.total,
        moved_series=ranked.moved,
        has_whole_series=all(len(rows) <= allowed for rows in series_rows),
        close_up=kept.searchsorted(close_up).tolist(),
        grew=grew,
        quantiles=None if normalised is None else _compute_quantiles(normalised),
        rmsd_by_time=rmsd_by_time,
    )
    for group, outline in zip(group_rows, outlines, strict=True):
        data.group_curves.append(
            GroupCurve(
                label=group.label,
                rows=Packed.of(kept.searchsorted(outline).astype(np.float64)),
                n=len(group.rows),
                series=group.series,
                series_count=group.series_count,
            )
        )
    binned_error = None
    if is_dense:
        binned_error = bin_values(error, _DENSITY_BINS)
        binned_simulated = bin_values(simulated, _DENSITY_BINS)
        data.pair_density = count_density(binned_simulated, bin_values(measured, _DENSITY_BINS))
        data.error_density = count_density(binned_simulated, binned_error)
    for name, column in axes.items():
        is_identifier = name != time and IDENTIFIER_NAMES.search(name) is not None
        axis = _reduce_axis(name, _read_column(column, is_identifier), kept, binned_error)
        axis.is_covariate = name in covariates
        data.axes.append(axis)
    return data


def pack_axis(name: str, column: Labels) -> PlotAxis:
    """Return a short column, whole, as an axis."""
    return _read_column(column).pack(name, slice(None))


def convert_to_numbers(column: Labels | Floats) -> Floats:
    """Return the places of a column's values along its axis."""
    return _read_column(column).values


def holds_numbers(column: Labels) -> bool:
    """Tell whether a key is numbers. A text file's decimals, such as depths, are read as text."""
    if column.values.dtype.kind != "O":
        return column.values.dtype.kind in "iuf"
    texts = column.values.tolist()
    are_numbers = all(NUMBER.fullmatch(str(text)) for text in texts)
    return are_numbers and any("." in str(text) for text in texts)


def _pack_if_present(values: Array | None, rows: Codes) -> Packed | None:
    if values is None or np.isnan(values[rows]).all():
        return None
    return Packed.of(values[rows].astype(np.float64))


def _reduce_axis(
    name: str, numbers: _NumericColumn, kept: Codes, binned_error: Binned | None
) -> PlotAxis:
    """Return a column at the kept rows, with the density of the errors if those were binned."""
    axis = numbers.pack(name, kept)
    if binned_error is not None:
        bins = _DENSITY_BINS
        if numbers.labels is not None:
            bins = max(1, min(len(numbers.labels), bins))
        binned = bin_values(numbers.values, bins, whole=numbers.kind == "text")
        axis.density = count_density(binned, binned_error)
    return axis


def _read_column(column: Labels | Floats, is_identifier: bool = False) -> _NumericColumn:
    """Turn dates into days since 1970, and text or identifiers into their sorted positions."""
    if not isinstance(column, Labels):
        return _NumericColumn("number", column)
    labels = column.values

    def look_up(label_numbers: Array) -> Floats:
        # The code of an empty cell, -1, picks the NaN at the end.
        return np.append(label_numbers.astype(np.float64), np.nan)[column.codes]

    if labels.dtype.kind == "M":
        days = (labels - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        return _NumericColumn("date", look_up(days))
    if not is_identifier and holds_numbers(column):
        return _NumericColumn("number", look_up(labels))
    return _NumericColumn("text", look_up(np.arange(len(labels))), labels)


def _find_largest(sizes: Floats, most: int) -> Codes:
    """Return the positions of the largest values, from the top. Equal ones keep their order."""
    # A partition finds the threshold without sorting millions of values.
    position = max(len(sizes) - most, 0)
    threshold = np.partition(sizes, position)[position]
    above = np.flatnonzero(sizes > threshold)
    tied = np.flatnonzero(sizes == threshold)[:most]
    rows = np.concatenate([above, tied])
    return rows[np.argsort(-sizes[rows], kind="stable")][:most]


def _compute_quantiles(residuals: Floats) -> Curve | None:
    """Return the sorted residuals against normal quantiles. Of many, the tails are kept whole."""
    ordered = np.sort(residuals[np.isfinite(residuals)])
    n = len(ordered)
    if n == 0:
        return None
    normal = NormalDist()
    if n <= _MOST_STEPS:
        ranks: Codes = np.arange(n)
    else:
        # Equal steps along the normal quantiles skip ranks only in the crowded middle.
        highest = normal.inv_cdf(1 - 0.5 / n)
        shares = np.array([normal.cdf(z) for z in np.linspace(-highest, highest, _MOST_STEPS)])
        ranks = np.unique((shares * n).astype(np.intp))
    expected = np.array([normal.inv_cdf((rank + 0.5) / n) for rank in ranks.tolist()])
    return Curve(Packed.of(expected), Packed.of(ordered[ranks]))


def _compute_rmsd_by_time(times: Floats, error: Floats) -> Curve | None:
    """Return the RMSD in each period, unless there is only one, or none has several points."""
    periods = _number_periods(times)

    def sum_by_period(values: Floats | None) -> Array:
        # Period 0 holds the points that have no time.
        return np.bincount(periods, weights=values)[1:]

    counts = sum_by_period(None)
    is_used = counts > 0
    if is_used.sum() < 2 or counts.max() < 2:
        return None
    mean_times = sum_by_period(times)[is_used] / counts[is_used]
    msd = sum_by_period(error * error)[is_used] / counts[is_used]
    return Curve(Packed.of(mean_times), Packed.of(np.sqrt(msd)))


def _number_periods(times: Floats) -> Codes:
    """Number each distinct time from 1, or equal periods if there are many. No time is 0."""
    if len(times) <= MOST_POINTS:
        distinct = np.unique(times)
        if len(distinct) <= _MOST_STEPS:
            return np.where(np.isnan(times), 0, distinct.searchsorted(times) + 1)
    return bin_values(times, _MOST_STEPS).codes.astype(np.intp)
