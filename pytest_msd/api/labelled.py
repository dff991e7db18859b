"""xarray objects as callers pass them, laid on the cells of the measurements."""

import math
import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas
import xarray

from pytest_msd.api.values import spread_over_points, to_floats
from pytest_msd.errors import InputError, listing, suggestion
from pytest_msd.grids.alignment import Alignment, read_whole
from pytest_msd.grids.axes import AxisPair, describe_absent_label, spell_coordinates
from pytest_msd.grids.blanks import find_blanks
from pytest_msd.grids.calendars import times_of
from pytest_msd.grids.conventions import decode_dataset
from pytest_msd.grids.fields import MOST_FLAT, Field
from pytest_msd.pairing.matching import XARRAY_POLICY
from pytest_msd.tables.table import Array, Codes, Mask

_PLACE_OR_TIME = re.compile(
    r"time|date|year|season|month|week|day|doy|dayofyear|hour|step|[xyz]|r?(lat|lon)(g?itude)?"
    r"|depth|height|p?lev|level|layer|site|station|(land|grid)?(cell|point)",
    re.IGNORECASE,
)
"""Dimensions that would be averaged away, were they taken for replicates."""
_NO_COORDINATES_NAME = "\0"
"""A name for a variable that none of its coordinates can have."""


class LaidArray(NamedTuple):
    """An array that is yet to be read, and that broadcasts against the points."""

    values: Any
    present: list[Mask]
    """For each axis of which it lacks some labels, those that it has."""
    in_memory: bool

    def read(self, name: str) -> Array:
        """Read all of it, if that is within the limit. `name` is the argument that it came as."""
        size = math.prod(self.values.shape)
        if size > MOST_FLAT and not self.in_memory:
            raise InputError(
                f"{name} has {size:,} cells, and here it must be read whole, for which the limit "
                f"is {MOST_FLAT:,}. Reduce it or select a part, or call .load() if it fits."
            )
        return read_whole(self.values)


class Frame:
    """The dimensions and coordinates of the points: the measured ones, if those are labelled.

    Attributes:
        sides: 'measured' and 'simulated', each as a DataArray if it has labels.
        replicates: The measured dimension that holds replicates, if there is one.
        dims: The dimensions of the points.
        shape: Their lengths.
    """

    def __init__(self, simulated: Any, measured: Any) -> None:
        self.sides = {
            "measured": _as_data_array(measured, "measured", _list_dims(simulated)),
            "simulated": _as_data_array(simulated, "simulated", _list_dims(measured)),
        }
        self._labelled = [
            side for side in self.sides.values() if isinstance(side, xarray.DataArray)
        ]
        self._grid = self._labelled[0]
        self.replicates = self._find_replicates()
        self.dims = tuple(dim for dim in self._grid.dims if dim not in self.replicates)
        self.shape = tuple(self._grid.sizes[dim] for dim in self.dims)
        self._alignments: list[Alignment] = []

    @property
    def axes(self) -> list["_AxisNames"]:
        """What each position of each axis is called."""
        return [_AxisNames(self._grid, dim) for dim in (*self.dims, *self.replicates)]

    def lay(self, values: Any, name: str) -> LaidArray | None:
        """Pair a DataArray, or the coordinate of that name, with the points. None for any other."""
        if isinstance(values, str):
            values = self._find_coordinate(values, name)
        elif name not in self.sides:
            values = _as_data_array(values, name, self.dims)
        if not isinstance(values, xarray.DataArray):
            return None
        field = Field(values.variable, name, find_blanks(values.variable))
        if values is self._grid:
            unread = field.arranged((*self.dims, *self.replicates), {})
            return LaidArray(unread, [], field.in_memory)
        alignment = self._align(values, name)
        self._alignments.append(alignment)
        return LaidArray(alignment.lay(field), alignment.present, field.in_memory)

    def explain_absence(self, place: int) -> str | None:
        """Say which label of the point at a flat index one of the laid arrays lacks, if any."""
        index = np.unravel_index(place, self.shape)
        for alignment in self._alignments:
            reason = alignment.explain_absence(index)
            if reason:
                return f"{alignment.origin} {reason}."
        return None

    def _align(self, values: Any, name: str) -> Alignment:
        alignment = Alignment(name, len(self.dims), XARRAY_POLICY)
        for dim in values.dims:
            self._pair_dimension(alignment, values, dim)
        differing = alignment.find_differing_coordinate(
            _coordinates_of(self._grid, "measured"), _coordinates_of(values, name)
        )
        if differing is not None:
            raise InputError(
                f"the coordinate {differing!r} differs between {name} and measured. Nothing is "
                "regridded, so put both on one grid first."
            )
        return alignment

    def _pair_dimension(self, alignment: Alignment, values: Any, dim: Hashable) -> None:
        name = alignment.origin
        axis = self.dims.index(dim) if dim in self.dims else None
        key = self._find_key(values, dim)
        if key is None:
            size = values.sizes[dim]
            if axis is None and size != 1:
                raise self._other_dimensions(values, name)
            if axis is not None and size != self.shape[axis]:
                raise InputError(
                    f"{dim!r} has length {size} in {name} and {self.shape[axis]} in measured, "
                    "and no coordinate that they share. Give both one, to pair them by."
                )
            alignment.pair_by_position(dim, axis)
            return

        labels = AxisPair(str(key), self._grid[key].values.ravel(), values[key].values)
        if axis is not None and _are_identical(labels.measured, labels.other):
            alignment.pair_in_order(dim, axis, labels)
            return
        labels = _read_text_as_keys(labels)
        has_every_label = alignment.pair_by_label(dim, axis, labels)
        if axis is None and not has_every_label:
            raise InputError(f"{name} {describe_absent_label(labels, 0)}.")

    def _find_coordinate(self, text: str, name: str) -> Any:
        """Return the coordinate that an argument names, or a part of one such as 'time.season'."""
        for side in self._labelled:
            try:
                return side[text]
            except (KeyError, AttributeError):
                continue
        known = [str(coordinate) for side in self._labelled for coordinate in side.coords]
        raise InputError(f"{name}: there is no coordinate {text!r}. {suggestion(text, known)}")

    def _find_key(self, values: Any, dim: Hashable) -> Hashable | None:
        """Return the coordinate that labels a dimension on both sides: its own, or else names."""
        measured_dims = (dim,) if dim in self.dims else ()
        shared: list[Hashable] = [
            key
            for key in values.coords
            if key in self._grid.coords
            and values[key].dims == (dim,)
            and self._grid[key].dims == measured_dims
        ]
        if dim in shared:
            return dim
        size = values.sizes[dim]
        unique = [key for key in shared if len(set(spell_coordinates(values[key].values))) == size]
        # Names and numbers identify a station better than its latitude does.
        return min(unique, key=lambda key: values[key].dtype.kind == "f", default=None)

    def _find_replicates(self) -> tuple[Hashable, ...]:
        """Return the measured dimension that the output lacks. Places and times are no repeats."""
        simulated = self.sides["simulated"]
        if len(self._labelled) < 2:
            if not hasattr(simulated, "ndim"):
                simulated = to_floats(simulated, "simulated")
            return self._grid.dims[-1:] if simulated.ndim == self._grid.ndim - 1 else ()
        extra = tuple(dim for dim in self._grid.dims if dim not in simulated.dims)
        if len(extra) > 1 or any(map(self._holds_places_or_times, extra)):
            raise self._other_dimensions(simulated, "simulated")
        return extra

    def _holds_places_or_times(self, dim: Hashable) -> bool:
        labels = self._grid[dim].values
        if len(labels) == 1:
            return False
        if labels.dtype.kind == "f" or times_of(labels):
            return True
        return _PLACE_OR_TIME.fullmatch(str(dim)) is not None

    def _other_dimensions(self, values: Any, name: str) -> InputError:
        return InputError(
            f"{name} has the dimensions ({listing(values.dims)}) and the measurements have "
            f"({listing(self._grid.dims)}). Rename those that differ, or select from the extra one."
        )


class _AxisNames:
    """The names of the positions along one dimension, which are spelt only when asked for."""

    def __init__(self, grid: Any, dim: Hashable) -> None:
        self._grid = grid
        self._dim = dim

    def __getitem__(self, positions: Codes) -> list[str]:
        labels = self._grid[self._dim].values[positions]
        return [f"{self._dim}={text}" for text in spell_coordinates(labels)]


def read_labelled(measured: Any, given: dict[str, Any]) -> tuple[Any, dict[str, Any], list[Any]]:
    """Read xarray objects whole, so that they pair with the measurements by position.

    Args:
        measured: The measurements.
        given: 'simulated' and the other arguments, by name.

    Returns:
        The measurements, the other arguments, and the names along each axis.
    """
    frame = Frame(given["simulated"], measured)
    alongside = {name: values for name, values in given.items() if name != "simulated"}
    arrays = {}
    present = {}
    for name, values in (frame.sides | alongside).items():
        laid = frame.lay(values, name)
        if laid is None:
            arrays[name] = values
            continue
        array = _with_standard_dates(laid.read(name), name)
        arrays[name] = array if name == "measured" else np.broadcast_to(array, frame.shape)
        if laid.present:
            present[name] = laid.present
    if present:
        _refuse_absent_points(frame, arrays, present)
    measured = arrays.pop("measured")
    return measured, arrays, frame.axes


def _refuse_absent_points(
    frame: Frame, arrays: dict[str, Any], present: dict[str, list[Mask]]
) -> None:
    """Refuse a measured point whose labels some array lacks, unless its weight is zero."""

    def lacking(name: str) -> Mask:
        absent = np.zeros(frame.shape, bool)
        for mask in present.get(name, ()):
            absent |= ~mask
        return absent

    is_measured = ~np.isnan(to_floats(arrays["measured"], "measured"))
    needed = is_measured.reshape(*frame.shape, -1).any(axis=-1)
    if "weights" in arrays:
        weights = spread_over_points(arrays["weights"], frame.shape, "weights")
        needed &= (to_floats(weights, "weights") != 0) | lacking("weights")
    lost = needed & np.any([lacking(name) for name in present], axis=0)
    if lost.any():
        raise InputError(frame.explain_absence(int(lost.argmax())))


def _with_standard_dates(array: Array, name: str) -> Array:
    """Return times of any calendar as datetime64, and other values as they are."""
    times = times_of(array)
    if times is None:
        return array
    if not times.standard.all():
        raise InputError(f"{name} has dates such as 30 February. Convert its calendar.")
    return times.dates()


def _read_text_as_keys(labels: AxisPair) -> AxisPair:
    """Read a coordinate of text as a case would, so that it may spell dates or integers."""
    sides = [labels.measured, labels.other]
    is_text = [side.dtype.kind in "OSUT" and not times_of(side[:1]) for side in sides]
    if not any(is_text):
        return labels
    # It brings in the readers of tables, which other coordinates have no use for.
    from pytest_msd.api.indexes import read_keys

    texts = [spell_coordinates(side) for side in sides]
    for position, column in enumerate(read_keys(labels.name, *texts)):
        if is_text[position] and column.codes.min() >= 0:
            sides[position] = column.values[column.codes]
    return AxisPair(labels.name, *sides)


def _coordinates_of(array: Any, origin: str) -> dict[Hashable, Field]:
    return {name: Field(variable, origin) for name, variable in array.coords.variables.items()}


def _are_identical(one: Array, other: Array) -> bool:
    # Dates of two calendars refuse to be compared.
    return type(one[0]) is type(other[0]) and np.array_equal(one, other)


def _as_data_array(values: Any, name: str, dims: Sequence[Hashable]) -> Any:
    """Return what has labels as a decoded DataArray, and anything else as it is.

    A Series whose index has no name takes it from `dims`, if the other side has only one.
    """
    if isinstance(values, xarray.Dataset):
        example = next(iter(values.data_vars), "name")
        raise InputError(f"{name} is a Dataset. Pass one of its variables: {name}[{example!r}].")
    if isinstance(values, pandas.Series | pandas.DataFrame) and _has_labels(values):
        if values.index.nlevels > 1 and values.index.has_duplicates:
            raise InputError(f"{name} has a label twice. Index it by the full key.")
        if values.ndim == len(dims) == 1 and values.index.names == [None]:
            values = values.rename_axis(dims[0])
        values = xarray.DataArray(values).unstack()
    if not isinstance(values, xarray.DataArray):
        return values
    if not values.size:
        raise InputError(f"there is nothing to compare: {name} is empty.")
    dataset = values.to_dataset(name=_NO_COORDINATES_NAME)
    decoded_dataset = decode_dataset(dataset, name)
    return values if decoded_dataset is dataset else decoded_dataset[_NO_COORDINATES_NAME]


def _has_labels(values: Any) -> bool:
    """Tell whether a pandas object has an index other than the one that merely counts."""
    return not all(map(_merely_counts, values.axes))


def _merely_counts(index: Any) -> bool:
    # pandas 3 holds any evenly spaced integers, such as years, as a range.
    is_from_zero = isinstance(index, pandas.RangeIndex) and (index.start, index.step) == (0, 1)
    return is_from_zero and index.name is None


def _list_dims(values: Any) -> tuple[Hashable, ...]:
    return values.dims if isinstance(values, xarray.DataArray) else ()
