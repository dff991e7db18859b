"""The statistics of a variety trial: the split of MSD, and the choice of winners.

`trial` is a key of the case, since it describes the measurements. `trials` has the methods.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pytest_msd.cases.case import Case, Grouping, Variable
from pytest_msd.cases.kinds import ConfigError
from pytest_msd.errors import prefix_errors
from pytest_msd.pairing.groups import Partition
from pytest_msd.pairing.point_scores import PointScores
from pytest_msd.pairing.sample import Sample
from pytest_msd.rules.rule import (
    Evidence,
    Finding,
    ForFigures,
    NewStatistics,
    Note,
    Reported,
    Rescored,
    Rule,
)
from pytest_msd.rules.significance import describe_changed_error


def add_trial(evidence: Evidence) -> list[Finding]:
    """Return what a trial adds. With `denoise`, later rules judge the score against a fit."""
    with prefix_errors(lambda: f"{evidence.case.place('trial')}: {evidence.variable.name}"):
        return list(_find(evidence))


def _find(evidence: Evidence) -> Iterator[Finding]:
    from pytest_msd.trials import judging
    from pytest_msd.trials.layout import Layout

    trial = evidence.case.trial
    assert trial is not None
    transform = evidence.variable.transform
    _, scores = evidence.as_points()
    sample = scores.sample
    genotypes = _partition_by(sample, trial.genotype)
    environments = _partition_by(sample, trial.environment)
    layout = Layout(genotypes.codes, environments.codes, genotypes.labels, environments.labels)
    blocks = sample.replicate if evidence.case.blocks else None
    plots = judging.TrialPlots(sample.replicates, sample.values, sample.owner, blocks)

    statistics, result = judging.judge_trial(layout, scores.simulated, sample.measured, transform)
    fit = None
    if trial.denoise:
        fit = judging.diagnose(layout, plots)
        means, model_name = judging.denoise(fit)
        raw = scores.total(complete=True) | statistics
        statistics, result = judging.judge_trial(layout, scores.simulated, means, transform)
        result = replace(result, denoised=model_name, raw=raw)
        yield Rescored(PointScores(sample.with_means(means), scores.raw))
        if fit.model.data.caution:
            yield Note(fit.model.data.caution)
    yield NewStatistics(statistics)
    yield Reported("trial", result)

    def draw() -> Iterator[Finding]:
        plot = judging.trial_plot(layout, plots, fit, result)
        everything = evidence.paired.scores
        if plot and evidence.case.calibration and isinstance(everything, PointScores):
            labels = _partition_by(everything.sample, trial.environment).labels
            drawn = set(environments.labels)
            plot.calibrated = [label for label in labels if label not in drawn]
        yield Reported("trial", replace(result, plot=plot))

    yield ForFigures(draw)


def _partition_by(sample: Sample, columns: Sequence[str]) -> Partition:
    groupings = [Grouping(column) for column in columns]
    return sample.narrow(sample.measurements.partition(groupings, named=False))


def _denoises(case: Case) -> bool:
    return case.trial is not None and case.trial.denoise


def _find_conflicts(case: Case, variable: Variable) -> Iterator[ConfigError]:
    if _denoises(case) and not case.has_replicates(variable):
        yield ConfigError(
            "'denoise' needs replicates to tell signal from noise. Add 'replicate' to the case, "
            "or remove 'denoise'."
        )


def _find_case_conflicts(case: Case) -> Iterator[ConfigError]:
    if case.weights:
        yield ConfigError(
            "a trial's cells all count equally. Remove 'weights' or 'trial'.", "weights"
        )


def _describe_loosening(case: Case, old: Variable, new: Variable) -> Iterator[str]:
    if _denoises(case):
        yield from describe_changed_error(old, new)


RULE = Rule(
    name="trial",
    judge=add_trial,
    applies_if=lambda case, variable: case.trial is not None,
    is_gate=False,
    conflicts=_find_conflicts,
    case_conflicts=_find_case_conflicts,
    loosened=_describe_loosening,
)
