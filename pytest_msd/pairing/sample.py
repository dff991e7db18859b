"""Measured points as they are scored: after `aggregate` and `transform`, in that order."""

from collections.abc import Callable
from copy import copy
from functools import cached_property

import numpy as np

from pytest_msd.cases.case import Variable
from pytest_msd.errors import InputError
from pytest_msd.pairing.groups import Partition
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.protocol import DomainError, OutsideDomain
from pytest_msd.pairing.replicates import Measured
from pytest_msd.stats.replicates import Replicates, summarise_replicate_rows
from pytest_msd.stats.scales import TRANSFORMS
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Array, Codes, Floats, Mask
from pytest_msd.text import format_cell


class Sample:
    """Some measured points of one variable, on the scale that is scored.

    `aggregate` combines several of the source's points into one scored point. Without it, the two
    kinds of point are the same.

    Attributes:
        source: The values as they were measured.
        weights: Of each point, if the case has any.
        points: For each scored point, the case's point that it is, or one that it combines.
        values: The scored values, each replicate by itself.
        owner: Each value's scored point. None if every point has one value.
        replicate: Each value's replicate, where those have names.
        measured: The mean at each scored point, which the output is scored against.
    """

    def __init__(
        self,
        measurements: Measurements,
        variable: Variable,
        source: Measured,
        weights: Floats | None,
    ) -> None:
        self.measurements = measurements
        self.case = measurements.case
        self.variable = variable
        self.source = source
        self.weights = weights
        self.points = source.points
        self.values = source.values
        self.owner = source.owner
        self.replicate = source.replicate
        self._combined: Partition | None = None
        if self.case.aggregate:
            self._aggregate(measurements.partition(self.case.aggregate.by))
        self.values = self._transform(self.values, "measured", self._point_of_value)
        self.measured = self.values if self.owner is None else self.replicates.mean

    def only(self, kept: Mask) -> "Sample":
        """Return the sample of some of the source's points."""
        weights = None if self.weights is None else self.weights[kept]
        return Sample(self.measurements, self.variable, self.source.only(kept), weights)

    def with_means(self, means: Floats) -> "Sample":
        """Return the same points, with other values to be scored against."""
        other = copy(self)
        other.measured = means
        return other

    @cached_property
    def replicates(self) -> Replicates:
        """The mean, variance and count of each scored point's replicates."""
        size = len(self.points)
        summary = self.source.summary
        if summary:
            return Replicates(self.values, summary.variance, summary.count)
        if self.owner is None:
            return Replicates(self.values, np.full(size, np.nan), np.ones(size, np.intp))
        return summarise_replicate_rows(self.values, self.owner, size)

    def known_sd(self) -> Floats | None:
        """Return the stated SD of one measurement at each point, on the scale that is scored."""
        error = self.variable.measurement_error
        if error is None:
            return None
        means = self.source.means(self.source.values)
        sd = error.sd * abs(means) if error.relative else np.full(len(means), error.sd)
        transform = self.variable.transform
        if transform is None:
            return sd
        with np.errstate(all="ignore"):
            return sd * TRANSFORMS[transform.kind].slope(means + transform.offset)

    def to_scored_scale(self, table: Floats, side: str = "simulated") -> Floats:
        """Aggregate and transform a table of the source's points by members.

        Args:
            table: The values.
            side: What a message calls them, if they cannot be transformed.
        """
        if self._combined:
            how = self._aggregate_how()
            table = np.stack([self.combine(column, how) for column in table.T], axis=1)
        members = table.shape[1]
        return self._transform(table, side, lambda cell: cell // members)

    def combine(self, values: Floats, how: str) -> Floats:
        """Take the 'mean' or the 'sum' of a value for each source point, over each scored point."""
        if self._combined is None:
            return values
        return _combine_by_code(values, self._combined.codes, how)

    def widen_to_combined(self, chosen: Mask) -> Mask:
        """Mark the source's points that are combined with any of the chosen ones."""
        if self._combined is None:
            return chosen
        return np.isin(self._combined.codes, self._combined.codes[chosen])

    def share_out(self, amounts: Floats, parts: Floats) -> Floats:
        """Divide an amount for each scored point among the source's points that it combines.

        Args:
            amounts: One for each scored point.
            parts: One for each of the source's points, to which its share is in proportion. Where
                they cancel out, the shares are equal.
        """
        if self._combined is None:
            return amounts
        codes = self._combined.codes
        sums = np.bincount(codes, parts)
        have_cancelled = abs(sums) <= 1e-6 * np.bincount(codes, abs(parts))
        parts = np.where(have_cancelled[codes], 1.0, parts)
        return np.asarray(parts * (amounts / np.bincount(codes, parts))[codes])

    def key(self, point: int) -> str:
        """Name a scored point."""
        if self._combined:
            return format_cell(self._combined.labels[point])
        return self.measurements.points.key(int(self.points[point]))

    def at_scored_points(self, values: Array, name: str) -> Array:
        """Take a value for each of the case's points to the scored ones, within which it is fixed.

        Args:
            values: Such as each point's group.
            name: What a message calls them, if they vary within a combined point.
        """
        chosen = values[self.points]
        if self._combined:
            differs = chosen[self._combined.codes] != values[self.source.points]
            if differs.any():
                key = self.key(int(self._combined.codes[differs.argmax()]))
                raise InputError(
                    f"{self.case.place('aggregate')}: {name} varies within {key}. Add it to 'by'."
                )
        return chosen

    def narrow(self, partition: Partition) -> Partition:
        """Take a partition of the case's points to the scored ones, and drop its empty groups."""
        if not self._combined and len(self.points) == len(partition.codes):
            return partition
        return _renumber(partition, self.at_scored_points(partition.codes, partition.name))

    @cached_property
    def partitions(self) -> list[Partition]:
        """The case's groups."""
        return [self.narrow(partition) for partition in self.measurements.partitions]

    def _aggregate_how(self) -> str:
        assert self.case.aggregate is not None
        return self.case.aggregate.how

    def _aggregate(self, partition: Partition) -> None:
        source = self.source
        how = self._aggregate_how()
        self._combined = _renumber(partition, partition.codes[source.points])
        codes = self._combined.codes
        self.points = np.empty(len(self._combined.labels), np.intp)
        self.points[codes] = source.points
        self.values = self.combine(source.means(source.values), how)
        self.owner = None
        self.replicate = None
        if source.owner is None or source.replicate is None:
            return

        # The replicates stay apart only if each was measured at every point that is combined.
        replicates = int(source.replicate.max()) + 1
        slot_of_value, slots = number_values(codes[source.owner] * replicates + source.replicate)
        owner, replicate = np.divmod(slots, replicates)
        if (np.bincount(slot_of_value) == np.bincount(codes)[owner]).all():
            self.values = _combine_by_code(source.values, slot_of_value, how)
            self.owner = owner
            self.replicate = replicate

    def _point_of_value(self, position: int) -> int:
        return position if self.owner is None else int(self.owner[position])

    def _transform(self, values: Floats, side: str, point_of: Callable[[int], int]) -> Floats:
        transform = self.variable.transform
        if transform is None:
            return values
        with np.errstate(all="ignore"):
            transformed = TRANSFORMS[transform.kind].apply(values + transform.offset)
        outside = np.flatnonzero(~np.isfinite(transformed))
        if len(outside):
            first = int(outside[0])
            raise DomainError(
                OutsideDomain(
                    side=side,
                    size=len(outside),
                    first_value=values.flat[first],
                    first_key=self.key(point_of(first)),
                    least_value=values.flat[outside].min(),
                )
            )
        return transformed


def _renumber(partition: Partition, codes: Codes) -> Partition:
    """Return the groups that occur among some of a partition's codes, numbered from 0."""
    renumbered, used = number_values(codes)
    return Partition(partition.name, renumbered, [partition.labels[code] for code in used.tolist()])


def _combine_by_code(values: Floats, codes: Codes, how: str) -> Floats:
    sums = np.bincount(codes, values).astype(np.float64, copy=False)
    return sums if how == "sum" else sums / np.bincount(codes)
