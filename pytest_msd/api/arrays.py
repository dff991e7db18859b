"""The smallest use: score two arrays, and assert limits on the score."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from math import isfinite
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_msd.api.inputs import BAD_WEIGHTS, is_xarray, numbers, paired, plain_pair
from pytest_msd.api.labels import LabelColumn, listed
from pytest_msd.catalogue import CORE
from pytest_msd.errors import InputError, public, suggestion
from pytest_msd.grids.chunks import PIECE
from pytest_msd.grids.dask import is_dask
from pytest_msd.stats.kernel import summarise
from pytest_msd.stats.scores import each_group, score, score_groups, statistics
from pytest_msd.tables.table import Array, Floats
from pytest_msd.text import breakdown, group_table, headline_statistics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pytest_msd.results import VariableResult

Points = tuple[Array, Array, Callable[[int], str]]
"""Simulated and measured values, and the name of the point at a position."""


class Comparison:
    """The score of simulated against measured values. Each statistic is an attribute."""

    __slots__ = ("__dict__", "_points", "groups")

    def __init__(
        self,
        statistics: dict[str, float],
        groups: Mapping[Any, "Comparison"] | None = None,
        points: Callable[[], Points] | None = None,
    ) -> None:
        self.__dict__ = statistics
        self.groups = groups or {}
        self._points = points

    def __getattr__(self, name: str) -> float:
        raise AttributeError(f"no statistic {name!r}. {suggestion(name, CORE)}")

    def __reduce__(self) -> tuple[Any, ...]:
        return Comparison, (vars(self), self.groups)

    def __repr__(self) -> str:
        lines = [headline_statistics(vars(self)), *breakdown(vars(self))]
        return "\n".join([*lines, "", *group_table(self._by_label())] if self.groups else lines)

    def _repr_html_(self) -> str:
        from pytest_msd.api.plots import comparison_html

        return comparison_html(vars(self), self._by_label())

    def to_dict(self) -> dict[str, Any]:
        """Return the statistics by name, and under 'groups' those of any groups."""
        groups = {label: group.to_dict() for label, group in self.groups.items()}
        return vars(self) | ({"groups": groups} if groups else {})

    def plot(self) -> "Figure":
        """Draw the components and the errors. It needs the [report] extra."""
        from pytest_msd.api.plots import plot_variable

        return plot_variable(self._as_result(plot=True))

    def _by_label(self) -> dict[str, dict[str, float]]:
        return {str(label): vars(group) for label, group in self.groups.items()}

    def _as_result(self, *, worst: bool = False, plot: bool = False) -> "VariableResult":
        from pytest_msd.change.worst import worst_points
        from pytest_msd.results import GroupResult, VariableResult

        groups = [GroupResult(label=k, statistics=v) for k, v in self._by_label().items()]
        name = "value" if plot else "simulated"
        result = VariableResult(name=name, statistics=vars(self), groups=groups)
        if self._points and (worst or plot):
            simulated, measured, key = self._points()
            simulated, measured = numbers(simulated, "simulated"), numbers(measured, "measured")
            result.worst_points = worst_points(simulated, measured, key)
            if plot:
                from pytest_msd.stats.plotting import plot_data

                result.plot = plot_data(simulated=simulated, measured=measured, key=key)
        return result


class Groups(Mapping[Any, Comparison]):
    """The comparison of each group, made when it is asked for."""

    def __init__(self, labels: list[Any], columns: dict[str, Array]) -> None:
        self._labels, self._columns = labels, columns

    def __len__(self) -> int:
        return len(self._labels)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._labels)

    def __getitem__(self, label: Any) -> Comparison:
        if label not in self._comparisons:
            raise KeyError(f"no group {label!r}. {suggestion(str(label), map(repr, self))}")
        return self._comparisons[label]

    @cached_property
    def _comparisons(self) -> dict[Any, Comparison]:
        return dict(zip(self._labels, map(Comparison, each_group(self._columns)), strict=True))


@public
def compare(*, simulated: Any, measured: Any, by: Any = None, weights: Any = None) -> Comparison:
    """Split the mean squared deviation into bias, spread and pattern: MSD = SB + SDSD + LCS.

    The split is Kobayashi and Salam's (2000). Equal shapes pair element by element, and pandas or
    xarray objects by label. One more last axis on `measured` holds replicates. A measured NaN is a
    point that was not measured. `by` gives each point's group, and `weights` its weight.

    >>> c = compare(simulated=[2, 4, 6], measured=[1, 2, 3])
    >>> round(c.sb, 3), round(c.sdsd, 3), c.lcs
    (4.0, 0.667, 0.0)
    """
    if by is None and weights is None and (plain := plain_pair(simulated, measured)):
        # Clean arrays need no copy and no scan: a value that is not finite shows in the sums.
        x, y = plain
        if x.size <= PIECE or _look_clean(x, y):
            moments = summarise(x.reshape(-1), y.reshape(-1))
            if isfinite(moments.potential):
                return Comparison(statistics(moments), None, lambda: _points(simulated, measured))
    if _are_grids(simulated, measured, by is None and weights is None):
        from pytest_msd.api.grids import compare_grids

        if comparison := compare_grids(simulated, measured, by, weights):
            return comparison
    column = LabelColumn("by", by)
    pairs = paired(simulated, measured, by=column.to_pair, weights=weights)
    x, y = pairs.simulated, pairs.measured
    w = None if weights is None else _weights(pairs.alongside["weights"])
    groups = None
    if by is not None:
        codes, labels = column.codes(pairs)
        groups = Groups(listed(labels), score_groups(x, y, codes, len(labels), w))
    return Comparison(score(x, y, w), groups, lambda: (x, y, pairs.name))


def _look_clean(simulated: Array, measured: Array) -> bool:
    """Tell from a glance whether large arrays are likely to be scored in one sweep, uncopied."""
    flat = measured.ndim == 1 or (simulated.flags.c_contiguous and measured.flags.c_contiguous)
    return flat and not np.isnan(measured.reshape(-1)[:: measured.size // 997]).any()


def _are_grids(simulated: Any, measured: Any, alone: bool) -> bool:
    if isinstance(simulated, np.ndarray) and isinstance(measured, np.ndarray):
        return alone and simulated.size > PIECE
    return any(is_xarray(side) or is_dask(side) for side in (simulated, measured))


def _points(simulated: Any, measured: Any) -> Points:
    pairs = paired(simulated, measured)
    return pairs.simulated, pairs.measured, pairs.name


def _weights(weights: Floats) -> Floats:
    if not ((weights > 0) & (weights < np.inf)).all():
        raise InputError(BAD_WEIGHTS)
    return weights
