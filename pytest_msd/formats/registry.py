"""The table of formats, and the choice among them."""

import re
from collections.abc import Callable
from functools import cache
from importlib import import_module

from pytest_msd.errors import InputError, suggestion
from pytest_msd.tables.files import File, Format
from pytest_msd.tables.table import Table

_UNITS_ROW = re.compile(r"\n[ \t]*\(")
_FORMATS_ROW = re.compile(r'\n"?[0-9]+[sdnSDN]')

FORMATS: dict[str, tuple[str, Callable[[File], object]]] = {
    "parquet": ("parquet", lambda file: file.head.startswith(b"PAR1")),
    "npz": ("npz", lambda file: file.head.startswith(b"PK")),
    "netcdf": ("netcdf", lambda file: b"\0" in file.head or ".nc" in file.name),
    "workbook": ("workbook", lambda file: b"\0" in file.head or b"PK" in file.head[:2]),
    "apsimx": ("simulators.apsim_next", lambda file: file.is_database),
    "sqlite": ("sqlite", lambda file: file.is_database),
    "dssat": ("simulators.dssat", lambda file: "@" in file.head_text or "*" in file.head_text),
    "apsim": (
        "simulators.apsim",
        lambda file: file.head_text.startswith("Apsim") or _UNITS_ROW.search(file.head_text),
    ),
    "stics": (
        "simulators.stics",
        lambda file: "ian" in (top := file.head_text[:2000].lower()) or "p_usm" in top,
    ),
    "usgs": (
        "simulators.usgs",
        lambda file: "USGS" in file.head_text or _FORMATS_ROW.search(file.head_text),
    ),
    "fluxnet": ("simulators.fluxnet", lambda file: "TIMESTAMP" in file.head_text),
    "json": ("json_records", lambda file: b"{" in file.head or "json" in file.name),
    "csv": ("text.delimited", lambda file: True),
}
"""Each format's module, and a clue without which the module is not even imported.

The first that recognises a file reads it, so the particular comes before the general.
"""

_OTHER_NAMES = {
    **dict.fromkeys(("tsv", "txt", "text", "delimited"), "csv"),
    **dict.fromkeys(("excel", "xlsx", "xls", "ods"), "workbook"),
    "jsonl": "json",
}
_PROMISED = {"parquet": "parquet", "xlsx": "workbook", "ods": "workbook", "sqlite": "sqlite"}
_NO_TABLES = {
    (b"version https://git-lfs",): "a git-lfs pointer, not the data. Run 'git lfs pull'",
    (b"/annex/objects/",): "a git-annex pointer, not the data. Run 'git annex get'",
    (b"<!doctype html", b"<html", b"<table"): "a web page, not a table. Download the raw file",
    (b"<?xml",): "XML, which is not read. Save it as CSV",
    (b"\x93numpy",): "one array, with no names. Save columns: numpy.savez(path, day=day, y=y)",
    (b"%pdf-",): "a PDF document, not a table. Save the table as CSV",
    (b"\x89png", b"\xff\xd8\xff", b"gif87a", b"gif89a"): (
        "a binary image, not a table. Name another file"
    ),
    (
        *(b"bzh%d1ay" % level for level in range(10)),
        b"\xfd7zxz",
        b"\x28\xb5\x2f\xfd",
        b"7z\xbc\xaf",
    ): ("compressed, but not by gzip. Unpack it"),
}
"""By how they start, in lower case."""
_NO_TABLE = tuple(start for starts in _NO_TABLES for start in starts)


def open_file(file: File) -> Table:
    """Open a file in the format that its options name, or else the one that it appears to have."""
    if not file.head:
        raise InputError(f"{file.origin} is empty. Check the program or the copy that wrote it.")
    start = file.head[:256].lstrip(b" \t\r\n\xef\xbb\xbf").lower()
    if start.startswith(_NO_TABLE):
        what = next(what for starts, what in _NO_TABLES.items() if start.startswith(starts))
        raise InputError(f"{file.origin} is {what}.")
    if (stated := file.options.format) is None:
        name = recognised(file)
        if name == "csv" and (promised := _PROMISED.get(file.name.rpartition(".")[2])):
            raise InputError(
                f"{file.origin} is not the {promised} file that its name says. "
                "If it is delimited text, set 'format: csv'."
            )
    else:
        name = stated.lower().replace("-", "_")
        if (name := _OTHER_NAMES.get(name, name)) not in FORMATS:
            advice = suggestion(stated, FORMATS)
            raise InputError(f"{file.origin}: unknown format {stated!r}. {advice}")
    return _format(name).open(file)


def recognised(file: File) -> str:
    """Name the format that a file appears to have."""
    return next(
        name for name, (_, clue) in FORMATS.items() if clue(file) and _format(name).recognise(file)
    )


@cache
def _format(name: str) -> Format:
    known: Format = import_module(f"pytest_msd.formats.{FORMATS[name][0]}").FORMAT
    return known
