"""Reduce arrays of any size to one summary, a piece at a time and in a fixed order.

The arrays broadcast against each other. Each is a numpy array, a Dask array, or a stored one that
reads what it is sliced for, and that has `order` (its axes, outermost first) and `tile` (the shape
in which it is stored).
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle, product
from math import prod
from typing import Any, TypeVar

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.grids.dask import compute_if_lazy, is_dask
from pytest_msd.progress import Progress

S = TypeVar("S")
Shape = tuple[int, ...]
Layers = Mapping[str, Sequence[Any]]
"""Arrays by their role."""
Task = Callable[[Layers, Shape], S]
"""Summarises numpy pieces of the arrays, given the index of their first cell."""

PIECE = 1 << 17
"""The cells that are worked on at once. Their copies stay in the processor's cache."""
_READ = 1 << 19
_LARGEST_READ = 1 << 23
_FAN_IN = 16


def shape_of(layers: Layers) -> Shape:
    """Return the shape that the arrays broadcast to."""
    return np.broadcast_shapes(*(array.shape for array in _arrays(layers)))


def reduce_chunks(task: Task[S], merge: Callable[[S, S], S], layers: Layers, what: str) -> S:
    """Run a task on every piece, and merge the results. Dask arrays use the active scheduler."""
    shape, progress = shape_of(layers), Progress()

    def show(share: float) -> None:
        progress.show(f"{what}: {share:.0%} of {prod(shape):,} cells")

    def results(blocks: list[tuple[slice, ...]]) -> Iterator[S]:
        for done, block in enumerate(blocks):
            show(done / len(blocks))
            yield _in_pieces(task, merge, _cut(layers, block), tuple(s.start for s in block))

    try:
        if any(is_dask(array) and array.shape == shape for array in _arrays(layers)):
            return _on_dask(task, merge, layers, show)
        return _merged(merge, results(_blocks(layers)))
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"a chunk could not be read ({error}), so nothing was scored. "
            "If its file is damaged, copy or write it again."
        ) from None
    finally:
        progress.wipe()


def _arrays(layers: Layers) -> list[Any]:
    return [array for arrays in layers.values() for array in arrays]


def _cut(layers: Layers, block: tuple[slice, ...]) -> Layers:
    def part(array: Any) -> Any:
        own = (s if size > 1 else slice(None) for s, size in zip(block, array.shape, strict=True))
        return np.asanyarray(compute_if_lazy(array[tuple(own)]))

    return {role: list(map(part, arrays)) for role, arrays in layers.items()}


def _in_pieces(task: Task[S], merge: Callable[[S, S], S], layers: Layers, start: Shape) -> S:
    # The pieces depend on the shape alone, so that no scheduler can change a digit.
    shape = shape_of(layers)
    results = (
        task(_cut(layers, block), tuple(at + s.start for at, s in zip(start, block, strict=True)))
        for block in _boxes(shape, PIECE, [1] * len(shape), [])
    )
    return _merged(merge, results)


def _merged(merge: Callable[[S, S], S], results: Iterable[S]) -> S:
    """Merge neighbours pairwise, so that rounding grows only with the logarithm of their number."""
    waiting: list[S] = []
    for count, result in enumerate(results, 1):
        waiting.append(result)
        for _ in range((count & -count).bit_length() - 1):
            waiting[-2:] = [merge(*waiting[-2:])]
    while len(waiting) > 1:
        waiting[-2:] = [merge(*waiting[-2:])]
    return waiting[0]


def _blocks(layers: Layers) -> list[tuple[slice, ...]]:
    """Split the shape into the boxes that are read at once, which suit how each array is stored."""
    shape = shape_of(layers)
    whole = [array for array in _arrays(layers) if array.shape == shape and not is_dask(array)]
    tiles = [array.tile for array in whole if not isinstance(array, np.ndarray)]
    box = np.minimum(np.max([(1,) * len(shape), *tiles], axis=0), shape).tolist()
    while prod(box) > _LARGEST_READ:
        longest = box.index(max(box))
        box[longest] = -(-box[longest] // 2)
    return _boxes(shape, _READ, box, list(dict.fromkeys(map(_order, whole))))


def _boxes(
    shape: Shape, cells: int, box: list[int], orders: list[Shape]
) -> list[tuple[slice, ...]]:
    """Grow a box to about this many cells, and tile the shape with it."""
    # Arrays that are stored in different orders take turns to lengthen their own runs.
    for order in cycle(orders or [tuple(range(len(shape)))]):
        short = [axis for axis in order if box[axis] < shape[axis]]
        if not short or (room := cells // prod(box)) < 2:
            break
        axis = short[-1]
        box[axis] = min(box[axis] * (room if len(orders) < 2 else 2), shape[axis])
    spans = (
        [slice(start, start + step) for start in range(0, size, step)]
        for size, step in zip(shape, box, strict=True)
    )
    return list(product(*spans))


def _order(array: Any) -> Shape:
    if isinstance(array, np.ndarray):
        return tuple(sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis])))
    return tuple(array.order)


def _on_dask(
    task: Task[S], merge: Callable[[S, S], S], layers: Layers, show: Callable[[float], None]
) -> S:
    dask, shape = sys.modules["dask"], shape_of(layers)
    from dask import callbacks

    whole = [array for array in _arrays(layers) if is_dask(array) and array.shape == shape]
    finest = max(whole, key=lambda array: array.npartitions).chunks
    chunks = [tuple(filter(None, sizes)) for sizes in finest]

    def chunked(array: Any) -> Any:
        own = tuple(c if size > 1 else (1,) for c, size in zip(chunks, array.shape, strict=True))
        if is_dask(array):
            return array.rechunk(own)
        meta = np.empty((0,) * len(shape), array.dtype)
        return dask.array.from_array(array, own, name=False, asarray=False, meta=meta)

    counts = {role: len(arrays) for role, arrays in layers.items()}
    starts = [np.cumsum((0, *sizes)).tolist() for sizes in chunks]
    summaries = dask.array.map_blocks(
        _OfChunk(partial(_in_pieces, task, merge), counts, starts),
        *map(chunked, _arrays(layers)),
        chunks=tuple((1,) * len(sizes) for sizes in chunks),
        meta=np.empty((0,) * len(shape), object),
    )
    level = summaries.to_delayed().ravel().tolist()
    together = dask.delayed(partial(_merged, merge), name="merge", pure=False)
    while len(level) > 1:
        level = [together(level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)]

    def ran(_key: object, _result: object, _graph: object, state: Any, _worker: object) -> None:
        done = len(state["finished"])
        show(done / (done + sum(len(state[stage]) for stage in ("ready", "waiting", "running"))))

    watch: Any = callbacks.Callback
    with watch(posttask=ran):
        summary: S = compute_if_lazy(level[0])
    return summary


class _OfChunk:
    """What a worker runs on one chunk of each array."""

    def __init__(self, task: Task[Any], counts: dict[str, int], starts: list[list[int]]) -> None:
        self.task, self.counts, self.starts = task, counts, starts

    def __call__(self, *chunks: Any, block_id: Shape = ()) -> Any:
        given = iter(chunks)
        layers = {role: [next(given) for _ in range(n)] for role, n in self.counts.items()}
        start = tuple(own[at] for own, at in zip(self.starts, block_id, strict=True))
        return self.task(layers, start)
