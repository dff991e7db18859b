"""Blocks of rows as one table, to which a format adds the columns that its file implies."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.readers.cells import BadCell, Raw, objects
from pytest_msd.readers.column import Column, Conventions
from pytest_msd.readers.files import File
from pytest_msd.readers.simulators.lines import Block, Lines
from pytest_msd.readers.tables import ArrayTable
from pytest_msd.table import Array, Labels, Table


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
            seen: Counter[str] = Counter()
            for position, name in enumerate(block.names):
                if name:
                    self._sources.setdefault((name, seen[name]), []).append((block, position))
                    seen[name] += 1
        self._columns: dict[tuple[str, int], Callable[[], Raw]] = {
            key: partial(self.cells, *key) for key in self._sources
        }

    def __contains__(self, name: str) -> bool:
        return (name, 0) in self._columns

    @property
    def names(self) -> list[str]:
        """The columns so far."""
        return [name for name, _ in self._columns]

    def cells(self, name: str, copy: int = 0) -> list[str]:
        """Return one of the file's own columns as text."""
        starts, ends = np.zeros((2, len(self.rows)), np.intp)
        for block, position in self._sources[name, copy]:
            whole = len(block.rows) == len(self.rows)
            at = slice(None) if whole else self.rows.searchsorted(block.rows)
            starts[at], ends[at] = block.spans(position)
        cells = self._lines.cells(starts, ends)
        return [cell.strip().strip('"') for cell in cells] if '"' in "".join(cells) else cells

    def values(self, name: str) -> Array:
        """Return one of the file's own columns as numbers, or as dates if it spells them out."""
        options = self._file.options
        conventions = Conventions(options.missing, self._codes, decimal=options.decimal)
        try:
            return Column("", conventions, list).numbers(self.cells(name))
        except BadCell as bad:
            raise self._fault(name, bad) from None

    def numbers(self, name: str) -> Array:
        """Return one of the file's own columns, which must hold numbers."""
        if (values := self.values(name)).dtype.kind == "M":
            problem = "it holds dates where its format has numbers. Correct them."
            raise self._fault(name, BadCell(int(np.isnat(values).argmin()), problem))
        return values

    def put(self, name: str, fetch: Callable[[], Raw]) -> None:
        """Add or replace a column, which is computed on request and may raise BadCell."""
        self._columns[name, 0] = fetch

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
        names, columns = self.names, list(self._columns.values())

        def fetch(position: int) -> Raw:
            try:
                return columns[position]()
            except BadCell as bad:
                raise self._fault(names[position], bad) from None

        file, size = self._file, len(self.rows)
        return ArrayTable(
            file.origin,
            format,
            names,
            file.options,
            size,
            fetch,
            self._place,
            codes=self._codes,
            **facts,
        )

    def _place(self, row: int) -> str:
        return self._lines.place(self.rows[row])

    def _fault(self, name: str, bad: BadCell) -> InputError:
        return InputError(f"{self._place(bad.row)}: column {name!r}: {bad.problem}")
