import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from pytest_msd import InputError, assert_response, sensitivity

INPUTS = {"rain": 600, "nitrogen": 120}


def crop(rain, nitrogen, variety="early", irrigated=False):
    return min(rain / 100, 2 + nitrogen / 20)


def lookup(*outputs):
    """Assert on a model that gives these outputs at x = 0, 1, 2 and so on."""
    vary = {"x": range(len(outputs))}
    return lambda expect, **more: assert_response(
        lambda x: outputs[x], inputs={}, vary=vary, expect=expect, **more
    )


def test_the_elasticity_of_a_power_law_is_its_exponent():
    found = sensitivity(lambda a, b, c: a**0.5 / b**3, {"a": 4, "b": -2, "c": 1}, step=1e-5)
    assert found == pytest.approx({"a": 0.5, "b": -3, "c": 0})
    assert list(found) == ["b", "a", "c"]


def test_the_step_is_relative_and_central():
    assert sensitivity(lambda x: x**3, inputs={"x": 7}, step=0.1)["x"] == pytest.approx(3.01)


def test_labels_and_switches_are_held_and_vary_narrows_the_rest():
    inputs = INPUTS | {"variety": "late", "irrigated": True}
    assert sensitivity(crop, inputs) == pytest.approx({"rain": 1, "nitrogen": 0})
    assert list(sensitivity(crop, inputs | {"nitrogen": 0}, vary=["rain"])) == ["rain"]


@pytest.mark.parametrize("kind", [list, np.array, pd.Series])
def test_a_series_of_inputs_is_scaled_as_a_whole_and_left_unchanged(kind):
    def model(rain, area):
        rain[0] = rain[0] * 2
        return np.cumsum(rain) ** 2 * area

    rain = kind([0.0, 1.0, 3.0])
    found = sensitivity(model, {"rain": rain, "area": 2})
    assert found["rain"] == pytest.approx([math.nan, 2, 2], nan_ok=True)
    assert found["area"][1:] == pytest.approx([1, 1])
    assert repr(found).splitlines()[1].split() == ["rain", "+2"]


@pytest.mark.parametrize("kind", [dict, SimpleNamespace])
def test_one_of_several_outputs_is_picked_by_name(kind):
    found = sensitivity(lambda x: kind(leaf=x, grain=x * x), {"x": 3}, output="grain")
    assert found["x"] == pytest.approx(2)


@pytest.mark.parametrize(
    ("model", "given", "message"),
    [
        (crop, {"inputs": INPUTS | {"nitrogen": 0}}, "'nitrogen' is zero"),
        (crop, {"inputs": {"rain": 600}}, "missing a required argument: 'nitrogen'"),
        (crop, {"vary": ["rainn"]}, "Did you mean 'rain'"),
        (crop, {"step": 10}, "between 0 and 1"),
        (lambda **_: 0, {}, "output is zero"),
        (lambda **_: None, {}, "None, NaN or infinite"),
        (lambda rain, **_: 1 if rain < 650 else math.nan, {}, "for rain=660 is"),
        (lambda rain, **_: np.ones(int(rain)), {}, "shape of the model's output changes"),
        (lambda **_: {"leaf": 1, "grain": 2}, {}, "returns leaf, grain"),
        (lambda **_: {"grain": 2}, {"output": "grian"}, "Did you mean 'grain'"),
    ],
)
def test_sensitivity_refuses_what_has_no_elasticity(model, given, message):
    with pytest.raises(InputError, match=message):
        sensitivity(model, **{"inputs": INPUTS, **given})


def test_an_error_in_the_model_says_which_run_it_was():
    with pytest.raises(ZeroDivisionError) as failure:
        assert_response(lambda x: 1 / x, {}, vary={"x": [0, 1]}, expect="decreasing")
    assert failure.value.__notes__ == ["The model was run with x=0."]


def test_inputs_vary_one_at_a_time_in_rising_order():
    vary = {"nitrogen": [120, 0, 60], "rain": np.array([300, 900])}
    outputs = assert_response(crop, inputs=INPUTS, vary=vary, expect="increasing")
    assert (outputs["nitrogen"].tolist(), outputs["rain"].tolist()) == ([2, 5, 6], [3, 8])


@pytest.mark.parametrize(
    ("outputs", "only"),
    [
        ((1, 2, 2), "increasing"),
        ((3, 3, 1), "decreasing"),
        ((1, 3, 3, 2), "peak"),
        ((0.3, 0.1 + 0.2, 0.3), "constant"),
        ((3, 1, 2), None),
        ((1, 3, 2, 4, 1), None),
        (([1, 1], [1, 2], [1, 3]), "increasing"),
        (([1, 5], [2, 4], [9, 4]), None),
    ],
)
@pytest.mark.parametrize("expect", ["increasing", "decreasing", "peak", "constant"])
def test_each_shape_meets_only_its_own_expectation(outputs, only, expect):
    if expect == only:
        assert np.array_equal(lookup(*outputs)(expect)["x"], outputs)
    else:
        with pytest.raises(AssertionError, match="should"):
            lookup(*outputs)(expect)


def test_small_falls_are_tolerated_but_cannot_add_up():
    assert lookup(1, 5, 4.94)("increasing", tolerance=0.1)["x"][-1] == 4.94
    with pytest.raises(AssertionError, match="x=3"):
        lookup(1, 5, 4.94, 4.88)("increasing", tolerance=0.1)


def test_a_failure_marks_the_value_with_enough_digits():
    with pytest.raises(AssertionError) as failure:
        lookup(1, 5.00002, 5.00001)("increasing")
    assert str(failure.value).splitlines()[-1].split() == ["2", "5.00001", "<--"]


def test_every_input_that_fails_is_reported():
    vary = {"rain": [100, 200], "variety": ["early", "late"]}
    with pytest.raises(
        AssertionError, match=r"(?s)fall with rain.*variety, but it does not respond"
    ):
        assert_response(
            crop, INPUTS, vary=vary, expect={"rain": "decreasing", "variety": "increasing"}
        )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"vary": {}}, "vary must map"),
        ({"vary": {"nitrogn": [0, 60]}}, "Did you mean 'nitrogen'"),
        ({"vary": {"nitrogen": [60, 60]}}, "2 or more different values"),
        ({"vary": {"nitrogen": 60}}, "2 or more different values"),
        ({"vary": {"nitrogen": [0, math.nan]}}, "finite number"),
        ({"expect": "peak"}, "3 or more"),
        ({"expect": "increase"}, "Did you mean 'increasing'"),
        ({"expect": {"sun": "increasing"}}, "one entry for each input"),
        ({"tolerance": -1}, "negative"),
    ],
)
def test_a_check_that_could_not_fail_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        assert_response(crop, INPUTS, **{"vary": {"rain": [1, 2]}, "expect": "increasing", **given})


def test_a_model_may_take_its_inputs_as_one_dict():
    def model(values):
        return values["rain"] ** 2 / values["heat"]

    inputs = {"rain": 600, "heat": 20}
    assert sensitivity(model, inputs=inputs)["rain"] == pytest.approx(2)
    outputs = assert_response(model, inputs=inputs, vary={"heat": [10, 20]}, expect="decreasing")
    assert outputs["heat"].tolist() == [36000, 18000]


@pytest.mark.parametrize("kind", [dict, pd.DataFrame])
def test_a_model_that_changes_a_table_in_place_starts_each_run_afresh(kind):
    def model(weather, factor):
        weather["rain"] *= factor
        return weather["rain"].sum()

    weather = kind({"rain": np.array([1.0, 2.0])})
    assert sensitivity(model, {"weather": weather, "factor": 2}) == pytest.approx({"factor": 1})
    assert list(weather["rain"]) == [1, 2]
