"""Groupings, and the `where` that selects by them, in one form however they were spelt."""

import json
import math
import numbers
import re
from collections.abc import Mapping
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
from pytest_msd.cases.scalars import TEXT, number, parse_finite

_FUNCTION_CALL = re.compile(
    r"\s*(year|water_year|season|month|day|hour|bin)\s*\((.+)\)\s*", re.IGNORECASE
)
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d\S*)?")
_NEEDS_NO_QUOTES = re.compile(r"[\w+-]+(?:[ .:][\w+-]+)*")
_EXACT_INTEGERS = 2**53
"""Below this, a float holds every whole number."""
_RANGE_EXAMPLE = "{from: 1988, to: 1990}"
_NO_GROUPING = Grouping("")
"""A condition has this until `_read_selection` gives it the grouping of its key."""


def _build_bins(fields: Fields) -> Grouping:
    # Twelve digits drop the noise of arithmetic, and adding zero turns -0.0 into 0.0.
    edges = tuple(float(f"{edge:.12g}") + 0.0 for edge in fields["edges"])
    if any(low >= high for low, high in pairwise(edges)):
        raise ConfigError(
            "the edges must rise. Sort them, and write decimals with a point.", "edges"
        )
    return Grouping(fields["bin"], edges=edges)


_BINS = record(
    {
        "bin": TEXT.about("A column of numbers."),
        "edges": several(number()).about("Where the bins meet."),
    },
    "{bin: age, edges: [20, 40, 60]}",
    required=("bin", "edges"),
).then(_build_bins)


def _parse_grouping_text(text: str) -> Grouping:
    """Read 'site', 'year(date)' or 'bin(age;20;40)'."""
    call = _FUNCTION_CALL.fullmatch(text)
    if call is None:
        return Grouping(text)
    function: Any = call[1].lower()
    argument = call[2]
    if function == "bin":
        column, *edges = argument.split(";")
        return _BINS.read({"bin": column.strip(), "edges": edges or None})
    return Grouping(TEXT.read(argument.strip()), part=function)


GROUPING: Kind[Grouping] = either(TEXT.then(_parse_grouping_text), _BINS).titled("grouping")


def _read_label(value: Any) -> str:
    """Return one value as text. Text is kept as it is, since `1.10` and `1.1` may be two labels."""
    value = _unwrap_numpy(value)
    if _is_missing(value):
        raise ConfigError("a missing value selects nothing. Give a label, a number or a date.")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Number):
        # By way of its text, so that a float32 of 0.1 stays 0.1.
        finite = parse_finite(str(value))
        if finite is None:
            raise wrong_value(value, "a label, a finite number or a date")
        return _format_number(finite)
    if isinstance(value, date):
        return _normalise_instant(value.isoformat())
    if isinstance(value, str):
        return _normalise_instant(TEXT.read(value))
    raise wrong_value(value, "a label, a number or a date")


def _unwrap_numpy(value: Any) -> Any:
    """Return a numpy scalar as a Python value. Reading msd.yaml must not import numpy."""
    if type(value).__name__ == "datetime64":
        text = str(value)
        if text == "NaT":
            return None
        # A day, month or year stands for all of it, and an instant for itself.
        return value.astype("datetime64[us]").item() if "T" in text else text
    if getattr(value, "ndim", None) == 0 and not isinstance(value, numbers.Real):
        return value.item()
    return value


def _is_missing(value: Any) -> bool:
    """Tell whether a value is None, NaN, or the NA or NaT of pandas."""
    if value is None or str(value) == "<NA>":
        return True
    return not isinstance(value, str) and str(value).lower() in ("nan", "nat")


def _format_number(value: float) -> str:
    if value.is_integer() and abs(value) < _EXACT_INTEGERS:
        return str(int(value))
    return f"{value:.12g}"


def _normalise_instant(text: str) -> str:
    """Give a date with a time of day its one spelling. Any other text is returned as it is."""
    instant = _parse_time(text)
    if instant is not None and ":" in text:
        return instant.isoformat()
    return text


def _parse_time(text: str) -> datetime | None:
    """Return an ISO date or instant, in UTC if it has a zone. None for any other text."""
    if not _ISO_TIME.fullmatch(text):
        return None
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time
    except (ValueError, OverflowError):
        return None


def _rank_label(text: str) -> tuple[float, str]:
    """Return a key that sorts numbers by their size, and other labels after them."""
    value = parse_finite(text)
    return math.inf if value is None else value, text


def _build_values(labels: tuple[str, ...]) -> Condition:
    return Condition(_NO_GROUPING, values=tuple(sorted(labels, key=_rank_label)))


def _build_range(fields: Fields) -> Condition:
    low = fields.get("from")
    high = fields.get("to")
    if low is None and high is None:
        raise ConfigError("this selects by nothing. Give 'from', 'to' or 'not'.")
    if low is not None and high is not None:
        if low == high:
            return Condition(_NO_GROUPING, values=(low,))
        if _is_after(low, high):
            raise ConfigError(
                f"'from' ({low}) is after 'to' ({high}), so nothing is selected. Swap them."
            )
    return Condition(_NO_GROUPING, low=low, high=high)


def _is_after(low: str, high: str) -> bool:
    """Tell whether two numbers, or two times, are in the wrong order."""
    if parse_finite(low) is not None and parse_finite(high) is not None:
        return float(low) > float(high)
    if _parse_time(low) and _parse_time(high):
        # ISO times sort as text. A range that ends on a day includes every instant of that day.
        return low[: len(high)] > high
    return False


def _build_conditions(fields: Fields) -> list[Condition]:
    """Return the conditions of a mapping that has a range, a 'not', or both."""
    ends = without_nulls(fields)
    excluded = ends.pop("not", None)
    if excluded is None:
        return [_build_range(ends)]
    negated = replace(excluded, negated=True)
    if ends:
        return [_build_range(ends), negated]
    return [negated]


_LABEL = Kind(_read_label, TEXT.schema)
_VALUES = several(_LABEL, repeats=True).then(_build_values)
_ENDS = {
    "from": _LABEL.about("The first value to keep."),
    "to": _LABEL.about("The last value to keep."),
}
_EXCLUDED = either(_VALUES, record(_ENDS, _RANGE_EXAMPLE).then(_build_range))
_RANGE_KEYS: dict[str, Kind[Any]] = {**_ENDS, "not": _EXCLUDED.about("What to leave out.")}
_CONDITIONS = either(
    _VALUES.then(lambda condition: [condition]),
    record(_RANGE_KEYS, _RANGE_EXAMPLE).then(_build_conditions),
)


def _read_selection(value: Any) -> Selection:
    by_grouping: dict[Grouping, list[Condition]] = {}
    for key, wanted in as_mapping(value, "{year: 1988}").items():
        step = str(key)
        grouping = GROUPING.at(step, key.mapping if isinstance(key, MappingKey) else key)
        if grouping in by_grouping:
            raise ConfigError(f"{quote_value(str(grouping))} is given twice. Remove one.", step)
        conditions = _CONDITIONS.at(step, wanted)
        by_grouping[grouping] = [replace(condition, grouping=grouping) for condition in conditions]
    selection = []
    for grouping in sorted(by_grouping, key=str):
        selection += by_grouping[grouping]
    return tuple(selection)


_SELECTION_SCHEMA = {"type": "object", "additionalProperties": _CONDITIONS.schema}
WHERE = Kind(_read_selection, _SELECTION_SCHEMA).titled("selection")


def parse_where(mapping: Mapping[Any, Any] | None) -> Selection:
    """Return a `where` in a form that is equal for equal selections.

    Raises:
        InputError: If it is no valid selection.
    """
    return WHERE.alone("where", mapping)


def where_as_json(selection: Selection) -> dict[str, Any]:
    """Return a selection as plain values, which `parse_where` reads back to the same one."""
    plain: dict[str, Any] = {}
    for condition in selection:
        name = str(condition.grouping)
        wanted = _condition_as_json(condition)
        if condition.negated:
            # It joins the range that it narrows, if there is one.
            plain.setdefault(name, {})["not"] = wanted
        else:
            plain[name] = wanted
    return plain


def _condition_as_json(condition: Condition) -> Any:
    if len(condition.values) == 1:
        return _label_as_json(condition.values[0])
    if condition.values:
        return [_label_as_json(text) for text in condition.values]
    ends = without_nulls({"from": condition.low, "to": condition.high})
    return {end: _label_as_json(text) for end, text in ends.items()}


def _label_as_json(text: str) -> str | float | bool:
    """Return a label as a boolean or a number if that reads back as the same text."""
    if text in ("true", "false"):
        return text == "true"
    value = parse_finite(text)
    if value is None or _format_number(value) != text:
        return text
    if value.is_integer():
        return int(value) if text == str(int(value)) else value
    # The results' JSON keeps 10 digits of a float.
    return value if f"{value:.10g}" == text else text


def describe_where(selection: Selection) -> str:
    """Return a text, such as 'site=NY|KS,year=1988..1990', that no other selection has."""
    return ",".join(_describe_condition(condition) for condition in selection)


def _describe_condition(condition: Condition) -> str:
    grouping = replace(condition.grouping, column=_quote_if_needed(condition.grouping.column))
    operator = "!=" if condition.negated else "="
    if condition.values:
        wanted = "|".join(_quote_if_needed(text) for text in condition.values)
    else:
        low = "" if condition.low is None else _quote_if_needed(condition.low)
        high = "" if condition.high is None else _quote_if_needed(condition.high)
        wanted = f"{low}..{high}"
    return f"{grouping}{operator}{wanted}"


def _quote_if_needed(text: str) -> str:
    if _NEEDS_NO_QUOTES.fullmatch(text):
        return text
    return json.dumps(text, ensure_ascii=False)
