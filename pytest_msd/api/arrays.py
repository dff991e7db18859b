"""The smallest use: score two arrays."""

from math import isfinite
from typing import Any

import numpy as np

from pytest_msd.api.comparison import Comparison, make_comparison
from pytest_msd.api.deferred import MOST_COPIED, PairedData, PlainArrays, PointValues
from pytest_msd.api.inputs import (
    BAD_WEIGHTS,
    Pairs,
    as_plain_arrays,
    count_from_start_of_year,
    pair_arrays,
)
from pytest_msd.api.values import is_xarray
from pytest_msd.errors import InputError, public
from pytest_msd.grids.chunks import PIECE
from pytest_msd.grids.dask import is_dask
from pytest_msd.stats.kernel import summarise
from pytest_msd.stats.scores import statistics
from pytest_msd.tables.table import Array

_SAMPLED_FOR_GAPS = 997


@public
def compare(*, simulated: Any, measured: Any, by: Any = None, weights: Any = None) -> Comparison:
    """Split the mean squared deviation into bias, spread and pattern: MSD = SB + SDSD + LCS.

    The split is Kobayashi and Salam's (2000). Equal shapes pair element by element, and pandas or
    xarray objects by label, as the keys of a case do.

    Args:
        simulated: The model's value at each point. It must be finite at every measured one.
        measured: The measurements, with NaN for a point that was not measured. One more last axis
            holds replicates.
        by: Each point's group. Points whose group is missing make the group "(empty)". With xarray
            they are in no group, and `by` may be the name of a coordinate.
        weights: Each point's weight, such as its area. A point of weight zero is left out.

    Returns:
        A comparison that has each statistic as an attribute, and the groups under `groups`.

    Raises:
        InputError: If the two do not pair, or a measured point has no finite simulated value.

    Examples:
        >>> c = compare(simulated=[2, 4, 6], measured=[1, 2, 3])
        >>> round(c.sb, 3), round(c.sdsd, 3), c.lcs
        (4.0, 0.667, 0.0)
    """
    has_only_sides = by is None and weights is None
    if has_only_sides:
        comparison = _compare_clean_arrays(simulated, measured)
        if comparison is not None:
            return comparison
    if _suit_chunks(simulated, measured, has_only_sides):
        from pytest_msd.api.grids import compare_grids

        comparison = compare_grids(simulated, measured, by, weights)
        if comparison is not None:
            return comparison
    pairs = pair_arrays(simulated, measured, by=by, weights=weights)
    return compare_pairs(count_from_start_of_year(pairs))


def compare_pairs(pairs: Pairs) -> Comparison:
    """Score points that are paired already, with their weights and groups."""
    weights = pairs.alongside.get("weights")
    if weights is not None and not ((weights > 0) & (weights < np.inf)).all():
        raise InputError(BAD_WEIGHTS)
    codes, labels = pairs.groups or (None, [])
    points = PointValues(pairs.simulated, pairs.measured, weights, codes)
    return make_comparison(PairedData(points, len(labels), pairs.name), labels)


def _compare_clean_arrays(simulated: Any, measured: Any) -> Comparison | None:
    """Score plain arrays of finite numbers in one sweep. Return None for anything else."""
    arrays = as_plain_arrays(simulated, measured)
    if arrays is None:
        return None
    x, y = arrays
    if x.size <= MOST_COPIED:
        x, y = x.copy(), y.copy()
    elif x.size > PIECE and not _look_clean(x, y):
        return None
    # No scan is needed, since a value that is not finite shows in the sums.
    moments = summarise(x, y) if x.ndim == 1 else summarise(x.reshape(-1), y.reshape(-1))
    if not isfinite(moments.potential):
        return None
    total = statistics(moments)
    return Comparison(total, None, PlainArrays(total, x, y, measured))


def _look_clean(simulated: Array, measured: Array) -> bool:
    """Tell from a glance whether large arrays are likely to be scored in one sweep, uncopied."""
    if measured.ndim > 1 and not (simulated.flags.c_contiguous and measured.flags.c_contiguous):
        return False
    sample = measured.reshape(-1)[:: measured.size // _SAMPLED_FOR_GAPS]
    return not np.isnan(sample).any()


def _suit_chunks(simulated: Any, measured: Any, has_only_sides: bool) -> bool:
    """Tell whether the two are better scored a chunk at a time than copied."""
    if isinstance(simulated, np.ndarray) and isinstance(measured, np.ndarray):
        return has_only_sides and simulated.size > PIECE
    return any(is_xarray(side) or is_dask(side) for side in (simulated, measured))
