"""The arguments of `naive_predictions`, checked and turned into a network of numbered sites."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pytest_msd.api.inputs import pair_arrays
from pytest_msd.api.labels import LabelColumn
from pytest_msd.api.settings import split_by_name
from pytest_msd.api.values import to_floats
from pytest_msd.errors import InputError, listing, suggestion
from pytest_msd.stats.naive import Network
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Array, Floats, Mask
from pytest_msd.text import format_cell


def read_network(
    measured: Any, site: Any, date: Any, reference: Any, trend: Any
) -> tuple[Network, dict[str, Array]]:
    """Return the network, and the columns of `trend` in the order of its rows."""
    values = to_floats(measured, "measured")
    if values.ndim != 1 or np.isinf(values).any():
        raise InputError("measured must be one column of finite numbers, with NaN for a gap.")
    site_column = LabelColumn("site", site)
    date_column = LabelColumn("date", date)
    trend_columns = _split_trend(trend)
    # A gap in the measurements still gets a prediction, so every row must take part in the
    # pairing. The mask of the gaps stands in for the values: it has their labels, and no gaps.
    every_row = measured.isnull() if hasattr(measured, "isnull") else np.isnan(values)
    pairs = pair_arrays(
        every_row, every_row, site=site_column.to_pair, date=date_column.to_pair, **trend_columns
    )
    site_codes, site_names = site_column.codes(pairs)
    date_codes, dates = date_column.codes(pairs)

    at_reference = _mark_reference_sites(site_names, reference).take(site_codes)
    reference_rows = np.flatnonzero(at_reference & ~np.isnan(values))
    if len(reference_rows) == 0:
        raise InputError("the reference sites have no measurement. Choose others.")
    network = Network(
        measured=values,
        site=site_codes,
        date=date_codes,
        reference_rows=reference_rows,
        site_names=site_names,
        date_count=len(dates),
    )
    _refuse_repeats(network, dates)
    return network, {name: pairs.alongside[name] for name in trend_columns}


def read_places(coordinates: Any, site_names: Array) -> Floats:
    """Return a row of coordinates for each site."""
    if not isinstance(coordinates, Mapping):
        raise InputError("coordinates must map each site to its place, as in {'A': (x, y)}.")
    names = site_names.tolist()
    absent = [repr(name) for name in names if name not in coordinates]
    if absent:
        raise InputError(f"coordinates lacks the sites {listing(absent)}. Add them.")
    places = to_floats([coordinates[name] for name in names], "coordinates")
    if not np.isfinite(places).all():
        raise InputError("coordinates has a missing or infinite value. Give every site's place.")
    return places.reshape(len(names), -1)


def stack_trend(columns: dict[str, Array]) -> Floats:
    """Return the columns of basis functions as one table of finite numbers."""
    trend = np.stack([to_floats(column, name) for name, column in columns.items()], axis=1)
    if not np.isfinite(trend).all():
        raise InputError("trend is missing or infinite in some rows. Give it for every row.")
    return trend


def _split_trend(trend: Any) -> dict[str, Any]:
    """Split a table of basis functions into columns, which keep any labels of their rows."""
    if trend is None:
        return {}
    named = split_by_name(trend)
    if named is not None:
        columns = list(named.values())
    else:
        array = to_floats(trend, "trend")
        columns = [trend] if array.ndim < 2 else list(array.T)
    return {f"trend column {position}": column for position, column in enumerate(columns, 1)}


def _mark_reference_sites(site_names: Array, reference: Any) -> Mask:
    """Tell which sites are among the reference sites, of which there may be one or several."""
    is_one_site = isinstance(reference, str) or not np.iterable(reference)
    wanted = {reference} if is_one_site else set(reference)
    names = site_names.tolist()
    unknown = wanted - set(names)
    if unknown:
        first = min(unknown, key=str)
        advice = suggestion(repr(first), map(repr, names))
        raise InputError(f"reference names {first!r}, which is no site. {advice}")
    return np.array([name in wanted for name in names])


def _refuse_repeats(network: Network, dates: Array) -> None:
    """Raise an error if a reference site was measured twice on one date."""
    rows = network.reference_rows
    # One number stands for each pair of a site and a date.
    codes, distinct = number_values(network.site[rows] * len(dates) + network.date[rows])
    if len(distinct) < len(codes):
        site, date = divmod(distinct[np.bincount(codes).argmax()], len(dates))
        raise InputError(
            f"reference site {format_cell(network.site_names[site])} has several measurements on "
            f"{format_cell(dates[date])}. "
            "Give one row for each site and date."
        )
