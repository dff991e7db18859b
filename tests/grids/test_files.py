import netCDF4
import numpy as np
import pytest
import xarray as xr

from pytest_msd import InputError, compare, load
from tests.support import netcdf, progress

CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]


def test_fill_values_packing_and_valid_ranges_are_honoured(tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("x", 4)
        packed = file.createVariable("packed", "i2", "x", fill_value=-1)
        packed.setncatts({"scale_factor": 0.1, "add_offset": 100.0})
        packed.valid_range = np.array([0, 7], "i2")
        packed.set_auto_maskandscale(False)
        packed[:] = [3, -1, 7, 8]
        file.createVariable("unfinished", "f4", "x")[:2] = [1, 2]
        file.createVariable("coded", "f4", "x")[:] = [1, -99.9, 3, 4]
    columns = load(tmp_path / "a.nc", missing=["-99.9"])
    np.testing.assert_allclose(columns["packed"], [100.3, np.nan, 100.7, np.nan])
    np.testing.assert_equal(columns["unfinished"], [1, 2, np.nan, np.nan])
    np.testing.assert_equal(columns["coded"], [1, np.nan, 3, 4])
    with xr.open_dataset(tmp_path / "a.nc", decode_cf=False) as raw:
        assert compare(
            simulated=[101.3, 0, 101.7, 101.8], measured=raw.packed
        ).msd == pytest.approx(1)
        with pytest.raises(InputError, match="infinite at 2 of 4"):
            compare(simulated=raw.unfinished, measured=[1, 2, 3, 4])


@pytest.mark.parametrize("format", [*CLASSIC, "NETCDF4"])
@pytest.mark.parametrize("unlimited", [[], ["time"]])
def test_a_truncated_file_is_refused(world, tmp_path, format, unlimited):
    path = tmp_path / "a.nc"
    data = world.simulated.assign_coords(time=np.arange(24.0))
    data.to_netcdf(path, format=format, engine="netcdf4", unlimited_dims=unlimited)
    np.testing.assert_equal(load(path)["y"], data.values.ravel())
    whole = path.read_bytes()
    for size in (40, len(whole) // 2, len(whole) - 4):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"truncated|damaged"):
            load(path)
    if format in CLASSIC:
        with xr.open_dataarray(path) as cut, pytest.raises(InputError, match="truncated"):
            compare(simulated=cut, measured=data)


def test_a_corrupt_chunk_is_never_left_out(workspace, world, case, path):
    case()
    encoding = {"y": {"chunksizes": (6, 6, 8), "fletcher32": True}}
    world.simulated.to_netcdf("out.nc", encoding=encoding)
    file, cell = workspace.folder / "out.nc", world.simulated.values[20, 3, 3].tobytes()
    file.write_bytes(file.read_bytes().replace(cell, bytes(8)))
    assert "out.nc: 'y' has a chunk that cannot be read" in workspace.error("out.nc")
    with xr.open_dataarray(file) as stored:
        for output in (stored, stored.chunk(time=6)):
            with pytest.raises(InputError, match="nothing was scored"):
                compare(simulated=output, measured=world.measured)


def test_a_file_is_closed_so_that_the_model_can_write_it_again(workspace, world, case, path):
    case()
    for offset in (1, 2):
        (world.measured + offset).to_netcdf("out.nc")
        assert workspace.judge("out.nc").bias == pytest.approx(offset)


def test_a_group_is_named_by_table(tmp_path):
    xr.Dataset({"y": ("x", [1.5, 2.5])}).to_netcdf(tmp_path / "a.nc", group="land")
    assert load(tmp_path / "a.nc", table="land")["y"].tolist() == [1.5, 2.5]
    with pytest.raises(InputError, match="name it as 'table'"):
        load(tmp_path / "a.nc")
    with pytest.raises(InputError, match="no group 'sea'"):
        load(tmp_path / "a.nc", table="sea")


def test_times_that_cannot_be_decoded_are_named(tmp_path):
    time = ("time", [0, 1], {"units": "moons since 2001-01-01"})
    xr.Dataset({"y": ("time", [1.5, 2.5])}, {"time": time}).to_netcdf(tmp_path / "a.nc")
    with pytest.raises(InputError, match="moons since 2001-01-01"):
        load(tmp_path / "a.nc")


def test_a_missing_extra_names_its_packages(world, tmp_path, monkeypatch):
    world.measured.to_netcdf(tmp_path / "a.nc")
    monkeypatch.setattr(netcdf, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"\[grid\] extra.*pip install xarray"):
        load(tmp_path / "a.nc")


@pytest.mark.parametrize("chunks", [None, {"time": 6}])
def test_progress_shows_on_a_terminal_and_not_in_ci(
    world, small_pieces, chunks, monkeypatch, capsys
):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    output = world.simulated.chunk(chunks) if chunks else world.simulated
    for ci in ("", "true"):
        monkeypatch.setenv("CI", ci)
        compare(simulated=output, measured=world.measured)
        assert ("% of 1,152 cells" in capsys.readouterr().err) == (not ci)
