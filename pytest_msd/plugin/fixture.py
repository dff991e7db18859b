"""The object that the `msd` fixture gives a test."""

import shlex
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import pytest

from pytest_msd.api.evaluation import Evaluation
from pytest_msd.errors import InputError, public
from pytest_msd.outcome import Outcome, Request
from pytest_msd.report.failure import explain_check
from pytest_msd.results import CheckResult
from pytest_msd.run.project import Project

_UNSET: Any = object()
_EVERYTHING = Request(details=True, plots=True)


class CheckFailed(AssertionError):
    """A check that broke a rule. Its message is the whole explanation."""


class Msd:
    """Judges outputs against the cases of the test's msd.yaml."""

    def __init__(
        self,
        item: pytest.Item,
        project: Callable[[], Project],
        request: Request,
        outcomes: list[Outcome],
    ) -> None:
        self._item, self._project, self._request = item, project, request
        self._outcomes = outcomes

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
        outcome, evaluation = self._judge(self._request, case, simulated, where, variant)
        self._outcomes.append(outcome)
        result = outcome.result
        if getattr(self._item.config.option, "xmlpath", None):
            own = {
                f"{result.title}/{variable.name}.{name}": f"{value:.10g}"
                for variable in result.variables
                for name, value in variable.statistics.items()
            }
            # A test that is run again still has the properties of its first attempt.
            others = [entry for entry in self._item.user_properties if entry[0] not in own]
            self._item.user_properties[:] = [*others, *own.items()]
        if result.error is not None:
            raise InputError(explain_check(result))
        if not result.passed:
            raise CheckFailed(explain_check(result, self._command()))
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
        outcome, evaluation = self._judge(Request(), case, simulated, where, variant)
        if outcome.result.error is not None:
            raise InputError(explain_check(outcome.result))
        return evaluation

    @public
    def measured(self, case: str) -> dict[str, Any]:
        """Return a case's measurements as a dict of numpy arrays."""
        from pytest_msd.pairing.sources import measured_columns

        return measured_columns(self._project().case(case))

    def _judge(
        self,
        request: Request,
        case: str,
        simulated: Any,
        where: Mapping[str, Any] | None,
        variant: str | None,
    ) -> tuple[Outcome, Evaluation]:
        if simulated is None:
            # Taking this for no argument would judge a stale file, and could pass.
            raise InputError("the output is None. Return it from the model, or pass its path.")
        project, output = self._project(), None if simulated is _UNSET else simulated
        outcome = project.check(case, output, request, where, variant)

        @cache
        def detailed() -> CheckResult:
            again = project.check(case, output, _EVERYTHING, where, variant)
            if again.digest != outcome.digest:
                raise InputError(f"the output of {case} has changed since. Evaluate it again.")
            return again.result

        return outcome, Evaluation(outcome.result, detailed)

    def _command(self) -> str:
        config = self._item.config
        file, here = self._item.path, config.invocation_params.dir
        file = file.relative_to(here) if file.is_relative_to(here) else file
        words = ["pytest", "".join([file.as_posix(), *self._item.nodeid.partition("::")[1:]])]
        words += [f"--msd-config={path}" for path in [config.option.msd_config] if path]
        return f"{shlex.join(words)} --msd-"
