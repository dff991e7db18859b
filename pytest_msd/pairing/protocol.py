"""A variable's output paired with its measurements, as the rules see it.

Two backends offer this. `pairing.rows` holds every point in memory. `grids.cells` keeps only sums,
which it takes a chunk at a time, and is several times quicker on a large grid.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from pytest_msd.cases.case import Case, Conversion, Variable
from pytest_msd.errors import InputError
from pytest_msd.pairing.output_rows import OutputRows
from pytest_msd.results import Counts, GroupResult, Point, Share, Statistics
from pytest_msd.tables.table import Codes, Floats, Labels, Table
from pytest_msd.units import find_conversion, is_same_unit

if TYPE_CHECKING:
    from pytest_msd.pairing.point_scores import VariablePoints


class BadPoints(NamedTuple):
    """The measured points that have one thing wrong with their output."""

    size: int
    examples: Callable[[], str]
    """Names the first few. It may read the output again, so it is called only for a message."""


class GroupSize(NamedTuple):
    """How many points of one group are measured."""

    label: str
    grouping: str
    size: float


class OutsideDomain(NamedTuple):
    """The values of one side that the variable's transform cannot take."""

    side: str
    """Such as 'measured' or 'simulated'."""
    size: int
    first_value: float
    first_key: str
    least_value: float


class DomainError(Exception):
    """Raised where values cannot be transformed. It fails one variable, and not the whole check."""

    def __init__(self, values: OutsideDomain) -> None:
        super().__init__(values)
        self.values = values


@dataclass
class Faults:
    """What kept measured points from being scored."""

    not_finite: BadPoints | None = None
    absent: BadPoints | None = None
    outside_domain: OutsideDomain | None = None


class SampledPoints(NamedTuple):
    """A sample of the matched points, with their values before `aggregate` and `transform`.

    Attributes:
        simulated: The output after `scale`, as points by members.
        member_names: Of its columns. Empty unless the case has `members`.
        measured: The mean of each point's replicates.
        places: The flat index of each point, if they are the cells of a large grid.
    """

    keys: dict[str, Labels]
    simulated: Floats
    member_names: list[str]
    measured: Floats
    weights: Floats | None
    places: Codes | None = None


class Scores(ABC):
    """The statistics of some matched points.

    Those that come from one pass of sums are always there. The others take a sort or a second
    reading, so they are worked out only for a caller that asks for `complete` statistics.
    """

    @abstractmethod
    def total(self, complete: bool = False) -> Statistics:
        """Return the statistics of all the points. The caller must not change them."""

    @abstractmethod
    def groups(self, complete: bool = False) -> list[GroupResult]:
        """Return the statistics of each of the case's groups that holds any of the points."""

    @abstractmethod
    def worst_points(self) -> list[Point]:
        """Return the few points with the largest errors."""

    @abstractmethod
    def hash_measurements(self) -> int:
        """Return the hash of `pairing.hashing`, which is the same from either backend."""

    @abstractmethod
    def score_single_members(self) -> Statistics | None:
        """Return the score of every member at every point, unaveraged. None without `members`."""

    def groups_by_label(self, complete: bool = False) -> dict[str, Statistics]:
        """Return the statistics of `groups`, by their labels."""
        return {group.label: group.statistics for group in self.groups(complete)}


class Paired(ABC):
    """One variable of one check.

    Attributes:
        measured: The table of measurements.
        output: All the rows of the output, whether or not they were measured.
        column: The variable's column in the output.
        time: The key that orders a series, if there is one.
        dated: Whether the values are dates, which are scored in days.
        counts: How many points were measured and matched. None if the check selects no point.
        faults: Why any measured points were not scored.
        scores: Of all the matched points. None if no point could be scored.
        points: The same with the points themselves, matched or not. None if only sums are kept.
        record_name: What messages call one value of the output: a row or a cell.
    """

    case: Case
    variable: Variable
    measured: Table
    output: OutputRows
    column: str
    time: str | None
    dated: bool
    counts: Counts | None
    faults: Faults
    scores: Scores | None
    points: "VariablePoints | None"
    record_name: str

    @abstractmethod
    def count_not_finite(self) -> Share:
        """Count the output's values that are NaN, missing or infinite, measured or not."""

    @abstractmethod
    def draw_points(self, share: float) -> SampledPoints:
        """Return about this share of the matched points, chosen by their keys alone."""

    @abstractmethod
    def split_by_calibration(self) -> tuple[Scores | None, Scores | None]:
        """Return the scores of the independent points and of the fitted ones, where they exist."""

    @abstractmethod
    def group_labels(self, whole_case: bool) -> list[str]:
        """Return the label of every group that has a measurement, matched or not.

        Args:
            whole_case: Whether to include the groups that the check's `where` leaves out.
        """

    @abstractmethod
    def count_measured_groups(self) -> list[GroupSize]:
        """Return the groups that limits would judge if every measured point had its output."""

    @abstractmethod
    def is_measured_in_case(self) -> bool:
        """Tell whether the variable is measured anywhere, whatever the check's `where` selects."""

    @abstractmethod
    def is_plainly_within(self, low: float, high: float) -> bool:
        """Tell whether all the output is finite and in a range. False if only its rows can tell."""

    @abstractmethod
    def checksum(self) -> int:
        """Return a number that tells this output from another."""

    @abstractmethod
    def prepare_details(self, figures: bool) -> None:
        """Do at one go any further reading that every statistic, and perhaps figures, will take."""

    @abstractmethod
    def release(self) -> None:
        """Close any file that scoring left open. It opens again if more is asked."""

    def stated_units(self) -> tuple[str | None, str | None]:
        """Return the unit of the measurements and that of the output, as far as the files tell."""
        measured = self.measured.units.get(self.measured.require(self.variable.measured_columns[0]))
        simulated = self.output.table.units.get(self.column)
        if not measured and self.variable.conversion == Conversion():
            return simulated, simulated
        return measured or None, simulated

    def require_same_unit(self) -> None:
        """Refuse files that state different units, unless the variable says what converts them."""
        if self.dated or self.variable.has_conversion:
            return
        measured, simulated = self.stated_units()
        if not measured or not simulated or is_same_unit(simulated, measured):
            return
        keys = find_conversion(simulated, measured)
        if keys:
            written = " and ".join(f"'{key}: {value}'" for key, value in keys.items())
            advice = f"Give the variable {written} to convert the output"
        else:
            advice = "Give the variable a 'scale' or an 'offset' that converts the output"
        raise InputError(
            f"{self.case.place('variables', self.variable.name)}: it is measured in {measured!r}, "
            f"but simulated in {simulated!r}. {advice}, or 'scale: 1' if the units are the same."
        )


def no_weight_error(case: Case, variable: Variable) -> InputError:
    """Return the error for weights that leave out every point."""
    return InputError(
        f"{case.place('weights')}: {case.weights!r} is 0 wherever {variable.name} is measured, "
        "so there is nothing to score. Check it, and any 'where'."
    )


def bad_weight_error(case: Case, weight: float, key: str) -> InputError:
    """Return the error for a point's weight that cannot be used."""
    return InputError(
        f"{case.place('weights')}: {case.weights!r} is {weight:g} at {key}. Every "
        "measured point needs a finite weight of zero or more; zero leaves it out."
    )
