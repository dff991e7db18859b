"""A user's text as one cell of one line of CSV, which no spreadsheet takes for a formula."""

import csv
import re

# A label or a negative number that can be stored as it is.
_PLAIN = re.compile(r"(\w[\w.:+ ()/-]*|-\d+(\.\d+)?(e[+-]\d+)?)")
# What would break a line or its encoding, and the backslash with which those are spelt out.
_NEEDS_ESCAPE = re.compile(r"[\\\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_ESCAPE = re.compile(r"\\u([0-9a-f]{4})")
# A spreadsheet may split at either separator, whatever the quotes say.
_FORMULA_START = re.compile(r"(^|[,;])(?=[ \"]*[=+@'#<>-])")
_ADDED_APOSTROPHE = re.compile(r"(^|[,;])'")


def escape_text(text: str) -> str:
    """Spell out control characters, and put an apostrophe wherever a formula could start."""
    on_one_line = _NEEDS_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    return _FORMULA_START.sub(r"\1'", on_one_line)


def unescape_text(text: str) -> str:
    """Undo `escape_text`."""
    if "'" not in text and "\\" not in text:
        return text
    without_apostrophes = _ADDED_APOSTROPHE.sub(r"\1", text)
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), without_apostrophes)


def encode_cell(text: str) -> str:
    """Return a label as it is stored: escaped, and quoted if CSV needs that."""
    if _PLAIN.fullmatch(text):
        return text
    escaped = escape_text(text)
    if "," in escaped or '"' in escaped:
        return '"' + escaped.replace('"', '""') + '"'
    return escaped


def decode_cells(line: str) -> list[str]:
    """Split a line into cells, and undo `encode_cell` for each."""
    cells = next(csv.reader([line])) if '"' in line else line.split(",")
    if "'" not in line and "\\" not in line:
        return cells
    return [unescape_text(cell) for cell in cells]
