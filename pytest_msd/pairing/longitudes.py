"""Longitudes from 0 to 360, which pair with those from -180 to 180."""

import numpy as np

from pytest_msd.spelling import NUMBER
from pytest_msd.tables.table import Array, Codes, Floats

FULL_CIRCLE = 360
_ROUNDING = 4 * float(np.finfo(np.float32).eps) * FULL_CIRCLE
"""A longitude that was a float32 near 360 is this far out, however small it is after the turn."""


def match_a_turn_away(measured: Array, other: Array) -> Codes:
    """Return the measured longitude that lies a full circle from each of some others, or -1."""
    known = _as_degrees(measured)
    order = np.flatnonzero(np.isfinite(known))
    matches = np.full(len(other), -1)
    if not len(order):
        return matches
    order = order[known[order].argsort()]
    known = known[order]
    tolerance = min(_ROUNDING, np.diff(known).min(initial=np.inf) / 100)
    degrees = _as_degrees(other)
    for turned in (degrees - FULL_CIRCLE, degrees + FULL_CIRCLE):
        nearest = known.searchsorted(turned - tolerance).clip(max=len(known) - 1)
        matches = np.where(abs(known[nearest] - turned) <= tolerance, order[nearest], matches)
    return matches


def _as_degrees(values: Array) -> Floats:
    """Return labels as numbers, with NaN for those that are none."""
    if values.dtype.kind in "if":
        return values.astype(float)
    texts = map(str, values.tolist())
    return np.array([float(text) if NUMBER.fullmatch(text) else np.nan for text in texts])
