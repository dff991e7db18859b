"""The scores that a trial's figures show, cut down to a number that can be drawn.

A result stores these, so that a report can be drawn later and without the measurements.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.charts.names import fit_names_apart, measure_width
from pytest_msd.plotdata import Markers, TrialPlotData, Validation
from pytest_msd.tables.table import Floats, Mask
from pytest_msd.trials.families import AMMI, GGE, Decomposition, decompose
from pytest_msd.trials.model import FamilyModel
from pytest_msd.trials.validation import Accuracy
from pytest_msd.trials.winners import mark_winners

MOST_MARKERS = 200
CAPTION_COLUMNS = 58
_DRAWN_AXES = 2
_LONGEST_LIST = 100
_LONGEST_LISTED_NAME = 30


class NameTag(NamedTuple):
    """A name in a biplot, and the marker or the region that it belongs to."""

    text: str
    place: Floats
    """The x and y of a marker, or the corners of a region."""
    colour: str
    bold: bool = False

    @property
    def is_region(self) -> bool:
        """Whether it names a region and not a marker."""
        return self.place.ndim == 2


def list_names(names: Sequence[str]) -> str:
    """Join as many names as a caption has room for, and count the rest."""
    listed: list[str] = []
    for name in fit_names_apart(names, _LONGEST_LISTED_NAME):
        if measure_width(", ".join([*listed, name])) > _LONGEST_LIST:
            return f"{', '.join(listed)} and {len(names) - len(listed)} more"
        listed.append(name)
    return ", ".join(listed)


def build_plot_data(
    model: FamilyModel, accuracy: Accuracy | None, wrong: Collection[str] = ()
) -> TrialPlotData:
    """Return what the figures need. A large trial keeps its winners and its extremes.

    Args:
        model: The fit of the measurements.
        accuracy: Its cross-validation, if there is one to draw.
        wrong: The environments where a simulator picks the wrong winner.
    """
    layout = model.data.layout
    table = model.completed.table
    ammi = decompose(table, AMMI)
    gge = decompose(table, GGE)
    ammi_shares = _measure_shares(ammi)
    gge_shares = _measure_shares(gge)

    drawn_fits = (ammi.fitted(1), ammi.fitted(2), gge.fitted(2))
    wins = np.hstack([mark_winners(fit) for fit in drawn_fits])
    genotypes = _choose_markers(
        layout.genotypes,
        means=table.mean(axis=1),
        ammi=ammi.genotype_scores[:, : len(ammi_shares)],
        gge=gge.genotype_scores[:, : len(gge_shares)],
        preferred=np.asarray(wins.any(axis=1)),
    )
    wrong = set(wrong)
    environments = _choose_markers(
        layout.environments,
        means=table.mean(axis=0),
        ammi=ammi.environment_scores[:, : len(ammi_shares)],
        gge=gge.environment_scores[:, : len(gge_shares)],
        preferred=np.array([name in wrong for name in layout.environments]),
    )
    data = TrialPlotData(
        genotypes=genotypes,
        environments=environments,
        grand_mean=float(table.mean()),
        ammi_shares=ammi_shares,
        gge_shares=gge_shares,
        wrong=[name for name in environments.names if name in wrong],
    )
    if accuracy is not None:
        data.validation = Validation(
            family=accuracy.family,
            rmspd=accuracy.rmspd.tolist(),
            best=accuracy.best,
            rmspd_means=accuracy.rmspd_means,
        )
    return data


def _measure_shares(decomposition: Decomposition) -> list[float]:
    """Return each drawn axis's share of the sum of squares. An empty axis is left out."""
    squares = decomposition.singular_values**2
    return [float(square / squares.sum()) for square in squares[:_DRAWN_AXES] if square > 0]


def _choose_markers(
    names: list[str], means: Floats, ammi: Floats, gge: Floats, preferred: Mask
) -> Markers:
    """Keep the preferred genotypes or environments, and then those farthest from the origin."""
    distance = (ammi**2).sum(axis=1) + (gge**2).sum(axis=1)
    by_priority = np.lexsort((-distance, ~preferred))
    kept = np.sort(by_priority[:MOST_MARKERS])
    return Markers(
        total=len(names),
        names=[names[index] for index in kept],
        means=means[kept].tolist(),
        ammi=ammi[kept].T.tolist(),
        gge=gge[kept].T.tolist(),
    )
