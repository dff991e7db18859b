"""The median absolute deviation, which needs the points and so is computed on first use."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from pytest_msd import InputError, assert_msd, compare, cross_validation_summary, from_summary

FORMS = {
    "numpy": np.asarray,
    "pandas": pd.Series,
    "xarray": xr.DataArray,
    "dask": lambda values: xr.DataArray(values).chunk(40),
}


def draw_points(size):
    simulated, measured = np.random.default_rng(size).normal(size=(2, size))
    return simulated, measured, np.arange(size) % 3


def repickle(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_total_and_each_group_have_their_median(form):
    x, y, by = draw_points(101)
    y[::7] = np.nan
    c = compare(simulated=form(x), measured=form(y), by=form(by))
    total, of_group = np.nanmedian(abs(x - y)), np.nanmedian(abs(x - y)[by == 1])
    assert (c.groups[1].mdae, c.mdae) == (of_group, total)
    assert (c.to_dict()["groups"][1]["mdae"], c.to_dict()["mdae"]) == (of_group, total)
    assert (repickle(c).groups[1].mdae, repickle(c).mdae) == (of_group, total)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_weight_counts_as_so_many_points(form):
    x, y, weights = draw_points(101)
    c = compare(simulated=form(x), measured=form(y), weights=form(weights))
    assert c.mdae == np.median(abs(x - y).repeat(weights))


@pytest.mark.parametrize("form", ["numpy", "pandas", "xarray"])
@pytest.mark.parametrize("size", [11, 5001])
def test_exports_have_the_median_of_what_is_in_memory_unasked(form, size):
    x, y, _ = draw_points(size)
    given = {"simulated": FORMS[form](x), "measured": FORMS[form](y)}
    assert compare(**given).to_dict()["mdae"] == np.median(abs(x - y))
    assert repickle(compare(**given)).mdae == np.median(abs(x - y))


def test_exports_do_not_read_chunks_whole():
    x, y, by = draw_points(101)
    c = compare(simulated=FORMS["dask"](x), measured=xr.DataArray(y), by=xr.DataArray(by))
    group = repickle(c.groups[1])
    assert group.willmott_d == pytest.approx(
        compare(simulated=x[1::3], measured=y[1::3]).willmott_d
    )
    assert "mdae" not in c.to_dict()
    with pytest.raises(InputError, match="Use it before pickling"):
        _ = group.mdae


@pytest.mark.parametrize("grouped", [False, True])
def test_small_arrays_may_be_reused(grouped):
    x, y, by = draw_points(2000)
    median = np.median(abs(x - y))
    c = compare(simulated=x, measured=y, by=by if grouped else None)
    x += 1
    assert c.mdae == median


@pytest.mark.parametrize("form", [np.asarray, xr.DataArray])
@pytest.mark.parametrize("value", [0.5, np.nan])
@pytest.mark.parametrize("side", ["simulated", "measured"])
def test_no_median_is_made_from_large_arrays_that_changed(form, value, side):
    x, y, _ = draw_points(5001)
    given = {"simulated": form(x), "measured": form(y)}
    msd = np.mean((x - y) ** 2)
    c = compare(**given)
    given[side][17] = value
    for comparison in (c, repickle(c)):
        with pytest.raises(InputError, match="changed since they were scored"):
            _ = comparison.mdae
    assert "mdae" not in c.to_dict()
    assert c.to_dict()["msd"] == pytest.approx(msd)


def test_points_that_changed_groups_are_noticed():
    x, y, by = draw_points(5001)
    c = compare(simulated=x, measured=y, by=by)
    x[:], y[:] = np.roll(x, 1), np.roll(y, 1)
    with pytest.raises(InputError, match="changed since they were scored"):
        _ = c.groups[0].mdae


def test_a_median_that_was_used_stays():
    x, y, _ = draw_points(5001)
    c = compare(simulated=x, measured=y)
    median = np.median(abs(x - y))
    assert c.mdae == median
    x += 1
    assert c.mdae == median


def test_the_median_takes_a_limit_in_the_total_and_in_groups():
    given = {"simulated": [1, 1, 90, 3, 3], "measured": [0] * 5, "by": list("aaabb")}
    assert assert_msd(**given, max_mdae=3).mdae == 3
    with pytest.raises(AssertionError, match="mdae is 3 in b"):
        assert_msd(**given, each={"max_mdae": 2})


def test_a_published_summary_has_no_median():
    c = from_summary(r=0.8, mean_simulated=6, mean_measured=5, sd_simulated=1, sd_measured=1)
    assert math.isnan(c.mdae)


def test_a_cross_validation_has_its_median():
    summary = cross_validation_summary(simulated=[1, 4, 90], measured=[0, 1, 2])
    assert summary.overall.mdae == 3
