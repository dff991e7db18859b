"""The report as a pull-request comment or a job summary.

All of the user's text goes in code spans and fenced blocks. Anywhere else GitHub would turn parts
of it into links, mentions, formulas and emoji, whatever was escaped.
"""

import re
from collections.abc import Iterable, Sequence

from pytest_msd.report.digest import WORDS, Entry, entries, unit_of, verdict
from pytest_msd.report.failure import explain_variable
from pytest_msd.results import RunResult
from pytest_msd.text import number, percent, shorten

LIMIT = 60_000
"""Bytes. GitHub takes 65,536 characters in a comment; the rest is left for a workflow to add to."""
_MARKS = {"passed": "\N{WHITE HEAVY CHECK MARK} ", "failed": "\N{CROSS MARK} "}
_HEADER = (
    "| Variable | Status | n | RMSD | MSD change | SB | SDSD | LCS |\n"
    "|---|---|--:|--:|--:|--:|--:|--:|"
)


class _Page:
    """Blocks of text that stop short of the limit, and count what they leave out."""

    def __init__(self) -> None:
        self.blocks: list[str] = []
        self.room = LIMIT - 1000  # The margin holds headings, folds and counts.

    def take(self, pieces: Iterable[str], share: float) -> list[str]:
        """Return the first pieces, as many as fit in a share of the room that is left."""
        taken, floor = [], self.room * (1 - share)
        for piece in pieces:
            size = len(piece.encode()) + 2
            if self.room - size < floor:
                break
            self.room -= size
            taken.append(piece)
        return taken

    def table(self, found: Sequence[Entry], share: float) -> None:
        """Add a row for each entry that fits."""
        rows = self.take(map(_row, found), share)
        self.blocks.append("\n".join([_HEADER, *rows]))
        self.count(len(found) - len(rows))

    def count(self, left_out: int) -> None:
        """Say how many did not fit."""
        if left_out:
            self.blocks.append(f"And {left_out:,} more, which the HTML and JSON reports have.")


def render_markdown(run: RunResult) -> str:
    """Return the verdict, the failures and, folded, the rest, in at most LIMIT bytes."""
    found = entries(run)
    word, summary = verdict(run, found)
    page = _Page()
    page.blocks += [f"## {_MARKS.get(word, '')}Model accuracy: {word}", summary]
    errors = page.take(map(_fenced, run.errors), 0.2)
    page.blocks += errors
    page.count(len(run.errors) - len(errors))
    if failures := [entry for entry in found if entry.bad]:
        explained = page.take(map(_failure, failures), 0.6)
        page.blocks += ["### Failures", *explained]
        if len(explained) < len(failures):
            page.table(failures[len(explained) :], 0.8)
    for title, statuses, share in (
        ("Accepted as worse", ("accepted",), 0.5),
        ("Improved", ("improved",), 0.5),
        ("Passed", ("tolerated", "passed", "empty"), 1),
        ("Outputs", ("scored",), 1),
    ):
        if part := [entry for entry in found if entry.status in statuses]:
            page.blocks.append(f"<details><summary>{title} ({len(part):,})</summary>")
            page.table(part, share)
            page.blocks.append("</details>")
    return "\n\n".join(page.blocks) + "\n"


def _failure(entry: Entry) -> str:
    if entry.variable and entry.variable.failures:
        text = explain_variable(entry.check, entry.variable)
    else:
        text = entry.check.error or "The check failed."
    return f"#### {_code(entry.name)}\n\n{_fenced(text)}"


def _row(entry: Entry) -> str:
    cells = [_code(entry.name), WORDS[entry.status], *[""] * 6]
    if (variable := entry.variable) and (score := variable.statistics):
        drift, unit = variable.drift, unit_of(variable, "rmsd")
        if drift and drift.reason:
            cells[1] += f": {_code(drift.reason, 300)}"
        if drift and drift.measurements:
            cells[1] += "; measurements changed"
        cells[2:] = [
            f"{score['n']:,.0f}",
            f"{number(score['rmsd'], 3)} {_code(unit) if unit else ''}".strip(),
            percent(drift.change) if drift else "",
            *(
                f"{score[c] / score['msd']:.0%}" if score["msd"] else ""
                for c in ("sb", "sdsd", "lcs")
            ),
        ]
    # In a table, a bar ends the cell even inside a code span.
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _code(text: str, most: int = 120) -> str:
    text = shorten(text, most)
    ticks, gap = _fence(text, 1), " " * ("`" in text)
    return f"{ticks}{gap}{text}{gap}{ticks}"


def _fenced(text: str) -> str:
    lines = [shorten(line, 300) for line in text.rstrip().split("\n")]
    body = "\n".join(lines if len(lines) <= 30 else [*lines[:29], "..."])
    fence = _fence(body, 3)
    return f"{fence}text\n{body}\n{fence}"


def _fence(text: str, least: int) -> str:
    """Return more backticks than the text has in a row, so that it cannot end its own quotation."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
