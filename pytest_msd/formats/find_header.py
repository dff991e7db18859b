"""Where the header is, among the titles, notes and units at the top of a sheet or a text file.

The search looks at the *pattern* of each row: a string with one letter for each cell, which says
whether that cell is empty, a word for no value, a value (a number or a date) or text.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeVar

from pytest_msd.formats.row_kinds import TextRow, is_blank, is_comment, is_rule
from pytest_msd.tables.numbers import MISSING, is_number, is_overflow
from pytest_msd.tables.times.parsing import is_date

SAMPLE_ROWS = 200
T = TypeVar("T")

_EMPTY = " "
_NO_VALUE = "-"
_VALUE = "0"
_TEXT = "a"
_PROFILED_ROWS = 12
_MOST_UNIT_ROWS = 2
_DIGITS_TO_ONES = str.maketrans("023456789", "1" * 9)
_SYMBOL = (
    r"(?:[kMGcdhmun\u00b5\u03bc]?(?:g|m|l|L|s|W|J|Pa|mol|S|V|bar)|t|Mt|dt|ha|ac|acre|bu|lb|lbs|ft"
    r"|in|cfs|h|hr|min|d|days?|yr|years?|ppm|ppb|K|[\u00b0\u00bao]?C|\u00b0F|deg ?[CF]?|degrees"
    r"|percent|%|\u2030|plants?|count|units?|DM|CO2|H2O|N|TS|RN|Avg|Smp|Tot|Min|Max)"
    r"(?:\^?[-\u207b]?[0-9\u00b9\u00b2\u00b3])?"
)
# Anything in brackets but a number, or a few symbols. It is compiled only if it is needed.
_UNIT = rf"\((?![0-9.,]+\)).*\)|\[.*\]|(?:1?/)?{_SYMBOL}(?:[ /.*\u00b7_]+{_SYMBOL}){{0,6}}"


class TableHeader(NamedTuple):
    """A table's names and units, and where they are among the rows that were searched."""

    names: list[str]
    units: dict[str, str]
    position: int
    """That of the row of names."""
    first_row: int
    """The position at which the data start."""
    is_sure: bool = True
    """False if rows were passed over in a table that has no numbers or dates to show the way."""


class _DataProfile(NamedTuple):
    """What the rows that are surely data show of the columns."""

    width: int
    used: list[int]
    """The columns that are mostly filled."""
    valued: list[int]
    """The columns that hold numbers or dates."""


class _HeaderRank(NamedTuple):
    """How much a row looks like the header. Each field counts only if those above it are equal."""

    named_columns: int
    has_no_values: bool = False
    fits_width: bool = False
    paragraph: int = 0
    """A later paragraph is nearer to the data."""
    is_above_units: bool = False
    is_unlike_title: bool = False


def find_header(rows: Sequence[TextRow], is_short: bool = False) -> TableHeader | None:
    """Return the header of the table that these rows begin, or None if they show none.

    Args:
        rows: The top of a file or a sheet.
        is_short: Whether to assume that there are more notes than data.
    """
    if len(rows) > 1 and is_plain_table(rows[0], rows[1], rows[-1]):
        return _read_header(rows, position=0, first_row=1)
    filled = [at for at, row in enumerate(rows) if not (is_blank(row) or is_comment(row))]
    if not filled:
        return None
    profile = _profile_data([rows[at] for at in take_likely_data(filled, is_short)])
    position = _choose_header_row(rows, filled, profile)
    if position is None:
        return _find_header_in_comments(rows, filled[0], profile)

    units: TextRow = ()
    first_row = position + 1
    below = [at for at in filled if at > position]
    for at in below[:_MOST_UNIT_ROWS]:
        if not _is_units_row(rows[at], profile):
            break
        units = units or rows[at]
        first_row = at + 1
    while first_row < len(rows) and is_rule(rows[first_row]):
        first_row += 1
    header = _read_header(rows, position, first_row, units)
    return header._replace(is_sure=bool(profile.valued) or position == filled[0])


def is_plain_table(header: TextRow, first: TextRow, last: TextRow) -> bool:
    """Tell whether a row of names is followed at once by rows that start and end alike."""
    width = len(header)
    if width < 2 or len(first) != width or len(last) != width or is_comment(header):
        return False
    pattern = _find_pattern(first)
    if _VALUE not in pattern or pattern != _find_pattern(last):
        return False
    return _find_pattern(header) == _TEXT * width


def take_likely_data(rows: Sequence[T], is_short: bool) -> Sequence[T]:
    """Return the lower half, or just the end of a table that is short beside its notes."""
    return rows[-2:] if is_short else rows[len(rows) // 2 :]


def _profile_data(rows: Sequence[TextRow]) -> _DataProfile:
    patterns = [_find_pattern(row) for row in rows[:: len(rows) // _PROFILED_ROWS + 1]]
    width = max(map(len, patterns))
    padded = [pattern.ljust(width) for pattern in patterns]
    used = []
    valued = []
    for column, letters in enumerate(zip(*padded, strict=True)):
        if 2 * letters.count(_EMPTY) < len(letters):
            used.append(column)
        if letters.count(_VALUE) >= max(1, letters.count(_TEXT)):
            valued.append(column)
    return _DataProfile(width, used, valued)


def _choose_header_row(
    rows: Sequence[TextRow], filled: list[int], profile: _DataProfile
) -> int | None:
    """Return the row above the data that names the most columns, and is least like a title."""
    column_count = len(profile.used)
    best = None
    best_rank = _HeaderRank(named_columns=0)
    has_passed_data = False
    paragraph = 0
    for index, at in enumerate(filled):
        previous = filled[index - 1] if index else 0
        if at > previous + 1:
            paragraph += 1
        row = rows[at]
        pattern = _find_pattern(row).ljust(profile.width)
        above_values = {pattern[column] for column in profile.valued}
        named = sum(pattern[column] != _EMPTY for column in profile.used)
        is_full = named == column_count
        is_keyed = row[0].rstrip().endswith(":")

        has_no_header_yet = 2 * best_rank.named_columns <= column_count and not has_passed_data
        is_data = _VALUE in above_values and _TEXT not in above_values
        if is_data and not (has_no_header_yet and _is_numbered_header(row, pattern)):
            # A row such as 'Latitude,42' or 'Latitude:,42' may still be above the header.
            if is_full and index == 0 and not is_keyed:
                return None
            is_below_header = best_rank.named_columns == column_count or (
                is_full and best is not None
            )
            if is_below_header and not is_keyed:
                break
            has_passed_data = has_passed_data or is_full
            continue
        if best is not None and profile.valued and above_values <= {_NO_VALUE, _EMPTY}:
            continue
        is_just_below_header = best == at - 1 and best_rank.named_columns >= column_count - 1
        if is_just_below_header and _is_units_row(row, profile):
            continue

        # The index of a data frame has no name.
        if profile.used[:1] == [0] and pattern[0] == _EMPTY and named == column_count - 1:
            named += 1
        is_followed = filled[index + 1 : index + 2] == [at + 1]
        rank = _HeaderRank(
            named_columns=named,
            has_no_values=_VALUE not in above_values,
            fits_width=is_blank(row[profile.width :]),
            paragraph=paragraph if profile.valued else 0,
            is_above_units=is_followed and _is_units_row(rows[at + 1], profile),
            is_unlike_title=not (is_keyed or _is_punctuated(row, rows[filled[-1]])),
        )
        if best is None or rank > best_rank:
            best = at
            best_rank = rank
        if not profile.valued and named == column_count:
            break
    return best if 2 * best_rank.named_columns > column_count else None


def _is_numbered_header(row: TextRow, pattern: str) -> bool:
    """Tell whether a row heads its columns with years or replicates, as in 'site,2012,2013'."""
    cells = [cell.strip() for cell, letter in zip(row, pattern, strict=False) if letter == _VALUE]
    if _TEXT not in pattern or len(cells) < 2:
        return False
    if not all(cell.isdecimal() and len(cell) <= 4 for cell in cells):
        return False
    numbers = list(map(int, cells))
    steps = {after - before for before, after in pairwise(numbers)}
    are_years = min(steps) > 0 and numbers[0] >= 1900 and numbers[-1] <= 2100
    return steps == {1} or are_years


def _is_punctuated(row: TextRow, data: TextRow) -> bool:
    """Tell whether a row's delimiters are punctuation: a space follows them, unlike the data's."""
    if any(cell.startswith(" ") for cell in data[1:]):
        return False
    return all(cell.startswith(" ") for cell in row[1:] if cell)


def _is_units_row(row: TextRow, profile: _DataProfile) -> bool:
    """Tell a row of units from a first row of data that has a word in place of a number."""
    pattern = _find_pattern(row)
    for column, letter in enumerate(pattern):
        # A ratio's unit is 1, but so is the first day or plot.
        if letter == _VALUE and (column == 0 or row[column].strip() != "1"):
            return False
    if _TEXT not in pattern and _NO_VALUE in pattern and pattern[0] == _EMPTY:
        return True
    pattern = pattern.ljust(profile.width)
    words = [row[column].strip() for column in profile.valued if pattern[column] == _TEXT]
    above_keys = [
        pattern[column] for column in profile.used if column == 0 or column not in profile.valued
    ]
    if words and above_keys and _TEXT not in above_keys:
        return True
    # Beside a label, one letter is as likely a mark such as t for a trace.
    starts_with_label = bool(profile.used) and profile.used[0] not in profile.valued
    shortest = 2 if starts_with_label else 1
    return any(len(word) >= shortest and re.fullmatch(_UNIT, word) for word in words)


def _find_header_in_comments(
    rows: Sequence[TextRow], first_row: int, profile: _DataProfile
) -> TableHeader | None:
    """Find a header that is the last or the first comment, as numpy's savetxt writes it."""
    comments = [at for at in range(first_row) if not is_blank(rows[at])]
    if not comments or not profile.valued:
        return None
    for at in (comments[-1], comments[0]):
        names = [rows[at][0].lstrip("#%! "), *rows[at][1:]]
        if not names[0] and len(names) > profile.width:
            del names[0]
        if len(names) != profile.width:
            continue
        pattern = _find_pattern(names)
        if all(pattern[column] == _TEXT for column in profile.used):
            return TableHeader(_clean_names(names, ()), {}, at, first_row)
    return None


def _read_header(
    rows: Sequence[TextRow], position: int, first_row: int, units: TextRow = ()
) -> TableHeader:
    names = _clean_names(rows[position], rows[first_row:])
    stated = {}
    for name, cell in zip(names, units, strict=False):
        unit = re.sub(r"^\((.*)\)$|^\[(.*)\]$", r"\1\2", cell.strip()).strip()
        if unit not in MISSING:
            stated[name] = unit
    return TableHeader(names, stated, position, first_row)


def _clean_names(header: TextRow, data: Sequence[TextRow]) -> list[str]:
    """Trim the names, and drop the last columns if they have neither a name nor data."""
    names = [" ".join(name.split()) if "\n" in name else name.strip() for name in header]
    names[0] = names[0].removeprefix("# ").strip()
    while names and not names[-1]:
        last = len(names) - 1
        if any(len(row) > last and row[last].strip() for row in data):
            break
        names.pop()
    return names


def _find_pattern(row: TextRow) -> str:
    # Cells that differ only in their digits are of one kind, so most are then in the cache.
    shapes: TextRow = "\0".join(row).translate(_DIGITS_TO_ONES).split("\0")
    if len(shapes) != len(row):
        shapes = row
    return "".join(map(_classify_cell, shapes))


@lru_cache(maxsize=1024)
def _classify_cell(cell: str) -> str:
    cell = cell.strip()
    if cell in MISSING:
        return _NO_VALUE if cell else _EMPTY
    if cell.isalpha():
        return _VALUE if cell.lower() in ("inf", "infinity") else _TEXT
    is_decimal = cell.replace(".", "", 1).isdecimal()
    if is_decimal or is_date(cell, named=True) or is_number(cell) or is_overflow(cell):
        return _VALUE
    return _TEXT
