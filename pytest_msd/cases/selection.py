"""Groupings, and the `where` that selects by them, in one form however they were spelt."""

import json
import numbers
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from pytest_msd.cases.case import Condition, Grouping, Selection
from pytest_msd.cases.kinds import (
    ConfigError,
    Fields,
    Kind,
    MappingKey,
    as_mapping,
    either,
    quote_value,
    record,
    several,
    without_nulls,
    wrong_value,
)
from pytest_msd.cases.scalars import TEXT, finite, number

_CALL = re.compile(r"\s*(year|month|season|bin)\s*\((.+)\)\s*", re.IGNORECASE)
_INSTANT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d\S*)?")
_PLAIN = re.compile(r"[\w+-]+(?:[ .:][\w+-]+)*")
_EDGES = several(number())


def _binned(fields: Fields) -> Grouping:
    # Adding zero turns -0.0 into 0.0.
    edges = tuple(float(f"{edge:.12g}") + 0.0 for edge in fields["edges"])
    if any(low >= high for low, high in pairwise(edges)):
        raise ConfigError(
            "the edges must rise. Sort them, and write decimals with a point.", "edges"
        )
    return Grouping(fields["bin"], edges=edges)


_BINS = record(
    {"bin": TEXT.about("A column of numbers."), "edges": _EDGES.about("Where the bins meet.")},
    "{bin: age, edges: [20, 40, 60]}",
    required=("bin", "edges"),
).then(_binned)


def _named(text: str) -> Grouping:
    if not (call := _CALL.fullmatch(text)):
        return Grouping(text)
    part: Any = call[1].lower()
    if part != "bin":
        return Grouping(TEXT.read(call[2].strip()), part)
    column, *edges = call[2].split(";")
    return _BINS.read({"bin": column.strip(), "edges": edges or None})


GROUPING: Kind[Grouping] = either(TEXT.then(_named), _BINS).titled("grouping")


def _label(value: Any) -> str:
    """Return one value as text. Text is kept as it is, since `1.10` and `1.1` may be two labels."""
    if type(value).__name__ == "datetime64":
        # A day, month or year stands for all of it, and an instant for itself.
        whole = str(value) != "NaT" and "T" not in str(value)
        value = str(value) if whole else value.astype("datetime64[us]").item()
    elif getattr(value, "ndim", None) == 0 and not isinstance(value, numbers.Real):
        value = value.item()
    if value is None or str(value) == "<NA>" or (not isinstance(value, str) and value != value):
        raise ConfigError("a missing value selects nothing. Give a label, a number or a date.")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Number):
        if (real := finite(str(value))) is None:
            raise wrong_value(value, "a label, a finite number or a date")
        return str(int(real)) if real.is_integer() and abs(real) < 2**53 else f"{real:.12g}"
    if isinstance(value, date):
        value = value.isoformat()
    elif not isinstance(value, str):
        raise wrong_value(value, "a label, a number or a date")
    moment = _moment(text := TEXT.read(value))
    return moment.isoformat() if moment and ":" in text else text


def _moment(text: str) -> datetime | None:
    if _INSTANT.fullmatch(text):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            return moment.astimezone(UTC) if moment.tzinfo else moment
    return None


def _order(text: str) -> tuple[bool, float, str]:
    value = finite(text)
    return value is None, value or 0.0, text


_ANY = Grouping("")
_LABEL = Kind(_label, TEXT.schema)
_VALUES = several(_LABEL, repeats=True).then(
    lambda values: Condition(_ANY, tuple(sorted(values, key=_order)))
)
_ENDS = {
    "from": _LABEL.about("The first value to keep."),
    "to": _LABEL.about("The last value to keep."),
}


def _between(fields: Fields) -> Condition:
    low, high = fields.get("from"), fields.get("to")
    if low is None and high is None:
        raise ConfigError("this selects by nothing. Give 'from', 'to' or 'not'.")
    if low is None or high is None:
        return Condition(_ANY, low=low, high=high)
    if low == high:
        return Condition(_ANY, (low,))
    numeric = finite(low) is not None and finite(high) is not None
    dated = _moment(low) and _moment(high)
    if (numeric and float(low) > float(high)) or (dated and low[: len(high)] > high):
        raise ConfigError(
            f"'from' ({low}) is after 'to' ({high}), so nothing is selected. Swap them."
        )
    return Condition(_ANY, low=low, high=high)


def _conditions(fields: Fields) -> list[Condition]:
    excluded = (fields := without_nulls(fields)).pop("not", None)
    if excluded is None:
        return [_between(fields)]
    return [*([_between(fields)] if fields else []), replace(excluded, negated=True)]


_RANGE = "{from: 1988, to: 1990}"
_EXCLUDED = either(_VALUES, record(_ENDS, _RANGE).then(_between))
_CONDITIONS = either(
    _VALUES.then(lambda condition: [condition]),
    record({**_ENDS, "not": _EXCLUDED.about("What to leave out.")}, _RANGE).then(_conditions),
)


def _selection(value: Any) -> Selection:
    found: dict[Grouping, list[Condition]] = {}
    for key, wanted in as_mapping(value, "{year: 1988}").items():
        grouping = GROUPING.at(str(key), key.mapping if isinstance(key, MappingKey) else key)
        if grouping in found:
            raise ConfigError(f"{quote_value(str(grouping))} is given twice. Remove one.", str(key))
        conditions = _CONDITIONS.at(str(key), wanted)
        found[grouping] = [replace(condition, grouping=grouping) for condition in conditions]
    return tuple(condition for each in sorted(found, key=str) for condition in found[each])


WHERE = Kind(_selection, {"type": "object", "additionalProperties": _CONDITIONS.schema}).titled(
    "selection"
)


def parse_where(mapping: Mapping[Any, Any] | None) -> Selection:
    """Return a `where` in a form that is equal for equal selections."""
    return WHERE.alone("where", mapping)


def parse_grouping(value: str | Mapping[str, Any]) -> Grouping:
    """Read a column's name, 'year(date)' and the like, or {'bin': ..., 'edges': [...]}."""
    return GROUPING.alone("grouping", value)


def where_as_json(selection: Selection) -> dict[str, Any]:
    """Return a selection as plain values, which `parse_where` reads back to the same one."""
    plain: dict[str, Any] = {}
    for condition in selection:
        values = [_typed(text) for text in condition.values]
        ends = without_nulls({"from": condition.low, "to": condition.high})
        wanted = (
            values[0] if len(values) == 1 else values or {k: _typed(v) for k, v in ends.items()}
        )
        name = str(condition.grouping)
        plain[name] = {**plain.get(name, {}), "not": wanted} if condition.negated else wanted
    return plain


def _typed(text: str) -> str | float:
    if text in ("true", "false"):
        return text == "true"
    if (value := finite(text)) is None or _label(value) != text:
        return text
    if value.is_integer():
        return int(value) if text == str(int(value)) else value
    # The results' JSON keeps 10 digits of a float.
    return value if f"{value:.10g}" == text else text


def describe_where(selection: Selection) -> str:
    """Return a text, such as 'site=NY|KS,year=1988..1990', that no other selection has."""
    return ",".join(map(_described, selection))


def _described(condition: Condition) -> str:
    name = replace(condition.grouping, column=_quoted(condition.grouping.column))
    ends = ("" if end is None else _quoted(end) for end in (condition.low, condition.high))
    wanted = "|".join(map(_quoted, condition.values)) or "..".join(ends)
    return f"{name}{'!=' if condition.negated else '='}{wanted}"


def _quoted(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)
