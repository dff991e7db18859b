"""A trial that is given as a table and the roles of its columns, and not as a case.

The roles are restated as a case, so that the rows become cells, or are refused, by the same code as
in a check.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.cases.case import Case, Source, Variable
from pytest_msd.errors import InputError
from pytest_msd.pairing.measurements import MeasurementAdvice, Measurements
from pytest_msd.pairing.replicates import Measured, measured_values
from pytest_msd.pairing.sample import Sample
from pytest_msd.tables.labels import cross_labels, label_texts
from pytest_msd.tables.table import Array, Codes, Table
from pytest_msd.trials.data import TrialData
from pytest_msd.trials.judging import TrialPlots
from pytest_msd.trials.layout import Layout

ColumnNames = str | Sequence[str]
Name = str | float

# Beyond this, the sums of squares that cross-validation pools could overflow.
_LARGEST_VALUE = 1e140

# These name the roles, which are both the arguments of `ammi` and the options of the command.
_ADVICE = MeasurementAdvice(
    no_values="Name another column as 'value'.",
    infinite_value="Correct it, or leave it empty.",
    repeated_key=(
        "If they are replicates, give the column that tells them apart as 'replicate', or 'rows' "
        "if there is none. Otherwise add that column to 'environment'."
    ),
    repeated_replicate=(
        "Remove a row that was entered twice, or add the column that differs to 'environment'."
    ),
)


@dataclass(frozen=True)
class Design:
    """The role of each column, as `ammi` describes them."""

    genotype: ColumnNames
    environment: ColumnNames
    value: str
    replicate: str | None
    blocks: bool
    sd: str | None
    count: str | None


class Factor(NamedTuple):
    """The genotypes or the environments of a table, sorted."""

    codes: Codes
    """Each point's position in `names`."""
    names: list[str]
    columns: dict[str, Array]
    """The user's own columns, with a row for each name."""

    @property
    def keys(self) -> list[Name]:
        """The names, except that those from a single column of numbers stay numbers."""
        first, *others = self.columns.values()
        if not others and first.dtype.kind in "iuf":
            return list(first.tolist())
        return list(self.names)


class NamedTrial(NamedTuple):
    """A trial's data, with what it takes to give tables back in the user's own columns."""

    data: TrialData
    genotype: Factor
    environment: Factor
    value: str


def read_trial(table: Table, design: Design) -> NamedTrial:
    """Check the roles of the columns, and summarise the rows of each cell."""
    _check_design(design)
    genotype_columns = _find_columns(table, design.genotype, "genotype")
    environment_columns = _find_columns(table, design.environment, "environment")
    case = _restate_as_case(table, design, genotype_columns + environment_columns)
    (variable,) = case.variables

    measurements = Measurements(case, table, advice=_ADVICE)
    measured = measured_values(measurements, variable)
    _refuse_huge_values(table, variable.name, measured)
    sample = Sample(measurements, variable, measured, None)

    genotype = _build_factor(measurements, genotype_columns)
    environment = _build_factor(measurements, environment_columns)
    layout = Layout(genotype.codes, environment.codes, genotype.names, environment.names)
    blocks = sample.replicate if design.blocks else None
    plots = TrialPlots(sample.replicates, sample.values, sample.owner, blocks)
    return NamedTrial(plots.summarise(layout), genotype, environment, variable.name)


def _check_design(design: Design) -> None:
    """Refuse roles that are not column names, or that contradict each other."""
    for role in ("value", "replicate", "sd", "count"):
        name = getattr(design, role)
        if name is None and role != "value":
            continue
        if not isinstance(name, str) or not name:
            raise InputError(f"'{role}' must be the name of one column.")
    if not isinstance(design.blocks, bool | np.bool_):
        raise InputError("'blocks' must be True or False. Give their column as 'replicate'.")
    if (design.sd is None) != (design.count is None):
        raise InputError("'sd' and 'count' describe a cell's mean together. Give both or neither.")
    if design.sd and design.replicate:
        raise InputError("'replicate' is for plots, and 'sd' is for means. Give only one of them.")
    if design.blocks and design.replicate in (None, "rows"):
        raise InputError(
            "'blocks' needs to know each plot's block. Give that column as 'replicate'."
        )


def _find_columns(table: Table, given: ColumnNames, role: str) -> list[str]:
    """Return the table's own spelling of the one or several columns that have a role."""
    names: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"'{role}' must be the name of a column, or a list of such names.")
    return [table.require(name) for name in names]


def _restate_as_case(table: Table, design: Design, keys: list[str]) -> Case:
    """Return the case that reads the table as the design says. A column may have only one role."""
    used = list(keys)
    if design.replicate and design.replicate != "rows":
        used.append(table.require(design.replicate))
    used += [table.require(name) for name in (design.value, design.sd, design.count) if name]
    for name in used:
        if used.count(name) > 1:
            raise InputError(f"column {name!r} is given two roles. Give each role its own column.")

    value = table.require(design.value)
    variable = Variable(
        name=value,
        measured_columns=(value,),
        simulated_column=value,
        sd=design.sd,
        count=design.count,
    )
    return Case(
        name="trial",
        folder=Path(),
        # There is no YAML for a message to point at.
        place=lambda *path: table.origin,
        measured=Source(path=""),
        keys=tuple(keys),
        variables=(variable,),
        replicate=design.replicate,
    )


def _refuse_huge_values(table: Table, name: str, measured: Measured) -> None:
    is_huge = np.abs(measured.values) > _LARGEST_VALUE
    if is_huge.any():
        place = table.place(int(measured.rows[is_huge].min()))
        raise InputError(f"{place}: the measured {name} is too large to analyse. Correct it.")


def _build_factor(measurements: Measurements, columns: list[str]) -> Factor:
    """Cross some keys, and name each combination as in 'Morris/1931'."""
    keys = [measurements.points.keys[name] for name in columns]
    codes, example_points = cross_labels(keys)
    values = {}
    texts = []
    for name, key in zip(columns, keys, strict=True):
        positions = key.codes[example_points]
        values[name] = key.values[positions]
        texts.append(np.array(label_texts(key), object)[positions])
    combinations = list(zip(*texts, strict=True))
    names = ["/".join(parts) for parts in combinations]
    if len(set(names)) < len(names):
        # The labels themselves hold slashes, so quote them.
        names = ["/".join(map(repr, parts)) for parts in combinations]
    return Factor(codes, names, values)
