"""Show how a file is read: its format, columns, types, units, missing values and first rows."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from pytest_msd import text
from pytest_msd.errors import plural

if TYPE_CHECKING:
    from pytest_msd.tables.table import Array, Table

EXAMPLES = """\
pytest-msd inspect data/plots.csv
pytest-msd inspect trial.xlsx --sheet 2012 --missing -99
pytest-msd inspect "obs/{site}.csv" --date-format %d/%m/%Y
"""

_KEYS = {
    "format": "the format, if it is not recognised",
    "sheet": "the sheet of a workbook",
    "table": "the table of a database",
    "date_format": "a strptime format, or 'excel'",
    "decimal": "the decimal mark: '.' or ','",
    "encoding": "the encoding of text",
}
_TYPES = {"f": "number", "i": "integer", "M": "date", "O": "text"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="a file, or a pattern in quotes")
    for key, meaning in _KEYS.items():
        parser.add_argument(f"--{key.replace('_', '-')}", help=meaning)
    parser.add_argument(
        "--missing", nargs="+", action="extend", metavar="CODE", help="codes for no value"
    )
    parser.add_argument("--rows", type=_count, default=5, help="how many rows to show (default 5)")


def run(options: Namespace) -> int:
    from pytest_msd.cases.sources import parse_source
    from pytest_msd.formats import open_table
    from pytest_msd.tables.export import columns_and_faults, slips_in
    from pytest_msd.tables.options import ReadOptions

    given = {key: getattr(options, key) for key in (*_KEYS, "missing")}
    source = {key: value for key, value in given.items() if value is not None}
    table = open_table(options.file, ReadOptions.of(parse_source({"path": options.file, **source})))
    size = table.read().size
    columns, faults = columns_and_faults(table)
    faults |= slips_in(table, columns)
    summary = f"{table.format}, {plural(size, 'row')}, {plural(len(table.names), 'column')}"
    lines = [*text.wrap(f"{table.origin}: {summary}"), "", *_described(table, columns)]
    if size and options.rows:
        lines += _first_rows(columns, min(size, options.rows))
    if faults:
        lines += ["", "A case that uses these columns would stop:"]
        lines += [line for fault in faults.values() for line in text.wrap(fault, "  ")]
    print("\n".join(lines))
    return 0


def _count(argument: str) -> int:
    if not argument.isdecimal():
        raise ArgumentTypeError(f"{argument!r} is not a number of rows")
    return int(argument)


def _described(table: "Table", columns: Mapping[str, "Array"]) -> list[str]:
    rows = [["column", "type", "unit", "missing", "values"]]
    for name, values in columns.items():
        kind = _TYPES[values.dtype.kind]
        present = values[values != ""] if kind == "text" else values[values == values]
        if kind == "text":
            extent = f"{len(set(present.tolist()))} distinct"
        elif len(present):
            ends = present[[present.argmin(), present.argmax()]]
            extent = " to ".join(_cells(ends.astype("M8[D]") if kind == "date" else ends))
        else:
            extent = ""
        unit = text.shorten(table.units.get(name, ""), 10)
        missing = str(len(values) - len(present))
        rows.append([text.shorten(name, 22), kind, unit, missing, text.shorten(extent, 24)])
    return text.table(rows, "<<<><")


def _first_rows(columns: Mapping[str, "Array"], count: int) -> Iterator[str]:
    """Yield the top of the table, in as many panels as it takes to fit the screen."""
    panels: list[list[list[str]]] = []
    room = 0
    for name, values in columns.items():
        cells = [text.shorten(cell, 26) for cell in (name, *_cells(values[:count]))]
        width = max(map(len, cells))
        if width > room:
            panels.append([])
            room = text.WIDTH
        panels[-1].append(cells)
        room -= width + 2
    for panel in panels:
        yield from ("", *text.table(zip(*panel, strict=True), ""))


def _cells(values: "Array") -> list[str]:
    from pytest_msd.tables.cells import texts_of

    if values.dtype.kind == "f":
        return ["-" if value != value else f"{value:.7g}" for value in values.tolist()]
    return [cell or "-" for cell in texts_of(values)]
