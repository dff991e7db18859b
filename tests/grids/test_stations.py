"""`nearest`, and longitudes in either range."""

import numpy as np
import pytest
import xarray as xr

DAYS = np.array(["2020-01-01", "2020-01-02", "2020-01-03"], "datetime64[ns]")
STATIONS = {"keys": ["station", "time"], "nearest": {"within": "90km"}}


def small_grid():
    """Each value is 100 * day + 10 * row + column."""
    values = 100.0 * np.arange(3)[:, None, None] + 10 * np.arange(3)[:, None] + np.arange(3)
    coordinates = {"time": DAYS, "lat": [50, 50.5, 51], "lon": [5, 5.5, 6]}
    return xr.Dataset({"y": (("time", "lat", "lon"), values)}, coordinates)


def measure_at(**places):
    rows = [(name, *place, str(day)[:10], 0) for name, place in places.items() for day in DAYS]
    return dict(zip(["station", "lat", "lon", "time", "y"], zip(*rows, strict=True), strict=True))


def as_curved(grid):
    lat, lon = xr.broadcast(grid.lat, grid.lon)
    places = {"nav_lat": (("j", "i"), lat.values), "nav_lon": (("j", "i"), lon.values)}
    return xr.Dataset({"y": (("time", "j", "i"), grid.y.values)}, {"time": grid.time, **places})


def save(grid, name="grid.nc", **encoding):
    grid.to_netcdf(name, encoding={"y": encoding})
    return name


def save_by_day(grid):
    for day in range(3):
        save(grid.isel(time=[day]), f"day_{day}.nc")
    return "day_*.nc"


FORMS = {
    "in memory": lambda grid: grid,
    "a file": save,
    "packed in chunks": lambda grid: save(grid, chunksizes=(2, 7, 9), zlib=True, _FillValue=-9.0),
    "a file a day": save_by_day,
    "dask": lambda grid: grid.chunk(time=2, lat=7),
    "transposed": lambda grid: save(grid.transpose("lon", "time", "lat").sortby("lat", False)),
    "curved": as_curved,
    "curved on dask": lambda grid: as_curved(grid).chunk(j=5),
    "unstructured": lambda grid: grid.stack(cell=["lat", "lon"]).reset_index("cell"),
    "a table": lambda grid: grid.to_dataframe().reset_index(),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_station_takes_the_nearest_cell_that_has_values(workspace, form):
    random = np.random.default_rng(0)
    lat, lon = np.linspace(-87.5, 87.5, 36), np.arange(0, 360, 7.5)
    values = random.normal(size=(3, 36, 48))
    values[:, random.random((36, 48)) < 0.6] = np.nan
    grid = xr.Dataset(
        {"y": (("time", "lat", "lon"), values)}, {"time": DAYS, "lat": lat, "lon": lon}
    )
    places = [(89.9, 3), (1, -0.1), (2, 179.9)]
    places += [(2, 179.9), *random.uniform((-90, -180), (90, 180), (30, 2)).tolist()]

    expected, distances = [], []
    rows, columns = np.radians(np.meshgrid(lat, lon, indexing="ij"))
    for north, east in np.radians(places):
        across = np.cos(north) * np.cos(rows) * np.cos(columns - east)
        angles = np.arccos(np.sin(north) * np.sin(rows) + across)
        angles[np.isnan(values[0])] = np.inf
        expected += values.reshape(3, -1)[:, angles.argmin()].tolist()
        distances.append(6371 * angles.min())

    measured = measure_at(**{f"s{number}": place for number, place in enumerate(places)})
    output = FORMS[form](grid)
    case = STATIONS | {"nearest": {"within": "3000km"}}
    if isinstance(output, str):
        case["simulated"], output = output, None
    workspace.define(measured | {"y": expected}, **case)
    y = workspace.judge(output)
    assert (y.n, y.msd, y.counts.nearest) == (len(expected), 0, len(expected))
    assert y.counts.farthest_km == pytest.approx(max(distances), rel=1e-5)
    assert y.counts.farthest_station == f"station=s{np.argmax(distances)}"


@pytest.mark.parametrize("form", ["in memory", "curved", "a table"])
@pytest.mark.parametrize("others", [{}, {"near": (50, 5)}])
def test_a_station_out_of_reach_is_unmatched_with_its_distance(workspace, form, others):
    workspace.define(measure_at(far=(52, 5), **others), **STATIONS)
    (failure,) = workspace.judge(FORMS[form](small_grid())).failures
    assert failure.text.endswith("Its nearest cell is 111.2 km away (within 90 km)")


def test_a_station_among_empty_cells_is_unmatched(workspace):
    workspace.define(measure_at(a=(50, 5)), **STATIONS)
    grid = small_grid()
    (failure,) = workspace.judge(grid.where(grid.lat > 50.9)).failures
    assert failure.text.endswith("No cell within 90 km of it has values")


def test_a_cell_that_lacks_one_day_is_kept_and_fails(workspace):
    workspace.define(measure_at(a=(50, 5)), **STATIONS)
    grid = small_grid()
    grid.y[0, 0, 0] = np.nan
    y = workspace.judge(grid)
    assert (y.passed, y.counts.matched, y.bias) == (False, 2, 150)


def test_variables_of_land_and_sea_take_their_own_cells(workspace):
    grid = small_grid()
    grid["sea"] = grid.y.where(grid.lon > 5)
    variables = {name: {"limits": {"max_msd": 1e9}} for name in ("sea", "y")}
    workspace.define(measure_at(a=(50, 5)) | {"sea": [0] * 3}, variables=variables, **STATIONS)
    result = workspace.check(grid)
    assert (result["y"].bias, result["sea"].bias) == (100, 101)


def test_the_outputs_selection_narrows_the_cells(workspace):
    grid = small_grid()
    grid["land"] = (grid.lat > 50) * (grid.lon > 0) * 1
    workspace.define(measure_at(a=(50, 5)), simulated={"where": {"land": 1}}, **STATIONS)
    assert workspace.judge(grid).bias == 110


def test_a_changed_cell_fails_settings_until_it_is_accepted(workspace):
    workspace.define(measure_at(a=(50, 5), b=(51, 6)), {"drift": "5%"}, **STATIONS)
    grid = small_grid()
    workspace.check(grid, accept=True)
    assert workspace.rules(as_curved(grid.assign_coords(lon=grid.lon + 360))) == []

    for name in ("lat", "lon"):
        assert workspace.rules(grid.assign_coords({name: grid[name] - 0.01})) == ["settings"]

    moved = grid.assign_coords(lon=[5.1, 5.5, 6])
    (failure,) = workspace.judge(moved).failures
    assert (failure.rule, failure.text) == (
        "settings",
        "the nearest cell of 1 station has changed, such as station=a, from lat 50, lon 5 to "
        "lat 50, lon 5.1",
    )
    assert workspace.rules(moved, accept=True) == ["settings"]
    workspace.check(moved, accept_worse="a new grid")
    assert workspace.rules(moved) == []

    workspace.measure(measure_at(a=(50, 5), b=(51, 6), c=(51, 5)))
    assert workspace.rules(moved) == ["no_baseline"]


def test_a_moving_station_needs_its_place_among_the_keys(workspace):
    track = measure_at(ship=(50, 5)) | {"lon": [5, 5.4, 5.9]}
    workspace.define(track, **STATIONS)
    assert "station=ship is in two places, at obs.csv:2" in workspace.error(small_grid())
    workspace.define(**STATIONS | {"keys": ["station", "lat", "lon", "time"]})
    assert workspace.judge(small_grid()).bias == 101


def test_stations_may_be_interpolated_in_time(workspace):
    workspace.define(measure_at(a=(51, 6)), interpolate={"max_gap": "2d"}, **STATIONS)
    y = workspace.judge(small_grid().isel(time=[0, 2]))
    assert (y.bias, y.counts.interpolated) == (122, 1)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"lat": [50, 50, None]}, "obs.csv:4: 'lat' is empty and 'lon' is 5"),
        ({"lat": [500] * 3}, "'lat' is 500 and 'lon' is 5, which is no place"),
    ],
)
def test_a_station_needs_a_place(workspace, change, words):
    workspace.define(measure_at(a=(50, 5)) | change, **STATIONS)
    assert words in workspace.error(small_grid())


def test_a_grid_needs_places(workspace):
    workspace.define(measure_at(a=(50, 5)), **STATIONS)
    assert "needs the columns 'lat' and 'lon'" in workspace.error(small_grid().rename(lon="x"))


@pytest.mark.parametrize("places", [{"a": (50, 5)}, {"a": (50, 5), "b": (51, 6)}])
def test_a_surface_value_is_not_given_to_every_depth(workspace, places):
    measured = measure_at(**places)
    measured["depth"] = [1, 2, 3] * len(places)
    measured["time"] = ["2020-01-01"] * len(measured["y"])
    workspace.define(measured, **STATIONS | {"keys": ["station", "depth", "time"]})
    assert "no column 'depth'" in workspace.error(small_grid())


@pytest.mark.parametrize("lon", [[0, 30, 329.9], np.float32([0, 30, 329.9]), ["0", "30", "329.9"]])
def test_longitudes_pair_in_either_range(workspace, lon):
    workspace.define({"lon": [-30.1, 0, 30], "y": [3, 1, 2]}, keys="lon")
    y = workspace.judge({"lon": lon, "y": [1.5, 2.5, 3.5]})
    assert (y.n, y.msd) == (3, 0.25)


def test_an_output_that_repeats_its_seam_pairs_as_written(workspace):
    workspace.define({"lon": [0, 180], "y": [1, 2]}, keys="lon")
    assert workspace.judge({"lon": [-180, 0, 180, 360], "y": [9, 1, 2, 9]}).msd == 0


@pytest.mark.parametrize("form", ["in memory", "a table"])
def test_a_stations_cell_may_be_resampled(workspace, form):
    hours = np.arange("2020-01-01T00", "2020-01-04T00", 12, "datetime64[h]").astype("M8[ns]")
    grid = small_grid().isel(time=[0, 1, 1, 1, 2, 2]).assign_coords(time=hours)
    workspace.define(measure_at(a=(51, 6)), resample="mean", **STATIONS)
    y = workspace.judge(FORMS[form](grid))
    assert (y.n, y.bias) == (3, pytest.approx((72 + 122 + 222) / 3))


def test_dask_computes_only_the_chunks_that_hold_a_station(workspace):
    def refuse_the_north(block):
        assert not (block % 100 >= 20).any()
        return block

    grid = small_grid().chunk(lat=1)
    grid["y"] = grid.y.copy(data=grid.y.data.map_blocks(refuse_the_north, meta=np.empty((0, 0, 0))))
    workspace.define(measure_at(a=(50, 5), b=(50.5, 6)), **STATIONS)
    assert workspace.judge(grid).bias == 106


def test_a_map_too_large_for_memory_gives_its_stations(workspace):
    side = 100_000
    values = np.broadcast_to(np.float32(7), (3, side, side))
    places = {"lat": np.linspace(-90, 90, side), "lon": np.arange(side) * 360 / side}
    grid = xr.Dataset({"y": (("time", "lat", "lon"), values)}, {"time": DAYS, **places})
    workspace.define(measure_at(a=(50, 5), b=(-3, -60)), **STATIONS)
    assert workspace.judge(grid).bias == 7


def test_a_station_may_have_a_profile(workspace):
    grid = small_grid()
    grid = xr.concat([grid, grid + 8], "depth").assign_coords(depth=[0, 4])
    interpolate = {"along": "depth", "max_gap": 4}
    case = STATIONS | {"keys": ["station", "time", "depth"], "interpolate": interpolate}
    workspace.define(measure_at(a=(51, 6)) | {"depth": [1] * 3}, **case)
    assert workspace.judge(grid).bias == 124


def test_a_station_may_have_values_below_a_limit(workspace):
    measured = measure_at(a=(50, 5)) | {"y": ["<0.5", "<90", "197"]}
    workspace.define(measured, y={"limits": {"max_msd": 99}, "censored": True}, **STATIONS)
    assert workspace.judge(small_grid()).msd == pytest.approx((0 + 10**2 + 3**2) / 3)
