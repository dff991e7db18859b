"""Measured points as they are scored.

Dates count from their origin, then come `aggregate` and `transform`. An output takes the same
steps, after the limits of `censored` and before it is turned towards the measurements by `wrap`.
"""

from collections.abc import Callable
from copy import copy
from functools import cached_property

import numpy as np

from pytest_msd.cases.case import Variable
from pytest_msd.errors import InputError
from pytest_msd.pairing.censoring import excuse_within_limits
from pytest_msd.pairing.combining import (
    mean_by_code,
    measure_moves_past_quantile,
    quantile_by_code,
    sum_by_code,
)
from pytest_msd.pairing.directions import (
    find_mean_directions,
    gather_members,
    gather_replicates,
    turn_towards,
)
from pytest_msd.pairing.events import count_as_late
from pytest_msd.pairing.groups import Partition
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.protocol import DomainError, OutsideDomain
from pytest_msd.pairing.replicates import Measured
from pytest_msd.stats.replicates import Replicates, summarise_replicate_rows
from pytest_msd.stats.scales import TRANSFORMS, apply_transform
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
        if source.day_zero is not None:
            day_zero = source.day_zero if self.owner is None else source.day_zero[self.owner]
            self.values = self.values - day_zero
        if variable.wrap and self.owner is not None:
            self.values = gather_replicates(self.values, self.owner, variable.wrap)
        self._combined: Partition | None = None
        self._quantile: float | None = None
        if self.case.aggregate:
            self._quantile = self.case.aggregate.quantile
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
        """Take a table of the source's points by members to the scale that is scored.

        Args:
            table: The values.
            side: What a message calls them, if they cannot be transformed.
        """
        source = self.source
        table = self.count_never_as_late(table)
        if source.sides is not None:
            table = excuse_within_limits(table, source)
        if source.day_zero is not None:
            table = table - source.day_zero[:, None]
        if self._combined:
            codes = self._combined.codes
            table = np.stack([self._combine(column, codes) for column in table.T], axis=1)
        circle = self.variable.wrap
        if circle:
            table = gather_members(table, circle)
            means = table.mean(axis=1)
            turns = turn_towards(means, self.measured, circle) - means
            return np.asarray(table + turns[:, None])
        members = table.shape[1]
        return self._transform(table, side, lambda cell: cell // members)

    def count_never_as_late(self, table: Floats) -> Floats:
        """Apply the variable's `if_never` to a table of the source's points by members."""
        if not self.variable.if_never:
            return table
        return count_as_late(table, self.source.means(self.source.values), self.variable)

    def to_shown_scale(self, values: Floats) -> Floats:
        """Return scored values as a message shows them: as dates, or as directions in range."""
        source = self.source
        if source.day_zero is not None and not self.variable.transform:
            if self._combined and self._quantile is None:
                return values + self._combine(source.day_zero, self._combined.codes)
            return values + self.average(source.day_zero)
        circle = self.variable.wrap
        if circle:
            low = -circle / 2 if source.values.min() < 0 else 0.0
            is_in_range = (values >= low) & (values <= low + circle)
            return np.where(is_in_range, values, (values - low) % circle + low)
        return values

    def average(self, values: Floats) -> Floats:
        """Take the mean of a value for each source point, over each scored point."""
        if self._combined is None:
            return values
        return mean_by_code(values, self._combined.codes)

    def widen_to_combined(self, chosen: Mask) -> Mask:
        """Mark the source's points that are combined with any of the chosen ones."""
        if self._combined is None:
            return chosen
        return np.isin(self._combined.codes, self._combined.codes[chosen])

    def share_out(self, amounts: Floats, old: Floats, new: Floats) -> Floats:
        """Divide an amount for each scored point among the source's points that it combines.

        Args:
            amounts: One for each scored point.
            old: An output at the source's points.
            new: Another. A point's share is its part in the change of the combined value. Where
                the parts cancel out, the shares are equal.
        """
        if self._combined is None:
            return amounts
        codes = self._combined.codes
        if self.source.sides is not None:
            old, new = excuse_within_limits(np.column_stack([old, new]), self.source).T
        parts = new - old
        if self._quantile is not None:
            zero = 0.0 if self.source.day_zero is None else self.source.day_zero
            parts = measure_moves_past_quantile(old - zero, new - zero, codes, self._quantile)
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

    def _combine(self, values: Floats, codes: Codes) -> Floats:
        assert self.case.aggregate is not None
        if self.variable.wrap:
            return find_mean_directions(values, codes, self.variable.wrap)
        if self._quantile is not None:
            return quantile_by_code(values, codes, self._quantile)
        if self.case.aggregate.how == "sum":
            return sum_by_code(values, codes)
        return mean_by_code(values, codes)

    def _aggregate(self, partition: Partition) -> None:
        source = self.source
        self._combined = _renumber(partition, partition.codes[source.points])
        codes = self._combined.codes
        self.points = np.empty(len(self._combined.labels), np.intp)
        self.points[codes] = source.points
        each_value = self.values
        self.values = self._combine(source.means(each_value), codes)
        self.owner = None
        self.replicate = None
        if source.owner is None or source.replicate is None:
            return
        # The mean of the replicates' own peaks, or directions, is not that of their means.
        if self._quantile is not None or self.variable.wrap:
            return

        # The replicates stay apart only if each was measured at every point that is combined.
        replicates = int(source.replicate.max()) + 1
        slot_of_value, slots = number_values(codes[source.owner] * replicates + source.replicate)
        owner, replicate = np.divmod(slots, replicates)
        if (np.bincount(slot_of_value) == np.bincount(codes)[owner]).all():
            self.values = self._combine(each_value, slot_of_value)
            self.owner = owner
            self.replicate = replicate

    def _point_of_value(self, position: int) -> int:
        return position if self.owner is None else int(self.owner[position])

    def _transform(self, values: Floats, side: str, point_of: Callable[[int], int]) -> Floats:
        transform = self.variable.transform
        if transform is None:
            return values
        transformed = apply_transform(transform, values)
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
