"""What `init` and `compare` do about stated units, and about many sites."""

from pathlib import Path

import pytest


@pytest.fixture
def files(write):
    write("obs.csv", "plot,yield,tas ,kg/ha,degC 1,1000,10 2,2000,20 3,4000,15")
    write("out.csv", "plot,yield,tas ,t/ha,K 1,1.002,284.15 2,2.002,294.15 3,4.002,289.15")


@pytest.mark.parametrize("command", ["init", "compare"])
def test_they_stop_at_units_that_differ_and_their_advice_works(cli, files, command):
    ran = cli(f"{command} obs.csv out.csv")
    assert (ran.code, Path("msd.yaml").exists()) == (2, False)
    assert "yield is measured in kg/ha and simulated in t/ha" in ran.text
    assert ran.lines[-2:] == ["  --scale yield=1000", "  --offset tas=-273.15"]
    assert cli(f"{command} obs.csv out.csv {' '.join(ran.lines[-2:])}").code == 0


def test_init_writes_the_conversion(cli, files, the_case, scores):
    assert cli("init obs.csv out.csv --scale YIELD=1/0.001 --offset tas=-273.15").code == 0
    assert the_case()["variables"]["tas"] == {"offset": -273.15, "unit": "degC", "drift": "5%"}
    assert scores() == {"yield": (3, 4), "tas": (3, 1)}


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        ("--scale 1000", "does not name one variable"),
        ("--scale yeld=2", "Did you mean 'yield'?"),
        ("--scale yield=0", "--scale: '0' cannot be used"),
        ("--offset tas=1 tas=2", "given twice"),
    ],
)
def test_a_conversion_that_cannot_be_used(cli, files, flags, text):
    ran = cli(f"compare obs.csv out.csv {flags}")
    assert (ran.code, text in ran.text) == (2, True)


def test_outputs_that_are_ranked_need_one_unit(cli, files):
    ran = cli("compare obs.csv out.csv obs.csv --variables yield --scale 1000")
    assert (ran.code, "Give the outputs one unit" in ran.text) == (2, True)


@pytest.mark.parametrize(("key", "days"), [("place", 6), ("gauge_id", 2)])
def test_init_gates_each_of_many_sites(cli, write, the_case, key, days):
    points = [(f"s{site}", day) for site in range(300) for day in range(days)]
    write("obs.csv", f"{key},day,y", [(site, day, day) for site, day in points])
    write("out.csv", f"{key},day,y", [(site, day, day + 0.5) for site, day in points])
    assert cli("init obs.csv out.csv").code == 0
    assert the_case()["groups"] == [key]


@pytest.mark.parametrize(
    ("measured", "simulated", "scale", "offset", "flags"),
    [
        ("tas", "tas[K]", 1, 273.15, "--offset tas=-273.15"),
        ("temp", "temp", 1, -273.15, "--offset temp=273.15"),
        ("mass", "mass", 1000, 0, "--scale mass=0.001"),
    ],
)
def test_init_stops_at_a_plain_slip_of_units_that_are_not_stated(
    cli, write, measured, simulated, scale, offset, flags
):
    values = [value - min(offset, 0) for value in (11.5, 14.5, 12.5, 17.5)]
    write("obs.csv", f"day,{measured}", list(enumerate(values, 1)))
    outputs = [(value + 0.5) * scale + offset for value in values]
    write("out.csv", f"day,{simulated}", list(enumerate(outputs, 1)))
    refused = cli("init obs.csv out.csv")
    assert refused.code == 2
    assert refused.text.endswith(flags)
    assert cli(f"init obs.csv out.csv {flags}").code == 0
