"""The length that a classic NetCDF file should have. Its library reads a lost end as zeros."""

from math import prod
from pathlib import Path
from typing import BinaryIO

from pytest_msd.errors import InputError

SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
_WIDTHS = dict(enumerate((1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8), 1))
"""The bytes of one value, by the number of its type."""


def require_whole(source: str | Path, origin: str) -> None:
    """Refuse a classic file that is shorter than its header says. Anything else passes."""
    try:
        with Path(source).open("rb") as stream:
            if (signature := stream.read(4)) not in SIGNATURES:
                return
            due, size = _Header(stream, signature[3]).length(), stream.seek(0, 2)
    except OSError:
        # The source of an array that is in memory may be gone, or may be an address.
        return
    except (EOFError, LookupError, OverflowError, ValueError):
        raise InputError(f"{origin} has a damaged header. Copy or write it again.") from None
    if size < due:
        raise InputError(
            f"{origin} is truncated: it has {size:,} of {due:,} bytes. Copy or write it again."
        )


class _Header:
    def __init__(self, stream: BinaryIO, version: int) -> None:
        self._stream = stream
        self._count, self._offset = 8 if version == 5 else 4, 4 if version == 1 else 8

    def length(self) -> int:
        records = self._number()
        lengths = [self._named() for _ in self._list()]
        self._skip_attributes()
        fixed, recorded = [0], []
        for _ in self._list():
            shape = [lengths[self._number()] for _ in range(self._named())]
            self._skip_attributes()
            size = _WIDTHS[self._number(4)] * prod(filter(None, shape))
            self._number()
            start = self._number(self._offset)
            if shape[:1] == [0]:
                recorded.append((start, size))
            else:
                fixed.append(start + size)
        # Each variable's part of a record is padded to four bytes, unless it is the only one.
        record = sum(size + (-size % 4 if len(recorded) > 1 else 0) for _, size in recorded)
        ends = [start + size + (records - 1) * record for start, size in recorded if records]
        return max(fixed + ends)

    def _number(self, width: int = 0) -> int:
        if len(data := self._stream.read(width or self._count)) < (width or self._count):
            raise EOFError
        return int.from_bytes(data, "big")

    def _list(self) -> range:
        self._number(4)
        return range(self._number())

    def _skip(self, size: int) -> None:
        self._stream.seek(size + -size % 4, 1)

    def _named(self, width: int = 0) -> int:
        """Pass a name, and return the number that follows it."""
        self._skip(self._number())
        return self._number(width)

    def _skip_attributes(self) -> None:
        for _ in self._list():
            self._skip(_WIDTHS[self._named(4)] * self._number())
