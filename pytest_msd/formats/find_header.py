"""Where the header is, among the titles, legends and units at the top of a sheet or a text file."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from pytest_msd.formats.header_rows import (
    cannot_be_data,
    count_names,
    has_sure_unit,
    holds_units,
    is_punctuated,
    is_title_of,
    is_units_row,
    join_names,
    keep_known_units,
    may_continue_names,
    may_group_names,
    names_an_axis,
    read_units,
)
from pytest_msd.formats.patterns import (
    EMPTY,
    HEADING,
    NO_VALUE,
    TEXT,
    VALUE,
    DataProfile,
    TextRow,
    find_pattern,
    holds_values,
    profile_data,
    take_likely_data,
)
from pytest_msd.formats.row_kinds import is_blank, is_comment, is_rule
from pytest_msd.tables.times.parsing import is_date

SAMPLE_ROWS = 200

_MOST_UNIT_ROWS = 2
_MOST_NAME_ROWS = 4
_LEGEND = re.compile(r"\s*\S+\s+[=:] |\s*\S+: +\S")
"""The start of a line such as 'T = temperature (0.1 C, shaded)'."""
_NAMES_LIKE_NO_VALUE = ("Na", "missing", "Missing")


class TableHeader(NamedTuple):
    """A table's names and units, and where they are among the rows that were searched."""

    names: list[str]
    units: dict[str, str]
    position: int
    """That of the first row of names. It is -1 if the user has given them."""
    first_row: int
    """The position at which the data start."""
    is_sure: bool = True
    """False if rows were passed over in a table that has no numbers or dates to show the way."""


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
        return TableHeader(_clean_names(rows[0], rows[1:]), {}, position=0, first_row=1)
    filled = [at for at, row in enumerate(rows) if not (is_blank(row) or is_comment(row))]
    if not filled:
        return None
    profile = profile_data([rows[at] for at in take_likely_data(filled, is_short)])
    position = _choose_header_row(rows, filled, profile)
    if position is None:
        return _find_header_in_comments(rows, filled, profile)
    below = [at for at in filled if at > position]
    is_title = _is_note(rows[position]) or is_punctuated(rows[position], profile.last_row)
    if is_title or (below and _LEGEND.match(rows[below[0]][0])):
        in_comments = _find_header_in_comments(rows, below, profile)
        if in_comments and in_comments.position > position:
            return in_comments
    if _is_false_header(rows[position], [rows[at] for at in below], profile):
        return _find_header_in_comments(rows, filled, profile)
    header = _read_header(rows, filled, position, profile)
    return header._replace(is_sure=bool(profile.valued) or position == filled[0])


def is_plain_table(header: TextRow, first: TextRow, last: TextRow) -> bool:
    """Tell whether a row of names is followed at once by rows that start and end alike."""
    width = len(header)
    if width < 2 or len(first) != width or len(last) != width or is_comment(header):
        return False
    pattern = find_pattern(first)
    if VALUE not in pattern or pattern != find_pattern(last):
        return False
    return find_pattern(header) == TEXT * width and not _is_note(header)


def lies_in_preamble(lines: Sequence[str], start: int, end: int) -> bool:
    """Tell whether a header heads only a list within a preamble, such as that of a gauge's datums.

    Args:
        lines: The top of a table, down to its last row.
        start: The first line of the header.
        end: The first line below it.
    """
    if end >= len(lines) or not any(map(HEADING.search, lines[:end])):
        return False
    if lines[start] in lines[end:]:
        return False
    headings = [
        line
        for line in lines[end:]
        if HEADING.search(line) and not line.startswith("#") and not holds_values(line)
    ]
    return len(headings) >= (1 if HEADING.search(lines[start]) else 2)


def _choose_header_row(
    rows: Sequence[TextRow], filled: list[int], profile: DataProfile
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
        pattern = find_pattern(row).ljust(profile.width)
        above_values = {pattern[column] for column in profile.valued}
        named = sum(pattern[column] != EMPTY for column in profile.used)
        is_full = named == column_count
        is_keyed = _is_note(row)

        has_no_header_yet = 2 * best_rank.named_columns <= column_count and not has_passed_data
        is_data = VALUE in above_values and TEXT not in above_values
        if is_data and not (has_no_header_yet and _is_numbered_header(row, pattern)):
            # A row such as 'Latitude,42' or 'Latitude:,42' may still be above the header.
            if is_full and index == 0 and not is_keyed:
                return None
            is_below_header = best_rank.named_columns == column_count or (
                is_full and best is not None
            )
            # One row of facts under names of its own, such as a site's place, is no table yet.
            is_lone_record = (
                best == at - 1
                and not is_blank(row[profile.width :])
                and is_blank(rows[at + 1] if at + 1 < len(rows) else row)
            )
            if is_below_header and not is_keyed and not is_lone_record:
                break
            has_passed_data = has_passed_data or is_full
            continue
        if _LEGEND.match(row[0]) and profile.starts_with_value:
            continue
        if best is not None and profile.valued and above_values <= {NO_VALUE, EMPTY}:
            continue
        is_just_below_header = best == at - 1 and best_rank.named_columns >= column_count - 1
        if is_just_below_header and _holds_units_of(row, rows[at - 1], profile):
            continue

        # The index of a data frame has no name.
        if profile.used[:1] == [0] and pattern[0] == EMPTY and named == column_count - 1:
            named += 1
        is_followed = filled[index + 1 : index + 2] == [at + 1]
        rank = _HeaderRank(
            named_columns=named,
            has_no_values=VALUE not in above_values and not any(map(is_date, row)),
            fits_width=is_blank(row[profile.width :]),
            paragraph=paragraph if profile.valued else 0,
            is_above_units=is_followed and _holds_units_of(rows[at + 1], row, profile),
            is_unlike_title=not (is_keyed or is_punctuated(row, profile.last_row)),
        )
        if (
            best is None
            or rank > best_rank
            or (rank == best_rank and _is_header_below_title(row, rows[best], profile))
        ):
            best = at
            best_rank = rank
        if not profile.valued and named == column_count:
            break
    return best if 2 * best_rank.named_columns > column_count else None


def _is_numbered_header(row: TextRow, pattern: str) -> bool:
    """Tell whether a row heads its columns with years or replicates, as in 'site,2012,2013'."""
    cells = [cell.strip() for cell, letter in zip(row, pattern, strict=False) if letter == VALUE]
    if TEXT not in pattern or len(cells) < 2:
        return False
    if not all(cell.isdecimal() and len(cell) <= 4 for cell in cells):
        return False
    numbers = list(map(int, cells))
    steps = {after - before for before, after in pairwise(numbers)}
    are_years = min(steps) > 0 and numbers[0] >= 1900 and numbers[-1] <= 2100
    return steps == {1} or are_years


def _is_note(row: TextRow) -> bool:
    """Tell whether a row is one such as 'Station:,Ames'. In a header, all names end alike."""
    if not row[0].rstrip().endswith(":"):
        return False
    others = [cell.strip() for cell in row[1:] if cell.strip()]
    return not others or not all(cell.endswith(":") for cell in others)


def _is_header_below_title(row: TextRow, upper: TextRow, profile: DataProfile) -> bool:
    """Tell whether the lower of two rows that rank alike holds the names, and not data or units."""
    if count_names(row, profile) < len(profile.used):
        return False
    if is_title_of(upper, row, profile):
        return True
    # No list knows every unit, such as 'UTC' and 'degrees_north' below 'time' and 'latitude'.
    if names_an_axis(upper, profile) and not names_an_axis(row, profile):
        return False
    is_units = is_units_row(row, profile) or holds_units(row, profile)
    return cannot_be_data(row, profile) and not is_units


def _holds_units_of(row: TextRow, upper: TextRow, profile: DataProfile) -> bool:
    """Tell units below their names from names such as 'day' and 'count' below a title."""
    if not is_units_row(row, profile) or is_title_of(upper, row, profile):
        return False
    if count_names(row, profile) < len(profile.used):
        return True
    # A title in aligned text has a cell for each word, and so may seem to name every column.
    is_unlike_names = VALUE in find_pattern(upper) or not is_blank(upper[profile.width :])
    if is_unlike_names and names_an_axis(row, profile) and not names_an_axis(upper, profile):
        return False
    if has_sure_unit(row):
        return True
    is_whole = count_names(upper, profile) >= max(len(profile.used) - 1, 2)
    return is_whole and not _is_note(upper) and not is_punctuated(upper, profile.last_row)


def _is_false_header(row: TextRow, below: Sequence[TextRow], profile: DataProfile) -> bool:
    """Tell whether the best row is the first of the data, or one line of a preamble."""
    if not profile.valued or not below:
        return False
    pattern = find_pattern(row).ljust(profile.width)
    above_values = [pattern[column] for column in profile.valued]
    if profile.starts_with_value:
        # Lines such as 'station,name,Thames' are wider than the rows, and have a word for a key.
        facts = [row, *below[: _MOST_UNIT_ROWS + 1]]
        if all(find_pattern(each)[0] == TEXT and any(each[profile.width :]) for each in facts):
            return True
        has_key = above_values[0] == VALUE and above_values.count(TEXT) <= above_values.count(VALUE)
        if profile.holds_dates(profile.valued[0]):
            has_key = has_key and is_date(row[profile.valued[0]])
        if has_key or (below[0][0].rstrip().endswith(":") and not is_units_row(below[0], profile)):
            return True
    if _is_note(row) and len(row) - pattern[: len(row)].count(EMPTY) <= 2:
        return True
    for column in profile.valued:
        if pattern[column] == VALUE and profile.holds_dates(column) and is_date(row[column]):
            return True
    if TEXT in above_values:
        return False
    # With no word above any number, only the labels tell 'site,1,2' from a row of data.
    has_label_of_row = bool(row[0].strip()) and any(other[0] == row[0] for other in below)
    is_repeated = row in below
    lacks_values = any(
        pattern[column] == NO_VALUE and row[column].strip() not in _NAMES_LIKE_NO_VALUE
        for column in profile.valued
    )
    return lacks_values or (has_label_of_row and not is_repeated)


def _read_header(
    rows: Sequence[TextRow], filled: list[int], position: int, profile: DataProfile
) -> TableHeader:
    """Return the header that has its names, or most of them, in the row at this position."""
    names = rows[position]
    first_row = position + 1
    name_count = count_names(names, profile)
    if name_count < len(profile.used) and position - 1 in filled:
        upper = rows[position - 1]
        joined = join_names(upper, names, profile)
        if may_group_names(upper, profile) and count_names(joined, profile) > name_count:
            names = joined
            position -= 1
    while first_row in filled and first_row - position < _MOST_NAME_ROWS:
        lower = rows[first_row]
        joined = join_names(names, lower, profile)
        tells_more = count_names(joined, profile) > count_names(names, profile)
        is_below_two_rows = first_row - position > 1
        if not (tells_more and _adds_names(lower, names, profile, is_below_two_rows)):
            break
        names = joined
        first_row += 1

    units: TextRow = ()
    for at in [at for at in filled if at >= first_row][:_MOST_UNIT_ROWS]:
        if not (is_units_row(rows[at], profile) or _is_more_header(rows[at], profile)):
            break
        is_all_units = is_units_row(rows[at], profile) or holds_units(rows[at], profile)
        units = units or (rows[at] if is_all_units else keep_known_units(rows[at]))
        first_row = at + 1
    while first_row < len(rows) and is_rule(rows[first_row]):
        first_row += 1
    cleaned = _clean_names(names, rows[first_row:])
    return TableHeader(cleaned, read_units(cleaned, units, profile), position, first_row)


def _adds_names(
    row: TextRow, names: TextRow, profile: DataProfile, is_below_two_rows: bool
) -> bool:
    # pandas gives the name of an index a row of its own, if the columns have several levels.
    names_index = not names[0].strip() and is_blank(row[1:]) and find_pattern(row[:1]) == TEXT
    if names_index and (profile.starts_with_value or is_below_two_rows):
        return True
    return may_group_names(names, profile) and may_continue_names(row, names, profile)


def _is_more_header(row: TextRow, profile: DataProfile) -> bool:
    """Tell whether a row below the names has a word above every number and every date."""
    pattern = find_pattern(row).ljust(profile.width)
    is_all_words = all(pattern[column] == TEXT for column in profile.valued)
    has_dates = any(map(profile.holds_dates, profile.valued))
    return is_all_words and has_dates and len(profile.valued) > 1 and cannot_be_data(row, profile)


def _find_header_in_comments(
    rows: Sequence[TextRow], filled: list[int], profile: DataProfile
) -> TableHeader | None:
    """Find a header that is the last or the first comment, as numpy's savetxt writes it.

    Args:
        rows: The top of the file.
        filled: The positions of the rows that are no comments: a legend, and then the data.
        profile: That of the data.
    """
    if not profile.valued:
        return None
    is_prose = (_is_prose(rows[at], profile) for at in filled)
    legend = len(list(takewhile(bool, is_prose)))
    if legend == len(filled):
        return None
    first_row = filled[legend]
    # Only comments and blank lines may lie between a header and its rows.
    start = filled[legend - 1] + 1 if legend else 0
    comments = [
        at
        for at in range(start, first_row)
        if "".join(rows[at]).strip("#%!-= ") and is_comment(rows[at])
    ]
    for at in comments[-1:] + comments[:1]:
        names = [rows[at][0].lstrip("#%! "), *rows[at][1:]]
        if not names[0] and len(names) > profile.width:
            del names[0]
        if len(names) != profile.width or _is_note(names) or _LEGEND.match(names[0]):
            continue
        pattern = find_pattern(names)
        if all(pattern[column] == TEXT for column in profile.used):
            return TableHeader(_clean_names(names, ()), {}, at, first_row)
    return None


def _is_prose(row: TextRow, profile: DataProfile) -> bool:
    """Tell whether a row above the data is a title or a line of a legend."""
    pattern = find_pattern(row)
    if pattern[0] != TEXT:
        return False
    if profile.starts_with_value:
        return bool(_LEGEND.match(row[0])) or VALUE not in pattern
    is_whole = len(row) == profile.width and not is_punctuated(row, profile.last_row)
    return VALUE not in pattern and not is_whole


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
