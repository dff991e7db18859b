"""The tail of Student's t, without scipy.

Every report and every failure needs it, and importing scipy.special takes longer than most gates.
"""

import math
from itertools import count


def t_tail(t: float, df: float) -> float:
    """Return the probability that Student's t on `df` degrees of freedom is above `t`."""
    ratio = t * t / df
    if math.isnan(ratio):
        return math.nan
    if ratio == 0:
        return 0.5
    if math.isinf(ratio):
        return float(t < 0)
    # Both tails together are the incomplete beta function I_x(df/2, 1/2) at x = 1/(1 + ratio).
    a, x, rest = df / 2, 1 / (1 + ratio), ratio / (1 + ratio)
    log_beta = math.lgamma(a) + math.lgamma(0.5) - math.lgamma(a + 0.5)
    front = math.exp(-a * math.log1p(ratio) - log_beta) * math.sqrt(rest)
    if x < (a + 1) / (a + 2.5):
        both = front * _beta_fraction(a, 0.5, x)
    else:
        both = 1 - front * _beta_fraction(0.5, a, rest)
    return both / 2 if t > 0 else 1 - both / 2


def _beta_fraction(a: float, b: float, x: float) -> float:
    """Return I_x(a, b) over x^a (1 - x)^b / B(a, b), from its continued fraction."""
    upper, lower, value = 1.0, 0.0, a
    for m in count():
        before = value
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        for term in (odd, even):
            upper, lower = 1 + term / upper, 1 / (1 + term * lower)
            value *= upper * lower
        if abs(value - before) <= 1e-14 * abs(value):
            break
    return 1 / value
