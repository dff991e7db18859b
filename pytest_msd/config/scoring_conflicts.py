"""The keys that cannot be honoured together with a variable's `wrap` or `censored`."""

from collections.abc import Iterator, Mapping

from pytest_msd.cases.case import Case, Variable
from pytest_msd.cases.kinds import ConfigError
from pytest_msd.catalogue import OF_DIRECTIONS, STATISTICS
from pytest_msd.rules.limit_keys import all_limits

_TESTS_OF_NOISE = ("f_test", "equivalence")


def find_scoring_conflicts(case: Case, variable: Variable) -> Iterator[ConfigError]:
    """Yield each key that would treat a direction or a limit as an ordinary number."""
    if variable.wrap:
        yield from _find_wrap_conflicts(case, variable)
    if variable.censored:
        is_used = {
            key: key in variable.rules
            for key in (*_TESTS_OF_NOISE, "regression_test", "prediction_variance")
        }
        is_used |= {"count": bool(variable.count), "trial": bool(case.trial)}
        yield from _refuse_keys(is_used, "censored", "a limit such as <0.5 is no exact value")


def _find_wrap_conflicts(case: Case, variable: Variable) -> Iterator[ConfigError]:
    is_used: dict[str, object] = {
        "transform": variable.transform,
        "censored": variable.censored,
        "since": variable.since,
        "if_never": variable.if_never,
        "regression_test": "regression_test" in variable.rules,
        "prediction_variance": "prediction_variance" in variable.rules,
        "trial": case.trial,
    }
    if case.aggregate:
        is_used[f"how: {case.aggregate.how}"] = case.aggregate.how != "mean"
        is_used |= {key: key in variable.rules for key in _TESTS_OF_NOISE}
    yield from _refuse_keys(is_used, "wrap", "directions do not lie on a line")

    for limit in all_limits(variable):
        if limit.statistic.name not in OF_DIRECTIONS and not limit.statistic.needs:
            usable = [name for name in OF_DIRECTIONS if STATISTICS[name].limits]
            yield ConfigError(
                f"directions have no mean or SD, and so no {limit.statistic.name}. Replace "
                f"{limit.name} by a limit on one of: {', '.join(usable)}.",
                "wrap",
            )


def _refuse_keys(is_used: Mapping[str, object], own_key: str, reason: str) -> Iterator[ConfigError]:
    for key, used in is_used.items():
        if used:
            yield ConfigError(
                f"it cannot go with {key!r}, since {reason}. Remove that key or turn it off, or "
                "judge this variable in a case of its own.",
                own_key,
            )
