import math

import numpy as np
import pytest

from pytest_msd import InputError, compare, from_regression, from_summary
from tests.support import FROM_POINTS, regression_test

X = np.array([6.1, 7.4, 5.2, 9.9, 8.3, 7.7])
Y = np.array([5.0, 7.9, 5.5, 8.1, 6.6, 7.0])
LINE = {"slope": 0.5, "intercept": 1, "r": 0.8, "mean_measured": 5, "sd_measured": 2}
SUMMARY = {"r": 0.8, "mean_simulated": 6, "mean_measured": 5, "cv_simulated": 9, "cv_measured": 9}


def same_as_the_points(published, x, y):
    need_points = dict.fromkeys(["mae", "willmott_d", *FROM_POINTS], math.nan)
    expected = compare(simulated=x, measured=y).to_dict() | need_points
    assert published.to_dict() == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("sd_measured", "sd_simulated", "r", "sdsd", "lcs", "p_slope"),
    [
        pytest.param(0.58, 0.59, 0.22 * 0.59 / 0.58, 0.0001, 0.531, 0.050, id="NY CERES-Maize"),
        pytest.param(0.58, 0.93, 0.09 * 0.93 / 0.58, 0.1225, 0.923, 0.003, id="NY ALMANAC"),
        pytest.param(1.86, 1.68, 0.825, 0.0324, 1.094, 0.71, id="KS CERES-Maize"),
        pytest.param(1.86, 2.34, 0.714, 0.2304, 2.490, 0.059, id="KS ALMANAC"),
    ],
)
def test_the_maize_example_of_kobayashi_and_salam(sd_measured, sd_simulated, r, sdsd, lcs, p_slope):
    shared = {"r": r, "mean_measured": 7, "sd_measured": sd_measured, "n": 10}
    for c in (
        from_summary(**shared, mean_simulated=7, sd_simulated=sd_simulated),
        from_regression(**shared, slope=r * sd_measured / sd_simulated, intercept=0),
    ):
        assert (c.sdsd, c.lcs) == (pytest.approx(sdsd), pytest.approx(lcs, abs=5e-4))
        assert regression_test(c.to_dict()).p_slope == pytest.approx(p_slope, rel=0.01, abs=5e-4)


@pytest.mark.parametrize("x", [X, 20 - X], ids=["rising", "falling"])
@pytest.mark.parametrize("response", ["measured", "simulated"])
def test_a_regression_line_gives_what_the_points_would(x, response):
    slope, intercept = np.polyfit(x, Y, 1) if response == "measured" else np.polyfit(Y, x, 1)
    line = {"slope": slope, "intercept": intercept, "response": response, "n": 6}
    r = np.corrcoef(x, Y)[0, 1]
    first = from_regression(**line, r=r, mean_measured=Y.mean(), sd_measured=Y.std())
    same_as_the_points(first, x, Y)
    sample = {"sd_measured": Y.std(ddof=1), "ddof": 1}
    same_as_the_points(from_regression(**line, r2=r * r, mean_simulated=x.mean(), **sample), x, Y)


@pytest.mark.parametrize("shift", [0, -20])
def test_a_summary_gives_what_the_points_would(shift):
    x, y = X + shift, Y + shift
    given = {"r": np.corrcoef(x, y)[0, 1], "mean_simulated": x.mean(), "mean_measured": y.mean()}
    cv_x, cv_y = (100 * v.std(ddof=1) / abs(v.mean()) for v in (x, y))
    for spread in (
        {"cv_simulated": cv_x, "cv_measured": cv_y},
        {"sd_simulated": x.std(), "sd_measured": y.std()},
        {"sd_simulated": x.std(ddof=1), "cv_measured": cv_y, "ddof": 1},
    ):
        same_as_the_points(from_summary(**given, **spread, n=6), x, y)


def test_a_published_comparison_prints_its_breakdown():
    assert "too high" in repr(from_regression(**LINE))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"slope": 0}, "neither may be zero"),
        ({"r": -0.8}, "signs must agree"),
        ({"r": 80}, "from -1 to 1"),
        ({"r2": 0.64}, "r or r2, not both"),
        ({"mean_measured": None}, "give mean_measured or mean_simulated"),
        ({"sd_measured": -2}, "cannot be negative"),
        ({"sd_measured": 0}, "no regression line"),
        ({"intercept": math.nan}, "intercept must be one finite number"),
        ({"response": "y"}, "'measured' or 'simulated'"),
    ],
)
def test_an_impossible_line_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        from_regression(**LINE | given)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"n": None}, "needs n"),
        ({"n": 1}, "2 or more"),
        ({"mean_measured": 0}, "gives no SD"),
        ({"sd_measured": 1}, "not both"),
        ({"ddof": 2}, "ddof is 2"),
    ],
)
def test_an_impossible_summary_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        from_summary(**{**SUMMARY, "n": 10, **given})


def test_an_unknown_number_of_points_is_not_printed():
    c = from_regression(slope=0.5, intercept=0, r=1, mean_measured=2, sd_measured=1)
    assert str(c).startswith("rmsd 2.236, ")
    assert ">nan<" not in c._repr_html_()


def test_a_slope_of_almost_zero_is_refused_instead_of_giving_infinity():
    with pytest.raises(InputError, match="too large"):
        from_regression(slope=1e-300, intercept=1, r=0.5, mean_measured=1, sd_measured=1)
