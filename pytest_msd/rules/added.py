"""The statistics that keys of a case add: coverage, skill and those of a trial."""

import math
from copy import copy
from functools import partial

import numpy as np

from pytest_msd.cases.case import Grouping, Trial
from pytest_msd.errors import InputError, plural, prefix_errors
from pytest_msd.pairing.pairs import Pairs
from pytest_msd.pairing.sample import Sample, Scored, mean_of_members
from pytest_msd.results import VariableResult
from pytest_msd.stats.scores import score
from pytest_msd.tables.table import Floats


def normalised(pairs: Pairs, scored: Scored) -> Floats | None:
    """Return the residuals over the SD of the prediction, before any transform."""
    variable, source = scored.sample.variable, scored.sample.source
    if variable.prediction_variance is None:
        return None
    from pytest_msd.stats.cross_validation import normalised_residuals

    variance = pairs.beside(variable.prediction_variance, source, variable.scale**2)
    with prefix_errors(pairs.case.place, "variables", variable.name, "prediction_variance"):
        residuals = source.means(source.values) - mean_of_members(scored.raw)
        return normalised_residuals(residuals, variance)


def add_coverage_and_skill(pairs: Pairs, scored: Scored, result: VariableResult) -> None:
    """Add what `prediction_variance` and `naive` bring."""
    sample, variable = scored.sample, scored.sample.variable
    if (residuals := normalised(pairs, scored)) is not None:
        from pytest_msd.stats.cross_validation import within

        inside = within(residuals, variable.level)
        result.statistics["coverage"] = float(np.average(inside, weights=sample.weights))
    if variable.naive:
        naive = pairs.beside(variable.naive, sample.source, variable.scale)
        if (missing := ~np.isfinite(naive)).any():
            example = pairs.measurements.points.key(int(sample.source.points[missing.argmax()]))
            raise InputError(
                f"{pairs.case.place('variables', variable.name, 'naive')}: {variable.naive!r} has "
                f"no value at {plural(int(missing.sum()), 'measured point')}, such as {example}. "
                "Fill it in, or leave those points out with 'where'."
            )
        guess = sample.scored(naive[:, None], "naive")[:, 0]
        msd = score(guess, sample.measured, sample.weights)["msd"]
        result.statistics["skill"] = 1 - result.statistics["msd"] / msd if msd else math.nan


def add_trial(scored: Scored, trial: Trial, result: VariableResult, plot: bool) -> Scored:
    """Add what `trial` brings. Return the score that limits judge, which `denoise` changes."""
    from pytest_msd.trials.judging import TrialPlots, denoise, diagnose, judge_trial, trial_plot
    from pytest_msd.trials.layout import Layout

    sample, case = scored.sample, scored.sample.measurements.case
    genotype, environment = (
        sample.split(sample.measurements.partition(list(map(Grouping, columns)), named=False))
        for columns in (trial.genotype, trial.environment)
    )
    blocks = sample.replicate if case.blocks else None
    replicates = TrialPlots(sample.cells, sample.values, sample.owner, blocks)
    with prefix_errors(lambda: f"{case.place('trial')}: {result.name}"):
        layout = Layout(genotype.codes, environment.codes, genotype.labels, environment.labels)
        judge = partial(judge_trial, layout, scored.simulated, transform=sample.variable.transform)
        added, result.trial = judge(sample.measured)
        if fit := diagnose(layout, replicates) if trial.denoise else None:
            raw, (means, name) = scored.statistics | added, denoise(fit)
            scored = Scored(_against(sample, means), scored.raw)
            added, result.trial = judge(means)
            result.trial.denoised, result.trial.raw = name, raw
            result.notes += filter(None, [fit.model.data.caution])
    if plot:
        result.trial.plot = trial_plot(layout, replicates, fit, result.trial)
    result.statistics |= scored.statistics | added
    return scored


def _against(sample: Sample, measured: Floats) -> Sample:
    other = copy(sample)
    other.measured = measured
    return other
