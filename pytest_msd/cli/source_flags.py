"""The keys of a source on the command line, for every command that reads a table.

All of it is derived from SOURCE_KEYS, so a key that msd.yaml gains reaches every command. A command
that reads one file has a flag for each key, as in `--sheet 2012`. A command that reads two has a
flag for each file, as in `--measured-with sheet=2012`.
"""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pytest_msd.cases.kinds import Schema
from pytest_msd.cases.sources import SOURCE_KEYS
from pytest_msd.cli.where_flag import add_selection
from pytest_msd.errors import InputError
from pytest_msd.options import spell_flag
from pytest_msd.text import printable, wrap

SourceMapping = dict[str, Any]
"""A source as msd.yaml would have it."""

# How help and advice show a value, where VALUE or COLUMN:VALUE would say too little.
_PLACEHOLDERS = {"rename": "OLD:NEW", "wide": "KEY:NAME", "columns": "NAME,NAME"}


def add_source_flags(parser: ArgumentParser) -> None:
    """Add a flag for each key, to a command that reads one file."""
    # Before Python 3.14, argparse takes a code such as -9.99e+33 for a flag.
    parser._negative_number_matcher = re.compile(r"-\.?[0-9]")
    group = parser.add_argument_group("how to read the file", "the keys of a source in msd.yaml")
    for key in _list_keys():
        how: dict[str, Any] = {"action": "append"}
        if _takes_list(key):
            how = {"action": "extend", "nargs": "+"}
        # argparse takes a percent sign in a help text for the start of a field.
        meaning = SOURCE_KEYS[key].schema["description"].replace("%", "%%")
        group.add_argument(spell_flag(key), metavar=_show_value(key), help=meaning, **how)


def add_side_flag(parser: ArgumentParser, side: str) -> None:
    """Add `--measured-with` or `--simulated-with`, to a command that reads two files."""
    parser.add_argument(
        f"--{side}-with",
        action="append",
        metavar="KEY=VALUE",
        help=f"how to read the {side} file, as in sheet=2012, rename=OLD:NEW or "
        f"where=COLUMN:VALUE. The keys are {', '.join(_list_keys())}",
    )


def read_source_flags(path: str, options: Namespace) -> SourceMapping:
    """Return the source that the flags of `add_source_flags` describe."""
    settings = [f"{key}={value}" for key in _list_keys() for value in getattr(options, key) or ()]
    return read_source_settings(path, settings)


def read_source_settings(path: str, settings: Sequence[str] | None) -> SourceMapping:
    """Return the source that settings such as 'sheet=2012' describe.

    Only their form is checked here. `parse_source` refuses unknown keys and wrong values.
    """
    source: SourceMapping = {"path": path}
    for setting in settings or ():
        key, equals, value = setting.partition("=")
        key = key.replace("-", "_")
        if not equals or key == "path" or (_takes_mapping(key) and ":" not in value):
            raise ask_user(
                f"{setting!r} is not a setting such as missing=-99, sheet=2012, rename=OLD:NEW or "
                "where=COLUMN:VALUE."
            )
        if key == "where":
            add_selection(source.setdefault(key, {}), value)
        elif _takes_mapping(key):
            _add_entry(source.setdefault(key, {}), key, value)
        elif key == "columns":
            source.setdefault(key, []).extend(value.split(","))
        elif _takes_list(key):
            source.setdefault(key, []).append(value)
        else:
            source[key] = value
    return source


def ask_user(question: str, *way_out: str) -> InputError:
    """Return an error that wraps its text to the screen, and leaves the lines of flags whole."""
    # The command prints this before the first line, so the wrapping must leave room for it.
    prefix = "error: "
    lines = [*wrap(prefix + question), *map(printable, way_out)]
    return InputError("\n".join(lines).removeprefix(prefix))


@contextmanager
def advise_flags(side: str | None = None) -> Iterator[None]:
    """Where a reader's error advises a key of msd.yaml, add the flag that stands for it.

    Args:
        side: 'measured' or 'simulated', or None in a command that reads one file.
    """
    try:
        yield
    except InputError as error:
        if error.advised_key is None:
            raise
        raise _add_advice(error, error.advised_key, [side]) from None


@contextmanager
def advise_side_flags(measured: str, simulated: str) -> Iterator[None]:
    """Do what `advise_flags` does during a check, which reads the files at both these paths."""
    try:
        yield
    except InputError as error:
        if error.advised_key is None:
            raise
        paths = {"measured": measured, "simulated": simulated}
        sides = [side for side, path in paths.items() if _may_be_from(error.origin, path)]
        # The measurements were opened before, so a file that does not open is an output.
        raise _add_advice(error, error.advised_key, sides or ["simulated"]) from None


def _may_be_from(origin: str, path: str) -> bool:
    """Tell whether a table may be a path's file, a sheet of it, or one file of its pattern."""
    fixed_start = re.split(r"[*?\[{]", path)[0]
    return bool(origin) and origin.startswith(fixed_start)


def _add_advice(error: InputError, key: str, sides: Sequence[str | None]) -> InputError:
    flags = " or ".join(_spell_setting(key, side) for side in sides)
    return InputError(f"{error}\nOn the command line, that is: {flags}")


def _spell_setting(key: str, side: str | None) -> str:
    if side is None:
        return f"{spell_flag(key)} {_show_value(key)}"
    return f"--{side}-with {key}={_show_value(key)}"


def _add_entry(entries: dict[str, Any], key: str, text: str) -> None:
    """Add 'COLUMN:VALUE' to the mapping of a key."""
    column, _, value = text.partition(":")
    mapping = _find_form(key, "object")
    item_schema = mapping["additionalProperties"] or mapping["properties"].get(column, {})
    if any(form.get("type") == "array" for form in _list_forms(item_schema)):
        entries.setdefault(column, []).append(value)
    else:
        entries[column] = value


def _list_keys() -> list[str]:
    # The path is the command's own argument.
    return [key for key in SOURCE_KEYS if key != "path"]


def _show_value(key: str) -> str:
    usual = "COLUMN:VALUE" if _takes_mapping(key) else "VALUE"
    return _PLACEHOLDERS.get(key, usual)


def _takes_mapping(key: str) -> bool:
    return bool(_find_form(key, "object"))


def _takes_list(key: str) -> bool:
    return bool(_find_form(key, "array"))


def _find_form(key: str, json_type: str) -> Schema:
    """Return the form of a key's value that has this JSON type, or an empty schema."""
    if key in SOURCE_KEYS:
        for form in _list_forms(SOURCE_KEYS[key].schema):
            if form.get("type") == json_type:
                return form
    return {}


def _list_forms(schema: Schema) -> Iterator[Schema]:
    """Yield a schema, and each alternative inside it."""
    yield schema
    for part in (*schema.get("allOf", ()), *schema.get("anyOf", ())):
        yield from _list_forms(part)
