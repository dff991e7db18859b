import pytest

from pytest_msd import assert_msd


def test_a_limit_on_each_group_holds_in_a_small_one_too():
    given = {"measured": [1, 2, 3, 4, 5, 1, 2, 3], "by": list("aaaaabbb"), "each": {"min_r": 0.9}}
    assert assert_msd(simulated=[1, 2, 3, 4, 5, 2, 4, 6], **given).n == 8
    with pytest.raises(AssertionError, match=r"r is -1 in b \(min_r 0.9\)"):
        assert_msd(simulated=[1, 2, 3, 4, 5, 3, 2, 1], **given)
