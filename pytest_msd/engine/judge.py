"""Judging one variable by each of its rules, whichever backend has paired it."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pytest_msd.change.compare import compare_with_baseline
from pytest_msd.change.snapshot import take_snapshot
from pytest_msd.errors import InputError
from pytest_msd.pairing.protocol import Paired, Scores
from pytest_msd.results import VariableResult
from pytest_msd.rules.rule import Evidence, ForFigures, Need, Rescored, add_finding
from pytest_msd.rules.table import rules_of
from pytest_msd.store.baseline import Baseline


@dataclass
class Judgement:
    """One variable after its rules, with all that it takes to explain, accept or record it.

    Attributes:
        evidence: What the rules saw, with the result of their findings.
        baseline_path: Where its baseline belongs. None if it has no `drift`.
        baseline: What is there.
        fitted: The scores of the points that were used for calibration.
        for_figures: The findings that wait until figures are wanted.
        has_details: Whether its result has the groups and worst points yet.
    """

    evidence: Evidence
    baseline_path: Path | None
    baseline: Baseline | None
    fitted: Scores | None = None
    for_figures: list[ForFigures] = field(default_factory=list)
    has_details: bool = False

    @property
    def result(self) -> VariableResult:
        """What was found."""
        return self.evidence.result

    @cached_property
    def snapshot(self) -> Baseline | None:
        """Today's output as a baseline. None if no point could be scored."""
        paired = self.evidence.paired
        try:
            return take_snapshot(paired) if paired.scores else None
        finally:
            paired.release()


def judge_variable(
    paired: Paired, baseline_path: Path | None, baseline: Baseline | None
) -> Judgement:
    """Run every rule of a variable. One that fails does not stop the others.

    Args:
        paired: The variable's output beside its measurements.
        baseline_path: Where its baseline belongs, if it has `drift`.
        baseline: What is there.
    """
    paired.require_same_unit()
    result = _start_result(paired)
    evidence = Evidence(paired, result)
    judgement = Judgement(evidence, baseline_path, baseline)
    if baseline_path and not baseline:
        evidence.baseline_name = baseline_path.relative_to(paired.case.folder).as_posix()
    if baseline:
        evidence.baseline_points = int(baseline.statistics["n"])

    if paired.counts is None:
        _require_measured_elsewhere(paired)
        result.notes.append("Not measured in this selection.")
    if paired.scores:
        if baseline:
            evidence.difference = compare_with_baseline(paired, baseline)
        _score_independent_points(judgement)

    for rule in rules_of(paired.case, paired.variable):
        if rule.needs is not Need.NOTHING and paired.scores is None:
            continue
        for finding in rule.judge(evidence):
            if isinstance(finding, Rescored):
                evidence.scores = finding.scores
                result.statistics = result.statistics | finding.scores.total()
            elif isinstance(finding, ForFigures):
                judgement.for_figures.append(finding)
            else:
                add_finding(result, finding)
    return judgement


def _start_result(paired: Paired) -> VariableResult:
    variable = paired.variable
    stated_unit = "days" if paired.dated else paired.stated_units()[0]
    return VariableResult(
        name=variable.name,
        unit=variable.unit or stated_unit,
        transform=str(variable.transform) if variable.transform else None,
        dated=paired.dated,
        date_scale=paired.points.scores.sample.source.date_scale if paired.points else None,
        if_never=variable.if_never,
        wrap=variable.wrap,
        counts=paired.counts,
    )


def _require_measured_elsewhere(paired: Paired) -> None:
    """A variable may be absent from one selection, but not from the whole case."""
    if not paired.is_measured_in_case():
        raise InputError(
            f"{paired.case.place('variables', paired.variable.name)}: {paired.measured.origin} has "
            "no measured value of it. Check the column, and what 'missing' and 'where' leave out."
        )


def _score_independent_points(judgement: Judgement) -> None:
    """Set aside the points that were used for calibration, which limits and tests do not judge."""
    paired = judgement.evidence.paired
    result = judgement.result
    independent, fitted = paired.split_by_calibration()
    if independent is None:
        raise InputError(
            f"{paired.case.place('calibration')}: all the points of {result.name} here were used "
            "for calibration, so none can judge the model. Check other points with them."
        )
    judgement.evidence.scores = independent
    judgement.fitted = fitted
    result.statistics = dict(independent.total())
    if fitted:
        result.calibration = fitted.total()
    if paired.case.calibration:
        fitted_msd = fitted.total()["msd"] if fitted else 0.0
        optimism = result.statistics["msd"] / fitted_msd if fitted_msd else math.nan
        result.statistics["optimism"] = optimism
