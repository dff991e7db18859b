"""What `msd.check` and `msd.evaluate` return: a result that prints and plots."""

from collections.abc import Callable, Iterator, Mapping
from math import nan
from typing import TYPE_CHECKING, Any

from pytest_msd.catalogue import STATISTICS
from pytest_msd.errors import suggestion
from pytest_msd.report.failure import details, explain_variable
from pytest_msd.results import CheckResult, VariableResult, to_plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pytest_msd.api.comparison import Comparison

Detailed = Callable[[], CheckResult]
"""Makes the check again, with everything that a report would hold."""
_DETAILS = {"groups", "regression", "worst_points", "drift", "trial", "notes"}
_WITH_WILLMOTT = {"willmott_d", "statistics", "calibration"}


class Evaluation(Mapping[str, "Findings"]):
    """The findings of each variable of a check, by name."""

    def __init__(self, result: CheckResult, detailed: Detailed) -> None:
        self._result, self._detailed = result, detailed
        self.name, self.passed = result.name, result.passed

    def __len__(self) -> int:
        return len(self._result.variables)

    def __iter__(self) -> Iterator[str]:
        return (variable.name for variable in self._result.variables)

    def __getitem__(self, name: str) -> "Findings":
        return Findings(self._result[name], self._detailed)

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.values()))

    def to_dict(self) -> dict[str, Any]:
        """Return the check's entry in the JSON of a run."""
        return dict(to_plain(self._detailed()))


class Findings:
    """One variable. Its statistics, and the fields of its JSON, are attributes.

    If the rule `unmatched` failed, those statistics are NaN, because an output that broke at its
    hard points would score better. `statistics` still has the score of the matched points.
    """

    __slots__ = ("_detailed", "_result")

    def __init__(self, result: VariableResult, detailed: Detailed) -> None:
        self._result, self._detailed = result, detailed

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in STATISTICS and name != "n" and self._is_partial():
            return nan
        known = self._result.statistics
        # A large grid is read again for Willmott's index, and only if that is asked for.
        if name in _WITH_WILLMOTT and known and "willmott_d" not in known:
            return getattr(self._full(), name)
        if name in known or name in VariableResult.__struct_fields__:
            return getattr(self._full() if name in _DETAILS else self._result, name)
        raise AttributeError(f"no statistic {name!r}. {suggestion(name, self._result.statistics)}")

    def __repr__(self) -> str:
        check, variable = self._detailed(), self._full()
        if variable.failures:
            return explain_variable(check, variable)
        return "\n".join([f"{check.title}/{variable.name} passes.", *details(variable)]).rstrip()

    def _repr_html_(self) -> str:
        from pytest_msd.api.plots import comparison_html

        groups = {group.label: group.statistics for group in self._full().groups}
        return comparison_html(self.statistics, groups)

    @property
    def groups(self) -> dict[str, "Comparison"]:
        """The score of each group, by label."""
        from pytest_msd.api.comparison import Comparison

        scores = {group.label: group.statistics for group in self._full().groups}
        if self._is_partial():
            scores = {label: dict.fromkeys(s, nan) | {"n": s["n"]} for label, s in scores.items()}
        return {label: Comparison(statistics) for label, statistics in scores.items()}

    def plot(self) -> "Figure":
        """Draw the figures of the report. It needs the [report] extra."""
        from pytest_msd.api.plots import plot_variable

        return plot_variable(self._full())

    def _is_partial(self) -> bool:
        return any(failure.rule == "unmatched" for failure in self._result.failures)

    def _full(self) -> VariableResult:
        return self._detailed()[self._result.name]
