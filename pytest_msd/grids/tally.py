"""All that one reading learns about a piece of two grids, in a form that merges with other pieces.

The roles of the arrays are `measured`, `simulated` and `weights`; `kept`, masks of the cells that
count; `present`, of those that the output has; `weighed`, of those that the weights have; `fitted`,
of those that the model was fitted to; `codes`, which number groups from 1; and `hashes`, an odd
number for each label of each axis.
"""

from collections.abc import Sequence
from functools import reduce
from math import isfinite, prod
from typing import NamedTuple

import numpy as np

from pytest_msd.grids.chunks import Layers, Shape
from pytest_msd.pairing.hashing import combine_sums, hash_values
from pytest_msd.stats.kernel import Moments, merge, summarise, summarise_groups
from pytest_msd.stats.scales import TRANSFORMS
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Array, Codes, Floats, Mask

EXAMPLES = 4
_FEW_GROUPS = 12
"""Up to this many, a sweep for each group is quicker than sorting the cells."""
_SCRAMBLE = 0x9E3779B97F4A7C15
_NOTHING = Moments(0, *[0.0] * 13)


class Grouped(NamedTuple):
    """The groups that have any point, by their sorted numbers."""

    numbers: Codes
    table: Floats
    """The fields of `Moments`, by groups."""

    @property
    def moments(self) -> Moments:
        """The moments, as arrays."""
        return Moments(self.table[0].astype(np.int64), *self.table[1:])


class Fault(NamedTuple):
    """The cells that have one thing wrong with them."""

    size: int
    first: list[tuple[int, float]]
    """The flat index and the value of the first few."""


class Tally(NamedTuple):
    """The summary of some cells."""

    points: int
    """Those that were measured, whether or not they could be scored."""
    total: Moments
    groups: list[Grouped]
    faults: dict[str, Fault]
    """By kind: absent, infinite, broken, weights, measured (its domain) or simulated (likewise)."""
    weightless: int
    """Those that were measured, but are no points since their weight is zero."""
    fingerprint: int = 0
    worst: Sequence[tuple[int, float, float]] = ()
    """Flat index, simulated and measured value, from the largest error down."""
    sample: Sequence[tuple[int, float, float]] = ()


class Job(NamedTuple):
    """What to do with each piece. It travels to the workers."""

    shape: Shape
    partitions: Sequence[Sequence[tuple[int, int]]] = ()
    """The `codes` that each one crosses: their positions, each with one more than its highest.
    After the last of them comes whether a cell was `fitted`."""
    scale: float = 1.0
    transform: tuple[str, float] | None = None
    """Its kind and its offset."""
    largest: float = np.inf
    """From here on a value counts as infinite."""
    fingerprint: bool = False
    centre: float | None = None
    """The measured mean of the whole. Without it, Willmott's sum means nothing."""
    centres: Sequence[tuple[Codes, Floats]] = ()
    explain: bool = False
    """Whether to keep the worst cells, of those that were not `fitted`."""
    sampled: float = 0.0
    """The share of the cells to keep for figures."""


class _Piece:
    """The cells of a piece that are still to be scored."""

    def __init__(self, shape: Shape, start: Shape, whole: Shape) -> None:
        self.shape, self.start, self.whole = shape, start, whole
        self.rows: Codes | None = None
        self.size = prod(shape)
        self.faults: dict[str, Fault] = {}

    def at(self, array: Array) -> Array:
        flat = (array if array.shape == self.shape else np.broadcast_to(array, self.shape)).ravel()
        return flat if self.rows is None else flat.take(self.rows)

    def keep(self, sound: Mask, fault: str = "", values: Array | None = None) -> None:
        if (size := int(np.count_nonzero(sound))) == self.size:
            return
        if fault:
            first = np.flatnonzero(~sound)[:EXAMPLES]
            shown = np.zeros(len(first)) if values is None else values[first]
            examples = list(zip(self.places(first).tolist(), shown.tolist(), strict=True))
            self.faults[fault] = Fault(self.size - size, examples)
        self.rows, self.size = sound.nonzero()[0] if self.rows is None else self.rows[sound], size

    def places(self, chosen: Codes) -> Codes:
        flat = np.zeros((), np.int64)
        for start, size, span in zip(self.start, self.shape, self.whole, strict=True):
            flat = np.add.outer(flat * span, np.arange(start, start + size))
        return self.at(flat).take(chosen)


@np.errstate(all="ignore")
def tally(job: Job, layers: Layers, start: Shape) -> Tally:
    """Summarise one piece."""
    measured, simulated = (filled(layers[role][0]) for role in ("measured", "simulated"))
    weights = [filled(array).astype(float, copy=False) for array in layers.get("weights", ())]
    piece = _Piece(measured.shape, start, job.shape)
    piece.keep(piece.at(reduce(np.logical_and, layers.get("kept", ()), measured == measured)))
    due = piece.size
    if weights and not weights[0].all():
        piece.keep(~piece.at(reduce(np.logical_and, layers.get("weighed", ()), weights[0] == 0)))
    points = piece.size
    if present := layers.get("present"):
        piece.keep(piece.at(reduce(np.logical_and, present)), "absent")

    def scaled() -> Array:
        values = piece.at(simulated)
        return values if job.scale == 1 else np.multiply(values, job.scale, dtype=float)

    def scored() -> tuple[Array, Array, Array | None, Moments]:
        x, y = _transformed(job, scaled()), _transformed(job, piece.at(measured))
        w = piece.at(weights[0]) if weights else None
        return x, y, w, summarise(x, y, w, job.centre) if piece.size else _NOTHING

    x, y, w, total = scored()
    # Sound values need no scan, since any other shows in the sums.
    if not isfinite(total.potential) or (w is not None and not w.min(initial=1) > 0):
        piece.keep(abs(piece.at(measured).astype(float)) < job.largest, "infinite")
        piece.keep(abs(scaled().astype(float)) < job.largest, "broken")
        for w in map(piece.at, weights):
            piece.keep((w > 0) & (w < job.largest), "weights", w)
        for side in ("measured", "simulated"):
            values = scaled() if side == "simulated" else piece.at(measured)
            piece.keep(np.isfinite(_transformed(job, values)), side, values)
        x, y, w, total = scored()
    codes = list(layers.get("codes", ()))
    if fitted := layers.get("fitted"):
        codes.append(reduce(np.logical_and, fitted))
    groups = [
        _grouped(job, at, codes, piece, (x, y, w), total) for at in range(len(job.partitions))
    ]
    result = Tally(points, total, groups, piece.faults, due - points)
    if job.fingerprint:
        hashes = [_hash(piece, values, layers["hashes"]) for values in (measured, *weights)]
        result = result._replace(fingerprint=combine_sums(hashes))
    return _explained(job, layers, piece, x, y, result) if job.explain and piece.size else result


def merge_tallies(a: Tally, b: Tally) -> Tally:
    """Return the summary of two sets of cells together."""
    faults = a.faults | b.faults
    for kind in a.faults.keys() & b.faults.keys():
        one, other = a.faults[kind], b.faults[kind]
        faults[kind] = Fault(one.size + other.size, sorted(one.first + other.first)[:EXAMPLES])
    worst = sorted([*a.worst, *b.worst], key=lambda cell: (-abs(cell[1] - cell[2]), cell[0]))
    return Tally(
        a.points + b.points,
        merge(a.total, b.total) if a.total.n and b.total.n else a.total if a.total.n else b.total,
        list(map(_merge_groups, a.groups, b.groups)),
        faults,
        a.weightless + b.weightless,
        (a.fingerprint + b.fingerprint) % 2**64,
        worst[:EXAMPLES],
        [*a.sample, *b.sample],
    )


def filled(values: Array) -> Array:
    """Return a piece with NaN for what is masked."""
    if not isinstance(values, np.ma.MaskedArray):
        return values
    return np.where(values.mask, np.nan, values.data)


def _transformed(job: Job, values: Array) -> Array:
    if job.transform is None:
        return values
    kind, offset = job.transform
    return TRANSFORMS[kind].apply(np.add(values, offset, dtype=float))


def _grouped(
    job: Job,
    partition: int,
    codes: Sequence[Array],
    piece: _Piece,
    pairs: tuple[Array, Array, Array | None],
    total: Moments,
) -> Grouped:
    crossed = np.zeros((), np.int64)
    for at, span in job.partitions[partition]:
        crossed = crossed * span + codes[at]
    own, numbers = number_values(crossed.ravel())
    (x, y, w), centres = pairs, None
    if job.centres and len(job.centres[partition][0]):
        known, means = job.centres[partition]
        centres = means.take(known.searchsorted(numbers), mode="clip")
    if len(numbers) == 1 and centres is None:
        table = np.array([total], float).T
    elif len(numbers) > _FEW_GROUPS:
        own = piece.at(own.reshape(crossed.shape))
        table = np.array(summarise_groups(x, y, own, len(numbers), w, centres))
    else:
        own = piece.at(own.astype(np.uint8).reshape(crossed.shape))
        table = np.zeros((len(_NOTHING), len(numbers)))
        for group in range(len(numbers)):
            if len(rows := (own == group).nonzero()[0]):
                centre = None if centres is None else float(centres[group])
                weights = None if w is None else w.take(rows)
                table[:, group] = summarise(x.take(rows), y.take(rows), weights, centre)
    return Grouped(numbers[table[0] > 0], table[:, table[0] > 0])


def _merge_groups(a: Grouped, b: Grouped) -> Grouped:
    numbers = np.union1d(a.numbers, b.numbers)
    tables = np.zeros((2, len(_NOTHING), len(numbers)))
    for table, side in zip(tables, (a, b), strict=True):
        table[:, numbers.searchsorted(side.numbers)] = side.table
    return Grouped(numbers, np.array(merge(Moments(*tables[0]), Moments(*tables[1]))))


def _hash(piece: _Piece, values: Array, hashes: Sequence[Array]) -> int:
    """Sum each scored value's bits times the hashes of its labels, which no order can change."""
    bits = hash_values(piece.at(values))
    if piece.rows is not None:
        scored, bits = bits, np.zeros(prod(piece.shape), np.uint64)
        bits[piece.rows] = scored
    for along in reversed(hashes):
        bits = np.einsum("ij,j", bits.reshape(-1, along.size), along.ravel())
    return int(bits[0])


def _explained(job: Job, layers: Layers, piece: _Piece, x: Array, y: Array, result: Tally) -> Tally:
    def cells(chosen: Codes) -> list[tuple[int, float, float]]:
        values = (side[chosen].astype(float).tolist() for side in (x, y))
        return list(zip(piece.places(chosen).tolist(), *values, strict=True))

    error = abs(np.subtract(x, y, dtype=float))
    worst: list[np.intp] = []
    if fitted := layers.get("fitted"):
        error *= ~piece.at(reduce(np.logical_and, fitted))
    while len(worst) < EXAMPLES and error[at := error.argmax()] > 0:
        worst.append(at)
        error[at] = 0
    result = result._replace(worst=cells(np.array(worst, np.intp)))
    if not job.sampled:
        return result
    # Each cell's draw comes from its index, so that the sample does not depend on the chunks.
    draws = piece.places(np.arange(piece.size)).view(np.uint64)
    for _ in range(2):
        draws *= _SCRAMBLE
        draws ^= draws >> 29
    return result._replace(sample=cells(np.flatnonzero(draws >> 32 < job.sampled * 2**32)))
