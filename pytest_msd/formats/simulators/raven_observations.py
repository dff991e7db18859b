"""The observations in Raven's .rvt files: blocks that give a start, a step and a list of values."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.tables.cells import Raw, quote_cell
from pytest_msd.tables.files import CompanionFileError, File
from pytest_msd.tables.numbers import parse_number
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.period import Period
from pytest_msd.tables.source import ArrayTable, TableTraits
from pytest_msd.tables.table import Array, Table
from pytest_msd.tables.times.timing import Timing
from pytest_msd.text import printable

_COMMAND = re.compile(
    r"(?m)^[ \t]*:(?:Observation(?:Data|Weights)|Irregular(?:Observations|Weights)|Gauge"
    r"|RedirectToFile)\s"
)
_ANY_COMMAND = re.compile(r"(?m)^[ \t]*:[A-Z]")
_WORD = re.compile(r"[^\s,]+")
_REGULAR, _IRREGULAR = ":ObservationData", ":IrregularObservations"
_REGULAR_WEIGHTS, _IRREGULAR_WEIGHTS = ":ObservationWeights", ":IrregularWeights"
_BLOCKS = (_REGULAR, _IRREGULAR, _REGULAR_WEIGHTS, _IRREGULAR_WEIGHTS)
_BLOCK_START = re.compile(rf"(?m)^[ \t]*(?:{'|'.join(_BLOCKS)})\s")
_REDIRECT = re.compile(r"(?m)^[ \t]*:RedirectToFile[ \t]+([^#\n\0]+)")
_OF_SUBBASINS = ("HYDROGRAPH", "RESERVOIR_", "STREAM_", "WATER_LEVEL", "LAKE_AREA")
"""How the types start that are observed at a subbasin. The others are observed in an HRU."""
_NO_VALUE = "-1.2345"
_LAST_TIME = datetime(9999, 1, 1)


class _NumberedLine(NamedTuple):
    number: int
    words: list[str]


class _Series(NamedTuple):
    """One block of observations, or of their weights."""

    origin: str
    holds_weights: bool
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


class ObservationTable(ArrayTable):
    """A row for each observation, and a column for each type."""

    def __init__(self, origin: str, options: ReadOptions, blocks: list[_Series]) -> None:
        self._blocks = blocks
        self._read_options = options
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
            timings={"date": lambda read: _find_timing(blocks, origin)},
        )
        super().__init__(
            origin,
            "raven",
            names,
            options,
            traits,
            size=len(lines),
            fetch=fetch,
            place=lambda row: f"{origin}:{lines[row]}",
        )

    def apply_weights(self, weights: Sequence[_Series]) -> "ObservationTable":
        """Return the table with no value where a weight is 0, since Raven does not score those."""
        blocks = list(self._blocks)
        is_changed = False
        for position, series in enumerate(self._blocks):
            for each in weights:
                if (each.variable, each.identifier) == (series.variable, series.identifier):
                    blocks[position] = _blank_unweighted(blocks[position], each)
                    is_changed = True
        if not is_changed:
            return self
        table = ObservationTable(self.origin, self._read_options, blocks)
        table.linked_files = self.linked_files
        return table


def open_observations(file: File) -> Table:
    """Return the observations of a file, less those to which it gives no weight."""
    blocks = list(_read_blocks(file))
    observations = [series for series in blocks if not series.holds_weights]
    weights = [series for series in blocks if series.holds_weights]
    if not observations:
        raise CompanionFileError(
            f"{file.origin} has no block {_REGULAR} or {_IRREGULAR}, nor the header of Raven's "
            "Hydrographs.csv. Name the files that hold the observations, with a pattern such as "
            '"obs/*.rvt": a :RedirectToFile is not followed.',
            amend=partial(_weigh_table, weights) if weights else None,
        )
    table = ObservationTable(file.origin, file.options, observations)
    table.linked_files = {
        path: (
            f"{file.origin} has a :RedirectToFile, which is not followed, to the observations or "
            f"weights in {printable(path.name)}. Name both files with a pattern, such as "
            '"**/*.rvt".'
        )
        for path in _find_redirected_series(file)
    }
    return table.apply_weights(weights)


def _weigh_table(weights: Sequence[_Series], table: Table) -> Table:
    return table.apply_weights(weights) if isinstance(table, ObservationTable) else table


def _blank_unweighted(series: _Series, weights: _Series) -> _Series:
    """Empty the cells at the times whose weight is 0 or missing. All others must weigh the same."""
    values = {cell: parse_number(cell, ".") for cell in dict.fromkeys(weights.cells)}
    unweighted = {cell for cell, value in values.items() if value == 0 or cell == _NO_VALUE}
    others = [cell for cell in values if cell not in unweighted]
    for cell in others:
        if values[cell] is None or values[cell] != values[others[0]]:
            raise InputError(
                f"{weights.origin}:{weights.lines[weights.cells.index(cell)]}: the weight "
                f"{quote_cell(cell)} cannot be applied, since an observation counts either in full "
                "or not at all. Make the weights 0 and 1, or keep them in a file that the case "
                "does not name."
            )
    is_unweighted = np.array([cell in unweighted for cell in weights.cells], bool)
    is_blanked = np.isin(series.times, weights.times[is_unweighted])
    cells = zip(series.cells, is_blanked.tolist(), strict=True)
    return series._replace(cells=[_NO_VALUE if is_blank else cell for cell, is_blank in cells])


def _find_redirected_series(file: File) -> list[Path]:
    """Return the files with observations or weights that a file redirects to, even by others."""
    found = []
    seen = {file.path.resolve()}
    waiting = _REDIRECT.findall(file.text) if ":RedirectToFile" in file.text else []
    while waiting:
        path = (file.path.parent / waiting.pop(0).strip().replace("\\", "/")).resolve()
        if path in seen or not path.is_file():
            continue
        seen.add(path)
        text = File(path, printable(str(path)), file.options).text
        waiting += _REDIRECT.findall(text)
        if _BLOCK_START.search(text):
            found.append(path)
    return found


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
        if command.words[0] not in _BLOCKS:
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
    is_regular = words[0] in (_REGULAR, _REGULAR_WEIGHTS)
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
    holds_weights = words[0] in (_REGULAR_WEIGHTS, _IRREGULAR_WEIGHTS)
    return _Series(
        origin, holds_weights, variable, place_column, words[2], step, times, cells, lines
    )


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
