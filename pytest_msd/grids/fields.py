"""One variable of a grid, which is read a block at a time and in any order of its cells."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.grids.dask import compute_if_lazy
from pytest_msd.tables.table import Array, Codes

MOST_FLAT = 20_000_000
"""The most cells that are taken into memory at once."""
_UNWRITTEN = {
    "i2": -32767,
    "u2": 65535,
    "i4": -2147483647,
    "f4": 15 * 2.0**119,
    "f8": 15 * 2.0**119,
}
"""What NetCDF leaves in a cell that was never written, unless the variable names its own value."""


class Blanks(NamedTuple):
    """What stands for no value, beyond the fill values that xarray has already masked."""

    codes: tuple[float, ...] = ()
    low: float = -np.inf
    high: float = np.inf

    @np.errstate(over="ignore")
    def __call__(self, values: Array) -> Array:
        tests = [values == code for code in self.codes]
        if self[1:] != (-np.inf, np.inf):
            tests += [values < self.low, values > self.high]
        for test in tests:
            values = np.where(test, np.nan, values) if test.any() else values
        return values


class Field:
    """An xarray Variable, with what messages call it."""

    def __init__(self, variable: Any, origin: str, blanks: Blanks | None = None) -> None:
        self.variable, self.origin = variable, origin
        self.dims: tuple[Hashable, ...] = variable.dims
        self.size: int = variable.size
        self.kind: str = variable.dtype.kind
        self.blanks = blanks or Blanks()

    @property
    def in_memory(self) -> bool:
        """Whether reading it again costs nothing."""
        return bool(self.variable._in_memory)

    def whole(self) -> Array:
        """Read all of it, if that is within the limit."""
        if self.size > MOST_FLAT and not self.in_memory:
            raise InputError(
                f"{self.origin} has {self.size:,} cells, and here it must be read whole, for which "
                f"the limit is {MOST_FLAT:,}. Give it fewer dimensions, or select a part."
            )
        return self.block(self.dims, (slice(None),) * len(self.dims))

    def block(self, order: Sequence[Hashable], slices: tuple[slice, ...]) -> Array:
        """Read one block of what `arranged` gives."""
        with self._explained():
            return np.asarray(compute_if_lazy(self.arranged(order, {})[slices]))

    def arranged(self, order: Sequence[Hashable], picks: Mapping[Hashable, Codes]) -> Any:
        """Return, unread, some positions of each dimension, with the dimensions in a new order.

        One that it lacks gets length 1. Of one that `order` lacks, the first position is taken.
        """
        variable = self.variable
        picks = {d: picks[d] if d in picks else np.arange(n) for d, n in variable.sizes.items()}
        view = View(self, tuple(order), picks)
        if variable.chunks is None:
            return view
        data = variable.data
        for axis, dim in enumerate(self.dims):
            data = data[(slice(None),) * axis + (_as_slice(picks[dim]),)]
        data = view.turned(data)
        return data if self.blanks == Blanks() else data.map_blocks(self.blanks, dtype=data.dtype)

    def read(self, index: tuple[Any, ...]) -> Array:
        """Read the cells at an index of each dimension."""
        with self._explained():
            return np.asarray(self.variable[index].values)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"{self.origin} has a chunk that cannot be read ({error}), so nothing was scored. "
                "If its file is damaged, copy or write it again."
            ) from None


def blanks_of(variable: Any, missing: Sequence[float] = (), as_stored: bool = False) -> Blanks:
    """Return a variable's own codes for no value, with the user's.

    Its valid range counts only if it is `as_stored`, since attributes outlive a change of units.
    """
    attrs, encoding, codes = variable.attrs, variable.encoding, tuple(missing)
    if variable.dtype.kind not in "fiu":
        return Blanks()
    stored = np.dtype(encoding.get("dtype", variable.dtype))
    step, origin = encoding.get("scale_factor", 1), encoding.get("add_offset", 0)
    unmasked = list(_mistyped(encoding, stored))
    unwritten = _UNWRITTEN.get(stored.str[1:])
    if unwritten and "source" in encoding and "_FillValue" not in encoding:
        unmasked.append(unwritten)
    with np.errstate(all="ignore"):
        as_read = np.array(unmasked, variable.dtype if variable.dtype.kind == "f" else float)
        codes += tuple((as_read * step + origin).tolist())
    stated = attrs.get("valid_range", (attrs.get("valid_min"), attrs.get("valid_max")))
    bounds = [-np.inf, np.inf]
    for side, bound in enumerate(stated if as_stored and np.shape(stated) == (2,) else ()):
        if (kind := np.asarray(bound).dtype.kind) in "iuf" and "_Unsigned" not in encoding:
            packed = kind != "f" and stored.kind != "f"
            # Half a step of room keeps the rounding of unpacking from hiding an end value.
            bounds[side] = (float(bound) + side - 0.5) * step + origin if packed else bound
    return Blanks(codes, *sorted(map(float, bounds)))


class View:
    """A field that reads only the block that it is sliced for."""

    def __init__(
        self,
        field: Field,
        dims: tuple[Hashable, ...],
        picks: dict[Hashable, Codes],
    ) -> None:
        self.field, self.dims, self.picks = field, dims, picks
        self.shape = tuple(len(picks[dim]) if dim in picks else 1 for dim in dims)
        self.ndim, self.dtype = len(dims), field.variable.dtype
        self._axes = [dims.index(dim) for dim in field.dims if dim in dims]
        self.order = [*(axis for axis in range(self.ndim) if axis not in self._axes), *self._axes]
        stored = {} if field.in_memory else field.variable.encoding.get("preferred_chunks", {})
        self.tile = tuple(int(np.max(stored.get(dim, 1))) for dim in dims)

    def __getitem__(self, slices: tuple[slice, ...]) -> Array:
        wanted = dict(zip(self.dims, slices, strict=True))
        outer: list[Any] = []
        inner: list[Any] = []
        for dim, picks in self.picks.items():
            own = picks[wanted.get(dim, slice(1))]
            low, high = (int(own.min()), int(own.max()) + 1) if len(own) else (0, 0)
            # A file gives one stretch far more quickly than scattered or backward positions.
            stretch = high - low <= (4096 if dim == self.field.dims[-1] else 0) + 2 * len(own)
            outer.append(slice(low, high) if stretch else own)
            inner.append(_as_slice(own - low) if stretch else slice(None))
        values = self.field.read(tuple(outer))
        for axis, index in enumerate(inner):
            values = values[(slice(None),) * axis + (index,)]
        return self.field.blanks(self.turned(values))

    def turned(self, values: Any) -> Any:
        """Take an array from the field's dimensions to those of the view."""
        own = [slice(None) if dim in self.dims else 0 for dim in self.field.dims]
        values = values[(*[None] * (self.ndim - len(self._axes)), *own, ...)]
        return values.transpose(np.argsort(self.order).tolist())


def _mistyped(encoding: Mapping[str, Any], stored: np.dtype[Any]) -> Iterator[float]:
    """Yield what xarray leaves unmasked, since `missing_value` is of another type than the values.

    The double 1e20 is not the float 1e20, and the text '-9999' is no number at all.
    """
    for code in np.ravel(encoding.get("missing_value", ())):
        if code is not None and code.dtype != stored:
            with suppress(ValueError):
                yield float(code.astype(str))


def _as_slice(picks: Codes) -> slice | Codes:
    """Return evenly spaced positions as a slice, which copies nothing."""
    step = int(picks[1] - picks[0]) if len(picks) > 1 else 1
    if not len(picks) or not step or (np.diff(picks) != step).any():
        return picks
    stop = int(picks[-1]) + (1 if step > 0 else -1)
    return slice(int(picks[0]), stop if stop >= 0 else None, step)
