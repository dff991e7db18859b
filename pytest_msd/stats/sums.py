"""Sums over paired points, taken quickly and in memory that does not grow with their number.

x is simulated, y is measured and d = x - y. Each is summed as its deviation from a pivot that lies
near its mean, so that little cancels when the kernel moves the sums to the means themselves.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from pytest_msd.tables.table import Array, Codes

BLOCK = 10_000
"""The longest sum that is taken at once. BLAS would start threads for more, and lose by it."""
_BLOCKS_PER_CALL = 10
"""How many blocks each call to numpy takes. Their scratch space stays in the processor's cache."""
_LONG_RUN = 8
"""Runs of one group that are longer than this, on average, are worth summing first."""
_ONES = np.ones(BLOCK)


@dataclass(slots=True)
class PivotedSums:
    """Weighted sums of the deviations of x, y and d from their pivots, and of their products.

    Each field is a float, or an array with one element for each group.
    """

    x_pivot: Any
    y_pivot: Any
    d_pivot: Any
    weight: Any
    x: Any
    y: Any
    d: Any
    xx: Any
    yy: Any
    dd: Any
    xy: Any
    yd: Any
    absolute: Any
    """The sum of |d|."""
    potential: Any
    """The sum of (|x| + |y|) squared."""


def sum_products(first: Array, second: Array) -> Any:
    """Return the dot product of two vectors, taken a block at a time so that no thread starts."""
    if len(first) <= BLOCK:
        return first.dot(second)
    end = len(first) - len(first) % BLOCK
    of_blocks = np.vecdot(first[:end].reshape(-1, BLOCK), second[:end].reshape(-1, BLOCK))
    return of_blocks.sum() + first[end:].dot(second[end:])


def sum_squares(values: Array) -> Any:
    """Return the sum of the squares of a vector, as a numpy number."""
    return sum_products(values, values)


def sum_about_pivot(
    x: Array, y: Array, weights: Array | None, y_pivot: float, d_pivot: float = 0.0
) -> PivotedSums:
    """Sum all the points in one sweep. The pivot of x is that of y plus that of d."""
    n = len(y)
    if n <= BLOCK:
        # The method skips the dispatch of `np.dot`, which shows on a hundred points.
        totals = _sum_blocks(x, y, weights, y_pivot, d_pivot, np.empty((3, n)), np.ndarray.dot)
    else:
        totals = _sum_many_blocks(x, y, weights, y_pivot, d_pivot)
    # The formulas that follow run many times faster on Python's floats than on numpy's.
    return _complete_sums(y_pivot, d_pivot, *map(float, totals))


def sum_groups_about_pivots(
    x: Array, y: Array, codes: Codes, weights: Array | None, weight: Array, pivots: Array
) -> PivotedSums:
    """Sum the points of each group in one sweep.

    Args:
        x: The simulated values.
        y: The measured values.
        codes: Each point's group.
        weights: Each point's weight, or None for 1.
        weight: Each group's total weight.
        pivots: Each group's pivot, for both x and y.
    """

    def make_terms(block: slice) -> list[Array]:
        pivot = pivots.take(codes[block])
        dx = x[block] - pivot
        dy = y[block] - pivot
        d = np.subtract(x[block], y[block], dtype=float)
        return [dy, d, dy * dy, d * d, dy * d, abs(d), abs(dx * dy)]

    totals = add_by_group(codes, len(pivots), weights, make_terms)
    return _complete_sums(pivots, 0.0, weight, *totals)


def add_by_group(
    codes: Codes,
    size: int,
    weights: Array | None,
    make_terms: Callable[[slice], Sequence[Array] | Array],
) -> Array:
    """Return a table of weighted sums, with a row for each term and a column for each group.

    Args:
        codes: Each point's group, from 0.
        size: The number of groups.
        weights: Each point's weight, or None for 1.
        make_terms: Gives the terms for a slice of the points. It is called a block at a time, so
            that no term is ever held for all the points.
    """
    # A block must be long enough to repay bringing each term's row of the table into the cache.
    length = max(BLOCK, size // 2)
    # Adding term by term gathers rounding, so the subtotals start afresh now and then: at every
    # block, unless there are so many groups that clearing them would cost more than the block.
    points_per_subtotal = length * (1 + 4 * size // length)
    for start in range(0, max(len(codes), 1), length):
        block = slice(start, start + length)
        terms = make_terms(block)
        if weights is not None:
            terms = [term * weights[block] for term in terms]
        groups, terms = _collapse_runs(codes[block].astype(np.intp, copy=False), terms)
        if start == 0:
            totals, subtotals = np.zeros((2, len(terms), size))
        elif start % points_per_subtotal == 0:
            totals += subtotals
            subtotals.fill(0)
        for subtotal, term in zip(subtotals, terms, strict=True):
            np.add.at(subtotal, groups, term.astype(float, copy=False))
    return np.asarray(totals + subtotals)


def _collapse_runs(
    codes: Codes, terms: Sequence[Array] | Array
) -> tuple[Codes, Sequence[Array] | Array]:
    """Replace long runs of one group by their sums, which is both quicker and more exact."""
    code_changes = codes[1:] != codes[:-1]
    if _LONG_RUN * np.count_nonzero(code_changes) >= len(code_changes):
        return codes, terms
    starts = np.append(0, np.flatnonzero(code_changes) + 1)
    return codes[starts], [np.add.reduceat(term, starts, dtype=float) for term in terms]


def _complete_sums(
    y_pivot: Any,
    d_pivot: Any,
    weight: Any,
    y: Any,
    d: Any,
    yy: Any,
    dd: Any,
    yd: Any,
    absolute: Any,
    absolute_xy: Any,
) -> PivotedSums:
    """Derive the sums of x from those of y and d, by x = y + d. That spares the sweep three."""
    x_pivot = y_pivot + d_pivot
    x = y + d
    xx = yy + 2 * yd + dd
    xy = yy + yd
    potential = xx + yy + 2 * absolute_xy
    return PivotedSums(
        x_pivot, y_pivot, d_pivot, weight, x, y, d, xx, yy, dd, xy, yd, absolute, potential
    )


def _sum_many_blocks(
    x: Array, y: Array, weights: Array | None, y_pivot: float, d_pivot: float
) -> list[Any]:
    """Return what `_sum_blocks` does, for any number of points, as one total of each term."""
    n = len(y)
    points_per_call = _BLOCKS_PER_CALL * BLOCK
    end_of_full_blocks = n - n % BLOCK
    edges = [*range(0, end_of_full_blocks, points_per_call), end_of_full_blocks]
    if end_of_full_blocks < n:
        edges.append(n)

    memory = np.empty(3 * min(n, points_per_call))
    parts = []
    for start, stop in pairwise(edges):
        # A row for each block.
        shape = (-1, min(BLOCK, stop - start))
        x_blocks = x[start:stop].reshape(shape)
        y_blocks = y[start:stop].reshape(shape)
        weight_blocks = None if weights is None else weights[start:stop].reshape(shape)
        scratch = memory[: 3 * x_blocks.size].reshape(3, *x_blocks.shape)
        parts.append(
            _sum_blocks(x_blocks, y_blocks, weight_blocks, y_pivot, d_pivot, scratch, np.vecdot)
        )
    return [np.hstack(term).sum() for term in zip(*parts, strict=True)]


def _sum_blocks(
    x: Array,
    y: Array,
    weights: Array | None,
    y_pivot: float,
    d_pivot: float,
    scratch: Array,
    dot: Callable[[Array, Array], Any],
) -> list[Any]:
    """Return the sums of 1, y, d, yy, dd, yd, |d| and |xy| about the pivots.

    The values are one block, or a table with a row for each block. Every sum is taken as a dot
    product, which is the quickest sum that numpy has.

    Args:
        x: The simulated values.
        y: The measured values.
        weights: Each point's weight, or None for 1.
        y_pivot: What is subtracted from y.
        d_pivot: What is subtracted from d.
        scratch: Room for three arrays of the shape of x.
        dot: The dot product along the last axis.
    """
    dy = np.subtract(y, y_pivot, out=scratch[1], dtype=float)
    d = np.subtract(x, y, out=scratch[2], dtype=float)
    if d_pivot:
        d -= d_pivot
    dx = np.add(dy, d, out=scratch[0])

    if weights is None:
        root = _ONES[: x.shape[-1]]
        weight = x.size
    else:
        # With every factor times the weight's root, each product carries the weight once.
        root = np.sqrt(weights, dtype=float)
        scratch *= root
        weight = dot(root, root)

    sums = [weight, dot(dy, root), dot(d, root), dot(dy, dy), dot(d, d), dot(dy, d)]
    # From here on dx, dy and d hold their absolute values.
    np.abs(scratch, out=scratch)
    return [*sums, dot(d, root), dot(dx, dy)]
