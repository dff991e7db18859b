"""Pairing a check's two tables by the backend that suits their size and its rules' needs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from pytest_msd.cases.case import Case, Selection
from pytest_msd.change.snapshot import has_same_measurements
from pytest_msd.pairing.columns import column_in
from pytest_msd.pairing.protocol import Paired
from pytest_msd.pairing.rows import PairedRows, pair_rows
from pytest_msd.rules.table import list_extra_columns, rules_of
from pytest_msd.store import baseline as baseline_format
from pytest_msd.store.baseline import Baseline
from pytest_msd.tables.labels import sort_labels, take_rows
from pytest_msd.tables.table import Table
from pytest_msd.tables.times.timing import have_short_gap, suspect_calendar_means

if TYPE_CHECKING:
    from pytest_msd.engine.periods import AlignedTables
    from pytest_msd.grids.table import GridTable


def pair_variables(
    case: Case,
    measured: Table,
    simulated: Table,
    where: Selection,
    baselines: Mapping[str, Baseline],
    will_store: bool,
) -> Sequence[Paired]:
    """Pair each variable of a case: as cells if those are large grids, and otherwise as rows.

    Args:
        case: Says how, and by which rules they will be judged.
        measured: The measurements.
        simulated: The output.
        where: Narrows the measurements.
        baselines: Those that exist, by the variables' names.
        will_store: Whether a snapshot of the output may be taken, for a baseline or the history.
    """

    def pair(parts: Sequence["AlignedTables"]) -> Sequence[Paired]:
        by_name = {
            paired.variable.name: paired
            for part in parts
            for paired in _pair_tables(*part, where, baselines, will_store)
        }
        return [by_name[variable.name] for variable in case.variables]

    # Most cases have no periods. So the signs that only the rows give are looked for afterwards,
    # when that costs no reading.
    parts = None
    if _mentions_periods(case, measured, simulated):
        parts = _align(case, measured, simulated, where)
        with_hour_24 = simulated.columns_with_hour_24
        variables = pair(parts)
        if simulated.columns_with_hour_24 == with_hour_24:
            return variables
    else:
        variables = _pair_tables(case, measured, simulated, where, baselines, will_store)
        if not any(_shows_signs_of_periods(paired, simulated) for paired in variables):
            return variables
    revised = _align(case, measured, simulated, where)
    if revised == parts or (parts is None and revised[0].simulated is simulated):
        return variables
    return pair(revised)


def _mentions_periods(case: Case, measured: Table, simulated: Table) -> bool:
    """Tell whether the case or the format of a file may say what a row stands for."""
    for source in (case.measured, case.simulated):
        if source and (source.period or source.stamp):
            return True
    if any(variable.resample for variable in case.variables):
        return True
    return measured.states_periods or simulated.states_periods or measured.format == "netcdf"


def _shows_signs_of_periods(paired: Paired, simulated: Table) -> bool:
    """Tell whether a file had the time 24:00, or the measured times may be of months or years."""
    assert isinstance(paired, PairedRows)
    if paired.time is None:
        return False
    key = paired.measurements.points.keys[paired.time]
    if key.values.dtype.kind != "M":
        return False
    if paired.measured.columns_with_hour_24 or simulated.columns_with_hour_24:
        return True
    if not have_short_gap(key.values):
        return True
    if paired.scores is None or len(paired.scores.raw) == len(key.codes):
        return False
    # One variable may be monthly in a file whose others are daily.
    own = sort_labels(take_rows(key, paired.scores.sample.source.points))
    return suspect_calendar_means(own.values) is not None


def _align(
    case: Case, measured: Table, simulated: Table, where: Selection
) -> Sequence["AlignedTables"]:
    from pytest_msd.engine.periods import align_tables

    return align_tables(case, measured, simulated, where)


def _pair_tables(
    case: Case,
    measured: Table,
    simulated: Table,
    where: Selection,
    baselines: Mapping[str, Baseline],
    will_store: bool,
) -> Sequence[Paired]:
    # Only grids need the [grid] extra, so nothing of it is imported for other tables.
    if measured.format == "netcdf":
        grids = _pair_large_grids(case, measured, simulated, where, baselines, will_store)
        if grids is not None:
            return grids
    return _pair_as_rows(case, measured, simulated, where)


def _pair_as_rows(
    case: Case, measured: Table, simulated: Table, where: Selection
) -> Sequence[Paired]:
    wanted = [
        column for variable in case.variables for column in list_extra_columns(case, variable)
    ]
    return pair_rows(case, measured, simulated, where, wanted)


def _pair_large_grids(
    case: Case,
    measured: Table,
    simulated: Table,
    where: Selection,
    baselines: Mapping[str, Baseline],
    will_store: bool,
) -> Sequence[Paired] | None:
    """Return None if the grids are small, or must be paired as rows for another reason."""
    from pytest_msd.grids import choice
    from pytest_msd.grids.cells import pair_cells
    from pytest_msd.grids.table import GridTable

    if not isinstance(measured, GridTable):
        return None
    if will_store and choice.can_stream_as_rows(simulated):
        is_large = choice.prefers_cells(case, measured, baseline_format.MOST_POINTS, where)
    else:
        is_large = choice.prefers_cells(case, measured, choice.MOST_ROWS)
    if not is_large:
        return None
    for variable in case.variables:
        path = ("variables", variable.name, "measured_column")
        column_in(measured, variable.measured_columns[0], case, *path)

    try:
        reason = next(_reasons_for_rows(case, measured, simulated, baselines), None)
        if reason:
            if not choice.can_be_rows(case, measured):
                raise choice.no_rows_error(case, measured, reason)
            return None
        assert isinstance(simulated, GridTable)
        cells = pair_cells(case, measured, simulated, where, with_fingerprint=will_store)
        unrecognised = _count_unrecognised(cells, baselines)
        if unrecognised and choice.can_be_rows(case, measured):
            # Only rows can work out the other fingerprint that format 1 may have.
            rows = _pair_as_rows(case, measured, simulated, where)
            if _count_unrecognised(rows, baselines) < unrecognised:
                return rows
        return cells
    finally:
        measured.release()
        if isinstance(simulated, GridTable):
            simulated.release()


def _reasons_for_rows(
    case: Case, measured: "GridTable", simulated: Table, baselines: Mapping[str, Baseline]
) -> Iterator[str]:
    from pytest_msd.grids.choice import reasons_for_rows

    for variable in case.variables:
        for rule in rules_of(case, variable):
            key = rule.key_that_needs_points(variable)
            if key:
                yield f"it uses {key!r}"
    yield from reasons_for_rows(case, measured, simulated)
    if any(baseline.points for baseline in baselines.values()):
        yield "its baseline holds each point"


def _count_unrecognised(variables: Sequence[Paired], baselines: Mapping[str, Baseline]) -> int:
    """Count the baselines of format 1 that have today's size, but another fingerprint."""
    count = 0
    for paired in variables:
        baseline = baselines.get(paired.variable.name)
        if baseline is None or baseline.format > 1 or paired.scores is None:
            continue
        has_same_size = baseline.statistics["n"] == paired.scores.total()["n"]
        if has_same_size and not has_same_measurements(baseline, paired.scores, paired.points):
            count += 1
    return count
