"""Where the header is, among the titles, notes and units at the top of a sheet or a text file."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeVar

from pytest_msd.tables.numbers import MISSING, is_number, is_overflow
from pytest_msd.tables.times import is_date

SAMPLE_ROWS = 200
Row = Sequence[str]
T = TypeVar("T")

_EMPTY, _ABSENT, _VALUE, _TEXT = " -0a"
_DIGITS = str.maketrans("023456789", "1" * 9)
_SYMBOL = (
    r"(?:[kMGcdhmun\u00b5\u03bc]?(?:g|m|l|L|s|W|J|Pa|mol|S|V|bar)|t|Mt|dt|ha|ac|acre|bu|lb|lbs|ft"
    r"|in|cfs|h|hr|min|d|days?|yr|years?|ppm|ppb|K|[\u00b0\u00bao]?C|\u00b0F|deg ?[CF]?|degrees"
    r"|percent|%|\u2030|plants?|count|units?|DM|CO2|H2O|N|TS|RN|Avg|Smp|Tot|Min|Max)"
    r"(?:\^?[-\u207b]?[0-9\u00b9\u00b2\u00b3])?"
)
_UNIT = rf"\((?![0-9.,]+\)).*\)|\[.*\]|(?:1?/)?{_SYMBOL}(?:[ /.*\u00b7_]+{_SYMBOL}){{0,6}}"


class Heading(NamedTuple):
    """A table's names and units, and its rows' positions among those that were searched."""

    names: list[str]
    units: dict[str, str]
    header: int
    body: int
    sure: bool = True
    """False if rows were passed over in a table that has no numbers or dates to show the way."""


def is_blank(row: Row) -> bool:
    """Tell whether a row has nothing in any cell."""
    return not "".join(row).strip()


def is_comment(row: Row, width: int) -> bool:
    """Tell a comment from a row whose first cell is a label such as '#12', or is '#N/A'."""
    first = row[0].lstrip()
    if not first.startswith(("#", "//", "!", "%", "```")):
        return False
    if first.startswith(("# ", "##", "// ")) and not is_overflow(first):
        return True
    return width > 1 and is_blank(row[1:]) and first not in MISSING


def taken_as_data(rows: Sequence[T], short: bool) -> Sequence[T]:
    """Return the lower half, or just the end of a table that is `short` beside its notes."""
    return rows[-2:] if short else rows[len(rows) // 2 :]


def find_heading(rows: Sequence[Row], short: bool = False) -> Heading | None:
    """Return the heading of the table that these rows begin, unless they show none."""
    if len(rows) > 1 and is_plain(rows[0], rows[1], rows[-1]):
        return _heading(rows, 0, None, 1)
    live = [at for at, row in enumerate(rows) if not (is_blank(row) or is_comment(row, 2))]
    if not live:
        return None
    # The data show which columns there are, and what they hold.
    lower = taken_as_data(live, short)
    body = [_kinds(rows[at]) for at in lower[:: len(lower) // 12 + 1]]
    width = max(map(len, body))
    columns = ["".join(kinds) for kinds in zip(*(k.ljust(width) for k in body), strict=True)]
    used = [at for at, kinds in enumerate(columns) if 2 * kinds.count(_EMPTY) < len(kinds)]
    valued = [at for at, k in enumerate(columns) if k.count(_VALUE) >= max(1, k.count(_TEXT))]
    if (header := _header(rows, live, used, valued, width)) is None:
        return _commented(rows, live[0], used, valued, width)
    units, first = None, header + 1
    for at in [at for at in live if at > header][:2]:
        if not _is_units(rows[at], valued, used):
            break
        units, first = units or rows[at], at + 1
    while first < len(rows) and is_rule(rows[first]):
        first += 1
    return _heading(rows, header, units, first)._replace(sure=bool(valued) or header == live[0])


def is_plain(header: Row, first: Row, last: Row) -> bool:
    """Tell whether a row of names is followed at once by rows that are all of a kind."""
    if not len(header) == len(first) == len(last) > 1 or is_comment(header, 2):
        return False
    kinds = _kinds(first)
    return _VALUE in kinds and kinds == _kinds(last) and _kinds(header) == _TEXT * len(header)


def _header(
    rows: Sequence[Row], live: list[int], used: list[int], valued: list[int], width: int
) -> int | None:
    """Return the row above the data that names the most columns, and is least like a title."""
    best: int | None = None
    best_rank: tuple[int, ...] = (0,)
    paragraph, passed = 0, False
    for previous, at, following in zip([0, *live], live, [*live[1:], None], strict=False):
        row, kinds = rows[at], _kinds(rows[at]).ljust(width)
        paragraph += at > previous + 1
        typed = {kinds[column] for column in valued}
        named = sum(kinds[column] != _EMPTY for column in used)
        top = at == live[0] or (2 * best_rank[0] <= len(used) and not passed)
        if _VALUE in typed and _TEXT not in typed and not (top and _is_series(row, kinds)):
            # A short row with a number, such as 'Latitude,42', may still be above the header.
            if named == len(used) and at == live[0] and not row[0].rstrip().endswith(":"):
                return None
            headed = best_rank[0] == len(used) or (named == len(used) and best is not None)
            if headed and not row[0].rstrip().endswith(":"):
                break
            passed |= named == len(used)
            continue
        if best is not None and valued and typed <= {_ABSENT, _EMPTY}:
            continue
        if best == at - 1 and best_rank[0] >= len(used) - 1 and _is_units(row, valued, used):
            continue
        named += used[:1] == [0] and kinds[0] == _EMPTY and named == len(used) - 1
        rank = (
            named,
            _VALUE not in typed,
            is_blank(row[width:]),
            paragraph if valued else 0,
            following == at + 1 and _is_units(rows[at + 1], valued, used),
            not (row[0].rstrip().endswith(":") or _is_sentence(row, rows[live[-1]])),
        )
        if rank > best_rank:
            best, best_rank = at, rank
        if not valued and named == len(used):
            break
    return best if 2 * best_rank[0] > len(used) else None


def _is_series(row: Row, kinds: str) -> bool:
    """Tell whether a row heads its columns with years or replicates, as in 'site,2012,2013'."""
    cells = [cell.strip() for cell, kind in zip(row, kinds, strict=False) if kind == _VALUE]
    if not (_TEXT in kinds and len(cells) > 1 and all(c.isdecimal() and len(c) < 5 for c in cells)):
        return False
    series = list(map(int, cells))
    steps = {after - before for before, after in pairwise(series)}
    return steps == {1} or (min(steps) > 0 and series[0] >= 1900 and series[-1] <= 2100)


def _is_sentence(row: Row, data: Row) -> bool:
    """Tell whether a row's delimiters are punctuation: a space follows them, unlike the data's."""
    return all(c.startswith(" ") for c in row[1:] if c) and not any(c[:1] == " " for c in data[1:])


def _is_units(row: Row, valued: list[int], used: list[int]) -> bool:
    """Tell a row of units from a first row of data that has a word in place of a number."""
    kinds = _kinds(row)
    # A ratio's unit is 1, but so is the first day or plot.
    if any(k == _VALUE and (not at or row[at].strip() != "1") for at, k in enumerate(kinds)):
        return False
    if _TEXT not in kinds and _ABSENT in kinds and kinds[0] == _EMPTY:
        return True
    above = [row[at].strip() for at in valued if at < len(row) and kinds[at] == _TEXT]
    keys = [kinds[at : at + 1] for at in used if at not in valued or at == 0]
    if above and keys and _TEXT not in keys:
        return True
    # Beside a label, one letter is as likely a mark such as t for a trace.
    shortest = 2 if used and used[0] not in valued else 1
    return any(len(cell) >= shortest and re.fullmatch(_UNIT, cell) for cell in above)


def is_note(row: Row) -> bool:
    """Tell whether a row is a rule, or a sentence in the first cell such as a source."""
    if len(row) == 1 and is_rule(row):
        return True
    words = row[0].split()
    if len(words) < 2 or not is_blank(row[1:]) or re.search(r"[\t;|]\S", row[0]):
        return False
    if words[0].endswith(":"):
        return True
    # One that ends in a number, other than a year, may be a row that has lost its delimiters.
    if words[-1][-1].isdigit() and not re.search(r"\b(?:19|20)[0-9]{2}\b", words[-1]):
        return False
    numbers = sum(word[-1].isdigit() for word in words)
    return 2 * numbers < len(words) and (len(row) == 1 or len(words) > 3)


def is_rule(row: Row) -> bool:
    """Tell whether a row underlines the header."""
    cells = [cell.strip() for cell in row if cell.strip()]
    return bool(cells) and all(len(cell) > 2 and not cell.strip("-=_+: ") for cell in cells)


def _commented(
    rows: Sequence[Row], first: int, used: list[int], valued: list[int], width: int
) -> Heading | None:
    """Find a header that is written as a comment, as numpy's savetxt does."""
    above = [at for at in range(first) if not is_blank(rows[at])]
    for at in (above[-1:] + above[:1]) if valued else ():
        names = [rows[at][0].lstrip("#%! "), *rows[at][1:]]
        names = names[1:] if not names[0] and len(names) > width else names
        if len(names) == width and all(_kinds(names)[column] == _TEXT for column in used):
            return _heading([names], 0, None, first)._replace(header=at)
    return None


def _heading(rows: Sequence[Row], header: int, units: Row | None, body: int) -> Heading:
    names = [" ".join(name.split()) if "\n" in name else name.strip() for name in rows[header]]
    if names[0].startswith("# "):
        names[0] = names[0][2:].strip()
    while names and not names[-1]:
        if any(len(row) >= len(names) and row[len(names) - 1].strip() for row in rows[body:]):
            break
        names.pop()
    stated = {}
    for name, cell in zip(names, units or (), strict=False):
        unit = re.sub(r"^\((.*)\)$|^\[(.*)\]$", r"\1\2", cell.strip()).strip()
        if unit not in MISSING:
            stated[name] = unit
    return Heading(names, stated, header, body)


def _kinds(row: Row) -> str:
    # Cells that differ only in their digits are of one kind, so most have been seen before.
    shapes = "\0".join(row).translate(_DIGITS).split("\0")
    return "".join(map(_kind, shapes if len(shapes) == len(row) else row))


@lru_cache(maxsize=1024)
def _kind(cell: str) -> str:
    cell = cell.strip()
    if cell in MISSING:
        return _ABSENT if cell else _EMPTY
    if cell.isalpha():
        return _VALUE if cell.lower() in ("inf", "infinity") else _TEXT
    plain = cell.replace(".", "", 1).isdecimal()
    return _VALUE if plain or is_date(cell, True) or is_number(cell) or is_overflow(cell) else _TEXT
