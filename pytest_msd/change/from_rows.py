"""Gathering what an account needs from a variable that is paired as rows."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from pytest_msd.change import from_keys
from pytest_msd.change.difference import SharedPoints
from pytest_msd.change.movement import Movement, NumberColumn, WholeOutput
from pytest_msd.errors import InputError
from pytest_msd.pairing.point_scores import mean_of_members
from pytest_msd.pairing.rows import PairedRows
from pytest_msd.pairing.sample import Sample
from pytest_msd.pairing.timeline import Bracket
from pytest_msd.tables.labels import take_rows
from pytest_msd.tables.table import Array, Codes, Floats

_MOST_OTHER_VALUES = 40_000_000
"""The other columns of the measurements are looked at as far as this many values go."""
_FINER_OUTPUT = 1.2
"""With this many rows for each point, an output may have steps that the points do not show."""


def build_movement(paired: PairedRows, points: SharedPoints, unit: str | None) -> Movement:
    """Return the two outputs of a variable, with their points' groups, times and other columns."""
    measurements = paired.measurements
    sample = points.new.sample
    case_points = sample.source.points
    # Taking all the points by a slice copies nothing.
    rows = slice(None) if len(case_points) == measurements.points.size else case_points
    tables = [sample.count_never_as_late(scores.raw) for scores in (points.old, points.new)]
    old, new = from_keys.average_outputs(paired.variable, *tables)

    time = measurements.time
    keys = {name: take_rows(key, rows) for name, key in measurements.points.keys.items()}
    groups = [each._replace(codes=each.codes[rows]) for each in measurements.partitions]
    groupings = from_keys.add_groups_of_keys(groups, keys, time)
    times = from_keys.find_times(keys, time)
    # A shifted direction must be turned anew towards the one that it is set against.
    is_direction = bool(paired.variable.wrap)
    return Movement(
        old=old,
        new=new,
        msd_parts=_share_out_msd(points, old, new),
        key=lambda point: measurements.points.key(int(case_points[point])),
        unit=unit,
        dated=paired.dated,
        is_on_interval_scale=from_keys.is_on_interval_scale(paired.variable, unit),
        log_offset=from_keys.find_log_offset(paired.variable),
        groupings=groupings,
        sites=from_keys.choose_sites(paired.case, keys, groupings),
        times=times,
        series=measurements.series.of_row[rows] if times else None,
        read_columns=lambda: [
            *from_keys.list_numeric_keys(keys, time),
            *_read_columns(paired, sample, old, new),
        ],
        read_whole_output=partial(_read_whole_output, paired, case_points, old),
        needs_whole_output=is_direction or paired.count_rows_per_point() > _FINER_OUTPUT,
    )


def _share_out_msd(points: SharedPoints, old: Floats, new: Floats) -> Floats:
    """Return what each point adds to the change in MSD, so that they sum to it."""
    sample = points.new.sample
    old_errors = points.old.simulated - sample.measured
    new_errors = points.new.simulated - sample.measured
    parts = new_errors * new_errors - old_errors * old_errors
    if sample.weights is None:
        parts /= len(parts)
    else:
        parts *= sample.weights / sample.weights.sum()
    return sample.share_out(parts, old, new)


def _read_columns(
    paired: PairedRows, sample: Sample, old: Floats, new: Floats
) -> Iterator[NumberColumn]:
    """Yield the covariates, and the measurements' other numbers."""
    source = sample.source
    for name in paired.case.covariates:
        try:
            yield NumberColumn(name, paired.extra_column(name, source))
        except InputError:
            # It is text, and so no number.
            continue

    for name, column in _read_other_columns(paired).items():
        if column.dtype.kind not in "iuf":
            continue
        values = source.means(column[source.rows].astype(np.float64))
        # A copy of an output would explain any change, and say nothing.
        if not (np.array_equal(values, old) or np.array_equal(values, new)):
            yield NumberColumn(name, np.where(np.isfinite(values), values, np.nan))


def _read_other_columns(paired: PairedRows) -> dict[str, Array]:
    case = paired.case
    table = paired.measured
    if case.resampled_to:
        # A point's first row does not describe its whole period.
        return {}
    named = [*case.keys, *case.covariates, case.replicate, case.weights]
    named += [
        grouping.column for crossing in case.groups for grouping in crossing if not grouping.edges
    ]
    for variable in case.variables:
        named += [*variable.measured_columns, variable.sd, variable.count]
    taken = {table.find(name) for name in named if name} | table.derived
    most = _MOST_OTHER_VALUES // (int(paired.measurements.case_rows[-1]) + 1)
    names = [name for name in table.names if name not in taken][:most]
    if not names:
        return {}
    try:
        return table.columns(names)
    except InputError:
        # The case does not use these columns, so a bad one is only passed over.
        return dict(_read_each_sound_column(paired, names))


def _read_each_sound_column(
    paired: PairedRows, names: Sequence[str]
) -> Iterator[tuple[str, Array]]:
    for name in names:
        try:
            yield name, paired.measured.column(name)
        except InputError:
            continue


def _read_whole_output(paired: PairedRows, case_points: Codes, old: Floats) -> WholeOutput | None:
    timeline = paired.timeline()
    if timeline is None:
        return None
    # A search asks for the same points many times.
    brackets: dict[int, Bracket] = {}

    def shifted(rows: Codes, steps: int) -> Floats:
        if len(rows) not in brackets:
            brackets[len(rows)] = timeline.bracket(case_points[rows])
        by_member = timeline.values(paired.column, brackets[len(rows)], steps)
        variable = paired.variable
        if variable.wrap:
            converted = variable.conversion.apply(by_member)
            return from_keys.average_outputs(variable, old[rows, None], converted)[1]
        return variable.conversion.apply(mean_of_members(by_member))

    return WholeOutput(shifted, timeline.step())
