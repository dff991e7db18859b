"""Reduce arrays of any size to one summary, a piece at a time and in a fixed order.

The arrays broadcast against each other. Each is a numpy array, a Dask array, or a stored one that
reads what it is sliced for, and that has `order` (its axes, outermost first) and `tile` (the shape
in which it is stored).

The work is divided twice. A chunk is what is read at once, and suits the storage. A piece is the
part of a chunk that is worked on at once, and suits the processor.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial, reduce
from importlib import import_module
from itertools import cycle, product
from math import ceil, prod
from typing import Any, TypeVar

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.grids.dask import compute_if_lazy, is_dask
from pytest_msd.progress import Progress
from pytest_msd.tables.table import Array, Mask

S = TypeVar("S")
Shape = tuple[int, ...]
Box = tuple[slice, ...]
Layers = Mapping[str, Sequence[Any]]
"""Arrays by their role."""
Task = Callable[[Layers, Shape], S]
"""Summarises numpy pieces of the arrays, given the index of their first cell."""
Merge = Callable[[S, S], S]

PIECE = 1 << 17
"""The cells of a piece. So few that their copies stay in the processor's cache."""
# The cells of a chunk, and the most that it may have in order to cover a tile of a file.
_READ = 1 << 19
_LARGEST_READ = 1 << 23
# How many summaries one Dask task merges.
_FAN_IN = 16


def reduce_chunks(task: Task[S], merge: Merge[S], layers: Layers, activity: str) -> S:
    """Run a task on every piece, and merge the results. Dask arrays use the active scheduler.

    Args:
        task: Summarises one piece.
        merge: Gives the summary of two sets of cells from the summary of each.
        layers: The arrays.
        activity: What the progress line says, such as 'Comparing'.

    Raises:
        InputError: If a chunk cannot be read.
    """
    shape = _broadcast_shape(layers)
    progress = Progress()

    def show(share: float) -> None:
        progress.show(f"{activity}: {share:.0%} of {prod(shape):,} cells")

    try:
        if any(is_dask(array) and array.shape == shape for array in _list_arrays(layers)):
            return _reduce_on_dask(task, merge, layers, show)
        return _merge_pairwise(merge, _summarise_chunks(task, merge, layers, show))
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"a chunk could not be read ({error}), so nothing was scored. "
            "If its file is damaged, copy or write it again."
        ) from None
    finally:
        progress.wipe()


def lay_along_axis(values: Array, axis: int, ndim: int) -> Array:
    """Reshape a row of values so that it broadcasts along one axis of a grid with `ndim` axes."""
    shape = [1] * ndim
    shape[axis] = -1
    return values.reshape(shape)


def fill_masked(values: Array) -> Array:
    """Return a plain array, with NaN for whatever is masked."""
    if not isinstance(values, np.ma.MaskedArray):
        return values
    return np.where(values.mask, np.nan, values.data)


def intersect_masks(masks: Sequence[Mask]) -> Mask:
    """Mark the cells that are in all of one or more masks, which broadcast against each other."""
    return reduce(np.logical_and, masks)


def _list_arrays(layers: Layers) -> list[Any]:
    return [array for arrays in layers.values() for array in arrays]


def _broadcast_shape(layers: Layers) -> Shape:
    return np.broadcast_shapes(*(array.shape for array in _list_arrays(layers)))


def _summarise_chunks(
    task: Task[S], merge: Merge[S], layers: Layers, show: Callable[[float], None]
) -> Iterator[S]:
    chunks = _plan_chunks(layers)
    for done, box in enumerate(chunks):
        show(done / len(chunks))
        start = tuple(span.start for span in box)
        yield _summarise_chunk(task, merge, _read_layers(layers, box), start)


def _summarise_chunk(task: Task[S], merge: Merge[S], layers: Layers, start: Shape) -> S:
    def summarise_piece(box: Box) -> S:
        piece_start = tuple(first + span.start for first, span in zip(start, box, strict=True))
        return task(_read_layers(layers, box), piece_start)

    # The pieces depend on the shape alone, so that no scheduler can change a digit.
    shape = _broadcast_shape(layers)
    piece_shape = _grow_box([1] * len(shape), shape, PIECE, [])
    return _merge_pairwise(merge, map(summarise_piece, _cover(shape, piece_shape)))


def _read_layers(layers: Layers, box: Box) -> Layers:
    return {role: [_read_box(array, box) for array in arrays] for role, arrays in layers.items()}


def _read_box(array: Any, box: Box) -> Array:
    # An axis of length 1 is broadcast, so its one position belongs to every box.
    spans = (span if size > 1 else slice(None) for span, size in zip(box, array.shape, strict=True))
    values: Array = np.asanyarray(compute_if_lazy(array[tuple(spans)]))
    return values


def _merge_pairwise(merge: Merge[S], summaries: Iterable[S]) -> S:
    """Merge neighbours pairwise, so that rounding grows only with the logarithm of their number."""
    # Each entry is a summary, with how many of the given ones it covers.
    waiting: list[tuple[int, S]] = []
    for summary in summaries:
        count = 1
        merged = summary
        while waiting and waiting[-1][0] == count:
            _, earlier = waiting.pop()
            merged = merge(earlier, merged)
            count *= 2
        waiting.append((count, merged))

    _, merged = waiting.pop()
    for _, earlier in reversed(waiting):
        merged = merge(earlier, merged)
    return merged


def _plan_chunks(layers: Layers) -> list[Box]:
    """Split the grid into the boxes that are read at once, to suit how each array is stored."""
    shape = _broadcast_shape(layers)
    full = [array for array in _list_arrays(layers) if array.shape == shape and not is_dask(array)]

    # A file unpacks a whole tile to give any cell of it, so start from a box that covers a tile.
    tiles = [array.tile for array in full if not isinstance(array, np.ndarray)]
    largest_tile = np.max([(1,) * len(shape), *tiles], axis=0)
    box = np.minimum(largest_tile, shape).tolist()
    while prod(box) > _LARGEST_READ:
        longest = box.index(max(box))
        box[longest] = ceil(box[longest] / 2)

    orders = list(dict.fromkeys(_find_storage_order(array) for array in full))
    return _cover(shape, _grow_box(box, shape, _READ, orders))


def _find_storage_order(array: Any) -> Shape:
    """Return an array's axes, from the outermost to the one whose cells lie side by side."""
    if isinstance(array, np.ndarray):
        return tuple(sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis])))
    return tuple(array.order)


def _grow_box(box: list[int], shape: Shape, most_cells: int, orders: list[Shape]) -> list[int]:
    """Lengthen the sides of a box, innermost first, as far as `most_cells` and `shape` allow.

    Arrays that are stored in different `orders` take turns to double their own innermost side.
    """
    box = list(box)
    for order in cycle(orders or [tuple(range(len(shape)))]):
        short_axes = [axis for axis in order if box[axis] < shape[axis]]
        room = most_cells // prod(box)
        if not short_axes or room < 2:
            break
        axis = short_axes[-1]
        factor = 2 if len(orders) > 1 else room
        box[axis] = min(box[axis] * factor, shape[axis])
    return box


def _cover(shape: Shape, box: list[int]) -> list[Box]:
    """Return boxes of one size that together cover a shape."""
    spans_by_axis = [
        [slice(start, start + step) for start in range(0, size, step)]
        for size, step in zip(shape, box, strict=True)
    ]
    return list(product(*spans_by_axis))


def _reduce_on_dask(
    task: Task[S], merge: Merge[S], layers: Layers, show: Callable[[float], None]
) -> S:
    dask = import_module("dask")
    shape = _broadcast_shape(layers)
    arrays = _list_arrays(layers)

    # All arrays take the chunks of the one that has the most, less any that are empty.
    full = [array for array in arrays if is_dask(array) and array.shape == shape]
    finest = max(full, key=lambda array: array.npartitions)
    chunks = [tuple(size for size in sizes if size > 0) for sizes in finest.chunks]

    summaries = dask.array.map_blocks(
        _ChunkTask(partial(_summarise_chunk, task, merge), layers, chunks),
        *(_rechunk(array, chunks) for array in arrays),
        chunks=tuple((1,) * len(sizes) for sizes in chunks),
        meta=np.empty((0,) * len(shape), object),
    )
    level = summaries.to_delayed().ravel().tolist()
    merge_lazily = dask.delayed(partial(_merge_pairwise, merge), name="merge", pure=False)
    while len(level) > 1:
        starts = range(0, len(level), _FAN_IN)
        level = [merge_lazily(level[start : start + _FAN_IN]) for start in starts]

    def report(_key: object, _result: object, _graph: object, state: Any, _worker: object) -> None:
        done = len(state["finished"])
        to_do = len(state["ready"]) + len(state["waiting"]) + len(state["running"])
        show(done / (done + to_do))

    with import_module("dask.callbacks").Callback(posttask=report):
        summary: S = compute_if_lazy(level[0])
    return summary


def _rechunk(array: Any, chunks: list[Shape]) -> Any:
    """Return any array as a Dask array with these chunks, but for the axes that it broadcasts."""
    own_chunks = tuple(
        sizes if length > 1 else (1,) for sizes, length in zip(chunks, array.shape, strict=True)
    )
    if is_dask(array):
        return array.rechunk(own_chunks)
    # Without a name and a `meta`, Dask would read the array to hash it and to learn its type.
    meta = np.empty((0,) * len(chunks), array.dtype)
    from_array = import_module("dask.array").from_array
    return from_array(array, own_chunks, name=False, asarray=False, meta=meta)


class _ChunkTask:
    """What a Dask worker runs. It gives one chunk of each array its role back, for a task."""

    def __init__(self, task: Task[Any], layers: Layers, chunks: list[Shape]) -> None:
        self._task = task
        self._counts = {role: len(arrays) for role, arrays in layers.items()}
        self._starts = [np.cumsum((0, *sizes)).tolist() for sizes in chunks]

    def __call__(self, *arrays: Any, block_id: Shape = ()) -> Any:
        unassigned = iter(arrays)
        layers = {}
        for role, count in self._counts.items():
            layers[role] = [next(unassigned) for _ in range(count)]
        start = tuple(starts[index] for starts, index in zip(self._starts, block_id, strict=True))
        return self._task(layers, start)
