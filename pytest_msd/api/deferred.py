"""The statistics that a comparison computes only when they are first used.

Those that no sums can give need the points themselves, and a grid's Willmott's index needs a second
reading. So a comparison keeps hold of its data, and makes sure that they are unchanged before use.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.api.values import is_pandas, name_places
from pytest_msd.catalogue import FROM_POINTS
from pytest_msd.errors import InputError
from pytest_msd.stats.scores import score, score_groups, score_points, score_points_by_group
from pytest_msd.tables.table import Array, Codes, Floats

MOST_COPIED = 2000
"""Up to this many points are copied, so that the caller is free to change the arrays afterwards.
For more, the copy would add over a tenth to the time."""
_ROUNDING = 1e-10
"""Sums of the same values differ by less than this share, in whatever order they are taken."""
_CHECKED = ("n", "rmsd", "mae", "sd_simulated", "sd_measured")
_CHECKED_MEANS = ("mean_simulated", "mean_measured")
_CHANGED = (
    "the values have changed since they were scored. Score them again, or pass copies of the "
    "arrays that will change."
)


class PointValues(NamedTuple):
    """All the points that were scored, as flat arrays."""

    simulated: Floats
    measured: Floats
    weights: Floats | None = None
    codes: Codes | None = None
    """Each point's position among the groups, or -1 if it is in none."""

    def copy(self) -> "PointValues":
        """Return the same points in arrays that the caller does not hold. The codes are our own."""
        weights = None if self.weights is None else self.weights.copy()
        return PointValues(self.simulated.copy(), self.measured.copy(), weights, self.codes)

    def in_groups(self) -> tuple[Floats, Floats, Codes, Floats | None]:
        """Return the simulated and measured values, codes and weights of the grouped points."""
        assert self.codes is not None
        # A slice copies nothing.
        rows = slice(None) if self.codes.min() >= 0 else self.codes >= 0
        weights = None if self.weights is None else self.weights[rows]
        return self.simulated[rows], self.measured[rows], self.codes[rows], weights

    def score_groups(self, size: int) -> dict[str, Array]:
        """Return each statistic that comes from sums, as an array over so many groups."""
        simulated, measured, codes, weights = self.in_groups()
        return score_groups(simulated, measured, codes, size, weights)


class NamedPoints(NamedTuple):
    """Points for a figure or a message."""

    simulated: Floats
    measured: Floats
    name: Callable[[int], str]
    """Names the point at a position."""


class ScoredData(ABC):
    """What a comparison and its groups were scored from, with their statistics so far.

    Attributes:
        total: The statistics of all the points. This very dict holds the comparison's attributes.
        columns: Each statistic as an array over the groups. It is empty if there are none.
        deferred: The names of the statistics that are added to both on first use.
        in_memory: Whether all the points can be had without reading a file or running Dask.
        fault: Why the statistics from points could not be had, once that has been tried.
    """

    total: dict[str, float]
    columns: dict[str, Array]
    deferred: Sequence[str] = tuple(FROM_POINTS)
    in_memory = True
    fault: str | None = None

    @abstractmethod
    def read_points(self) -> PointValues:
        """Return all the points as they are now, or raise an InputError."""

    def choose_points_to_show(self, for_figure: bool) -> NamedPoints | None:
        """Return points that include the worst ones, and enough for a figure if one is wanted."""
        return None

    def compute(self, name: str) -> None:
        """Add one of the deferred statistics, unless it is known already."""
        if name in self.total:
            return
        points = self.read_unchanged_points()
        if self.columns:
            simulated, measured, codes, weights = points.in_groups()
            size = len(self.columns["n"])
            self.columns.update(score_points_by_group(simulated, measured, codes, size, weights))
        self.total.update(score_points(points.simulated, points.measured, points.weights))

    def compute_for_export(self) -> None:
        """Add the deferred statistics that need no grid to be read whole, and that can be had."""
        if not self.in_memory or self.fault:
            return
        try:
            for name in FROM_POINTS:
                self.compute(name)
        except InputError as error:
            self.fault = str(error)

    def detach(self) -> "ScoredData":
        """Return what is pickled in place of this: the statistics without the data."""
        self.compute_for_export()
        fault = self.fault or (
            "a pickled comparison has no grid to read this statistic from. Use it before pickling."
        )
        return DetachedData(self.total, self.columns, fault)

    def read_unchanged_points(self) -> PointValues:
        """Return all the points, if they still give the statistics that they gave at first."""
        points = self.read_points()
        try:
            is_unchanged = len(points.measured) == self.total["n"] and _agree(
                self.total, score(points.simulated, points.measured, points.weights)
            )
        except InputError:
            is_unchanged = False
        if is_unchanged and self.columns:
            # Points that have changed places leave the total as it was.
            is_unchanged = _agree(self.columns, points.score_groups(len(self.columns["n"])))
        if not is_unchanged:
            raise InputError(_CHANGED)
        return points


def _agree(before: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
    """Tell whether two sets of statistics, of a total or of groups, differ only by rounding."""
    scales = {name: before[name] for name in _CHECKED}
    spread = before["sd_simulated"] + before["sd_measured"]
    scales |= {name: abs(before[name]) + spread for name in _CHECKED_MEANS}
    return all(
        np.all(abs(now[name] - before[name]) <= _ROUNDING * scale) for name, scale in scales.items()
    )


class PlainArrays(ScoredData):
    """Two arrays whose elements are all points. `given` is `measured` as the caller passed it."""

    def __init__(
        self, total: dict[str, float], simulated: Array, measured: Array, given: Any
    ) -> None:
        self.total = total
        self.columns = {}
        self._simulated = simulated
        self._measured = measured
        self._given = given

    def read_points(self) -> PointValues:
        return PointValues(
            self._simulated.astype(float, copy=False).reshape(-1),
            self._measured.astype(float, copy=False).reshape(-1),
        )

    def choose_points_to_show(self, for_figure: bool) -> NamedPoints:
        points = self.read_unchanged_points()
        shape = self._measured.shape
        axes = self._given.axes if is_pandas(self._given) else ()
        return NamedPoints(
            points.simulated, points.measured, lambda at: name_places(np.array([at]), shape, axes)
        )


class PairedData(ScoredData):
    """Points that were paired in memory, perhaps with weights and groups.

    Args:
        points: The points.
        groups: The number of their groups.
        name: Names the point at a position. Without it, no points are shown.
    """

    def __init__(
        self, points: PointValues, groups: int = 0, name: Callable[[int], str] | None = None
    ) -> None:
        self.total = score(points.simulated, points.measured, points.weights)
        self.columns = points.score_groups(groups) if groups else {}
        self._points = points.copy() if len(points.measured) <= MOST_COPIED else points
        self._name = name

    def read_points(self) -> PointValues:
        return self._points

    def choose_points_to_show(self, for_figure: bool) -> NamedPoints | None:
        if self._name is None:
            return None
        points = self.read_unchanged_points()
        return NamedPoints(points.simulated, points.measured, self._name)


class DetachedData(ScoredData):
    """The statistics of a pickled comparison, and the reason for any that it lacks."""

    def __init__(self, total: dict[str, float], columns: dict[str, Array], fault: str) -> None:
        self.total = total
        self.columns = columns
        self.fault = fault

    def read_points(self) -> PointValues:
        raise InputError(self.fault)
