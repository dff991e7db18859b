"""FLUXNET and AmeriFlux: CSV whose timestamps are integers, with -9999 for no value."""

import re
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.simulators.lines import ABOVE_HEADER
from pytest_msd.formats.text.layout import find_layout
from pytest_msd.tables.cells import BadCell
from pytest_msd.tables.column_names import DerivedColumn
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.period import DAY, MONTH, YEAR, Period
from pytest_msd.tables.table import Array, Table
from pytest_msd.tables.times.parts import build_dates
from pytest_msd.tables.times.timing import Spans, Timing, describe_bounds

_HEAD = re.compile(
    ABOVE_HEADER
    + r'(?P<names>(?>(?P<before>.*?)\bTIMESTAMP(?:_START)?[ "]*+(?P<delimiter>[,;\t])).*+)\n'
    + r"(?P<row>.*)"
)
_STAMP = re.compile(r"(?:19|20)[0-9]{2}(?:[0-9]{2}|[0-9]{4}|[0-9]{8})?(?:\.0)?")
_ROUNDED_STAMP = re.compile(r"[12][.,][0-9]+E\+11")
_VARIABLE = re.compile(r"\b(?:TIMESTAMP_END|(?:TA|SW_IN|VPD|NEE|GPP|RECO|LE|H|P|FCH4)_[A-Z1-9])")
_STAMP_COLUMNS = ("TIMESTAMP", "TIMESTAMP_START", "TIMESTAMP_END")
_STAMP_DIGITS = (4, 6, 8, 12)
_PERIOD_BY_DIGITS = {4: YEAR, 6: MONTH, 8: DAY}


def _is_fluxnet(file: File) -> bool:
    head = _HEAD.match(file.head_text)
    # Loggers have a TIMESTAMP too, so the variables' names must be the networks' own.
    if not head or not _VARIABLE.search(head["names"]):
        return False
    stamp = _find_first_stamp(head)
    return bool(_STAMP.fullmatch(stamp) or _ROUNDED_STAMP.fullmatch(stamp))


def _split_first_row(head: re.Match[str]) -> list[str]:
    return [cell.strip(' "\r') for cell in head["row"].split(head["delimiter"])]


def _find_first_stamp(head: re.Match[str]) -> str:
    cells = _split_first_row(head)
    column = head["before"].count(head["delimiter"])
    return cells[column] if column < len(cells) else ""


def _open_fluxnet(file: File) -> Table:
    from pytest_msd.formats.text.streaming import StreamedTable

    head = _HEAD.match(file.head_text)
    if not head:
        raise InputError(
            f"{file.origin} has no header with TIMESTAMP or TIMESTAMP_START, as "
            "FLUXNET and AmeriFlux files have. Remove 'format', or add the header."
        )
    if _ROUNDED_STAMP.fullmatch(_find_first_stamp(head)):
        line = head[0].count("\n") + 1
        raise InputError(
            f"{file.origin}:{line}: a spreadsheet has rounded the timestamps. Use the file as it "
            "was published, or save them as numbers with all 12 digits."
        )
    layout = find_layout(head[0], is_whole=True, origin=file.origin)
    stamped = [name for name in _STAMP_COLUMNS if name in layout.names]
    derived = {name: DerivedColumn((name,), _decode_stamps) for name in stamped}
    if stamped and "date" not in layout.names:
        derived["date"] = derived[stamped[0]]
    # Nobody types these files, and a flux of -99 is real.
    traits = layout.traits._replace(plain=False, watched=False, codes=("-9999",), derived=derived)
    first_row = dict(zip(layout.names, _split_first_row(head), strict=False))
    timings = {
        name: partial(_read_timing, first_row, column.sources[0])
        for name, column in derived.items()
    }
    traits = traits._replace(timings=timings)
    return StreamedTable(file, layout, "fluxnet", traits)


def _read_timing(
    first_row: Mapping[str, str], stamp_column: str, read: Callable[[str], Array]
) -> Timing | None:
    """Say what a column of stamps stands for, from their digits or from the two ends."""
    stamp = first_row.get(stamp_column, "")
    if not _STAMP.fullmatch(stamp):
        return None
    period = _PERIOD_BY_DIGITS.get(len(stamp.removesuffix(".0")))
    if stamp_column == "TIMESTAMP" or not {"TIMESTAMP_START", "TIMESTAMP_END"} <= first_row.keys():
        return Timing(period) if period else None
    if period is None:
        return _time_by_first_row(first_row, stamp_column)

    starts, ends = read("TIMESTAMP_START"), read("TIMESTAMP_END")
    if starts.dtype.kind != "M" or ends.dtype.kind != "M":
        return None
    is_known = starts <= ends
    if not is_known.any():
        return None
    starts, ends = starts[is_known], ends[is_known]
    times = ends if stamp_column == "TIMESTAMP_END" else starts
    # A week is written with its last day, unless that is the start of another.
    if not (ends[0] > starts[0] and ends[0] in starts):
        ends = Timing(period).find_spans(ends).ends
    return describe_bounds(times, Spans(starts, ends))


def _time_by_first_row(first_row: Mapping[str, str], stamp_column: str) -> Timing | None:
    """Take the length of the hours or half hours from one row, since all of a file's are alike."""
    cells = [first_row["TIMESTAMP_START"], first_row["TIMESTAMP_END"]]
    try:
        start, end = _decode_stamps(np.array(cells, np.float64))
    except (BadCell, ValueError):
        return None
    if end <= start:
        return None
    period = Period(seconds=float((end - start) / np.timedelta64(1, "s")))
    return Timing(period, "end" if stamp_column == "TIMESTAMP_END" else "start")


def _decode_stamps(stamps: Array) -> Array:
    """Read YYYY, YYYYMM, YYYYMMDD or YYYYMMDDHHMM as the moment when that period starts."""
    if stamps.dtype.kind == "M":
        return stamps
    is_known = ~np.isnan(stamps)
    first = stamps[is_known.argmax()] if is_known.any() else 0
    digits = next((count for count in _STAMP_DIGITS if first < 10**count), _STAMP_DIGITS[-1])
    is_odd = is_known & ((stamps < 10.0 ** (digits - 1)) | (stamps >= 10.0**digits))
    if is_odd.any():
        row = is_odd.argmax()
        raise BadCell(
            row,
            f"{stamps[row]:.14g} is not a timestamp of the same form as the others: "
            "YYYY, YYYYMM, YYYYMMDD or YYYYMMDDHHMM.",
        )
    # Two digits come off the end at a time. A fraction stays in the last part, and spoils it.
    year = stamps
    later_parts: list[Array] = []
    for _ in range((digits - 4) // 2):
        rest = np.floor(year / 100)
        later_parts.insert(0, year - 100 * rest)
        year = rest
    while len(later_parts) < 2:
        later_parts.append(np.ones(len(stamps)))  # The first month, or the first day.
    return build_dates(year, *later_parts)


FORMAT = FileFormat("fluxnet", _is_fluxnet, _open_fluxnet)
