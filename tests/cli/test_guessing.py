"""What `init` makes of the files that people have. Each expected score is worked out by hand."""

import random
from pathlib import Path

import pytest

# The measurements, the output, what msd.yaml must hold, and each variable's n and MSD.
PAIRS = {
    "dates under two names": (
        "Datum,Q 01.03.2020,1.5 13.03.2020,2.5",
        "when,Q 2020-03-01,2.5 2020-03-02,9 2020-03-13,3.5",
        {"keys": ["Datum"]},
        {"Q": (2, 1)},
    ),
    "a date against its parts": (
        "sampled,Q 2020-01-02,1.5 2020-01-03,2.5",
        "year,doy,Q 2020,1,9 2020,2,2.5 2020,3,3.5",
        {"keys": ["date"]},
        {"Q": (2, 1)},
    ),
    "parts against a date": (
        "year,month,day,Q 2020,1,2,1.5 2020,1,3,2.5",
        "Time,Q 2020-01-02,2.5 2020-01-03,3.5",
        {"keys": ["date"]},
        {"Q": (2, 1)},
    ),
    "labels under two names": (
        "station,yr,y A,2001,1 A,2002,2 B,2001,3",
        "gauge,year,y B,2001,5 A,2002,4 A,2001,3",
        {"keys": ["station", "yr"]},
        {"y": (3, 4)},
    ),
    "marked names beside an input": (
        "day,rain,Q_obs,ETobs 1,0.5,1,1 2,3.5,2,1",
        "day,rain,sim_ET,Q_sim 1,0.5,3,2 2,3.5,3,3",
        {"keys": ["day"]},
        {"Q_obs": (2, 1), "ETobs": (2, 4)},
    ),
    "an output that repeats the measurements": (
        "day,Q 1,1.5 2,2.5",
        "day,Q,Q_sim 1,1.5,2.5 2,2.5,3.5",
        {},
        {"Q": (2, 1)},
    ),
    "one column left on each side": (
        "day,discharge 1,1 2,2",
        "day,runoff 1,2 2,3",
        {},
        {"discharge": (2, 1)},
    ),
    "replicates": (
        "site,plot,y A,1,9 A,2,11 B,1,19 B,2,21",
        "site,y A,12 B,20",
        {"keys": ["site"], "replicate": "plot"},
        {"y": (2, 2)},
    ),
    "unnamed replicates, one of which the model hits": (
        "site,y A,1 A,3 B,3 B,5 C,1 C,3",
        "site,y A,1 B,3 C,3",
        {"keys": ["site"], "replicate": "rows"},
        {"y": (3, 1)},
    ),
    "unnamed replicates, of which the model hits the lowest": (
        "site,y A,1 A,3 B,5 B,7",
        "site,y A,1 B,5",
        {"keys": ["site"], "replicate": "rows"},
        {"y": (2, 1)},
    ),
    "replicates side by side": (
        "site,rep1,rep2 A,9,11 B,19,21",
        "site,yield A,12 B,20",
        {},
        {"yield": (2, 2)},
    ),
    "replicates of two variables side by side": (
        "site,y_rep1,y_rep2,h_r1,h_r2 A,9,11,1,3 B,19,21,2,",
        "site,h,y A,3,12 B,3,20",
        {},
        {"y": (2, 2), "h": (2, 1)},
    ),
    "a column for each site": (
        "day,north,south 1,1,5 2,2,",
        "day,south,north 1,7,2 2,7,3",
        {},
        {"north": (2, 1), "south": (1, 4)},
    ),
    "whole numbers that mostly match": (
        "leaves,pot 1,1 2,2 2,3 3,4 3,5",
        "leaves,pot 1,1 2,2 2,3 3,4 2,5",
        {"keys": ["pot"]},
        {"leaves": (5, 0.2)},
    ),
    "float depths": (
        "date,depth,theta 2020-01-01,0.1,0.25 2020-01-01,0.3,0.5",
        "date,depth,theta 2020-01-01,0.10,0.75 2020-01-01,0.2,0.25 2020-01-01,0.3000000000000001,1",
        {"keys": ["date", "depth"]},
        {"theta": (2, 0.25)},
    ),
    "depths under two names, and T for temperature": (
        "Time,Depth[m],Temp[C] 0,0.1,5.5 0,0.3,6.5 1,0.1,7.5 1,0.3,8.5",
        "t,z,T,iters 0,0.1,6.5,1 0,0.2,1,1 0,0.3,7.5,2 1,0.1,8.5,1 1,0.2,1,3 1,0.3,9.5,1",
        {"keys": ["Time", "Depth[m]"], "time": "Time"},
        {"Temp[C]": (4, 1)},
    ),
    "depth as a variable": (
        "t,depth 0.5,1.5 1.5,2.5",
        "t,depth 0.5,1.5 1,2.5 1.5,3.5",
        {"keys": ["t"]},
        {"depth": (2, 0.5)},
    ),
    "row numbers and identifiers": (
        ",sample_id,dose,lat,y 0,7,10,52.5,1 1,8,20,52.5,2",
        ",sample_id,dose,lat,y 0,7,20,52.5,3 1,8,10,52.5,2",
        {"keys": ["dose"]},
        {"y": (2, 1)},
    ),
    "a date as a variable": (
        "plot,anthesis 1,2020-06-01 2,2020-06-05",
        "plot,anthesis 1,2020-06-05 2,2020-06-05",
        {"keys": ["plot"]},
        {"anthesis": (2, 8)},
    ),
    "runs of a stochastic model": (
        "day,y 1,1 2,2",
        "seed,day,y 1,1,1 1,2,2 2,1,3 2,2,4",
        {"keys": ["day"], "members": "seed"},
        {"y": (2, 1)},
    ),
    "output for one site": (
        "site,day,y A,1,1 A,2,2 B,3,7 B,4,7 C,5,7",
        "site,day,y A,1,2 A,2,3 A,3,4 A,4,5 A,5,6",
        {"keys": ["site", "day"], "min_matched": "40%"},
        {"y": (2, 1)},
    ),
    "output for one dose": (
        "site,dose,y A,0,1.5 A,60,7 B,0,2.5 B,60,8",
        "site,dose,y A,0,2.5 B,0,3.5",
        {"keys": ["site", "dose"], "min_matched": "50%"},
        {"y": (2, 1)},
    ),
    "output for a short period": (
        "year,y 2001,1 2002,1 2003,1 2004,1",
        "year,y 2004,3 2005,1 2006,1",
        {"min_matched": "25%"},
        {"y": (1, 4)},
    ),
    "a variable that was never simulated": (
        "day,y,z 1,1,1 2,2,2",
        "day,y,z 1,2,NA 2,3,NA",
        {},
        {"y": (2, 1)},
    ),
    "variables with names that could be roles": (
        "plot,seed,Rn,TN 1,1,1,1 2,2,2,2",
        "plot,seed,Rn,TN 1,2,2,2 2,3,3,3",
        {"keys": ["plot"], "members": None},
        {"seed": (2, 1), "Rn": (2, 1), "TN": (2, 1)},
    ),
    "codes with leading zeros": ("gauge,y 007,1 012,2", "gauge,y 12,3 7,2", {}, {"y": (2, 1)}),
    "a copy as the reference": ("x,y 1,0.5 2,0.25", "x,y 1,0.5 2,0.25", {}, {"y": (2, 0)}),
    "names that YAML would misread": (
        "NO,on,a:b,T#AD A,1,1,1 B,2,2,2",
        "NO,on,a:b,T#AD A,2,2,2 B,3,3,3",
        {"keys": ["NO"]},
        {"on": (2, 1), "a:b": (2, 1), "T#AD": (2, 1)},
    ),
}
# The measurements, the output, and what the refusal must say.
REFUSALS = {
    "a treatment that the output lacks": (
        "site,variety,y A,x,1 A,z,2 B,x,3 B,z,4",
        "site,y A,1.5 B,3",
        "--replicate variety",
    ),
    "a numeric treatment beside plots": (
        "site,plot,N,y A,1,0,1.1 A,2,0,1.2 A,3,60,2.1 A,4,60,2.2",
        "site,y A,1.5",
        "'N' differs",
    ),
    "a file pasted in twice": ("day,y 1,1 2,2 1,1 2,2", "day,y 1,2 2,3", "entered twice"),
    "replicates pasted in twice": (
        "day,rep,y 1,1,1 1,2,2 1,1,1 1,2,2",
        "day,y 1,2.5",
        "'rep' does not tell",
    ),
    "another site": ("site,day,y A,1,1 A,2,2", "site,day,y B,1,2 B,2,3", "'site' is A in"),
    "another year": ("site,year,y A,2001,1 B,2001,2", "site,year,y A,2002,2 B,2002,3", "2002"),
    "a simulated label": (
        "day,stage,y 1,leaf,1 2,leaf,2 3,ear,3",
        "day,stage,y 1,leaf,2 2,ear,3 3,ear,4",
        "'stage' differs in 1",
    ),
    "two scenarios": ("day,y 1,1", "day,case,y 1,wet,2 1,dry,3", "where=COLUMN:VALUE"),
    "hourly output": (
        "date,y 2020-01-01,1.5",
        "date,y 2020-01-01T00:00,1.5 2020-01-01T01:00,2.5",
        "two rows for 2020-01-01",
    ),
    "two columns to choose from": (
        "day,lat,Q 1,52,1 2,52,2",
        "day,lat,flow,et 1,52,2,1 2,52,3,1",
        "--variables MEASURED=SIMULATED",
    ),
    "columns that may be depths": (
        "day,sw_10,sw_20 1,1,2 2,2,3",
        "day,sw 1,2 2,3",
        "REP1,REP2,REP3=SIMULATED",
    ),
    "a treatment or a variable": (
        "site,stage,y A,1,1.5 A,2,2.5 B,1,1.5 B,3,2.5",
        "site,stage,y A,1,2 B,1,3",
        "cannot tell whether 'stage'",
    ),
    "a misspelt label": ("site,day,y A,1,1 a,2,2", "site,day,y A,1,2 A,2,3", "spells 'A'"),
    "a slip in whole numbers": ("day,y,z 1,3?,1 2,#N/A!,2", "day,y,z 1,3,2 2,1,3", "obs.csv:2"),
    "no key": ("y 1.5 2.5", "y 1.25 2.75", "no column pairs the rows"),
    "a code for no value": (
        "day,y,z 1,1.5,1 2,-9999,2 3,2.5,3 4,2,4",
        "day,y,z 1,2,2 2,3,3 3,4,4 4,5,5",
        "--measured-with missing=VALUE",
    ),
    "a slip in a variable": ("day,y,z 1,~0.1,1 2,~0.1,2", "day,y,z 1,0.5,2 2,1,3", "'~0.1'"),
    "ambiguous dates": (
        "date,y 01/02/2020,1 03/04/2020,2",
        "date,y 2020-02-01,2 2020-04-03,3",
        "--measured-with date_format=VALUE",
    ),
    "merged cells": ("site,day,y A,1,1 ,2,2", "site,day,y A,1,2 A,2,3", "obs.csv:3"),
}


@pytest.mark.parametrize("name", PAIRS)
def test_two_files_become_a_passing_gate_on_the_right_pairs(cli, scores, the_case, write, name):
    measured, simulated, settings, expected = PAIRS[name]
    write("obs.csv", measured)
    write("out.csv", simulated)
    ran = cli("init obs.csv out.csv")
    assert ran.code == 0, ran.text
    assert max(map(len, ran.lines)) <= 80
    case = the_case()
    assert {key: case.get(key) for key in settings} == settings
    assert case.get("min_matched") == settings.get("min_matched")
    assert scores() == expected


@pytest.mark.parametrize("name", REFUSALS)
def test_an_unsafe_guess_is_refused_with_the_way_out(cli, write, name):
    measured, simulated, message = REFUSALS[name]
    write("obs.csv", measured)
    write("out.csv", simulated)
    ran = cli("init obs.csv out.csv")
    assert ran.code == 2, ran.text
    assert message in ran.text
    assert sorted(path.name for path in Path().iterdir()) == ["obs.csv", "out.csv"]


@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        ("a treatment that the output lacks", "--measured-with where=variety:z", (2, 0.625)),
        ("a treatment that the output lacks", "--replicate variety", (2, 0.125)),
        ("another site", "--keys day", (2, 1)),
        ("a simulated label", "--keys day", (3, 1)),
        ("two scenarios", "--simulated-with where=case:dry", (1, 4)),
        ("two scenarios", "--members case", (1, 2.25)),
        ("two columns to choose from", "--variables Q=flow", (2, 1)),
        ("columns that may be depths", "--variables sw_10,sw_20=sw", (2, 0.25)),
        ("a code for no value", "--measured-with missing=-9999 --variables y", (3, 11.5 / 3)),
        ("ambiguous dates", "--measured-with date_format=%d/%m/%Y", (2, 1)),
    ],
)
def test_the_option_that_a_refusal_names_settles_it(cli, scores, write, name, flags, expected):
    write("obs.csv", REFUSALS[name][0])
    write("out.csv", REFUSALS[name][1])
    assert cli(f"init obs.csv out.csv {flags}").code == 0
    assert list(scores().values()) == [expected]


@pytest.mark.parametrize("header", ["mean,sd,n", "y_mean,y_sd,y_n", "y,SD,count"])
def test_means_keep_their_sd_and_count(cli, scores, the_case, write, header):
    write("obs.csv", f"site,{header} A,10,1.5,3 B,20,1.25,4")
    write("out.csv", "site,y A,12 B,20")
    assert cli("init obs.csv out.csv").code == 0
    mean, sd, count = header.split(",")
    variable = the_case()["variables"][mean]
    assert (variable["sd"], variable["count"]) == (sd, count)
    assert scores() == {mean: (2, 2)}


@pytest.mark.parametrize("columns", ["Q_obs,Q_sim", "observed,predicted", "Q,Q_model"])
def test_one_file_serves_both_sides(cli, scores, write, columns):
    write("both.csv", f"day,rain,{columns} 1,0.5,1,2 2,0,2,3")
    assert cli("init both.csv ./both.csv").code == 0
    assert scores() == {columns.split(",")[0]: (2, 1)}


@pytest.mark.parametrize("flags", ["", "--variables a"])
def test_a_column_is_never_scored_against_itself(cli, write, flags):
    write("both.csv", "day,a,b 1,1,2 2,2,3")
    ran = cli(f"init both.csv both.csv {flags}")
    assert (ran.code, "--variables MEASURED=SIMULATED" in ran.text) == (2, True)


@pytest.mark.parametrize("seed", range(12))
def test_small_counts_are_not_taken_for_keys_in_any_column_order(cli, scores, write, seed):
    draw = random.Random(seed)
    grid = [(a, b) for a in (10, 20, 30, 40) for b in (0.5, 1.5, 2.5)]
    measured = [(*point, draw.randrange(4), draw.randrange(4)) for point in grid]
    simulated = [(*point, draw.randrange(4), draw.randrange(4)) for point in grid]
    order = draw.sample(range(4), 4)
    header = ",".join(["dose", "spacing", "pods", "tillers"][at] for at in order)
    write("obs.csv", header, [[row[at] for at in order] for row in measured])
    write("out.csv", header, [[row[at] for at in order] for row in draw.sample(simulated, 12)])
    assert cli("init obs.csv out.csv").code == 0
    assert scores() == {
        name: (12, sum((a[at] - b[at]) ** 2 for a, b in zip(measured, simulated, strict=True)) / 12)
        for name, at in (("pods", 2), ("tillers", 3))
    }
