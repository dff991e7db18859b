"""The observations in Raven's .rvt files: blocks that give a start, a step and a list of values."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.tables.cells import Raw, quote_cell
from pytest_msd.tables.files import CompanionFileError, File
from pytest_msd.tables.period import Period
from pytest_msd.tables.source import ArrayTable, TableTraits
from pytest_msd.tables.table import Array, Table
from pytest_msd.tables.times.timing import Timing

_COMMAND = re.compile(
    r"(?m)^[ \t]*:(?:Observation(?:Data|Weights)|Irregular(?:Observations|Weights)|Gauge"
    r"|RedirectToFile)\s"
)
_ANY_COMMAND = re.compile(r"(?m)^[ \t]*:[A-Z]")
_WORD = re.compile(r"[^\s,]+")
_REGULAR, _IRREGULAR = ":ObservationData", ":IrregularObservations"
_OF_SUBBASINS = ("HYDROGRAPH", "RESERVOIR_", "STREAM_", "WATER_LEVEL", "LAKE_AREA")
"""How the types start that are observed at a subbasin. The others are observed in an HRU."""
_NO_VALUE = "-1.2345"
_LAST_TIME = datetime(9999, 1, 1)


class _NumberedLine(NamedTuple):
    number: int
    words: list[str]


class _Series(NamedTuple):
    """One block of observations."""

    variable: str
    place_column: str
    """What the identifier is of: 'subbasin' or 'HRU'."""
    identifier: str
    step: Period | None
    times: Array
    cells: list[str]
    lines: list[int]
    """The line of each cell."""


def is_series_file(file: File) -> bool:
    """Tell whether a file has the commands of a .rvt file."""
    command = _ANY_COMMAND if file.name.endswith(".rvt") else _COMMAND
    return bool(command.search(file.head_text))


def open_observations(file: File) -> Table:
    """Return a table with a row for each observation, and a column for each type."""
    blocks = list(_read_blocks(file))
    if not blocks:
        raise CompanionFileError(
            f"{file.origin} has no block {_REGULAR} or {_IRREGULAR}, nor the header of Raven's "
            "Hydrographs.csv. Name the files that hold the observations, with a pattern such as "
            '"obs/*.rvt": a :RedirectToFile is not followed.'
        )
    places = list(dict.fromkeys(series.place_column for series in blocks))
    variables = list(dict.fromkeys(series.variable for series in blocks))
    names = [*places, "date", *variables]
    lines = [line for series in blocks for line in series.lines]

    def fetch(position: int) -> Raw:
        if names[position] == "date":
            return np.concatenate([series.times for series in blocks])
        return [cell for series in blocks for cell in _list_cells(series, names[position])]

    traits = TableTraits(
        codes=(_NO_VALUE,),
        units={"flow": "m3/s"} if "flow" in variables else {},
        timings={"date": lambda read: _find_timing(blocks, file.origin)},
    )
    return ArrayTable(
        file.origin,
        "raven",
        names,
        file.options,
        traits,
        size=len(lines),
        fetch=fetch,
        place=lambda row: f"{file.origin}:{lines[row]}",
    )


def _list_cells(series: _Series, column: str) -> list[str]:
    if column == series.variable:
        return series.cells
    label = series.identifier if column == series.place_column else ""
    return [label] * len(series.cells)


def _find_timing(blocks: list[_Series], origin: str) -> Timing | None:
    steps = list(dict.fromkeys(series.step for series in blocks if series.step))
    if len(steps) > 1:
        raise InputError(
            f"{origin} has a series with steps of {steps[0].describe()}, and one with steps of "
            f"{steps[1].describe()}. Give each step its own file and case."
        )
    return Timing(steps[0]) if steps else None


def _split_lines(text: str) -> Iterator[_NumberedLine]:
    """Yield the lines that hold more than a comment."""
    for number, line in enumerate(text.split("\n"), 1):
        words = _WORD.findall(line.partition("#")[0])
        if words and words[0] != "*":
            yield _NumberedLine(number, words)


def _read_blocks(file: File) -> Iterator[_Series]:
    lines = _split_lines(file.text)
    for command in lines:
        if command.words[0] in (":EndObservationData", ":EndIrregularObservations"):
            raise InputError(
                f"{file.origin}:{command.number}: {command.words[0]} ends no block. Restore the "
                f"line {_REGULAR} or {_IRREGULAR} above the values, or correct its spelling."
            )
        if command.words[0] not in (_REGULAR, _IRREGULAR):
            continue
        body = []
        for line in lines:
            if line.words[0].startswith(":End"):
                break
            body.append(line)
        else:
            raise InputError(
                f"{file.origin}:{command.number}: {command.words[0]} has no :End line. "
                "If the file is cut short, copy it again."
            )
        yield _parse_series(command, body, file.origin)


def _parse_series(command: _NumberedLine, body: list[_NumberedLine], origin: str) -> _Series:
    words = command.words
    is_regular = words[0] == _REGULAR
    if len(words) < (3 if is_regular else 4) or not body:
        raise InputError(
            f"{origin}:{command.number}: {words[0]} lacks its type, its ID or its values. "
            "Write it as Raven's manual says."
        )
    if is_regular:
        start, step, stated_count = _parse_schedule(body[0], origin)
        cells = [word for line in body[1:] for word in line.words]
        lines = [line.number for line in body[1:] for _ in line.words]
        length = np.timedelta64(int(step.seconds), "s")
        times = np.datetime64(start, "us") + length * np.arange(len(cells))
    else:
        step, stated_count = None, words[3]
        times = np.array([_parse_sample_time(line, origin) for line in body], "M8[us]")
        cells = [line.words[2] for line in body]
        lines = [line.number for line in body]
    # With no dates beside them, a lost value would move all those below it.
    if stated_count != str(len(cells)):
        raise InputError(
            f"{origin}:{command.number}: the block has {plural(len(cells), 'value')}, but says "
            f"that it has {quote_cell(stated_count)}. Restore what is lost, or correct the count."
        )
    variable = "flow" if words[1] == "HYDROGRAPH" else words[1]
    if variable == "STREAM_CONCENTRATION" and is_regular and len(words) > 3:
        variable = words[3]
    place_column = "subbasin" if words[1].startswith(_OF_SUBBASINS) else "HRU"
    return _Series(variable, place_column, words[2], step, times, cells, lines)


def _parse_schedule(line: _NumberedLine, origin: str) -> tuple[datetime, Period, str]:
    """Return the start, the step and the count of a line such as '2002-10-01 00:00:00 1.0 365'."""
    try:
        day, clock, interval, count = line.words[:4]
        start = _parse_time(day, clock)
        step = _parse_clock(interval) if ":" in interval else timedelta(days=float(interval))
        # An hour may be written as 0.041667 days.
        seconds = round(step.total_seconds())
        if seconds > 0 and start + step * int(count) < _LAST_TIME:
            return start, Period(seconds=seconds), count
    except (ValueError, OverflowError):
        pass
    raise InputError(
        f"{origin}:{line.number}: {quote_cell(' '.join(line.words))} is not a start, a step and a "
        "count. Write them as in '2002-10-01 00:00:00 1.0 365'."
    )


def _parse_sample_time(line: _NumberedLine, origin: str) -> datetime:
    try:
        day, clock, _ = line.words
        return _parse_time(day, clock)
    except (ValueError, OverflowError):
        raise InputError(
            f"{origin}:{line.number}: {quote_cell(' '.join(line.words))} is not a time and a "
            "value. Write them as in '2002-10-01 00:00:00 3.07'."
        ) from None


def _parse_time(day: str, clock: str) -> datetime:
    return datetime.strptime(day.replace("/", "-"), "%Y-%m-%d") + _parse_clock(clock)


def _parse_clock(clock: str) -> timedelta:
    hours, minutes, seconds = clock.split(":")
    return timedelta(hours=int(hours), minutes=int(minutes), seconds=float(seconds))
