"""How the rows of the two files pair under some keys."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pytest_msd.cli.guessing.input_file import NUMBERS, InputFile, is_same_source
from pytest_msd.errors import InputError
from pytest_msd.pairing.matching import Matcher
from pytest_msd.pairing.points import Points
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.roles import is_key_name
from pytest_msd.tables.table import Array, Codes, Labels, Mask

ColumnPairs = Mapping[str, str]
"""For each of some measured columns, the name of its column in the output."""


@dataclass(frozen=True)
class MatchedColumn:
    """A measured column, and which of its values each row of the output has."""

    labels: Labels
    output_codes: Codes
    """For each row of the output, its code in `labels`, or -1 if that was never measured."""

    def has_empty_cells(self) -> bool:
        """Tell whether some measured row has no value."""
        return bool(self.labels.codes.min() < 0)

    def find_unsimulated_rows(self) -> Mask:
        """Mark the measured rows whose value is nowhere in the output."""
        return ~np.isin(self.labels.codes, self.output_codes)


class FilePair:
    """The measurements and the output."""

    def __init__(self, measured: InputFile, simulated: InputFile) -> None:
        self.measured = measured
        self.simulated = simulated
        self._matched: dict[tuple[str, str], MatchedColumn] = {}

    def is_one_source(self) -> bool:
        """Tell whether both sides are the same rows of the same file."""
        return is_same_source(self.measured.source, self.simulated.source)

    def find_shared_columns(self) -> dict[str, str]:
        """Return the columns that have one name on both sides, but for its spelling."""
        spelt_alike = set(self.measured.names) & set(self.simulated.names)
        shared = {}
        for name in self.measured.names:
            output_name = self.simulated.table.find(name)
            # If 'T' is on both sides, a measured 't' must not claim it too.
            if output_name and (name in spelt_alike or output_name not in spelt_alike):
                shared[name] = output_name
        return shared

    def has_numbers_in_both(self, name: str, output_name: str) -> bool:
        """Tell whether a measured column and one of the output both hold numbers."""
        kinds = (self.measured.classify(name), self.simulated.classify(output_name))
        return all(kind in NUMBERS for kind in kinds)

    def match_column(self, name: str, output_name: str) -> MatchedColumn:
        """Match the values of a measured column with those of a column of the output."""
        if (name, output_name) not in self._matched:
            self._matched[name, output_name] = self._match_values(name, output_name)
        return self._matched[name, output_name]

    def _match_values(self, name: str, output_name: str) -> MatchedColumn:
        if self.has_numbers_in_both(name, output_name) and not is_key_name(name):
            # Most of these prove to be variables, whose spellings would be slow to match.
            measured = _label_numbers(self.measured.read_numbers(name))
            simulated = _label_numbers(self.simulated.read_numbers(output_name))
        else:
            measured = self.measured.read_labels(name)
            simulated = self.simulated.read_labels(output_name)
        if not len(measured.values):
            return MatchedColumn(measured, np.full(len(simulated.codes), -1))
        is_utc = "netcdf" in (self.measured.table.format, self.simulated.table.format)
        output_codes = Matcher(name, measured, is_utc=is_utc).codes(
            simulated, self.simulated.origin
        )
        return MatchedColumn(measured, output_codes)


@dataclass(frozen=True)
class RowJoin:
    """The pairs of rows that some keys make."""

    files: FilePair
    keys: ColumnPairs
    points: Points
    """The distinct keys of the measurements."""
    point_of_output_row: Codes
    """-1 for a row of the output that was not measured."""
    output_rows_per_point: Array
    has_output: Mask
    """For each measured row."""

    @property
    def matched_measured_rows(self) -> int:
        return int(self.has_output.sum())

    @property
    def matched_output_rows(self) -> int:
        return int(self.output_rows_per_point.sum())

    @property
    def most_output_rows(self) -> int:
        """The most rows that the output has for one point."""
        return int(self.output_rows_per_point.max())

    def add_key(self, name: str, output_name: str) -> "RowJoin":
        """Return the join on these keys and one more."""
        return join_rows(self.files, {**self.keys, name: output_name})

    def drop_key(self, name: str) -> "RowJoin":
        """Return the join on all of these keys but one."""
        return join_rows(self.files, {key: self.keys[key] for key in self.keys if key != name})

    def pair_values(self, name: str, output_name: str) -> tuple[Array, Array]:
        """Return a variable's measured and simulated values, wherever it has rows of both."""
        output_rows = np.flatnonzero(self.point_of_output_row >= 0)
        output_row_of_point = np.zeros(self.points.size, np.intp)
        output_row_of_point[self.point_of_output_row[output_rows]] = output_rows
        measured = self.files.measured.read_numbers(name)
        simulated = self.files.simulated.read_numbers(output_name)
        is_paired = self.has_output & ~np.isnan(measured)
        return measured[is_paired], simulated[output_row_of_point[self.points.of_row[is_paired]]]


def join_rows(files: FilePair, keys: ColumnPairs) -> RowJoin:
    """Pair the rows of the two files on some keys."""
    columns = {name: files.match_column(name, output_name) for name, output_name in keys.items()}
    for name, column in columns.items():
        if column.has_empty_cells():
            row = int(files.measured.rows[column.labels.codes.argmin()])
            raise InputError(
                f"{files.measured.table.place(row)}: column {name!r} "
                "is empty. Fill it in: no row takes its value from the one above."
            )
    labels = {name: column.labels for name, column in columns.items()}
    points = Points(labels, len(files.measured.rows))
    output_codes = [column.output_codes for column in columns.values()]
    point_of_row = points.locate(output_codes, len(files.simulated.rows))
    rows_per_point = np.bincount(point_of_row[point_of_row >= 0], minlength=points.size)
    return RowJoin(
        files=files,
        keys=keys,
        points=points,
        point_of_output_row=point_of_row,
        output_rows_per_point=rows_per_point,
        has_output=rows_per_point[points.of_row] > 0,
    )


def _label_numbers(values: Array) -> Labels:
    is_present = ~np.isnan(values)
    present_codes, distinct = number_values(values[is_present])
    codes = np.full(len(values), -1)
    codes[is_present] = present_codes
    return Labels(codes, distinct)
