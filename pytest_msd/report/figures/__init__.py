"""The figures of a report, which Python users also get through .plot().

This module says which figures a variable has, and in what order. The others build them.
"""

from collections.abc import Iterator, Sequence

from pytest_msd.charts.chart import Chart
from pytest_msd.charts.style import TallDrawing
from pytest_msd.report.digest import format_unit
from pytest_msd.report.figures import change, scatter, series
from pytest_msd.report.figures.bars import component_charts
from pytest_msd.report.figures.points import DrawnPoints
from pytest_msd.report.figures.skill import chart_skill
from pytest_msd.results import VariableResult
from pytest_msd.trials.figures import trial_figures

_MOST_FAILED_GROUPS = 3


def chart_variable(variable: VariableResult) -> list[Chart]:
    """Return the bars of the whole variable, what changed, its points, and then the other bars."""
    bars = list(component_charts(variable)) if variable.statistics else []
    charts = bars[:1]
    if variable.plot:
        points = DrawnPoints(variable, variable.plot)
        for profile in variable.plot.change_profiles:
            charts.append(change.chart_change_profile(profile, variable.unit or ""))
        for errors in variable.plot.sampled_errors:
            if not errors.label:
                charts.append(change.chart_sampled_errors(errors, format_unit(variable, "rmsd")))
        # The curves are where a change is seen, so they come first if there is one.
        curves = list(_chart_curves(points))
        curves = _chart_failed_groups(variable, curves) + curves
        one_to_one = scatter.chart_one_to_one(points)
        if points.has_moved or variable.plot.sampled_errors:
            charts += [*curves, one_to_one]
        else:
            charts += [one_to_one, *curves]
        charts += _chart_errors(points, format_unit(variable, "rmsd"))
    skill = chart_skill(variable)
    if skill:
        charts.append(skill)
    return charts + bars[1:]


def chart_group(variable: VariableResult, label: str) -> Chart | None:
    """Return the old and the new curve of one group, if the results hold them."""
    data = variable.plot
    if data is None:
        return None
    if label in data.series_labels and data.time and data.series_count < data.n:
        points = DrawnPoints(variable, data)
        if points.time:
            return series.chart_series(points, points.time, data.series_labels.index(label))
    for curve in data.group_curves:
        if curve.label == label:
            return series.chart_group_curve(DrawnPoints(variable, data), curve)
    for errors in data.sampled_errors:
        if errors.label == label:
            return change.chart_sampled_errors(errors, format_unit(variable, "rmsd"))
    return None


def sketch_variable(variable: VariableResult) -> list[Chart]:
    """Return the one chart that stands for all of them where space is short, if there is any."""
    if variable.plot is None:
        return chart_variable(variable)[:1]
    return [scatter.chart_one_to_one(DrawnPoints(variable, variable.plot), sketch=True)]


def list_trial_panels(variable: VariableResult) -> list[tuple[str, TallDrawing]]:
    """Return the biplots and the like, or nothing if the variable is not from a trial."""
    if variable.trial is None or variable.trial.plot is None:
        return []
    return trial_figures(variable.trial.plot, variable.scored_unit)


def _chart_failed_groups(variable: VariableResult, curves: Sequence[Chart]) -> list[Chart]:
    """Return the curves of the first groups that failed, unless they are among those given.

    Series are ranked by their error in the variable's unit, so a small river that fails by its own
    limit would not be seen beside the large ones.
    """
    drawn = {label for chart in curves for label in chart.groups}
    failed = dict.fromkeys(failure.group for failure in variable.failures if failure.group)
    labels = [label for label in list(failed)[:_MOST_FAILED_GROUPS] if label not in drawn]
    charts = [chart_group(variable, label) for label in labels]
    return [chart for chart in charts if chart is not None]


def _chart_curves(points: DrawnPoints) -> Iterator[Chart]:
    """Yield the output over the measurements: by depth and time, and series by series."""
    data = points.data
    if points.time and data.section:
        yield from change.chart_sections(data.section, points.time, points.error_unit)
    if points.time and points.has_long_series:
        yield from series.chart_each_series(points, points.time)
    elif not points.is_dense and data.n > 1:
        yield series.chart_in_order_of_size(points)


def _chart_errors(points: DrawnPoints, rmsd_unit: str) -> Iterator[Chart]:
    """Yield those that the data allow of the graphs that Huang, Yang and Wang (2003) ask for.

    RMSD through time and the QQ plot are two more checks.
    """
    data = points.data
    time = points.time
    if data.n == 1 or not points.error.any():
        return
    yield scatter.chart_errors_by_simulated(points)
    yield from scatter.chart_errors_by_columns(points)
    if time and points.has_long_series:
        yield series.chart_trajectories(points, time)
    if time and data.rmsd_by_time:
        yield series.chart_rmsd(points.age or time, data.rmsd_by_time, rmsd_unit)
    if data.quantiles:
        yield scatter.chart_quantiles(data.quantiles)
