"""USGS RDB: `#` comments, tabs, and under each header a row of formats such as `5s 15s 20d`."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.simulators.lines import ABOVE_HEADER, Block, Lines
from pytest_msd.formats.simulators.separated import Separated
from pytest_msd.formats.simulators.stack import Stack
from pytest_msd.tables.cells import BadCell, objects, quote_cell
from pytest_msd.tables.column import Column, Conventions
from pytest_msd.tables.files import File, Format
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Array, Labels, Table
from pytest_msd.tables.times import from_parts

_FORMATS = re.compile(r'"?[0-9]+[sdn]"?(?:([\t,;])"?[0-9]+[sdn]"?)++[ \t,;"]*$', re.I | re.M)
_HEAD = re.compile(rf"{ABOVE_HEADER}(.*+)\n{_FORMATS.pattern}", _FORMATS.flags)
_COMMENTS = re.compile(r"(?:#.*+\n?)++")
_SERIES = re.compile(r"[0-9]+_([0-9]{5}(?:_[0-9]{5})?(?:_cd)?)")
_DESCRIBED = re.compile(r"#\s+([0-9]+)\s+([0-9]{5})\s+(?:([0-9]{5})\s+)?(\S.*)")
_FIELD = re.compile(r"#\s+(\w+)\s.* in (cfs|feet)\b")
_UNIT = re.compile(r"\b(?:per|feet|inches|meters|degrees|percent|units)\b")
_CODES = ("Ice", "Eqp", "Ssn", "Dis", "Bkw", "Mnt", "Rat", "Fld", "Tst", "***", "-999999")
"""What stands in place of a value. `Dry` and `ZFl` may mean zero, so users must decide on them."""
_HOURS_BEHIND_UTC = {
    **{"UTC": 0, "GMT": 0, "AST": 4, "EST": 5, "EDT": 4, "CST": 6, "CDT": 5, "MST": 7, "MDT": 6},
    **{"PST": 8, "PDT": 7, "AKST": 9, "AKDT": 8, "HST": 10, "HAST": 10},
}


def _recognise(file: File) -> bool:
    text = file.head_text
    if head := _HEAD.match(text):
        return head[2] == "\t" or "site_no" in head[1]
    # With many sites, the comments alone are longer than the head.
    return bool(_COMMENTS.fullmatch(text)) and "USGS" in text


def _open(file: File) -> Table:
    lines = Lines(file.origin, file.text)
    if not (head := _HEAD.match(lines.text)):
        raise InputError(
            f"{file.origin} has no header above a row of formats such as '5s 15s 20d', as a USGS "
            "RDB file with data has. Download it again, or remove 'format'."
        )
    cells = Separated(lines, head[2])
    filled, lead = cells.filled(), lines.letters[lines.starts]
    digits = ((lead >= ord("0")) & (lead <= ord("9")) | (lead == ord('"')))[1:].nonzero()[0]
    headers = np.array([row for row in digits.tolist() if _FORMATS.match(lines[row + 1])])
    filled[headers] = filled[headers + 1] = False
    blocks = cells.blocks(headers.tolist(), filled.nonzero()[0], may_be_short=True)
    stack = Stack(file, lines, list(map(_with_shared_names, blocks)), _CODES)
    _add_date(stack, file)
    comments = (lines[row] for row in (lead == ord("#")).nonzero()[0].tolist())
    units = {name: unit for line in comments for name, unit in _units(line) if name in stack}
    return stack.table("usgs", units=units)


def _with_shared_names(block: Block) -> Block:
    """Offer `149_00060_00003` as `00060_00003` too, since the first number differs by site."""
    shared = [
        (at, found[1]) for at, found in enumerate(map(_SERIES.fullmatch, block.names)) if found
    ]
    sources = [*range(len(block.names)), *(at for at, _ in shared)]
    names = [*block.names, *(name for _, name in shared)]
    return Block(names, block.rows, lambda column: block.spans(sources[column]))


def _units(comment: str) -> Iterator[tuple[str, str]]:
    if found := _DESCRIBED.match(comment):
        name = "_".join(filter(None, found.group(2, 3)))
        parts = [part.partition(" (")[0].strip() for part in found[4].split(",")[1:]]
        if unit := next(filter(_UNIT.search, reversed(parts)), None):
            yield from ((name, unit), (f"{found[1]}_{name}", unit))
    elif found := _FIELD.match(comment):
        yield found[1], found[2]


def _add_date(stack: Stack, file: File) -> None:
    dated = [name for name in stack.names if name == "datetime" or name.endswith("_dt")]
    for name in dated:
        stack.put(name, partial(_known_days, stack, name))
    if dated and "date" not in stack:
        stack.put("date", partial(_dates, stack, dated[0], file))
        if dated[0] == "datetime" and "tz_cd" in stack:
            stack.put(
                "date", lambda: _instants(_dates(stack, "datetime", file), stack.cells("tz_cd"))
            )
    elif "year_nu" in stack and "date" not in stack:

        def part(name: str) -> Array | int:
            return stack.numbers(name) if name in stack else 1

        stack.put(
            "date", lambda: from_parts(stack.numbers("year_nu"), part("month_nu"), part("day_nu"))
        )


def _known_days(stack: Stack, name: str) -> list[str]:
    """Leave out the date of a historic peak, which has 00 for a month or a day that is unknown."""
    cells = stack.cells(name)
    return ["" if "-00" in cell else cell for cell in cells] if name.endswith("_dt") else cells


def _dates(stack: Stack, name: str, file: File) -> Array:
    quick = stack.parsed(name)
    if isinstance(quick, np.ndarray) and quick.dtype.kind == "M":
        return quick
    cells = _known_days(stack, name)
    conventions = Conventions(file.options.missing, date_format=file.options.date_format)
    values = Column("date", conventions, list).numbers(cells)
    if values.dtype.kind != "M" and (known := ~np.isnan(values)).any():
        row = int(known.argmax())
        raise BadCell(row, f"{quote_cell(cells[row])} is not a date. Correct it.")
    return values.astype("M8[us]", copy=False)


def _instants(times: Array, zones: list[str]) -> Labels:
    """Put clock times in UTC, since one hour of them comes twice each autumn."""
    codes, names = number_values(objects(zones))
    for code, name in enumerate(names):
        if name.strip() not in _HOURS_BEHIND_UTC:
            raise BadCell(
                int(np.argmax(codes == code)),
                f"the time zone {quote_cell(name)} is not known. Use 'datetime', the local time.",
            )
    hours = np.array([_HOURS_BEHIND_UTC[name.strip()] for name in names], "m8[h]")
    return Labels(np.arange(len(times)), times + hours[codes], zoned=True)


FORMAT = Format("usgs", _recognise, _open)
