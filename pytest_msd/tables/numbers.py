"""Numbers as people, spreadsheets and Fortran write them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np

from pytest_msd.tables.cells import BadCell, Exact, quote_cell
from pytest_msd.tables.table import Floats

_WORDS = ("na", "n/a", "n.a.", "nan", "null", "none", "missing", "#n/a", "#na", "#nv", "<na>")
MISSING = frozenset(
    {"", ".", "-", "--", "---", "\u2013", "\u2014", "?", "NaN", "NaT", "\\N", "#N/A"}
    | {spelt for word in _WORDS for spelt in (word, word.upper(), word.capitalize())}
)
"""What stands for no value in any column of numbers or dates."""

_GROUPERS = " '\u2019\u00a0\u202f\u2009"
_FULL_WIDTH = {ord(sign) + 0xFEE0: ord(sign) for sign in "0123456789+-.,"}
_SIGNS = {**str.maketrans("\u2212\u2013", "--"), **_FULL_WIDTH}
_NOT_FINITE = r"(?i)([+-]?)(?:(inf|infinity|\u221e|1\.#INF0*)|nan(\(\w*\))?|1\.#\w+)"
_EITHER = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_PLAIN = r"[+-]?[0-9]*\.[0-9]+(?:[eE][+-][0-9]+)?"


@cache
def _pattern(mark: str) -> re.Pattern[str]:
    grouper = f"[{',' if mark == '.' else '.'}{_GROUPERS}]"
    return re.compile(
        rf"([+-]?)(?=[{mark}]?[0-9])"
        rf"([0-9]*|[1-9][0-9]{{0,2}}(?:{grouper}[0-9]{{2,3}})*{grouper}[0-9]{{3}})"
        # Fortran drops the letter from an exponent of three digits.
        rf"(?:[{mark}]([0-9]*)(?:([+-][1-3][0-9][0-9])$)?)?(?:[eEdD]([+-]?[0-9]+))?"
    )


def number(cell: str, mark: str) -> float | None:
    """Return what a cell says, given its decimal mark, or None if it is not a number."""
    if isinstance(cell, Exact):
        return float(cell)
    cell = cell.strip().translate(_SIGNS)
    if found := _pattern(mark).fullmatch(cell):
        sign, whole, fraction, bare, exponent = found.groups("")
        digits = whole if whole.isdigit() else "".join(filter(str.isdigit, whole))
        return float(f"{sign}{digits}.{fraction}e{bare or exponent or 0}")
    if found := re.fullmatch(_NOT_FINITE, cell):
        return float(f"{found[1]}inf" if found[2] else "nan")
    return None


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number under either decimal mark."""
    return number(cell, ".") is not None or number(cell, ",") is not None


def is_overflow(cell: str) -> bool:
    """Tell whether a cell is what a program prints for a number that is too wide."""
    return "***" in cell or "###" in cell


def marks_shown(cells: Iterable[str]) -> Iterable[str]:
    """Yield the decimal mark of each cell that can be read with only one."""
    for cell in cells:
        if ("," in cell or "." in cell) and not isinstance(cell, Exact):
            point, comma = number(cell, ".") is not None, number(cell, ",") is not None
            if point != comma:
                yield "." if point else ","


def first_doubtful(cells: Sequence[str]) -> int | None:
    """Return the position of a cell such as 1,234, which has a value under either mark."""
    doubtful = re.compile(_EITHER).fullmatch
    for row, cell in enumerate(cells):
        if not isinstance(cell, Exact) and doubtful(cell.strip().translate(_SIGNS)):
            return row
    return None


def respelt(cells: list[str], mark: str) -> list[str]:
    """Give keys that are numbers a point and an E, so that 0,5 and 5.0D-01 can match 0.5."""
    joined = "".join(cells)
    if not (("," in joined and mark == ",") or "D+" in joined or "D-" in joined):
        return cells
    spelt = (cell.replace("D", "E").replace(mark, ".") for cell in cells)
    return [
        new if re.fullmatch(_PLAIN, new) else old for old, new in zip(cells, spelt, strict=True)
    ]


def plain_numbers(cells: Sequence[str], mark: str, missing: Mapping[str, str]) -> Floats | None:
    """Convert cells that need no more than `float` does, or return None."""
    joined = "\n".join(cells)
    if "_" in joined:
        return None
    spelt: Iterable[str] = map(missing.get, cells, cells)
    if mark == ",":
        joined = "\n".join(spelt)
        if "." in joined or joined.count("\n") != len(cells) - 1:
            return None
        spelt = joined.replace(",", ".").split("\n")
    try:
        return np.fromiter(map(float, spelt), np.float64, len(cells))
    except ValueError:
        return None


def any_numbers(cells: Sequence[str], mark: str, missing: Mapping[str, str]) -> Floats:
    """Convert cells in every spelling, or raise BadCell for the first that is no number."""
    values = np.empty(len(cells))
    for row, cell in enumerate(cells):
        value = np.nan if cell.strip() in missing else number(cell, mark)
        if value is None:
            raise BadCell(row, _why_not(cell, mark))
        values[row] = value
    return values


def _why_not(cell: str, mark: str) -> str:
    if is_overflow(cell):
        return (
            f"{quote_cell(cell)} is a number too wide for its field. Write it with a wider format."
        )
    if cell.startswith("="):
        return f"{quote_cell(cell)} is a formula with no result. Open it in a spreadsheet, and save it."
    if is_number(cell):
        return (
            f"{quote_cell(cell)} is not a number where the decimal mark is {mark!r}. "
            "Correct it, or set 'decimal'."
        )
    return f"{quote_cell(cell)} is not a number. Correct it, or list it under 'missing'."
