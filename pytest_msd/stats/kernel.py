"""The sums behind every statistic, in a form that merges across blocks, groups and machines.

x is simulated, y is measured and d = x - y. Sums are taken about pivots that lie near the means, so
that little cancels, and d has sums of its own, so that a small error in large values stays exact.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.tables.table import Array, Codes

BLOCK = 10_000
"""The longest sum that is taken at once. BLAS would start threads for more, and lose by it."""
_SLAB = 10
"""How many blocks each call to numpy takes. Their scratch space stays in the processor's cache."""
_ONES = np.ones(BLOCK)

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
    n, sums = len(measured), _sweep(simulated, measured, weights, centre, 0.0)
    moments, doubtful = _about_centre(n, centre, sums)
    if not doubtful:
        return moments

    def about_mean(other: Array, own: Array, bias: float) -> Moments:
        # Clipping makes the pivot of a constant column that very constant, and its sums zero.
        pivot = min(max(_mean(own, weights), float(own.min())), float(own.max()))
        return _about_centre(n, pivot, _sweep(other, own, weights, pivot, bias))[0]

    # Each column in turn takes the place of y, whose sums are the ones that are taken directly.
    y = about_mean(simulated, measured, moments.bias)
    x = about_mean(measured, simulated, -moments.bias)
    return y._replace(
        x_pivot=x.y_pivot,
        x_offset=x.y_offset,
        bias=moments.bias + y.bias,
        xx=x.yy,
        xy=x.xy if x.yy < y.yy else y.xy,
        absolute=moments.absolute,
        potential=moments.potential,
    )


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
    add = partial(_add_by_group, codes, size)
    counts = np.bincount(codes, minlength=size)
    weight = counts + 0.0 if weights is None else add(None, lambda at: [weights[at]])[0]
    total = np.where(counts, weight, 1.0)
    if centres is None:
        centres = add(weights, lambda at: [measured[at]])[0] / total

    def about_centres(at: slice) -> list[Array]:
        x, y, centre = simulated[at], measured[at], centres.take(codes[at])
        p, d = y - centre, np.subtract(x, y, dtype=float)
        return [p, d, p * p, d * d, p * d, abs(d), abs((x - centre) * p)]

    moments, doubtful = _about_centre(counts, centres, [weight, *add(weights, about_centres)])
    if not doubtful.any():
        return moments

    (points,) = doubtful[codes].nonzero()
    own, own_weights = codes[points], None if weights is None else weights[points]
    columns = np.array([simulated[points], measured[points], simulated[points]], float)
    columns[2] -= columns[1]
    # A mean that is taken about one of its own values is exact for a constant column.
    means = np.zeros((3, size))
    means[:, own] = columns
    add = partial(_add_by_group, own, size)
    means += add(own_weights, lambda at: columns[:, at] - means.take(own[at], axis=1)) / total

    def about_means(at: slice) -> list[Array]:
        e, p, d = columns[:, at] - means.take(own[at], axis=1)
        return [e, p, d, e * e, p * p, d * d, e * p, p * d]

    sums = [weight, *add(own_weights, about_means), moments.absolute, moments.potential]
    careful = _centred(counts, means, sums)
    return Moments._make(map(partial(np.where, doubtful), careful, moments))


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


def _sweep(x: Array, y: Array, weights: Array | None, pivot: float, d_pivot: float) -> list[float]:
    """Return the sums of 1, y, d, yy, dd, yd, |d| and |xy|, with x and y about one pivot."""
    n = len(x)
    if n <= BLOCK:
        return list(map(float, _sums(x, y, weights, pivot, d_pivot, np.empty((3, n)), np.dot)))
    whole, slab = n - n % BLOCK, _SLAB * BLOCK
    space, parts = np.empty(3 * min(n, slab)), []
    for start, stop in pairwise([*range(0, whole, slab), whole, n]):
        if stop > start:
            shape = (-1, min(BLOCK, stop - start))
            xs, ys = x[start:stop].reshape(shape), y[start:stop].reshape(shape)
            ws = None if weights is None else weights[start:stop].reshape(shape)
            rows = space[: 3 * xs.size].reshape(3, *xs.shape)
            parts.append(_sums(xs, ys, ws, pivot, d_pivot, rows, np.vecdot))
    return [float(np.hstack(column).sum()) for column in zip(*parts, strict=True)]


def _sums(
    x: Array,
    y: Array,
    weights: Array | None,
    pivot: float,
    d_pivot: float,
    rows: Array,
    dot: Callable[[Array, Array], Value],
) -> list[Value]:
    """Return what `_sweep` does for one block, or for each of a stack. `rows` is scratch space."""
    e, p, d = rows[0], rows[1], rows[2]
    np.subtract(x, y, d, dtype=float)
    np.subtract(y, pivot, p, dtype=float)
    if d_pivot:
        d -= d_pivot
    np.add(p, d, e)
    root, weight = _ONES[: x.shape[-1]], x.size
    if weights is not None:
        # With every row times the weight's root, each product carries the weight once.
        root = np.sqrt(weights, dtype=float)
        rows *= root
        weight = dot(root, root)
    signed = [weight, dot(p, root), dot(d, root), dot(p, p), dot(d, d), dot(p, d)]
    np.abs(rows, rows)
    return [*signed, dot(d, root), dot(e, p)]


def _add_by_group(
    codes: Codes,
    size: int,
    weights: Array | None,
    terms: Callable[[slice], Sequence[Array] | Array],
) -> Array:
    """Return a row of sums for each of the terms, which are made a block at a time."""
    sums: Value = 0.0
    part: Value = 0.0
    # Adding term by term gathers rounding, so the sums start afresh every so many blocks.
    stretch = BLOCK * (1 + 4 * size // BLOCK)
    for start in range(0, max(len(codes), 1), BLOCK):
        at = slice(start, start + BLOCK)
        own = codes[at].astype(np.intp, copy=False)
        rows = terms(at) if weights is None else [row * weights[at] for row in terms(at)]
        changes = own[1:] != own[:-1]
        if 8 * np.count_nonzero(changes) < len(changes):
            # Long runs of one group are summed first, which is both quicker and more exact.
            starts = np.append(0, changes.nonzero()[0] + 1)
            own, rows = own[starts], [np.add.reduceat(row, starts, dtype=float) for row in rows]
        if start % stretch == 0:
            sums, part = sums + part, np.zeros((len(rows), size))
        for total, row in zip(part, rows, strict=True):
            np.add.at(total, own, row.astype(float, copy=False))
    return np.asarray(sums + part)


def _about_centre(n: Value, centre: Value, sums: Iterable[Value]) -> tuple[Moments, Value]:
    """Finish what `_sweep` returns. Also tell whether too much cancelled for it to be trusted."""
    weight, y, d, yy, dd, yd, absolute, cross = sums
    # About one pivot, the sums of x follow from those of y and d.
    xx = yy + 2 * yd + dd
    every = [weight, y + d, y, d, xx, yy, dd, yy + yd, yd, absolute, xx + yy + 2 * cross]
    found = _centred(n, (centre, centre, 0.0), every)
    return found, (found.xx < 0.02 * (yy + dd)) | (found.yy < 0.01 * yy) | (found.dd < 1e-6 * dd)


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
