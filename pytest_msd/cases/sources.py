"""The keys of a source: where a table is, and how to read it."""

from collections.abc import Mapping
from typing import Any

from pytest_msd.cases.case import Source
from pytest_msd.cases.kinds import (
    ConfigError,
    Fields,
    Kind,
    either,
    entries,
    quote_value,
    record,
    several,
    without_nulls,
)
from pytest_msd.cases.scalars import TEXT, TEXT_OR_BLANK, choice
from pytest_msd.cases.selection import WHERE


def _path(text: str) -> str:
    if any(character < " " for character in text):
        raise ConfigError(
            f"{quote_value(text)} holds a control character. Use / between folders, since a backslash "
            "in double quotes is special."
        )
    return text


def _encoding(name: str) -> str:
    try:
        b"    ".decode(name, "ignore")
    except (LookupError, ValueError):
        raise ConfigError(
            f"unknown encoding {quote_value(name)}. Give one such as utf-8, utf-16 or cp1252."
        ) from None
    return name


_PATH = TEXT.then(_path)
SOURCE_KEYS: dict[str, Kind[Any]] = {
    "path": _PATH.about("A file or a glob, relative to this file. {name} captures a column."),
    "format": TEXT.about("The file's format, if it is not recognised."),
    "sheet": TEXT.about("The sheet of a workbook."),
    "table": TEXT.about("The table of a database, or of a file that holds several."),
    "rename": entries(TEXT, TEXT, "{name in file: name in case}")
    .then(lambda names: tuple(sorted(names.items())))
    .about("New names for columns, as {name in file: name in case}."),
    "missing": several(TEXT_OR_BLANK, empty=True, repeats=True)
    .then(lambda texts: tuple(sorted(texts)))
    .about("More values that mean 'not measured'."),
    "where": WHERE.about("The rows to keep."),
    "date_format": TEXT.about("How dates are written, such as '%d/%m/%Y'."),
    "decimal": choice(".", ",").about("The decimal mark."),
    "encoding": TEXT.then(_encoding).about("The encoding of a text file."),
}


def _source(fields: Fields) -> Source:
    return Source(**{"path": "", **without_nulls(fields)})


def _kind(required: tuple[str, ...]) -> Kind[Source]:
    mapping = record(SOURCE_KEYS, "{path: data/plots.csv}", required).then(_source)
    return either(_PATH.then(lambda path: Source(path=path)), mapping)


MEASURED = _kind(("path",)).titled("measured")
SIMULATED = _kind(()).titled("simulated")
"""It may have no path, and only say how to read the output that a test hands over."""


def parse_source(mapping: Mapping[str, Any]) -> Source:
    """Read the keys of a source from Python values."""
    return MEASURED.alone("source", mapping)
