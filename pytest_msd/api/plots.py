"""The report's figures and tables, for notebooks and papers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pytest_msd.catalogue import STATISTICS
from pytest_msd.charts.chart import Chart
from pytest_msd.charts.style import Panel, require_extra, sheet
from pytest_msd.errors import InputError
from pytest_msd.plotdata import Curve, Packed
from pytest_msd.report.figures import chart_variable, list_trial_panels
from pytest_msd.report.figures.bars import chart_models
from pytest_msd.report.figures.series import chart_rmsd
from pytest_msd.report.score_tables import tabulate_groups, tabulate_scores
from pytest_msd.report.tables import HtmlTable
from pytest_msd.results import GroupResult, Statistics, VariableResult
from pytest_msd.stats.plotting import pack_axis, plot_data
from pytest_msd.tables.table import Array, Floats, Labels
from pytest_msd.text import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_variable(variable: VariableResult) -> "Figure":
    """Return the figures that the HTML report has for a variable."""
    charts = chart_variable(variable)
    if not charts:
        raise InputError(f"{variable.name}: no point was scored, so there is nothing to draw.")
    return _draw_figure(charts, list_trial_panels(variable))


def plot_models(models: Mapping[str, Statistics]) -> "Figure":
    """Return the components of ranked models as stacked bars."""
    return _draw_figure([chart_models(models)])


def plot_cross_validation(
    *,
    simulated: Floats,
    measured: Floats,
    normalised: Floats | None,
    dates: Array | None,
    rmsd_by_date: Floats | None,
) -> "Figure":
    """Return the figures of a cross-validation.

    Args:
        simulated: The prediction at each scored point.
        measured: The measurement there.
        normalised: The residuals over the SD of the prediction, for a QQ plot.
        dates: The distinct dates, sorted.
        rmsd_by_date: The RMSD on each of those dates.
    """
    data = plot_data(
        simulated=simulated,
        measured=measured,
        normalised=normalised,
        key=lambda index: f"index {index} of the scored points",
    )
    charts = chart_variable(VariableResult(name="value", plot=data))
    if dates is not None and rmsd_by_date is not None:
        time = pack_axis("date", Labels(np.arange(len(dates)), dates))
        charts.append(chart_rmsd(time, Curve(time.values, Packed.of(rmsd_by_date)), unit=""))
    return _draw_figure(charts)


def comparison_html(statistics: Statistics, groups: Mapping[str, Statistics]) -> str:
    """Return a notebook's tables: the main statistics, those of each group, and all the rest."""
    html = tabulate_scores("Simulated against measured", "", {"all points": statistics}).render()
    if groups:
        results = [GroupResult(label=label, statistics=score) for label, score in groups.items()]
        (table,) = tabulate_groups(VariableResult(name="", groups=results))
        html += table.render()
    rows = [
        [name, number(statistics[name]), statistic.meaning]
        for name, statistic in STATISTICS.items()
        if name in statistics
    ]
    everything = HtmlTable("", ["statistic", "value", "meaning"], rows).render()
    return f"{html}<details><summary>All statistics</summary>{everything}</details>"


def models_html(models: Mapping[str, Statistics]) -> str:
    """Return a notebook's table of ranked models."""
    return tabulate_scores("Models, best first", "model", models).render()


def _draw_figure(charts: Iterable[Chart], more_panels: Sequence[Panel] = ()) -> "Figure":
    require_extra()
    from pytest_msd.charts.paper import convert_to_panels

    panels = [panel for chart in charts for panel in convert_to_panels(chart)]
    return sheet([*panels, *more_panels])
