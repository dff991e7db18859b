"""All the figures of one variable."""

from pytest_msd.charts.chart import Chart
from pytest_msd.charts.style import Panel
from pytest_msd.report.figures.bars import component_charts
from pytest_msd.report.figures.points import Points
from pytest_msd.results import VariableResult
from pytest_msd.trials.figures import trial_figures


def charts(variable: VariableResult) -> list[Chart]:
    """Return the components of the whole, the graphs of single points, and then the other bars."""
    bars = list(component_charts(variable)) if variable.statistics else []
    points = Points(variable, variable.plot).charts() if variable.plot else ()
    return [*bars[:1], *points, *bars[1:]]


def sketch(variable: VariableResult) -> list[Chart]:
    """Return the one chart that stands for all of them where space is short."""
    if variable.plot:
        return [Points(variable, variable.plot).one_to_one(sketch=True)]
    return charts(variable)[:1]


def trial_panels(variable: VariableResult) -> list[Panel]:
    """Return the biplots and the like, or nothing if the variable is not from a trial."""
    trial = variable.trial
    return trial_figures(trial.plot, variable.scored_unit) if trial and trial.plot else []
