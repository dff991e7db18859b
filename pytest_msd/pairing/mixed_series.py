"""Finding a forgotten key in an output that is interpolated.

Two series whose times or depths differ repeat no key, so nothing else keeps them from being mixed.
That a column's values alternate proves nothing, since those of a flag do too. So a column is taken
to tell series apart only if its name says so, or if the output lists one value's rows after
another's over the same stretch of a key.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.pairing.matching import Matcher, find_sorted
from pytest_msd.pairing.output import Output
from pytest_msd.pairing.resampled_output import ResampledOutput
from pytest_msd.spelling import fold_spelling
from pytest_msd.tables.labels import join_labels, sort_labels, take_rows, text_at
from pytest_msd.tables.roles import has_role
from pytest_msd.tables.table import Codes, Floats, Labels

_STATE_NAMES = re.compile(r"qc|flag|quality|stage|phase")
"""These say what state one series is in, even in a file that is sorted by them."""
_MOST_STEPS_BACK = 0.45
"""Shuffled rows go back at half of their steps, and their order says nothing."""


class RowsAlongKey(NamedTuple):
    """Where the output's rows lie along one key that is interpolated, in the output's order."""

    series: Codes
    places: Floats
    stops: Codes
    """One number for the rows of a series that share a place, such as the layers of a profile."""


def list_suspect_columns(output: Output, axes: Sequence[RowsAlongKey]) -> list[str]:
    """Return the output's columns that may be a forgotten key, without reading any."""
    case, table = output.case, output.table
    if case.nearest:
        # Each station has one cell, and so one series.
        return []
    with_role = [*case.keys, case.members, case.replicate]
    with_role += [variable.simulated_column for variable in case.variables]
    taken = {table.find(name) for name in with_role if name} | table.derived
    free = [name for name in table.names if name not in taken]
    named = [name for name in free if has_role(name, "series")]
    # Resampling does not keep the order of the rows.
    if isinstance(table, ResampledOutput) or not any(map(_starts_again, axes)):
        return named
    shared = [
        name
        for name in free
        if name not in named
        and output.measurements.table.find(name)
        and not _STATE_NAMES.search(fold_spelling(name))
    ]
    return named + shared


def read_series_labels(
    output: Output, column: str, rows: Codes, axes: Sequence[RowsAlongKey]
) -> Labels | None:
    """Return a suspect column at some of the table's rows, if it tells series apart there."""
    is_named = has_role(column, "series")
    parts: list[Labels] = []
    try:
        for batch in output.batches((), [column]):
            is_wanted = find_sorted(rows, batch.find_table_rows(np.arange(batch.size))) >= 0
            parts.append(take_rows(batch.labels[column], is_wanted))
            # The first batch rules out most columns, which are then read no further.
            is_first = len(parts) == 1
            if is_first and not is_named and not _may_start_blocks(parts[0].codes, axes):
                return None
    except InputError:
        # A fault in a column that the case does not use is no fault of the case.
        return None
    labels = sort_labels(join_labels(parts))
    if len(labels.values) < 2:
        return None
    if is_named:
        return labels
    for axis in axes:
        # A label that varies within a profile, such as its horizon, is no series in time.
        is_of_whole_stops = axis is axes[-1] or _is_same_within(labels.codes, axis.stops)
        if is_of_whole_stops and _are_stacked(labels.codes, axis):
            return labels
    return None


def refuse_mixed_series(
    output: Output, column: str, labels: Labels, rows: Codes, sources: Codes
) -> None:
    """Refuse a measurement whose output would come from a row of another series.

    Args:
        output: The output.
        column: Its column that tells series apart, and is no key.
        labels: That column at some rows.
        rows: Their positions in the table.
        sources: Those among them that each point's output comes from, as sources by points by
            members. It is -1 where a point gets no output.
    """
    measurements = output.measurements
    sources = sources[:, measurements.points.of_row]
    found = np.append(labels.codes, -1)[sources]
    measured = _match_measured_labels(output, column, labels)[:, None]
    # Where the measurement names no series of the output, its sources must at least agree.
    expected = np.where(measured >= 0, measured, found.max(axis=0))
    is_foreign = (found >= 0) & (found != expected)
    if not is_foreign.any():
        return

    source, measurement, member = np.argwhere(is_foreign)[0]
    row = sources[source, measurement, member]
    own = text_at(labels._replace(codes=expected[measurement]), member)
    key = measurements.points.key(int(measurements.points.of_row[measurement]))
    way_out = f"Add {column!r} to 'keys'."
    if not measurements.table.find(column):
        way_out = f"Choose one with the 'where' of 'simulated', as in {{{column}: {own}}}."
    renaming = f"give 'simulated' the setting 'rename: {{{column}: unused_{column}}}'"
    source = output.case.simulated
    if source and f"{{{column}}}" in source.path:
        renaming = f"write * for {{{column}}} in the path of 'simulated'"
    raise InputError(
        f"{output.case.place('keys')}: {column!r} is no key, so 'interpolate' would mix the "
        f"output's series for {column}={own} with that for {column}={text_at(labels, row)} "
        f"({output.table.place(int(rows[row]))}) at {key}. {way_out} If they are really one "
        f"series, {renaming}."
    )


def _starts_again(axis: RowsAlongKey) -> bool:
    """Tell whether the series' rows mostly run one way, but go back now and then."""
    order = axis.series.argsort(kind="stable")
    steps = np.diff(axis.places[order])[np.diff(axis.series[order]) == 0]
    back, forth = sorted((np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)))
    return bool(0 < back <= _MOST_STEPS_BACK * (back + forth))


def _may_start_blocks(codes: Codes, axes: Sequence[RowsAlongKey]) -> bool:
    """Tell whether the labels of the first rows mostly stay the same from one row to the next."""
    for axis in axes:
        series = axis.series[: len(codes)]
        order = series.argsort(kind="stable")
        changes = np.diff(codes[order])[np.diff(series[order]) == 0]
        if 2 * np.count_nonzero(changes) <= len(changes):
            return True
    return False


def _is_same_within(codes: Codes, groups: Codes) -> bool:
    code_of_group = np.empty(groups.max() + 1, codes.dtype)
    code_of_group[groups] = codes
    return bool((code_of_group[groups] == codes).all())


def _are_stacked(codes: Codes, axis: RowsAlongKey) -> bool:
    """Tell whether each label's rows are one block of their series, and two blocks overlap."""
    order = axis.series.argsort(kind="stable")
    order = order[codes[order] >= 0]
    series, places = axis.series[order], axis.places[order]
    blocks = series * (int(codes.max()) + 1) + codes[order]
    (starts,) = np.diff(blocks, prepend=-1).nonzero()
    if len(np.unique(blocks[starts])) < len(starts):
        return False
    lows, highs = np.minimum.reduceat(places, starts), np.maximum.reduceat(places, starts)
    # Any value of a variable is a block of one row.
    is_long = lows < highs
    series, lows, highs = series[starts][is_long], lows[is_long], highs[is_long]
    by_low = np.lexsort((lows, series))
    earlier, later = by_low[:-1], by_low[1:]
    return bool(((series[earlier] == series[later]) & (lows[later] < highs[earlier])).any())


def _match_measured_labels(output: Output, column: str, labels: Labels) -> Codes:
    """Return each measured row's label as its code among the output's, or -1."""
    table, rows = output.measurements.table, output.measurements.rows
    unknown = np.full(len(rows), -1)
    name = table.find(column)
    if name is None:
        return unknown
    try:
        measured = sort_labels(take_rows(table.read([name]).labels[name], rows))
        return Matcher(column, labels).codes(measured, table.origin)
    except InputError:
        return unknown
