"""The points that a variable's figures draw: all the matched ones, fitted or not."""

from typing import TYPE_CHECKING

import numpy as np

from pytest_msd.cases.case import Grouping
from pytest_msd.change.difference import Difference
from pytest_msd.errors import InputError
from pytest_msd.pairing.point_scores import PointScores
from pytest_msd.pairing.protocol import Paired
from pytest_msd.pairing.rows import PairedRows
from pytest_msd.pairing.sample import Sample
from pytest_msd.plotdata import PlotData
from pytest_msd.results import VariableResult
from pytest_msd.rules.coverage import PREDICTION_VARIANCE, normalise_residuals
from pytest_msd.tables.labels import number_values, sort_labels, take_rows
from pytest_msd.tables.table import Floats, Labels

if TYPE_CHECKING:
    from pytest_msd.grids.cells import CellScores


def add_figure_data(result: VariableResult, paired: Paired, difference: Difference | None) -> None:
    """Reduce the points of a scored variable to what its figures need."""
    if isinstance(paired, PairedRows):
        assert paired.scores is not None
        result.plot = _plot_points(paired, paired.scores, difference)
        return
    from pytest_msd.grids.cells import CellScores

    assert isinstance(paired.scores, CellScores)
    _add_sample_of_cells(result, paired.scores)


def _add_sample_of_cells(result: VariableResult, scores: "CellScores") -> None:
    from pytest_msd.stats.plotting import plot_data

    grid = scores.grid
    places, simulated, measured = scores.reading.cells(sample=True)
    result.plot = plot_data(
        simulated=simulated,
        measured=measured,
        calibration=grid.fitted_at(places),
        axes=grid.keys_at(places),
        key=lambda cell: grid.key(int(places[cell])),
    )
    total = int(scores.total()["n"])
    if len(places) < total:
        result.notes.append(f"The figures show a sample of {len(places):,} of {total:,} points.")


def _plot_points(
    paired: PairedRows, scores: PointScores, difference: Difference | None
) -> PlotData:
    from pytest_msd.stats.plotting import plot_data

    sample = scores.sample
    measurements = paired.measurements
    axes: dict[str, Labels | Floats] = {
        str(grouping): take_rows(measurements.column(grouping), sample.points)
        for grouping in _groupings_of_points(sample)
    }
    for name in paired.case.covariates:
        axes[name] = _covariate_at_points(paired, sample, name)

    time, series_groupings = _split_time_from_series(sample)
    if time and time not in axes:
        axes = {time: _times_of_points(sample, time), **axes}
    series = None
    if time and series_groupings:
        partition = sample.narrow(measurements.partition(series_groupings))
        series = Labels(partition.codes, np.array(partition.labels, object))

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
        key=sample.key,
    )
    data.date_scale = None if shows_dates else sample.source.date_scale
    return data


def _baseline_at_points(scores: PointScores, difference: Difference | None) -> Floats | None:
    """Return the baseline's output at today's scored points, with NaN where it has none."""
    shared = difference.points if difference else None
    if shared is None:
        return None
    if shared.new is scores:
        return shared.old.simulated
    if scores.sample.case.aggregate:
        return None
    values = np.full(len(scores.simulated), np.nan)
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
