"""One of the two files, as the guesses see it: its rows, and what each column appears to hold."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Literal

import numpy as np

from pytest_msd.cases.sources import parse_source
from pytest_msd.cli.source_flags import SourceMapping, advise_flags
from pytest_msd.cli.source_table import open_source
from pytest_msd.errors import InputError
from pytest_msd.formats import open_table
from pytest_msd.tables.labels import number_labels, sort_labels, take_rows, tidy_labels, trim_labels
from pytest_msd.tables.numbers import split_limit
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.roles import extract_words, is_key_name, strip_brackets
from pytest_msd.tables.table import Array, Floats, Labels, Mask, Table
from pytest_msd.tables.times import dates_as_days

ColumnKind = Literal["text", "date", "whole", "float", "empty", "faulty", "partial"]
"""What a column appears to hold. A faulty one has a cell that cannot be read, and a partial one is
in too few files of a pattern for a case to use it."""
NUMBERS: tuple[ColumnKind, ...] = ("whole", "float")
_SIMULATORS = ("dssat", "stics", "apsim", "apsimx", "usgs", "fluxnet", "raven")


def is_same_source(first: SourceMapping, second: SourceMapping) -> bool:
    """Tell whether two sources are the same rows of the same file."""

    def resolve(source: SourceMapping) -> SourceMapping:
        return source | {"path": Path(source["path"]).resolve()}

    return resolve(first) == resolve(second)


class InputFile:
    """The measurements or the output.

    Args:
        side: Which of the two it is.
        source: Its source, as msd.yaml will have it.
        table: Its table before `where`, if that is open already.
        measured: For an output, the measurements, whose columns it is likely to be asked for.

    Attributes:
        source: Its source, as msd.yaml will have it.
        rows: The rows of `table` that count. The methods return columns of these alone.
        restamped: For a column of times, what turns them into the starts of their periods.
    """

    def __init__(
        self,
        side: Literal["measured", "simulated"],
        source: SourceMapping,
        table: Table | None = None,
        measured: "InputFile | None" = None,
    ) -> None:
        def is_needed(name: str) -> bool:
            # An output may have hundreds of columns that nobody measured.
            if measured is None:
                return side == "measured"
            return is_key_name(name) or measured.table.find(name) is not None

        self._side = side
        self._kinds: dict[str, ColumnKind] = {}
        self._every_step: Array | None = None
        self.source = source
        self.table = open_source(source, side, table, is_needed)
        self.restamped: dict[str, Callable[[Array], Array]] = {}
        self.origin = self.table.origin
        self.names = self.table.names
        with advise_flags(side):
            self.rows = np.arange(self.table.read().size)
        if not len(self.rows):
            raise InputError(f"{self.origin} has no rows of data.")

    def classify(self, name: str) -> ColumnKind:
        """Return what a column appears to hold."""
        if name not in self._kinds:
            self._kinds[name] = self._work_out_kind(name)
        return self._kinds[name]

    def select_columns(self, kinds: Collection[ColumnKind], among: Iterable[str]) -> list[str]:
        """Return those of some columns that are of one of these kinds."""
        names = list(among)
        # The table keeps what it reads, so this makes one pass over the file instead of many.
        with suppress(InputError):
            self.table.columns([name for name in names if name not in self._kinds])
        return [name for name in names if self.classify(name) in kinds]

    def read_labels(self, name: str) -> Labels:
        """Return a column as a key."""
        with advise_flags(self._side):
            if self._may_be_absent(name):
                labels = trim_labels(number_labels(self.table.column(name)))
            else:
                labels = self.table.read([name]).labels[name]
            if name in self.restamped:
                labels = tidy_labels(labels._replace(values=self.restamped[name](labels.values)))
            return sort_labels(take_rows(labels, self.rows))

    def read_numbers(self, name: str) -> Floats:
        """Return a column as a variable, with dates in days."""
        with advise_flags(self._side):
            if self.has_limits(name):
                return dates_as_days(self.table.read_limits(name))[self.rows]
            values = self.table.read(numbers=[name]).numbers[name]
            return dates_as_days(values)[self.rows]

    def has_limits(self, name: str) -> bool:
        """Tell whether a measured column is text only because of cells such as '<0.5'."""
        if self._side != "measured" or self.classify(name) != "text":
            return False
        if not any(split_limit(cell)[0] for cell in set(self.table.text(name).tolist())):
            return False
        try:
            self.table.read_limits(name)
        except InputError:
            return False
        return True

    def has_few_values(self, name: str) -> bool:
        """Tell whether a column repeats its values, as a treatment does and no measurement."""
        return 2 * len(np.unique(self.read_numbers(name))) <= len(self.rows)

    def require_column(self, text: str) -> str:
        """Return the column that the user means, who may leave out its brackets but add none."""
        if not self.table.find(text):
            words = extract_words(text)
            alike = [name for name in self.names if extract_words(name) == words]
            if not alike:
                alike = [
                    name for name in self.names if extract_words(strip_brackets(name)) == words
                ]
            if len(alike) == 1:
                return alike[0]
        return self.table.require(text)

    def drop_rows_without_values(self) -> None:
        """Forget blank rows and remarks, whose keys may be empty."""
        not_keys = [name for name in self.names if not is_key_name(name)]
        value_columns = self.select_columns((*NUMBERS, "date"), not_keys)
        has_value = np.zeros(len(self.rows), bool)
        for values in self.table.columns(value_columns).values():
            has_value |= ~np.isnan(values[self.rows])
        for name in filter(self.has_limits, not_keys):
            has_value |= ~np.isnan(self.read_numbers(name))
        if has_value.any():
            self.rows = self.rows[has_value]

    def keep_steps(self, is_kept: Mask) -> None:
        """Let some rows stand for the other steps of their periods."""
        self._every_step = self.rows
        self.rows = self.rows[is_kept]

    def with_every_step(self) -> "InputFile":
        """Return the file as it was before `keep_steps`."""
        whole = copy(self)
        if self._every_step is not None:
            whole.rows = self._every_step
        return whole

    def settle_century(self, outputs: Iterable["InputFile"]) -> "InputFile":
        """Return these measurements, with DSSAT's two-digit years in the outputs' century."""
        if self.table.format != "dssat":
            return self
        from pytest_msd.formats.simulators.dssat_dates import find_early_years

        output_dates = (dates for output in outputs for dates in output._list_dates())
        years = find_early_years(self._list_dates(), output_dates)
        if not years:
            return self
        source = parse_source(self.source)
        table = open_table(source.path, ReadOptions.of(source)._replace(early_years=years))
        return InputFile(self._side, self.source, table)

    def _list_dates(self) -> list[Array]:
        # Beside its date, a daily file has hundreds of columns and no event.
        names = ["date"] if "date" in self.names else self.names
        return [self.table.column(name) for name in self.select_columns(["date"], names)]

    def _may_be_absent(self, name: str) -> bool:
        """Tell whether some files lack a column that is not plainly a key."""
        return name in self.table.partial_names and not is_key_name(name)

    def _work_out_kind(self, name: str) -> ColumnKind:
        # A simulator's files list only what was measured, and a case allows for that.
        if self._may_be_absent(name) and self.table.format not in _SIMULATORS:
            return "partial"
        try:
            values = self.table.column(name)
        except InputError:
            return "faulty"
        if values.dtype.kind == "O":
            return "text" if (values != "").any() else "empty"
        values = values[~np.isnan(values)]
        if not len(values):
            return "empty"
        if values.dtype.kind == "M":
            return "date"
        return "whole" if (values == values.round()).all() else "float"
