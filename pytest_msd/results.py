"""Plain records of what was found: all that a report or a controller sees."""

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from msgspec import Struct

from pytest_msd.accountdata import Cause, Moved
from pytest_msd.errors import suggestion
from pytest_msd.plotdata import PlotData, TrialPlotData

if TYPE_CHECKING:
    Number = float
else:

    class Number(float):
        """A float that may be undefined: NaN in Python, and null in JSON."""


SCHEMA = 1
Statistics = dict[str, Number]


class Failure(Struct, kw_only=True):
    """One broken rule."""

    rule: str
    group: str | None = None
    text: str


class LimitResult(Struct, kw_only=True):
    """One limit beside the value that it judged."""

    name: str
    group: str | None = None
    bound: float
    value: Number
    margin: Number
    passed: bool
    median_of: int | None = None
    """How many groups the value is the median of. `group` is then such as 'median basin'."""


class Share(NamedTuple):
    """A count, and the count that it is a part of."""

    part: int
    whole: int

    @property
    def fraction(self) -> float:
        """The part over the whole, or 0 if there is nothing."""
        return self.part / self.whole if self.whole else 0.0

    def plus(self, other: "Share") -> "Share":
        """Return the counts of both together."""
        return Share(self.part + other.part, self.whole + other.whole)


class Counts(Struct, kw_only=True):
    """How the rows of a file became points."""

    rows: int
    """Measured values, each replicate on its own."""
    points: int
    matched: int
    min_replicates: int = 1
    max_replicates: int = 1
    resampled: int = 0
    """The matched points at which one side was combined over a period of the other."""
    incomplete: int = 0
    """The periods that have too few of their measurements to be points."""
    interpolated: int = 0
    """The matched points whose output lies between two rows."""
    held: int = 0
    """The matched points that take the first or last value of a series."""
    excluded: int = 0
    """Values that the variable's own `where` left out. They are not among the rows."""
    censored: int = 0
    """Points whose measurement is a limit, such as '<0.5'."""
    never: int = 0
    """Points whose event never comes in the output, and counts as late."""
    nearest: int = 0
    """The matched points that take the output of their station's nearest cell."""
    farthest_km: float = 0.0
    """The longest way from one of those stations to its cell."""
    farthest_station: str | None = None


class Point(Struct, kw_only=True):
    """One point, on the scale that is scored. Dates are in days since 1970."""

    key: str
    measured: float
    simulated: float
    baseline: float | None = None
    censored: Literal["<", ">"] | None = None
    """Set if `measured` is only a limit."""
    never: bool = False
    """Whether the event never comes, so that `simulated` is only what that counts as."""
    was_never: bool = False
    """The same of `baseline`."""


class GroupResult(Struct, kw_only=True):
    """The score of one group."""

    label: str
    grouping: str = ""
    """The entry of `groups` that it belongs to, such as 'year' or 'variety,year'."""
    statistics: Statistics
    baseline: Statistics | None = None


class FitTest(Struct, kw_only=True):
    """The lack-of-fit test. With a known error, f is chi-squared / df1 and df2 is infinite."""

    f: Number
    df1: Number
    df2: Number
    p: Number
    variance: Literal["equal", "unequal", "known", "blocks"]
    left_out: int = 0
    """Points with one replicate, which the test for unequal variance cannot use."""
    p_left_out: Number | None = None
    """Of the error at those points, against the widest scatter of the others."""
    p_bias: Number | None = None
    p_pattern: Number | None = None


class RegressionTest(Struct, kw_only=True):
    """The test of slope 1 and intercept 0, for measured on simulated."""

    f: Number
    df1: int
    df2: int
    p: Number
    p_slope: Number
    p_intercept: Number


class Equivalence(Struct, kw_only=True):
    """Whether the data show that the model's true RMS error is below a tolerance."""

    verdict: Literal["equivalent", "different", "inconclusive"]
    tolerance: float
    alpha: float
    p: Number
    msd_corrected: Number
    low: Number
    high: Number
    """With `low`, the 1 - 2 alpha interval of the true mean squared error."""
    variance: str
    left_out: int = 0
    p_without_blocks: Number | None = None
    """Where the replicates could be blocks, which `p` allows for: p if they are independent."""


class PairedTest(Struct, kw_only=True):
    """The one-sided test that the second of two outputs is the worse."""

    p: Number
    method: Literal["sign-flip", "cosine", "too few"]


class MissedDrift(Struct, kw_only=True):
    """A rise in MSD that is past its limit."""

    group: str | None = None
    """None for the variable as a whole."""
    change: Number
    """As a share of the best MSD that was accepted. Infinite, and so null, if that was zero."""
    limit: float
    is_from_best: bool = False
    """Whether that best is below the baseline's MSD."""


class Drift(Struct, kw_only=True):
    """Today's output against the baseline's, on the points that they share."""

    change: Number
    """In MSD, as a share of the baseline's. Infinite, and so null, if that was zero."""
    limit: float
    status: Literal["unchanged", "improved", "tolerated", "worse"]
    is_noise: bool = False
    """Whether the total changed by no more than rounding, `ignore_below` or other seeds."""
    baseline: Statistics
    now: Statistics
    moved: Moved | None = None
    """None if the output has not moved beyond rounding, or the baseline has no values."""
    cause: Cause | None = None
    paired: PairedTest | None = None
    measurements: str | None = None
    """How the measurements have changed since the baseline was stored, if they have."""
    worst_groups: list[tuple[str, Number]] = []
    """Labels, each with its change in MSD as a share of the baseline's."""
    missed: list[MissedDrift] = []
    """The numbers behind each failure of the rule."""
    reason: str | None = None
    """Why the baseline was accepted as worse, if it was."""
    groups: list[GroupResult] = []
    """As drift judges them, if `calibration`, `denoise` or new points make that differ."""

    @property
    def blamed_group(self) -> str | None:
        """The group that drifted most, if it is past its limit and the total is not."""
        # The total is listed first, and has no label.
        return self.missed[0].group if self.missed else None


class WrongWinner(Struct, kw_only=True):
    """An environment where the model picks the wrong genotype. Ties give several names."""

    environment: str
    simulated: list[str]
    measured: list[str]
    loss: float
    """In the variable's unit."""


class TrialResult(Struct, kw_only=True):
    """What a variety trial adds to a variable's statistics."""

    wrong_winners: list[WrongWinner] = []
    denoised: str | None = None
    """The fit that stood in for the measured means, such as 'AMMI1'."""
    raw: Statistics | None = None
    """The score against the measured means, where a fit stood in for them."""
    plot: TrialPlotData | None = None


class Version(Struct, kw_only=True):
    """A variable's score in one recorded version."""

    label: str
    statistics: Statistics
    measurements_changed: bool = False


ACCEPTED_WORSE = "worse: "
"""How `accepted` starts for a variable that was stored with a reason."""


class VariableResult(Struct, kw_only=True):
    """Everything found about one variable. Its statistics are also attributes."""

    name: str
    passed: bool = True
    unit: str | None = None
    transform: str | None = None
    dated: bool = False
    """Whether the values are dates, scored in days."""
    date_scale: str | None = None
    """What those days are, such as 'day of the year' or 'days after sown'."""
    if_never: float | None = None
    """How many days late an event counts as, if it never comes."""
    wrap: float | None = None
    """The full circle, if the values are directions."""
    counts: Counts | None = None
    statistics: Statistics = {}
    """Empty if no point could be scored. With `calibration`, of the independent points."""
    calibration: Statistics | None = None
    groups: list[GroupResult] = []
    limits: list[LimitResult] = []
    f_test: FitTest | None = None
    regression: RegressionTest | None = None
    equivalence: Equivalence | None = None
    trial: TrialResult | None = None
    drift: Drift | None = None
    accepted: str | None = None
    """What this run wrote to the baseline, if anything."""
    worst_points: list[Point] = []
    failures: list[Failure] = []
    notes: list[str] = []
    history: list[Version] = []
    plot: PlotData | None = None

    @property
    def scored_unit(self) -> str | None:
        """The unit of the statistics, which a transform changes."""
        if self.transform and self.unit:
            return f"{self.transform.partition('(')[0]} {self.unit}"
        return self.unit

    @property
    def was_excused(self) -> bool:
        """Whether this run stored it with a reason."""
        return self.accepted is not None and self.accepted.startswith(ACCEPTED_WORSE)

    def __getattr__(self, name: str) -> float:
        if name in self.statistics:
            return self.statistics[name]
        raise AttributeError(f"no statistic {name!r}. {suggestion(name, self.statistics)}")


class CheckResult(Struct, kw_only=True):
    """One check: a case, perhaps narrowed by `where` or run as a `variant`."""

    name: str
    where: dict[str, Any] | None = None
    variant: str | None = None
    title: str = ""
    """The three above as one text, such as 'soybean[year=1988]'."""
    config: str = ""
    """The YAML file, from the root of the run, which tells apart cases of one name."""
    passed: bool = True
    xfail: bool = False
    """Whether it failed in a test that is expected to fail, and so does not fail the run."""
    gated: bool = True
    """False for `pytest-msd compare`, which scores and gives no verdict."""
    error: str | None = None
    variables: list[VariableResult] = []

    @property
    def identity(self) -> tuple[str, str, str, str]:
        """What tells it from every other check, and sorts it among them."""
        return self.config, self.name, self.title, self.variant or ""

    @property
    def exact_title(self) -> str:
        """Its title, as 'soybean[]' where that would also mean the case's other checks."""
        return f"{self.name}[]" if self.title == self.name else self.title

    @property
    def is_expected_failure(self) -> bool:
        """Whether it has failed, and an xfail keeps that from failing the run."""
        return self.xfail and not self.passed

    def list_names(self, variable: str) -> tuple[str, ...]:
        """Return each name by which --msd-only can mean one of its variables."""
        names = (self.name, self.title, self.exact_title)
        return (*names, *(f"{name}/{variable}" for name in names))

    def __getitem__(self, name: str) -> VariableResult:
        for variable in self.variables:
            if variable.name == name:
                return variable
        names = [variable.name for variable in self.variables]
        raise KeyError(f"{self.title} has no variable {name!r}. {suggestion(name, names)}")


class Overall(Struct, kw_only=True):
    """How all the variables that have a baseline changed together."""

    change: float
    """The geometric mean of MSD now over MSD before, less 1, of those that are not unchanged."""
    worse: int
    better: int
    unchanged: int


class FailedTest(Struct, kw_only=True):
    """A test that failed for another reason than a check, or a file that could not be collected."""

    test: str
    """pytest's id of it."""
    message: str


OLD_OUTPUT = "This output is over a day old: "
"""How the one note starts that still holds when a run's results are merged with others."""


class RunResult(Struct, kw_only=True):
    """One run, as --msd-json writes it."""

    schema: int = SCHEMA
    passed: bool
    title: str | None = None
    label: str | None = None
    """The version of the model."""
    errors: list[str] = []
    """Faults of the run as a whole, such as a case that no test checked."""
    failed_tests: list[FailedTest] = []
    notes: list[str] = []
    """What a reader should know of the run, such as what it left undone. None fails it."""
    overall: Overall | None = None
    cases: list[CheckResult]
    models: dict[str, dict[str, Statistics]] = {}
    """From `pytest-msd compare`: for each variable, the outputs from best to worst."""
