"""Is one output worse than another on the same points, beyond the luck of which were measured?"""

import math
from collections.abc import Sequence
from functools import cache
from hashlib import shake_128

import numpy as np
from numpy.typing import NDArray

from pytest_msd.results import PairedTest
from pytest_msd.stats.kernel import BLOCK
from pytest_msd.stats.student import t_tail
from pytest_msd.tables.table import Codes, Floats

DRAWS = 9999
"""How many random arrangements stand in for all of them, where those are too many."""

_FEWEST_UNITS = 5
_MOST_ENUMERATED = 12
_MOST_DRAWN = 1000


def paired_test(
    old: Floats,
    new: Floats,
    measured: Floats,
    *,
    clusters: Codes | None = None,
    series: bool = False,
) -> PairedTest:
    """Test, one-sided, that `new` has the larger MSD.

    Points are taken as independent, unless `clusters` numbers the sets that are, or `series` says
    that they are one time series, in order. With too few to reach 5%, p is NaN.
    """
    if clusters is None and not series and (p := _of_many(old, new, measured)) is not None:
        return PairedTest(p=p, method="sign-flip")
    rises = _rises(old, new, measured)
    if clusters is not None:
        rises = np.bincount(clusters, rises)[np.bincount(clusters) > 0].astype(float)
        series = False
    largest = float(max(rises.max(initial=0), -rises.min(initial=0)))
    if len(rises) < _FEWEST_UNITS:
        return PairedTest(p=math.nan if largest else 1.0, method="too few")
    test = _cosine if series else _sign_flip
    p = test(np.divide(rises, largest, rises)) if largest else 1.0
    return PairedTest(p=p, method="cosine" if series else "sign-flip")


def holm(p: Floats | Sequence[float]) -> Floats:
    """Adjust p-values for their number, by Holm's step-down rule. NaN stays, and is not counted."""
    adjusted = np.array(p, float)
    tested = np.count_nonzero(~np.isnan(adjusted))
    order = np.argsort(adjusted)[:tested]
    scaled = adjusted[order] * np.arange(tested, 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted


@cache
def fixed_bytes(stream: int) -> NDArray[np.uint8]:
    """Return one random byte for each draw: the same on any machine and any version of numpy."""
    return np.frombuffer(shake_128(b"%d" % stream).digest(DRAWS), np.uint8)


@cache
def _subsets(size: int) -> Floats:
    """Return a column of zeros and ones for each subset of `size` units."""
    return ((np.arange(2**size) >> np.arange(size)[:, None]) & 1).astype(float)


def _rises(old: Floats, new: Floats, measured: Floats) -> Floats:
    return (new - measured) ** 2 - (old - measured) ** 2


@np.errstate(over="ignore")
def _of_many(old: Floats, new: Floats, measured: Floats) -> float | None:
    """Return p in one sweep that keeps no rises, if enough points changed and none overflows."""
    changed, total, squares = 0, 0.0, 0.0
    for start in range(0, len(old), BLOCK):
        rises = _rises(*(values[start : start + BLOCK] for values in (old, new, measured)))
        total, squares = total + float(rises.sum()), squares + float(rises @ rises)
        if changed <= _MOST_DRAWN:
            changed += int(np.count_nonzero(rises))
    return _normal(total, squares) if changed > _MOST_DRAWN and 1e-290 < squares < 1e290 else None


def _normal(total: float, squares: float) -> float:
    return math.erfc(total / math.sqrt(2 * squares)) / 2


def _sign_flip(rises: Floats) -> float:
    # A point that did not change gives the same sum under either sign.
    n = np.count_nonzero(rises != 0)
    if n > _MOST_DRAWN:
        return _normal(float(rises.sum()), float(rises @ rises))
    # Sorted, so that each value meets the same signs in any row order.
    rises = np.sort(rises[rises != 0])
    # Flipping a subset gives a sum at least as large when the subset's own sum is not above zero.
    slack = 1e-12 * float(np.abs(rises).sum())
    if n <= _MOST_ENUMERATED:
        return float(np.mean(rises @ _subsets(n) <= slack))
    # One byte picks a subset of eight units, whose 256 sums are looked up instead of added.
    tables = np.concatenate([rises, np.zeros(-n % 8)]).reshape(-1, 8) @ _subsets(8)
    flipped = np.zeros(DRAWS)
    for stream, table in enumerate(tables):
        flipped += table.take(fixed_bytes(stream), mode="wrap")
    return (1 + int(np.count_nonzero(flipped <= slack))) / (DRAWS + 1)


def _cosine(rises: Floats) -> float:
    """Judge the mean against the slowest cosine waves, which carry the serial correlation."""
    n = len(rises)
    waves = max(1, int(0.4 * n ** (2 / 3) + 1e-9))
    mean = float(rises.mean())
    # In this order, one Fourier transform of the same length gives the cosine transform.
    spectrum = np.fft.rfft(np.concatenate([rises[::2], rises[1::2][::-1]]) - mean)
    turns = np.exp(-0.5j * np.pi / n * np.arange(1, waves + 1))
    variance = 2 / n * float(np.mean((spectrum[1 : waves + 1] * turns).real ** 2))
    # The rises are scaled to at most 1, so a variance below the floor is only rounding.
    return t_tail(mean * math.sqrt(n / max(variance, 1e-30)), waves)
