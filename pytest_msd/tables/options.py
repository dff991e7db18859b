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

    @classmethod
    def of(cls, source: object) -> "ReadOptions":
        """Take the options from anything with these attributes, such as a case's source."""
        return cls(*(getattr(source, field) for field in cls._fields))


DEFAULTS = ReadOptions()
