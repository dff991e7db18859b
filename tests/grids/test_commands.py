import json
from pathlib import Path

import pytest
import yaml

from tests.support import grid_tables, main


@pytest.fixture
def files(workspace, world, case, path, monkeypatch):
    """The output has other names and another layout. A large grid may never be read as rows."""
    output = world.simulated.assign_coords(lat=world.simulated.lat.astype("f4"))[:, ::-1].T
    output = output.rename("tas").rename(lat="latitude", lon="longitude")
    output.to_netcdf("v1.nc")
    (output + 1).to_netcdf("v2.nc")
    if path == "summary":
        monkeypatch.setattr(grid_tables, "MOST_FLAT", 100)
        monkeypatch.setattr("pytest_msd.grids.choice._WORTH_COUNTING", 1)


def test_compare_ranks_grids(world, files):
    assert main(["compare", "obs.nc", "v2.nc", "v1.nc", "--json=out.json", "--html=out.html"]) == 0
    ranked = json.loads(Path("out.json").read_text())["models"]["y"]
    assert list(ranked) == ["v1.nc", "v2.nc"]
    assert ranked["v1.nc"]["msd"] == pytest.approx(world.expected()["msd"])


def test_init_gates_grids_by_their_dimensions(files, capsys):
    assert main(["init", "obs.nc", "v1.nc"]) == 0
    assert "lat (output: latitude)" in capsys.readouterr().out
    text = Path("msd.yaml").read_text()
    case = yaml.safe_load(text)["cases"]["obs"]
    assert (case["keys"], case["groups"]) == (["time", "lat", "lon"], ["year(time)"])
    assert main(["check"]) == 0
    Path("msd.yaml").write_text(text.replace("v1.nc", "v2.nc"))
    assert main(["check"]) == 1


def test_a_grid_is_not_scored_against_itself(files, capsys):
    assert main(["compare", "obs.nc", "./obs.nc"]) == 2
    assert "against itself" in capsys.readouterr().err
