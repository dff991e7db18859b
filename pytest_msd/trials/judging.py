"""Variety trials: where a simulator's error lies, and whether it picks the right winners."""

from typing import NamedTuple

import numpy as np

from pytest_msd.cases.case import Transform
from pytest_msd.errors import InputError, listing, plural
from pytest_msd.plotdata import TrialPlotData
from pytest_msd.results import TrialResult, WrongWinner
from pytest_msd.stats.replicates import Replicates
from pytest_msd.tables.table import Codes, Floats
from pytest_msd.text import number, shorten, with_unit
from pytest_msd.trials.additive import split_variance
from pytest_msd.trials.biplots import plot_data
from pytest_msd.trials.families import AMMI
from pytest_msd.trials.layout import Layout
from pytest_msd.trials.measurements import from_cells, from_plots
from pytest_msd.trials.model import Model
from pytest_msd.trials.validation import Accuracy, cross_validate, enough_splits
from pytest_msd.trials.winners import judge_choice, named

# Three lines of 80 columns, less what wrapping and indenting waste.
NOTE_LENGTH = 200


class TrialPlots(NamedTuple):
    """What was measured at the points of a trial."""

    cells: Replicates
    values: Floats
    point: Codes | None
    """Of each value. None if the values are already the points' means."""
    block: Codes | None
    """Of each value, if the design has complete blocks."""


class Diagnosed(NamedTuple):
    """The AMMI family of the measurements, cross-validated if they have replicates."""

    model: Model
    accuracy: Accuracy | None


def diagnose(layout: Layout, replicates: TrialPlots) -> Diagnosed:
    """Fit the measurements. The fixed seed keeps a verdict from varying between runs."""
    cells, values, point, block = replicates
    data = from_cells(layout, cells) if point is None else from_plots(layout, values, point, block)
    model = Model(data, AMMI)
    accuracy = cross_validate(model, enough_splits(data), seed=0) if data.can_be_split else None
    return Diagnosed(model, accuracy)


def denoise(fit: Diagnosed) -> tuple[Floats, str]:
    """Return the most accurate member's value at each point, and its name.

    Imputed cells are not points, so nothing is scored against them.
    """
    model, accuracy = fit
    if model.data.error.df < 1:
        raise InputError(
            "'denoise' tells signal from noise by the replicates, and no cell has two. Give each "
            "plot's value with 'replicate', or give 'sd' and 'count', or drop 'denoise'."
        )
    axes = accuracy.choice if accuracy else model.fr_choice
    return model.data.layout.points(model.fitted(axes)), model.name(axes)


def judge_trial(
    layout: Layout, simulated: Floats, measured: Floats, transform: Transform | None = None
) -> tuple[dict[str, float], TrialResult]:
    """Return the statistics that a trial adds, and the environments with the wrong winner.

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
    return statistics, TrialResult(wrong_winners=wrong)


def trial_plot(
    layout: Layout, replicates: TrialPlots, fit: Diagnosed | None, result: TrialResult
) -> TrialPlotData | None:
    """Return the data of the figures. `fit` saves work if it has been made already."""
    try:
        model, accuracy = fit or diagnose(layout, replicates)
        return plot_data(model, accuracy, [miss.environment for miss in result.wrong_winners])
    except InputError:
        # A table too sparse for biplots can still be judged, and a report changes no verdict.
        return None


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
