"""Is one output worse than another on the same points, beyond the luck of which were measured?

A point's *rise* is its squared error under the new output less that under the old. If neither
output is the better, each rise is as likely to have the opposite sign.
"""

import math
from functools import cache

import numpy as np

from pytest_msd.results import PairedTest
from pytest_msd.stats.neighbours import are_neighbours_alike, correlate_neighbours
from pytest_msd.stats.probability import DRAWS, draw_bytes, t_tail
from pytest_msd.stats.sums import BLOCK
from pytest_msd.tables.table import Codes, Floats, Mask

_FEWEST_RISES = 5
"""With fewer, even rises that all have one sign cannot reach p = 5%."""
_MOST_ENUMERATED = 12
"""Up to so many rises, every way to flip their signs is tried."""
_MOST_DRAWN = 1000
"""Up to so many, flips are drawn at random. Beyond it their sum is taken as normal."""
_SAFE_SQUARES = (1e-290, 1e290)
"""A sum of squares within these bounds has neither underflowed nor overflowed."""
_BITS_PER_BYTE = 8
_STRETCHES_PER_WAVE = 4
_WAVES_PER_STRETCH = 0.1
"""With the line above, chosen by simulation to hold 5% in series with a long memory."""
_FEWEST_WAVES = 2
_PROBES = 100
_PROBE_LENGTH = 500
"""In a long array, so many evenly spread runs of this length show if neighbours err alike."""
_FEWEST_SLICES = 20
"""An axis this long is a series by itself, whatever lies along the other axes."""


def paired_test(
    old: Floats,
    new: Floats,
    measured: Floats,
    *,
    clusters: Codes | None = None,
    series: bool = False,
) -> PairedTest:
    """Test, one-sided, that `new` has the larger MSD. With too few points to reach 5%, p is NaN.

    Args:
        old: One output, at each point.
        new: The other.
        measured: The measurement at each point.
        clusters: Each point's cluster, from 0, if only the clusters are independent.
        series: Whether the points, or their clusters, are one time series, in order.
    """
    if clusters is None and not series:
        p = _try_normal_in_one_sweep(old, new, measured)
        if p is not None:
            return PairedTest(p=p, method="sign-flip")

    rises = _compute_rises(old, new, measured)
    if clusters is not None:
        has_points = np.bincount(clusters) > 0
        rises = np.bincount(clusters, weights=rises)[has_points].astype(float)
    largest = float(max(rises.max(initial=0), -rises.min(initial=0)))
    if len(rises) < _FEWEST_RISES:
        return PairedTest(p=1.0 if largest == 0 else math.nan, method="too few")

    if largest == 0:
        p = 1.0
    else:
        # Neither test depends on the scale, and on this one the squares cannot overflow.
        rises /= largest
        p = _p_by_cosines(rises) if series else _p_by_sign_flips(rises)
    return PairedTest(p=p, method="cosine" if series else "sign-flip")


def paired_test_in_array(old: Floats, new: Floats, measured: Floats, kept: Mask) -> PairedTest:
    """Run `paired_test` on points of which nothing is known but their places in an array.

    An axis along which neighbours err alike is taken as time. Of several, the most cautious counts.

    Args:
        old: One output, at each point.
        new: The other.
        measured: The measurement at each point.
        kept: An array that is true where these points are.
    """
    tests = []
    for axis, length in enumerate(kept.shape):
        if length < 2:
            continue
        order = _order_along_axis(kept, axis)
        in_order = old[order], new[order], measured[order]
        if not _do_neighbours_err_alike(*in_order):
            continue
        if _FEWEST_SLICES <= length < kept.size:
            slices = np.nonzero(kept)[axis]
            tests.append(paired_test(old, new, measured, clusters=slices, series=True))
        else:
            tests.append(paired_test(*in_order, series=True))
    tests = [test for test in tests if test.method != "too few"]
    if not tests:
        return paired_test(old, new, measured)
    return max(tests, key=lambda test: test.p)


def _order_along_axis(kept: Mask, axis: int) -> Codes | slice:
    """Return the order of the points in which neighbours along an axis follow each other."""
    if axis == kept.ndim - 1:
        return slice(None)
    positions = np.cumsum(kept).reshape(kept.shape) - 1
    return np.moveaxis(positions, axis, -1)[np.moveaxis(kept, axis, -1)]


def _do_neighbours_err_alike(old: Floats, new: Floats, measured: Floats) -> bool:
    if len(old) > _PROBES * _PROBE_LENGTH:
        starts = np.arange(_PROBES) * len(old) // _PROBES
        probed = (starts[:, None] + np.arange(_PROBE_LENGTH)).ravel()
        old, new, measured = old[probed], new[probed], measured[probed]
    # A short series shows its correlation in the errors far more clearly than in their squares.
    return (
        are_neighbours_alike(old - measured)
        or are_neighbours_alike(new - measured)
        or are_neighbours_alike(_compute_rises(old, new, measured))
    )


def _compute_rises(old: Floats, new: Floats, measured: Floats) -> Floats:
    return (new - measured) ** 2 - (old - measured) ** 2


@np.errstate(over="ignore")
def _try_normal_in_one_sweep(old: Floats, new: Floats, measured: Floats) -> float | None:
    """Return p without keeping the rises, or None if few points changed or the sums overflow."""
    changed = 0
    total = 0.0
    squares = 0.0
    for start in range(0, len(old), BLOCK):
        block = slice(start, start + BLOCK)
        rises = _compute_rises(old[block], new[block], measured[block])
        total += float(rises.sum())
        squares += float(rises @ rises)
        if changed <= _MOST_DRAWN:
            changed += int(np.count_nonzero(rises))
    if changed > _MOST_DRAWN and _SAFE_SQUARES[0] < squares < _SAFE_SQUARES[1]:
        return _p_by_normal(total, squares)
    return None


def _p_by_normal(total: float, squares: float) -> float:
    """Under random signs, the total has a mean of zero and the sum of squares as its variance."""
    return math.erfc(total / math.sqrt(2 * squares)) / 2


def _p_by_sign_flips(rises: Floats) -> float:
    """Return the share of the ways to flip signs that give a total at least as large.

    Flipping a subset of the rises does that when the subset's own sum is not above zero.
    """
    # A point that did not change gives the same total under either sign.
    changed = rises != 0
    n = int(np.count_nonzero(changed))
    if n > _MOST_DRAWN:
        return _p_by_normal(float(rises.sum()), float(rises @ rises))
    # Sorted, so that each value meets the same signs in any row order.
    rises = np.sort(rises[changed])
    rounding = 1e-12 * float(np.abs(rises).sum())
    if n <= _MOST_ENUMERATED:
        return float(np.mean(rises @ _list_subsets(n) <= rounding))
    as_large = int(np.count_nonzero(_draw_subset_sums(rises) <= rounding))
    # The signs as observed count as one more draw, so that p is never zero.
    return (as_large + 1) / (DRAWS + 1)


def _draw_subset_sums(rises: Floats) -> Floats:
    """Return the sum of a random subset of the rises, for each draw.

    One random byte picks a subset of eight rises, whose 256 sums are looked up instead of added.
    """
    padding = np.zeros(-len(rises) % _BITS_PER_BYTE)
    octets = np.concatenate([rises, padding]).reshape(-1, _BITS_PER_BYTE)
    sums = np.zeros(DRAWS)
    for stream, sum_by_byte in enumerate(octets @ _list_subsets(_BITS_PER_BYTE)):
        # No byte is out of range, so "wrap" only spares the check.
        sums += sum_by_byte.take(draw_bytes(stream), mode="wrap")
    return sums


@cache
def _list_subsets(size: int) -> Floats:
    """Return a column of zeros and ones for each subset of `size` things: its number's bits."""
    subset_numbers = np.arange(2**size)
    bit_positions = np.arange(size)[:, None]
    return ((subset_numbers >> bit_positions) & 1).astype(float)


def _count_waves(rises: Floats) -> int:
    """Return how many cosine waves are slow enough to vary as much as the mean does."""
    n = len(rises)
    # The addend keeps a whole number, as at n = 1000, from being rounded down.
    most = max(1, int(0.4 * n ** (2 / 3) + 1e-9))
    if most <= _FEWEST_WAVES or not are_neighbours_alike(rises):
        return most
    # The means of stretches show a long memory that day-to-day noise would hide.
    stretches = _STRETCHES_PER_WAVE * most
    edges = np.arange(stretches + 1) * n // stretches
    memory = correlate_neighbours(np.add.reduceat(rises, edges[:-1]) / np.diff(edges))
    if not memory > 0:
        return most
    # The spectrum of a first-order autoregression is flat up to about (1 - r) / sqrt(r).
    slow_enough = int(_WAVES_PER_STRETCH * stretches * (1 - memory) / math.sqrt(memory))
    return min(max(slow_enough, _FEWEST_WAVES), most)


def _p_by_cosines(rises: Floats) -> float:
    """Judge the mean against the slowest cosine waves, which carry the serial correlation.

    Each wave's squared amplitude estimates the long-run variance on one degree of freedom.
    """
    n = len(rises)
    waves = _count_waves(rises)
    mean = float(rises.mean())
    # With the even positions first and the odd ones reversed after them, a Fourier transform of
    # the same length gives the cosine transform, but for a turn of each coefficient.
    reordered = np.concatenate([rises[::2], rises[1::2][::-1]])
    spectrum = np.fft.rfft(reordered - mean)
    turns = np.exp(-0.5j * np.pi / n * np.arange(1, waves + 1))
    amplitudes = (spectrum[1 : waves + 1] * turns).real
    variance = 2 / n * float(np.mean(amplitudes**2))
    # The rises are scaled to at most 1, so a variance below this floor is only rounding.
    variance = max(variance, 1e-30)
    return t_tail(mean * math.sqrt(n / variance), waves)
