"""A table as a dict of arrays, for users."""

from collections.abc import Collection

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.table import Array, Mask, Table


def columns_of(
    table: Table, keep: Mask | None = None, used: Collection[str] | None = None
) -> dict[str, Array]:
    """Return copies of all columns, narrowed to the rows in `keep`.

    If `used` is given, a fault in any other column leaves that column as text.
    """
    try:
        columns = table.columns(table.names)
    except InputError:
        columns = {}
        for name in table.names:
            try:
                columns[name] = table.column(name)
            except InputError:
                if name in used if used is not None else name not in table.derived:
                    raise
                if name not in table.derived:
                    columns[name] = table.text(name)
    return {name: _own(values, keep) for name, values in columns.items()}


def _own(values: Array, keep: Mask | None) -> Array:
    if values.dtype.kind == "M":
        days = values.astype("M8[D]")
        if ((days == values) | np.isnat(values)).all():
            values = days
    return values.copy() if keep is None else values[keep]
