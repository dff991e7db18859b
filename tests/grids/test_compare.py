import pickle
import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr

import pytest_msd
from pytest_msd import InputError, assert_msd, compare
from tests.support import Field

pytestmark = pytest.mark.usefixtures("small_pieces")

REARRANGED = {
    "longitudes to 360": lambda x: x.assign_coords(lon=x.lon % 360),
    "reversed": lambda x: x.isel(lat=slice(None, None, -1)),
    "transposed": lambda x: x.transpose("lon", "time", "lat"),
    "rolled": lambda x: x.roll(lon=3, roll_coords=True),
    "shuffled": lambda x: x.isel(time=np.random.default_rng(0).permutation(24)),
    "float32": lambda x: x.assign_coords(lat=x.lat.astype("f4"), lon=x.lon.astype("f4")),
    "wider": lambda x: x.reindex(lon=np.arange(-9, 9) * 0.1, method="nearest"),
    "noon": lambda x: x.assign_coords(time=x.time + np.timedelta64(12, "h")),
    "noleap": lambda x: x.convert_calendar("noleap"),
    "360_day": lambda x: x.convert_calendar("360_day", align_on="date"),
    "one level": lambda x: x.expand_dims(level=[2.0]),
}


@pytest.mark.parametrize("change", REARRANGED.values(), ids=REARRANGED)
def test_grids_pair_by_coordinate_in_memory_on_disk_and_in_chunks(world, change, tmp_path):
    simulated = change(world.simulated)
    simulated.to_netcdf(tmp_path / "out.nc")
    with xr.open_dataarray(tmp_path / "out.nc") as stored:
        for output in (simulated, stored, stored.chunk(time=13)):
            assert world.agrees(compare(simulated=output, measured=world.measured))


@pytest.mark.parametrize("chunks", [{"time": 7}, {"lat": 1}, {"time": 12, "lon": 3}])
def test_the_chunks_change_no_result(world, chunks):
    whole = compare(simulated=world.simulated + 1e9, measured=world.measured + 1e9)
    found = compare(
        simulated=world.simulated.chunk(lon=5) + 1e9, measured=world.measured.chunk(chunks) + 1e9
    )
    for name in ("msd", "sb", "sdsd", "lcs", "nu", "lc"):
        assert getattr(found, name) == pytest.approx(getattr(whole, name), abs=1e-12 * whole.msd)


def test_a_cluster_of_processes_gives_the_same_digits(world, tmp_path, monkeypatch):
    from distributed import Client, LocalCluster

    monkeypatch.undo()
    world.simulated.to_netcdf(tmp_path / "out.nc")
    with xr.open_dataarray(tmp_path / "out.nc") as stored:
        given = {"simulated": stored, "measured": world.measured.chunk(time=5)}
        given |= {"by": world.region, "weights": world.area}
        with dask.config.set(scheduler="synchronous"):
            alone = compare(**given).to_dict()
        settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
            Client(cluster) as client,
        ):
            assert compare(**given).to_dict() == alone
            assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert world.agrees(alone, weights=world.area)


@pytest.mark.parametrize("prepare", [lambda x: x, lambda x: x.chunk(lat=4)])
def test_cells_outside_every_region_count_in_the_total(world, prepare):
    region = world.region.isel(lat=slice(None, None, -1)).T
    c = compare(
        simulated=prepare(world.simulated), measured=world.measured, by=region, weights=world.area
    )
    assert list(c.groups) == [1, 2, 3]
    assert world.agrees(c.groups[2], world.region == 2, world.area)
    assert world.agrees(c, weights=world.area)


@pytest.mark.parametrize(("by", "label", "size"), [("time.season", "JJA", 4), ("time", None, 24)])
def test_groups_come_from_a_coordinate(world, by, label, size):
    c = compare(simulated=world.simulated, measured=world.measured, by=by)
    label = label or world.measured.time.values[5]
    assert len(c.groups) == size
    assert world.agrees(c.groups[label], world.measured[by] == label)


def test_each_cell_can_be_a_group(world):
    cell = world.area.copy(data=np.arange(48).reshape(6, 8))
    c = compare(simulated=world.simulated, measured=world.measured, by=cell)
    assert len(c.groups) == 42
    assert world.agrees(c.groups[47], cell == 47)


def test_only_willmotts_index_reads_a_file_twice(world, tmp_path, monkeypatch):
    world.simulated.to_netcdf(tmp_path / "out.nc")
    cells, read = [], Field.read

    def counting(field, index):
        values = read(field, index)
        cells.append(values.size * (field.origin == "simulated"))
        return values

    monkeypatch.setattr(Field, "read", counting)
    with xr.open_dataarray(tmp_path / "out.nc") as stored:
        c = assert_msd(simulated=stored, measured=world.measured, by="lat", each={"max_rmsd": 9})
        assert "LCS" in str(c)
        assert (sum(cells), max(cells)) == (stored.size, 384)
        assert world.agrees(pickle.loads(pickle.dumps(c)))
        assert sum(cells) == 2 * stored.size


def test_an_index_is_not_made_from_values_that_changed(world):
    factor = [1]
    output = world.simulated.chunk(time=12).map_blocks(lambda block: block * factor[0])
    c = compare(simulated=output, measured=world.measured)
    factor[0] = 2
    with pytest.raises(InputError, match="changed since they were scored"):
        c.to_dict()


def test_a_missed_limit_names_the_worst_cell(world):
    world.simulated[7, 3, 6] += 50
    given = {"simulated": world.simulated.chunk(time=5), "measured": world.measured}
    with pytest.raises(AssertionError, match=r"Worst point: +\[time=2001-08-01, lat=41, lon=0.2\]"):
        assert_msd(**given, max_rmsd=1)
    with pytest.raises(AssertionError, match=r"willmott_d is 0\.\d+ in JJA"):
        assert_msd(**given, by="time.season", each={"min_willmott_d": 0.95})
    assert compare(**given).plot().axes


def test_an_output_may_lack_what_was_not_measured(world):
    world.measured[:, :, 0] = np.nan
    output = world.simulated.isel(lon=slice(1, None))
    assert world.agrees(compare(simulated=output, measured=world.measured))


MISALIGNED = {
    "no time=2002-12-01; its nearest is 2002-11-01": lambda x: x.isel(time=slice(23)),
    "Nothing is regridded": lambda x: x.assign_coords(lat=x.lat - 0.01),
    r"dimensions \(time, latitude, lon\)": lambda x: x.rename(lat="latitude"),
    r"dimensions \(lat, lon\)": lambda x: x.mean("time"),
    r"dimensions \(level, time": lambda x: x.expand_dims(level=2),
    "lat=40 twice": lambda x: x.isel(lat=[0, *range(6)]),
    "one value a day": lambda x: xr.concat([x, REARRANGED["noon"](x)], "time"),
    "length 5 in simulated and 6": lambda x: x.isel(lat=slice(5)).drop_vars("lat"),
    r"infinite at 42 of 1008 .*\[time=2001-03-01, lat=40, lon=-0.1\]": lambda x: x.where(
        x.time != x.time[2]
    ),
    "is a Dataset": lambda x: x.to_dataset(),
}


@pytest.mark.parametrize(("message", "change"), MISALIGNED.items())
def test_grids_that_do_not_align_are_refused(world, message, change):
    for function in (compare, lambda **pair: pytest_msd.f_test(**pair, measurement_error=1)):
        with pytest.raises(InputError, match=message):
            function(simulated=change(world.simulated), measured=world.measured)


def test_bad_weights_and_groups_are_refused(world):
    given = {"simulated": world.simulated, "measured": world.measured}
    with pytest.raises(InputError, match="not negative"):
        compare(**given, weights=world.area.where(world.region == 1, -1))
    with pytest.raises(InputError, match="are 0 at every measured point"):
        compare(**given, weights=world.area * 0)
    with pytest.raises(InputError, match="weights has no lat=40;"):
        compare(**given, weights=world.area[1:])
    with pytest.raises(InputError, match="by has no lat=40;"):
        compare(**given, by=world.region[1:])
    with pytest.raises(InputError, match="there is no group"):
        compare(**given, by=world.region * np.nan)
    with pytest.raises(InputError, match=r"no coordinate 'latt'\. Did you mean 'lat'"):
        compare(**given, by="latt")


def test_a_curved_grid_must_be_the_same_one():
    lat = (("j", "i"), [[10.1, 10.2], [11.1, 11.3]])
    measured = xr.DataArray([[1.0, 2.0], [3.0, 4.0]], {"lat": lat}, ("j", "i"))
    assert compare(simulated=measured.T + 1, measured=measured).msd == 1
    with pytest.raises(InputError, match="'lat' differs"):
        compare(simulated=measured[::-1], measured=measured)


def test_stations_pair_by_name_and_replicates_by_their_own_dimension():
    plots = [[1.0, 5.0, 9.0], [3.0, 7.0, 11.0]]
    measured = xr.DataArray(plots, {"name": ("site", [*"abc"])}, ("plot", "site"))
    simulated = xr.DataArray([11.0, 7.0, 3.0], {"name": ("site", [*"CBA"])}, "site")
    assert compare(simulated=simulated, measured=measured).msd == 1
    # Lack of fit has a mean square of 2 * 1, and pure error one of 2.
    assert pytest_msd.f_test(simulated=simulated, measured=measured, variance="equal").f == 1


def test_february_30_pairs_with_itself_and_31_january_with_nothing():
    def days(calendar):
        times = xr.date_range("2001-01-01", periods=70, calendar=calendar, use_cftime=True)
        return xr.DataArray([t.month * 100.0 + t.day for t in times], {"time": times})

    assert compare(simulated=days("360_day")[::-1], measured=days("360_day")).msd == 0
    with pytest.raises(InputError, match="no time=2001-01-31"):
        compare(simulated=days("360_day"), measured=days("standard"))


def test_dask_arrays_pair_by_position(world):
    x, y = (da.from_array(side.values, 11) for side in (world.simulated, world.measured))
    assert world.agrees(compare(simulated=x, measured=da.ma.masked_invalid(y)))
    with pytest.raises(InputError, match="has shape"):
        compare(simulated=x[1:], measured=y)
    with pytest.raises(InputError, match="unknown size"):
        compare(simulated=x[x > 0], measured=y[x > 0])


@pytest.mark.parametrize("gaps", [np.asarray, np.ma.masked_invalid])
def test_large_arrays_with_gaps_are_not_copied(gaps, monkeypatch):
    monkeypatch.undo()
    measured = np.tile([1.0, np.nan, 3.0, 5.0], 500_000)
    simulated, measured = measured + 2, gaps(measured)
    tracemalloc.start()
    c = compare(simulated=simulated, measured=measured)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (c.n, c.msd, c.willmott_d) == pytest.approx((1_500_000, 4, 1 - 12 / (4 + 4 + 36)))
    assert peak < simulated.nbytes / 2
    simulated[-1] = np.inf
    with pytest.raises(InputError, match=r"at 1 of 1500000 measured points: \[1999999\]"):
        compare(simulated=simulated, measured=measured)


def test_a_series_pairs_with_a_grid_by_label_and_a_list_by_position(world):
    series = world.simulated.to_series().sample(frac=1, random_state=0)
    assert world.agrees(compare(simulated=series, measured=world.measured))
    row = xr.DataArray([1.0, 2.0], {"site": [*"ab"]})
    assert compare(simulated=row, measured=[[1, 3], [3, np.nan]]).msd == 1
    assert compare(simulated=[3, 4], measured=row).msd == 4
    with pytest.raises(InputError, match="different lengths"):
        compare(simulated=[[3, 4], [5]], measured=row)


def test_models_are_compared_by_label(world):
    outputs = {name: change(world.simulated) for name, change in REARRANGED.items()}
    ranked = pytest_msd.compare_models(simulated=outputs, measured=world.measured)
    assert all(world.agrees(ranked[name].to_dict()) for name in outputs)


@pytest.mark.parametrize("form", ["memory", "dask", "numpy", "replicates"])
def test_a_cell_of_weight_zero_needs_no_output(world, form):
    land = world.area.where((world.region != 2) & (world.area.lat < 41.5), 0)
    simulated, measured = world.simulated.where(land > 0), world.measured
    given = {"simulated": simulated[:, :-1], "measured": measured, "weights": land}
    if form == "dask":
        given["measured"] = measured.chunk(time=7, lat=2)
    elif form == "replicates":
        given["measured"] = measured.expand_dims(plot=2)
    elif form == "numpy":
        weights = np.broadcast_to(land.values, measured.shape)
        given = {"simulated": simulated.values, "measured": measured.values, "weights": weights}
    assert world.agrees(compare(**given), land > 0, land)
    if form != "numpy":
        with pytest.raises(InputError, match=r"has no lat=41\.6"):
            compare(**given | {"weights": land.where(land.lat < 41.2, 0)[:-1]})


@pytest.mark.parametrize("dim", ["year", "time", "depth", "site"])
def test_years_and_places_are_never_averaged_as_replicates(dim):
    measured = xr.DataArray([[1.0, 3.0], [5.0, 7.0]], {dim: [1, 2]}, ("crop", dim))
    with pytest.raises(InputError, match="has the dimensions"):
        compare(simulated=measured.mean(dim), measured=measured)


def test_a_series_of_groups_follows_its_labels_to_replicated_stations():
    measured = xr.DataArray([[0.0, 0], [0, 0]], {"site": [*"ab"]}, ("site", "plot"))
    by = xr.DataArray(["south", "north"], {"site": [*"ba"]}).to_series().astype(object)
    c = compare(simulated=measured[:, 0] + [1, 2], measured=measured, by=by)
    assert (c.groups["north"].bias, c.groups["south"].bias) == (1, 2)
