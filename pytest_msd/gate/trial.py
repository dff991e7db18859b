"""Variety trials: where a simulator's error lies, and whether it picks the right winners."""

from typing import NamedTuple

import numpy as np

from pytest_msd.config.cases import Transform
from pytest_msd.errors import InputError, listing, plural
from pytest_msd.report.text import number, shorten, with_unit
from pytest_msd.results import TrialResult, WrongWinner
from pytest_msd.stats.replicates import Cells
from pytest_msd.stats.trials.additive import split_variance
from pytest_msd.stats.trials.biplots import plot_data
from pytest_msd.stats.trials.families import AMMI
from pytest_msd.stats.trials.layout import Layout
from pytest_msd.stats.trials.measurements import from_cells, from_plots
from pytest_msd.stats.trials.model import Model
from pytest_msd.stats.trials.validation import Accuracy, cross_validate, enough_splits
from pytest_msd.stats.trials.winners import judge_choice, named
from pytest_msd.table import Codes, Floats
from pytest_msd.trialdata import TrialPlotData

__all__ = ["Denoised", "Layout", "denoise", "judge_trial", "winner_note"]

# Three lines of 80 columns, less what wrapping and indenting waste.
NOTE_LENGTH = 200


class Denoised(NamedTuple):
    """The most accurate AMMI fit of the measurements."""

    means: Floats
    """One for each point. Imputed cells are not points, so nothing is scored against them."""
    name: str
    caution: str | None
    """A note for the user, if many cells had to be imputed."""
    model: Model
    accuracy: Accuracy | None


def denoise(
    layout: Layout,
    cells: Cells,
    values: Floats | None,
    point: Codes | None,
    replicate: Codes | None,
) -> Denoised:
    """Choose the fit by cross-validation over `values`, or without them by the FR test on `cells`.

    `point` gives each value's point, and `replicate` its block if the design has complete blocks.
    """
    if values is None or point is None:
        data = from_cells(layout, cells)
    else:
        data = from_plots(layout, values, point, replicate)
    if data.error.df < 1:
        raise InputError(
            "'denoise' tells signal from noise by the replicates, and no cell has two. Give each "
            "plot's value with 'replicate', or give 'sd' and 'count', or drop 'denoise'."
        )
    model = Model(data, AMMI)
    accuracy = cross_validate(model, enough_splits(data), seed=0) if data.can_be_split else None
    axes = accuracy.choice if accuracy else model.fr_choice
    means = layout.points(model.fitted(axes))
    return Denoised(means, model.name(axes), data.caution, model, accuracy)


def judge_trial(
    layout: Layout,
    simulated: Floats,
    measured: Floats,
    denoised: Denoised | None = None,
    plot: bool = False,
    transform: Transform | None = None,
) -> tuple[dict[str, float], TrialResult]:
    """Return the statistics that a trial adds, and the environments with the wrong winner.

    `measured` is what is scored against, and so `denoised.means` where there is such a fit.
    `transform` is the one that the values have been through. Losses are in the unit before it.
    """
    split = split_variance(layout.table(simulated - measured))
    choice = judge_choice(layout.table(simulated), layout.table(_yields(measured, transform)))
    statistics = {f"msd_{part}": value for part, value in split._asdict().items()}
    statistics |= {"winner_agreement": choice.agreement, "yield_loss": choice.yield_loss}
    (columns,) = choice.wrong.nonzero()
    # Losses that differ only by rounding keep the order of their names.
    columns = np.array(sorted(columns, key=lambda at: -float(f"{choice.losses[at]:.9g}")), np.intp)
    chosen, best = (named(marks[:, columns], layout.genotypes) for marks in choice[:2])
    wrong = [
        WrongWinner(
            environment=layout.environments[column],
            simulated=picked,
            measured=right,
            loss=float(choice.losses[column]),
        )
        for column, picked, right in zip(columns, chosen, best, strict=True)
    ]
    result = TrialResult(wrong_winners=wrong, denoised=denoised.name if denoised else None)
    if plot:
        result.plot = _plot(layout, measured, denoised, [miss.environment for miss in wrong])
    return statistics, result


def winner_note(result: TrialResult, unit: str | None) -> str:
    """Name the environments with the wrong winner, costliest first, as far as three lines allow."""
    wrong = result.wrong_winners
    text = ""
    if result.denoised:
        raw = f" (raw RMSD {number(result.raw['rmsd'])})" if result.raw else ""
        text = f"Scored against {result.denoised}{raw}. "
    if not wrong:
        return f"{text}The model picks the right winner in every environment."
    text += f"Wrong winner in {plural(len(wrong), 'environment')}:"
    for shown, miss in enumerate(wrong):
        picked, best = (shorten(listing(names, 2), 40) for names in (miss.simulated, miss.measured))
        verb = "picks" if len(miss.simulated) == 1 else "ties"
        loss = with_unit(number(miss.loss, 3), unit)
        entry = f" {shorten(miss.environment, 40)} {verb} {picked}, best is {best} (costs {loss});"
        if shown and len(text + entry) > NOTE_LENGTH:
            return f"{text} and {len(wrong) - shown} more."
        text += entry
    return f"{text[:-1]}."


def _yields(measured: Floats, transform: Transform | None) -> Floats:
    """Undo a transform: a percentage of logarithms would change with the unit of yield."""
    if transform is None:
        return measured
    shifted = np.exp(measured) if transform.kind == "log" else np.maximum(measured, 0) ** 2
    return shifted - transform.offset


def _plot(
    layout: Layout, measured: Floats, denoised: Denoised | None, wrong: list[str]
) -> TrialPlotData | None:
    if denoised:
        return plot_data(denoised.model, denoised.accuracy, wrong)
    cells = Cells(measured, np.full(len(measured), np.nan), np.ones(len(measured), np.intp))
    try:
        return plot_data(Model(from_cells(layout, cells), AMMI), None, wrong)
    except InputError:
        # A table too sparse for biplots can still be judged, and a report changes no verdict.
        return None
