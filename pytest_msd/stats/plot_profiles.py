"""Means in bins: of a change along one dimension, and of profiles by depth and time."""

from collections.abc import Callable

import numpy as np

from pytest_msd.plotdata import AxisKind, ChangeProfile, Packed, PlotAxis, Section
from pytest_msd.stats.density import bin_values
from pytest_msd.tables.table import Codes, Floats

_MOST_BINS = 24
_MOST_LABELS = 16
_POINTS_IN_A_BIN = 4
"""At least, on average, where values are binned."""
_MOST_TIMES = 60
_MOST_DEPTHS = 30


def profile_change(
    name: str, kind: AxisKind, places: Floats, change: Floats, describe: Callable[[float], str]
) -> ChangeProfile | None:
    """Summarise a change in bins of a dimension. None if it has only one value.

    Args:
        name: Of the dimension.
        kind: For 'text', the places are the codes of labels.
        places: Each point's value of the dimension, which may be NaN.
        change: Today's output less the baseline's.
        describe: Writes the label of a code.
    """
    is_known = np.isfinite(places)
    places = places[is_known]
    change = change[is_known]
    distinct, codes = np.unique(places, return_inverse=True)
    if len(distinct) < 2:
        return None
    if kind != "text" and len(distinct) > _MOST_BINS:
        # Bins of about equal counts, in which equal values stay together.
        bins = min(_MOST_BINS, len(places) // _POINTS_IN_A_BIN)
        sizes = np.bincount(codes)
        bin_of_value = (sizes.cumsum() - sizes) * bins // len(places)
        codes = np.unique(bin_of_value, return_inverse=True)[1][codes]
    counts = np.bincount(codes)
    middles = np.bincount(codes, places) / counts
    kept = np.arange(len(counts))
    names = {}
    if kind == "text":
        mean_sizes = np.bincount(codes, np.abs(change)) / counts
        kept = np.sort(np.argsort(-mean_sizes, kind="stable")[:_MOST_LABELS])
        names = {place: describe(distinct[code]) for place, code in enumerate(kept.tolist())}
        middles[kept] = np.arange(len(kept))

    ordered = change[np.lexsort((change, codes))]
    firsts = (counts.cumsum() - counts)[kept]
    lasts = firsts + counts[kept] - 1
    tenths = counts[kept] // 10
    along = PlotAxis(
        name=name,
        kind=kind,
        values=Packed.of(middles[kept]),
        ticks=list(names.items()),
        names=names,
    )
    return ChangeProfile(
        along=along,
        n=Packed.of(counts[kept].astype(np.float64)),
        mean=Packed.of((np.bincount(codes, change) / counts)[kept]),
        low=Packed.of(ordered[firsts + tenths]),
        high=Packed.of(ordered[lasts - tenths]),
        total=len(counts),
    )


def cut_section(
    *,
    depth: str,
    site: str,
    times: Floats,
    depths: Floats,
    measured: Floats,
    simulated: Floats,
    change: Floats | None,
) -> Section | None:
    """Return the means of one site's points in cells, or None if they are too few for a picture.

    Args:
        depth: The name of the axis of `depths`.
        site: The label of the site.
        times: Of each point.
        depths: Likewise.
        measured: The measurements.
        simulated: The output.
        change: That less the baseline's, if it has moved.
    """
    time_codes, cell_times = _divide_into_cells(times, _MOST_TIMES)
    depth_codes, cell_depths = _divide_into_cells(depths, _MOST_DEPTHS)
    if len(cell_times) < 2 or len(cell_depths) < 3:
        return None
    cells = time_codes * len(cell_depths) + depth_codes
    size = len(cell_times) * len(cell_depths)

    def average(values: Floats) -> Packed:
        is_known = np.isfinite(values)
        counts = np.bincount(cells[is_known], minlength=size)
        sums = np.bincount(cells[is_known], values[is_known], size)
        return Packed.of(sums / np.where(counts > 0, counts, np.nan))

    return Section(
        depth=depth,
        site=site,
        times=Packed.of(cell_times),
        depths=Packed.of(cell_depths),
        measured=average(measured),
        simulated=average(simulated),
        change=None if change is None else average(change),
    )


def _divide_into_cells(values: Floats, most: int) -> tuple[Codes, Floats]:
    """Return each value's cell, and the cells' middles. A few distinct values get a cell each."""
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) <= most:
        return codes, distinct
    codes = np.unique(bin_values(distinct, most).codes, return_inverse=True)[1][codes]
    return codes, np.bincount(codes, values) / np.bincount(codes)
