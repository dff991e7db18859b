import json
import math
import pickle
import subprocess
import sys
import tracemalloc
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pytest_msd import InputError, compare
from tests.support import CORE


def test_doubling_the_output_leaves_no_pattern_error():
    c = compare(simulated=[2, 4, 6], measured=[1, 2, 3])
    assert (c.msd, c.sb, c.sdsd) == pytest.approx((14 / 3, 4, 2 / 3))
    assert c.lcs == 0
    assert (c.nse, c.r2) == pytest.approx((-6, 1))


def test_the_statistics_follow_their_definitions():
    x, y = np.array([2.0, 5, 4, 9, 1]), np.array([1.0, 2, 6, 7, 3])
    d, r = x - y, np.corrcoef(x, y)[0, 1]
    msd, (slope, intercept) = np.mean(d**2), np.polyfit(x, y, 1)
    sb, sdsd, lcs = d.mean() ** 2, (x.std() - y.std()) ** 2, 2 * x.std() * y.std() * (1 - r)
    wanted = {
        "n": 5,
        "msd": msd,
        "rmsd": msd**0.5,
        "sb": sb,
        "sdsd": sdsd,
        "lcs": lcs,
        "msv": d.var(),
        "nu": (1 - slope) ** 2 * x.var(),
        "lc": (1 - r**2) * y.var(),
        "mae": 2,
        "rsr": msd**0.5 / y.std(),
        "rrmsd": 100 * msd**0.5 / 3.8,
        "bias": 0.4,
        "pbias": 40 / 3.8,
        "nse": 1 - msd / y.var(),
        "kge": 1 - math.hypot(r - 1, x.std() / y.std() - 1, 4.2 / 3.8 - 1),
        "r": r,
        "r2": r**2,
        "ccc": 2 * r * x.std() * y.std() / (x.var() + y.var() + sb),
        "willmott_d": 1 - np.sum(d**2) / np.sum((abs(x - 3.8) + abs(y - 3.8)) ** 2),
        "sd_ratio": x.std() / y.std(),
        "slope": slope,
        "intercept": intercept,
        "mean_simulated": 4.2,
        "mean_measured": 3.8,
        "sd_simulated": x.std(),
        "sd_measured": y.std(),
        "sb_share": sb / msd,
        "sdsd_share": sdsd / msd,
        "lcs_share": lcs / msd,
        "mdae": 2,
    }
    found = compare(simulated=x, measured=y).to_dict()
    assert tuple(found) == CORE
    assert {name: found[name] for name in wanted} == pytest.approx(wanted)


@pytest.mark.parametrize("crop", ["barley", "chickpea", "sorghum", "wheat"])
def test_statistics_agree_with_metrica_hydrogof_and_r(reference_data, crop):
    path = reference_data / "reference" / "metrics" / crop
    y, x = np.loadtxt(path.with_suffix(".csv"), delimiter=",", skiprows=1).T
    blocks = json.loads(path.with_suffix(".json").read_text())
    metrica, gof, line, gauch = (
        blocks[name]["values"] for name in ("metrica", "hydroGOF", "regression", "gauch2003")
    )
    wanted = {
        name.lower(): metrica[name]
        for name in ("SB", "SDSD", "LCS", "MAE", "NSE", "r", "R2", "CCC")
    }
    wanted |= {
        "n": blocks["n"],
        "msd": metrica["MSE"],
        "rmsd": metrica["RMSE"],
        "rrmsd": 100 * metrica["RRMSE"],
        "sd_measured": metrica["uSD_obs"],
        "sd_simulated": metrica["uSD_pred"],
        "sb_share": metrica["Ub"] / 100,
        "sdsd_share": metrica["Uc"] / 100,
        "lcs_share": metrica["Ue"] / 100,
        "msv": gof["ubRMSE"] ** 2,
        "bias": gof["me"],
        "pbias": gof["pbias"],
        "rsr": gof["rsr"] * math.sqrt(len(y) / (len(y) - 1)),
        "kge": gof["KGE2009"],
        "willmott_d": gof["d"],
        "sd_ratio": gof["rSD"],
        "slope": line["slope"],
        "intercept": line["intercept"],
        "nu": gauch["NU"],
        "lc": gauch["LC"],
    }
    c = compare(simulated=x, measured=y)
    assert {name: getattr(c, name) for name in wanted} == pytest.approx(wanted, rel=1e-9)


def undefined(c):
    return {name for name, value in c.to_dict().items() if math.isnan(value)}


def test_a_flat_output_has_only_spread_error_and_no_correlation():
    c = compare(simulated=[2, 2, 2], measured=[1, 2, 3])
    assert (c.msd, c.sdsd, c.lc) == pytest.approx((2 / 3,) * 3)
    assert c.lcs == c.nu == 0
    assert undefined(c) == {"r", "r2", "kge", "slope", "intercept"}


@pytest.mark.parametrize("size", [3, 7, 20_000])
def test_flat_measurements_have_no_efficiency(size):
    c = compare(simulated=np.linspace(0, 1, size), measured=np.full(size, 0.1))
    assert undefined(c) == {"r", "r2", "kge", "nse", "rsr", "sd_ratio"}
    assert c.sd_measured == c.lcs == c.lc == 0


def test_one_point_is_all_bias():
    c = compare(simulated=3, measured=1)
    assert (c.n, c.msd, c.sb, c.sdsd, c.lcs) == (1, 4, 4, 0, 0)


def test_a_perfect_fit_has_no_shares():
    c = compare(simulated=[1, 2, 4], measured=[1, 2, 4])
    assert (c.msd, c.nse, c.willmott_d) == (0, 1, 1)
    assert undefined(c) == {"sb_share", "sdsd_share", "lcs_share"}


def test_one_number_everywhere_has_no_agreement_index():
    assert {"ccc", "willmott_d"} <= undefined(compare(simulated=[0.1] * 3, measured=[0.1] * 3))


def test_percentages_need_a_measured_mean_above_zero():
    assert undefined(compare(simulated=[1, 2, 4], measured=[-1, -2, -4])) == {"pbias", "rrmsd"}
    centred = compare(simulated=[1, 2, 4], measured=[0.1, 0.2, -0.3])
    assert undefined(centred) == {"pbias", "rrmsd", "kge"}


def test_correlation_stays_within_one():
    for seed in range(30):
        y = np.random.default_rng(seed).normal(size=9)
        assert 1 - 1e-14 < compare(simulated=0.3 * y, measured=y).r <= 1
        assert -1 <= compare(simulated=-0.3 * y, measured=y).r < 1e-14 - 1


@pytest.mark.parametrize("kind", ["uint8", "int8", "int16", "float16", "float32", ">f8"])
def test_narrow_types_give_the_float64_answer(kind):
    c = compare(simulated=np.array([0, 127, 20], kind), measured=np.array([127, 0, 21], kind))
    assert c.msd == pytest.approx((2 * 127**2 + 1) / 3, rel=1e-14)
    assert c.mean_measured == pytest.approx(148 / 3, rel=1e-14)


def test_values_near_a_billion_keep_their_spread():
    c = compare(simulated=1e9 + np.array([2, 4, 6]), measured=1e9 + np.array([1, 2, 3]))
    assert (c.sb, c.sdsd, c.lcs, c.r) == pytest.approx((4, 2 / 3, 0, 1), rel=1e-13)


@pytest.mark.parametrize(
    "measured",
    [
        np.ma.masked_equal([1, -9999, 3], -9999),
        np.array([1, np.nan, 3]),
        [1, None, 3],
        pd.Series([1, None, 3], dtype="Int64"),
        pl.Series([1, None, 3]),
    ],
    ids=["masked", "nan", "none", "pandas", "polars"],
)
def test_a_missing_measurement_is_not_a_point(measured):
    c = compare(simulated=np.array([2, np.nan, 6]), measured=measured)
    assert (c.n, c.msd) == (2, pytest.approx(5))


@pytest.mark.parametrize(
    "simulated",
    [np.array([1, np.nan, 3]), np.array([1, np.inf, 3]), np.ma.array([1, 2, 3], mask=[0, 1, 0])],
)
def test_a_missing_output_is_an_error_and_never_a_better_score(simulated):
    with pytest.raises(InputError, match=r"at 1 of 3 measured points: \[1\]"):
        compare(simulated=simulated, measured=np.array([1.0, 50, 3]))


@pytest.mark.parametrize(
    ("simulated", "measured", "message"),
    [
        (np.ones((3, 1)), np.ones(3), r"shape \(3, 1\) and measured has \(3,\)"),
        (np.ones(3), np.ones(4), "must be equal"),
        (np.ones(3), np.ones((2, 3)), "must be equal"),
        (np.ones(3), 1.0, "must be equal"),
        (np.array([]), np.array([]), "nothing to compare"),
        ([1, 2], [np.nan, np.nan], "nothing to compare"),
        (np.ones(2), np.array([1, -np.inf]), r"measured is infinite at \[1\]"),
        (["1", "2"], [1, 2], "simulated must be .* real numbers"),
        (np.array([1j, 2]), np.ones(2), "complex"),
        ({"a": 1}, [1], "simulated must be .* but is a dict"),
        ([1, 2], [[1, 2], [3]], "Pad the shorter"),
        ([date(2020, 1, 1)], [3], "only one of simulated and measured holds dates"),
        (np.array([1e200, 1]), np.ones(2), "too large to square"),
    ],
)
def test_unusable_arrays_get_a_message(simulated, measured, message):
    with pytest.raises(InputError, match=message) as caught:
        compare(simulated=simulated, measured=measured)
    assert [entry.name for entry in caught.traceback][1:] == ["entry"]


def test_the_sides_cannot_be_passed_in_the_wrong_order():
    with pytest.raises(TypeError):
        compare([1], [2])


def test_a_last_axis_holds_replicates():
    c = compare(simulated=[12, 20, 0], measured=[[9, 11], [20, np.nan], [np.nan, np.nan]])
    assert (c.n, c.msd) == (2, 2)


def test_equal_shapes_pair_by_element_in_any_memory_order():
    y = np.arange(6.0).reshape(2, 3)
    c = compare(simulated=np.asfortranarray(y + 1), measured=y)
    assert (c.n, c.msd, c.lcs) == (6, 1, 0)


def test_dates_are_scored_in_days():
    c = compare(
        simulated=[date(2020, 6, 3), date(2021, 6, 5)],
        measured=np.array(["2020-06-01", "2021-06-01"], "datetime64[ns]"),
    )
    assert (c.bias, c.msd) == pytest.approx((3, 10))


def test_series_pair_by_index():
    measured = pd.Series({"a": 1, "b": 2, "c": 3})
    simulated = pd.Series({"z": 99, "c": 6, "a": 2, "b": 4})
    c = compare(
        simulated=simulated, measured=measured, by=pd.Series({"c": "y", "b": "x", "a": "x"})
    )
    assert (c.msd, c.groups["y"].msd) == pytest.approx((14 / 3, 9))
    with pytest.raises(InputError, match=r"\[b\]"):
        compare(simulated=simulated.drop("b"), measured=measured)


def test_frames_pair_by_index_and_column_and_levels_by_name():
    index = pd.MultiIndex.from_product([[1, 2], [1, 2]], names=["site", "day"])
    measured = pd.DataFrame({"p": [1, 2, 3, 4], "q": [5, 6, 7, 8]}, index)
    assert (
        compare(simulated=(measured + 1).swaplevel().iloc[::-1, ::-1], measured=measured).msv == 0
    )


def test_a_repeated_label_cannot_pair():
    with pytest.raises(InputError, match="label a twice"):
        compare(simulated=pd.Series([1, 2], ["a", "a"]), measured=pd.Series([1], ["a"]))


def test_groups_keep_their_labels_in_order():
    c = compare(simulated=[2, 4, 6, 5], measured=[1, 2, 3, np.nan], by=[1990, 1988, 1990, 1970])
    assert {label: group.msd for label, group in c.groups.items()} == {1988: 4, 1990: 5}
    assert list(c.to_dict()["groups"]) == [1988, 1990]
    with pytest.raises(KeyError, match="no group 1989"):
        c.groups[1989]


@pytest.mark.parametrize("by", [["a"], pd.Series(["a"])])
def test_by_needs_an_entry_for_every_point(by):
    with pytest.raises(InputError, match="by"):
        compare(simulated=[1, 2], measured=pd.Series([1, 2]), by=by)


def test_weights_weigh_the_points():
    assert compare(simulated=[1, 3], measured=[0, 0], weights=[3, 1]).msd == pytest.approx(3)


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_an_impossible_weight_is_refused(weight):
    with pytest.raises(InputError, match="weights"):
        compare(simulated=[1, 3], measured=[0, 0], weights=[1, weight])


def test_a_comparison_prints_its_breakdown_and_survives_pickling():
    c = compare(simulated=[11, 22], measured=[10, 20], by=["NY", "KS"])
    text = str(pickle.loads(pickle.dumps(c)))
    assert "SB    mean       2.250    90%  bias +1.5: too high" in text
    assert text.index("KS") < text.index("NY")
    with pytest.raises(AttributeError, match="Did you mean 'rmsd'"):
        _ = c.rmse


def test_memory_does_not_grow_with_the_arrays():
    x, y = np.random.default_rng(0).random((2, 2_000_000), np.float32)
    compare(simulated=x[:9], measured=y[:9])
    tracemalloc.start()
    compare(simulated=x, measured=y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


def test_arrays_import_nothing_heavy():
    code = (
        "import sys, pytest_msd; pytest_msd.assert_msd(simulated=[1], measured=[1], max_msd=1);"
        "print({'pyarrow', 'scipy', 'pandas', 'yaml', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_text_groups_follow_their_index_and_skip_what_is_left_out(dtype):
    by = pd.Series(["b", None, "a", "b", "c"], [4, 3, 2, 1, 0], dtype=dtype)
    c = compare(
        simulated=pd.Series([9.0, 2, 3, 9, 6]),
        measured=pd.Series([0, 0, 0, np.nan, 0]),
        by=by,
        weights=[0, 1, 1, 1, 3],
    )
    assert {label: group.bias for label, group in c.groups.items()} == {"a": 3, "b": 5}


@pytest.mark.parametrize("form", ["U", object, "series", "string", "category", "unshared"])
def test_many_text_labels_keep_their_own_groups(form):
    group = np.random.default_rng(0).integers(0, 3000, 20_000)
    by = np.array([f"site {number}" for number in range(3000)], object)[group]
    if form == "unshared":
        by = pd.Series([f"site {number}" for number in group], dtype=object)
    elif form in ("U", object):
        by = by.astype(form)
    else:
        by = pd.Series(by, dtype=object if form == "series" else form)
    groups = compare(simulated=group, measured=0 * group, by=by).groups
    assert list(groups) == sorted(f"site {number}" for number in set(group))
    assert all(own.msd == int(label[5:]) ** 2 for label, own in groups.items())
    if form != "U":
        by[7] = pd.NA
        empty = compare(simulated=group, measured=0 * group, by=by).groups["(empty)"]
        assert (empty.n, empty.bias) == (1, group[7])


def test_the_groups_print_as_a_table():
    groups = compare(simulated=[3, 5], measured=[1, 2], by=["a", "b"]).groups
    rows = [line.split()[:3] for line in repr(groups).splitlines()[1:]]
    assert sorted(rows) == [["a", "1", "4"], ["b", "1", "9"]]
