"""The summary of cross-validated predictions, and the naive predictions to set them against."""

import math
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_msd.api.arrays import Comparison
from pytest_msd.api.inputs import Pairs, numbers, paired
from pytest_msd.api.labels import LabelColumn
from pytest_msd.api.settings import by_name, number_of, probability
from pytest_msd.errors import InputError, listing, public, suggestion
from pytest_msd.stats import naive as predictors
from pytest_msd.stats.cross_validation import (
    by_label,
    clamped_skill,
    normalised_residuals,
    r2_cv,
    transformed,
    within,
)
from pytest_msd.stats.scores import score
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Array, Floats, Mask
from pytest_msd.text import number, shorten, table, wrap

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation:
    """What `cross_validation_summary` found. A part whose input was not given is None."""

    overall: Comparison
    """Every statistic of `compare`, with `r2_cv` and `coverage`."""
    long_term: Comparison | None
    """The same for the sites' means, each site weighing the same."""
    by_site: dict[str, Array] | None
    """Columns: site, n, and the means simulated and measured."""
    by_date: dict[str, Array] | None
    """Columns: date, n, rmsd, r2_cv and coverage."""
    adjusted_r2: dict[str, float]
    residuals: Floats
    """Measured - simulated before any transform, with NaN where nothing was measured."""
    normalised_residuals: Floats | None
    level: float
    _points: tuple[Floats, Floats, Floats | None]

    def __repr__(self) -> str:
        rows = [["", "n", "RMSD", "R2", f"coverage of {100 * self.level:g}%"]]
        for title, part in (("all points", self.overall), ("site means", self.long_term)):
            if part is not None:
                coverage = "" if math.isnan(part.coverage) else f"{part.coverage:.1%}"
                rows.append([title, str(part.n), number(part.rmsd), number(part.r2_cv), coverage])
        for name, value in self.adjusted_r2.items():
            rows.append([f"against {shorten(str(name), 24)}", "", "", number(value), ""])
        lines = table(row[: 4 if self.normalised_residuals is None else 5] for row in rows)
        if self.by_date is not None:
            dates, rmsd = self.by_date["date"], self.by_date["rmsd"]
            worst = dates[rmsd.argmax()]
            when = np.datetime_as_string(worst, "auto") if dates.dtype.kind == "M" else worst
            lines += wrap(f"RMSD by date: {number(rmsd.min())} to {number(rmsd.max())} (on {when})")
        return "\n".join(lines)

    def plot(self) -> "Figure":
        """Draw the residuals, and the RMSD of each date. It needs the [report] extra."""
        from pytest_msd.api.plots import plot_cross_validation

        simulated, measured, normalised = self._points
        by_date = self.by_date or {}
        return plot_cross_validation(
            simulated=simulated,
            measured=measured,
            normalised=normalised,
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

    r2_cv = max(0, 1 - MSD / the sample variance of the measurements), and for each of `naive`,
    adjusted_r2 = max(0, 1 - MSD / its MSD), or NaN if it lacks a point. Coverage is the share of
    |measured - simulated| / sqrt(prediction_variance) below the normal quantile of (1 + level) / 2.
    `transform`, "exp" or a power, applies before any averaging, but not to coverage or residuals.

    >>> cross_validation_summary(simulated=[1, 2, 3, 5], measured=[1, 2, 3, 4],
    ...                          prediction_variance=0.25, naive={"mean": 2.5})
                  n  RMSD    R2  coverage of 95%
    all points    4   0.5  0.85            75.0%
    against mean            0.8
    """
    level, transform = probability(level, "level"), _transform(transform)
    rivals = {} if naive is None else by_name(naive)
    if rivals is None:
        raise InputError("naive must map names to predictions, as in {'average': z}.")
    sites, dates = LabelColumn("site", site), LabelColumn("date", date)
    pairs = paired(
        simulated,
        measured,
        prediction_variance=prediction_variance,
        site=sites.to_pair,
        date=dates.to_pair,
        **{f"naive[{name!r}]": values for name, values in rivals.items()},
    )
    x = transformed(pairs.simulated, transform, "simulated")
    y = transformed(pairs.measured, transform, "measured")
    normalised = inside = by_date = None
    # The sites share no work with the rest, and numpy lets the two run at the same time.
    with ThreadPoolExecutor(1) as pool:
        by_site = None if site is None else pool.submit(_by_site, x, y, sites, pairs)
        residuals = pairs.measured - pairs.simulated
        if prediction_variance is not None:
            variance = numbers(pairs.alongside["prediction_variance"], "prediction_variance")
            normalised = normalised_residuals(residuals, variance)
            inside = within(normalised, level)
        overall = _scored(x, y, inside)
        if date is not None:
            runs, labels = dates.runs(pairs)
            errors = residuals if transform is None else y - x
            by_date = {"date": labels, **by_label(errors, y, inside, runs)}
        adjusted = {name: _adjusted(overall.msd, y, name, pairs, transform) for name in rivals}
    means = by_site.result() if by_site else None
    return CrossValidation(
        overall=overall,
        long_term=_scored(means["simulated"], means["measured"], None) if means else None,
        by_site=means,
        by_date=by_date,
        adjusted_r2=adjusted,
        residuals=_in_place(residuals, pairs),
        normalised_residuals=None if normalised is None else _in_place(normalised, pairs),
        level=level,
        _points=(x, y, normalised),
    )


@np.errstate(over="ignore", invalid="ignore")
def _by_site(x: Floats, y: Floats, sites: LabelColumn, pairs: Pairs) -> dict[str, Array]:
    runs, labels = sites.runs(pairs)
    n = runs.counts()
    return {"site": labels, "n": n, "simulated": runs.sums(x) / n, "measured": runs.sums(y) / n}


@np.errstate(over="ignore")
def _adjusted(
    msd: float, y: Floats, name: str, pairs: Pairs, transform: str | float | None
) -> float:
    key = f"naive[{name!r}]"
    errors = transformed(numbers(pairs.alongside.get(key), key), transform, key) - y
    naive_msd = float(np.einsum("i,i", errors, errors)) / len(y)
    if math.isinf(naive_msd):
        raise InputError(f"{key} is infinite or too large. Use NaN where it has no prediction.")
    return float(clamped_skill(msd, naive_msd))


def _transform(transform: Any) -> str | float | None:
    if isinstance(transform, str) and transform != "exp":
        raise InputError(f"unknown transform {transform!r}. Give 'exp', or a power such as 2.")
    if transform is None or transform == "exp":
        return transform and "exp"
    # As in R, where the power 0 stands for the exponential.
    return number_of(transform, "transform") or "exp"


def _scored(simulated: Floats, measured: Floats, inside: Mask | None) -> Comparison:
    statistics, n = score(simulated, measured), len(measured)
    variance = statistics["sd_measured"] ** 2 * n / max(n - 1, 1)
    r2 = float(r2_cv(statistics["msd"], variance))
    coverage = math.nan if inside is None else int(np.count_nonzero(inside)) / n
    return Comparison(statistics | {"r2_cv": r2, "coverage": coverage})


def _in_place(values: Floats, pairs: Pairs) -> Floats:
    """Put the measured points' values back where the caller had them."""
    if values.size == pairs.kept.size:
        return values.reshape(pairs.kept.shape)
    full = np.full(pairs.kept.shape, np.nan)
    full[pairs.kept] = values
    return full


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
    """Predict every row from the `reference` sites alone, as predictNaive in SpatioTemporal does.

    "average" is their mean on the row's date. With `coordinates`, which maps each site to its
    (x, y) in a plane, "closest" is the value at the nearest one that has the date. With `trend`,
    which holds temporal basis functions as a row for each row, "smooth" is a constant and those
    functions fitted to all of them. With both, "smooth_closest" is that fit at the nearest one. A
    date that no reference site has gives NaN. A reference site is its own nearest, so score others.

    >>> naive_predictions(measured=[1, 3, 9], site=["A", "B", "C"], date=1, reference=["A", "B"],
    ...                   coordinates={"A": (0, 0), "B": (4, 0), "C": (5, 0)})
    {'average': array([2., 2., 2.]), 'closest': array([1., 3., 3.])}
    """
    values = numbers(measured, "measured")
    if values.ndim != 1 or np.isinf(values).any():
        raise InputError("measured must be one column of finite numbers, with NaN for a gap.")
    site, date = LabelColumn("site", site), LabelColumn("date", date)
    # A gap in the measurements still gets a prediction, so every row takes part in the pairing.
    rows = measured.isnull() if hasattr(measured, "isnull") else np.isnan(values)
    columns = _trend_columns(trend)
    pairs = paired(rows, rows, site=site.to_pair, date=date.to_pair, **columns)
    (sites, names), (dates, times) = site.codes(pairs), date.codes(pairs)
    (known,) = (_are_reference(names, reference).take(sites) & ~np.isnan(values)).nonzero()
    if not len(known):
        raise InputError("the reference sites have no measurement. Choose others.")
    codes, keys = number_values(sites[known] * len(times) + dates[known])
    if len(keys) < len(codes):
        twice, when = divmod(keys[np.bincount(codes).argmax()], len(times))
        raise InputError(
            f"reference site {names[twice]} has several measurements on {times[when]}. "
            "Give one row for each site and date."
        )
    network = predictors.Network(values, sites, dates, known, names, len(times))
    found = {"average": predictors.average(network)}
    if coordinates is not None:
        places = _places(names, coordinates)
        found["closest"] = predictors.closest(network, places)
    if columns:
        basis = np.stack([numbers(pairs.alongside[name], name) for name in columns], axis=1)
        if not np.isfinite(basis).all():
            raise InputError("trend is missing or infinite in some rows. Give it for every row.")
        found["smooth"] = predictors.smooth(network, basis)
        if coordinates is not None:
            found["smooth_closest"] = predictors.smooth_closest(network, places, basis)
    return found


def _trend_columns(trend: Any) -> dict[str, Any]:
    """Split a table of basis functions into columns, which keep any labels of their rows."""
    if trend is None:
        return {}
    if (named := by_name(trend)) is not None:
        columns = list(named.values())
    else:
        basis = numbers(trend, "trend")
        columns = [trend] if basis.ndim < 2 else list(basis.T)
    return {f"trend column {position}": column for position, column in enumerate(columns, 1)}


def _are_reference(names: Array, reference: Any) -> Array:
    single = isinstance(reference, str) or not np.iterable(reference)
    wanted, labels = dict.fromkeys([reference] if single else reference), names.tolist()
    if unknown := sorted(wanted.keys() - set(labels), key=str):
        advice = suggestion(repr(unknown[0]), map(repr, labels))
        raise InputError(f"reference names {unknown[0]!r}, which is no site. {advice}")
    return np.array([label in wanted for label in labels])


def _places(names: Array, coordinates: Any) -> Floats:
    if not isinstance(coordinates, Mapping):
        raise InputError("coordinates must map each site to its place, as in {'A': (x, y)}.")
    if absent := [name for name in names.tolist() if name not in coordinates]:
        raise InputError(f"coordinates lacks the sites {listing(map(repr, absent))}. Add them.")
    places = numbers([coordinates[name] for name in names.tolist()], "coordinates")
    if not np.isfinite(places).all():
        raise InputError("coordinates has a missing or infinite value. Give every site's place.")
    return places.reshape(len(names), -1)
