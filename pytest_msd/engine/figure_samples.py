"""The old and the new errors of a large grid through time, from the sample in its baseline."""

from typing import TYPE_CHECKING

import numpy as np

from pytest_msd.change.difference import SharedSample
from pytest_msd.change.from_sample import measure_errors
from pytest_msd.plotdata import Packed, SampledErrors
from pytest_msd.stats.plot_series import MOST_GROUP_CURVES
from pytest_msd.stats.plotting import pack_axis
from pytest_msd.tables.table import Codes, Floats, Labels

if TYPE_CHECKING:
    from pytest_msd.grids.cells import PairedCells

_POINTS_IN_A_STRETCH = 50
"""At least, on average. The RMSD of fewer would mostly show which cells happened to be drawn."""
_MOST_STRETCHES = 60


def trace_sampled_errors(paired: "PairedCells", sample: SharedSample) -> list[SampledErrors]:
    """Return the errors of the whole grid, and then those of the groups that changed most."""
    if paired.time is None:
        return []
    assert sample.places is not None
    times = paired.grid.keys_at(sample.places)[paired.time]
    old_errors, new_errors = measure_errors(paired.variable, sample)
    weights = np.ones(len(new_errors)) if sample.weights is None else sample.weights
    growth = weights * (new_errors**2 - old_errors**2)

    groups = []
    for partition in paired.grid.groups_at(sample.places):
        changes = np.abs(np.bincount(partition.codes, growth))
        groups += [(change, partition, code) for code, change in enumerate(changes.tolist())]
    groups.sort(key=lambda group: group[0], reverse=True)
    rows_by_label: dict[str, Codes] = {"": np.arange(len(new_errors))}
    for _, partition, code in groups[:MOST_GROUP_CURVES]:
        rows_by_label[partition.labels[code]] = np.flatnonzero(partition.codes == code)

    curves = []
    for label, rows in rows_by_label.items():
        stretches, middles = _divide_into_stretches(times.codes[rows])
        if len(middles) < 2:
            continue
        curves.append(
            SampledErrors(
                label=label,
                time=pack_axis(paired.time, Labels(middles, times.values)),
                n=Packed.of(np.bincount(stretches).astype(np.float64)),
                rmsd=Packed.of(_average(new_errors[rows] ** 2, weights[rows], stretches) ** 0.5),
                bias=Packed.of(_average(new_errors[rows], weights[rows], stretches)),
                baseline_rmsd=Packed.of(
                    _average(old_errors[rows] ** 2, weights[rows], stretches) ** 0.5
                ),
                baseline_bias=Packed.of(_average(old_errors[rows], weights[rows], stretches)),
            )
        )
    return curves


def _divide_into_stretches(steps: Codes) -> tuple[Codes, Codes]:
    """Return each point's stretch, from its step in time, and the middle step of each stretch."""
    distinct, positions = np.unique(steps, return_inverse=True)
    count = min(len(distinct), len(steps) // _POINTS_IN_A_STRETCH, _MOST_STRETCHES)
    stretch_of_step = np.arange(len(distinct)) * count // len(distinct)
    sizes = np.bincount(stretch_of_step)
    return stretch_of_step[positions], distinct[sizes.cumsum() - (sizes + 1) // 2]


def _average(values: Floats, weights: Floats, stretches: Codes) -> Floats:
    return np.asarray(np.bincount(stretches, weights * values) / np.bincount(stretches, weights))
