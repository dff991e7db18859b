"""The account of a variable that is too large for its baseline to keep more than a sample."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from pytest_msd.accountdata import Cause, Moved
from pytest_msd.cases.case import Variable
from pytest_msd.change import from_keys
from pytest_msd.change.difference import SharedSample
from pytest_msd.change.movement import Movement
from pytest_msd.pairing.events import count_as_late
from pytest_msd.pairing.groups import Partition, apply_grouping, partition_of
from pytest_msd.pairing.point_scores import mean_of_members
from pytest_msd.pairing.protocol import Paired
from pytest_msd.stats.scales import apply_transform
from pytest_msd.tables.labels import key_at, sort_labels
from pytest_msd.tables.table import Codes, Floats, Labels


def build_movement_of_sample(paired: Paired, sample: SharedSample, unit: str | None) -> Movement:
    """Return the two outputs at the sampled points, with what their keys tell."""
    sample = sample._replace(
        old=count_as_late(sample.old, sample.measured, paired.variable),
        new=count_as_late(sample.new, sample.measured, paired.variable),
    )
    keys = {name: sort_labels(key) for name, key in sample.keys.items()}
    groups = _find_groups(paired, keys, sample.places)
    groupings = from_keys.add_groups_of_keys(groups, keys, paired.time)
    times = from_keys.find_times(keys, paired.time)
    old, new = from_keys.average_outputs(paired.variable, sample.old, sample.new)
    return Movement(
        old=old,
        new=new,
        msd_parts=_estimate_msd_parts(paired, sample),
        key=lambda point: key_at(keys, point),
        unit=unit,
        dated=paired.dated,
        is_on_interval_scale=from_keys.is_on_interval_scale(paired.variable, unit),
        log_offset=from_keys.find_log_offset(paired.variable),
        groupings=groupings,
        sites=from_keys.choose_sites(paired.case, keys, groupings),
        times=times,
        # A sample has too few points of any one series to tell of it.
        series=np.zeros(len(sample.old), np.intp) if times else None,
        read_columns=lambda: list(from_keys.list_numeric_keys(keys, paired.time)),
        is_sampled=True,
    )


def _find_groups(
    paired: Paired, keys: Mapping[str, Labels], places: Codes | None
) -> list[Partition]:
    """Return the case's groups at the sampled points. A table's must follow from its keys."""
    if places is not None:
        from pytest_msd.grids.cells import PairedCells

        # The keys do not tell a cell's region, nor the month of a day such as 30 February.
        assert isinstance(paired, PairedCells)
        return paired.grid.groups_at(places)
    groups = []
    for crossing in paired.case.groups:
        if all(grouping.column in keys for grouping in crossing):
            columns = [apply_grouping(keys[grouping.column], grouping) for grouping in crossing]
            groups.append(partition_of(crossing, columns, named=True))
    return groups


def qualify_account(moved: Moved, cause: Cause) -> tuple[Moved, Cause]:
    """Make an account say that it is of a sample, and claim nothing about the other points."""
    opening = f"in a sample of {moved.n:,} points"
    kind = "profile" if cause.kind in ("points", "group") else cause.kind
    return (
        replace(moved, text=f"{opening}, {moved.text}", within=[], start=None, before_start=0),
        replace(
            cause, kind=kind, text=f"{opening}, {cause.text}", summary=f"{cause.summary} (sampled)"
        ),
    )


@np.errstate(all="ignore")
def measure_errors(variable: Variable, sample: SharedSample) -> tuple[Floats, Floats]:
    """Return the old and the new error at each sampled point, on the scale that is scored."""
    transform = variable.transform
    measured = apply_transform(transform, sample.measured)
    if variable.wrap:
        targets = measured[:, None]
        _, old = from_keys.average_outputs(variable, targets, sample.old)
        _, new = from_keys.average_outputs(variable, targets, sample.new)
    else:
        old = mean_of_members(apply_transform(transform, sample.old))
        new = mean_of_members(apply_transform(transform, sample.new))
    return old - measured, new - measured


@np.errstate(all="ignore")
def _estimate_msd_parts(paired: Paired, sample: SharedSample) -> Floats:
    """Return what each point adds to the change in the sample's own MSD."""
    old_errors, new_errors = measure_errors(paired.variable, sample)
    weights = np.ones(len(new_errors)) if sample.weights is None else sample.weights
    return np.asarray((new_errors**2 - old_errors**2) * weights / weights.sum())
