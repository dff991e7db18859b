"""`nearest` for an output that is a table, in which each row has its latitude and longitude."""

from collections.abc import Iterator, Sequence

import numpy as np

from pytest_msd.cases.case import Case
from pytest_msd.pairing.columns import find_simulated_column
from pytest_msd.pairing.matching import find_sorted
from pytest_msd.pairing.output_rows import OutputRows
from pytest_msd.pairing.sphere import Places, ScatteredSearch
from pytest_msd.pairing.stations import Coordinates, NearestCells, StationOutput, Stations
from pytest_msd.tables.labels import take_rows
from pytest_msd.tables.table import Array, Batch, Codes, Table
from pytest_msd.tables.times.timing import Timing


class StationRows(Table):
    """The rows of the stations' cells, once for each station and with its keys.

    Args:
        table: The output.
        coordinates: Its latitude and longitude.
        stations: The stations.
        cells: The place of each one's cell, as by `_pack_places`. NaN if it has none.
    """

    def __init__(
        self, table: Table, coordinates: Coordinates, stations: Stations, cells: Array
    ) -> None:
        self._table = table
        self._coordinates = coordinates
        self._keys = {table.find(name) or name: key for name, key in stations.points.keys.items()}
        (served,) = np.isfinite(cells).nonzero()
        self._stations = served[cells[served].argsort(kind="stable")]
        self._cells, self._starts, self._sizes = np.unique(
            cells[self._stations], return_index=True, return_counts=True
        )
        self.origin = table.origin
        self.format = table.format
        self.names = tuple(dict.fromkeys([*table.names, *self._keys]))
        self.units = table.units
        self.derived = table.derived
        self.paths = table.paths
        self.states_periods = table.states_periods

    def read(self, labels: Sequence[str] = (), numbers: Sequence[str] = ()) -> Batch:
        return self._repeat_rows(self._table.read(*self._list_own(labels, numbers)), 0)

    def batches(self, labels: Sequence[str] = (), numbers: Sequence[str] = ()) -> Iterator[Batch]:
        start = 0
        for batch in self._table.batches(*self._list_own(labels, numbers)):
            repeated = self._repeat_rows(batch, start)
            start += repeated.size
            self.columns_with_hour_24 = self._table.columns_with_hour_24
            yield repeated

    def find_timing(self, time: str, columns: Sequence[str]) -> Timing | None:
        return self._table.find_timing(time, columns)

    def find_calendar(self, time: str) -> str:
        return self._table.find_calendar(time)

    def column(self, name: str) -> Array:
        rows, stations = self._find_rows(self._table.read(numbers=self._coordinates))
        if name in self._keys:
            key = self._keys[name]
            return np.asarray(key.values[key.codes[stations]])
        return np.asarray(self._table.column(name)[rows])

    def text(self, name: str) -> Array:
        if name in self._keys:
            return super().text(name)
        rows, _ = self._find_rows(self._table.read(numbers=self._coordinates))
        return np.asarray(self._table.text(name)[rows])

    def place(self, row: int) -> str:
        for batch in self._table.batches(numbers=self._coordinates):
            rows, _ = self._find_rows(batch)
            if row < len(rows):
                return self._table.place(batch.start + int(rows[row]))
            row -= len(rows)
        return self.origin

    def _list_own(
        self, labels: Sequence[str], numbers: Sequence[str]
    ) -> tuple[list[str], list[str]]:
        """Return the labels and the numbers to ask the output for."""
        own_labels = [name for name in labels if name not in self._keys]
        return own_labels, list(dict.fromkeys([*numbers, *self._coordinates]))

    def _find_rows(self, batch: Batch) -> tuple[Codes, Codes]:
        """Return the rows of a batch that serve a station, and that station."""
        if not len(self._cells):
            return np.empty(0, np.intp), np.empty(0, np.intp)
        cell_of_row = find_sorted(self._cells, _pack_places(batch, self._coordinates))
        (rows,) = (cell_of_row >= 0).nonzero()
        cells = cell_of_row[rows]
        sizes = self._sizes[cells]
        within_cell = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
        return rows.repeat(sizes), self._stations[self._starts[cells].repeat(sizes) + within_cell]

    def _repeat_rows(self, batch: Batch, start: int) -> Batch:
        rows, stations = self._find_rows(batch)
        labels = {name: take_rows(column, rows) for name, column in batch.labels.items()}
        labels |= {name: take_rows(key, stations) for name, key in self._keys.items()}
        numbers = {name: values[rows] for name, values in batch.numbers.items()}
        return Batch(start, len(rows), labels, numbers)


def take_station_rows(
    case: Case, table: Table, coordinates: Coordinates, stations: Stations
) -> StationOutput:
    """Give each station the nearest place at which the output has a value of every variable."""
    assert case.nearest is not None
    columns = [find_simulated_column(table, case, variable) for variable in case.variables]
    output = OutputRows(case, table, [])
    every_place = np.empty(0, complex)
    with_values = dict.fromkeys(columns, every_place)
    for batch in output.batches(list(dict.fromkeys([*columns, *coordinates]))):
        packed = _pack_places(batch, coordinates)
        is_wanted = np.isfinite(packed)
        every_place = np.union1d(every_place, packed[is_wanted])
        for column, known in with_values.items():
            has_value = is_wanted & ~np.isnan(batch.numbers[column])
            with_values[column] = np.union1d(known, packed[has_value])

    is_usable = np.all([np.isin(every_place, known) for known in with_values.values()], axis=0)
    places = Places(every_place.real, every_place.imag)
    search = ScatteredSearch(stations.places, case.nearest.within, lambda: iter([places]))
    cells = search.choose_cells(lambda candidates: is_usable[candidates])
    station_rows = StationRows(table, coordinates, stations, np.append(every_place, np.nan)[cells])
    return StationOutput(case.variables, station_rows, NearestCells(stations, search, cells))


def _pack_places(batch: Batch, coordinates: Coordinates) -> Array:
    """Return each row's place as one complex number, which numpy can sort and search."""
    lat, lon = (batch.numbers[name].astype(float) for name in coordinates)
    return np.asarray(lat + 1j * lon)
