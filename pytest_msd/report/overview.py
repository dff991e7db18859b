"""The overview of a run: the overall change, the worst first, where it lies and what stayed."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from pytest_msd.errors import listing, plural
from pytest_msd.overall import has_changed, is_capped
from pytest_msd.report.account import describe_contrary_groups, has_output_moved, summarise_change
from pytest_msd.report.digest import (
    ReportEntry,
    has_missing_points,
    has_new_points,
    has_total_drifted,
    headline,
    list_entries,
    list_grounds,
    name_fault,
    rank_worst_first,
    shorten_apart,
    weigh_change,
)
from pytest_msd.report.location import locate_change
from pytest_msd.results import Overall, RunResult, VariableResult
from pytest_msd.text import number, percent, table, with_unit, wrap

SMALL_RUN = 12
"""A run of no more variables than this keeps a row for each."""
_MOST_ROWS = {"error": 3, "worse": 6, "failed": 3, "better": 3, "moved": 2}
"""For each kind of row in a large run, in the order in which the kinds are shown."""
_MOST_ROWS_OF_PAGE = {"error": 4, "worse": 11, "failed": 3, "better": 4, "moved": 2}
_ROWS_OF_A_SCREEN = 30
"""A page with no more news than this shows all of it at once."""
_MARKS = {"error": "ERROR", "failed": "FAIL", "xfail": "xfail", "empty": "none"}
_MOST_RULES = 3
_MOST_CASES = 10
_MOST_PARTLY_CHANGED = 4
_MOST_VARIABLES = 6
_LONGEST_NAME = 32


class OverviewRow(NamedTuple):
    """One variable, or a count of those that are left out, which has only a text."""

    status: str
    name: str
    change: str
    text: str
    entry: ReportEntry | None = None


class Overview(NamedTuple):
    """What every format says of a run as a whole."""

    overall: str
    rows: list[OverviewRow]
    findings: list[tuple[str, str]]
    """Where the change lies and what did not move. Each is a label, and a text with names."""
    all_rows: Sequence[OverviewRow] = ()
    """For a page whose `rows` leave some out: one for each entry with news."""


def has_news(entry: ReportEntry) -> bool:
    """Tell whether an entry failed, or its output moved."""
    drift = entry.drift
    return entry.has_failed or (drift is not None and has_output_moved(drift))


def build_overview(run: RunResult, *, verbose: bool = False) -> Overview:
    """Return the overview of a run. With `verbose`, no row with news is left out."""
    entries = sorted(list_entries(run), key=rank_worst_first)
    news = [entry for entry in entries if has_news(entry)]
    is_small = len(entries) <= SMALL_RUN
    if not news:
        overall = "" if is_small else _describe_quiet_run(entries)
        return Overview(overall, [], [])

    if is_small:
        quiet = [entry for entry in entries if not has_news(entry)]
        rows = [build_row(entry) for entry in news + quiet]
    else:
        rows = _pick_rows(news, None if verbose else _MOST_ROWS)
    findings = _list_location(entries)
    if not is_small:
        findings += _list_unchanged(entries, verbose)
    overall = _describe_overall(run.overall, entries) if run.overall else ""
    return Overview(overall, rows, findings)


def build_page_overview(entries: Sequence[ReportEntry], overall: Overall | None) -> Overview:
    """Return the overview for a page, which has more room, and a card for what has no news."""
    entries = sorted(entries, key=rank_worst_first)
    news = [entry for entry in entries if has_news(entry)]
    if not news:
        return Overview(_describe_quiet_run(entries), [], [])
    text = _describe_overall(overall, entries) if overall else ""
    findings = _list_location(entries) + _list_unchanged(entries, verbose=False)
    all_rows = _pick_rows(news, None)
    if len(news) <= _ROWS_OF_A_SCREEN:
        return Overview(text, all_rows, findings)
    return Overview(text, _pick_rows(news, _MOST_ROWS_OF_PAGE), findings, all_rows)


def _list_location(entries: Sequence[ReportEntry]) -> list[tuple[str, str]]:
    """Return the finding of where the change lies, if it has bounds."""
    # With one variable, its own row and account tell where it moved.
    if len(entries) == 1:
        return []
    variables = [entry.variable for entry in entries if entry.variable]
    # Values that are gone are a change too, and may lie anywhere.
    if any(has_missing_points(variable) for variable in variables):
        return []
    drifts = [variable.drift for variable in variables if variable.drift]
    moves = [drift.moved for drift in drifts if has_output_moved(drift)]
    all_have_baselines = all(entry.drift or entry.status == "empty" for entry in entries)
    is_all_compared = all_have_baselines and not any(map(has_new_points, variables))
    location = locate_change(moves, is_all_compared=is_all_compared)
    return [("The change lies", location)] if location else []


def _describe_overall(overall: Overall, entries: Sequence[ReportEntry]) -> str:
    """Say how all the variables changed together, and which of them that does not count."""
    drifts = []
    has_hidden_change = False
    left_out: Counter[str] = Counter()
    for entry in entries:
        variable = entry.variable
        if variable is None or entry.status == "empty":
            continue
        if entry.check.is_expected_failure:
            left_out["under xfail"] += 1
        elif variable.drift is None:
            left_out["not set against a baseline"] += 1
        else:
            drifts.append(variable.drift)
            differs = has_output_moved(variable.drift) or has_missing_points(variable)
            if differs and not has_changed(variable.drift):
                has_hidden_change = True

    total = plural(overall.worse + overall.better + overall.unchanged, "variable")
    verb = "is" if overall.worse == 1 else "are"
    unchanged = "unchanged in MSD" if has_hidden_change else "unchanged"
    text = (
        f"Overall {percent(overall.change)}: of {total}, {overall.worse} {verb} worse, "
        f"{overall.better} better and {overall.unchanged} {unchanged}."
    )
    # Beside rows that are larger, an overall change that was capped would look like a slip.
    if any(is_capped(drift) for drift in drifts):
        text += " A change counts as tenfold at most."
    if left_out:
        parts = [f"{count} {reason}" for reason, count in left_out.items()]
        text += f" That leaves out {' and '.join(parts)}."
    return text


def _describe_quiet_run(entries: Sequence[ReportEntry]) -> str:
    unchanged = sum(1 for entry in entries if entry.drift)
    if len(entries) < 2:
        return f"Overall {percent(0)}: the output is unchanged." if unchanged else ""
    if unchanged == len(entries):
        return f"Overall {percent(0)}: all {len(entries)} variables are unchanged."
    if any(entry.status == "scored" for entry in entries):
        return ""
    unmeasured = sum(1 for entry in entries if entry.status == "empty")
    text = f"All {len(entries)} variables pass"
    if unmeasured:
        text = f"{len(entries) - unmeasured} variables pass, and {unmeasured} had no measurement"
    if unchanged:
        text += f"; of those with a baseline ({unchanged}), none has changed"
    return f"{text}."


def _classify_news(entry: ReportEntry) -> str:
    """Return the kind of an entry's row, which is a key of _MOST_ROWS."""
    if entry.variable is None:
        return "error"
    drift = entry.drift
    change = weigh_change(drift) if drift and has_changed(drift) else 0
    if change > 0:
        return "worse"
    if entry.has_failed:
        return "failed"
    return "better" if change < 0 else "moved"


def _pick_rows(
    news: Sequence[ReportEntry], most_rows: Mapping[str, int] | None
) -> list[OverviewRow]:
    """Return the first rows of each kind, and a count of the rest.

    Args:
        news: The entries that failed or moved, with the worst first.
        most_rows: How many to show of each kind. None shows all.
    """
    kinds: dict[str, list[ReportEntry]] = {kind: [] for kind in _MOST_ROWS}
    for entry in news:
        kinds[_classify_news(entry)].append(entry)
    kinds["better"].reverse()

    rows = []
    # What fails the run goes above rises that are within their limits.
    for kind in sorted(kinds, key=lambda kind: not any(each.fails_run for each in kinds[kind])):
        entries = kinds[kind]
        most = most_rows[kind] if most_rows else len(entries)
        # A count of one would take the line that its row needs.
        if len(entries) == most + 1:
            most = len(entries)
        rows += [build_row(entry) for entry in entries[:most]]
        if entries[most:]:
            rows.append(OverviewRow("", "", "", _count_omitted(kind, entries[most:])))
    return rows


def _count_omitted(kind: str, entries: Sequence[ReportEntry]) -> str:
    text = f"... and {len(entries)} more"
    if kind == "error":
        return f"{text} that could not be checked"
    if kind == "moved":
        return f"{text} that moved, with no real change in MSD"
    if kind == "better":
        return f"{text} that are better"

    failed = [entry.variable for entry in entries if entry.variable and entry.has_failed]
    grounds: Counter[str] = Counter()
    for variable in failed:
        grounds.update(list_grounds(variable, variable.failures))
    if len(grounds) == 1:
        tally = f" on {next(iter(grounds))}"
    else:
        tally = ": " + listing(f"{count} on {ground}" for ground, count in grounds.most_common())
    if kind == "failed":
        return f"{text} that fail{tally}"
    if not failed:
        return f"{text} that are worse"
    if len(failed) == len(entries):
        return f"{text} that are worse, and fail{tally}"
    verb = "fails" if len(failed) == 1 else "fail"
    return f"{text} that are worse, of which {len(failed)} {verb}{tally}"


def build_row(entry: ReportEntry) -> OverviewRow:
    """Return the one line that stands for an entry."""
    variable = entry.variable
    status = _mark_status(entry)
    if variable is None:
        return OverviewRow(status, entry.name, "", "could not be checked", entry)
    if entry.status == "empty":
        return OverviewRow(status, entry.name, "", "not measured", entry)
    change = ""
    if variable.drift:
        share = variable.drift.change
        change = percent(share) if math.isfinite(share) else "from 0"
    return OverviewRow(status, entry.name, change, _describe_briefly(variable), entry)


def _mark_status(entry: ReportEntry) -> str:
    if entry.status in _MARKS:
        return _MARKS[entry.status]
    return "pass" if entry.check.gated else ""


def _describe_briefly(variable: VariableResult) -> str:
    """Say what the change of MSD does not: other faults, and how the output moved."""
    drift = variable.drift
    summary = summarise_change(drift)
    failures = variable.failures
    if has_total_drifted(variable):
        failures = [failure for failure in failures if failure.rule != "drift"]

    contrary = describe_contrary_groups(variable)
    parts = [contrary] if contrary else []
    if failures and not summary and failures[0].rule != "no_baseline":
        parts.append(headline(failures[0]))
        failures = [failure for failure in failures if failure.rule != failures[0].rule]
    grounds = list_grounds(variable, failures)
    if len(grounds) > 1:
        # The rules' own words would leave no room for the summary.
        parts.append(f"fails on {listing(grounds, _MOST_RULES)}")
    elif failures:
        parts.append(name_fault(variable, failures[0]))
    if summary:
        parts.append(summary)
    elif drift and grounds == ["new points"] and not has_output_moved(drift):
        parts.append("the old ones are unchanged")
    if parts:
        return "; ".join(parts)
    if not variable.statistics:
        return ""
    if drift is None:
        rmsd = number(variable.statistics["rmsd"])
        return f"RMSD {with_unit(rmsd, variable.scored_unit)}"
    return "moved" if has_output_moved(drift) else "unchanged"


def _list_unchanged(entries: Sequence[ReportEntry], verbose: bool) -> list[tuple[str, str]]:
    """Name the checks in which nothing moved, and then what stayed in the others, worst first."""

    def list_names(names: Sequence[str], most: int) -> str:
        return listing(shorten_apart(names, _LONGEST_NAME), len(names) if verbose else most)

    by_check: dict[str, list[ReportEntry]] = {}
    for entry in entries:
        by_check.setdefault(entry.title, []).append(entry)
    whole = []
    partly = []
    cases = shorten_apart(list(by_check), _LONGEST_NAME)
    for case, (title, own) in zip(cases, by_check.items(), strict=True):
        names = [each.variable.name for each in own if each.variable and _is_unchanged(each)]
        others = [each.variable.name for each in own if each.variable and has_news(each)]
        # 'All but' would pass over a variable of which nothing is known.
        is_all_known = len(names) + len(others) == len(own)
        if len(names) == len(own):
            whole.append(title)
        elif is_all_known and len(others) <= _MOST_VARIABLES < len(names):
            partly.append(f"all but {list_names(others, _MOST_VARIABLES)} in {case}")
        elif names:
            partly.append(f"{list_names(names, _MOST_VARIABLES)} in {case}")

    parts = [f"all of {list_names(sorted(whole), _MOST_CASES)}"] if whole else []
    shown = partly if verbose else partly[:_MOST_PARTLY_CHANGED]
    parts += shown
    if len(shown) < len(partly):
        parts.append(f"some in {plural(len(partly) - len(shown), 'more case')}")
    if not parts:
        return []
    return [("Unchanged:", f"{'; '.join(parts)}.")]


def _is_unchanged(entry: ReportEntry) -> bool:
    return entry.drift is not None and not has_news(entry)


def format_overview(overview: Overview) -> list[str]:
    """Return an overview as lines for a terminal."""
    lines = wrap(overview.overall) if overview.overall else []
    rows = overview.rows
    if any(row.change for row in rows):
        rows = [OverviewRow("", " ", "MSD", "output"), *rows]
    lines += format_rows(rows)
    for label, text in overview.findings:
        lines += wrap(f"{label} {text}")
    return lines


def format_rows(rows: Iterable[OverviewRow], most: int = 2) -> list[str]:
    """Line up rows in columns. A long text goes on below itself, for `most` lines in all."""
    rows = list(rows)
    named = [row for row in rows if row.name]
    if not named:
        return []
    names = shorten_apart([row.name for row in named], _LONGEST_NAME)
    # The bar keeps the padding of an empty last column.
    cells = [[row.status, name, row.change, "|"] for row, name in zip(named, names, strict=True)]
    if not any(row.change for row in named):
        cells = [[status, name, bar] for status, name, _, bar in cells]
    leads = (line.removesuffix("|") for line in table(cells, align="<<"))
    indent = " " * (max(len(row.status) for row in named) + 2)
    lines = []
    for row in rows:
        lines += wrap(row.text, next(leads) if row.name else indent, most)
    return lines
