"""What `init` writes, and what it leaves alone."""

import errno
import os
import re
from pathlib import Path

import numpy as np
import pytest
import yaml


@pytest.fixture(autouse=True)
def _two_files(write):
    write("data/wheat.csv", "plot,y 1,1 2,2 3,3")
    write("out.csv", "plot,y 1,2 2,4 3,6")


def contents():
    return {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_it_writes_a_config_a_test_and_baselines(cli, tmp_path):
    before = contents()
    ran = cli(f"init '{(tmp_path / 'data/wheat.csv').as_posix()}' out.csv")
    assert "Rows are paired on: plot. - The variables are: y." in ran.text
    assert contents().keys() - before == {"msd.yaml", "test_msd.py", "msd-baselines/wheat/y.csv"}
    assert yaml.safe_load(Path("msd.yaml").read_text())["cases"] == {
        "wheat": {
            "measured": "data/wheat.csv",
            "simulated": "out.csv",
            "keys": ["plot"],
            "variables": {"y": {"drift": "5%"}},
        }
    }


def test_the_test_passes_under_pytest_until_the_model_worsens(pytester, cli, write):
    write("obs.csv", "plot,y 1,1 2,2")
    write("out.csv", "plot,y 1,2 2,3")
    cli("init obs.csv out.csv")
    pytester.runpytest_inprocess(Path("test_msd.py")).assert_outcomes(passed=1)
    write("out.csv", "plot,y 1,3 2,4")
    pytester.runpytest_inprocess(Path("test_msd.py")).assert_outcomes(failed=1)


def test_each_proposed_limit_has_a_tenth_of_the_msd_as_headroom(cli):
    cli("init data/wheat.csv out.csv")
    text = Path("msd.yaml").read_text()
    # MSD 14/3 = SB 4 + SDSD 2/3 + LCS 0, each plus 0.4667 and rounded up.
    assert "# limits: {max_msd: 5.14, max_sb: 4.47, max_sdsd: 1.14, max_lcs: 0.467}" in text
    Path("msd.yaml").write_text(text.replace("# limits", "limits"))
    assert cli("check").code == 0


@pytest.mark.parametrize("name", ["msd.yaml", "test_msd.py", "msd-baselines/wheat/y.csv"])
def test_nothing_is_overwritten(cli, name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("mine")
    before = contents()
    ran = cli("init data/wheat.csv out.csv")
    assert (ran.code, contents()) == (2, before)
    assert f"{name} exists" in ran.text


def test_a_second_case_is_printed_ready_to_paste(cli):
    cli("init data/wheat.csv out.csv")
    ran = cli("init data/wheat.csv out.csv --name again")
    case = ran.lines[ran.lines.index("  again:") : -2]
    with Path("msd.yaml").open("a") as file:
        file.write("\n".join(case))
    assert cli(re.search("run: pytest-msd (.*)", ran.text)[1]).code == 0
    assert Path("msd-baselines/again/y.csv").is_file()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_its_yaml_still_gates_after_an_editor_saves_it_with_an_accent(cli, encoding):
    assert cli("init data/wheat.csv out.csv").code == 0
    config = Path("msd.yaml")
    config.write_text(config.read_text("utf-8") + "# Bl\u00e9 tendre\n", encoding)
    assert cli("check").code == 0


def test_a_failed_write_leaves_no_half_gate(cli, monkeypatch):
    def fill_disk_at_config(draft, target, replace=os.replace):
        if Path(target).name == "msd.yaml":
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(draft, target)

    monkeypatch.setattr(os, "replace", fill_disk_at_config)
    before = contents()
    assert (cli("init data/wheat.csv out.csv").code, contents()) == (2, before)


def test_nan_in_the_output_is_never_excused(cli, write):
    write("out.csv", "plot,y 1,2 2,nan 3,6")
    ran = cli("init data/wheat.csv out.csv")
    assert (ran.code, Path("msd.yaml").exists()) == (1, False)
    assert "NaN, missing or infinite at 1 of 3" in ran.text


def test_excused_points_are_named_and_become_due_once_simulated(cli, write):
    write("out.csv", "plot,y 1,2 2,4")
    assert "(min_matched: 66%). It lacks plot 3." in cli("init data/wheat.csv out.csv").text
    write("out.csv", "plot,y 1,2 2,4 3,5")
    assert "needs a baseline" in cli("check").text
    write("out.csv", "plot,y 1,2 3,3")
    assert "lost" in cli("check").text


def test_scattered_matches_are_not_excused_but_can_be_interpolated(cli, write):
    write("obs.csv", "t,y 0,0 0.5,1 1.5,3 2.5,5 3,6")
    write("out.csv", "t,y 0,1 1,3 2,5 3,7")
    assert cli("init obs.csv out.csv").code == 1
    ran = cli("init obs.csv out.csv --max-gap 1")
    assert (ran.code, "pass obs/y 5 1 100%" in ran.text) == (0, True)


def test_it_says_what_it_left_out_and_doubts_units(cli, write):
    write("obs.csv", "day,rain,Q [l/s],ph", [(1, 0.5, 1000, 7), (2, 1.5, 1000, 7)])
    write("out.csv", "day,rain,Q [m3/s]", [(1, 0.5, 1.1), (2, 1.5, 1.1)])
    assert "measured in l/s and simulated in m3/s" in cli("init obs.csv out.csv").text
    text = cli("init obs.csv out.csv --scale 1").text
    assert "taken for inputs and not scored: rain." in text
    assert "Measured, but not in the output: ph." in text
    assert "about 1000 as measured and 1.1 as simulated" in text


def test_a_column_can_be_named_without_its_unit(cli, write):
    write("obs.csv", "day,Flow (l/s),ph", [(1, 1, 7), (2, 2, 7)])
    write("out.csv", "day,q[l/s],et", [(1, 3, 7), (2, 4, 7)])
    assert "obs/Flow (l/s) 2 2 100%" in cli("init obs.csv out.csv --variables flow=q").text


def test_the_period_without_output_is_named(cli, write):
    write("obs.csv", "day,y 1,1 5,2 20,3 30,4")
    write("out.csv", "day,y 4,2 5,3 6,4")
    assert "It lacks day up to 1; day from 20 on." in cli("init obs.csv out.csv").text


def test_arrays_can_come_as_numpy_saves_them(cli):
    week = np.array([1, 2, 30])
    np.savetxt("obs.txt", np.c_[week, [1.5, 2.5, 3.5]], header="week y")
    np.savez("run.npz", week=week, y=[2.5, 3.5, 4.5])
    assert "pass obs/y 3 1 100%" in cli("init obs.txt run.npz").text
    assert Path("msd-baselines/obs/y.csv").read_text().splitlines()[-1] == "30,4.5"


def test_arrays_without_names_or_with_pickles_are_refused(cli):
    np.save("run.npy", [1.5])
    np.savez("run.npz", y=np.array([{}]))
    assert "numpy.savez(path" in cli("init data/wheat.csv run.npy").text
    assert "Python objects" in cli("init data/wheat.csv run.npz").text


def test_a_model_that_blows_up_is_not_blamed_on_the_measurements(cli, write):
    cli("init data/wheat.csv out.csv")
    write("out.csv", "plot,y 1,2 2,nan 3,6")
    assert "Matched 2 of 3 measurements. " in cli("check").text


def test_a_day_count_that_differs_beside_a_date_is_named_but_not_scored(cli, write):
    write("obs.csv", "date,DAS,y 2020-01-01,0,1.5 2020-01-02,1,2.5")
    write("out.csv", "date,DAS,y 2020-01-01,1,2.5 2020-01-02,2,3.5")
    assert "though they differ: DAS. - The variables are: y." in cli("init obs.csv out.csv").text


def test_years_and_sites_become_groups(cli, write):
    rows = [(s, f"{year}-01-0{day}") for s in "AB" for year in (2020, 2021) for day in (1, 2, 3)]
    write("obs.csv", "site,date,y", [(*row, 1.5) for row in rows])
    write("out.csv", "site,date,y", [(*row, 2.5) for row in rows])
    assert "each group of: site, year(date)." in cli("init obs.csv out.csv").text


@pytest.mark.parametrize(
    ("months", "has_years"),
    [
        ("2020-10 2020-12 2021-02 2021-06", False),
        ("2020-07 2020-08 2021-05 2021-06", True),
        ("2020-06 2020-11 2021-04 2021-09", True),
    ],
)
def test_one_season_is_not_cut_in_two_at_new_year(cli, write, months, has_years):
    dates = [f"{month}-0{day}" for month in months.split() for day in (1, 2, 3)]
    write("obs.csv", "date,y", [(date, 1.5) for date in dates])
    write("out.csv", "date,y", [(date, 2.5) for date in dates])
    result = cli("init obs.csv out.csv")
    assert result.code == 0
    assert ("year(date)" in result.text) == has_years


def test_patterns_gather_a_file_for_each_site(cli, write):
    for site, value in (("A", 1), ("B", 5)):
        write(f"obs/{site}.csv", f"day,y 1,{value}")
        write(f"sim/{site}.csv", f"day,y 1,{value + 2}")
    assert "pass model/y 2 2 100%" in cli("init obs/{site}.csv sim/{site}.csv").text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere.csv out.csv", "nowhere.csv"),
        ("data out.csv", "data"),
        ("'' out.csv", "empty"),
        ("data/wheat.csv out.csv --keys plt", "Did you mean 'plot'?"),
        ("data/wheat.csv out.csv --variables y=z", "out.csv has no column 'z'"),
        ("data/wheat.csv out.csv --keys plot --variables plot", "plot"),
        ("data/wheat.csv out.csv --measured-with sheet", "is not a setting"),
        ("data/wheat.csv out.csv --measured-with shet=1", "Did you mean 'sheet'?"),
        ("data/wheat.csv out.csv --min-matched lots", "--min-matched"),
    ],
)
def test_unusable_arguments_exit_2(cli, arguments, message):
    ran = cli(f"init {arguments}")
    assert (ran.code, message in ran.text) == (2, True), ran.text
