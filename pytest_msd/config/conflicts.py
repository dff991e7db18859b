"""Keys that are each valid, but that cannot be honoured together."""

from collections.abc import Iterator

from pytest_msd.cases.case import Case, Variable
from pytest_msd.cases.kinds import ConfigError, quote_value
from pytest_msd.catalogue import Limit
from pytest_msd.spelling import fold_spelling


def conflicts(case: Case, gated: bool) -> Iterator[ConfigError]:
    """Yield what makes a case unusable. One that is not `gated` may have nothing to check."""
    yield from _of_keys(case)
    yield from _of_design(case)
    for variable in case.variables:
        for rule in (_of_columns, _of_limits, _of_tests, _of_known_error, _of_aggregate):
            for fault in rule(case, variable):
                yield ConfigError(str(fault), "variables", variable.name, *fault.path)
        if gated and not _has_gate(variable):
            yield ConfigError(
                "there is nothing to check, so it could never fail. Add 'limits' or 'drift'.",
                "variables",
                variable.name,
            )


def _has_gate(variable: Variable) -> bool:
    limits = variable.limits or variable.each_limits or variable.group_limits
    return bool(limits or variable.drift or variable.realism or _tests(variable))


def _tests(variable: Variable) -> list[str]:
    tests = {
        "f_test": variable.f_test,
        "equivalence": variable.equivalence,
        "regression_test": variable.regression_alpha,
    }
    return [key for key, test in tests.items() if test is not None]


def _is_key(case: Case, column: str | None) -> bool:
    return column is not None and fold_spelling(column) in map(fold_spelling, case.keys)


def _is_wide(variable: Variable) -> bool:
    return len(variable.measured_columns) > 1


def _has_named_replicates(case: Case, variable: Variable) -> bool:
    return _is_wide(variable) or case.replicate not in (None, "rows")


def _of_keys(case: Case) -> Iterator[ConfigError]:
    if case.replicate != "rows" and _is_key(case, case.replicate):
        yield ConfigError(
            f"{quote_value(case.replicate)} is also a key, so no point could have two replicates. "
            "Remove it from 'keys'.",
            "replicate",
        )
    if _is_key(case, case.members):
        yield ConfigError(
            f"{quote_value(case.members)} is also a key, so no point could have two members. "
            "Remove it from 'keys'.",
            "members",
        )
    if case.time is not None and not _is_key(case, case.time):
        yield ConfigError(
            f"{quote_value(case.time)} is not a key. Add it to 'keys', or name one.", "time"
        )
    if isinstance(case.max_gap, float) and case.time is None:
        yield ConfigError(
            f"{case.max_gap:g} has no unit. For dates give one, as in {case.max_gap:g}d. "
            "For a key of numbers, name it under 'time'.",
            "interpolate",
            "max_gap",
        )


def _of_design(case: Case) -> Iterator[ConfigError]:
    if case.blocks and not any(_has_named_replicates(case, each) for each in case.variables):
        yield ConfigError(
            "nothing says which block a row is in. Name that column under 'replicate'.", "blocks"
        )
    if case.weights and case.trial:
        yield ConfigError(
            "a trial's cells all count equally. Remove 'weights' or 'trial'.", "weights"
        )
    if case.weights and case.members and any(each.drift for each in case.variables):
        yield ConfigError(
            "the test of drift against the members' noise counts all points equally. Remove "
            "'weights', or set `drift: off`.",
            "weights",
        )
    if case.weights and case.aggregate:
        yield ConfigError(
            "a combined point has no weight of its own. Remove 'weights' or 'aggregate'.", "weights"
        )


def _of_columns(case: Case, variable: Variable) -> Iterator[ConfigError]:
    if _is_key(case, variable.simulated_column) and _is_key(case, variable.measured_columns[0]):
        yield ConfigError(
            "it is also a key, so its two sides could never differ. Remove it from 'keys'."
        )
    if variable.sd and not variable.count:
        yield ConfigError(
            "an SD needs its number of replicates. Name that column under 'count'.", "sd"
        )
    if variable.count and not (variable.sd or variable.measurement_error):
        yield ConfigError("a count alone is of no use. Add 'sd' or 'measurement_error'.", "count")
    if variable.count and _is_wide(variable):
        yield ConfigError(
            "the replicates have their own columns. Remove 'sd' and 'count'.", "count"
        )
    if variable.sd and variable.transform:
        yield ConfigError(
            "it applies to each replicate, and a mean with an SD cannot be transformed. "
            "Give the replicates themselves, or remove 'transform' or 'sd'.",
            "transform",
        )
    if (
        case.trial
        and case.trial.denoise
        and not (case.replicate or variable.sd or _is_wide(variable))
    ):
        yield ConfigError(
            "'denoise' needs replicates to tell signal from noise. Add 'replicate' to the case, "
            "or remove 'denoise'."
        )


def _of_limits(case: Case, variable: Variable) -> Iterator[ConfigError]:
    present = {
        "calibration": case.calibration,
        "trial": case.trial,
        "equivalence": variable.equivalence,
        "prediction_variance": variable.prediction_variance,
        "naive": variable.naive,
    }
    for limit in variable.limits:
        if (key := limit.statistic.needs) and not present[key]:
            owner = "case" if key in ("calibration", "trial") else "variable"
            yield ConfigError(
                f"there is no {limit.statistic.name} without {key!r}. Add that to the {owner}, "
                "or remove the limit.",
                "limits",
                limit.name,
            )
    yield from _crossed(variable.limits, "limits")
    if (variable.each_limits or variable.group_limits) and not case.groups:
        yield ConfigError("the case has no groups. Add 'groups' to it.", "group_limits")
    for label, limits in (("each", variable.each_limits), *variable.group_limits):
        for limit in limits:
            if limit.statistic.needs:
                yield ConfigError(
                    f"groups have no {limit.statistic.name}. Move the limit to 'limits'.",
                    *("group_limits", label, limit.name),
                )
        yield from _crossed((*variable.each_limits, *limits), "group_limits", label)


def _crossed(limits: tuple[Limit, ...], *path: str) -> Iterator[ConfigError]:
    bounds = dict(limits)
    for name, low in bounds.items():
        upper = name.replace("min_", "max_", 1)
        if low > bounds.get(upper, low):
            yield ConfigError(
                f"{name} ({low:g}) is above {upper} ({bounds[upper]:g}), so nothing can pass. "
                "Correct one.",
                *(*path, name),
            )


def _of_tests(case: Case, variable: Variable) -> Iterator[ConfigError]:
    has_error = case.replicate or _is_wide(variable) or variable.sd or variable.measurement_error
    for key in _tests(variable):
        if case.weights:
            yield ConfigError(
                f"{key} counts all points equally, so it cannot honour 'weights'. Remove "
                f"'weights', or set `{key}: off`.",
                key,
            )
        if key != "regression_test" and not has_error:
            yield ConfigError(
                f"{key} needs the error of the measurements. Give the case a 'replicate', or the "
                f"variable 'sd' and 'count' or a 'measurement_error', or set `{key}: off`.",
                key,
            )
    for key, test in (("f_test", variable.f_test), ("equivalence", variable.equivalence)):
        if not (case.blocks and test):
            continue
        if variable.sd or not _has_named_replicates(case, variable):
            yield ConfigError(
                f"with 'blocks', {key} needs each block's own values. Give them, or set "
                f"`{key}: off`.",
                key,
            )
        if test.variance == "unequal":
            yield ConfigError(
                "the test for blocks assumes equal variance. Remove 'variance' or 'blocks'.",
                *(key, "variance"),
            )


def _of_known_error(case: Case, variable: Variable) -> Iterator[ConfigError]:
    if not variable.measurement_error:
        return
    if case.blocks:
        yield ConfigError(
            "with 'blocks' the error is estimated from them, so a known one would go unused. "
            "Remove 'measurement_error' or 'blocks'.",
            "measurement_error",
        )
    for key, test in (("f_test", variable.f_test), ("equivalence", variable.equivalence)):
        if test and test.variance not in (None, "auto"):
            yield ConfigError(
                "'measurement_error' states the variance, so there is none to estimate. Remove "
                "'variance' or 'measurement_error'.",
                *(key, "variance"),
            )


def _of_aggregate(case: Case, variable: Variable) -> Iterator[ConfigError]:
    if not case.aggregate:
        return
    for key in ("sd", "count", "measurement_error", "prediction_variance"):
        if getattr(variable, key):
            yield ConfigError(
                "it describes single points, and is not known for the points that 'aggregate' "
                f"combines. Remove {key!r}, or judge this variable in a case of its own.",
                key,
            )
    for key in _tests(variable):
        if key != "regression_test" and not _has_named_replicates(case, variable):
            yield ConfigError(
                f"with 'aggregate', {key} must follow each replicate from point to point. Name "
                f"their column under 'replicate', or set `{key}: off`.",
                key,
            )
