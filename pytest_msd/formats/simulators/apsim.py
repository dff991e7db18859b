"""APSIM classic's text files: constants, names, units in parentheses, and then the rows."""

import re
from functools import partial

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.simulators.lines import Block, Lines
from pytest_msd.formats.simulators.separated import Separated
from pytest_msd.formats.simulators.spaced import Spaced
from pytest_msd.formats.simulators.stack import Stack
from pytest_msd.spelling import fold_spelling
from pytest_msd.tables import times as dates
from pytest_msd.tables.cells import BadCell
from pytest_msd.tables.files import File, Format
from pytest_msd.tables.numbers import MISSING
from pytest_msd.tables.table import Array, Table

_UNIT = r"\((?:[^()\n]|\([^()\n]*\))*+\)"
_HEAD = re.compile(
    r"(?P<constants>(?:[ \t]*+(?:[!\[].*|[^=\n]*+=.*)?\n)*+)"
    r"(?P<names>.+)\n(?:[ \t]*+(?:!.*)?\n)*+"
    rf"(?P<units>[ \t]*+(?:{_UNIT}[ \t,]*+)++)(?:!.*)?(?:\n|$)"
)
_TITLE = re.compile(r"^[ \t]*+title[ \t]*+=([^!\n]*)", re.I | re.M)
_DATE_FORMAT = re.compile(r"(?=.*d)(?=.*m)(?=.*yy)[dmy/_. -]+", re.I)
_CODES = ("?", "*")


def _recognise(file: File) -> bool:
    if file.head_text.startswith("ApsimVersion"):
        return True
    if not (head := _HEAD.match(file.head_text)):
        return False
    units = _units(head)
    if "," in head["names"] or len(head["names"].partition("!")[0].split()) != len(units):
        return False
    # Any table may have a row of units. Empty ones and date formats are APSIM's habit.
    own = "" in units or any(map(_DATE_FORMAT.fullmatch, units))
    return bool(_TITLE.search(head["constants"])) or (own and "\t" not in head["names"])


def _open(file: File) -> Table:
    lines = Lines(file.origin, file.text)
    if not (head := _HEAD.match(lines.text)):
        raise InputError(
            f"{file.origin} has no row of names above a row of units in parentheses, as APSIM "
            "writes. If APSIM wrote it, the run reported nothing: see its .sum file."
        )
    header, first = lines.ends.searchsorted([head.start("names"), head.end()]).tolist()
    block = (_separated if "," in head["names"] else _spaced)(lines, header, first)
    units = _units(head)
    if len(units) != len(block.names):
        raise lines.miscounted(first - 1, len(units), len(block.names))
    stack = Stack(file, lines, [block], _CODES)
    if "ApsimVersion" in head["constants"] and "," not in head["names"]:
        stack.require_whole()
    if title := _TITLE.search(head["constants"]):
        stack.put_constant("Title", title[1].strip())
    stated = dict(zip(block.names, units, strict=True))
    formats = {
        name: form
        for name, unit in stated.items()
        if name and _DATE_FORMAT.fullmatch(form := unit or name)
    }
    if not file.options.date_format:
        for name, form in formats.items():
            stack.put(name, partial(_dates, stack, name, form.lower(), file.options.missing))
    _add_date(stack, list(formats))
    return stack.table("apsim", units={n: unit for n, unit in stated.items() if n not in formats})


def _units(head: re.Match[str]) -> list[str]:
    return [unit[1:-1].strip() for unit in re.findall(_UNIT, head["units"])]


def _spaced(lines: Lines, header: int, first: int) -> Block:
    words = Spaced(lines, comments=True, quotes=True)
    places, line = words.header(header), lines[header]
    rows = words.counts[first:].nonzero()[0] + first
    odd = rows[words.counts[rows] != len(places)]
    # An empty text leaves a gap, but the row is then still as wide as the header.
    bad = odd[words.widths(odd) != (places[-1][1] if places else 0)]
    if len(bad):
        raise lines.miscounted(bad[0], words.counts[bad[0]], len(places))
    names = [line[start:end].strip('"') for start, end in places]
    return Block(names, rows, words.spans(rows, places))


def _separated(lines: Lines, header: int, first: int) -> Block:
    cells = Separated(lines, ",")
    return cells.blocks([header], cells.filled()[first:].nonzero()[0] + first, False)[0]


def _dates(stack: Stack, name: str, form: str, missing: tuple[str, ...]) -> Array:
    """Read dates in the order that their unit gives."""
    cells = [cell.strip().replace("_", "/") for cell in stack.cells(name)]
    absent = {*MISSING, *_CODES, *missing}
    rows = [row for row, cell in enumerate(cells) if cell not in absent]
    values = np.full(len(cells), dates.NOT_A_DATE)
    if rows:
        day_first = form.index("d") < form.index("m")
        try:
            values[rows] = dates.parse([cells[row] for row in rows], True, lambda: day_first)[0]
        except BadCell as bad:
            raise BadCell(rows[bad.row], bad.problem) from None
    return values


def _add_date(stack: Stack, dated: list[str]) -> None:
    own = {fold_spelling(name): name for name in reversed(stack.names)}
    stack.alias("date", *(own[name] for name in ("date", "today") if name in own), *dated)
    day = next((own[name] for name in ("day", "day_of_year", "doy") if name in own), None)
    if "date" in stack or "year" not in own or day is None:
        return

    def from_parts() -> Array:
        years, days = stack.numbers(own["year"]), stack.numbers(day)
        # APSIM's own `day` is the day of the year, even beside a month.
        if "month" in own and fold_spelling(day) == "day" and not (days > 31).any():
            return dates.from_parts(years, stack.numbers(own["month"]), days)
        return dates.from_day_of_year(years, days)

    stack.put("date", from_parts)


FORMAT = Format("apsim", _recognise, _open)
