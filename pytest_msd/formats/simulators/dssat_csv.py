"""The outputs that DSSAT writes as CSV, such as plantgro.csv, summary.csv and evaluate.csv."""

import re

import numpy as np

from pytest_msd.formats.simulators.lines import ABOVE_HEADER, RowBlock, TextLines
from pytest_msd.formats.simulators.separated import SeparatedCells

# The first three names of each kind of output. The group is the delimiter.
_HEADER = re.compile(
    r'[ "]*+RUN(?:NO)?[ "]*+([,;\t])[ "]*+'
    r'(?:EXP[ "]*+\1[ "]*+TR(?:TNUM)?|EXCODE[ "]*+\1[ "]*+(?:CG|TRNO)|TRNO[ "]*+\1[ "]*+R#)[ "]*+\1'
)
_HEAD = re.compile(ABOVE_HEADER + _HEADER.pattern)
_LONGEST_HEAD = 2000


def is_csv_output(text: str) -> bool:
    """Tell whether a file's text starts as DSSAT's CSV outputs do."""
    return bool(_HEAD.match(text[:_LONGEST_HEAD]))


def find_csv_blocks(lines: TextLines) -> list[RowBlock]:
    """Return the rows of such a file by their header, which files that were joined repeat."""
    head = _HEAD.match(lines.text[:_LONGEST_HEAD])
    assert head is not None
    cells = SeparatedCells(lines, head[1])
    headers = [line for line in lines.find_lines_holding("RUN") if _HEADER.match(lines[line])]
    is_row = cells.find_filled_lines()
    is_row[headers] = False
    # The header names the soil layers of the first run, and a later one may have fewer.
    return cells.group_rows(headers, np.flatnonzero(is_row), may_end_early=True)
