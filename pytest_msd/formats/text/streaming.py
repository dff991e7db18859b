"""Text that is too large to split in Python.

pyarrow parses each block of lines. A block that is not simply one row a line goes to the splitter
of small files instead, so a file means the same at any size.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from pytest_msd.errors import InputError
from pytest_msd.formats.text.blocks import blocks_of, threaded
from pytest_msd.formats.text.layout import ALIGNED, Layout
from pytest_msd.formats.text.splitting import MAX_LINE, odd_line, split, stops_short
from pytest_msd.tables.arrow import raw_of_text, values_of
from pytest_msd.tables.cells import Raw, cells_at
from pytest_msd.tables.date_column import is_named_as_date
from pytest_msd.tables.files import File, tidy
from pytest_msd.tables.numbers import MISSING, is_number
from pytest_msd.tables.source import Piece, Role, SourceTable

_TEXT = pa.dictionary(pa.int32(), pa.string())
_NEWLINE, _SPACE, _QUOTE = b'\n "'


class _Parsed(NamedTuple):
    lines: int
    columns: dict[int, Raw] | bytes
    """The block itself, if it is left for the splitter."""


class StreamedTable(SourceTable):
    """The rows of a file with this layout. The keywords are those of SourceTable."""

    def __init__(self, file: File, layout: Layout, format: str, **facts: Any) -> None:
        super().__init__(file.origin, format, layout.names, file.options, **facts)
        self._file, self._layout = file, layout
        self.conventions = self.conventions._replace(
            usual_mark=layout.usual_mark, delimiter=layout.delimiter, streamed=True
        )
        self._odd_line = re.compile(odd_line(layout.delimiter).pattern.encode())
        self._spaced_quote = re.compile(rb'(?m)(?:^|%b) +"' % re.escape(layout.delimiter.encode()))
        self._odd_start = np.zeros(256, bool)
        self._odd_start[list(layout.delimiter.encode() + b' \t\r\n"#!%/`')] = True

    def is_large(self) -> bool:
        return self._file.data is None

    def pieces(self, roles: Mapping[int, Collection[Role]]) -> Iterator[Piece]:
        for lines, columns in self._rows(roles):
            yield len(lines), columns

    def place(self, row: int) -> str:
        for lines, _ in self._rows({}):
            if row < len(lines):
                return f"{self.origin}:{lines[row]}"
            row -= len(lines)
        return self.origin

    def _rows(
        self, roles: Mapping[int, Collection[Role]]
    ) -> Iterator[tuple[Sequence[int], dict[int, Raw]]]:
        """Yield each block's line numbers and columns."""
        types = {at: self._type(at, own) for at, own in roles.items()} or {0: pa.binary()}
        spelt = [at for at in roles if "text" in roles[at] or self.conventions.date_format]
        parse = partial(self._parse, types, spelt)
        first, found = self._layout.skipped + 1, False
        blocks = blocks_of(self._file, self._layout.skipped)
        for count, columns in (threaded if self.is_large() else map)(parse, blocks):
            lines: Sequence[int] = range(first, first + count)
            if isinstance(columns, bytes):
                rows, lines = split(self._decoded(columns, first), first, self._layout)
                columns = {at: cells_at(rows, at) for at in roles}
            if lines:
                found = True
                yield lines, columns
            first += count
        if not found:
            yield (), {at: [] for at in roles}

    def _type(self, position: int, roles: Collection[Role]) -> Any:
        """Choose floats for a column whose first cells are numbers that need no second look."""
        if set(roles) - {"numbers", "apparent"} or is_named_as_date(self._layout.names[position]):
            return _TEXT
        if self.conventions.point_in_doubt:
            return _TEXT
        sample = (row[position].strip() for row in self._layout.sample if position < len(row))
        absent = {*MISSING, *self.conventions.missing}
        cells = list(islice((cell for cell in sample if cell not in absent), 12))
        if "apparent" in roles and not any("." in cell or "," in cell for cell in cells):
            return _TEXT
        return pa.float64() if all(map(is_number, cells)) else _TEXT

    def _parse(self, types: Mapping[int, Any], spelt: Collection[int], block: bytes) -> _Parsed:
        aligned = self._layout.delimiter == ALIGNED
        plain = _squeezed(block) if aligned else block
        letters = np.frombuffer(plain, np.uint8)
        (ends,) = (letters == _NEWLINE).nonzero()
        count = len(ends) + (not block.endswith(b"\n"))
        if not self._is_regular(block, plain, letters, ends) or (aligned and b'"' in block):
            return _Parsed(count, block)
        if aligned and not block.endswith(b"\n") and stops_short(block.rsplit(b"\n", 11)[-11:]):
            return _Parsed(count, block)
        as_text = {at: _TEXT if kind == pa.float64() else kind for at, kind in types.items()}
        for attempt in (types, as_text) if as_text != types else (types,):
            try:
                table = self._read(plain, attempt)
            except pa.ArrowInvalid:
                continue
            if table.num_rows != count:
                break
            columns: dict[int, Raw] = {}
            for (at, kind), column in zip(attempt.items(), table.columns, strict=True):
                array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
                if kind == _TEXT:
                    columns[at] = raw_of_text(array, typed=at not in spelt)
                elif kind == pa.float64():
                    columns[at] = values_of(array)
            return _Parsed(count, columns)
        return _Parsed(count, block)

    def _is_regular(self, block: bytes, plain: bytes, letters: Any, ends: Any) -> bool:
        """Tell whether every line is a row that pyarrow and the splitter would read alike."""
        if not len(ends) or b"\0" in block:
            return False
        starts = np.append(0, ends[: -1 if block.endswith(b"\n") else None] + 1)
        lengths = ends - starts[: len(ends)]
        if starts[-1] >= len(letters) or lengths.max() > MAX_LINE:
            return False
        firsts = letters.take(starts)
        if b'"' in block:
            last = block[block.rfind(b"\n", 0, -1) + 1 :]
            if last.count(b'"') % 2:
                return False
            spaced = ((letters[:-1] == _SPACE) & (letters[1:] == _QUOTE)).any()
            if spaced and self._spaced_quote.search(block):
                return False
            firsts = letters.take(starts + (firsts == _QUOTE), mode="clip")
        # Only a line of the header's length, whose end is the header's too, can repeat it.
        header = self._layout.header.encode()
        tail = ends[(lengths >= len(header)) & (lengths <= len(header) + 1)]
        alike = letters.take(np.append(tail - 1, tail - 2)) == header[-1]
        if (plain is not block or alike.any() or not block.endswith(b"\n")) and header in block:
            return False
        odd = self._odd_start.take(firsts).any()
        return not (odd and self._odd_line.search(b"\n" + plain.removesuffix(b"\n") + b"\n"))

    def _read(self, block: bytes, types: Mapping[int, Any]) -> Any:
        conventions, layout = self.conventions, self._layout
        # A table whose rows all end in empty cells has more of them than it has names.
        spare = len(layout.sample[0]) - len(layout.names) if layout.sample else 0
        width = len(layout.names) + (0 if layout.delimiter == ALIGNED else max(spare, 0))
        extra = {at: pa.null() for at in range(len(layout.names), width)}
        asked = {str(at): kind for at, kind in {**types, **extra}.items()}
        table = csv.read_csv(
            pa.BufferReader(block),
            csv.ReadOptions(
                use_threads=False,
                block_size=len(block) + 1,
                column_names=list(map(str, range(width))),
            ),
            csv.ParseOptions(delimiter=layout.delimiter),
            csv.ConvertOptions(
                column_types=asked,
                include_columns=list(asked),
                null_values=[""] if extra else [*MISSING, *conventions.missing],
                decimal_point=conventions.decimal or conventions.usual_mark or ".",
            ),
            # The default pool keeps about 16 MB more, and is no faster here.
            memory_pool=pa.system_memory_pool(),
        )
        return table.select(list(range(len(types))))

    def _decoded(self, block: bytes, first: int) -> str:
        try:
            return tidy(block.decode())
        except UnicodeDecodeError as error:
            line = first + block.count(b"\n", 0, error.start)
            raise InputError(
                f"{self.origin}:{line}: the text is not UTF-8. In a file of this size, state the "
                "'encoding', such as cp1252."
            ) from None


def _squeezed(block: bytes) -> bytes:
    """Leave one space between the words of each line, and none around them."""
    if b"\t" in block or b"\r" in block:
        block = block.replace(b"\t", b" ").replace(b"\r\n", b"\n")
    letters = np.frombuffer(block, np.uint8)
    space = letters == _SPACE
    letters = letters[~(space & np.append(True, space[:-1] | (letters[:-1] == _NEWLINE)))]
    trailing = (letters == _SPACE) & np.append(letters[1:] == _NEWLINE, True)
    return bytes((letters[~trailing] if trailing.any() else letters).data)
