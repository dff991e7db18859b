"""Several models, or versions of one, ranked on the same points."""

import math
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_msd.api.arrays import Comparison, compare
from pytest_msd.api.inputs import Pairs, is_xarray, paired
from pytest_msd.api.labels import label_codes
from pytest_msd.api.settings import by_name
from pytest_msd.errors import InputError, public, suggestion
from pytest_msd.results import PairedTest
from pytest_msd.stats.paired import holm, paired_test
from pytest_msd.tables.table import Array, Codes
from pytest_msd.text import WIDTH, number, shorten, table, wrap

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Ranking(Mapping[Any, Comparison]):
    """Each model's comparison by name, from the lowest MSD to the highest."""

    def __init__(self, models: dict[Any, Comparison], tests: dict[Any, PairedTest]) -> None:
        self._models = models
        self.best = next(iter(models))
        """The name of the model with the lowest MSD."""
        self.paired = tests
        """For each other model, the one-sided test that it is worse than the best."""
        # Any of the models could have come first, and each would have been tested against the rest.
        adjusted = np.minimum(holm([test.p for test in tests.values()]) * len(models), 1)
        self.p_adjusted: dict[Any, float] = dict(zip(tests, adjusted.tolist(), strict=True))
        """The same p-values, allowing for their number and for the best being picked afterwards."""

    def __len__(self) -> int:
        return len(self._models)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._models)

    def __getitem__(self, name: Any) -> Comparison:
        if name not in self._models:
            raise KeyError(f"no model {name!r}. {suggestion(str(name), map(str, self))}")
        return self._models[name]

    def __repr__(self) -> str:
        names = ("msd", "sb", "sdsd", "lcs")
        rows = [[*(name.upper() for name in names), "r", "p"]]
        for model, scores in self.items():
            p = self.p_adjusted.get(model)
            rows.append(
                [
                    *(number(getattr(scores, name)) for name in names),
                    "-" if math.isnan(scores.r) else f"{scores.r:.3f}",
                    "best" if p is None else "-" if math.isnan(p) else number(p, 2),
                ]
            )
        room = max(WIDTH - 2 - len(table(rows, ">")[0]), 8)
        titles = ["model", *(shorten(str(model), room) for model in self)]
        lines = table([title, *row] for title, row in zip(titles, rows, strict=True))
        return "\n".join([*lines, *wrap(self._footnote())])

    def _repr_html_(self) -> str:
        from pytest_msd.api.plots import models_html

        return models_html(self._statistics())

    def to_dict(self) -> dict[Any, dict[str, Any]]:
        """Return each model's statistics, its 'rank' from 1 and its 'paired' test, best first."""
        tests = {
            model: {"p": test.p, "p_adjusted": self.p_adjusted[model], "method": test.method}
            for model, test in self.paired.items()
        }
        return {
            model: {"rank": rank, **scores.to_dict(), "paired": tests.get(model)}
            for rank, (model, scores) in enumerate(self.items(), 1)
        }

    def plot(self) -> "Figure":
        """Draw the models' components side by side. It needs the [report] extra."""
        from pytest_msd.api.plots import plot_models

        return plot_models(self._statistics())

    def _statistics(self) -> dict[str, dict[str, float]]:
        return {str(model): vars(scores) for model, scores in self.items()}

    def _footnote(self) -> str:
        size = f"n = {self[self.best].n:.0f}."
        method = next((test.method for test in self.paired.values()), None)
        if method == "too few":
            return f"{size} The paired test needs 5 or more points, or clusters."
        return (
            f"{size} p tests that a model is worse than the best ({method}, adjusted)."
            if method
            else size
        )


@public
def compare_models(
    *, simulated: Any, measured: Any, by: Any = None, cluster: Any = None, time: Any = None
) -> Ranking:
    """Rank models by MSD = SB + SDSD + LCS on the same points, as Kobayashi and Salam (2000) do.

    `simulated` maps each name to values, as for `compare`; `by` adds groups. Each model is tested
    against the best on D = its squared error less the best's, point by point, by flipping the signs
    of D. That takes the points as independent. If they are not, give each point's `cluster`, such
    as its site, whose signs flip together; or its `time` in a single series, for a t-test of the
    mean of D against its slowest cosine waves. Measurements that are indexed by distinct dates
    have those as their `time`.

    >>> ranking = compare_models(simulated={"v1": [2, 3, 4], "v2": [1, 2, 4]}, measured=[1, 2, 3])
    >>> list(ranking), ranking["v1"].msd
    (['v2', 'v1'], 1.0)
    """
    if not (outputs := by_name(simulated)):
        raise InputError("simulated must map each model's name to its values: {'v1': x1, ...}.")
    if cluster is not None and time is not None:
        raise InputError("give cluster or time, not both. For several series, give cluster.")
    if cluster is None and time is None:
        time = _dates_of(measured)
    points, scores = {}, {}
    for model, values in outputs.items():
        try:
            points[model] = pairs = paired(values, measured, by=by, cluster=cluster, time=time)
            groups = pairs.alongside.get("by")
            scores[model] = compare(simulated=pairs.simulated, measured=pairs.measured, by=groups)
        except InputError as error:
            raise InputError(f"model {model!r}: {error}") from None
    if len({pairs.kept.shape for pairs in points.values()}) > 1:
        raise InputError("the models' values have different shapes. Give each the same points.")
    # The last digits of a sum vary with the order of the rows; a tie must not.
    best, *others = sorted(scores, key=lambda m: (float(f"{scores[m].msd:.12g}"), str(m)))
    first = points[best]
    order, clusters = _dependence(first)
    old, y = first.simulated[order], first.measured[order]
    tests = {
        model: paired_test(
            old, points[model].simulated[order], y, clusters=clusters, series=time is not None
        )
        for model in others
    }
    return Ranking({model: scores[model] for model in (best, *others)}, tests)


def _dates_of(measured: Any) -> Array | None:
    """Return the times of a pandas or xarray series that is indexed by distinct dates."""
    if getattr(measured, "ndim", 0) != 1:
        return None
    index = measured.get_index(measured.dims[0]) if is_xarray(measured) else None
    index = getattr(measured, "index", None) if index is None else index
    # Every kind of index of dates has years, whatever its calendar or zone.
    if index is None or not hasattr(index, "year") or not index.is_unique:
        return None
    return np.asarray(index.asi8)


def _dependence(pairs: Pairs) -> tuple[Array | slice, Codes | None]:
    """Return the order of the points in time, and their clusters."""
    if "cluster" in pairs.alongside:
        return slice(None), label_codes(pairs.alongside["cluster"], "cluster")[0]
    if "time" not in pairs.alongside:
        return slice(None), None
    codes, times = label_codes(_in_order(pairs.alongside["time"]), "time")
    if len(times) < len(codes):
        raise InputError(
            f"time {times[np.bincount(codes).argmax()]} occurs more than once, so the points are "
            "not one series. Give each point's series as cluster instead."
        )
    order = np.empty_like(codes)
    order[codes] = np.arange(len(codes))
    return order, None


def _in_order(times: Array) -> Array:
    """Read text as times, since its alphabetical order need not be theirs."""
    if times.dtype.kind not in "OUT" or not isinstance(times[0], str):
        return times
    try:
        return np.array([datetime.fromisoformat(text) for text in times.tolist()])
    except (TypeError, ValueError):
        raise InputError("time is text with no clear order. Give numbers or ISO dates.") from None
