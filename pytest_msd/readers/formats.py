"""The table of formats, and the choice among them."""

import re

from pytest_msd.errors import InputError, suggestion
from pytest_msd.readers import delimited, json_records, parquet, simulators, sqlite, workbook
from pytest_msd.readers.files import File, Format
from pytest_msd.table import Table

FORMATS: tuple[Format, ...] = (
    parquet.FORMAT,
    workbook.FORMAT,
    *simulators.FORMATS,
    sqlite.FORMAT,
    json_records.FORMAT,
    delimited.FORMAT,
)
"""The first that recognises a file reads it, so the particular comes before the general."""

_OTHER_NAMES = {
    **dict.fromkeys(("tsv", "txt", "text", "delimited"), "csv"),
    **dict.fromkeys(("excel", "xlsx", "xls", "ods"), "workbook"),
    "jsonl": "json",
}
_PROMISED = {".parquet": "parquet", ".xlsx": "workbook", ".ods": "workbook", ".sqlite": "sqlite"}
_NO_TABLES = {
    rb"version https://git-lfs": "a git-lfs pointer, not the data. Run 'git lfs pull'",
    rb"/annex/objects/": "a git-annex pointer, not the data. Run 'git annex get'",
    rb"(?i:\s*<(?:!doctype html|html|table))": "a web page, not a table. Download the raw file",
    rb"\s*<\?xml": "XML, which is not read. Save it as CSV",
    rb"%PDF-": "a PDF document, not a table. Save the table as CSV",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a binary image, not a table. Name another file",
    rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "compressed, but not by gzip. Unpack it",
}
_NO_TABLE = re.compile(b"|".join(b"(%b)" % signature for signature in _NO_TABLES))


def open_file(file: File) -> Table:
    """Open a file in the format that its options name, or else the one that it appears to have."""
    if not file.head:
        raise InputError(f"{file.origin} is empty. Check the program or the copy that wrote it.")
    if found := _NO_TABLE.match(file.head):
        raise InputError(f"{file.origin} is {[*_NO_TABLES.values()][(found.lastindex or 1) - 1]}.")
    if (stated := file.options.format) is None:
        known = next(known for known in FORMATS if known.recognise(file))
        if known is not delimited.FORMAT or file.path.suffix.lower() not in _PROMISED:
            return known.open(file)
        raise InputError(
            f"{file.origin} is not the {_PROMISED[file.path.suffix.lower()]} file that its name "
            "says. If it is delimited text, set 'format: csv'."
        )
    by_name = {known.name: known for known in FORMATS}
    name = stated.lower().replace("-", "_")
    if (name := _OTHER_NAMES.get(name, name)) not in by_name:
        raise InputError(f"{file.origin}: unknown format {stated!r}. {suggestion(stated, by_name)}")
    return by_name[name].open(file)
