"""The sums behind every statistic, in a form that merges across blocks, groups and machines.

x is simulated, y is measured and d = x - y. Sums are taken about pivots that lie near the means, so
that little cancels, and d has sums of its own, so that a small error in large values stays exact.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.table import Array, Codes

BLOCK = 8192
"""Four rows of this many stay in the processor's cache, and BLAS starts no threads for them."""

Value = Any
"""A float, or an array with one element for each group."""


class Moments(NamedTuple):
    """A summary of paired points. A mean is its pivot plus its offset."""

    n: Value
    weight: Value
    x_pivot: Value
    y_pivot: Value
    x_offset: Value
    y_offset: Value
    bias: Value
    xx: Value
    """This and the next four are sums of products about the means."""
    yy: Value
    dd: Value
    xy: Value
    yd: Value
    absolute: Value
    """The sum of |d|."""
    potential: Value
    """Willmott's sum of (|x - centre| + |y - centre|) squared."""


def choose(condition: Value, yes: Value, no: Value) -> Value:
    """Do what numpy.where does, but keep a plain float plain, which is many times quicker."""
    if type(condition) is bool:
        return yes if condition else no
    return np.where(condition, yes, no)


@np.errstate(all="ignore")
def summarise(
    simulated: Array, measured: Array, weights: Array | None = None, centre: float | None = None
) -> Moments:
    """Summarise one or more pairs, in memory that does not grow with their number.

    Weights are above zero. A value that is not finite, or too large to square, makes `potential` so
    too. Parts that will be merged pass the whole's measured mean as `centre`, for Willmott's index.
    """
    if centre is None:
        centre = _mean(measured, weights)
    sums = _sweep(simulated, measured, weights, centre, centre, 0.0)
    *_, xx, yy, dd, _, _, absolute, cross = sums
    potential = xx + yy + 2 * cross
    moments = _centred(len(measured), (centre, centre, 0.0), [*sums[:-1], potential])
    if moments.xx < 0.01 * xx or moments.yy < 0.01 * yy or moments.dd < 1e-6 * dd:
        # Too much cancelled, so sweep again about each column's own mean. Clipping makes the pivot
        # of a constant column that very constant, and so its sums exactly zero.
        x, y = (
            min(max(_mean(column, weights), float(column.min())), float(column.max()))
            for column in (simulated, measured)
        )
        sums = _sweep(simulated, measured, weights, x, y, moments.bias)
        moments = _centred(len(measured), (x, y, moments.bias), [*sums[:-2], absolute, potential])
    return moments


@np.errstate(all="ignore")
def summarise_groups(
    simulated: Array,
    measured: Array,
    codes: Codes,
    size: int,
    weights: Array | None = None,
    centres: Array | None = None,
) -> Moments:
    """Summarise the pairs of each code from 0 to size - 1. A group may be empty."""
    counts = np.bincount(codes, minlength=size)
    (present,) = counts.nonzero()
    # numpy sorts 16-bit integers in linear time.
    order = (codes.astype(np.uint16) if size <= 1 << 16 else codes).argsort(kind="stable")
    rows = np.zeros((14, size))
    for groups, span in _batches(counts[present]):
        chosen, points = present[groups], order[span]
        rows[:, chosen] = _sweep_runs(
            simulated[points],
            measured[points],
            None if weights is None else weights[points],
            counts[chosen],
            None if centres is None else centres[chosen],
        )
    return _centred(counts, rows[:3], rows[3:])


@np.errstate(all="ignore")
def merge(a: Moments, b: Moments) -> Moments:
    """Return the summary of two sets of points together (Chan, Golub and LeVeque's update)."""
    weight = a.weight + b.weight
    share = b.weight / choose(weight > 0, weight, 1.0)
    x_pivot = choose(a.weight > 0, a.x_pivot, b.x_pivot)
    y_pivot = choose(a.weight > 0, a.y_pivot, b.y_pivot)
    x = (b.x_pivot - x_pivot) + (b.x_offset - a.x_offset)
    y = (b.y_pivot - y_pivot) + (b.y_offset - a.y_offset)
    d = b.bias - a.bias
    both = a.weight * share
    return Moments(
        a.n + b.n,
        weight,
        x_pivot,
        y_pivot,
        a.x_offset + x * share,
        a.y_offset + y * share,
        a.bias + d * share,
        a.xx + b.xx + both * x * x,
        a.yy + b.yy + both * y * y,
        a.dd + b.dd + both * d * d,
        a.xy + b.xy + both * x * y,
        a.yd + b.yd + both * y * d,
        a.absolute + b.absolute,
        a.potential + b.potential,
    )


def _mean(values: Array, weights: Array | None) -> float:
    if weights is None:
        return float(np.add.reduce(values, dtype=np.float64)) / len(values)
    return float(np.einsum("i,i", values, weights, dtype=np.float64) / weights.sum())


def _sweep(
    x: Array, y: Array, weights: Array | None, x_pivot: float, y_pivot: float, d_pivot: float
) -> list[float]:
    """Return the sums of 1, x, y, d, xx, yy, dd, xy, yd, |d| and |xy|, about the pivots."""
    subtract, parts = np.subtract, []
    # Equal blocks, so that no short one pays a whole block's overhead.
    length = -(-len(x) // -(-len(x) // BLOCK))
    rows = None
    for start in range(0, len(x), length):
        xs, ys = x[start : start + length], y[start : start + length]
        if rows is None or len(xs) < length:
            rows = np.empty((4, len(xs)))
            e, p, d, ones, varying = rows[0], rows[1], rows[2], rows[3], rows[:3]
            ones.fill(1.0)
        subtract(xs, x_pivot, e, dtype=float)
        subtract(ys, y_pivot, p, dtype=float)
        subtract(xs, ys, d, dtype=float)
        if d_pivot:
            d -= d_pivot
        if weights is not None:
            # With every row times the weight's root, each product carries the weight once.
            np.sqrt(weights[start : start + length], ones, dtype=float)
            varying *= ones
        xy, yy, yd, sum_y = rows.dot(p).tolist()
        sum_x, _, sum_d, weight = rows.dot(ones).tolist()
        xx, dd = float(e.dot(e)), float(d.dot(d))
        np.abs(varying, varying)
        absolute, cross = float(d.dot(ones)), float(e.dot(p))
        parts.append([weight, sum_x, sum_y, sum_d, xx, yy, dd, xy, yd, absolute, cross])
        if len(parts) == 64:
            parts = [list(map(sum, zip(*parts, strict=True)))]
    return parts[0] if len(parts) == 1 else list(map(sum, zip(*parts, strict=True)))


def _batches(counts: Array) -> Iterator[tuple[slice, slice]]:
    """Yield runs of whole groups that fill a few blocks, each with the span of its points."""
    starts = counts.cumsum() - counts
    cuts = (np.diff(starts // (2 * BLOCK)).nonzero()[0] + 1).tolist()
    for first, last in pairwise([0, *cuts, len(counts)] if len(counts) else []):
        yield slice(first, last), slice(starts[first], starts[last - 1] + counts[last - 1])


def _sweep_runs(
    x: Array, y: Array, weights: Array | None, counts: Array, centres: Array | None
) -> Array:
    """Return the pivots and the sums of each run of points, as `_centred` takes them."""
    starts = counts.cumsum() - counts
    rows = np.empty((11, len(x)))
    rows[0], rows[1], rows[2] = 1.0, x, y
    columns, (e, p, d) = rows[1:4], rows[1:4]
    np.subtract(e, p, d)
    totals = np.add.reduceat(rows[:4] if weights is None else rows[:4] * weights, starts, axis=1)
    low, high = (bound.reduceat(columns, starts, axis=1) for bound in (np.minimum, np.maximum))
    pivots = np.minimum(np.maximum(totals[1:] / totals[0], low), high)
    np.abs(d, rows[9])
    spread = np.abs(columns[:2] - (pivots[1] if centres is None else centres).repeat(counts))
    np.square(spread[0] + spread[1], rows[10])
    columns -= pivots.repeat(counts, 1)
    np.square(columns, rows[4:7])
    np.multiply(e, p, rows[7])
    np.multiply(p, d, rows[8])
    if weights is not None:
        rows *= weights
    return np.concatenate([pivots, np.add.reduceat(rows, starts, axis=1)])


def _centred(n: Value, pivots: Iterable[Value], sums: Iterable[Value]) -> Moments:
    """Move sums about the pivots of x, y and d to sums about their means."""
    x_pivot, y_pivot, d_pivot = pivots
    weight, x, y, d, xx, yy, dd, xy, yd, absolute, potential = sums
    total = choose(weight > 0, weight, 1.0)
    mean_x, mean_y, mean_d = x / total, y / total, d / total
    return Moments(
        n,
        weight,
        x_pivot,
        y_pivot,
        mean_x,
        mean_y,
        d_pivot + mean_d,
        # Rounding can leave a sum of squares just below zero.
        abs(xx - x * mean_x),
        abs(yy - y * mean_y),
        abs(dd - d * mean_d),
        xy - x * mean_y,
        yd - y * mean_d,
        absolute,
        potential,
    )
