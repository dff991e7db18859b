"""STICS's observations (.obs, .sd), daily outputs (mod_s*.sti) and report (mod_rapport.sti)."""

import re

from pytest_msd.errors import InputError
from pytest_msd.readers.dates import from_day_of_year, from_parts
from pytest_msd.readers.files import File, Format
from pytest_msd.readers.simulators.lines import Lines
from pytest_msd.readers.simulators.separated import Separated
from pytest_msd.readers.simulators.stack import Stack
from pytest_msd.table import Table

_HEADER = re.compile(r'^[ "]*+(ian|P_usm)[ "]*+([;,\t])[ "]*+(?:mo[ "]*+\2[ "]*+jo|wlieu)\b', re.M)
_TOP = 500
"""The header starts within this many characters, which leaves room for a title."""
_USM = re.compile(r"mod_s(.+)\.sti|(.+)\.(?:obs|sd)", re.I)
_PARTS = ("ian", "mo", "jo")
_CODES = ("-999.99", "-999,99")


def _recognise(file: File) -> bool:
    return bool(_HEADER.search(file.head_text, 0, _TOP))


def _open(file: File) -> Table:
    lines = Lines(file.origin, file.text)
    if not (first := _HEADER.search(lines.text, 0, _TOP)):
        raise InputError(
            f"{file.origin} does not start with 'ian;mo;jo' or 'P_usm;wlieu', as STICS files do. "
            "Remove 'format', or add the header."
        )
    report = first[1] == "P_usm"
    # The report repeats its header for each simulation, and so do files that were joined.
    headers = [row for row in lines.holding(first[1]) if _HEADER.match(lines[row])]
    cells = Separated(lines, first[2])
    filled = cells.filled()
    filled[headers] = False
    stack = Stack(file, lines, cells.blocks(headers, filled.nonzero()[0], False), _CODES)
    if not report and all(name in stack for name in _PARTS):
        stack.put("date", lambda: from_parts(*map(stack.numbers, _PARTS)))
    elif "ancours" in stack and "ifin" in stack:
        stack.put("date", lambda: from_day_of_year(*map(stack.numbers, ("ancours", "ifin"))))
    stack.alias("usm", "P_usm")
    if named := _USM.fullmatch(file.path.name.removesuffix(".gz")):
        stack.put_constant("usm", named[1] or named[2])
    return stack.table("stics")


FORMAT = Format("stics", _recognise, _open)
