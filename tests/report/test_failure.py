import numpy as np
import pytest

from tests.support import explain_check, summary_lines


def explained(workspace, output, **options):
    lines = explain_check(workspace.check(output, **options)).split("\n")
    assert len(lines) <= 25
    assert max(map(len, lines)) <= 80
    return lines


def raised(output, by):
    return output | {"y": output["y"] + by}


def test_a_drift_failure_says_what_why_and_where(workspace, river):
    river.define(y={"drift": {"group": "off"}, "unit": "l/s"})
    lines = explained(workspace, raised(river.output(1), 0.5))
    assert lines[0] == "crop/y is less accurate: MSD +25.0% (limit +5%)"
    assert lines[1].startswith("Likely cause: the output is 0.5 l/s higher")
    counts, _, header, msd, sb, _, _, _, groups, point = lines[-10:]
    assert counts == "Matched 40 of 40 measurements; measurements unchanged."
    assert header.split() == ["baseline", "now", "change"]
    assert msd.split() == ["MSD", "(l/s)^2", "1.000", "1.250", "+0.250", "FAIL"]
    assert sb.split()[:5] == ["SB", "mean", "0.000", "0.250", "+0.250"]
    assert groups.startswith("Worst groups: year=2001 +25.0%, ")
    assert point == "Worst point:  year=2001, day=1  measured 21, was 22, now 22.5"


def test_a_group_that_failed_is_named_once(workspace, river):
    lines = explained(workspace, river.output(2, 0.1, 0.1, 0.1))
    assert lines[0] == "crop/y is less accurate: MSD in year=2001 +100% (limit +25%)"
    assert not any(line.startswith("Worst groups") for line in lines)


def test_a_rule_is_named_once_for_the_total_and_its_groups(workspace, river):
    lines = explained(workspace, river.output(2))
    assert lines[:2] == [
        "crop/y is less accurate: MSD +100% (limit +5%)",
        "  and 4 groups are past their limit too",
    ]


def test_counts_calibration_and_corrections_each_fit_one_line(workspace, river):
    twice = np.r_[:40, :40, :5]
    variable = {"drift": "5%", "limits": {"max_msd": 0.5}}
    river.define(river.measured(twice), y=variable, replicate="rows", calibration={"year": 2001})
    assert explained(workspace, river.output(1))[1:5] == [
        "Baseline: the output has not changed.",
        "Matched 40 of 40 points (85 rows, 2-3 replicates).",
        "Measurements changed, which leaves MSD at 1.",
        "Limits and tests judge the 30 points not used for calibration.",
    ]


def test_a_trial_splits_its_msd_in_one_line(workspace):
    cells = {"g": list("aabb"), "e": list("xyxy")}
    trial = {"genotype": "g", "environment": "e"}
    limit = {"limits": {"max_msd": 1}}
    workspace.define(cells | {"y": [0, 1, 2, 3]}, y=limit, keys=["g", "e"], trial=trial)
    g, e = np.array([1, 1, -1, -1]), np.array([1, -1, 1, -1])
    errors = 10**0.5 + 20**0.5 * g + 30**0.5 * e + 40**0.5 * g * e
    lines = explained(workspace, cells | {"y": np.arange(4) + errors})
    assert "Split of MSD: mean 10%, genotype 20%, environment 30%, interaction 40%" in lines


def test_one_failed_variable_is_explained_and_the_others_get_a_line(workspace, river):
    same = {"measured_column": "y", "simulated_column": "y"}
    bounds = {"a": 0.5, "b": 2, "c": 0.25}
    river.define(variables={n: same | {"limits": {"max_msd": b}} for n, b in bounds.items()})
    check = workspace.check(river.output(1))
    lines = explain_check(check).split("\n")
    assert lines[0] == "crop/a misses a limit: msd is 1 (max_msd 0.5)"
    assert lines[-2:] == [
        "1 more variable failed; -v explains each.",
        "FAIL  crop/c  misses a limit: msd is 1 (max_msd 0.25)",
    ]
    assert explain_check(check, verbose=True).count("SDSD  spread") == 2


@pytest.mark.parametrize("length", [1, 30, 70, 200])
@pytest.mark.parametrize("size", [1e-7, 1, 1e12])
def test_many_failures_with_long_names_fit_one_screen(workspace, length, size):
    def long(word):
        return f"{word}\x1b[2J" + "w" * length

    site, name = long("site"), long("variable")
    keys = {site: np.repeat([long(n) for n in range(30)], 6), "day": np.tile(range(6), 30)}
    random = np.random.default_rng(length)
    y = random.uniform(1, 2, 180) * size
    variable = {"measured_column": "y", "simulated_column": "y", "drift": "5%", "unit": long("u")}
    case = {"keys": list(keys), "groups": [site, "day"], "name": long("case")}
    workspace.define(keys | {"y": y}, variables={name: variable}, **case)
    workspace.check(keys | {"y": 1.1 * y}, accept=True)
    output = keys | {"y": y * random.uniform(-9, 9, 180)}

    workspace.measure(keys | {"y": np.r_[y[:-1] * 1.01, np.nan]})
    lines = explained(workspace, output)
    variable |= {
        "limits": {"max_msd": 0, "max_bias": 0, "min_nse": 1, "min_r": 1},
        "group_limits": {"each": {"max_sb": 0, "min_kge": 1}},
        "realism": {"min": 0, "max": size, "increasing": "day"},
        "f_test": "on",
        "regression_test": "on",
        "measurement_error": "1%",
    }
    trial = {"genotype": site, "environment": "day"}
    workspace.define(variables={name: variable}, trial=trial, **case)
    output["y"][0] = np.nan
    lines += explained(workspace, {key: values[:-3] for key, values in output.items()})
    lines += summary_lines(workspace.run)
    assert all(line.isascii() and line.isprintable() and len(line) <= 80 for line in lines)
    assert sum("SDSD  spread" in line for line in lines) == 2
    assert any(" more: " in line for line in lines)


def test_dates_are_shown_as_dates(workspace):
    workspace.define("day,y\n1,2020-06-01\n", y={"limits": {"max_mae": 1}})
    lines = explained(workspace, {"day": [1], "y": ["2020-06-04"]})
    assert lines[-1] == "Worst point:  day=1  measured 2020-06-01, simulated 2020-06-04"
    assert lines[5].endswith("bias +3 days: too late")


def test_a_pass_says_which_groups_its_limits_skipped(workspace):
    names = ["a", "b", "c", "d"]
    table = {"site": ["big"] * 5 + ["small"] * 2, "day": np.arange(7)}
    table |= dict.fromkeys(names, np.arange(7.0))
    limits = {"group_limits": {"each": {"min_r": 0.5}}}
    variables = dict.fromkeys(names, limits)
    workspace.define(table, variables=variables, keys=["site", "day"], groups=["site"])
    assert workspace.check(table).passed
    assert " ".join(line.strip() for line in summary_lines(workspace.run)[5:]) == (
        "crop/a, crop/b, crop/c and 1 more: "
        "Limits on skill skip groups of fewer than 5 points: site=small."
    )
