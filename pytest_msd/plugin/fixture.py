"""The object that the `msd` fixture gives a test."""

import shlex
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import pytest

from pytest_msd.api.evaluation import Evaluation
from pytest_msd.errors import InputError, public
from pytest_msd.outcome import Outcome, Request
from pytest_msd.report.failure import explain_check
from pytest_msd.results import CheckResult
from pytest_msd.run.project import Project
from pytest_msd.text import printable

_UNSET: Any = object()
_EVERYTHING = Request(details=True, plots=True)


class CheckFailed(AssertionError):
    """A check that broke a rule. Its message is the whole explanation."""


class Test(NamedTuple):
    """The test that is running, its msd.yaml, and the outcomes that its next report will carry."""

    item: pytest.Item
    project: Project
    outcomes: list[Outcome]


class Msd:
    """Judges outputs against the cases of the test's msd.yaml."""

    def __init__(self, test: Callable[[], Test], request: Request) -> None:
        self._test, self._request = test, request

    @public
    def check(
        self,
        case: str,
        simulated: Any = _UNSET,
        where: Mapping[str, Any] | None = None,
        variant: str | None = None,
    ) -> Evaluation:
        """Judge every variable of a case, then fail once with all the findings.

        `simulated` is a path, a dict of columns, a list of records, a data frame or a Dataset;
        without it, the case's `simulated` names the file. `where` narrows the case, and `variant`
        names one of several ways to run the model. Each such check has its own baselines.
        """
        __tracebackhide__ = True
        item, project, outcomes = self._test()
        outcome, evaluation = _judge(project, self._request, case, simulated, where, variant)
        outcomes.append(outcome)
        result = outcome.result
        if getattr(item.config.option, "xmlpath", None):
            # pytest escapes a property's value for XML, but not its name.
            own = {
                printable(f"{result.title}/{variable.name}.{name}"): f"{value:.10g}"
                for variable in result.variables
                for name, value in variable.statistics.items()
            }
            # A test that is run again still has the properties of its first attempt.
            others = [entry for entry in item.user_properties if entry[0] not in own]
            item.user_properties[:] = [*others, *own.items()]
        if result.error is not None:
            raise InputError(explain_check(result))
        if not result.passed:
            raise CheckFailed(explain_check(result, _command(item)))
        return evaluation

    @public
    def evaluate(
        self,
        case: str,
        simulated: Any = _UNSET,
        where: Mapping[str, Any] | None = None,
        variant: str | None = None,
    ) -> Evaluation:
        """Return what `check` would find, as in result["leaf_weight"].msd.

        It is not a check: it fails no test, stores nothing and counts as no coverage.
        """
        __tracebackhide__ = True
        outcome, evaluation = _judge(
            self._test().project, Request(), case, simulated, where, variant
        )
        if outcome.result.error is not None:
            raise InputError(explain_check(outcome.result))
        return evaluation

    @public
    def measured(self, case: str) -> dict[str, Any]:
        """Return a case's measurements as a dict of numpy arrays."""
        from pytest_msd.sources import measured_columns

        return measured_columns(self._test().project.case(case))


def _judge(
    project: Project,
    request: Request,
    case: str,
    simulated: Any,
    where: Mapping[str, Any] | None,
    variant: str | None,
) -> tuple[Outcome, Evaluation]:
    if simulated is None:
        # Taking this for no argument would judge a stale file, and could pass.
        raise InputError("the output is None. Return it from the model, or pass its path.")
    output = None if simulated is _UNSET else simulated
    outcome = project.check(case, output, request, where, variant)

    @cache
    def detailed() -> CheckResult:
        again = project.check(case, output, _EVERYTHING, where, variant)
        if again.digest != outcome.digest:
            raise InputError(f"the output of {case} has changed since. Evaluate it again.")
        return again.result

    return outcome, Evaluation(outcome.result, detailed)


def _command(item: pytest.Item) -> str:
    config = item.config
    file, here = item.path, config.invocation_params.dir
    file = file.relative_to(here) if file.is_relative_to(here) else file
    words = ["pytest", "".join([file.as_posix(), *item.nodeid.partition("::")[1:]])]
    words += [f"--msd-config={path}" for path in [config.option.msd_config] if path]
    return f"{shlex.join(words)} --msd-"
