"""The measured points that an output has gained or lost, as when a season ends on another day."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import plural
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.tables.table import Codes, Floats, Mask
from pytest_msd.tables.times import dates_as_days
from pytest_msd.text import number

MOST_EXAMPLES = 2
_UNITS_OF_TIME = (("day", 1.0), ("hour", 1 / 24), ("minute", 1 / 1440), ("second", 1 / 86_400))


class ChangedPoints(NamedTuple):
    """Some points that only the baseline has, or only today's check.

    Attributes:
        examples: The keys of the first few.
        shift: How that moved the ends of the matched series, such as 'ends 12 days later'.
    """

    size: int
    examples: list[str]
    shift: str | None = None


def compare_extents(
    measurements: Measurements, points: Codes, was_matched: Mask, is_matched: Mask
) -> tuple[ChangedPoints | None, ChangedPoints | None]:
    """Return the points that the output has gained, and those that it has lost.

    Args:
        measurements: Today's.
        points: Those of its points that were measured at the baseline too.
        was_matched: Which of them the baseline's output has.
        is_matched: Which of them today's has.
    """

    def describe(is_changed: Mask, has_grown: bool) -> ChangedPoints | None:
        changed = points[is_changed]
        if not len(changed):
            return None
        examples = [measurements.points.key(point) for point in changed[:MOST_EXAMPLES].tolist()]
        shifts = _describe_shifts(measurements, points[was_matched], points[is_matched], has_grown)
        return ChangedPoints(len(changed), examples, ", and ".join(shifts) or None)

    gained = describe(is_matched & ~was_matched, has_grown=True)
    lost = describe(was_matched & ~is_matched, has_grown=False)
    return gained, lost


def _describe_shifts(
    measurements: Measurements, old: Codes, new: Codes, has_grown: bool
) -> Iterator[str]:
    """Say how far the series have grown, or shrunk, at their ends and at their starts."""
    time = measurements.time
    if time is None:
        return
    key = measurements.points.keys[time]
    if key.values.dtype.kind not in "Mif":
        return
    times = dates_as_days(key.values).astype(float)[key.codes]
    series = measurements.series

    def find_last(signed_times: Floats, points: Codes) -> Floats:
        last = np.full(series.size, np.nan)
        np.fmax.at(last, series.of_row[points], signed_times[points])
        return last

    # With time reversed, a series' start is its end.
    for verb, sign in (("ends", 1), ("starts", -1)):
        growth = find_last(sign * times, new) - find_last(sign * times, old)
        sizes = growth[growth > 0] if has_grown else -growth[growth < 0]
        if not len(sizes):
            continue
        is_later = has_grown == (sign > 0)
        way = "later" if is_later else "earlier"
        if key.values.dtype.kind == "M":
            text = f"{_describe_days(sizes.max())} {way}"
        else:
            text = f"{number(sizes.max())} {way} in {time!r}"
        if not np.allclose(sizes, sizes.max()):
            text = f"up to {text}"
        if series.size > 1:
            text += f" in {len(sizes)} of {len(np.unique(series.of_row[old]))} series"
        yield f"{verb} {text}"


def _describe_days(days: float) -> str:
    """Return a length of time in the largest unit of which it is at least one."""
    for unit, length in _UNITS_OF_TIME:
        amount = round(days / length, 3)
        if amount >= 1:
            return plural(int(amount), unit) if amount.is_integer() else f"{amount:.3g} {unit}s"
    return "under a second"
