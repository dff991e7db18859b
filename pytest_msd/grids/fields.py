"""One variable of a grid, which is read a block at a time and in any order of its cells."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.grids.blanks import NO_BLANKS, Blanks
from pytest_msd.grids.dask import compute_if_lazy
from pytest_msd.tables.table import Array, Codes

MOST_FLAT = 20_000_000
"""The most cells that are taken into memory at once."""
# Along the innermost dimension, this many unwanted cells cost less to read than to skip.
_CHEAP_CELLS = 4096


class Field:
    """An xarray Variable, with what messages call it.

    Args:
        variable: The Variable, which may be in memory, in a file or on Dask.
        origin: Its name in messages.
        blanks: What stands for no value in it, if anything.
    """

    def __init__(self, variable: Any, origin: str, blanks: Blanks | None = None) -> None:
        self.variable = variable
        self.origin = origin
        self.blanks = NO_BLANKS if blanks is None else blanks
        self.dims: tuple[Hashable, ...] = variable.dims
        self.size: int = variable.size
        self.kind: str = variable.dtype.kind

    @property
    def in_memory(self) -> bool:
        """Whether reading it again costs nothing."""
        return bool(self.variable._in_memory)

    def whole(self) -> Array:
        """Read all of it. Refuse if that would take more than `MOST_FLAT` cells into memory."""
        if self.size > MOST_FLAT and not self.in_memory:
            raise InputError(
                f"{self.origin} has {self.size:,} cells, and here it must be read whole, for which "
                f"the limit is {MOST_FLAT:,}. Give it fewer dimensions, or select a part."
            )
        return self.block(self.dims, (slice(None),) * len(self.dims))

    def block(self, order: Sequence[Hashable], slices: tuple[slice, ...]) -> Array:
        """Read a block, given the order of the dimensions and a slice of each of them."""
        with self._explain_read_errors():
            return np.asarray(compute_if_lazy(self.arranged(order, {})[slices]))

    def arranged(self, order: Sequence[Hashable], picks: Mapping[Hashable, Codes]) -> Any:
        """Return some of the cells, unread, with NaN for the blanks.

        Args:
            order: The dimensions of the result. One that the field lacks gets length 1. Of one of
                the field's that is not here, the first position is taken.
            picks: The positions to take along some dimensions. The others are taken whole.

        Returns:
            A Dask array if the field is one, and otherwise a `View`.
        """
        all_picks = {
            dim: picks[dim] if dim in picks else np.arange(size)
            for dim, size in self.variable.sizes.items()
        }
        view = View(self, tuple(order), all_picks)
        if self.variable.chunks is None:
            return view
        indices = [simplify_to_slice(positions) for positions in all_picks.values()]
        data = view.transpose_from_field(_index_each_axis(self.variable.data, indices))
        if self.blanks == NO_BLANKS:
            return data
        return data.map_blocks(self.blanks.replace_with_nan, dtype=data.dtype)

    def read(self, index: tuple[Any, ...]) -> Array:
        """Read the cells at a slice, or at some positions, of each dimension. Blanks stay."""
        with self._explain_read_errors():
            return np.asarray(self.variable[index].values)

    @contextmanager
    def _explain_read_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"{self.origin} has a chunk that cannot be read ({error}), so nothing was scored. "
                "If its file is damaged, copy or write it again."
            ) from None


class View:
    """Some cells of a field, as an array that reads only the block that it is sliced for.

    Args:
        field: The field.
        dims: The dimensions of the view.
        picks: The positions in the view, for each dimension of the field and in its order.

    Attributes:
        order: The view's axes as they are stored, outermost first.
        tile: The shape of the blocks in which its file is stored.
    """

    def __init__(
        self, field: Field, dims: tuple[Hashable, ...], picks: dict[Hashable, Codes]
    ) -> None:
        self._field = field
        self._dims = dims
        self._picks = picks
        self.shape = tuple(len(picks[dim]) if dim in picks else 1 for dim in dims)
        self.ndim = len(dims)
        self.dtype = field.variable.dtype

        stored_axes = [dims.index(dim) for dim in field.dims if dim in dims]
        self._added_axes = [axis for axis in range(self.ndim) if axis not in stored_axes]
        self.order = self._added_axes + stored_axes
        tile_sizes = {} if field.in_memory else field.variable.encoding.get("preferred_chunks", {})
        self.tile = tuple(int(np.max(tile_sizes.get(dim, 1))) for dim in dims)

    def __getitem__(self, slices: tuple[slice, ...]) -> Array:
        slice_by_dim = dict(zip(self._dims, slices, strict=True))
        to_read = []
        to_keep = []
        for dim, picks in self._picks.items():
            positions = picks[slice_by_dim.get(dim, slice(1))]
            in_field, in_block = _plan_axis(positions, is_innermost=dim == self._field.dims[-1])
            to_read.append(in_field)
            to_keep.append(in_block)
        values = _index_each_axis(self._field.read(tuple(to_read)), to_keep)
        return self._field.blanks.replace_with_nan(self.transpose_from_field(values))

    def transpose_from_field(self, values: Any) -> Any:
        """Take an array from the field's dimensions to those of the view."""
        added = [np.newaxis] * len(self._added_axes)
        stored = [slice(None) if dim in self._dims else 0 for dim in self._field.dims]
        # The ellipsis keeps a single value an array.
        in_stored_order = values[(*added, *stored, ...)]
        return in_stored_order.transpose(np.argsort(self.order).tolist())


def _plan_axis(positions: Codes, is_innermost: bool) -> tuple[slice | Codes, slice | Codes]:
    """Return what to read along an axis to get some positions, and what to keep of that.

    A file gives one stretch far more quickly than scattered or backward positions. So the stretch
    that covers them is read, unless most of it would be wasted.
    """
    if not len(positions):
        return slice(0, 0), positions
    start = int(positions.min())
    stop = int(positions.max()) + 1
    longest_stretch = 2 * len(positions)
    if is_innermost:
        longest_stretch += _CHEAP_CELLS
    if stop - start > longest_stretch:
        return positions, slice(None)
    return slice(start, stop), simplify_to_slice(positions - start)


def _index_each_axis(values: Any, indices: Sequence[slice | Codes]) -> Any:
    """Index one axis after another, since several arrays in one index would be paired up."""
    for axis, index in enumerate(indices):
        values = values[(slice(None),) * axis + (index,)]
    return values


def simplify_to_slice(positions: Codes) -> slice | Codes:
    """Return evenly spaced positions as a slice, which copies nothing, and others as they are."""
    if not len(positions):
        return positions
    step = int(positions[1] - positions[0]) if len(positions) > 1 else 1
    if step == 0 or (np.diff(positions) != step).any():
        return positions
    first = int(positions[0])
    last = int(positions[-1])
    if step > 0:
        return slice(first, last + 1, step)
    # A stop of -1 would count from the end.
    return slice(first, last - 1 if last > 0 else None, step)
