"""Reduce the points of a variable, however many, to the bounded data that its figures need."""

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
    Density,
    Packed,
    PlotAxis,
    PlotData,
)
from pytest_msd.tables.table import Array, Codes, Floats, Labels

LABELLED = 3
MOST_SERIES = 6
MOST_TICKS = 16
MOST_STEPS = 400
"""Of a QQ plot, or of RMSD through time."""
CELLS = 48
CLOSE_UP = 15
"""Steps on each side."""
_CHUNK = 1 << 16


class _Scale(NamedTuple):
    """An axis as one number for each point."""

    kind: AxisKind
    values: Floats
    ticks: list[tuple[int, str]]
    cells: int = CELLS


class _Bins(NamedTuple):
    """Each point's bin, counted from 1, or 0 if it has no value."""

    codes: Codes
    edges: Floats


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

    `axes` holds the keys and covariates, with sorted labels. `time` names the one that orders a
    series, `series` tells the series apart, and `key(i)` labels a point.
    """
    error = simulated - measured
    n = len(error)
    dense = n > MOST_POINTS
    worst = _largest(np.abs(error), MOST_DOTS if dense else LABELLED)
    times = None if time is None else _scale(axes[time]).values
    ranks, labels, count = _rank_series(series, error)
    kept: Codes = np.arange(n) if not dense else np.sort(worst)
    near, grew = kept[:0], False
    if times is not None:
        series_rows = [_in_order(times, ranks, rank) for rank in range(len(labels))]
        if len(series_rows[0]) > CROWDED:
            near, grew = _close_up(series_rows[0], error, measured, baseline)
        if dense:
            outline = _outline(series_rows, (measured, simulated, error))
            kept = np.unique(np.concatenate([kept, near, outline]))

    def keep(values: Array | None) -> Packed | None:
        if values is None or np.isnan(values[kept]).all():
            return None
        return Packed.of(values[kept].astype(np.float64))

    data = PlotData(
        n=n,
        simulated=Packed.of(simulated[kept]),
        measured=Packed.of(measured[kept]),
        error=Packed.of(error[kept]),
        baseline=keep(baseline),
        standard_error=keep(standard_error),
        calibration=keep(calibration),
        worst=[(int(kept.searchsorted(i)), key(int(i))) for i in worst[:LABELLED] if error[i]],
        time=time,
        series=keep(ranks),
        series_labels=labels,
        series_count=count,
        close_up=kept.searchsorted(near).tolist(),
        grew=grew,
        quantiles=None if normalised is None else _quantiles(normalised),
        rmsd_by_time=None if times is None or count == 1 else _rmsd_by_time(times, error),
    )
    if dense:
        along, up = _bin(simulated), _bin(error)
        data.pair_density, data.error_density = _density(along, _bin(measured)), _density(along, up)
    for name, column in axes.items():
        scale = _scale(column)
        axis = PlotAxis(
            name=name, kind=scale.kind, values=Packed.of(scale.values[kept]), ticks=scale.ticks
        )
        if dense:
            axis.density = _density(_bin(scale.values, scale.cells, scale.kind == "text"), up)
        data.axes.append(axis)
    return data


def _quantiles(residuals: Floats) -> Curve | None:
    """Return the sorted residuals against normal quantiles. Of many, the tails are kept whole."""
    ordered = np.sort(residuals[np.isfinite(residuals)])
    if not (n := len(ordered)):
        return None
    normal = NormalDist()
    ranks: Codes = np.arange(min(n, MOST_STEPS))
    if n > MOST_STEPS:
        reach = normal.inv_cdf(1 - 0.5 / n)
        shares = np.array([normal.cdf(z) for z in np.linspace(-reach, reach, MOST_STEPS)])
        ranks = np.unique((shares * n).astype(np.intp))
    expected = np.array([normal.inv_cdf((rank + 0.5) / n) for rank in ranks.tolist()])
    return Curve(Packed.of(expected), Packed.of(ordered[ranks]))


def plot_axis(name: str, column: Labels) -> PlotAxis:
    """Return a short column, whole, as an axis."""
    scale = _scale(column)
    return PlotAxis(name=name, kind=scale.kind, values=Packed.of(scale.values), ticks=scale.ticks)


def _largest(sizes: Floats, most: int) -> Codes:
    """Return the positions of the largest values, from the top. Equal ones keep their order."""
    cut = max(len(sizes) - most, 0)
    least = np.partition(sizes, cut)[cut]
    rows = np.concatenate([np.flatnonzero(sizes > least), np.flatnonzero(sizes == least)[:most]])
    return rows[np.argsort(-sizes[rows], kind="stable")][:most]


def _scale(column: Labels | Floats) -> _Scale:
    if not isinstance(column, Labels):
        return _Scale("number", column, [])
    values, size = column.values, len(column.values)

    def spread(numbers: Array) -> Floats:
        # The code of an empty cell, -1, picks the NaN.
        return np.append(numbers.astype(np.float64), np.nan)[column.codes]

    if values.dtype.kind == "M":
        days = (values - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        return _Scale("date", spread(days), [])
    if values.dtype.kind in "iuf":
        return _Scale("number", spread(values), [])
    step = max(1, -(-size // MOST_TICKS))
    ticks = [(code, str(values[code])) for code in range(0, size, step)]
    return _Scale("text", spread(np.arange(size)), ticks, max(1, min(size, CELLS)))


def _rank_series(series: Labels | None, error: Floats) -> tuple[Codes | None, list[str], int]:
    """Return the rank of each point's series by MSD, the labels of the first, and their number."""
    if series is None:
        return None, [""], 1
    counts = np.bincount(series.codes)
    (present,) = counts.nonzero()
    msd = np.bincount(series.codes, error * error)[present] / counts[present]
    order = present[np.argsort(-msd, kind="stable")]
    rank = np.zeros(len(counts), np.int32)
    rank[order] = np.arange(len(order))
    labels = [str(series.values[code]) for code in order[:MOST_SERIES]]
    return rank[series.codes], labels, len(order)


def _in_order(times: Floats, ranks: Codes | None, rank: int) -> Codes:
    """Return the rows of one series, in order of time."""
    own = np.arange(len(times)) if ranks is None else np.flatnonzero(ranks == rank)
    return own[np.argsort(times[own], kind="stable")]


def _close_up(
    rows: Codes, error: Floats, measured: Floats, baseline: Floats | None
) -> tuple[Codes, bool]:
    """Return the rows around the error that grew most or else is largest, and whether it grew."""
    sizes, grew = error[rows] ** 2, False
    if baseline is not None:
        growth = np.nan_to_num(sizes - (baseline[rows] - measured[rows]) ** 2)
        # A change in the last digits is the processor's, and not the model's.
        if grew := bool(growth.max() > 1e-6 * sizes.max()):
            sizes = growth
    middle = int(sizes.argmax())
    return rows[max(middle - CLOSE_UP, 0) : middle + CLOSE_UP + 1], grew


def _outline(series_rows: list[Codes], columns: tuple[Floats, ...]) -> Codes:
    """Return the rows that hold the shape of some series: the extremes of short stretches."""
    allowed = MOST_POINTS // len(series_rows)
    rows: list[int] = []
    for own in series_rows:
        if len(own) <= allowed:
            rows += own.tolist()
            continue
        rows += [own[0], own[-1]]
        for stretch in np.array_split(own, allowed // (2 * len(columns))):
            for column in columns:
                values = column[stretch]
                rows += [stretch[values.argmin()], stretch[values.argmax()]]
    return np.array(rows, np.intp)


def _rmsd_by_time(times: Floats, error: Floats) -> Curve | None:
    """Return the RMSD at each time, or in each of equal stretches if there are many times."""
    if len(times) <= MOST_POINTS and len(steps := np.unique(times)) <= MOST_STEPS:
        index = np.where(np.isnan(times), 0, steps.searchsorted(times) + 1)
    else:
        index = _bin(times, MOST_STEPS).codes.astype(np.intp)
    counts = np.bincount(index)[1:]
    used = counts > 0
    if used.sum() < 2 or counts.max() < 2:
        return None
    when, squares = (np.bincount(index, v)[1:][used] / counts[used] for v in (times, error * error))
    return Curve(Packed.of(when), Packed.of(np.sqrt(squares)))


def _bin(values: Floats, cells: int = CELLS, whole: bool = False) -> _Bins:
    """Sort values into equal bins. With `whole`, each value is the middle of a step of 1."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not np.isfinite(low) or not np.isfinite(high):
        values = values.copy()
        values[~np.isfinite(values)] = np.nan
        low, high = np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)])
    margin = 0.5 if whole else (abs(low) / 100 or 0.01) if low == high else 0.0
    low, high = low - margin, high + margin
    index = np.empty(len(values), np.int16)
    # Pieces that fit the processor's cache are faster than whole arrays, and need no memory.
    for start in range(0, len(values), _CHUNK):
        place = (values[start : start + _CHUNK] - low) / (high - low) * cells + 1
        index[start : start + _CHUNK] = np.fmax(np.minimum(place, cells), 0)
    return _Bins(index, np.linspace(low, high, cells + 1))


def _density(x: _Bins, y: _Bins) -> Density:
    shape = len(x.edges), len(y.edges)
    counts = np.zeros(shape[0] * shape[1])
    for start in range(0, len(x.codes), _CHUNK):
        piece = slice(start, start + _CHUNK)
        counts += np.bincount(x.codes[piece] * shape[1] + y.codes[piece], minlength=len(counts))
    return Density(
        Packed.of(x.edges), Packed.of(y.edges), Packed.of(counts.reshape(shape)[1:, 1:].ravel())
    )
