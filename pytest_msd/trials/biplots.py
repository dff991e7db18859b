"""The scores that a trial's figures show, cut down to a number that can be drawn."""

from collections.abc import Collection

import numpy as np

from pytest_msd.plotdata import Markers, TrialPlotData, Validation
from pytest_msd.tables.table import Floats, Mask
from pytest_msd.trials.families import AMMI, GGE, Decomposition, decompose
from pytest_msd.trials.model import Model
from pytest_msd.trials.validation import Accuracy
from pytest_msd.trials.winners import winners

MOST_MARKERS = 200


def plot_data(
    model: Model, accuracy: Accuracy | None, wrong: Collection[str] = ()
) -> TrialPlotData:
    """Return what the figures need. A large trial keeps its winners and its extremes."""
    layout, table = model.data.layout, model.completion[0]
    ammi, gge = decompose(table, AMMI), decompose(table, GGE)
    ammi_shares, gge_shares = _shares(ammi), _shares(gge)
    fits = (ammi.fitted(1), ammi.fitted(2), gge.fitted(2))
    genotypes = _markers(
        layout.genotypes,
        table.mean(axis=1),
        ammi.genotype_scores[:, : len(ammi_shares)],
        gge.genotype_scores[:, : len(gge_shares)],
        np.hstack([winners(fit) for fit in fits]).sum(axis=1) > 0,
    )
    marked = set(wrong)
    environments = _markers(
        layout.environments,
        table.mean(axis=0),
        ammi.environment_scores[:, : len(ammi_shares)],
        gge.environment_scores[:, : len(gge_shares)],
        np.array([name in marked for name in layout.environments]),
    )
    data = TrialPlotData(
        genotypes=genotypes,
        environments=environments,
        grand_mean=float(table.mean()),
        ammi_shares=ammi_shares,
        gge_shares=gge_shares,
        wrong=[name for name in environments.names if name in marked],
    )
    if accuracy:
        data.validation = Validation(
            family=accuracy.family,
            rmspd=accuracy.rmspd.tolist(),
            best=accuracy.best,
            rmspd_means=accuracy.rmspd_means,
        )
    return data


def _shares(decomposition: Decomposition) -> list[float]:
    squares = decomposition.singular_values**2
    return [float(square / squares.sum()) for square in squares[:2] if square > 0]


def _markers(names: list[str], means: Floats, ammi: Floats, gge: Floats, first: Mask) -> Markers:
    distance = (ammi**2).sum(axis=1) + (gge**2).sum(axis=1)
    kept = np.sort(np.lexsort((-distance, ~first))[:MOST_MARKERS])
    return Markers(
        total=len(names),
        names=[names[index] for index in kept],
        means=means[kept].tolist(),
        ammi=ammi[kept].T.tolist(),
        gge=gge[kept].T.tolist(),
    )
