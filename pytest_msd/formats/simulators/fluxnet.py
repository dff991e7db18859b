"""FLUXNET and AmeriFlux: CSV whose timestamps are integers, with -9999 for no value."""

import re
from itertools import pairwise

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.simulators.lines import ABOVE_HEADER
from pytest_msd.formats.text.layout import layout_of
from pytest_msd.tables.cells import BadCell
from pytest_msd.tables.column_names import Derived
from pytest_msd.tables.files import File, Format
from pytest_msd.tables.table import Array, Table
from pytest_msd.tables.times import from_parts

_HEAD = re.compile(
    ABOVE_HEADER
    + r'(?P<names>(?>(?P<before>.*?)\bTIMESTAMP(?:_START)?[ "]*+(?P<by>[,;\t])).*+)\n(?P<row>.*)'
)
_STAMP = re.compile(r"(?:19|20)[0-9]{2}(?:[0-9]{2}|[0-9]{4}|[0-9]{8})?(?:\.0)?")
_ROUNDED = re.compile(r"[12][.,][0-9]+E\+11")
_VARIABLE = re.compile(r"\b(?:TIMESTAMP_END|(?:TA|SW_IN|VPD|NEE|GPP|RECO|LE|H|P|FCH4)_[A-Z1-9])")
_STAMPS = ("TIMESTAMP", "TIMESTAMP_START", "TIMESTAMP_END")


def _recognise(file: File) -> bool:
    if not (head := _HEAD.match(file.head_text)):
        return False
    # Loggers have a TIMESTAMP too, so the variables' names must be the networks' own.
    stamp = _first_stamp(head)
    stamped = _STAMP.fullmatch(stamp) or _ROUNDED.fullmatch(stamp)
    return bool(stamped and _VARIABLE.search(head["names"]))


def _first_stamp(head: re.Match[str]) -> str:
    cells = head["row"].split(head["by"])[head["before"].count(head["by"]) :]
    return cells[0].strip(' "') if cells else ""


def _open(file: File) -> Table:
    from pytest_msd.formats.text.streaming import StreamedTable

    if not (head := _HEAD.match(file.head_text)):
        raise InputError(
            f"{file.origin} has no header with TIMESTAMP or TIMESTAMP_START, as "
            "FLUXNET and AmeriFlux files have. Remove 'format', or add the header."
        )
    if _ROUNDED.fullmatch(_first_stamp(head)):
        line = head[0].count("\n") + 1
        raise InputError(
            f"{file.origin}:{line}: a spreadsheet has rounded the timestamps. Use the file as it "
            "was published, or save them as numbers with all 12 digits."
        )
    layout = layout_of(head[0], True, file.origin)
    derived = {name: Derived((name,), _times) for name in _STAMPS if name in layout.names}
    if derived and "date" not in layout.names:
        derived["date"] = next(iter(derived.values()))
    # Nobody types these files, and a flux of -99 is real.
    return StreamedTable(file, layout, "fluxnet", codes=("-9999",), derived=derived, watched=False)


def _times(stamps: Array) -> Array:
    """Read YYYY, YYYYMM, YYYYMMDD or YYYYMMDDHHMM as the moment when that period starts."""
    if stamps.dtype.kind == "M":
        return stamps
    known = ~np.isnan(stamps)
    digits = 4 + 2 * np.searchsorted([1e4, 1e6, 1e8, 1e10], stamps[known][:1].sum())
    odd = known & ~((stamps >= 10.0 ** (digits - 1)) & (stamps < 10.0**digits) & (digits != 10))
    if odd.any():
        raise BadCell(
            odd.argmax(),
            f"{stamps[odd.argmax()]:.14g} is not a timestamp of the same form as the others: "
            "YYYY, YYYYMM, YYYYMMDD or YYYYMMDDHHMM.",
        )
    # Each part is what the next larger one leaves, so that a fraction makes the last part invalid.
    leading = [np.floor(stamps / 10.0**rest) for rest in range(digits - 4, 0, -2)] + [stamps]
    parts = [leading[0], *(own - 100 * above for above, own in pairwise(leading))]
    return from_parts(*parts, *[1] * (3 - len(parts)))


FORMAT = Format("fluxnet", _recognise, _open)
