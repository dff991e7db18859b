"""`assert result` gives the verdict, or an error where there is none."""

import pickle

import numpy as np
import pytest

import pytest_msd as msd

PLOTS = np.array([[9, 11, 10.5], [19, 22, 20], [31, 28, 30], [42, 39, 40.5], [48, 52, 50]])
MEANS = PLOTS.mean(axis=1)
PAIRS = {"simulated": MEANS + 1, "measured": MEANS}


def rank():
    return msd.compare_models(simulated={"a": MEANS + 1, "b": MEANS + 2}, measured=MEANS)


def fit_trial(family=msd.ammi):
    gen, env, rep = np.indices((4, 3, 2)).reshape(3, -1)
    table = {"gen": gen, "env": env, "rep": rep, "y": np.random.default_rng(0).normal(9, 1, 24)}
    return family(table, genotype="gen", environment="env", value="y", replicate="rep")


@pytest.mark.parametrize(("bias", "passes"), [(0, True), (9, False)])
def test_an_f_test_is_its_verdict(bias, passes):
    assert bool(msd.f_test(simulated=MEANS + bias, measured=PLOTS)) is passes


def test_an_f_test_is_false_for_a_gross_error_at_a_point_that_it_left_out():
    test = msd.f_test(simulated=[10, 20, 3000], measured=[[9, 11], [19, 21], [30, np.nan]])
    assert (test.p, bool(test)) == (1, False)


def test_an_f_test_that_passed_its_own_alpha_is_true():
    # 2.3 standard errors is p = 0.021.
    given = {"simulated": [2.3], "measured": [0], "measurement_error": 1}
    assert not msd.f_test(**given)
    assert msd.assert_f_test(**given, alpha=0.01)


@pytest.mark.parametrize(
    ("tolerance", "verdict"), [(9, "equivalent"), (5, "inconclusive"), (1, "different")]
)
def test_equivalence_is_true_only_on_evidence(tolerance, verdict):
    test = msd.equivalence_test(simulated=MEANS + 5, measured=PLOTS, tolerance=tolerance)
    assert (test.verdict, bool(test)) == (verdict, verdict == "equivalent")


def test_what_an_assertion_returns_is_true():
    comparison = msd.assert_msd(**PAIRS, max_rmsd=2)
    assert comparison
    assert pickle.loads(pickle.dumps(comparison))
    assert msd.assert_equivalent(simulated=MEANS, measured=PLOTS, tolerance=9)
    assert msd.assert_response(lambda x: x, {"x": 1}, vary={"x": [1, 2]}, expect="increasing")


@pytest.mark.parametrize(
    "make_result",
    [
        lambda: msd.compare(**PAIRS),
        lambda: msd.compare(**PAIRS, by=list("aabbb")).groups["a"],
        lambda: msd.from_regression(slope=1, intercept=0, r=0.8, mean_measured=7, sd_measured=2),
        rank,
        lambda: rank()["a"],
        lambda: rank().paired["b"],
        lambda: msd.cross_validation_summary(**PAIRS),
        lambda: msd.sensitivity(lambda x: x, {"x": 1}),
        fit_trial,
        lambda: fit_trial(msd.gge).diagnose(5),
        lambda: fit_trial().disagreement(1, fit_trial(msd.grand_mean_pca)),
    ],
)
def test_a_result_without_a_verdict_says_what_to_test(make_result):
    result = make_result()
    with pytest.raises(msd.InputError, match=r"neither a pass nor a failure.*\. (Test|Use|Set) "):
        bool(result)


def test_mappings_still_work_as_mappings():
    ranking = rank()
    assert (len(ranking), "a" in ranking, ranking.get("c")) == (2, True, None)
    assert dict(ranking) == {"a": ranking.get("a"), "b": ranking["b"]}
    assert dict(msd.sensitivity(lambda x: x, {"x": 1})) == {"x": pytest.approx(1)}
    assert msd.compare(**PAIRS, by=list("aabbb")).groups
    assert not msd.compare(**PAIRS).groups
