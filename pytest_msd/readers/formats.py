"""The table of formats, and the choice among them."""

import re
from functools import cache
from importlib import import_module

from pytest_msd.errors import InputError, suggestion
from pytest_msd.readers.files import File, Format
from pytest_msd.table import Table

BINARY_FORMATS = {
    "parquet": "general.parquet",
    "netcdf": "netcdf",
    "workbook": "general.workbook",
    "apsimx": "simulators.apsim_next",
    "sqlite": "general.sqlite",
}
"""Each format's module. The first that recognises a file reads it, so the particular is first."""
TEXT_FORMATS = {
    "dssat": ("simulators.dssat", ("@", "*")),
    "apsim": ("simulators.apsim", ("apsimversion", "\n(", "  (", ") (", ")\t(", "),(")),
    "stics": ("simulators.stics", ("ian", "p_usm")),
    "usgs": ("simulators.usgs", ("usgs", "site_no", "s\t", "d\t", "n\t")),
    "fluxnet": ("simulators.fluxnet", ("timestamp",)),
    "json": ("general.json_records", ("{", "[")),
    "csv": ("text.delimited", ("",)),
}
"""A module is not even imported for a text whose top, in lower case, has none of its clues."""

_OTHER_NAMES = {
    **dict.fromkeys(("tsv", "txt", "text", "delimited"), "csv"),
    **dict.fromkeys(("excel", "xlsx", "xls", "ods"), "workbook"),
    "jsonl": "json",
}
_PROMISED = {
    ".parquet": "parquet",
    ".xlsx": "workbook",
    ".ods": "workbook",
    ".sqlite": "sqlite",
    ".json": "json",
    ".nc": "netcdf",
}
