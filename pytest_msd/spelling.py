"""Names and labels that differ only in how they are typed."""

import re
import unicodedata
from collections.abc import Collection

NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?\s*", re.ASCII)
"""A number in plain digits. Unlike float(), it does not take 'nan', 'inf' or '1_000'."""
_CLOCK = re.compile(r"([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9]))?")
_LONGEST_NUMBER = 40
"""A longer text stays text, even if it is all digits."""
DEPTH_NAMES = ("depth", "z", "level", "lev", "layer", "pressure", "plev")
IDENTIFIER_NAMES = re.compile(
    r"(^|[_ .])(site|station|(sub)?(basin|catchment|watershed)|reach|rch|hru|gauge|gage|well|plot"
    r"|field|location|id|no|code)(id)?$",
    re.I,
)
"""What keys are usually called whose numbers only name things, so that their order is nothing."""
LATITUDE_NAMES = ("lat", "latitude", "nav_lat", "xlat")
LONGITUDE_NAMES = ("lon", "longitude", "long", "lng", "nav_lon", "xlong")


def fold_spelling(text: str) -> str:
    """Drop the differences of letter case, surrounding spaces and Unicode form."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def find_name(name: str, names: Collection[str]) -> str | None:
    """Return `name` if it is among the names, or else the only one that differs just in spelling.

    If there is no such name, or more than one, return None.
    """
    if name in names:
        return name
    folded = fold_spelling(name)
    alike = [candidate for candidate in names if fold_spelling(candidate) == folded]
    return alike[0] if len(alike) == 1 else None


def loose_form(text: str) -> str:
    """Return the form that all spellings of a label share.

    Letter case, surrounding spaces and Unicode form are dropped. A number is written in one way,
    so that '07', '7.0' and '7e0' all become '7'. So is a clock: '6:30' is '06:30:00'.
    """
    text = fold_spelling(text)
    clock = _CLOCK.fullmatch(text)
    if clock:
        return f"{int(clock[1])}:{clock[2]}:{clock[3] or '00'}"
    if len(text) > _LONGEST_NUMBER or not NUMBER.fullmatch(text):
        return text
    # A long integer, such as an identifier, would lose digits as a float.
    if text.lstrip("+-").isdigit():
        return str(int(text))
    # Twelve digits drop the noise of arithmetic, as in 0.30000000000000004.
    value = float(f"{float(text):.12g}")
    if value.is_integer():
        return str(int(value))
    return repr(value)
