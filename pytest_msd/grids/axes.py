"""Matching one axis of a grid with the same axis of the measurements, and printing its labels."""

from typing import Literal, NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.grids.calendars import times_of
from pytest_msd.pairing.longitudes import FULL_CIRCLE
from pytest_msd.pairing.matching import FLOAT32_ROUNDING, Matcher, MatchPolicy
from pytest_msd.tables.cells import objects, text_of
from pytest_msd.tables.labels import label_texts, number_values
from pytest_msd.tables.table import Array, Codes, Floats, Labels, Mask
from pytest_msd.text import format_cell

_Kind = Literal["times", "numbers", "text"]


class AxisPair(NamedTuple):
    """One coordinate, as the measurements have it and as another grid does."""

    name: str
    measured: Array
    other: Array
    whole: Array | None = None
    """The measured labels before `where` narrowed them, if it did."""


class AxisMatch(NamedTuple):
    """Where another grid has each of the measured labels of one axis."""

    picks: Codes
    """For a label that it lacks, a position nearby, which keeps the reading in one stretch."""
    present: Mask


def spell_coordinates(values: Array) -> list[str]:
    """Return coordinates as they are printed."""
    times = times_of(values)
    if times:
        return times.texts()
    if values.dtype.kind == "f":
        # By way of text, a float32 0.1 prints as 0.1.
        return label_texts(Labels(np.empty(0, np.intp), values.astype(str).astype(float)))
    return [text_of(value).strip() for value in values.tolist()]


def match_axis(axis: AxisPair, origin: str, policy: MatchPolicy) -> AxisMatch:
    """Find each measured label among those of the grid `origin`. Neither may have it twice."""
    measured_kind, other_kind = _kinds_to_match(axis)
    measured = _as_labels(axis.measured, measured_kind)
    size = len(measured.values)
    if size < len(measured.codes):
        commonest = int(np.bincount(measured.codes)[measured.codes].argmax())
        label = _spell_one(axis.measured, commonest)
        raise InputError(f"{axis.name}={label} is measured twice. Keep one, or give their mean.")

    whole = None if axis.whole is None else _as_labels(axis.whole, measured_kind)
    matcher = Matcher(axis.name, measured, whole, policy)
    other_codes = matcher.codes(_as_labels(axis.other, other_kind), origin)
    matched = np.flatnonzero(other_codes >= 0)
    counts = np.bincount(other_codes[matched], minlength=size)
    if counts.max(initial=0) > 1:
        code = counts.argmax()
        label = _spell_one(axis.measured, int((measured.codes == code).argmax()))
        advice = _advise_on_repeat(axis.other[other_codes == code])
        raise InputError(f"{origin} has {axis.name}={label} twice{advice}")

    position_of_code = np.full(size, -1)
    position_of_code[other_codes[matched]] = matched
    picks = position_of_code[measured.codes]
    present = picks >= 0
    # An absent label borrows the pick of the last present one, or else of the first.
    lenders = np.maximum.accumulate(np.where(present, np.arange(len(picks)), present.argmax()))
    return AxisMatch(picks[lenders].clip(min=0), present)


def describe_absent_label(axis: AxisPair, position: int) -> str:
    """Say that the other grid lacks the measured label at a position, and what it has instead."""
    text = f"has no {axis.name}={_spell_one(axis.measured, position)}"
    kind = _kind_of(axis.other)
    if kind == "text" or kind != _kind_of(axis.measured):
        return f"{text}; its first is {_spell_one(axis.other, 0)}"
    wanted = _as_floats(axis.measured)[position]
    offered = _as_floats(axis.other)
    distances = abs(offered - wanted)
    nearest = int(np.nan_to_num(distances, nan=np.inf).argmin())
    text += f"; its nearest is {_spell_one(axis.other, nearest)}"
    if kind == "times":
        return text
    if np.isclose(distances, FULL_CIRCLE).any():
        return f"{text}. If it is a longitude, call it 'lon' in both"
    if offered.min() < wanted < offered.max():
        return f"{text}. Nothing is regridded, so put both on one grid first"
    return text


def are_same_places(measured: Array, other: Array, are_longitudes: bool = False) -> bool:
    """Tell whether two coordinates agree cell by cell, but for float32's rounding."""
    measured, other = measured.ravel(), other.ravel()
    if _kind_of(measured) != "numbers" or _kind_of(other) != "numbers":
        return spell_coordinates(measured) == spell_coordinates(other)
    measured, other = _as_floats(measured), _as_floats(other)
    tolerance = FLOAT32_ROUNDING * np.fmax.reduce(abs(measured), initial=0)
    if are_longitudes:
        turns = np.round((other - measured) / FULL_CIRCLE)
        other = other - FULL_CIRCLE * turns
        if turns.any():
            tolerance = FLOAT32_ROUNDING * FULL_CIRCLE
    return not (abs(measured - other) > tolerance).any()


def _kind_of(values: Array) -> _Kind:
    if times_of(values[:1]):
        return "times"
    return "numbers" if values.dtype.kind in "fiu" else "text"


def _kinds_to_match(axis: AxisPair) -> tuple[_Kind, _Kind]:
    """Return the kind that each side is taken as. Where they differ, labels go by their text."""
    measured, other = _kind_of(axis.measured), _kind_of(axis.other)
    if measured == other:
        return measured, other
    if measured == "numbers":
        # The matcher reads numbers that are spelt out, and keeps its tolerance for them.
        return "numbers", "text"
    return "text", "text"


def _as_labels(values: Array, kind: _Kind) -> Labels:
    """Return a coordinate as a column of labels, which is what a matcher takes."""
    if kind == "text":
        return Labels(*number_values(objects(spell_coordinates(values))))
    times = times_of(values)
    if times:
        # Ticks are no true dates, but they keep each time's day and hour in any calendar.
        values = times.ticks.astype("datetime64[ms]").astype("datetime64[us]")
    else:
        values = values.astype(float if values.dtype.kind == "f" else np.int64)
    return Labels(*number_values(values))


def _as_floats(values: Array) -> Floats:
    times = times_of(values)
    return (times.ticks if times else values).astype(float)


def _spell_one(values: Array, position: int) -> str:
    return format_cell(spell_coordinates(values[position : position + 1])[0])


def _advise_on_repeat(repeats: Array) -> str:
    """Return the end of the message for labels that all match the same measured one."""
    first, second = spell_coordinates(repeats[:2])
    if first != second and _kind_of(repeats) == "times":
        return f" ({first} and {second}). For daily measurements, give one value a day."
    return ". Keep one of them."
