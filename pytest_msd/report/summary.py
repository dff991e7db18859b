"""The short table of every checked variable that ends a run."""

from collections.abc import Iterator

from pytest_msd.errors import plural
from pytest_msd.results import CheckResult, Overall, RunResult, VariableResult
from pytest_msd.text import (
    COMPONENTS,
    WIDTH,
    format_share,
    measure_columns,
    number,
    percent,
    shorten,
    table,
    wrap,
)

_HEADER = ("", "", "n", "RMSD", "SB", "SDSD", "LCS", "drift")
_NAME_COLUMN = 1
_SHORTEST_NAME = 16
_MOST_NOTES = 3


def summary_lines(run: RunResult, flag: str) -> list[str]:
    """Return the table, what was accepted, and the run's own errors.

    Args:
        run: The finished run.
        flag: How the options of the run begin: '--msd-' under pytest, and otherwise '--'.
    """
    lines = _tabulate_run(run)
    if any(variable.calibration for _, _, variable in _walk_variables(run)):
        lines.append("* The points not used for calibration. Drift covers the others too.")
    lines += _describe_baselines(run)
    lines += _list_notes(run, flag)
    if run.overall and run.overall.worse + run.overall.better:
        lines += wrap(describe_overall(run.overall))
    for note in run.notes:
        lines += wrap(note)
    for error in run.errors:
        lines += wrap(error, "Error: ")
    return lines


def describe_overall(overall: Overall) -> str:
    """Say how all the variables changed together."""
    total = plural(overall.worse + overall.better + overall.unchanged, "variable")
    verb = "is" if overall.worse == 1 else "are"
    return (
        f"Overall {percent(overall.change)}: of {total}, {overall.worse} {verb} worse, "
        f"{overall.better} better and {overall.unchanged} unchanged."
    )


def _walk_variables(run: RunResult) -> Iterator[tuple[str, CheckResult, VariableResult]]:
    """Yield every variable of the run, after its full name and its check."""
    for check in run.cases:
        for variable in check.variables:
            yield f"{check.title}/{variable.name}", check, variable


def _tabulate_run(run: RunResult) -> list[str]:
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
    for row in rows:
        row[_NAME_COLUMN] = shorten(row[_NAME_COLUMN], name_width)
    return table(rows, align="<<")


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


def _describe_baselines(run: RunResult) -> list[str]:
    """Say which baselines were written, and which passed although the measurements changed."""
    lines = []
    for name, _, variable in _walk_variables(run):
        if variable.accepted:
            lines += wrap(f"Baseline of {name}: {variable.accepted}")
        elif variable.passed and variable.drift and variable.drift.measurements:
            lines += wrap(f"The measurements of {name} have {variable.drift.measurements}.")
    return lines


def _list_notes(run: RunResult, flag: str) -> list[str]:
    """List the notes of the variables that passed, which say what a pass did not cover.

    The notes of a failure are part of its explanation.
    """
    notes = []
    for name, _, variable in _walk_variables(run):
        if variable.passed and variable.statistics:
            notes += [f"{name}: {note}" for note in variable.notes]
    lines = []
    for note in notes[:_MOST_NOTES]:
        lines += wrap(note, most=3)
    if len(notes) > _MOST_NOTES:
        lines.append(f"{flag}html shows {plural(len(notes) - _MOST_NOTES, 'more note')}.")
    return lines
