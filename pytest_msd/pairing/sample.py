"""Paired points as they are scored: after `aggregate` and `transform`, in that order."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pytest_msd.cases.case import Transform, Variable
from pytest_msd.errors import InputError, plural
from pytest_msd.pairing.groups import Partition
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.replicates import Measured
from pytest_msd.stats.replicates import Replicates, summarise_replicate_rows
from pytest_msd.stats.scales import TRANSFORMS
from pytest_msd.stats.scores import each_group, score, score_groups
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Array, Codes, Floats, Mask


class DomainError(Exception):
    """Values that the transform cannot take. It fails one variable, not the whole check."""


class Sample:
    """Some measured points of one variable. `source` has them as they were measured."""

    def __init__(
        self,
        measurements: Measurements,
        variable: Variable,
        source: Measured,
        weights: Floats | None,
    ) -> None:
        self.measurements, self.variable, self.source = measurements, variable, source
        self.weights = weights
        self.points = source.points
        """For each scored point, the case's point that it is, or one of those that it combines."""
        self.values, self.owner, self.replicate = source.values, source.owner, source.replicate
        self._combined: Partition | None = None
        if aggregate := measurements.case.aggregate:
            self._combine(measurements.partition(aggregate.by))
        owner = self.owner
        self.values = self._transformed(
            self.values, "measured", lambda row: row if owner is None else int(owner[row])
        )
        self.measured = self.values if owner is None else self.cells.mean

    def only(self, kept: Mask) -> "Sample":
        """Return the sample of some of the source's points."""
        weights = None if self.weights is None else self.weights[kept]
        return Sample(self.measurements, self.variable, self.source.only(kept), weights)

    @cached_property
    def cells(self) -> Replicates:
        """The mean, variance and count of each point's replicates."""
        size = len(self.points)
        if summary := self.source.summary:
            return Replicates(self.values, summary.variance, summary.count)
        if self.owner is None:
            return Replicates(self.values, np.full(size, np.nan), np.ones(size, np.intp))
        return summarise_replicate_rows(self.values, self.owner, size)

    def scored(self, table: Floats, side: str = "simulated") -> Floats:
        """Bring a table of the source's points by members to the points and scale of the score."""
        if self._combined:
            table = np.stack([self.combine(column) for column in table.T], axis=1)
        members = table.shape[1]
        return self._transformed(table, side, lambda cell: cell // members)

    def combine(self, values: Floats, how: str | None = None) -> Floats:
        """Aggregate something that is given for each of the source's points."""
        return self._totals(values, self._combined.codes, how) if self._combined else values

    def key(self, point: int) -> str:
        """Name a scored point."""
        if self._combined:
            return self._combined.labels[point]
        return self.measurements.points.key(int(self.points[point]))

    def constant(self, codes: Array, name: str) -> Array:
        """Return at the scored points what is given for the case's, and is one value in each."""
        own = codes[self.points]
        if self._combined and (odd := own[self._combined.codes] != codes[self.source.points]).any():
            raise InputError(
                f"{self.measurements.case.place('aggregate')}: {name} varies within "
                f"{self.key(int(self._combined.codes[odd.argmax()]))}. Add it to 'by'."
            )
        return own

    def split(self, partition: Partition) -> Partition:
        """Return the groups that hold any of these points."""
        if not self._combined and len(self.points) == len(partition.codes):
            return partition
        codes, used = number_values(self.constant(partition.codes, partition.name))
        return Partition(partition.name, codes, [partition.labels[code] for code in used.tolist()])

    @cached_property
    def partitions(self) -> list[Partition]:
        """The case's groups."""
        return list(map(self.split, self.measurements.partitions))

    def _combine(self, partition: Partition) -> None:
        source = self.source
        codes, used = number_values(partition.codes[source.points])
        self._combined = Partition("", codes, [partition.labels[code] for code in used.tolist()])
        self.points = np.empty(len(used), np.intp)
        self.points[codes] = source.points
        self.values = self.combine(source.means(source.values))
        self.owner = self.replicate = None
        if source.owner is not None and source.replicate is not None:
            # A replicate survives only if it was measured at every point that is combined.
            base = int(source.replicate.max()) + 1
            slots, known = number_values(codes[source.owner] * base + source.replicate)
            if (np.bincount(slots) == np.bincount(codes)[known // base]).all():
                self.values = self._totals(source.values, slots, None)
                self.owner, self.replicate = np.divmod(known, base)

    def _totals(self, values: Floats, codes: Codes, how: str | None) -> Floats:
        aggregate = self.measurements.case.aggregate
        sums = np.bincount(codes, values).astype(np.float64, copy=False)
        return (
            sums if (how or (aggregate and aggregate.how)) == "sum" else sums / np.bincount(codes)
        )

    def _transformed(self, values: Floats, side: str, point_of: Callable[[int], int]) -> Floats:
        if (transform := self.variable.transform) is None:
            return values
        scale = TRANSFORMS[transform.kind]
        with np.errstate(all="ignore"):
            result = scale.apply(values + transform.offset)
        if len(outside := np.flatnonzero(~np.isfinite(result))):
            first = int(outside[0])
            value, least = values.flat[first], values.flat[outside].min()
            key = self.key(point_of(first))
            raise DomainError(outside_domain(transform, side, len(outside), value, key, least))
        return result


class Scored:
    """An output at a sample's points. `raw` has the source's points by members."""

    def __init__(self, sample: Sample, raw: Floats) -> None:
        self.sample, self.raw = sample, raw
        self.members = sample.scored(raw)
        self.simulated = mean_of_members(self.members)
        self.statistics = score(self.simulated, sample.measured, sample.weights)

    def only(self, kept: Mask) -> "Scored":
        """Return the score of some of the source's points."""
        return self if kept.all() else Scored(self.sample.only(kept), self.raw[kept])

    @cached_property
    def groups(self) -> dict[str, dict[str, float]]:
        """The statistics of every group, by label."""
        sample = self.sample
        groups: dict[str, dict[str, float]] = {}
        for _, codes, labels in sample.partitions:
            columns = score_groups(
                self.simulated, sample.measured, codes, len(labels), sample.weights
            )
            groups.update(zip(labels, each_group(columns), strict=True))
        return groups


def outside_domain(
    transform: Transform, side: str, count: int, value: float, key: str, least: float
) -> str:
    """Describe the values that a transform cannot take, from one of them and from the least."""
    zeros = transform.kind == "log" and least == 0
    return (
        f"{transform.kind} needs values {TRANSFORMS[transform.kind].domain} "
        f"{0 - transform.offset:g}, unlike {plural(count, f'{side} value')}, such as {value:g} at "
        f"{key}" + (". For zeros, give an offset: transform: {log: 0.01}" if zeros else "")
    )


def mean_of_members(table: Floats) -> Floats:
    """Return the one column, or the mean of several."""
    return table[:, 0] if table.shape[1] == 1 else table.mean(axis=1)
