"""The sample of a large grid that its baseline keeps. It takes a reading of its own."""

from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from pytest_msd.grids.chunks import Layers, Shape, fill_masked, intersect_masks, reduce_chunks
from pytest_msd.grids.tally import Job
from pytest_msd.pairing.hashing import mark_drawn
from pytest_msd.tables.table import Array, Codes, Floats


class DrawnCells(NamedTuple):
    """Some matched cells: their flat indices, and their values before any transform."""

    places: Codes
    simulated: Floats
    measured: Floats
    weights: Floats


def draw_cells(job: Job, layers: Layers, share: float) -> DrawnCells:
    """Return about this share of the matched cells, chosen by their keys as rows would be."""
    pieces = reduce_chunks(partial(_draw_from_piece, job, share), add, layers, "Sampling")
    return DrawnCells(*(np.concatenate(column) for column in zip(*pieces, strict=True)))


@np.errstate(all="ignore")
def _draw_from_piece(job: Job, share: float, layers: Layers, start: Shape) -> list[DrawnCells]:
    shape = layers["measured"][0].shape
    hashes = np.ones(shape, np.uint64)
    for of_axis in layers["hashes"]:
        hashes *= of_axis
    index = mark_drawn(hashes, share).nonzero()

    def take(layer: Array) -> Array:
        return np.asarray(np.broadcast_to(fill_masked(layer), shape)[index])

    measured = take(layers["measured"][0]).astype(float)
    simulated = job.conversion.apply(take(layers["simulated"][0]).astype(float))
    weights = np.ones(len(measured))
    if layers.get("weights"):
        weights = take(layers["weights"][0]).astype(float)
    masks = [take(mask) for mask in (*layers["kept"], *layers["present"])]
    is_matched = intersect_masks(
        [~np.isnan(measured), abs(simulated) < job.largest, weights > 0, *masks]
    )
    in_grid = tuple(positions + first for positions, first in zip(index, start, strict=True))
    places = np.ravel_multi_index(in_grid, job.shape)
    columns: tuple[Array, ...] = (places, simulated, measured, weights)
    return [DrawnCells(*(column[is_matched] for column in columns))]
