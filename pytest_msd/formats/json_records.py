"""JSON: a list of records, one record a line, or an object of columns."""

import json
import re
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.memory import wrap_columns, wrap_records
from pytest_msd.tables.files import BYTES_PER_CELL, File, FileFormat
from pytest_msd.tables.source import PLAIN_FILE
from pytest_msd.tables.table import Table
from pytest_msd.tables.times.column import is_named_as_date
from pytest_msd.tables.times.parsing import is_date, parse_dates_as

_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"')
_NOT_SPACE = re.compile(r"\S")
_INTEGER = re.compile(r"-?[0-9]{1,15}")
_DIGITS = "%Y%m%d%H%M"
_DAY = 86_400_000
_LATEST = 10**13
"""In milliseconds. pandas' usual dates lie within this much of 1970."""


def _is_json(file: File) -> bool:
    return file.name.endswith((".json", ".jsonl", ".ndjson")) or bool(_START.match(file.head))


def _open_json(file: File) -> Table:
    data = _parse_json(file)
    if isinstance(data, dict):
        data = _find_table(data, file)
    if isinstance(data, dict):
        columns = [(name, _decode_dates(name, cells)) for name, cells in data.items()]
        return wrap_columns(columns, file.origin, "json", file.options, PLAIN_FILE)
    if data != [] and not _are_records(data):
        raise InputError(
            f"{file.origin} is JSON, but no table. Write a list of records, such as "
            '[{"site": "A", "yield": 7.4}].'
        )
    names = set().union(*data)
    _limit_cells(file, len(data), len(names))
    for name in filter(is_named_as_date, names):
        cells = [record.get(name) for record in data]
        dates = _decode_dates(name, cells)
        if dates is not cells:
            for record, date in zip(data, dates, strict=True):
                record[name] = date
    return wrap_records(data, file.origin, "json", file.options, PLAIN_FILE)


def _limit_cells(file: File, rows: int, columns: int) -> None:
    """Refuse rows that have so few names in common that their table would be huge."""
    size = BYTES_PER_CELL * rows * columns
    advice = "Give every row the same names."
    file.limit_expansion(size, f"{rows:,} rows of {columns:,} columns", advice)
    file.reserve_memory(size)


def _decode_dates(name: str, cells: Any) -> Any:
    """Return a column of dates that pandas wrote as datetime64, and any other column itself."""
    if isinstance(cells, list) and is_named_as_date(name) and _are_milliseconds(cells):
        return np.array(cells, "M8[ms]")
    return cells


def _are_milliseconds(cells: list[Any]) -> bool:
    """Tell milliseconds since 1970 from other numbers, and from dates such as 201212310630."""
    if not set(map(type, cells)) <= {int, type(None)}:
        return False
    numbers = set(cells) - {None}
    if not _DAY <= max(map(abs, numbers), default=0) < _LATEST:
        return False
    if all(number % _DAY == 0 for number in numbers):
        return True
    if any(number % 1000 for number in numbers):
        return False
    return not all(map(_spells_date, numbers))


def _spells_date(number: int) -> bool:
    """Tell whether a number's digits are a year, a month, a day, an hour and a minute."""
    return len(str(number)) == 12 and not np.isnat(parse_dates_as([str(number)], _DIGITS).values[0])


def _find_table(data: dict[str, Any], file: File) -> Any:
    """Return the table in an object, as a list of records or as a dict of columns."""
    tables = [key for key, value in data.items() if _are_records(value)]
    if tables:
        return data[file.choose_part("table", tables, tables)]
    if _are_rows(data.get("data"), data.get("columns")):
        # This is pandas' orientation 'split'.
        columns = _keep_index(data.get("index"))
        for position, name in enumerate(data["columns"]):
            columns[str(name)] = [row[position] for row in data["data"]]
        return columns
    if data and all(isinstance(value, dict) for value in data.values()):
        return _take_nested_objects(data, file)
    if any(isinstance(value, list) for value in data.values()):
        return data
    return [data]


def _take_nested_objects(data: dict[str, dict[str, Any]], file: File) -> dict[str, list[Any]]:
    """Return the columns of pandas' default orientation, or of its transpose, 'index'."""
    inner_keys = list(dict.fromkeys(key for inner in data.values() for key in inner))
    _limit_cells(file, len(inner_keys), len(data))
    if _holds_rows(data, inner_keys):
        columns = {name: [row.get(name) for row in data.values()] for name in inner_keys}
        return _keep_index(list(data)) | columns
    columns = {name: list(map(column.get, inner_keys)) for name, column in data.items()}
    return _keep_index(inner_keys) | columns


def _holds_rows(data: dict[str, dict[str, Any]], inner_keys: list[str]) -> bool:
    """Tell whether each inner object is a row. Where nothing shows it, they are columns."""
    if _are_row_labels(inner_keys):
        return False
    if _are_row_labels(data):
        return True
    # A row may have both text and numbers, and a column has only one of them.
    if not all(_mixes_text_and_numbers(inner.values()) for inner in data.values()):
        return False
    columns = ([inner.get(key) for inner in data.values()] for key in inner_keys)
    return not all(map(_mixes_text_and_numbers, columns))


def _are_row_labels(keys: Iterable[str]) -> bool:
    return all(_INTEGER.fullmatch(key) or is_date(key) for key in keys)


def _mixes_text_and_numbers(cells: Iterable[Any]) -> bool:
    types = set(map(type, cells))
    return str in types and not types.isdisjoint((int, float))


def _keep_index(index: Any) -> dict[str, list[Any]]:
    """Return pandas' index as a column, unless it only counts the rows.

    The file does not have its name. So it is 'date' if it holds dates, as text or as milliseconds
    since 1970, and is otherwise a first column with no name, as it would be in CSV.
    """
    if not isinstance(index, list) or not index:
        return {}
    if is_date(str(index[0])):
        return {"date": index}
    if all(_INTEGER.fullmatch(str(label)) for label in index):
        numbers = list(map(int, index))
        if _are_milliseconds(numbers):
            return {"date": numbers}
        if sorted(numbers) == list(range(len(numbers))):
            return {}
    return {"": index}


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {dict}


def _are_rows(rows: Any, names: Any) -> bool:
    if not (isinstance(rows, list) and isinstance(names, list)):
        return False
    return all(isinstance(row, list) and len(row) == len(names) for row in rows)


def _parse_json(file: File) -> Any:
    text = file.text
    try:
        return _parse_values(text)
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        advice = "If it is truncated, copy or write it again." if is_cut else "Correct it."
        fault = error.msg.removesuffix(" starting at").removesuffix(" at")
        raise InputError(
            f"{file.origin}:{error.lineno}: not valid JSON: {fault}. {advice}"
        ) from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{file.origin} is nested too deeply, or has too long a number, to be a table."
        ) from None


def _parse_values(text: str) -> Any:
    """Return the value in some text, or a list of the values if there are several."""
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        pass
    # Python's own parser is slower, but takes NaN, reads value after value, and locates a fault.
    decoder = json.JSONDecoder()
    values = []
    end = 0
    while start := _NOT_SPACE.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        values.append(value)
    return values[0] if len(values) == 1 else values


FORMAT = FileFormat("json", _is_json, _open_json)
