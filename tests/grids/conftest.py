import warnings

import numpy as np
import pytest
import xarray as xr

from tests.support import backend_choice, baseline, chunks

with warnings.catch_warnings(action="ignore"):
    # Some builds warn of numpy's ABI on import, which the tests' filter would make an error.
    pytest.importorskip("netCDF4")


class World:
    """Two years of months on a grid of thirds of a degree, with a sea where nothing is measured."""

    def __init__(self):
        rng = np.random.default_rng(3)
        coords = {
            "time": np.arange("2001-01", "2003-01", dtype="M8[M]").astype("M8[ns]"),
            "lat": 40 + np.arange(6) / 3,
            "lon": np.arange(-4, 4) * 0.1,
        }
        truth = xr.DataArray(280 + 5 * rng.normal(size=(24, 6, 8)), coords, name="y")
        self.simulated = truth + 0.3 + rng.normal(size=truth.shape)
        self.measured = truth.where((truth.lat > 40.5) | (truth.lon > -0.15))
        self.area = np.cos(np.radians(truth.lat)) * xr.ones_like(truth.lon)
        regions = rng.integers(0, 4, (6, 8)).astype(float)
        self.region = self.area.copy(data=np.where(regions > 0, regions, np.nan))

    def expected(self, kept=True, weights=1.0):
        """Return some statistics from their definitions."""
        y = self.measured.where(kept)
        w = (xr.ones_like(y) * weights).values[y.notnull().values]
        x, y = self.simulated.values[y.notnull().values], y.values[y.notnull().values]
        mean, msd = np.average(y, weights=w), np.average((x - y) ** 2, weights=w)
        spread = np.average((abs(x - mean) + abs(y - mean)) ** 2, weights=w)
        covariance = np.cov(x, y, aweights=w, ddof=0)
        return {
            "n": len(y),
            "msd": msd,
            "bias": np.average(x - y, weights=w),
            "mae": np.average(abs(x - y), weights=w),
            "r": covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]),
            "willmott_d": 1 - msd / spread,
        }

    def agrees(self, found, kept=True, weights=1.0):
        expected = self.expected(kept, weights)
        get = found.get if isinstance(found, dict) else found.__getattribute__
        if not isinstance(found, dict):
            assert found.willmott_d < 1
        return {name: get(name) for name in expected} == pytest.approx(expected, rel=1e-12)


@pytest.fixture
def world():
    return World()


@pytest.fixture
def small_pieces(monkeypatch):
    """Make a small grid take many readings and pieces, as a large one does."""
    monkeypatch.setattr(chunks, "PIECE", 200)
    monkeypatch.setattr(chunks, "_READ", 400)


@pytest.fixture(params=["rows", "summary"])
def path(request, monkeypatch):
    """Run a case both ways: as a table, and as a grid that is too large for one."""
    if request.param == "summary":
        request.getfixturevalue("large")
    return request.param


@pytest.fixture
def large(monkeypatch, small_pieces):
    monkeypatch.setattr(baseline, "MOST_POINTS", 10)
    monkeypatch.setattr(backend_choice, "MOST_ROWS", 10)


@pytest.fixture
def case(workspace, world):
    """Write the world's measurements, and return what defines a case on them."""
    extras = {"area": world.area, "region": world.region}
    world.measured.assign_attrs(units="K").to_dataset().assign(extras).to_netcdf("obs.nc")

    def define(y=None, **keys):
        workspace.define(y=y, **({"keys": ["time", "lat", "lon"]} | keys))
        text = (workspace.folder / "msd.yaml").read_text()
        (workspace.folder / "msd.yaml").write_text(text.replace("obs.csv", "obs.nc"))

    return define
