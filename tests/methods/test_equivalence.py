import math

import numpy as np
import pytest
from scipy import stats

from pytest_msd import InputError, assert_equivalent, equivalence_test, f_test

# MSD = 2 and V = 0.5, on 10 and 20 degrees of freedom.
VECTOR = {"simulated": [2**0.5] * 10, "measured": [0] * 10, "sd": 1.5**0.5, "count": 3}


@pytest.mark.parametrize("variance", ["equal", "unequal"])
def test_the_worked_example(variance):
    test = equivalence_test(**VECTOR, tolerance=1, variance=variance)
    assert (1 - test.p, test.low, test.high) == pytest.approx(
        (0.191225, 0.556421, 2.658603), abs=1e-6
    )
    assert (test.verdict, test.variance) == ("inconclusive", variance)
    assert test.to_dict()["msd_corrected"] == pytest.approx(1.5)


def test_a_vanishing_tolerance_gives_the_f_test():
    p = 1 - equivalence_test(**VECTOR, tolerance=1e-9).p
    assert p == pytest.approx(0.0040395, abs=1e-7)
    assert p == pytest.approx(f_test(**VECTOR).p, abs=2e-6)


@pytest.mark.parametrize(("n", "error"), [(2, 3), (10, 1.5), (10, 300), (10, 2000), (20_000, 1.2)])
def test_a_known_error_gives_the_noncentral_chi_squared(n, error):
    given = {"simulated": np.full(n, error), "measured": np.zeros(n), "measurement_error": 1}
    test = equivalence_test(**given, tolerance=error)
    chances = stats.ncx2.cdf(
        n * error**2, n, n * np.array([test.low or 1e-12, test.high, error**2])
    )
    assert chances[1:] == pytest.approx([0.05, test.p], abs=1e-6)
    assert chances[0] == pytest.approx(0.95, abs=1e-6) or (test.low == 0 and chances[0] < 0.95)


def test_the_verdict_follows_the_interval():
    verdicts = [equivalence_test(**VECTOR, tolerance=t).verdict for t in (0.74, 0.75, 1.63, 1.64)]
    assert verdicts == ["different", "inconclusive", "inconclusive", "equivalent"]


def test_noisy_data_pass_the_f_test_but_not_equivalence():
    given = {"simulated": [12, 18, 33], "measured": [[2, 18], [11, 29], [20, 40]]}
    assert f_test(**given).p > 0.9
    with pytest.raises(AssertionError, match="The data cannot decide"):
        assert_equivalent(**given, tolerance=1)


@pytest.mark.parametrize("known", [False, True])
def test_wider_scatter_never_helps_a_model_to_pass(known):
    def test(sd):
        noise = {"measurement_error" if known else "sd": sd, "count": 3}
        return equivalence_test(simulated=[0.1] * 10, measured=[0] * 10, **noise, tolerance=0.5)

    verdicts = [test(sd).verdict for sd in (0.01, 0.5, 5, 500)]
    assert verdicts == ["equivalent", "equivalent", "inconclusive", "inconclusive"]


def in_blocks(block_sd, noise):
    rng = np.random.default_rng(0)
    residuals = rng.normal(0, noise, (10, 4))
    residuals -= residuals.mean(axis=0)
    return residuals + block_sd * np.array([-1.0, 1, -1, 1])


def test_in_blocks_a_pure_bias_has_the_t_interval_of_the_block_means():
    given = {"simulated": [3] * 10, "measured": in_blocks(1, 1e-4), "tolerance": 4}
    test = equivalence_test(**given, blocks=True)
    margin = stats.t.isf(0.05, 3) * math.sqrt(1 / 3)
    assert (test.low**0.5, test.high**0.5) == pytest.approx((3 - margin, 3 + margin), rel=5e-3)
    assert test.msd_corrected == pytest.approx(9 - 1 / 3)
    assert test.verdict == "inconclusive"


def test_in_blocks_a_pure_pattern_has_the_interval_of_the_residual():
    plots, errors = in_blocks(0, 1), np.resize([2.0, -2], 10)
    test = equivalence_test(simulated=errors, measured=plots, tolerance=2, blocks=True)
    # The same as 9 independent points: one degree of freedom has gone to the means.
    msv, residual = np.var(errors - plots.mean(1)), plots.var(1, ddof=1).sum() / 9
    same = {"simulated": [msv**0.5] * 9, "measured": [0] * 9, "sd": (0.9 * residual) ** 0.5}
    expected = equivalence_test(**same, count=4, tolerance=2)
    assert (test.low, test.high) == pytest.approx((expected.low, expected.high), rel=0.02)


def test_a_model_that_is_shown_to_be_off_says_so():
    with pytest.raises(AssertionError, match=r"above the tolerance of 0\.5: .* 0\.746 to\s+1\.63"):
        assert_equivalent(**VECTOR, tolerance=0.5)
    assert assert_equivalent(**VECTOR, tolerance=2).verdict == "equivalent"


def test_a_negative_corrected_msd_is_kept_but_shown_as_zero():
    test = equivalence_test(simulated=[10, 20], measured=[[9, 11], [19, 21]], tolerance=1)
    assert (test.msd_corrected, test.low) == (-1, 0)
    assert repr(test).endswith("noise: 0")


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_the_unit_does_not_matter(unit):
    scaled = VECTOR | {"simulated": [2**0.5 * unit] * 10, "sd": 1.5**0.5 * unit}
    test = equivalence_test(**scaled, tolerance=unit)
    assert (1 - test.p, test.high / unit**2) == pytest.approx((0.191225, 2.658603), abs=1e-6)


def test_an_error_far_above_the_noise_is_pinned_down():
    test = equivalence_test(**VECTOR | {"simulated": [1e9] * 10}, tolerance=1)
    margin = stats.t.isf(0.05, 20) * math.sqrt(0.5 / 10)
    assert (test.low**0.5 - 1e9, test.high**0.5 - 1e9) == pytest.approx((-margin, margin), abs=1e-3)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"tolerance": 0}, "above zero"),
        ({"tolerance": "1"}, "one finite number"),
        ({"alpha": 0.5}, r"between 0 and 0\.5"),
        ({"sd": None, "count": None}, "no point has replicates"),
        ({"sd": 0}, "are equal"),
        ({"sd": None, "measurement_error": -1}, "above zero"),
    ],
)
def test_an_unmet_assumption_is_named_and_never_passes(given, message):
    with pytest.raises(InputError, match=message):
        assert_equivalent(**{**VECTOR, "tolerance": 9, **given})


@pytest.mark.parametrize(
    "noise", [{"sd": 2, "variance": "equal"}, {"sd": 2}, {"measurement_error": 2}], ids=str
)
def test_the_corrected_msd_is_the_msd_less_the_variance_of_a_mean(noise):
    test = equivalence_test(simulated=[13, 19], measured=[10, 20], count=2, **noise, tolerance=1)
    assert test.msd_corrected == pytest.approx((9 + 1) / 2 - 4 / 2)


def test_a_percentage_of_a_measured_zero_adds_no_noise():
    given = {"simulated": [1, 13], "measurement_error": "10%", "tolerance": 9}
    assert equivalence_test(**given, measured=[0, 10]).msd_corrected == pytest.approx(5 - 1 / 2)
    with pytest.raises(InputError, match="not above zero"):
        equivalence_test(**given, measured=[0, 0])


@pytest.mark.parametrize(("error", "verdict"), [(5.9, "equivalent"), (6.1, "inconclusive")])
def test_all_the_error_of_an_unreplicated_point_counts_against_the_model(error, verdict):
    # One point in four, so an error of 6 alone uses up a tolerance of 3.
    plots = [[9.99, 10.01], [19.99, 20.01], [29.99, 30.01], [40, math.nan]]
    test = equivalence_test(simulated=[10, 20, 30, 40 + error], measured=plots, tolerance=3)
    assert (test.verdict, test.left_out, test.p < 0.05) == (verdict, 1, True)
    assert ("too large to leave out" in " ".join(repr(test).split())) == (error > 6)


def test_an_exact_unreplicated_point_does_not_make_up_for_the_others():
    given = VECTOR | {"simulated": [2**0.5] * 10 + [0] * 10, "measured": [0] * 20}
    test = equivalence_test(**given | {"count": [3] * 10 + [1] * 10}, tolerance=1.5)
    assert test.verdict == "inconclusive"


@pytest.mark.parametrize(("alpha", "chance"), [(0.05, 0.15), (0.3, 0.5)])
def test_an_error_below_the_noise_is_credited_only_down_to_a_likely_one(alpha, chance):
    def high(msd):
        given = VECTOR | {"simulated": [msd**0.5] * 10}
        return equivalence_test(**given, tolerance=1, alpha=alpha).high

    least = 0.5 * stats.f.ppf(chance, 10, 20)
    assert high(0) == pytest.approx(high(least))
    assert high(1.02 * least) > high(0) > 0


def test_an_alpha_of_zero_is_refused():
    with pytest.raises(InputError, match="between 0 and"):
        equivalence_test(**VECTOR, tolerance=1, alpha=0)


@pytest.mark.parametrize("unit", [1e-3, 1e3])
@pytest.mark.parametrize("bias", [-3, 3])
def test_in_blocks_the_squares_of_bias_and_pattern_add(bias, unit):
    simulated = bias + np.resize([4.0, -4], 10)
    given = {"simulated": unit * simulated, "measured": unit * in_blocks(1, 1e-4)}
    test = equivalence_test(**given, tolerance=unit, blocks=True)
    margin = stats.t.isf(0.05, 3) * math.sqrt(1 / 3)
    expected = (16 + (3 - margin) ** 2, 16 + (3 + margin) ** 2)
    assert (test.low / unit**2, test.high / unit**2) == pytest.approx(expected, rel=5e-3)


def test_in_blocks_a_large_pattern_does_not_blur_the_bias():
    simulated = 3 + np.resize([400.0, -400], 10)
    test = equivalence_test(
        simulated=simulated, measured=in_blocks(1, 1e-6), tolerance=1, blocks=True
    )
    margin = stats.t.isf(0.05, 3) * math.sqrt(1 / 3)
    assert test.high - 400**2 == pytest.approx((3 + margin) ** 2, rel=0.01)
