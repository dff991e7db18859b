"""Text that is too large to split in Python.

pyarrow splits each block in which every line is plainly one row. Any other block goes to
`read_rows`, as a small file does, so a file means the same at any size.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from pytest_msd.formats.row_kinds import COMMENT_SIGNS, RowKind, classify_row
from pytest_msd.formats.text.blocks import BLOCK_BYTES, LineBlock, read_blocks
from pytest_msd.formats.text.layout import TextLayout
from pytest_msd.formats.text.rows import (
    LINES_FOR_WIDTH,
    MAX_LINE,
    compile_odd_line,
    read_rows,
    stops_short,
)
from pytest_msd.formats.text.splitting import ALIGNED, split_delimited
from pytest_msd.tables.arrow import join_chunks, take_coded_text, take_days, take_times, take_values
from pytest_msd.tables.cells import Raw, take_column
from pytest_msd.tables.column import Column, Role
from pytest_msd.tables.conventions import AS_TEXT, Shortcuts
from pytest_msd.tables.decoding import decode_text, tidy_text
from pytest_msd.tables.files import File
from pytest_msd.tables.source import RawPiece, SourceTable, TableTraits, WantedCells
from pytest_msd.tables.table import Array
from pytest_msd.tables.threads import map_in_threads
from pytest_msd.tables.times.parsing import parse_iso_dates

_CODED_TEXT = pa.dictionary(pa.int32(), pa.string())
_NEWLINE = ord("\n")
_SPACE = ord(" ")
_QUOTE = ord('"')


class _SplitBlock(NamedTuple):
    """What pyarrow has made of a block."""

    line_count: int
    columns: dict[int, Raw]
    unsplit: LineBlock | None = None
    """The block itself, if it is left for `read_rows`."""


class StreamedTable(SourceTable):
    """The rows of a text file, a block at a time.

    Args:
        file: The file.
        layout: How its lines are split.
        format: The name of its format.
        traits: What that format knows about it.
    """

    def __init__(self, file: File, layout: TextLayout, format: str, traits: TableTraits) -> None:
        traits = traits._replace(streamed=True)
        super().__init__(file.origin, format, layout.names, file.options, traits)
        self._file = file
        self._layout = layout
        self._splitter = _ArrowSplitter(layout)

    def is_large(self) -> bool:
        return self._file.data is None

    def choose_shortcuts(self, column: Column, role: Role, position: int) -> Shortcuts:
        return column.allow_shortcuts(role, take_column(self._layout.sample, position))

    def find_cells(self, wanted: WantedCells) -> Iterator[RawPiece]:
        is_empty = True
        for line_numbers, columns in self._read_rows(wanted):
            is_empty = False
            yield RawPiece(len(line_numbers), columns)
        if is_empty:
            yield RawPiece(0, {position: [] for position in wanted})

    def place(self, row: int) -> str:
        for line_numbers, _ in self._read_rows({}):
            if row < len(line_numbers):
                return f"{self.origin}:{line_numbers[row]}"
            row -= len(line_numbers)
        return self.origin

    def _read_rows(self, wanted: WantedCells) -> Iterator[tuple[Sequence[int], dict[int, Raw]]]:
        """Yield the line numbers and the columns of each block that has rows."""
        split = partial(self._splitter.split_block, wanted)
        blocks = read_blocks(self._file, self._layout.lines_above)
        has_several = self.is_large() or len(self._file.text) > 2 * BLOCK_BYTES
        results = map_in_threads(split, blocks) if has_several else map(split, blocks)
        first_line = self._layout.lines_above + 1
        for line_count, columns, unsplit in results:
            line_numbers: Sequence[int] = range(first_line, first_line + line_count)
            if unsplit is not None:
                text = tidy_text(decode_text(unsplit.content, self.origin))
                rows, line_numbers = read_rows(text, first_line, self._layout, unsplit.is_last)
                columns = {position: take_column(rows, position) for position in wanted}
            if line_numbers:
                yield line_numbers, columns
            first_line += line_count


class _ArrowSplitter:
    """Splits the blocks for which pyarrow gives the cells that `read_rows` would."""

    def __init__(self, layout: TextLayout) -> None:
        self._layout = layout
        self._is_aligned = layout.delimiter == ALIGNED
        self._series_of_times = _find_series_of_times(layout)
        self._days = _find_days(layout)
        self._header = layout.header_line.encode()
        self._odd_line = re.compile(compile_odd_line(layout.delimiter).pattern.encode())
        delimiter = layout.delimiter.encode()
        self._spaced_quote = re.compile(rb'(?m)(?:^|%b) +"' % re.escape(delimiter))
        self._may_start_odd_line = np.zeros(256, bool)
        """For each byte."""
        first_letters = delimiter + b' \t\r\n"' + "".join(COMMENT_SIGNS).encode()
        self._may_start_odd_line[list(first_letters)] = True

    def split_block(self, wanted: WantedCells, block: LineBlock) -> _SplitBlock:
        """Return the wanted columns, or the block as it is if it needs a closer look."""
        content = _squeeze_blanks(block.content) if self._is_aligned else block.content
        if not content.endswith(b"\n"):
            content += b"\n"
        ends = np.flatnonzero(np.frombuffer(content, np.uint8) == _NEWLINE)
        is_plain = self._has_only_rows(block.content, content, ends)
        if is_plain and (not block.is_last or self._ends_in_whole_row(block.content, content)):
            columns = self._read_columns(content, wanted, len(ends))
            if columns is not None:
                return _SplitBlock(len(ends), columns)
        return _SplitBlock(len(ends), {}, block)

    def _has_only_rows(self, original: bytes, content: bytes, ends: Array) -> bool:
        """Tell whether no line is odd, given the block before and after blanks were squeezed."""
        letters = np.frombuffer(content, np.uint8)
        starts = np.append(0, ends[:-1] + 1)
        lengths = ends - starts
        if b"\0" in content or lengths.max() > MAX_LINE:
            return False
        # Searching a block is slow, so each search comes after a quick look at each line.
        first_letters = letters.take(starts)
        if b'"' in content:
            if not self._are_quotes_plain(content):
                return False
            first_letters = letters.take(starts + (first_letters == _QUOTE))
        may_have_header = self._is_aligned or self._may_repeat_header(letters, ends, lengths)
        if may_have_header and self._header in original:
            return False
        if not self._may_start_odd_line.take(first_letters).any():
            return True
        return not self._odd_line.search(b"\n" + content)

    def _are_quotes_plain(self, content: bytes) -> bool:
        """Tell whether the last line closes its quotes, and no space comes before a quoted cell."""
        if self._is_aligned or _take_last_line(content).count(b'"') % 2 == 1:
            return False
        letters = np.frombuffer(content, np.uint8)
        has_space_before_quote = ((letters[:-1] == _SPACE) & (letters[1:] == _QUOTE)).any()
        return not (has_space_before_quote and self._spaced_quote.search(content))

    def _may_repeat_header(self, letters: Array, ends: Array, lengths: Array) -> bool:
        """Tell whether any line has the header's length and last letter, with or without a CR."""
        length = len(self._header)
        last_letters = np.append(ends[lengths == length] - 1, ends[lengths == length + 1] - 2)
        return bool((letters.take(last_letters) == self._header[-1]).any())

    def _ends_in_whole_row(self, original: bytes, content: bytes) -> bool:
        """Tell whether the file's last line is neither a note nor cut short."""
        if self._is_aligned and not original.endswith(b"\n"):
            last_lines = original.rsplit(b"\n", LINES_FOR_WIDTH)[-LINES_FOR_WIDTH:]
            if stops_short(last_lines):
                return False
        # Its signs and spaces are ASCII. A label that this garbles only sends it to `read_rows`.
        line = _take_last_line(content).decode("ascii", "replace").rstrip("\r\n")
        row = split_delimited([line], self._layout.delimiter).rows[0]
        return classify_row(row, self._layout.shape) is RowKind.DATA

    def _read_columns(
        self, content: bytes, wanted: WantedCells, line_count: int
    ) -> dict[int, Raw] | None:
        """Return the columns, unless pyarrow does not find one whole row on each line."""
        floats = {position for position, shortcuts in wanted.items() if shortcuts.floats}
        days = {position for position in self._days.intersection(wanted) if wanted[position].exact}
        table = self._parse(content, wanted, floats, days)
        if table is None and days:
            # A column that has other cells among its dates is likely to have more of them.
            self._days = set()
            table = self._parse(content, wanted, floats, set())
        if table is None and floats:
            floats = set()
            table = self._parse(content, wanted, floats, set())
        if table is None or table.num_rows != line_count:
            return None
        columns: dict[int, Raw] = {}
        for position, shortcuts in wanted.items():
            array = join_chunks(table.column(str(position)))
            if position in floats:
                columns[position] = take_values(array)
            elif array.type == pa.date32():
                columns[position] = take_days(array)
            elif array.type == _CODED_TEXT:
                columns[position] = take_coded_text(array, shortcuts)
            else:
                columns[position] = take_times(array, shortcuts)
        return columns

    def _parse(self, content: bytes, wanted: WantedCells, floats: set[int], days: set[int]) -> Any:
        """Return an Arrow table whose columns are named by position, or None if that fails."""
        layout = self._layout
        types = {at: pa.float64() if at in floats else _CODED_TEXT for at in wanted}
        for position in self._series_of_times.intersection(wanted) - floats:
            types[position] = pa.string()
        types.update(dict.fromkeys(days - floats, pa.date32()))
        if not types:
            types[0] = pa.binary()  # Asked for no column, pyarrow would convert all of them.
        # All columns of a file have the same mark and the same blanks.
        shortcuts = wanted[min(floats)] if floats else AS_TEXT
        blanks = shortcuts.blanks
        width = len(layout.names)
        if layout.sample and len(layout.sample[0]) > width and not self._is_aligned:
            # The rows end in cells that are under no name. As nulls, these must all be empty.
            width = len(layout.sample[0])
            types.update(dict.fromkeys(range(len(layout.names), width), pa.null()))
            blanks = ("",)
        try:
            return csv.read_csv(
                pa.BufferReader(content),
                csv.ReadOptions(
                    use_threads=False,
                    block_size=len(content) + 1,
                    column_names=list(map(str, range(width))),
                ),
                csv.ParseOptions(delimiter=layout.delimiter),
                csv.ConvertOptions(
                    column_types={str(position): kind for position, kind in types.items()},
                    include_columns=list(map(str, types)),
                    null_values=list(blanks),
                    decimal_point=shortcuts.mark,
                ),
                # The default pool keeps about 16 MB more, and is no faster here.
                memory_pool=pa.system_memory_pool(),
            )
        except pa.ArrowInvalid:
            return None


def _find_series_of_times(layout: TextLayout) -> set[int]:
    """Return the columns that start with distinct times of day, which are not worth coding."""
    found = set()
    for position, first in enumerate(layout.sample[0] if layout.sample else ()):
        if ":" in first:
            cells = take_column(layout.sample, position)
            if len(set(cells)) == len(cells) and parse_iso_dates(cells) is not None:
                found.add(position)
    return found


def _find_days(layout: TextLayout) -> set[int]:
    """Return the columns that start with ISO dates, without a time of day."""
    found = set()
    for position, first in enumerate(layout.sample[0] if layout.sample else ()):
        if len(first) == len("2001-01-01") and parse_iso_dates([first]) is not None:
            found.add(position)
    return found


def _take_last_line(content: bytes) -> bytes:
    return content[content.rfind(b"\n", 0, -1) + 1 :]


def _squeeze_blanks(content: bytes) -> bytes:
    """Leave one space between the words of each line, and none around them."""
    if b"\t" in content or b"\r" in content:
        content = content.replace(b"\t", b" ").replace(b"\r\n", b"\n")
    letters = np.frombuffer(content, np.uint8)
    is_space = letters == _SPACE
    # A space is spare at the start of the block, and after a space or a line end.
    is_spare = is_space.copy()
    is_spare[1:] &= is_space[:-1] | (letters[:-1] == _NEWLINE)
    letters = letters[~is_spare]
    is_trailing = letters == _SPACE
    is_trailing[:-1] &= letters[1:] == _NEWLINE
    if is_trailing.any():
        letters = letters[~is_trailing]
    return bytes(letters.data)
