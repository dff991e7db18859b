"""The tables that formats return. A format finds the cells, and these pass them to a `Column`."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.tables.cells import BadCell, Raw
from pytest_msd.tables.column import Column, Role
from pytest_msd.tables.column_names import DerivedColumn, name_columns
from pytest_msd.tables.conventions import AS_TEXT, Conventions, Shortcuts
from pytest_msd.tables.numbers import infer_mark
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.piecewise import ColumnRequest, ConvertedPiece, PiecewiseTable
from pytest_msd.tables.table import Array, Labels
from pytest_msd.tables.times.clock import read_clock
from pytest_msd.tables.times.timing import Timing
from pytest_msd.text import format_cell

TimingReader = Callable[[Callable[[str], Array]], Timing | None]
"""Says what a column's times stand for. It may read columns as numbers, by the file's names."""
WantedCells = Mapping[int, Shortcuts]
"""The positions of the columns to find, and what a splitter may convert in each."""


class RawPiece(NamedTuple):
    """Some consecutive rows, as their source holds them."""

    size: int
    columns: Mapping[int, Raw]
    """By position."""


class TableTraits(NamedTuple):
    """What a format knows of a table, besides its names and its cells."""

    plain: bool = False
    """Whether it is of no particular program, and so gets a date from its parts and units from
    its names."""
    watched: bool = True
    """Whether a code such as -9999 that nobody listed is an error."""
    codes: tuple[str, ...] = ()
    """The format's own codes for no value."""
    units: Mapping[str, str] = {}
    """By the file's names."""
    derived: Mapping[str, DerivedColumn] = {}
    """The columns that the format adds."""
    timings: Mapping[str, TimingReader] = {}
    """By the file's names of the columns of times."""
    delimiter: str = ""
    usual_mark: str | None = None
    """The decimal mark that the first rows of a text file show."""
    streamed: bool = False
    """Whether it is text that is split a block at a time."""
    counts_from_1904: bool = False
    """Whether it is of a workbook whose day numbers start in 1904."""


PLAIN_FILE = TableTraits(plain=True)
IN_MEMORY = TableTraits(plain=True, watched=False)


class _ColumnPlan(NamedTuple):
    """How to get one requested column from the raw ones."""

    column: Column
    select: Callable[[Mapping[int, Raw]], Raw]
    """Picks or computes its cells from those of a piece."""


class SourceTable(PiecewiseTable):
    """A table over one source. A subclass says how to get its raw columns, and where a row is.

    Args:
        origin: What messages call the table.
        format: The name of its format.
        names: The name of each column, as the source has it.
        options: What the user has said about reading it.
        traits: What the format knows about it.
    """

    def __init__(
        self,
        origin: str,
        format: str,
        names: Sequence[str],
        options: ReadOptions,
        traits: TableTraits,
    ) -> None:
        super().__init__()
        self.origin = origin
        self.format = format
        self.plain = traits.plain
        self._naming = name_columns(origin, names, options.rename, traits.derived, traits.plain)
        self.names = tuple(self._naming.offered)
        self.derived = self._naming.derived
        renamed = self._naming.renamed
        stated = {renamed.get(name, name): unit for name, unit in traits.units.items() if unit}
        self.units = {**self._naming.units, **stated}
        self._timings = {renamed.get(name, name): read for name, read in traits.timings.items()}
        self.states_periods = bool(self._timings)
        self._marks: set[str] | None = None
        """The decimal marks of all columns, once one column has needed them."""
        self._conventions = Conventions(
            missing=options.missing,
            codes=traits.codes,
            watched=traits.watched and "none" not in options.missing,
            date_format=options.date_format,
            decimal=options.decimal,
            usual_mark=traits.usual_mark,
            delimiter=traits.delimiter,
            streamed=traits.streamed,
            counts_from_1904=traits.counts_from_1904,
        )

    @abstractmethod
    def find_cells(self, wanted: WantedCells) -> Iterable[RawPiece]:
        """Yield the columns at these positions, in at least one piece."""

    def list_date_parts(self) -> list[str]:
        naming = self._naming
        derived = [column for column in naming.offered.values() if not isinstance(column, int)]
        return [naming.renamed.get(name, name) for column in derived for name in column.sources]

    def find_timing(self, time: str, columns: Sequence[str]) -> Timing | None:
        def read_numbers(file_name: str) -> Array:
            name = self._naming.renamed.get(file_name, file_name)
            return self.read(numbers=[name]).numbers[name]

        return self._timings[time](read_numbers) if time in self._timings else None

    def choose_shortcuts(self, column: Column, role: Role, position: int) -> Shortcuts:
        """Say what may be converted while it is split. A table that can do so asks the column."""
        return AS_TEXT

    def adapt_cells(self, cells: Raw, position: int, role: Role) -> Raw:
        """Return a column's cells as they count in a role, which matters only to merged ones."""
        return cells

    def convert_pieces(self, requests: Sequence[ColumnRequest]) -> Iterator[ConvertedPiece]:
        wanted: dict[int, Shortcuts] = {}
        plans = {request: self._plan_column(request, wanted) for request in requests}
        start = 0
        for piece in self.find_cells(wanted):
            columns: dict[ColumnRequest, Any] = {}
            for request, plan in plans.items():
                try:
                    columns[request] = plan.column.convert(plan.select(piece.columns), request.role)
                except BadCell as bad:
                    place = self.place(start + bad.row)
                    raise bad.explain(place, request.name, self.origin) from None
                if plan.column.has_hour_24:
                    self.columns_with_hour_24 |= {request.name}
            yield ConvertedPiece(piece.size, columns)
            start += piece.size
        for request, plan in plans.items():
            try:
                plan.column.finish()
            except BadCell as bad:
                raise bad.explain(self.place(bad.row), request.name, self.origin) from None

    def _plan_column(self, request: ColumnRequest, wanted: dict[int, Shortcuts]) -> _ColumnPlan:
        """Work out how to get a column, and add the raw columns that it needs to `wanted`."""
        name = request.name
        if name in self._naming.repeated and request.role in ("labels", "numbers", "limits"):
            raise InputError(
                f"{self.origin} has more than one column called {name!r}. Choose one with "
                f"'rename', which knows the second as '{format_cell(name)} (2)'.",
                advised_key="rename",
                origin=self.origin,
            )
        source = self._naming.offered[name if name in self._naming.offered else self.require(name)]
        if isinstance(source, int):
            column = self._want_column(name, source, request.role, wanted)
            return _ColumnPlan(
                column, lambda raw: self.adapt_cells(raw[source], source, request.role)
            )

        positions = [self._naming.positions[part] for part in source.sources]
        # Without their names, parts such as a DATE of 2012366 stay numbers.
        parts = []
        for file_name, position in zip(source.sources, positions, strict=True):
            role: Role = "text" if file_name == source.clock else "date part"
            # Beside a clock is a whole date, and its name says that 20121231 is one.
            parts.append(
                self._want_column(file_name if source.clock else "", position, role, wanted)
            )

        column = Column(name, Conventions(missing=self._conventions.missing))

        def compute(raw: Mapping[int, Raw]) -> Raw:
            values = []
            for file_name, part, position in zip(source.sources, parts, positions, strict=True):
                if file_name == source.clock:
                    values.append(read_clock(part.as_text(raw[position])))
                else:
                    values.append(part.as_date_part(raw[position]))
                if file_name in (source.clock, source.hour) and (values[-1] == 24).any():
                    column.note_hour_24()
            return source.compute(*values)

        return _ColumnPlan(column, compute)

    def _want_column(
        self, name: str, position: int, role: Role, wanted: dict[int, Shortcuts]
    ) -> Column:
        """Return the reader of the cells at a position, and add that position to `wanted`."""
        column = Column(name, self._conventions, partial(self._survey, position), self._find_mark)
        shortcuts = self.choose_shortcuts(column, role, position)
        if position in wanted:
            shortcuts = shortcuts.narrow_to(wanted[position])
        wanted[position] = shortcuts
        return column

    def _find_mark(self) -> str | None:
        """Return the decimal mark that a text file shows anywhere, unless its columns disagree."""
        if self._marks is None:
            self._marks = set()
            positions = self._naming.positions.values() if self._conventions.delimiter else ()
            for piece in self.find_cells(dict.fromkeys(positions, AS_TEXT)):
                marks = (
                    infer_mark(dict.fromkeys(_take_text(raw))) for raw in piece.columns.values()
                )
                self._marks = set(filter(None, marks))
                if self._marks or not positions:
                    break
        return min(self._marks) if len(self._marks) == 1 else None

    def _survey(self, position: int) -> Iterator[Sequence[str]]:
        """Yield whatever is text in a column, batch by batch."""
        for piece in self.find_cells({position: AS_TEXT}):
            yield _take_text(piece.columns[position])


def _take_text(cells: Raw) -> Sequence[str]:
    """Return the cells if they are text, and else none."""
    if isinstance(cells, Labels):
        cells = cells.values
    if not isinstance(cells, np.ndarray):
        return cells
    return cells.tolist() if cells.dtype.kind == "O" else ()


class ArrayTable(SourceTable):
    """A table over whole columns of equal length. Most formats return one.

    The first arguments are those of `SourceTable`.

    Args:
        size: The number of rows.
        fetch: Returns the column at a position, as text cells or as an array.
        place: Names a row for a message, if 'row 3' is not how the user would find it.
    """

    def __init__(
        self,
        origin: str,
        format: str,
        names: Sequence[str],
        options: ReadOptions,
        traits: TableTraits,
        *,
        size: int,
        fetch: Callable[[int], Raw],
        place: Callable[[int], str] | None = None,
    ) -> None:
        super().__init__(origin, format, names, options, traits)
        self._rows = size
        self._fetch = fetch
        self._place = place

    def find_cells(self, wanted: WantedCells) -> Iterable[RawPiece]:
        return [RawPiece(self._rows, {position: self._fetch(position) for position in wanted})]

    def place(self, row: int) -> str:
        if self._place is None:
            return f"{self.origin}, row {row + 1}"
        return self._place(row)
