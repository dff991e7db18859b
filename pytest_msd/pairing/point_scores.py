"""The scores of an output whose every point is in memory."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pytest_msd.pairing.censoring import find_sides
from pytest_msd.pairing.directions import blank_undefined
from pytest_msd.pairing.events import mark_never
from pytest_msd.pairing.groups import Partition
from pytest_msd.pairing.hashing import combine_sums, hash_key, hash_values, mark_drawn
from pytest_msd.pairing.protocol import SampledPoints, Scores
from pytest_msd.pairing.replicates import Measured
from pytest_msd.pairing.sample import Sample
from pytest_msd.results import GroupResult, Point, Statistics
from pytest_msd.spelling import NUMBER
from pytest_msd.stats.scores import (
    each_group,
    score,
    score_groups,
    score_points,
    score_points_by_group,
)
from pytest_msd.stats.worst import find_worst
from pytest_msd.tables.labels import take_rows
from pytest_msd.tables.table import Array, Floats, Labels, Mask


class PointScores(Scores):
    """An output at the points of a sample.

    Attributes:
        sample: The measurements.
        raw: The output after `scale`, as the source's points by members. Baselines store this.
        member_names: Of its columns. Empty unless the case has `members`.
        members: The same after `aggregate` and `transform`.
        simulated: The members' mean at each scored point.
    """

    def __init__(self, sample: Sample, raw: Floats, member_names: Sequence[str] = ()) -> None:
        self.sample = sample
        self.raw = raw
        self.member_names = member_names
        self.members = sample.to_scored_scale(raw)
        self.simulated = mean_of_members(self.members)
        self._total = {
            False: self._keep_defined(score(self.simulated, sample.measured, sample.weights))
        }
        self._groups: dict[bool, list[GroupResult]] = {}

    def only(self, kept: Mask) -> "PointScores":
        """Return the scores of some of the source's points."""
        if kept.all():
            return self
        return PointScores(self.sample.only(kept), self.raw[kept], self.member_names)

    def total(self, complete: bool = False) -> Statistics:
        if complete not in self._total:
            of_points = score_points(self.simulated, self.sample.measured, self.sample.weights)
            self._total[complete] = self._total[False] | self._keep_defined(of_points)
        return self._total[complete]

    def groups(self, complete: bool = False) -> list[GroupResult]:
        if complete not in self._groups:
            self._groups[complete] = self._complete_groups() if complete else self._score_groups()
        return self._groups[complete]

    def worst_points(self) -> list[Point]:
        return self.list_worst_points(self.sample.measured)

    def list_worst_points(
        self, measured: Floats, old: "PointScores | None" = None, among: Mask | None = None
    ) -> list[Point]:
        """Return the points whose error is largest, or grew most, as a message shows them.

        Args:
            measured: What the output is set against, on the scale that is scored.
            old: An earlier output at the same points.
            among: The scored points to choose from, if not all of them.
        """
        sample = self.sample
        shown_measured = sample.to_shown_scale(measured)
        shown_now = self._show_output()
        shown_before = old._show_output() if old else None
        sides = None
        if sample.source.sides is not None and not sample.case.aggregate:
            sides = find_sides(sample.source)
        points = []
        for row in find_worst(self.simulated, measured, old.simulated if old else None, among):
            point = Point(
                key=sample.key(row),
                measured=float(shown_measured[row]),
                simulated=float(shown_now[row]),
            )
            point.never = self._is_never(row)
            if old and shown_before is not None:
                point.baseline = float(shown_before[row])
                point.was_never = old._is_never(row)
            if sides is not None and sides[row]:
                point.censored = "<" if sides[row] < 0 else ">"
            points.append(point)
        return points

    def hash_measurements(self) -> int:
        sample = self.sample
        source = sample.source
        of_keys = self._hash_keys()
        of_value_keys = of_keys if source.owner is None else of_keys[source.owner]
        sums = [int(hash_values(source.values).dot(of_value_keys))]
        if source.sides is not None:
            sums.append(int(hash_values(source.sides).dot(of_value_keys)))
        if sample.weights is not None:
            sums.append(int(hash_values(sample.weights).dot(of_keys)))
        return combine_sums(sums)

    def score_single_members(self) -> Statistics | None:
        sample = self.sample
        if not sample.case.members:
            return None
        count = self.members.shape[1]
        weights = None if sample.weights is None else sample.weights.repeat(count)
        return self._keep_defined(
            score(self.members.ravel(), sample.measured.repeat(count), weights)
        )

    def draw_points(self, share: float) -> SampledPoints:
        """Return about this share of the source's points, chosen by their keys alone."""
        sample = self.sample
        source = sample.source
        drawn = np.flatnonzero(mark_drawn(self._hash_keys(), share))
        keys = sample.measurements.points.keys
        return SampledPoints(
            keys={name: take_rows(key, source.points[drawn]) for name, key in keys.items()},
            simulated=self.raw[drawn],
            member_names=list(self.member_names),
            measured=source.means(source.values)[drawn],
            weights=None if sample.weights is None else sample.weights[drawn],
        )

    def _keep_defined(self, statistics: Statistics) -> Statistics:
        return blank_undefined(statistics) if self.sample.variable.wrap else statistics

    def _is_never(self, point: int) -> bool:
        if not self.sample.variable.if_never or self.sample.case.aggregate:
            return False
        return bool(mark_never(self.raw[point]).all())

    def _show_output(self) -> Floats:
        sample = self.sample
        if sample.variable.censored and not (sample.case.aggregate or sample.variable.transform):
            # The scored output has been moved to the limits.
            return mean_of_members(sample.count_never_as_late(self.raw))
        return sample.to_shown_scale(self.simulated)

    def _hash_keys(self) -> Array:
        points = self.sample.source.points
        hashes = np.ones(len(points), np.uint64)
        for name, key in self.sample.measurements.points.keys.items():
            hashes *= hash_key(name, _decimals_as_numbers(key))[key.codes[points]]
        return hashes

    def _score_groups(self) -> list[GroupResult]:
        return [
            GroupResult(label=label, grouping=partition.name, statistics=statistics)
            for partition in self.sample.partitions
            for label, statistics in zip(
                partition.labels, self._score_partition(partition, score_groups), strict=True
            )
        ]

    def _complete_groups(self) -> list[GroupResult]:
        """Return the groups with the statistics that need their points too."""
        of_points = []
        for partition in self.sample.partitions:
            of_points += self._score_partition(partition, score_points_by_group)
        return [
            replace(group, statistics=group.statistics | more)
            for group, more in zip(self.groups(), of_points, strict=True)
        ]

    def _score_partition(
        self, partition: Partition, score_by_group: Callable[..., dict[str, Array]]
    ) -> list[Statistics]:
        sample = self.sample
        columns = score_by_group(
            self.simulated, sample.measured, partition.codes, len(partition.labels), sample.weights
        )
        return [self._keep_defined(statistics) for statistics in each_group(columns)]


class VariablePoints(NamedTuple):
    """All the points at which a variable is measured, and its output at those that are matched.

    Attributes:
        scores: Of the matched points.
        measured: At all of them, but for those that the measurements give no weight.
        measured_weights: At the same points, if the weights are a column of the measurements.
        cells: With `nearest`, the latitude and longitude of each matched station's cell.
    """

    scores: PointScores
    measured: Measured
    measured_weights: Floats | None
    cells: Mapping[str, tuple[float, float]] = MappingProxyType({})

    @property
    def has_output_weights(self) -> bool:
        """Whether the weights are a column of the output, and so the model's own work."""
        return self.scores.sample.weights is not None and self.measured_weights is None

    def mark_matched(self) -> Mask:
        """Tell which of the measured points are scored."""
        sample = self.scores.sample
        is_matched = np.zeros(sample.measurements.points.size, bool)
        is_matched[sample.source.points] = True
        return is_matched[self.measured.points]


def _decimals_as_numbers(key: Labels) -> Labels:
    """Return labels such as '40.0' as a grid would hold them, so that both hash alike."""
    if key.values.dtype.kind != "O":
        return key
    texts = key.values.tolist()
    if all(NUMBER.fullmatch(text) for text in texts) and any("." in text for text in texts):
        return key._replace(values=key.values.astype(np.float64))
    return key


def mean_of_members(table: Floats) -> Floats:
    """Return the one column of a table of points by members, or the mean of several."""
    return table[:, 0] if table.shape[1] == 1 else table.mean(axis=1)
