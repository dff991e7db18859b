"""Each method as a key of msd.yaml, against values worked by hand or from the Python function."""

import json

import numpy as np
import pytest
from scipy import stats

from pytest_msd import equivalence_test, f_test
from pytest_msd.cli import main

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
    assert reason in check("f_test: on", some, case=case)["broken"]["f_test"]


@pytest.mark.parametrize(("error", "chi2"), [("0.5", 24), ("10%", 1 + 4 / 9 + 1 / 16)])
def test_a_known_error_lets_single_measurements_be_tested(check, error, chi2):
    found = check(f"f_test: on, measurement_error: {error}")
    assert found["f_test"]["p"] == pytest.approx(stats.chi2.sf(chi2, 4))
    assert found["passed"] == (chi2 < 9.49)


@pytest.mark.parametrize(("tolerance", "text"), [(3, None), (1, "cannot decide")])
def test_equivalence_passes_only_on_evidence(check, tolerance, text):
    found = check(f"equivalence: {{tolerance: {tolerance}}}", REPLICATED, case="replicate: plot")
    expected = equivalence_test(simulated=MODEL, measured=PLOTS, tolerance=tolerance)
    same_test(found["equivalence"], expected)
    assert found["statistics"]["msd_corrected"] == pytest.approx(expected.msd_corrected)
    assert text in found["broken"]["equivalence"] if text else found["passed"]


@pytest.mark.xfail(reason="gate/fit.py does not pass the table of blocks", strict=True)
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
    assert reason in check("limits: {max_msd: 9}", case=f"calibration: {{day: {days}}}")["error"]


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
