import json
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pytest_msd import InputError, assert_f_test, f_test

NAN = math.nan
PLOTS = np.array([[9, 11, 10.5], [19, 22, 20], [31, 28, 30], [42, 39, 40.5]])
MODEL = np.array([11.0, 20, 28, 41])


def numbers(test):
    return test.f, test.df1, test.df2, test.p


def test_two_points_with_two_replicates():
    test = f_test(simulated=[12, 20], measured=[[9, 11], [19, 21]])
    assert numbers(test) == pytest.approx((2, 2, 2, 1 / 3))
    assert test.to_dict()["variance"] == "equal"


@pytest.mark.parametrize(
    "name", ["soybean_balanced", "soybean_unequal", "soybean_1990_log", "chickweight_unequal"]
)
def test_the_pooled_test_agrees_with_r(reference_data, name):
    folder = reference_data / "reference" / "f_test"
    rows = pd.read_csv(folder / f"{name}.csv")
    r = json.loads((folder / f"{name}.json").read_text())["values"]
    expected = pytest.approx((r["F"], r["df1"], r["df2"], r["p"]), rel=1e-10, abs=0)
    cells = rows.groupby("cell")
    plots = rows.assign(plot=cells.cumcount()).pivot(index="cell", columns="plot", values="y")
    x = cells.pred.first()[::-1]
    assert numbers(f_test(simulated=x, measured=plots, variance="equal")) == expected
    summary = {"measured": cells.y.mean(), "sd": cells.y.std(), "count": cells.size()}
    assert numbers(f_test(simulated=x, **summary, variance="equal")) == expected


def test_unequal_replication_pools_by_degrees_of_freedom():
    # Lack of fit 2 x 4 + 3 x 1 + 1 x 9 = 20 on 3 df; pure error 2 + 8 = 10 on 3 df.
    plots = [[9, 11, NAN], [18, 20, 22], [30, NAN, NAN]]
    test = f_test(simulated=[12, 21, 33], measured=plots, variance="equal")
    assert numbers(test) == pytest.approx((2, 3, 3, stats.f.sf(2, 3, 3)))


def test_unequal_variance_uses_satterthwaite_and_reports_what_it_left_out():
    # The means have variances 1 and 4/3, from 1 and 2 degrees of freedom.
    test = f_test(simulated=[12, 21, 33], measured=[[9, 11, NAN], [18, 20, 22], [30, NAN, NAN]])
    expected = (15 / 7, 49 / 25, 49 / 17)
    assert numbers(test) == pytest.approx((*expected, stats.f.sf(*expected)))
    assert (test.variance, test.left_out) == ("unequal", 1)
    assert "1 point with one replicate left out" in " ".join(repr(test).split())


def test_auto_is_the_papers_test_unless_bartlett_rejects():
    rng = np.random.default_rng(0)
    chosen = set()
    for _ in range(60):
        plots = rng.normal(size=(5, 4)) * np.geomspace(1, 4, 5)[:, None]
        expected = "equal" if stats.bartlett(*plots).pvalue >= 0.05 else "unequal"
        assert f_test(simulated=np.zeros(5), measured=plots).variance == expected
        chosen.add(expected)
    assert len(chosen) == 2


@pytest.mark.parametrize("variance", ["auto", "equal", "unequal"])
def test_summaries_other_units_and_other_orders_give_the_same_test(variance):
    expected = pytest.approx(numbers(f_test(simulated=MODEL, measured=PLOTS, variance=variance)))
    for given in (
        {"simulated": MODEL, "measured": PLOTS.mean(1), "sd": PLOTS.std(1, ddof=1), "count": 3},
        {"simulated": MODEL * 1e-100, "measured": PLOTS * 1e-100},
        {"simulated": MODEL + 1e7, "measured": PLOTS + 1e7},
        {"simulated": MODEL[::-1], "measured": PLOTS[::-1, ::-1]},
    ):
        assert numbers(f_test(**given, variance=variance)) == expected


@pytest.mark.parametrize(
    ("given", "chi2"),
    [
        ({"measured": [10, 20], "measurement_error": 0.5}, 20),
        ({"measured": [10, 20], "measurement_error": "10%"}, 2),
        ({"measured": [10, 20], "measurement_error": [1, 4], "count": [3, 4]}, 4),
        ({"measured": [[9, 11], [20, NAN]], "measurement_error": 1}, 6),
    ],
)
def test_a_known_error_gives_chi_squared(given, chi2):
    test = f_test(simulated=[11, 22], **given)
    assert numbers(test) == pytest.approx((chi2 / 2, 2, math.inf, stats.chi2.sf(chi2, 2)))
    assert f"chi-squared = {chi2} on 2 df" in repr(test)


def test_blocks_test_the_pattern_and_the_bias_apart():
    plots = PLOTS + np.array([0, 5, -3])
    design = np.hstack([np.kron(np.eye(4), np.ones((3, 1))), np.tile(np.eye(3), (4, 1))])
    fitted = design @ np.linalg.lstsq(design, plots.ravel())[0]
    f = 3 * np.var(MODEL - plots.mean(1), ddof=1) / (np.sum((plots.ravel() - fitted) ** 2) / 6)
    p_bias = stats.ttest_1samp((MODEL[:, None] - plots).mean(0), 0).pvalue
    p_pattern = stats.f.sf(f, 3, 6)
    test = f_test(simulated=MODEL, measured=plots, blocks=True)
    assert numbers(test) == pytest.approx((f, 3, 6, 2 * min(p_bias, p_pattern)))
    assert (test.p_bias, test.p_pattern) == pytest.approx((p_bias, p_pattern))


def test_a_failure_gives_the_test_the_breakdown_and_the_worst_point():
    with pytest.raises(AssertionError) as failure:
        assert_f_test(simulated=MODEL + 3, measured=PLOTS)
    text = str(failure.value)
    for part in "more than measurement noise", "(4, 8) df", "too high", "Worst point: [0]":
        assert part in " ".join(text.split())
    assert max(map(len, text.splitlines())) <= 80


def test_alpha_decides():
    given = {"simulated": [12, 20], "measured": [[9, 11], [19, 21]]}
    assert assert_f_test(**given, alpha=0.33).f == 2
    with pytest.raises(AssertionError):
        assert_f_test(**given, alpha=0.34)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "no point has replicates"),
        ({"measured": [[1, NAN], [2, NAN]]}, "no point has replicates"),
        ({"measured": [[0.1] * 3, [0.7] * 3]}, "replicates of every point are equal"),
        ({"measured": [[0.3, 0.1 + 0.2], [2, 2]]}, "replicates of every point are equal"),
        ({"sd": 1}, "sd needs count"),
        ({"count": 3}, "either sd or measurement_error"),
        ({"sd": 1, "count": 3, "measurement_error": 1}, "either sd or measurement_error"),
        ({"sd": [1, -1], "count": 3}, r"not negative.*\[1\] has -1"),
        ({"sd": [1, NAN], "count": 3}, "SD of the replicates is missing at 1 point"),
        ({"sd": 1, "count": 2.5}, "whole number"),
        ({"sd": 1, "count": [3, 0]}, "whole number"),
        ({"sd": 1, "count": [3, NAN]}, "whole number"),
        ({"measured": [[1, 2], [3, 4]], "sd": 1, "count": 2}, "not needed"),
        ({"measurement_error": 0}, "not above zero at 2 points"),
        ({"measured": [0, 2], "measurement_error": "10%"}, "not above zero at 1 point"),
        ({"measurement_error": "ten%"}, "as in '10%'"),
        ({"blocks": True}, "a column of measured for each block"),
        ({"measured": [[1, 2], [3, NAN]], "blocks": True}, "incomplete"),
        ({"measured": [[1], [3]], "blocks": True}, "2 points in 1 block"),
        ({"measured": [[0.1, 0.3], [1.1, 1.3]], "blocks": True}, "differ only by a constant"),
        ({"variance": "unequl"}, "Did you mean 'unequal'"),
        ({"alpha": 5}, "between 0 and 1"),
        ({"alpha": 0}, "between 0 and 1"),
        ({"alpha": NAN}, "one finite number"),
        ({"simulated": [1, NAN], "measurement_error": 1}, "finite simulated value"),
        ({"simulated": [1, 1e200], "measurement_error": 1}, "too large"),
    ],
)
def test_an_unmet_assumption_is_named_and_never_passes(given, message):
    with pytest.raises(InputError, match=message):
        assert_f_test(**{"simulated": [1, 2], "measured": [1, 2], **given})


def test_the_methods_import_only_what_they_need():
    script = """
import sys, pytest_msd as m
m.compare_models(simulated={"a": range(20), "b": [1] * 20}, measured=[2] * 20, time=range(20))
m.cross_validation_summary(simulated=[1, 2], measured=[1, 3], prediction_variance=1)
assert "scipy" not in sys.modules
m.f_test(simulated=[12, 20], measured=[[9, 11], [19, 21]])
m.equivalence_test(simulated=[12, 20], measured=[[9, 11], [19, 21]], tolerance=1)
print(sorted({"scipy.stats", "scipy.optimize", "pandas", "pyarrow"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == ("[]", "")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"blocks": "no"}, "Give True"),
        ({"measurement_error": 1, "variance": "equal"}, "states the variance"),
        ({"measurement_error": 1e-200}, "not above zero"),
        ({"measurement_error": 1e200}, "not finite"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(options, reason):
    with pytest.raises(InputError, match=reason):
        f_test(simulated=[12, 20], measured=[[9, 11], [19, 22]], **options)


def test_blocks_that_all_miss_alike_fail_on_the_bias():
    test = f_test(simulated=PLOTS.mean(1) + 1, measured=PLOTS, blocks=True)
    p_bias = stats.ttest_1samp((PLOTS.mean() + 1 - PLOTS).mean(0), 0).pvalue
    assert test.p == pytest.approx(2 * p_bias)
    assert f"in blocks (bias p = {p_bias:.3g};" in " ".join(repr(test).split())
    assert f_test(simulated=PLOTS.mean(1), measured=PLOTS, blocks=True).p == 1


@pytest.mark.parametrize("unit", [-1e20, -1, 1e-20])
def test_copied_blocks_are_told_from_real_ones_in_any_unit(unit):
    expected = numbers(f_test(simulated=MODEL, measured=PLOTS, blocks=True))
    test = f_test(simulated=unit * MODEL, measured=unit * PLOTS, blocks=True)
    assert numbers(test) == pytest.approx(expected)
    copies = unit * (np.array([[0], [1.1], [70.7]]) + np.array([0, 0.3, 0.7]))
    with pytest.raises(InputError, match="differ only by a constant"):
        f_test(simulated=[0, 0, 0], measured=copies, blocks=True)


def test_blocks_need_two_points():
    with pytest.raises(InputError, match="1 point in 3 blocks"):
        f_test(simulated=MODEL[:1], measured=PLOTS[:1], blocks=True)


@pytest.mark.parametrize("unit", [-1e20, 1e20])
def test_replicates_that_differ_only_by_rounding_are_equal_in_any_unit(unit):
    plots = unit * np.array([[0.3, 0.1 + 0.2], [3e-9, np.nextafter(3e-9, 1)]])
    with pytest.raises(InputError, match="replicates of every point are equal"):
        f_test(simulated=[1, 2], measured=plots)


@pytest.mark.parametrize(
    ("sd", "variance"),
    [([0, 0, 2], "equal"), ([0, 2, 2], "equal"), ([0, 0.01, 0.9], "unequal")],
)
def test_points_whose_replicates_are_equal_have_no_say_in_bartletts_test(sd, variance):
    test = f_test(simulated=[11, 21, 31], measured=[10, 20, 30], sd=sd, count=4)
    assert test.variance == variance
    assert test.f == pytest.approx(4 / np.mean(np.square(sd)))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("p", "passes"), [(0.0011, True), (0.0009, False)])
def test_an_unreplicated_point_fails_only_for_a_gross_error(p, passes, sign):
    # The widest SD is the root of 2, which triples for a value thrice the largest of the others.
    error = 3 * math.sqrt(2 * stats.f.isf(p, 1, 2))
    plots = sign * np.array([[9, 11], [19, 21], [60, NAN]])
    simulated = sign * np.array([10, 20, 60 + error])
    test = f_test(simulated=simulated, measured=plots)
    assert (test.p, test.p_left_out) == pytest.approx((1, p))
    if passes:
        assert assert_f_test(simulated=simulated, measured=plots) == test
    else:
        with pytest.raises(AssertionError, match="1 point with one replicate"):
            assert_f_test(simulated=simulated, measured=plots)
    assert f"where p = {p}" in " ".join(repr(test).split())
