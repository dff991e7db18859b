"""What a page says of the points in a trial's figures, when the pointer is over them."""

from typing import Literal

import numpy as np

from pytest_msd.charts.readout import Readout, ReadoutColumn, ReadoutTable
from pytest_msd.plotdata import TrialPlotData, Validation


def read_out_markers(
    data: TrialPlotData, family: Literal["ammi", "gge"], axis_count: int, with_genotypes: bool
) -> Readout:
    """Return the name, the mean and the scores of each marker.

    Args:
        data: The trial.
        family: Whose scores place the markers.
        axis_count: With 1, the score is drawn against the mean. With 2, against the other score.
        with_genotypes: Whether those have markers, as the environments always do.
    """
    kinds = {"genotype": data.genotypes, "environment": data.environments}
    if not with_genotypes:
        del kinds["genotype"]
    means = np.concatenate([markers.means for markers in kinds.values()])
    scores = np.hstack([getattr(markers, family)[:axis_count] for markers in kinds.values()])

    columns = []
    first_row = 0
    for kind, markers in kinds.items():
        names = dict(enumerate(markers.names, start=first_row))
        codes = np.full(len(means), np.nan)
        codes[list(names)] = list(names)
        columns.append(ReadoutColumn(kind, codes, "text", names))
        first_row += len(names)
    columns.append(ReadoutColumn("mean", means))
    columns += [ReadoutColumn(f"PC{axis}", values) for axis, values in enumerate(scores, start=1)]
    return Readout(ReadoutTable(columns), x=len(columns) - 2, y=(len(columns) - 1,))


def read_out_accuracy(validation: Validation) -> Readout:
    """Return the RMSPD of each number of axes."""
    rmspd = np.array(validation.rmspd)
    columns = [
        ReadoutColumn(f"{validation.family} axes", np.arange(len(rmspd), dtype=np.float64)),
        ReadoutColumn("RMSPD", rmspd),
    ]
    return Readout(ReadoutTable(columns), x=0, y=(1,))
