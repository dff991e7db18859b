"""Which decimal mark a column of numbers has, and the numbers that it then holds."""

from collections.abc import Callable, Sequence

from pytest_msd.tables.cells import BadCell, Survey, quote_cell
from pytest_msd.tables.conventions import Conventions, MissingCells
from pytest_msd.tables.numbers import (
    find_doubtful_cell,
    infer_mark,
    parse_numbers,
    parse_plain_numbers,
)
from pytest_msd.tables.table import Floats

_MARK_OF_DELIMITER = {";": ",", ",": "."}
"""The decimal mark of the spreadsheets that save each delimiter."""


class NumberReader:
    """The part of a `Column` that reads numbers from text. It keeps one mark for all batches."""

    def __init__(
        self,
        conventions: Conventions,
        missing: MissingCells,
        survey: Survey,
        find_table_mark: Callable[[], str | None],
    ) -> None:
        self._find_table_mark = find_table_mark
        self._conventions = conventions
        self._blanks = missing.spellings
        self._survey = survey
        self._mark = conventions.decimal

    def read_text(self, cells: Sequence[str]) -> Floats:
        """Return cells as floats, with NaN for those that are spelt as missing."""
        conventions = self._conventions
        if self._mark is None:
            likely = conventions.likely_mark
            if not conventions.is_point_in_doubt:
                values = parse_plain_numbers(cells, likely, self._blanks)
                if values is not None:
                    return values
            self._mark = self._settle_mark(cells)
            others_may_differ = conventions.streamed and not conventions.is_point_in_doubt
            if others_may_differ and self._mark not in (None, likely):
                self._refuse_other_mark(cells, likely)
        return parse_numbers(cells, self._mark or ".", self._blanks)

    def _settle_mark(self, cells: Sequence[str]) -> str | None:
        """Ask these cells, then the rest of the column, and then the rest of the file.

        Returns None if the mark makes no difference to these cells.
        """
        mark = infer_mark(cells)
        if mark:
            return mark
        row = find_doubtful_cell(cells)
        if row is None:
            return None
        for batch in self._survey():
            mark = infer_mark(batch)
            if mark:
                return mark
        mark = self._infer_mark_from_file(cells[row])
        if mark:
            return mark
        raise BadCell(
            row,
            f"{quote_cell(cells[row])} may have a decimal mark or a thousands separator. "
            "Set 'decimal' to ',' or '.'.",
            advised_key="decimal",
        )

    def _infer_mark_from_file(self, doubtful: str) -> str | None:
        """Return the mark of a cell such as 1,234, if the other columns and the delimiter tell."""
        conventions = self._conventions
        sign = "," if "," in doubtful else "."
        usual = conventions.usual_mark
        if usual is None:
            # A spreadsheet does not pad its cells, and a program does not group its digits.
            is_padded = doubtful.startswith(" ")
            if sign == "." and (is_padded or not conventions.is_point_in_doubt):
                return "."
            usual = self._find_table_mark()
        # The sign is taken for a thousands separator only if the delimiter agrees.
        agrees = usual in (sign, _MARK_OF_DELIMITER.get(conventions.delimiter))
        return usual if agrees else None

    def _refuse_other_mark(self, cells: Sequence[str], other_mark: str) -> None:
        """Raise BadCell if any batch has a number that was, or would be, read by the other mark."""
        for batch in self._survey():
            for other in batch:
                if other_mark not in other or parse_plain_numbers([other], other_mark, {}) is None:
                    continue
                row = next(row for row, cell in enumerate(cells) if str(self._mark) in cell)
                raise BadCell(
                    row,
                    f"{quote_cell(cells[row])} and {quote_cell(other)} have different marks. "
                    "Correct one, or set 'decimal'.",
                    advised_key="decimal",
                )
