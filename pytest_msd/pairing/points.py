"""The distinct keys of the measurements, in order, and a quick way to find one."""

from collections.abc import Sequence

import numpy as np

from pytest_msd.pairing.labels import key_at, take
from pytest_msd.pairing.matching import find
from pytest_msd.table import Array, Codes, Labels, distinct


class Points:
    """The combinations of some ordered columns, none of whose cells is empty.

    Each row's codes are the digits of one number. Where those would grow sparse, the leading ones
    are renumbered first, so that a lookup table usually serves in place of a search.
    """

    def __init__(self, columns: dict[str, Labels], rows: int) -> None:
        self._roomy = 8 * rows + 1024
        self._steps: list[tuple[int, _Lookup | None]] = []
        numbers: Codes = np.zeros(rows, np.intp)
        span, dense = 1, True
        for labels in columns.values():
            base, lookup = len(labels.values), None
            if span * base > self._roomy and not dense:
                numbers, lookup = self._renumbered(numbers, span)
                span = len(lookup.known)
            self._steps.append((base, lookup))
            numbers, dense = (
                (labels.codes, True) if span == 1 else (numbers * base + labels.codes, False)
            )
            span *= base
        self._last = None
        if not dense:
            numbers, self._last = self._renumbered(numbers, span)
        self.of_row: Codes = numbers
        self.size = len(self._last.known) if self._last else span
        self.example = np.empty(self.size, np.intp)
        """One row of each point."""
        self.example[numbers] = np.arange(rows)
        self.keys = {name: take(labels, self.example) for name, labels in columns.items()}

    def locate(self, columns: Sequence[Codes], rows: int) -> Codes:
        """Return the point of each row of another table, given as codes of ours, or -1."""
        if not columns:
            return np.zeros(rows, np.intp)
        numbers = columns[0]
        for (base, lookup), codes in zip(self._steps[1:], columns[1:], strict=True):
            numbers = lookup.codes(numbers) if lookup else numbers
            numbers = np.where((numbers | codes) < 0, -1, numbers * base + codes)
        return self._last.codes(numbers) if self._last else numbers

    def key(self, point: int) -> str:
        """Name a point."""
        return key_at(self.keys, point)

    def _renumbered(self, numbers: Codes, span: int) -> tuple[Codes, "_Lookup"]:
        codes, known = distinct(numbers)
        return codes, _Lookup(known, span, span <= self._roomy)


class _Lookup:
    """The position of each of some sorted numbers below `span`, and -1 for any other."""

    def __init__(self, known: Array, span: int, tabled: bool) -> None:
        self.known, self._table = known, None
        if tabled:
            self._table = np.full(span + 1, -1, np.int32 if span < 2**31 else np.intp)
            self._table[known] = np.arange(len(known))

    def codes(self, numbers: Codes) -> Codes:
        return (
            find(self.known, numbers)
            if self._table is None
            else self._table[numbers].astype(np.intp)
        )
