"""Each method as a key of msd.yaml, against values worked by hand or from the Python function."""

import json

import numpy as np
import pytest
from scipy import stats

from pytest_msd import equivalence_test, f_test
from tests.support import main

PLOTS = np.array([[9, 11, 10.5], [19, 22, 20], [31, 28, 30], [42, 39, 40.5]])
MODEL = np.array([11.0, 20, 28, 41])
REPLICATED = {"day": np.repeat(range(4), 3), "plot": [1, 2, 3] * 4, "y": PLOTS.ravel()}
MEANS = {"day": range(4), "y": [10, 20, 30, 40]}
OUTPUT = {"day": range(4), "y": MODEL}


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Write a case with the one variable y, check it, and return that variable's JSON."""
    monkeypatch.chdir(tmp_path)

    def run(variable, measured=MEANS, simulated=OUTPUT, case="", flags=()):
        for name, columns in ("measured", measured), ("simulated", simulated):
            rows = [list(columns), *zip(*columns.values(), strict=True)]
            (tmp_path / f"{name}.csv").write_text("\n".join(",".join(map(str, r)) for r in rows))
        files = "measured: measured.csv, simulated: simulated.csv, keys: day"
        body = ", ".join(filter(None, [files, case, f"variables: {{y: {{{variable}}}}}"]))
        (tmp_path / "msd.yaml").write_text(f"cases: {{c: {{{body}}}}}")
        code = main(["check", "--json=out.json", *flags])
        (found,) = json.loads((tmp_path / "out.json").read_text())["cases"]
        assert (code == 0) == found["passed"]
        if found["error"]:
            return {"error": found["error"]}
        (result,) = found["variables"]
        return result | {"broken": {f["rule"]: f["text"] for f in result["failures"]}}

    return run


def same_test(found, expected):
    assert found == pytest.approx(expected.to_dict())


@pytest.mark.parametrize("variance", ["auto", "equal", "unequal"])
def test_replicates_and_their_summary_give_the_same_f_test(check, variance):
    expected = f_test(simulated=MODEL, measured=PLOTS, variance=variance)
    key = f"f_test: {{variance: {variance}}}"
    same_test(check(key, REPLICATED, case="replicate: plot")["f_test"], expected)
    summary = {"day": range(4), "y": PLOTS.mean(1), "s": PLOTS.std(1, ddof=1), "m": [3] * 4}
    same_test(check(f"{key}, sd: s, count: m", summary)["f_test"], expected)


def test_a_transform_applies_to_each_replicate_before_the_test(check):
    found = check("f_test: on, transform: log", REPLICATED, case="replicate: plot")
    same_test(found["f_test"], f_test(simulated=np.log(MODEL), measured=np.log(PLOTS)))


def test_blocks_are_found_in_any_row_order(check):
    order = np.random.default_rng(0).permutation(12)
    shuffled = {name: np.array(column)[order] for name, column in REPLICATED.items()}
    found = check("f_test: on", shuffled, case="replicate: plot, blocks: true")
    same_test(found["f_test"], f_test(simulated=MODEL, measured=PLOTS, blocks=True))


@pytest.mark.parametrize(
    ("rows", "case", "reason"),
    [
        (slice(1, None), "replicate: plot, blocks: true", "incomplete"),
        (slice(None, None, 3), "replicate: plot", "no point has replicates"),
    ],
)
def test_a_test_that_cannot_be_computed_fails_and_says_why(check, rows, case, reason):
    some = {name: column[rows] for name, column in REPLICATED.items()}
    broken = check("f_test: on, equivalence: {tolerance: 99}", some, case=case)["broken"]
    assert reason in broken["f_test"]
    assert reason in broken["equivalence"]


@pytest.mark.parametrize(("last", "broken"), [(41, []), (4000, ["f_test", "equivalence"])])
def test_a_gross_error_does_not_hide_at_a_point_with_one_replicate(check, last, broken):
    some = {name: column[:10] for name, column in REPLICATED.items()}
    output = OUTPUT | {"y": [*MODEL[:3], last]}
    found = check("f_test: on, equivalence: {tolerance: 3}", some, output, "replicate: plot")
    assert list(found["broken"]) == broken
    assert all("one replicate" in text for text in found["broken"].values())
    # The third point has the widest scatter, and the largest mean of those with replicates.
    noise = PLOTS[2].var(ddof=1) * (42 / PLOTS[2].mean()) ** 2
    test = found["f_test"]
    assert test["p_left_out"] == pytest.approx(stats.f.sf((last - 42) ** 2 / noise, 1, test["df2"]))
    assert test["p"] == pytest.approx(
        f_test(simulated=MODEL[:3], measured=PLOTS[:3], variance="unequal").p
    )


@pytest.mark.parametrize(("error", "chi2"), [("0.5", 24), ("10%", 1 + 4 / 9 + 1 / 16)])
def test_a_known_error_lets_single_measurements_be_tested(check, error, chi2):
    found = check(f"f_test: on, measurement_error: {error}")
    assert found["f_test"]["p"] == pytest.approx(stats.chi2.sf(chi2, 4))
    assert found["passed"] == (chi2 < 9.49)


@pytest.mark.parametrize("lost", [0, 1])
@pytest.mark.parametrize(("names", "passed"), [([1, 2, 3] * 4, False), (range(12), True)])
def test_replicates_that_recur_at_each_point_may_be_blocks(check, names, passed, lost):
    # The bias is 1, and the block means have a standard error of 0.58, so it could be 2.7.
    plots = MODEL[:, None] - [0, 1, 2] + np.resize([0.01, -0.01], (4, 3))
    rows = np.random.default_rng(0).permutation(range(lost, 12))
    columns = REPLICATED | {"plot": names, "y": plots.ravel()}
    measured = {name: np.array(column)[rows] for name, column in columns.items()}
    found = check("equivalence: {tolerance: 2.3}", measured, case="replicate: plot")
    assert found["passed"] == passed
    assert passed or "being blocks" in found["broken"]["equivalence"]


@pytest.mark.parametrize(("tolerance", "text"), [(3, None), (1, "cannot decide")])
def test_equivalence_passes_only_on_evidence(check, tolerance, text):
    found = check(f"equivalence: {{tolerance: {tolerance}}}", REPLICATED, case="replicate: plot")
    expected = equivalence_test(simulated=MODEL, measured=PLOTS, tolerance=tolerance)
    same_test(found["equivalence"], expected)
    assert found["statistics"]["msd_corrected"] == pytest.approx(expected.msd_corrected)
    assert text in found["broken"]["equivalence"] if text else found["passed"]


def test_equivalence_allows_for_blocks(check):
    found = check("equivalence: {tolerance: 3}", REPLICATED, case="replicate: plot, blocks: true")
    expected = equivalence_test(simulated=MODEL, measured=PLOTS, tolerance=3, blocks=True)
    same_test(found["equivalence"], expected)


def test_the_regression_test_is_always_reported_and_gates_on_request(check):
    biased = OUTPUT | {"y": MODEL + 20}
    found = check("limits: {max_rmsd: 99}", simulated=biased)
    assert (found["passed"], found["regression"]["p"] < 0.01) == (True, True)
    assert list(check("regression_test: on", simulated=biased)["broken"]) == ["regression_test"]


def test_limits_judge_the_points_that_were_not_calibrated(check):
    found = check("limits: {max_msd: 2}", case="calibration: {day: [0, 1]}")
    assert (found["statistics"]["msd"], found["calibration"]["msd"]) == (2.5, 0.5)
    assert (found["statistics"]["optimism"], list(found["broken"])) == (5, ["max_msd"])


@pytest.mark.parametrize(
    ("days", "reason"), [("[0, 1, 2, 3]", "all of the measurements"), ("[9]", "no row where day")]
)
def test_calibration_on_all_or_none_of_the_points_is_an_error(check, days, reason):
    error = check("limits: {max_msd: 9}", case=f"calibration: {{day: {days}}}")["error"]
    assert error.startswith("msd.yaml:1: cases.c.calibration: ")
    assert reason in error


@pytest.mark.parametrize(
    ("keys", "place"),
    [
        ({"measured": {"path": "obs.csv", "where": {"day": 9}}}, "measured.where"),
        ({"simulated": {"where": {"run": {"from": 3}}}}, "simulated.where"),
        ({"y": {"realism": {"increasing": "run"}}}, "variables.y.realism.increasing"),
    ],
)
def test_a_key_that_does_not_suit_the_data_is_named_by_its_place(workspace, keys, place):
    workspace.measure(MEANS)
    case = {"measured": "obs.csv", "keys": "day", "simulated": {}} | keys
    case["variables"] = {"y": case.pop("y", {"limits": {"max_msd": 9}})}
    case["simulated"] |= {"path": "unused.csv"}
    (workspace.folder / "msd.yaml").write_text(json.dumps({"cases": {"crop": case}}))
    workspace.name = "crop"
    error = workspace.error({"day": [0, 1, 2, 3], "y": MODEL, "run": list("aaaa")})
    assert error.startswith(f"msd.yaml:1: cases.crop.{place}: ")


def test_the_months_of_several_years_are_drawn_as_one_series(workspace):
    months = np.arange("2020-01", "2022-01", dtype="datetime64[M]").astype("datetime64[D]")
    days = {
        "date": np.concatenate([months + np.timedelta64(day, "D") for day in (3, 9)]),
        "y": np.arange(48.0),
    }
    by = ["year(date)", "month(date)"]
    workspace.define(days, keys="date", aggregate={"by": by, "how": "mean"})
    plot = workspace.judge(days, html="out.html").plot
    assert (plot.time, plot.series_count, plot.axes[0].kind) == ("date", 1, "date")
    assert list(plot.axes[0].values.unpack()) == months.astype(float).tolist()


@pytest.mark.parametrize("rule", ["min: 0", "increasing: day"])
def test_realism_holds_where_nothing_was_measured(check, rule):
    assert check(f"realism: {{{rule}}}")["passed"]
    found = check(f"realism: {{{rule}}}", simulated={"day": range(5), "y": [*MODEL, -1]})
    assert "day=4" in found["broken"]["realism"]


def test_interpolation_stops_at_the_gap_limit(check):
    ends = {"day": [0, 3], "y": [10, 40]}
    case = "time: day, interpolate: {max_gap: %d}"
    assert check("limits: {max_msd: 1e-20}", simulated=ends, case=case % 3)["passed"]
    assert "unmatched" in check("limits: {max_msd: 1}", simulated=ends, case=case % 2)["broken"]


def test_a_sum_covers_the_same_points_on_both_sides(check):
    measured = MEANS | {"y": [10, 20, "NA", 40], "half": list("aabb")}
    found = check("limits: {max_msd: 9}", measured, case="aggregate: {by: half, how: sum}")
    assert (found["statistics"]["n"], found["statistics"]["msd"]) == (2, 1)


def test_coverage_and_skill_take_limits(check):
    output = OUTPUT | {"v": [1] * 4, "z": [11, 21, 31, 41]}
    keys = "prediction_variance: v, naive: z, limits: {min_coverage: 0.9, min_skill: 0}"
    found = check(keys, simulated=output)
    assert (found["statistics"]["coverage"], found["statistics"]["skill"]) == (0.75, -0.5)
    assert set(found["broken"]) == {"min_coverage", "min_skill"}
    assert "above zero" in check(keys, simulated=output | {"v": [1, -1, 1, 1]})["error"]


def test_members_pass_a_reseed_and_fail_a_noisier_model(check):
    measured = {"day": range(30), "y": range(30), "month": np.arange(30) // 5}

    def run(seed, noise=1, size=10, flags=()):
        day, member = np.divmod(np.arange(30 * size), size)
        y = day + 1 + np.random.default_rng(seed).normal(0, noise, len(day))
        output = {"day": day, "seed": member + 100 * seed, "y": y}
        return check("drift: 5%", measured, output, "members: seed, groups: month", flags)

    assert run(0, flags=["--accept"])["passed"]
    assert all(run(seed)["passed"] for seed in range(1, 6))
    assert run(6, size=20)["passed"]
    assert "single members" in run(7, noise=2)["broken"]["drift"]
    assert "member" in run(8, size=1)["error"]
