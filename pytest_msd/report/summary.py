"""What ends a run in the terminal: the overview or the scores, the baselines, and the notes."""

from collections.abc import Sequence

from pytest_msd.errors import listing, plural
from pytest_msd.report.account import has_output_moved
from pytest_msd.report.digest import ReportEntry, list_entries, shorten_apart
from pytest_msd.report.failure import MOST_EXPLAINED, explain_pass, list_moved_passes
from pytest_msd.report.overview import SMALL_RUN, Overview, build_overview, format_overview
from pytest_msd.results import RunResult, VariableResult
from pytest_msd.text import (
    COMPONENTS,
    WIDTH,
    format_share,
    measure_columns,
    number,
    percent,
    table,
    wrap,
)

_HEADER = ("", "", "n", "RMSD", "SB", "SDSD", "LCS", "drift")
_NAME_COLUMN = 1
_SHORTEST_NAME = 16
_MOST_NOTES = 3
_MOST_NAMES = 3


def summary_lines(run: RunResult, *, verbose: bool = False) -> list[str]:
    """Return the overview, what was accepted, and the run's own notes and errors.

    A small run shows its scores instead, if its overview would tell nothing new.

    Args:
        run: The finished run.
        verbose: Whether to begin with the accounts of the passes and all scores, and cut no list.
    """
    entries = list_entries(run)
    overview = build_overview(run, verbose=verbose)
    is_small = len(entries) <= SMALL_RUN
    if is_small and not _needs_overview(entries):
        overview = Overview("", [], [])
    lines = []
    if verbose:
        for entry in list_moved_passes(entries):
            lines += [*explain_pass(entry).split("\n"), ""]
    if verbose or not (overview.overall or overview.rows):
        lines += _tabulate_scores(run)
        if overview.rows:
            lines.append("")
    lines += format_overview(overview)
    if overview.overall and not overview.rows and not verbose:
        lines.append("-v shows their scores.")
    lines += _describe_baselines(entries, verbose or is_small)
    lines += _list_notes(entries, verbose)
    for note in dict.fromkeys(run.notes):
        lines += wrap(note)
    for error in run.errors:
        lines += wrap(error, "Error: ")
    return lines


def _needs_overview(entries: Sequence[ReportEntry]) -> bool:
    """Tell whether an output moved, or there are more failures than a command explains."""
    failures = sum(1 for entry in entries if entry.fails_run)
    has_moved = any(entry.drift and has_output_moved(entry.drift) for entry in entries)
    return has_moved or failures > MOST_EXPLAINED


def _tabulate_scores(run: RunResult) -> list[str]:
    rows = []
    for check in run.cases:
        if check.error is not None:
            rows.append(_pad_row(["xfail" if check.xfail else "ERROR", check.title]))
        for variable in check.variables:
            failed = "xfail" if check.xfail else "FAIL"
            rows.append(_format_row(f"{check.title}/{variable.name}", variable, failed))
    if not rows:
        return []
    rows.insert(0, list(_HEADER))

    # The names get whatever width the other columns, each with its gap of two, leave.
    other_widths = measure_columns(rows)
    del other_widths[_NAME_COLUMN]
    name_width = max(WIDTH - sum(width + 2 for width in other_widths), _SHORTEST_NAME)
    names = shorten_apart([row[_NAME_COLUMN] for row in rows], name_width)
    for row, name in zip(rows, names, strict=True):
        row[_NAME_COLUMN] = name
    lines = table(rows, align="<<")
    if any(variable.calibration for check in run.cases for variable in check.variables):
        lines.append("* The points not used for calibration. Drift covers the others too.")
    return lines


def _format_row(name: str, variable: VariableResult, failed: str) -> list[str]:
    """Return a variable's cells. `failed` is its status if it did not pass."""
    statistics = variable.statistics
    if not statistics:
        return _pad_row(["none" if variable.passed else failed, name, "0"])
    status = "pass" if variable.passed else failed
    count = f"{statistics['n']:.0f}"
    if variable.calibration:
        count = f"*{count}"
    shares = [format_share(statistics, component) for component in COMPONENTS]
    drift = percent(variable.drift.change) if variable.drift else ""
    return [status, name, count, number(statistics["rmsd"]), *shares, drift]


def _pad_row(cells: list[str]) -> list[str]:
    return cells + [""] * (len(_HEADER) - len(cells))


def _describe_baselines(entries: Sequence[ReportEntry], lists_all: bool) -> list[str]:
    """Say which baselines were written, and which passed although the measurements changed."""
    stored, remeasured = {}, {}
    with_reason = 0
    for entry in sorted(entries, key=lambda entry: entry.name):
        drift = entry.drift
        if entry.variable and entry.variable.accepted:
            stored[entry.name] = entry.variable.accepted
            if drift and drift.reason:
                with_reason += 1
        elif drift and drift.measurements and not entry.fails_run:
            remeasured[entry.name] = drift.measurements

    lines = []
    if lists_all or len(stored) <= _MOST_NAMES:
        for name, description in stored.items():
            lines += wrap(f"Baseline of {name}: {description}")
    else:
        worse = f", {with_reason} of them with a reason" if with_reason else ""
        lines.append(f"Updated {len(stored)} baselines{worse}.")
    if lists_all or len(remeasured) <= _MOST_NAMES:
        for name, change in remeasured.items():
            lines += wrap(f"The measurements of {name} have {change}.")
    else:
        lines += wrap(f"The measurements have changed for {listing(remeasured, _MOST_NAMES)}.")
    return lines


def _list_notes(entries: Sequence[ReportEntry], verbose: bool) -> list[str]:
    """List the notes of the variables that passed, which say what a pass did not cover.

    The notes of a failure are part of its explanation.
    """
    names_by_note: dict[str, list[str]] = {}
    for entry in entries:
        variable = entry.variable
        if variable and variable.passed and variable.statistics:
            for note in dict.fromkeys(variable.notes):
                names_by_note.setdefault(note, []).append(entry.name)
    notes = list(names_by_note.items())
    shown = notes if verbose else notes[:_MOST_NOTES]
    lines = []
    for note, names in shown:
        subject = listing(names, len(names) if verbose else _MOST_NAMES)
        lines += wrap(f"{subject}: {note}", most=None if verbose else 3)
    if len(shown) < len(notes):
        lines.append(f"-v shows {plural(len(notes) - len(shown), 'more note')}.")
    return lines
