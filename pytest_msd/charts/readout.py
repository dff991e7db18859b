"""What a page says of the point under the pointer. figures.js reads it."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

from pytest_msd.plotdata import AxisKind, Packed
from pytest_msd.tables.table import Floats
from pytest_msd.text import shorten

_LONGEST_TEXT = 120


class ReadoutColumn(NamedTuple):
    """One fact of each point. Without a name it only places the points, and is not shown."""

    name: str
    values: Floats
    kind: AxisKind = "number"
    names: Mapping[int, str] = MappingProxyType({})
    """For text: what the values stand for."""


class ReadoutTable:
    """The facts of some points, which several charts may share."""

    def __init__(self, columns: Sequence[ReadoutColumn]) -> None:
        self.columns = columns

    @cached_property
    def encoded(self) -> list[list[object]]:
        """Each column as its name, kind, origin, span, float32 in base64, and texts."""
        encoded: list[list[object]] = []
        for name, values, kind, names in self.columns:
            packed = Packed.of(values)
            data = base64.b64encode(packed.data).decode()
            texts = {code: shorten(text, _LONGEST_TEXT) for code, text in names.items()}
            name = shorten(name, _LONGEST_TEXT)
            encoded.append([name, kind, packed.origin, packed.span, data, texts])
        return encoded

    @cached_property
    def digest(self) -> str:
        """What a chart calls the table by, if another chart holds it."""
        return hashlib.blake2s(repr(self.encoded).encode(), digest_size=6).hexdigest()


class Readout(NamedTuple):
    """Where the points of a table lie in one chart."""

    table: ReadoutTable
    x: int
    """The column that places them along it."""
    y: tuple[int, ...]
    """The columns that give them a height. A point has a marker at each."""
    is_borrowed: bool = False
    """Whether another chart of the page holds the table, which saves its space."""
