"""Predictions that need no model, from the measurements at some reference sites.

Every predictor returns a value for each row: NaN where it has none. `places` has a row of
coordinates for each site, and `trend` has a row of basis functions for each row.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Array, Codes, Floats

_MOST_CELLS = 1 << 22
"""In a table of sites by reference sites, or of reference sites by dates."""


class Network(NamedTuple):
    """Rows of measurements, with their sites and dates numbered from 0."""

    measured: Floats
    site: Codes
    date: Codes
    reference_rows: Array
    """The rows that are measured and at a reference site. No two share a site and a date."""
    site_names: Array
    date_count: int


def predict_average(network: Network) -> Floats:
    """Return the mean of the reference sites on each row's date."""
    dates = network.date[network.reference_rows]
    values = network.measured[network.reference_rows]
    counts = np.bincount(dates, minlength=network.date_count)
    sums = np.bincount(dates, weights=values, minlength=network.date_count)
    means = sums / np.where(counts > 0, counts, np.nan)
    return means.take(network.date)


def predict_closest(network: Network, places: Floats) -> Floats:
    """Return the measurement at the nearest reference site that has each row's date."""
    site, date = network.site, network.date
    known_dates = date[network.reference_rows]
    known_references, reference_sites = number_values(site[network.reference_rows])
    # The measurements form a table of reference sites by dates, whose cells are numbered by row.
    look_up = _make_look_up(
        cells=known_references * network.date_count + known_dates,
        values=network.measured[network.reference_rows],
        size=len(reference_sites) * network.date_count,
    )
    date_is_known = np.bincount(known_dates, minlength=network.date_count) > 0

    predictions = np.full(len(site), np.nan)
    for first_site, distances in _measure_distances(places, reference_sites):
        in_batch = (site >= first_site) & (site < first_site + len(distances))
        rows = np.flatnonzero(in_batch & date_is_known[date])
        # The nearest site has most dates. Only the rows that it lacks try the next nearest.
        for next_nearest in distances.argsort(axis=1, kind="stable").T:
            first_cells = next_nearest * network.date_count
            values = look_up(first_cells.take(site.take(rows) - first_site) + date.take(rows))
            predictions[rows] = values
            rows = rows[np.isnan(values)]
            if len(rows) == 0:
                break
    return predictions


def predict_smooth(network: Network, trend: Floats) -> Floats:
    """Return a constant and the columns of `trend`, fitted to all the reference sites."""
    rows = network.reference_rows
    coefficients = _fit_trend(trend[rows], network.measured[rows], "the reference sites")
    return np.asarray(coefficients[0] + trend @ coefficients[1:])


def predict_smooth_closest(network: Network, places: Floats, trend: Floats) -> Floats:
    """Return a constant and the columns of `trend`, fitted to each row's nearest reference site."""
    known_references, reference_sites = number_values(network.site[network.reference_rows])
    sorted_rows = network.reference_rows[known_references.argsort(kind="stable")]
    rows_by_reference = np.split(sorted_rows, np.bincount(known_references).cumsum()[:-1])
    fits = []
    for site, rows in zip(reference_sites, rows_by_reference, strict=True):
        source = f"reference site {network.site_names[site]}"
        fits.append(_fit_trend(trend[rows], network.measured[rows], source))

    batches = _measure_distances(places, reference_sites)
    nearest = np.concatenate([distances.argmin(axis=1) for _, distances in batches])
    coefficients = np.array(fits)[nearest[network.site]]
    return np.asarray(coefficients[:, 0] + np.einsum("ij,ij->i", trend, coefficients[:, 1:]))


def _make_look_up(cells: Codes, values: Floats, size: int) -> Callable[[Codes], Floats]:
    """Return a function from the cells of a table to their values, or to NaN where it has none.

    Args:
        cells: The numbers of the cells that have a value.
        values: Their values.
        size: How many cells the whole table has. One that is too large is searched, not built.
    """
    if size <= _MOST_CELLS:
        table = np.full(size, np.nan)
        table[cells] = values
        return table.take

    order = cells.argsort()
    sorted_cells = cells[order]
    sorted_values = values[order]

    def search(wanted: Codes) -> Floats:
        positions = np.minimum(sorted_cells.searchsorted(wanted), len(cells) - 1)
        return np.where(sorted_cells[positions] == wanted, sorted_values[positions], np.nan)

    return search


def _measure_distances(places: Floats, reference_sites: Codes) -> Iterator[tuple[int, Floats]]:
    """Yield batches of sites: the first one's code, and squared distances to the references."""
    batch_size = max(1, _MOST_CELLS // len(reference_sites))
    reference_places = places[reference_sites]
    for first_site in range(0, len(places), batch_size):
        batch = places[first_site : first_site + batch_size]
        distances = np.zeros((len(batch), len(reference_sites)))
        for axis in range(places.shape[1]):
            distances += (batch[:, axis, None] - reference_places[:, axis]) ** 2
        # A reference site is its own nearest, even if another shares its place.
        sites = np.arange(first_site, first_site + len(batch))
        distances[sites[:, None] == reference_sites] = -1
        yield first_site, distances


def _fit_trend(trend: Floats, measured: Floats, source: str) -> Floats:
    """Return the constant, then a coefficient for each column. `source` is named in an error."""
    columns = trend.shape[1]
    # Centred and scaled, a column such as seconds since 1970 does not look like the constant.
    # A constant column becomes exactly zero, and so lowers the rank.
    centre = trend.mean(axis=0)
    span = np.ptp(trend, axis=0)
    scale = np.where(span > 0, span, np.inf)
    slopes, _, rank, _ = np.linalg.lstsq((trend - centre) / scale, measured - measured.mean())
    if rank < columns or len(measured) <= rank:
        raise InputError(
            f"a constant and {plural(columns, 'trend column')} cannot be fitted to the "
            f"{plural(len(measured), 'measurement')} of {source}. Use fewer columns, none of them "
            "constant, or reference sites with more dates."
        )
    slopes /= scale
    constant = measured.mean() - centre @ slopes
    return np.concatenate([[constant], slopes])
