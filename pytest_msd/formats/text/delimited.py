"""Delimited and aligned text."""

from itertools import repeat

from pytest_msd.errors import InputError
from pytest_msd.formats.find_header import is_plain
from pytest_msd.formats.text.layout import layout_of
from pytest_msd.formats.text.splitting import MAX_LINE, odd_line, split, too_long
from pytest_msd.tables.files import File, Format
from pytest_msd.tables.source import ArrayTable, CellTable, SourceTable

SMALL_BYTES = 1 << 15
"""Up to this size Python splits the cells, which is quicker than starting pyarrow's reader."""
_WIDE = 1000
"""From this many columns, the memory that pyarrow sets aside for each outweighs its speed."""
_TOP = 1 << 16


def _open(file: File) -> SourceTable:
    top = file.text if file.data is not None else file.top(2 * MAX_LINE)
    if file.data is not None and len(top) <= SMALL_BYTES and (clean := _clean(file, top)):
        return clean
    if "\0" in top[:_TOP].partition("\n")[0] or top[:_TOP].rstrip("\0").count("\0") > 8:
        raise InputError(
            f"{file.origin} is a binary file of no known format. Save it as CSV or Parquet. "
            "If it is text, state its 'encoding'."
        )
    if not top or top.isspace():
        raise InputError(f"{file.origin} is empty: it has only blank lines.")
    if len(top) > MAX_LINE and "\n" not in top[:MAX_LINE]:
        raise too_long(file.origin, 1)
    # A wide table needs more than the usual top to show some of its rows.
    head = top[:_TOP] if top.count("\n", 0, _TOP) > 8 else top[: 2 * MAX_LINE]
    layout = layout_of(head, file.data is not None and len(head) == len(top), file.origin)
    if file.data is None or (len(top) > SMALL_BYTES and len(layout.names) < _WIDE):
        from pytest_msd.formats.text.streaming import StreamedTable

        return StreamedTable(file, layout, "csv", units=layout.units, plain=True)
    body = "".join(top.split("\n", layout.skipped)[layout.skipped :])
    rows, lines = split(body, layout.skipped + 1, layout)
    table = CellTable(
        file.origin, "csv", layout.names, file.options, rows, lines, units=layout.units, plain=True
    )
    table.conventions = table.conventions._replace(
        usual_mark=layout.usual_mark, delimiter=layout.delimiter
    )
    return table


def _clean(file: File, text: str) -> SourceTable | None:
    """Read the usual file, which has commas, a header and a row on each line, and no other."""
    header, *lines = text.removesuffix("\n").split("\n")
    width = header.count(",") + 1
    if set(map(str.count, lines, repeat(","))) != {width - 1} or header in lines:
        return None
    if any(map(text.__contains__, '";|\t\0')) or odd_line(",").search(f"\n{text}"):
        return None
    names, cells = header.split(","), ",".join(lines).split(",")
    if not is_plain(names, cells[:width], cells[-width:]):
        return None
    return ArrayTable(
        file.origin,
        "csv",
        list(map(str.strip, names)),
        file.options,
        len(lines),
        lambda position: cells[position::width],
        lambda row: f"{file.origin}:{row + 2}",
        plain=True,
    )


FORMAT = Format("csv", lambda file: True, _open)
