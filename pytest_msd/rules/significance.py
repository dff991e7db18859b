"""What the statistical tests share: `f_test`, `equivalence` and `regression_test`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pytest_msd.cases.case import Case, Variable
from pytest_msd.cases.kinds import (
    ConfigError,
    Fields,
    Kind,
    either,
    record,
    without_nulls,
    wrong_value,
)
from pytest_msd.cases.loosening import describe_change
from pytest_msd.cases.scalars import or_off, or_on, share
from pytest_msd.errors import InputError
from pytest_msd.results import Failure
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Floats

if TYPE_CHECKING:
    from pytest_msd.pairing.sample import Sample

_ALPHA = share("a probability between 0 and 1, such as 0.05", lambda value: 0 < value < 1).about(
    "The test's significance level. The default is 0.05."
)


def settings_with_alpha(keys: dict[str, Kind[Any]]) -> Kind[Fields | None]:
    """Return the kind of a test's value: on, off, or a mapping of `alpha` and these keys."""

    def refuse(value: Any) -> Fields:
        raise wrong_value(value, "on, off, or a mapping such as {alpha: 0.05}")

    mapping = record({"alpha": _ALPHA, **keys}, "{alpha: 0.05}").then(without_nulls)
    # An empty value is no mapping here: it does not say whether the test is on or off.
    only_mapping = either(Kind(refuse, {}), mapping)
    return or_off(or_on(Kind(only_mapping.read, mapping.schema)))


def fail_with(rule: str, sentence: str | None) -> Iterator[Failure]:
    """Yield a failure, if there is a sentence that describes one."""
    if sentence:
        yield Failure(rule=rule, text=sentence[0].lower() + sentence[1:].removesuffix("."))


def fail_as_incomputable(rule: str, error: InputError) -> Iterator[Failure]:
    """Fail a test that the data do not allow, since it must not pass untried."""
    return fail_with(rule, f"it cannot be computed: {error}")


def values_by_block(sample: "Sample") -> Floats | None:
    """Return the measurements as a table of points by blocks, if the case has `blocks`."""
    if not sample.case.blocks:
        return None
    if sample.replicate is None:
        raise InputError("the blocks are incomplete, so 'aggregate' cannot keep them apart.")
    _, names = number_values(sample.replicate)
    counts = sample.replicates.count
    is_short = counts < len(names)
    if is_short.any():
        point = int(is_short.argmax())
        raise InputError(
            f"the blocks are incomplete: {sample.key(point)} is in {counts[point]} of "
            f"{len(names)}. Complete them, or remove 'blocks'."
        )
    return sample.values.reshape(-1, len(names))


def conflicts_with_weights(case: Case, key: str) -> Iterator[ConfigError]:
    """Refuse weights, which no test here can honour."""
    if case.weights:
        yield ConfigError(
            f"{key} counts all points equally, so it cannot honour 'weights'. Remove "
            f"'weights', or set `{key}: off`.",
            key,
        )


def conflicts_over_error(
    case: Case, variable: Variable, key: str, variance: str | None
) -> Iterator[ConfigError]:
    """Yield what keeps a test from knowing the error of the measurements.

    Args:
        case: The variable's case.
        variable: The variable that has the test.
        key: The test's key.
        variance: 'equal' or 'unequal', if the test was told which the replicates have.
    """
    if not (case.has_replicates(variable) or variable.measurement_error):
        yield ConfigError(
            f"{key} needs the error of the measurements. Give the case a 'replicate', or the "
            f"variable 'sd' and 'count' or a 'measurement_error', or set `{key}: off`.",
            key,
        )
    if case.blocks and (variable.sd or not case.has_named_replicates(variable)):
        yield ConfigError(
            f"with 'blocks', {key} needs each block's own values. Give them, or set `{key}: off`.",
            key,
        )
    if case.blocks and variance == "unequal":
        yield ConfigError(
            "the test for blocks assumes equal variance. Remove 'variance' or 'blocks'.",
            key,
            "variance",
        )
    if variable.measurement_error and variance:
        yield ConfigError(
            "'measurement_error' states the variance, so there is none to estimate. Remove "
            "'variance' or 'measurement_error'.",
            key,
            "variance",
        )
    if case.aggregate and case.aggregate.quantile is not None:
        yield ConfigError(
            f"the {case.aggregate.how} that 'aggregate' takes has no replicates to test against. "
            f"Set `{key}: off`, or aggregate by the mean or the sum.",
            key,
        )
    elif case.aggregate and not case.has_named_replicates(variable):
        yield ConfigError(
            f"with 'aggregate', {key} must follow each replicate from point to point. Name "
            f"their column under 'replicate', or set `{key}: off`.",
            key,
        )


def describe_changed_error(old: Variable, new: Variable) -> Iterator[str]:
    """Yield each change in what is known of the measurements' error. More error excuses more."""
    for key in ("sd", "count", "measurement_error"):
        was = getattr(old, key)
        now = getattr(new, key)
        if was != now:
            yield describe_change(key, was, now)
