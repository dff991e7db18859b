"""The output of a case with `nearest`, as if the model had written it for each station."""

from collections.abc import Mapping, Sequence

from pytest_msd.cases.case import Case, Selection
from pytest_msd.engine.backends import pair_variables
from pytest_msd.pairing.protocol import Paired
from pytest_msd.pairing.rows import PairedRows
from pytest_msd.pairing.station_rows import take_station_rows
from pytest_msd.pairing.stations import (
    Coordinates,
    StationOutput,
    read_stations,
    require_coordinates,
)
from pytest_msd.store.baseline import Baseline
from pytest_msd.tables.table import Table


def pair_at_stations(
    case: Case,
    measured: Table,
    simulated: Table,
    where: Selection,
    baselines: Mapping[str, Baseline],
    will_store: bool,
) -> Sequence[Paired]:
    """Do what `pair_variables` does, with each station's nearest cell as its output."""
    by_name = {}
    for variables, table, cells in take_stations(case, measured, simulated, where):
        part = case.narrow_to(variables)
        for paired in pair_variables(part, measured, table, where, baselines, will_store):
            assert isinstance(paired, PairedRows)
            if cells:
                paired.note_nearest(cells)
            by_name[paired.variable.name] = paired
    return [by_name[variable.name] for variable in case.variables]


def take_stations(
    case: Case, measured: Table, simulated: Table, where: Selection
) -> list[StationOutput]:
    """Return the output at the stations, for each set of variables that share their cells."""
    coordinates = require_coordinates(case, simulated)
    if simulated.format == "netcdf":
        outputs = _take_from_grid(case, measured, simulated, coordinates, where)
        if outputs:
            return outputs
    own_keys = [key for key in case.keys if simulated.find(key) not in (None, *coordinates)]
    stations = read_stations(case, measured, where, own_keys)
    if stations is None:
        # Pairing says why nothing is measured.
        return [StationOutput(case.variables, simulated, None)]
    return [take_station_rows(case, simulated, coordinates, stations)]


def _take_from_grid(
    case: Case, measured: Table, simulated: Table, coordinates: Coordinates, where: Selection
) -> list[StationOutput] | None:
    """Return None unless the output is one grid with a fixed map."""
    from pytest_msd.grids.stations import find_map, take_station_cells
    from pytest_msd.grids.table import GridTable

    if not isinstance(simulated, GridTable) or not simulated.cells:
        return None
    sizes = find_map(simulated, coordinates)
    if sizes is None:
        return None
    own_keys = []
    for key in case.keys:
        name = simulated.find(key)
        if name and sizes.keys().isdisjoint(simulated.fields[name].dims):
            own_keys.append(key)
    try:
        stations = read_stations(case, measured, where, own_keys)
        if stations is None:
            return None
        return list(take_station_cells(case, simulated, coordinates, sizes, stations))
    finally:
        simulated.release()
