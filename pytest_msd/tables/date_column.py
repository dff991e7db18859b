"""Whether a column holds dates, and which way they are written."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import filterfalse

import numpy as np

from pytest_msd.tables import numbers
from pytest_msd.tables import times as dates
from pytest_msd.tables.cells import BadCell, quote_cell, texts_of
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Array

Dated = tuple[Array, bool]
"""datetime64[us], and whether the times had a zone."""

_NAMED_AS_TIME = "(?i)date|datum|fecha|time|day|jour|when"
_SERIALS = (30_000, 55_000)
"""A spreadsheet's numbers for the days from 1982 to 2050."""


@lru_cache(maxsize=1024)
def is_named_as_date(name: str) -> bool:
    """Tell whether a column's name says that numbers such as 20121231 in it are dates."""
    return bool(re.search(r"(?<!up)(?<!i)date|datum|fecha|stamp|yyyymmdd", name, re.I))


class DateColumn:
    """Reads one column's dates, batch by batch. `survey` yields all of the column's text."""

    def __init__(
        self,
        name: str,
        date_format: str | None,
        missing: Mapping[str, str],
        survey: Callable[[], Iterable[Sequence[str]]],
    ) -> None:
        self._name, self._format, self._missing, self._survey = name, date_format, missing, survey
        self._named = is_named_as_date(name)
        self._day_first: bool | None = None
        self._other = self._zoned = False
        self.found = False
        """Whether the column has shown that it holds dates. Any other cell is then a fault."""

    @property
    def may_be_stored(self) -> bool:
        """Whether the column's name lets numbers in it be dates."""
        return self._named or bool(self._format and re.search(_NAMED_AS_TIME, self._name))

    def of_numbers(self, values: Array) -> Array | None:
        """Return stored numbers as dates, if the column's name says that they are."""
        if not self.may_be_stored:
            return None
        if not (self._format or self.found) and not (values >= _SERIALS[0]).any():
            return None
        codes, unique = number_values(values)
        try:
            dated = self.of_text(texts_of(unique))
        except BadCell as bad:
            raise bad.behind(codes) from None
        return None if dated is None else dated[0][codes]

    def of_text(self, raw: Sequence[str]) -> Dated | None:
        """Return cells as dates, unless they are something else."""
        if self._other:
            return None
        if not (self.found or self._format or self._named or self._ends_in_date(raw)):
            self._other = not all(map(self._missing.__contains__, map(str.strip, raw)))
            return None
        # The usual column. A code for no value may look like a date, as 1900-01-01 does.
        usual = len(raw) and len(self._missing) == len(numbers.MISSING) and not self._format
        if usual and not self._zoned and (plain := dates.of_iso(raw)) is not None:
            self.found = True
            return plain, False
        cells = list(map(str.strip, raw))
        rows: Sequence[int] = range(len(cells))
        if not self._missing.keys().isdisjoint(cells):
            rows = [row for row in rows if cells[row] not in self._missing]
            cells = [cells[row] for row in rows]
        if not cells:
            return None
        try:
            dated = (
                self._stated(cells)
                or self._of_pandas(cells)
                or self._evident(cells)
                or self._serial(cells)
            )
        except BadCell as bad:
            self.found = True
            raise BadCell(rows[bad.row], bad.problem) from None
        if dated is None:
            self._other = True
            return None
        if self.found and dated[1] != self._zoned:
            raise BadCell(
                rows[0],
                f"{quote_cell(cells[0])} has {'a' if dated[1] else 'no'} time zone, unlike the rows "
                "above. Give all times a zone, or none.",
            )
        self.found, self._zoned = True, dated[1]
        if len(cells) == len(raw):
            return dated
        values = np.full(len(raw), dates.NOT_A_DATE)
        values[rows] = dated[0]
        return values, dated[1]

    def _ends_in_date(self, cells: Sequence[str]) -> bool:
        """Look at the first and the last value, so that one slip does not hide the rest."""
        for order in (cells, reversed(cells)):
            cell = next(filterfalse(self._missing.__contains__, map(str.strip, order)), "")
            if dates.is_date(cell, self._named):
                return True
        return False

    def _stated(self, cells: list[str]) -> Dated | None:
        if not self._format:
            return None
        sample = cells[:: len(cells) // 8 + 1]
        # A short number fits some formats by chance, so the column's name must agree.
        by_chance = self._format == "excel" or all(len(c) < 7 and c.isdigit() for c in sample)
        if by_chance and not re.search(_NAMED_AS_TIME, self._name):
            return None
        if np.isnat(dates.parse_as(sample, self._format)[0]).mean() > 0.5:
            return None
        values, zoned = dates.parse_as(cells, self._format)
        if not (bad := np.isnat(values)).any():
            return values, zoned
        if all(map(dates.is_date, cells)):
            return None
        row = int(bad.argmax())
        raise BadCell(
            row,
            f"{quote_cell(cells[row])} is not a date of the form {self._format!r}. "
            "Correct it, or list it under 'missing'.",
        )

    def _of_pandas(self, cells: list[str]) -> Dated | None:
        """Read milliseconds since 1970, which is how pandas writes dates in JSON."""
        if not (self._named and cells[0].endswith("000") and cells[0].isdecimal()):
            return None
        # Twelve digits that start with 19 or 20 are a year, a month, a day and a time.
        if not all(map(re.compile(r"(?!(?:19|20)[0-9]{10}$)[0-9]{9,10}000").fullmatch, cells)):
            return None
        return np.array(list(map(int, cells)), "M8[ms]").astype("M8[us]"), False

    def _evident(self, cells: list[str]) -> Dated | None:
        if not (self.found or self._ends_in_date(cells)):
            return None
        try:
            return dates.parse(cells, self._named, lambda: self._order(cells))
        except BadCell:
            if self.found and (dated := self._serial(cells)):
                return dated
            spelt = sum(dates.is_date(cell, self._named) and not cell.isdigit() for cell in cells)
            if self.found or 2 * spelt >= len(cells):
                raise
            return None

    def _serial(self, cells: list[str]) -> Dated | None:
        """Read a spreadsheet's day numbers, which a date becomes when its cell loses its format."""
        if not self._named or not cells[0][:5].isdigit():
            return None
        days = numbers.plain_numbers([cell.replace(",", ".") for cell in cells], ".", {})
        if days is None or not ((days >= _SERIALS[0]) & (days <= _SERIALS[1])).all():
            return None
        if not self.found and ((days % 1000 >= 1) & (days % 1000 <= 366) & (days % 1 == 0)).all():
            raise BadCell(
                0,
                f"{quote_cell(cells[0])} may be a spreadsheet's day number, or a year and its day. "
                "Set 'date_format' to 'excel' or '%y%j'.",
            )
        return dates.parse_as(cells, "excel")

    def _order(self, cells: Sequence[str]) -> bool | None:
        if self._day_first is None:
            stated = self._format or ""
            if "%d" in stated and "%m" in stated and not stated.startswith("%Y"):
                self._day_first = stated.index("%d") < stated.index("%m")
            else:
                self._day_first = dates.order_shown(cells)
        for part in self._survey() if self._day_first is None else ():
            if (order := dates.order_shown([cell.strip() for cell in part])) is not None:
                self._day_first = order
                break
        return self._day_first
