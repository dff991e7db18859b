"""Blocks of rows as one table, to which a format adds the columns that its file implies."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.simulators.lines import Block, Lines, Spans
from pytest_msd.formats.simulators.parsing import parse_column
from pytest_msd.tables.cells import BadCell, Raw, objects
from pytest_msd.tables.column import Column, Conventions
from pytest_msd.tables.files import File
from pytest_msd.tables.source import Piece, Role, SourceTable
from pytest_msd.tables.table import Array, Labels, Table


class Stack:
    """Every row of every block, in the file's order. A row is empty under names not its own."""

    def __init__(
        self, file: File, lines: Lines, blocks: Sequence[Block], codes: Sequence[str]
    ) -> None:
        self._file, self._lines, self._codes = file, lines, tuple(codes)
        self.rows = np.sort(np.concatenate([block.rows for block in blocks]))
        if not len(self.rows):
            raise InputError(f"{file.origin} has a header but no rows. Check what wrote it.")
        # A name that a header repeats makes two columns, and the table has users choose.
        self._sources: dict[tuple[str, int], list[tuple[Block, int]]] = {}
        for block in blocks:
            seen: dict[str, int] = {}
            for position, name in enumerate(block.names):
                if name:
                    seen[name] = copy = seen.get(name, -1) + 1
                    self._sources.setdefault((name, copy), []).append((block, position))
        self._columns: dict[tuple[str, int], Callable[[], Raw]] = {
            key: partial(self.cells, *key) for key in self._sources
        }
        self._untouched = set(self._sources)

    def __contains__(self, name: str) -> bool:
        return (name, 0) in self._columns

    @property
    def names(self) -> list[str]:
        """The columns so far."""
        return [name for name, _ in self._columns]

    def cells(self, name: str, copy: int = 0) -> list[str]:
        """Return one of the file's own columns as text."""
        return _unquoted(self._lines.joined(*self._spans(name, copy)))

    def values(self, name: str) -> Array:
        """Return one of the file's own columns as numbers, or as dates if it spells them out."""
        options = self._file.options
        conventions = Conventions(options.missing, self._codes, decimal=options.decimal)
        try:
            return Column("", conventions, list).numbers(self.parsed(name, 0))
        except BadCell as bad:
            raise self._fault(name, bad) from None

    def numbers(self, name: str) -> Array:
        """Return one of the file's own columns, which must hold numbers."""
        if (values := self.values(name)).dtype.kind == "M":
            problem = "it holds dates where its format has numbers. Correct them."
            raise self._fault(name, BadCell(int(np.isnat(values).argmin()), problem))
        return values

    def require_whole(self) -> None:
        """Refuse output that stops inside its last row, whose last number may have lost digits."""
        lines, rows = self._lines, self.rows[-4:].tolist()
        if lines.closed or rows[-1] != len(lines.starts) - 1:
            return
        # Output has rows of one width, or else a last field of one width.
        texts = [lines[row].rstrip() for row in rows]
        *above, last = (len(text.rpartition(";")[2]) for text in texts)
        if len(above) == 3 and len(set(above)) == 1 and last < above[0]:
            raise InputError(
                f"{lines.place(rows[-1])}: the file is cut short. Run the simulator again. If the "
                "row is whole, end it with a line break."
            )

    def put(self, name: str, fetch: Callable[[], Raw]) -> None:
        """Add or replace a column, which is computed on request and may raise BadCell."""
        self._columns[name, 0] = fetch
        self._untouched.discard((name, 0))

    def put_constant(self, name: str, value: str) -> None:
        """Add a column with one value, unless the file has one of that name."""
        if name.casefold() not in map(str.casefold, self.names):
            self.put(name, lambda: Labels(np.zeros(len(self.rows), np.intp), objects([value])))

    def alias(self, name: str, *sources: str) -> None:
        """Offer the first of these columns that exists under a second name, if that is free."""
        for source in sources:
            if source in self:
                self._columns.setdefault((name, 0), self._columns[source, 0])

    def table(self, format: str, **facts: Any) -> Table:
        """Return the finished table. The keywords are those of SourceTable."""
        keys, file = list(self._columns), self._file

        def fetch(position: int, as_numbers: bool) -> Raw:
            key = keys[position]
            try:
                if as_numbers and key in self._untouched:
                    return self.parsed(*key)
                return self._columns[key]()
            except BadCell as bad:
                raise self._fault(key[0], bad) from None

        facts["codes"] = self._codes
        return _StackTable(file, format, self.names, self._lines, self.rows, fetch, **facts)

    def _spans(self, name: str, copy: int) -> Spans:
        sources = self._sources[name, copy]
        if len(sources[0][0].rows) == len(self.rows):
            return sources[0][0].spans(sources[0][1])
        starts, ends = np.zeros((2, len(self.rows)), np.intp)
        for block, position in sources:
            at = self.rows.searchsorted(block.rows)
            starts[at], ends[at] = block.spans(position)
        return starts, ends

    def parsed(self, name: str, copy: int = 0) -> Array | list[str]:
        """Return one of the file's own columns as values if that is quick, and else as text."""
        options, (starts, ends) = self._file.options, self._spans(name, copy)
        text, values = self._lines.joined(starts, ends), None
        # A stated way of writing dates or decimals applies to the text.
        if not options.date_format and options.decimal != ",":
            missing = self._codes + options.missing
            values = parse_column(text, len(starts), (ends - starts).max(), missing)
        return _unquoted(text) if values is None else values

    def _fault(self, name: str, bad: BadCell) -> InputError:
        place = self._lines.place(self.rows[bad.row])
        return InputError(f"{place}: column {name!r}: {bad.problem}")


class _StackTable(SourceTable):
    def __init__(
        self,
        file: File,
        format: str,
        names: Sequence[str],
        lines: Lines,
        rows: Array,
        fetch: Callable[[int, bool], Raw],
        **facts: Any,
    ) -> None:
        super().__init__(file.origin, format, names, file.options, **facts)
        self._lines, self._rows, self._fetch = lines, rows, fetch

    def pieces(self, roles: Mapping[int, Collection[Role]]) -> Iterable[Piece]:
        columns = {at: self._fetch(at, set(own) == {"numbers"}) for at, own in roles.items()}
        return [(len(self._rows), columns)]

    def place(self, row: int) -> str:
        return self._lines.place(self._rows[row])


def _unquoted(text: str) -> list[str]:
    cells = text.split("\n")
    return [cell.strip().strip('"') for cell in cells] if '"' in text else cells
