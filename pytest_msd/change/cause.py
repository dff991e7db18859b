"""Name the cause of a change from the change in output, since the part of MSD that grew misleads.

Output that is 8% higher can lower SB and SDSD and raise LCS, which would read as a fault of timing.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from pytest_msd.change.cause_timing import EXACT, best_timing
from pytest_msd.errors import listing, plural
from pytest_msd.results import Cause, CauseKind
from pytest_msd.tables.table import Codes, Floats

_FEWEST_POINTS = 5
_MOST_UNEXPLAINED = 0.1

_UNIT_FACTORS = {
    24: "hours and days",
    60: "seconds, minutes, hours",
    365: "days and years",
    1440: "minutes and days",
    3600: "seconds and hours",
    86400: "seconds and days",
    86.4: "seconds and days",
    3.6: "m/s and km/h, or kWh and MJ",
    2.54: "inches and cm",
    25.4: "inches and mm",
    3.28084: "feet and metres",
    35.3147: "cubic feet and cubic metres",
    28.3168: "cubic feet and litres",
    2.20462: "pounds and kg",
    2.47105: "acres and hectares",
    4.184: "calories and joules",
    44 / 12: "C and CO2",
    180 / math.pi: "degrees and radians",
}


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
    kind: CauseKind
    unexplained: float
    """As a share of the sum of squared changes."""
    text: str


def explain(change: Change) -> Cause:
    """Return the simplest cause that explains 90% of the change, and nearly as much as any."""
    old, new = change.old, change.new
    if not old.size or abs(new - old).max() <= 1e-12 * abs(old).max():
        return Cause(kind="unclear", text="the output has not changed")
    if old.size < _FEWEST_POINTS:
        return Cause(kind="unclear", text=f"unclear from only {plural(old.size, 'point')}")
    # With fewer than ten points, one of the many shifts and groups often fits 90% by chance.
    most = _MOST_UNEXPLAINED if old.size >= 10 else 0.01
    # A model that has blown up overflows the sums. They are then NaN, which explains nothing.
    with np.errstate(all="ignore"):
        found = []
        for candidate in _candidates(change):
            if candidate.unexplained <= most:
                found.append(candidate)
            if candidate.unexplained < EXACT:
                break
        if not found:
            return Cause(kind="unclear", text=_no_single_cause(change))
    bound = 2 * min(candidate.unexplained for candidate in found) + EXACT
    kind, unexplained, text = next(each for each in found if each.unexplained <= bound)
    if kind != "unclear":
        text += f" (explains {1 - unexplained:.0%} of the change)"
    return Cause(kind=kind, text=text)


def _candidates(change: Change) -> Iterator[_Candidate]:
    """Yield each possible cause, the simplest first."""
    old, delta = change.old, change.new - change.old
    yield from _uniform(change, old, delta, "the output")

    growth, unexplained = _fit(delta, old - old.mean())
    text = f"the spread about the mean is multiplied by {_factor(growth)}"
    yield _Candidate("amplitude", unexplained, text)

    timing = change.shifted and best_timing(old, change.new, change.shifted)
    if timing:
        size, name = change.step
        length = abs(timing.steps) * size
        side = "late" if timing.steps > 0 else "early"
        text = f"the output is {_count(length, name)} {side}"
        yield _Candidate("lag", timing.unexplained, text)

    yield from _confined(change, delta)

    if timing:
        text = f"unclear; the output is {side}, but by more at some times than at others"
        yield _Candidate("unclear", timing.unexplained_if_uneven, text)


def _fit(delta: Floats, shape: Floats) -> tuple[float, float]:
    """Return the multiple of a shape that is nearest to the change, and the share that is left."""
    multiple = (delta @ shape) / (shape @ shape)
    left = delta - multiple * shape
    return float(multiple), float((left @ left) / (delta @ delta))


def _uniform(change: Change, old: Floats, delta: Floats, subject: str) -> Iterator[_Candidate]:
    """Yield the offset and the factor that best fit some points."""
    offset, unexplained = _fit(delta, np.ones(delta.size))
    if change.dated:
        days = _count(float(f"{abs(offset):.3g}"), "day")
        text = f"{subject} is {days} {'later' if offset > 0 else 'earlier'}"
        yield _Candidate("offset", unexplained, text)
        return
    text = f"{subject} is {_amount(abs(offset), change.unit)} {'higher' if offset > 0 else 'lower'}"
    if abs(abs(offset) - 273.15) < 0.2:
        text += ", a likely unit slip: kelvin and Celsius"
    yield _Candidate("offset", unexplained, text)

    growth, unexplained = _fit(delta, old)
    yield _Candidate("scale", unexplained, f"{subject} {_scaling(growth)}")


def _confined(change: Change, delta: Floats) -> Iterator[_Candidate]:
    """Yield the few points, and then the one group, that hold most of the change."""
    shares, sizes = np.square(delta), np.square(change.old)
    shares /= shares.sum()
    points, group = _largest_points(shares), _largest_group(change, shares)
    left = _left_outside(points, shares, sizes)
    # A small group that changed as a whole says more than a list of its points.
    whole_group = group and points.size > 1 and np.array_equal(np.sort(points), group[0])
    if left <= _MOST_UNEXPLAINED and not whole_group:
        keys = listing(sorted(change.key(int(row)) for row in points), 2)
        yield _Candidate("points", left, f"{plural(points.size, 'point')} changed: {keys}")
        # A group that merely contains those points is no cause: the rest of it must stand out too.
        rest = shares.copy()
        rest[points] = 0
        if group and _left_outside(group[0], rest / rest.sum(), sizes) == 1:
            return
    if group:
        rows, label = group
        inside = _uniform(change, change.old[rows], delta[rows], f"{label} alone")
        texts = (each.text for each in inside if each.unexplained < 1e-4)
        text = next(texts, f"only {label} changed")
        yield _Candidate("group", _left_outside(rows, shares, sizes), text)


def _largest_points(shares: Floats) -> Codes:
    """Return the fewest points that explain about as much as five can, or a tenth of all."""
    most = min(5, shares.size // 10)
    # No point with less than this share matters, and leaving those out spares a sort.
    (rows,) = (shares > max(EXACT, 1e-6 * shares.max())).nonzero()
    if not most or not rows.size or most * shares.max() < 1 - _MOST_UNEXPLAINED:
        return rows[:0]
    rows = rows[np.argpartition(-shares[rows], min(most, rows.size) - 1)[:most]]
    rows = rows[np.argsort(-shares[rows])]
    left = 1 - shares[rows].cumsum()
    enough = left <= max(left[-1], min(2 * left[-1], _MOST_UNEXPLAINED))
    return rows[: enough.argmax() + 1]


def _largest_group(change: Change, shares: Floats) -> tuple[Codes, str] | None:
    """Return the rows and label of the smallest group that explains about as much as any."""
    found = []
    for codes, labels in change.groups:
        sums = np.bincount(codes.astype(np.intp) + 1, shares, 2)[1:]
        best = int(sums.argmax())
        if sums[best] >= 1 - _MOST_UNEXPLAINED:
            found.append((max(0, 1 - sums[best]), (codes == best).nonzero()[0], labels[best]))
    if not found:
        return None
    bound = 2 * min(left for left, _, _ in found) + EXACT
    close = [(rows, label) for left, rows, label in found if left <= bound]
    return min(close, key=lambda group: group[0].size)


def _left_outside(rows: Codes, shares: Floats, sizes: Floats) -> float:
    """Return the share of the change outside some rows, or all of it if they do not stand out.

    Most of any change lies in the rows that are the most numerous or have the largest values.
    """
    inside = float(shares[rows].sum())
    outside = max(0.0, 1 - inside)
    if rows.size == shares.size:
        return 1.0
    for own, whole in (rows.size, shares.size), (sizes[rows].sum(), sizes.sum()):
        if outside > EXACT and outside * own > _MOST_UNEXPLAINED * inside * (whole - own):
            return 1.0
    return outside


def _no_single_cause(change: Change) -> str:
    old, delta = change.old, change.new - change.old
    growth, unexplained = _fit(delta - delta.mean(), old - old.mean())
    if unexplained < 1e-4 and not change.dated:
        offset = float(delta.mean() - growth * old.mean())
        sign = "+" if offset > 0 else "-"
        amount = _amount(abs(offset), change.unit)
        return f"two at once, as new = {_factor(growth)} x old {sign} {amount}"
    return "unclear; no single cause fits the change in output"


def _scaling(growth: float) -> str:
    factor = 1 + growth
    if abs(factor) < 1e-14:
        return "is now zero"
    if abs(factor + 1) < 1e-3:
        return "has changed sign"
    if factor < 0 or not math.isfinite(factor):
        return f"is multiplied by {_factor(growth)}"
    size, verb = (factor, "multiplied") if factor > 1 else (1 / factor, "divided")
    power = round(math.log10(size))
    if power and math.isclose(size, 10.0**power, rel_tol=5e-3):
        return f"is {verb} by {10.0**power:g}, a likely unit slip"
    for known, units in _UNIT_FACTORS.items():
        if math.isclose(size, known, rel_tol=1e-3):
            return f"is {verb} by {known:.5g}, a likely unit slip: {units}"
    return f"is multiplied by {_factor(growth)}"


def _factor(growth: float) -> str:
    """Write 1 + growth with enough digits to show the growth."""
    near_one = 0 < abs(growth) < 0.1
    return f"{1 + growth:.{2 - math.floor(math.log10(abs(growth))) if near_one else 3}g}"


def _amount(value: float, unit: str | None) -> str:
    return f"{float(f'{value:.3g}'):g} {unit or ''}".rstrip()


def _count(number: float, noun: str) -> str:
    return f"{number:g} {noun}{'' if number == 1 else 's'}"
