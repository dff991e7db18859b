"""APSIM classic's text files: constants, names, units in parentheses, and then the rows."""

import re
from functools import partial

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.simulators.lines import RowBlock, TextLines, soften_spaces
from pytest_msd.formats.simulators.separated import SeparatedCells
from pytest_msd.formats.simulators.spaced import SpacedWords
from pytest_msd.formats.simulators.stack import BlockStack
from pytest_msd.spelling import fold_spelling
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.table import Array, Table
from pytest_msd.tables.times.parts import build_dates, build_dates_from_day_of_year

_UNIT = r"\((?:[^()\n]|\([^()\n]*\))*+\)"
_HEAD = re.compile(
    # Blank lines, '!' comments, [sections] and lines of the form 'name = value'.
    r"(?P<constants>(?:[ \t]*+(?:[!\[].*|[^=\n]*+=.*)?\n)*+)"
    r"(?P<names>.+)\n(?:[ \t]*+(?:!.*)?\n)*+"
    rf"(?P<units>[ \t]*+(?:{_UNIT}[ \t,]*+)++)(?:!.*)?(?:\n|$)"
)
_TITLE = re.compile(r"^[ \t]*+title[ \t]*+=([^!\n]*)", re.IGNORECASE | re.MULTILINE)
_DATE_FORMAT = re.compile(r"(?=.*d)(?=.*m)(?=.*yy)[dmy/_. -]+", re.IGNORECASE)
_CODES = ("?", "*")
_LONGEST_MONTH = 31


def _is_apsim(file: File) -> bool:
    if file.head_text.startswith("ApsimVersion"):
        return True
    head = _HEAD.match(soften_spaces(file.head_text))
    if not head or "," in head["names"]:
        return False
    units = _read_units(head)
    names = head["names"].partition("!")[0].split()
    if len(names) != len(units):
        return False
    if _TITLE.search(head["constants"]):
        return True
    # Any table may have a row of units. Empty ones and date formats are APSIM's habit.
    has_own_units = "" in units or any(map(_DATE_FORMAT.fullmatch, units))
    return has_own_units and "\t" not in head["names"]


def _open_apsim(file: File) -> Table:
    lines = TextLines(file.origin, soften_spaces(file.text))
    head = _HEAD.match(lines.text)
    if not head:
        raise InputError(
            f"{file.origin} has no row of names above a row of units in parentheses, as APSIM "
            "writes. If APSIM wrote it, the run reported nothing: see its .sum file."
        )
    header, first_row = lines.ends.searchsorted([head.start("names"), head.end()]).tolist()
    has_commas = "," in head["names"]
    if has_commas:
        block = _find_separated_block(lines, header, first_row)
    else:
        block = _find_spaced_block(lines, header, first_row)
    stated_units = _read_units(head)
    if len(stated_units) != len(block.names):
        raise lines.describe_miscount(first_row - 1, len(stated_units), len(block.names))

    stack = BlockStack(file, lines, [block], _CODES)
    if "ApsimVersion" in head["constants"] and not has_commas:
        stack.require_whole_last_row()
    title = _TITLE.search(head["constants"])
    if title:
        stack.add_constant("Title", title[1].strip())
    units = {}
    date_columns = []
    for name, unit in dict(zip(block.names, stated_units, strict=True)).items():
        # The form of a date stands in place of its unit, or else of its name.
        date_form = (unit or name).lower()
        if name and _DATE_FORMAT.fullmatch(date_form):
            date_columns.append(name)
            if not file.options.date_format:
                stack.set_column(name, partial(_read_dates, stack, name, date_form))
        else:
            units[name] = unit
    _add_date(stack, date_columns)
    return stack.make_table("apsim", units)


def _read_units(head: re.Match[str]) -> list[str]:
    return [unit[1:-1].strip() for unit in re.findall(_UNIT, head["units"])]


def _find_spaced_block(lines: TextLines, header: int, first_row: int) -> RowBlock:
    words = SpacedWords(lines, has_end_comments=True, has_quotes=True)
    spans = words.locate_names(header)
    rows = np.flatnonzero(words.counts[first_row:]) + first_row
    odd_rows = rows[words.counts[rows] != len(spans)]
    # An empty text leaves a gap, but the row is then still as wide as the header.
    header_width = spans[-1][1] if spans else 0
    bad_rows = odd_rows[words.measure_lines(odd_rows) != header_width]
    if len(bad_rows):
        raise lines.describe_miscount(bad_rows[0], words.counts[bad_rows[0]], len(spans))
    header_text = lines[header]
    names = [header_text[start:end].strip('"') for start, end in spans]
    return words.make_block(names, spans, rows)


def _find_separated_block(lines: TextLines, header: int, first_row: int) -> RowBlock:
    cells = SeparatedCells(lines, ",")
    rows = np.flatnonzero(cells.find_filled_lines()[first_row:]) + first_row
    return cells.group_rows([header], rows)[0]


def _read_dates(stack: BlockStack, name: str, date_form: str) -> Array:
    """Read dates in the order that a form such as dd/mm/yyyy gives."""
    day_first = date_form.index("d") < date_form.index("m")
    return stack.read_dates(name, lambda text: text.replace("_", "/"), day_first)


def _add_date(stack: BlockStack, date_columns: list[str]) -> None:
    """Offer a `date`: a column of dates if there is one, and else one made from its parts."""
    names = {fold_spelling(name): name for name in reversed(stack.names)}
    named_as_date = [names[name] for name in ("date", "today") if name in names]
    stack.add_alias("date", *named_as_date, *date_columns)
    day = next((name for name in ("day", "day_of_year", "doy") if name in names), None)
    if "date" in stack or "year" not in names or day is None:
        return

    def build() -> Array:
        years = stack.read_numbers(names["year"])
        days = stack.read_numbers(names[day])
        # APSIM's own `day` is the day of the year, even beside a month.
        if "month" in names and day == "day" and not (days > _LONGEST_MONTH).any():
            return build_dates(years, stack.read_numbers(names["month"]), days)
        return build_dates_from_day_of_year(years, days)

    stack.set_column("date", build)


FORMAT = FileFormat("apsim", _is_apsim, _open_apsim)
