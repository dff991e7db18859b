"""The bounded data that figures are drawn from. It travels in the results."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

AxisKind = Literal["number", "date", "text"]
MOST_POINTS = 2000
"""Up to this many points are all kept. Of more, the figures show the density."""
MOST_DOTS = 60
"""How many of the worst points are drawn over a density."""
CROWDED = 200
"""Points in a series beyond which single steps cannot be seen."""
_STORED_TYPE = "<f4"
"""Little-endian float32, whatever the machine."""


def _round_as_in_json(value: float) -> float:
    """Keep only the ten digits that the JSON keeps, so that storing the value cannot change it."""
    return float(f"{value:.10g}")


class Packed(Struct):
    """An array of floats in a compact form: each is origin + span * one float32 of the data.

    In JSON that is one short line, and unlike a list of numbers it can hold NaN.
    """

    origin: float
    span: float
    data: bytes

    @classmethod
    def of(cls, values: "NDArray[np.float64]") -> "Packed":
        """Pack an array, to seven digits of its range. What is not finite becomes NaN."""
        import numpy as np

        is_finite = np.isfinite(values)
        present = values[is_finite] if is_finite.any() else np.zeros(1)
        origin = _round_as_in_json(present.min())
        reach = present.max() - origin
        # Scaling would blur whole numbers, so it is kept for ranges that float32 cannot hold.
        fits_float32 = reach == 0 or 1e-20 < reach < 1e20
        span = 1.0 if fits_float32 else _round_as_in_json(reach)
        scaled = np.where(is_finite, (values - origin) / span, np.nan)
        return cls(origin, span, scaled.astype(_STORED_TYPE).tobytes())

    def unpack(self) -> "NDArray[np.float64]":
        """Return the array."""
        import numpy as np

        return self.origin + self.span * np.frombuffer(self.data, _STORED_TYPE).astype(np.float64)


class Curve(Struct):
    """Pairs of numbers, in the order in which they are joined."""

    x: Packed
    y: Packed


class Density(Struct):
    """How many points fall in each cell of a grid."""

    x_edges: Packed
    y_edges: Packed
    counts: Packed
    """The cells of the first column from the bottom up, then those of the next."""


class PlotAxis(Struct, kw_only=True):
    """A key or a covariate, at the points that are kept."""

    name: str
    kind: AxisKind
    values: Packed
    """Dates are in days since 1970, and text is numbered in sorted order."""
    ticks: list[tuple[int, str]] = []
    """For text: some of those numbers, evenly spaced, with what they stand for."""
    density: Density | None = None
    """Of the errors against this axis."""
    names: dict[int, str] = {}
    """For text: what each number among the values stands for."""
    is_covariate: bool = False

    @property
    def known_names(self) -> dict[int, str]:
        """The same as `names`, but the results of release 1.0 have only those of the ticks."""
        return self.names or dict(self.ticks)


class GroupCurve(Struct, kw_only=True):
    """The points that show one group: those of its series that changed most, in order of time."""

    label: str
    rows: Packed
    """Positions in the arrays of the plot data."""
    n: int
    """How many points those were thinned from."""
    series: str = ""
    series_count: int = 1
    """How many series have points in the group."""


class SampledErrors(Struct, kw_only=True):
    """The old and the new errors of a large grid, in stretches of time, from a sample of cells."""

    label: str
    """Of the group, or empty for the whole grid."""
    time: PlotAxis
    """The middle of each stretch."""
    n: Packed
    rmsd: Packed
    bias: Packed
    baseline_rmsd: Packed
    baseline_bias: Packed


class Section(Struct, kw_only=True):
    """Means in cells of time and depth, in the order of a density's. An empty cell is NaN."""

    depth: str
    """The name of that axis."""
    site: str
    """The other keys, where there is more than one profile."""
    times: Packed
    depths: Packed
    """With `times`, the middles of the cells."""
    measured: Packed
    simulated: Packed
    change: Packed | None = None
    """Of the output since the baseline."""


class ChangeProfile(Struct, kw_only=True):
    """Today's output less the baseline's, in bins of a dimension, and before any transform."""

    along: PlotAxis
    """The middle of each bin."""
    n: Packed
    mean: Packed
    low: Packed
    high: Packed
    """With `low`, the range of the middle 80% of the points."""
    total: int
    """How many bins there are, of which those that changed most are kept."""


class PlotData(Struct, kw_only=True):
    """What the figures of one variable need. The arrays have one value for each point kept.

    Of more than MOST_POINTS, those kept are the worst, the close-up, and the peaks and troughs of
    the series in `series_labels` and `group_curves`. The densities then stand for the rest.
    """

    n: int
    """How many points it was made from."""
    simulated: Packed
    measured: Packed
    error: Packed
    """Simulated - measured, which may be too small to recover from the two above."""
    date_scale: str | None = None
    """What the values are, if they are dates that are not counted from 1970."""
    baseline: Packed | None = None
    standard_error: Packed | None = None
    calibration: Packed | None = None
    """1 for a point that the model was fitted to, and otherwise 0."""
    worst: list[tuple[int, str]] = []
    """Positions in the arrays, each with its key, from the worst down."""
    worst_grew: bool = False
    """Whether those are the points whose error grew most, and not those where it is largest."""
    axes: list[PlotAxis] = []
    time: str | None = None
    """The axis that orders a series."""
    series: Packed | None = None
    """The rank of each point's series, from 0 for the one that changed most or is worst."""
    series_labels: list[str] = []
    """Of the first few ranks."""
    series_count: int = 1
    moved_series: int = 0
    """How many differ from the baseline. If any does, the ranks follow the change in error."""
    has_whole_series: bool = False
    """Whether every point of the series in `series_labels` is kept."""
    close_up: list[int] = []
    """Positions of successive points around the worst of the worst series, if that is long."""
    grew: bool = False
    """Whether that point is the one whose error grew most since the baseline."""
    pair_density: Density | None = None
    """Of measured against simulated."""
    error_density: Density | None = None
    """Of the errors against simulated."""
    quantiles: Curve | None = None
    """Of the normalised residuals against those of a normal distribution."""
    rmsd_by_time: Curve | None = None
    """Along `age`, if there is one."""
    age: str | None = None
    """The axis that counts days from the start of each series, if the series are seasons."""
    whole_outputs: dict[str, Curve] = {}
    """The output against the time, also between the measurements, by the label of its series."""
    group_curves: list[GroupCurve] = []
    """If the output has moved: from the group that changed most down."""
    sampled_errors: list[SampledErrors] = []
    """What a large grid that has moved has in place of those curves, with the whole grid first."""
    section: Section | None = None
    change_profiles: list[ChangeProfile] = []
    combined: str | None = None
    """What the points are under `aggregate`, such as 'monthly means'."""


class Markers(Struct, kw_only=True):
    """The genotypes or the environments that are drawn. The lists run in parallel."""

    total: int
    """How many the trial has, which may be more than are drawn."""
    names: list[str]
    means: list[float]
    ammi: list[list[float]]
    """The scores on each of the first two axes, or on as many as are not empty."""
    gge: list[list[float]]


class Validation(Struct, kw_only=True):
    """The cross-validation of one model family."""

    family: str
    rmspd: list[float]
    """By number of axes, from none."""
    best: int
    rmspd_means: float
    """Of the cell means themselves."""


class TrialPlotData(Struct, kw_only=True):
    """What the figures of one trial need. All of it describes the measurements."""

    genotypes: Markers
    environments: Markers
    grand_mean: float
    ammi_shares: list[float]
    """Of the interaction's sum of squares, for each axis that has scores."""
    gge_shares: list[float]
    validation: Validation | None = None
    wrong: list[str] = []
    """The environments drawn in which the simulator picks the wrong genotype."""
    calibrated: list[str] = []
    """The environments that are left out, since the simulator was calibrated on them."""
