"""Blocks of rows as one table, to which a format adds the columns that its file implies."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.simulators.lines import CellSpans, RowBlock, TextLines
from pytest_msd.formats.simulators.parsing import parse_floats, parse_many_dates
from pytest_msd.tables.cells import BadCell, Raw, objects
from pytest_msd.tables.column import Column, Role
from pytest_msd.tables.conventions import AS_TEXT, Conventions, Shortcuts
from pytest_msd.tables.files import File
from pytest_msd.tables.source import RawPiece, SourceTable, TableTraits, TimingReader, WantedCells
from pytest_msd.tables.table import Array, Labels, Table

Respeller = Callable[[str], str]
"""Changes the text of a column, which has a cell on each line."""

_ROWS_FOR_WIDTH = 3


class _ColumnKey(NamedTuple):
    """A name that a header repeats makes two columns, and the table has users choose."""

    name: str
    copy: int = 0


_ColumnSource = _ColumnKey | Callable[[], Raw]
"""One of the file's own columns, or what computes a column."""


class BlockStack:
    """Every row of every block, in the file's order. A row is empty under names not its own.

    Args:
        file: The file.
        lines: Its text.
        blocks: Its rows, by their header.
        codes: The format's own codes for no value.
    """

    def __init__(
        self, file: File, lines: TextLines, blocks: Sequence[RowBlock], codes: tuple[str, ...]
    ) -> None:
        self.file = file
        self.lines = lines
        self.rows = np.sort(np.concatenate([block.rows for block in blocks]))
        """The line of each row."""
        if not len(self.rows):
            raise InputError(f"{file.origin} has a header but no rows. Check what wrote it.")
        self._codes = codes
        self._places = _index_columns(blocks)
        self._sources: dict[_ColumnKey, _ColumnSource] = {key: key for key in self._places}

    def __contains__(self, name: str) -> bool:
        return _ColumnKey(name) in self._sources

    @property
    def names(self) -> list[str]:
        """The columns so far."""
        return [key.name for key in self._sources]

    def read_cells(self, name: str, respell: Respeller = str) -> list[str]:
        """Return one of the file's own columns as text."""
        return _split_cells(respell(self._join_cells(_ColumnKey(name))))

    def read_values(self, name: str) -> Array:
        """Return one of the file's own columns as numbers, or as dates if it spells them out."""
        options = self.file.options
        # Without its name, a DATE of 2012366 stays a number for the format to interpret.
        column = Column("", Conventions(options.missing, self._codes, decimal=options.decimal))
        raw = self._read_raw(_ColumnKey(name), column.allow_shortcuts("numbers"))
        try:
            return column.as_numbers(raw)
        except BadCell as bad:
            raise self._explain(name, bad) from None

    def read_numbers(self, name: str) -> Array:
        """Return one of the file's own columns, which must hold numbers."""
        values = self.read_values(name)
        if values.dtype.kind == "M":
            problem = "it holds dates where its format has numbers. Correct them."
            raise self._explain(name, BadCell(np.isnat(values).argmin(), problem))
        return values

    def read_dates(self, name: str, respell: Respeller, day_first: bool | None = None) -> Array:
        """Return one of the file's own columns, in which a cell that is no date raises BadCell.

        Args:
            name: The column.
            respell: Mends the format's own way of writing dates.
            day_first: Whether 03/04/2012 has the day first, if the file says so.
        """
        options = self.file.options
        conventions = Conventions(
            options.missing, self._codes, date_format=options.date_format, day_first=day_first
        )
        column = Column("date", conventions)
        text = respell(self._join_cells(_ColumnKey(name)))
        dates = parse_many_dates(text, len(self.rows), column.allow_shortcuts("numbers"))
        return column.as_dates(_split_cells(text)) if dates is None else column.as_numbers(dates)

    def require_whole_last_row(self) -> None:
        """Refuse output that stops inside its last row, whose last number may have lost digits."""
        last_rows = self.rows[-_ROWS_FOR_WIDTH - 1 :].tolist()
        if not self.lines.lacks_line_end(last_rows[-1]):
            return
        # Output has rows of one width, or else a last field of one width.
        *above, last = (len(self.lines[row].rstrip().rpartition(";")[2]) for row in last_rows)
        if len(above) == _ROWS_FOR_WIDTH and len(set(above)) == 1 and last < above[0]:
            raise InputError(
                f"{self.lines.place(last_rows[-1])}: the file is cut short. Run the simulator "
                "again. If the row is whole, end it with a line break."
            )

    def set_column(self, name: str, compute: Callable[[], Raw]) -> None:
        """Add or replace a column, which is computed on request and may raise BadCell."""
        self._sources[_ColumnKey(name)] = compute

    def add_constant(self, name: str, value: str) -> None:
        """Add a column with one value, unless the file has one of that name."""
        if name.casefold() not in map(str.casefold, self.names):
            codes = np.zeros(len(self.rows), np.intp)
            self.set_column(name, lambda: Labels(codes, objects([value])))

    def add_alias(self, alias: str, *names: str) -> None:
        """Offer the first of these columns that exists under a second name, if that is free."""
        for name in names:
            if name in self and self.is_free(alias):
                self._sources[_ColumnKey(alias)] = self._sources[_ColumnKey(name)]

    def is_free(self, name: str) -> bool:
        """Tell whether no column has a name, either in the file or by the user's `rename`."""
        renamed = dict(self.file.options.rename)
        return name not in self and (name in renamed or name not in renamed.values())

    def make_table(
        self,
        format: str,
        units: Mapping[str, str] | None = None,
        timings: Mapping[str, TimingReader] | None = None,
    ) -> Table:
        """Return the finished table, given its format and the units and periods that it states."""
        keys = list(self._sources)

        def fetch(position: int, shortcuts: Shortcuts) -> Raw:
            source = self._sources[keys[position]]
            if isinstance(source, _ColumnKey):
                return self._read_raw(source, shortcuts)
            try:
                return source()
            except BadCell as bad:
                raise self._explain(keys[position].name, bad) from None

        traits = TableTraits(codes=self._codes, units=units or {}, timings=timings or {})
        return _StackTable(self, format, traits, fetch)

    def _read_raw(self, key: _ColumnKey, shortcuts: Shortcuts) -> Raw:
        text = self._join_cells(key)
        floats = parse_floats(text, len(self.rows), shortcuts)
        return _split_cells(text) if floats is None else floats

    def _join_cells(self, key: _ColumnKey) -> str:
        """Return a column's text, with a line for each row."""
        places = self._places[key]
        block, column = places[0]
        if len(block.rows) == len(self.rows):
            return self.lines.join_cells(block.locate_column(column))
        starts, ends = np.zeros((2, len(self.rows)), np.intp)
        for block, column in places:
            own_rows = self.rows.searchsorted(block.rows)
            starts[own_rows], ends[own_rows] = block.locate_column(column)
        return self.lines.join_cells(CellSpans(starts, ends))

    def _explain(self, name: str, bad: BadCell) -> InputError:
        return bad.explain(self.lines.place(self.rows[bad.row]), name, self.lines.origin)


class _StackTable(SourceTable):
    def __init__(
        self,
        stack: BlockStack,
        format: str,
        traits: TableTraits,
        fetch: Callable[[int, Shortcuts], Raw],
    ) -> None:
        super().__init__(stack.file.origin, format, stack.names, stack.file.options, traits)
        self._stack = stack
        self._fetch = fetch

    def choose_shortcuts(self, column: Column, role: Role, position: int) -> Shortcuts:
        return column.allow_shortcuts(role) if role == "numbers" else AS_TEXT

    def find_cells(self, wanted: WantedCells) -> Iterable[RawPiece]:
        columns = {at: self._fetch(at, shortcuts) for at, shortcuts in wanted.items()}
        return [RawPiece(len(self._stack.rows), columns)]

    def place(self, row: int) -> str:
        return self._stack.lines.place(self._stack.rows[row])


def _index_columns(blocks: Sequence[RowBlock]) -> dict[_ColumnKey, list[tuple[RowBlock, int]]]:
    """Return the blocks that have each named column, and its index in each."""
    places: dict[_ColumnKey, list[tuple[RowBlock, int]]] = {}
    for block in blocks:
        copies: dict[str, int] = {}
        for column, name in enumerate(block.names):
            if name:
                copy = copies.get(name, 0)
                places.setdefault(_ColumnKey(name, copy), []).append((block, column))
                copies[name] = copy + 1
    return places


def _split_cells(text: str) -> list[str]:
    cells = text.split("\n")
    return [cell.strip().strip('"') for cell in cells] if '"' in text else cells
