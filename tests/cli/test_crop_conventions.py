"""DSSAT's and STICS's files pair as those programs pair them."""

from pathlib import Path

import pytest


def save_table(name, title, header, *rows):
    """Write one of DSSAT's tables, with each value under its name."""
    first, *others = header.split()
    lines = [title, "", f"@{first:>5}" + "".join(f"{each:>11}" for each in others)]
    for row in rows:
        first, *others = row.split()
        lines.append(f"{first:>6}" + "".join(f"{each:>11}" for each in others))
    Path(name).write_text("\n".join(lines) + "\n")


def save_measured(name, header, *rows):
    save_table(name, "*EXP. DATA (A): DEMO", f"TRNO {header}", *rows)


def save_summary(header, *rows):
    save_table("Summary.OUT", "*SUMMARY", f"RUNNO EXNAME TRNO {header}", *(f"1 {r}" for r in rows))


def save_evaluation(header, *rows):
    save_table("Evaluate.OUT", "*EVALUATION", f"RUN EXCODE TN {header}", *(f"1 {r}" for r in rows))


def save_growth(header, *rows):
    title = "*DSSAT Cropping System Model\n*RUN   1\n EXPERIMENT     : DEMO\n TREATMENT  1"
    save_table("PlantGro.OUT", title, f"YEAR DOY {header}", *rows)


@pytest.mark.parametrize("files", [".", "DEMO.WHA Summary.OUT", "DEMO.WHA Evaluate.OUT"])
@pytest.mark.parametrize("by_product", ["BWAM", "VWAM"])
def test_codes_at_harvest_are_those_at_maturity(cli, scores, files, by_product):
    save_measured("DEMO.WHA", "HWAH CWAH BWAH", "1 100 300 200")
    save_summary("HWAM HWAH CWAM BWAH", "DEMO 1 101 50 302 0")
    save_evaluation(f"HWAMS HWAMM CWAMS {by_product}S", "DEMO 1 101 100 302 203")
    assert cli(f"init {files}").code == 0
    assert scores() == {"HWAH": (1, 1), "CWAH": (1, 4), "BWAH": (1, 9)}


def test_what_was_removed_is_scored_only_on_request(cli):
    save_measured("DEMO.MZA", "HWAM BWAH", "1 100 200")
    save_summary("HWAM BWAH", "DEMO 1 101 0")
    assert "BWAH is left out: DSSAT reads it as BWAM" in cli("compare DEMO.MZA Summary.OUT").text
    ran = cli("compare DEMO.MZA Summary.OUT --variables BWAH")
    assert (ran.code, "which is in Evaluate.OUT" in ran.text) == (2, True)
    assert "rmsd 200," in cli("compare DEMO.MZA Summary.OUT --variables BWAH=BWAH").text
    save_evaluation("BWAMS", "DEMO 1 203")
    assert "rmsd 3," in cli("compare DEMO.MZA Summary.OUT --variables BWAH").text


def test_codes_that_are_both_measured_keep_their_meanings(cli, scores):
    save_measured("DEMO.MZA", "HWAM HWAH", "1 100 48")
    save_summary("HWAM HWAH", "DEMO 1 101 50")
    assert cli("init .").code == 0
    assert scores() == {"HWAM": (1, 1), "HWAH": (1, 4)}


def test_a_forage_has_only_a_harvest(cli, scores):
    save_measured("DEMO.ALA", "HWAH", "1 48")
    save_summary("HWAM HWAH", "DEMO 1 -99 50")
    assert cli("init .").code == 0
    assert scores() == {"HWAH": (1, 4)}


@pytest.mark.parametrize("files", [".", "DEMO.WHA Summary.OUT"])
@pytest.mark.parametrize(
    ("code", "measured", "column", "simulated", "msd"),
    [
        ("HWUM", 30, "HWUM", 0.032, 4),
        ("HWUM", 30, "HWUM", 32, 4),
        ("HWUM", 0.03, "HWUM", 32, 4e-6),
        ("GWUM", 30, "HWUM", 0.032, 4),
        ("HIAM", 40, "HIAM", 0.43, 9),
    ],
)
def test_a_code_with_two_units_is_scored_in_the_measured_one(
    cli, scores, files, code, measured, column, simulated, msd
):
    save_measured("DEMO.WHA", code, f"1 {measured}")
    save_summary(column, f"DEMO 1 {simulated}")
    assert cli(f"init {files}").code == 0
    assert scores() == {code: (1, msd)}


def test_a_given_scale_replaces_the_guess(cli):
    save_measured("DEMO.WHA", "HWUM", "1 30")
    save_summary("HWUM", "DEMO 1 0.032")
    ran = cli("compare DEMO.WHA Summary.OUT --scale 500")
    assert ("rmsd 14," in ran.text, "By its size" in ran.text) == (True, False)


def test_experiments_in_two_units_are_not_scored_as_one(cli):
    save_measured("AAAA.WHA", "HWUM", "1 30")
    save_measured("BBBB.WHA", "HWUM", "1 0.03")
    save_summary("HWUM", "AAAA 1 0.032", "BBBB 1 0.032")
    ran = cli("init '*.WHA' Summary.OUT")
    assert (ran.code, "in mg in AAAA, and in g in BBBB" in ran.text) == (2, True)


def test_experiments_need_not_have_the_same_columns(cli, scores):
    save_measured("AAAA.MZA", "HWAM ADAT", "1 100 82130")
    save_measured("BBBB.MZA", "TNAM HWAM", "1 dry 200")
    save_summary("TNAM HWAM ADAT", "AAAA 1 wet 101 1982132", "BBBB 1 rainfed 201 1982140")
    assert cli("init '*.MZA' Summary.OUT").code == 0
    assert scores() == {"HWAM": (2, 1), "ADAT": (1, 4)}


@pytest.mark.parametrize("year", [1904, 1935, 1936, 2004, 2035])
@pytest.mark.parametrize("files", [".", "DEMO.WHT PlantGro.OUT", "DEMO.WHA Summary.OUT"])
def test_two_digits_take_the_century_of_the_output(cli, year, files):
    save_measured("DEMO.WHT", "DATE CWAD", f"1 {year % 100:02}150 400")
    save_growth("CWAD", f"{year} 150 402")
    save_measured("DEMO.WHA", "ADAT", f"1 {year % 100:02}150")
    save_summary("ADAT", f"DEMO 1 {year}152")
    assert cli(f"init {files}").code == 0
    ran = cli("check --require-all --record 1.0")
    assert (ran.code, " 1 2 100% " in ran.text) == (0, True), ran.text


def test_one_batch_has_two_centuries(cli, scores):
    save_measured("AAAA.WHA", "ADAT", "1 01150")
    save_measured("BBBB.WHA", "ADAT", "1 10150")
    save_summary("ADAT", "AAAA 1 1901152", "BBBB 1 2010152")
    assert cli("init .").code == 0
    assert scores() == {"ADAT": (2, 4)}


def test_output_may_have_years_of_two_digits(cli, scores):
    save_measured("DEMO.WHT", "DATE CWAD", "1 15150 400")
    save_growth("CWAD", "15 150 402")
    assert cli("init .").code == 0
    assert scores() == {"CWAD": (1, 4)}


def test_samples_without_dates_pair_by_days_after_planting(cli, scores):
    save_measured("DEMO.CST", "DAP CWAD", "1 30 400", "1 35 400")
    save_growth("DAP CWAD", "2015 150 29 300", "2015 151 30 402")
    assert cli("init .").code == 0
    assert scores() == {"CWAD": (2, 4)}


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_csv_outputs_pair_as_the_others_do(cli, scores, delimiter):
    save_measured("DEMO.MZT", "DATE CWAD", "1 82150 400", "2 82150 500", "2 82151 -99.9")
    save_measured("DEMO.MZA", "ADAT BWAH", "1 82150 200")
    files = {
        "plantgro.csv": "RUN,EXP,TRTNUM,ROTNUM,YEAR,DOY,CWAD,RL1D 1,DEMO,1,0,1982,150,402,0.1 "
        "2,DEMO,2,0,1982,150,0.502E+3",
        "summary.csv": "RUNNO,TRNO,R#,EXNAME,ADAT,BWAH 1,1,1,DEMO,1982153,0",
        "evaluate.csv": "RUN,EXCODE,CG,TN,BWAMS,BWAMM 1,DEMO,MZ,1,204,-99",
    }
    for name, text in files.items():
        Path(name).write_text(text.replace(" ", "\n").replace(",", delimiter) + "\n")
    assert cli("init DEMO.MZT plantgro.csv").code == 0
    assert scores() == {"CWAD": (2, 4)}
    ran = cli("compare DEMO.MZA summary.csv")
    assert ("ADAT: n 1, rmsd 3," in ran.text, "BWAH: n 1, rmsd 4," in ran.text) == (True, True)
    renamed = "--simulated-with rename=TRTNUM:TRNO"
    assert "n 2, rmsd 2," in cli(f"compare DEMO.MZT plantgro.csv {renamed}").text


@pytest.mark.parametrize("folder", [".", "runs"])
def test_each_crop_of_an_intercrop_has_its_own_output(cli, write, scores, folder):
    for measured, simulated, lai in (("mixp", "pmix", 1), ("mixa", "amix", 3), ("pea", "pea", 5)):
        write(f"{measured}.obs", f"ian;mo;jo;lai(n) 2006;3;29;{lai}")
        write(f"{folder}/mod_s{simulated}.sti", f"ian;mo;jo;lai(n) 2006;3;29;{lai + 0.5}")
    assert cli(f"init . {folder}").code == 0
    assert scores() == {"lai(n)": (3, 0.25)}
