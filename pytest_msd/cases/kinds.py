"""The kinds of value that msd.yaml is built from. Each reads a value, and states its JSON Schema.

A value comes from the YAML, where every scalar is still text, or from a Python caller.
"""

import re
import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pytest_msd.errors import InputError, suggestion

MOST_VALUES = 1_000_000
"""The most that a file, or a range from Python, may expand to."""
_LONGEST_QUOTED = 60
_LONGEST_BARE_KEY = 80

T = TypeVar("T")
U = TypeVar("U")
Step = str | int
"""A key of a mapping, or a position in a list."""
Fields = dict[str, Any]
"""What was read for each key of a record."""
Schema = dict[str, Any]


class Null(str):
    """An unquoted `null` or `~`. It unsets a key. Anywhere else it is the text that it shows."""


class MappingKey(str):
    """A key that is itself a mapping, as a binned column is in a `where`."""

    mapping: dict[str, Any]


class ConfigError(InputError):
    """A fault in a value.

    Attributes:
        path: The steps that lead to the value. Each enclosing list or mapping adds its own as the
            error passes through `Kind.at`.
    """

    def __init__(self, text: str, *path: Step) -> None:
        super().__init__(text)
        self.path = path


@dataclass(frozen=True)
class Kind(Generic[T]):
    """How to read a value, and what an editor should accept for it."""

    read: Callable[[Any], T]
    schema: Schema

    def at(self, step: Step, value: Any) -> T:
        """Read the value of a key or an item of a list, and add `step` to any fault's path."""
        try:
            return self.read(value)
        except ConfigError as fault:
            fault.path = (step, *fault.path)
            raise

    def alone(self, name: str, value: Any) -> T:
        """Read a value from Python. It has no file or line, so an error calls it `name`."""
        try:
            return self.at(name, value)
        except ConfigError as fault:
            raise InputError(f"{dotted(fault.path)}: {fault}") from None

    def then(self, build: Callable[[T], U]) -> "Kind[U]":
        """Return a kind that hands what this one reads to a function."""
        return Kind(lambda value: build(self.read(value)), self.schema)

    def about(self, description: str) -> "Kind[T]":
        """Add the help that an editor shows."""
        return Kind(self.read, {"description": description, "allOf": [self.schema]})

    def titled(self, title: str) -> "Kind[T]":
        """Name a kind that is used in several places, so that the schema spells it out once."""
        return Kind(self.read, {"title": title, **self.schema})


def dotted(path: Iterable[Step]) -> str:
    """Return a path as text, such as 'cases.soy.keys[1]'."""
    return "".join(_format_step(step) for step in path).removeprefix(".")


def _format_step(step: Step) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    if step.isprintable() and 0 < len(step) <= _LONGEST_BARE_KEY:
        return f".{step}"
    return f".{quote_value(step)}"


def quote_value(value: object) -> str:
    """Return a value as a message quotes it: on one line, and short."""
    if isinstance(value, str):
        if len(value) > _LONGEST_QUOTED:
            return repr(value[: _LONGEST_QUOTED - len("...")] + "...")
        return repr(value)
    if isinstance(value, Mapping):
        return "a mapping"
    if is_list(value):
        return "a list"
    return reprlib.repr(value)


def wrong_value(value: object, wanted: str) -> ConfigError:
    """Return the fault for a value that is not what is `wanted`, such as 'a finite number'."""
    if isinstance(value, str) and not value.strip():
        return ConfigError(f"there is no value. Give {wanted}, or remove the key.")
    return ConfigError(f"{quote_value(value)} cannot be used here. Give {wanted}.")


def is_list(value: object) -> bool:
    """Tell whether a value holds several: a list, tuple, set, range, array or the like."""
    if isinstance(value, str | bytes | Mapping):
        return False
    # An array of no dimensions claims to be iterable, but holds one value.
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def is_empty(value: object) -> bool:
    """Tell whether nothing, or null, was written."""
    return _is_null(value) or (isinstance(value, str) and not value)


def _is_null(value: object) -> bool:
    return value is None or isinstance(value, Null)


def as_mapping(value: Any, example: str) -> Mapping[Any, Any]:
    """Return a value that must be a mapping. A key with only comments under it holds an empty one.

    Raises:
        ConfigError: If it is anything else. The message shows `example`.
    """
    if isinstance(value, Mapping):
        return value
    if is_empty(value):
        return {}
    if isinstance(value, str) and ":" in value:
        raise ConfigError(
            f"{quote_value(value)} is read as one value. Put a space after each colon."
        )
    dashes = ", with no '-' before its keys" if is_list(value) else ""
    raise wrong_value(value, f"a mapping such as {example}{dashes}")


def explain_typo(key: str) -> str | None:
    """Explain a key that is really a piece of a mistyped `{key: value}`."""
    if re.fullmatch(r"\d+\s*%?", key):
        return "Inside { } a comma ends a value. Write decimals with a point, and lists in [ ]."
    if ":" in key:
        return "Put a space after the colon."
    return None


def record(
    keys: Mapping[str, Kind[Any]],
    example: str,
    required: tuple[str, ...] = (),
    hints: Mapping[str, str] | None = None,
) -> Kind[Fields]:
    """Return the kind of a mapping with known keys. A key that is set to null reads as None.

    Args:
        keys: The kind of each key's value.
        example: A valid mapping, for messages.
        required: The keys that must have a value.
        hints: What to advise for some unknown keys, in place of the nearest known one.
    """
    advice_by_key = hints or {}

    def read(value: Any) -> Fields:
        fields: Fields = {}
        for key, item in as_mapping(value, example).items():
            if key not in keys:
                name = str(key)
                advice = advice_by_key.get(name) or explain_typo(name) or suggestion(name, keys)
                raise ConfigError(f"unknown key {quote_value(name)}. {advice}", name)
            fields[key] = None if _is_null(item) else keys[key].at(key, item)
        for key in required:
            if fields.get(key) is None:
                raise ConfigError(f"{key!r} is missing. Add it, as in {example}.")
        return fields

    properties = {}
    for key, kind in keys.items():
        if key in required:
            properties[key] = kind.schema
        else:
            properties[key] = {"anyOf": [kind.schema, {"type": "null"}]}
    schema: Schema = {"type": "object", "properties": properties, "additionalProperties": False}
    if required:
        schema["required"] = list(required)
    return Kind(read, schema)


def without_nulls(fields: Fields) -> Fields:
    """Drop the keys that were set to null."""
    return {key: value for key, value in fields.items() if value is not None}


def entries(key: Kind[str], item: Kind[T], example: str) -> Kind[dict[str, T]]:
    """Return the kind of a mapping whose keys the user chooses.

    Args:
        key: The kind of its keys.
        item: The kind of its values.
        example: A valid mapping, for messages.
    """

    def read(value: Any) -> dict[str, T]:
        pairs = as_mapping(value, example).items()
        return {key.at(str(name), name): item.at(str(name), each) for name, each in pairs}

    return Kind(read, {"type": "object", "additionalProperties": item.schema})


def several(item: Kind[T], *, empty: bool = False, repeats: bool = False) -> Kind[tuple[T, ...]]:
    """Return the kind of a list, for which one bare item may stand.

    Args:
        item: The kind of its items.
        empty: Whether it may have none.
        repeats: Whether an item may be listed twice. It is then kept once.
    """

    def read(value: Any) -> tuple[T, ...]:
        if not is_list(value):
            return (item.read(value),)
        # A slice, since len() overflows on a huge range.
        if isinstance(value, range) and value[MOST_VALUES:]:
            raise ConfigError(f"the range has over {MOST_VALUES:,} values. Give 'from' and 'to'.")
        items: dict[T, None] = {}  # A set that keeps its order.
        for index, written in enumerate(value):
            parsed = item.at(index, written)
            if parsed in items and not repeats:
                raise ConfigError(f"{quote_value(written)} is listed twice. Remove one.", index)
            items[parsed] = None
        if not items and not empty:
            raise ConfigError("the list is empty. Give at least one item.")
        return tuple(items)

    listed = {"type": "array", "items": item.schema, "minItems": 0 if empty else 1}
    return Kind(read, {"anyOf": [item.schema, listed]})


def either(scalar: Kind[T], mapping: Kind[U]) -> Kind[T | U]:
    """Return the kind of a value that has two forms.

    Args:
        scalar: The kind of its short form, which reads anything but a mapping.
        mapping: The kind of its long form.
    """

    def read(value: Any) -> T | U:
        return mapping.read(value) if isinstance(value, Mapping) else scalar.read(value)

    return Kind(read, {"anyOf": [scalar.schema, mapping.schema]})
