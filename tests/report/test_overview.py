"""The overview that ends a run, and how much is explained above it."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.support import main, summary_lines

SITES = np.repeat(list("abcdef"), 20)
DAYS = np.tile(np.arange(1, 21), 6)
MEASURED = 30.0 + DAYS**2 % 11
ERRORS = np.tile([1.0, -1.0], 60)
"""The baseline's, so its MSD is 1."""
CASES = ("maize", "soy", "wheat")
NAMES = [f"v{index}" for index in range(8)]


def write_table(path, columns):
    rows = zip(SITES, DAYS, *columns.values(), strict=True)
    lines = [",".join(map(str, row)) for row in [("site", "day", *columns), *rows]]
    Path(path).write_text("\n".join(lines))


class Model:
    """Three cases of eight variables each."""

    def __init__(self, capsys):
        self.capsys = capsys
        write_table("obs.csv", dict.fromkeys(NAMES, MEASURED))
        self.define()
        self.simulate()

    def edit(self, case, name, settings):
        """Replace the settings of one variable."""
        config = yaml.safe_load(Path("msd.yaml").read_text())
        config["cases"][case]["variables"][name] = settings
        Path("msd.yaml").write_text(yaml.safe_dump(config))

    def define(self, **limits):
        cases = {}
        for case in CASES:
            variables = {name: {"drift": "5%"} for name in NAMES}
            for name in NAMES:
                if f"{case}_{name}" in limits:
                    variables[name]["limits"] = limits[f"{case}_{name}"]
            cases[case] = {
                "measured": "obs.csv",
                "simulated": f"{case}.csv",
                "keys": ["site", "day"],
                "time": "day",
                "groups": ["site"],
                "variables": variables,
            }
        Path("msd.yaml").write_text(yaml.safe_dump({"cases": cases}))

    def simulate(self, **errors):
        """Write the outputs. An argument such as `soy_v1` replaces that variable's errors."""
        for case in CASES:
            columns = {name: MEASURED + errors.get(f"{case}_{name}", ERRORS) for name in NAMES}
            write_table(f"{case}.csv", columns)

    def run(self, *arguments):
        self.capsys.readouterr()
        main(arguments)
        return self.capsys.readouterr().out

    def overview(self, *arguments):
        text = self.run(*(arguments or ["check"]))
        return text[text.rindex("Overall ") :]


@pytest.fixture
def model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model = Model(capsys)
    assert model.run("check", "--accept").splitlines() == [
        "All 24 variables pass.",
        "-v shows their scores.",
        "Updated 24 baselines.",
    ]
    return model


def list_rows(overview):
    """Return the status, name and change of each row."""
    lines = [line for line in overview.splitlines() if line.startswith(("FAIL", "pass", "ERROR"))]
    return [line.split()[:3] for line in lines]


RISES = {f"maize_{name}": ERRORS + index + 1 for index, name in enumerate(NAMES)}
"""An offset of k adds k squared to MSD."""


def test_the_worst_come_first_and_three_are_explained(model):
    model.simulate(**RISES, soy_v0=ERRORS / 2)
    text = model.run("check", "--json", "run.json", "--markdown", "run.md", "--html", "run.html")
    explained = [line.split()[0] for line in text.splitlines() if "is less accurate" in line]
    assert explained == ["maize/v7", "maize/v6", "maize/v5"]

    overview = text[text.index("Overall ") :]
    assert "of 24 variables, 8 are worse, 1 better and 15 unchanged." in overview
    rows = list_rows(overview)
    assert rows[:2] == [["FAIL", "maize/v7", "+6400%"], ["FAIL", "maize/v6", "+4900%"]]
    assert rows[-1] == ["pass", "soy/v0", "-75.0%"]
    assert "... and 2 more that are worse, and fail on drift" in overview
    assert "Unchanged: all of wheat; all but v0 in soy." in overview
    assert "The change lies" not in overview
    assert list_rows(model.overview("report", "run.json")) == rows

    for name, heading in [("run.md", "### Failures"), ("run.html", "<h2>Failures")]:
        top = Path(name).read_text("utf-8").partition(heading)[0]
        assert top.index("8 are worse") < min(top.index("maize/v7"), top.index("all of wheat"))


def test_verbose_explains_every_failure_and_every_move(model):
    model.simulate(**RISES, soy_v0=ERRORS + 0.1)
    model.run("check", "--json", "run.json")
    for command in (["check"], ["report", "run.json"]):
        text = model.run(*command, "-v")
        assert text.count("SDSD  spread") == 8
        assert "soy/v0 passes: MSD +1.0%\nLikely cause: " in text
        assert "... and" not in text


def test_other_failures_and_errors_are_not_crowded_out(model):
    model.define(soy_v3={"max_msd": 0.5})
    model.simulate(**RISES)
    Path("wheat.csv").unlink()
    overview = model.overview()
    assert list_rows(overview)[0][:2] == ["ERROR", "wheat"]
    assert "misses a limit: msd is 1 (max_msd 0.5)" in overview
    assert "wheat" not in overview.partition("Unchanged:")[2]


def test_a_quiet_run_takes_two_lines(model):
    assert model.run("check").splitlines() == [
        "Overall 0.0%: all 24 variables are unchanged.",
        "-v shows their scores.",
    ]
    assert len(list_rows(model.run("check", "-v"))) == 24


def test_a_small_run_keeps_a_row_for_each_variable(model):
    model.simulate(maize_v5=ERRORS + 1)
    rows = list_rows(model.overview("check", "maize"))
    assert rows[0] == ["FAIL", "maize/v5", "+100%"]
    assert sorted(name for _, name, _ in rows) == [f"maize/{name}" for name in NAMES]


def test_results_without_the_facts_of_a_change_are_still_reported(model):
    model.simulate(**RISES)
    model.run("check", "--json", "run.json")
    run = json.loads(Path("run.json").read_text())
    del run["overall"]
    for check in run["cases"]:
        for variable in check["variables"]:
            drift = variable["drift"]
            del drift["moved"], drift["is_noise"]
            if drift["cause"]:
                drift["cause"] = {"kind": "offset", "text": "the output is higher"}
    Path("run.json").write_text(json.dumps(run))
    overview = model.overview("report", "run.json")
    assert "FAIL  maize/v7  +6400%  the output is higher\n" in overview
    assert "Unchanged: all of soy, wheat." in overview


def test_diff_ends_with_the_overview_and_gives_no_verdict(model):
    model.run("check", "--record", "1")
    model.simulate(**RISES)
    model.run("check", "--record", "2", "--accept-worse", "a new soil")
    text = model.run("diff", "1", "2")
    assert text.startswith("maize/v7, 1 to 2: MSD 1 -> 65")
    assert text.count("SDSD  spread") == 3
    overall, _, _, worst, *_, unchanged = text[text.index("Overall ") :].splitlines()
    assert "8 are worse, 0 better and 16 unchanged." in overall
    assert worst.split()[:2] == ["maize/v7", "+6400%"]
    assert unchanged == "Unchanged: all of soy, wheat."
    assert model.run("diff", "1", "2", "-v").count("SDSD  spread") == 8


def test_a_change_in_one_site_is_located(model):
    errors = ERRORS + 2 * (SITES == "c")
    model.simulate(maize_v0=errors, soy_v1=errors)
    assert "The change lies only in site=c.\n" in model.overview()


def test_a_change_from_one_day_is_located(model):
    model.simulate(maize_v0=ERRORS + (DAYS >= 11), soy_v1=ERRORS + (DAYS >= 13))
    assert "The change lies from time 11 on; nothing moved before.\n" in model.overview()


def test_an_output_that_moved_with_the_same_msd_is_not_called_unchanged(model):
    model.simulate(soy_v0=-ERRORS)
    overview = model.overview()
    assert "0 are worse, 0 better and 24 unchanged in MSD." in overview
    assert list_rows(overview) == [["pass", "soy/v0", "0.0%"]]
    assert "Unchanged: all of maize, wheat; all but v0 in soy." in overview


def test_a_failure_says_that_the_output_has_not_changed(model):
    model.define(soy_v3={"max_msd": 0.5})
    assert "\nBaseline: the output has not changed.\n" in model.run("check")


def test_classes_are_in_the_unit_of_the_output_before_its_transform(model):
    model.edit("maize", "v0", {"drift": "5%", "unit": "C", "transform": "log"})
    model.run("check", "--accept-worse", "a transform")
    model.simulate(maize_v0=ERRORS + 3 * (DAYS > 10))
    (line,) = [line for line in model.run("check").splitlines() if line.startswith("  output")]
    assert line.split() == ["output", "(C)", "0", "+3.00"]


IN_SITE_C = ERRORS + 2 * (SITES == "c")


def test_a_location_admits_a_case_that_could_not_be_checked(model):
    model.simulate(maize_v0=IN_SITE_C)
    Path("wheat.csv").unlink()
    assert "only in site=c, as far as the output could be compared.\n" in model.overview()


def test_a_variable_with_only_limits_is_not_spoken_for(model):
    model.edit("wheat", "v0", {"limits": {"max_rmsd": 9}})
    model.simulate(maize_v0=IN_SITE_C, wheat_v0=ERRORS + 3)
    overview = " ".join(model.overview().split())
    assert "22 unchanged. That leaves out 1 not set against a baseline." in overview
    assert "only in site=c, as far as the output could be compared." in overview


def test_a_change_is_not_located_while_other_values_turned_nan(model):
    model.simulate(maize_v0=IN_SITE_C, soy_v1=np.where(SITES == "a", np.nan, ERRORS))
    overview = model.overview()
    assert "The change lies" not in overview
    assert "23 unchanged in MSD." in overview


def test_the_overall_change_says_that_it_leaves_out_expected_failures(model):
    model.simulate(soy_v0=ERRORS + 1)
    model.run("check", "--json", "run.json")
    run = json.loads(Path("run.json").read_text())
    run["cases"][1]["xfail"] = True
    Path("run.json").write_text(json.dumps(run))
    overview = " ".join(model.overview("report", "run.json").split())
    assert "0 better and 16 unchanged. That leaves out 8 under xfail." in overview


def test_the_cap_is_stated_whenever_it_applies(model):
    model.simulate(maize_v0=ERRORS + 20, maize_v1=ERRORS + 30)
    assert "A change counts as tenfold at most." in " ".join(model.overview().split())


def test_new_points_are_named_as_that_and_not_by_their_rule(model):
    for name in ("obs", *CASES):
        with Path(f"{name}.csv").open("a") as file:
            file.write("\na,21" + ",30" * len(NAMES))
    overview = model.overview()
    assert "FAIL  maize/v0  0.0%  has new points; the old ones are unchanged\n" in overview
    assert "... and 21 more that fail on new points\n" in overview


def test_diff_has_no_table_for_an_output_that_was_only_measured_again(model):
    model.run("check", "--record", "1")
    write_table("obs.csv", dict.fromkeys(NAMES, MEASURED + 0.1))
    model.run("check", "--record", "2", "--accept")
    text = model.run("diff", "1", "2")
    assert "the model's own change is MSD 0.0%" in text
    assert "SDSD" not in text


def test_the_page_says_once_that_a_variable_is_less_accurate(model):
    model.simulate(maize_v0=ERRORS + 1)
    model.run("check", "--html", "run.html")
    page = Path("run.html").read_text("utf-8")
    assert page.count("is less accurate") == 1
    assert "and 6 groups are past their limit too" in page
    assert "<th>drift of MSD in site=f</th><td>+25.0%</td><td>+100%</td>" in page


@pytest.mark.parametrize("status", ["worse", "unchanged"])
def test_long_names_that_differ_only_in_the_middle_stay_apart(make, status):
    names = [f"{'irrigated_' * 4}{year}{'_grain_yield' * 3}" for year in (1982, 1983)]
    lines = summary_lines(make.run(*(make.variable(name, status) for name in names)))
    rows = [line for line in lines if line.startswith(("FAIL", "pass"))]
    assert ["1982" in rows[0], "1983" in rows[1]] == [True, True]
    assert all(line.isascii() and len(line) <= 80 for line in lines)
