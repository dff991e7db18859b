"""The report's figures and tables, for notebooks and papers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pytest_msd.catalogue import STATISTICS
from pytest_msd.charts.chart import Chart
from pytest_msd.charts.extra import require_extra
from pytest_msd.charts.style import Panel, sheet
from pytest_msd.errors import InputError
from pytest_msd.plotdata import Curve, Packed
from pytest_msd.report.figures import variable as figures
from pytest_msd.report.figures.bars import model_chart
from pytest_msd.report.figures.points import rmsd_chart
from pytest_msd.report.tables import Grid, groups_table, scores_table
from pytest_msd.results import GroupResult, Statistics, VariableResult
from pytest_msd.stats.plotting import plot_axis, plot_data
from pytest_msd.tables.table import Array, Floats, Labels
from pytest_msd.text import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_variable(variable: VariableResult) -> "Figure":
    """Return the figures that the HTML report has for a variable."""
    charts = figures.charts(variable)
    if not charts:
        raise InputError(f"{variable.name}: no point was scored, so there is nothing to draw.")
    return _figure(charts, figures.trial_panels(variable))


def plot_models(models: Mapping[str, Statistics]) -> "Figure":
    """Return the components of ranked models as stacked bars."""
    return _figure([model_chart(models)])


def plot_cross_validation(
    *,
    simulated: Floats,
    measured: Floats,
    normalised: Floats | None,
    dates: Array | None,
    rmsd_by_date: Floats | None,
) -> "Figure":
    """Return the figures of a cross-validation. `dates` are sorted, and each has one RMSD."""
    key = "index {} of the scored points".format
    data = plot_data(simulated=simulated, measured=measured, normalised=normalised, key=key)
    charts = figures.charts(VariableResult(name="value", plot=data))
    if dates is not None and rmsd_by_date is not None:
        time = plot_axis("date", Labels(np.arange(len(dates)), dates))
        charts.append(rmsd_chart(time, Curve(time.values, Packed.of(rmsd_by_date)), ""))
    return _figure(charts)


def comparison_html(statistics: Statistics, groups: Mapping[str, Statistics]) -> str:
    """Return a notebook's tables of a comparison and its groups."""
    rows = [
        [name, number(statistics[name]), row.meaning]
        for name, row in STATISTICS.items()
        if name in statistics
    ]
    scored = [GroupResult(label=label, statistics=score) for label, score in groups.items()]
    by_group = groups_table(VariableResult(name="", groups=scored))
    return (
        scores_table("Simulated against measured", "", {"all points": statistics}).html()
        + (by_group.html() if groups else "")
        + "<details><summary>All statistics</summary>"
        + Grid("", ["statistic", "value", "meaning"], rows).html()
        + "</details>"
    )


def models_html(models: Mapping[str, Statistics]) -> str:
    """Return a notebook's table of ranked models."""
    return scores_table("Models, best first", "model", models).html()


def _figure(charts: Iterable[Chart], more: Sequence[Panel] = ()) -> "Figure":
    require_extra()
    from pytest_msd.charts.paper import panels

    return sheet([*panels(charts), *more])
