"""Name the cause of a change from the change in output, since the part of MSD that grew misleads.

Output that is 8% higher can lower SB and SDSD and raise LCS, which would read as a fault of timing.

Each candidate for the cause is fitted to `delta`, the new output less the old, and is scored by the
share of the sum of its squares that it leaves unexplained.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from pytest_msd.change.cause_timing import EXACT, find_best_shift
from pytest_msd.change.cause_wording import (
    describe_offset,
    describe_offset_of_dates,
    describe_scaling,
    format_amount,
    format_duration,
    format_factor,
)
from pytest_msd.errors import listing, plural
from pytest_msd.results import Cause, CauseKind
from pytest_msd.tables.table import Codes, Floats

_ROUNDING = 1e-12
"""A change below this share of the largest value is none."""
_FEWEST_POINTS = 5
_MOST_UNEXPLAINED = 0.1
# With fewer than ten points, one of the many shifts and groups often fits 90% by chance.
_FEW_POINTS = 10
_MOST_UNEXPLAINED_IF_FEW = 0.01
_NEARLY_EXACT = 1e-4
"""A fit that only adds detail to a message must leave less than this."""
_MOST_POINTS_NAMED = 5
_POINTS_PER_NAMED_POINT = 10


class Change(Struct, frozen=True, kw_only=True):
    """The baseline's output and today's, at the points that they share."""

    old: Floats
    new: Floats
    """Like `old`: finite, after `scale` and before any transform."""
    groups: Sequence[tuple[Codes, Sequence[str]]]
    """For each grouping, each point's code (-1 for none) and the labels, such as 'year=1988'."""
    key: Callable[[int], str]
    """A point's key as text."""
    shifted: Callable[[int], Floats] | None
    """Today's full output that many steps later than each point, or NaN. None with no time key."""
    step: tuple[float, str]
    """One step, such as (30, 'minute')."""
    unit: str | None
    dated: bool
    """Whether the values are dates, in days."""


class _Candidate(NamedTuple):
    """A possible cause."""

    kind: CauseKind
    unexplained: float
    text: str


class _ChangedGroup(NamedTuple):
    """A group that holds most of the change."""

    label: str
    rows: Codes
    unexplained: float


def explain(change: Change) -> Cause:
    """Return the simplest cause that explains 90% of the change, and nearly as much as any."""
    old = change.old
    if old.size == 0 or abs(change.new - old).max() <= _ROUNDING * abs(old).max():
        return Cause(kind="unclear", text="the output has not changed")
    if old.size < _FEWEST_POINTS:
        return Cause(kind="unclear", text=f"unclear from only {plural(old.size, 'point')}")

    # A model that has blown up overflows the sums. They are then NaN, which explains nothing.
    with np.errstate(all="ignore"):
        candidates = _find_good_candidates(change)
        if not candidates:
            return Cause(kind="unclear", text=_describe_no_single_cause(change))

    bound = _widen(min(candidate.unexplained for candidate in candidates))
    simplest = next(candidate for candidate in candidates if candidate.unexplained <= bound)
    text = simplest.text
    if simplest.kind != "unclear":
        text += f" (explains {1 - simplest.unexplained:.0%} of the change)"
    return Cause(kind=simplest.kind, text=text)


def _widen(least_unexplained: float) -> float:
    """Return the most that a rival may leave unexplained, and still be about as good."""
    return 2 * least_unexplained + EXACT


def _find_good_candidates(change: Change) -> list[_Candidate]:
    """Return the candidates that explain enough, the simplest first, up to the first exact one."""
    few = change.old.size < _FEW_POINTS
    most_unexplained = _MOST_UNEXPLAINED_IF_FEW if few else _MOST_UNEXPLAINED
    good = []
    for candidate in _propose_causes(change):
        if candidate.unexplained <= most_unexplained:
            good.append(candidate)
        if candidate.unexplained < EXACT:
            break
    return good


def _propose_causes(change: Change) -> Iterator[_Candidate]:
    """Yield each possible cause, the simplest first. The later ones cost more to fit."""
    old = change.old
    delta = change.new - old
    yield from _propose_offset_and_scale(change, old, delta, "the output")

    growth, unexplained = _fit_multiple(delta, old - old.mean())
    text = f"the spread about the mean is multiplied by {format_factor(growth)}"
    yield _Candidate("amplitude", unexplained, text)

    if change.shifted is None:
        yield from _propose_points_and_group(change, delta)
        return

    shift = find_best_shift(old, change.new, change.shifted)
    step_length, step_unit = change.step
    duration = format_duration(abs(shift.steps) * step_length, step_unit)
    direction = "late" if shift.steps > 0 else "early"
    yield _Candidate("lag", shift.unexplained, f"the output is {duration} {direction}")
    yield from _propose_points_and_group(change, delta)
    text = f"unclear; the output is {direction}, but by more at some times than at others"
    yield _Candidate("unclear", shift.unexplained_if_uneven, text)


def _fit_multiple(delta: Floats, shape: Floats) -> tuple[float, float]:
    """Return the multiple of a shape that is nearest to the change, and the share that is left."""
    multiple = (delta @ shape) / (shape @ shape)
    residuals = delta - multiple * shape
    return float(multiple), float((residuals @ residuals) / (delta @ delta))


def _propose_offset_and_scale(
    change: Change, old: Floats, delta: Floats, subject: str
) -> Iterator[_Candidate]:
    """Yield the offset and the factor that best fit some of the points, called `subject`."""
    offset, unexplained = _fit_multiple(delta, np.ones(delta.size))
    if change.dated:
        yield _Candidate("offset", unexplained, f"{subject} {describe_offset_of_dates(offset)}")
        # A multiple of a date means nothing.
        return
    yield _Candidate("offset", unexplained, f"{subject} {describe_offset(offset, change.unit)}")

    growth, unexplained = _fit_multiple(delta, old)
    yield _Candidate("scale", unexplained, f"{subject} {describe_scaling(growth)}")


def _propose_points_and_group(change: Change, delta: Floats) -> Iterator[_Candidate]:
    """Yield the few points, and then the one group, that hold most of the change."""
    shares = np.square(delta)
    shares /= shares.sum()
    sizes = np.square(change.old)
    points = _find_changed_points(shares)
    group = _find_changed_group(change, shares)

    # A small group that changed as a whole says more than a list of its points.
    points_are_the_group = (
        group is not None and points.size > 1 and np.array_equal(np.sort(points), group.rows)
    )
    unexplained = _measure_unexplained(points, shares, sizes)
    if unexplained <= _MOST_UNEXPLAINED and not points_are_the_group:
        keys = listing(sorted(change.key(int(row)) for row in points), 2)
        yield _Candidate("points", unexplained, f"{plural(points.size, 'point')} changed: {keys}")
        # A group that merely contains those points is no cause: the rest of it must stand out too.
        rest = shares.copy()
        rest[points] = 0
        if group is not None and _measure_unexplained(group.rows, rest / rest.sum(), sizes) == 1:
            return

    if group is not None:
        unexplained = _measure_unexplained(group.rows, shares, sizes)
        yield _Candidate("group", unexplained, _describe_group(change, group, delta))


def _describe_group(change: Change, group: _ChangedGroup, delta: Floats) -> str:
    """Name the group, with its offset or factor if one fits it."""
    candidates = _propose_offset_and_scale(
        change, change.old[group.rows], delta[group.rows], f"{group.label} alone"
    )
    for candidate in candidates:
        if candidate.unexplained < _NEARLY_EXACT:
            return candidate.text
    return f"only {group.label} changed"


def _find_changed_points(shares: Floats) -> Codes:
    """Return the fewest points that explain about as much as five can, or a tenth of all."""
    most_points = min(_MOST_POINTS_NAMED, shares.size // _POINTS_PER_NAMED_POINT)
    largest_share = shares.max()
    # No point with less than this share matters, and leaving those out spares a sort.
    rows = np.flatnonzero(shares > max(EXACT, 1e-6 * largest_share))
    if rows.size == 0 or most_points * largest_share < 1 - _MOST_UNEXPLAINED:
        return rows[:0]

    count = min(most_points, rows.size)
    rows = rows[np.argpartition(-shares[rows], count - 1)[:count]]
    rows = rows[np.argsort(-shares[rows])]
    unexplained_so_far = 1 - shares[rows].cumsum()
    least = unexplained_so_far[-1]
    is_enough = unexplained_so_far <= max(least, min(2 * least, _MOST_UNEXPLAINED))
    return rows[: is_enough.argmax() + 1]


def _find_changed_group(change: Change, shares: Floats) -> _ChangedGroup | None:
    """Return the smallest group that explains about as much as any, if one explains enough."""
    groups = []
    for codes, labels in change.groups:
        # The points that are in no group, with the code -1, go to a bin that is dropped.
        by_group = np.bincount(codes.astype(np.intp) + 1, weights=shares, minlength=2)[1:]
        code = int(by_group.argmax())
        if by_group[code] >= 1 - _MOST_UNEXPLAINED:
            unexplained = max(0, 1 - by_group[code])
            groups.append(_ChangedGroup(labels[code], np.flatnonzero(codes == code), unexplained))
    if not groups:
        return None
    bound = _widen(min(group.unexplained for group in groups))
    about_as_good = [group for group in groups if group.unexplained <= bound]
    return min(about_as_good, key=lambda group: group.rows.size)


def _measure_unexplained(rows: Codes, shares: Floats, sizes: Floats) -> float:
    """Return the share of the change outside some rows, or all of it if they do not stand out.

    Most of any change lies in the rows that are the most numerous or have the largest values. So
    the change must be ten times as dense in these rows as elsewhere, by count and by size.

    Args:
        rows: The rows that may be the cause.
        shares: Each point's share of the squared change.
        sizes: Each point's old value, squared.
    """
    if rows.size == shares.size:
        return 1.0
    inside = float(shares[rows].sum())
    outside = max(0.0, 1 - inside)
    if outside <= EXACT:
        return outside

    def is_diffuse(part: float, whole: float) -> bool:
        # The densities are outside / (whole - part) and inside / part. Either divisor can be zero.
        return outside * part > _MOST_UNEXPLAINED * inside * (whole - part)

    if is_diffuse(rows.size, shares.size) or is_diffuse(sizes[rows].sum(), sizes.sum()):
        return 1.0
    return outside


def _describe_no_single_cause(change: Change) -> str:
    """Say that nothing fits, or give the factor and the offset that fit together."""
    old = change.old
    delta = change.new - old
    growth, unexplained = _fit_multiple(delta - delta.mean(), old - old.mean())
    if unexplained < _NEARLY_EXACT and not change.dated:
        offset = float(delta.mean() - growth * old.mean())
        sign = "+" if offset > 0 else "-"
        amount = format_amount(abs(offset), change.unit)
        return f"two at once, as new = {format_factor(growth)} x old {sign} {amount}"
    return "unclear; no single cause fits the change in output"
