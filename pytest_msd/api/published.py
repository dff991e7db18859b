"""The components of MSD from a published table, to set a model against the literature."""

import math
from typing import Literal

from pytest_msd.api.comparison import Comparison
from pytest_msd.api.settings import require_number
from pytest_msd.errors import InputError, public
from pytest_msd.stats.scores import score_summary


@public
def from_regression(
    *,
    slope: float,
    intercept: float,
    sd_measured: float,
    r: float | None = None,
    r2: float | None = None,
    mean_measured: float | None = None,
    mean_simulated: float | None = None,
    response: Literal["measured", "simulated"] = "measured",
    n: int | None = None,
    ddof: int = 0,
) -> Comparison:
    """Return the statistics that follow from the line: measured = slope * simulated + intercept.

    With slope a and intercept b, SB = ((1 - 1/a) mean_measured + b/a)^2, SDSD = (1 - r/a)^2 SDm^2
    and LCS = 2 (r/a) (1 - r) SDm^2 (Kobayashi and Salam 2000, equations 25 to 27; the paper prints
    the simulated mean in equation 25, where the measured one belongs).

    Args:
        slope: The slope of the least-squares line.
        intercept: Its intercept.
        sd_measured: The SD of the measurements.
        r: The correlation. Give this or `r2`.
        r2: The squared correlation, whose root takes the sign of the slope.
        mean_measured: The mean of the measurements. Give this or `mean_simulated`.
        mean_simulated: The mean of the simulated values.
        response: The side that the line predicts: "simulated" for a line of simulated on measured.
        n: The number of points, which `ddof=1` needs.
        ddof: 0 if the source divided the variance by n, and 1 if by n - 1.

    Returns:
        A comparison, like that of `compare`. `mae`, `mdae` and `willmott_d` need the single points,
        and so are NaN.

    Raises:
        InputError: If a value is missing or out of range, or the signs of the slope and r differ.

    Examples:
        >>> c = from_regression(slope=0.5, intercept=0, r=1, mean_measured=2, sd_measured=1)
        >>> c.sb, c.sdsd, c.lcs, c.msd
        (4.0, 1.0, 0.0, 5.0)
    """
    if response not in ("measured", "simulated"):
        raise InputError(f"response is {response!r}. Give 'measured' or 'simulated'.")
    slope = require_number(slope, "slope")
    intercept = require_number(intercept, "intercept")
    correlation = _read_correlation(r, r2, slope)

    mean_name, mean = _require_one(mean_measured=mean_measured, mean_simulated=mean_simulated)
    # The line passes through both means.
    if mean_name == f"mean_{response}":
        other_mean = (mean - intercept) / slope
    else:
        other_mean = slope * mean + intercept
    if mean_name == "mean_measured":
        mean_x, mean_y = other_mean, mean
    else:
        mean_x, mean_y = mean, other_mean

    sd_y = _remove_ddof("sd_measured", require_number(sd_measured, "sd_measured"), n, ddof)
    if sd_y == 0:
        raise InputError("sd_measured is 0, which has no regression line. Check it.")
    # The slope is r times the SD of the response over the SD of the other side.
    sd_ratio = correlation / slope if response == "measured" else slope / correlation
    return _make_comparison(mean_x, mean_y, sd_y * sd_ratio, sd_y, correlation, n)


@public
def from_summary(
    *,
    r: float,
    mean_simulated: float,
    mean_measured: float,
    cv_simulated: float | None = None,
    cv_measured: float | None = None,
    sd_simulated: float | None = None,
    sd_measured: float | None = None,
    n: int | None = None,
    ddof: int | None = None,
) -> Comparison:
    """Return the statistics that follow from r, the two means, and each side's CV or SD.

    SB = (mean_simulated - mean_measured)^2, SDSD = (SDs - SDm)^2 and LCS = 2 SDs SDm (1 - r), as in
    the first example of Kobayashi and Salam (2000). From a sample's CV, SD = |mean| (CV / 100)
    sqrt((n - 1) / n).

    Args:
        r: The correlation of simulated and measured.
        mean_simulated: The mean of the simulated values.
        mean_measured: The mean of the measurements.
        cv_simulated: The CV of the simulated values, in percent. Give this or `sd_simulated`.
        cv_measured: The CV of the measurements, in percent. Give this or `sd_measured`.
        sd_simulated: The SD of the simulated values.
        sd_measured: The SD of the measurements.
        n: The number of points, which is needed wherever the source divided by n - 1.
        ddof: 0 if the source divided the variances by n, and 1 if by n - 1. By default it is 1 for
            a CV and 0 for an SD.

    Returns:
        A comparison, like that of `compare`. `mae`, `mdae` and `willmott_d` need the single points,
        and so are NaN.

    Raises:
        InputError: If a value is missing or out of range, or if a side has both a CV and an SD.

    Examples:
        >>> c = from_summary(r=0.825, mean_simulated=7, mean_measured=7, sd_simulated=1.68,
        ...                  sd_measured=1.86)
        >>> round(c.sdsd, 4), round(c.lcs, 3)
        (0.0324, 1.094)
    """
    correlation = require_number(r, "r")
    _check_correlation("r", correlation)
    mean_x, sd_x = _read_side("simulated", mean_simulated, cv_simulated, sd_simulated, n, ddof)
    mean_y, sd_y = _read_side("measured", mean_measured, cv_measured, sd_measured, n, ddof)
    return _make_comparison(mean_x, mean_y, sd_x, sd_y, correlation, n)


def _make_comparison(
    mean_x: float, mean_y: float, sd_x: float, sd_y: float, r: float, n: int | None
) -> Comparison:
    count = math.nan if n is None else int(n)
    return Comparison(
        score_summary(mean_x=mean_x, mean_y=mean_y, sd_x=sd_x, sd_y=sd_y, r=r, n=count)
    )


def _read_correlation(r: float | None, r2: float | None, slope: float) -> float:
    """Return the r of a line, from whichever of r and r2 was given."""
    name, correlation = _require_one(r=r, r2=r2)
    _check_correlation(name, correlation)
    if name == "r2":
        correlation = math.copysign(math.sqrt(correlation), slope)
    if slope == 0 or correlation / slope <= 0:
        raise InputError(
            f"slope {slope:g} and r {correlation:g} do not give the simulated SD: neither may be "
            "zero, and their signs must agree. Check them, or use from_summary."
        )
    return correlation


def _read_side(
    side: str, mean: float, cv: float | None, sd: float | None, n: int | None, ddof: int | None
) -> tuple[float, float]:
    """Return the mean and the SD, dividing by n, of the "simulated" or the "measured" side."""
    mean = require_number(mean, f"mean_{side}")
    name, spread = _require_one(**{f"cv_{side}": cv, f"sd_{side}": sd})
    if cv is None:
        return mean, _remove_ddof(name, spread, n, 0 if ddof is None else ddof)
    if mean == 0:
        raise InputError(f"mean_{side} is 0, so {name} gives no SD. Give sd_{side} instead.")
    percent = _remove_ddof(name, spread, n, 1 if ddof is None else ddof)
    return mean, abs(mean) * percent / 100


def _require_one(**choices: float | None) -> tuple[str, float]:
    """Return the name and the value of the only one of two arguments that was given."""
    given = [name for name, value in choices.items() if value is not None]
    if not given:
        raise InputError(f"give {' or '.join(choices)}.")
    if len(given) > 1:
        raise InputError(f"give {' or '.join(choices)}, not both.")
    (name,) = given
    return name, require_number(choices[name], name)


def _check_correlation(name: str, value: float) -> None:
    lowest = -1 if name == "r" else 0
    if not lowest <= value <= 1:
        raise InputError(f"{name} must be from {lowest} to 1, not {value:g}. Correct it.")


def _remove_ddof(name: str, spread: float, n: int | None, ddof: int) -> float:
    """Return a published SD or CV as it would be if its variance had been divided by n."""
    if spread < 0:
        raise InputError(f"{name} cannot be negative, and is {spread:g}. Correct it.")
    if ddof not in (0, 1):
        raise InputError(f"ddof is {ddof!r}. Give 1 if the source divided by n - 1, or else 0.")
    if n is None:
        if ddof == 1:
            raise InputError(f"{name} is of a sample, so it needs n. Give the number of points.")
        return spread
    if require_number(n, "n") < 2 or n != int(n):
        raise InputError(f"n must be a whole number of points, 2 or more, not {n}. Correct it.")
    return spread * math.sqrt((n - ddof) / n)
