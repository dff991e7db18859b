"""The statistics: one table of names and directions that drives limits, reports and docs."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from pytest_msd.errors import InputError, suggestion

Vector = Any
"""A numpy array of floats. Reports read this table too, and need not import numpy for it."""
LimitKind = Literal["error", "signed", "skill", "two-sided", "descriptive"]

_SIDES: dict[LimitKind, tuple[str, ...]] = {
    "error": ("max",),
    "signed": ("max",),
    "skill": ("min",),
    "two-sided": ("min", "max"),
    "descriptive": (),
}


class Statistic(NamedTuple):
    """One row of the catalogue.

    A row that has neither formula is one of those that `stats.scores` works out together, from the
    sums, or one that a rule adds.
    """

    name: str
    kind: LimitKind
    meaning: str
    unit: Literal["", "unit", "unit^2", "%"] = ""
    undefined: str = ""
    """When the statistic has no value."""
    needs: str = ""
    """The key of msd.yaml that adds it. Empty for those that every comparison has."""
    aliases: tuple[str, ...] = ()
    """What other tools call it. These are only ever suggested, never accepted."""
    from_moments: Callable[[Mapping[str, Any]], Any] | None = None
    """Its formula in terms of the rows above it, each a float or an array of groups. Dividing by
    zero makes it undefined."""
    from_points: Callable[[Vector, Vector, Vector | None], float] | None = None
    """Its formula in terms of the simulated values, the measured ones and any weights."""

    @property
    def limits(self) -> tuple[str, ...]:
        """The names of the limits that it takes."""
        return tuple(f"{side}_{self.name}" for side in _SIDES[self.kind])


def _median_absolute_deviation(
    simulated: Vector, measured: Vector, weights: Vector | None
) -> float:
    """Return the size of error that half of the points, or half of their weight, stay within."""
    errors = abs(simulated - measured)
    if weights is None:
        lower, upper = (len(errors) - 1) // 2, len(errors) // 2
        # numpy.median, and a partition at both middle places, take several times as long.
        errors.partition(upper)
        errors[lower] = errors[: lower + 1].max()
    else:
        order = errors.argsort()
        errors = errors[order]
        shares = weights[order].cumsum() / weights.sum()
        # Where the weight divides exactly in two, there are two middle values.
        lower, upper = shares.searchsorted([0.5 - 1e-12, 0.5 + 1e-12]).tolist()
    return float(errors[lower] + errors[upper]) / 2


_FLAT_MEASURED = "the measurements do not vary"
_FLAT_SIMULATED = "the simulated values do not vary"
_FLAT_EITHER = "the measured or the simulated values do not vary"
_NO_MEAN = "the measured mean is not above zero"
_PERFECT = "MSD is zero"
_ONE_VALUE = "all measured and simulated values are one number"

# fmt: off
_TABLE = (
    Statistic("n", "two-sided", "Number of points"),
    Statistic("msd", "error", "Mean squared deviation, SB + SDSD + LCS", "unit^2",
              aliases=("mse", "msep")),
    Statistic("rmsd", "error", "Root of MSD", "unit", aliases=("rmse", "rmsep")),
    Statistic("sb", "error", "Squared bias: the error in the mean", "unit^2"),
    Statistic("sdsd", "error", "Squared difference of the SDs: the error in the spread", "unit^2"),
    Statistic("lcs", "error", "Lack of correlation, weighted by the SDs: the error in the pattern",
              "unit^2"),
    Statistic("msv", "error", "Mean squared variation, SDSD + LCS", "unit^2"),
    Statistic("nu", "error", "Non-unity slope, in MSD = SB + NU + LC", "unit^2"),
    Statistic("lc", "error", "Lack of correlation, in MSD = SB + NU + LC", "unit^2"),
    Statistic("mae", "error", "Mean absolute deviation", "unit", aliases=("mad",)),
    Statistic("rsr", "error", "RMSD over the measured SD", "", _FLAT_MEASURED),
    Statistic("rrmsd", "error", "RMSD as a percentage of the measured mean", "%", _NO_MEAN,
              aliases=("rrmse", "nrmse")),
    Statistic("bias", "signed", "Mean of simulated - measured", "unit",
              aliases=("me", "mbe", "md")),
    Statistic("pbias", "signed", "Bias as a percentage of the measured mean", "%", _NO_MEAN,
              aliases=("pbe",)),
    Statistic("nse", "skill", "Nash-Sutcliffe efficiency, 1 - MSD / measured variance", "",
              _FLAT_MEASURED, aliases=("ef", "rp2")),
    Statistic("kge", "skill", "Kling-Gupta efficiency, in its 2009 form", "",
              f"{_FLAT_EITHER}, or the measured mean is zero"),
    Statistic("r", "skill", "Pearson's correlation", "", _FLAT_EITHER,
              aliases=("corr", "correlation")),
    Statistic("r2", "skill", "The square of r", "", _FLAT_EITHER, aliases=("r_squared",)),
    Statistic("ccc", "skill", "Lin's concordance correlation", "", _ONE_VALUE),
    Statistic("willmott_d", "skill", "Willmott's index of agreement", "", _ONE_VALUE,
              aliases=("d", "ioa")),
    Statistic("sd_ratio", "two-sided", "Simulated SD over measured SD", "", _FLAT_MEASURED),
    Statistic("slope", "two-sided", "Slope of measured on simulated", "", _FLAT_SIMULATED),
    Statistic("intercept", "two-sided", "Intercept of measured on simulated", "unit",
              _FLAT_SIMULATED),
    Statistic("mean_simulated", "descriptive", "Mean of the simulated values", "unit"),
    Statistic("mean_measured", "descriptive", "Mean of the measured values", "unit"),
    Statistic("sd_simulated", "descriptive", "SD of the simulated values, dividing by n", "unit"),
    Statistic("sd_measured", "descriptive", "SD of the measured values, dividing by n", "unit"),
    Statistic("sb_share", "descriptive", "SB / MSD", "", _PERFECT,
              from_moments=lambda known: known["sb"] / known["msd"]),
    Statistic("sdsd_share", "descriptive", "SDSD / MSD", "", _PERFECT,
              from_moments=lambda known: known["sdsd"] / known["msd"]),
    Statistic("lcs_share", "descriptive", "LCS / MSD", "", _PERFECT,
              from_moments=lambda known: known["lcs"] / known["msd"]),
    Statistic("mdae", "error", "Median absolute deviation", "unit", aliases=("medae",),
              from_points=_median_absolute_deviation),
    Statistic("optimism", "error", "MSD of the independent points over that of the fitted ones", "",
              "the calibration points fit exactly, or there are none", "calibration"),
    Statistic("msd_corrected", "error", "MSD less the part that measurement noise explains",
              "unit^2", "the measurement error cannot be estimated", "equivalence"),
    Statistic("coverage", "two-sided", "Share of measurements inside the prediction interval", "",
              needs="prediction_variance"),
    Statistic("skill", "skill", "1 - MSD / MSD of the naive predictions", "",
              "the naive predictions are exact", "naive"),
    Statistic("msd_genotype", "error", "The part of MSD in the genotype means", "unit^2",
              needs="trial"),
    Statistic("msd_environment", "error", "The part of MSD in the environment means", "unit^2",
              needs="trial"),
    Statistic("msd_interaction", "error", "The part of MSD in the interaction", "unit^2",
              needs="trial"),
    Statistic("winner_agreement", "skill", "Share of environments with the right winner", "",
              needs="trial"),
    Statistic("yield_loss", "error", "Measured yield lost by growing the model's winners", "%",
              "the best yields do not sum to more than zero", "trial"),
)
# fmt: on

STATISTICS = {statistic.name: statistic for statistic in _TABLE}
CORE = tuple(statistic.name for statistic in _TABLE if not statistic.needs)
OF_DIRECTIONS = ("n", "msd", "rmsd", "sb", "msv", "mae", "bias", "sb_share", "mdae")
"""Those of the core that need only the errors, and so are defined for values on a circle."""
FROM_MOMENTS = {row.name: row.from_moments for row in _TABLE if row.from_moments}
FROM_POINTS = {row.name: row.from_points for row in _TABLE if row.from_points}
LIMITS = {name: statistic for statistic in _TABLE for name in statistic.limits}


class Limit(NamedTuple):
    """A bound on one statistic, such as max_rmsd: 1.2."""

    name: str
    bound: float

    @property
    def statistic(self) -> Statistic:
        """The statistic that it bounds."""
        return LIMITS[self.name]

    def margin(self, value: float) -> float:
        """Return the room left: negative if the limit is missed, and NaN for an undefined value."""
        if self.statistic.kind == "signed":
            value = abs(value)
        return self.bound - value if self.name.startswith("max_") else value - self.bound

    def admits(self, value: float) -> bool:
        """Tell whether a value meets the limit. An undefined one never does."""
        # A value that is on the limit but for rounding must not pass on one processor only.
        return self.margin(value) >= -1e-12 * abs(self.bound)


def make_limit(name: str, bound: float) -> Limit:
    """Return the limit, or refuse one that is unknown or that could never be met."""
    if name not in LIMITS:
        raise InputError(f"unknown limit {name!r}. {_suggest_limit(name)}")
    if not math.isfinite(bound):
        raise InputError(f"{name} must be a finite number, not {bound}. Give one, or remove it.")
    if bound < 0 and LIMITS[name].kind in ("error", "signed"):
        raise InputError(
            f"{name} bounds a magnitude, so {bound:g} can never be met. Drop the sign."
        )
    return Limit(name, bound)


def _suggest_limit(name: str) -> str:
    """Say what to write in place of a limit that does not exist."""
    side, _, wanted = name.lower().partition("_")
    if side not in ("min", "max"):
        wanted = name.lower()
    for statistic in _TABLE:
        if wanted not in (statistic.name, *statistic.aliases):
            continue
        if statistic.limits:
            return f"Did you mean {' or '.join(map(repr, statistic.limits))}?"
        if wanted.endswith("_share"):
            return (
                "Shares take no limit, since improving one component would fail another. "
                f"Use 'max_{wanted.removesuffix('_share')}'."
            )
        return f"{wanted} takes no limit. Use 'max_bias', or a limit on sd_ratio."
    return suggestion(name, LIMITS)
