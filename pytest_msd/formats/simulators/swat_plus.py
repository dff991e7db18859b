"""SWAT+'s output, such as channel_sd_day.txt: a title, names, units and rows, as text or as CSV."""

import re

from pytest_msd.errors import InputError
from pytest_msd.formats.text.layout import find_layout
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.period import MONTH, YEAR
from pytest_msd.tables.table import Table
from pytest_msd.tables.times.timing import Timing

_HEAD = re.compile(r"(?:.*\n)?.*\bSWAT\+.*\n(?:.*\n){0,2}?(?=[ \t]*jday[ ,]+mon[ ,]+day[ ,]+yr\b)")
_ROW = re.compile(r"\n[ \t]*[0-9]")
_STEP_IN_NAME = re.compile(r".*_(mon|yr)\.(?:txt|csv)")
_PERIODS = {"mon": MONTH, "yr": YEAR}


def _is_swat_plus(file: File) -> bool:
    return bool(_HEAD.match(file.head_text[:2000]))


def _open_swat_plus(file: File) -> Table:
    from pytest_msd.formats.text.streaming import StreamedTable

    head = _HEAD.match(file.head_text)
    if not head:
        raise InputError(
            f"{file.origin} has no title with 'SWAT+' above 'jday mon day yr', as SWAT+'s output "
            "has. Remove 'format', or add the header."
        )
    table = file.head_text[head.end() :]
    if not _ROW.search(table):
        raise InputError(f"{file.origin} has a header but no rows. Check what wrote it.")
    is_whole = file.data is not None and len(file.head_text) == len(file.text)
    options = file.options._replace(skip=head[0].count("\n"))
    layout = find_layout(table, is_whole, file.origin, options)
    traits = layout.traits
    step = _STEP_IN_NAME.fullmatch(file.name)
    if step:
        # A month or a year is written with its last day.
        timing = Timing(_PERIODS[step[1]], "end", closes_days=True)
        traits = traits._replace(timings={"date": lambda read: timing})
    return StreamedTable(file, layout, "swatplus", traits)


FORMAT = FileFormat("swatplus", _is_swat_plus, _open_swat_plus)
