"""What the tests share in making p-values: Student's t, fixed random draws and Holm's rule.

None of it uses scipy. Every report and every failure needs a p-value, and importing scipy.special
takes longer than most checks.
"""

import math
from collections.abc import Sequence
from functools import cache
from hashlib import shake_128
from itertools import count

import numpy as np
from numpy.typing import NDArray

from pytest_msd.tables.table import Floats

DRAWS = 9999
"""How many random arrangements stand in for all of them, where those are too many."""

_CONVERGED = 1e-14
"""The relative change at which a continued fraction is cut off."""


def t_tail(t: float, df: float) -> float:
    """Return the probability that Student's t on `df` degrees of freedom is above `t`."""
    ratio = t * t / df
    if math.isnan(ratio):
        return math.nan
    if ratio == 0:
        return 0.5
    both_tails = 0.0 if math.isinf(ratio) else _sum_both_tails(ratio, df)
    if t > 0:
        return both_tails / 2
    return 1 - both_tails / 2


def adjust_by_holm(p: Floats | Sequence[float]) -> Floats:
    """Adjust p-values for their number, by Holm's step-down rule. NaN stays, and is not counted."""
    adjusted = np.array(p, float)
    tested = np.count_nonzero(~np.isnan(adjusted))
    # NaN sorts last.
    smallest_first = np.argsort(adjusted)[:tested]
    scaled = adjusted[smallest_first] * np.arange(tested, 0, -1)
    adjusted[smallest_first] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted


@cache
def draw_bytes(stream: int) -> NDArray[np.uint8]:
    """Return one random byte for each draw: the same on any machine and any version of numpy."""
    return np.frombuffer(shake_128(b"%d" % stream).digest(DRAWS), np.uint8)


def _sum_both_tails(ratio: float, df: float) -> float:
    """Return the probability that t^2 / df is above `ratio`.

    It is the incomplete beta function I_x(a, b) with a = df / 2, b = 1 / 2 and x = 1 / (1 + ratio).
    """
    a = df / 2
    b = 0.5
    x = 1 / (1 + ratio)
    one_minus_x = ratio / (1 + ratio)
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    # x^a (1 - x)^b / B(a, b)
    factor = math.exp(-a * math.log1p(ratio) - log_beta) * math.sqrt(one_minus_x)
    # The fraction converges quickly only for small x. For the rest, I_x(a, b) = 1 - I_(1-x)(b, a).
    if x < (a + 1) / (a + (b + 2)):
        return factor * _evaluate_beta_fraction(a, b, x)
    return 1 - factor * _evaluate_beta_fraction(b, a, one_minus_x)


def _evaluate_beta_fraction(a: float, b: float, x: float) -> float:
    """Return I_x(a, b) over x^a (1 - x)^b / B(a, b), from its continued fraction.

    By Lentz's method, each term multiplies the value by the ratio of successive numerators and by
    the inverse ratio of successive denominators.
    """
    numerator_ratio = 1.0
    denominator_ratio = 0.0
    value = a
    for m in count():
        previous = value
        odd_term = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even_term = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        for term in (odd_term, even_term):
            numerator_ratio = 1 + term / numerator_ratio
            denominator_ratio = 1 / (1 + term * denominator_ratio)
            value *= numerator_ratio * denominator_ratio
        if abs(value - previous) <= _CONVERGED * abs(value):
            break
    return 1 / value
