"""The points that a variable's figures draw: all the matched ones, fitted or not."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from pytest_msd.cases.case import Aggregate, Grouping
from pytest_msd.change.difference import Difference
from pytest_msd.errors import InputError
from pytest_msd.pairing.groups import Partition
from pytest_msd.pairing.point_scores import PointScores
from pytest_msd.pairing.protocol import Paired
from pytest_msd.pairing.rows import PairedRows
from pytest_msd.pairing.sample import Sample
from pytest_msd.plotdata import PlotData, Section
from pytest_msd.results import VariableResult
from pytest_msd.rules.coverage import PREDICTION_VARIANCE, normalise_residuals
from pytest_msd.stats.worst import find_worst
from pytest_msd.tables.labels import number_values, sort_labels, take_rows
from pytest_msd.tables.table import Codes, Floats, Labels

if TYPE_CHECKING:
    from pytest_msd.grids.cells import CellScores

_PERIODS = {"hour": "hourly", "day": "daily", "month": "monthly", "season": "seasonal"}
"""From the shortest up."""
_COMBINED_VALUES = {"min": "minima", "max": "maxima"}


def add_figure_data(
    result: VariableResult, paired: Paired, difference: Difference | None, blamed: list[int]
) -> None:
    """Reduce the points of a scored variable to what its figures need.

    Args:
        result: What gets the data.
        paired: The variable's points.
        difference: How they stand against the baseline.
        blamed: The case's points that the worst points are or combine, if it is paired as rows.
    """
    if isinstance(paired, PairedRows):
        assert paired.scores is not None
        result.plot = _plot_points(paired, paired.scores, difference, blamed)
        return
    from pytest_msd.engine.figure_samples import trace_sampled_errors
    from pytest_msd.grids.cells import PairedCells

    assert isinstance(paired, PairedCells)
    assert paired.scores is not None
    _add_sample_of_cells(result, paired.scores)
    if result.drift and result.drift.moved and difference and difference.sample:
        assert result.plot is not None
        result.plot.sampled_errors = trace_sampled_errors(paired, difference.sample)


def _add_sample_of_cells(result: VariableResult, scores: "CellScores") -> None:
    from pytest_msd.stats.plotting import plot_data

    grid = scores.grid
    places, simulated, measured = scores.reading.cells(sample=True)
    fitted = grid.fitted_at(places)
    # The worst points are among those that are judged.
    judged = simulated if fitted is None else np.where(fitted, measured, simulated)
    result.plot = plot_data(
        simulated=simulated,
        measured=measured,
        calibration=fitted,
        worst=find_worst(judged, measured, None),
        axes=grid.keys_at(places),
        key=lambda cell: grid.key(int(places[cell])),
    )
    total = int(scores.total()["n"])
    if len(places) < total:
        result.notes.append(f"The figures show a sample of {len(places):,} of {total:,} points.")


def _plot_points(
    paired: PairedRows, scores: PointScores, difference: Difference | None, blamed: list[int]
) -> PlotData:
    from pytest_msd.engine import figure_curves
    from pytest_msd.stats.plotting import convert_to_numbers, plot_data

    sample = scores.sample
    measurements = paired.measurements
    axes: dict[str, Labels | Floats] = {
        str(grouping): take_rows(measurements.column(grouping), sample.points)
        for grouping in _groupings_of_points(sample)
    }
    covariates = [name for name in paired.case.covariates if name not in axes]
    for name in covariates:
        axes[name] = _covariate_at_points(paired, sample, name)

    time, series_groupings = _split_time_from_series(sample)
    if time and time not in axes:
        axes = {time: _times_of_points(sample, time), **axes}
    series = None
    if time and series_groupings:
        series = _as_labels(sample.narrow(measurements.partition(series_groupings)))

    timeline = None
    age = None
    if time:
        times = convert_to_numbers(axes[time])
        timeline = figure_curves.read_timeline(paired, scores, len(series.values) if series else 1)
        if series and _holds_dates(axes[time]):
            starts = timeline.find_starts(sample.points) if timeline else None
            season_days = figure_curves.count_season_days(times, series, starts)
            if season_days:
                age, days = season_days
                axes[age] = days

    normalised = None
    if PREDICTION_VARIANCE.of(paired.variable):
        normalised = normalise_residuals(paired, scores)
    # Dates that all count from one day are drawn as the dates that they are.
    day_zero = sample.source.day_zero
    shows_dates = day_zero is not None and not paired.variable.since and np.ptp(day_zero) == 0
    shift = sample.to_shown_scale(np.zeros(len(sample.measured))) if shows_dates else 0.0
    baseline = _baseline_at_points(scores, difference)
    data = plot_data(
        simulated=scores.simulated + shift,
        measured=sample.measured + shift,
        baseline=None if baseline is None else baseline + shift,
        standard_error=_standard_errors(sample),
        normalised=normalised,
        calibration=None if measurements.fitted is None else measurements.fitted[sample.points],
        axes=axes,
        time=time,
        series=series,
        age=age,
        covariates=covariates,
        groups=[_as_labels(partition) for partition in sample.partitions],
        worst=_locate_points(sample, blamed),
        key=sample.key,
    )
    data.date_scale = None if shows_dates else sample.source.date_scale
    if paired.case.aggregate:
        data.combined = _name_combined_points(paired.case.aggregate)
    if timeline:
        data.whole_outputs = figure_curves.trace_whole_outputs(
            data, paired, timeline, times, series
        )
    if time and not paired.dated:
        moved_from = baseline if data.moved_series else None
        keys = {name: axis for name, axis in axes.items() if name not in covariates}
        data.section = _cut_section(scores, keys, time, moved_from)
    return data


def _as_labels(partition: Partition) -> Labels:
    return Labels(partition.codes, np.array(partition.labels, object))


def _holds_dates(column: Labels | Floats) -> bool:
    return isinstance(column, Labels) and column.values.dtype.kind == "M"


def _locate_points(sample: Sample, case_points: list[int]) -> list[int]:
    """Return the scored points that are some of the case's points, or that combine them."""
    own = sample.points
    wanted: Codes = np.array(case_points, np.intp)
    if sample.case.aggregate:
        combined = sample.measurements.partition(sample.case.aggregate.by).codes
        own = combined[own]
        wanted = combined[wanted]
    return [int((own == point).argmax()) for point in wanted]


def _name_combined_points(aggregate: Aggregate) -> str:
    """Return what the points are, such as 'monthly means' or 'maxima by site'."""
    values = _COMBINED_VALUES.get(aggregate.how, f"{aggregate.how}s")
    if aggregate.how.startswith("q"):
        values = f"{aggregate.how} values"
    parts = {grouping.part for grouping in aggregate.by}
    has_years = bool(parts & {"year", "water_year"})
    if has_years or "day" in parts:
        period = next((word for part, word in _PERIODS.items() if part in parts), "yearly")
        return f"{period} {values}"
    return f"{values} by {' and '.join(grouping.name for grouping in aggregate.by)}"


def _cut_section(
    scores: PointScores, keys: Mapping[str, Labels | Floats], time: str, baseline: Floats | None
) -> Section | None:
    """Return depth against time, at the site that changed most or else has the largest MSD."""
    from pytest_msd.engine.figure_profiles import find_depth_key
    from pytest_msd.stats.plot_profiles import cut_section
    from pytest_msd.stats.plot_series import measure_changes, rank_series
    from pytest_msd.stats.plotting import convert_to_numbers

    depth = find_depth_key(keys, time)
    if depth is None:
        return None
    sample = scores.sample
    simulated = scores.simulated
    others = [each for each in _split_time_from_series(sample)[1] if str(each) != depth]
    rows = np.arange(len(simulated))
    site = ""
    if others:
        sites = _as_labels(sample.narrow(sample.measurements.partition(others)))
        changes = measure_changes(simulated, sample.measured, baseline)
        ranked = rank_series(sites, simulated - sample.measured, changes)
        rows = np.flatnonzero(ranked.ranks == 0)
        site = ranked.labels[0]
    return cut_section(
        depth=depth,
        site=site,
        times=convert_to_numbers(keys[time])[rows],
        depths=convert_to_numbers(keys[depth])[rows],
        measured=sample.measured[rows],
        simulated=simulated[rows],
        change=None if baseline is None else (simulated - baseline)[rows],
    )


def _baseline_at_points(scores: PointScores, difference: Difference | None) -> Floats | None:
    """Return the baseline's output at today's scored points, with NaN where it has none."""
    shared = difference.points if difference else None
    if shared is None:
        return None
    if shared.new is scores:
        return shared.old.simulated
    sample = scores.sample
    values = np.full(len(scores.simulated), np.nan)
    if sample.case.aggregate:
        combined = sample.measurements.partition(sample.case.aggregate.by).codes
        rows = combined[sample.points].searchsorted(combined[shared.new.sample.points])
        # A combined point that has gained or lost parts is not the one that the baseline has.
        is_same = shared.new.sample.measured == sample.measured[rows]
        values[rows[is_same]] = shared.old.simulated[is_same]
    else:
        values[shared.mask] = shared.old.simulated
    return values


def _standard_errors(sample: Sample) -> Floats | None:
    sd = sample.known_sd()
    variance = sample.replicates.variance if sd is None else sd * sd
    if np.isnan(variance).all():
        return None
    return np.asarray(np.sqrt(variance / sample.replicates.count))


def _covariate_at_points(paired: PairedRows, sample: Sample, name: str) -> Labels | Floats:
    try:
        return sample.average(paired.extra_column(name, sample.source))
    except InputError:
        return _labels_at_points(sample, name)


def _labels_at_points(sample: Sample, name: str) -> Labels:
    """Return a column of text, such as a soil type. A point whose rows differ in it gets none."""
    table = sample.measurements.table
    source = sample.source
    column = table.require(name)
    labels = sort_labels(table.read([column]).labels[column])
    codes = labels.codes[source.rows].astype(np.float64)
    mean = sample.average(source.means(codes))
    mean_square = sample.average(source.means(codes**2))
    # The codes of a point's rows have no variance only if they are all the same.
    is_uniform = mean_square == mean**2
    return labels._replace(codes=np.where(is_uniform, mean, -1).astype(np.intp))


def _groupings_of_points(sample: Sample) -> tuple[Grouping, ...]:
    """Return what tells the scored points apart: the keys, or what they are aggregated by."""
    case = sample.case
    if case.aggregate:
        return case.aggregate.by
    return tuple(Grouping(key) for key in case.keys)


def _split_time_from_series(sample: Sample) -> tuple[str | None, list[Grouping]]:
    """Return the name of the time axis, and the groupings that tell its series apart."""
    time = sample.measurements.time
    groupings = _groupings_of_points(sample)
    of_time = [grouping for grouping in groupings if grouping.column == time and not grouping.edges]
    others = [grouping for grouping in groupings if grouping not in of_time]
    if not of_time:
        return None, others
    if len(of_time) == 1:
        return str(of_time[0]), others
    return time, others


def _times_of_points(sample: Sample, time: str) -> Labels:
    """Return a time for points that are aggregated by its parts, such as a year and a month."""
    dates = take_rows(sample.measurements.column(Grouping(time)), sample.points)
    parts = {grouping.part for grouping in _groupings_of_points(sample)}
    unit = "M"
    if "day" in parts:
        unit = "h" if "hour" in parts else "D"
    codes, starts = number_values(dates.values[dates.codes].astype(f"datetime64[{unit}]"))
    return Labels(codes, starts.astype("datetime64[us]"))
