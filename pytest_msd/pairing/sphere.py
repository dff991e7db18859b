"""Places on the globe, and the search for each station's nearest cell. Distances are in km."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pytest_msd.tables.table import Codes, Floats, Mask

_EARTH_RADIUS = 6371.0088
_MILLIMETRE = 1e-6
_FIRST_WIDENING = 1 / 64
"""Where the nearest cell has no values, the search goes on to at least this share of its reach."""


class Places(NamedTuple):
    """Latitudes and longitudes, in degrees."""

    lat: Floats
    lon: Floats

    def take(self, positions: Codes | Mask | int) -> "Places":
        """Return some of them."""
        return Places(self.lat[positions], self.lon[positions])

    def measure_to(self, other: "Places") -> Floats:
        """Return the distance to each of the others by great circle."""
        lat, other_lat = np.radians(self.lat), np.radians(other.lat)
        northward = np.sin((other_lat - lat) / 2) ** 2
        eastward = np.sin(np.radians(other.lon - self.lon) / 2) ** 2
        haversine = northward + np.cos(lat) * np.cos(other_lat) * eastward
        distances: Floats = 2 * _EARTH_RADIUS * np.arcsin(np.sqrt(haversine.clip(0, 1)))
        return distances

    def mark_real(self) -> Mask:
        """Tell which are on the globe, and not NaN or a fill value."""
        is_real: Mask = (abs(self.lat) <= 90.001) & (abs(self.lon) <= 720)
        return is_real

    def as_vectors(self) -> Floats:
        """Return points on the unit sphere, whose nearest are the nearest by great circle too."""
        lat, lon = np.radians(self.lat), np.radians(self.lon)
        return np.column_stack((np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)))


class CellSearch(ABC):
    """The cells of a grid around some stations. A cell is known by its position in the flat grid.

    Args:
        stations: Where the stations are.
        reach: How far from a station its cell may be.
    """

    def __init__(self, stations: Places, reach: float) -> None:
        self.stations = stations
        self.reach = reach + _MILLIMETRE

    @abstractmethod
    def locate(self, cells: Codes) -> Places:
        """Return the places of some cells that are in reach."""

    @abstractmethod
    def measure_to_grid(self, station: int) -> float:
        """Return how far a station is from the nearest cell, in reach or not."""

    @abstractmethod
    def _find_first_radii(self) -> Floats:
        """Return how far each station is from the nearest cell. Out of reach, any larger number."""

    @abstractmethod
    def _list_around(self, station: int, radius: float) -> Codes:
        """Return all the cells within a distance of a station, and perhaps some more."""

    def choose_cells(self, mark_usable: Callable[[Codes], Mask]) -> Codes:
        """Return each station's nearest usable cell in reach, or -1.

        Args:
            mark_usable: Tells which of some distinct cells have values. It is asked about ever
                wider rings, so that it reads no further from a station than it must.
        """
        outer = self._find_first_radii() + _MILLIMETRE
        inner = np.full(len(outer), -1.0)
        chosen = np.full(len(outer), -1)
        waiting = np.flatnonzero(outer <= self.reach + _MILLIMETRE)
        while len(waiting):
            rings = [self._list_ring(each, inner[each], outer[each]) for each in waiting.tolist()]
            candidates = np.unique(np.concatenate(rings))
            is_usable = mark_usable(candidates) if len(candidates) else np.zeros(0, bool)
            for station, ring in zip(waiting, rings, strict=True):
                usable = ring[is_usable[candidates.searchsorted(ring)]]
                if len(usable):
                    chosen[station] = usable[0]
            waiting = waiting[(chosen[waiting] < 0) & (outer[waiting] < self.reach)]
            inner = outer
            outer = np.clip(2 * outer, _FIRST_WIDENING * self.reach, self.reach)
        return chosen

    def _list_ring(self, station: int, inner: float, outer: float) -> Codes:
        """Return the cells between two distances from a station, the nearest first."""
        cells = self._list_around(station, outer + _MILLIMETRE)
        places = self.locate(cells)
        distances = self.stations.take(station).measure_to(places)
        # Ties go to the south and then the west, so that the order of the file does not matter.
        eastward = wrap_longitudes(places.lon - self.stations.lon[station])
        order = np.lexsort((eastward, places.lat, np.round(distances / _MILLIMETRE)))
        in_ring = (inner < distances) & (distances <= outer)
        return cells[order[in_ring[order]]]


class RegularSearch(CellSearch):
    """A grid with a row for each latitude and a column for each longitude, in any order."""

    def __init__(self, stations: Places, reach: float, axes: Places) -> None:
        super().__init__(stations, reach)
        self._axes = axes

    def locate(self, cells: Codes) -> Places:
        rows, columns = np.divmod(cells, len(self._axes.lon))
        return Places(self._axes.lat[rows], self._axes.lon[columns])

    def measure_to_grid(self, station: int) -> float:
        return float(np.fmin.reduce(self._measure_to_rows(station), initial=np.inf))

    def _find_first_radii(self) -> Floats:
        return np.array([self.measure_to_grid(each) for each in range(len(self.stations.lat))])

    def _list_around(self, station: int, radius: float) -> Codes:
        (rows,) = (self._measure_to_rows(station) <= radius).nonzero()
        # Between the meridians, a circle is widest where they touch it.
        angle = radius / _EARTH_RADIUS
        to_pole = np.pi / 2 - abs(np.radians(self.stations.lat[station]))
        half_width = 180.0
        if angle < to_pole:
            half_width = np.degrees(np.arcsin(np.sin(angle) / np.sin(to_pole)))
        (columns,) = (self._find_offsets(station) <= half_width).nonzero()
        cells: Codes = (rows[:, None] * len(self._axes.lon) + columns).ravel()
        return cells

    def _find_offsets(self, station: int) -> Floats:
        """Return how many degrees each column lies east or west of a station."""
        return abs(wrap_longitudes(self._axes.lon - self.stations.lon[station]))

    def _measure_to_rows(self, station: int) -> Floats:
        """Return the distance to each row's nearest cell. All of those are in one column."""
        offset = np.fmin.reduce(self._find_offsets(station), initial=np.nan)
        place = self.stations.take(station)
        return place.measure_to(Places(self._axes.lat, place.lon + offset))


class ScatteredSearch(CellSearch):
    """Cells that each have their own place, as on a curved grid. Only those in reach are kept.

    Args:
        stations: Where the stations are.
        reach: How far from a station its cell may be.
        read_places: Yields the places of all the cells in order, some at a time.
    """

    def __init__(
        self, stations: Places, reach: float, read_places: Callable[[], Iterator[Places]]
    ) -> None:
        from scipy.spatial import KDTree

        super().__init__(stations, reach)
        self._read_places = read_places
        self._vectors = stations.as_vectors()
        station_tree = KDTree(self._vectors)
        longest_chord = _find_chord(self.reach + _MILLIMETRE)
        cells, kept = [], []
        start = 0
        for places in read_places():
            (real,) = places.mark_real().nonzero()
            vectors = places.take(real).as_vectors()
            chords, _ = station_tree.query(vectors, distance_upper_bound=longest_chord)
            near = real[np.isfinite(chords)]
            cells.append(near + start)
            kept.append(places.take(near))
            start += len(places.lat)
        self._cells = np.concatenate(cells)
        self._places = Places(*map(np.concatenate, zip(*kept, strict=True)))
        self._tree = KDTree(self._places.as_vectors(), balanced_tree=False)

    def locate(self, cells: Codes) -> Places:
        return self._places.take(self._cells.searchsorted(cells))

    def measure_to_grid(self, station: int) -> float:
        place = self.stations.take(station)
        least = np.inf
        for places in self._read_places():
            least = place.measure_to(places.take(places.mark_real())).min(initial=least)
        return float(least)

    def _find_first_radii(self) -> Floats:
        if not len(self._cells):
            return np.full(len(self._vectors), np.inf)
        _, nearest = self._tree.query(self._vectors)
        return self.stations.measure_to(self._places.take(nearest))

    def _list_around(self, station: int, radius: float) -> Codes:
        found = self._tree.query_ball_point(self._vectors[station], _find_chord(radius))
        cells: Codes = self._cells[np.array(found, np.intp)]
        return cells


def wrap_longitudes(degrees: Floats) -> Floats:
    """Return longitudes in the range from -180 up to 180."""
    return (degrees + 180) % 360 - 180


def _find_chord(distance: float) -> float:
    """Return the straight distance through the unit sphere, with room for rounding."""
    return float(2 * np.sin(min(distance / _EARTH_RADIUS, np.pi) / 2)) + 1e-12
