"""Which columns pair two tables, and which tells replicates apart."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.pairing.labels import crossed, ordered, take
from pytest_msd.pairing.matching import Matcher
from pytest_msd.pairing.points import Points
from pytest_msd.table import Array, Codes, Labels, Mask, Table

_REPLICATE = re.compile(
    r"(rep|replicate|replication|plot|block|blk|sample)([\W_]*(id|no|nr))?", re.I
)
_PREFERENCE = {"O": 0, "M": 1, "i": 2, "f": 3}


class Pairing(NamedTuple):
    """How some keys join the tables."""

    points: Points
    found: Codes
    """Each simulated row's measured point, or -1."""
    rows_per_point: Array
    """Of the output."""

    @property
    def matched(self) -> Mask:
        """Which measured rows have output."""
        return np.asarray(self.rows_per_point[self.points.of_row] > 0)


class Candidates:
    """The shared columns that could be keys, which are filled in every measured row."""

    def __init__(self, measured: Table, simulated: Table, shared: Mapping[str, str], rows: Array):
        self.measured, self.rows, self._size = measured, rows, simulated.read().size
        self.ours: dict[str, Labels] = {}
        self._theirs: dict[str, Codes] = {}
        for name, own in shared.items():
            try:
                ours, theirs = labels_of(measured, name, rows), simulated.read([own]).labels[own]
                if ours.codes.min() >= 0:
                    self._theirs[name] = Matcher(name, ours).codes(theirs, simulated.origin)
                    self.ours[name] = ours
            except InputError:
                # A fault in a date stops the guess. In any other column, it may never matter.
                if re.search("date|time", name, re.I):
                    raise
        self.kinds = {name: kind_of(measured, name) for name in self.ours}

    def pairing(self, keys: Sequence[str]) -> Pairing:
        """Join the tables on some of the candidates."""
        points = Points({name: self.ours[name] for name in keys}, len(self.rows))
        found = points.locate([self._theirs[name] for name in keys], self._size)
        return Pairing(points, found, np.bincount(found[found >= 0], minlength=points.size))

    def choose(self) -> list[str]:
        """Add columns, labels and dates first, for as long as they tell more rows apart."""
        keys: list[str] = []
        now = self.pairing(keys)
        while True:
            trials = {name: self.pairing([*keys, name]) for name in self.ours if name not in keys}
            useful = [name for name in trials if self._helps(name, now, trials[name], bool(keys))]
            if not useful:
                return [name for name in self.ours if name in keys]
            # Among numbers, a key is the one that keeps most measurements matched.
            best = min(
                useful,
                key=lambda name: (
                    _PREFERENCE[self.kinds[name]],
                    -trials[name].matched.sum() if self.kinds[name] in "if" else 0,
                ),
            )
            keys, now = [*keys, best], trials[best]

    def agree(self, name: str, keys: Sequence[str]) -> bool:
        """Tell whether a column is the same on both sides of every pair, as an identifier is."""
        if name not in self.ours:
            return False
        before, after = self.pairing(keys), self.pairing([*keys, name])
        return bool(after.matched.sum() == before.matched.sum())

    def _helps(self, name: str, now: Pairing, then: Pairing, started: bool) -> bool:
        ambiguous = now.rows_per_point.max() > 1 or not started
        sharper = ambiguous and then.rows_per_point.max() < now.rows_per_point.max()
        if not then.matched.any() or not (sharper or then.points.size > now.points.size):
            return False
        if ambiguous and self.kinds[name] != "f":
            return True
        # Output is matched by a true key, and by a variable only here and there.
        if ambiguous:
            return bool(sharper and then.matched.sum() >= 0.8 * now.matched.sum())
        return bool((then.found >= 0).sum() >= 0.95 * (now.found >= 0).sum())


def labels_of(table: Table, name: str, rows: Array) -> Labels:
    """Return some rows of a column, as labels in order."""
    return ordered(take(table.read([name]).labels[name], rows))


def kind_of(table: Table, name: str) -> str:
    """Return 'O' for text, 'M' for dates, 'i' for whole numbers and 'f' for others."""
    values = table.column(name)
    whole = values.dtype.kind == "f" and bool((values == values.round()).all())
    return "i" if whole else values.dtype.kind


def replicate_of(table: Table, rows: Array, points: Points, others: Sequence[str]) -> str:
    """Return the column that tells apart the rows of a point, or else 'rows'."""
    own = Labels(points.of_row, np.arange(points.size))
    for name in filter(_REPLICATE.fullmatch, others):
        labels = labels_of(table, name, rows)
        if labels.codes.min() >= 0 and len(crossed([own, labels])[1]) == len(rows):
            return name
    for name in others:
        if table.column(name).dtype.kind == "O" or _REPLICATE.fullmatch(name):
            labels = labels_of(table, name, rows)
            repeats = len(crossed([own, labels])[1]) == len(rows) and labels.codes.min() >= 0
            if repeats or _REPLICATE.fullmatch(name):
                # A treatment that the output lacks looks the same, and must not be averaged.
                raise InputError(
                    f"{table.origin} repeats its keys, and {name!r} "
                    + (
                        "tells the rows apart, but the output has no such column. If it names "
                        f"replicates, add: --replicate {name}. If not, add it to the output."
                        if repeats
                        else "does not tell the rows apart. Remove rows that were entered twice, "
                        "or add: --replicate rows"
                    )
                )
    return "rows"
