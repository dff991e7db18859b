"""Whether measured rows with the same keys are replicates, and which column says so."""

import shlex
from collections.abc import Collection, Sequence

import numpy as np

from pytest_msd.cli.guessing.names import has_role
from pytest_msd.cli.guessing.sides import Side, question
from pytest_msd.pairing.points import Points
from pytest_msd.pairing.repeats import contrast
from pytest_msd.tables.labels import cross_labels, number_values, take_rows
from pytest_msd.tables.table import Labels, Mask


class Repeats:
    """The points at which some variable was measured more than once."""

    def __init__(self, side: Side, points: Points, variables: Sequence[str]) -> None:
        self._side, self._points, self._variables = side, points, variables
        self._filled: list[Mask] = [~np.isnan(side.numbers(name)) for name in variables]
        most = np.max([np.bincount(points.of_row, f, points.size) for f in self._filled], axis=0)
        (self.points,) = (most > 1).nonzero()
        self._rows: Mask = np.any(self._filled, axis=0) & (most > 1)[points.of_row]

    def replicate(self, used: Collection[str]) -> str:
        """Return the column that tells the replicates apart, or 'rows' if none does."""
        side = self._side
        others = [name for name in side.names if name not in used and side.kind(name) != "empty"]
        named = [name for name in others if has_role(name, "replicate")]
        single = next((name for name in named if self._tell_apart([name])), "rows")
        for name in others:
            if name not in named and self._is_factor(name):
                answer = name if not named and self._tell_apart([name]) else single
                raise self.error(
                    f"{name!r} differs between such rows, and no column of the output pairs with "
                    "it. If it is a treatment, add it to the output, or keep one of its values "
                    f"with --measured-with where=COLUMN:VALUE. If they are replicates, add:",
                    answer,
                )
        if named and single == "rows" and not self._tell_apart(named):
            fault = f"{named[0]!r} does not tell such rows apart"
        elif not named and not any(map(self._varies, self._variables)):
            fault = "Such rows have the same values"
        else:
            return single
        raise self.error(f"{fault}. Remove rows that were entered twice, or else add:", "rows")

    def error(self, advice: str, replicate: str) -> Exception:
        """Return an error that shows two of the rows, and ends with the flag to give."""
        side, point = self._side, int(self.points[0])
        first, second = side.rows[self._rows & (self._points.of_row == point)][:2].tolist()
        return question(
            f"{side.origin}: {self._points.key(point)} is measured twice. {advice}",
            f"  --replicate {shlex.quote(replicate)}",
            "The first such rows are:",
            contrast(side.table, first, second),
        )

    def _tell_apart(self, names: Sequence[str]) -> bool:
        columns = [self._side.labels(name) for name in names]
        return all(
            self._combinations(columns, filled) == filled.sum()
            and min(column.codes[filled].min(initial=0) for column in columns) >= 0
            for filled in self._filled
        )

    def _is_factor(self, name: str) -> bool:
        """Tell whether a column may be a treatment, whose levels must not be averaged."""
        kind = self._side.kind(name)
        if kind == "faulty" or has_role(name, "serial"):
            return False
        column = self._side.labels(name)
        codes = column.codes[self._rows]
        if codes.min() < 0 or self._combinations([column], self._rows) == len(self.points):
            return False
        # Another measurement has about as many values as rows, and a treatment few.
        few = 2 * len(np.unique(codes)) <= len(codes) or len(self.points) == 1
        return few or kind in ("text", "date")

    def _varies(self, name: str) -> bool:
        column = Labels(*number_values(self._side.numbers(name)))
        return self._combinations([column], self._rows) > len(self.points)

    def _combinations(self, columns: Sequence[Labels], rows: Mask) -> int:
        point = Labels(self._points.of_row, np.arange(self._points.size))
        return len(cross_labels([take_rows(column, rows) for column in (point, *columns)])[1])
