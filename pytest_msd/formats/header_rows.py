"""The rows that make a header together: groups above the names, and units below them."""

import re
from collections.abc import Sequence

from pytest_msd.formats.patterns import (
    EMPTY,
    NO_VALUE,
    TEXT,
    VALUE,
    DataProfile,
    TextRow,
    find_pattern,
)
from pytest_msd.tables.numbers import MISSING
from pytest_msd.units import is_unit
from pytest_msd.units.names import split_unit

_SYMBOL = (
    r"(?:[kMGcdhmun\u00b5\u03bc]?(?:g|m|l|L|s|W|J|Pa|mol|S|V|bar)|t|Mt|dt|ha|ac|acre|bu|lb|lbs|ft"
    r"|in|cfs|h|hr|min|d|days?|yr|years?|ppm|ppb|K|[\u00b0\u00bao]?C|\u00b0F|deg ?[CF]?|degrees"
    r"|percent|%|\u2030|plants?|count|units?|DM|CO2|H2O|N|TS|RN|Avg|Smp|Tot|Min|Max)"
    r"(?:\^?[-\u207b]?[0-9\u00b9\u00b2\u00b3])?"
)
# Anything in brackets but a number, or a few symbols. It is compiled only if it is needed.
_UNIT = rf"\((?![0-9.,]+\)).*\)|\[.*\]|(?:1?/)?{_SYMBOL}(?:[ /.*\u00b7_]+{_SYMBOL}){{0,6}}"
_DATE_FORM = r"(?i)(?:(?:yy|yyyy|mm|mmm|dd|hh|ss)(?:[-/.: ]|$))+"
_NAME_OF_AXIS = r"(?i)(?:date|time|date.?time|timestamp|year|yyyy|month|day|doy|depth)"
_NAME_OF_KEY = (
    rf"{_NAME_OF_AXIS}|(?:site|station|gauge|location|basin|plot|treatment|trt|experiment|cultivar"
    r"|variety|crop|name|id)(?:[ _.]?(?:id|no|name|code))?"
)
_STATISTICS = ("min", "max", "avg")
_LEAST_WORDS = 3
"""So many words where the numbers belong, key and all, are no slips in a row of data."""


def is_units_row(row: TextRow, profile: DataProfile) -> bool:
    """Tell a row of units from a first row of data that has a word in place of a number."""
    pattern = find_pattern(row)
    for column, letter in enumerate(pattern):
        # A ratio's unit is 1, but so is the first day or plot.
        if letter == VALUE and (column == 0 or row[column].strip() != "1"):
            # Among many units, and under no key, numbers are such things as the depths of layers.
            has_many_words = pattern.count(TEXT) >= _LEAST_WORDS
            return pattern[0] == EMPTY and has_many_words and holds_units(row, profile)
    if TEXT not in pattern and NO_VALUE in pattern and pattern[0] == EMPTY:
        return True
    pattern = pattern.ljust(profile.width)
    words = [row[column].strip() for column in profile.valued if pattern[column] == TEXT]
    above_keys = [
        pattern[column] for column in profile.used if column == 0 or column not in profile.valued
    ]
    if words and above_keys and TEXT not in above_keys:
        return True
    # Beside a label, one letter is as likely a mark such as t for a trace.
    shortest = 2 if profile.used and not profile.starts_with_value else 1
    return any(len(word) >= shortest and re.fullmatch(_UNIT, word) for word in words)


def holds_units(row: TextRow, profile: DataProfile) -> bool:
    """Tell whether at least half of the words above the numbers and dates are units."""
    pattern = find_pattern(row).ljust(profile.width)
    words = [row[column].strip() for column in profile.valued if pattern[column] == TEXT]
    units = [
        word for word in words if word.lower() not in _STATISTICS and re.fullmatch(_UNIT, word)
    ]
    has_date_form = any(re.fullmatch(_DATE_FORM, word) for word in words)
    return has_date_form or (bool(units) and 2 * len(units) >= len(words))


def names_an_axis(row: TextRow, profile: DataProfile) -> bool:
    """Tell whether a row has a word such as 'date' or 'depth' above some numbers or dates."""
    cells = (row[column].strip() for column in profile.valued if column < len(row))
    return any(re.fullmatch(_NAME_OF_AXIS, cell) for cell in cells)


def is_title_of(upper: TextRow, row: TextRow, profile: DataProfile) -> bool:
    """Tell whether a line with words above the columns is a title, and the row below has the names.

    It is if only the lower row names a key, such as 'site', and that row is neither data nor units.
    """
    if not upper[0].strip() or count_names(row, profile) < len(profile.used):
        return False
    pattern = find_pattern(row).ljust(profile.width)
    if any(pattern[column] != TEXT for column in profile.valued):
        return False
    if not _names_a_key(row) or _names_a_key(upper) or has_sure_unit(row):
        return False
    words = [row[column].strip() for column in profile.valued]
    return not all(re.fullmatch(_UNIT, word) or is_unit(word) for word in words)


def _names_a_key(row: TextRow) -> bool:
    return any(re.fullmatch(_NAME_OF_KEY, cell.strip()) for cell in row)


def has_sure_unit(row: TextRow) -> bool:
    """Tell whether a cell is a unit and could not be a name, as 'day' and 'count' could."""
    cells = [cell.strip() for cell in row]
    signed = [cell for cell in cells if cell.startswith(("(", "[")) or "/" in cell or "%" in cell]
    is_date_form = any(len(cell) > 4 and re.fullmatch(_DATE_FORM, cell) for cell in cells)
    return is_date_form or any(re.fullmatch(_UNIT, cell) for cell in signed)


def cannot_be_data(row: TextRow, profile: DataProfile) -> bool:
    """Tell whether a row has words in place of its numbers, and has no key either."""
    pattern = find_pattern(row).ljust(profile.width)
    above_values = [pattern[column] for column in profile.valued]
    if VALUE in above_values or TEXT not in above_values or not profile.used:
        return False
    if pattern[profile.used[0]] == EMPTY:
        return True
    if not profile.starts_with_value:
        return False
    words = [column for column in profile.valued if pattern[column] == TEXT]
    return len(words) >= _LEAST_WORDS or any(map(profile.holds_dates, words))


def count_names(row: TextRow, profile: DataProfile) -> int:
    """Return how many of the columns in use a row tells apart."""
    return len({row[column].strip() for column in profile.used if column < len(row)} - {""})


def is_punctuated(row: TextRow, data: TextRow) -> bool:
    """Tell whether a row's delimiters are punctuation: a space follows them, unlike the data's."""
    if any(cell.startswith(" ") for cell in data[1:]):
        return False
    return all(cell.startswith(" ") for cell in row[1:] if cell)


def may_group_names(row: TextRow, profile: DataProfile) -> bool:
    """Tell whether the row just above a header may hold part of its names, and is no title."""
    cells = [cell.strip() for cell in row]
    if not any(cells[1:]) or cells[0].endswith(":") or any(cells[profile.width :]):
        return False
    return len(row) > max(profile.valued, default=0) and not is_punctuated(row, profile.last_row)


def may_continue_names(row: TextRow, upper: TextRow, profile: DataProfile) -> bool:
    """Tell whether a row below names that leave some columns alike holds the rest of them."""
    if holds_units(row, profile):
        return False
    if cannot_be_data(row, profile):
        return True
    pattern = find_pattern(row).ljust(profile.width)
    if not profile.valued or any(pattern[column] != TEXT for column in profile.valued):
        return False
    # The heading of the labels is in one of the two rows, or in both.
    return len(profile.valued) > 1 and upper[0].strip() in ("", row[0].strip())


def join_names(upper: TextRow, lower: TextRow, profile: DataProfile) -> list[str]:
    """Return one name for each column from two rows, such as 'Soil storage'."""
    width = max(len(upper), len(lower))
    groups = _take_names(upper, width)
    names = _take_names(lower, width)
    # A word that is the same under distinct names, such as 'mean', tells no column from another.
    paired = [column for column in range(width) if groups[column] and names[column]]
    spanned = [column for column in profile.valued if paired and paired[0] <= column < width]
    parts = {names[column] for column in spanned}
    is_spare = len(parts) == 1 and len({groups[column] for column in spanned} - {""}) == len(
        spanned
    )
    joined = []
    spanning = ""
    for column, (group, name) in enumerate(zip(groups, names, strict=True)):
        # A group reaches to the right, over the numbers whose cells it leaves empty.
        if group or not name or column not in profile.valued:
            spanning = group if name and column > 0 else ""
        group = group or spanning
        if column == 0 and name:
            joined.append(name)
        elif group and (name == group or (is_spare and name in parts)):
            joined.append(group)
        else:
            joined.append(f"{group} {name}".strip())
    return joined


def keep_known_units(row: TextRow) -> TextRow:
    """Empty each cell that is no unit, in a row of the header that has other words too."""
    units = [split_unit(f"name [{cell.strip()}]")[1] for cell in row]
    return units if any(units) else ()


def read_units(names: Sequence[str], row: TextRow, profile: DataProfile) -> dict[str, str]:
    """Return the unit of each name that has one in a row of units."""
    # A short row may have lost its first cells, so nothing shows which unit is whose.
    is_short = len(row) <= max(profile.valued, default=0)
    if is_short and row and row[0].strip():
        return {}
    units = {}
    for name, cell in zip(names, row, strict=False):
        unit = re.sub(r"^\((.*)\)$|^\[(.*)\]$", r"\1\2", cell.strip()).strip()
        is_depth = unit != "1" and find_pattern([unit]) == VALUE
        if unit not in MISSING and unit.strip("-") and not is_depth:
            units[name] = unit
    return units


def _take_names(row: TextRow, width: int) -> list[str]:
    """Return the cells of a row, less any such as 'from:', which says what the others are."""
    cells = ["" if cell.rstrip().endswith(":") else cell.strip() for cell in row]
    return cells + [""] * (width - len(cells))
