"""Predictions that need no model, from the measurements at some reference sites.

Every predictor returns a value for each row: NaN where it has none.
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
    known: Array
    """The rows that are measured and at a reference site. No two share a site and a date."""
    names: Array
    """Of the sites, in order."""
    dates: int


def average(network: Network) -> Floats:
    """Return the mean of the reference sites on each row's date."""
    dates = network.date[network.known]
    counts = np.bincount(dates, minlength=network.dates)
    sums = np.bincount(dates, network.measured[network.known], network.dates)
    return (sums / np.where(counts > 0, counts, np.nan)).take(network.date)


def closest(network: Network, places: Floats) -> Floats:
    """Return the measurement at the nearest reference site that has each row's date."""
    known, site, date = network.known, network.site, network.date
    columns, references = number_values(site[known])
    keys, cells = columns * network.dates + date[known], len(references) * network.dates
    look_up = _index(keys, network.measured[known], cells)
    available = np.bincount(date[known], minlength=network.dates) > 0
    result = np.full(len(site), np.nan)
    for first, distances in _distances(places, references):
        starts = distances.argsort(axis=1, kind="stable").T * network.dates
        (rows,) = ((site >= first) & (site < first + len(distances)) & available[date]).nonzero()
        # The nearest site has most dates. Only the rows that it lacks try the next.
        for start in starts:
            result[rows] = found = look_up(start.take(site.take(rows) - first) + date.take(rows))
            if not len(rows := rows[np.isnan(found)]):
                break
    return result


def smooth(network: Network, trend: Floats) -> Floats:
    """Return a constant and the columns of `trend`, fitted to all the reference sites."""
    fit = _fit(trend[network.known], network.measured[network.known], "the reference sites")
    return np.asarray(fit[0] + trend @ fit[1:])


def smooth_closest(network: Network, places: Floats, trend: Floats) -> Floats:
    """Return a constant and the columns of `trend`, fitted to each row's nearest reference site."""
    columns, references = number_values(network.site[network.known])
    by_site = network.known[columns.argsort(kind="stable")]
    fits = [
        _fit(trend[rows], network.measured[rows], f"reference site {network.names[site]}")
        for site, rows in zip(
            references, np.split(by_site, np.bincount(columns).cumsum()), strict=False
        )
    ]
    nearest = np.concatenate([table.argmin(axis=1) for _, table in _distances(places, references)])
    fit = np.array(fits)[nearest[network.site]]
    return np.asarray(fit[:, 0] + np.einsum("ij,ij->i", trend, fit[:, 1:]))


def _index(keys: Codes, values: Floats, cells: int) -> Callable[[Codes], Floats]:
    """Return a function from keys below `cells` to their values, or NaN."""
    if cells <= _MOST_CELLS:
        table = np.full(cells, np.nan)
        table[keys] = values
        return table.take
    order = keys.argsort()
    keys, values = keys[order], values[order]

    def search(wanted: Codes) -> Floats:
        at = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
        return np.where(keys[at] == wanted, values[at], np.nan)

    return search


def _distances(places: Floats, references: Codes) -> Iterator[tuple[int, Floats]]:
    """Yield runs of sites: the first one's code, and squared distances to the reference sites."""
    length = max(1, _MOST_CELLS // len(references))
    for first in range(0, len(places), length):
        run = places[first : first + length]
        table = np.zeros((len(run), len(references)))
        for own, theirs in zip(run.T, places[references].T, strict=True):
            table += (own[:, None] - theirs) ** 2
        # A reference site is its own nearest, even if another shares its place.
        table[np.arange(first, first + len(run))[:, None] == references] = -1
        yield first, table


def _fit(trend: Floats, measured: Floats, where: str) -> Floats:
    """Return the constant, then a coefficient for each column."""
    centre = trend.mean(axis=0)
    # Centred and scaled, a column such as seconds since 1970 does not look like the constant.
    scale = np.where(np.ptp(trend, axis=0) > 0, np.ptp(trend, axis=0), np.inf)
    slopes, _, rank, _ = np.linalg.lstsq((trend - centre) / scale, measured - measured.mean())
    if rank < trend.shape[1] or len(measured) <= rank:
        raise InputError(
            f"a constant and {plural(trend.shape[1], 'trend column')} cannot be fitted to the "
            f"{plural(len(measured), 'measurement')} of {where}. Use fewer columns, none of them "
            "constant, or reference sites with more dates."
        )
    slopes /= scale
    return np.concatenate([[measured.mean() - centre @ slopes], slopes])
