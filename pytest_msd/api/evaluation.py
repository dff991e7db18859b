"""What `msd.check` and `msd.evaluate` return: a result that prints and plots."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from pytest_msd.catalogue import CORE, STATISTICS
from pytest_msd.errors import InputError, suggestion
from pytest_msd.report.details import details
from pytest_msd.report.failure import explain_variable
from pytest_msd.result_bytes import to_plain
from pytest_msd.results import VariableResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pytest_msd.api.comparison import Comparison
    from pytest_msd.engine.check import Check

_FILLED_ON_USE = {
    "statistics",
    "calibration",
    "drift",
    "regression",
    "worst_points",
    "trial",
    "plot",
}
"""The fields that a passing check leaves incomplete, since few tests look at them."""


class Evaluation(Mapping[str, "Findings"]):
    """What `msd.check` and `msd.evaluate` return. It is true if the check passed.

    Like a dict, it gives the `Findings` of each variable by name, as in `result["yield"].rmsd`.

    Attributes:
        name: The name of the case.
        passed: Whether every variable passed.
    """

    def __init__(self, check: "Check") -> None:
        self._check = check
        self._result = check.outcome.result
        self.name = self._result.name
        self.passed = self._result.passed

    def __bool__(self) -> bool:
        return self.passed

    def __len__(self) -> int:
        return len(self._result.variables)

    def __iter__(self) -> Iterator[str]:
        return (variable.name for variable in self._result.variables)

    def __getitem__(self, name: str) -> "Findings":
        return Findings(self._check, self._result[name])

    def __repr__(self) -> str:
        return "\n\n".join(repr(findings) for findings in self.values())

    def to_dict(self) -> dict[str, Any]:
        """Return the whole result as plain values, in the form that `--msd-json` writes."""
        for name in self:
            self._check.explain(name, figures=True)
        return dict(to_plain(self._result))


class Findings:
    """What a check found for one variable. It is true if the variable passed.

    Each statistic is an attribute, such as `rmsd`. So is each field that the variable has in the
    JSON report, such as `failures` and `drift`.

    If the output lacks too many of the measured points, every such statistic but `n` is NaN.
    Otherwise a model that broke down where it is least accurate would seem to improve. The dict
    `statistics` still holds the scores of the points that are there.
    """

    __slots__ = ("_check", "_result")

    def __init__(self, check: "Check", result: VariableResult) -> None:
        self._check = check
        self._result = result

    def __bool__(self) -> bool:
        return self._result.passed

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in STATISTICS and name != "n" and self._is_partial():
            return math.nan
        if name in VariableResult.__struct_fields__:
            if name in _FILLED_ON_USE:
                self._explain(figures=name in ("drift", "trial", "plot"))
            return getattr(self._result, name)
        if name in CORE and self._result.statistics and name not in self._result.statistics:
            self._complete_statistic(name)
        if name not in self._result.statistics:
            advice = suggestion(name, self._result.statistics)
            raise AttributeError(f"no statistic {name!r}. {advice}")
        return self._result.statistics[name]

    def __repr__(self) -> str:
        self._explain()
        check = self._check.outcome.result
        if self._result.failures:
            return explain_variable(check, self._result)
        lines = [f"{check.title}/{self._result.name} passes.", *details(self._result)]
        return "\n".join(lines).rstrip()

    def _repr_html_(self) -> str:
        from pytest_msd.api.plots import comparison_html

        self._explain()
        groups = {group.label: group.statistics for group in self._result.groups}
        return comparison_html(self._result.statistics, groups)

    @property
    def groups(self) -> dict[str, "Comparison"]:
        """The statistics of each group, by a label such as "year=2001"."""
        from pytest_msd.api.comparison import Comparison

        self._explain()
        comparisons = {}
        for group in self._result.groups:
            statistics = dict(group.statistics)
            if self._is_partial():
                statistics = dict.fromkeys(statistics, math.nan) | {"n": statistics["n"]}
            comparisons[group.label] = Comparison(statistics)
        return comparisons

    def plot(self) -> "Figure":
        """Draw the variable's figures, as the HTML report has them. It needs the [report] extra.

        Returns:
            A matplotlib figure, to show or to save.
        """
        from pytest_msd.api.plots import plot_variable

        fault = self._explain(figures=True)
        if fault:
            raise InputError(fault)
        return plot_variable(self._result)

    def _is_partial(self) -> bool:
        return any(failure.rule == "unmatched" for failure in self._result.failures)

    def _explain(self, figures: bool = False) -> str | None:
        return self._check.explain(self._result.name, figures)

    def _complete_statistic(self, name: str) -> None:
        fault = self._explain()
        if name not in self._result.statistics:
            raise InputError(
                fault
                or f"{name} needs every point, and a grid this large is scored from sums. Put a "
                "limit on it, which has the grid read as rows."
            )
