"""STICS's observations (.obs, .sd), daily outputs (mod_s*.sti) and report (mod_rapport.sti)."""

import re
from pathlib import Path

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.simulators.lines import ABOVE_HEADER, TextLines
from pytest_msd.formats.simulators.separated import SeparatedCells
from pytest_msd.formats.simulators.stack import BlockStack
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.table import Array, Table
from pytest_msd.tables.times.parts import build_dates, build_dates_from_day_of_year

# A line that has 'ian', 'mo' and 'jo', or else 'P_usm;wlieu'. Either group is the delimiter.
_HEADER = re.compile(
    r'(?=.*?\b(?:ian[ "]*+([;,\t])|P_usm[ "]*+([;,\t])[ "]*+wlieu\b))'
    r"(?(1)(?=.*?\bmo\b)(?=.*?\bjo\b))",
    re.IGNORECASE,
)
_HEAD = re.compile(ABOVE_HEADER + _HEADER.pattern, _HEADER.flags)
_USM_IN_FILE_NAME = re.compile(r"mod_s(.+)\.sti|(.+)\.(?:obs|sd)", re.IGNORECASE)
_OTHER_PLANT = {"p": "a", "a": "p"}
_CODES = ("-999.99", "-999,99", "-999")


def _is_stics(file: File) -> bool:
    return bool(_HEAD.match(file.head_text[:2000]))


def _open_stics(file: File) -> Table:
    lines = TextLines(file.origin, file.text)
    head = _HEAD.match(lines.text)
    if not head:
        raise InputError(
            f"{file.origin} does not start with 'ian;mo;jo' or 'P_usm;wlieu', as STICS files do. "
            "Remove 'format', or add the header."
        )
    cells = SeparatedCells(lines, head[1] or head[2])
    # The report repeats its header for each simulation, and so do files that were joined.
    first_header = int(lines.ends.searchsorted(head.end()))
    first_name = cells.read_names(first_header)[0] or lines[first_header]
    headers = [line for line in lines.find_lines_holding(first_name) if _HEADER.match(lines[line])]
    is_row = cells.find_filled_lines()
    is_row[headers] = False
    stack = BlockStack(file, lines, cells.group_rows(headers, np.flatnonzero(is_row)), _CODES)
    if ".sti" in file.name:
        stack.require_whole_last_row()
    if "date" not in stack:
        _add_date(stack)
    stack.add_alias("usm", "P_usm")
    usm = _name_usm(file.path)
    if usm:
        stack.add_constant("usm", usm)
    return stack.make_table("stics")


def _name_usm(path: Path) -> str | None:
    """Return the name that a simulation's observations and its output have in common.

    The principal and the associated crop of an intercrop are observed in USMp.obs and USMa.obs, and
    simulated in mod_spUSM.sti and mod_saUSM.sti. Only the files beside an output tell such a
    letter from the start of a name such as 'pea'.
    """
    match = _USM_IN_FILE_NAME.fullmatch(path.name.removesuffix(".gz"))
    if match is None:
        return None
    if match[2]:
        return match[2]
    name = match[1]
    plant, usm = name[0], name[1:]
    if plant not in _OTHER_PLANT or not usm or path.with_name(f"{name}.obs").exists():
        return name
    twin = path.name[: match.start(1)] + _OTHER_PLANT[plant] + path.name[match.start(1) + 1 :]
    if path.with_name(twin).exists() or path.with_name(f"{usm}{plant}.obs").exists():
        return usm + plant
    return name


def _add_date(stack: BlockStack) -> None:
    """Offer the day of each row, or in the report the last day of each simulation."""
    names = {name.lower(): name for name in stack.names}

    def read(part: str) -> Array:
        return stack.read_numbers(names[part])

    if {"ian", "mo", "jo"} <= names.keys():
        stack.set_column("date", lambda: build_dates(read("ian"), read("mo"), read("jo")))
    elif {"ancours", "ifin"} <= names.keys():
        stack.set_column(
            "date", lambda: build_dates_from_day_of_year(read("ancours"), read("ifin"))
        )


FORMAT = FileFormat("stics", _is_stics, _open_stics)
