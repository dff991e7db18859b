"""The score of two grids: one reading for the statistics, and a second only for what needs it."""

from functools import partial
from math import isclose, isfinite
from operator import add
from typing import Any

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.grids.chunks import Layers, Shape, fill_masked, reduce_chunks
from pytest_msd.grids.pieces import tally_piece
from pytest_msd.grids.tally import Job, Tally, merge_tallies
from pytest_msd.stats.kernel import Moments, Value
from pytest_msd.stats.scores import TOO_LARGE, statistics
from pytest_msd.tables.table import Array, Floats

# About how many cells the figures are drawn from.
_SAMPLE_SIZE = 20_000
_POTENTIAL_ROW = Moments._fields.index("potential")


class Reading:
    """Two grids and their tally. Making one reads the grids once.

    Willmott's index needs the measured mean beforehand. Unless the job has that, the index is
    absent until `again` has been called.

    Args:
        job: What to find.
        layers: The unread arrays, by the roles that `pieces` describes.
        activity: What the progress line says, such as 'Comparing'.

    Attributes:
        job: That of the latest reading.
        tally: All that is known so far.
    """

    def __init__(self, job: Job, layers: Layers, activity: str) -> None:
        self.job = job
        self._layers = layers
        self._activity = activity
        self.tally = self._read(job)

    def again(self, sample: bool = False) -> None:
        """Add Willmott's index and the worst cells, reading the grids again if those are missing.

        Args:
            sample: Whether to add a sample of the cells too, for figures.

        Raises:
            InputError: If the grids no longer hold the values that were scored.
        """
        lacks_sample = sample and not self.job.sampled_share
        if self.job.keeps_worst and not lacks_sample:
            return
        first = self.tally
        job = self.job._replace(
            fingerprint=False,
            centre=_find_measured_mean(first.total),
            group_centres=[
                (groups.numbers, _find_measured_mean(groups.moments)) for groups in first.groups
            ],
            keeps_worst=True,
            sampled_share=min(_SAMPLE_SIZE / first.total.n, 1.0) if sample else 0.0,
        )
        second = self._read(job)
        _require_same_values(first.total, second.total)

        # The first reading's other sums stay, so that asking for more changes no digit of them.
        for kept, fresh in zip(first.groups, second.groups, strict=True):
            kept.table[_POTENTIAL_ROW] = fresh.table[_POTENTIAL_ROW]
        total = first.total._replace(potential=second.total.potential)
        self.tally = first._replace(total=total, worst=second.worst, sample=second.sample)
        self.job = job

    def statistics(self, moments: Moments) -> dict[str, Value]:
        """Return the statistics that are known so far, from the moments of the total or groups."""
        with np.errstate(all="ignore"):
            known = statistics(moments)
        if self.job.centre is None:
            del known["willmott_d"]
        return known

    def cells(self, sample: bool) -> tuple[Array, Floats, Floats]:
        """Return the worst cells, in the order of their places.

        Args:
            sample: Whether to include a sample of the others.

        Returns:
            Their flat indices, their simulated values and their measured values.
        """
        self.again(sample)
        chosen = set(self.tally.worst)
        if sample:
            chosen.update(self.tally.sample)
        places, simulated, measured = np.array(sorted(chosen), float).reshape(-1, 3).T
        return places.astype(np.int64), simulated, measured

    def _read(self, job: Job) -> Tally:
        task = partial(tally_piece, job)
        tally = reduce_chunks(task, merge_tallies, self._layers, self._activity)
        if not isfinite(tally.total.potential + tally.total.dd):
            raise InputError(TOO_LARGE)
        return tally


def _find_measured_mean(moments: Moments) -> Value:
    return moments.y_pivot + moments.y_offset


def _require_same_values(first: Moments, second: Moments) -> None:
    before = statistics(first)
    after = statistics(second)
    if not all(isclose(before[name], after[name]) for name in ("n", "msd", "sd_measured")):
        raise InputError("the values have changed since they were scored. Score them again.")


def read_mean(values: Any) -> float:
    """Return the mean of an array's values that are neither NaN nor masked, or 0 if none is."""
    total, count = reduce_chunks(_sum_and_count, add, {"values": [values]}, "Reading").tolist()
    return float(total / max(count, 1))


@np.errstate(all="ignore")
def _sum_and_count(layers: Layers, _start: Shape) -> Floats:
    values = fill_masked(layers["values"][0]).ravel()
    values = values.take(np.flatnonzero(~np.isnan(values)))
    return np.array([np.einsum("i->", values, dtype=float), len(values)])


def extremes(values: Any) -> Floats:
    """Return the least and the greatest of an array's values. Any NaN makes both NaN."""
    return reduce_chunks(_find_range, _merge_ranges, {"values": [values]}, "Reading")


def _find_range(layers: Layers, _start: Shape) -> Floats:
    values = fill_masked(layers["values"][0])
    return np.array([values.min(), values.max()], float)


def _merge_ranges(a: Floats, b: Floats) -> Floats:
    return np.array([np.minimum(a[0], b[0]), np.maximum(a[1], b[1])])
