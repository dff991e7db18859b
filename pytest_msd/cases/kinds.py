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

T = TypeVar("T")
U = TypeVar("U")
Step = str | int
Fields = dict[str, Any]
Schema = dict[str, Any]


class Null(str):
    """An unquoted `null` or `~`. It unsets a key. Anywhere else it is the text that it shows."""


class ConfigError(InputError):
    """A fault in a value. It gathers the keys that lead to it on its way out."""

    def __init__(self, text: str, *path: Step) -> None:
        super().__init__(text)
        self.path = path


@dataclass(frozen=True)
class Kind(Generic[T]):
    """How to read a value, and what an editor should accept for it."""

    read: Callable[[Any], T]
    schema: Schema

    def at(self, step: Step, value: Any) -> T:
        """Read the value of a key, or an item of a list."""
        try:
            return self.read(value)
        except ConfigError as fault:
            fault.path = (step, *fault.path)
            raise

    def alone(self, name: str, value: Any) -> T:
        """Read a Python value, which has a name but no file or line."""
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
    """Return a path such as 'cases.soy.keys[1]'."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{_printable(step)}" for step in path)
    return "".join(steps).removeprefix(".")


def _printable(key: str) -> str:
    return key if key.isprintable() and 0 < len(key) <= 80 else quote_value(key)


def quote_value(value: object) -> str:
    """Return a value as a message quotes it: on one line, and short."""
    if isinstance(value, str):
        return repr(value if len(value) <= 60 else f"{value[:57]}...")
    if isinstance(value, Mapping):
        return "a mapping"
    return "a list" if is_list(value) else reprlib.repr(value)


def wrong_value(value: object, wanted: str) -> ConfigError:
    """Return the fault for a value that is not of the kind wanted."""
    if isinstance(value, str) and not value.strip():
        return ConfigError(f"there is no value. Give {wanted}, or remove the key.")
    return ConfigError(f"{quote_value(value)} cannot be used here. Give {wanted}.")


def is_list(value: object) -> bool:
    """Tell whether a value holds several: a list, tuple, set, range, array or the like."""
    if isinstance(value, str | bytes | Mapping):
        return False
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def is_empty(value: object) -> bool:
    """Tell whether nothing, or null, was written."""
    return value is None or isinstance(value, Null) or (isinstance(value, str) and not value)


def as_mapping(value: Any, example: str) -> Mapping[Any, Any]:
    """Return a mapping. A key with only comments under it holds an empty one."""
    if isinstance(value, dict | Mapping):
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
    return "Put a space after the colon." if ":" in key else None


def record(
    keys: Mapping[str, Kind[Any]],
    example: str,
    required: tuple[str, ...] = (),
    hints: Mapping[str, str] | None = None,
) -> Kind[Fields]:
    """Return the kind of a mapping with known keys. A key that is set to null reads as None."""

    def read(value: Any) -> Fields:
        fields: Fields = {}
        for key, item in as_mapping(value, example).items():
            if key not in keys:
                key = str(key)
                advice = (hints or {}).get(key) or explain_typo(key) or suggestion(key, keys)
                raise ConfigError(f"unknown key {quote_value(key)}. {advice}", key)
            unset = item is None or isinstance(item, Null)
            fields[key] = None if unset else keys[key].at(key, item)
        for key in required:
            if fields.get(key) is None:
                raise ConfigError(f"{key!r} is missing. Add it, as in {example}.")
        return fields

    properties = {
        key: kind.schema if key in required else {"anyOf": [kind.schema, {"type": "null"}]}
        for key, kind in keys.items()
    }
    schema: Schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return Kind(read, {**schema, "required": list(required)} if required else schema)


def without_nulls(fields: Fields) -> Fields:
    """Drop the keys that were set to null."""
    return {key: value for key, value in fields.items() if value is not None}


def entries(key: Kind[str], item: Kind[T], example: str) -> Kind[dict[str, T]]:
    """Return the kind of a mapping whose keys the user chooses."""

    def read(value: Any) -> dict[str, T]:
        pairs = as_mapping(value, example).items()
        return {key.at(str(name), name): item.at(str(name), each) for name, each in pairs}

    return Kind(read, {"type": "object", "additionalProperties": item.schema})


def several(item: Kind[T], *, empty: bool = False, repeats: bool = False) -> Kind[tuple[T, ...]]:
    """Return the kind of a list, for which one bare item may stand."""

    def read(value: Any) -> tuple[T, ...]:
        if not is_list(value):
            return (item.read(value),)
        items: dict[T, None] = {}
        if isinstance(value, range) and value[MOST_VALUES:]:
            raise ConfigError(f"the range has over {MOST_VALUES:,} values. Give 'from' and 'to'.")
        for index, each in enumerate(value):
            if (found := item.at(index, each)) in items and not repeats:
                raise ConfigError(f"{quote_value(each)} is listed twice. Remove one.", index)
            items[found] = None
        if not items and not empty:
            raise ConfigError("the list is empty. Give at least one item.")
        return tuple(items)

    listed = {"type": "array", "items": item.schema, "minItems": 0 if empty else 1}
    return Kind(read, {"anyOf": [item.schema, listed]})


def either(scalar: Kind[T], mapping: Kind[U]) -> Kind[T | U]:
    """Return the kind of a value that has a short form and a mapping for its long form."""

    def read(value: Any) -> T | U:
        return mapping.read(value) if isinstance(value, dict | Mapping) else scalar.read(value)

    return Kind(read, {"anyOf": [scalar.schema, mapping.schema]})


class MappingKey(str):
    """A key that is itself a mapping, as a binned column is in a `where`."""

    mapping: dict[str, Any]
