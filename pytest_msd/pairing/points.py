"""The distinct keys of the measurements, in order, and a quick way to find one."""

from collections.abc import Sequence

import numpy as np

from pytest_msd.pairing.matching import find
from pytest_msd.tables.labels import key_at, take_rows
from pytest_msd.tables.table import Array, Codes, Labels


class Points:
    """The combinations of some ordered columns, none of whose cells is empty.

    Each row's codes are the digits of one number. Where those would grow sparse, the leading ones
    are renumbered first, so that a lookup table usually serves in place of a search.
    """

    def __init__(self, columns: dict[str, Labels], rows: int) -> None:
        roomy = 8 * rows + 1024
        self._steps: list[tuple[int, _Lookup | None]] = []
        numbers: Codes = np.zeros(rows, np.intp)
        span, dense = 1, True
        for labels in columns.values():
            base, lookup = len(labels.values), None
            if span * base > roomy and not dense:
                lookup = _Lookup(numbers, span, roomy)
                numbers, span = lookup.codes(numbers), lookup.size
            self._steps.append((base, lookup))
            numbers *= base
            numbers += labels.codes
            span, dense = span * base, span == 1
        self._last = None if dense else _Lookup(numbers, span, roomy)
        self.of_row = self._last.codes(numbers) if self._last else numbers
        self.size = self._last.size if self._last else span
        self.example = np.empty(self.size, np.intp)
        """One row of each point."""
        self.example[self.of_row] = np.arange(rows)
        self.keys = {name: take_rows(labels, self.example) for name, labels in columns.items()}

    def sort(self, replicate: Codes | None) -> tuple[Array, bool]:
        """Put the rows in the order of their points, and then of their replicates.

        Return each row's former place, and whether any two rows have the same of both.
        """
        rows, repeats = len(self.of_row), False
        if self.size == rows:
            order, self.of_row = self.example, np.arange(rows)
            self.example = self.of_row
            return order, repeats
        base = 1 if replicate is None else int(replicate.max()) + 1
        slots = self.of_row if replicate is None else self.of_row * base + replicate
        places = _Lookup(slots, self.size * base, 8 * rows + 1024)
        if repeats := places.size < rows:
            order = slots.argsort(kind="stable")
        else:
            order = np.empty(rows, np.intp)
            order[places.codes(slots)] = np.arange(rows)
        self.of_row = self.of_row[order]
        self.example[self.of_row] = np.arange(rows)
        return order, repeats

    def locate(self, columns: Sequence[Codes], rows: int) -> Codes:
        """Return the point of each row of another table, given as codes of ours, or -1."""
        if not columns:
            return np.zeros(rows, np.intp)
        numbers = columns[0]
        for (base, lookup), codes in zip(self._steps[1:], columns[1:], strict=True):
            numbers = lookup.codes(numbers) if lookup else numbers
            absent = (numbers | codes) < 0
            numbers = numbers * base + codes
            numbers[absent] = -1
        return self._last.codes(numbers) if self._last else numbers

    def key(self, point: int) -> str:
        """Name a point."""
        return key_at(self.keys, point)


class _Lookup:
    """The rank of each of some numbers below `span`, and -1 for any other."""

    def __init__(self, numbers: Codes, span: int, roomy: int) -> None:
        self._tabled = span <= roomy
        if not self._tabled:
            known = np.sort(numbers)
            self._array: Array = known[np.append(True, known[1:] != known[:-1])]
            self.size = len(self._array)
            return
        seen = np.zeros(span + 1, bool)
        seen[numbers] = True
        (known,) = seen.nonzero()
        self.size = len(known)
        self._array = np.empty(span + 1, np.min_scalar_type(-self.size))
        self._array.fill(-1)
        self._array[known] = np.arange(self.size, dtype=self._array.dtype)

    def codes(self, numbers: Codes) -> Codes:
        if self._tabled:
            return self._array.take(numbers).astype(np.intp)
        return find(self._array, numbers)
