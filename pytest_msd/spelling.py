"""Names and labels that differ only in how they are typed."""

import unicodedata


def fold(text: str) -> str:
    """Drop the differences of letter case, surrounding spaces and Unicode form."""
    return unicodedata.normalize("NFKC", text).strip().casefold()
