"""Which lines below a header are rows of the table, in a text file or a sheet.

Each line is classed once, by `classify_row`, and `find_data_rows` then chooses among the classes.
"""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from pytest_msd.spelling import fold_spelling
from pytest_msd.tables.numbers import MISSING, is_number, is_overflow
from pytest_msd.tables.times.parsing import is_date

TextRow = Sequence[str]
"""The cells of one line."""

COMMENT_SIGNS = ("#", "//", "!", "%", "```")
_NUMBERED_LABEL = re.compile(r"#[0-9]+")
_SIGNED_LABEL = re.compile(r"[#%!]\w")
_NOTE_HEADING = re.compile(r"(?i)\s*(?:source|(?:foot)?note|remark|comment|reference|unit)s?:")
_OTHER_DELIMITER = re.compile(r"[\t;|]\S")
_YEAR = re.compile(r"\b(?:19|20)[0-9]{2}\b")
_LONGEST_USUAL_LABEL = 3
"""In words."""
_ROWS_FOR_SHAPE = 10


class RowKind(Enum):
    """What a line below the header is."""

    DATA = auto()
    GAP = auto()
    """An empty line, or a rule."""
    COMMENT = auto()
    """A comment, or the header again."""
    NOTE = auto()
    """A sentence that does not read as a label, such as 'Source: field book', or a lone cell."""
    SENTENCE = auto()
    """Words that may be a note, or the long label of a row that has no values."""


class RowShape(NamedTuple):
    """What the rows of a table are like."""

    width: int
    starts_with_label: bool
    """Whether the first column holds any text, and not only numbers or dates."""
    may_end_early: bool = False
    """Whether a row may leave out its last cells, if they are empty."""
    row_labels: frozenset[str] = frozenset()
    """As in `ReadOptions`."""


def describe_rows(sample: Sequence[TextRow], width: int, may_end_early: bool = False) -> RowShape:
    """Return the shape of a table that has this many columns, from its first rows."""
    # A row with no values may be a note, and so says nothing about the others.
    rows = (row for row in sample if not is_blank(row[1:]) and not is_comment(row, width))
    cells = [row[0].strip() for row in islice(rows, _ROWS_FOR_SHAPE)]
    texts = (cell for cell in cells if cell not in MISSING and not is_number(cell))
    starts_with_label = not cells or any(not is_date(text, named=True) for text in texts)
    return RowShape(width, starts_with_label, may_end_early)


def select_doubtful_labels(labels: Iterable[str]) -> frozenset[str]:
    """Return as `row_labels` those whose row, if it had no values, could pass for no row."""
    return frozenset(
        fold_spelling(label)
        for label in labels
        if len(label.split()) > 1 or label.startswith(COMMENT_SIGNS) or is_rule([label])
    )


def classify_row(row: TextRow, shape: RowShape) -> RowKind:
    """Tell what a line is, from its own cells alone."""
    if is_blank(row):
        return RowKind.GAP
    if shape.row_labels and fold_spelling(row[0]) in shape.row_labels:
        return RowKind.DATA
    if is_comment(row, shape.width) and not _has_signed_label(row, shape):
        return RowKind.COMMENT
    if shape.width == 1:
        return RowKind.DATA
    if len(row) == 1 and is_rule(row):
        return RowKind.GAP
    if not _is_sentence(row):
        return RowKind.DATA
    is_too_short = len(row) == 1 and not shape.may_end_early
    if is_too_short or not shape.starts_with_label or _NOTE_HEADING.match(row[0]):
        return RowKind.NOTE
    return RowKind.SENTENCE


def find_data_rows(kinds: Sequence[RowKind], ends_table: bool = True) -> list[int]:
    """Return the positions of the lines that are rows.

    Notes come only after the last row. Above it, a line that reads like one is a row too, and so
    is either read or refused.

    Args:
        kinds: The class of each of some consecutive lines.
        ends_table: Whether no lines follow these.
    """
    end = _find_notes(kinds) if ends_table else len(kinds)
    skipped = (RowKind.GAP, RowKind.COMMENT)
    return [position for position in range(end) if kinds[position] not in skipped]


def is_blank(row: TextRow) -> bool:
    """Tell whether a row has nothing in any cell."""
    return not "".join(row).strip()


def is_comment(row: TextRow, width: int = 2) -> bool:
    """Tell a comment from a row whose first cell is a label such as '#12', or is '#N/A'.

    Args:
        row: At least one cell.
        width: The number of columns. It matters only whether there is more than one.
    """
    first = row[0].lstrip()
    if not first.startswith(COMMENT_SIGNS):
        return False
    if first.startswith(("# ", "##", "// ")) and not is_overflow(first):
        return True
    return width > 1 and is_blank(row[1:]) and first not in MISSING


def is_rule(row: TextRow) -> bool:
    """Tell whether a row is a line drawn with dashes or the like."""
    cells = [cell.strip() for cell in row if cell.strip()]
    return bool(cells) and all(len(cell) > 2 and not cell.strip("-=_+: ") for cell in cells)


def _has_signed_label(row: TextRow, shape: RowShape) -> bool:
    """Tell whether what starts like a comment is a row with no values, such as '%cover,'."""
    first = row[0].strip()
    if _NUMBERED_LABEL.fullmatch(first):
        return len(row) > 1 or shape.may_end_early
    is_whole = len(row) >= shape.width
    return is_whole and shape.starts_with_label and bool(_SIGNED_LABEL.match(first))


def _find_notes(kinds: Sequence[RowKind]) -> int:
    """Return the position at which the notes below a table start."""
    start = len(kinds)
    while start > 0 and kinds[start - 1] is not RowKind.DATA:
        start -= 1
    # What may be a label is a row, unless a gap or a note sets it apart from the table.
    while start < len(kinds) and kinds[start] in (RowKind.SENTENCE, RowKind.COMMENT):
        start += 1
    return start


def _is_sentence(row: TextRow) -> bool:
    """Tell whether a row holds nothing but several words in its first cell."""
    words = row[0].split()
    if len(words) < 2 or not is_blank(row[1:]) or _OTHER_DELIMITER.search(row[0]):
        return False
    if _starts_with_heading(row[0]):
        return True
    # One that ends in a number, other than a year, may be a row that has lost its delimiters.
    if words[-1][-1].isdigit() and not _YEAR.search(words[-1]):
        return False
    number_count = sum(word[-1].isdigit() for word in words)
    if 2 * number_count >= len(words):
        return False
    return len(row) == 1 or len(words) > _LONGEST_USUAL_LABEL


def _starts_with_heading(sentence: str) -> bool:
    """Tell whether the first word is one such as 'Source:'."""
    return sentence.split()[0].endswith(":")
