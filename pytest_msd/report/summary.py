"""The short table of every checked variable that ends a run."""

from collections.abc import Iterator

from pytest_msd.errors import plural
from pytest_msd.results import CheckResult, RunResult, VariableResult
from pytest_msd.text import WIDTH, number, percent, shorten, table, wrap

_COLUMNS = ("", "", "n", "RMSD", "SB", "SDSD", "LCS", "drift")
_MOST_NOTES = 3


def summary_lines(run: RunResult, flag: str) -> list[str]:
    """Return the table, what was or could be accepted, and the run's own errors.

    `flag` is how the run's options begin: '--msd-' or '--'.
    """
    rows = [row for check in run.cases for row in _rows(check)]
    lines = []
    if rows:
        rows.insert(0, list(_COLUMNS))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        room = max(WIDTH - sum(widths) + widths[1] - 2 * (len(widths) - 1), 16)
        lines = table(([row[0], shorten(row[1], room), *row[2:]] for row in rows), "<<")
    if any(variable.calibration for check in run.cases for variable in check.variables):
        lines.append("* The points not used for calibration. Drift covers the others too.")
    named = [(f"{check.title}/{v.name}", v) for check in run.cases for v in check.variables]
    for name, variable in named:
        if variable.accepted:
            lines += wrap(f"Baseline of {name}: {variable.accepted}")
        elif variable.passed and variable.drift and variable.drift.measurements:
            lines += wrap(f"The measurements of {name} have {variable.drift.measurements}.")
    # A failure shows its own notes. Those of a pass say what it did not cover.
    notes = [f"{name}: {n}" for name, v in named if v.passed and v.statistics for n in v.notes]
    lines += [line for note in notes[:_MOST_NOTES] for line in wrap(note, most=3)]
    if rest := len(notes[_MOST_NOTES:]):
        lines.append(f"{flag}html shows {plural(rest, 'more note')}.")
    improved = [
        f"{name} ({percent(v.drift.change)})"
        for check in run.cases
        for name, v in ((f"{check.title}/{v.name}", v) for v in check.variables)
        if check.passed and v.drift and v.drift.status == "improved" and not v.accepted
    ]
    if improved:
        lines += wrap(f"Improved, and not yet accepted: {', '.join(improved)}.", most=10)
        lines.append(f"Run with {flag}accept to keep the next version from falling back.")
    return lines + [line for error in run.errors for line in wrap(error, "Error: ")]


def _rows(check: CheckResult) -> Iterator[list[str]]:
    if check.error is not None:
        yield ["ERROR", check.title, *[""] * (len(_COLUMNS) - 2)]
    for variable in check.variables:
        status = "FAIL" if not variable.passed else "pass" if variable.statistics else "none"
        yield [status, f"{check.title}/{variable.name}", *_cells(variable)]


def _cells(variable: VariableResult) -> list[str]:
    if not (statistics := variable.statistics):
        return ["0", *[""] * (len(_COLUMNS) - 3)]
    msd = statistics["msd"]
    shares = [f"{statistics[part] / msd:.0%}" if msd else "" for part in ("sb", "sdsd", "lcs")]
    drift = percent(variable.drift.change) if variable.drift else ""
    count = f"{'*' if variable.calibration else ''}{statistics['n']:.0f}"
    return [count, number(statistics["rmsd"]), *shares, drift]
