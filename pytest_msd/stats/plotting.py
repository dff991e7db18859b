"""Reduce the points of a variable, however many, to the bounded data that its figures need."""

import math
from collections.abc import Callable, Mapping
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
    Packed,
    PlotAxis,
    PlotData,
)
from pytest_msd.stats.density import Binned, bin_values, count_density
from pytest_msd.tables.table import Array, Codes, Floats, Labels

_MOST_LABELLED = 3
"""How many of the worst points are named by their keys."""
_MOST_SERIES = 6
_MOST_TICKS = 16
_MOST_STEPS = 400
"""Of a QQ plot, or of RMSD through time."""
_DENSITY_BINS = 48
_CLOSE_UP_STEPS = 15
"""On each side of the worst point."""


class _NumericColumn(NamedTuple):
    """A key or a covariate as one number for each point, which is NaN for an empty cell."""

    kind: AxisKind
    values: Floats
    ticks: list[tuple[int, str]]
    bins: int = _DENSITY_BINS

    def pack(self, name: str, rows: Codes | slice) -> PlotAxis:
        """Return the column at some of its rows."""
        values = Packed.of(self.values[rows])
        return PlotAxis(name=name, kind=self.kind, values=values, ticks=self.ticks)


class _RankedSeries(NamedTuple):
    """The series of a variable, from the largest MSD down."""

    ranks: Codes | None
    """The rank of each point's series, or None if the points were not divided into series."""
    labels: list[str]
    """Of the first few."""
    total: int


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
        key: A function that names the point at an index.
    """
    error = simulated - measured
    is_dense = len(error) > MOST_POINTS
    worst = _find_largest(np.abs(error), MOST_DOTS if is_dense else _MOST_LABELLED)
    ranked = _rank_series(series, error)

    series_rows = []
    rmsd_by_time = None
    if time is not None:
        times = _convert_to_numbers(axes[time]).values
        for rank in range(len(ranked.labels)):
            series_rows.append(find_series_rows(times, ranked.ranks, rank))
        if ranked.total > 1:
            rmsd_by_time = _compute_rmsd_by_time(times, error)

    close_up: Codes = np.empty(0, np.intp)
    grew = False
    if series_rows and len(series_rows[0]) > CROWDED:
        close_up, grew = _find_close_up(series_rows[0], error, measured, baseline)

    if is_dense:
        outline = _find_outline(series_rows, (measured, simulated, error))
        kept = np.unique(np.concatenate([worst, close_up, outline]))
    else:
        kept = np.arange(len(error))
    labelled = [row for row in worst[:_MOST_LABELLED].tolist() if error[row] != 0]

    data = PlotData(
        n=len(error),
        simulated=Packed.of(simulated[kept]),
        measured=Packed.of(measured[kept]),
        error=Packed.of(error[kept]),
        baseline=_pack_if_present(baseline, kept),
        standard_error=_pack_if_present(standard_error, kept),
        calibration=_pack_if_present(calibration, kept),
        # A row's position among the kept ones is found by a search, since those are sorted.
        worst=[(int(kept.searchsorted(row)), key(row)) for row in labelled],
        time=time,
        series=_pack_if_present(ranked.ranks, kept),
        series_labels=ranked.labels,
        series_count=ranked.total,
        close_up=kept.searchsorted(close_up).tolist(),
        grew=grew,
        quantiles=None if normalised is None else _compute_quantiles(normalised),
        rmsd_by_time=rmsd_by_time,
    )
    binned_error = None
    if is_dense:
        binned_error = bin_values(error, _DENSITY_BINS)
        binned_simulated = bin_values(simulated, _DENSITY_BINS)
        data.pair_density = count_density(binned_simulated, bin_values(measured, _DENSITY_BINS))
        data.error_density = count_density(binned_simulated, binned_error)
    data.axes = [_reduce_axis(name, column, kept, binned_error) for name, column in axes.items()]
    return data


def pack_axis(name: str, column: Labels) -> PlotAxis:
    """Return a short column, whole, as an axis."""
    return _convert_to_numbers(column).pack(name, slice(None))


def find_series_rows(times: Floats, ranks: Array | None, rank: int) -> Codes:
    """Return the rows of the series of one rank, in order of time. Without ranks there is one."""
    rows = np.arange(len(times)) if ranks is None else np.flatnonzero(ranks == rank)
    return rows[np.argsort(times[rows], kind="stable")]


def _pack_if_present(values: Array | None, rows: Codes) -> Packed | None:
    if values is None or np.isnan(values[rows]).all():
        return None
    return Packed.of(values[rows].astype(np.float64))


def _reduce_axis(
    name: str, column: Labels | Floats, kept: Codes, binned_error: Binned | None
) -> PlotAxis:
    """Return a column at the kept rows, with the density of the errors if those were binned."""
    numbers = _convert_to_numbers(column)
    axis = numbers.pack(name, kept)
    if binned_error is not None:
        binned = bin_values(numbers.values, numbers.bins, whole=numbers.kind == "text")
        axis.density = count_density(binned, binned_error)
    return axis


def _convert_to_numbers(column: Labels | Floats) -> _NumericColumn:
    """Turn dates into days since 1970, and text into its position in sorted order."""
    if not isinstance(column, Labels):
        return _NumericColumn("number", column, ticks=[])
    labels = column.values

    def look_up(label_numbers: Array) -> Floats:
        # The code of an empty cell, -1, picks the NaN at the end.
        return np.append(label_numbers.astype(np.float64), np.nan)[column.codes]

    if labels.dtype.kind == "M":
        days = (labels - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        return _NumericColumn("date", look_up(days), ticks=[])
    if labels.dtype.kind in "iuf":
        return _NumericColumn("number", look_up(labels), ticks=[])
    step = max(1, math.ceil(len(labels) / _MOST_TICKS))
    ticks = [(code, str(labels[code])) for code in range(0, len(labels), step)]
    bins = max(1, min(len(labels), _DENSITY_BINS))
    return _NumericColumn("text", look_up(np.arange(len(labels))), ticks, bins)


def _find_largest(sizes: Floats, most: int) -> Codes:
    """Return the positions of the largest values, from the top. Equal ones keep their order."""
    # A partition finds the threshold without sorting millions of values.
    position = max(len(sizes) - most, 0)
    threshold = np.partition(sizes, position)[position]
    above = np.flatnonzero(sizes > threshold)
    tied = np.flatnonzero(sizes == threshold)[:most]
    rows = np.concatenate([above, tied])
    return rows[np.argsort(-sizes[rows], kind="stable")][:most]


def _rank_series(series: Labels | None, error: Floats) -> _RankedSeries:
    if series is None:
        return _RankedSeries(ranks=None, labels=[""], total=1)
    counts = np.bincount(series.codes)
    used_codes = np.flatnonzero(counts)
    squares = np.bincount(series.codes, weights=error * error)
    msd = squares[used_codes] / counts[used_codes]
    worst_first = used_codes[np.argsort(-msd, kind="stable")]
    rank_by_code = np.zeros(len(counts), np.int32)
    rank_by_code[worst_first] = np.arange(len(worst_first))
    labels = [str(series.values[code]) for code in worst_first[:_MOST_SERIES]]
    return _RankedSeries(rank_by_code[series.codes], labels, total=len(worst_first))


def _find_close_up(
    rows: Codes, error: Floats, measured: Floats, baseline: Floats | None
) -> tuple[Codes, bool]:
    """Return the rows around the error that grew most or else is largest, and whether it grew."""
    squares = error[rows] ** 2
    middle = int(squares.argmax())
    grew = False
    if baseline is not None:
        growth = np.nan_to_num(squares - (baseline[rows] - measured[rows]) ** 2)
        # A change in the last digits is the processor's, and not the model's.
        grew = bool(growth.max() > 1e-6 * squares.max())
        if grew:
            middle = int(growth.argmax())
    start = max(middle - _CLOSE_UP_STEPS, 0)
    return rows[start : middle + _CLOSE_UP_STEPS + 1], grew


def _find_outline(series_rows: list[Codes], columns: tuple[Floats, ...]) -> Codes:
    """Return the rows that hold the shape of some series.

    A short series is kept whole. A long one is cut into stretches, and keeps its two ends and the
    lowest and the highest point of each column in each stretch.
    """
    outline: list[int] = []
    for rows in series_rows:
        allowed = MOST_POINTS // len(series_rows)
        if len(rows) <= allowed:
            outline += rows.tolist()
            continue
        outline += [rows[0], rows[-1]]
        kept_per_stretch = 2 * len(columns)
        for stretch in np.array_split(rows, allowed // kept_per_stretch):
            for column in columns:
                values = column[stretch]
                outline += [stretch[values.argmin()], stretch[values.argmax()]]
    return np.array(outline, np.intp)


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
