"""Whether the measurements have replicates: as rows with the same keys, or as an SD and a count."""

from collections.abc import Collection, Sequence

import numpy as np

from pytest_msd.cli.guessing.input_file import NUMBERS, InputFile
from pytest_msd.cli.guessing.joining import FilePair
from pytest_msd.cli.source_flags import ask_user
from pytest_msd.errors import InputError
from pytest_msd.pairing.points import Points
from pytest_msd.pairing.repeats import contrast_rows
from pytest_msd.shell import quote_word
from pytest_msd.tables.labels import cross_labels, number_values, take_rows
from pytest_msd.tables.roles import has_role, strip_measured_mark, strip_summary_mark
from pytest_msd.tables.table import Labels, Mask


class RepeatedRows:
    """The measured rows of the points at which some variable has more than one value."""

    def __init__(self, measured: InputFile, points: Points, variables: Sequence[str]) -> None:
        self._measured = measured
        self._points = points
        self._variables = variables
        self._filled_rows = [~np.isnan(measured.read_numbers(name)) for name in variables]
        is_repeated = np.zeros(points.size, bool)
        for filled in self._filled_rows:
            is_repeated |= np.bincount(points.of_row[filled], minlength=points.size) > 1
        self._rows: Mask = np.any(self._filled_rows, axis=0) & is_repeated[points.of_row]
        self.point_count = int(is_repeated.sum())

    def find_replicate_column(self, used: Collection[str]) -> str:
        """Return the column that tells the replicates apart, or 'rows' if none does.

        Raises:
            InputError: If the rows may be different treatments, or look entered twice.
        """
        measured = self._measured
        unused = [
            name
            for name in measured.names
            if name not in used and measured.classify(name) != "empty"
        ]
        named = [name for name in unused if has_role(name, "replicate")]
        replicate = next((name for name in named if self._tell_rows_apart([name])), "rows")

        for name in unused:
            if name not in named and self._may_be_treatment(name):
                if not named and self._tell_rows_apart([name]):
                    replicate = name
                raise self.ask(
                    f"{name!r} differs between such rows, and no column of the output pairs with "
                    "it. If it is a treatment, add it to the output, or keep one of its values "
                    "with --measured-with where=COLUMN:VALUE. If they are replicates, add:",
                    replicate,
                )

        if named and replicate == "rows" and not self._tell_rows_apart(named):
            fault = f"{named[0]!r} does not tell such rows apart"
        elif not named and not any(self._has_differing_values(name) for name in self._variables):
            fault = "Such rows have the same values"
        else:
            return replicate
        raise self.ask(f"{fault}. Remove rows that were entered twice, or else add:", "rows")

    def ask(self, advice: str, replicate: str) -> InputError:
        """Return an error that shows two of the rows, and advises `--replicate` with this value."""
        measured = self._measured
        first_point = int(self._points.of_row[self._rows].min())
        rows = measured.rows[self._rows & (self._points.of_row == first_point)]
        return ask_user(
            f"{measured.origin}: {self._points.key(first_point)} is measured twice. {advice}",
            f"  --replicate {quote_word(replicate)}",
            "The first such rows are:",
            *contrast_rows(measured.table, int(rows[0]), int(rows[1])).split("\n"),
        )

    def _tell_rows_apart(self, names: Sequence[str]) -> bool:
        """Tell whether these columns, with the keys, give each measurement a label of its own."""
        columns = [self._measured.read_labels(name) for name in names]
        for filled in self._filled_rows:
            if self._count_combinations(columns, filled) != filled.sum():
                return False
            if any((column.codes[filled] < 0).any() for column in columns):
                return False
        return True

    def _may_be_treatment(self, name: str) -> bool:
        """Tell whether a column may be a treatment, whose levels must not be averaged."""
        kind = self._measured.classify(name)
        if kind == "faulty" or has_role(name, "serial"):
            return False
        column = self._measured.read_labels(name)
        codes = column.codes[self._rows]
        if codes.min() < 0 or not self._varies_within_points(column):
            return False
        if kind in ("text", "date") or self.point_count == 1:
            return True
        # Another measurement has about as many values as rows, and a treatment has few.
        return 2 * len(np.unique(codes)) <= len(codes)

    def _has_differing_values(self, variable: str) -> bool:
        codes, values = number_values(self._measured.read_numbers(variable))
        return self._varies_within_points(Labels(codes, values))

    def _varies_within_points(self, column: Labels) -> bool:
        return self._count_combinations([column], self._rows) > self.point_count

    def _count_combinations(self, columns: Sequence[Labels], rows: Mask) -> int:
        """Count the distinct combinations of a point and these columns, in some rows."""
        point = Labels(self._points.of_row, np.arange(self._points.size))
        _, examples = cross_labels([take_rows(column, rows) for column in (point, *columns)])
        return len(examples)


def find_summary_columns(files: FilePair, variable: str, alone: bool) -> dict[str, str]:
    """Return the 'sd' and 'count' of a variable whose measurements are means, if it has both.

    Args:
        files: The two files.
        variable: The variable's name.
        alone: Whether it is the only variable, so that a column called just 'sd' must be its own.
    """
    measured = files.measured
    only_measured = [
        name for name in measured.names if name != variable and name not in files.simulated.names
    ]
    candidates = measured.select_columns(NUMBERS, only_measured)
    quantity = strip_measured_mark(variable)
    columns = {}
    for summary in ("sd", "count"):
        by_quantity = {strip_summary_mark(name, summary): name for name in candidates}
        if quantity in by_quantity:
            columns[summary] = by_quantity[quantity]
        elif "" in by_quantity and (alone or summary == "count"):
            # One column 'n' can serve all the variables, but one 'sd' cannot.
            columns[summary] = by_quantity[""]
        else:
            return {}

    rows = ~np.isnan(measured.read_numbers(variable))
    sd = measured.read_numbers(columns["sd"])[rows]
    count = measured.read_numbers(columns["count"])[rows]
    is_mean = (count > 1) & (count % 1 == 0) & (sd >= 0)
    return columns if (is_mean | (count == 1)).all() else {}
