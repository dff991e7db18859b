"""The length that a classic NetCDF file should have. Its library reads a lost end as zeros.

The header has the number of records, and then three lists: dimensions, attributes and variables.
A record variable is one whose first dimension is the unlimited one. Those are stored interleaved,
a record of each at a time, after all the others.
"""

from math import prod
from os import SEEK_CUR, SEEK_END
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pytest_msd.errors import InputError

SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
"""The first bytes of a file in each version of the format."""
_BYTES_BY_TYPE = {1: 1, 2: 1, 3: 2, 4: 4, 5: 4, 6: 8, 7: 1, 8: 2, 9: 4, 10: 8, 11: 8}
_TAG_BYTES = 4
# The header gives the unlimited dimension this length.
_UNLIMITED = 0


def require_whole(source: str | Path, origin: str) -> None:
    """Refuse a classic file that is shorter than its header says. Anything else passes.

    Args:
        source: The file's path.
        origin: What messages call it.

    Raises:
        InputError: If the file is truncated, or its header is damaged.
    """
    try:
        with Path(source).open("rb") as stream:
            signature = stream.read(4)
            if signature not in SIGNATURES:
                return
            records, extents = _ClassicHeader(stream, version=signature[3]).read()
            size = stream.seek(0, SEEK_END)
    except OSError:
        # The source of an array that is in memory may be gone, or may be an address.
        return
    except (EOFError, LookupError, OverflowError, ValueError):
        raise InputError(f"{origin} has a damaged header. Copy or write it again.") from None
    due = _find_end(records, extents)
    if size < due:
        raise InputError(
            f"{origin} is truncated: it has {size:,} of {due:,} bytes. Copy or write it again."
        )


class _Extent(NamedTuple):
    """Where the bytes of a variable lie. For a record variable, those of its first record."""

    start: int
    size: int
    has_records: bool


def _find_end(records: int, extents: list[_Extent]) -> int:
    """Return the position just after the last byte of data."""
    sizes_in_record = [extent.size for extent in extents if extent.has_records]
    # Each variable's part of a record is padded, unless it is the only one.
    if len(sizes_in_record) > 1:
        sizes_in_record = [_pad(size) for size in sizes_in_record]
    record_size = sum(sizes_in_record)

    end = 0
    for extent in extents:
        if not extent.has_records:
            end = max(end, extent.start + extent.size)
        elif records:
            end = max(end, extent.start + (records - 1) * record_size + extent.size)
    return end


def _pad(size: int) -> int:
    """Round up to a multiple of four bytes."""
    return (size + 3) // 4 * 4


class _ClassicHeader:
    """A reader of the header, from just after the signature."""

    def __init__(self, stream: BinaryIO, version: int) -> None:
        self._stream = stream
        self._count_bytes = 8 if version == 5 else 4
        self._offset_bytes = 4 if version == 1 else 8

    def read(self) -> tuple[int, list[_Extent]]:
        """Return the number of records, and where each variable lies."""
        records = self._read_count()
        dimensions = [self._read_dimension() for _ in range(self._read_list_length())]
        self._skip_attributes()
        extents = [self._read_variable(dimensions) for _ in range(self._read_list_length())]
        return records, extents

    def _read_dimension(self) -> int:
        self._skip_name()
        return self._read_count()

    def _read_variable(self, dimensions: list[int]) -> _Extent:
        self._skip_name()
        rank = self._read_count()
        shape = [dimensions[self._read_count()] for _ in range(rank)]
        self._skip_attributes()
        value_bytes = self._read_bytes_per_value()
        # The header's own size of the variable is padded, and is wrong for a very large one.
        self._read_count()
        start = self._read_number(self._offset_bytes)
        values = prod(length for length in shape if length != _UNLIMITED)
        return _Extent(start, value_bytes * values, has_records=shape[:1] == [_UNLIMITED])

    def _skip_attributes(self) -> None:
        for _ in range(self._read_list_length()):
            self._skip_name()
            value_bytes = self._read_bytes_per_value()
            self._skip(value_bytes * self._read_count())

    def _skip_name(self) -> None:
        self._skip(self._read_count())

    def _skip(self, size: int) -> None:
        self._stream.seek(_pad(size), SEEK_CUR)

    def _read_list_length(self) -> int:
        # A tag says which list this is, but the order of the lists is fixed.
        self._read_number(_TAG_BYTES)
        return self._read_count()

    def _read_bytes_per_value(self) -> int:
        return _BYTES_BY_TYPE[self._read_number(_TAG_BYTES)]

    def _read_count(self) -> int:
        return self._read_number(self._count_bytes)

    def _read_number(self, size: int) -> int:
        data = self._stream.read(size)
        if len(data) < size:
            raise EOFError
        return int.from_bytes(data, "big")
