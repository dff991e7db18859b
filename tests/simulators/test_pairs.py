"""Measured and simulated files pair through a case, with no Python between them."""

import json

import pytest

from tests.support import main


@pytest.fixture
def check(tmp_path):
    def check(measured, simulated, keys, variable, where=None):
        source = {"path": str(measured), **({"where": where} if where else {})}
        variables = {variable: {"limits": {"max_msd": 1e9}}}
        case = {
            "measured": source,
            "simulated": str(simulated),
            "keys": keys,
            "variables": variables,
        }
        (tmp_path / "msd.yaml").write_text(json.dumps({"cases": {"trial": case}}))
        results = tmp_path / "results.json"
        main(["check", f"--config={tmp_path / 'msd.yaml'}", f"--json={results}"])
        (case,) = json.loads(results.read_text())["cases"]
        return case["error"] or case["variables"][0]

    return check


def test_stics_wheat(check, reference_data):
    folder, usm = reference_data / "formats/stics", "SC_Wheat_2005-2006_N0"
    result = check(folder / f"{usm}.obs", folder / f"mod_s{usm}.sti", ["date"], "masec(n)")
    found = [result["statistics"][name] for name in ("n", "msd", "sb", "sdsd", "lcs")]
    assert found == pytest.approx([4, 1.204684, 0.387074, 0.474970, 0.342640], abs=5e-7)


def test_dssat_pineapple_was_run_for_two_of_five_treatments(check, reference_data, capsys):
    folder = reference_data / "formats/dssat/pineapple"
    pair = folder / "UHKN8901.PIT", folder / "PlantGro.OUT", ["TRNO", "date"], "CWAD"
    assert [failure["rule"] for failure in check(*pair)["failures"]] == ["unmatched"]
    assert "18 of 45" in capsys.readouterr().out
    narrowed = check(*pair, where={"TRNO": [1, 2]})
    assert (narrowed["passed"], narrowed["statistics"]["n"]) == (True, 18)
    assert narrowed["statistics"]["msd"] == pytest.approx(66_939_179.6, abs=0.05)


def test_dssat_maturity_is_scored_in_days(check, reference_data):
    folder = reference_data / "formats/dssat/pineapple"
    result = check(folder / "UHKN8901.PIA", folder / "Summary.OUT", ["TRNO"], "MDAT")
    early = (121 - 114, 127 - 111, 137 - 109, 143 - 107, 147 - 105)
    assert result["statistics"]["bias"] == pytest.approx(-sum(early) / 5)


def test_a_day_of_the_year_is_scored_across_the_new_year(check, write):
    measured = write("ABCD2001.WHA", "@TRNO   ADAT\n     1   364\n")
    simulated = write("Summary.OUT", "@   RUNNO   TRNO    ADAT\n        1      1 2022002\n")
    write(
        "ABCD2001.WHX", "@N TNAME SM\n 1 Early  1\n@N GENERAL START SDATE\n 1 GE          S 21280\n"
    )
    assert check(measured, simulated, ["TRNO"], "ADAT")["statistics"]["bias"] == 3


def test_a_day_with_no_year_is_never_scored_against_a_date(check, write):
    measured = write("ABCD2001.WHA", "@TRNO   ADAT\n     1   364\n")
    simulated = write("Summary.OUT", "@   RUNNO   TRNO    ADAT\n        1      1 2022002\n")
    assert "dates" in check(measured, simulated, ["TRNO"], "ADAT")


def test_several_tables_may_repeat_a_key_for_different_variables(check, write):
    measured = write(
        "ABCD2001.WHT",
        "@TRNO   DATE  CWAD\n     1 21300    10\n@TRNO   DATE  LAID\n     1 21300   0.5\n",
    )
    simulated = write("PlantGro.OUT", "*RUN 1\n TREATMENT  1\n@YEAR DOY  CWAD\n 2021 300    13\n")
    assert check(measured, simulated, ["TRNO", "date"], "CWAD")["statistics"]["msd"] == 9


def test_a_peak_of_unknown_day_is_not_dropped(check, write):
    measured = write("peaks.txt", "peak_dt\tpeak_va\n10d\t8s\n1889-06-00\t90\n2000-03-22\t36\n")
    simulated = write("peaks.csv", "date,peak_va\n2000-03-22,36\n")
    assert "peaks.txt:3: column 'date' is empty" in check(measured, simulated, ["date"], "peak_va")


def test_a_day_of_the_year_beside_a_date_asks_for_the_x_file(workspace, write):
    write("T.MZA", "*EXP. DATA (A)\n@TRNO  ADAT\n     1   195\n")
    output = write("Summary.OUT", "*SUMMARY\n@   RUNNO   TRNO    ADAT\n        1      1 2021198\n")
    workspace.define(keys=["TRNO"], variables={"ADAT": {"limits": {"max_rmsd": 4}}})
    config = workspace.folder / "msd.yaml"
    config.write_text(config.read_text().replace("obs.csv", "T.MZA"))
    assert "keep the experiment's X file beside it" in workspace.error(output)
