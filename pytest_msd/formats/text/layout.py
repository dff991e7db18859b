"""How a text file separates its cells, and where its rows start."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from pytest_msd.formats.find_header import SAMPLE_ROWS, TableHeader, find_header, lies_in_preamble
from pytest_msd.formats.patterns import (
    VALUE,
    TextRow,
    count_table_lines,
    find_pattern,
    holds_values,
    take_likely_data,
)
from pytest_msd.formats.row_kinds import RowShape, describe_rows, is_blank, is_comment
from pytest_msd.formats.stated_header import describe_miscount, describe_no_header, state_header
from pytest_msd.formats.text.aligning import (
    ColumnPlaces,
    align_with_header,
    order_cell_patterns,
    split_aligned,
    split_top,
)
from pytest_msd.formats.text.splitting import (
    ALIGNED,
    ONE_COLUMN,
    SplitLines,
    split_delimited,
)
from pytest_msd.tables.numbers import infer_mark, is_number
from pytest_msd.tables.options import DEFAULTS, ReadOptions
from pytest_msd.tables.source import TableTraits

_DELIMITERS = "\t;|,"
_QUOTED = re.compile(r'"[^"\n]*"')
_STATED_DELIMITER = re.compile(r'"?sep=(.)"?\1*')
"""Excel's first line, which may be padded like any other."""
_DELIMITER_AMONG_BLANKS = re.compile(r"[;|]|[0-9], ")
_MOST_TOP_LINES = 10 * SAMPLE_ROWS
_LINES_FOR_DELIMITER = 12
_CELLS_FOR_MARK = 24
_NO_HEADER_LINE = "\0"
"""No line of text is equal to it."""


class TextLayout(NamedTuple):
    """All that is needed to read any run of a file's lines."""

    origin: str
    delimiter: str
    names: list[str]
    units: dict[str, str]
    header_line: str
    lines_above: int
    """The number of lines above the first row."""
    sample: Sequence[TextRow]
    """The first rows."""
    shape: RowShape
    usual_mark: str | None
    """The decimal mark that the first rows show."""
    alignment: ColumnPlaces
    """It has only the width, unless the text is aligned."""
    header_lines: frozenset[str]
    """The lines of names and units, which files that were joined have again."""

    @property
    def traits(self) -> TableTraits:
        """Those of a plain table with this layout."""
        return TableTraits(
            plain=True, units=self.units, delimiter=self.delimiter, usual_mark=self.usual_mark
        )


class _Split(NamedTuple):
    """One way to split the top of a file."""

    delimiter: str
    lines: list[str]
    cells: SplitLines
    alignment: ColumnPlaces = ColumnPlaces(0)


def find_layout(
    head: str, is_whole: bool, origin: str, options: ReadOptions = DEFAULTS
) -> TextLayout:
    """Work out the layout from the top of a file.

    Args:
        head: The text at the top, less the lines that `skip` leaves out.
        is_whole: Whether that is all of the file. If not, its last line may be cut short.
        origin: What messages call the file.
        options: What the user has said about reading it.

    Raises:
        InputError: If no delimiter gives a header that fits the rows.
    """
    lines = _take_top_lines(head, is_whole)
    stated = _STATED_DELIMITER.fullmatch(lines[0])
    if stated:
        lines[0] = ""
    delimiter = stated[1] if stated else None
    if options.columns:
        split = _split_into_columns(lines, delimiter, len(options.columns), origin)
        header = state_header(origin, split.cells.rows, split.lines, options)
        if stated:
            header = header._replace(first_row=1)
    else:
        found = _search_for_header(lines, delimiter)
        if found is None:
            raise describe_no_header(origin, lines, options.skip or 0)
        split, header = found
    return _describe_layout(origin, split, header, head, options)


def _search_for_header(lines: list[str], stated: str | None) -> tuple[_Split, TableHeader] | None:
    """Return the first way to split the lines that gives a header which fits the rows."""
    # Notes below a short table would pass for its rows, so the search starts without them.
    table = lines[: count_table_lines(lines)]
    doubtful = []
    for top in (table, lines) if len(table) < len(lines) else (lines,):
        for is_short in (False, True):
            delimiters = [stated] if stated else _find_likely_delimiters(top, is_short)
            for split in _split_each_way(top, delimiters):
                header = find_header(split.cells.rows, is_short)
                if header is None:
                    continue
                if _has_row_names(header, split.cells.rows, top):
                    header.names.insert(0, "")
                rows = _take_rows(split, header)
                if not _fits_rows(header, split, rows):
                    continue
                if lies_in_preamble(table, *_locate_header(split, header)):
                    return None
                has_values = any(VALUE in find_pattern(row) for row in rows)
                if top is not lines and not has_values:
                    continue
                # Numbers that this split does not find show that it is not the right one.
                if header.is_sure and (has_values or not holds_values(top[-1])):
                    return split, header
                doubtful.append((split, header))
    return next((found for found in doubtful if not _hides_values(*found)), None)


def _locate_header(split: _Split, header: TableHeader) -> tuple[int, int]:
    """Return the first line of a header, and the first line below it."""
    starts = [*split.cells.starts, len(split.lines)]
    return starts[max(header.position, 0)], starts[header.first_row]


def _hides_values(split: _Split, header: TableHeader) -> bool:
    """Tell whether the last row has numbers or dates only inside its cells, which are too wide."""
    if split.delimiter not in (ALIGNED, ONE_COLUMN) or header.first_row >= len(split.cells.rows):
        return False
    first_name, last_row = header.names[0], split.cells.rows[-1]
    return find_pattern(first_name.split()[:1]) == VALUE and holds_values(" ".join(last_row))


def _split_into_columns(lines: list[str], stated: str | None, width: int, origin: str) -> _Split:
    """Return the way to split the lines that gives most of the last ones this many cells."""
    table = lines[: count_table_lines(lines)]
    delimiters = [stated] if stated else _find_likely_delimiters(table, is_short=False)
    counts = []
    for split in _split_each_way(table, delimiters):
        rows = [row for row in split.cells.rows if not is_blank(row) and not is_comment(row)]
        rows = rows[-_LINES_FOR_DELIMITER:]
        lowest = take_likely_data(rows, is_short=False)
        if not rows or any(_have_width(some, width, split.delimiter) for some in (lowest, rows)):
            return split
        counts.append(Counter(map(len, lowest)).most_common(1)[0][0])
        # What has semicolons between its cells has decimal marks in its commas.
        if split.delimiter in ";|":
            break
    raise describe_miscount(origin, width, counts[0])


def _have_width(rows: Sequence[TextRow], width: int, delimiter: str) -> bool:
    """Tell whether most rows have this many cells, but for empty ones at their ends."""
    if width == 1 and delimiter in (ALIGNED, ONE_COLUMN):
        return delimiter == ONE_COLUMN and _is_one_column("", [row[0] for row in rows])
    least = 1 if delimiter == "\t" else width
    fitting = [row for row in rows if len(row) >= least and is_blank(row[width:])]
    return 2 * len(fitting) >= len(rows) and any(len(row) >= width for row in rows)


def _describe_layout(
    origin: str, split: _Split, header: TableHeader, head: str, options: ReadOptions
) -> TextLayout:
    start, end = _locate_header(split, header)
    header_lines = split.lines[start:end] if header.position >= 0 else []
    sample = _take_rows(split, header)
    # Editors trim the tabs at the end of a line.
    shape = describe_rows(sample, len(header.names), may_end_early=split.delimiter == "\t")
    return TextLayout(
        origin=origin,
        delimiter=split.delimiter,
        names=header.names,
        units=header.units,
        header_line=header_lines[0] if header_lines else _NO_HEADER_LINE,
        lines_above=(options.skip or 0) + end,
        sample=sample,
        shape=shape._replace(row_labels=options.row_labels, is_aligned=split.delimiter == ALIGNED),
        usual_mark=_find_usual_mark(sample, split.delimiter, head),
        alignment=_align(split, header),
        header_lines=frozenset(filter(str.strip, header_lines)),
    )


def _align(split: _Split, header: TableHeader) -> ColumnPlaces:
    if split.delimiter != ALIGNED:
        return ColumnPlaces(len(header.names))
    header_line = split.lines[header.position] if header.position >= 0 else ""
    return align_with_header(split.alignment, header_line, len(header.names))


def _take_rows(split: _Split, header: TableHeader) -> Sequence[TextRow]:
    """Return the rows below a header, split as all of the file's will be."""
    rows = split.cells.rows[header.first_row :]
    width = len(header.names)
    if split.delimiter != ALIGNED or all(len(row) == width for row in rows):
        return rows
    alignment = _align(split, header)
    return [split_aligned(line, alignment) for line in split.lines[header.first_row :]]


def _take_top_lines(head: str, is_whole: bool) -> list[str]:
    """Return the comments and the legend at the top, and enough whole lines below them."""
    lines = head.split("\n", _MOST_TOP_LINES)
    last_is_a_line = is_whole and lines[-1] != "" and len(lines) <= _MOST_TOP_LINES
    if len(lines) > 1 and not last_is_a_line:
        lines.pop()
    if len(lines) <= SAMPLE_ROWS:
        return lines
    rows = (at for at, line in enumerate(lines) if line[:1] != "#" and holds_values(line))
    comment_count = next((at for at, line in enumerate(lines) if line and line[0] != "#"), 0)
    return lines[: next(rows, comment_count) + SAMPLE_ROWS]


def _find_likely_delimiters(lines: list[str], is_short: bool) -> list[str]:
    """Return the delimiters that at least half of the lowest lines have outside quotes."""
    lowest = take_likely_data(lines, is_short)[-_LINES_FOR_DELIMITER:]
    filled = [line for line in lowest if line.strip() and line[0] != "#"]
    text = _QUOTED.sub("", "\n".join(filled or lines))
    unquoted = text.split("\n")
    return [
        delimiter
        for delimiter in _DELIMITERS
        if delimiter in text and 2 * sum(delimiter in line for line in unquoted) >= len(unquoted)
    ]


def _split_each_way(lines: list[str], delimiters: list[str]) -> Iterator[_Split]:
    """Split the lines by each delimiter, then as aligned text, and last as one column."""
    for delimiter in delimiters:
        yield _Split(delimiter, lines, split_delimited(lines, delimiter))
    # Blanks beside these delimiters are padding, if the rows have them.
    is_delimited = holds_values(lines[-1]) and _DELIMITER_AMONG_BLANKS.search(lines[-1])
    if not (is_delimited and delimiters):
        for cell_pattern in order_cell_patterns(lines):
            rows, alignment = split_top(lines, cell_pattern)
            yield _Split(ALIGNED, lines, SplitLines(rows, range(len(lines))), alignment)
    yield _Split(ONE_COLUMN, lines, split_delimited(lines, ONE_COLUMN))


def _has_row_names(header: TableHeader, rows: Sequence[TextRow], lines: list[str]) -> bool:
    """Tell whether each row starts with a name that is under no heading, as R and pandas write."""
    if header.position != 0 or len(rows) < 2:
        return False
    if any(len(row) != len(rows[0]) + 1 for row in rows[1:]):
        return False
    indent = len(lines[0]) - len(lines[0].lstrip(" "))
    if indent:
        return all(re.fullmatch(" *[0-9]+ *", line[:indent]) for line in lines[1:])
    return lines[0].startswith('"') and bool(re.match(r'"[0-9]+"|"[^"]*"[^,]', lines[1]))


def _fits_rows(header: TableHeader, split: _Split, data: Sequence[TextRow]) -> bool:
    """Tell whether the rows below a header are split as they were meant to be."""
    names = header.names
    if not names:
        return False
    if split.delimiter == ONE_COLUMN:
        return _is_one_column(names[0], [row[0] for row in data if not is_blank(row)])
    if split.delimiter == ALIGNED:
        return len(names) > 1 and all(names[1:]) and _are_aligned_under(names, split, header, data)
    if split.delimiter == "\t" and _is_aligned_by_tabs([names, *data]):
        return False
    return len(split.cells.rows[header.position]) > 1


def _are_aligned_under(
    names: list[str], split: _Split, header: TableHeader, data: Sequence[TextRow]
) -> bool:
    """Tell whether most rows have a cell for each name, and the names are not one more row."""
    pairs = zip(split.cells.rows[header.first_row :], data, strict=True)
    filled = [(words, cells) for words, cells in pairs if words and not is_comment(words)]
    # Blank cells are placed under any title, so those rows are no evidence.
    whole = [
        cells
        for words, cells in filled
        if len(words) == len(names) or (len(cells) == len(names) and cells == words[: len(names)])
    ]
    if whole and find_pattern(" ".join(names).split()) == find_pattern(" ".join(whole[0]).split()):
        has_several_values = find_pattern(" ".join(names).split()).count(VALUE) > 1
        if has_several_values and any(" " in name for name in names):
            return False
    return 2 * len(whole) >= len(filled)


def _is_one_column(name: str, cells: list[str]) -> bool:
    """Tell whether at least half of the cells look like one value, and not like several."""
    gap = re.compile(r"[\t;|,]" if name.isidentifier() else r"[\t;|,]|\S +\S")
    several = [cell for cell in cells if gap.search(cell) and not is_number(cell)]
    return 2 * len(several) <= len(cells)


def _is_aligned_by_tabs(rows: Sequence[TextRow]) -> bool:
    """Tell whether tabs only stand for spaces.

    Either they come in runs, so that each row has every cell but in any place, or spaces part
    some of the numbers, as in '2000 01 31<tab>2.5' under 'Year Month Day<tab>flow'.
    """
    for name, cell in zip(rows[0], rows[-1], strict=False):
        words = cell.split()
        are_numbers = len(words) > 1 and all(map(is_number, words)) and not is_number(cell)
        if are_numbers and len(name.split()) == len(words):
            return True
    filled_places = {
        tuple(column for column, cell in enumerate(row) if cell.strip())
        for row in rows
        if not is_blank(row)
    }
    return len(filled_places) > 1 and len(set(map(len, filled_places))) == 1


def _find_usual_mark(sample: Sequence[TextRow], delimiter: str, head: str) -> str | None:
    """Return the decimal mark that the columns show, unless they show both or neither."""
    if delimiter == "," and '"' not in head:
        return None
    if delimiter != ";" and not re.search("[0-9],[0-9]", head):
        return None
    marks = set()
    for column in range(max(map(len, sample), default=0)):
        cells = (row[column] for row in sample if column < len(row))
        marked = (cell for cell in cells if "," in cell or cell.count(".") == 1)
        marks.add(infer_mark(islice(marked, _CELLS_FOR_MARK)))
    marks.discard(None)
    return marks.pop() if len(marks) == 1 else None
