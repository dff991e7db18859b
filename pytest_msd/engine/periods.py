"""Bringing the two tables of a case to the same periods, or refusing to pair ones that differ."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pytest_msd.cases.case import Case, Selection, Variable
from pytest_msd.engine.sides import Side, find_time
from pytest_msd.engine.timings import (
    Timings,
    choose_timings,
    describe_difference,
    find_column_of_means,
    find_unstated_means,
)
from pytest_msd.errors import InputError
from pytest_msd.pairing.output_rows import OutputRows
from pytest_msd.pairing.resampled_measurements import MeasuredSteps
from pytest_msd.pairing.resampled_output import Combination, ResampledOutput
from pytest_msd.pairing.restamping import Periods, RestampedTable
from pytest_msd.pairing.steps import Steps
from pytest_msd.rules.table import list_extra_columns
from pytest_msd.spelling import find_name
from pytest_msd.tables.table import Array, Table
from pytest_msd.tables.times.timing import Spans, Timing

_CALENDARS_WITH_OTHER_DAYS = ("360_day", "all_leap", "366_day")


class AlignedTables(NamedTuple):
    """Some variables of a case, and the tables in which equal times stand for equal periods."""

    case: Case
    measured: Table
    simulated: Table


def align_tables(
    case: Case, measured: Table, simulated: Table, where: Selection = ()
) -> list[AlignedTables]:
    """Return the tables to pair. Variables that combine the output differently get their own.

    Raises:
        InputError: If the periods differ and the case does not say how to combine them.
    """
    time = find_time(case, measured, simulated, where)
    if time is None:
        return [AlignedTables(case, measured, simulated)]
    ours, theirs = Side(case, "measured", measured, time), Side(case, "simulated", simulated, time)
    return _align_sides(case, ours, theirs, where)


def _align_sides(
    case: Case, measured: Side, simulated: Side, where: Selection
) -> list[AlignedTables]:
    resamples = any(variable.resample for variable in case.variables)
    if not len(measured.times):
        return [AlignedTables(case, measured.table, simulated.table)]
    _refuse_unstated_means(case, measured, simulated)
    timings = choose_timings(case, measured, simulated, resamples)
    if timings is None:
        return [AlignedTables(case, measured.table, simulated.table)]
    if not timings.differ:
        output = _restamp_output(case, measured, simulated, timings)
        return [AlignedTables(case, measured.table, output)]

    _require_resample(case, measured, simulated, timings)
    for variable in case.variables:
        if variable.wrap and variable.resample != "mean":
            raise InputError(
                f"{case.place('variables', variable.name, 'wrap')}: directions have no "
                f"{variable.resample}. Give this variable 'resample: mean'."
            )
    if timings.simulated.period.days < timings.measured.period.days:
        return list(_resample_output(case, measured, simulated, timings))
    if timings.simulated.period.days >= 1:
        _refuse_choice_of_hours(case, where, measured.time)
    return [_resample_measurements(case, measured, simulated, timings)]


def _refuse_unstated_means(case: Case, measured: Side, simulated: Side) -> None:
    period = find_unstated_means(measured, simulated)
    if period:
        raise InputError(
            f"{case.place('measured')}: {measured.origin} has one time a {period}, so its values "
            f"may be {period}ly means or totals, but each would pair with one step of "
            f"{simulated.origin}. Give 'measured' a 'period': {period}, with 'resample' on the "
            "case, or instant if these are samples.",
            advised_key="period",
            origin=measured.origin,
        )
    found = find_column_of_means(measured, simulated)
    if found:
        column, period = found
        raise InputError(
            f"{case.place('measured')}: {column!r} has one time a {period} in {measured.origin}, "
            f"so its values may be {period}ly means or totals, but each would pair with one step "
            f"of {simulated.origin}. Judge it in a case of its own, with 'period': {period} and "
            "'resample', or give 'measured' a 'period': instant if these are samples.",
            advised_key="period",
            origin=measured.origin,
        )


def _require_resample(case: Case, measured: Side, simulated: Side, timings: Timings) -> None:
    for side, timing, other in (
        (measured, timings.measured, simulated),
        (simulated, timings.simulated, measured),
    ):
        if timing.is_climatology:
            raise InputError(
                f"{case.place('keys')}: {side.origin} is a climatology, in which a value is a mean "
                f"over many years, and {other.origin} is not one of the same years. 'resample' "
                "does not join years: make the same climatology of both. If both are, give each "
                "source a 'period', such as month."
            )
    lacking = [variable.name for variable in case.variables if not variable.resample]
    if not lacking:
        return
    place = case.place("keys")
    if len(lacking) < len(case.variables):
        place = case.place("variables", lacking[0])
    raise InputError(
        f"{place}: {describe_difference(measured, simulated, timings)}, so they cannot pair as "
        "they are. Add 'resample: mean' (or sum, min or max) to combine the shorter periods."
    )


def _restamp_output(case: Case, measured: Side, simulated: Side, timings: Timings) -> Table:
    """Return the output with the measured time of each period."""
    periods = Periods(measured.times, timings.measured, measured.origin)
    spans = timings.simulated.find_spans(simulated.times)
    found = periods.find_times(spans)
    if np.isnat(found).all():
        _require_nested(case, spans, simulated, periods, measured)

    def restamp(times: Array) -> Array:
        return periods.stamp(timings.simulated.find_spans(times))

    as_matched = simulated.times.astype("M8[D]") if measured.has_bare_dates else simulated.times
    if not np.isnat(found).all() and (restamp(simulated.times) == as_matched).all():
        return simulated.table
    axis = simulated.table.list_axis(simulated.time)
    if axis is None:
        return RestampedTable(simulated.table, simulated.time, restamp)
    from pytest_msd.grids.table import GridTable

    # A grid stays one, so that a large one can still be paired cell by cell.
    assert isinstance(simulated.table, GridTable)
    if np.isnat(axis).any():
        raise InputError(
            f"{case.place('keys')}: {simulated.origin} stamps its periods unlike "
            f"{measured.origin}, and has dates such as 30 February, which cannot be moved. "
            "Convert its calendar, or stamp both alike."
        )
    return simulated.table.restamp(simulated.time, restamp)


def _require_nested(case: Case, steps: Spans, fine: Side, periods: Periods, coarse: Side) -> None:
    """Refuse periods of one side that reach across the start or the end of one of the other's."""
    for own, _ in periods.layers:
        for borders in own:
            following = borders.searchsorted(steps.starts, "right").clip(max=len(borders) - 1)
            crosses = (steps.starts < borders[following]) & (borders[following] < steps.ends)
            if crosses.any():
                first = int(crosses.argmax())
                raise InputError(
                    f"{case.place('keys')}: {fine.origin} has a period "
                    f"{steps.describe(first)}, which lies partly in that of {coarse.origin} "
                    f"{own.describe(int(following[first]))}. No value is split between "
                    "periods. Check each source's 'period' and 'stamp', or write shorter steps."
                )


def _count_steps(case: Case, fine: Side, timing: Timing, periods: Periods, coarse: Side) -> Steps:
    if timing.calendar in _CALENDARS_WITH_OTHER_DAYS and not timing.period.months:
        raise InputError(
            f"{case.place('resample')}: {fine.origin} has the calendar {timing.calendar}, whose "
            "days are not those of real months. Convert its calendar, or write monthly values."
        )
    _require_nested(case, timing.find_spans(fine.times), fine, periods, coarse)
    return Steps(timing)


def _resample_output(
    case: Case, measured: Side, simulated: Side, timings: Timings
) -> Iterator[AlignedTables]:
    _require_plain_output(case)
    periods = Periods(measured.times, timings.measured, measured.origin)
    steps = _count_steps(case, simulated, timings.simulated, periods, measured)
    table = simulated.table
    rows = OutputRows(case, table, ())
    labels = [table.find(name) for name in (*case.keys, case.members) if name]
    keys = list(dict.fromkeys(name for name in labels if name))

    variables_by_combination: dict[Combination, list[Variable]] = {}
    for variable in case.variables:
        combination = Combination.of(variable)
        variables_by_combination.setdefault(combination, []).append(variable)
    for combination, variables in variables_by_combination.items():
        averaged = _find_averaged_columns(case, variables, table)
        output = ResampledOutput(rows, simulated.time, keys, steps, periods, combination, averaged)
        yield AlignedTables(case.narrow_to(variables), measured.table, output)


def _find_averaged_columns(case: Case, variables: Sequence[Variable], output: Table) -> set[str]:
    """Return the output's weights and covariates, but none that these variables are scored by."""
    scored = [variable.simulated_column for variable in variables]
    for variable in variables:
        scored += [column.name for column in list_extra_columns(case, variable)]
    describing = [output.find(name) for name in (*case.covariates, case.weights) if name]
    return set(filter(None, describing)).difference(map(output.find, scored))


def _resample_measurements(
    case: Case, measured: Side, simulated: Side, timings: Timings
) -> AlignedTables:
    periods = Periods(simulated.all_times, timings.simulated, simulated.origin)
    if len(periods.layers) > 1:
        raise InputError(
            f"{case.place('resample')}: the periods of {simulated.origin} overlap, so a "
            "measurement would be in several. Check its 'period', or make a case for each series."
        )
    _require_plain_steps(case, measured.table)
    steps = _count_steps(case, measured, timings.measured, periods, simulated)
    table = MeasuredSteps(measured.table, measured.time, steps, periods)

    def restamp(times: Array) -> Array:
        return timings.simulated.find_spans(times).starts

    output = RestampedTable(simulated.table, simulated.time, restamp)
    return AlignedTables(replace(case, resampled_to=periods.period), table, output)


def _require_plain_output(case: Case) -> None:
    """Refuse an output that cannot be combined over time."""
    for variable in case.variables:
        if any(way.layer_tops for way in case.interpolations_of(variable)):
            raise InputError(
                f"{case.place('resample')}: layers that move have no series in time to combine. "
                "Write the output at the measured periods or on fixed depths, or give samples "
                "their times."
            )
        if "prediction_variance" in variable.rules:
            raise InputError(
                f"{case.place('variables', variable.name)}: 'prediction_variance' describes single "
                "rows, and is not known for the periods that 'resample' makes of them. Remove it, "
                "or write the output at the measured periods."
            )


def _refuse_choice_of_hours(case: Case, where: Selection, time: str) -> None:
    """Refuse a `where` on the hour, which would leave a part of each day to stand for all of it."""
    selections: dict[tuple[str, ...], Selection] = {
        ("resample",): where,
        ("measured", "where"): case.measured.where,
    }
    for variable in case.variables:
        selections["variables", variable.name, "where"] = variable.where
    for path, selection in selections.items():
        for condition in selection:
            grouping = condition.grouping
            if grouping.part == "hour" and find_name(grouping.column, [time]):
                raise InputError(
                    f"{case.place(*path)}: 'where' cannot select by {grouping}, since 'resample' "
                    "combines all the hours of a period. Write the output at the measured step, "
                    "and combine the selected hours with 'aggregate'."
                )


def _require_plain_steps(case: Case, measured: Table) -> None:
    """Refuse measurements that cannot be combined over time."""
    if case.replicate == "rows":
        raise InputError(
            f"{case.place('replicate')}: 'resample' follows each replicate through a period, so "
            "they need names. Give the column that has them."
        )
    for variable in case.variables:
        place = case.place("variables", variable.name)
        for key in ("count", "censored", "measurement_error"):
            if getattr(variable, key):
                raise InputError(
                    f"{place}: {key!r} describes single rows, and is not known for the periods "
                    "that 'resample' makes of them. Remove it, or write the output at the "
                    "measured step."
                )
        column = measured.require(variable.measured_columns[0])
        if measured.read(numbers=[column]).numbers[column].dtype.kind == "M":
            raise InputError(
                f"{place}: it holds dates, which 'resample' cannot combine. Give it its own case."
            )
