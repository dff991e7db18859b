"""The table of formats, and the choice among them."""

import codecs

from pytest_msd.errors import InputError, suggestion
from pytest_msd.readers import delimited, sqlite
from pytest_msd.readers.files import File, Format
from pytest_msd.table import Table

FORMATS: tuple[Format, ...] = (
    sqlite.FORMAT,
    delimited.FORMAT,
)
"""The first that recognises a file reads it, so the particular comes before the general."""


def open_file(file: File) -> Table:
    """Open a file in the format that its options name, or else the one that it appears to have."""
    return next(known for known in FORMATS if known.recognise(file)).open(file)
