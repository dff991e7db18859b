"""The moments behind every statistic, in a form that merges across blocks, groups and machines.

x is simulated, y is measured and d = x - y. d has sums of its own, so that a small error in large
values stays exact. One sweep about the measured mean is enough for most data. Where too many
digits cancel in it, the points are summed again, with each of x, y and d about its own mean.
"""

from typing import Any, NamedTuple

import numpy as np

from pytest_msd.stats.sums import (
    PivotedSums,
    add_by_group,
    sum_about_pivot,
    sum_groups_about_pivots,
)
from pytest_msd.tables.table import Array, Codes

Value = Any
"""A float, or an array with one element for each group."""

# A sum of squares about the mean is a difference of larger sums. It is trusted if it is at least
# this share of them.
_TRUSTED_SHARE_XX = 0.02
_TRUSTED_SHARE_YY = 0.01
_TRUSTED_SHARE_DD = 1e-6


class Moments(NamedTuple):
    """A summary of paired points.

    A mean is its pivot plus its offset. The two are kept apart so that the means of large values
    can be subtracted without losing digits. `xx`, `yy`, `dd`, `xy` and `yd` are weighted sums of
    products about the means.
    """

    n: Value
    weight: Value
    x_pivot: Value
    y_pivot: Value
    x_offset: Value
    y_offset: Value
    bias: Value
    """The mean of d."""
    xx: Value
    yy: Value
    dd: Value
    xy: Value
    yd: Value
    absolute: Value
    """The sum of |d|."""
    potential: Value
    """Willmott's sum of (|x - centre| + |y - centre|) squared."""


def choose(condition: Value, if_true: Value, if_false: Value) -> Value:
    """Do what numpy.where does, but keep a plain float plain, which is many times quicker."""
    if condition is True:
        return if_true
    if condition is False:
        return if_false
    return np.where(condition, if_true, if_false)


@np.errstate(all="ignore")
def summarise(
    simulated: Array, measured: Array, weights: Array | None = None, centre: float | None = None
) -> Moments:
    """Summarise one or more pairs, in memory that does not grow with their number.

    A value that is not finite, or too large to square, gives a `potential` that is not finite.

    Args:
        simulated: A value for each point.
        measured: A value for each point.
        weights: A weight above zero for each point, or None for 1.
        centre: The centre for Willmott's index, by default the measured mean. Parts that will be
            merged must all pass the measured mean of the whole.
    """
    if centre is None:
        centre = _mean(measured, weights)
    sums = sum_about_pivot(simulated, measured, weights, centre)
    moments = _move_to_means(len(measured), sums)
    if _has_lost_digits(moments, sums):
        return _refine(moments, simulated, measured, weights)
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
    """Summarise the pairs of each group, as moments whose fields are arrays.

    Args:
        simulated: A value for each point.
        measured: A value for each point.
        codes: Each point's group, from 0.
        size: The number of groups. A group may be empty.
        weights: A weight above zero for each point, or None for 1.
        centres: For each group, what `centre` is to `summarise`.
    """
    counts = np.bincount(codes, minlength=size)
    if weights is None:
        weight = counts.astype(float)
    else:
        (weight,) = add_by_group(codes, size, None, lambda block: [weights[block]])
    if centres is None:
        (measured_sums,) = add_by_group(codes, size, weights, lambda block: [measured[block]])
        centres = measured_sums / np.where(counts > 0, weight, 1.0)

    sums = sum_groups_about_pivots(simulated, measured, codes, weights, weight, centres)
    moments = _move_to_means(counts, sums)
    inexact = _has_lost_digits(moments, sums)
    if not inexact.any():
        return moments

    points = np.flatnonzero(inexact[codes])
    point_weights = None if weights is None else weights[points]
    refined = _refine_groups(
        moments, simulated[points], measured[points], codes[points], point_weights
    )
    return Moments._make(
        np.where(inexact, better, rough) for better, rough in zip(refined, moments, strict=True)
    )


@np.errstate(all="ignore")
def merge(a: Moments, b: Moments) -> Moments:
    """Return the summary of two sets of points together, by Chan, Golub and LeVeque's update.

    A sum of products of the whole is that of the parts, plus a term for the gap between their
    means.
    """
    weight = a.weight + b.weight
    share_of_b = b.weight / choose(weight > 0, weight, 1.0)
    # The pivots of an empty part mean nothing.
    x_pivot = choose(a.weight > 0, a.x_pivot, b.x_pivot)
    y_pivot = choose(a.weight > 0, a.y_pivot, b.y_pivot)
    x_gap = (b.x_pivot - x_pivot) + (b.x_offset - a.x_offset)
    y_gap = (b.y_pivot - y_pivot) + (b.y_offset - a.y_offset)
    d_gap = b.bias - a.bias
    gap_weight = a.weight * share_of_b
    return Moments(
        n=a.n + b.n,
        weight=weight,
        x_pivot=x_pivot,
        y_pivot=y_pivot,
        x_offset=a.x_offset + x_gap * share_of_b,
        y_offset=a.y_offset + y_gap * share_of_b,
        bias=a.bias + d_gap * share_of_b,
        xx=a.xx + b.xx + gap_weight * x_gap * x_gap,
        yy=a.yy + b.yy + gap_weight * y_gap * y_gap,
        dd=a.dd + b.dd + gap_weight * d_gap * d_gap,
        xy=a.xy + b.xy + gap_weight * x_gap * y_gap,
        yd=a.yd + b.yd + gap_weight * y_gap * d_gap,
        absolute=a.absolute + b.absolute,
        potential=a.potential + b.potential,
    )


def _mean(values: Array, weights: Array | None) -> float:
    if weights is None:
        return float(np.add.reduce(values, dtype=np.float64)) / len(values)
    return float(np.einsum("i,i", values, weights, dtype=np.float64) / weights.sum())


def _move_to_means(n: Value, sums: PivotedSums) -> Moments:
    """Turn sums about pivots into sums about the means, by S(ab) - S(a) S(b) / S(1)."""
    weight = sums.weight
    divisor = choose(weight > 0, weight, 1.0)
    x_offset = sums.x / divisor
    y_offset = sums.y / divisor
    d_offset = sums.d / divisor
    bias = sums.d_pivot + d_offset
    # Rounding can leave a sum of squares just below zero.
    xx = abs(sums.xx - sums.x * x_offset)
    yy = abs(sums.yy - sums.y * y_offset)
    dd = abs(sums.dd - sums.d * d_offset)
    xy = sums.xy - sums.x * y_offset
    yd = sums.yd - sums.y * d_offset
    return Moments(
        n,
        weight,
        sums.x_pivot,
        sums.y_pivot,
        x_offset,
        y_offset,
        bias,
        xx,
        yy,
        dd,
        xy,
        yd,
        sums.absolute,
        sums.potential,
    )


def _has_lost_digits(moments: Moments, sums: PivotedSums) -> Value:
    """Tell whether too much cancelled between the sums and the moments that came from them."""
    return (
        # xx was not summed itself, but derived from yy and dd.
        (moments.xx < _TRUSTED_SHARE_XX * (sums.yy + sums.dd))
        | (moments.yy < _TRUSTED_SHARE_YY * sums.yy)
        | (moments.dd < _TRUSTED_SHARE_DD * sums.dd)
    )


def _refine(rough: Moments, simulated: Array, measured: Array, weights: Array | None) -> Moments:
    """Sum the points again, with each of x, y and d about its own mean.

    A sweep sums y and d directly, and only derives x. So a second sweep swaps the two columns,
    and what it finds for y holds for x.
    """
    straight = _summarise_about_means(simulated, measured, weights, rough.bias)
    swapped = _summarise_about_means(measured, simulated, weights, -rough.bias)
    return straight._replace(
        x_pivot=swapped.y_pivot,
        x_offset=swapped.y_offset,
        xx=swapped.yy,
        # Each sweep derives xy from its own yy, so the smaller of those rounds the less.
        xy=swapped.xy if swapped.yy < straight.yy else straight.xy,
        # These two are defined about the first sweep's pivots.
        absolute=rough.absolute,
        potential=rough.potential,
    )


def _summarise_about_means(x: Array, y: Array, weights: Array | None, bias: float) -> Moments:
    # Clipping makes the pivot of a constant column that very constant, and its sums zero.
    y_pivot = min(max(_mean(y, weights), float(y.min())), float(y.max()))
    return _move_to_means(len(y), sum_about_pivot(x, y, weights, y_pivot, bias))


def _refine_groups(
    rough: Moments, simulated: Array, measured: Array, codes: Codes, weights: Array | None
) -> Moments:
    """Do what `_refine` does, for the groups whose points are given. The others are left void."""
    size = len(rough.n)
    # Both tables have three rows: x, y and d.
    values = np.array([simulated, measured, simulated], float)
    values[2] -= values[1]
    means = np.zeros((3, size))

    def subtract_means(block: slice) -> Array:
        return np.asarray(values[:, block] - means.take(codes[block], axis=1))

    def make_terms(block: slice) -> list[Array]:
        x, y, d = subtract_means(block)
        return [x, y, d, x * x, y * y, d * d, x * y, y * d]

    # Each mean starts as one of the group's own values, which is exact for a constant column.
    means[:, codes] = values
    divisor = np.where(rough.n > 0, rough.weight, 1.0)
    means += add_by_group(codes, size, weights, subtract_means) / divisor

    x, y, d, xx, yy, dd, xy, yd = add_by_group(codes, size, weights, make_terms)
    sums = PivotedSums(
        x_pivot=means[0],
        y_pivot=means[1],
        d_pivot=means[2],
        weight=rough.weight,
        x=x,
        y=y,
        d=d,
        xx=xx,
        yy=yy,
        dd=dd,
        xy=xy,
        yd=yd,
        absolute=rough.absolute,
        potential=rough.potential,
    )
    return _move_to_means(rough.n, sums)
