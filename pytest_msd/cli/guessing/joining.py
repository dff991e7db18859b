"""How the rows of the two files pair under some keys."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from pytest_msd.cli.guessing.names import is_key_name
from pytest_msd.cli.guessing.sides import Side, are_one
from pytest_msd.errors import InputError
from pytest_msd.pairing.matching import Matcher
from pytest_msd.pairing.points import Points
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Array, Codes, Labels, Mask

Columns = Mapping[str, str]
"""The output's name for each of some measured columns."""
NUMBERS = ("whole", "float")


class Key(NamedTuple):
    """One column of both files."""

    labels: Labels
    """Of the measured rows."""
    simulated: Codes
    """Each simulated row's code in `labels`, or -1."""

    def lacking(self) -> Mask:
        """Tell which measured rows have a value that is nowhere in the output."""
        return ~np.isin(self.labels.codes, self.simulated)


class Join(NamedTuple):
    """The pairs that some keys make."""

    points: Points
    found: Codes
    """Each simulated row's measured point, or -1."""
    rows_per_point: Array
    """Of the output."""
    matched: Mask
    """Which measured rows have output."""

    def counts(self) -> tuple[int, int, int]:
        """Return what a further key would change, unless it says nothing new."""
        return self.points.size, int(self.matched.sum()), int(self.rows_per_point.sum())


class Files:
    """The two sides."""

    def __init__(self, measured: Side, simulated: Side) -> None:
        self.measured, self.simulated = measured, simulated
        self.key = cache(self._key)

    def are_one(self) -> bool:
        """Tell whether both sides are the same rows of the same file."""
        return are_one(self.measured.source, self.simulated.source)

    def join(self, keys: Columns) -> Join:
        """Pair the rows."""
        columns = {name: self.key(name, own) for name, own in keys.items()}
        for name, key in columns.items():
            if key.labels.codes[row := key.labels.codes.argmin()] < 0:
                raise InputError(
                    f"{self.measured.table.place(int(self.measured.rows[row]))}: column {name!r} "
                    "is empty. Fill it in: no row takes its value from the one above."
                )
        labels = {name: key.labels for name, key in columns.items()}
        points = Points(labels, len(self.measured.rows))
        found = points.locate([key.simulated for key in columns.values()], len(self.simulated.rows))
        per_point = np.bincount(found[found >= 0], minlength=points.size)
        return Join(points, found, per_point, per_point[points.of_row] > 0)

    def paired(self, join: Join, name: str, own: str) -> tuple[Array, Array]:
        """Return both sides' values of a variable, at the measurements that have output."""
        row = np.zeros(join.points.size, np.intp)
        (found,) = (join.found >= 0).nonzero()
        row[join.found[found]] = found
        measured = self.measured.numbers(name)
        kept = join.matched & ~np.isnan(measured)
        return measured[kept], self.simulated.numbers(own)[row[join.points.of_row[kept]]]

    def _key(self, name: str, own: str) -> Key:
        kinds = {self.measured.kind(name), self.simulated.kind(own)}
        if kinds <= set(NUMBERS) and not is_key_name(name):
            # Most of these prove to be variables, whose spellings would be slow to match.
            ours, theirs = _coded(self.measured.numbers(name)), _coded(self.simulated.numbers(own))
        else:
            ours, theirs = self.measured.labels(name), self.simulated.labels(own)
        if not len(ours.values):
            return Key(ours, np.full(len(theirs.codes), -1))
        return Key(ours, Matcher(name, ours).codes(theirs, self.simulated.origin))


def _coded(values: Array) -> Labels:
    codes = np.full(len(values), -1)
    codes[values == values], unique = number_values(values[values == values])
    return Labels(codes, unique)
