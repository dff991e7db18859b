import json
import math

import numpy as np
import pandas as pd
import pytest

from pytest_msd import InputError, compare_models

Y = np.arange(10.0)
MODELS = {"high": Y + 2, "close": Y + 0.5, "wide": 2 * Y}


def test_models_are_ranked_by_msd_with_their_components():
    ranking = compare_models(simulated=MODELS, measured=Y)
    assert (list(ranking), ranking.best) == (["close", "high", "wide"], "close")
    assert (ranking["high"].msd, ranking["wide"].sb, ranking["wide"].sdsd) == (4, 20.25, 8.25)


def test_each_is_tested_against_the_best_and_adjusted_for_the_choice():
    ranking = compare_models(simulated=MODELS, measured=Y)
    # Every point is worse, which 1 of the 1024 patterns of signs matches; 6 ordered pairs.
    assert (ranking.paired["high"].p, ranking.p_adjusted["high"]) == (1 / 1024, 6 / 1024)
    assert "close" not in ranking.paired


def test_the_dict_is_ranked_and_plain():
    plain = json.loads(json.dumps(compare_models(simulated=MODELS, measured=Y).to_dict()))
    assert [(name, entry["rank"]) for name, entry in plain.items()][-1] == ("wide", 3)
    assert (plain["close"]["paired"], plain["high"]["paired"]["method"]) == (None, "sign-flip")
    assert plain["high"]["msd"] == 4


def test_it_prints_as_a_table_of_80_columns():
    models = MODELS | {"a very long name " * 6: Y * 1e-7 - 1234567e4}
    lines = repr(compare_models(simulated=models, measured=Y)).splitlines()
    assert lines[1].split() == ["close", "0.25", "0.25", "0", "0", "1.000", "best"]
    assert max(map(len, lines)) <= 80


def test_ties_are_ranked_by_name_and_one_model_is_its_own_best():
    assert list(compare_models(simulated={"b": Y + 1, "a": Y - 1}, measured=Y)) == ["a", "b"]
    assert "best" in repr(compare_models(simulated={"only": Y + 1}, measured=Y))


def test_a_frame_of_models_pairs_by_label_and_skips_what_was_not_measured():
    measured = pd.Series(Y).mask(Y == 9)
    by = pd.Series(np.where(Y < 4, "early", "late"))
    ranking = compare_models(simulated=pd.DataFrame(MODELS)[::-1], measured=measured, by=by)
    assert (ranking["close"].n, ranking["close"].msd) == (9, 0.25)
    assert ranking["wide"].groups["early"].msd == pytest.approx(3.5)


def test_clusters_are_the_units_of_the_test():
    by_pairs = compare_models(simulated=MODELS, measured=Y, cluster=list("aabbccddee"))
    assert by_pairs.paired["high"].p == 1 / 32
    halves = compare_models(simulated=MODELS, measured=Y, cluster=Y < 5)
    assert math.isnan(halves.p_adjusted["high"])
    assert "needs 5 or more" in repr(halves)


def test_a_series_is_put_in_order_of_time():
    rng = np.random.default_rng(0)
    old, new, order = rng.normal(size=40), 3 * rng.normal(size=40), rng.permutation(40)
    days = np.datetime64("2020-01-01") + order.astype("m8[D]")
    models = {"old": old[order], "new": new[order]}
    ranking = compare_models(simulated=models, measured=np.zeros(40), time=days)
    in_order = compare_models(
        simulated={"old": old, "new": new}, measured=np.zeros(40), time=range(40)
    )
    assert ranking.paired["new"].method == "cosine"
    assert ranking.paired["new"] == in_order.paired["new"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"simulated": [Y, Y]}, "must map each model's name"),
        ({"simulated": {}}, "must map each model's name"),
        ({"simulated": {"v1": Y, "v2": np.where(Y == 3, np.nan, Y)}}, r"model 'v2': .*\[3\]"),
        ({"simulated": {"v1": Y[1:]}}, "model 'v1': simulated has shape"),
        ({"time": Y // 2}, "not one series"),
        ({"time": Y, "cluster": Y}, "not both"),
        ({"cluster": [None, *"abcdefghi"]}, "cluster is missing"),
    ],
)
def test_unusable_input_is_named(given, message):
    with pytest.raises(InputError, match=message):
        compare_models(**{"simulated": MODELS, "measured": Y, **given})


def test_times_given_as_text_are_ordered_as_times_or_refused():
    y, x = np.zeros(12), np.arange(12.0) ** 2 % 7
    given = {"simulated": {"a": x, "b": y}, "measured": y}
    text = [f"2020-01-{day:02}{' T'[day % 2]}06:00" for day in range(1, 13)]
    expected = compare_models(**given, time=range(12)).paired["a"].p
    assert compare_models(**given, time=text).paired["a"].p == expected
    with pytest.raises(InputError, match="no clear order"):
        compare_models(**given, time=[f"{day}/1/2020" for day in range(1, 13)])


@pytest.mark.parametrize("maker", ["pandas.DataFrame", "polars.DataFrame", "pyarrow.table"])
def test_the_models_may_be_the_columns_of_any_data_frame(maker):
    module, name = maker.split(".")
    frame = getattr(pytest.importorskip(module), name)({"a": [2.0, 3, 4], "b": [1.0, 2, 6]})
    ranking = compare_models(simulated=frame, measured=[1, 2, 3])
    assert {name: c.msd for name, c in ranking.items()} == pytest.approx({"a": 1, "b": 3})
