"""Sites, dates and other labels as callers pass them, turned into codes that count from 0."""

import sys
from typing import Any

import numpy as np

from pytest_msd.api.inputs import Pairs
from pytest_msd.errors import InputError
from pytest_msd.stats.cross_validation import Runs
from pytest_msd.table import Array, Codes, distinct

_SLOT_BITS = 16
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
            bulky = type(labels) is np.ndarray and labels.dtype.kind == "U" and len(labels) > 4096
            return _examples(np.ascontiguousarray(labels)) if bulky else (labels, None)
        # The row numbers come back as a view of themselves unless some were dropped or moved.
        if not np.may_share_memory(labels, self._rows):
            if np.isnan(labels).any():
                raise _missing(self.name)
            text = text.take(labels.astype(np.intp))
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
    codes, values = distinct(np.ma.getdata(labels))
    if np.ma.is_masked(labels) or (values.dtype != object and (values != values).any()):
        raise _missing(name)
    if values.dtype != object:
        return codes, values
    items = values.tolist()
    if any(item is None or item != item for item in items):
        raise _missing(name)
    order = sorted(range(len(items)), key=lambda i: (type(items[i]).__name__, items[i]))
    return np.argsort(order).take(codes), values[order]


def listed(labels: Array) -> list[Any]:
    """Return labels as plain values. Dates stay numpy's, since the finest would turn to numbers."""
    return list(labels if labels.dtype.kind == "M" else labels.tolist())


def _missing(name: str) -> InputError:
    return InputError(f"{name} is missing at a measured point. Give every point one.")


def _examples(texts: Array) -> tuple[Codes, Array]:
    """Return each cell's position among a few of the cells, and those cells, which may repeat."""
    letters = texts.view(np.uint32).reshape(len(texts), -1)
    hashes = np.einsum("ij,j", letters, np.full(letters.shape[1], _SCRAMBLE).cumprod())
    hashes >>= 64 - _SLOT_BITS
    slots = hashes.view(np.int64)
    rows = np.full(1 << _SLOT_BITS, -1)
    rows[slots] = np.arange(len(slots), dtype=np.int32)
    used = rows >= 0
    codes = (used.cumsum() - 1).take(slots)
    rows = rows[used]
    # A cell whose slot went to another label is an example of its own.
    (others,) = (texts[rows].take(codes) != texts).nonzero()
    codes[others] = len(rows) + np.arange(len(others))
    return codes, texts[np.concatenate([rows, others])]
