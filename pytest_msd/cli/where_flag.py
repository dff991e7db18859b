"""A `where` as the command line spells it: `site:A`, `date:2001-01-02..`, or YAML."""

import re
from typing import Any

from pytest_msd.errors import InputError

# An end of a range starts like a number or a date, so that a label such as 'a..b' stays one.
_RANGE = re.compile(r"([-+]?\.?\d.*?)?\.\.([-+]?\.?\d.*)?")


def add_selection(selection: dict[str, Any], text: str) -> None:
    """Add one flag's conditions to a `where` as msd.yaml would have it."""
    if text.startswith("{"):
        conditions = _parse_yaml(text)
    else:
        column, _, wanted = text.partition(":")
        conditions = {column: _parse_condition(wanted)}
    for column, condition in conditions.items():
        if column in selection:
            condition = _join_conditions(column, selection[column], condition)
        selection[column] = condition


def _parse_condition(text: str) -> Any:
    if text.startswith("!"):
        return {"not": _parse_condition(text[1:])}
    if text.lstrip().startswith(("{", "[")) and text.endswith(("}", "]")):
        return _parse_yaml(text)
    ends = _RANGE.fullmatch(text)
    if ends is None:
        return [text]
    return {key: end for key, end in zip(("from", "to"), ends.groups(), strict=True) if end}


def _parse_yaml(text: str) -> Any:
    import yaml

    try:
        # This loader leaves every value as text, so that 1.10 and NO stay labels.
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        raise InputError(
            f"{text!r} is no selection. Write it as msd.yaml would, such as [A, B] or "
            "{from: 1988, not: [1990]}."
        ) from None


def _join_conditions(column: str, first: Any, second: Any) -> Any:
    """Return the values of both, or a range with its other end or with what it leaves out."""
    if not isinstance(first, dict) and not isinstance(second, dict):
        return _list_values(first) + _list_values(second)
    if isinstance(first, dict) and isinstance(second, dict):
        joined = first | second
        repeated_ends = (first.keys() & second.keys()) - {"not"}
        if not repeated_ends:
            if "not" in first and "not" in second:
                joined["not"] = _join_conditions(column, first["not"], second["not"])
            return joined
    raise InputError(
        f"'where' selects by {column!r} in two ways that do not combine. Give either values, or "
        "one range and what to leave out."
    )


def _list_values(values: Any) -> list[Any]:
    return values if isinstance(values, list) else [values]
