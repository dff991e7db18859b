"""`compare_models` holds its alpha on a series in a plain array, and keeps its power elsewhere."""

import numpy as np
import pytest
from scipy.signal import lfilter

from pytest_msd import compare_models

RUNS = 200


def series(rng, shape, correlation):
    """Return errors with an SD of 1, whose neighbours along the first axis correlate."""
    shocks = rng.normal(size=shape)
    shocks[1:] *= (1 - correlation**2) ** 0.5
    return lfilter([1], [1, -correlation], shocks, axis=0)


def share_told_apart(shape, correlation, msd_ratio=1, **options):
    rng = np.random.default_rng(0)
    told_apart = 0
    for _ in range(RUNS):
        a, b = series(rng, shape, correlation), series(rng, shape, correlation)
        models = {"a": a, "b": msd_ratio**0.5 * b}
        ranking = compare_models(simulated=models, measured=np.zeros(shape), **options)
        told_apart += min(ranking.p_adjusted.values()) < 0.05
    return told_apart / RUNS


@pytest.mark.parametrize(
    ("shape", "correlation"), [(30, 0.8), (300, 0.8), (365, 0.95), (365, 0.99), ((100, 4), 0.9)]
)
def test_equally_good_models_of_a_series_are_seldom_told_apart(shape, correlation):
    # Three standard errors above 5%.
    assert share_told_apart(shape, correlation) < 0.096


def test_a_stated_series_with_a_long_memory_holds_its_alpha_too():
    assert share_told_apart(365, 0.99, time=np.arange(365)) < 0.096


@pytest.mark.parametrize(("shape", "correlation", "power"), [(30, 0, 0.25), (300, 0.8, 0.55)])
def test_twice_the_msd_is_still_found(shape, correlation, power):
    assert share_told_apart(shape, correlation, msd_ratio=2) > power


def test_a_plain_series_with_gaps_gets_the_test_of_a_stated_one():
    a, b = series(np.random.default_rng(0), (200, 2), 0.9).T
    measured = np.where(np.arange(200) % 7 == 0, np.nan, 0)
    given = {"simulated": {"a": a, "b": 3 * b}, "measured": measured}
    ranking = compare_models(**given)
    assert ranking.paired == compare_models(**given, time=np.arange(200)).paired
    assert "(cosine, adjusted)" in repr(ranking)


def test_a_long_series_is_recognised_though_it_begins_without_error():
    a, b = series(np.random.default_rng(0), (200_000, 2), 0.5).T
    a[:100_000] = b[:100_000] = 0
    ranking = compare_models(simulated={"a": a, "b": 2 * b}, measured=np.zeros(200_000))
    assert ranking.paired["b"].method == "cosine"


def test_a_table_gives_one_p_whichever_axis_is_time():
    a, b = np.moveaxis(series(np.random.default_rng(0), (100, 4, 2), 0.9), 2, 0)
    measured = np.where(a > 2, np.nan, 0)
    by_rows = compare_models(simulated={"a": a, "b": 2 * b}, measured=measured)
    by_columns = compare_models(simulated={"a": a.T, "b": 2 * b.T}, measured=measured.T)
    assert by_rows.paired["b"].p == pytest.approx(by_columns.paired["b"].p)


def test_a_cluster_for_each_point_declares_them_independent():
    rising = np.arange(1.0, 13)
    given = {"simulated": {"a": rising, "b": 2 * rising}, "measured": np.zeros(12)}
    assert compare_models(**given).paired["b"].method == "cosine"
    assert compare_models(**given, cluster=range(12)).paired["b"].p == 1 / 2**12
