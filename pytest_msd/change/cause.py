"""Name the cause of a change from the change in output, since the part of MSD that grew misleads.

Output that is 8% higher can lower SB and SDSD and raise LCS, which would read as a fault of timing.

Each candidate for the cause is fitted to the new output less the old, and is scored by the share of
the sum of its squares that it leaves unexplained.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pytest_msd.accountdata import CauseKind, Moved
from pytest_msd.change.cause_timing import EXACT
from pytest_msd.change.cause_wording import (
    describe_lag,
    describe_offset,
    describe_scaling,
    describe_shift_of_values,
    format_amount,
    format_factor,
)
from pytest_msd.change.facts import describe_place, name_place, name_points
from pytest_msd.change.lag import Lag, find_lag
from pytest_msd.change.movement import Movement, Place, select_group
from pytest_msd.errors import plural
from pytest_msd.stats.sums import sum_products, sum_squares
from pytest_msd.tables.table import Codes, Floats

_FEWEST_POINTS = 5
_MOST_UNEXPLAINED = 0.1
# With fewer than ten points, one of the many shifts often fits 90% by chance.
_FEW_POINTS = 10
_MOST_UNEXPLAINED_IF_FEW = 0.01
_NEARLY_EXACT = 1e-4
"""A fit that only adds detail to a message must leave less than this."""
_MOST_POINTS_NAMED = 5
_POINTS_PER_NAMED_POINT = 10


class Candidate(NamedTuple):
    """A possible cause.

    Attributes:
        subject: With `predicate`, a sentence: 'the output' and 'is 1 day late'.
        unexplained: The share of the change that it leaves.
        doubt: That share or, if it is more, the share when every series counts alike.
        summary: For a line of a table, if the predicate will not do.
        place: For the kind 'group', where it is.
    """

    kind: CauseKind
    subject: str
    predicate: str
    unexplained: float
    doubt: float
    summary: str | None = None
    place: Place | None = None


class Search(NamedTuple):
    """The cause, if one fits, and a lag that explains much of the change without being it."""

    cause: Candidate | None
    partial_lag: Lag | None = None


def find_cause(movement: Movement, moved: Moved) -> Search:
    """Return the simplest cause that explains 90% of the change, and nearly as much as any."""
    straight_lines = list(_propose_straight_lines(movement))
    for candidate in straight_lines:
        if candidate.doubt < EXACT and moved.n > 1:
            return Search(candidate)
    if moved.n < _FEWEST_POINTS:
        return Search(None)

    lag = find_lag(movement)
    candidates = list(straight_lines)
    if lag and not lag.is_uneven:
        predicate = f"is {describe_lag(lag.length, lag.unit)}"
        candidates.append(Candidate("lag", "the output", predicate, lag.unexplained, lag.doubt))
    place = _find_only_place(movement, moved)
    if place:
        candidates.append(place)

    most_unexplained = _MOST_UNEXPLAINED_IF_FEW if moved.n < _FEW_POINTS else _MOST_UNEXPLAINED
    good = [candidate for candidate in candidates if candidate.doubt <= most_unexplained]
    if good:
        bound = 2 * min(candidate.doubt for candidate in good) + EXACT
        simplest = next(candidate for candidate in good if candidate.doubt <= bound)
        is_worse_than_uneven = lag and lag.is_uneven and lag.unexplained < simplest.unexplained
        if not is_worse_than_uneven:
            return Search(simplest)

    # On a growth curve a lower output is also a later one, so a lag must do better than a factor.
    least_doubt = min(0.5, *(candidate.doubt for candidate in straight_lines))
    if lag and moved.n >= _FEW_POINTS and lag.doubt < least_doubt:
        return Search(None, lag)
    return Search(None)


def count_nameable_points(size: int) -> int:
    """Return how many of some points are few enough to be named as the place of a change."""
    return min(_MOST_POINTS_NAMED, size // _POINTS_PER_NAMED_POINT)


def describe_straight_line(movement: Movement) -> str | None:
    """Give the factor and the offset that together make the change, if they do."""
    if movement.dated or len(movement.old) < _FEWEST_POINTS:
        return None
    old = movement.old
    delta = movement.delta
    growth, unexplained = _fit_multiple(delta - delta.mean(), old - old.mean())
    # The facts say it more plainly if the output has turned constant.
    if not unexplained < _NEARLY_EXACT or abs(1 + growth) < EXACT:
        return None
    offset = float(delta.mean() - growth * old.mean())
    if movement.weigh_share_left(delta - growth * old - offset, delta) > _NEARLY_EXACT:
        return None
    sign = "+" if offset > 0 else "-"
    return f"new = {format_factor(growth)} x old {sign} {format_amount(abs(offset), movement.unit)}"


def _fit_multiple(delta: Floats, shape: Floats) -> tuple[float, float]:
    """Return the multiple of a shape that is nearest to the change, and the share that is left."""
    product = sum_products(delta, shape)
    multiple = product / sum_squares(shape)
    return float(multiple), float(np.maximum(1 - multiple * product / sum_squares(delta), 0))


def _propose_straight_lines(
    movement: Movement, rows: Codes | slice = slice(None), subject: str = "the output"
) -> Iterator[Candidate]:
    """Yield the offset, the factor and the change of spread that best fit some of the points."""
    old = movement.old[rows]
    delta = movement.delta[rows]

    def fit(shape: Floats) -> tuple[float, float, float]:
        multiple, unexplained = _fit_multiple(delta, shape)
        if not unexplained < 0.5 or movement.weights is None:
            # A model that has blown up overflows the sums. They are then NaN, and explain nothing.
            unexplained = unexplained if unexplained <= 1 else 1.0
            return multiple, unexplained, unexplained
        weighted = movement.weigh_share_left(delta - multiple * shape, delta, rows)
        return multiple, unexplained, max(unexplained, weighted)

    offset, *shares = fit(np.ones(len(delta)))
    if movement.dated:
        # A multiple of a date means nothing.
        predicate = f"is {describe_shift_of_values(offset, None, dated=True)}"
        yield Candidate("offset", subject, predicate, shares[0], shares[1])
    else:
        yield Candidate(
            "offset", subject, describe_offset(offset, movement.unit), shares[0], shares[1]
        )
        growth, *shares = fit(old)
        predicate = describe_scaling(growth)
        if not movement.new[rows].any():
            predicate = "is now zero"
        yield Candidate("scale", subject, predicate, shares[0], shares[1])
    if isinstance(rows, slice) and len(old) >= _FEWEST_POINTS:
        growth, *shares = fit(old - old.mean())
        if not abs(1 + growth) < EXACT:
            predicate = f"is multiplied by {format_factor(growth)}"
            subject = "the spread about the mean"
            yield Candidate("amplitude", subject, predicate, shares[0], shares[1])
        elif shares[1] < EXACT:
            yield Candidate("amplitude", subject, "is now constant", shares[0], shares[1])


def _find_only_place(movement: Movement, moved: Moved) -> Candidate | None:
    """Return the few points, or else the smallest group, outside which nothing has moved."""
    count = moved.up + moved.down
    place = _find_smallest_place(movement, moved)
    # A small group that changed as a whole says more than a list of its points.
    are_a_group = place is not None and 1 < count == np.count_nonzero(place.is_inside)
    are_few = count <= count_nameable_points(moved.n)
    if are_few and not are_a_group:
        return _describe_points(movement)
    if place is None:
        return None

    rows = np.flatnonzero(place.is_inside)
    name = name_place(place)
    for candidate in _propose_straight_lines(movement, rows, f"{name} alone"):
        if candidate.doubt < _NEARLY_EXACT:
            summary = f"only {name}: {candidate.predicate.removeprefix('is ')}"
            return Candidate("group", candidate.subject, candidate.predicate, 0, 0, summary, place)
    size, predicate = describe_place(movement, place)
    predicate = f"changed, and {predicate}"
    return Candidate("group", f"only {name}", predicate, 0, 0, f"only {name}: {size}", place)


def _find_smallest_place(movement: Movement, moved: Moved) -> Place | None:
    """Return the smallest group that holds all that moved, narrowed by any others that do."""
    groups = []
    for found in moved.within:
        if len(found.labels) == 1 and found.of > 1:
            grouping = next(each for each in movement.groupings if each.name == found.grouping)
            groups.append(select_group(grouping, grouping.labels.index(found.labels[0])))
    if not groups:
        return None
    place, *others = sorted(groups, key=lambda group: np.count_nonzero(group.is_inside))
    for other in others:
        is_in_both = place.is_inside & other.is_inside
        # One point of a group may lie in many others by chance.
        if 1 < np.count_nonzero(is_in_both) < np.count_nonzero(place.is_inside):
            place = Place(
                place.groupings + other.groupings, place.labels + other.labels, is_in_both
            )
    return place


def _describe_points(movement: Movement) -> Candidate:
    rows = np.flatnonzero(movement.is_moved)
    keys = name_points(sorted(movement.key(int(row)) for row in rows))
    changes = movement.delta[rows]
    largest = describe_shift_of_values(
        changes[abs(changes).argmax()], movement.unit, movement.dated
    )
    if len(rows) == 1:
        return Candidate(
            "points", "1 point", f"changed: {keys}, now {largest}", 0, 0, f"{largest} at {keys}"
        )
    summary = f"up to {largest}, at {len(rows)} of {len(movement.old):,}"
    predicate = f"changed: {keys}. The farthest is {largest}"
    return Candidate("points", plural(len(rows), "point"), predicate, 0, 0, summary)
