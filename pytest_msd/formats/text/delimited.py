"""The format of any text that is not a particular program's."""

from functools import partial

from pytest_msd.errors import InputError
from pytest_msd.formats.find_header import is_plain_table
from pytest_msd.formats.stated_header import describe_long_skip
from pytest_msd.formats.text.layout import TextLayout, find_layout
from pytest_msd.formats.text.rows import MAX_LINE, compile_odd_line, describe_long_line, read_rows
from pytest_msd.tables.cells import take_column
from pytest_msd.tables.decoding import describe_binary_file
from pytest_msd.tables.files import HEAD_BYTES, File, FileFormat
from pytest_msd.tables.source import PLAIN_FILE, ArrayTable
from pytest_msd.tables.table import Table

SMALL_BYTES = 1 << 15
"""Up to this size Python splits the cells, which is quicker than starting pyarrow's reader."""
_MANY_COLUMNS = 1000
"""From this many, the memory that pyarrow sets aside for each outweighs its speed."""
_FEW_LINES = 8
_FEW_NULS = 8


def _open_text(file: File) -> Table:
    is_held = file.data is not None
    top = file.text if is_held else file.read_top(2 * MAX_LINE)
    is_small = is_held and len(top) <= SMALL_BYTES
    if is_small and not file.options.places_header:
        table = _open_plain_csv(file)
        if table is not None:
            return table
    _require_lines_of_text(top, file.origin)
    if file.options.skip:
        top = _skip_top(top, file.options.skip, is_held, file.origin)
    head = top[:HEAD_BYTES]
    if head.count("\n") <= _FEW_LINES:
        # A wide table needs more than the usual head to show some of its rows.
        head = top[: 2 * MAX_LINE]
    layout = find_layout(head, is_held and len(head) == len(top), file.origin, file.options)
    if is_small or (is_held and len(layout.names) >= _MANY_COLUMNS):
        return _split_whole_file(file, layout)
    from pytest_msd.formats.text.streaming import StreamedTable

    return StreamedTable(file, layout, "csv", layout.traits)


def _require_lines_of_text(top: str, origin: str) -> None:
    head = top[:HEAD_BYTES]
    # A few NULs further down are a damaged line, which is named when it is reached.
    if "\0" in head.partition("\n")[0] or head.rstrip("\0").count("\0") > _FEW_NULS:
        raise describe_binary_file(origin)
    if not top or top.isspace():
        raise InputError(f"{origin} is empty: it has only blank lines.")
    if len(top) > MAX_LINE and "\n" not in top[:MAX_LINE]:
        raise describe_long_line(origin, 1)


def _skip_top(top: str, skip: int, is_whole: bool, origin: str) -> str:
    """Return the text below the first lines."""
    parts = top.split("\n", skip)
    if len(parts) > skip and parts[-1].strip():
        return parts[-1]
    if is_whole:
        raise describe_long_skip(origin, skip)
    raise InputError(
        f"{origin}: 'skip' leaves out over {2 * MAX_LINE >> 20} MB, which is the limit in a large "
        "file. Delete those lines, or choose rows with 'where'."
    )


def _split_whole_file(file: File, layout: TextLayout) -> Table:
    parts = file.text.split("\n", layout.lines_above)
    body = parts[-1] if len(parts) > layout.lines_above else ""
    rows, line_numbers = read_rows(body, layout.lines_above + 1, layout, ends_file=True)
    return ArrayTable(
        file.origin,
        "csv",
        layout.names,
        file.options,
        layout.traits,
        size=len(rows),
        fetch=partial(take_column, rows),
        place=lambda row: f"{file.origin}:{line_numbers[row]}",
    )


def _open_plain_csv(file: File) -> Table | None:
    """Read a file that has only commas, a header and a row on each line. Else return None.

    This is the usual small file, for which finding a layout would take longer than the reading.
    """
    text = file.text
    header, *lines = text.removesuffix("\n").split("\n")
    names = header.split(",")
    width = len(names)
    if {line.count(",") for line in lines} != {width - 1} or header in lines:
        return None
    if any(sign in text for sign in '";|\t\0') or compile_odd_line(",").search(f"\n{text}"):
        return None
    cells = ",".join(lines).split(",")
    # The last row then has a value, so there are no notes.
    if not is_plain_table(names, cells[:width], cells[-width:]):
        return None
    return ArrayTable(
        file.origin,
        "csv",
        [name.strip() for name in names],
        file.options,
        PLAIN_FILE,
        size=len(lines),
        fetch=lambda position: cells[position::width],
        place=lambda row: f"{file.origin}:{row + 2}",
    )


FORMAT = FileFormat("csv", lambda file: True, _open_text)
