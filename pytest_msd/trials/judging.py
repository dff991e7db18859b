"""A simulator against a trial: where its error lies, and whether it picks the right winners."""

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
from pytest_msd.trials.data import TrialData, tabulate_cells, tabulate_plots
from pytest_msd.trials.families import AMMI
from pytest_msd.trials.figure_data import build_plot_data
from pytest_msd.trials.layout import Layout
from pytest_msd.trials.model import FamilyModel
from pytest_msd.trials.validation import Accuracy, cross_validate, enough_splits
from pytest_msd.trials.winners import WinnerComparison, compare_winners, name_marked

# Three lines of 80 columns, less what wrapping and indenting waste.
_NOTE_LENGTH = 200
_LONGEST_NAME = 40


class TrialPlots(NamedTuple):
    """What was measured at the points of a trial."""

    cells: Replicates
    values: Floats
    point: Codes | None
    """The point of each value. None if the values are already the points' means."""
    block: Codes | None
    """The block of each value, if the design has complete blocks."""

    def summarise(self, layout: Layout) -> TrialData:
        """Return the tables that an analysis works on."""
        if self.point is None:
            return tabulate_cells(layout, self.cells)
        return tabulate_plots(layout, self.values, self.point, self.block)


class Diagnosed(NamedTuple):
    """The AMMI family of the measurements, cross-validated if they have replicates."""

    model: FamilyModel
    accuracy: Accuracy | None


def diagnose(layout: Layout, replicates: TrialPlots) -> Diagnosed:
    """Fit the AMMI family to the measurements, and cross-validate it where that is possible."""
    data = replicates.summarise(layout)
    model = FamilyModel(data, AMMI)
    if not data.can_be_split:
        return Diagnosed(model, None)
    # The fixed seed keeps a verdict from varying between runs.
    return Diagnosed(model, cross_validate(model, enough_splits(data), seed=0))


def denoise(fit: Diagnosed) -> tuple[Floats, str]:
    """Return the most accurate member's value at each point, and its name.

    Imputed cells are not points, so nothing is scored against them.
    """
    model = fit.model
    if model.data.error.df < 1:
        raise InputError(
            "'denoise' tells signal from noise by the replicates, and no cell has two. Give each "
            "plot's value with 'replicate', or give 'sd' and 'count', or drop 'denoise'."
        )
    axes = model.fr_choice if fit.accuracy is None else fit.accuracy.choice
    return model.data.layout.to_points(model.fitted(axes)), model.name_member(axes)


def judge_trial(
    layout: Layout, simulated: Floats, measured: Floats, transform: Transform | None = None
) -> tuple[dict[str, float], TrialResult]:
    """Return the statistics that a trial adds, and the environments with the wrong winner.

    Args:
        layout: Where each point lies.
        simulated: The output at each point.
        measured: The measurement at each point.
        transform: The one that both have been through. Losses are in the unit before it.
    """
    parts = split_variance(layout.to_table(simulated - measured))
    yields = _undo_transform(measured, transform)
    comparison = compare_winners(layout.to_table(simulated), layout.to_table(yields))
    statistics = {
        "msd_genotype": parts.genotype,
        "msd_environment": parts.environment,
        "msd_interaction": parts.interaction,
        "winner_agreement": comparison.agreement,
        "yield_loss": comparison.yield_loss,
    }
    return statistics, TrialResult(wrong_winners=_list_wrong_winners(layout, comparison))


def _undo_transform(measured: Floats, transform: Transform | None) -> Floats:
    """Return plain yields, since a percentage of logarithms would change with their unit."""
    if transform is None:
        return measured
    shifted: Floats = np.exp(measured) if transform.kind == "log" else np.maximum(measured, 0) ** 2
    return shifted - transform.offset


def _list_wrong_winners(layout: Layout, comparison: WinnerComparison) -> list[WrongWinner]:
    """Describe each environment where the choice is wrong, with the costliest first."""
    columns = np.flatnonzero(comparison.wrong)
    chosen = name_marked(comparison.chosen[:, columns], layout.genotypes)
    best = name_marked(comparison.best[:, columns], layout.genotypes)
    misses = [
        WrongWinner(
            environment=layout.environments[column],
            simulated=chosen[index],
            measured=best[index],
            loss=float(comparison.losses[column]),
        )
        for index, column in enumerate(columns)
    ]
    # Losses that agree to nine digits differ only by rounding, and keep the order of their names.
    return sorted(misses, key=lambda miss: -float(f"{miss.loss:.9g}"))


def trial_plot(
    layout: Layout, replicates: TrialPlots, fit: Diagnosed | None, result: TrialResult
) -> TrialPlotData | None:
    """Return the data of the figures. `fit` saves work if it has been made already."""
    wrong = [miss.environment for miss in result.wrong_winners]
    try:
        if fit is None:
            fit = diagnose(layout, replicates)
        return build_plot_data(fit.model, fit.accuracy, wrong)
    except InputError:
        # A table too sparse for biplots can still be judged, and a report changes no verdict.
        return None


def winner_note(result: TrialResult, unit: str | None) -> str:
    """Name the environments with the wrong winner, costliest first, as far as three lines allow."""
    note = ""
    if result.denoised:
        raw = f" (raw RMSD {number(result.raw['rmsd'])})" if result.raw else ""
        note = f"Scored against {result.denoised}{raw}. "
    misses = result.wrong_winners
    if not misses:
        return f"{note}The model picks the right winner in every environment."
    note += f"Wrong winner in {plural(len(misses), 'environment')}:"
    for shown, miss in enumerate(misses):
        entry = f" {_describe_miss(miss, unit)};"
        if shown > 0 and len(note + entry) > _NOTE_LENGTH:
            return f"{note} and {len(misses) - shown} more."
        note += entry
    return f"{note.removesuffix(';')}."


def _describe_miss(miss: WrongWinner, unit: str | None) -> str:
    environment = shorten(miss.environment, _LONGEST_NAME)
    verb = "picks" if len(miss.simulated) == 1 else "ties"
    picked = shorten(listing(miss.simulated, 2), _LONGEST_NAME)
    best = shorten(listing(miss.measured, 2), _LONGEST_NAME)
    loss = with_unit(number(miss.loss, 3), unit)
    return f"{environment} {verb} {picked}, best is {best} (costs {loss})"
