"""The statistic `coverage`: how often the measurement lies inside the model's stated interval."""

from collections.abc import Iterator

import numpy as np

from pytest_msd.cases.case import Case, Conversion, Variable
from pytest_msd.cases.kinds import ConfigError
from pytest_msd.cases.loosening import describe_change
from pytest_msd.cases.scalars import TEXT, share
from pytest_msd.errors import prefix_errors
from pytest_msd.pairing.extra_columns import ExtraColumn
from pytest_msd.pairing.point_scores import PointScores, mean_of_members
from pytest_msd.pairing.rows import PairedRows
from pytest_msd.rules.rule import Evidence, Key, NewStatistics, Rule, describe_loosened_keys
from pytest_msd.tables.table import Floats

_USUAL_LEVEL = 0.95
PREDICTION_VARIANCE: Key[str] = Key(
    "prediction_variance", TEXT.about("A simulated column of variances. Adds coverage.")
)
LEVEL: Key[float] = Key(
    "level",
    share("a share such as 0.95 or 95%", lambda value: 0 < value < 1).about(
        "The level of the prediction intervals. The default is 0.95."
    ),
)


def add_coverage(evidence: Evidence) -> Iterator[NewStatistics]:
    """Yield the share of the points, or of their weight, that is inside its interval."""
    from pytest_msd.stats.cross_validation import within

    paired, scores = evidence.as_points()
    inside = within(normalise_residuals(paired, scores), _level(evidence.variable))
    yield NewStatistics({"coverage": float(np.average(inside, weights=scores.sample.weights))})


def normalise_residuals(paired: PairedRows, scores: PointScores) -> Floats:
    """Return each residual over the SD of its prediction, before any transform."""
    from pytest_msd.stats.cross_validation import normalised_residuals

    variable = paired.variable
    source = scores.sample.source
    column = PREDICTION_VARIANCE.required(variable)
    # An offset moves a prediction, and leaves its variance as it is.
    variance = paired.extra_column(column, source, Conversion(scale=variable.scale**2))
    simulated = mean_of_members(scores.sample.count_never_as_late(scores.raw))
    residuals = source.means(source.values) - simulated
    with prefix_errors(paired.case.place, "variables", variable.name, "prediction_variance"):
        return normalised_residuals(residuals, variance)


def _level(variable: Variable) -> float:
    return LEVEL.of(variable) or _USUAL_LEVEL


def _list_columns(variable: Variable) -> Iterator[ExtraColumn]:
    path = ("variables", variable.name, "prediction_variance")
    yield ExtraColumn(PREDICTION_VARIANCE.required(variable), path, output_only=True)


def _find_conflicts(case: Case, variable: Variable) -> Iterator[ConfigError]:
    if PREDICTION_VARIANCE.of(variable) is None:
        yield ConfigError(
            "there is no interval. Add 'prediction_variance', or remove 'level'.", "level"
        )
    elif case.aggregate:
        yield ConfigError(
            "it describes single points, and is not known for the points that 'aggregate' "
            "combines. Remove 'prediction_variance', or judge this variable in a case of its own.",
            "prediction_variance",
        )


def _describe_loosening(case: Case, old: Variable, new: Variable) -> Iterator[str]:
    yield from describe_loosened_keys([PREDICTION_VARIANCE], old, new)
    if _level(old) != _level(new):
        yield describe_change("level", _level(old), _level(new))


RULE = Rule(
    name="coverage",
    judge=add_coverage,
    keys=(PREDICTION_VARIANCE, LEVEL),
    is_gate=False,
    columns=_list_columns,
    conflicts=_find_conflicts,
    loosened=_describe_loosening,
)
