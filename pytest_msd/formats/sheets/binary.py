"""The date system and the extents of Excel's binary workbooks, .xls and .xlsb."""

import re
import struct
from zipfile import ZipFile

from pytest_msd.formats.sheets.survey import BookSurvey, limit_extent
from pytest_msd.tables.files import File

XLSB_WORKBOOK = "xl/workbook.bin"
# A record starts with its type and its length.
_XLS_FROM_1904 = b"\x22\x00\x02\x00\x01\x00\x0e\x00\x02\x00"
"""The record Date1904 with the value 1, and the start of CalcPrecision, which follows it."""
_XLS_EXTENT = re.compile(rb"\0\x02\x0e\0..\0\0(..[\0\x01]\0).\0(.[\0\x01])\0\0", re.DOTALL)
"""The record Dimensions: the first row, the number of rows, and the same of the columns."""
_XLSB_FLAGS = re.compile(rb"\x99\x01[\x0c-\x7f](.)", re.DOTALL)
"""The record BrtWbProp, whose lowest bit is f1904."""
_XLSB_EXTENT = re.compile(rb"\x94\x01\x10(.{16})", re.DOTALL)
"""The record BrtWsDim: the first and the last row, and the first and the last column."""
_HEAD_BYTES = 1024


def survey_xls(content: bytes, file: File) -> BookSurvey:
    """Find the date system, and refuse a sheet that reaches too far."""
    for number, extent in enumerate(_XLS_EXTENT.findall(content), 1):
        rows, columns = (int.from_bytes(count, "little") for count in extent)
        limit_extent(rows, columns, file, f"number {number}")
    return BookSurvey(counts_from_1904=_XLS_FROM_1904 in content)


def survey_xlsb(archive: ZipFile, file: File) -> BookSurvey:
    """Find the date system, and refuse a sheet that reaches too far."""
    for member in archive.namelist():
        if member.startswith("xl/worksheets/") and member.endswith(".bin"):
            extent = _XLSB_EXTENT.search(_read_head(archive, member))
            if extent:
                _, last_row, _, last_column = struct.unpack("<4I", extent[1])
                name = member.rpartition("/")[2].removesuffix(".bin")
                limit_extent(last_row + 1, last_column + 1, file, name)
    flags = _XLSB_FLAGS.search(_read_head(archive, XLSB_WORKBOOK))
    return BookSurvey(counts_from_1904=bool(flags and flags[1][0] & 1))


def _read_head(archive: ZipFile, member: str) -> bytes:
    with archive.open(member) as stream:
        return stream.read(_HEAD_BYTES)
