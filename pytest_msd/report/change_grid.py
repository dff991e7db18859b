"""The grids of the page: variables by site or group, with the change in MSD of each."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pytest_msd.report.account import has_output_moved
from pytest_msd.report.digest import (
    ReportEntry,
    list_drift_groups,
    measure_group_change,
    rank_worst_first,
)
from pytest_msd.report.overview import SMALL_RUN, has_news
from pytest_msd.results import GroupResult
from pytest_msd.text import number_pair, percent

MOST_COLUMNS = 50
MOST_GRID_ROWS = 60
_MOST_CELLS = 6000
"""Of all the grids together."""
_MOST_GRIDS = 12
_STEPS = (1.05, 1.25, 2)
"""The factors between two MSDs at which a shade deepens, either way."""
# Orange and blue stay apart for the colour-blind, and all are light enough for black text.
_WORSE = ("#fdeedd", "#fbd3a8", "#f6a868", "#ec7d3c")
_BETTER = ("#e6f1f9", "#c2dff1", "#92c4e6", "#62a5d8")
_UNCHANGED = "#f1f2f3"
LEGEND = (
    *zip(_BETTER[::-1], ("halved", "-20%", "-5%", "less"), strict=True),
    (_UNCHANGED, "unchanged"),
    *zip(_WORSE, ("more", "+5%", "+25%", "doubled"), strict=True),
)
"""Each shade, with the change from which it applies."""


class GroupChange(NamedTuple):
    """One cell: how the MSD of one group of one variable has changed."""

    group: GroupResult
    change: float | None
    """As a share of the baseline's. None if the group has no baseline."""
    has_failed: bool

    @property
    def weight(self) -> tuple[bool, float]:
        """A key that is largest for a failure, and then for the largest change either way."""
        return self.has_failed, _measure_factor(self.change or 0.0)

    @property
    def colour(self) -> str:
        """Its shade."""
        if not self.change:
            return _UNCHANGED
        shades = _WORSE if self.change > 0 else _BETTER
        return shades[bisect_right(_STEPS, _measure_factor(self.change))]

    @property
    def sign(self) -> str:
        """What a narrow cell shows, so that it does not rest on colour alone."""
        if self.change is None:
            return "?"
        if self.change == 0:
            return ""
        return "+" if self.change > 0 else "-"

    @property
    def text(self) -> str:
        """The change in a few letters."""
        if self.change is None:
            return "n/a"
        if self.change == 0:
            return "0"
        if math.isinf(self.change):
            return "from 0"
        if self.change >= 999:
            return ">\N{MULTIPLICATION SIGN}999"
        if self.change >= 9:
            return f"\N{MULTIPLICATION SIGN}{1 + self.change:.0f}"
        if abs(self.change) < 0.01:
            return percent(self.change)
        return f"{self.change:+.0%}"

    @property
    def description(self) -> str:
        """The change in full, such as 'MSD +300%, 1 -> 4; n 12; fails'."""
        now = self.group.statistics
        text = "not set against a baseline"
        if self.change == 0:
            text = "MSD unchanged"
        elif self.change is not None and self.group.baseline:
            values = number_pair(self.group.baseline["msd"], now["msd"], 3)
            text = f"MSD {percent(self.change)}, {values}"
        text += f"; n {now['n']:,.0f}"
        return f"{text}; fails" if self.has_failed else text


class ChangeRow(NamedTuple):
    """One variable's cells in one grouping, by label."""

    entry: ReportEntry
    cells: dict[str, GroupChange]


class ChangeGrid(NamedTuple):
    """The variables that share some groups of one grouping."""

    grouping: str
    labels: list[str]
    rows: list[ChangeRow]
    note: str


def build_change_grids(entries: Sequence[ReportEntry]) -> tuple[list[ChangeGrid], int]:
    """Return the grids of a run with the worst variable's first, and how many had no room.

    A large run has rows only for the variables that failed or moved.
    """
    is_small = len(entries) <= SMALL_RUN
    by_grouping: dict[str, list[ChangeRow]] = {}
    for entry in sorted(entries, key=lambda entry: (not has_news(entry), rank_worst_first(entry))):
        if is_small or has_news(entry):
            for grouping, cells in _collect_cells(entry).items():
                by_grouping.setdefault(grouping, []).append(ChangeRow(entry, cells))

    blocks = []
    for grouping, rows in by_grouping.items():
        for block in _split_into_blocks(rows):
            if _has_pattern(block):
                blocks.append((grouping, block))
    blocks.sort(key=lambda pair: rank_worst_first(pair[1][0].entry))

    grids = []
    room = _MOST_CELLS
    for grouping, block in blocks[:_MOST_GRIDS]:
        grid = _build_grid(grouping, block)
        room -= len(grid.rows) * len(grid.labels)
        if room < 0:
            break
        grids.append(grid)
    return grids, len(blocks) - len(grids)


def _collect_cells(entry: ReportEntry) -> dict[str, dict[str, GroupChange]]:
    """Return an entry's cells by grouping, and then by label."""
    variable = entry.variable
    if variable is None or variable.drift is None:
        return {}
    failed = {failure.group for failure in variable.failures}
    has_moved = has_output_moved(variable.drift)
    cells: dict[str, dict[str, GroupChange]] = {}
    for group in list_drift_groups(variable):
        change = measure_group_change(group)
        # Where the fit is exact, rounding alone can multiply an MSD.
        if change and not has_moved:
            change = 0.0
        cell = GroupChange(group, change, group.label in failed)
        cells.setdefault(group.grouping, {})[group.label] = cell
    return cells


def _split_into_blocks(rows: Sequence[ChangeRow]) -> list[list[ChangeRow]]:
    """Keep apart the checks that share few groups, such as those of two crops' experiments."""
    labels_of_check: dict[str, dict[str, GroupChange]] = {}
    for row in rows:
        labels_of_check.setdefault(row.entry.title, {}).update(row.cells)

    # A block is named after its first check. Another joins it if it has half of that one's groups.
    block_of_label: dict[str, str] = {}
    block_of_check: dict[str, str] = {}
    for check, labels in sorted(labels_of_check.items(), key=lambda item: -len(item[1])):
        shared = Counter(block_of_label[label] for label in labels if label in block_of_label)
        block = max(shared, key=shared.__getitem__, default=check)
        if shared[block] < len(labels) / 2:
            block = check
        block_of_check[check] = block
        for label in labels:
            block_of_label.setdefault(label, block)

    blocks: dict[str, list[ChangeRow]] = {}
    for row in rows:
        blocks.setdefault(block_of_check[row.entry.title], []).append(row)
    return list(blocks.values())


def _has_pattern(rows: Sequence[ChangeRow]) -> bool:
    """Tell whether a grid would show more than the overview: a change, among several groups."""
    labels = {label for row in rows for label in row.cells}
    cells = (cell for row in rows for cell in row.cells.values())
    return len(labels) > 1 and any(cell.change or cell.has_failed for cell in cells)


def _build_grid(grouping: str, rows: Sequence[ChangeRow]) -> ChangeGrid:
    """Keep the first rows and, of many groups, those that failed or changed most."""
    shown = rows[:MOST_GRID_ROWS]
    weights: dict[str, tuple[bool, float]] = {}
    # The row with the most groups goes first, since it best shows their own order.
    for row in sorted(shown, key=lambda row: -len(row.cells)):
        for label, cell in row.cells.items():
            weights[label] = max(cell.weight, weights.get(label, cell.weight))
    kept = set(sorted(weights, key=weights.__getitem__, reverse=True)[:MOST_COLUMNS])
    labels = [label for label in weights if label in kept]

    notes = []
    if len(shown) < len(rows):
        notes.append(f"The worst {len(shown)} of {len(rows):,} variables.")
    if len(labels) < len(weights):
        notes.append(f"The {len(labels)} of {len(weights):,} groups that failed or changed most.")
    if any(row.entry.variable and row.entry.variable.calibration for row in shown):
        notes.append("Of all points, with those used for calibration.")
    kept_rows = [
        ChangeRow(row.entry, {label: row.cells[label] for label in labels if label in row.cells})
        for row in shown
    ]
    return ChangeGrid(grouping, labels, kept_rows, " ".join(notes))


def _measure_factor(change: float) -> float:
    """Return the larger of two MSDs over the smaller."""
    if change >= 0:
        return 1 + change
    return 1 / (1 + change) if change > -1 else math.inf
