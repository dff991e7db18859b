"""`init` and `compare` guess from what the files hold, and ask where that does not settle it."""

from pathlib import Path

import pytest

from tests.support import JoinedTable


def save(name, *lines):
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")


@pytest.mark.parametrize(
    "remark", ["(observed)", "[gauge]", "(SD)", "(B)", "(10 cm)", "(min)", "(0-30 cm)", "(2)"]
)
@pytest.mark.parametrize("unit", ["", " [m3/s]", " (m3/s)", "(m3/s)"])
def test_a_remark_in_brackets_is_part_of_the_name(cli, remark, unit):
    header = f"day,Q{unit},Q {remark}{unit}"
    save("old.csv", header, "1,10,1", "2,14,5")
    save("new.csv", header, "1,11,1", "2,15,5")
    ran = cli(f"compare old.csv new.csv --keys day --variables 'Q {remark}=Q'")
    assert "n 2, rmsd 10," in ran.text
    assert ("MSD (m3/s)^2" in ran.text) == bool(unit)


def test_a_remark_that_no_column_has_is_refused(cli):
    save("obs.csv", "day,Q [m3/s]", "1,10", "2,14")
    save("sim.csv", "day,Q [m3/s]", "1,11", "2,15")
    ran = cli("compare obs.csv sim.csv --variables 'Q (observed)=Q'")
    assert ran.code == 2
    assert "has no column 'Q (observed)'" in ran.text


@pytest.mark.parametrize("observed", ["Q (observed)", "Q_obs", "measured Q"])
@pytest.mark.parametrize("output", ["old.csv", "new.csv"])
def test_an_earlier_run_beside_the_measurements_is_not_taken_for_them(cli, observed, output):
    for name in ("old.csv", "new.csv"):
        save(name, f"day,Q,{observed}", "1,11,1", "2,15,5")
    assert "n 2, rmsd 10," in cli(f"compare old.csv {output}").text


def test_of_two_measured_units_the_outputs_is_taken(cli):
    save("both.csv", "day,Qobs (m3/s),Qobs (mm/d),Qsim (mm/d)", "1,30,1,3", "2,60,2,4")
    assert "Qobs (mm/d): n 2, rmsd 2," in cli("compare both.csv both.csv").text


@pytest.mark.parametrize(
    ("name", "first", "second", "is_key"),
    [
        ("SimulationName", "Early", "Late", True),
        ("Sorte", "Alba", "Bruna", True),
        ("SimulationID", 1, 2, True),
        ("Zone", 7, 3, True),
        ("gauge_no", 1013500, 1022500, True),
        ("dose", 0, 120, False),
    ],
)
def test_output_that_swaps_two_labels_fails(cli, the_case, name, first, second, is_key):
    save("obs.csv", f"{name},date,y", f"{first},2020-01-01,1", f"{second},2020-01-02,5")
    save("sim.csv", f"{name},date,y", f"{first},2020-01-01,2", f"{second},2020-01-02,6")
    assert cli("init obs.csv sim.csv").code == 0
    assert (name in the_case()["keys"]) == is_key
    save("sim.csv", f"{name},date,y", f"{second},2020-01-01,2", f"{first},2020-01-02,6")
    assert cli("check").code == 1


def test_a_year_is_a_key_beside_a_site_that_would_do(cli, the_case):
    save("obs.csv", "site,year,y", "A,2001,1", "B,2002,5")
    save("sim.csv", "site,year,y", "A,2001,2", "B,2002,6")
    assert cli("init obs.csv sim.csv").code == 0
    assert the_case()["keys"] == ["site", "year"]


@pytest.mark.parametrize(
    ("name", "second", "third"), [("leaves", 18, 18), ("lai", 2.5, 2.6), ("DVS", 1, 2)]
)
@pytest.mark.parametrize("output_name", ["{}", "{}_sim"])
def test_a_result_that_the_model_hits_exactly_is_gated(cli, name, second, third, output_name):
    header = f"plot,rain,y,{output_name.format(name)}"
    save("obs.csv", f"plot,rain,y,{name}", f"1,4,1,{second}", f"2,6,5,{third}")
    save("sim.csv", header, f"1,4,2,{second}", f"2,6,6,{third}")
    assert "not scored: rain." in cli("init obs.csv sim.csv").text
    save("sim.csv", header, f"1,4,2,{second}", "2,6,6,9")
    assert cli("check").code == 1


def test_a_date_that_the_model_hits_exactly_is_gated(cli):
    save("obs.csv", "trt,heading,y", "1,1982-05-21,1", "2,1975-07-25,5")
    save("sim.csv", "trt,heading,y", "1,1982-05-21,2", "2,1975-07-25,6")
    assert cli("init obs.csv sim.csv").code == 0
    save("sim.csv", "trt,heading,y", "1,1982-06-10,2", "2,1975-08-14,6")
    assert cli("check").code == 1


def test_many_equal_decimals_and_the_parts_of_a_date_are_no_results(cli, write, scores):
    for name, error in (("obs.csv", 0), ("sim.csv", 1)):
        rows = [(2020, 1, day, day / 7 + 0.01, day + error) for day in range(1, 31)]
        write(name, "yyyy,mon,dd,vpd,y", rows)
    assert cli("init obs.csv sim.csv").code == 0
    assert scores() == {"y": (30, 1)}


@pytest.mark.parametrize(("extra", "cell"), [("notes", "wet"), ("height", "3"), ("z", "3")])
def test_a_column_that_only_some_files_have_stops_nothing(cli, write, scores, extra, cell):
    write("obs/A.csv", "day,y 1,1 2,2")
    write("obs/B.csv", f"day,y,{extra} 1,3,{cell} 2,4,{cell}")
    write("sim.csv", "site,day,y,z,notes A,1,2,1,a A,2,3,1,a B,1,4,1,a B,2,5,1,a")
    ran = cli("init 'obs/{site}.csv' sim.csv")
    assert f"{extra}." in ran.text
    assert scores() == {"y": (4, 1)}


def test_the_file_that_lacks_the_only_variable_is_named(cli, write):
    write("obs/A.csv", "day,yy 1,1 2,2")
    write("obs/B.csv", "day,y 1,3 2,4")
    write("sim.csv", "site,day,y A,1,2 A,2,3 B,1,4 B,2,5")
    assert "obs/A.csv has no column 'y'" in cli("init 'obs/{site}.csv' sim.csv").text


@pytest.mark.parametrize(
    ("outer", "inner", "groups"),
    [
        ("EXNAME", "TRNO", ["EXNAME"]),
        ("trial", "trt_no", ["trial"]),
        ("site", "plot", ["site"]),
        ("site", "treatment", ["site", "treatment"]),
    ],
)
def test_numbers_that_start_afresh_are_no_groups(cli, write, the_case, outer, inner, groups):
    points = [(a, b, day) for a in "AB" for b in (1, 2) for day in range(5)]
    write("obs.csv", f"{outer},{inner},day,y", [(*point, point[2]) for point in points])
    write("sim.csv", f"{outer},{inner},day,y", [(*point, point[2] + 1) for point in points])
    assert cli("init obs.csv sim.csv").code == 0
    assert the_case()["groups"] == groups


@pytest.mark.parametrize(
    ("selections", "days"),
    [
        (["date:2001-01-02.."], [2, 3, 4]),
        (["date:..2001-01-02"], [1, 2]),
        (["date:2001-01-02..", "date:..2001-01-03"], [2, 3]),
        (["date:2001-01-01..2001-01-03", "date:!2001-01-02"], [1, 3]),
        (["depth:!1..2"], [1, 4]),
        (["depth:-.5..1.5"], [1, 2]),
        (["who:a..b"], [1]),
        (["who:!c", "who:!NO"], [1, 4]),
        (["who:[c, NO]"], [2, 3]),
        (["depth:{from: 1, not: [2]}"], [2, 4]),
        (["{who: {not: c}, depth: {to: 2}}"], [1, 3]),
    ],
)
def test_a_flag_takes_any_selection_that_the_yaml_does(cli, write, scores, selections, days):
    names = ["a..b", "c", "NO", "d"]
    rows = [(f"2001-01-0{day}", day - 1, names[day - 1], 0) for day in range(1, 5)]
    write("obs.csv", "date,depth,who,y", rows)
    write("sim.csv", "date,y", [(f"2001-01-0{day}", day) for day in range(1, 5)])
    flags = " ".join(f"--measured-with 'where={text}'" for text in selections)
    assert cli(f"init obs.csv sim.csv {flags}").code == 0
    assert scores() == {"y": (len(days), sum(day**2 for day in days) / len(days))}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--where y:1.. --where y:2..", "do not combine"),
        ("--where y:1 --where y:2..", "do not combine"),
        ("--where 'y:[1, [2]'", "is no selection"),
        ("--where y:3..1", "Swap them"),
        ("--where y:..", "selects by nothing"),
    ],
)
def test_a_selection_that_means_nothing_is_refused(cli, write, flags, message):
    write("obs.csv", "day,y 1,1 2,2")
    ran = cli(f"inspect obs.csv {flags}")
    assert (ran.code, message in ran.text) == (2, True)


def test_inspect_shows_names_in_full(cli, write):
    names = [f"{'paddock.' * size}millet{n}.plant_status" for size in (1, 12) for n in (1, 2)]
    write("sim.csv", ",".join(names), [(1, 2, 3, 485681300.5)])
    ran = cli("inspect sim.csv --rows 0")
    assert set(names) <= set(ran.text.split())
    assert "..." not in ran.text


# The measurements, the output, the cause that must be named, and y's n and MSD after the advice.
ADVICE = {
    "labels that are all swapped": (
        "name,date,y A,2020-01-01,1 B,2020-01-02,5",
        "name,date,y B,2020-01-01,2 A,2020-01-02,6",
        "agree on date, they differ in 'name'",
    ),
    "numbers that are swapped": (
        "SimID,day,y 1,1,1 2,2,5",
        "SimID,day,y 2,1,2 1,2,6",
        "'SimID' differs in 2",
    ),
    "a label with a gap that is swapped": (
        "name,day,y A,1,1 ,2,5",
        "name,day,y B,1,2 A,2,6",
        "'name' differs in 1",
    ),
    "a label that never matches, beside a key of two names": (
        "source,yr,y field,2001,1 field,2002,5",
        "source,year,y model,2001,2 model,2002,6",
        "'source' is field in obs.csv, but model",
    ),
    "a stage, beside a key of two names": (
        "stage,Datum,y leaf,2020-01-01,1 ear,2020-01-02,5",
        "stage,time,y root,2020-01-01,2 ear,2020-01-02,6",
        "'stage' differs in 1",
    ),
    "samples between the steps": (
        "site,t,y A,0.5,1 A,1.5,3",
        "site,t,y A,0,1 A,1,3 A,2,5",
        "every sample lies between",
    ),
    "samples between the dates": (
        "date,y 2020-01-02,1 2020-01-04,3",
        "date,y 2020-01-01,1 2020-01-03,3 2020-01-05,5",
        "every sample lies between",
    ),
    "a row for each quantity": (
        "day,trait,y 1,lai,1 1,mass,70 2,lai,5",
        "day,lai,mass 1,2,80 2,6,90",
        "a row for each quantity, which 'trait' names",
    ),
    "days against dates": (
        "plot,ripe,y 1,200,1 2,201,5",
        "plot,ripe,y 1,2020-07-01,2 2,2020-07-02,6",
        "'ripe' holds dates in sim.csv, but numbers in obs.csv",
    ),
}


@pytest.mark.parametrize("name", ADVICE)
def test_a_refusal_names_its_cause_and_its_last_line_settles_it(cli, write, scores, name):
    measured, simulated, cause = ADVICE[name]
    write("obs.csv", measured)
    write("sim.csv", simulated)
    ran = cli("init obs.csv sim.csv")
    assert (ran.code, cause in ran.text) == (2, True), ran.text
    assert cli(f"init obs.csv sim.csv {ran.lines[-1]}").code == 0
    assert scores() == {"y": (2, 1)}


def test_files_that_a_star_merges_are_told_apart_by_the_advised_pattern(cli, write, scores):
    for site, level in (("A", 1), ("B", 7)):
        write(f"obs/{site}.csv", f"day,y 1,{level}")
        write(f"out/{site}.csv", f"day,y 1,{level + 1}")
    assert '  "out/{site}.csv"' in cli("init 'obs/*.csv' 'out/*.csv'").lines
    assert cli("init 'obs/{site}.csv' 'out/{site}.csv'").code == 0
    assert scores() == {"y": (2, 1)}


def test_init_reads_each_file_of_a_pattern_once(cli, write, scores, monkeypatch):
    for site in "ABC":
        write(f"obs/{site}.csv", "date,y,z 2020-01-01,1.5,1 2020-01-02,2.5,2")
        write(f"out/{site}.csv", "date,y,z 2020-01-01,2.5,3 2020-01-02,3.5,4")
    passes = []
    convert_pieces = JoinedTable.convert_pieces

    def count_pass(table, requests):
        passes.append(table.origin)
        return convert_pieces(table, requests)

    monkeypatch.setattr(JoinedTable, "convert_pieces", count_pass)
    assert cli("init 'obs/{site}.csv' 'out/{site}.csv'").code == 0
    assert passes == ["obs/{site}.csv", "out/{site}.csv"]
    assert scores() == {"y": (6, 1), "z": (6, 4)}
    write("out/C.csv", "date,y,z 2020-01-01,9.5,3 2020-01-02,3.5,4")
    assert cli("check").code == 1


def test_unmarked_columns_beside_an_earlier_run_are_no_measurements(cli, write, scores, the_case):
    header = "YR,MNTH,DY,HR,SWE,MOD_RUN,OBS_RUN"
    write("old.csv", f"{header} 1980,10,01,12,7,9,1 1980,10,02,12,8,9,2")
    write("new.csv", f"{header} 1980,10,01,12,6,3,1 1980,10,02,12,5,4,2")
    assert "an earlier run's and not scored: SWE." in cli("init old.csv new.csv").text
    assert (the_case()["keys"], scores()) == (["date"], {"OBS_RUN": (2, 4)})


@pytest.mark.parametrize("command", ["init", "compare"])
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--groups site", "error: --groups: obs.csv has no column 'site'"),
        ("--replicate plot", "error: --replicate: obs.csv has no column 'plot'"),
        ("--min-matched lots", "error: --min-matched: 'lots' cannot be used"),
        ("--max-gap 2", "max_gap: 'date' holds dates"),
        ("--keys date,y", "Put spaces between them"),
        ("--variables z", "write z=COLUMN"),
    ],
)
def test_a_wrong_flag_is_named(cli, write, command, flags, message):
    write("obs.csv", "date,y,z 2020-01-01,1,1 2020-01-02,2,1")
    write("sim.csv", "date,y 2020-01-01,2 2020-01-02,3")
    ran = cli(f"{command} obs.csv sim.csv {flags}")
    assert (ran.code, message in ran.text) == (2, True), ran.text


@pytest.mark.parametrize(
    ("measured", "simulated", "cause"),
    [
        ("day,y 1,NA 2,NA", "day,y 1,1 2,2", "obs.csv has no value in 'y'"),
        ("day,y 1,1 2,2", "day,y 7,1 8,2", "from 1 to 2 in obs.csv, and from 7 to 8 in sim.csv"),
        ("day,lai 1,1 2,2", "day,rain 1,1 2,3", "cannot tell which column"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(cli, write, measured, simulated, cause):
    write("obs.csv", measured)
    write("sim.csv", simulated)
    ran = cli("init obs.csv sim.csv")
    assert (ran.code, cause in ran.text) == (2, True), ran.text


@pytest.mark.parametrize("command", ["init", "compare"])
def test_output_that_is_nan_gets_only_advice_that_helps(cli, write, command):
    write("obs.csv", "site,y A,1 B,2 C,3")
    write("sim.csv", "site,y A,2 B,NA C,4")
    ran = cli(f"{command} obs.csv sim.csv")
    assert (ran.code, "--min-matched" in ran.text, "where=COLUMN:[" in ran.text) == (1, False, True)
    assert cli(f"{command} obs.csv sim.csv --measured-with 'where=site:[A, C]'").code == 0


def test_a_place_that_is_rounded_differently_is_not_scored(cli, write, scores):
    write("obs.csv", "site,lat,y A,41.997,1 B,42.066,2")
    write("sim.csv", "site,lat,y A,42.0,2 B,42.1,3")
    assert cli("init obs.csv sim.csv").code == 0
    assert scores() == {"y": (2, 1)}


def test_each_quantity_of_a_long_table_is_a_group(cli, write):
    write("obs.csv", "plot,trait,value 1,lai,1 2,lai,2 1,yield,2000 2,yield,3000")
    write("sim.csv", "plot,trait,value 1,lai,1.1 2,lai,2.1 1,yield,2100 2,yield,3100")
    assert "each group of: trait." in cli("init obs.csv sim.csv").text


@pytest.mark.parametrize("remark", ["(gauge)", "[in situ]", "(USGS) [m3/s]"])
def test_a_column_that_may_be_the_measurements_is_not_passed_over(cli, remark):
    save("old.csv", f"day,Q,Q {remark}", "1,11,1", "2,15,5")
    save("new.csv", "day,Q", "1,11", "2,15.5")
    asked = cli("compare old.csv new.csv")
    assert asked.code == 2
    advice = f'--variables "Q {remark}=Q"'
    assert advice in asked.text
    assert "n 2, rmsd 10.25," in cli(f"compare old.csv new.csv {advice}").text


@pytest.mark.parametrize("remark", ["(SE)", "(max)", "(10 cm)", "(modelled)"])
def test_a_summary_or_a_depth_beside_the_measurements_raises_no_question(cli, remark):
    save("obs.csv", f"day,Q,Q {remark}", "1,11,1", "2,15,5")
    save("sim.csv", "day,Q", "1,12", "2,16")
    assert "Q: n 2, rmsd 1," in cli("compare obs.csv sim.csv").text


def test_two_depths_are_no_pair_though_nothing_else_is_left(cli):
    save("obs.csv", "day,T (10 cm)", "1,11", "2,15")
    save("sim.csv", "day,T (20 cm)", "1,12", "2,16")
    asked = cli("compare obs.csv sim.csv")
    assert asked.code == 2
    assert "--variables MEASURED=SIMULATED" in asked.text


@pytest.mark.parametrize("name", ["heading", "days to heading", "ear aspect"])
def test_a_crops_trait_is_no_direction(cli, name):
    save("obs.csv", f"site,{name}", "A,10", "B,20")
    save("sim.csv", f"site,{name}", "A,210", "B,220")
    assert "n 2, rmsd 200," in cli("compare obs.csv sim.csv").text


@pytest.mark.parametrize(("output", "measured"), [("Tmax", 16), ("T", 31)])
def test_a_months_maximum_is_the_mean_of_daily_maxima_but_the_highest_of_other_values(
    cli, output, measured
):
    save("obs.csv", "date,Tmax", f"2001-07-01,{measured + 1}", f"2001-08-01,{measured - 1}")
    days = [f"2001-{month:02}-{day:02},{day}" for month in (7, 8) for day in range(1, 32)]
    save("sim.csv", f"date,{output}", *days)
    ran = cli(f"compare obs.csv sim.csv --variables Tmax={output} --measured-with period=month")
    assert "n 2, rmsd 1," in ran.text
