"""Predictions that need no model, from the measurements at some reference sites.

Every function takes a value for each row, and returns one: NaN where it has none.
"""

from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.table import Array, Codes, Floats, Mask


class Network(NamedTuple):
    """Rows of measurements, with their sites and dates numbered from 0."""

    measured: Floats
    site: Codes
    date: Codes
    known: Mask
    """The rows that are measured and at a reference site. No two share a site and a date."""
    names: Array
    """Of the sites, in order."""


def average(network: Network) -> Floats:
    """Return the mean of the reference sites on each row's date."""
    dates, size = network.date[network.known], int(network.date.max()) + 1
    counts = np.bincount(dates, minlength=size)
    sums = np.bincount(dates, network.measured[network.known], size)
    return (sums / np.where(counts > 0, counts, np.nan))[network.date]


def closest(network: Network, places: Floats) -> Floats:
    """Return the measurement at the nearest reference site that has each row's date."""
    known, size = network.known, int(network.date.max()) + 1
    sites = np.unique(network.site[known])
    keys = network.site[known] * size + network.date[known]
    order = keys.argsort()
    keys, values = keys[order], network.measured[known][order]
    available = np.bincount(network.date[known], minlength=size) > 0
    result = np.full(len(network.site), np.nan)
    for site, rows in enumerate(_rows_by_code(network.site, len(places))):
        nearest = sites[_distances(places, site, sites).argsort(kind="stable")]
        rows, tried = rows[available[network.date[rows]]], 0
        # The nearest site has most dates. Only the rest look further, in ever wider rings.
        while len(rows):
            wanted = nearest[tried : 2 * tried + 1] * size + network.date[rows, None]
            at = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
            hits = keys[at] == wanted
            found = hits.any(axis=1)
            result[rows[found]] = values[at[found, hits[found].argmax(axis=1)]]
            rows, tried = rows[~found], 2 * tried + 1
    return result


def smooth(network: Network, trend: Floats) -> Floats:
    """Return a constant and the columns of `trend`, fitted to all the reference sites."""
    known = network.known
    fit = _fit(trend[known], network.measured[known], "the reference sites")
    return np.asarray(fit[0] + trend @ fit[1:])


def smooth_closest(network: Network, places: Floats, trend: Floats) -> Floats:
    """Return a constant and the columns of `trend`, fitted to each row's nearest reference site."""
    sites = np.unique(network.site[network.known])
    rows_at = _rows_by_code(network.site, len(places))
    fits: dict[int, Floats] = {}
    result = np.empty(len(network.site))
    for site, rows in enumerate(rows_at):
        nearest = int(sites[_distances(places, site, sites).argmin()])
        if nearest not in fits:
            own = rows_at[nearest][network.known[rows_at[nearest]]]
            where = f"reference site {network.names[nearest]}"
            fits[nearest] = _fit(trend[own], network.measured[own], where)
        result[rows] = fits[nearest][0] + trend[rows] @ fits[nearest][1:]
    return result


def _rows_by_code(codes: Codes, size: int) -> list[Array]:
    ends = np.bincount(codes, minlength=size).cumsum()
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])


def _distances(places: Floats, site: int, sites: Codes) -> Floats:
    distances = ((places[sites] - places[site]) ** 2).sum(axis=1)
    # A reference site is its own nearest, even if another shares its place.
    return np.where(sites == site, -1, distances)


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
