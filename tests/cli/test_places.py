"""`init` and `compare` for stations on a grid, for profiles, and for a spin-up."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from tests.grids.test_stations import DAYS, as_curved, small_grid

STATIONS = [("a", 50.1, 5.1), ("b", 50.9, 5.6)]


def write_stations(write, header="station,lat,lon,date,y"):
    rows = [(*place, str(day)[:10], 0) for place in STATIONS for day in DAYS]
    write("obs.csv", header, [row[-header.count(",") - 1 :] for row in rows])


STATIONS_MSD = np.mean(np.square([0, 100, 200, 21, 121, 221]))


@pytest.mark.parametrize("form", [lambda grid: grid, as_curved])
@pytest.mark.parametrize(
    ("header", "keys"),
    [("station,lat,lon,date,y", ["station", "date"]), ("lat,lon,date,y", ["lat", "lon", "date"])],
)
def test_stations_between_cells_take_the_nearest(cli, write, the_case, scores, form, header, keys):
    write_stations(write, header)
    form(small_grid()).to_netcdf("model.nc")
    ran = cli("init obs.csv model.nc")
    assert "Each station takes the nearest cell that has values, within 66km" in ran.text
    assert (the_case()["keys"], the_case()["nearest"]) == (keys, {"within": "66km"})
    assert scores() == {"y": (6, pytest.approx(STATIONS_MSD))}


@pytest.mark.parametrize("name", ["y [mm]", "y_obs"])
def test_a_stations_variable_may_have_a_unit_or_a_mark(cli, write, scores, name):
    write_stations(write)
    Path("obs.csv").write_text(Path("obs.csv").read_text().replace(",y", f",{name}"))
    small_grid().to_netcdf("model.nc")
    assert cli("init obs.csv model.nc").code == 0
    assert scores() == {name: (6, pytest.approx(STATIONS_MSD))}


def test_compare_gives_the_farthest_match_for_a_table_of_cells(cli, write):
    write_stations(write)
    small_grid().to_dataframe().to_csv("model.csv")
    ran = cli("compare obs.csv model.csv --nearest 20km")
    assert (ran.code, "the farthest cell is 13.21 km from station=a" in ran.text) == (0, True)
    assert (
        "Its nearest cell is 13.21 km away" in cli("compare obs.csv model.csv --nearest 1km").text
    )


def test_stations_in_netcdf_take_the_nearest_too(cli, scores):
    places = {"lat": ("station", [50.1, 50.9]), "lon": ("station", [5.1, 5.6])}
    coordinates = {"time": DAYS, "station": ["a", "b"], **places}
    xr.Dataset({"y": (("time", "station"), np.zeros((3, 2)))}, coordinates).to_netcdf("obs.nc")
    small_grid().to_netcdf("model.nc")
    assert cli("init obs.nc model.nc").code == 0
    assert scores() == {"y": (6, pytest.approx(STATIONS_MSD))}


def write_lake(**attrs):
    dims = ("time", "layer")
    variables = {
        "temp": (dims, [[10, 20, np.nan], [4, 12, 16]]),
        "z": (dims, [[6, 8, np.nan], [6, 8, 10]], attrs),
        "surface": ("time", [20.0, 16]),
    }
    xr.Dataset(variables, {"time": DAYS[:2]}).to_netcdf("lake.nc")


PROFILES = "date,depth,temp 2020-01-01,0,21 2020-01-01,3,16 2020-01-02,2,15"


def test_a_lakes_layer_heights_become_depths(cli, write, the_case, scores):
    write("obs.csv", PROFILES)
    write_lake(long_name="layer heights")
    assert cli("init obs.csv lake.nc").code == 0
    assert the_case()["interpolate"] == {
        "along": "depth",
        "layer_tops": "z",
        "max_gap": 9,
        "hold": 4.5,
    }
    assert scores() == {"temp": (3, 1)}


def test_it_asks_whether_a_column_is_a_depth_or_a_height(cli, write):
    write("obs.csv", PROFILES)
    write_lake()
    assert "--layer-tops z" in cli("compare obs.csv lake.nc").text
    assert "temp: n 3, rmsd 1," in cli("compare obs.csv lake.nc --layer-tops z").text
    assert "(3 held)" in cli("compare obs.csv lake.nc --along depth --max-gap 2 --hold 6").text


def test_depths_between_fixed_layers_are_interpolated(cli, write, scores):
    write("obs.csv", "day,depth,y 1,15,2 1,25,3 2,15,6")
    write("out.csv", "day,depth,y 1,10,1 1,20,3 1,30,5 2,10,5 2,20,9 2,30,9")
    assert "interpolated along 'depth'" in cli("init obs.csv out.csv").text
    assert scores() == {"y": (3, pytest.approx(2 / 3))}


def test_a_simulated_depth_is_a_variable(cli, write, scores):
    write("obs.csv", "day,depth 1,1.5 2,2.5")
    write("out.csv", "day,depth 1,2.5 2,3.5 3,1")
    assert cli("init obs.csv out.csv").code == 0
    assert scores() == {"depth": (2, 1)}


def test_a_surface_variable_leaves_the_layers_out(cli, write):
    write("obs.csv", "date,surface 2020-01-01,21 2020-01-02,17")
    write_lake()
    assert "surface: n 2, rmsd 1," in cli("compare obs.csv lake.nc").text


def test_hold_scores_what_comes_after_the_output(cli, write):
    write("obs.csv", "day,y 1,2 2,3 4,3")
    write("out.csv", "day,y 1,1 2,2")
    assert "y: n 3, rmsd 1," in cli("compare obs.csv out.csv --hold 2").text


def test_a_blank_spin_up_is_left_out_but_a_later_blank_is_not(cli, write, scores):
    write("obs.csv", "day,y 2,1 3,2 4,3 5,4")
    write("out.csv", "day,y 1,7 2, 3,3 4,4 5,5")
    assert cli("init obs.csv out.csv").code == 1
    write("out.csv", "day,y 1, 2, 3,3 4,4 5,5")
    assert "blank at first" in cli("init obs.csv out.csv").text
    assert scores() == {"y": (3, 1)}
