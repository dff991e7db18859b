"""The HTML report, against one plain Matplotlib scatter plot of each variable."""

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.harness import Process, Row, extra_memory, race
from pytest_msd.report.html import render_html
from pytest_msd.results import CheckResult, Failure, GroupResult, RunResult, VariableResult
from pytest_msd.stats.plotting import plot_data
from pytest_msd.stats.scores import score
from pytest_msd.tables.table import Labels

SITES = 4
NO_HTML = """
import sys
from pytest_msd import assert_msd

def test_yield():
    assert_msd(simulated=[1, 2], measured=[1, 3], max_rmsd=1)
    assert not {"matplotlib", "jinja2"} & set(sys.modules)
"""


def pairs(variables: int, points: int) -> np.ndarray:
    """Return simulated and measured values for each variable."""
    random = np.random.default_rng(0)
    return random.normal(size=(variables, 2, points)) + 5 * np.sin(np.linspace(0, 20, points))


def scored(values: np.ndarray, failures: int) -> list[VariableResult]:
    variables = []
    for number, pair in enumerate(values):
        groups = [
            GroupResult(label=f"site={site}", grouping="site", statistics=score(*part))
            for site, part in enumerate(np.split(pair, SITES, axis=1))
        ]
        failed = [Failure(rule="max_rmsd", text="rmsd is too large")] * (number < failures)
        variables.append(
            VariableResult(
                name=f"v{number}",
                passed=not failed,
                statistics=score(*pair),
                groups=groups,
                failures=failed,
            )
        )
    return variables


def report(values: np.ndarray, variables: list[VariableResult], axes: dict[str, Labels]) -> str:
    """Do all that asking for HTML adds to a run: reduce the points, and write the page."""
    for (simulated, measured), variable in zip(values, variables, strict=True):
        variable.plot = plot_data(
            simulated=simulated,
            measured=measured,
            axes=axes,
            time="day",
            series=axes["site"],
            key=str,
        )
    case = CheckResult(name="case", passed=False, variables=variables)
    return render_html(RunResult(passed=False, cases=[case]))


def scatter_plots(values: np.ndarray) -> None:
    """Draw on one figure again and again, which is faster than making a new one each time."""
    figure = Figure(figsize=(4, 4))
    axes = figure.add_subplot()
    dots = axes.scatter(*values[0], s=9)
    for pair in values:
        dots.set_offsets(pair.T)
        axes.set(xlim=(pair.min(), pair.max()), ylim=(pair.min(), pair.max()))
        figure.savefig(io.StringIO(), format="svg")


def density_plots(values: np.ndarray) -> None:
    """Draw the four densities that are among the report's figures."""
    simulated, measured = values[0]
    error = simulated - measured
    site, day = np.divmod(np.arange(len(error)), len(error) // SITES)
    figure = Figure(figsize=(8, 8))
    sides = (simulated, measured), (simulated, error), (site, error), (day, error)
    for axes, (x, y) in zip(figure.subplots(2, 2).flat, sides, strict=True):
        axes.hist2d(x, y, bins=48, rasterized=True)
    figure.savefig(io.StringIO(), format="svg")


def rows(folder: Path) -> Iterator[Row]:
    # A run that asks for no HTML must not even import what draws it.
    (folder / "test_plain.py").write_text(NO_HTML)
    Process(["-m", "pytest"], folder)()
    scatter, density = (
        "Matplotlib, a scatter plot each",
        "Matplotlib, hist2d of the same 4 densities",
    )
    for count, points, failures, peer, draw, megabytes, target in (
        (10, 100, 1, scatter, scatter_plots, 10, ""),
        (500, 100, 10, scatter, scatter_plots, 10, "1x, under 10 MB"),
        (1, 10_000_000, 1, density, density_plots, 2, "under 2 MB"),
    ):
        values = pairs(count, points)
        site, day = np.divmod(np.arange(points), points // SITES)
        axes = {
            "site": Labels(site, np.array([f"site {code}" for code in range(SITES)], object)),
            "day": Labels(day, np.arange(points // SITES)),
        }
        ours = partial(report, values, scored(values, failures), axes)
        page = ours()
        size, figures = len(page.encode()) / 1e6, page.count('<svg class="chart"')
        assert size < megabytes
        assert page.count("<figcaption>Measured against simulated") == count
        work = f"HTML of {count} x {points:,} points ({figures:,} figures, {size:.2f} MB)"
        row = race(work, ours, {peer: partial(draw, values)}, target, 1)
        if count == 1:
            row.our_memory = extra_memory(ours)
            row.their_memory = extra_memory(partial(draw, values))
        yield row
