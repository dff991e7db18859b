"""Layers that move: the depth of each from their heights, and one profile for each point."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from pytest_msd.cases.case import Case
from pytest_msd.errors import InputError
from pytest_msd.pairing.columns import column_in
from pytest_msd.pairing.repeats import contrast_rows
from pytest_msd.spelling import fold_spelling
from pytest_msd.tables.labels import label_texts, number_values
from pytest_msd.tables.table import Array, Batch, Codes, Floats, Labels, Table


class LayerTable(Table):
    """An output with one more column: the depth of each layer's middle below the surface.

    Args:
        table: The output, with a row for each layer.
        depth: The name of the new column.
        tops: The column that has the height of each layer's top above the bottom.
        profile: The columns that tell one profile from another.
    """

    def __init__(self, table: Table, depth: str, tops: str, profile: Sequence[str]) -> None:
        self._table = table
        self._depth = depth
        self._tops = tops
        self._profile = profile
        self.names = (*table.names, depth)
        self.derived = table.derived | {depth}
        self.origin = table.origin
        self.format = table.format
        self.units = table.units
        self.paths = table.paths

    def read(self, labels: Sequence[str] = (), numbers: Sequence[str] = ()) -> Batch:
        batch = self._table.read(self._without_depth(labels), self._add_tops(numbers))
        return self._add_depths(batch)

    def batches(self, labels: Sequence[str] = (), numbers: Sequence[str] = ()) -> Iterator[Batch]:
        # The depths take a reading of their own, which must be over before this one starts.
        _ = self._layers
        for batch in self._table.batches(self._without_depth(labels), self._add_tops(numbers)):
            yield self._add_depths(batch)

    def column(self, name: str) -> Array:
        if name == self._depth:
            return self.read(numbers=[name]).numbers[name]
        return self._table.column(name)

    def place(self, row: int) -> str:
        return self._table.place(row)

    def _without_depth(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name != self._depth]

    def _add_tops(self, numbers: Sequence[str]) -> list[str]:
        """Return the numbers to read, of which there must be one for a batch to have a size."""
        return self._without_depth(numbers) or [self._tops]

    def _add_depths(self, batch: Batch) -> Batch:
        rows, depths = self._layers
        own = slice(*rows.searchsorted([batch.start, batch.start + batch.size]))
        own_codes, values = number_values(depths[own])
        codes = np.full(batch.size, -1)
        codes[rows[own] - batch.start] = own_codes
        return batch._replace(
            labels={**batch.labels, self._depth: Labels(codes, values)},
            numbers={**batch.numbers, self._depth: np.append(values, np.nan)[codes]},
        )

    @cached_property
    def _layers(self) -> tuple[Codes, Floats]:
        """The rows that have a height, and the depth of each."""
        numbering: dict[str, dict[str, int]] = {name: {} for name in self._profile}
        row_parts, top_parts, profile_parts = [], [], []
        for batch in self._table.batches(self._profile, [self._tops]):
            heights = batch.numbers[self._tops]
            if heights.dtype.kind == "M":
                raise InputError(
                    f"{self.origin}: {self._tops!r} holds dates. Name the column of heights under "
                    "'layer_tops'."
                )
            (used,) = np.isfinite(heights).nonzero()
            row_parts.append(used + batch.start)
            top_parts.append(heights[used])
            profile_parts.append(_number_labels(batch, used, numbering))
        rows = np.concatenate(row_parts)
        tops = np.concatenate(top_parts)
        profiles = np.concatenate(profile_parts, axis=1)
        if tops.min(initial=0) < 0:
            raise InputError(
                f"{self.place(int(rows[tops.argmin()]))}: {self._tops!r} is {tops.min():g}, but "
                "'layer_tops' takes heights above the bottom. If it is a depth, use 'rename'."
            )
        return rows, _find_depths(tops, profiles)


def add_depths(case: Case, table: Table) -> Table:
    """Return the output with the key that `layer_tops` defines, or as it is if there is none."""
    interpolations = case.interpolations_of(case.variables[0])
    layered = next((each for each in interpolations if each.layer_tops), None)
    if layered is None:
        return table
    assert layered.along is not None
    assert layered.layer_tops is not None
    tops = column_in(table, layered.layer_tops, case, "interpolate", "layer_tops")
    if table.find(layered.along):
        raise InputError(
            f"{case.place('interpolate', 'layer_tops')}: {table.origin} already has a column "
            f"{layered.along!r}. Remove 'layer_tops' to use it, or 'rename' it."
        )
    names = [*case.keys]
    if case.members:
        names.append(case.members)
    if case.simulated:
        names += [condition.grouping.column for condition in case.simulated.where]
    others = [name for name in names if fold_spelling(name) != fold_spelling(layered.layer_tops)]
    profile = [column for column in dict.fromkeys(map(table.find, others)) if column]
    return LayerTable(table, layered.along, tops, profile)


def require_one_profile(table: Table, profiles: Codes, instants: Floats, rows: Codes) -> None:
    """Refuse rows that are matched to one day, but are profiles of different times.

    Layers that move repeat no key, so nothing else would keep those from being mixed.

    Args:
        table: The output.
        profiles: The profile that each of some rows is taken to belong to.
        instants: The rows' own times.
        rows: Their positions in the table.
    """
    _, examples, profile_of_row = np.unique(profiles, return_index=True, return_inverse=True)
    differs = instants != instants[examples][profile_of_row]
    if not differs.any():
        return
    odd = differs.argmax()
    contrast = contrast_rows(table, int(rows[examples[profile_of_row[odd]]]), int(rows[odd]))
    raise InputError(
        f"{table.origin} has two profiles in one day, and the measurements have no time of day.\n"
        f"{contrast}\nGive the measurements their times, or keep one profile a day with the "
        "'where' of 'simulated'."
    )


def _number_labels(batch: Batch, rows: Codes, numbering: Mapping[str, dict[str, int]]) -> Codes:
    """Return some columns, one in each row of the result, as numbers that all batches share."""
    numbers = np.empty((len(numbering), len(rows)), np.int32)
    for position, (name, known) in enumerate(numbering.items()):
        labels = batch.labels[name]
        of_value = [known.setdefault(text, len(known)) for text in label_texts(labels)]
        numbers[position] = np.array([*of_value, -1])[labels.codes[rows]]
    return numbers


def _find_depths(tops: Floats, profiles: Codes) -> Floats:
    """Return how far the middle of each layer lies below the highest top of its profile."""
    order = np.lexsort((tops, *profiles))
    tops = tops[order]
    is_lowest = np.ones(len(tops), bool)
    is_lowest[1:] = np.diff(profiles[:, order], axis=1).any(axis=0)
    bottoms = np.where(is_lowest, 0, np.roll(tops, 1))
    surfaces = tops[np.roll(is_lowest, -1)][is_lowest.cumsum() - 1]
    depths = np.empty(len(tops))
    depths[order] = surfaces - (tops + bottoms) / 2
    return depths
