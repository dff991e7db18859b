"""How a table writes its cells, and what stands for no value in it."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pytest_msd.tables.numbers import MISSING, parse_number
from pytest_msd.tables.table import Array, Floats, Mask

_LARGEST_FLOAT32 = 3.41e38


class Conventions(NamedTuple):
    """How a table writes its cells, by the user's word and by its format's."""

    missing: tuple[str, ...] = ()
    """The user's codes for no value. They apply to numbers and dates."""
    codes: tuple[str, ...] = ()
    """The format's own codes for no value. They apply to labels too."""
    watched: bool = False
    """Whether a code such as -9999 that nobody listed is an error."""
    date_format: str | None = None
    day_first: bool | None = None
    """Whether 03/04/2012 has the day first, if the file says so."""
    decimal: str | None = None
    usual_mark: str | None = None
    """The decimal mark that the first rows show, in any column."""
    delimiter: str = ""
    streamed: bool = False
    """Whether other batches may have been parsed with the usual mark."""
    counts_from_1904: bool = False
    """Whether a spreadsheet's day numbers start in 1904, and not in 1900."""

    @property
    def likely_mark(self) -> str:
        """The decimal mark of a column whose own cells do not show another."""
        return self.decimal or self.usual_mark or "."

    @property
    def is_point_in_doubt(self) -> bool:
        """Whether 1.234 may be a thousand and more, as it is where spreadsheets save semicolons."""
        return self.delimiter == ";" and not (self.decimal or self.usual_mark)


class MissingCells(NamedTuple):
    """What stands for no value, by its spelling and by its value."""

    codes: tuple[str, ...]
    """Those that a user or a format has listed."""
    spellings: Mapping[str, str]
    """The codes and the usual words such as NA. Each maps to 'nan', which `float` reads."""
    numbers: Floats
    """The codes that are numbers, both as given and as a float32 stores them."""

    def find_numbers(self, values: Array) -> Mask:
        """Tell which values are codes."""
        # np.isin would sort, and the first time it does it imports numpy.ma.
        is_code = np.zeros(len(values), bool)
        for code in set(self.numbers.tolist()):
            is_code |= values == np.float64(code)
        return is_code


class Shortcuts(NamedTuple):
    """The cells that a column lets a splitter convert for it, since the result is the same.

    A splitter may ignore any of these. What it converts still goes through the column, which
    applies `missing` and all else. If one cell of a batch is spelt otherwise, all come as text.
    """

    floats: bool = False
    """Plain decimals with this `mark` may come as floats, with NaN for any of the `blanks`."""
    exact: bool = False
    """Integers with no leading zeros, and ISO dates of one shape, may come as such."""
    mark: str = "."
    blanks: tuple[str, ...] = ()

    def narrow_to(self, other: "Shortcuts") -> "Shortcuts":
        """Return what both of two readers of the same cells allow."""
        return self._replace(floats=self.floats and other.floats, exact=self.exact and other.exact)


AS_TEXT = Shortcuts()


@lru_cache(maxsize=64)
def describe_missing(codes: tuple[str, ...]) -> MissingCells:
    """Return what stands for no value in a column that has these codes."""
    exact = np.array(parse_numeric_codes(codes), np.float64)
    with np.errstate(over="ignore"):
        rounded = exact.astype(np.float32)
    numbers = np.append(exact, rounded[np.abs(exact) < _LARGEST_FLOAT32]).astype(np.float64)
    spellings = dict.fromkeys((*MISSING, *map(str.strip, codes)), "nan")
    return MissingCells(codes, spellings, numbers)


def parse_numeric_codes(codes: tuple[str, ...]) -> list[float]:
    """Return the codes that are numbers, with either decimal mark."""
    values = (parse_number(code.replace(",", "."), ".") for code in codes)
    return [value for value in values if value is not None]
