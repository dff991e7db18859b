"""Whether a run checked everything: each measured point, and each stored baseline."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from pytest_msd.cases.case import Case, Config, Selection
from pytest_msd.cases.selection import describe_where, parse_where
from pytest_msd.config import load_config
from pytest_msd.errors import listing, plural
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.results import CheckResult
from pytest_msd.rules.drift import has_drift
from pytest_msd.sources import open_measured
from pytest_msd.store import baseline
from pytest_msd.store.files import display_path
from pytest_msd.store.names import BASELINES, baseline_path, make_safe_name


def uncovered(checks: Iterable[tuple[Path, CheckResult]], due: Iterable[Path]) -> Iterator[str]:
    """Yield an error for whatever the YAML files have unchecked: those due, and each check's."""
    by_file: dict[Path, list[CheckResult]] = {path: [] for path in due}
    for path, check in checks:
        by_file.setdefault(path, []).append(check)
    if not by_file:
        yield "No check was made, and there is no msd.yaml here to say which are due."
    used: set[Path] = set()
    for path, own in sorted(by_file.items()):
        config = load_config(path, display_path(path))
        place = f"{display_path(path)}: " if len(by_file) > 1 else ""
        yield from (place + error for error in _unchecked_cases(config, own))
        used.update(_baselines(config, own))
    stored = {file for path in by_file for file in (path.parent / BASELINES).rglob("*.csv")}
    if all(check.error is None for own in by_file.values() for check in own) and (
        unused := sorted(filter(Path.is_file, stored - used))
    ):
        yield (
            f"No check used {plural(len(unused), 'baseline')}: "
            f"{listing(map(display_path, unused), 5)}. Run the checks, or delete the files."
        )


def _baselines(config: Config, checks: Sequence[CheckResult]) -> Iterator[Path]:
    """Yield the files that the checks used, and those of a case that is reported as missing."""
    names = {check.name for check in checks}
    for name in config.cases.keys() - names:
        yield from config.cases[name].folder.joinpath(BASELINES, make_safe_name(name)).glob("*.csv")
    for check in checks:
        if (case := config.cases.get(check.name)) and check.error is None:
            where = describe_where(parse_where(check.where)) if check.where else ""
            for variable in case.variables:
                if has_drift(case, variable):
                    yield baseline_path(case.folder, case.name, variable.name, where, check.variant)


def _unchecked_cases(config: Config, checks: Sequence[CheckResult]) -> Iterator[str]:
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
        from pytest_msd.grids.choice import large_measured_grid

        grid = large_measured_grid(case, table, baseline.MOST_POINTS)
        if grid:
            size, count, first = grid.left_out(case.variables, selections)
            return size, count, grid.key(first) if count else ""
    due = Measurements(case, table)
    left = np.ones(due.case_rows[-1] + 1, bool)
    for selection in selections:
        left[Measurements(case, table, selection).rows] = False
    points = np.unique(due.points.of_row[left[due.rows]])
    return due.points.size, len(points), due.points.key(int(points[0])) if len(points) else ""
