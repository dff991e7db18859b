"""A baseline's points as lines of CSV, for as long as a person could review them."""

from hashlib import sha256

import numpy as np
from msgspec import json

from pytest_msd.store.cells import decode_cells, encode_cell
from pytest_msd.store.points import (
    PointKeys,
    PointTable,
    StoredPoints,
    assemble_table,
    finish_hash,
)
from pytest_msd.tables.labels import number_items
from pytest_msd.tables.table import Floats, Labels
from pytest_msd.tables.times import dates_as_days, days_as_dates

# It reads seventeen digits several times faster than float() does, and as exactly.
_FLOAT_LIST_DECODER = json.Decoder(list[float | None])


def format_heading(table: PointTable) -> str:
    """Return the line that names a table's columns."""
    return ",".join(encode_cell(name) for name in table.list_names())


def format_points(table: PointTable, are_dates: bool) -> list[str]:
    """Return the heading, and a line for each point. One that was not matched has only its keys."""
    columns = [_format_numbers(member, are_dates) for member in table.values.T]
    if table.weights is not None:
        columns.append(_format_numbers(table.weights, are_dates=False))
    lines = map(",".join, zip(table.keys.format_lines(), *columns, strict=True))
    return [format_heading(table), *lines]


def parse_points(
    lines: list[str], key_count: int, are_dates: bool, has_weights: bool
) -> StoredPoints:
    """Undo `format_points`. The keys are split into columns only when they are needed."""
    names = decode_cells(lines[0])
    key_names = names[:key_count]
    number_count = len(names) - key_count
    # A key may hold a comma, but no number does, so each line is split from its end.
    split_lines = [line.rsplit(",", number_count) for line in lines[1:]]
    key_lines, *columns = zip(*split_lines, strict=True)

    weights = [_parse_numbers(columns.pop(), are_dates=False)] if has_weights else []
    numbers = [_parse_numbers(cells, are_dates) for cells in columns] + weights
    of_keys = sha256("\n".join(key_lines).encode())

    def decode(keys: PointKeys | None) -> PointTable:
        if keys is None or keys.start_hash().digest() != of_keys.digest():
            keys = _decode_keys(key_names, key_lines)
        return assemble_table(keys, names[key_count:], numbers, has_weights)

    return StoredPoints(key_names, finish_hash(of_keys.copy(), numbers), decode)


def _format_numbers(values: Floats, are_dates: bool) -> list[str]:
    is_absent = np.isnan(values)
    # Adding zero turns -0.0 into 0.0.
    known = np.where(is_absent, 0.0, values) + 0.0
    if are_dates:
        cells: list[str] = np.datetime_as_string(days_as_dates(known), unit="auto").tolist()
    else:
        cells = list(map(repr, known.tolist()))
    for position in np.flatnonzero(is_absent).tolist():
        cells[position] = ""
    return cells


def _parse_numbers(cells: tuple[str, ...], are_dates: bool) -> Floats:
    if are_dates:
        return dates_as_days(np.array(cells, "datetime64[us]"))
    if "" in cells:
        cells = tuple(cell or "null" for cell in cells)
    return np.array(_FLOAT_LIST_DECODER.decode(f"[{','.join(cells)}]"), float)


def _decode_keys(names: list[str], key_lines: tuple[str, ...]) -> PointKeys:
    columns = zip(*map(decode_cells, key_lines), strict=True)
    return PointKeys(
        {name: Labels(*number_items(cells)) for name, cells in zip(names, columns, strict=False)}
    )
