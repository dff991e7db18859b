"""The figures of a report, which Python users also get through .plot().

This module says which figures a variable has, and in what order. The others build them.
"""

from collections.abc import Iterator

from pytest_msd.charts.chart import Chart
from pytest_msd.charts.style import Panel
from pytest_msd.report.digest import format_unit
from pytest_msd.report.figures import scatter, series
from pytest_msd.report.figures.bars import component_charts
from pytest_msd.report.figures.points import DrawnPoints
from pytest_msd.results import VariableResult
from pytest_msd.trials.figures import trial_figures


def chart_variable(variable: VariableResult) -> list[Chart]:
    """Return the bars of the whole variable, the graphs of its points, and then the other bars."""
    bars = list(component_charts(variable)) if variable.statistics else []
    if variable.plot is None:
        return bars
    graphs = _chart_points(DrawnPoints(variable, variable.plot), format_unit(variable, "rmsd"))
    return [*bars[:1], *graphs, *bars[1:]]


def chart_group(variable: VariableResult, label: str) -> Chart | None:
    """Return the old and the new curve of one group, if the results hold them."""
    if variable.plot is None or label not in variable.plot.series_labels:
        return None
    points = DrawnPoints(variable, variable.plot)
    if points.time is None:
        return None
    charts = series.chart_each_series(points, points.time)
    return next((chart for chart in charts if label in chart.groups), None)


def sketch_variable(variable: VariableResult) -> list[Chart]:
    """Return the one chart that stands for all of them where space is short, if there is any."""
    if variable.plot is None:
        return chart_variable(variable)[:1]
    return [scatter.chart_one_to_one(DrawnPoints(variable, variable.plot), sketch=True)]


def list_trial_panels(variable: VariableResult) -> list[Panel]:
    """Return the biplots and the like, or nothing if the variable is not from a trial."""
    if variable.trial is None or variable.trial.plot is None:
        return []
    return trial_figures(variable.trial.plot, variable.scored_unit)


def _chart_points(points: DrawnPoints, rmsd_unit: str) -> Iterator[Chart]:
    """Yield those that the data allow of the graphs that Huang, Yang and Wang (2003) ask for.

    RMSD through time and the QQ plot are two more checks.
    """
    data = points.data
    time = points.time
    # If each series is a single point, there is nothing to join with a line.
    has_long_series = data.series_count < data.n

    yield scatter.chart_one_to_one(points)
    if time and has_long_series:
        yield from series.chart_each_series(points, time)
    elif not points.is_dense:
        yield series.chart_in_order_of_size(points)
    yield scatter.chart_errors_by_simulated(points)
    yield from scatter.chart_errors_by_columns(points)
    if time and has_long_series:
        yield series.chart_trajectories(points, time)
    if time and data.rmsd_by_time:
        yield series.chart_rmsd(time, data.rmsd_by_time, rmsd_unit)
    if data.quantiles:
        yield scatter.chart_quantiles(data.quantiles)
