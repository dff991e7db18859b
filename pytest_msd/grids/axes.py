"""Pairing two grids by their coordinates, one axis at a time. Nothing is regridded."""

from typing import Any, NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.grids.calendars import DAY, times_of
from pytest_msd.pairing.matching import Matcher, find
from pytest_msd.tables.cells import objects, text_of
from pytest_msd.tables.labels import label_texts, number_values
from pytest_msd.tables.table import Array, Codes, Labels, Mask

_SINGLE = 4 * float(np.finfo(np.float32).eps)


class Match(NamedTuple):
    """Where another grid has each of the measured labels of one axis."""

    picks: Codes
    """For a label that it lacks, a position nearby, which keeps the reading in one stretch."""
    present: Mask


def spelt(values: Array) -> list[str]:
    """Return coordinates as they are printed."""
    if times := times_of(values):
        return times.texts()
    if values.dtype.kind == "f":
        # By way of text, a float32 0.1 prints as 0.1.
        return label_texts(Labels(np.empty(0, np.intp), values.astype(str).astype(float)))
    return [text_of(value).strip() for value in values.tolist()]


def match_axis(name: str, measured: Array, other: Array, origin: str) -> Match:
    """Find each measured label among another grid's, which may not have it twice."""
    codes, size = _measured_codes(measured, other)
    if len(codes[0]) > size:
        twice = spelt(measured[np.bincount(codes[0])[codes[0]].argmax() :][:1])[0]
        raise InputError(f"{name}={twice} is measured twice. Keep one, or give their mean.")
    (rows,) = (codes[1] >= 0).nonzero()
    counts = np.bincount(codes[1][rows], minlength=size)
    if counts.max(initial=0) > 1:
        first, second = spelt(other[codes[1] == counts.argmax()][:2])
        daily = f" ({first} and {second}). For daily measurements, give one value a day."
        label = spelt(measured[codes[0] == counts.argmax()])[0]
        advice = daily if first != second and times_of(other[:1]) else ". Keep one of them."
        raise InputError(f"{origin} has {name}={label} twice{advice}")
    position = np.full(size, -1)
    position[codes[1][rows]] = rows
    picks = position[codes[0]]
    present = picks >= 0
    last = np.maximum.accumulate(np.where(present, np.arange(len(picks)), present.argmax()))
    return Match(picks[last].clip(min=0), present)


def lacking(name: str, measured: Array, other: Array, at: int) -> str:
    """Say that a grid lacks the measured label at a position, and what it has instead."""
    text = f"has no {name}={spelt(measured[at : at + 1])[0]}"
    wanted, own = _numbers(measured), _numbers(other)
    if wanted is None or own is None or bool(times_of(measured)) != bool(times_of(other)):
        return f"{text}; its first is {spelt(other[:1])[0]}"
    nearest = int(np.nan_to_num(abs(own - wanted[at]), nan=np.inf).argmin())
    text += f"; its nearest is {spelt(other[nearest : nearest + 1])[0]}"
    if not times_of(other) and np.isclose(abs(own - wanted[at]), 360).any():
        return f"{text}. Give both the same range of longitudes"
    if times_of(other) or not own.min() < wanted[at] < own.max():
        return text
    return f"{text}. Nothing is regridded, so put both on one grid first"


def find_floats(known: Array, values: Array) -> Codes:
    """Find floats among sorted ones, within float32's rounding and a hundredth of their spacing."""
    above = known.searchsorted(values).clip(max=len(known) - 1)
    below = (above - 1).clip(min=0)
    with np.errstate(invalid="ignore"):
        nearest = np.where(abs(known[below] - values) < abs(known[above] - values), below, above)
        gaps = np.diff(known, prepend=-np.inf, append=np.inf)
        rounding = min(_SINGLE * abs(known[np.isfinite(known)]).max(initial=0), 0.25)
        slack = np.fmin(np.fmin(gaps[:-1], gaps[1:]) / 100, rounding)
        return np.where(abs(known[nearest] - values) <= slack[nearest], nearest, -1)


def is_curved(name: object, coordinate: Any) -> bool:
    """Tell a curved grid's latitudes or longitudes. Numbers along its axes are just positions."""
    return coordinate.ndim > 1 and any(part in str(name).lower() for part in ("lat", "lon"))


def same_places(one: Array, other: Array) -> bool:
    """Tell whether two coordinates agree cell by cell, but for float32's rounding."""
    ours, theirs = _numbers(one.ravel()), _numbers(other.ravel())
    if ours is None or theirs is None or times_of(one) or times_of(other):
        return spelt(one.ravel()) == spelt(other.ravel())
    slack = _SINGLE * np.fmax.reduce(abs(ours), initial=0)
    return not (abs(ours - theirs) > slack).any()


def _numbers(values: Array) -> Array | None:
    if times := times_of(values):
        return times.ticks.astype(float)
    return values.astype(float) if values.dtype.kind in "fiu" else None


def _measured_codes(measured: Array, other: Array) -> tuple[tuple[Codes, Codes], int]:
    """Number the distinct measured labels. Return both sides in those numbers, and their count."""
    ours, theirs = times_of(measured), times_of(other)
    kinds = measured.dtype.kind + other.dtype.kind
    if ours and theirs:
        codes, known = number_values(ours.ticks)
        ticks = theirs.ticks
        found = find(known, ticks if (known % DAY).any() else ticks - ticks % DAY)
    elif "f" in kinds and set(kinds) <= set("fiu"):
        codes, known = number_values(measured.astype(float))
        found = find_floats(known, other.astype(float))
    elif kinds == "ii":
        codes, known = number_values(measured)
        found = find(known, other)
    else:
        codes, known = number_values(objects(spelt(measured)))
        matcher = Matcher("", Labels(codes, known))
        found = matcher.codes(Labels(*number_values(objects(spelt(other)))), "")
    return (codes, found), len(known)
