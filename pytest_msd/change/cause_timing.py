"""Find the shift in time that best turns today's output back into the baseline's.

A shift is scored by what it leaves *unexplained*: the squared differences that remain after it, as
a share of those before it.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pytest_msd.stats.sums import sum_squares
from pytest_msd.tables.table import Floats

EXACT = 1e-9
"""An unexplained share below this is rounding."""

_NEAR_SHIFTS = (1, -1, 2, -2, 3, -3)
_FAR_SHIFTS = (4, -4, 5, -5, 6, -6, 7, -7, 12, -12, 24, -24)
"""A jagged series gives no slope to follow, so these are tried one by one."""
_MOST_DESCENTS = 5
_GOOD_ENOUGH = 0.1
"""Once a shift leaves no more than this share, the far shifts are not tried."""
_HOPELESS = 0.5
"""A shift that leaves more than this share is no part of the account, and is left at that."""
_POINTS_TO_FIT = 500
"""About so many points settle the coefficients of an uneven shift."""
_UNEVEN_TERMS = 4


class BestShift(NamedTuple):
    """The best shift, and the shares of the change that it leaves."""

    steps: int
    """Positive if the output is late."""
    unexplained_by_itself: float
    unexplained: float
    """The same, raised if its opposite or its double does nearly as well."""
    unexplained_if_uneven: float
    """If the shift may also vary along the curve, as it does when a clock runs fast."""
    unexplained_if_rescaled: float
    """If instead the values may also have a factor and an offset."""


def find_best_shift(old: Floats, new: Floats, shifted: Callable[[int], Floats]) -> BestShift:
    """Search the likely shifts, and stop at the first that is exact.

    Args:
        old: The baseline's output at each point.
        new: Today's.
        shifted: Gives today's output so many steps later than each point, or NaN.
    """
    search = _ShiftSearch(old, new, shifted)
    for guess in search.propose_shifts():
        if search.try_shift(guess) < EXACT:
            break
    steps = search.best
    by_itself = search.try_shift(steps)
    if by_itself > _HOPELESS:
        return BestShift(steps, by_itself, by_itself, by_itself, by_itself)

    # Any shift steps over a change on the measured days alone, or at one end of a series.
    # A real lag is far better than its opposite and its double, so it is scored against those.
    left_by_rival = min(search.try_shift(-steps), search.try_shift(2 * steps))
    unexplained = by_itself
    if left_by_rival == 0:
        unexplained = math.inf
    elif left_by_rival < 1:
        unexplained /= left_by_rival

    if unexplained <= EXACT:
        return BestShift(steps, by_itself, unexplained, unexplained, unexplained)
    if_uneven, if_rescaled = _fit_beyond_shift(old, shifted, steps)
    return BestShift(
        steps, by_itself, unexplained, unexplained * if_uneven, unexplained * if_rescaled
    )


class _ShiftSearch:
    """The shifts tried so far. Each costs a pass over the points, so none is scored twice."""

    def __init__(self, old: Floats, new: Floats, shifted: Callable[[int], Floats]) -> None:
        self._old = old
        self._new = new
        self._shifted = shifted
        self._squared_changes = np.square(new - old)
        self._total_change = float(self._squared_changes.sum())
        self._unexplained = {0: 1.0}
        self.best = 0

    def propose_shifts(self) -> Iterator[int]:
        """Yield the shifts worth trying. Each must be tried before the next is asked for."""
        yield from _NEAR_SHIFTS
        yield from self._descend()
        # In a series that is measured at every step, the peak has moved by the shift.
        yield int(self._new.argmax() - self._old.argmax())
        if self._unexplained[self.best] > _GOOD_ENOUGH:
            yield from _FAR_SHIFTS
        yield from self._descend()

    def try_shift(self, steps: int) -> float:
        """Return the share that a shift leaves unexplained, and note it if it is the best yet."""
        if steps not in self._unexplained:
            self._unexplained[steps] = self._score_shift(steps)
            if self._unexplained[steps] < self._unexplained[self.best]:
                self.best = steps
        return self._unexplained[steps]

    def _descend(self) -> Iterator[int]:
        """Move to the foot of the parabola through the best shift and its neighbours."""
        for _ in range(_MOST_DESCENTS):
            start = self.best
            yield start - 1
            yield start + 1
            before = self._unexplained[start - 1]
            after = self._unexplained[start + 1]
            if math.isfinite(before + after):
                curvature = before - 2 * self._unexplained[start] + after
                jump = (before - after) / (2 * max(curvature, EXACT))
                # Far from the answer the curve is straight, and only its direction is known.
                longest_jump = 2 * abs(start) + 4
                yield start + round(max(-longest_jump, min(longest_jump, jump)))
            if self.best == start:
                return

    def _score_shift(self, steps: int) -> float:
        residuals = self._shifted(steps) - self._old
        # Points near the end of a series have no value to shift in, and say nothing.
        (unknown,) = (~np.isfinite(residuals)).nonzero()
        change_seen = self._total_change - float(self._squared_changes[unknown].sum())
        # A shift must keep half of the points in sight, and a quarter of the change.
        if 2 * unknown.size > residuals.size or 4 * change_seen <= self._total_change:
            return math.inf
        residuals[unknown] = 0
        return float(sum_squares(residuals)) / change_seen


def _fit_beyond_shift(
    old: Floats, shifted: Callable[[int], Floats], steps: int
) -> tuple[float, float]:
    """Return the shares of a shift's residual that are left if it may vary, and by a rescaling.

    A small further shift changes each value by the curve's slope times that shift. So the residual
    is regressed on the slope, times what the further shift may depend on.
    """
    before = shifted(steps - 1)
    here = shifted(steps)
    after = shifted(steps + 1)
    stride = max(1, len(old) // _POINTS_TO_FIT)
    rows = np.flatnonzero(np.isfinite(before + here + after))[::stride]
    if rows.size < _UNEVEN_TERMS:
        return 1.0, 1.0

    slope = (after[rows] - before[rows]) / 2
    # The level, and whether it is rising, stand in for the time since the series began.
    level = here[rows]
    level_sd = level.std()
    level = (level - level.mean()) / (1 if level_sd == 0 else level_sd)
    terms = np.column_stack([slope, slope * level, abs(slope), abs(slope) * level])
    # Each coefficient needs two points.
    terms = terms[:, : rows.size // 2]

    residuals = old[rows] - here[rows]
    # The slope alone is a fraction of a step more, everywhere alike, and that is still a lag.
    left_if_even = _estimate_residual_variance(terms[:, :1], residuals)
    if left_if_even == 0:
        return 1.0, 1.0
    line = np.column_stack([slope, level, np.ones(rows.size)])
    return (
        min(1.0, _estimate_residual_variance(terms, residuals) / left_if_even),
        min(1.0, _estimate_residual_variance(line, residuals) / left_if_even),
    )


def _estimate_residual_variance(terms: Floats, values: Floats) -> float:
    """Return the variance that least squares leaves, allowing for the coefficients it spends."""
    coefficients, _, rank, _ = np.linalg.lstsq(terms, values)
    residuals = values - terms @ coefficients
    return float(sum_squares(residuals)) / (values.size - int(rank))
