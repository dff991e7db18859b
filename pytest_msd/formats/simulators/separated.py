"""Tables with a delimiter, whose header can change part of the way down."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.row_kinds import RowKind, RowShape, classify_row
from pytest_msd.formats.simulators.lines import CellSpans, RowBlock, TextLines, find_rows_under
from pytest_msd.tables.table import Array, Mask

_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?]) *[,;\t]")
"""The start of a row whose first cell is '#N/A' or '#REF!', and which is no comment."""
_MOST_NUMBERS_IN_TITLE = 2
_ANY_SHAPE = RowShape(width=2, starts_with_label=False)


class SeparatedCells:
    """The cells of every line, by where its delimiters are."""

    def __init__(self, lines: TextLines, delimiter: str) -> None:
        self._lines = lines
        self._delimiter = delimiter
        # One more lies beyond the text, so that every cell has a delimiter somewhere after it.
        self._delimiters = np.append(_find_delimiters(lines, delimiter), len(lines.text))
        bounds = self._delimiters.searchsorted(np.append(lines.starts, len(lines.text)))
        self._first_delimiter = bounds[:-1]
        """For each line, an index into the delimiters."""
        self._cell_counts = np.diff(bounds) + 1

    def find_filled_lines(self) -> Mask:
        """Tell which lines are headers or rows, and not gaps, comments or the notes at the end."""
        lines = self._lines
        first_letters = lines.first_letters
        is_filled: Mask = first_letters != ord("#")
        for line in np.flatnonzero(~is_filled).tolist():
            is_filled[line] = bool(_SPREADSHEET_ERROR.match(lines[line]))
        starts_empty = (first_letters <= ord(" ")) | (first_letters == ord(self._delimiter))
        for line in np.flatnonzero(starts_empty).tolist():
            is_filled[line] = bool(lines[line].strip(f" \t\x1a{self._delimiter}"))

        # These formats have no row of one cell, so only such lines need to be classed.
        has_one_cell = self._cell_counts == 1
        last_row = np.flatnonzero(is_filled & ~has_one_cell).max(initial=0)
        for line in np.flatnonzero(is_filled & has_one_cell).tolist():
            kind = classify_row([lines[line]], _ANY_SHAPE)
            is_filled[line] = kind is RowKind.DATA or (kind is RowKind.NOTE and line < last_row)
        return is_filled

    def read_names(self, line: int) -> list[str]:
        """Return the names in a header."""
        header = self._lines[line].rstrip(f' \t"{self._delimiter}')
        return [name.strip().strip('"') for name in header.split(self._delimiter)]

    def group_rows(
        self, headers: Sequence[int], rows: Array, may_end_early: bool = False
    ) -> list[RowBlock]:
        """Put each row under the header above it. Headers that are alike make one block.

        Args:
            headers: The lines that hold names.
            rows: The other lines that are filled.
            may_end_early: Whether a row may leave out its last cells, if they are empty.
        """
        self._refuse_headless_rows(rows[rows < headers[0]])
        sections: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for header, end in pairwise([*headers, len(self._lines)]):
            sections[self._lines[header]].append((header, end))
        blocks = []
        for bounds in sections.values():
            alike_headers, ends = zip(*bounds, strict=True)
            names = self.read_names(alike_headers[0])
            own_rows = find_rows_under(alike_headers, ends, rows)
            self._refuse_wrong_widths(own_rows, len(names), may_end_early)
            blocks.append(RowBlock(names, own_rows, partial(self._locate_column, own_rows)))
        return blocks

    def _refuse_headless_rows(self, lines_above: Array) -> None:
        for line in lines_above.tolist():
            numbers = [cell for cell in self.read_names(line) if cell[:1].isdigit()]
            if len(numbers) > _MOST_NUMBERS_IN_TITLE:
                raise InputError(
                    f"{self._lines.place(line)}: this row has no header above it. Add one."
                )

    def _refuse_wrong_widths(self, rows: Array, width: int, may_end_early: bool) -> None:
        lines = self._lines
        counts = self._cell_counts[rows]
        is_bad = counts < width
        if may_end_early:
            # Only a lone cell, or a row in which the file stops, is then suspect.
            last = len(lines) - 1
            is_bad &= (counts == 1) | ((rows == last) & lines.lacks_line_end(last))
        is_long = counts > width
        if is_long.any():
            long_rows = rows[is_long]
            starts = self._delimiters[self._first_delimiter[long_rows] + width - 1]
            surplus = lines.cut_cells(CellSpans(starts, lines.ends[long_rows]))
            is_bad[is_long] = [bool(text.strip(f" \t{self._delimiter}")) for text in surplus]
        if is_bad.any():
            first = is_bad.argmax()
            raise lines.describe_miscount(rows[first], counts[first], width)

    def _locate_column(self, rows: Array, column: int) -> CellSpans:
        line_ends = self._lines.ends[rows]
        following = self._first_delimiter[rows] + column
        ends = np.minimum(self._delimiters.take(following, mode="clip"), line_ends)
        if column == 0:
            return CellSpans(self._lines.starts[rows], ends)
        starts = self._delimiters.take(following - 1, mode="clip") + 1
        return CellSpans(np.minimum(starts, line_ends), ends)


def _find_delimiters(lines: TextLines, delimiter: str) -> Array:
    """Return the position of each delimiter, but for those that a spreadsheet has quoted."""
    positions = lines.find_letter(delimiter)
    if delimiter == "\t" or '"' not in lines.text:
        return positions
    quotes = lines.find_letter('"')
    line_starts = lines.starts[lines.ends.searchsorted(positions)]
    quotes_before = quotes.searchsorted(positions) - quotes.searchsorted(line_starts)
    unquoted: Array = positions[quotes_before % 2 == 0]
    return unquoted
