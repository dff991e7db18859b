"""`init` on the files that simulators write."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

DSSAT_T = (
    "*EXP. DATA (T): DEMO2101MZ\n\n@TRNO   DATE  CWAD\n     1 21150   400\n     2 21150   900\n"
)
DSSAT_GROWTH = """\
*GROWTH ASPECTS OUTPUT FILE

*RUN   1        : Rainfed                   MZCER048 DEMO2101    1
 EXPERIMENT     : DEMO2101 MZ A MAIZE TRIAL
 TREATMENT  1   : Rainfed                   MZCER048

@YEAR DOY   DAS  CWAD
 2021 150    30   420
 2021 151    31   440
"""
DSSAT_EVALUATE = """\
*EVALUATION : DEMO2101MZ

@RUN EXCODE        TN RN CR   HWAMS   HWAMM   LAIXS   LAIXM
   1 DEMO2101MZ     1  1 MZ    7900    7910    3.10     -99
   2 DEMO2101MZ     2  1 MZ    8200    8190    3.50     -99
"""
APSIM = """\
ApsimVersion = 7.10 r4221
Title = Dry
           Date        biomass
   (dd/mm/yyyy)        (kg/ha)
     03/08/2021         2915.0
     04/08/2021         2965.0
"""


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"DEMO2101.MZT": DSSAT_T, "PlantGro.OUT": DSSAT_GROWTH}, {"CWAD": (1, 400)}),
        ({"Evaluate.OUT": DSSAT_EVALUATE}, {"HWAMM": (2, 100)}),
        ({"obs.csv": "date,biomass\n2021-08-04,2960\n", "Dry.out": APSIM}, {"biomass": (1, 25)}),
        (
            {
                "wheat.obs": "ian;mo;jo;jul;lai(n);HR(1)\n2006;3;29;88;1.5;-999.99\n",
                "mod_swheat.sti": "ian;mo;jo;jul;lai(n);HR(1)\n2006;3;29;88;2;9\n",
            },
            {"lai(n)": (1, 0.25)},
        ),
    ],
)
def test_a_simulators_own_files_need_no_options(cli, scores, files, expected):
    for name, text in files.items():
        Path(name).write_text(text)
    assert cli(f"init {next(iter(files))} {list(files)[-1]}").code == 0
    assert scores() == expected


def test_an_apsim_database_pairs_by_simulation_and_day(cli, scores, write):
    with closing(sqlite3.connect("Wheat.db")) as database:
        database.executescript("""
            create table _Simulations (ID integer, Name text);
            insert into _Simulations values (1, 'Dry'), (2, 'Wet');
            create table Report (SimulationID integer, "Clock.Today" text, Wt real);
            insert into Report values (1, '2021-08-03 12:00:00', 5), (2, '2021-08-03 12:00:00', 9),
                (1, '2021-08-04 12:00:00', 6), (2, '2021-08-04 12:00:00', 11);
        """)
    write("obs.csv", "SimulationName,Clock.Today,Wt Dry,2021-08-03,4 Wet,2021-08-04,10")
    assert cli("init obs.csv Wheat.db").code == 0
    assert scores() == {"Wt": (2, 1)}


@pytest.mark.parametrize(
    ("folder", "measured", "simulated", "keys", "variables"),
    [
        (
            "dssat/pineapple",
            "*.PIT",
            "PlantGro.OUT",
            "EXNAME TRNO date",
            "LAID LWAD SWAD CWAD L#SD",
        ),
        ("dssat/pineapple", "*.PIA", "Summary.OUT", "EXNAME TRNO", "LAIX HDAT MDAT CWAM"),
        ("stics", "SC_*.obs", "mod_sSC_*.sti", "date usm", "mafruit masec(n) lai(n)"),
    ],
)
def test_real_files(
    cli, scores, the_case, reference_data, folder, measured, simulated, keys, variables
):
    folder = (reference_data / "formats" / folder).as_posix()
    assert cli(f"init '{folder}/{measured}' '{folder}/{simulated}'").code == 0
    assert set(the_case()["keys"]) == set(keys.split())
    assert set(scores()) == set(variables.split())


RAVEN_HYDROGRAPHS = """\
time,date,hour,precip [mm/day],ID=7 [m3/s],ID=3 [m3/s],ID=4 [m3/s]
0,2020-01-01,00:00:00.00,---,0,0,0
1,2020-01-02,00:00:00.00,0.5,1.5,10.5,7
2,2020-01-03,00:00:00.00,0,4.5,40.5,8
"""


def write_raven_gauge(subbasin, values, step=1, block="ObservationData"):
    with Path(f"{block}{subbasin}.rvt").open("a", encoding="utf-8") as file:
        print(f":{block} HYDROGRAPH {subbasin} m3/s", file=file)
        print(f"2020-01-01 00:00:00 {step} {len(values)}", *values, sep="\n", file=file)
        print(f":End{block}", file=file)


def test_raven_s_gauges_pair_with_the_step_that_ends_a_day_later(cli, the_case, scores):
    Path("Hydrographs.csv").write_text(RAVEN_HYDROGRAPHS, encoding="utf-8")
    write_raven_gauge(7, [1, 4])
    write_raven_gauge(3, [10, 40])
    write_raven_gauge(3, [0, 1], block="ObservationWeights")
    assert cli("init *.rvt Hydrographs.csv").code == 0
    assert (the_case()["keys"], the_case()["groups"]) == (["subbasin", "date"], ["subbasin"])
    assert scores() == {"flow": (3, 0.25)}


def test_raven_s_half_days_are_averaged_over_the_days_of_a_run(cli, scores):
    Path("Hydrographs.csv").write_text(RAVEN_HYDROGRAPHS, encoding="utf-8")
    write_raven_gauge(7, [0, 2, 3, 5], step=0.5)
    assert cli("init *.rvt Hydrographs.csv").code == 0
    assert scores() == {"flow": (2, 0.25)}


def test_raven_s_observations_with_two_steps_in_one_file_are_refused(cli):
    Path("Hydrographs.csv").write_text(RAVEN_HYDROGRAPHS, encoding="utf-8")
    write_raven_gauge(7, [1, 4])
    write_raven_gauge(7, [0, 2, 3, 5], step=0.5)
    assert "Give each step its own file" in cli("init *.rvt Hydrographs.csv --replicate rows").text


def test_barley_s_time_courses_are_told_from_scripts(cli, scores):
    Path("DEMO2101.BAT").write_text(
        "*EXP. DATA (T): DEMO2101BA\n\n@TRNO   DATE  CWAD\n     1 21100   100\n     1 21110   300\n"
    )
    Path("run.bat").write_text("@echo off\ndscsm048 A DEMO2101.BAX\n")
    Path("PlantGro.OUT").write_text(
        "*DSSAT Cropping System Model\n\n*RUN   1\n EXPERIMENT     : DEMO2101 BA\n"
        " TREATMENT  1   : dry\n\n@YEAR DOY  CWAD\n 2021 100   110\n 2021 110   290\n"
    )
    assert cli("init .").code == 0
    assert scores() == {"CWAD": (2, 100)}
