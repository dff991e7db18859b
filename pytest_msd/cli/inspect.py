"""Show how a file is read: its format, columns, types, units, missing values and first rows."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from pytest_msd import text
from pytest_msd.cli.source_flags import add_source_flags, advise_flags, read_source_flags
from pytest_msd.errors import plural

if TYPE_CHECKING:
    from pytest_msd.tables.table import Array, Table

EXAMPLES = """\
pytest-msd inspect data/plots.csv
pytest-msd inspect trial.xlsx --sheet 2012 --missing -99
pytest-msd inspect "obs/{site}.csv" --date-format %d/%m/%Y
"""

_TYPE_NAMES = {"f": "number", "i": "integer", "M": "date", "O": "text"}
"""By numpy's letter for the kind of an array."""
_NAME_WIDTH = 1000
"""Names and units are there to be copied, so only one that is no name at all is cut."""
_ALIGNED_NAME_WIDTH = 60
"""A longer name gets a line of its own, so that it does not widen every other."""
_CELL_WIDTH = 26
_COLUMN_GAP = 2


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="a file, or a pattern in quotes")
    parser.add_argument(
        "--rows", type=_parse_row_count, default=5, help="how many rows to show (default 5)"
    )
    add_source_flags(parser)


def run(options: Namespace) -> int:
    from pytest_msd.cli.source_table import open_source
    from pytest_msd.tables.export import columns_and_faults, slips_in

    table = open_source(read_source_flags(options.file, options))
    with advise_flags():
        size = table.read().size
        columns, faults = columns_and_faults(table)
    faults |= slips_in(table, columns)

    summary = f"{table.format}, {plural(size, 'row')}, {plural(len(table.names), 'column')}"
    lines = [*text.wrap(f"{table.origin}: {summary}"), "", *_summarise_columns(table, columns)]
    if size and options.rows:
        lines += _show_first_rows(columns, options.rows)
    if faults:
        lines += ["", "A case that uses these columns would stop:"]
        for fault in faults.values():
            lines += text.wrap(fault, "  ")
    print("\n".join(lines))
    return 0


def _parse_row_count(argument: str) -> int:
    if not argument.isdecimal():
        raise ArgumentTypeError(f"{argument!r} is not a number of rows")
    return int(argument)


def _summarise_columns(table: "Table", columns: Mapping[str, "Array"]) -> list[str]:
    import numpy as np

    rows = [["column", "type", "unit", "missing", "values"]]
    long_names = {}
    for name, values in columns.items():
        type_name = _TYPE_NAMES[values.dtype.kind]
        is_missing = values == "" if type_name == "text" else np.isnan(values)
        shown = text.shorten(name, _NAME_WIDTH)
        if len(shown) > _ALIGNED_NAME_WIDTH:
            long_names[len(rows)] = shown
            shown = ""
        rows.append(
            [
                shown,
                type_name,
                text.shorten(table.units.get(name, ""), _ALIGNED_NAME_WIDTH),
                str(is_missing.sum()),
                _describe_range(values[~is_missing], type_name),
            ]
        )
    lines = []
    for row, line in enumerate(text.table(rows, "<<<><")):
        if row in long_names:
            lines.append(long_names[row])
        lines.append(line)
    return lines


def _describe_range(values: "Array", type_name: str) -> str:
    if type_name == "text":
        return f"{len(set(values.tolist()))} distinct"
    if not len(values):
        return ""
    ends = values[[values.argmin(), values.argmax()]]
    if type_name == "date":
        ends = ends.astype("datetime64[D]")
    return " to ".join(_format_cells(ends))


def _show_first_rows(columns: Mapping[str, "Array"], count: int) -> Iterator[str]:
    """Yield the top of the table, in as many panels as it takes to fit the screen."""
    panels: list[list[list[str]]] = []
    room = 0
    for name, values in columns.items():
        cells = [text.shorten(name, _NAME_WIDTH), *_shorten_cells(_format_cells(values[:count]))]
        width = max(len(cell) for cell in cells)
        if width > room:
            panels.append([])
            room = text.WIDTH
        panels[-1].append(cells)
        room -= width + _COLUMN_GAP
    for panel in panels:
        rows = zip(*panel, strict=True)
        yield ""
        yield from text.table(rows, "")


def _shorten_cells(cells: list[str]) -> list[str]:
    """Cut long cells, unless two would then look alike."""
    short = [text.shorten(cell, _CELL_WIDTH) for cell in cells]
    if len(set(short)) == len(set(cells)):
        return short
    return [text.shorten(cell, _NAME_WIDTH) for cell in cells]


def _format_cells(values: "Array") -> list[str]:
    from pytest_msd.tables.cells import texts_of

    if values.dtype.kind == "f":
        return ["-" if math.isnan(value) else f"{value:.7g}" for value in values.tolist()]
    return [cell or "-" for cell in texts_of(values)]
