"""Raven's Hydrographs.csv, read with a row for each subbasin and time step.

The file has a few columns for each gauged subbasin, and stamps a step's flow with the end of the
step. Gauge records stamp the start, so as a plain table it would pair with them one step late.
"""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.simulators import raven_observations
from pytest_msd.formats.text import delimited
from pytest_msd.tables.cells import BadCell, Raw, objects
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.source import ArrayTable, TableTraits
from pytest_msd.tables.table import Array, Labels, Table
from pytest_msd.tables.times.clock import add_clock, read_clock
from pytest_msd.tables.times.timing import Timing, find_usual_gap

_DELIMITER = re.compile(r"[,;\t]")
_HEADING = re.compile(
    # Capitals in brackets are part of the name, unless the whole heading is in capitals.
    r"(?P<name>.+?)(?P<remark> \([a-z. ]+\)| \([A-Z. ]+\)(?= \[M))?"
    r" \[(?:m3/s|M3/S)\](?: \(\d+\))?"
)
_BASIN_IN_STATE = re.compile(r"(?m)^[ \t]*:BasinIndex[ \t]+([0-9]+),[ \t]*(\S+)")
_HEAD_LETTERS = 2000
_ELAPSED_NAMES = ("time", "time [d]")
_PRECIPITATION = "precip [mm/day]"
_NOT_YET = "---"
"""The precipitation of the first row, which is the state before the first step."""


class _RunSteps(NamedTuple):
    """The time steps of a run."""

    rows: Array
    """The position of each in the file's table."""
    starts: Array
    timing: Timing | None


def _is_raven(file: File) -> bool:
    return _is_hydrographs(file) or raven_observations.is_series_file(file)


def _is_hydrographs(file: File) -> bool:
    return any(map(_is_header, file.head_text[:_HEAD_LETTERS].split("\n")))


def _is_header(line: str) -> bool:
    """Tell Raven's names in any order and letter case, as a spreadsheet may have left them."""
    cells = [cell.strip(' "') for cell in _DELIMITER.split(line)]
    names = {cell.lower() for cell in cells}
    if not names >= {"date", "hour", _PRECIPITATION} or names.isdisjoint(_ELAPSED_NAMES):
        return False
    # ReservoirStages.csv has this unit too, but only after a remark.
    return any(match and not match["remark"] for match in map(_HEADING.fullmatch, cells))


def _open_raven(file: File) -> Table:
    if _is_hydrographs(file):
        return _open_hydrographs(file)
    return raven_observations.open_observations(file)


def _open_hydrographs(file: File) -> Table:
    options = file.options
    as_written = ReadOptions(
        missing=(*options.missing, _NOT_YET),
        date_format=options.date_format,
        decimal=options.decimal,
        encoding=options.encoding,
    )
    wide = delimited.FORMAT.open(File(file.path, file.origin, as_written))
    headings = _sort_headings(wide)
    subbasins = list(headings["flow"])
    steps = _find_steps(wide)

    def spread_over_steps(labels: list[str]) -> Labels:
        codes = np.arange(len(subbasins), dtype=np.int32).repeat(len(steps.rows))
        return Labels(codes, objects(labels))

    columns: dict[str, Raw] = {}
    identifiers = _find_identifiers(file, subbasins)
    if identifiers:
        columns["subbasin"] = spread_over_steps(identifiers)
    columns["subbasin_name"] = spread_over_steps(subbasins)
    columns["date"] = np.tile(steps.starts, len(subbasins))
    headings["precip"] = dict.fromkeys(subbasins, wide.require(_PRECIPITATION))
    names = [*columns, *headings]

    def fetch(position: int) -> Raw:
        name = names[position]
        if name in columns:
            return columns[name]
        numbers = wide.read(numbers=list(dict.fromkeys(headings[name].values()))).numbers
        stacked = np.full((len(subbasins), len(steps.rows)), np.nan)
        for index, subbasin in enumerate(subbasins):
            if subbasin in headings[name]:
                stacked[index] = numbers[headings[name][subbasin]][steps.rows]
        return stacked.ravel()

    def place(row: int) -> str:
        index, step = divmod(row, len(steps.rows))
        return f"{wide.place(int(steps.rows[step]))} ({subbasins[index]})"

    traits = TableTraits(
        watched=False,
        units={**dict.fromkeys(headings, "m3/s"), "precip": "mm/day"},
        timings={"date": lambda read: steps.timing},
    )
    size = len(subbasins) * len(steps.rows)
    return ArrayTable(
        file.origin, "raven", names, options, traits, size=size, fetch=fetch, place=place
    )


def _sort_headings(wide: Table) -> dict[str, dict[str, str]]:
    """Return the file's headings by what they hold, such as 'flow (observed)', and by subbasin."""
    headings: dict[str, dict[str, str]] = {"flow": {}}
    for heading in wide.names:
        match = _HEADING.fullmatch(heading)
        if match is None:
            continue
        by_subbasin = headings.setdefault(f"flow{match['remark'] or ''}".lower(), {})
        if match["name"] in by_subbasin:
            raise InputError(
                f"{wide.origin} has two columns for {by_subbasin[match['name']]!r}. Give each "
                "gauged subbasin its own name and one series of observations, and run Raven again."
            )
        by_subbasin[match["name"]] = heading
    if not headings["flow"]:
        raise InputError(f"{wide.origin} has no simulated flow. Check what wrote it.")
    return headings


def _find_steps(wide: Table) -> _RunSteps:
    """Return the rows that stand for a step, and when each of those starts."""
    elapsed = next(name for name in wide.names if name.lower() in _ELAPSED_NAMES)
    date, hour, precipitation = map(wide.require, ("date", "hour", _PRECIPITATION))
    numbers = wide.read(numbers=[elapsed, date, precipitation]).numbers
    try:
        stamps = add_clock(numbers[date], read_clock(wide.text(hour)))
    except BadCell as bad:
        raise bad.explain(wide.place(bad.row), hour, wide.origin) from None
    # A row with no time at all, such as one of dashes, is no step.
    (rows,) = (~np.isnat(stamps) | ~np.isnan(numbers[elapsed])).nonzero()
    if len(rows) and np.isnan(numbers[precipitation][rows[0]]):
        rows = rows[1:]
    step = find_usual_gap(np.unique(stamps[~np.isnat(stamps)]))
    if step is None:
        raise InputError(f"{wide.origin} has no whole time step. Run Raven again.")
    starts = stamps[rows]
    # A run that stamps the starts of its steps has its first one at time 0.
    if numbers[elapsed][rows[0]] != 0:
        starts = starts - np.timedelta64(round(step.seconds), "s")
    return _RunSteps(rows, starts, Timing(step))


def _find_identifiers(file: File, subbasins: list[str]) -> list[str] | None:
    """Return the ID of each subbasin, by which observations know it, or None if one is in doubt.

    A heading has the ID only if the subbasin has no name. The final state of the run has both.
    """
    run = re.split("(?i)hydrographs", file.path.name)[0]
    try:
        state = file.path.with_name(f"{run}solution.rvc").read_text("utf-8", "replace")
    except OSError:
        state = ""
    listed = set(_BASIN_IN_STATE.findall(state))
    counts = Counter(name for _, name in listed)
    known = {name: identifier for identifier, name in listed if counts[name] == 1}
    known |= {name: name.removeprefix("ID=") for name in subbasins if name.startswith("ID=")}
    if not known.keys() >= set(subbasins):
        return None
    return [known[name] for name in subbasins]


FORMAT = FileFormat("raven", _is_raven, _open_raven)
