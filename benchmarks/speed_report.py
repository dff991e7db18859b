"""The HTML report, against one plain Matplotlib scatter plot of each variable."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from benchmarks.harness import Process, Row, extra_memory, race
from pytest_msd.report.html import render_html
from pytest_msd.result_bytes import from_json
from pytest_msd.results import CheckResult, Failure, GroupResult, RunResult, VariableResult
from pytest_msd.stats.plotting import plot_data
from pytest_msd.stats.scores import score
from pytest_msd.tables.table import Labels

SITES = 4
MOST_DRAWN = 500
"""The peer's time is the same for each variable, so beyond this many it is scaled up."""
RELEASE = """
defaults:
  drift: 5%
cases:
  crop:
    measured: measured.csv
    simulated: output.csv
    keys: [site, day]
    time: day
    groups: site
    variables: [{}]
"""
NO_HTML = """
import sys
from pytest_msd import assert_msd

def test_yield():
    assert_msd(simulated=[1, 2], measured=[1, 3], max_rmsd=1)
    assert not {"matplotlib", "jinja2"} & set(sys.modules)
"""


def make_values(variables: int, points: int) -> np.ndarray:
    """Return simulated and measured values for each variable."""
    random = np.random.default_rng(0)
    return random.normal(size=(variables, 2, points)) + 5 * np.sin(np.linspace(0, 20, points))


def score_variables(values: np.ndarray, failures: int) -> list[VariableResult]:
    """Return a result for each variable, of which the first few have failed."""
    variables = []
    for number, pair in enumerate(values):
        groups = [
            GroupResult(label=f"site={site}", grouping="site", statistics=score(*part))
            for site, part in enumerate(np.split(pair, SITES, axis=1))
        ]
        failed = []
        if number < failures:
            failed.append(Failure(rule="max_rmsd", text="rmsd is too large"))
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


def write_report(
    values: np.ndarray, variables: list[VariableResult], axes: dict[str, Labels]
) -> str:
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


def draw_scatter_plots(values: np.ndarray) -> None:
    """Draw on one figure again and again, which is faster than making a new one each time."""
    figure = Figure(figsize=(4, 4))
    axes = figure.add_subplot()
    dots = axes.scatter(*values[0], s=9)
    for pair in values:
        dots.set_offsets(pair.T)
        axes.set(xlim=(pair.min(), pair.max()), ylim=(pair.min(), pair.max()))
        figure.savefig(io.StringIO(), format="svg")


def draw_densities(values: np.ndarray) -> None:
    """Draw the four densities that are among the report's figures."""
    simulated, measured = values[0]
    error = simulated - measured
    site, day = np.divmod(np.arange(len(error)), len(error) // SITES)
    figure = Figure(figsize=(8, 8))
    sides = (simulated, measured), (simulated, error), (site, error), (day, error)
    for axes, (x, y) in zip(figure.subplots(2, 2).flat, sides, strict=True):
        axes.hist2d(x, y, bins=48, rasterized=True)
    figure.savefig(io.StringIO(), format="svg")


class ReportWorkload(NamedTuple):
    """A run to report on, and the Matplotlib code that the report races against."""

    variables: int
    points: int
    failures: int
    most_megabytes: float
    target: str
    peer: str = "Matplotlib, a scatter plot each"
    draw_with_peer: Callable[[np.ndarray], None] = draw_scatter_plots


USUAL_WORKLOAD = ReportWorkload(
    variables=500, points=100, failures=10, most_megabytes=10, target="2x, under 10 MB"
)
WORKLOADS = (
    ReportWorkload(variables=10, points=100, failures=1, most_megabytes=10, target="2x"),
    USUAL_WORKLOAD,
    ReportWorkload(
        variables=5000,
        points=100,
        failures=5000,
        most_megabytes=10,
        target="2x, under 10 MB",
        peer="Matplotlib, a scatter plot each (10 times a tenth)",
    ),
    ReportWorkload(
        variables=1,
        points=10_000_000,
        failures=1,
        most_megabytes=2,
        target="under 2 MB",
        peer="Matplotlib, hist2d of the same 4 densities",
        draw_with_peer=draw_densities,
    ),
)


def make_axes(points: int) -> dict[str, Labels]:
    """Return keys that share the points equally among the sites."""
    days = points // SITES
    site, day = np.divmod(np.arange(points), days)
    return {
        "site": Labels(site, np.array([f"site {code}" for code in range(SITES)], object)),
        "day": Labels(day, np.arange(days)),
    }


def time_workload(workload: ReportWorkload) -> Row:
    """Check that the page is whole and small, and then time it against the peer."""
    values = make_values(workload.variables, workload.points)
    variables = score_variables(values, workload.failures)
    ours = partial(write_report, values, variables, make_axes(workload.points))
    theirs = partial(workload.draw_with_peer, values[:MOST_DRAWN])

    page = ours()
    megabytes = len(page.encode()) / 1e6
    figures = page.count('<svg class="chart"')
    assert megabytes < workload.most_megabytes
    assert page.count('<details class="card"') == workload.variables
    if workload.variables <= MOST_DRAWN:
        assert page.count("<figcaption>Measured against simulated") == workload.variables

    size = f"{workload.variables} x {workload.points:,} points"
    work = f"HTML of {size} ({figures:,} figures, {megabytes:.2f} MB)"
    row = race(work, ours, {workload.peer: theirs}, workload.target, 1)
    assert row.theirs is not None
    row.theirs *= max(workload.variables / MOST_DRAWN, 1)
    if workload.variables == 1:
        row.our_memory = extra_memory(ours)
        row.their_memory = extra_memory(theirs)
    return row


def time_release(folder: Path, variables: int = 50, sites: int = 10, days: int = 10) -> Row:
    """Time the most work that a page has: every variable moved, so each site gets its curves."""
    values = make_values(variables, sites * days)
    site, day = np.divmod(np.arange(sites * days), days)
    names = [f"v{number}" for number in range(variables)]

    def write_table(name: str, columns: np.ndarray) -> None:
        table = np.column_stack([site, day, *columns])
        header = ",".join(["site", "day", *names])
        np.savetxt(folder / name, table, fmt="%g", delimiter=",", header=header, comments="")

    (folder / "msd.yaml").write_text(RELEASE.format(", ".join(names)))
    write_table("measured.csv", values[:, 1])
    write_table("output.csv", values[:, 0])
    Process(["-m", "pytest_msd.cli", "check", "--accept"], folder)()
    write_table("output.csv", 1.3 * values[:, 0])
    Process(["-m", "pytest_msd.cli", "check", "--json=run.json"], folder, exit_code=1)()
    run = from_json((folder / "run.json").read_bytes(), RunResult, "run.json")

    page = render_html(run)
    figures = page.count('<svg class="chart"')
    work = (
        f"HTML from saved results, {variables} variables that moved at {sites} sites "
        f"({figures:,} figures, {len(page.encode()) / 1e6:.2f} MB)"
    )
    peers = {"Matplotlib, a scatter plot each": partial(draw_scatter_plots, values)}
    return race(work, partial(render_html, run), peers, "2x", 1)


def rows(folder: Path) -> Iterator[Row]:
    # A run that asks for no HTML must not even import what draws it.
    (folder / "test_plain.py").write_text(NO_HTML)
    Process(["-m", "pytest"], folder)()
    for workload in WORKLOADS:
        yield time_workload(workload)
    yield time_release(folder)
