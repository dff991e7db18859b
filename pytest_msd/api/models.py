"""Several models, or versions of one, ranked on the same points."""

import math
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_msd.api.arrays import compare_pairs
from pytest_msd.api.comparison import Comparison
from pytest_msd.api.inputs import Pairs, count_from_start_of_year, pair_arrays
from pytest_msd.api.labels import label_codes
from pytest_msd.api.settings import split_by_name
from pytest_msd.api.values import is_xarray
from pytest_msd.errors import InputError, no_verdict_error, public, suggestion
from pytest_msd.results import PairedTest
from pytest_msd.stats.paired import paired_test, paired_test_in_array
from pytest_msd.stats.probability import adjust_by_holm
from pytest_msd.tables.table import Array
from pytest_msd.text import WIDTH, format_cell, number, shorten, table, wrap

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COMPONENTS = ("msd", "sb", "sdsd", "lcs")
_SHORTEST_NAME = 8


class PairedResult(PairedTest, kw_only=True):
    """The one-sided test that a model is worse than the best, with its `p` and its `method`."""

    @public
    def __bool__(self) -> bool:
        raise no_verdict_error("a paired test", "Set its `p` against a level, such as 0.05.")


class Ranking(Mapping[Any, Comparison]):
    """Each model's comparison by name, from the lowest MSD to the highest.

    Attributes:
        best: The name of the model with the lowest MSD.
        paired: For each other model, the one-sided test that it is worse than the best, with its
            `p` and its `method`.
        p_adjusted: The same p-values, allowing for their number and for the best being picked
            afterwards.
    """

    def __init__(self, models: dict[Any, Comparison], tests: dict[Any, PairedTest]) -> None:
        self._models = models
        self.best = next(iter(models))
        self.paired = {
            model: PairedResult(p=test.p, method=test.method) for model, test in tests.items()
        }
        adjusted = adjust_by_holm([test.p for test in tests.values()])
        # Any of the models could have come first, and each would have been tested against the rest.
        adjusted = np.minimum(adjusted * len(models), 1)
        self.p_adjusted: dict[Any, float] = dict(zip(tests, adjusted.tolist(), strict=True))

    @public
    def __bool__(self) -> bool:
        raise no_verdict_error("a ranking", "Test its parts, as in `assert ranking.best == 'v2'`.")

    def __len__(self) -> int:
        return len(self._models)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._models)

    def __getitem__(self, name: Any) -> Comparison:
        if name not in self._models:
            raise KeyError(f"no model {name!r}. {suggestion(str(name), map(str, self))}")
        return self._models[name]

    def __repr__(self) -> str:
        heading = [*(name.upper() for name in _COMPONENTS), "r", "p"]
        figures = [self._format_figures(model) for model in self]
        # The names get whatever room the figures leave.
        figures_width = len(table([heading, *figures], ">")[0])
        room = max(WIDTH - 2 - figures_width, _SHORTEST_NAME)
        rows = [["model", *heading]]
        for model, cells in zip(self, figures, strict=True):
            rows.append([shorten(str(model), room), *cells])
        return "\n".join([*table(rows), *wrap(self._write_footnote())])

    def _repr_html_(self) -> str:
        from pytest_msd.api.plots import models_html

        return models_html(self._collect_statistics())

    def to_dict(self) -> dict[Any, dict[str, Any]]:
        """Return the ranking as plain values.

        Returns:
            For each model, best first, its statistics, its "rank" from 1, and its "paired" test
            with "p", "p_adjusted" and "method". For the best, "paired" is None.
        """
        tests = {
            model: {"p": test.p, "p_adjusted": self.p_adjusted[model], "method": test.method}
            for model, test in self.paired.items()
        }
        return {
            model: {"rank": rank, **comparison.to_dict(), "paired": tests.get(model)}
            for rank, (model, comparison) in enumerate(self.items(), 1)
        }

    def plot(self) -> "Figure":
        """Draw the models' components side by side. It needs the [report] extra.

        Returns:
            A matplotlib figure, to show or to save.
        """
        from pytest_msd.api.plots import plot_models

        return plot_models(self._collect_statistics())

    def _collect_statistics(self) -> dict[str, dict[str, float]]:
        return {str(model): vars(comparison) for model, comparison in self.items()}

    def _format_figures(self, model: Any) -> list[str]:
        """Return one model's cells in the table: MSD and its components, r and p."""
        comparison = self[model]
        cells = [number(getattr(comparison, name)) for name in _COMPONENTS]
        cells.append("-" if math.isnan(comparison.r) else f"{comparison.r:.3f}")
        if model not in self.p_adjusted:
            cells.append("best")
        elif math.isnan(self.p_adjusted[model]):
            cells.append("-")
        else:
            cells.append(number(self.p_adjusted[model], 2))
        return cells

    def _write_footnote(self) -> str:
        size = f"n = {self[self.best].n:.0f}."
        if not self.paired:
            return size
        method = " or ".join(sorted({test.method for test in self.paired.values()}))
        if method == "too few":
            return f"{size} The paired test needs 5 or more points, or clusters."
        return f"{size} p tests that a model is worse than the best ({method}, adjusted)."


@public
def compare_models(
    *, simulated: Any, measured: Any, by: Any = None, cluster: Any = None, time: Any = None
) -> Ranking:
    """Rank models by MSD = SB + SDSD + LCS on the same points, as Kobayashi and Salam (2000) do.

    Each model is then tested against the best, on the difference of their squared errors at each
    point. The points count as independent, unless neighbours in the arrays have similar errors, in
    which case they count as a time series. If points that belong together are not neighbours, give
    `cluster` or `time`.

    Args:
        simulated: A mapping from each model's name to its values, or a data frame with a column
            for each model. The values pair with `measured` as for `compare`.
        measured: The measurements, with NaN for a gap.
        by: A label for each point, by which each model's comparison also gets `groups`.
        cluster: A label for each point, such as its site. Only the clusters then count as
            independent, and not the points within one.
        time: Each point's time in a single series, as a number, a date or an ISO text. The test
            then allows for errors that persist. Measurements that are indexed by distinct dates
            have those as their time.

    Returns:
        A mapping from each name to that model's comparison, best first, with `best`, `paired` and
        `p_adjusted`.

    Raises:
        InputError: If a model's values do not pair, a time occurs twice, or both `cluster` and
            `time` are given.

    Examples:
        >>> models = {"v1": [2, 3, 4], "v2": [1, 2, 4]}
        >>> ranking = compare_models(simulated=models, measured=[1, 2, 3])
        >>> list(ranking), ranking["v1"].msd
        (['v2', 'v1'], 1.0)
    """
    outputs = split_by_name(simulated)
    if not outputs:
        raise InputError("simulated must map each model's name to its values: {'v1': x1, ...}.")
    if cluster is not None and time is not None:
        raise InputError("give cluster or time, not both. For several series, give cluster.")
    if cluster is None and time is None:
        time = _find_index_dates(measured)

    points = {}
    comparisons = {}
    for model, values in outputs.items():
        try:
            pairs = pair_arrays(values, measured, by=by, cluster=cluster, time=time)
            pairs = count_from_start_of_year(pairs)
            comparisons[model] = compare_pairs(pairs)
        except InputError as error:
            raise InputError(f"model {model!r}: {error}") from None
        points[model] = pairs
    if len({pairs.kept.shape for pairs in points.values()}) > 1:
        raise InputError("the models' values have different shapes. Give each the same points.")

    def rank(model: Any) -> tuple[float, str]:
        # The last digits of a sum vary with the order of the rows; a tie must not.
        return float(f"{comparisons[model].msd:.12g}"), str(model)

    best, *others = sorted(comparisons, key=rank)
    tests = _test_against_best(points[best], {model: points[model] for model in others})
    return Ranking({model: comparisons[model] for model in (best, *others)}, tests)


def _test_against_best(best: Pairs, others: dict[Any, Pairs]) -> dict[Any, PairedTest]:
    """Test that each other model is worse, allowing for the points' clusters or their times."""
    if "cluster" not in best.alongside and "time" not in best.alongside:
        return {
            model: paired_test_in_array(best.simulated, pairs.simulated, best.measured, best.kept)
            for model, pairs in others.items()
        }

    clusters = None
    if "cluster" in best.alongside:
        clusters, _ = label_codes(best.alongside["cluster"], "cluster")
    is_series = "time" in best.alongside
    order = _order_by_time(best.alongside["time"]) if is_series else slice(None)

    best_values = best.simulated[order]
    measured = best.measured[order]
    return {
        model: paired_test(
            best_values, pairs.simulated[order], measured, clusters=clusters, series=is_series
        )
        for model, pairs in others.items()
    }


def _find_index_dates(measured: Any) -> Array | None:
    """Return the times of a pandas or xarray series that is indexed by distinct dates."""
    if getattr(measured, "ndim", 0) != 1:
        return None
    if is_xarray(measured):
        index = measured.get_index(measured.dims[0])
    else:
        index = getattr(measured, "index", None)
    # Every kind of index of dates has years, whatever its calendar or zone.
    if index is None or not hasattr(index, "year") or not index.is_unique:
        return None
    return np.asarray(index.asi8)


def _order_by_time(times: Array) -> Array:
    """Return the positions of the points from the earliest to the latest."""
    ranks, distinct = label_codes(_parse_text_times(times), "time")
    if len(distinct) < len(ranks):
        repeated = distinct[np.bincount(ranks).argmax()]
        raise InputError(
            f"time {format_cell(repeated)} occurs more than once, so the points are not one "
            "series. Give each point's series as cluster instead."
        )
    order = np.empty_like(ranks)
    order[ranks] = np.arange(len(ranks))
    return order


def _parse_text_times(times: Array) -> Array:
    """Read text as times, since its alphabetical order need not be theirs."""
    if times.dtype.kind not in "OUT" or not isinstance(times[0], str):
        return times
    try:
        return np.array([datetime.fromisoformat(text) for text in times.tolist()])
    except (TypeError, ValueError):
        raise InputError("time is text with no clear order. Give numbers or ISO dates.") from None
