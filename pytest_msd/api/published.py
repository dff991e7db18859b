"""The components of MSD from a published table, to set a model against the literature."""

import math
from typing import Literal

from pytest_msd.api.arrays import Comparison
from pytest_msd.api.settings import number_of
from pytest_msd.errors import InputError, public
from pytest_msd.stats.published import summary_statistics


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

    Give `r`, or `r2`, whose root takes the slope's sign, and one of the two means. For a line of
    simulated on measured, give `response="simulated"`. `sd_measured` divides by n; for a sample SD
    give `ddof=1` and `n`. `mae` and `willmott_d` need the points, and are NaN.

    >>> c = from_regression(slope=0.5, intercept=0, r=1, mean_measured=2, sd_measured=1)
    >>> c.sb, c.sdsd, c.lcs, c.msd
    (4.0, 1.0, 0.0, 5.0)
    """
    if response not in ("measured", "simulated"):
        raise InputError(f"response is {response!r}. Give 'measured' or 'simulated'.")
    a, b = number_of(slope, "slope"), number_of(intercept, "intercept")
    name, correlation = _one_of(r=r, r2=r2)
    _check_correlation(name, correlation)
    if name == "r2":
        correlation = math.copysign(math.sqrt(correlation), a)
    if a == 0 or not correlation / a > 0:
        raise InputError(
            f"slope {a:g} and r {correlation:g} do not give the simulated SD: neither may be zero, "
            "and their signs must agree. Check them, or use from_summary."
        )
    name, mean = _one_of(mean_measured=mean_measured, mean_simulated=mean_simulated)
    # The line passes through both means.
    other = (mean - b) / a if name == f"mean_{response}" else a * mean + b
    mean_x, mean_y = (other, mean) if name == "mean_measured" else (mean, other)
    sd_y = _sd("sd_measured", number_of(sd_measured, "sd_measured"), n, ddof)
    if sd_y == 0:
        raise InputError("sd_measured is 0, which has no regression line. Check it.")
    sd_x = sd_y * (correlation / a if response == "measured" else a / correlation)
    return _comparison(mean_x, mean_y, sd_x, sd_y, correlation, n)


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
    the first example of Kobayashi and Salam (2000). A CV is a sample's, in percent, and needs `n`:
    SD = |mean| (CV / 100) sqrt((n - 1) / n). An SD divides by n, like the statistic of its name.
    `ddof` says otherwise: 1 if the source divided by n - 1, and 0 if by n.

    >>> c = from_summary(r=0.825, mean_simulated=7, mean_measured=7, sd_simulated=1.68,
    ...                  sd_measured=1.86)
    >>> round(c.sdsd, 4), round(c.lcs, 3)
    (0.0324, 1.094)
    """
    correlation = number_of(r, "r")
    _check_correlation("r", correlation)
    means, sds = [], []
    for side, given, cv, sd in (
        ("simulated", mean_simulated, cv_simulated, sd_simulated),
        ("measured", mean_measured, cv_measured, sd_measured),
    ):
        mean = number_of(given, f"mean_{side}")
        name, spread = _one_of(**{f"cv_{side}": cv, f"sd_{side}": sd})
        if cv is not None and mean == 0:
            raise InputError(f"mean_{side} is 0, so {name} gives no SD. Give sd_{side} instead.")
        spread = _sd(name, spread, n, int(cv is not None) if ddof is None else ddof)
        means.append(mean)
        sds.append(spread if cv is None else abs(mean) * spread / 100)
    return _comparison(means[0], means[1], sds[0], sds[1], correlation, n)


def _comparison(
    mean_x: float, mean_y: float, sd_x: float, sd_y: float, r: float, n: int | None
) -> Comparison:
    count = math.nan if n is None else int(n)
    return Comparison(
        summary_statistics(mean_x=mean_x, mean_y=mean_y, sd_x=sd_x, sd_y=sd_y, r=r, n=count)
    )


def _one_of(**choices: float | None) -> tuple[str, float]:
    given = [name for name, value in choices.items() if value is not None]
    if len(given) != 1:
        raise InputError(f"give {' or '.join(choices)}{', not both' if given else ''}.")
    return given[0], number_of(choices[given[0]], given[0])


def _check_correlation(name: str, value: float) -> None:
    low = -1 if name == "r" else 0
    if not low <= value <= 1:
        raise InputError(f"{name} must be from {low} to 1, not {value:g}. Correct it.")


def _sd(name: str, spread: float, n: int | None, ddof: int) -> float:
    """Return a published SD or CV as it would be if its variance had been divided by n."""
    if spread < 0:
        raise InputError(f"{name} cannot be negative, and is {spread:g}. Correct it.")
    if ddof not in (0, 1):
        raise InputError(f"ddof is {ddof!r}. Give 1 if the source divided by n - 1, or else 0.")
    if n is None:
        if ddof:
            raise InputError(f"{name} is of a sample, so it needs n. Give the number of points.")
        return spread
    if number_of(n, "n") < 2 or n != int(n):
        raise InputError(f"n must be a whole number of points, 2 or more, not {n}. Correct it.")
    return spread * math.sqrt((n - ddof) / n)
