"""Tally one piece of two grids.

A piece comes as layers, which are arrays that broadcast against each other. Their roles are:

    measured, simulated   One array each.
    weights               At most one array.
    kept                  Masks of the cells that the selections leave.
    present               Masks of the cells that the output has.
    weighed               Masks of the cells that the weights have.
    fitted                Masks of the cells that the model was fitted to.
    codes                 For each grouping, each cell's group from 1, or 0 if it is in none.
    hashes                For each axis, an odd number for each label.

Where a role has several masks, a cell must be in all of them.
"""

from collections.abc import Sequence
from math import isfinite, prod
from typing import NamedTuple

import numpy as np

from pytest_msd.grids.chunks import Layers, Shape, fill_masked, intersect_masks
from pytest_msd.grids.tally import (
    MOMENT_COUNT,
    MOST_EXAMPLES,
    Digit,
    Fault,
    Grouped,
    Job,
    ScoredCell,
    Tally,
)
from pytest_msd.pairing.hashing import combine_sums, hash_values, mark_drawn
from pytest_msd.results import Share
from pytest_msd.stats.kernel import Moments, summarise, summarise_groups
from pytest_msd.stats.scales import apply_transform
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Array, Codes, Floats, Mask

# Up to this many groups, a sweep for each is quicker than adding up by group.
_FEW_GROUPS = 12
_NO_MOMENTS = Moments(0, *[0.0] * (MOMENT_COUNT - 1))


class _RemainingCells:
    """The cells of a piece that are still to be scored, and the faults of those that are not.

    Attributes:
        shape: That of the piece.
        size: How many cells remain.
        positions: Their flat indices in the piece, or None while all of them remain.
    """

    def __init__(self, shape: Shape, start: Shape, grid_shape: Shape) -> None:
        self.shape = shape
        self.size = prod(shape)
        self.positions: Codes | None = None
        self.faults: dict[str, Fault] = {}
        self._start = start
        self._grid_shape = grid_shape

    def take(self, layer: Array) -> Array:
        """Return a layer's value at each remaining cell."""
        if layer.shape != self.shape:
            layer = np.broadcast_to(layer, self.shape)
        if self.positions is None:
            return layer.ravel()
        return layer.ravel().take(self.positions)

    def keep(self, is_kept: Mask) -> None:
        """Leave only the marked ones of the remaining cells."""
        if is_kept.all():
            return
        if self.positions is None:
            self.positions = np.flatnonzero(is_kept)
        else:
            self.positions = self.positions[is_kept]
        self.size = len(self.positions)

    def require(self, is_sound: Mask, fault: str, values: Array | None = None) -> None:
        """Leave only the sound cells, and record the others as a fault, with their `values`."""
        if is_sound.all():
            return
        faulty = np.flatnonzero(~is_sound)
        first = faulty[:MOST_EXAMPLES]
        first_values = np.zeros(len(first)) if values is None else values[first]
        examples = zip(self.find_places(first).tolist(), first_values.tolist(), strict=True)
        self.faults[fault] = Fault(len(faulty), list(examples))
        self.keep(is_sound)

    def find_places(self, chosen: Codes) -> Codes:
        """Return the flat index in the whole grid of some of the remaining cells."""
        places = np.zeros((), np.int64)
        for start, size, grid_size in zip(self._start, self.shape, self._grid_shape, strict=True):
            places = np.add.outer(places * grid_size, np.arange(start, start + size))
        return self.take(places).take(chosen)


class _CellValues(NamedTuple):
    """Both sides and the weights of some cells."""

    simulated: Array
    measured: Array
    weights: Array | None

    def summarise(self, centre: float | None) -> Moments:
        if not len(self.measured):
            return _NO_MOMENTS
        return summarise(self.simulated, self.measured, self.weights, centre)

    def take(self, chosen: Codes) -> "_CellValues":
        weights = None if self.weights is None else self.weights.take(chosen)
        return _CellValues(self.simulated.take(chosen), self.measured.take(chosen), weights)


@np.errstate(all="ignore")
def tally_piece(job: Job, layers: Layers, start: Shape) -> Tally:
    """Summarise one piece.

    Args:
        job: What to find.
        layers: The piece of each array, by its role.
        start: The index in the whole grid of the piece's first cell.
    """
    given = _read_values(layers)
    cells = _RemainingCells(given.measured.shape, start, job.shape)

    cells.keep(cells.take(intersect_masks([~np.isnan(given.measured), *layers.get("kept", ())])))
    measured_count = cells.size
    if given.weights is not None and not given.weights.all():
        is_weightless = intersect_masks([given.weights == 0, *layers.get("weighed", ())])
        cells.keep(~cells.take(is_weightless))
    point_count = cells.size
    if job.only_counts:
        given = _CellValues(given.measured, given.measured, None)
    elif layers.get("present"):
        cells.require(cells.take(intersect_masks(layers["present"])), "absent")

    # Any unusable value shows in the sums, so a sound piece is spared the search for one.
    scored = _prepare_values(job, given, cells)
    total = scored.summarise(job.centre)
    weights_are_positive = scored.weights is None or scored.weights.min(initial=1) > 0
    if not (isfinite(total.potential) and weights_are_positive):
        _set_faults_aside(job, given, cells)
        scored = _prepare_values(job, given, cells)
        total = scored.summarise(job.centre)

    # Where every cell was scored, none can be broken.
    not_finite = Share(0, cells.size)
    if job.fingerprint and cells.positions is not None:
        not_finite = _count_not_finite(given.simulated, layers.get("present", ()), cells.shape)

    return Tally(
        points=point_count,
        total=total,
        groups=_summarise_partitions(job, layers, cells, scored, total),
        faults=cells.faults,
        weightless=measured_count - point_count,
        fingerprint=_hash_measurements(given, cells, layers["hashes"]) if job.fingerprint else 0,
        not_finite=not_finite,
        worst=_find_worst(scored, cells, layers.get("fitted", ())) if job.keeps_worst else (),
        sample=_draw_sample(scored, cells, job.sampled_share) if job.sampled_share else (),
    )


def _read_values(layers: Layers) -> _CellValues:
    """Return the values of the whole piece, with NaN for what is masked."""
    weights = None
    if layers.get("weights"):
        weights = fill_masked(layers["weights"][0]).astype(float, copy=False)
    simulated = fill_masked(layers["simulated"][0])
    return _CellValues(simulated, fill_masked(layers["measured"][0]), weights)


def _count_not_finite(simulated: Array, present: Sequence[Mask], shape: Shape) -> Share:
    """Count in all the cells of a piece that the output has, measured or not."""
    is_finite = np.broadcast_to(np.isfinite(simulated), shape)
    if present:
        is_finite = is_finite[np.broadcast_to(intersect_masks(present), shape)]
    return Share(is_finite.size - int(np.count_nonzero(is_finite)), is_finite.size)


def _prepare_values(job: Job, given: _CellValues, cells: _RemainingCells) -> _CellValues:
    """Return the values of the remaining cells, scaled and transformed."""
    return _CellValues(
        simulated=apply_transform(job.transform, job.conversion.apply(cells.take(given.simulated))),
        measured=apply_transform(job.transform, cells.take(given.measured)),
        weights=None if given.weights is None else cells.take(given.weights),
    )


def _set_faults_aside(job: Job, given: _CellValues, cells: _RemainingCells) -> None:
    """Take out each cell that cannot be scored. Each step sees the cells that the last one left."""
    measured = cells.take(given.measured)
    cells.require(abs(measured.astype(float)) < job.largest, "infinite")

    simulated = job.conversion.apply(cells.take(given.simulated))
    cells.require(abs(simulated.astype(float)) < job.largest, "broken")

    if given.weights is not None:
        weights = cells.take(given.weights)
        cells.require((weights > 0) & (weights < job.largest), "weights", weights)

    measured = cells.take(given.measured)
    cells.require(np.isfinite(apply_transform(job.transform, measured)), "measured", measured)

    simulated = job.conversion.apply(cells.take(given.simulated))
    cells.require(np.isfinite(apply_transform(job.transform, simulated)), "simulated", simulated)


def _summarise_partitions(
    job: Job, layers: Layers, cells: _RemainingCells, scored: _CellValues, total: Moments
) -> list[Grouped]:
    """Return the moments by group, for each partition of the job."""
    codes = list(layers.get("codes", ()))
    if layers.get("fitted"):
        codes.append(intersect_masks(layers["fitted"]))

    partitions = []
    for index, digits in enumerate(job.partitions):
        group, numbers = _number_groups(digits, codes)
        centres = _look_up_centres(job, index, numbers)
        if len(numbers) == 1 and centres is None:
            table = np.array([total], float).T
        else:
            table = _tabulate_moments(scored, cells, group, len(numbers), centres)
        has_points = table[0] > 0
        partitions.append(Grouped(numbers[has_points], table[:, has_points]))
    return partitions


def _number_groups(digits: Sequence[Digit], codes: Sequence[Array]) -> tuple[Codes, Codes]:
    """Return a layer of positions among the piece's groups, and the numbers of those groups."""
    crossed = np.zeros((), np.int64)
    for position, base in digits:
        crossed = crossed * base + codes[position]
    group, numbers = number_values(crossed.ravel())
    return group.reshape(crossed.shape), numbers


def _look_up_centres(job: Job, partition: int, numbers: Codes) -> Floats | None:
    """Return the measured mean of some groups, if an earlier reading has found them."""
    if not job.group_centres:
        return None
    known_numbers, means = job.group_centres[partition]
    if not len(known_numbers):
        return None
    # A group that is not known has no points, so any centre will do for it.
    return means.take(known_numbers.searchsorted(numbers), mode="clip")


def _tabulate_moments(
    scored: _CellValues, cells: _RemainingCells, group: Codes, size: int, centres: Floats | None
) -> Floats:
    """Return a column of moments for each of `size` groups. `group` is a layer of them."""
    if size > _FEW_GROUPS:
        moments = summarise_groups(
            scored.simulated, scored.measured, cells.take(group), size, scored.weights, centres
        )
        return np.array(moments)

    # It is compared once for each group, which is quickest with single bytes.
    group_of_cell = cells.take(group.astype(np.uint8))
    table = np.zeros((MOMENT_COUNT, size))
    for index in range(size):
        members = scored.take(np.flatnonzero(group_of_cell == index))
        table[:, index] = members.summarise(None if centres is None else float(centres[index]))
    return table


def _hash_measurements(given: _CellValues, cells: _RemainingCells, hashes: Sequence[Array]) -> int:
    sums = [_hash_layer(given.measured, cells, hashes)]
    if given.weights is not None:
        sums.append(_hash_layer(given.weights, cells, hashes))
    return combine_sums(sums)


def _hash_layer(values: Array, cells: _RemainingCells, hashes: Sequence[Array]) -> int:
    """Sum each remaining value's bits times the hashes of its labels, modulo 2**64."""
    bits = hash_values(cells.take(values))
    if cells.positions is not None:
        of_whole_piece = np.zeros(prod(cells.shape), np.uint64)
        of_whole_piece[cells.positions] = bits
        bits = of_whole_piece
    # Summing away one axis at a time spares forming every cell's product of hashes.
    for of_axis in reversed(hashes):
        bits = np.einsum("ij,j", bits.reshape(-1, of_axis.size), of_axis.ravel())
    return int(bits[0])


def _find_worst(
    scored: _CellValues, cells: _RemainingCells, fitted: Sequence[Mask]
) -> list[ScoredCell]:
    """Return the cells with the largest errors, but none that is exact or was fitted."""
    errors = abs(np.subtract(scored.simulated, scored.measured, dtype=float))
    if fitted:
        errors[cells.take(intersect_masks(fitted))] = 0
    worst = []
    # For so few, searching again is quicker than sorting.
    for _ in range(min(MOST_EXAMPLES, cells.size)):
        largest = errors.argmax()
        if errors[largest] > 0:
            worst.append(largest)
            errors[largest] = 0
    return _list_cells(scored, cells, np.array(worst, np.intp))


def _draw_sample(scored: _CellValues, cells: _RemainingCells, share: float) -> list[ScoredCell]:
    """Return about this share of the cells, scattered as if at random."""
    # Each cell's draw is a hash of its place, so that the sample does not depend on the chunks.
    is_drawn = mark_drawn(cells.find_places(np.arange(cells.size)), share)
    return _list_cells(scored, cells, np.flatnonzero(is_drawn))


def _list_cells(scored: _CellValues, cells: _RemainingCells, chosen: Codes) -> list[ScoredCell]:
    places = cells.find_places(chosen).tolist()
    simulated = scored.simulated[chosen].astype(float).tolist()
    measured = scored.measured[chosen].astype(float).tolist()
    return [ScoredCell(*cell) for cell in zip(places, simulated, measured, strict=True)]
