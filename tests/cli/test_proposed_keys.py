"""What `init` and `compare` propose for flags, limits, directions, wide files and folders."""

import json
from pathlib import Path

import pytest
import yaml


def test_a_direction_gets_wrap(cli, write, the_case, scores):
    write("obs.csv", "day,wd[degrees] 1,359 2,2")
    write("out.csv", "day,wd[degrees] 1,1 2,358")
    assert "rmsd 3.162" in cli("compare obs.csv out.csv").text
    write("worse.csv", "day,wd[degrees] 1,9 2,12")
    ranking = cli("compare obs.csv out.csv worse.csv").text
    assert "model MSD SB MSV p out.csv 10 1 9 - worse.csv 100 100 0" in ranking
    assert "is a direction" in cli("init obs.csv out.csv").text
    assert scores() == {"wd[degrees]": (2, 10)}
    assert "nan" not in Path("msd.yaml").read_text()


def test_a_water_depth_is_no_direction(cli, write, the_case):
    write("obs.csv", "day,wd 1,0.5 2,2")
    write("out.csv", "day,wd 1,1 2,3")
    cli("init obs.csv out.csv")
    assert the_case()["variables"] == {"wd": {"drift": "5%"}}


def test_values_under_a_detection_limit_are_kept(cli, write, scores):
    write("obs.csv", "day,so2_obs,t 1,<0.5, 2,1.2,3 3,<0.5,4")
    write("out.csv", "day,so2 1,2.5 2,1.2 3,0.1")
    assert "censored: true" in cli("init obs.csv out.csv").text
    assert scores() == {"so2_obs": (3, 4 / 3)}


@pytest.mark.parametrize(
    ("flags", "where"), [((0, 1, 0), 0), ((0, 3, 0), 0), ((1, 0.25, 0.9), {"from": 0.8})]
)
def test_gap_filled_values_do_not_count(cli, write, the_case, scores, flags, where):
    write("obs.csv", "day,LE,LE_QC", list(zip((1, 2, 3), (10, 20, 30), flags, strict=True)))
    write("out.csv", "day,LE 1,11 2,99 3,33")
    assert "2 of 3 values" in cli("init obs.csv out.csv").text
    assert the_case()["variables"]["LE"]["where"] == {"LE_QC": where}
    assert scores() == {"LE": (2, 5)}


def test_dates_count_from_sowing_and_may_never_come(cli, write, the_case):
    write("obs.csv", "plot,sown,ripe 1,2001-04-01,2001-08-01 2,2002-04-11,2002-08-01")
    write("out.csv", "plot,ripe 1,2001-09-15 2,")
    cli("init obs.csv out.csv")
    # The one error that the model has is 45 days.
    assert the_case()["variables"]["ripe"] == {"since": "sown", "if_never": "50d", "drift": "5%"}


@pytest.mark.parametrize("files", ["wide.csv long.csv", "long.csv wide.csv"])
def test_a_column_for_each_site_pairs_with_a_column_of_sites(cli, write, the_case, scores, files):
    write("wide.csv", "day,Ames,Boone 1,1,10 2,2,20")
    write("long.csv", "site,day,flow Ames,1,2 Ames,2,3 Boone,1,13 Boone,2,23")
    assert "has a column of flow for each site" in cli(f"init {files}").text
    assert scores() == {"flow": (4, 5)}


def test_a_wide_file_does_not_say_which_variable_it_holds(cli, write, scores):
    write("wide.csv", "day,Ames,Boone 1,1,10")
    write("long.csv", "site,day,flow,stage Ames,1,2,7 Boone,1,13,8")
    assert "--measured-with wide=value:COLUMN" in cli("init wide.csv long.csv").text
    cli("init wide.csv long.csv --measured-with wide=key:site --measured-with wide=value:flow")
    assert scores() == {"flow": (2, 5)}


def test_depths_may_be_the_headings(cli, write, scores):
    write("wide.csv", "day,10,20 1,1,10 2,2,20")
    write("long.csv", "depth,day,water 10,1,2 10,2,3 20,1,13 20,2,23")
    cli("init wide.csv long.csv")
    assert scores() == {"water": (4, 5)}


def test_different_quantities_are_not_stacked_into_one(cli, write):
    write("obs.csv", "day,variable,value 1,lai,2 1,biomass,900")
    write("out.csv", "day,lai,biomass 1,3,1000")
    assert cli("init obs.csv out.csv").code == 2


def write_series(name, column, values):
    lines = ["*GROWTH ASPECTS OUTPUT FILE", ""]
    lines += ["*RUN   1        : Rainfed                   MZCER048 DEMO2101    1"]
    lines += [" EXPERIMENT     : DEMO2101 MZ A MAIZE TRIAL"]
    lines += [" TREATMENT  1   : Rainfed                   MZCER048", ""]
    lines += [f"@YEAR DOY   DAS  {column}"]
    lines += [f" 2021 {150 + day}    {30 + day} {value:5}" for day, value in enumerate(values)]
    Path("Maize", name).write_text("\n".join(lines) + "\n")


def test_a_crops_folder_is_gated_whole(cli):
    Path("Maize").mkdir()
    Path("Maize/DEMO2101.MZT").write_text(
        "*EXP. DATA (T): DEMO2101MZ\n\n@TRNO   DATE  CWAD  CNAD  XXAD\n"
        "     1 21150   400    10     1\n     1 21160   470   -99     2\n"
    )
    Path("Maize/IDLE2101.MZT").write_text(
        "*EXP. DATA (T): IDLE2101MZ\n\n@TRNO   DATE  CWAD\n     1 21150   100\n"
    )
    Path("Maize/DEMO2101.MZA").write_text("*EXP. DATA (A): DEMO\n\n@TRNO  HWAM\n     1  9000\n")
    write_series("PlantGro.OUT", "CWAD", [420, 440])
    write_series("PlantN.OUT", "CNAD", [13, 14])

    text = cli("init Maize").text
    assert "*.MZA is left out: Maize has no Summary.OUT" in text
    assert "Measured, but not run: IDLE2101." in text
    assert "Measured, but in no output: XXAD." in text
    assert "CWAD 1 of 3" in text
    case = yaml.safe_load(Path("msd.yaml").read_text())["cases"]["mz_daily"]
    assert case["variables"]["CNAD"]["simulated"] == "Maize/PlantN.OUT"
    assert cli("check --require-all --json out.json").code == 0
    variables = json.loads(Path("out.json").read_text())["cases"][0]["variables"]
    assert [each["statistics"]["msd"] for each in variables] == [(20**2 + 30**2) / 2, 3**2]


def test_a_folders_gate_still_scores_the_harvest_when_the_season_gets_shorter(cli, scores):
    Path("Maize").mkdir()
    Path("Maize/DEMO2101.MZT").write_text(
        "*EXP. DATA (T): DEMO2101MZ\n\n@TRNO   DATE  CWAD\n     1 21150   400\n     1 21152   470\n"
    )
    write_series("PlantGro.OUT", "CWAD", [420, 440, 490])
    assert cli("init Maize").code == 0
    write_series("PlantGro.OUT", "CWAD", [420, 460])
    assert scores() == {"CWAD": (2, (20**2 + 10**2) / 2)}


def test_a_folders_variable_with_no_last_value_to_hold_is_gated_without(cli, scores):
    Path("Maize").mkdir()
    Path("Maize/DEMO2101.MZT").write_text(
        "*EXP. DATA (T): DEMO2101MZ\n\n@TRNO   DATE  CWAD\n     1 21150   400\n     1 21152   470\n"
    )
    write_series("PlantGro.OUT", "CWAD", [420, -99])
    assert cli("init Maize").code == 0
    assert scores() == {"CWAD": (1, 20**2)}


def test_a_stics_workspace_is_gated_whole(cli, write, scores):
    for usm, value in (("wheat", 1), ("pea", 2)):
        write(f"obs/{usm}.obs", f"ian;mo;jo;jul;lai(n) 2006;3;29;88;{value}")
        write(f"runs/mod_s{usm}.sti", "ian;mo;jo;jul;lai(n) 2006;3;29;88;4 2006;3;30;89;5")
    assert cli("init obs runs").code == 0
    assert scores() == {"lai(n)": (2, 6.5)}


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ("data", "holds neither DSSAT's A or T files"),
        ("data/a.csv", "its output must be named too"),
        ("data data/a.csv", "Name two folders, or two files"),
        ("data --keys day", "--keys says how two files pair"),
    ],
)
def test_a_folder_that_cannot_be_gated_is_refused(cli, write, arguments, fault):
    write("data/a.csv", "day,y 1,1")
    ran = cli(f"init {arguments}")
    assert (ran.code, fault in ran.text) == (2, True)


def test_the_age_at_an_event_is_no_key(cli, write, the_case):
    write("obs.csv", "trt,anthesis,DAP 1,2001-06-01,61 2,2002-06-11,71 3,2003-06-21,81")
    write("out.csv", "trt,anthesis,DAP 1,2001-06-01,61 2,2002-06-13,73 3,2003-06-18,78")
    assert cli("init obs.csv out.csv").code == 0
    assert the_case()["keys"] == ["trt"]
