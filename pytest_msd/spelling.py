"""Names and labels that differ only in how they are typed."""

import re
import unicodedata
from collections.abc import Collection


def fold_spelling(text: str) -> str:
    """Drop the differences of letter case, surrounding spaces and Unicode form."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def find_name(name: str, names: Collection[str]) -> str | None:
    """Return that name, or else the only one that differs from it just in spelling."""
    if name in names:
        return name
    alike = [own for own in names if fold_spelling(own) == fold_spelling(name)]
    return alike[0] if len(alike) == 1 else None


NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?\s*", re.ASCII)


def loose_form(text: str) -> str:
    """Drop what does not change a label's meaning: case, spaces, Unicode form, number spelling."""
    text = fold_spelling(text)
    if len(text) > 40 or not NUMBER.fullmatch(text):
        return text
    if text.lstrip("+-").isdigit():
        return str(int(text))
    value = float(f"{float(text):.12g}")
    return f"{value + 0.0:.0f}" if value.is_integer() else repr(value)
