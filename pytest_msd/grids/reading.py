"""The score of two grids: one reading for the statistics, and a second only for what needs it."""

from functools import partial
from math import isclose, isfinite
from operator import add
from typing import Any

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.grids.chunks import Layers, reduce_chunks
from pytest_msd.grids.tally import Job, Tally, filled, merge_tallies, tally
from pytest_msd.stats.kernel import Moments, Value
from pytest_msd.stats.scores import TOO_LARGE, statistics
from pytest_msd.tables.table import Array, Floats

SAMPLE = 20_000
"""About how many cells the figures are drawn from."""


class Reading:
    """Willmott's index needs the measured mean beforehand, so it is absent until `again`."""

    def __init__(self, job: Job, layers: Layers, what: str) -> None:
        self.job, self._layers, self._what = job, layers, what
        self.tally = self._read()

    def again(self, sample: bool = False) -> None:
        """Add Willmott's index, the worst cells, and perhaps a sample for figures."""
        if self.job.explain and (self.job.sampled or not sample):
            return
        first, total = self.tally, self.tally.total
        job = self.job._replace(
            fingerprint=False,
            centre=total.y_pivot + total.y_offset,
            centres=[(g.numbers, g.moments.y_pivot + g.moments.y_offset) for g in first.groups],
            explain=True,
            sampled=min(SAMPLE / total.n, 1.0) if sample else 0.0,
        )
        second = self._read(job)
        was, now = (statistics(side.total) for side in (first, second))
        if not all(isclose(was[name], now[name]) for name in ("n", "msd", "sd_measured")):
            raise InputError("the values have changed since they were scored. Score them again.")
        # The first reading's sums stay, so that asking for more changes no digit of the rest.
        for kept, fresh in zip(first.groups, second.groups, strict=True):
            kept.table[-1] = fresh.table[-1]
        total = total._replace(potential=second.total.potential)
        self.job = job
        self.tally = first._replace(total=total, worst=second.worst, sample=second.sample)

    def statistics(self, moments: Moments) -> dict[str, Value]:
        """Return the statistics of the total, or of groups, that are known so far."""
        with np.errstate(all="ignore"):
            found = statistics(moments)
        if self.job.centre is None:
            del found["willmott_d"]
        return found

    def cells(self, sample: bool) -> tuple[Array, Floats, Floats]:
        """Return the flat indices, simulated and measured values of the worst, and of a sample."""
        self.again(sample)
        chosen = sorted({*self.tally.worst, *(self.tally.sample if sample else ())})
        places, simulated, measured = np.array(chosen, float).reshape(-1, 3).T
        return places.astype(np.int64), simulated, measured

    def _read(self, job: Job | None = None) -> Tally:
        task = partial(tally, job or self.job)
        found = reduce_chunks(task, merge_tallies, self._layers, self._what)
        if not isfinite(found.total.potential + found.total.dd):
            raise InputError(TOO_LARGE)
        return found


def measured_mean(measured: Any) -> float:
    """Return the mean of an array's values that are neither NaN nor masked."""
    total, count = reduce_chunks(_sum, add, {"measured": [measured]}, "Reading").tolist()
    return float(total / max(count, 1))


@np.errstate(all="ignore")
def _sum(layers: Layers, _: object) -> Floats:
    values = filled(layers["measured"][0]).ravel()
    values = values.take((values == values).nonzero()[0])
    return np.array([np.einsum("i->", values, dtype=float), len(values)])


def extremes(values: Any) -> Floats:
    """Return the least and the greatest of an array's values. Any NaN makes both NaN."""
    return reduce_chunks(_extremes, _widest, {"values": [values]}, "Reading")


def _extremes(layers: Layers, _: object) -> Floats:
    values = filled(layers["values"][0])
    return np.array([values.min(), values.max()], float)


def _widest(a: Floats, b: Floats) -> Floats:
    return np.array([np.minimum(a[0], b[0]), np.maximum(a[1], b[1])])


def along(values: Array, axis: int, ndim: int) -> Array:
    """Lay a row of values along one axis of a grid."""
    return values.reshape([-1 if own == axis else 1 for own in range(ndim)])
