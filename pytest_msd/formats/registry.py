"""The table of formats, and the choice among them."""

import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import NamedTuple

from pytest_msd.errors import InputError, suggestion
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.table import Table


class _ListedFormat(NamedTuple):
    module: str
    """Where in this package its `FORMAT` is."""
    has_clue: Callable[[File], bool]
    """A quick test that every file of the format passes. Until one does, it is not imported."""


def _may_be_apsim(file: File) -> bool:
    return file.head_text.startswith("Apsim") or bool(_UNITS_ROW.search(file.head_text))


def _may_be_dssat(file: File) -> bool:
    return "@" in file.head_text or "*" in file.head_text or "RUN" in file.head_text[:2000]


def _may_be_raven(file: File) -> bool:
    top = file.head_text[:2000]
    signs = ("[m3/s]", "[M3/S]", ":Observ", ":Irregular")
    return ".rvt" in file.name or any(sign in top for sign in signs)


def _may_be_stics(file: File) -> bool:
    top = file.head_text[:2000].lower()
    return "ian" in top or "p_usm" in top


def _may_be_swat(file: File) -> bool:
    top = file.head_text[:1200]
    return " GIS " in top or " RES " in top or "FLOWm^3/s" in top


def _may_be_usgs(file: File) -> bool:
    return "USGS" in file.head_text or bool(_FORMATS_ROW.search(file.head_text))


_UNITS_ROW = re.compile(r"\n[ \t\xa0]*\(")
_FORMATS_ROW = re.compile(r'\n"?[0-9]+[sdnSDN]')

FORMATS = {
    "parquet": _ListedFormat("parquet", lambda file: file.head.startswith(b"PAR1")),
    "npz": _ListedFormat("npz", lambda file: file.head.startswith(b"PK")),
    "netcdf": _ListedFormat("netcdf", lambda file: b"\0" in file.head or ".nc" in file.name),
    "workbook": _ListedFormat(
        "workbook", lambda file: b"\0" in file.head or file.head.startswith(b"PK")
    ),
    "apsimx": _ListedFormat("simulators.apsim_next", lambda file: file.is_database),
    "sqlite": _ListedFormat("sqlite", lambda file: file.is_database),
    "swat": _ListedFormat("simulators.swat", _may_be_swat),
    "swatplus": _ListedFormat("simulators.swat_plus", lambda file: "SWAT+" in file.head_text[:400]),
    "raven": _ListedFormat("simulators.raven", _may_be_raven),
    "dssat": _ListedFormat("simulators.dssat", _may_be_dssat),
    "apsim": _ListedFormat("simulators.apsim", _may_be_apsim),
    "stics": _ListedFormat("simulators.stics", _may_be_stics),
    "usgs": _ListedFormat("simulators.usgs", _may_be_usgs),
    "fluxnet": _ListedFormat("simulators.fluxnet", lambda file: "TIMESTAMP" in file.head_text),
    "json": _ListedFormat("json_records", lambda file: b"{" in file.head or "json" in file.name),
    "csv": _ListedFormat("text.delimited", lambda file: True),
}
"""The first that recognises a file reads it, so the particular comes before the general."""

_SIMULATORS_TEXT = ("swat", "swatplus", "raven", "dssat", "apsim", "stics", "usgs", "fluxnet")
_FORMAT_BY_OTHER_NAME = {
    **dict.fromkeys(("tsv", "txt", "text", "delimited"), "csv"),
    **dict.fromkeys(("excel", "xlsx", "xls", "ods"), "workbook"),
    "jsonl": "json",
}
_FORMAT_BY_SUFFIX = {
    "parquet": "parquet",
    "xlsx": "workbook",
    "ods": "workbook",
    "sqlite": "sqlite",
}
"""Suffixes that no text file should have."""
_BZIP2_STARTS = tuple(b"bzh%d1ay" % level for level in range(10))
_OTHER_ARCHIVE_STARTS = (*_BZIP2_STARTS, b"\xfd7zxz", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf")
_IMAGE_STARTS = (b"\x89png", b"\xff\xd8\xff", b"gif87a", b"gif89a")
_NO_TABLES = {
    (b"version https://git-lfs",): "a git-lfs pointer, not the data. Run 'git lfs pull'",
    (b"/annex/objects/",): "a git-annex pointer, not the data. Run 'git annex get'",
    (b"<!doctype html", b"<html", b"<table"): "a web page, not a table. Download the raw file",
    (b"<?xml",): "XML, which is not read. Save it as CSV",
    (b"\x93numpy",): "one array, with no names. Save columns: numpy.savez(path, day=day, y=y)",
    (b"%pdf-",): "a PDF document, not a table. Save the table as CSV",
    _IMAGE_STARTS: "a binary image, not a table. Name another file",
    _OTHER_ARCHIVE_STARTS: "compressed, but not by gzip. Unpack it",
}
"""What a file is, by how it starts in lower case."""


def open_file(file: File) -> Table:
    """Open a file in the format that its options name, or else the one that it appears to have."""
    _refuse_what_is_no_table(file)
    if file.options.format is not None:
        return _open_as(_parse_format_name(file.options.format, file.origin), file)
    name = recognise_format(file)
    # What the user says of the header holds for any text, whichever program seems to have made it.
    if file.options.places_header and name in _SIMULATORS_TEXT:
        name = "csv"
    promised = _FORMAT_BY_SUFFIX.get(file.name.rpartition(".")[2])
    if name == "csv" and promised:
        raise InputError(
            f"{file.origin} is not the {promised} file that its name says. "
            "If it is delimited text, set 'format: csv'.",
            advised_key="format",
        )
    return _open_as(name, file)


def _open_as(name: str, file: File) -> Table:
    if file.options.places_header and name not in ("csv", "workbook"):
        raise InputError(
            f"{file.origin} is read as {name}, which names its own columns. Remove 'columns' and "
            "'skip', which are for plain text and workbooks. To change a name, use 'rename'."
        )
    return _import_format(name).open(file)


def recognise_format(file: File) -> str:
    """Name the format that a file appears to have."""
    return next(
        name
        for name, listed in FORMATS.items()
        if listed.has_clue(file) and _import_format(name).recognise(file)
    )


def _refuse_what_is_no_table(file: File) -> None:
    if not file.head:
        raise InputError(f"{file.origin} is empty. Check the program or the copy that wrote it.")
    start = file.head[:256].lstrip(b" \t\r\n\xef\xbb\xbf").lower()
    for starts, description in _NO_TABLES.items():
        if start.startswith(starts):
            raise InputError(f"{file.origin} is {description}.")


def _parse_format_name(stated: str, origin: str) -> str:
    name = stated.lower().replace("-", "_")
    name = _FORMAT_BY_OTHER_NAME.get(name, name)
    if name not in FORMATS:
        raise InputError(f"{origin}: unknown format {stated!r}. {suggestion(stated, FORMATS)}")
    return name


@cache
def _import_format(name: str) -> FileFormat:
    file_format: FileFormat = import_module(f"pytest_msd.formats.{FORMATS[name].module}").FORMAT
    return file_format
