"""The explanation of a failure: what, by how much, where, why, and what to do, on one screen."""

import sys
from collections.abc import Sequence

from msgspec.structs import replace

from pytest_msd.errors import listing, plural
from pytest_msd.report.account import (
    describe_change,
    find_cause,
    summarise_groups,
)
from pytest_msd.report.details import details, merge_drifted_groups
from pytest_msd.report.digest import (
    ReportEntry,
    find_rule_words,
    group_failed_tests,
    headline,
    list_entries,
    list_grounds,
    rank_worst_first,
)
from pytest_msd.report.overview import build_row, format_rows
from pytest_msd.results import (
    CheckResult,
    Failure,
    RunResult,
    VariableResult,
)
from pytest_msd.text import (
    percent,
    printable,
    shorten,
    wrap,
)

HEIGHT = 25
"""The lines of one screen."""
_LINES_FOR_FAILURES = 5
"""If the details leave fewer lines than this for the failures, they lose their blank lines."""
_FEWEST_LINES_FOR_FAILURES = 3
"""If they still leave fewer than this, they lose the table of classes."""
_MOST_TESTS = 3
MOST_EXPLAINED = 3
"""How many variables of a run a command explains."""


def explain_check(check: CheckResult, *, verbose: bool = False) -> str:
    """Explain the worst variable that failed, or else why the check could not be made.

    Args:
        check: A check that did not pass. Its other failed variables get a line each.
        verbose: Whether to explain every variable that failed, with nothing left out.
    """
    if check.error is not None:
        return _quote_error(check.error)
    entries = list_entries(RunResult(passed=False, cases=[check]))
    failed = [entry for entry in entries if entry.variable and entry.has_failed]
    if verbose or len(failed) < 2:
        return "\n\n".join(_explain_entries(failed, verbose))
    worst, *others = failed
    rows = format_rows((build_row(entry) for entry in others), most=1)
    heading = f"{plural(len(others), 'more variable')} failed; -v explains each."
    return "\n".join([*_explain_entries([worst], verbose), "", heading, *rows])


def explain_run(run: RunResult, *, verbose: bool = False) -> list[str]:
    """Return the message of each error, and the explanations of the worst failures.

    Args:
        run: The finished run. Its overview is to follow, and stands for the other failures.
        verbose: Whether to explain every failure, with nothing left out.
    """
    # Cases that share a file fail with the same words.
    errors = dict.fromkeys(
        _quote_error(check.error) for check in run.cases if check.error and not check.xfail
    )
    for message, tests in group_failed_tests(run).items():
        errors[_quote_error(f"{listing(tests, _MOST_TESTS)} failed:\n{message}")] = None
    failed = [entry for entry in list_entries(run) if entry.status == "failed"]
    if verbose:
        return [*errors, *_explain_entries(failed, verbose)]
    blocks = [*errors, *_explain_entries(failed[:MOST_EXPLAINED], verbose)]
    if len(failed) > MOST_EXPLAINED:
        blocks.append(
            f"Those are the worst {MOST_EXPLAINED} of {len(failed)} failures; -v explains all."
        )
    return blocks


def _quote_error(error: str) -> str:
    return "\n".join(printable(line) for line in error.splitlines())


def _explain_entries(entries: Sequence[ReportEntry], verbose: bool) -> list[str]:
    """Explain some failed variables. A note that several have is given with the first."""
    blocks = []
    said: set[str] = set()
    for entry in entries:
        assert entry.variable is not None
        notes = [note for note in entry.variable.notes if note not in said]
        said.update(notes)
        variable = replace(entry.variable, notes=notes)
        blocks.append(explain_variable(entry.check, variable, verbose=verbose))
    return blocks


def explain_variable(check: CheckResult, variable: VariableResult, *, verbose: bool = False) -> str:
    """Explain one failed variable on one screen.

    The details are always shown. The failures get the lines that are left, and
    the notes get any that the failures do not need.

    Args:
        check: The check that the variable belongs to.
        variable: A variable with at least one failure.
        verbose: Whether to list every failure and note, however long that makes it.
    """
    height = sys.maxsize if verbose else HEIGHT
    body = details(variable)
    if height - len(body) < _LINES_FOR_FAILURES:
        body = [line for line in body if line]
    if height - len(body) < _FEWEST_LINES_FOR_FAILURES:
        body = [line for line in details(variable, with_classes=False) if line]
    room = max(height - len(body), _FEWEST_LINES_FOR_FAILURES)

    name = f"{check.title}/{variable.name}" if check.title else variable.name
    failures = variable.failures if verbose else merge_drifted_groups(variable)
    # New points are less news than anything that went wrong with the others.
    failures = sorted(failures, key=lambda failure: failure.rule == "no_baseline")
    lines = _list_failures(shorten(name, 60), variable, failures, room)
    notes = [line for note in dict.fromkeys(variable.notes) for line in wrap(note, most=3)]
    room_for_notes = max(0, room - len(lines))
    return "\n".join(lines + notes[:room_for_notes] + body).rstrip()


def explain_pass(entry: ReportEntry) -> str:
    """Give the account of a variable that passed although its output moved."""
    assert entry.variable is not None
    assert entry.drift is not None
    lines = wrap(f"{shorten(entry.name, 60)} passes: MSD {percent(entry.drift.change)}")
    lines += describe_change(entry.variable)
    groups = summarise_groups(entry.variable)
    if groups:
        lines += wrap(f"Groups: {groups}")
    return "\n".join(lines)


def list_moved_passes(entries: Sequence[ReportEntry]) -> list[ReportEntry]:
    """Return the entries that passed and have an account of a change, with the worst first."""
    moved = [entry for entry in entries if not entry.has_failed and find_cause(entry.drift)]
    return sorted(moved, key=rank_worst_first)


def _list_failures(
    name: str, variable: VariableResult, failures: list[Failure], room: int
) -> list[str]:
    """Describe as many failures as fit in `room` lines, and count the rest in a last line."""
    first, *waiting = failures

    def room_before_count(left: int) -> int:
        """Keep a line for the count, unless no failure is left to be counted."""
        return room - 1 if left else room

    lines = wrap(f"{name} {headline(first)}", most=min(6, room_before_count(len(waiting))))
    said = find_rule_words(first)
    while waiting:
        failure = waiting[0]
        # 'is less accurate' is said once for the total and all of its groups.
        words = find_rule_words(failure)
        text = failure.text if words == said else headline(failure)
        said = words
        entry = wrap(text, "  and ", most=4)
        if len(lines) + len(entry) > room_before_count(len(waiting) - 1):
            break
        lines += entry
        del waiting[0]
    if waiting:
        grounds = list_grounds(variable, waiting)
        lines += wrap(f"{len(waiting)} more: {', '.join(grounds)}", "  and ", most=1)
    return lines
