import numpy as np
import pytest

from pytest_msd import InputError, assert_msd

HIGH = {"simulated": [11, 22], "measured": [10, 20]}


def failure(**arguments):
    with pytest.raises(AssertionError) as caught:
        assert_msd(**arguments)
    return str(caught.value)


def test_a_value_on_its_limit_passes():
    c = assert_msd(**HIGH, max_bias=1.5, max_pbias=10, min_nse=0.9, min_n=2, max_n=2)
    assert (c.bias, c.pbias) == pytest.approx((1.5, 10))


def test_every_missed_limit_is_named_with_its_direction():
    text = failure(**HIGH, max_bias=1.4, max_pbias=9, min_nse=0.95, max_rmsd=9)
    assert "bias is +1.5, too high (max_bias 1.4)" in text
    assert "pbias is +10%, too high (max_pbias 9)" in text
    assert "nse is 0.9 (min_nse 0.95)" in text
    assert "max_rmsd" not in text
    assert "Worst point:  [1]  measured 20, simulated 22" in text


def test_a_signed_limit_bounds_the_magnitude():
    assert "bias is -1.5, too low" in failure(simulated=[10, 20], measured=[11, 22], max_bias=1)


def test_a_near_miss_shows_enough_digits():
    assert "msd is 2.5 (max_msd 2.4999999)" in failure(**HIGH, max_msd=2.4999999)
    assert "is 1.000002 " in failure(simulated=[1.000001], measured=[0], max_msd=1)


def test_an_undefined_statistic_fails_its_limit_and_says_why():
    text = failure(simulated=[0.1, 0.2, 0.1], measured=[0.1] * 3, min_nse=-1e99)
    assert "nse is undefined, because the measurements do not vary" in " ".join(text.split())


def test_limits_for_each_group_name_the_group():
    pair = {"simulated": [1, 2, 5], "measured": [1, 2, 3], "by": ["NY", "NY", "KS"]}
    assert "rmsd is 2 in KS (max_rmsd 1.9)" in failure(**pair, each={"max_rmsd": 1.9})
    assert assert_msd(**pair, each={"max_rmsd": 2}).groups["NY"].msd == 0


def test_the_worst_point_is_named_by_its_place_in_the_callers_array():
    measured = np.array([[np.nan, 1], [2, 3]])
    assert "[1, 0]" in failure(simulated=np.array([[0, 1], [9, 3]]), measured=measured, max_sb=0)


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({}, "no limit"),
        ({"max_rmse": 1}, "Did you mean 'max_rmsd'"),
        ({"max_nse": 1}, "Did you mean 'min_nse'"),
        ({"rmsd": 1}, "Did you mean 'max_rmsd'"),
        ({"max_sb_share": 0.5}, "Shares take no limit"),
        ({"max_mean_measured": 5}, "takes no limit"),
        ({"max_rmsd": float("nan")}, "finite"),
        ({"max_rmsd": float("inf")}, "finite"),
        ({"max_bias": -1}, "magnitude"),
        ({"max_rmsd": "1"}, "must be a number"),
        ({"max_rmsd": None}, "must be a number"),
        ({"max_rmsd": True}, "must be a number"),
        ({"min_skill": 0}, "'naive'"),
        ({"each": {"max_rmsd": 1}}, "Give `by`"),
    ],
)
def test_a_limit_that_could_not_work_is_refused(limits, message):
    with pytest.raises(InputError, match=message):
        assert_msd(**HIGH, **limits)


def test_the_name_of_a_column_is_not_taken_for_one_group():
    with pytest.raises(InputError, match=r"by=table\['site'\]"):
        assert_msd(simulated=[1, 3], measured=[2, 2], by="site", each={"max_bias": 0.5})


@pytest.mark.parametrize("each", [0.5, {2001: {"max_rmsd": 1}}])
def test_each_must_hold_limits(each):
    with pytest.raises(InputError, match="limits by name"):
        assert_msd(**HIGH, by=[2001, 2002], each=each)
