"""What a user can say about how to read a table."""

from typing import Literal, NamedTuple


class ReadOptions(NamedTuple):
    """The keys of a source mapping that concern reading."""

    format: str | None = None
    sheet: str | None = None
    table: str | None = None
    rename: tuple[tuple[str, str], ...] = ()
    missing: tuple[str, ...] = ()
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None


DEFAULTS = ReadOptions()
