"""The summary of cross-validated predictions, and the naive predictions to set them against."""

import math
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_msd.api.comparison import Comparison
from pytest_msd.api.deferred import PairedData, PointValues
from pytest_msd.api.inputs import Pairs, pair_arrays
from pytest_msd.api.labels import LabelColumn
from pytest_msd.api.network import read_network, read_places, stack_trend
from pytest_msd.api.settings import require_number, require_probability, split_by_name
from pytest_msd.api.values import to_floats
from pytest_msd.errors import InputError, no_verdict_error, public
from pytest_msd.stats.cross_validation import (
    back_transform,
    compute_clamped_skill,
    compute_r2_cv,
    normalised_residuals,
    score_by_label,
    within,
)
from pytest_msd.stats.naive import (
    predict_average,
    predict_closest,
    predict_smooth,
    predict_smooth_closest,
)
from pytest_msd.tables.table import Array, Floats, Mask
from pytest_msd.text import number, shorten, table, wrap

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation:
    """What `cross_validation_summary` found. A part whose input was not given is None.

    Attributes:
        overall: Every statistic of `compare`, with `r2_cv` and `coverage`.
        long_term: Those statistics for the sites' means, with each site weighing the same.
        by_site: A table with the columns "site", "n", and the means "simulated" and "measured".
        by_date: A table with the columns "date", "n", "rmsd", "r2_cv" and "coverage".
        adjusted_r2: For each naive prediction, max(0, 1 - MSD / its MSD).
        residuals: Measured - simulated before any transform, with NaN where nothing was measured.
        normalised_residuals: The residuals, divided by the SD of each prediction.
        level: The level of the intervals behind `coverage`.
    """

    overall: Comparison
    long_term: Comparison | None
    by_site: dict[str, Array] | None
    by_date: dict[str, Array] | None
    adjusted_r2: dict[str, float]
    residuals: Floats
    normalised_residuals: Floats | None
    level: float
    # For the plot: only the measured points, and the first two after any transform.
    _simulated: Floats
    _measured: Floats
    _normalised: Floats | None

    @public
    def __bool__(self) -> bool:
        raise no_verdict_error(
            "a cross-validation summary",
            "Test a number, as in `assert summary.overall.r2_cv > 0.5`.",
        )

    def __repr__(self) -> str:
        rows = [
            ["", "n", "RMSD", "R2", f"coverage of {100 * self.level:g}%"],
            _format_scores("all points", self.overall),
        ]
        if self.long_term is not None:
            rows.append(_format_scores("site means", self.long_term))
        for name, value in self.adjusted_r2.items():
            rows.append([f"against {shorten(str(name), 24)}", "", "", number(value), ""])
        if self.normalised_residuals is None:
            # There are no intervals, and so no coverage.
            rows = [row[:-1] for row in rows]
        lines = table(rows)
        if self.by_date is not None:
            lines += wrap(_describe_dates(self.by_date["date"], self.by_date["rmsd"]))
        return "\n".join(lines)

    def plot(self) -> "Figure":
        """Draw the residuals, and the RMSD of each date. It needs the [report] extra.

        Returns:
            A matplotlib figure, to show or to save.
        """
        from pytest_msd.api.plots import plot_cross_validation

        by_date = self.by_date or {}
        return plot_cross_validation(
            simulated=self._simulated,
            measured=self._measured,
            normalised=self._normalised,
            dates=by_date.get("date"),
            rmsd_by_date=by_date.get("rmsd"),
        )


@public
def cross_validation_summary(
    *,
    simulated: Any,
    measured: Any,
    prediction_variance: Any = None,
    site: Any = None,
    date: Any = None,
    naive: Mapping[str, Any] | None = None,
    level: float = 0.95,
    transform: str | float | None = None,
) -> CrossValidation:
    """Summarise predictions of left-out points, as summaryStatsCV in R's SpatioTemporal does.

    r2_cv = max(0, 1 - MSD / the sample variance of the measurements). Coverage is the share of
    |measured - simulated| / sqrt(prediction_variance) below the normal quantile of (1 + level) / 2.

    Args:
        simulated: The prediction at each point, from a fit that left the point out.
        measured: The measurement at each point, with NaN for a gap.
        prediction_variance: The variance of each prediction, or one for all. It adds `coverage`
            and `normalised_residuals`.
        site: Each point's site. It adds `long_term` and `by_site`.
        date: Each point's date. It adds `by_date`.
        naive: Other predictions by name, such as those of `naive_predictions`. Each gets an
            `adjusted_r2` of max(0, 1 - MSD / its MSD), or NaN if it lacks a measured point.
        level: The level of the normal intervals whose coverage is counted.
        transform: "exp" or a power, to undo the scale on which the model was fitted. It applies
            before any averaging, but not to coverage or residuals.

    Returns:
        The summary, which prints as a table and has `plot()`.

    Raises:
        InputError: If the values do not pair, or if a measured point lacks its site, its date or a
            variance above zero.

    Examples:
        >>> cross_validation_summary(simulated=[1, 2, 3, 5], measured=[1, 2, 3, 4],
        ...                          prediction_variance=0.25, naive={"mean": 2.5})
                      n  RMSD    R2  coverage of 95%
        all points    4   0.5  0.85            75.0%
        against mean            0.8
    """
    level = require_probability(level, "level")
    transform = _read_transform(transform)
    rivals = {} if naive is None else split_by_name(naive)
    if rivals is None:
        raise InputError("naive must map names to predictions, as in {'average': z}.")
    site_column = LabelColumn("site", site)
    date_column = LabelColumn("date", date)
    pairs = pair_arrays(
        simulated,
        measured,
        prediction_variance=prediction_variance,
        site=site_column.to_pair,
        date=date_column.to_pair,
        **{_name_rival(name): values for name, values in rivals.items()},
    )
    x = back_transform(pairs.simulated, transform, "simulated")
    y = back_transform(pairs.measured, transform, "measured")

    # The sites share no work with the rest, and numpy lets the two run at the same time.
    with ThreadPoolExecutor(1) as pool:
        site_job = None
        if site is not None:
            site_job = pool.submit(_average_by_site, x, y, site_column, pairs)

        residuals = pairs.measured - pairs.simulated
        normalised = None
        inside = None
        if prediction_variance is not None:
            variance = to_floats(pairs.alongside["prediction_variance"], "prediction_variance")
            normalised = normalised_residuals(residuals, variance)
            inside = within(normalised, level)
        overall = _score_predictions(x, y, inside)

        by_date = None
        if date is not None:
            runs, dates = date_column.runs(pairs)
            errors = residuals if transform is None else y - x
            by_date = {"date": dates, **score_by_label(errors, y, inside, runs)}

        adjusted_r2 = {}
        for name in rivals:
            rival_msd = _score_rival(_name_rival(name), pairs, y, transform)
            adjusted_r2[name] = float(compute_clamped_skill(overall.msd, rival_msd))

    by_site = None
    long_term = None
    if site_job is not None:
        by_site = site_job.result()
        long_term = _score_predictions(by_site["simulated"], by_site["measured"], inside=None)
    return CrossValidation(
        overall=overall,
        long_term=long_term,
        by_site=by_site,
        by_date=by_date,
        adjusted_r2=adjusted_r2,
        residuals=_restore_gaps(residuals, pairs.kept),
        normalised_residuals=None if normalised is None else _restore_gaps(normalised, pairs.kept),
        level=level,
        _simulated=x,
        _measured=y,
        _normalised=normalised,
    )


@public
def naive_predictions(
    *,
    measured: Any,
    site: Any,
    date: Any,
    reference: Iterable[Any],
    coordinates: Mapping[Any, Any] | None = None,
    trend: Any = None,
) -> dict[str, Floats]:
    """Predict every row from the reference sites alone, as predictNaive in SpatioTemporal does.

    A reference site is its own nearest, so a fair comparison scores the other sites.

    Args:
        measured: One column of measurements. A gap, which is NaN, still gets a prediction.
        site: Each row's site.
        date: Each row's date.
        reference: The sites whose measurements may be used.
        coordinates: Each site's (x, y) in a plane, by name.
        trend: Temporal basis functions, with a row for each row and a column for each function.

    Returns:
        A dict of predictions, each with a value for every row.

        - "average" is the mean of the reference sites on the row's date, or NaN if none has it.
        - "closest" is the value at the nearest reference site that has the date, or NaN likewise.
          It needs `coordinates`.
        - "smooth" is the trend and a constant, fitted to all reference sites. It needs `trend`.
        - "smooth_closest" is that fit to the nearest reference site alone. It needs both.

        In R these are `avg.fixed`, `closest.fixed`, `smooth.fixed` and `smooth.closest.fixed`.

    Raises:
        InputError: If a reference site is unknown or was measured twice on one date, a site has no
            coordinates, or the trend cannot be fitted.

    Examples:
        >>> naive_predictions(
        ...     measured=[1, 3, 9], site=["A", "B", "C"], date=1, reference=["A", "B"],
        ...     coordinates={"A": (0, 0), "B": (4, 0), "C": (5, 0)},
        ... )
        {'average': array([2., 2., 2.]), 'closest': array([1., 3., 3.])}
    """
    network, trend_columns = read_network(measured, site, date, reference, trend)
    predictions = {"average": predict_average(network)}
    places = None
    if coordinates is not None:
        places = read_places(coordinates, network.site_names)
        predictions["closest"] = predict_closest(network, places)
    if trend_columns:
        basis = stack_trend(trend_columns)
        predictions["smooth"] = predict_smooth(network, basis)
        if places is not None:
            predictions["smooth_closest"] = predict_smooth_closest(network, places, basis)
    return predictions


def _read_transform(transform: Any) -> str | float | None:
    """Return None, "exp" or a power that is not zero."""
    if transform is None:
        return None
    if isinstance(transform, str):
        if transform != "exp":
            raise InputError(f"unknown transform {transform!r}. Give 'exp', or a power such as 2.")
        return "exp"
    power = require_number(transform, "transform")
    # As in R, where the power 0 stands for the exponential.
    return "exp" if power == 0 else power


def _name_rival(name: str) -> str:
    """Return what a naive prediction is called in the pairing, and so in errors."""
    return f"naive[{name!r}]"


def _score_predictions(simulated: Floats, measured: Floats, inside: Mask | None) -> Comparison:
    """Return the statistics of `compare`, with r2_cv and the share that is inside its interval."""
    data = PairedData(PointValues(simulated, measured))
    statistics = data.total
    n = len(measured)
    sample_variance = statistics["sd_measured"] ** 2 * n / max(n - 1, 1)
    statistics["r2_cv"] = float(compute_r2_cv(statistics["msd"], sample_variance))
    statistics["coverage"] = math.nan if inside is None else int(np.count_nonzero(inside)) / n
    return Comparison(statistics, data=data)


@np.errstate(over="ignore")
def _score_rival(name: str, pairs: Pairs, measured: Floats, transform: str | float | None) -> float:
    """Return the MSD of a naive prediction, or NaN if it lacks a point."""
    predictions = back_transform(to_floats(pairs.alongside.get(name), name), transform, name)
    errors = predictions - measured
    # A dot product would start the threads of BLAS, and lose by it.
    msd = float(np.einsum("i,i", errors, errors)) / len(measured)
    if math.isinf(msd):
        raise InputError(f"{name} is infinite or too large. Use NaN where it has no prediction.")
    return msd


@np.errstate(over="ignore", invalid="ignore")
def _average_by_site(
    simulated: Floats, measured: Floats, site_column: LabelColumn, pairs: Pairs
) -> dict[str, Array]:
    runs, sites = site_column.runs(pairs)
    count = runs.count_rows()
    return {
        "site": sites,
        "n": count,
        "simulated": runs.sum_by_label(simulated) / count,
        "measured": runs.sum_by_label(measured) / count,
    }


def _restore_gaps(values: Floats, kept: Mask) -> Floats:
    """Put the measured points' values back where the caller had them, with NaN between."""
    if values.size == kept.size:
        return values.reshape(kept.shape)
    full = np.full(kept.shape, np.nan)
    full[kept] = values
    return full


def _format_scores(title: str, scores: Comparison) -> list[str]:
    coverage = "" if math.isnan(scores.coverage) else f"{scores.coverage:.1%}"
    return [title, str(scores.n), number(scores.rmsd), number(scores.r2_cv), coverage]


def _describe_dates(dates: Array, rmsd: Array) -> str:
    worst = dates[rmsd.argmax()]
    if dates.dtype.kind == "M":
        worst = np.datetime_as_string(worst, "auto")
    return f"RMSD by date: {number(rmsd.min())} to {number(rmsd.max())} (on {worst})"
