"""The markup of an OpenDocument workbook: its date system, merged cells and repeated cells."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from html import unescape
from typing import NamedTuple
from zipfile import ZipFile

from pytest_msd.formats.sheets.survey import (
    FEW_CELLS,
    BookSurvey,
    SheetSurvey,
    close_gaps,
    limit_extent,
)
from pytest_msd.tables.files import File

CONTENT = "content.xml"
_FROM_1904 = re.compile(rb'<table:null-date\s[^<>]*date-value="1904-01-01')
_SHEET = re.compile(rb'<table:table\s[^<>]*?table:name="([^"]*)"[^<>]*(?<!/)>')
_ROW_OR_CELL = re.compile(rb"<table:(table-row|table-cell|covered-table-cell)(\s[^<>]*?)?(/?)>")
_REPEATS = re.compile(rb'\stable:number-(?:rows|columns)-repeated="([0-9]{1,18})"')
_ROWS_SPANNED = re.compile(rb'number-rows-spanned="([0-9]{1,18})"')
_COLUMNS_SPANNED = re.compile(rb'number-columns-spanned="([0-9]{1,18})"')


class _Element(NamedTuple):
    """A row or a cell, which may stand for many that are alike."""

    tag: re.Match[bytes]
    rows: range
    columns: range | None
    """None for a row."""


def survey_ods(archive: ZipFile, file: File) -> BookSurvey:
    """Look at the markup of all sheets, since calamine reads all of them on opening the book."""
    markup = archive.read(CONTENT)
    starts = list(_SHEET.finditer(markup))
    edges = [*(start.start() for start in starts), len(markup)]
    parts = [markup[: edges[0]]]
    sheets = {}
    for start, end in zip(starts, edges[1:], strict=True):
        name = unescape(start[1].decode(errors="replace"))
        sheets[name], part = _survey_sheet(markup[start.start() : end], file, name)
        parts.append(part)
    shortened = b"".join(parts)
    rewritten = {} if shortened == markup else {CONTENT: shortened}
    return BookSurvey(sheets, bool(_FROM_1904.search(markup)), rewritten)


def _survey_sheet(markup: bytes, file: File, name: str) -> tuple[SheetSurvey, bytes]:
    """Return what a sheet's markup shows, and that markup without its stretches of empty cells."""
    row_runs = set()
    column_runs = set()
    merges = []
    for tag, rows, columns in _list_elements(markup):
        is_filled = b"value" in tag[0] or markup.startswith(b"<text:p>", tag.end())
        if columns is None or not is_filled:
            continue
        row_runs.add(rows)
        column_runs.add(columns)
        if b"-spanned" in tag[0]:
            bottom = rows.start + _read_count(_ROWS_SPANNED, tag[0]) - 1
            right = columns.start + _read_count(_COLUMNS_SPANNED, tag[0]) - 1
            merges.append(((rows.start, columns.start), (bottom, right)))
    height = max((run.stop for run in row_runs), default=0)
    width = max((run.stop for run in column_runs), default=0)
    if height * width <= FEW_CELLS:
        return SheetSurvey(merges=merges), markup

    limit_extent(sum(map(len, row_runs)), max(map(len, column_runs)), file, name)
    kept_rows, kept_columns = close_gaps(
        set().union(*row_runs), set().union(*column_runs), file, name
    )
    sheet = SheetSurvey(kept_rows, kept_columns, merges=merges)
    return sheet, b"".join(_shorten_runs(markup, sheet))


def _list_elements(markup: bytes) -> Iterator[_Element]:
    rows = range(0)
    columns = range(0)
    for tag in _ROW_OR_CELL.finditer(markup):
        repeats = _read_count(_REPEATS, tag[0])
        if tag[1] == b"table-row":
            rows = range(rows.stop, rows.stop + repeats)
            columns = range(0)
            yield _Element(tag, rows, None)
        else:
            columns = range(columns.stop, columns.stop + repeats)
            yield _Element(tag, rows, columns)


def _shorten_runs(markup: bytes, sheet: SheetSurvey) -> Iterator[bytes]:
    """Yield the markup in parts, with each row and cell repeated only as often as it is kept."""
    done = 0
    for tag, rows, columns in _list_elements(markup):
        if tag.start() < done:
            continue
        if columns is None:
            run, kept, attribute = rows, sheet.rows, b"rows"
        else:
            run, kept, attribute = columns, sheet.columns, b"columns"
        repeats = _count_kept(run, kept)
        if repeats == len(run):
            continue
        yield markup[done : tag.start()]
        done = tag.end()
        if repeats:
            yield _REPEATS.sub(b' table:number-%b-repeated="%d"' % (attribute, repeats), tag[0])
        elif not tag[3]:
            closing = b"</table:%b>" % tag[1]
            done = markup.index(closing, done) + len(closing)
    yield markup[done:]


def _count_kept(run: range, kept: Sequence[int]) -> int:
    return bisect_left(kept, run.stop) - bisect_left(kept, run.start)


def _read_count(attribute: re.Pattern[bytes], tag: bytes) -> int:
    found = attribute.search(tag)
    # pandas writes 0 for a cell that spans only its own column.
    return max(int(found[1]), 1) if found else 1
