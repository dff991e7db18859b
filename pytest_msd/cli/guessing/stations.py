"""The part of an output that the measurements are about: some variables, or the stations' cells."""

import math
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pytest_msd.cases.sources import parse_source
from pytest_msd.cli.guessing.guessed_case import GuessedCase
from pytest_msd.cli.guessing.input_file import InputFile
from pytest_msd.cli.source_flags import advise_flags, ask_user
from pytest_msd.config import parse_case
from pytest_msd.formats import open_table
from pytest_msd.pairing.matching import Matcher
from pytest_msd.pairing.points import Points
from pytest_msd.pairing.sphere import Places
from pytest_msd.pairing.stations import Coordinates, find_coordinates, require_coordinates
from pytest_msd.sources import open_measured, open_simulated
from pytest_msd.spelling import find_name
from pytest_msd.tables.globs import JoinedTable
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.roles import (
    has_role,
    is_key_name,
    strip_measured_mark,
    strip_simulated_mark,
)
from pytest_msd.tables.table import Table

if TYPE_CHECKING:
    from pytest_msd.grids.table import GridTable

_MOST_CELLS_MATCHED = 2_000_000
_MOST_CELLS_ALONG_A_SIDE = 300
"""A piece of this size shows how large the cells of a map are."""


class OutputPart(NamedTuple):
    """The table from which the rest of a case is guessed, and the keys that name its stations."""

    table: Table
    station_keys: list[str]


def open_output_part(guess: GuessedCase, options: Namespace, measured: InputFile) -> OutputPart:
    """Open the output, and add `nearest` to the case if the measurements lie between its cells."""
    source = parse_source(guess.mapping["simulated"])
    with advise_flags("simulated"):
        table = open_table(source.path, ReadOptions.of(source))
    grid = _find_grid(table)
    variables = _list_likely_variables(
        options, measured, table.names if grid is None else _list_data(grid)
    )
    within = options.nearest
    if grid is not None:
        is_whole_output = grid is table
        grid = _narrow_grid(grid, list(variables.values()), measured)
        table = grid if is_whole_output else table
        try:
            within = within or _propose_reach(measured, grid)
        finally:
            grid.release()
    if not within:
        return OutputPart(table, [])

    guess.mapping["nearest"] = {"within": within}
    if not options.nearest:
        guess.assumed.append(
            f"Each station takes the nearest cell that has values, within {within}."
        )
    if not variables:
        raise ask_user(
            f"no column of {measured.origin} has the name of a variable of {table.origin}. Pair "
            "them:",
            "  --variables MEASURED=SIMULATED",
        )
    return _open_at_stations(guess, options, measured, table, variables)


def lists_stations(grid: "GridTable") -> bool:
    """Tell whether a grid's latitudes and longitudes are one list of places, and not a map."""
    coordinates = find_coordinates(grid)
    if coordinates is None:
        return False
    lat, lon = (grid.fields[name].dims for name in coordinates)
    return lat == lon and len(lat) == 1


def round_up(value: float) -> float:
    """Return a positive number rounded up to two significant digits."""
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{math.ceil(value / step - 1e-9) * step:.2g}")


def _find_grid(table: Table) -> "GridTable | None":
    """Return a NetCDF file, or the first that a pattern matches."""
    if table.format != "netcdf":
        return None
    from pytest_msd.grids.table import GridTable

    if isinstance(table, JoinedTable):
        table = table.open_member(next(iter(table.members)))
    return table if isinstance(table, GridTable) else None


def _list_data(grid: "GridTable") -> list[str]:
    return [name for name in grid.fields if name not in grid.coordinates and not grid.is_bare(name)]


def _list_likely_variables(
    options: Namespace, measured: InputFile, output_names: Sequence[str]
) -> dict[str, str]:
    """Return the output's name for each measured column that is named, or shared and no key."""
    if options.variables:
        pairs = [text.partition("=") for text in options.variables]
        return {name.split(",")[0]: output_name or name for name, _, output_name in pairs}
    coordinates = find_coordinates(measured.table) or ()
    variables = {}
    for name in measured.select_columns(("whole", "float"), measured.names):
        is_key = is_key_name(name) or has_role(name, "depth", "site") or name in coordinates
        output_name = find_name(name, output_names) or _find_same_quantity(name, output_names)
        if output_name and not is_key:
            variables[name] = output_name
    return variables


def _find_same_quantity(name: str, output_names: Sequence[str]) -> str | None:
    """Return the only output whose name is the same but for units and marks such as 'obs'."""
    quantity = strip_measured_mark(name)
    alike = [other for other in output_names if strip_simulated_mark(other) == quantity]
    return alike[0] if len(alike) == 1 else None


def _narrow_grid(grid: "GridTable", names: list[str], measured: InputFile) -> "GridTable":
    """Leave out the dimensions, such as a lake's layers, that no measured variable has."""
    narrowed = grid.over(names)
    for name in set(grid.names) - set(narrowed.names):
        if grid.fields[name].kind == "M" or (
            name in grid.coordinates and measured.table.find(name)
        ):
            return grid
    return narrowed


def _propose_reach(measured: InputFile, grid: "GridTable") -> str | None:
    """Return about one cell's diagonal, unless there is no map or the stations are its cells."""
    ours, theirs = find_coordinates(measured.table), find_coordinates(grid)
    if ours is None or theirs is None or all(grid.fields[name].size == 1 for name in theirs):
        return None
    if lists_stations(grid) and any(has_role(name, "site") for name in grid.names):
        return None
    if _are_on_cells(measured, ours, grid, theirs):
        return None
    if lists_stations(grid):
        raise ask_user(
            f"the places of {measured.origin} are not those of {grid.origin}. Say how far from "
            "each its nearest cell may be:",
            "  --nearest 30km",
        )
    return f"{round_up(_measure_diagonal(grid, theirs)):g}km"


def _are_on_cells(
    measured: InputFile, ours: Coordinates, grid: "GridTable", theirs: Coordinates
) -> bool:
    for name, output_name in zip(ours, theirs, strict=True):
        if grid.fields[output_name].size > _MOST_CELLS_MATCHED:
            return False
        labels = measured.read_labels(name)
        cells = grid.labels(output_name)
        if not len(labels.values):
            return False
        matched = Matcher(name, labels).codes(
            cells._replace(codes=cells.codes.ravel()), grid.origin
        )
        if len(np.unique(matched[matched >= 0])) < len(labels.values):
            return False
    return True


def _measure_diagonal(grid: "GridTable", coordinates: Coordinates) -> float:
    """Return the longest diagonal among the cells around the middle of a map, in km."""
    fields = [grid.fields[name] for name in coordinates]
    dims = list(dict.fromkeys(dim for field in fields for dim in field.dims))
    blocks = []
    for field in fields:
        slices = []
        for dim in dims:
            start = max(field.variable.sizes.get(dim, 1) - _MOST_CELLS_ALONG_A_SIDE, 0) // 2
            length = _MOST_CELLS_ALONG_A_SIDE if dim in dims[-2:] else 1
            slices.append(slice(start, start + length))
        blocks.append(field.block(dims, tuple(slices)).astype(float))
    lat, lon = np.broadcast_arrays(*blocks)
    first = tuple(slice(None, -1) if size > 1 else slice(None) for size in lat.shape)
    second = tuple(slice(1, None) if size > 1 else slice(None) for size in lat.shape)
    corners, opposite = Places(lat[first], lon[first]), Places(lat[second], lon[second])
    diagonals = corners.measure_to(opposite)[corners.mark_real() & opposite.mark_real()]
    if not diagonals.any():
        raise ask_user(
            f"cannot tell how large the cells of {grid.origin} are. Add:", "  --nearest 30km"
        )
    return float(diagonals.max())


def _open_at_stations(
    guess: GuessedCase,
    options: Namespace,
    measured: InputFile,
    output: Table,
    variables: dict[str, str],
) -> OutputPart:
    from pytest_msd.engine.nearest import take_stations

    name, output_name = next(iter(variables.items()))
    mapping: dict[str, Any] = {
        key: guess.mapping[key] for key in ("measured", "simulated", "nearest")
    }
    mapping["variables"] = {measured.require_column(name): {"simulated_column": output_name}}
    coordinates = require_coordinates(
        parse_case("stations", mapping | {"keys": "lat"}, Path(), gated=False), measured.table
    )
    keys = _choose_station_keys(options, measured, coordinates, output)
    case = parse_case("stations", mapping | {"keys": keys}, Path(), gated=False)
    table = open_measured(case)
    with advise_flags("simulated"):
        (at_stations,) = take_stations(case, table, open_simulated(case, None, table), ())
    if at_stations.cells and at_stations.cells.cells.max() < 0:
        station = at_stations.cells.stations.name(0)
        raise ask_user(
            f"no station has a cell, such as {station}. {at_stations.cells.explain_absence(0)}. "
            "Check that the files belong together, or reach further with --nearest."
        )
    # A cell's place is no result of the model.
    measured.names = tuple(
        name for name in measured.names if name in keys or name not in coordinates
    )
    return OutputPart(at_stations.table, keys)


def _choose_station_keys(
    options: Namespace, measured: InputFile, coordinates: Coordinates, output: Table
) -> list[str]:
    """Return the column that names the places one to one, or else their latitude and longitude."""
    if options.keys:
        named = [text for text in options.keys if measured.table.find(text)]
        keys = [name for name in named if not output.find(name) or name in coordinates]
        if keys:
            return keys
    measured.drop_rows_without_values()
    place = {name: measured.read_labels(name) for name in coordinates}
    is_placed = np.all([labels.codes >= 0 for labels in place.values()], axis=0)
    names = [name for name in measured.names if has_role(name, "site", "serial")]
    for name in dict.fromkeys([*names, *measured.select_columns(["text"], measured.names)]):
        labels = measured.read_labels(name)
        if not is_placed.all() or labels.codes.min() < 0:
            continue
        has_one_place_each = Points({name: labels, **place}, len(is_placed)).size == len(
            labels.values
        )
        is_place_name = has_role(name, "site") or Points(place, len(is_placed)).size == len(
            labels.values
        )
        if has_one_place_each and is_place_name:
            return [name]
    return list(coordinates)
