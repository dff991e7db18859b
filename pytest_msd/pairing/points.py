"""The distinct keys of the measurements, in order, and a quick way to find one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.pairing.matching import find_sorted
from pytest_msd.tables.labels import key_at, take_rows
from pytest_msd.tables.table import Array, Codes, Labels


class _Ranks:
    """The rank of each of some numbers among the distinct ones.

    Args:
        numbers: Whole numbers from 0 up to `span`, which they do not reach.
        span: Their bound. If it is small enough, a lookup table takes the place of a search.

    Attributes:
        size: How many distinct numbers there are.
    """

    def __init__(self, numbers: Codes, span: int) -> None:
        is_sparse = span > _largest_table(len(numbers))
        if _are_rising(numbers):
            distinct = numbers
        elif is_sparse:
            ordered = np.sort(numbers)
            distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
        else:
            occurs = np.zeros(span, bool)
            occurs[numbers] = True
            (distinct,) = occurs.nonzero()
        self.size = len(distinct)
        self._table: Array | None = None
        if is_sparse:
            self._distinct = distinct
            return
        # The narrowest type keeps more of the table in the cache. Its last place is for -1.
        self._table = np.full(span + 1, -1, np.min_scalar_type(-self.size))
        self._table[distinct] = np.arange(self.size, dtype=self._table.dtype)

    def look_up(self, numbers: Codes) -> Codes:
        """Return the rank of each number, or -1 if it is not one of ours."""
        if self._table is None:
            return find_sorted(self._distinct, numbers)
        return self._table.take(numbers).astype(np.intp)


def _are_rising(numbers: Codes) -> bool:
    return bool((numbers[1:] > numbers[:-1]).all())


def _largest_table(rows: int) -> int:
    """Return the length of the largest lookup table that is worth making for so many rows."""
    return 8 * rows + 1024


class _Digit(NamedTuple):
    """How one column's code is appended to the number of a row."""

    base: int
    renumbering: _Ranks | None
    """What the number so far is replaced by first, if anything."""


class Points:
    """The combinations of some ordered columns, none of whose cells is empty.

    Each row's codes are the digits of one number. Where those numbers would grow sparse, the
    leading digits are renumbered first, so that a lookup table usually serves in place of a search.

    Attributes:
        size: The number of points.
        of_row: Each row's point.
        example: One row of each point.
        keys: Each column, with a row for each point.
        is_in_order: Whether the rows are the points already, one each and in order.
    """

    def __init__(self, columns: dict[str, Labels], rows: int) -> None:
        self._digits: list[_Digit] = []
        numbers: Codes = np.zeros(rows, np.intp)
        span = 1
        has_gaps = False
        for labels in columns.values():
            base = len(labels.values)
            renumbering = None
            if has_gaps and span * base > _largest_table(rows):
                renumbering = _Ranks(numbers, span)
                numbers = renumbering.look_up(numbers)
                span = renumbering.size
            self._digits.append(_Digit(base, renumbering))
            numbers *= base
            numbers += labels.codes
            # Every code of one column occurs, but not every combination of two.
            has_gaps = span > 1
            span *= base

        self._ranks = _Ranks(numbers, span) if has_gaps else None
        self.size = self._ranks.size if self._ranks else span
        self.is_in_order = self.size == rows and _are_rising(numbers)
        if self.is_in_order:
            self.of_row: Codes = np.arange(rows)
            self.example: Codes = self.of_row
            self.keys = columns
            return
        self.of_row = self._ranks.look_up(numbers) if self._ranks else numbers
        self.example = np.empty(self.size, np.intp)
        self.example[self.of_row] = np.arange(rows)
        self.keys = {name: take_rows(labels, self.example) for name, labels in columns.items()}

    def sort(self, replicate: Codes | None) -> tuple[Array, bool]:
        """Put the rows in the order of their points, and then of their replicates.

        Returns:
            Each row's former place, and whether two rows have the same point and replicate.
        """
        rows = len(self.of_row)
        if self.is_in_order:
            return self.of_row, False
        if self.size == rows:
            order = self.example
            self.of_row = self.example = np.arange(rows)
            return order, False

        slots = self.of_row
        replicates = 1
        if replicate is not None:
            replicates = int(replicate.max()) + 1
            slots = self.of_row * replicates + replicate
        ranks = _Ranks(slots, self.size * replicates)
        has_repeats = ranks.size < rows
        if has_repeats:
            order = slots.argsort(kind="stable")
        else:
            # The rank of a slot that no other row shares is its row's new place.
            order = np.empty(rows, np.intp)
            order[ranks.look_up(slots)] = np.arange(rows)
        self.of_row = self.of_row[order]
        self.example[self.of_row] = np.arange(rows)
        return order, has_repeats

    def locate(self, columns: Sequence[Codes], rows: int) -> Codes:
        """Return the point of each row of another table, or -1.

        Args:
            columns: That table's keys as our codes, with -1 for a label that we lack.
            rows: The number of its rows.
        """
        if not columns:
            return np.zeros(rows, np.intp)
        numbers = columns[0]
        for digit, codes in zip(self._digits[1:], columns[1:], strict=True):
            if digit.renumbering:
                numbers = digit.renumbering.look_up(numbers)
            is_unknown = (numbers < 0) | (codes < 0)
            numbers = numbers * digit.base + codes
            numbers[is_unknown] = -1
        return self._ranks.look_up(numbers) if self._ranks else numbers

    def key(self, point: int) -> str:
        """Name a point."""
        return key_at(self.keys, point)
