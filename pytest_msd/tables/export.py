"""A table as a dict of arrays, for users."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from pytest_msd.errors import InputError, Spoilt
from pytest_msd.tables.cells import objects
from pytest_msd.tables.numbers import is_number
from pytest_msd.tables.table import Array, Mask, Table


def columns_of(
    table: Table, keep: Mask | None = None, used: Collection[str] | None = None
) -> dict[str, Array]:
    """Return copies of all columns, narrowed to the rows in `keep`.

    If `used` is given, a fault in any other column leaves that column as text.
    """
    columns, faults = columns_and_faults(table)
    for name, fault in faults.items():
        if name in used if used is not None else name not in table.derived:
            raise InputError(fault)
    for name, fault in (slips_in(table, columns) | faults).items():
        if name in columns:
            cells = columns[name].tolist()
            spoilt = {cell: Spoilt(cell, fault) for cell in set(cells)}
            columns[name] = objects([spoilt[cell] for cell in cells])
    return {name: _own(values, keep) for name, values in columns.items()}


def columns_and_faults(table: Table) -> tuple[dict[str, Array], dict[str, str]]:
    """Return every column, as text if it cannot have the type that it appears to, and why not."""
    with suppress(InputError):
        return table.columns(table.names), {}
    columns, faults = {}, {}
    for name in table.names:
        try:
            columns[name] = table.column(name)
        except InputError as error:
            faults[name] = str(error)
            if name not in table.derived:
                columns[name] = table.text(name)
    return columns, faults


def slips_in(table: Table, columns: dict[str, Array]) -> dict[str, str]:
    """Return the fault of each column of text that would be numbers but for some of its cells."""
    slips = {}
    for name, values in columns.items():
        if values.dtype.kind == "O":
            sample = list(filter(None, values[:: len(values) // 200 + 1]))
            if sample and 2 * sum(map(is_number, sample)) >= len(sample):
                try:
                    table.read(numbers=[name])
                except InputError as error:
                    slips[name] = str(error)
    return slips


def _own(values: Array, keep: Mask | None) -> Array:
    if values.dtype.kind == "M":
        days = values.astype("M8[D]")
        if ((days == values) | np.isnat(values)).all():
            values = days
    return values.copy() if keep is None else values[keep]
