"""Keys that are each valid, but that cannot be honoured together. Rules declare their own."""

from collections.abc import Iterator

from pytest_msd.cases.case import Case, Variable
from pytest_msd.cases.interpolation import Interpolation
from pytest_msd.cases.kinds import ConfigError, quote_value
from pytest_msd.config.scoring_conflicts import find_scoring_conflicts
from pytest_msd.rules.table import rules_of
from pytest_msd.spelling import fold_spelling


def conflicts(case: Case, gated: bool) -> Iterator[ConfigError]:
    """Yield what makes a case unusable. One that is not `gated` may have nothing to check."""
    yield from _conflicts_of_keys(case)
    yield from _conflicts_of_design(case)
    for variable in case.variables:
        rules = rules_of(case, variable)
        for rule in rules:
            yield from rule.case_conflicts(case)

        errors = [*_conflicts_of_columns(case, variable), *_conflicts_of_error(case, variable)]
        errors += _conflicts_of_interpolation(case, variable.interpolate or ())
        errors += _conflicts_of_layers(case, variable)
        errors += find_scoring_conflicts(case, variable)
        for rule in rules:
            errors += rule.conflicts(case, variable)
        if gated and not any(rule.is_gate and rule.is_set(variable) for rule in rules):
            errors.append(
                ConfigError(
                    "there is nothing to check, so it could never fail. Add 'limits' or 'drift'."
                )
            )
        for error in errors:
            yield ConfigError(str(error), "variables", variable.name, *error.path)


def _is_key(case: Case, column: str | None) -> bool:
    if column is None:
        return False
    return fold_spelling(column) in [fold_spelling(key) for key in case.keys]


def _conflicts_of_keys(case: Case) -> Iterator[ConfigError]:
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
    yield from _conflicts_of_interpolation(case, case.interpolate)


def _conflicts_of_interpolation(
    case: Case, interpolations: tuple[Interpolation, ...]
) -> Iterator[ConfigError]:
    for each in interpolations:
        if each.along is not None and not _is_key(case, each.along):
            yield ConfigError(
                f"{quote_value(each.along)} is not a key. Add it to 'keys', or name one.",
                "interpolate",
                "along",
            )
        for name, span in (("max_gap", each.max_gap), ("hold", each.hold)):
            if isinstance(span, float) and each.along is None and case.time is None:
                yield ConfigError(
                    f"{span:g} has no unit. For dates give one, as in {span:g}d. "
                    "For a key of numbers, name it under 'along'.",
                    "interpolate",
                    name,
                )


def _conflicts_of_layers(case: Case, variable: Variable) -> Iterator[ConfigError]:
    def list_layers(owner: Variable) -> list[tuple[str | None, str]]:
        interpolations = case.interpolations_of(owner)
        return [(each.along, each.layer_tops) for each in interpolations if each.layer_tops]

    layers = list_layers(variable)
    if len(layers) > 1 or layers != list_layers(case.variables[0]):
        yield ConfigError(
            "the variables of a case share their layers. Give them one 'layer_tops', or give this "
            "variable its own case.",
            "interpolate",
        )


def _conflicts_of_design(case: Case) -> Iterator[ConfigError]:
    if case.blocks and not any(case.has_named_replicates(variable) for variable in case.variables):
        yield ConfigError(
            "nothing says which block a row is in. Name that column under 'replicate'.", "blocks"
        )
    if case.weights and case.aggregate:
        yield ConfigError(
            "a combined point has no weight of its own. Remove 'weights' or 'aggregate'.", "weights"
        )


def _conflicts_of_columns(case: Case, variable: Variable) -> Iterator[ConfigError]:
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
    if variable.count and variable.is_wide:
        yield ConfigError(
            "the replicates have their own columns. Remove 'sd' and 'count'.", "count"
        )
    if variable.sd and variable.transform:
        yield ConfigError(
            "it applies to each replicate, and a mean with an SD cannot be transformed. "
            "Give the replicates themselves, or remove 'transform' or 'sd'.",
            "transform",
        )


def _conflicts_of_error(case: Case, variable: Variable) -> Iterator[ConfigError]:
    if variable.measurement_error and case.blocks:
        yield ConfigError(
            "with 'blocks' the error is estimated from them, so a known one would go unused. "
            "Remove 'measurement_error' or 'blocks'.",
            "measurement_error",
        )
    if not case.aggregate:
        return
    for key in ("sd", "count", "measurement_error"):
        if getattr(variable, key):
            yield ConfigError(
                "it describes single points, and is not known for the points that 'aggregate' "
                f"combines. Remove {key!r}, or judge this variable in a case of its own.",
                key,
            )
