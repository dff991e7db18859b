"""A table of plots, or of cell means, as the measurements of a trial."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.errors import InputError, listing
from pytest_msd.stats.replicates import Replicates
from pytest_msd.tables.labels import cross_labels, label_texts, number_values, sort_labels
from pytest_msd.tables.table import Array, Codes, Floats, Labels, Mask, Table
from pytest_msd.trials.layout import Layout
from pytest_msd.trials.measurements import Measurements, from_cells, from_plots

Columns = str | Sequence[str]
Name = str | float
# Beyond this, a sum of squares could overflow.
LARGEST = 1e140


@dataclass(frozen=True)
class Design:
    """The role of each column, as `ammi` describes them."""

    genotype: Columns
    environment: Columns
    value: str
    replicate: str | None
    blocks: bool
    sd: str | None
    count: str | None


class Factor(NamedTuple):
    """The genotypes or the environments of a table, sorted."""

    codes: Codes
    names: list[str]
    columns: dict[str, Array]
    """The user's own columns, with a row for each name."""

    @property
    def keys(self) -> list[Name]:
        """The names, except that those from one column of numbers stay numbers."""
        first, *others = self.columns.values()
        return list(self.names if others or first.dtype.kind not in "iuf" else first.tolist())


class Trial(NamedTuple):
    """The measurements, with what it takes to give tables back in the user's terms."""

    data: Measurements
    genotype: Factor
    environment: Factor
    value: str


class _Rows:
    """The rows of a table that have a value."""

    def __init__(self, table: Table, labels: list[str], numbers: list[str]) -> None:
        self.table, self._batch = table, table.read(labels, numbers)
        for name, column in self._batch.numbers.items():
            if column.dtype.kind == "M":
                raise InputError(
                    f"{table.origin}: column {name!r} holds dates. Give days after sowing instead."
                )
        (self._kept,) = (~np.isnan(self._batch.numbers[numbers[0]])).nonzero()
        if not len(self._kept):
            raise InputError(f"{table.origin}: column {numbers[0]!r} has no value. Name another.")

    def place(self, row: int) -> str:
        return self.table.place(int(self._kept[row]))

    def refuse(self, bad: Mask, name: str, fault: str) -> None:
        if bad.any():
            raise InputError(f"{self.place(int(bad.argmax()))}: column {name!r} {fault}.")

    def numbers(self, name: str) -> Floats:
        values: Floats = self._batch.numbers[name][self._kept]
        self.refuse(np.abs(values) > LARGEST, name, "is infinite or too large. Correct it")
        return values

    def labels(self, name: str) -> Labels:
        labels = sort_labels(self._batch.labels[name])
        codes = labels.codes[self._kept]
        self.refuse(codes < 0, name, "is empty in a row that has a value. Fill it in")
        return labels._replace(codes=codes)


def read_trial(table: Table, design: Design) -> Trial:
    """Check the roles and the rows, and summarise each cell."""
    _check_design(design)
    genotypes = _columns(table, design.genotype, "genotype")
    environments = _columns(table, design.environment, "environment")
    replicates = [table.require(name) for name in [design.replicate] if name and name != "rows"]
    numbers = [table.require(name) for name in (design.value, design.sd, design.count) if name]
    used = genotypes + environments + replicates + numbers
    if twice := [name for name in used if used.count(name) > 1]:
        raise InputError(f"column {twice[0]!r} is given two roles. Give each role its own column.")
    rows = _Rows(table, genotypes + environments + replicates, numbers)
    genotype, environment = _factor(rows, genotypes), _factor(rows, environments)
    point, cells = number_values(genotype.codes * len(environment.names) + environment.codes)
    replicate = rows.labels(replicates[0]).codes if replicates else None
    if design.replicate != "rows":
        _check_repeats(rows, point, replicate, genotype, environment, used)
    of_genotype, of_environment = np.divmod(cells, len(environment.names))
    layout = Layout(of_genotype, of_environment, genotype.names, environment.names)
    if design.sd:
        data = from_cells(layout, _summaries(rows, *numbers).take(np.argsort(point)))
    else:
        block = replicate if design.blocks else None
        data = from_plots(layout, rows.numbers(numbers[0]), point, block)
    return Trial(data, genotype, environment, numbers[0])


def _check_design(design: Design) -> None:
    for role in ("value", "replicate", "sd", "count"):
        name = getattr(design, role)
        if not (isinstance(name, str) and name) and (name is not None or role == "value"):
            raise InputError(f"'{role}' must be the name of one column.")
    if (design.sd is None) != (design.count is None):
        raise InputError("'sd' and 'count' describe a cell's mean together. Give both or neither.")
    if design.sd and design.replicate:
        raise InputError("'replicate' is for plots, and 'sd' is for means. Give only one of them.")
    if design.blocks and design.replicate in (None, "rows"):
        raise InputError(
            "'blocks' needs to know each plot's block. Give that column as 'replicate'."
        )


def _columns(table: Table, given: Columns, role: str) -> list[str]:
    names: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"'{role}' must be the name of a column, or a list of such names.")
    return [table.require(name) for name in names]


def _factor(rows: _Rows, columns: list[str]) -> Factor:
    parts = [rows.labels(name) for name in columns]
    codes, example = cross_labels(parts)
    words = [np.array(label_texts(part), object)[part.codes[example]] for part in parts]
    names = ["/".join(level) for level in zip(*words, strict=True)]
    if len(set(names)) < len(names):
        # The labels themselves hold slashes.
        names = ["/".join(map(repr, level)) for level in zip(*words, strict=True)]
    own = {
        name: part.values[part.codes[example]] for name, part in zip(columns, parts, strict=True)
    }
    return Factor(codes, names, own)


def _check_repeats(
    rows: _Rows,
    point: Codes,
    replicate: Codes | None,
    genotype: Factor,
    environment: Factor,
    used: list[str],
) -> None:
    plot = point if replicate is None else point * (int(replicate.max()) + 1) + replicate
    order = np.argsort(plot, kind="stable")
    (repeats,) = (np.diff(plot[order]) == 0).nonzero()
    if not len(repeats):
        return
    first, second = order[repeats[0] : repeats[0] + 2]
    unused = [name for name in rows.table.names if name not in used]
    others = f" (unused: {listing(unused, 5)})" if unused else ""
    way_out = (
        "If they are replicates, give the column that tells them apart as 'replicate', or 'rows'"
        if replicate is None
        else "They share a replicate too, so remove one"
    )
    raise InputError(
        f"{rows.place(first)} and {rows.place(second)} both hold "
        f"{genotype.names[genotype.codes[first]]!r} in "
        f"{environment.names[environment.codes[first]]!r}. {way_out}; "
        f"or else add a column to 'environment'{others}."
    )


def _summaries(rows: _Rows, value: str, sd: str, count: str) -> Replicates:
    sds, counts = rows.numbers(sd), rows.numbers(count)
    whole = (counts >= 1) & (counts < 1e9) & (counts == np.floor(counts))
    rows.refuse(~whole, count, "is not a whole number from 1. Give the number of plots")
    rows.refuse((counts > 1) & ~(sds >= 0), sd, "is empty or negative. Give the SD of the plots")
    return Replicates(
        rows.numbers(value), np.where(counts > 1, sds**2, np.nan), counts.astype(np.intp)
    )
