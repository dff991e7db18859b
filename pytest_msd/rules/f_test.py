"""The rule `f_test`: the model's error may not be more than the measurements' own explains."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from pytest_msd.cases.case import Case, Variable
from pytest_msd.cases.kinds import ConfigError
from pytest_msd.cases.scalars import choice
from pytest_msd.errors import InputError
from pytest_msd.rules import significance
from pytest_msd.rules.rule import Evidence, Finding, Key, Reported, Rule, describe_loosened_keys


class FTestSettings(Struct, frozen=True):
    """The level of the test, and whether the replicates scatter alike at every point."""

    alpha: float = 0.05
    variance: Literal["auto", "equal", "unequal"] = "auto"


_VARIANCE = choice("auto", "equal", "unequal").about("Of the replicates.")
F_TEST = Key(
    "f_test",
    significance.settings_with_alpha({"variance": _VARIANCE})
    .titled("f_test")
    .about("Fail if the lack of fit is more than measurement error explains."),
    build=lambda fields: FTestSettings(**fields),
    inherited=True,
    looser=(("alpha", "lower"),),
)


def check_lack_of_fit(evidence: Evidence) -> Iterator[Finding]:
    """Report the test, and fail if it finds a lack of fit or cannot be computed."""
    from pytest_msd.stats.fit import fit_failure, fit_test

    settings = F_TEST.required(evidence.variable)
    _, scores = evidence.as_points()
    sample = scores.sample
    try:
        test = fit_test(
            scores.simulated,
            sample.replicates,
            variance=settings.variance,
            sd=sample.known_sd(),
            table=significance.values_by_block(sample),
        )
    except InputError as error:
        yield from significance.fail_as_incomputable("f_test", error)
        return
    yield Reported("f_test", test)
    yield from significance.fail_with("f_test", fit_failure(test, settings.alpha))


def _find_conflicts(case: Case, variable: Variable) -> Iterator[ConfigError]:
    variance = F_TEST.required(variable).variance
    stated_variance = None if variance == "auto" else variance
    yield from significance.conflicts_with_weights(case, "f_test")
    yield from significance.conflicts_over_error(case, variable, "f_test", stated_variance)


def _describe_loosening(case: Case, old: Variable, new: Variable) -> Iterator[str]:
    yield from significance.describe_changed_error(old, new)
    yield from describe_loosened_keys([F_TEST], old, new)


RULE = Rule(
    name="f_test",
    headline="fails the F-test",
    judge=check_lack_of_fit,
    keys=(F_TEST,),
    conflicts=_find_conflicts,
    loosened=_describe_loosening,
)
