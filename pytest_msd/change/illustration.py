"""The points that a message names and a figure draws."""

import numpy as np

from pytest_msd.cases.case import Grouping
from pytest_msd.change.standing import Standing
from pytest_msd.errors import InputError
from pytest_msd.pairing.pairs import Pairs
from pytest_msd.pairing.sample import Sample, Scored
from pytest_msd.plotdata import PlotData
from pytest_msd.rules.added import normalised
from pytest_msd.rules.fit import known_sd
from pytest_msd.tables.labels import number_values, sort_labels, take_rows
from pytest_msd.tables.table import Floats, Labels


def baseline_values(now: Scored, standing: Standing) -> Floats | None:
    """Return the baseline's output at today's scored points, with NaN where it has none."""
    if standing.old is None or standing.new is None:
        return None
    if standing.new is now:
        return standing.old.simulated
    if now.sample.measurements.case.aggregate:
        return None
    values = np.full(len(now.simulated), np.nan)
    values[standing.shared] = standing.old.simulated
    return values


def plot_of(pairs: Pairs, now: Scored, standing: Standing) -> PlotData:
    """Reduce all the matched points, fitted or not, to what the figures need."""
    from pytest_msd.stats.plotting import plot_data

    sample, measurements = now.sample, pairs.measurements
    axes: dict[str, Labels | Floats] = dict(_keys(sample))
    for name in pairs.case.covariates:
        axes[name] = _covariate(pairs, sample, name)
    time, others = _time_and_series(sample)
    if time and time not in axes:
        # Parts such as a year and a month give a time only together.
        dates = take_rows(measurements.column(Grouping(time)), sample.points)
        codes, months = number_values(dates.values[dates.codes].astype("datetime64[M]"))
        axes = {time: Labels(codes, months.astype("datetime64[us]")), **axes}
    series = None
    if time and others:
        _, codes, labels = sample.split(measurements.partition(others))
        series = Labels(codes, np.array(labels, object))
    sd = known_sd(sample)
    variance = sample.cells.variance if sd is None else sd * sd
    fitted = measurements.fitted
    return plot_data(
        simulated=now.simulated,
        measured=sample.measured,
        baseline=baseline_values(now, standing),
        standard_error=None if np.isnan(variance).all() else np.sqrt(variance / sample.cells.count),
        normalised=normalised(pairs, now),
        calibration=None if fitted is None else fitted[sample.points],
        axes=axes,
        time=time,
        series=series,
        key=sample.key,
    )


def _covariate(pairs: Pairs, sample: Sample, name: str) -> Labels | Floats:
    try:
        return sample.combine(pairs.beside(name, sample.source), "mean")
    except InputError:
        # A column of text, such as a soil type, has a place on the axis for each of its labels.
        table, source = sample.measurements.table, sample.source
        labels = sort_labels(table.read([own := table.require(name)]).labels[own])
        codes = labels.codes[source.rows].astype(np.float64)
        mean, square = (sample.combine(source.means(each), "mean") for each in (codes, codes**2))
        # A point whose rows differ in it has none.
        return labels._replace(codes=np.where(square == mean**2, mean, -1).astype(np.intp))


def _time_and_series(sample: Sample) -> tuple[str | None, list[Grouping]]:
    """Return the name of the time axis, and the groupings that tell its series apart."""
    time, groupings = sample.measurements.time, _groupings(sample)
    timed = [by for by in groupings if by.column == time and not by.edges]
    others = [by for by in groupings if by not in timed]
    return (str(timed[0]) if len(timed) == 1 else time if timed else None), others


def _groupings(sample: Sample) -> tuple[Grouping, ...]:
    case = sample.measurements.case
    return case.aggregate.by if case.aggregate else tuple(map(Grouping, case.keys))


def _keys(sample: Sample) -> dict[str, Labels]:
    column = sample.measurements.column
    return {str(by): take_rows(column(by), sample.points) for by in _groupings(sample)}
