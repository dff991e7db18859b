"""STICS's observations (.obs, .sd), daily outputs (mod_s*.sti) and report (mod_rapport.sti)."""

import re
from collections.abc import Callable
from functools import partial

from pytest_msd.errors import InputError
from pytest_msd.formats.simulators.lines import ABOVE_HEADER, Lines
from pytest_msd.formats.simulators.separated import Separated
from pytest_msd.formats.simulators.stack import Stack
from pytest_msd.tables.files import File, Format
from pytest_msd.tables.table import Array, Table
from pytest_msd.tables.times import from_day_of_year, from_parts

_HEADER = re.compile(
    r'(?=.*?\b(?:ian[ "]*+([;,\t])|P_usm[ "]*+([;,\t])[ "]*+wlieu\b))'
    r"(?(1)(?=.*?\bmo\b)(?=.*?\bjo\b))",
    re.I,
)
_HEAD = re.compile(ABOVE_HEADER + _HEADER.pattern, _HEADER.flags)
_USM = re.compile(r"mod_s(.+)\.sti|(.+)\.(?:obs|sd)", re.I)
_DATES: dict[tuple[str, ...], Callable[..., Array]] = {
    ("ian", "mo", "jo"): from_parts,
    ("ancours", "ifin"): from_day_of_year,
}
_CODES = ("-999.99", "-999,99", "-999")


def _recognise(file: File) -> bool:
    return bool(_HEAD.match(file.head_text[:2000]))


def _open(file: File) -> Table:
    lines = Lines(file.origin, file.text)
    if not (head := _HEAD.match(lines.text)):
        raise InputError(
            f"{file.origin} does not start with 'ian;mo;jo' or 'P_usm;wlieu', as STICS files do. "
            "Remove 'format', or add the header."
        )
    first = int(lines.ends.searchsorted(head.end()))
    cells = Separated(lines, head[1] or head[2])
    # The report repeats its header for each simulation, and so do files that were joined.
    alike = lines.holding(cells.names(first)[0] or lines[first])
    headers = [row for row in alike if _HEADER.match(lines[row])]
    filled = cells.filled()
    filled[headers] = False
    stack = Stack(file, lines, cells.blocks(headers, filled.nonzero()[0], False), _CODES)
    if ".sti" in file.name:
        stack.require_whole()
    own = {name.lower(): name for name in stack.names}
    for parts, build in _DATES.items():
        if "date" not in stack and all(part in own for part in parts):
            stack.put("date", partial(_date, stack, build, [own[part] for part in parts]))
    stack.alias("usm", "P_usm")
    if named := _USM.fullmatch(file.path.name.removesuffix(".gz")):
        stack.put_constant("usm", named[1] or named[2])
    return stack.table("stics")


def _date(stack: Stack, build: Callable[..., Array], parts: list[str]) -> Array:
    return build(*map(stack.numbers, parts))


FORMAT = Format("stics", _recognise, _open)
