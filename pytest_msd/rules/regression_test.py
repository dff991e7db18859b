"""The rule `regression_test`: measured on simulated must fit slope 1 and intercept 0."""

from collections.abc import Iterator

from pytest_msd.cases.case import Case, Variable
from pytest_msd.cases.loosening import describe_loosened_bound
from pytest_msd.rules import significance
from pytest_msd.rules.rule import Evidence, Finding, Key, Need, Reported, Rule

REGRESSION_ALPHA: Key[float] = Key(
    "regression_test",
    significance.settings_with_alpha({}).about("Fail unless slope 1 and intercept 0 fit the data."),
    build=lambda fields: fields.get("alpha", 0.05),
)


def check_regression(evidence: Evidence) -> Iterator[Finding]:
    """Report the test, and fail if it rejects the 1:1 line or cannot be computed."""
    from pytest_msd.stats.fit import regression_failure, regression_test

    alpha = REGRESSION_ALPHA.required(evidence.variable)
    test = regression_test(evidence.result.statistics)
    yield Reported("regression", test)
    yield from significance.fail_with("regression_test", regression_failure(test, alpha))


def _describe_loosening(case: Case, old: Variable, new: Variable) -> Iterator[str]:
    was = REGRESSION_ALPHA.of(old)
    now = REGRESSION_ALPHA.of(new)
    return describe_loosened_bound("regression_test.alpha", was, now, "lower")


RULE = Rule(
    name="regression_test",
    headline="fails the regression test",
    judge=check_regression,
    keys=(REGRESSION_ALPHA,),
    needs=Need.SUMS,
    conflicts=lambda case, variable: significance.conflicts_with_weights(case, "regression_test"),
    loosened=_describe_loosening,
)
