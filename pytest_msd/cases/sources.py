"""The keys of a source: where a table is, and how to read it."""

from collections.abc import Mapping
from typing import Any

from pytest_msd.cases.case import Source, Wide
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
from pytest_msd.cases.periods import PERIOD, STAMP
from pytest_msd.cases.scalars import TEXT, TEXT_OR_BLANK, choice, number
from pytest_msd.cases.selection import WHERE


def _check_path(text: str) -> str:
    if any(character < " " for character in text):
        raise ConfigError(
            f"{quote_value(text)} holds a control character. Use / between folders, since a "
            "backslash in double quotes is special."
        )
    return text


def _check_encoding(name: str) -> str:
    try:
        # Unlike codecs.lookup, this also refuses the codecs that give no text, such as 'hex'.
        b"    ".decode(name, "ignore")
    except (LookupError, ValueError):
        raise ConfigError(
            f"unknown encoding {quote_value(name)}. Give one such as utf-8, utf-16 or cp1252."
        ) from None
    return name


_PATH = TEXT.then(_check_path)
# These are sorted, so that two sources that mean the same are equal.
_RENAME = entries(TEXT, TEXT, "{name in file: name in case}").then(
    lambda names: tuple(sorted(names.items()))
)
_MISSING = several(TEXT_OR_BLANK, empty=True, repeats=True).then(lambda texts: tuple(sorted(texts)))
_MOST_SKIPPED_LINES = 10**9
_SKIP = number(
    "a whole number of lines, 0 or more",
    lambda count: 0 <= count <= _MOST_SKIPPED_LINES and count % 1 == 0,
).then(int)
_WIDE = record(
    {
        "key": TEXT.about("A name for the column that will hold the columns' names."),
        "value": TEXT.about("A name for the column that will hold their cells."),
        "keep": several(TEXT).about("The columns that stay as they are, besides the dates."),
    },
    "{key: site, value: flow}",
    required=("key", "value"),
).then(lambda fields: Wide(**without_nulls(fields)))

SOURCE_KEYS: dict[str, Kind[Any]] = {
    "path": _PATH.about("A file or a glob, relative to this file. {name} captures a column."),
    "format": TEXT.about("The file's format, if it is not recognised."),
    "sheet": TEXT.about("The sheet of a workbook."),
    "table": TEXT.about("The table of a database, or of a file that holds several."),
    "rename": _RENAME.about("New names for columns, as {name in file: name in case}."),
    "missing": _MISSING.about("More values that mean 'not measured'."),
    "where": WHERE.about("The rows to keep."),
    "date_format": TEXT.about("How dates are written, such as '%d/%m/%Y'."),
    "decimal": choice(".", ",").about("The decimal mark."),
    "encoding": TEXT.then(_check_encoding).about("The encoding of a text file."),
    "columns": several(TEXT).about("The name of each column, in a table that has no header."),
    "skip": _SKIP.about("How many lines of a text file, or rows of a sheet, to leave out on top."),
    "wide": _WIDE.about("The table has a column for each site, as {key: site, value: flow}."),
    "period": PERIOD,
    "stamp": STAMP,
}
"""The command line derives its flags from this table."""


def _build_source(fields: Fields) -> Source:
    given = without_nulls(fields)
    return Source(path=given.pop("path", ""), **given)


def _declare_source(required: tuple[str, ...]) -> Kind[Source]:
    """Return the kind of a source: a bare path, or a mapping that has the required keys."""
    bare_path = _PATH.then(lambda path: Source(path=path))
    mapping = record(SOURCE_KEYS, "{path: data/plots.csv}", required).then(_build_source)
    return either(bare_path, mapping)


MEASURED = _declare_source(required=("path",)).titled("measured")
SIMULATED = _declare_source(required=()).titled("simulated")
"""It may have no path, and only say how to read the output that a test hands over."""


def parse_source(mapping: Mapping[str, Any]) -> Source:
    """Read the keys of a source from Python values.

    Raises:
        InputError: If a key is unknown, a value is wrong, or there is no path.
    """
    return MEASURED.alone("source", mapping)
