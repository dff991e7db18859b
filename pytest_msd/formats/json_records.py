"""JSON: a list of records, one record a line, or an object of columns."""

import json
import re
from typing import Any

import msgspec

from pytest_msd.errors import InputError
from pytest_msd.formats.memory import wrap_columns, wrap_records
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.source import PLAIN_FILE
from pytest_msd.tables.table import Table
from pytest_msd.tables.times.parsing import is_date

_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"')
_NOT_SPACE = re.compile(r"\S")
_MILLISECONDS = re.compile(r"[0-9]{9,10}000")
_BYTES_PER_CELL = 8


def _is_json(file: File) -> bool:
    return file.name.endswith((".json", ".jsonl", ".ndjson")) or bool(_START.match(file.head))


def _open_json(file: File) -> Table:
    data = _parse_json(file)
    if isinstance(data, dict):
        data = _find_table(data, file)
    if isinstance(data, dict):
        return wrap_columns(list(data.items()), file.origin, "json", file.options, PLAIN_FILE)
    if data != [] and not _are_records(data):
        raise InputError(
            f"{file.origin} is JSON, but no table. Write a list of records, such as "
            '[{"site": "A", "yield": 7.4}].'
        )
    return wrap_records(data, file.origin, "json", file.options, PLAIN_FILE)


def _find_table(data: dict[str, Any], file: File) -> Any:
    """Return the table in an object, as a list of records or as a dict of columns."""
    tables = [key for key, value in data.items() if _are_records(value)]
    if tables:
        return data[file.choose_part("table", tables, tables)]
    if _are_rows(data.get("data"), data.get("columns")):
        # This is pandas' orientation 'split'.
        columns = _keep_dated_index(data.get("index"))
        for position, name in enumerate(data["columns"]):
            columns[str(name)] = [row[position] for row in data["data"]]
        return columns
    if data and all(isinstance(value, dict) for value in data.values()):
        # By default, pandas writes each column as an object whose keys are the rows.
        index = list(dict.fromkeys(row for column in data.values() for row in column))
        file.reserve_memory(_BYTES_PER_CELL * len(index) * len(data))
        columns = {name: list(map(column.get, index)) for name, column in data.items()}
        return _keep_dated_index(index) | columns
    if any(isinstance(value, list) for value in data.values()):
        return data
    return [data]


def _keep_dated_index(index: Any) -> dict[str, list[Any]]:
    """Return pandas' index as a column if it holds dates, as text or as milliseconds since 1970."""
    if not isinstance(index, list) or not index:
        return {}
    first = str(index[0])
    return {"date": index} if is_date(first) or _MILLISECONDS.fullmatch(first) else {}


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
