"""pandas and xarray objects pair and group as the rows of a case do."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from pytest_msd import InputError, compare, compare_models

DAYS = pd.to_datetime(["2020-05-01", "2020-05-02", "2020-05-03"])
HOUR = pd.Timedelta(hours=1)


def as_series(values, labels):
    return pd.Series(values, pd.Index(labels, name="key"))


def as_data_array(values, labels):
    return xr.DataArray(np.asarray(values), {"key": labels})


@pytest.fixture(params=[as_series, as_data_array], ids=["pandas", "xarray"])
def labelled(request):
    return request.param


@pytest.mark.parametrize(
    ("measured_keys", "simulated_keys"),
    [
        pytest.param(["Ames", "Boone"], ["boone", "Clay", " ames"], id="letter case"),
        pytest.param(["Ames", "ames"], ["ames", "AMES", "Ames"], id="exact first"),
        pytest.param([7, 10], ["10", "8", "007"], id="numbers as text"),
        pytest.param([7, 10], [10, 8, 7], id="whole numbers"),
        pytest.param([0.3, 0.7], [0.7, 0.5, 0.1 + 0.2], id="floats"),
        pytest.param(DAYS[[0, 2]], DAYS[::-1], id="days"),
        pytest.param(DAYS[[0, 2]], DAYS[::-1] + 12 * HOUR, id="noon"),
        pytest.param(["2020-05-01", "2020-05-03"], DAYS[::-1], id="dates as text"),
    ],
)
def test_labels_match_as_keys_do(workspace, labelled, measured_keys, simulated_keys):
    measured, simulated = [1, 2], [5, 99, 2]
    workspace.define({"key": measured_keys, "y": measured}, keys="key")
    case = workspace.judge({"key": np.asarray(simulated_keys), "y": simulated})
    c = compare(
        simulated=labelled(simulated, simulated_keys), measured=labelled(measured, measured_keys)
    )
    assert c.msd == case.msd == (1**2 + 3**2) / 2


def test_each_level_of_an_index_is_a_key():
    measured = pd.Series([1, 2], pd.MultiIndex.from_product([["Ames"], DAYS[:2]]))
    index = pd.MultiIndex.from_product([["boone", "ames"], DAYS + 12 * HOUR])
    assert compare(simulated=pd.Series([9, 9, 9, 2, 5, 9], index), measured=measured).msd == 5


def test_a_label_that_two_others_could_stand_for_matches_neither(labelled):
    with pytest.raises(InputError, match="Ames"):
        compare(simulated=labelled([1, 2], ["ames", "AMES"]), measured=labelled([1], ["Ames"]))


def test_two_values_in_a_measured_day_are_an_error(labelled):
    simulated = labelled([1, 2], [DAYS[0], DAYS[0] + 12 * HOUR])
    with pytest.raises(InputError, match="one value a day"):
        compare(simulated=simulated, measured=labelled([1], DAYS[:1]))


def test_midnights_cut_from_an_hourly_index_are_daily_measurements():
    index = pd.MultiIndex.from_product([["Ames"], [DAYS[0], DAYS[0] + HOUR]])
    hourly = pd.Series([1, 2], index)
    with pytest.raises(InputError, match="one value a day"):
        compare(simulated=hourly, measured=hourly.iloc[:1])


def test_only_grids_match_within_the_rounding_of_float32():
    depths = np.array([0.1, 0.2])
    rounded = depths.astype("f4").astype("f8")
    c = compare(simulated=as_data_array([2, 3], rounded), measured=as_data_array([1, 2], depths))
    assert c.msd == 1
    with pytest.raises(InputError, match="2 of 2 measured points"):
        compare(simulated=as_series([2, 3], rounded), measured=as_series([1, 2], depths))


@pytest.mark.parametrize(("measured_hour", "bias"), [(0, 1), (6, 1.5)])
def test_an_event_has_an_hour_only_if_it_was_measured_with_one(
    workspace, labelled, measured_hour, bias
):
    measured, simulated = DAYS[:2] + measured_hour * HOUR, DAYS[1:] + 18 * HOUR
    workspace.define({"key": [1, 2], "y": measured}, keys="key")
    case = workspace.judge({"key": [1, 2], "y": simulated.to_numpy()})
    c = compare(simulated=labelled(simulated, [1, 2]), measured=labelled(measured, [1, 2]))
    assert (c.bias, case.bias) == pytest.approx((bias, bias))


def test_groups_that_spell_numbers_are_in_their_order(workspace, labelled):
    keys, plots = [1, 2, 3], ["9", "10", "2"]
    workspace.define({"key": keys, "plot": plots, "y": keys}, keys="key", groups="plot")
    case = workspace.judge({"key": keys, "y": keys})
    values = labelled(keys, keys)
    c = compare(simulated=values, measured=values, by=labelled(plots, keys))
    assert list(c.groups) == ["2", "9", "10"]
    assert [group.label for group in case.groups] == ["plot=2", "plot=9", "plot=10"]


@pytest.mark.parametrize(
    "by",
    [
        ["a", None, "a"],
        ["a", np.nan, "a"],
        ["a", " ", "a"],
        np.ma.array(["a", "b", "a"], mask=[0, 1, 0]),
        pd.Series(["a", None, "a"], dtype="string"),
        pd.Series(["a", None, "a"], dtype="category"),
    ],
    ids=["none", "nan", "blank", "masked", "string", "category"],
)
def test_points_without_a_group_make_the_empty_group(workspace, by):
    workspace.define("day,site,y\n1,a,0\n2,,0\n3,a,0\n", groups="site")
    case = workspace.judge({"day": [1, 2, 3], "y": [1, 5, 3]})
    assert [group.label for group in case.groups] == ["site=(empty)", "site=a"]

    given = {"measured": pd.Series([0, 0, 0]), "by": by}
    ranking = compare_models(simulated={"v1": [1, 5, 3]}, **given)
    for c in (compare(simulated=[1, 5, 3], **given), ranking["v1"]):
        biases = [(label, group.bias) for label, group in c.groups.items()]
        assert biases == [("(empty)", 5), ("a", 2)]


@pytest.mark.parametrize("measured", [[0, 0], [[-1, 1], [-1, 1]]], ids=["single", "replicates"])
def test_a_nan_in_an_xarray_mask_is_in_no_group(measured):
    c = compare(
        simulated=xr.DataArray([1, 5]),
        measured=xr.DataArray(measured),
        by=xr.DataArray([7, np.nan]),
    )
    assert (c.n, list(c.groups), c.groups[7].bias) == (2, [7], 1)


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.Categorical, xr.DataArray])
def test_outer_spaces_and_the_form_of_an_accent_make_no_other_group(kind):
    by = kind(["a", "a ", "\u00e9", " e\u0301", " ", "A"])
    side = xr.DataArray if kind is xr.DataArray else np.asarray
    c = compare(simulated=side(np.arange(6.0)), measured=side(np.zeros(6)), by=by)
    biases = {label: group.bias for label, group in c.groups.items()}
    assert biases == {"(empty)": 4, "A": 5, "a": 0.5, "\u00e9": 2.5}


def test_each_of_many_fixed_width_labels_keeps_its_own_points():
    numbers = np.random.default_rng(0).integers(0, 5000, 70_000)
    by = np.char.add("plot ", numbers.astype(str))
    c = compare(simulated=numbers, measured=np.zeros(len(by)), by=by)
    biases = {label: group.bias for label, group in c.groups.items()}
    assert biases == pytest.approx({f"plot {number}": number for number in set(numbers)})


def test_an_empty_label_in_a_level_matches_nothing():
    measured = pd.Series([1, 2], pd.MultiIndex.from_tuples([("Ames", 1), ("Ames", 2)]))
    index = pd.MultiIndex.from_tuples([(None, 1), ("ames", 2), ("ames", None), ("ames", 1)])
    assert compare(simulated=pd.Series([9, 5, 9, 2], index), measured=measured).msd == 5
