"""A user's text as one cell of one line of CSV, which no spreadsheet takes for a formula."""

import csv
import re

_PLAIN = re.compile(r"(\w[\w.:+ ()/-]*|-\d+(\.\d+)?(e[+-]\d+)?)")
_CONTROL = re.compile(r"[\\\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_ESCAPED = re.compile(r"\\u([0-9a-f]{4})")
# A spreadsheet may split at either separator, whatever the quotes say.
_FORMULA = re.compile(r"(^|[,;])(?=[ \"]*[=+@'#<>-])")
_GUARD = re.compile(r"(^|[,;])'")


def guarded(text: str) -> str:
    """Spell out control characters, and put an apostrophe where a formula could start."""
    return _FORMULA.sub(r"\1'", _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def unguarded(text: str) -> str:
    """Undo `guarded`."""
    if "'" not in text and "\\" not in text:
        return text
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), _GUARD.sub(r"\1", text))


def encode_cell(text: str) -> str:
    """Return a label as it is stored."""
    if _PLAIN.fullmatch(text):
        return text
    text = guarded(text)
    return '"{}"'.format(text.replace('"', '""')) if "," in text or '"' in text else text


def decode_cells(line: str) -> list[str]:
    """Undo `encode_cell` for each cell of a line."""
    return list(map(unguarded, next(csv.reader([line])) if '"' in line else line.split(",")))
