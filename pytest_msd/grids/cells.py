"""The cells backend: two large grids scored a chunk at a time, of which only sums are kept."""

from collections.abc import Sequence
from math import prod
from zlib import crc32

import numpy as np

from pytest_msd.cases.case import Case, Selection, Variable
from pytest_msd.errors import InputError
from pytest_msd.grids.measured import Grid
from pytest_msd.grids.pairs import GridPairs
from pytest_msd.grids.reading import Reading, extremes
from pytest_msd.grids.sampling import draw_cells
from pytest_msd.grids.table import GridTable
from pytest_msd.grids.tally import Digit, Fault, Grouped, Job
from pytest_msd.pairing.measurements import require_split, time_key
from pytest_msd.pairing.output_rows import OutputRows
from pytest_msd.pairing.protocol import (
    BadPoints,
    Faults,
    GroupSize,
    OutsideDomain,
    Paired,
    SampledPoints,
    Scores,
    bad_weight_error,
    no_weight_error,
)
from pytest_msd.results import Counts, GroupResult, Point, Share, Statistics
from pytest_msd.stats.scores import LARGEST, each_group
from pytest_msd.stats.worst import worst_points


def pair_cells(
    case: Case, measured: GridTable, simulated: GridTable, where: Selection, with_fingerprint: bool
) -> list["PairedCells"]:
    """Read and score each variable of a case.

    Args:
        case: Says how.
        measured: The grid of measurements.
        simulated: The output, which is laid on the measured cells.
        where: Narrows the measurements.
        with_fingerprint: Whether to hash the measurements too, for a baseline or the history.
    """
    grids = GridPairs(Grid(case, measured, where), simulated)
    paired = [PairedCells(grids, variable, with_fingerprint) for variable in case.variables]
    if all(variable.counts is None for variable in paired):
        raise InputError(f"'where' selects no measurement in {measured.origin}. Widen it.")
    if case.calibration:
        _require_calibration_split(case, measured, paired)
    return paired


def _require_calibration_split(
    case: Case, measured: GridTable, variables: Sequence["PairedCells"]
) -> None:
    """See that `calibration` selects a part of the whole case, whatever one check has of it."""
    halves = {fitted for paired in variables for fitted in paired.list_halves()}
    if len(halves) < 2:
        cells = Grid(case, measured).left_out(case.variables, [case.calibration])
        require_split(case, cells.measured - cells.left_out, cells.measured)


def _find_sums(reading: Reading, digits: Sequence[Digit]) -> Grouped:
    """Return the sums of the groups that a reading has made by crossing these groupings."""
    return reading.tally.groups[reading.job.partitions.index(digits)]


class CellScores(Scores):
    """The scores of all the matched cells, or of those that were or were not fitted."""

    def __init__(self, grid: Grid, reading: Reading, fitted: bool | None = None) -> None:
        self.grid = grid
        self.reading = reading
        self._fitted = fitted

    def total(self, complete: bool = False) -> Statistics:
        if complete:
            self.reading.again()
        if self._fitted is None:
            return self.reading.statistics(self.reading.tally.total)
        (statistics,) = self._score(self._select_sums([]))
        return statistics

    def groups(self, complete: bool = False) -> list[GroupResult]:
        if complete:
            self.reading.again()
        groups = []
        for entry, digits in enumerate(self.grid.partitions):
            sums = self._select_sums(digits)
            name, labels = self.grid.group_labels(entry, sums.numbers)
            for label, statistics in zip(labels, self._score(sums), strict=True):
                groups.append(GroupResult(label=label, grouping=name, statistics=statistics))
        return groups

    def worst_points(self) -> list[Point]:
        places, simulated, measured = self.reading.cells(sample=False)
        return worst_points(simulated, measured, lambda cell: self.grid.key(int(places[cell])))

    def hash_measurements(self) -> int:
        return self.reading.tally.fingerprint

    def score_single_members(self) -> None:
        """A case with `members` is read as rows."""

    def _select_sums(self, digits: list[Digit]) -> Grouped:
        """Return the sums of these cells, in the groups that some crossed groupings make."""
        if self._fitted is None:
            return _find_sums(self.reading, digits)
        sums = _find_sums(self.reading, [self.grid.fitted_or_not, *digits])
        # Whether a cell was fitted is the leading digit of its group's number.
        fitted, numbers = np.divmod(sums.numbers, prod(span for _, span in digits))
        kept = fitted == self._fitted
        return Grouped(numbers[kept], sums.table[:, kept])

    def _score(self, sums: Grouped) -> list[Statistics]:
        return each_group(self.reading.statistics(sums.moments))


class PairedCells(Paired):
    """One variable of two grids, after one reading of both."""

    scores: CellScores | None
    record_name = "cell"
    dated = False
    points = None

    def __init__(self, grids: GridPairs, variable: Variable, with_fingerprint: bool) -> None:
        self._grids = grids
        self.grid = grids.grid
        self.case = grids.case
        self.variable = variable
        self.measured = grids.grid.table
        self.output = OutputRows(self.case, grids.output, self.case.keys)
        self.column = grids.columns[variable.name]
        self.time = time_key(self.case, self.grid.keys)
        self.counts = None
        self.faults = Faults()
        self.scores = None
        job = _plan_reading(self.grid, variable, with_fingerprint)
        self._reading = Reading(job, grids.layers(variable), f"Scoring {variable.name}")

        tally = self._reading.tally
        if not tally.points:
            if tally.weightless:
                raise no_weight_error(self.case, variable)
            return
        self._refuse_unusable_measurements()
        self.faults = self._find_faults()
        bad_points = (self.faults.not_finite, self.faults.absent)
        matched = tally.points - sum(bad.size for bad in bad_points if bad)
        self.counts = Counts(rows=tally.points, points=tally.points, matched=matched)
        if matched and not self.faults.outside_domain:
            self.scores = CellScores(self.grid, self._reading)

    def count_not_finite(self) -> Share:
        # The output beyond the measured grid is never read, and may be many times as large.
        return self._reading.tally.not_finite

    def draw_points(self, share: float) -> SampledPoints:
        cells = draw_cells(self._reading.job, self._grids.layers(self.variable), share)
        # In the order of their keys, as rows are, whatever the layout of the file.
        keys = self.grid.keys_at(cells.places)
        order = np.lexsort([key.codes for key in reversed(keys.values())])
        return SampledPoints(
            keys=self.grid.keys_at(cells.places[order]),
            simulated=cells.simulated[order, None],
            member_names=[],
            measured=cells.measured[order],
            weights=cells.weights[order] if self.case.weights else None,
            places=cells.places[order],
        )

    def list_halves(self) -> list[bool]:
        """Return True if any scored cell was used for calibration, and False if any was not."""
        sums = _find_sums(self._reading, [self.grid.fitted_or_not])
        return [bool(fitted) for fitted in sums.numbers]

    def split_by_calibration(self) -> tuple[CellScores | None, CellScores | None]:
        if not self.grid.fitted:
            return self.scores, None
        halves = {
            fitted: CellScores(self.grid, self._reading, fitted) for fitted in self.list_halves()
        }
        return halves.get(False), halves.get(True)

    def group_labels(self, whole_case: bool) -> list[str]:
        grid = Grid(self.case, self.grid.table) if whole_case else self.grid
        return grid.measured_labels()

    def count_measured_groups(self) -> list[GroupSize]:
        layers = self._grids.layers(self.variable)
        # A reading needs two sides, but the output's values would go unused.
        layers["simulated"] = layers["measured"]
        job = Job(self.grid.shape, self._reading.job.partitions, only_counts=True)
        reading = Reading(job, layers, "Listing groups")
        scores = CellScores(self.grid, reading, fitted=False if self.grid.fitted else None)
        return [
            GroupSize(group.label, group.grouping, group.statistics["n"])
            for group in scores.groups()
        ]

    def is_measured_in_case(self) -> bool:
        if self.counts or not self.grid.where:
            return self.counts is not None
        measured_cells, _, _ = Grid(self.case, self.grid.table).left_out([self.variable])
        return measured_cells > 0

    def is_plainly_within(self, low: float, high: float) -> bool:
        output = self._grids.output
        values = output.fields[self.column].arranged(output.dims, {})
        ends = self.variable.conversion.apply(extremes(values))
        return bool(np.isfinite(ends).all() and low <= ends.min() and ends.max() <= high)

    def checksum(self) -> int:
        sums = self._reading.tally.total
        marks = (sums.n, sums.x_pivot + sums.x_offset, sums.xx, sums.dd, sums.absolute)
        # The last digits of a sum depend on the chunks.
        return crc32(" ".join(f"{mark:.9g}" for mark in marks).encode())

    def prepare_details(self, figures: bool) -> None:
        if self.scores:
            self._reading.again(sample=figures)

    def release(self) -> None:
        self.grid.table.release()
        self._grids.output.release()

    def _name_cells(self, fault: Fault, most: int) -> str:
        return "; ".join(self.grid.key(place) for place, _ in fault.first[:most])

    def _refuse_unusable_measurements(self) -> None:
        faults = self._reading.tally.faults
        if "infinite" in faults:
            raise InputError(
                f"{self.measured.origin}: the measured {self.variable.name} is infinite at "
                f"{self._name_cells(faults['infinite'], 2)}. Correct it, or list it under "
                "'missing'."
            )
        if "weights" in faults:
            place, weight = faults["weights"].first[0]
            raise bad_weight_error(self.case, weight, self.grid.key(place))

    def _find_faults(self) -> Faults:
        found = self._reading.tally.faults
        faults = Faults()
        if "broken" in found:
            broken = found["broken"]
            faults.not_finite = BadPoints(broken.size, lambda: self._name_cells(broken, 2))
        if "absent" in found:
            absent = found["absent"]
            place, _ = absent.first[0]
            faults.absent = BadPoints(
                absent.size, lambda: f"{self.grid.key(place)}. {self._grids.lacks(place)}"
            )
        for side in ("measured", "simulated"):
            if side in found:
                values = [value for _, value in found[side].first]
                faults.outside_domain = OutsideDomain(
                    side=side,
                    size=found[side].size,
                    first_value=values[0],
                    first_key=self._name_cells(found[side], 1),
                    least_value=min(values),
                )
                break
        return faults


def _plan_reading(grid: Grid, variable: Variable, with_fingerprint: bool) -> Job:
    """Say what to sum: the groups, and with `calibration` their halves and those of the total."""
    partitions = list(grid.partitions)
    if grid.fitted:
        partitions += [[grid.fitted_or_not, *entry] for entry in grid.partitions]
        partitions.append([grid.fitted_or_not])
    return Job(
        shape=grid.shape,
        partitions=partitions,
        conversion=variable.conversion,
        transform=variable.transform,
        largest=LARGEST,
        fingerprint=with_fingerprint,
    )
