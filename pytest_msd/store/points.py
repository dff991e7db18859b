"""The points of a baseline in memory: keys as columns of codes, and the values beside them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple, cast

import numpy as np

from pytest_msd.store.cells import encode_cell
from pytest_msd.tables.cells import objects
from pytest_msd.tables.labels import label_texts, sort_labels, take_rows, tidy_labels
from pytest_msd.tables.table import Array, Floats, Labels, Mask

HASH_DIGITS = 16
_BLOCK_ROWS = 1 << 16
"""How many points are spelt out at once."""
_MOST_HASHED_LINES = 200_000
"""The keys of more points are hashed by column, which is quicker. Format 1 never kept so many."""


class PointKeys:
    """The keys of some points.

    Attributes:
        columns: Each key's labels, by its name. No cell is empty.
    """

    def __init__(self, columns: Mapping[str, Labels]) -> None:
        self.columns = columns

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).codes)

    def take(self, rows: Array | slice) -> "PointKeys":
        """Return the keys of some of the points."""
        return PointKeys({name: take_rows(key, rows) for name, key in self.columns.items()})

    def format_lines(self) -> list[str]:
        """Return each point's keys as a line of a baseline begins: cells joined by commas."""
        return "".join(self._format_blocks()).split("\n")

    def start_hash(self) -> Any:
        """Return a SHA-256 that has taken in the keys, and may take in more.

        It is of the labels' text, so it does not depend on the type that a file gave them.
        """
        return self._hash.copy()

    @cached_property
    def _hash(self) -> Any:
        if len(self) > _MOST_HASHED_LINES:
            return hash_columns(map(_spell_floats, self.columns.values()))
        digest = sha256()
        for block in self._format_blocks():
            digest.update(block.encode())
        return digest

    def _format_blocks(self) -> Iterator[str]:
        """Yield the text of the lines in parts, without making a string for each point."""
        keys = list(self.columns.values())
        separators = ["\n"] + [","] * (len(keys) - 1)
        spellers = list(map(_make_speller, keys, separators))
        for start in range(0, len(self), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            columns = [spell(rows) for spell in spellers]
            cells = [""] * sum(map(len, columns))
            for position, column in enumerate(columns):
                cells[position :: len(columns)] = column
            block = "".join(cells)
            yield block.removeprefix("\n") if start == 0 else block


def hash_columns(keys: Iterable[Labels]) -> Any:
    """Return a SHA-256 that has taken in each key: its labels in order, and then its codes."""
    digest = sha256()
    for key in map(sort_labels, keys):
        for start in range(0, len(key.values), _BLOCK_ROWS):
            if start:
                digest.update(b"\n")
            cells = _spell_cells(key, key.values[start : start + _BLOCK_ROWS])
            digest.update("\n".join(cells).encode())
        digest.update(np.ascontiguousarray(key.codes, "<i4").data)
    return digest


def _spell_floats(key: Labels) -> Labels:
    """Return a key of floats as the text in which it is stored, and any other as it is."""
    if key.values.dtype.kind != "f":
        return key
    return tidy_labels(key._replace(values=objects(label_texts(key))))


def _spell_cells(key: Labels, values: Array) -> list[str]:
    """Return some of a key's values as a baseline's text has them."""
    texts = label_texts(key._replace(values=values))
    return list(map(encode_cell, texts)) if values.dtype.kind == "O" else texts


def _make_speller(key: Labels, separator: str) -> Callable[[slice], list[str]]:
    """Return a function that gives the cells of some rows of a key, each after a separator."""

    def spell(values: Array) -> list[str]:
        return [separator + cell for cell in _spell_cells(key, values)]

    if 2 * len(key.values) > len(key.codes):
        # Its labels hardly repeat, so a list of them all would save nothing.
        return lambda rows: spell(key.values[key.codes[rows]])
    cells = np.array(spell(key.values), object)
    return lambda rows: cast(list[str], cells.take(key.codes[rows]).tolist())


class PointTable(NamedTuple):
    """An output at the measured points.

    Attributes:
        value_names: The variable's name, or one such as 'seed=2' for each member.
        values: Points by members, with dates in days. NaN where a point was not matched.
        weights: Each point's weight, if those come from the output.
    """

    keys: PointKeys
    value_names: list[str]
    values: Floats
    weights: Floats | None = None

    def list_names(self) -> list[str]:
        """Return the name of each column: the keys, the values, and any weights."""
        names = [*self.keys.columns, *self.value_names]
        if self.weights is not None:
            names.append("weight")
        return names

    def list_numbers(self) -> list[Floats]:
        """Return the columns that follow the keys."""
        columns = list(self.values.T)
        if self.weights is not None:
            columns.append(self.weights)
        return columns

    def mark_matched(self) -> Mask:
        """Tell which points have output."""
        return np.asarray(~np.isnan(self.values[:, 0]))

    def take(self, rows: Array | slice) -> "PointTable":
        """Return some of the points."""
        weights = None if self.weights is None else self.weights[rows]
        return PointTable(self.keys.take(rows), self.value_names, self.values[rows], weights)

    def compute_digest(self) -> str:
        """Return a hash that two tables share only if their keys and numbers are the same."""
        return finish_hash(self.keys.start_hash(), self.list_numbers())


def assemble_table(
    keys: PointKeys, names: list[str], numbers: list[Floats], has_weights: bool
) -> PointTable:
    """Return the table that has these columns after its keys. Any weights are the last."""
    if has_weights:
        return PointTable(keys, names[:-1], np.array(numbers[:-1]).T, numbers[-1])
    return PointTable(keys, names, np.array(numbers).T)


def finish_hash(digest: Any, columns: list[Array]) -> str:
    """Add some columns of numbers to a hash, and return it as it is stored."""
    for column in columns:
        for start in range(0, len(column), _BLOCK_ROWS):
            # Adding zero turns -0.0 into 0.0.
            block = column[start : start + _BLOCK_ROWS] + 0.0
            digest.update(block.astype("<f8", copy=False).data)
    return str(digest.hexdigest()[:HASH_DIGITS])


class StoredPoints:
    """A table that is decoded only when it is needed. An output with its digest needs no more.

    Args:
        key_names: The names of its keys.
        digest: What `compute_digest` gives for it.
        decode: Returns the table. It may be given keys that are likely to be the table's own.
    """

    def __init__(
        self, key_names: list[str], digest: str, decode: Callable[[PointKeys | None], PointTable]
    ) -> None:
        self.key_names = key_names
        self.digest = digest
        self._decode = decode
        self._table: PointTable | None = None

    @classmethod
    def of_table(cls, table: PointTable) -> "StoredPoints":
        """Return a table that is in memory already, in this form."""
        return cls(list(table.keys.columns), table.compute_digest(), lambda _: table)

    @property
    def table(self) -> PointTable:
        """The points."""
        return self.decode()

    def decode(self, likely_keys: PointKeys | None = None) -> PointTable:
        """Return the points. Where the digest shows that they have these keys, it reads none."""
        if self._table is None:
            has_same_names = likely_keys and list(likely_keys.columns) == self.key_names
            self._table = self._decode(likely_keys if has_same_names else None)
        return self._table

    def is_same_as(self, table: PointTable) -> bool:
        """Tell whether a table has exactly these keys and numbers."""
        return self.key_names == list(table.keys.columns) and self.digest == table.compute_digest()
