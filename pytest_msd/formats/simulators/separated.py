"""Tables with a delimiter, whose header can change part of the way down."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.simulators.lines import Block, Lines, Spans, rows_under
from pytest_msd.tables.table import Array


class Separated:
    """The delimiters of every line."""

    def __init__(self, lines: Lines, delimiter: str) -> None:
        self._lines, self._delimiter = lines, delimiter
        marks = lines.find(delimiter)
        if delimiter != "\t" and '"' in lines.text:
            # A spreadsheet quotes a cell that holds the delimiter.
            quotes, starts = lines.find('"'), lines.starts[lines.ends.searchsorted(marks)]
            marks = marks[(quotes.searchsorted(marks) - quotes.searchsorted(starts)) % 2 == 0]
        self._marks = np.append(marks, len(lines.text))
        bounds = self._marks.searchsorted(np.append(lines.starts, len(lines.text)))
        self._first, self._count = bounds[:-1], np.diff(bounds) + 1

    def filled(self) -> Array:
        """Tell which lines hold more than blanks and delimiters, and are no `#` comment."""
        lines = self._lines
        lead = lines.letters[lines.starts]
        filled: Array = lead != ord("#")
        for row in ((lead <= ord(" ")) | (lead == ord(self._delimiter))).nonzero()[0].tolist():
            filled[row] = bool(lines[row].strip(f" \t\x1a{self._delimiter}"))
        return filled

    def names(self, row: int) -> list[str]:
        """Return the names in a header."""
        header = self._lines[row].rstrip(f' \t"{self._delimiter}')
        return [name.strip().strip('"') for name in header.split(self._delimiter)]

    def blocks(self, headers: Sequence[int], rows: Array, may_be_short: bool) -> list[Block]:
        """Put each row under the header above it."""
        for row in rows[rows < headers[0]].tolist():
            if sum(cell[:1].isdigit() for cell in self.names(row)) > 2:
                raise InputError(
                    f"{self._lines.place(row)}: this row has no header above it. Add one."
                )
        alike: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for header, end in zip(headers, [*headers[1:], len(self._count)], strict=True):
            alike[self._lines[header]].append((header, end))
        blocks = []
        for bounds in alike.values():
            starts, ends = zip(*bounds, strict=True)
            names, under = self.names(starts[0]), rows_under(starts, ends, rows)
            self._check(under, len(names), may_be_short)
            blocks.append(Block(names, under, self._spans(under)))
        return blocks

    def _check(self, rows: Array, size: int, may_be_short: bool) -> None:
        lines, count = self._lines, self._count[rows]
        bad = count < size
        if may_be_short:
            bad &= (rows == len(self._count) - 1) & (not lines.closed)
        if (long := count > size).any():
            rest = lines.cells(
                self._marks[self._first[rows[long]] + size - 1], lines.ends[rows[long]]
            )
            bad[long] = [bool(cell.strip(f" \t{self._delimiter}")) for cell in rest]
        if bad.any():
            raise lines.miscounted(rows[bad.argmax()], count[bad.argmax()], size)

    def _spans(self, rows: Array) -> Callable[[int], Spans]:
        def spans(column: int) -> Spans:
            at, ends = self._first[rows] + column, self._lines.ends[rows]
            before = self._marks.take(at - 1, mode="clip") + 1
            starts = np.minimum(before, ends) if column else self._lines.starts[rows]
            return starts, np.minimum(self._marks.take(at, mode="clip"), ends)

        return spans
