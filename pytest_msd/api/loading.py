"""Any file that a case can read, as a dict of arrays."""

import os
from typing import Any

from pytest_msd.errors import InputError, public
from pytest_msd.formats import open_table
from pytest_msd.tables.export import columns_of
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.table import Array


@public
def load(path: str | os.PathLike[str], **source: Any) -> dict[str, Array]:
    """Read a file, or all that match a pattern, into a dict of numpy arrays.

    It reads every format that a case can, and in the same way. For example, a year's mean yield is
    `load("plots.csv", missing=[-99], where={"year": 2012})["yield"].mean()`.

    Args:
        path: The file, or a pattern such as "runs/*.csv".
        **source: How to read it, by the keys that `measured` takes in msd.yaml, such as `sheet`,
            `missing`, `where`, `date_format` and `decimal`.

    Returns:
        Each column by its name. Numbers have NaN for missing, dates are datetime64, and labels are
        text.

    Raises:
        InputError: If the file cannot be read, or a keyword is unknown or has an unusable value.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"load takes a path, not a value of type {type(path).__name__}.")
    if not source:
        return columns_of(open_table(os.fspath(path)))
    # A plain load does not pay for importing the parser of cases.
    from pytest_msd.cases.sources import parse_source
    from pytest_msd.pairing.selection import select_rows

    parsed = parse_source({"path": os.fspath(path), **source})
    table = open_table(os.fspath(path), ReadOptions.of(parsed))
    kept = select_rows(table, parsed.where) if parsed.where else None
    return columns_of(table, kept)
