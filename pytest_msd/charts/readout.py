"""What a page says of the point under the pointer. figures.js reads it."""

import base64
import hashlib
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from pytest_msd.plotdata import AxisKind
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

    def __init__(self, columns: Sequence[ReadoutColumn], *, is_shared: bool = False) -> None:
        self.columns = columns
        self.is_shared = is_shared

    @cached_property
    def encoded(self) -> list[list[object]]:
        """Each column as its name, kind, origin, span, float32 in base64, and texts."""
        # One pass over all the columns is several times quicker than packing each.
        values = np.array([column.values for column in self.columns], np.float64)
        values[~np.isfinite(values)] = np.nan
        origins = np.fmin.reduce(values, axis=1)
        origins[np.isnan(origins)] = 0
        values -= origins[:, None]
        reaches = np.fmax.reduce(values, axis=1).tolist()
        encoded: list[list[object]] = []
        for column, offsets, origin, reach in zip(
            self.columns, values, origins.tolist(), reaches, strict=True
        ):
            # A power of two brings any range within that of float32, and blurs nothing.
            span = 2.0 ** math.frexp(reach)[1]
            data = base64.b64encode((offsets / span).astype("<f4").tobytes()).decode()
            texts = {code: shorten(text, _LONGEST_TEXT) for code, text in column.names.items()}
            name = shorten(column.name, _LONGEST_TEXT)
            encoded.append([name, column.kind, origin, span, data, texts])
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
