"""Delimited text."""

import csv

from pytest_msd.readers.files import File, Format
from pytest_msd.readers.tables import CellTable


def _open(file: File) -> CellTable:
    names, *rows = csv.reader(file.text.splitlines())
    return CellTable(
        file.origin, "csv", names, file.options, rows, range(2, 2 + len(rows)), plain=True
    )


FORMAT = Format("csv", lambda file: True, _open)
