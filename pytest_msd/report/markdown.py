"""The report as a pull-request comment or a job summary.

All of the user's text goes in code spans and fenced blocks. Anywhere else GitHub would turn parts
of it into links, mentions, formulas and emoji, whatever was escaped.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from pytest_msd.errors import listing
from pytest_msd.report import digest
from pytest_msd.report.digest import ReportEntry, Status
from pytest_msd.report.failure import explain_pass, explain_variable, list_moved_passes
from pytest_msd.report.overview import Overview, OverviewRow, build_overview
from pytest_msd.report.ranking import explain_ranking, list_ranking_cells
from pytest_msd.results import RunResult, Statistics, VariableResult
from pytest_msd.text import COMPONENTS, format_share, number, percent, shorten

MOST_BYTES = 60_000
"""GitHub takes 65,536 characters in a comment; the rest is left for a workflow to add to."""
_RESERVED_BYTES = 1000
"""For the headings, folds and counts, which are added without being measured."""
_BLOCK_SEPARATOR = "\n\n"
_MOST_BLOCK_LINES = 30
_LONGEST_LINE = 300
_LONGEST_NAME = 120
_MOST_TESTS = 5
_VERDICT_MARKS = {"passed": "\N{WHITE HEAVY CHECK MARK} ", "failed": "\N{CROSS MARK} "}
_SCORE_COLUMNS = ("n", "RMSD", "MSD change", "SB", "SDSD", "LCS")
_TABLE_HEADER = (
    f"| Variable | Status | {' | '.join(_SCORE_COLUMNS)} |\n|---|---|{'--:|' * len(_SCORE_COLUMNS)}"
)
_OVERVIEW_HEADER = "| | Variable | MSD | Output |\n|---|---|--:|---|"


class _Fold(NamedTuple):
    """A table that stays folded until it is clicked."""

    title: str
    statuses: tuple[Status, ...]
    share: float
    """How much of the room that is left it may take."""


_FOLDS = (
    _Fold("Expected failures", ("xfail",), share=0.5),
    _Fold("Accepted as worse", ("accepted",), share=0.5),
    _Fold("Improved", ("improved",), share=0.5),
    _Fold("Passed", ("tolerated", "passed", "empty"), share=1),
    _Fold("Outputs", ("scored",), share=1),
)


class _Comment:
    """Blocks of Markdown that stop short of GitHub's limit, and count what they leave out."""

    def __init__(self) -> None:
        self.blocks: list[str] = []
        self._room = MOST_BYTES - _RESERVED_BYTES

    def add_overview(self, overview: Overview) -> None:
        """Add the overall change, its table, and where the change lies."""
        if overview.overall:
            self.blocks.append(overview.overall)
        rows = self._take_what_fits((_format_overview_row(row) for row in overview.rows), share=0.2)
        if rows:
            self.blocks.append("\n".join([_OVERVIEW_HEADER, *rows]))
        self._count_omitted(len(overview.rows) - len(rows))
        findings = [
            f"{label} {_quote_inline(text, _LONGEST_LINE)}" for label, text in overview.findings
        ]
        self.blocks += self._take_what_fits(findings, share=0.1)

    def add_remarks(self, remarks: Sequence[str]) -> None:
        """Add the errors and notes of the run as a whole."""
        shown = self._take_what_fits((_quote_block(remark) for remark in remarks), share=0.2)
        self.blocks += shown
        self._count_omitted(len(remarks) - len(shown))

    def add_failed_tests(self, tests_by_message: Mapping[str, Sequence[str]]) -> None:
        """Add the name and the message of each test that failed outside any check."""
        blocks = (_explain_tests(tests, message) for message, tests in tests_by_message.items())
        shown = self._take_what_fits(blocks, share=0.4)
        self.blocks += ["### Tests that failed outside any check", *shown]
        self._count_omitted(len(tests_by_message) - len(shown))

    def add_rankings(self, rankings: Mapping[str, Mapping[str, Statistics]]) -> None:
        """Add a table of the models of each variable."""
        tables = (_format_ranking(name, models) for name, models in rankings.items())
        shown = self._take_what_fits(tables, share=0.6)
        self.blocks += shown
        self._count_omitted(len(rankings) - len(shown))

    def add_failures(self, failures: Sequence[ReportEntry]) -> None:
        """Explain the first failures, and list the others in a table."""
        explained = self._take_what_fits((_explain_entry(entry) for entry in failures), share=0.6)
        self.blocks += ["### Failures", *explained]
        unexplained = failures[len(explained) :]
        if unexplained:
            self._add_table(unexplained, share=0.8)

    def add_accounts(self, passes: Sequence[ReportEntry]) -> None:
        """Add, folded, how the outputs of some passing variables moved."""
        accounts = self._take_what_fits(
            (_quote_block(explain_pass(entry)) for entry in passes), share=0.4
        )
        self.blocks.append(f"<details><summary>Moved, and passed ({len(passes):,})</summary>")
        self.blocks += accounts
        self._count_omitted(len(passes) - len(accounts))
        self.blocks.append("</details>")

    def add_fold(self, fold: _Fold, entries: Sequence[ReportEntry]) -> None:
        """Add a folded table of entries."""
        self.blocks.append(f"<details><summary>{fold.title} ({len(entries):,})</summary>")
        self._add_table(entries, fold.share)
        self.blocks.append("</details>")

    def _add_table(self, entries: Sequence[ReportEntry], share: float) -> None:
        rows = self._take_what_fits((_format_row(entry) for entry in entries), share)
        self.blocks.append("\n".join([_TABLE_HEADER, *rows]))
        self._count_omitted(len(entries) - len(rows))

    def _take_what_fits(self, pieces: Iterable[str], share: float) -> list[str]:
        """Return the first pieces, as many as fit in a share of the room that is left."""
        room_to_keep = self._room * (1 - share)
        taken = []
        for piece in pieces:
            size = len(piece.encode()) + len(_BLOCK_SEPARATOR)
            if self._room - size < room_to_keep:
                break
            self._room -= size
            taken.append(piece)
        return taken

    def _count_omitted(self, count: int) -> None:
        if count:
            self.blocks.append(f"And {count:,} more, which the HTML and JSON reports have.")


def render_markdown(run: RunResult) -> str:
    """Return the verdict, the overview, the failures and, folded, the rest, within MOST_BYTES."""
    entries = digest.list_entries(run)
    verdict = digest.name_verdict(run, entries)
    comment = _Comment()
    comment.blocks.append(f"## {_VERDICT_MARKS.get(verdict, '')}Model accuracy: {verdict}")
    names = [_quote_inline(name) for name in (run.title, run.label) if name]
    if names:
        comment.blocks.append(", version ".join(names) if run.title else f"Version {names[0]}")
    comment.blocks.append(digest.summarise_run(run, entries))
    comment.add_overview(build_overview(run))
    comment.add_remarks([*run.errors, *run.notes])
    if run.failed_tests:
        comment.add_failed_tests(digest.group_failed_tests(run))
    comment.add_rankings(run.models)
    failures = [entry for entry in entries if entry.fails_run]
    if failures:
        comment.add_failures(failures)
    moved = list_moved_passes(entries)
    if moved:
        comment.add_accounts(moved)
    for fold in _FOLDS:
        folded = [entry for entry in entries if entry.status in fold.statuses]
        if folded:
            comment.add_fold(fold, folded)
    return _BLOCK_SEPARATOR.join(comment.blocks) + "\n"


def _explain_entry(entry: ReportEntry) -> str:
    if entry.variable and entry.variable.failures:
        text = explain_variable(entry.check, entry.variable)
    else:
        text = entry.check.error or "The check failed."
    return f"#### {_quote_inline(entry.name)}\n\n{_quote_block(text)}"


def _explain_tests(tests: Sequence[str], message: str) -> str:
    names = _quote_inline(listing(tests, _MOST_TESTS), _MOST_TESTS * _LONGEST_LINE)
    return f"{names}\n\n{_quote_block(message)}"


def _format_ranking(variable: str, models: Mapping[str, Statistics]) -> str:
    header, *rows = list_ranking_cells(models)
    lines = [_join_cells(header), f"|---|{'--:|' * (len(header) - 1)}"]
    lines += [_join_cells([_quote_inline(name), *cells]) for name, *cells in rows]
    heading = f"### Models of {_quote_inline(variable)}"
    return _BLOCK_SEPARATOR.join([heading, "\n".join(lines), explain_ranking(models)])


def _format_row(entry: ReportEntry) -> str:
    status = digest.STATUS_WORDS[entry.status]
    if entry.variable and entry.variable.statistics:
        status += _qualify_status(entry.variable)
        scores = _format_scores(entry.variable)
    else:
        scores = [""] * len(_SCORE_COLUMNS)
    return _join_cells([_quote_inline(entry.name), status, *scores])


def _format_overview_row(row: OverviewRow) -> str:
    if not row.name:
        return _join_cells(["", "", "", _quote_inline(row.text)])
    text = _quote_inline(row.text, _LONGEST_LINE)
    return _join_cells([row.status, _quote_inline(row.name), row.change, text])


def _join_cells(cells: Sequence[str]) -> str:
    # In a table, a bar ends the cell even inside a code span.
    escaped = [cell.replace("|", "\\|") for cell in cells]
    return f"| {' | '.join(escaped)} |"


def _qualify_status(variable: VariableResult) -> str:
    """Return what a reader must know beside the status: a reason, and what the scores are of."""
    drift = variable.drift
    text = ""
    if drift and drift.reason:
        text += f": {_quote_inline(drift.reason, _LONGEST_LINE)}"
    if drift and drift.measurements:
        text += "; measurements changed"
    if variable.calibration:
        text += "; scores of the validation points"
        if drift:
            text += ", change of all"
    return text


def _format_scores(variable: VariableResult) -> list[str]:
    statistics = variable.statistics
    rmsd = number(statistics["rmsd"], 3)
    unit = digest.format_unit(variable, "rmsd")
    if unit:
        rmsd += f" {_quote_inline(unit)}"
    change = percent(variable.drift.change) if variable.drift else ""
    shares = [format_share(statistics, component) for component in COMPONENTS]
    return [f"{statistics['n']:,.0f}", rmsd, change, *shares]


def _quote_inline(text: str, width: int = _LONGEST_NAME) -> str:
    text = shorten(text, width)
    fence = _choose_fence(text, least=1)
    # A backtick at either end of the text would otherwise become part of the fence.
    if "`" in text:
        text = f" {text} "
    return fence + text + fence


def _quote_block(text: str) -> str:
    lines = [shorten(line, _LONGEST_LINE) for line in text.rstrip().split("\n")]
    if len(lines) > _MOST_BLOCK_LINES:
        lines = [*lines[: _MOST_BLOCK_LINES - 1], "..."]
    body = "\n".join(lines)
    fence = _choose_fence(body, least=3)
    return f"{fence}text\n{body}\n{fence}"


def _choose_fence(text: str, least: int) -> str:
    """Return more backticks than the text has in a row, so that it cannot end its own quotation."""
    longest = max((len(backticks) for backticks in re.findall("`+", text)), default=0)
    return "`" * max(least, longest + 1)
