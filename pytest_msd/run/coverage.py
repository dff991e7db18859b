"""Whether a run checked everything: each case, each measured point, and each stored baseline."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pytest_msd.cases.case import Case, Config, Selection
from pytest_msd.cases.selection import describe_where, parse_where
from pytest_msd.config import load_config
from pytest_msd.errors import listing, plural
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.results import CheckResult
from pytest_msd.rules.drift_keys import has_drift
from pytest_msd.sources import open_measured
from pytest_msd.store.baseline import list_stated_values_files
from pytest_msd.store.files import display_path
from pytest_msd.store.names import BASELINES, baseline_path, make_safe_name
from pytest_msd.store.values_files import SUFFIX, find_baseline_path


class Suite(NamedTuple):
    """One YAML file, and the checks that a run made of its cases.

    Attributes:
        place: Starts a message about it. Empty unless the run has several.
    """

    config: Config
    checks: list[CheckResult]
    place: str

    def list_unchecked_cases(self) -> list[str]:
        """Return the names of the cases that have no check."""
        checked = {check.name for check in self.checks}
        return [name for name in self.config.cases if name not in checked]

    def describe_unchecked_cases(self) -> Iterator[str]:
        """Yield a sentence that names the cases that have no check, if there are any."""
        names = self.list_unchecked_cases()
        if names:
            yield f"{self.place}No check covers {plural(len(names), 'case')}: {listing(names)}."

    def describe_partial_cases(self) -> Iterator[str]:
        """Yield a sentence for each case whose checks leave out variables or points."""
        selections: dict[str, list[Selection]] = {}
        whole = set()
        for check in self.checks:
            case = self.config.cases.get(check.name)
            if case is None:
                continue
            if check.where is None or check.error is not None:
                whole.add(check.name)
            else:
                selections.setdefault(check.name, []).append(parse_where(check.where))
            judged = {variable.name for variable in check.variables}
            absent = [variable.name for variable in case.variables if variable.name not in judged]
            if absent and check.error is None:
                yield f"{self.place}The results of {check.title} lack {listing(absent)}."

        for name in sorted(selections.keys() - whole):
            due, left, example = _count_left_out(self.config.cases[name], selections[name])
            if left:
                yield (
                    f"{self.place}No check covers {left} of the {due} measured points of {name}, "
                    f"such as {example}."
                )

    def list_cases_with_variants(self) -> Iterator[str]:
        """Yield each checked case that has baselines for a `where` or a `variant`."""
        for name in self.config.cases.keys() & {check.name for check in self.checks}:
            case = self.config.cases[name]
            plain = {baseline_path(case.folder, name, v.name, "", None) for v in case.variables}
            stored = case.folder.joinpath(BASELINES, make_safe_name(name)).glob("*.csv")
            if not plain.issuperset(stored):
                yield name

    def list_claimed_baselines(self) -> Iterator[Path]:
        """Yield the files that the checks used, and those of the cases that have no check."""
        for name in self.list_unchecked_cases():
            folder = self.config.cases[name].folder
            yield from folder.joinpath(BASELINES, make_safe_name(name)).glob("*.csv")
        for check in self.checks:
            case = self.config.cases.get(check.name)
            if case is None or check.error is not None:
                continue
            where = describe_where(parse_where(check.where)) if check.where else ""
            for variable in case.variables:
                if has_drift(case, variable):
                    yield baseline_path(case.folder, case.name, variable.name, where, check.variant)


def gather_suites(checks: Iterable[tuple[Path, CheckResult]], due: Iterable[Path]) -> list[Suite]:
    """Sort checks by their YAML files. Those that are `due` count even if they have none."""
    by_file: dict[Path, list[CheckResult]] = {path: [] for path in due}
    for path, check in checks:
        by_file.setdefault(path, []).append(check)
    suites = []
    for path in sorted(by_file):
        name = display_path(path)
        place = f"{name}: " if len(by_file) > 1 else ""
        suites.append(Suite(load_config(path, name), by_file[path], place))
    return suites


def describe_gaps(suites: Sequence[Suite]) -> Iterator[str]:
    """Yield a sentence for each kind of thing that a run left unchecked."""
    if not suites:
        yield "No check was made, and there is no msd.yaml here to say which are due."
    for suite in suites:
        yield from suite.describe_unchecked_cases()
        yield from suite.describe_partial_cases()
    unused = _list_unused_baselines(suites)
    if unused:
        names = listing([display_path(path) for path in unused], 5)
        yield (
            f"No check used {plural(len(unused), 'baseline')}: {names}. "
            "Run the checks, or delete the files."
        )


def is_whole(suite: Suite, suites: Sequence[Suite], ran_everything: bool) -> bool:
    """Tell whether a run made all the checks of one of its suites.

    Args:
        suite: That one.
        suites: All of the run's, some of which may share its folder of baselines.
        ran_everything: Whether no test was left out. If some were, an unused baseline may be that
            of a variant among them. Otherwise it is merely stale.
    """
    if suite.list_unchecked_cases() or any(check.error is not None for check in suite.checks):
        return False
    if ran_everything:
        return True
    if any(suite.describe_partial_cases()):
        return False
    folder = suite.config.path.parent / BASELINES
    return not any(path.is_relative_to(folder) for path in _list_unused_baselines(suites))


def _list_unused_baselines(suites: Sequence[Suite]) -> list[Path]:
    if any(check.error is not None for suite in suites for check in suite.checks):
        # A check that could not be made does not tell which files it would have used.
        return []
    stored: set[Path] = set()
    claimed: set[Path] = set()
    for suite in suites:
        folder = suite.config.path.parent / BASELINES
        stored.update(folder.rglob("*.csv"), folder.rglob(f"*{SUFFIX}"))
        claimed.update(suite.list_claimed_baselines())
    for path in stored - claimed:
        if path.suffix == SUFFIX and find_baseline_path(path) in claimed:
            claimed.update(list_stated_values_files(find_baseline_path(path)))
    return sorted(path for path in stored - claimed if path.is_file())


def _count_left_out(case: Case, selections: Sequence[Selection]) -> tuple[int, int, str]:
    """Count a case's points, and those that are in none of the selections. Name one of those."""
    table = open_measured(case)
    if table.format == "netcdf":
        from pytest_msd.grids.choice import large_measured_grid

        grid = large_measured_grid(case, table)
        if grid:
            size, count, first = grid.left_out(case.variables, selections)
            return size, count, grid.key(first) if count else ""

    due = Measurements(case, table)
    is_left_out = np.ones(due.case_rows[-1] + 1, bool)
    for selection in selections:
        is_left_out[Measurements(case, table, selection).rows] = False
    points = np.unique(due.points.of_row[is_left_out[due.rows]])
    example = due.points.key(int(points[0])) if len(points) else ""
    return due.points.size, len(points), example
