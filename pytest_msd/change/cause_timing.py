"""Find the shift in time that best turns today's output back into the baseline's."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pytest_msd.tables.table import Floats

EXACT = 1e-9
"""An unexplained share below this is rounding."""

_NEAR = (1, -1, 2, -2, 3, -3)
# A jagged series gives no slope to follow, so these are tried one by one.
_FAR = (4, -4, 5, -5, 6, -6, 7, -7, 12, -12, 24, -24)
_DESCENTS = 5


class Timing(NamedTuple):
    """The best shift, and the shares of the change that it leaves."""

    steps: int
    """Positive if the output is late."""
    unexplained: float
    unexplained_if_uneven: float
    """If the shift may also vary along the curve, as it does when a clock runs fast."""


def best_timing(old: Floats, new: Floats, shifted: Callable[[int], Floats]) -> Timing:
    """Search the likely shifts, and stop at the first that is exact."""
    search = _Search(old, new, shifted)
    for steps in search.guesses():
        if search.unexplained(steps) < EXACT:
            break
    steps = search.best
    share = search.unexplained(steps)
    if share > 0.2:
        return Timing(steps, share, share)
    # Any shift steps over a change on the measured days alone, or at one end of a series.
    # A real lag is far better than its opposite and its double.
    other = min(search.unexplained(-steps), search.unexplained(2 * steps))
    if other < 1:
        share = share / other if other else math.inf
    return Timing(steps, share, share * search.left_by_uneven_shift() if share > EXACT else share)


class _Search:
    """The shifts tried so far. Each costs a pass over the points, so none is scored twice."""

    def __init__(self, old: Floats, new: Floats, shifted: Callable[[int], Floats]) -> None:
        self.old, self.new, self.shifted = old, new, shifted
        self.squares = np.square(new - old)
        self.total = float(self.squares.sum())
        self.shares = {0: 1.0}
        self.best = 0

    def guesses(self) -> Iterator[int]:
        yield from _NEAR
        yield from self._descent()
        # In a series that is measured at every step, the peak has moved by the shift.
        yield int(self.new.argmax() - self.old.argmax())
        if self.shares[self.best] > 0.1:
            yield from _FAR
        yield from self._descent()

    def _descent(self) -> Iterator[int]:
        """Move to the foot of the parabola through the best shift and its neighbours."""
        for _ in range(_DESCENTS):
            start = self.best
            yield from (start - 1, start + 1)
            before, here, after = (self.shares[start + side] for side in (-1, 0, 1))
            if math.isfinite(before + after):
                bend, reach = before - 2 * here + after, 2 * abs(start) + 4
                # Far from the answer the curve is straight, and only its direction is known.
                jump = (before - after) / (2 * max(bend, EXACT))
                yield start + round(max(-reach, min(reach, jump)))
            if self.best == start:
                return

    def unexplained(self, steps: int) -> float:
        if steps not in self.shares:
            self.shares[steps] = self._score(steps)
            if self.shares[steps] < self.shares[self.best]:
                self.best = steps
        return self.shares[steps]

    def _score(self, steps: int) -> float:
        residual = self.shifted(steps) - self.old
        # Points near the end of a series have no value to shift in, and say nothing.
        (blind,) = (~np.isfinite(residual)).nonzero()
        seen = self.total - float(self.squares[blind].sum())
        if 2 * blind.size > residual.size or 4 * seen < self.total:
            return math.inf
        residual[blind] = 0
        return float(residual @ residual) / seen

    def left_by_uneven_shift(self) -> float:
        """Return the share of the best shift's residual that a varying shift would still leave."""
        before, here, after = (self.shifted(self.best + side) for side in (-1, 0, 1))
        known = np.isfinite(before + here + after)
        # A few hundred points settle four coefficients.
        rows = known.nonzero()[0][:: max(1, known.size // 500)]
        slope, level = (after[rows] - before[rows]) / 2, here[rows]
        if rows.size < 4:
            return 1.0
        # The level, and whether it is rising, stand in for the time since the series began.
        level = (level - level.mean()) / (level.std() or 1)
        terms = np.column_stack([slope, slope * level, abs(slope), abs(slope) * level])
        terms = terms[:, : rows.size // 2]
        residual = self.old[rows] - here[rows]
        # A fraction of a step more, everywhere alike, is still a lag.
        even, uneven = _mean_square(terms[:, :1], residual), _mean_square(terms, residual)
        return min(1.0, uneven / even) if even else 1.0


def _mean_square(terms: Floats, values: Floats) -> float:
    """Return the variance that least squares leaves, allowing for the coefficients it spends."""
    fit, _, rank, _ = np.linalg.lstsq(terms, values)
    left = values - terms @ fit
    return float(left @ left) / (values.size - int(rank))
