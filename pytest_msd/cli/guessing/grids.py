"""A case for two grids, from their dimensions alone. No values are read."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_msd.cases.sources import parse_source
from pytest_msd.cli.guessing.guessed_case import GuessedCase, explain_self_comparison
from pytest_msd.cli.guessing.input_file import is_same_source
from pytest_msd.cli.guessing.periods import compare_axes, settle_resample
from pytest_msd.cli.guessing.stations import lists_stations
from pytest_msd.cli.source_flags import SourceMapping, ask_user
from pytest_msd.errors import InputError, listing
from pytest_msd.formats import open_table
from pytest_msd.pairing.stations import find_coordinates
from pytest_msd.spelling import fold_spelling
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.roles import has_role

if TYPE_CHECKING:
    from pytest_msd.grids.table import GridTable

_USUAL_AXIS_NAMES = {
    "latitude": "lat",
    "longitude": "lon",
    "valid_time": "time",
    "time_counter": "time",
}


def guess_from_grids(guess: GuessedCase, options: Namespace, gate: bool) -> GuessedCase | None:
    """Complete a case that has only its sources. None if its files are better read as rows."""
    if options.replicate or options.members or options.max_gap or options.hold:
        return None
    if options.along or options.layer_tops or options.nearest:
        return None
    measured = _open_grid(guess.mapping["measured"])
    if measured is None:
        return None
    simulated = _open_grid(guess.mapping["simulated"])
    if simulated is None:
        return None
    if lists_stations(measured) and find_coordinates(simulated) and not lists_stations(simulated):
        return None
    # An axis that no map has may hold replicates or runs, which only the rows can show.
    are_maps = _is_map(measured) and _is_map(simulated)
    if not (are_maps or measured.is_large() or simulated.is_large()):
        return None

    if options.variables:
        variables = _parse_pairs(measured, simulated, options.variables)
    else:
        variables = _guess_variables(measured, simulated)
        guess.note_pairs("The variables are", variables)
    measured = measured.over(list(variables))
    simulated = simulated.over(list(variables.values()))

    if options.keys:
        keys = _parse_pairs(measured, simulated, options.keys)
    else:
        keys = _guess_keys(measured, simulated)
        guess.note_pairs("Cells are paired on", keys)
    guess.mapping["keys"] = list(keys)
    for name, output_name in keys.items():
        if simulated.find(name) != output_name:
            guess.rename_column("simulated", output_name, name)

    for key in ("groups", "min_matched"):
        if getattr(options, key):
            guess.mapping[key] = getattr(options, key)
    if gate and not options.groups:
        guess.assume_groups(_propose_groups(measured, keys))

    guess.mapping["variables"] = {
        name: _build_settings(guess, measured, simulated, name, output_name)
        for name, output_name in variables.items()
    }
    settle_resample(guess, compare_axes(guess, measured, simulated, keys, options), options)
    guess.assumed.append("All cells count equally. In msd.yaml, 'weights' can name their areas.")
    return guess


def _open_grid(mapping: SourceMapping) -> "GridTable | None":
    """Open a file, or the first that a pattern matches, if it is NetCDF."""
    source = parse_source(mapping)
    try:
        table = open_table(source.path, ReadOptions.of(source))
    except InputError:
        # The guess from rows reports it, with the flag that would help.
        return None
    if table.format != "netcdf":
        return None
    from pytest_msd.grids.table import GridTable
    from pytest_msd.tables.globs import JoinedTable

    if isinstance(table, JoinedTable) and not table.captured:
        table = table.open_member(next(iter(table.members)))
    return table if isinstance(table, GridTable) else None


def _is_map(grid: "GridTable") -> bool:
    return set(_find_axes(grid)) in ({"lat", "lon"}, {"time", "lat", "lon"})


def _find_axes(grid: "GridTable") -> dict[str, str]:
    """Return the column of each dimension, under the usual name of such an axis."""
    axes = {}
    for dimension in grid.dims:
        # A dimension's own coordinate comes before any other column along it.
        column = next(name for name in grid.names if grid.fields[name].dims == (dimension,))
        axis = fold_spelling(column)
        axes[_USUAL_AXIS_NAMES.get(axis, axis)] = column
    return axes


def _list_variables(grid: "GridTable") -> list[str]:
    """Return the fields that have a number for every cell."""
    return [
        name
        for name in grid.names
        if name not in grid.coordinates
        and not grid.is_bare(name)
        and set(grid.fields[name].dims) == set(grid.dims)
        and grid.fields[name].kind in "fiu"
    ]


def _parse_pairs(
    measured: "GridTable", simulated: "GridTable", texts: Sequence[str]
) -> dict[str, str]:
    """Read arguments of the form NAME or MEASURED=SIMULATED."""
    pairs = {}
    for text in texts:
        name, _, output_name = text.partition("=")
        column = measured.require(name)
        pairs[column] = simulated.require(output_name or name)
    return pairs


def _guess_variables(measured: "GridTable", simulated: "GridTable") -> dict[str, str]:
    """Pair the variables of one name, or else the only variable of each file."""
    measured_names = _list_variables(measured)
    output_names = _list_variables(simulated)
    pairs = {}
    for name in measured_names:
        output_name = simulated.find(name)
        if output_name:
            pairs[name] = output_name
    if pairs:
        return pairs
    if len(measured_names) == len(output_names) == 1:
        return {measured_names[0]: output_names[0]}
    raise ask_user(
        f"cannot tell which variable of {measured.origin} ({listing(measured_names)}) to score "
        f"against which of {simulated.origin} ({listing(output_names)}). Pair them:",
        "  --variables MEASURED=SIMULATED",
    )


def _guess_keys(measured: "GridTable", simulated: "GridTable") -> dict[str, str]:
    """Pair the axes. The output may lack one only if that has a single measured value."""
    measured_axes = _find_axes(measured)
    output_axes = _find_axes(simulated)
    keys = {name: output_axes[axis] for axis, name in measured_axes.items() if axis in output_axes}
    unpaired = [name for name in measured_axes.values() if name not in keys]
    if unpaired and (not keys or any(measured.sizes.get(name) != 1 for name in unpaired)):
        raise ask_user(
            f"{measured.origin} has the dimensions ({listing(measured_axes.values())}) and "
            f"{simulated.origin} has ({listing(output_axes.values())}). Pair them:",
            "  --keys time lat=y lon=x",
        )
    return keys


def _propose_groups(measured: "GridTable", keys: Iterable[str]) -> list[str]:
    """Return the keys that name sites, and a grouping by year for dates that span several."""
    groupings = []
    try:
        for name in keys:
            values = measured.labels(name).values
            if values.dtype.kind == "M":
                if len(np.unique(values.astype("datetime64[Y]"))) > 1:
                    groupings.append(f"year({name})")
            elif len(values) > 1 and (has_role(name, "site") or values.dtype.kind == "O"):
                groupings.append(name)
    finally:
        measured.release()
    return groupings


def _build_settings(
    guess: GuessedCase, measured: "GridTable", simulated: "GridTable", name: str, output_name: str
) -> dict[str, Any]:
    is_one_source = is_same_source(guess.mapping["measured"], guess.mapping["simulated"])
    if name == output_name and is_one_source:
        raise explain_self_comparison(name)
    settings = {}
    if simulated.find(name) != output_name:
        settings["simulated_column"] = output_name
    guess.stated_units[name] = (measured.units.get(name), simulated.units.get(output_name))
    return settings
