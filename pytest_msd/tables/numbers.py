"""Numbers as people, spreadsheets and Fortran write them. A `mark` is a decimal point or comma."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np

from pytest_msd.tables.cells import BadCell, StoredNumber, quote_cell
from pytest_msd.tables.table import Floats

_WORDS = ("na", "n/a", "n.a.", "nan", "null", "none", "missing", "#n/a", "#na", "#nv", "<na>")
MISSING = frozenset(
    {"", ".", "-", "--", "---", "\u2013", "\u2014", "?", "NaN", "NaT", "\\N", "#N/A"}
    | {spelling for word in _WORDS for spelling in (word, word.upper(), word.capitalize())}
)
"""What stands for no value in any column of numbers or dates."""

_THOUSANDS_SEPARATORS = " '\u2019\u00a0\u202f\u2009"
_FULL_WIDTH_OFFSET = 0xFEE0
_TO_ASCII = {
    **str.maketrans("\u2212\u2013", "--"),
    **{ord(sign) + _FULL_WIDTH_OFFSET: ord(sign) for sign in "0123456789+-.,"},
}
"""Typographic minus signs, and the full-width digits of East Asian keyboards."""
_NOT_FINITE = re.compile(
    r"(?P<sign>[+-]?)(?:(?P<infinite>inf|infinity|\u221e|1\.#INF0*)|nan(\(\w*\))?|1\.#\w+)",
    re.IGNORECASE,
)
_DOUBTFUL = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_LIMIT = re.compile(r"\s*(?:(?P<below><=?|\u2264)|>=?|\u2265)\s*(?P<value>[-+\u2212]?[.,]?[0-9].*)")
_PLAIN_DECIMAL = re.compile(r"[+-]?[0-9]*\.[0-9]+(?:[eE][+-][0-9]+)?")


@cache
def _compile_number_pattern(mark: str) -> re.Pattern[str]:
    other_mark = "," if mark == "." else "."
    separator = f"[{other_mark}{_THOUSANDS_SEPARATORS}]"
    sign = rf"([+-]?)(?=[{mark}]?[0-9])"
    whole = rf"([0-9]*|[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{2,3}})*{separator}[0-9]{{3}})"
    # Fortran drops the letter from an exponent of three digits.
    fraction = rf"(?:[{mark}]([0-9]*)(?:([+-][1-3][0-9][0-9])$)?)?"
    exponent = r"(?:[eEdD]([+-]?[0-9]+))?"
    return re.compile(sign + whole + fraction + exponent)


def parse_number(cell: str, mark: str) -> float | None:
    """Return what a cell says, given its decimal mark, or None if it is not a number."""
    if isinstance(cell, StoredNumber):
        return float(cell)
    cell = cell.strip().translate(_TO_ASCII)
    match = _compile_number_pattern(mark).fullmatch(cell)
    if match:
        sign, whole, fraction, bare_exponent, exponent = match.groups("")
        if not whole.isdigit():
            whole = "".join(filter(str.isdigit, whole))
        return float(f"{sign}{whole}.{fraction}e{bare_exponent or exponent or 0}")
    match = _NOT_FINITE.fullmatch(cell)
    if not match:
        return None
    return float(f"{match['sign']}inf") if match["infinite"] else float("nan")


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number under either decimal mark."""
    return parse_number(cell, ".") is not None or parse_number(cell, ",") is not None


def split_limit(cell: str) -> tuple[int, str]:
    """Return (-1, '0.5') for '<0.5' and (1, '9') for '>9', and 0 with any other cell as it is."""
    match = _LIMIT.fullmatch(cell)
    if match is None:
        return 0, cell
    return -1 if match["below"] else 1, match["value"]


def is_overflow(cell: str) -> bool:
    """Tell whether a cell is what a program prints for a number that is too wide."""
    return "***" in cell or "###" in cell


def infer_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark of the first cell that can be read with only one."""
    for cell in cells:
        if ("," in cell or "." in cell) and not isinstance(cell, StoredNumber):
            fits_point = parse_number(cell, ".") is not None
            fits_comma = parse_number(cell, ",") is not None
            if fits_point != fits_comma:
                return "." if fits_point else ","
    return None


def find_doubtful_cell(cells: Sequence[str]) -> int | None:
    """Return the position of a cell such as 1,234, which has a value under either mark."""
    for row, cell in enumerate(cells):
        if isinstance(cell, StoredNumber):
            continue
        if _DOUBTFUL.fullmatch(cell.strip().translate(_TO_ASCII)):
            return row
    return None


def respell_decimals(cells: list[str], mark: str) -> list[str]:
    """Give keys that are numbers a point and an E, so that 0,5 and 5.0D-01 can match 0.5."""
    joined = "".join(cells)
    has_decimal_comma = mark == "," and "," in joined
    if not (has_decimal_comma or "D+" in joined or "D-" in joined):
        return cells
    respelt = []
    for cell in cells:
        plain = cell.replace("D", "E").replace(mark, ".")
        respelt.append(plain if _PLAIN_DECIMAL.fullmatch(plain) else cell)
    return respelt


def parse_plain_numbers(
    cells: Sequence[str], mark: str, missing: Mapping[str, str]
) -> Floats | None:
    """Convert cells that need no more than `float` does, or return None.

    Args:
        cells: The text of a column.
        mark: Its decimal mark.
        missing: Maps each spelling of no value to 'nan'.
    """
    if "_" in "".join(cells):  # Python reads 1_000, which is no number in a table.
        return None
    # Each cell is its own default, so this replaces only those that are missing.
    texts: Iterable[str] = map(missing.get, cells, cells)
    if mark == ",":
        joined = "\n".join(texts)
        if "." in joined or joined.count("\n") != len(cells) - 1:
            return None
        texts = joined.replace(",", ".").split("\n")
    try:
        return np.fromiter(map(float, texts), np.float64, len(cells))
    except ValueError:
        return None


def parse_numbers(cells: Sequence[str], mark: str, missing: Mapping[str, str]) -> Floats:
    """Convert cells in every spelling, or raise BadCell for the first that is no number."""
    plain = parse_plain_numbers(cells, mark, missing)
    if plain is not None:
        return plain
    values = np.empty(len(cells))
    for row, cell in enumerate(cells):
        value = np.nan if cell.strip() in missing else parse_number(cell, mark)
        if value is None:
            raise _explain_bad_number(row, cell, mark)
        values[row] = value
    return values


def _explain_bad_number(row: int, cell: str, mark: str) -> BadCell:
    advised_key = None
    if is_overflow(cell):
        problem = "is a number too wide for its field. Write it with a wider format."
    elif cell.startswith("="):
        problem = "is a formula with no result. Open it in a spreadsheet, and save it."
    elif split_limit(cell)[0] and is_number(split_limit(cell)[1]):
        problem = "is not a number, but a limit. To score it, give its variable 'censored: true'."
    elif is_number(cell):
        problem = (
            f"is not a number where the decimal mark is {mark!r}. Correct it, or set 'decimal'."
        )
        advised_key = "decimal"
    else:
        problem = "is not a number. Correct it, or list it under 'missing'."
        advised_key = "missing"
    return BadCell(row, f"{quote_cell(cell)} {problem}", advised_key)
