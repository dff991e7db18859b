"""What `compare` returns: the statistics of all the points, and those of each group."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pytest_msd.api.deferred import ScoredData
from pytest_msd.catalogue import CORE, FROM_POINTS
from pytest_msd.errors import no_verdict_error, public, suggestion
from pytest_msd.stats.scores import each_group
from pytest_msd.text import breakdown, group_table, headline_statistics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pytest_msd.results import VariableResult


class Comparison:
    """The statistics of simulated against measured values, as `compare` returns them.

    Each statistic is an attribute, such as `rmsd` or `nse`. Printing a comparison shows how its
    error divides into bias, spread and pattern.

    The median error `mdae` is worked out when it is first used. That raises InputError if the
    arrays have changed in the meantime, or are an unloaded grid of over 20 million cells. Lists,
    numpy and pandas arrays of up to 2,000 points are copied, and so are free to change.

    A comparison is neither a pass nor a failure, so `assert compare(...)` is an error. Only the one
    that `assert_msd` returns is true.

    Attributes:
        groups: A comparison for each group, by its label. It is empty without `by`.
    """

    __slots__ = ("__dict__", "_data", "_has_passed", "_position", "groups")

    def __init__(
        self,
        statistics: dict[str, float],
        groups: Mapping[Any, "Comparison"] | None = None,
        data: ScoredData | None = None,
        position: int | None = None,
        has_passed: bool = False,
    ) -> None:
        """Keep the statistics so far, and `data` for the rest. A group has a `position` in it."""
        self.__dict__ = statistics
        self.groups = groups or {}
        self._data = data
        self._position = position
        self._has_passed = has_passed

    @public
    def __bool__(self) -> bool:
        if not self._has_passed:
            raise no_verdict_error(
                "a comparison", "Use assert_msd, or test a number, as in `assert result.rmsd < 2`."
            )
        return True

    @public
    def __getattr__(self, name: str) -> float:
        if self._data is None and name in FROM_POINTS:
            return math.nan
        if self._data is None or name not in self._data.deferred:
            raise AttributeError(f"no statistic {name!r}. {suggestion(name, CORE)}")
        self._data.compute(name)
        return self._known_statistics()[name]

    def __reduce__(self) -> tuple[Any, ...]:
        data = self._data.detach() if self._data else None
        statistics = self._known_statistics()
        return Comparison, (statistics, self.groups, data, self._position, self._has_passed)

    def __repr__(self) -> str:
        lines = [headline_statistics(vars(self)), *breakdown(vars(self))]
        if self.groups:
            lines += ["", *group_table(self._statistics_by_label())]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from pytest_msd.api.plots import comparison_html

        return comparison_html(self._known_statistics(), self._statistics_by_label())

    def to_dict(self) -> dict[str, Any]:
        """Return the statistics by name, and those of any groups under "groups".

        Unless `mdae` has been used already, it is left out where the values are in a file or in
        Dask chunks, or have changed since they were scored.

        Examples:
            >>> from pytest_msd import compare
            >>> compare(simulated=[2, 4], measured=[1, 3]).to_dict()["bias"]
            1.0
        """
        if self._data:
            self._data.compute_for_export()
            known = self._known_statistics()
        else:
            known = dict.fromkeys(FROM_POINTS, math.nan) | vars(self)
        # The catalogue's order holds, whichever statistics came late.
        result: dict[str, Any] = {name: known[name] for name in CORE if name in known} | known
        if self.groups:
            result["groups"] = {label: group.to_dict() for label, group in self.groups.items()}
        return result

    def plot(self) -> "Figure":
        """Draw the components and the errors. It needs the [report] extra.

        Returns:
            A matplotlib figure, for example for `.savefig("errors.png")`.
        """
        from pytest_msd.api.plots import plot_variable

        return plot_variable(self._as_result(plot=True))

    def _known_statistics(self) -> dict[str, float]:
        """Return the statistics so far. A group takes up those that were computed after it."""
        statistics = vars(self)
        if self._data and self._position is not None:
            columns = self._data.columns
            for name in self._data.deferred:
                if name in columns:
                    statistics[name] = float(columns[name][self._position])
        return statistics

    def _statistics_by_label(self) -> dict[str, dict[str, float]]:
        return {str(label): group._known_statistics() for label, group in self.groups.items()}

    def _as_result(self, *, worst: bool = False, plot: bool = False) -> "VariableResult":
        """Return the record that rules and reports take, with the worst points or figure data."""
        from pytest_msd.results import GroupResult, VariableResult
        from pytest_msd.stats.worst import worst_points

        points = None
        if (worst or plot) and self._data and self._position is None:
            points = self._data.choose_points_to_show(for_figure=plot)
        result = VariableResult(
            name="value" if plot else "simulated",
            statistics=self._known_statistics(),
            groups=[
                GroupResult(label=label, statistics=statistics)
                for label, statistics in self._statistics_by_label().items()
            ],
        )
        if points is None:
            return result
        result.worst_points = worst_points(points.simulated, points.measured, points.name)
        if plot:
            from pytest_msd.stats.plotting import plot_data

            result.plot = plot_data(
                simulated=points.simulated, measured=points.measured, key=points.name
            )
        return result


class GroupComparisons(Mapping[Any, Comparison]):
    """The comparison of each group. They are made when the first is asked for."""

    def __init__(self, labels: list[Any], data: ScoredData) -> None:
        self._labels = labels
        self._data = data

    def __len__(self) -> int:
        return len(self._labels)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._labels)

    def __getitem__(self, label: Any) -> Comparison:
        if label not in self._comparisons:
            raise KeyError(f"no group {label!r}. {suggestion(str(label), map(repr, self))}")
        return self._comparisons[label]

    def __repr__(self) -> str:
        return "\n".join(group_table({str(label): vars(group) for label, group in self.items()}))

    def __reduce__(self) -> tuple[Any, ...]:
        return GroupComparisons, (self._labels, self._data.detach())

    @cached_property
    def _comparisons(self) -> dict[Any, Comparison]:
        statistics = each_group(self._data.columns)
        return {
            label: Comparison(statistics[position], None, self._data, position)
            for position, label in enumerate(self._labels)
        }


def make_comparison(data: ScoredData, labels: list[Any]) -> Comparison:
    """Return the comparison of scored data, whose groups have these labels."""
    groups = GroupComparisons(labels, data) if labels else None
    return Comparison(data.total, groups, data)
