"""Sites, dates and other labels as callers pass them, turned into codes that count from 0."""

import sys
from typing import Any

import numpy as np

from pytest_msd.api.inputs import Pairs
from pytest_msd.errors import InputError
from pytest_msd.stats.cross_validation import Runs
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Array, Codes

_SLOT_BITS = 18
_BULK = 4096
"""From this many cells on, text is numbered by its bytes."""
_BLOCK = 1 << 14
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class LabelColumn:
    """An argument of labels. Pass `to_pair` to `paired` under its name, then ask for its codes.

    Text is paired as row numbers and numbered in bulk, since reading a million cells one by one
    would take longer than all the statistics of them.
    """

    def __init__(self, name: str, labels: Any) -> None:
        self.name, self.to_pair, self._text = name, labels, None
        pandas = sys.modules.get("pandas")
        if pandas is not None and isinstance(labels, pandas.Series) and labels.dtype.kind == "O":
            self._text, self._rows = labels, np.arange(len(labels))
            self.to_pair = pandas.Series(self._rows, labels.index, copy=False)

    def codes(self, pairs: Pairs) -> tuple[Codes, Array]:
        """Return each point's code, and the distinct labels in order."""
        return self._numbered(*self._shrunk(pairs))

    def runs(self, pairs: Pairs) -> tuple[Runs, Array]:
        """Do what `codes` does, for whole runs of one label where the rows are sorted by it."""
        labels, names = self._shrunk(pairs)
        head, starts = labels[:1024], None
        plain = type(labels) is np.ndarray and labels.dtype != object
        if plain and 16 * np.count_nonzero(head[1:] != head[:-1]) < len(head):
            starts = np.append(0, (labels[1:] != labels[:-1]).nonzero()[0] + 1)
        codes, values = self._numbered(labels if starts is None else labels[starts], names)
        return Runs(codes, starts, len(labels)), values

    def _shrunk(self, pairs: Pairs) -> tuple[Array, Array | None]:
        """Return the points' labels, or else positions among names that all occur, and those."""
        labels = pairs.alongside.get(self.name)
        if labels is None:
            raise _missing(self.name)
        if (text := self._text) is None:
            return _examples(labels) if _is_bulky(labels) else (labels, None)
        if not np.array_equal(labels, self._rows):
            if np.isnan(labels).any():
                raise _missing(self.name)
            text = text.take(labels.astype(np.intp))
        if hasattr(text, "cat"):
            codes, used = number_values(text.array.codes)
            if used[0] < 0:
                raise _missing(self.name)
            return codes, text.array.categories.to_numpy()[used]
        of_objects = text.dtype == object or getattr(text.dtype, "storage", None) == "python"
        if of_objects and _is_bulky(cells := np.asarray(text)):
            return _examples(cells)
        codes, names = text.factorize()
        if codes.min() < 0:
            raise _missing(self.name)
        return codes, names.to_numpy()

    def _numbered(self, labels: Array, names: Array | None) -> tuple[Codes, Array]:
        if names is None:
            return label_codes(labels, self.name)
        codes, values = label_codes(names, self.name)
        return codes.take(labels), values


def label_codes(labels: Array, name: str) -> tuple[Codes, Array]:
    """Number labels in their order. Also return the distinct ones."""
    codes, values = number_values(np.ma.getdata(labels))
    if np.ma.is_masked(labels) or (values.dtype != object and (values != values).any()):
        raise _missing(name)
    if values.dtype != object:
        return codes, values
    items = values.tolist()
    if set(map(type, items)) != {str}:
        # pandas' NA is neither equal nor unequal to itself.
        if any(item is None or str(item) == "<NA>" or item != item for item in items):
            raise _missing(name)
        items = [(type(item).__name__, item) for item in items]
    order = sorted(range(len(items)), key=items.__getitem__)
    return np.argsort(order).take(codes), values[order]


def listed(labels: Array) -> list[Any]:
    """Return labels as plain values. Dates stay numpy's, since the finest would turn to numbers."""
    return list(labels if labels.dtype.kind == "M" else labels.tolist())


def _missing(name: str) -> InputError:
    return InputError(f"{name} is missing at a measured point. Give every point one.")


def _is_bulky(cells: Array) -> bool:
    """Tell whether these are many texts, of which equal ones mostly have equal bytes."""
    if type(cells) is not np.ndarray or len(cells) <= _BULK:
        return False
    if cells.dtype != object:
        return cells.dtype.kind == "U"
    # Equal labels are one object after `read_csv` or a merge, but not after a format of each.
    some = cells[:: len(cells) // _BULK].tolist()
    return 2 * (len(some) - len(set(map(id, some)))) > len(some) - len(set(some))


def _examples(texts: Array) -> tuple[Codes, Array]:
    """Return each cell's position among a few of the cells, and those cells, which may repeat.

    Cells with the same bytes are equal, whether those are letters or the address of an object.
    """
    if texts.dtype == object:
        words: Array = np.frombuffer(texts.tobytes(), np.uintp)
        hashes = words * _SCRAMBLE
    else:
        words = np.ascontiguousarray(texts).view(np.uint32).reshape(len(texts), -1)
        factors = np.full(words.shape[1], _SCRAMBLE).cumprod() >> 32
        hashes = np.einsum("ij,j", words, factors.astype(np.uint32) | 1)
    hashes >>= 8 * hashes.itemsize - _SLOT_BITS
    slots = hashes.view(f"i{hashes.itemsize}").astype(np.intp, copy=False)
    table = np.full(1 << _SLOT_BITS, -1, np.int32)
    table[slots] = np.arange(len(slots), dtype=np.int32)
    rows = table[used := np.flatnonzero(table >= 0)]
    table[used] = np.arange(len(used))
    codes, known, width = table.take(slots), words[rows], words[0].size
    # A cell whose slot went to another label is an example of its own.
    strays = []
    for start in range(0, len(codes), _BLOCK):
        at = slice(start, start + _BLOCK)
        unlike = np.flatnonzero(known.take(codes[at], axis=0) != words[at]) // width
        strays.append(start + unlike[np.diff(unlike, prepend=-1) > 0])
    others = np.concatenate(strays)
    codes[others] = len(rows) + np.arange(len(others))
    return codes, texts[np.concatenate([rows, others])]
