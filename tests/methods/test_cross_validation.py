import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from pytest_msd import InputError, cross_validation_summary, naive_predictions

NAN = math.nan
R_NAMES = {
    "smooth": "smooth_fixed",
    "average": "avg_fixed",
    "smooth_closest": "smooth_closest_fixed",
    "closest": "closest_fixed",
}
SMALL = {
    "simulated": [2, 2, 5, 6, 9, 0],
    "measured": [1, 3, 5, 7, 6, NAN],
    "prediction_variance": [1, 0.25, 4, 1, 1, NAN],
    "site": ["B", "B", "A", "A", "A", "C"],
    "date": np.array(["2020-01-01", "2020-01-15"] * 2 + ["2020-02-01"] * 2, "datetime64[D]"),
}
NETWORK = {
    "measured": [1, 2, 4, 10, NAN, 30, 0, 0, 0, 0],
    "site": list("AAABBBCCCC"),
    "date": [0, 1, 2, 0, 1, 2, 0, 1, 2, 3],
    "reference": ["A", "B"],
    "coordinates": {"A": (0, 0), "B": (3, 4), "C": (3, 3)},
}


@pytest.fixture(scope="module")
def mesa(reference_data):
    folder = reference_data / "reference" / "cross_validation"
    rows = pd.read_csv(folder / "mesa.csv", dtype={"site": str}, parse_dates=["date"])
    return folder, rows, json.loads((folder / "mesa.json").read_text())


@pytest.mark.parametrize("run", ["none", "exp", "square", "none_p80"])
def test_the_summary_agrees_with_r(mesa, run):
    _, rows, reference = mesa
    r = reference["runs"][run]
    s = cross_validation_summary(
        simulated=rows.pred,
        measured=rows.obs,
        prediction_variance=rows.pred_var,
        site=rows.site,
        date=rows.date,
        naive={name.replace("_", "."): rows[name] for name in R_NAMES.values()},
        level=r["p"],
        transform=r["trans"],
    )
    overall = {"RMSE": s.overall.rmsd, "R2": s.overall.r2_cv, "coverage": s.overall.coverage}
    assert overall == pytest.approx(r["obs"], rel=1e-11)
    assert {"RMSE": s.long_term.rmsd, "R2": s.long_term.r2_cv} == pytest.approx(r["lta"], rel=1e-11)
    assert s.adjusted_r2 == pytest.approx(r["naive_adjusted_R2"], rel=1e-11)
    assert s.by_site["site"].tolist() == r["lta_by_site"]["site"]
    columns = [(s.by_site["measured"], r["lta_by_site"]["obs"])]
    columns += [(s.by_site["simulated"], r["lta_by_site"]["pred"])]
    if run in ("none", "exp"):
        assert np.datetime_as_string(s.by_date["date"], "D").tolist() == r["by_date"]["date"]
        names = {"rmsd": "RMSE", "r2_cv": "R2", "coverage": "coverage"}
        columns += [(s.by_date[ours], r["by_date"][theirs]) for ours, theirs in names.items()]
    for ours, theirs in columns:
        np.testing.assert_allclose(ours, np.array(theirs, float), rtol=1e-10)


def test_the_naive_predictions_agree_with_r(mesa):
    folder, rows, reference = mesa
    sites = pd.read_csv(folder / "mesa_sites.csv")
    trend = pd.read_csv(folder / "mesa_trend.csv", parse_dates=["date"])
    found = naive_predictions(
        measured=rows.obs,
        site=rows.site,
        date=rows.date,
        reference=reference["naive_sites"],
        coordinates={site.ID: (site.x, site.y) for site in sites.itertuples()},
        trend=rows.merge(trend, on="date", how="left")[["V1", "V2"]],
    )
    for ours, theirs in R_NAMES.items():
        np.testing.assert_allclose(found[ours], rows[theirs], rtol=1e-11)


def test_a_summary_by_hand():
    s = cross_validation_summary(**SMALL, naive={"four": 4, "gap": [1, NAN, 1, 1, 1, 1]})
    assert (s.overall.msd, s.overall.r2_cv) == pytest.approx((2.4, 1 - 2.4 / 5.8))
    assert s.overall.coverage == 0.6
    assert (s.long_term.msd, s.long_term.r2_cv) == pytest.approx((2 / 9, 1 - 2 / 9 / 8))
    assert s.by_site["site"].tolist() == ["A", "B"]
    assert s.by_date["date"].astype(str).tolist() == ["2020-01-01", "2020-01-15", "2020-02-01"]
    assert s.by_date["rmsd"] == pytest.approx([0.5**0.5, 1, 3])
    assert s.by_date["r2_cv"] == pytest.approx([1 - 0.5 / 8, 1 - 1 / 8, NAN], nan_ok=True)
    assert s.by_date["coverage"].tolist() == [1, 0.5, 0]
    assert s.adjusted_r2 == pytest.approx({"four": 0.5, "gap": NAN}, nan_ok=True)
    assert s.residuals == pytest.approx([-1, 1, 0, 1, -3, NAN], nan_ok=True)
    assert s.normalised_residuals == pytest.approx([-1, 2, 0, 1, -3, NAN], nan_ok=True)
    assert repr(s).splitlines()[-1] == "RMSD by date: 0.7071 to 3 (on 2020-02-01)"


@pytest.mark.parametrize(("transform", "undo"), [("exp", np.log), (0, np.log), (2, np.sqrt)])
def test_a_transform_comes_before_averaging_and_spares_coverage(transform, undo):
    fitted = SMALL | {"simulated": undo([2, 2, 5, 6, 9, 1]), "measured": undo(SMALL["measured"])}
    s = cross_validation_summary(**fitted, naive={"four": undo(4)}, transform=transform)
    assert (s.overall.msd, s.long_term.msd, s.adjusted_r2["four"]) == pytest.approx(
        (2.4, 2 / 9, 0.5)
    )
    assert s.overall.coverage == 1


def test_r2_is_clamped_at_zero_and_undefined_for_constant_measurements():
    s = cross_validation_summary(simulated=[9, 0], measured=[1, 2], naive={"exact": [1, 2]})
    assert (s.overall.r2_cv, s.adjusted_r2["exact"]) == (0, 0)
    assert s.long_term is s.by_date is s.normalised_residuals is None
    flat = cross_validation_summary(simulated=[1, 2, 3], measured=[0.1] * 3, date=1)
    assert np.isnan([flat.overall.r2_cv, *flat.by_date["r2_cv"], flat.overall.coverage]).all()


def test_the_interval_is_the_normal_one():
    edge = stats.norm.ppf(0.9) * np.array([1 - 1e-9, 1 + 1e-9, -1 - 1e-9, 0])
    s = cross_validation_summary(simulated=[0] * 4, measured=edge, prediction_variance=1, level=0.8)
    assert s.overall.coverage == 0.5


def test_frames_give_the_same_summary_in_any_order():
    expected = repr(cross_validation_summary(**SMALL))
    frame = pd.DataFrame(SMALL)
    shuffled = dict(frame[::-1].items()) | {"measured": frame.measured}
    categories = dict(frame.astype({"site": "category"}).items())
    for columns in shuffled, categories, pl.DataFrame(SMALL, strict=False).to_dict():
        assert repr(cross_validation_summary(**columns)) == expected


@pytest.mark.parametrize("kind", ["numpy", "object", "string", "category"])
def test_many_named_sites_are_told_apart(kind):
    numbers = np.random.default_rng(0).integers(3000, size=9000)
    texts = np.char.add("site ", numbers.astype(str))
    site = texts if kind == "numpy" else pd.Series(texts, dtype=kind)
    by_site = cross_validation_summary(simulated=numbers, measured=numbers, site=site).by_site
    names, counts = np.unique(texts, return_counts=True)
    assert (by_site["site"].tolist(), by_site["n"].tolist()) == (names.tolist(), counts.tolist())
    assert [f"site {mean:.0f}" for mean in by_site["measured"]] == names.tolist()


def test_rows_in_runs_give_what_a_group_by_does():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=400), "y": rng.normal(0, 9, 400) + 1e6})
    frame = frame.assign(x=frame.x + frame.y, label=np.repeat([7, 3, 7, 5], 100))
    s = cross_validation_summary(
        simulated=frame.x,
        measured=frame.y,
        prediction_variance=1,
        site=frame.label,
        date=frame.label,
    )
    frame["square"] = (frame.x - frame.y) ** 2
    groups = frame.assign(inside=frame.square < stats.chi2.ppf(0.95, 1)).groupby("label")
    assert (s.by_site["site"].tolist(), s.by_date["n"].tolist()) == ([3, 5, 7], [100, 100, 200])
    for ours, expected in (
        (s.by_site["simulated"], groups.x.mean()),
        (s.by_date["r2_cv"], 1 - groups.square.mean() / groups.y.var()),
        (s.by_date["coverage"], groups.inside.mean()),
    ):
        np.testing.assert_allclose(ours, expected, rtol=1e-11)


def test_one_time_off_the_usual_step_is_a_date_of_its_own():
    times = np.datetime64("2020-01-01T00:00") + np.arange(5000) % 7 * np.timedelta64(1, "D")
    times[1] += np.timedelta64(1, "m")
    s = cross_validation_summary(simulated=np.ones(5000), measured=np.zeros(5000), date=times)
    assert np.array_equal(s.by_date["date"], np.unique(times))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"prediction_variance": [1, -2, 1, 1, 1, 1]}, "1 point, such as -2"),
        ({"prediction_variance": 0}, "not a number above zero at 5 points"),
        ({"prediction_variance": [NAN, 1, 1, 1, 1, 1]}, "not a number above zero"),
        ({"simulated": [NAN, 2, 5, 6, 9, 0]}, "finite simulated value"),
        ({"site": ["A", None, *"AAAA"]}, "site is missing"),
        ({"site": pd.Series(["A", None, *"AAAA"])}, "site is missing"),
        ({"site": pd.Series(["A", None, *"AAAA"], dtype="string")}, "site is missing"),
        ({"site": pd.Series(["A", None, *"AAAA"], dtype="category")}, "site is missing"),
        ({"date": np.array(["NaT"] * 6, "datetime64[ns]")}, "date is missing"),
        ({"date": np.array(["NaT"] + ["2020"] * 5, "datetime64[D]")}, "date is missing"),
        ({"site": ["A"]}, "site has shape"),
        ({"level": 95}, "between 0 and 1"),
        ({"transform": "log"}, "unknown transform"),
        ({"transform": 0.5, "simulated": [-2, 2, 5, 6, 9, 0]}, "simulated = -2"),
        ({"transform": "exp", "simulated": [2000, 2, 5, 6, 9, 0]}, "simulated = 2000"),
        ({"naive": [1] * 6}, "naive must map"),
        ({"naive": {"z": math.inf}}, r"naive\['z'\] is infinite"),
    ],
)
def test_an_unusable_summary_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        cross_validation_summary(**SMALL | given)


def test_naive_predictions_by_hand():
    found = naive_predictions(**NETWORK, trend=NETWORK["date"])
    assert found["average"][6:] == pytest.approx([5.5, 2, 17, NAN], nan_ok=True)
    assert found["closest"] == pytest.approx([1, 2, 4, 10, 2, 30, 10, 2, 30, NAN], nan_ok=True)
    assert found["smooth"][6:] == pytest.approx([3.65, 9.4, 15.15, 20.9])
    assert found["smooth_closest"][6:] == pytest.approx([10, 20, 30, 40])


@pytest.mark.parametrize("most_cells", [100, 10_000])
def test_the_closest_site_with_the_date_is_found_in_a_sparse_network(monkeypatch, most_cells):
    monkeypatch.setattr("pytest_msd.stats.naive._MOST_CELLS", most_cells)
    rng = np.random.default_rng(0)
    site, date = np.divmod(rng.permutation(40 * 30)[:300], 30)
    places, values = rng.normal(size=(40, 2)), rng.normal(size=300)
    found = naive_predictions(
        measured=values,
        site=site,
        date=date,
        reference=range(25),
        coordinates=dict(enumerate(places)),
    )
    distances = np.linalg.norm(places[site, None] - places[site], axis=2)
    distances[(date[:, None] != date) | (site >= 25)] = np.inf
    expected = np.where(np.isfinite(distances.min(1)), values[distances.argmin(1)], NAN)
    np.testing.assert_array_equal(found["closest"], expected)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"reference": ["A", "D"]}, "'D', which is no site"),
        ({"reference": []}, "no measurement"),
        ({"date": [0, 0, *NETWORK["date"][2:]]}, "site A has several measurements on 0"),
        ({"date": None}, "date is missing"),
        ({"coordinates": {"A": (0, 0)}}, "lacks the sites 'B', 'C'"),
        ({"coordinates": {"A": (0, 0), "B": (1, 1), "C": (NAN, 1)}}, "missing or infinite"),
        ({"trend": np.ones((10, 1))}, "none of them constant"),
        ({"trend": np.vander(NETWORK["date"], 3)[:, :2]}, "2 measurements of reference site B"),
        ({"trend": [NAN] * 10}, "trend is missing"),
    ],
)
def test_an_unusable_network_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        naive_predictions(**NETWORK | given)


def test_dates_with_a_time_zone_are_grouped_as_instants():
    dates = pd.Series(pd.to_datetime(["2020-01-01", "2020-01-02"] * 2).tz_localize("Etc/GMT-2"))
    s = cross_validation_summary(simulated=[1, 4, 2, 6], measured=[0, 1, 1, 3], date=dates)
    assert s.by_date["date"][0] == np.datetime64("2019-12-31T22:00")
    assert s.by_date["rmsd"].tolist() == [1, 3]


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_unit_of_a_trend_does_not_matter(unit):
    found = naive_predictions(**NETWORK, trend=unit * np.array(NETWORK["date"]))
    assert found["smooth"][6:] == pytest.approx([3.65, 9.4, 15.15, 20.9])
