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

FILE_OF_THE_CASE: Any = object()
"""The default of `simulated`, which stands for the file that the case names."""


class CheckFailed(AssertionError):
    """A check that broke a rule. Its message is the whole explanation."""


class RunningTest(NamedTuple):
    """The test that is running, its msd.yaml, and the outcomes that its next report will carry."""

    item: pytest.Item
    project: Project
    outcomes: list[Outcome]


class Msd:
    """The `msd` fixture, which judges a model's output against the cases in msd.yaml.

    A test uses the nearest msd.yaml in its own folder or above, unless `--msd-config` names one.

    Examples:
        ```python
        def test_wheat(msd):
            msd.check("wheat", run_model())
        ```
    """

    def __init__(self, find_test: Callable[[], RunningTest], request: Request) -> None:
        self._find_test = find_test
        self._request = request

    @public
    def check(
        self,
        case: str,
        simulated: Any = FILE_OF_THE_CASE,
        where: Mapping[str, Any] | None = None,
        variant: str | None = None,
    ) -> Evaluation:
        """Judge every variable of a case, and fail the test if any of them breaks a rule.

        Args:
            case: The name of the case in msd.yaml.
            simulated: The model's output, as a path, a dict of columns, a list of records, a data
                frame or an xarray Dataset. Leave it out to judge the file that the case names.
            where: Which measurements to judge, as in `{"year": 1988}`. Such a check has its own
                baselines.
            variant: A name for one of several ways to run the model, such as "implicit". Each has
                its own baselines.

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
        simulated: Any = FILE_OF_THE_CASE,
        where: Mapping[str, Any] | None = None,
        variant: str | None = None,
    ) -> Evaluation:
        """Return what `check` would find, without failing the test.

        It stores no baseline, and the case does not count as checked.

        Args:
            case: The name of the case in msd.yaml.
            simulated: The model's output, in any form that `check` takes.
            where: Which measurements to judge, as in `{"year": 1988}`.
            variant: The variant whose baselines to compare with.

        Returns:
            The findings of each variable, by name, as in `result["leaf_weight"].msd`.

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
        """Return a case's measurements, for example to run the model at their sites and dates.

        Args:
            case: The name of the case in msd.yaml.

        Returns:
            Each column of the measurements as a numpy array, by its name.

        Raises:
            InputError: If there is no such case, or its file cannot be read.
        """
        return measured_columns(self._find_test().project.case(case))


def _as_output(simulated: Any) -> Any:
    """Return what a test handed over, or None if the case's own file is meant."""
    if simulated is None:
        # Taking this for no argument would judge a stale file, and could pass.
        raise InputError("the output is None. Return it from the model, or pass its path.")
    return None if simulated is FILE_OF_THE_CASE else simulated
