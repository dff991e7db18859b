"""Measurements that are indexed by date are a series, without being told."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from pytest_msd import compare_models

DAYS = pd.date_range("2020-01-01", periods=60)
Y = np.arange(60.0)
MODELS = {"a": Y + np.sin(Y / 9), "b": Y + 1.3 * np.cos(Y / 7)}
SHUFFLED = np.random.default_rng(0).permutation(60)


@pytest.mark.parametrize(
    "labelled",
    [
        lambda values: pd.Series(values, DAYS),
        lambda values: pd.Series(values, DAYS).iloc[SHUFFLED],
        lambda values: pd.Series(values, DAYS.tz_localize("Europe/Paris")),
        lambda values: pd.Series(values, DAYS.to_period()),
        lambda values: xr.DataArray(values, {"time": DAYS}),
    ],
)
def test_dates_give_the_test_for_a_series(labelled):
    stated = compare_models(simulated=MODELS, measured=Y, time=np.arange(60)).paired["b"]
    models = {name: labelled(values) for name, values in MODELS.items()}
    test = compare_models(simulated=models, measured=labelled(Y)).paired["b"]
    assert (test.method, test.p) == ("cosine", pytest.approx(stated.p))


def test_clusters_overrule_the_dates_and_repeated_dates_are_as_a_plain_array():
    own = compare_models(simulated=MODELS, measured=pd.Series(Y, DAYS), cluster=np.arange(60))
    twice = compare_models(simulated=MODELS, measured=pd.Series(Y, DAYS[:30].repeat(2)))
    assert own.paired["b"].method == "sign-flip"
    assert twice.paired == compare_models(simulated=MODELS, measured=Y).paired
