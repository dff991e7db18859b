"""Names and labels that differ only in how they are typed."""

import unicodedata
from collections.abc import Collection


def fold(text: str) -> str:
    """Drop the differences of letter case, surrounding spaces and Unicode form."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def named(name: str, names: Collection[str]) -> str | None:
    """Return that name, or else the only one that differs from it just in spelling."""
    if name in names:
        return name
    alike = [own for own in names if fold(own) == fold(name)]
    return alike[0] if len(alike) == 1 else None
