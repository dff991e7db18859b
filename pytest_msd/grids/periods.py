"""The periods that a grid's bounds state."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from pytest_msd.grids.calendars import times_of
from pytest_msd.grids.conventions import bounds_name
from pytest_msd.tables.table import Array
from pytest_msd.tables.times.timing import Spans, Timing, describe_bounds


def read_timing(times: Any, variables: Mapping[Hashable, Any]) -> Timing | None:
    """Return what each time of an axis stands for, or None unless it holds times with bounds.

    Args:
        times: A decoded coordinate.
        variables: All the variables of its Dataset.
    """
    bounds = variables.get(bounds_name(times))
    if bounds is None or bounds.shape != (*times.shape, 2) or times.ndim > 1 or not times.size:
        return None
    stamps = times_of(np.ravel(times.values))
    edges = times_of(np.reshape(bounds.values, (-1, 2))) if stamps else None
    if stamps is None or edges is None:
        return None
    dates = stamps.dates()
    starts, ends = np.sort(edges.dates(nearest=True), axis=1).T
    is_known = ~(np.isnat(dates) | np.isnat(starts) | np.isnat(ends))
    if not is_known.any():
        return None
    timing = describe_bounds(dates[is_known], Spans(starts, ends).take(is_known))
    timing = timing._replace(
        calendar=name_calendar(times.values),
        is_climatology="climatology" in times.attrs or "climatology" in times.encoding,
    )
    return timing if timing.calendar == "standard" else _even_out_lengths(timing)


def name_calendar(times: Array) -> str:
    """Return the calendar of decoded times. Those that have the real months are 'standard'."""
    calendar = getattr(times.flat[0], "calendar", "") if times.size else ""
    return calendar if calendar.endswith(("_day", "leap")) else "standard"


def _even_out_lengths(timing: Timing) -> Timing:
    """End 28 February after one day, in a calendar whose next day is 1 March."""
    assert timing.bounds is not None
    if not 0 < timing.period.days <= 1:
        return timing
    starts, ends = timing.bounds.spans
    length = np.timedelta64(round(timing.period.seconds * 1e6), "us")
    spans = Spans(starts, np.where(starts == ends, ends, starts + length))
    return timing._replace(bounds=timing.bounds._replace(spans=spans))
