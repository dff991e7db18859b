"""xarray objects as callers pass them, laid on the cells of the measurements."""

import re
from collections.abc import Hashable, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas
import xarray

from pytest_msd.api.inputs import numbers, spread
from pytest_msd.errors import InputError, listing, suggestion
from pytest_msd.grids.axes import is_curved, lacking, match_axis, same_places, spelt
from pytest_msd.grids.calendars import times_of
from pytest_msd.grids.conventions import decoded
from pytest_msd.grids.dask import compute_if_lazy
from pytest_msd.grids.fields import MOST_FLAT, Field, blanks_of
from pytest_msd.grids.reading import along
from pytest_msd.tables.table import Array, Codes, Mask

_PLACE = re.compile(
    r"time|date|year|season|month|week|day|doy|dayofyear|hour|step|[xyz]|r?(lat|lon)(g?itude)?"
    r"|depth|height|p?lev|level|layer|site|station|(land|grid)?(cell|point)",
    re.IGNORECASE,
)
"""Dimensions that would be averaged away, were they taken for replicates."""


class Laid(NamedTuple):
    """An array that is yet to be read, and that broadcasts against the points."""

    values: Any
    present: list[Mask]
    """For each axis of which it lacks some labels, those that it has."""
    in_memory: bool


class Frame:
    """The dimensions and coordinates of the points: the measured ones, if those are labelled."""

    def __init__(self, simulated: Any, measured: Any) -> None:
        self._sides = {"measured": _array(measured, "measured")}
        self._sides["simulated"] = _array(simulated, "simulated")
        self._labelled = [s for s in self._sides.values() if isinstance(s, xarray.DataArray)]
        self.grid = grid = self._labelled[0]
        self.replicates = self._replicates()
        self.dims = tuple(dim for dim in grid.dims if dim not in self.replicates)
        self.shape = tuple(grid.sizes[dim] for dim in self.dims)
        self._lacks: list[tuple[str, int, Mask, tuple[str, Array, Array]]] = []

    @property
    def axes(self) -> list["_Axis"]:
        """What each position of each axis is called."""
        return [_Axis(self.grid, dim) for dim in (*self.dims, *self.replicates)]

    def side(self, name: str) -> Any:
        """Return 'simulated' or 'measured'."""
        return self._sides[name]

    def lay(self, values: Any, name: str) -> Laid | None:
        """Pair a DataArray, or the coordinate of that name, with the points. None for any other."""
        values = self._named(values, name) if isinstance(values, str) else _array(values, name)
        if not isinstance(values, xarray.DataArray):
            return None
        field = Field(values.variable, name, blanks_of(values.variable))
        if values is self.grid:
            return Laid(field.arranged((*self.dims, *self.replicates), {}), [], field.in_memory)
        picks: dict[Hashable, Codes] = {}
        present, unlabelled = [], set()
        for dim, size in values.sizes.items():
            if key := self._key(values, dim):
                labels = (str(key), self.grid[key].values.ravel(), values[key].values)
                if dim in self.dims and _identical(*labels[1:]):
                    continue
                picks[dim], found = match_axis(*labels, name)
                if dim not in self.dims and not found.all():
                    raise InputError(f"{name} {lacking(*labels, 0)}.")
                if not found.all():
                    present.append(along(found, self.dims.index(dim), len(self.dims)))
                    self._lacks.append((name, self.dims.index(dim), found, labels))
            elif dim not in self.dims and size != 1:
                raise self._other_dimensions(values, name)
            elif dim in self.dims and size != self.grid.sizes[dim]:
                raise InputError(
                    f"{dim!r} has length {size} in {name} and {self.grid.sizes[dim]} in measured, "
                    "and no coordinate that they share. Give both one, to pair them by."
                )
            else:
                unlabelled.add(dim)
        self._require_same_places(values, name, unlabelled, picks, present)
        return Laid(field.arranged(self.dims, picks), present, field.in_memory)

    def lacks(self, point: int) -> str | None:
        """Say which label of a point one of the arrays does not have, if any."""
        index = np.unravel_index(point, self.shape)
        for name, axis, found, labels in self._lacks:
            if not found[index[axis]]:
                return f"{name} {lacking(*labels, int(index[axis]))}."
        return None

    def whole(self, laid: Laid, name: str) -> Array:
        """Read what `lay` gave."""
        if (size := int(np.prod(laid.values.shape))) > MOST_FLAT and not laid.in_memory:
            raise InputError(
                f"{name} has {size:,} cells, and here it must be read whole, for which the limit "
                f"is {MOST_FLAT:,}. Reduce it or select a part, or call .load() if it fits."
            )
        return np.asarray(compute_if_lazy(laid.values[(slice(None),) * laid.values.ndim]))

    def _named(self, text: str, name: str) -> Any:
        for side in self._labelled:
            try:
                return side[text]
            except (KeyError, AttributeError):
                continue
        known = [str(coordinate) for side in self._labelled for coordinate in side.coords]
        raise InputError(f"{name}: there is no coordinate {text!r}. {suggestion(text, known)}")

    def _key(self, values: Any, dim: Hashable) -> Hashable | None:
        """Return the coordinate that labels a dimension on both sides: its own, or else names."""
        own = (dim,) if dim in self.dims else ()
        shared = [
            key
            for key in values.coords
            if key in self.grid.coords and values[key].dims == (dim,) and self.grid[key].dims == own
        ]
        if dim in shared:
            return dim
        unique = [key for key in shared if len(set(spelt(values[key].values))) == values.sizes[dim]]
        return min(unique, key=lambda key: values[key].dtype.kind == "f", default=None)

    def _replicates(self) -> tuple[Hashable, ...]:
        """Return the measured dimension that the output lacks. Places and times are no repeats."""
        if len(self._labelled) < 2:
            plain = self._sides["simulated"]
            plain = plain if hasattr(plain, "ndim") else numbers(plain, "simulated")
            return self.grid.dims[-1:] if plain.ndim == self.grid.ndim - 1 else ()
        simulated = self._labelled[1]
        extra = tuple(dim for dim in self.grid.dims if dim not in simulated.dims)
        labels = self.grid[extra[0]].values if extra else np.arange(1)
        placed = len(labels) > 1 and (
            labels.dtype.kind == "f" or times_of(labels) or _PLACE.fullmatch(str(extra[0]))
        )
        if len(extra) > 1 or placed:
            raise self._other_dimensions(simulated, "simulated")
        return extra

    def _other_dimensions(self, values: Any, name: str) -> InputError:
        return InputError(
            f"{name} has the dimensions ({listing(values.dims)}) and the measurements have "
            f"({listing(self.grid.dims)}). Rename those that differ, or select from the extra one."
        )

    def _require_same_places(
        self,
        values: Any,
        name: str,
        dims: set[Hashable],
        picks: Mapping[Hashable, Codes],
        present: list[Mask],
    ) -> None:
        """Cells that pair by position must agree in coordinates such as a curved grid's."""
        for key in values.coords.keys() & self.grid.coords.keys():
            ours, theirs = self.grid[key].variable, values[key].variable
            counted = is_curved(key, ours) and all(
                values[d].dtype.kind in "iu" for d in theirs.dims
            )
            if (dims.intersection(ours.dims) or (counted and not present)) and set(
                ours.dims
            ) == set(theirs.dims):
                theirs = theirs.isel(picks, missing_dims="ignore").transpose(*ours.dims)
                if not same_places(ours.values, theirs.values):
                    raise InputError(
                        f"the coordinate {key!r} differs between {name} and measured. Nothing is "
                        "regridded, so put both on one grid first."
                    )


class _Axis:
    def __init__(self, grid: Any, dim: Hashable) -> None:
        self._grid, self._dim = grid, dim

    def __getitem__(self, positions: Codes) -> list[str]:
        return [f"{self._dim}={text}" for text in spelt(self._grid[self._dim].values[positions])]


def loaded(measured: Any, given: dict[str, Any]) -> tuple[Any, dict[str, Any], list[Any]]:
    """Return the measurements and the other arrays as numpy's, cell by cell, and the axes."""
    frame = Frame(given["simulated"], measured)
    absent: dict[str, list[Mask]] = {}

    def read(values: Any, name: str) -> Any:
        if (laid := frame.lay(values, name)) is None:
            return values
        array = frame.whole(laid, name)
        absent[name] = [~mask for mask in laid.present]
        if times := times_of(array):
            if not times.standard.all():
                raise InputError(f"{name} has dates such as 30 February. Convert its calendar.")
            array = times.dates()
        return array if name == "measured" else np.broadcast_to(array, frame.shape)

    measured = read(frame.side("measured"), "measured")
    given = {k: read(frame.side(k) if k == "simulated" else v, k) for k, v in given.items()}
    if lacks := [mask for masks in absent.values() for mask in masks]:
        due = (measured == measured).reshape(*frame.shape, -1).any(axis=-1)
        if "weights" in given:
            weights = numbers(spread(given["weights"], frame.shape, "weights"), "weights")
            due &= reduce(np.logical_or, absent.get("weights", ()), weights != 0)
        if (lost := due & reduce(np.logical_or, lacks)).any():
            raise InputError(frame.lacks(int(lost.argmax())))
    return measured, given, frame.axes


def _identical(one: Array, other: Array) -> bool:
    # Dates of two calendars refuse to be compared.
    return type(one[0]) is type(other[0]) and np.array_equal(one, other)


def _array(values: Any, name: str) -> Any:
    if isinstance(values, xarray.Dataset):
        example = next(iter(values.data_vars), "name")
        raise InputError(f"{name} is a Dataset. Pass one of its variables: {name}[{example!r}].")
    if isinstance(values, pandas.Series | pandas.DataFrame) and not all(
        isinstance(axis, pandas.RangeIndex) and axis.name is None for axis in values.axes
    ):
        if values.index.nlevels > 1 and values.index.has_duplicates:
            raise InputError(f"{name} has a label twice. Index it by the full key.")
        values = xarray.DataArray(values).unstack()
    if not isinstance(values, xarray.DataArray):
        return values
    if not values.size:
        raise InputError(f"there is nothing to compare: {name} is empty.")
    dataset = values.to_dataset(name="\0")
    return values if (own := decoded(dataset, name)) is dataset else own["\0"]
