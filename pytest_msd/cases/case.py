"""A case as the engine sees it: checked, with its defaults filled in, and frozen."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from pytest_msd.cases.interpolation import Interpolation
from pytest_msd.tables.period import Period, Stamp

if TYPE_CHECKING:
    from numpy.typing import NDArray

Resample = Literal["mean", "sum", "min", "max"]


class Grouping(Struct, frozen=True):
    """A column, a part of its dates, or bins of its numbers."""

    column: str
    part: Literal["year", "water_year", "season", "month", "day", "hour"] | None = None
    edges: tuple[float, ...] = ()

    @property
    def name(self) -> str:
        """What a group's label calls it, as in 'year=1988'."""
        return self.part or self.column

    def __str__(self) -> str:
        if self.edges:
            return f"bin({self.column};{';'.join(f'{edge:.12g}' for edge in self.edges)})"
        return f"{self.part}({self.column})" if self.part else self.column


class Condition(Struct, frozen=True):
    """One entry of a `where`: some values, or a range that includes both of its ends.

    Values stay text, with dates in ISO form, until they meet the column that they select from.
    """

    grouping: Grouping
    values: tuple[str, ...] = ()
    low: str | None = None
    high: str | None = None
    negated: bool = False


Selection = tuple[Condition, ...]


class Wide(Struct, frozen=True):
    """The layout of a table that has a column for each site, depth or the like."""

    key: str
    """The new column that holds the old columns' names."""
    value: str
    """The new column that holds their cells."""
    keep: tuple[str, ...] = ()
    """The columns that stay as they are, besides the dates."""

    def __str__(self) -> str:
        kept = f", keep: [{', '.join(self.keep)}]" if self.keep else ""
        return f"{{key: {self.key}, value: {self.value}{kept}}}"


class Source(Struct, frozen=True, kw_only=True):
    """Where a table is, and how to read it."""

    path: str
    """As written, and so relative to the YAML file. It may be a glob. It is empty if
    `simulated` only says how to read the output that a test hands over."""
    format: str | None = None
    sheet: str | None = None
    table: str | None = None
    rename: tuple[tuple[str, str], ...] = ()
    missing: tuple[str, ...] = ()
    where: Selection = ()
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    columns: tuple[str, ...] = ()
    skip: int | None = None
    wide: Wide | None = None
    period: Period | None = None
    stamp: Stamp | None = None


class Conversion(Struct, frozen=True):
    """What takes an output to the unit of the measurements."""

    scale: float = 1.0
    offset: float = 0.0

    def apply(self, output: "NDArray[Any]") -> "NDArray[Any]":
        """Return scale * output + offset, or the same array if that would change nothing."""
        if self.scale == 1 and self.offset == 0:
            return output
        import numpy as np

        # A value that overflows fails later, as any infinite output does.
        with np.errstate(over="ignore"):
            converted: NDArray[Any] = np.multiply(output, self.scale, dtype=float)
            if self.offset:
                converted += self.offset
        return converted


class Transform(Struct, frozen=True):
    """The scale on which a variable is scored."""

    kind: Literal["log", "sqrt"]
    offset: float = 0.0

    def __str__(self) -> str:
        return f"{self.kind}(x+{self.offset:.12g})" if self.offset else self.kind


class MeasurementError(Struct, frozen=True):
    """A known SD of one measurement."""

    sd: float
    relative: bool = False
    """Whether `sd` is a share of the value."""


class Aggregate(Struct, frozen=True):
    """How paired points are combined before they are scored."""

    by: tuple[Grouping, ...]
    how: str = "mean"
    """Or 'sum', 'min', 'median', 'max', or a percentile such as 'q5'."""

    @property
    def quantile(self) -> float | None:
        """The share of the values that lie below the combined one. None for a mean or a sum."""
        if self.how.startswith("q"):
            return float(self.how.removeprefix("q")) / 100
        return {"min": 0.0, "median": 0.5, "max": 1.0}.get(self.how)

    def __str__(self) -> str:
        return f"{self.how} by {', '.join(sorted(map(str, self.by)))}"


class Nearest(Struct, frozen=True):
    """How each station is given a cell of the output."""

    within: float
    """How far away the cell may be, in km."""

    def __str__(self) -> str:
        return f"within {self.within:.12g}km"


class Trial(Struct, frozen=True):
    """The columns that lay out a variety trial."""

    genotype: tuple[str, ...]
    environment: tuple[str, ...]
    denoise: bool = False


class Variable(Struct, frozen=True, kw_only=True):
    """One quantity, and the rules that judge it."""

    name: str
    measured_columns: tuple[str, ...]
    """More than one in a wide table, which has a column for each replicate."""
    simulated_column: str
    unit: str | None = None
    scale: float = 1.0
    offset: float = 0.0
    has_conversion: bool = False
    """Whether `scale` or `offset` was written, even as 1 or 0. The files' units may then differ."""
    sd: str | None = None
    count: str | None = None
    transform: Transform | None = None
    measurement_error: MeasurementError | None = None
    resample: Resample | None = None
    """Its own, or else its case's."""
    interpolate: tuple[Interpolation, ...] | None = None
    """None if it takes its case's."""
    where: Selection = ()
    """The measurements that count for it."""
    simulated: Source | None = None
    """Its own source of output, in place of the case's."""
    censored: bool = False
    """Whether a measurement may be a limit, such as '<0.5'."""
    wrap: float | None = None
    """The full circle, if the values are directions."""
    since: str | None = None
    """The column of dates from which its own dates are counted."""
    if_never: float | None = None
    """How many days late an event is taken to be, if the output has no date for it."""
    rules: Mapping[str, Any] = {}
    """The settings of its rules, by their keys. Read one through the rule's `Key`."""

    @property
    def conversion(self) -> Conversion:
        """Its `scale` and `offset`."""
        return Conversion(self.scale, self.offset)

    @property
    def is_wide(self) -> bool:
        """Whether each replicate has a column of its own."""
        return len(self.measured_columns) > 1


class Case(Struct, frozen=True, kw_only=True):
    """One set of measurements, and how to pair and judge an output."""

    name: str
    folder: Path
    """The YAML file's, which paths are relative to."""
    place: Callable[..., str]
    """place('variables', 'lai', 'sd') is 'msd.yaml:14: cases.soy.variables.lai.sd'. For a key that
    was not written, it names the nearest one above that was."""
    measured: Source
    simulated: Source | None = None
    keys: tuple[str, ...]
    variables: tuple[Variable, ...]
    variables_elsewhere: tuple[Variable, ...] = ()
    """In the part of a case that one output serves, the variables of the other outputs."""
    replicate: str | None = None
    """A column, or 'rows'."""
    groups: tuple[tuple[Grouping, ...], ...] = ()
    """Each entry crosses its groupings."""
    min_matched: float = 1.0
    time: str | None = None
    interpolate: tuple[Interpolation, ...] = ()
    """One for each key that the output is interpolated along."""
    nearest: Nearest | None = None
    aggregate: Aggregate | None = None
    calibration: Selection = ()
    members: str | None = None
    blocks: bool = False
    covariates: tuple[str, ...] = ()
    trial: Trial | None = None
    weights: str | None = None
    """A column of the measurements, or else of the output, such as the area of a grid cell."""
    resampled_to: Period | None = None
    """The output's period, once pairing has found that the measurements are combined over it."""

    def narrow_to(self, variables: Sequence[Variable]) -> "Case":
        """Return the part of the case that judges some variables. The others still make points."""
        others = [variable for variable in self.variables if variable not in variables]
        elsewhere = (*self.variables_elsewhere, *others)
        return replace(self, variables=tuple(variables), variables_elsewhere=elsewhere)

    def interpolations_of(self, variable: Variable) -> tuple[Interpolation, ...]:
        """Return how a variable's output is interpolated: its own way, or else the case's."""
        return self.interpolate if variable.interpolate is None else variable.interpolate

    def has_replicates(self, variable: Variable) -> bool:
        """Tell whether a variable's measurements show their own scatter."""
        return bool(self.replicate or variable.is_wide or variable.sd)

    def has_named_replicates(self, variable: Variable) -> bool:
        """Tell whether each replicate can be followed from point to point."""
        return variable.is_wide or self.replicate not in (None, "rows")


class Config(Struct, frozen=True):
    """One msd.yaml."""

    path: Path
    cases: Mapping[str, Case]
    overall_drift: float | None = None
    """How far the MSD of all its variables together may rise, as a share."""
