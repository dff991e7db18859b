"""A table as a dict of arrays, for users."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial

import numpy as np

from pytest_msd.errors import InputError, Spoilt
from pytest_msd.tables.cells import objects
from pytest_msd.tables.numbers import is_number
from pytest_msd.tables.table import Array, Codes, Mask, Table

_SAMPLE_CELLS = 200


def columns_of(
    table: Table, keep: Mask | Codes | None = None, used: Collection[str] | None = None
) -> dict[str, Array]:
    """Return copies of all columns.

    Args:
        table: The table to copy.
        keep: The rows to return, if not all.
        used: The columns in which a fault is an error. A fault in any other leaves that column as
            text. By default, these are all of the file's own.
    """
    if keep is None:
        columns, faults = _prepare_columns(table)
    else:
        # Many cases may each keep a few rows of one table.
        columns, faults = table.remember(_prepare_columns, partial(_prepare_columns, table))
    for name, fault in faults.items():
        is_used = name not in table.derived if used is None else name in used
        if is_used:
            raise InputError(fault)
    if keep is None:
        return {name: values.copy() for name, values in columns.items()}
    return {name: values[keep] for name, values in columns.items()}


def _prepare_columns(table: Table) -> tuple[dict[str, Array], dict[str, str]]:
    """Return every column as a user gets it, and the fault of each that is left as text."""
    columns, faults = columns_and_faults(table)
    for name, fault in (slips_in(table, columns) | faults).items():
        if name in columns:
            columns[name] = _attach_fault(columns[name], fault)
    return {name: _drop_midnights(values) for name, values in columns.items()}, faults


def columns_and_faults(table: Table) -> tuple[dict[str, Array], dict[str, str]]:
    """Return every column, and the fault of each one that is left as text because it has one."""
    # One pass over the file is enough unless there is a fault.
    with suppress(InputError):
        return table.columns(table.names), {}
    columns = {}
    faults = {}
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
        if values.dtype.kind == "O" and _is_mostly_numbers(values):
            try:
                table.read(numbers=[name])
            except InputError as error:
                slips[name] = str(error)
    return slips


def _is_mostly_numbers(cells: Array) -> bool:
    sample = [cell for cell in cells[:: len(cells) // _SAMPLE_CELLS + 1] if cell]
    return bool(sample) and 2 * sum(map(is_number, sample)) >= len(sample)


def _attach_fault(values: Array, fault: str) -> Array:
    """Make each cell remember the fault, so that whoever needs numbers can name it."""
    cells = values.tolist()
    spoilt = {cell: Spoilt(cell, fault) for cell in set(cells)}
    return objects([spoilt[cell] for cell in cells])


def _drop_midnights(values: Array) -> Array:
    """Make whole days of dates that have no time of day."""
    if values.dtype.kind != "M":
        return values
    days = values.astype("M8[D]")
    return days if ((days == values) | np.isnat(values)).all() else values
