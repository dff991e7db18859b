"""What a user can say about how to read a table."""

from typing import Literal, NamedTuple, Protocol

_FROM_OTHER = ("row_labels", "early_years")
"""The options that come from the other table of a case."""


class WideLayout(Protocol):
    """The `wide` of a source: the names of the two new columns, and the columns that stay."""

    @property
    def key(self) -> str: ...
    @property
    def value(self) -> str: ...
    @property
    def keep(self) -> tuple[str, ...]: ...
    def __hash__(self) -> int: ...


class ReadOptions(NamedTuple):
    """The keys of a source mapping that concern reading, and what a case knows of its rows."""

    format: str | None = None
    sheet: str | None = None
    table: str | None = None
    rename: tuple[tuple[str, str], ...] = ()
    missing: tuple[str, ...] = ()
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    columns: tuple[str, ...] = ()
    skip: int | None = None
    wide: WideLayout | None = None
    row_labels: frozenset[str] = frozenset()
    """Labels, with their spelling folded, that make a line a row even if it reads like a note."""
    early_years: frozenset[int] = frozenset()
    """Years before 1936 that DSSAT's two digits stand for, since the output has them."""

    @property
    def places_header(self) -> bool:
        """Whether the user has said what the header is, or below which line."""
        return bool(self.columns or self.skip)

    @classmethod
    def of(cls, source: object) -> "ReadOptions":
        """Take the options from anything with these attributes, such as a case's source."""
        return cls(**{key: getattr(source, key) for key in cls._fields if key not in _FROM_OTHER})


DEFAULTS = ReadOptions()
