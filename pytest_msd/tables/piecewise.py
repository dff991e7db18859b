"""What all tables share: joining the pieces in which they are read, and keeping the result."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.tables.column import Role
from pytest_msd.tables.labels import join_labels
from pytest_msd.tables.table import Array, Batch, Labels, Table

_FEW_ROWS = 1000
"""What is kept of a table this short is too little to count."""
_BYTES_PER_TEXT = 64


class ColumnRequest(NamedTuple):
    """A column, and what it is to be read as."""

    name: str
    role: Role


class ConvertedPiece(NamedTuple):
    """Some consecutive rows. A column is Labels in the role of labels, and else an array."""

    size: int
    columns: dict[ColumnRequest, Any]


class PiecewiseTable(Table):
    """A table that converts its rows a piece at a time. What is read whole is kept."""

    plain = False
    """Whether the table is of no particular program."""

    def __init__(self) -> None:
        self._kept: dict[ColumnRequest, Any] = {}
        self._size: int | None = None
        self.kept_bytes = 0

    @abstractmethod
    def convert_pieces(self, requests: Sequence[ColumnRequest]) -> Iterator[ConvertedPiece]:
        """Yield these columns, in at least one piece."""

    def is_large(self) -> bool:
        """Tell whether the table is better streamed than kept."""
        return False

    def read(self, labels: Sequence[str] = (), numbers: Sequence[str] = ()) -> Batch:
        requests = _list_requests(labels, numbers)
        size = self._read_whole(requests)
        return _make_batch(0, size, requests, self._kept)

    def batches(self, labels: Sequence[str] = (), numbers: Sequence[str] = ()) -> Iterator[Batch]:
        requests = _list_requests(labels, numbers)
        is_kept = bool(requests) and all(request in self._kept for request in requests)
        if is_kept or not self.is_large():
            yield self.read(labels, numbers)
            return
        start = 0
        for piece in self.convert_pieces(requests):
            yield _make_batch(start, piece.size, requests, piece.columns)
            start += piece.size

    def column(self, name: str) -> Array:
        return self.columns([name])[name]

    def columns(self, names: Sequence[str]) -> dict[str, Array]:
        requests = [ColumnRequest(name, "apparent") for name in names]
        self._read_whole(requests)
        return {request.name: self._kept[request] for request in requests}

    def text(self, name: str) -> Array:
        request = ColumnRequest(name, "text")
        self._read_whole([request])
        texts: Array = self._kept[request]
        return texts

    def read_limits(self, name: str) -> Array:
        request = ColumnRequest(name, "limits")
        self._read_whole([request])
        limits: Array = self._kept[request]
        return limits

    def _read_whole(self, requests: Sequence[ColumnRequest]) -> int:
        """Read and keep the columns that are not kept yet. Return the number of rows."""
        wanted = [request for request in dict.fromkeys(requests) if request not in self._kept]
        if not wanted and self._size is not None:
            return self._size
        pieces = list(self.convert_pieces(wanted))
        sizes = [piece.size for piece in pieces]
        size = self._size = sum(sizes)
        for request in wanted:
            # Taking each part out of its piece frees it as soon as the column is joined.
            parts = [piece.columns.pop(request) for piece in pieces]
            column = parts[0] if len(parts) == 1 else self._join_parts(request, parts, sizes)
            self._kept[request] = column
            if size > _FEW_ROWS:
                self.kept_bytes += _estimate_bytes(column)
        return size

    def _join_parts(
        self, request: ColumnRequest, parts: list[Any], sizes: Sequence[int]
    ) -> Array | Labels:
        """Join one column's parts, or name the first part that does not go with the others."""
        if request.role == "labels":
            zoned = [part.zoned if len(part.values) else None for part in parts]
            if True not in zoned or False not in zoned:
                return join_labels(parts)
            odd_part = zoned.index(False)
            fault = "only some times have a zone. Give all of them one, or none"
        else:
            joined = _join_values(parts)
            if joined is not None:
                return joined
            if request.role == "apparent":
                return self.text(request.name)
            are_dates = [part.dtype.kind == "M" for part in parts]
            odd_part = are_dates.index(not are_dates[0])
            fault = "it holds both dates and numbers. Correct one of them"
        place = self.place(sum(sizes[:odd_part]))
        raise InputError(f"{place}: column {request.name!r}: {fault}.")


def _list_requests(labels: Sequence[str], numbers: Sequence[str]) -> list[ColumnRequest]:
    requests = [ColumnRequest(name, "labels") for name in labels]
    return requests + [ColumnRequest(name, "numbers") for name in numbers]


def _make_batch(
    start: int, size: int, requests: Sequence[ColumnRequest], columns: Mapping[ColumnRequest, Any]
) -> Batch:
    labels = {}
    numbers = {}
    for request in requests:
        if request.role == "labels":
            labels[request.name] = columns[request]
        else:
            numbers[request.name] = columns[request]
    return Batch(start, size, labels, numbers)


def _join_values(parts: Sequence[Array]) -> Array | None:
    """Join the values of consecutive rows, or return None if they are of different types."""
    # A part with no values at all is floats, whatever the column holds.
    filled = [part for part in parts if part.dtype.kind != "f" or not np.isnan(part).all()]
    kinds = {part.dtype.kind for part in filled}
    if kinds == {"M"}:
        return np.concatenate([part.astype("M8[us]", copy=False) for part in parts])
    is_all_text = kinds == {"O"} and len(filled) == len(parts)
    if is_all_text or kinds <= {"i", "f"}:
        return np.concatenate(parts)
    return None


def _estimate_bytes(column: Array | Labels) -> int:
    if isinstance(column, Labels):
        return column.codes.nbytes + _estimate_bytes(column.values)
    if column.dtype.kind == "O":
        return column.size * _BYTES_PER_TEXT
    return column.nbytes
