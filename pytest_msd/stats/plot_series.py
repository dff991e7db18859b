"""Choose the series and the groups whose curves are drawn, and the points that hold their shape."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.plotdata import MOST_POINTS
from pytest_msd.tables.table import Array, Codes, Floats, Labels

MOST_SERIES = 6
MOST_GROUP_CURVES = 200
_POINTS_OF_ALL_SERIES = 7200
_POINTS_OF_ALL_GROUPS = 12_000
_CLOSE_UP_STEPS = 15
"""On each side of the worst point."""
_ROUNDING = 1e-6
"""As a share of the output's RMS. A smaller change is the processor's, and not the model's."""


class PointChanges(NamedTuple):
    """How each point has changed since the baseline. Both are 0 where it has not."""

    growth: Floats
    """Of the squared error."""
    distance: Floats
    """Between the two outputs."""


class RankedSeries(NamedTuple):
    """The series of a variable, from the one that changed most or else has the largest MSD."""

    ranks: Codes | None
    """The rank of each point's series, or None if the points were not divided into series."""
    labels: list[str]
    """Of the first few."""
    total: int
    moved: int


class GroupRows(NamedTuple):
    """The points of one group in one of its series."""

    label: str
    rows: Codes
    series: str
    series_count: int


def measure_changes(
    simulated: Floats, measured: Floats, baseline: Floats | None
) -> PointChanges | None:
    """Return the change at each point, or None if the output has not moved beyond rounding."""
    if baseline is None:
        return None
    distance = np.abs(simulated - baseline)
    # A point that the baseline lacks is NaN, which compares false.
    has_moved = distance > _ROUNDING * np.sqrt(np.mean(simulated * simulated))
    if not has_moved.any():
        return None
    growth = (simulated - measured) ** 2 - (baseline - measured) ** 2
    return PointChanges(np.where(has_moved, growth, 0.0), np.where(has_moved, distance, 0.0))


def rank_series(series: Labels | None, error: Floats, changes: PointChanges | None) -> RankedSeries:
    """Order the series. If any has moved, only those that have are labelled, and so drawn."""
    if series is None:
        return RankedSeries(ranks=None, labels=[""], total=1, moved=1 if changes else 0)
    counts = np.bincount(series.codes)
    used_codes = np.flatnonzero(counts)
    squares = np.bincount(series.codes, weights=error * error)
    msd = squares[used_codes] / counts[used_codes]
    order = used_codes[np.argsort(-msd, kind="stable")]
    moved = 0
    if changes:
        growth = np.bincount(series.codes, weights=changes.growth)[order]
        distance = np.bincount(series.codes, weights=changes.distance)[order]
        order = order[_order_by_change(growth, distance)]
        moved = int(np.count_nonzero(distance))
    rank_by_code = np.zeros(len(counts), np.int32)
    rank_by_code[order] = np.arange(len(order))
    shown = min(moved or len(order), MOST_SERIES)
    labels = [str(series.values[code]) for code in order[:shown]]
    return RankedSeries(rank_by_code[series.codes], labels, total=len(order), moved=moved)


def _order_by_change(growth: Array, distance: Array) -> Codes:
    """Order some parts of a variable by the size of their change in squared error.

    If the whole got worse, so did the first of them. Those that have not moved come last.
    """
    is_against_the_rise = (growth < 0) & (growth.sum() > 0)
    return np.lexsort((-np.abs(growth), is_against_the_rise, distance == 0))


def find_series_rows(times: Floats, ranks: Array | None, rank: int) -> Codes:
    """Return the rows of the series of one rank, in order of time. Without ranks there is one."""
    rows = np.arange(len(times)) if ranks is None else np.flatnonzero(ranks == rank)
    return rows[np.argsort(times[rows], kind="stable")]


def find_group_rows(
    groups: Sequence[Labels], series: Labels | None, times: Floats | None, changes: PointChanges
) -> list[GroupRows]:
    """Return the points that show each group, from the group that changed most down.

    Args:
        groups: Each point's group, for each grouping.
        series: Each point's series, if there are several to choose from.
        times: Each point's time, if points have one.
        changes: What decides the order, and the series that stands for a group.
    """
    labels = []
    members = []
    growths = []
    distances = []
    for grouping in groups:
        counts = np.bincount(grouping.codes)
        growth = np.bincount(grouping.codes, weights=changes.growth)
        distance = np.bincount(grouping.codes, weights=changes.distance)
        sorted_rows = grouping.codes.argsort(kind="stable")
        ends = counts.cumsum()
        for code in _order_by_change(growth, distance)[:MOST_GROUP_CURVES].tolist():
            if counts[code]:
                labels.append(str(grouping.values[code]))
                members.append(sorted_rows[ends[code] - counts[code] : ends[code]])
                growths.append(growth[code])
                distances.append(distance[code])

    found = []
    for index in _order_by_change(np.array(growths), np.array(distances))[:MOST_GROUP_CURVES]:
        group = GroupRows(labels[index], members[index], series="", series_count=1)
        if series is not None:
            group = _narrow_to_one_series(group, series, changes)
        if times is not None:
            group = group._replace(rows=group.rows[times[group.rows].argsort(kind="stable")])
        found.append(group)
    return found


def _narrow_to_one_series(group: GroupRows, series: Labels, changes: PointChanges) -> GroupRows:
    codes, own_codes = np.unique(series.codes[group.rows], return_inverse=True)
    growth = np.bincount(own_codes, weights=changes.growth[group.rows])
    distance = np.bincount(own_codes, weights=changes.distance[group.rows])
    chosen = _order_by_change(growth, distance)[0]
    label = str(series.values[codes[chosen]])
    return GroupRows(group.label, group.rows[own_codes == chosen], label, len(codes))


def find_close_up(rows: Codes, error: Floats, changes: PointChanges | None) -> tuple[Codes, bool]:
    """Return the rows around the error that grew most or else is largest, and whether it grew."""
    squares = error[rows] ** 2
    middle = int(squares.argmax())
    grew = False
    if changes:
        growth = changes.growth[rows]
        grew = bool(growth.max() > 0)
        if grew:
            middle = int(growth.argmax())
    start = max(middle - _CLOSE_UP_STEPS, 0)
    return rows[start : middle + _CLOSE_UP_STEPS + 1], grew


def allow_series_points(count: int, has_moved: bool) -> int:
    """Return how many points each of so many series may keep. A change is worth more of them."""
    total = _POINTS_OF_ALL_SERIES if has_moved else MOST_POINTS
    return min(total // count, MOST_POINTS)


def allow_group_points(count: int) -> int:
    """Return how many points each of so many groups may keep."""
    return min(_POINTS_OF_ALL_GROUPS // count, MOST_POINTS)


def thin_rows(rows: Codes, columns: Sequence[Floats], allowed: int) -> Codes:
    """Return about `allowed` of a curve's rows, in their order, that hold its shape.

    A short curve is kept whole. A long one is cut into stretches, and keeps its two ends and the
    lowest and the highest point of each column in each stretch.
    """
    if len(rows) <= allowed:
        return rows
    kept = [0, len(rows) - 1]
    start = 0
    for stretch in np.array_split(rows, allowed // (2 * len(columns))):
        for column in columns:
            values = column[stretch]
            kept += [start + int(values.argmin()), start + int(values.argmax())]
        start += len(stretch)
    return rows[np.unique(kept)]
