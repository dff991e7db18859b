"""JSON: a list of records, one record a line, or an object of columns."""

import re
from typing import Any

from pytest_msd.errors import InputError
from pytest_msd.formats.memory import of_columns, of_records
from pytest_msd.tables.files import File, Format
from pytest_msd.tables.table import Table
from pytest_msd.tables.times import is_date

_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"')
_SPACE = re.compile(r"\s*")


def _recognise(file: File) -> bool:
    return file.name.endswith((".json", ".jsonl", ".ndjson")) or bool(_START.match(file.head))


def _open(file: File) -> Table:
    data = _decoded(file)
    if isinstance(data, dict):
        tables = [key for key, value in data.items() if _are_records(value)]
        if tables:
            data = data[file.chosen("table", tables, tables)]
        elif {"columns", "data"} <= data.keys() and _are_rows(data["data"], data["columns"]):
            names, rows = list(map(str, data["columns"])), data["data"]
            columns = {name: [row[at] for row in rows] for at, name in enumerate(names)}
            data = _dated(data.get("index")) | columns
        elif data and all(isinstance(value, dict) for value in data.values()):
            # pandas writes each column as an object whose keys are the rows.
            rows = list({row: None for column in data.values() for row in column})
            file.take_whole(8 * len(rows) * len(data))
            data = _dated(rows) | {name: list(map(own.get, rows)) for name, own in data.items()}
        elif not any(isinstance(value, list) for value in data.values()):
            data = [data]
    if isinstance(data, dict):
        return of_columns(
            list(data), list(data.values()), file.origin, "json", file.options, watched=True
        )
    if data != [] and not _are_records(data):
        raise InputError(
            f"{file.origin} is JSON, but no table. Write a list of records, such as "
            '[{"site": "A", "yield": 7.4}].'
        )
    return of_records(data, file.origin, "json", file.options, watched=True)


def _dated(index: Any) -> dict[str, list[Any]]:
    """Return pandas' index as a column if it holds dates, as text or as milliseconds since 1970."""
    first = str(index[0]) if isinstance(index, list) and index else ""
    return {"date": index} if is_date(first) or re.fullmatch("[0-9]{9,10}000", first) else {}


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {dict}


def _are_rows(rows: Any, names: Any) -> bool:
    if not (isinstance(rows, list) and isinstance(names, list)):
        return False
    return all(isinstance(row, list) and len(row) == len(names) for row in rows)


def _decoded(file: File) -> Any:
    import json

    import msgspec

    text = file.text
    try:
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError:
            # Python's own parser takes NaN, reads value after value, and says where a fault is.
            decoder, values, at = json.JSONDecoder(), [], 0
            while (space := _SPACE.match(text, at)) and space.end() < len(text):
                value, at = decoder.raw_decode(text, space.end())
                values.append(value)
            return values[0] if len(values) == 1 else values
    except json.JSONDecodeError as error:
        cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        advice = "If it is truncated, copy or write it again." if cut else "Correct it."
        fault = error.msg.removesuffix(" starting at").removesuffix(" at")
        raise InputError(
            f"{file.origin}:{error.lineno}: not valid JSON: {fault}. {advice}"
        ) from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{file.origin} is nested too deeply, or has too long a number, to be a table."
        ) from None


FORMAT = Format("json", _recognise, _open)
