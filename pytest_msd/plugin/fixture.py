"""The object that the `msd` fixture gives a test."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pytest

from pytest_msd.api.evaluation import Evaluation
from pytest_msd.errors import InputError, public
from pytest_msd.outcome import Outcome, Request
from pytest_msd.plugin import junit
from pytest_msd.report.failure import explain_check
from pytest_msd.run.project import Project
from pytest_msd.sources import measured_columns

_UNSET: Any = object()


class CheckFailed(AssertionError):
    """A check that broke a rule. Its message is the whole explanation."""


class RunningTest(NamedTuple):
    """The test that is running, its msd.yaml, and the outcomes that its next report will carry."""

    item: pytest.Item
    project: Project
    outcomes: list[Outcome]


class Msd:
    """Judges outputs against the cases of the test's msd.yaml."""

    def __init__(self, find_test: Callable[[], RunningTest], request: Request) -> None:
        self._find_test = find_test
        self._request = request

    @public
    def check(
        self,
        case: str,
        simulated: Any = _UNSET,
        where: Mapping[str, Any] | None = None,
        variant: str | None = None,
    ) -> Evaluation:
        """Judge every variable of a case, then fail once with all the findings.

        Args:
            case: Its name in msd.yaml.
            simulated: A path, a dict of columns, a list of records, a data frame or a Dataset.
                Without it, the case's `simulated` names the file.
            where: Narrows the case, as in `{"year": 1988}`. Such a check has its own baselines.
            variant: Names one of several ways to run the model, each with its own baselines.

        Returns:
            The findings of each variable, by name.

        Raises:
            AssertionError: If a rule fails.
            InputError: If the output or the measurements are unusable.
        """
        __tracebackhide__ = True
        test = self._find_test()
        check = test.project.check(case, _as_output(simulated), self._request, where, variant)
        test.outcomes.append(check.outcome)
        result = check.outcome.result
        junit.add_to_test(test.item, result)
        if result.error is not None:
            raise InputError(explain_check(result))
        if not result.passed:
            raise CheckFailed(explain_check(result, verbose=test.item.config.option.verbose > 0))
        return Evaluation(check)

    @public
    def evaluate(
        self,
        case: str,
        simulated: Any = _UNSET,
        where: Mapping[str, Any] | None = None,
        variant: str | None = None,
    ) -> Evaluation:
        """Return what `check` would find, as in `result["leaf_weight"].msd`.

        It is not a check: it fails no test, stores nothing and counts as no coverage.

        Args:
            case: Its name in msd.yaml.
            simulated: The output, as for `check`.
            where: Narrows the case.
            variant: Names one of several ways to run the model.

        Raises:
            InputError: If the output or the measurements are unusable.
        """
        __tracebackhide__ = True
        project = self._find_test().project
        check = project.check(case, _as_output(simulated), Request(), where, variant)
        if check.outcome.result.error is not None:
            raise InputError(explain_check(check.outcome.result))
        return Evaluation(check)

    @public
    def measured(self, case: str) -> dict[str, Any]:
        """Return a case's measurements as a dict of numpy arrays.

        Args:
            case: Its name in msd.yaml.
        """
        return measured_columns(self._find_test().project.case(case))


def _as_output(simulated: Any) -> Any:
    """Return what a test handed over, or None if the case's own file is meant."""
    if simulated is None:
        # Taking this for no argument would judge a stale file, and could pass.
        raise InputError("the output is None. Return it from the model, or pass its path.")
    return None if simulated is _UNSET else simulated
