"""Which lines below a header are rows of the table, in a text file or a sheet.

Each line is classed once, by `classify_row`, and `find_data_rows` then chooses among the classes.
"""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from pytest_msd.formats.patterns import NO_VALUE, TEXT, VALUE, TextRow, find_pattern
from pytest_msd.spelling import fold_spelling
from pytest_msd.tables.numbers import MISSING, is_number, is_overflow
from pytest_msd.tables.times.parsing import is_date

COMMENT_SIGNS = ("#", "//", "!", "%", "```")
_NUMBERED_LABEL = re.compile(r"#[0-9]+")
_SIGNED_LABEL = re.compile(r"[#%!]\w")
_NOTE_HEADING = re.compile(r"(?i)\s*(?:source|(?:foot)?note|remark|comment|reference|unit)s?:")
_FOOTER_HEADING = re.compile(
    r"(?i)\W*(?:disclaimer|notice|copyright|legend|(?:foot)?notes|end of (?:data|file))\b"
    r"|\s*(?:\u00a9|https?://|www\.)"
)
_TOTALS = re.compile(r"(?i)\W*(?:grand )?(?:total|sum|mean|average)s?\b")
_OTHER_DELIMITER = re.compile(r"[\t;|]\S")
_YEAR = re.compile(r"\b(?:19|20)[0-9]{2}\b")
_LONGEST_USUAL_LABEL = 3
"""In words."""
_WORDS_FOR_A_NUMBER = 4
"""Prose has at least so many words for each of its numbers."""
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
    has_values: bool = False
    """Whether the first rows hold any number or date."""
    is_padded: bool = False
    """Whether a space follows the delimiters, as it does the commas of a sentence."""
    is_aligned: bool = False
    """Whether blanks set the cells apart, so that each word of a note is a cell."""


def describe_rows(sample: Sequence[TextRow], width: int, may_end_early: bool = False) -> RowShape:
    """Return the shape of a table that has this many columns, from its first rows."""
    # A row with no values may be a note, and so says nothing about the others.
    rows: list[TextRow] = []
    for row in sample:
        # What is set apart from the first rows may be notes.
        if len(rows) == _ROWS_FOR_SHAPE or (len(rows) > 1 and is_blank(row)):
            break
        if not is_blank(row[1:]) and not is_comment(row, width):
            rows.append(row)
    whole = [row for row in rows if VALUE in find_pattern(row) and len(row) <= width]
    while whole and rows[-1] is not whole[-1]:
        rows.pop()
    cells = [row[0].strip() for row in rows]
    texts = (cell for cell in cells if cell not in MISSING and not is_number(cell))
    starts_with_label = not cells or any(not is_date(text, named=True) for text in texts)
    is_padded = any(row[1].startswith(" ") for row in rows)
    return RowShape(
        width, starts_with_label, may_end_early, has_values=bool(whole), is_padded=is_padded
    )


def select_doubtful_labels(labels: Iterable[str]) -> frozenset[str]:
    """Return as `row_labels` those whose row, if it had no values, could pass for no row."""
    return frozenset(
        fold_spelling(label)
        for label in labels
        if len(label.split()) > 1
        or label.startswith(COMMENT_SIGNS)
        or is_rule([label])
        or _FOOTER_HEADING.match(label)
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
        return _classify_words(row, shape)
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


def _classify_words(row: TextRow, shape: RowShape) -> RowKind:
    """Class a line that is no plain sentence in one cell: a row, a heading, or prose in pieces."""
    first = row[0].strip()
    is_whole = len(row) == shape.width
    if not shape.has_values or not first or first[0].isdigit():
        return RowKind.DATA
    if is_whole and shape.starts_with_label and row[-1].strip()[:1].isdigit():
        return RowKind.DATA
    pattern = find_pattern(row)
    if pattern[0] != TEXT or _TOTALS.match(first) or _OTHER_DELIMITER.search(first):
        return RowKind.DATA

    words = " ".join(row).split()
    is_punctuated = not shape.is_padded and all(cell[:1] in ("", " ") for cell in row[1:])
    is_running_text = shape.is_aligned or (is_punctuated and not is_blank(row[1:]))
    values = [
        cell
        for cell, letter in zip(row, pattern, strict=True)
        if letter in (VALUE, NO_VALUE) and not (is_running_text and _YEAR.fullmatch(cell.strip()))
    ]
    is_headed = bool(_FOOTER_HEADING.match(first) or _NOTE_HEADING.match(first))
    if values:
        if is_whole and shape.starts_with_label:
            return RowKind.DATA
        if shape.is_aligned and is_headed and not is_whole:
            return RowKind.NOTE
        # Where rows have labels, a long one may have come apart at its spaces.
        least_words = _WORDS_FOR_A_NUMBER * (2 if shape.starts_with_label else 1)
        is_prose = is_running_text and len(words) >= least_words * len(values)
        is_keyed = not shape.starts_with_label and any(word.endswith(":") for word in words)
        return RowKind.SENTENCE if is_prose or is_keyed else RowKind.DATA

    if shape.may_end_early or len(row) > shape.width:
        is_whole = is_blank(row[shape.width :])
    if shape.starts_with_label:
        return _classify_among_labels(words, is_whole, is_headed, is_running_text)
    is_end = [word.lower() for word in words] == ["end"]
    if is_headed or is_end or (len(words) > 1 and (is_running_text or not is_whole)):
        return RowKind.NOTE
    return RowKind.DATA if is_whole and len(words) == 1 else RowKind.SENTENCE


def _classify_among_labels(
    words: list[str], is_whole: bool, is_headed: bool, is_running_text: bool
) -> RowKind:
    """Class a line with no value, in a table whose rows start with words too."""
    if is_headed:
        return RowKind.SENTENCE if is_whole else RowKind.NOTE
    if is_whole:
        is_prose = is_running_text and (len(words) > _LONGEST_USUAL_LABEL or "=" in words)
        return RowKind.SENTENCE if is_prose else RowKind.DATA
    # One that ends in a number may be a row that has lost its delimiters.
    last_cell = words[-1].rpartition(",")[2]
    may_be_row = is_number(last_cell) and not _YEAR.fullmatch(last_cell)
    if may_be_row and len(words) < 2 * _WORDS_FOR_A_NUMBER:
        return RowKind.DATA
    return RowKind.SENTENCE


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
