"""How much of a change is a shift in time, which may be a fraction of a step."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from pytest_msd.change.cause_timing import EXACT, BestShift, find_best_shift
from pytest_msd.change.movement import Movement, WholeOutput
from pytest_msd.pairing.timeline import find_median, name_step
from pytest_msd.stats.sums import sum_products, sum_squares
from pytest_msd.tables.table import Codes, Floats

_LEAST_DENSITY = 0.5
"""Points stand in for the whole output if they fill this share of the steps of their series."""
_SMOOTHER = 0.85
_SMOOTHER_FOR_SPREAD = 0.95
_WORTH_A_FRACTION = 0.7
"""A fraction of a step is stated only if it leaves less than this share of what whole steps do."""
_LEAST_FRACTION = 0.05
_LEAST_LEFT_BY_OPPOSITE = 0.5


class Lag(NamedTuple):
    """The best shift of an output.

    Attributes:
        length: In `unit`. It is positive if the output is late.
        unexplained: The share of the change that it leaves, on all the points that it reaches.
        doubt: That share again, raised by the ways in which a shift can fit and yet be no cause.
        is_uneven: Whether a shift that varies along the curve fits far better, as for a fast clock.
        is_surely_uneven: Whether it also fits far better than an even shift of rescaled values.
        is_smoother: Whether the output also changes less from step to step than it did.
    """

    length: float
    unit: str
    unexplained: float
    doubt: float
    is_uneven: bool = False
    is_surely_uneven: bool = False
    is_smoother: bool = False


class _Neighbours:
    """Finds the point that is some steps from another, where nearly every step has a point."""

    def __init__(self, movement: Movement, slots: Codes, size: int, step: tuple[float, str]):
        self.step = step
        self._movement = movement
        self._slots = slots
        self._points = np.full(size + 1, -1, np.int32)
        self._points[slots] = np.arange(len(slots), dtype=np.int32)

    def shift(self, values: Floats, rows: Codes, steps: int) -> Floats:
        """Return the values that are so many steps later than some points, or NaN."""
        series = self._movement.series
        assert series is not None
        others = self._points[(self._slots[rows] + steps).clip(-1, len(self._points) - 1)]
        is_there = (others >= 0) & (series[others] == series[rows])
        return np.where(is_there, values[others], np.nan)


class _Shifting(NamedTuple):
    """One output that is shifted in time to become the other.

    Attributes:
        target: The output that is to be reached.
        shifted: Returns the other at some points, moved by a lag of so many steps.
        is_of_today: Whether that other is today's output, and so holds any noise that is new.
    """

    target: Floats
    shifted: Callable[[Codes, int], Floats]
    is_of_today: bool


class _Blend(NamedTuple):
    """A lag between two whole numbers of steps, and what it leaves of the change."""

    whole: int
    fraction: float
    unexplained: float


def find_lag(movement: Movement) -> Lag | None:
    """Return the shift that explains most, or None if no shift explains anything."""
    neighbours = _find_neighbours(movement)
    output = _choose_output(movement, neighbours)
    if output is None:
        return None
    rows = movement.sample.rows
    backwards = _Shifting(movement.old, output.shifted, is_of_today=True)
    shift = find_best_shift(
        movement.old[rows], movement.new[rows], lambda steps: output.shifted(rows, steps)
    )

    shifting = backwards
    blend = _Blend(shift.steps, 0.0, shift.unexplained_by_itself)
    # Steps of uneven length, such as sampling dates, have no fractions that mean anything.
    is_uneven_step = output.step[1] == "step" and movement.times and movement.times.dated
    if blend.unexplained > EXACT and not is_uneven_step:
        candidates = [backwards]
        if neighbours and neighbours.step == output.step:
            # Moving the old output forwards gives back one that was interpolated, as the reverse
            # cannot.
            forwards = _Shifting(
                movement.new,
                lambda rows, steps: neighbours.shift(movement.old, rows, -steps),
                False,
            )
            candidates.append(forwards)
        for candidate in candidates:
            for whole in (shift.steps - 1, shift.steps):
                finer = _fit_fraction(movement, candidate, whole)
                bound = (
                    blend.unexplained if blend.fraction else _WORTH_A_FRACTION * blend.unexplained
                )
                if finer and finer.unexplained < bound:
                    shifting, blend = candidate, finer
    if blend.whole + blend.fraction == 0 or not blend.unexplained < 1:
        return None
    return _measure_lag(movement, shifting, blend, shift, output.step, neighbours)


def _choose_output(movement: Movement, neighbours: _Neighbours | None) -> WholeOutput | None:
    """Return the points alone if they are all there is to know, which saves reading the output."""
    if neighbours is None or movement.needs_whole_output:
        output = movement.read_whole_output()
        if output or neighbours is None:
            return output
    return WholeOutput(partial(neighbours.shift, movement.new), neighbours.step)


def _find_neighbours(movement: Movement) -> _Neighbours | None:
    times = movement.times
    series = movement.series
    if times is None or series is None or movement.is_sampled or len(times.instants) < 3:
        return None
    gaps = np.diff(times.instants)
    step = name_step(gaps, times.name, times.dated)
    positions = np.arange(len(times.instants))
    if step[1] != "month":
        usual_gap = find_median(gaps)
        in_steps = (times.instants - times.instants[0]) / usual_gap
        is_regular = abs(in_steps - in_steps.round()).max() < 0.01
        if is_regular:
            positions = in_steps.round().astype(np.intp)
            step = name_step(np.array([usual_gap]), times.name, times.dated)

    # Each series gets the slots from its own first step to its last.
    at_points = positions[times.codes]
    firsts = np.full(series.max() + 1, positions[-1])
    lasts = np.zeros(series.max() + 1, positions.dtype)
    np.minimum.at(firsts, series, at_points)
    np.maximum.at(lasts, series, at_points)
    lengths = np.maximum(lasts - firsts + 1, 0)
    size = int(lengths.sum())
    if len(series) < _LEAST_DENSITY * size:
        return None
    slots = at_points + (lengths.cumsum() - lengths - firsts)[series]
    return _Neighbours(movement, slots, size, step)


def _fit_fraction(movement: Movement, shifting: _Shifting, whole: int) -> _Blend | None:
    """Return the best lag between a number of steps and the next, if it is at neither end."""
    rows = movement.sample.rows
    start = shifting.shifted(rows, whole)
    slope = shifting.shifted(rows, whole + 1) - start
    is_known = np.isfinite(slope)
    if 2 * np.count_nonzero(is_known) < len(rows):
        return None
    slope = slope[is_known]
    gap = (shifting.target[rows] - start)[is_known]
    fraction = float(sum_products(gap, slope) / sum_squares(slope))
    if not _LEAST_FRACTION < fraction < 1 - _LEAST_FRACTION:
        return None
    residuals = gap - fraction * slope
    change = movement.delta[rows][is_known]
    unexplained = float(sum_squares(residuals) / sum_squares(change))
    if shifting.is_of_today:
        # Averaging two of today's values hides some of any noise in them, which no lag explains.
        unexplained /= fraction**2 + (1 - fraction) ** 2
    blend = _Blend(whole, fraction, unexplained)
    if unexplained < _LEAST_LEFT_BY_OPPOSITE and _fits_either_way(movement, shifting, blend):
        return None
    return blend


def _fits_either_way(movement: Movement, shifting: _Shifting, blend: _Blend) -> bool:
    """Tell whether the opposite lag fits too, as when averaging two steps cancels a zigzag."""
    rows = movement.sample.rows
    opposite = (1 - blend.fraction) * shifting.shifted(rows, -blend.whole)
    opposite += blend.fraction * shifting.shifted(rows, -blend.whole - 1)
    is_known = np.isfinite(opposite)
    residuals = (opposite - shifting.target[rows])[is_known]
    change = movement.delta[rows][is_known]
    return bool(sum_squares(residuals) < _LEAST_LEFT_BY_OPPOSITE * sum_squares(change))


def _measure_lag(
    movement: Movement,
    shifting: _Shifting,
    blend: _Blend,
    shift: BestShift,
    step: tuple[float, str],
    neighbours: _Neighbours | None,
) -> Lag:
    """Measure a lag on all the points, with every series counting alike as well."""
    length, unit = step
    lag = Lag((blend.whole + blend.fraction) * length, unit, blend.unexplained, 1.0)
    if blend.unexplained > 0.7:
        return lag

    rows = np.arange(len(movement.old))
    moved = shifting.shifted(rows, blend.whole)
    if blend.fraction:
        moved += blend.fraction * (shifting.shifted(rows, blend.whole + 1) - moved)
    is_known = np.isfinite(moved)
    residuals = np.where(is_known, moved - shifting.target, 0)
    change = np.where(is_known, movement.delta, 0)
    unexplained = float(sum_squares(residuals) / sum_squares(change))

    # A growth curve that is a thousand times too high is small enough some weeks before, and yet
    # is nothing like the baseline's there.
    if sum_squares(residuals) > np.count_nonzero(is_known) * shifting.target.var():
        return lag

    doubt = max(unexplained, blend.unexplained if blend.fraction else shift.unexplained)
    doubt = max(doubt, movement.weigh_share_left(residuals, change))
    is_uneven = shift.steps != 0 and 2 * shift.unexplained_if_uneven + EXACT < min(
        shift.unexplained, doubt
    )
    beats_rescaling = 2 * shift.unexplained_if_uneven < shift.unexplained_if_rescaled
    is_smoother = neighbours is not None and _is_smoother(movement, neighbours)
    return lag._replace(
        unexplained=unexplained,
        doubt=doubt,
        is_uneven=is_uneven,
        is_surely_uneven=is_uneven and beats_rescaling,
        is_smoother=is_smoother,
    )


def _is_smoother(movement: Movement, neighbours: _Neighbours) -> bool:
    """Tell whether the steps of today's output are smaller than the baseline's, for its spread."""
    rows = movement.sample.rows
    roughness = []
    spreads = []
    for values in (movement.old, movement.new):
        steps = neighbours.shift(values, rows, 1) - values[rows]
        roughness.append(np.sqrt(np.nansum(steps**2)))
        spreads.append(values[rows].std())
    change = roughness[1] / roughness[0]
    # An output that is merely lower has smaller steps too.
    return bool(change < _SMOOTHER and change < _SMOOTHER_FOR_SPREAD * spreads[1] / spreads[0])
