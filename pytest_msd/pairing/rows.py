"""The rows backend: two tables joined on their keys, with every measured point kept in memory."""

from collections.abc import Iterable
from typing import TYPE_CHECKING
from zlib import crc32

import numpy as np

from pytest_msd.cases.case import Case, Conversion, Selection, Variable
from pytest_msd.errors import InputError
from pytest_msd.pairing.censoring import count_censored
from pytest_msd.pairing.columns import find_simulated_column
from pytest_msd.pairing.events import NEVER, count_since, dates_on_one_side_error, mark_never
from pytest_msd.pairing.extra_columns import ExtraColumn, find_extra_columns, measured_column_at
from pytest_msd.pairing.join import Join
from pytest_msd.pairing.layers import add_depths
from pytest_msd.pairing.matching import to_measured_precision
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.output import Output
from pytest_msd.pairing.point_scores import PointScores, VariablePoints
from pytest_msd.pairing.protocol import (
    BadPoints,
    DomainError,
    Faults,
    GroupSize,
    Paired,
    SampledPoints,
    bad_weight_error,
    no_weight_error,
)
from pytest_msd.pairing.replicates import Measured, measured_values
from pytest_msd.pairing.resampled_output import ResampledOutput
from pytest_msd.pairing.sample import Sample
from pytest_msd.results import Counts, Share
from pytest_msd.stats.scores import LARGEST
from pytest_msd.tables.table import Codes, Floats, Mask, Table

if TYPE_CHECKING:
    from pytest_msd.pairing.stations import NearestCells
    from pytest_msd.pairing.timeline import Timeline


def pair_rows(
    case: Case,
    measured: Table,
    simulated: Table,
    where: Selection,
    wanted: Iterable[ExtraColumn] = (),
) -> list["PairedRows"]:
    """Pair each variable of a case.

    Args:
        case: Says how.
        measured: The table of measurements.
        simulated: The output.
        where: Narrows the measurements.
        wanted: The columns that rules will ask for.
    """
    measurements = Measurements(case, measured, where)
    values = [measured_values(measurements, variable) for variable in case.variables]

    simulated = add_depths(case, simulated)
    output = Output(measurements, simulated)
    columns = [find_simulated_column(simulated, case, variable) for variable in case.variables]
    extra_columns = find_extra_columns(case, measured, simulated, wanted)
    gathered = output.gather(list(dict.fromkeys([*columns, *extra_columns.values()])))

    join = Join(output, gathered, extra_columns)
    if case.members and len(gathered.members) < 2:
        raise InputError(
            f"{case.place('members')}: the output has only one run, which cannot show how runs "
            "differ. Run the model with more seeds (10 is a good number), or remove 'members'."
        )
    return [
        PairedRows(join.interpolate(variable), variable, column, measured_points)
        for variable, column, measured_points in zip(case.variables, columns, values, strict=True)
    ]


class PairedRows(Paired):
    """One variable's points, each with its row of output."""

    output: Output
    scores: PointScores | None
    record_name = "row"

    def __init__(self, join: Join, variable: Variable, column: str, measured: Measured) -> None:
        self._join = join
        self.output = join.output
        self.measurements = join.output.measurements
        self.case = self.measurements.case
        self.measured = self.measurements.table
        self.time = self.measurements.time
        self.variable = variable
        self.column = column
        self.dated = measured.dated
        self.counts = None
        self.faults = Faults()
        self.scores = None
        self.points = None
        self._nearest: NearestCells | None = None
        if len(measured.points):
            self._score(measured)

    def extra_column(
        self, name: str, measured: Measured, conversion: Conversion | None = None
    ) -> Floats:
        """Return an extra column at some points.

        One with a `conversion` is a prediction. It is converted if it comes from the output.
        """
        column = self._join.extra_columns.get(name)
        if column is None:
            return measured_column_at(
                self.measurements,
                self.variable,
                measured,
                name,
                is_prediction=conversion is not None,
            )
        by_member = self._join.gathered.columns[column][measured.points]
        means: Floats = by_member.mean(axis=1)
        return conversion.apply(means) if conversion else means

    def note_nearest(self, nearest: "NearestCells") -> None:
        """Take in which cell each station's output came from."""
        self._nearest = nearest
        if self.points is None or self.counts is None:
            return
        matched = self.points.scores.sample.source.points
        stations = np.unique(nearest.find_stations(self.measurements.points.keys, matched))
        self.counts.nearest = self.counts.matched
        self.counts.farthest_station, self.counts.farthest_km = nearest.find_farthest(stations)
        self.points = self.points._replace(cells=nearest.list_cells(stations))

    def count_rows_per_point(self) -> float:
        """Return how many rows the output has for each measured point and member."""
        gathered = self._join.gathered
        return gathered.not_finite[self.column].whole / gathered.present.size

    def timeline(self) -> "Timeline | None":
        """Return the output as series, if it has an order in time."""
        # Layers that move have no series in time at any one depth.
        is_layered = any(
            column != self.output.keys.get(self.time or "") for column in self.output.layer_keys
        )
        if self.time not in self.output.keys or is_layered:
            return None
        try:
            return self._join.timeline
        except InputError:
            return None

    def count_not_finite(self) -> Share:
        return self._join.gathered.not_finite[self.column]

    def draw_points(self, share: float) -> SampledPoints:
        assert self.scores is not None
        return self.scores.draw_points(share)

    def split_by_calibration(self) -> tuple[PointScores | None, PointScores | None]:
        assert self.scores is not None
        if self.measurements.fitted is None:
            return self.scores, None
        sample = self.scores.sample
        # This refuses a combined point of which only a part was fitted.
        sample.at_scored_points(self.measurements.fitted, "calibration")
        fitted = self.measurements.fitted[sample.source.points]
        return (
            None if fitted.all() else self.scores.only(~fitted),
            self.scores.only(fitted) if fitted.any() else None,
        )

    def group_labels(self, whole_case: bool) -> list[str]:
        if whole_case:
            return self.measurements.case_labels()
        return [label for partition in self.measurements.partitions for label in partition.labels]

    def count_measured_groups(self) -> list[GroupSize]:
        measurements = self.measurements
        points = self._counted_points
        if measurements.fitted is not None:
            points = points[~measurements.fitted[points]]
        if self.case.aggregate:
            combined = measurements.partition(self.case.aggregate.by).codes[points]
            points = points[np.unique(combined, return_index=True)[1]]
        groups = []
        for partition in measurements.partitions:
            sizes = np.bincount(partition.codes[points]).tolist()
            for label, size in zip(partition.labels, sizes, strict=False):
                if size:
                    groups.append(GroupSize(label, partition.name, size))
        return groups

    def is_measured_in_case(self) -> bool:
        return self.measurements.is_measured(self.variable)

    def is_plainly_within(self, low: float, high: float) -> bool:
        # Only the measured rows were kept.
        return False

    def checksum(self) -> int:
        checksum = 0
        for column in (self.column, *self._join.extra_columns.values()):
            by_member = self._join.gathered.columns[column]
            checksum = crc32(np.ascontiguousarray(by_member.T).data, checksum)
        return checksum

    def prepare_details(self, figures: bool) -> None:
        """Every point is in memory, so there is nothing more to read."""

    def release(self) -> None:
        """A table closes its file after each reading, so nothing is open."""

    def _score(self, measured: Measured) -> None:
        """Count the points, set aside those that have a fault, and score the rest."""
        simulated = self._simulated_at(measured)
        weights = None
        all_measured = measured
        measured_weights = None
        if self.case.weights:
            weights = self.extra_column(self.case.weights, measured)
            counted = weights != 0
            if not counted.any():
                raise no_weight_error(self.case, self.variable)
            measured, simulated, weights = _keep(counted, measured, simulated, weights)
            # A point that the output gives no weight is still measured, and the output lacks it.
            if self.case.weights not in self._join.extra_columns:
                all_measured, measured_weights = measured, weights

        self._counted_points = measured.points
        self.counts = _count(measured)
        self.counts.excluded = self.measurements.excluded.get(self.variable.name, 0)
        self.counts.censored = count_censored(measured)
        if self.variable.if_never:
            is_never = self._join.gathered.present[measured.points] & np.isnan(simulated)
            simulated = np.where(is_never, NEVER, simulated)
            self.counts.never = int(mark_never(simulated).any(axis=1).sum())
        self.counts.incomplete = all_measured.incomplete
        # NaN compares false, so it fails this too.
        if not abs(simulated).max() < LARGEST:
            matched = self._find_faults(measured.points, simulated)
            measured, simulated, weights = _keep(matched, measured, simulated, weights)
            self.counts.matched = len(measured.points)
            if not self.counts.matched:
                return
        if self.case.resampled_to or isinstance(self.output.table, ResampledOutput):
            self.counts.resampled = self.counts.matched
        filling = self._join.filling
        if filling:
            self.counts.interpolated = int(filling.interpolated[measured.points].sum())
            self.counts.held = int(filling.held[measured.points].sum())
        if weights is not None:
            self._require_usable(weights, measured.points)
        if self.variable.since:
            measured = self._count_since(self.variable.since, measured)

        try:
            sample = Sample(self.measurements, self.variable, measured, weights)
            self.scores = PointScores(sample, simulated, self._join.gathered.members)
            self.points = VariablePoints(self.scores, all_measured, measured_weights)
        except DomainError as error:
            self.faults.outside_domain = error.values

    def _count_since(self, name: str, measured: Measured) -> Measured:
        origins = self.extra_column(name, measured)
        if name in self._join.extra_columns:
            are_dates = self._join.extra_columns[name] in self._join.gathered.dated
        else:
            column = self.measured.require(name)
            are_dates = self.measured.read(numbers=[column]).numbers[column].dtype.kind == "M"
        return count_since(self.measurements, self.variable, measured, origins, are_dates)

    def _simulated_at(self, measured: Measured) -> Floats:
        """Return the output after its conversion, as the measured points by members."""
        gathered = self._join.gathered
        values = gathered.columns[self.column]
        if len(values) != len(measured.points):
            values = values[measured.points]
        if measured.dated != (self.column in gathered.dated) and not np.isnan(values).all():
            place = self.case.place("variables", self.variable.name)
            raise dates_on_one_side_error(place, measured.dated, self.measured.format)
        if measured.dated:
            values = to_measured_precision(values, measured.values)
        return self.variable.conversion.apply(values)

    def _find_faults(self, points: Codes, simulated: Floats) -> Mask:
        """Note the points whose output is absent or not finite, and return the others."""
        finite = abs(simulated) < LARGEST
        matched: Mask = np.asarray(finite.all(axis=1))
        has_bad_row = (self._join.gathered.present[points] & ~finite).any(axis=1)
        not_finite = points[has_bad_row]
        absent = points[~matched & ~has_bad_row]

        def name_first(bad: Codes) -> str:
            return "; ".join(self.measurements.points.key(point) for point in bad[:2].tolist())

        def name_absent() -> str:
            return f"{name_first(absent)}. {self._explain_absence(int(absent[0]))}"

        if len(not_finite):
            self.faults.not_finite = BadPoints(len(not_finite), lambda: name_first(not_finite))
        if len(absent):
            self.faults.absent = BadPoints(len(absent), name_absent)
        return matched

    def _explain_absence(self, point: int) -> str:
        from pytest_msd.pairing.nearest_row import describe_missing_step, describe_nearest_row

        if self._nearest:
            (station,) = self._nearest.find_stations(
                self.measurements.points.keys, np.array([point])
            )
            if self._nearest.cells[station] < 0:
                return self._nearest.explain_absence(station)
        filling = self._join.filling
        reason = filling.explain_absence(point) if filling else None
        reason = describe_missing_step(self.output, point) or reason
        return reason or describe_nearest_row(self.output, point)

    def _require_usable(self, weights: Floats, points: Codes) -> None:
        usable = (weights > 0) & (weights < LARGEST)
        if not usable.all():
            first = int(usable.argmin())
            key = self.measurements.points.key(int(points[first]))
            raise bad_weight_error(self.case, weights[first], key)


def _count(measured: Measured) -> Counts:
    points = len(measured.points)
    counts = Counts(rows=len(measured.values), points=points, matched=points)
    replicates = measured.counts()
    if replicates is not None:
        counts.min_replicates = int(replicates.min())
        counts.max_replicates = int(replicates.max())
    return counts


def _keep(
    kept: Mask, measured: Measured, simulated: Floats, weights: Floats | None
) -> tuple[Measured, Floats, Floats | None]:
    if kept.all():
        return measured, simulated, weights
    return measured.only(kept), simulated[kept], None if weights is None else weights[kept]
