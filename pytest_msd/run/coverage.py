"""Whether a run checked everything: each measured point, and each stored baseline."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from pytest_msd.config import load_config, parse_where
from pytest_msd.config.cases import Case, Config, Selection
from pytest_msd.errors import listing, plural
from pytest_msd.outcome import Outcome
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.sources import open_measured
from pytest_msd.results import CheckResult
from pytest_msd.store import baseline
from pytest_msd.store.files import shown
from pytest_msd.store.names import BASELINES


def uncovered(outcomes: Sequence[Outcome], configs: Iterable[Path]) -> Iterator[str]:
    """Yield an error for whatever these YAML files, and those of the checks, have unchecked."""
    paths = sorted({*configs, *(Path(outcome.config) for outcome in outcomes)})
    if not paths:
        yield "No check was made, and there is no msd.yaml here to say which are due."
    for path in paths:
        checks = [outcome.result for outcome in outcomes if outcome.config == str(path)]
        yield from unchecked_cases(load_config(path, shown(path)), checks)
    if all(outcome.result.error is None for outcome in outcomes):
        used = {Path(path) for outcome in outcomes for path in outcome.baselines}
        stored = {file for path in paths for file in (path.parent / BASELINES).rglob("*.csv")}
        if unused := sorted(filter(Path.is_file, stored - used)):
            yield (
                f"No check used {plural(len(unused), 'baseline')}: "
                f"{listing(map(shown, unused), 5)}. Restore the tests, or delete the files."
            )


def unchecked_cases(config: Config, checks: Sequence[CheckResult]) -> Iterator[str]:
    """Yield an error for the cases that no check names, and for each that is checked in part."""
    names = {check.name for check in checks}
    if missing := [name for name in config.cases if name not in names]:
        yield f"No check covers {plural(len(missing), 'case')}: {listing(missing)}."
    for check in checks:
        if check.name in config.cases and check.error is None:
            judged = {variable.name for variable in check.variables}
            if absent := [
                v.name for v in config.cases[check.name].variables if v.name not in judged
            ]:
                yield f"The results of {check.title} lack {listing(absent)}."
    whole = {check.name for check in checks if check.where is None or check.error is not None}
    for name in sorted(names.intersection(config.cases) - whole):
        case = config.cases[name]
        selections = [parse_where(check.where) for check in checks if check.name == name]
        due, left, key = _left_out(case, selections)
        if left:
            yield f"No check covers {left} of the {due} measured points of {name}, such as {key}."


def _left_out(case: Case, selections: Sequence[Selection]) -> tuple[int, int, str]:
    """Count a case's points, and those that are in none of the selections. Name one of those."""
    table = open_measured(case)
    if table.format == "netcdf":
        from pytest_msd.pairing.grids.pairs import measured_grid

        if grid := measured_grid(case, table, baseline.MOST_POINTS):
            size, count, first = grid.left_out(case.variables, selections)
            return size, count, grid.key(first) if count else ""
    due = Measurements(case, table)
    left = np.ones(due.case_rows[-1] + 1, bool)
    for selection in selections:
        left[Measurements(case, table, selection).rows] = False
    points = np.unique(due.points.of_row[left[due.rows]])
    return due.points.size, len(points), due.points.key(int(points[0])) if len(points) else ""
