"""The statistic `skill`: how much of a naive prediction's MSD the model removes."""

import math
from collections.abc import Iterator

import numpy as np

from pytest_msd.cases.case import Variable
from pytest_msd.cases.scalars import TEXT
from pytest_msd.errors import InputError, plural
from pytest_msd.pairing.extra_columns import ExtraColumn
from pytest_msd.pairing.protocol import DomainError
from pytest_msd.rules.domain import domain_failure
from pytest_msd.rules.rule import Evidence, Finding, Key, NewStatistics, Rule
from pytest_msd.stats.scores import score

NAIVE: Key[str] = Key("naive", TEXT.about("A column of naive predictions. Adds skill."))


def add_skill(evidence: Evidence) -> Iterator[Finding]:
    """Score the naive predictions as the output was scored, and yield 1 - MSD / their MSD."""
    paired, scores = evidence.as_points()
    variable = evidence.variable
    sample = scores.sample
    column = NAIVE.required(variable)
    naive = paired.extra_column(column, sample.source, variable.conversion)
    is_missing = ~np.isfinite(naive)
    if is_missing.any():
        example = paired.measurements.points.key(int(sample.source.points[is_missing.argmax()]))
        raise InputError(
            f"{evidence.case.place('variables', variable.name, 'naive')}: {column!r} has no value "
            f"at {plural(int(is_missing.sum()), 'measured point')}, such as {example}. "
            "Fill it in, or leave those points out with 'where'."
        )

    try:
        predictions = sample.to_scored_scale(naive[:, None], "naive")[:, 0]
    except DomainError as error:
        assert variable.transform is not None
        yield domain_failure(variable.transform, error.values)
        return
    naive_msd = score(predictions, sample.measured, sample.weights)["msd"]
    skill = 1 - scores.total()["msd"] / naive_msd if naive_msd else math.nan
    yield NewStatistics({"skill": skill})


def _list_columns(variable: Variable) -> Iterator[ExtraColumn]:
    yield ExtraColumn(NAIVE.required(variable), ("variables", variable.name, "naive"))


RULE = Rule(name="skill", judge=add_skill, keys=(NAIVE,), is_gate=False, columns=_list_columns)
