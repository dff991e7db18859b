"""The stations of a case with `nearest`, and the cell that each of them was given."""

from collections.abc import Collection, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from pytest_msd.cases.case import Case, Selection, Variable
from pytest_msd.errors import InputError, listing, prefix_errors
from pytest_msd.pairing.columns import column_in
from pytest_msd.pairing.measurements import read_case_columns, time_key
from pytest_msd.pairing.points import Points
from pytest_msd.pairing.selection import select_rows
from pytest_msd.pairing.sphere import CellSearch, Places, wrap_longitudes
from pytest_msd.spelling import DEPTH_NAMES, LATITUDE_NAMES, LONGITUDE_NAMES, fold_spelling
from pytest_msd.tables.labels import label_texts, number_values, sort_labels, take_rows
from pytest_msd.tables.table import Codes, Labels, Mask, Table
from pytest_msd.text import number

_UNITS = {
    "latitude": ("degrees_north", "degree_north", "degrees_n", "degree_n"),
    "longitude": ("degrees_east", "degree_east", "degrees_e", "degree_e"),
}
_NAMES = {"latitude": LATITUDE_NAMES, "longitude": LONGITUDE_NAMES}


class Coordinates(NamedTuple):
    """The columns of a table that hold its latitudes and its longitudes."""

    lat: str
    lon: str


class Stations(NamedTuple):
    """The measured places.

    Attributes:
        points: A point for each station, made of the keys that name it.
    """

    points: Points
    places: Places

    def name(self, station: int) -> str:
        """Name a station in a message."""
        return self.points.key(station) or "the station"


class NearestCells:
    """The cell that serves each station, for one variable.

    Args:
        stations: The stations.
        search: The cells around them.
        cells: Each station's cell, or -1.
    """

    def __init__(self, stations: Stations, search: CellSearch, cells: Codes) -> None:
        self.stations = stations
        self.cells = cells
        self._search = search

    def find_stations(self, keys: Mapping[str, Labels], points: Codes) -> Codes:
        """Return the station of each of some points, given the keys of all the points."""
        columns = []
        for name, own in self.stations.points.keys.items():
            code_of_text = {text: code for code, text in enumerate(label_texts(own))}
            codes = np.array([code_of_text.get(text, -1) for text in label_texts(keys[name])])
            columns.append(codes[keys[name].codes[points]])
        return self.stations.points.locate(columns, len(points))

    def find_farthest(self, stations: Codes) -> tuple[str, float]:
        """Return which of some stations is farthest from its cell, and how far that is in km."""
        cells = self._search.locate(self.cells[stations])
        distances = self.stations.places.take(stations).measure_to(cells)
        return self.stations.name(int(stations[distances.argmax()])), float(distances.max())

    def list_cells(self, stations: Codes) -> dict[str, tuple[float, float]]:
        """Return the latitude and longitude of some stations' cells, by the stations' names."""
        places = self._search.locate(self.cells[stations])
        keys = self.stations.points.keys
        texts = {name: label_texts(key) for name, key in keys.items()}
        cells = {}
        for station, lat, lon in zip(
            stations, places.lat, wrap_longitudes(places.lon), strict=True
        ):
            parts = [f"{name}={texts[name][keys[name].codes[station]]}" for name in sorted(keys)]
            cells[", ".join(parts) or "the station"] = (float(lat), float(lon))
        return cells

    def explain_absence(self, station: int) -> str:
        """Say why a station has no cell."""
        reach = f"{number(self._search.reach)} km"
        distance = self._search.measure_to_grid(station)
        if self._search.reach < distance < np.inf:
            return f"Its nearest cell is {number(distance)} km away (within {reach})"
        return f"No cell within {reach} of it has values"


class StationOutput(NamedTuple):
    """Some variables of a case, their output under the stations' keys, and where it came from."""

    variables: tuple[Variable, ...]
    table: Table
    cells: NearestCells | None


def find_coordinates(table: Table) -> Coordinates | None:
    """Return a table's latitude and longitude, if their names or their units show them."""
    lat = _find_coordinate(table, "latitude")
    lon = _find_coordinate(table, "longitude")
    return Coordinates(lat, lon) if lat and lon else None


def require_coordinates(case: Case, table: Table) -> Coordinates:
    """Return a table's latitude and longitude, or say how to name them."""
    coordinates = find_coordinates(table)
    if coordinates is None:
        raise InputError(
            f"{case.place('nearest')}: it needs the columns 'lat' and 'lon', in degrees, and "
            f"{table.origin} has {listing(table.names, 12)}. Add them, or name them with 'rename'."
        )
    return coordinates


def read_stations(
    case: Case, measured: Table, where: Selection, keys_of_output: Collection[str]
) -> Stations | None:
    """Return the stations that have a measurement, or None if there are none.

    Args:
        case: The case.
        measured: Its measurements.
        where: Narrows them.
        keys_of_output: The keys that the output has within each cell, such as the time.
    """
    coordinates = require_coordinates(case, measured)
    columns = {key: column_in(measured, key, case, "keys") for key in case.keys}
    value_columns = [
        column_in(measured, name, case, "variables", variable.name, "measured_column")
        for variable in case.variables
        for name in variable.measured_columns
    ]
    # The table keeps these columns, so this is the only pass over its file.
    batch = read_case_columns(case, measured, where, other_numbers=coordinates)
    is_blank = reduce(np.logical_and, (np.isnan(batch.numbers[name]) for name in value_columns))
    rows = np.flatnonzero(~is_blank & _mark_selected(case, measured, where, batch.size))
    for column in columns.values():
        # Pairing refuses an empty key, and names its row.
        rows = rows[batch.labels[column].codes[rows] >= 0]
    if not len(rows):
        return None
    keys = {key: sort_labels(take_rows(batch.labels[name], rows)) for key, name in columns.items()}
    places = _read_places(measured, coordinates, rows)
    wrapped = {"lat": places.lat, "lon": wrap_longitudes(places.lon).round(9)}
    labels = {name: Labels(*number_values(values)) for name, values in wrapped.items()}
    place_of_row = Points(labels, len(rows)).of_row

    time = time_key(case, keys)
    own_keys = {
        name: key
        for name, key in keys.items()
        if name not in keys_of_output
        and name != time
        and fold_spelling(name) not in DEPTH_NAMES
        and (columns[name] in coordinates or _goes_with_place(key.codes, place_of_row))
    }
    points = Points(own_keys, len(rows))
    has_moved = place_of_row != place_of_row[points.example][points.of_row]
    stations = Stations(points, places.take(points.example))
    if has_moved.any():
        row = int(has_moved.argmax())
        station = int(points.of_row[row])
        first, second = sorted((int(rows[row]), int(rows[points.example[station]])))
        raise InputError(
            f"{case.place('nearest')}: {stations.name(station)} is in two places, at "
            f"{measured.place(first)} and {measured.place(second)}. Correct one or, if they are "
            f"different places, add {coordinates.lat!r} and {coordinates.lon!r} to 'keys'."
        )
    return stations


def _find_coordinate(table: Table, kind: str) -> str | None:
    for name in _NAMES[kind]:
        if table.find(name):
            return table.find(name)
    by_unit = [name for name, unit in table.units.items() if fold_spelling(unit) in _UNITS[kind]]
    return by_unit[0] if len(by_unit) == 1 else None


def _mark_selected(case: Case, table: Table, where: Selection, size: int) -> Mask:
    is_selected = np.ones(size, bool)
    if case.measured.where:
        with prefix_errors(case.place, "measured", "where"):
            is_selected &= select_rows(table, case.measured.where)
    if where:
        is_selected &= select_rows(table, where)
    return is_selected


def _read_places(table: Table, coordinates: Coordinates, rows: Codes) -> Places:
    numbers = table.read(numbers=coordinates).numbers
    places = Places(*(numbers[name][rows].astype(float) for name in coordinates))
    is_real = (abs(places.lat) <= 90) & (abs(places.lon) <= 360)
    if not is_real.all():
        first = int(is_real.argmin())
        lat, lon = ("empty" if np.isnan(each) else f"{each:g}" for each in places.take(first))
        raise InputError(
            f"{table.place(int(rows[first]))}: {coordinates.lat!r} is {lat} and "
            f"{coordinates.lon!r} is {lon}, which is no place. Give each row that has a "
            "measurement its latitude and longitude in degrees."
        )
    return places


def _goes_with_place(codes: Codes, places: Codes) -> bool:
    """Tell a key that names stations from one, such as a depth, that the output must have too.

    A station's name may be shared by two places, and a place by two stations, but rarely.
    """
    place_count = int(places.max()) + 1
    pairs = len(np.unique(codes.astype(np.int64) * place_count + places))
    return pairs < 2 * max(place_count, int(codes.max()) + 1)
