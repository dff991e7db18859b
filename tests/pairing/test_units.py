"""Units that the files state, and the conversion of an output."""

from itertools import pairwise

import pytest

ANY = {"limits": {"max_msd": 1e99}}


def state_units(workspace, measured, simulated, **keys):
    """Define a case whose measurements are 1 and 2, and return an output of 3 and 4."""
    workspace.define(f"day,y\n,({measured})\n1,1\n2,2\n", y=ANY | keys)
    output = workspace.folder / "out.csv"
    output.write_text(f"day,y\n,({simulated})\n1,3\n2,4\n", encoding="utf-8")
    return output


@pytest.mark.parametrize(
    "spellings",
    [
        "kg/ha|kg ha-1|kg.ha^-1|kg ha\u207b\u00b9|Kg/Ha|kg\u00b7ha\u22121|kg [dm]/ha|kg ha**-1",
        "t/ha|t.ha-1|Mg ha^{-1}|tonnes per hectare",
        "degC|\u00b0C|oC|\u00baC|\u2103|deg C|degree_Celsius|degrees Celsius|degreeC|C|celsius",
        "K|kelvin|degK",
        "oCd|\u00b0C d|degree_d|degC.day|degree-days",
        "\u00b5mol m-2 s-1|\u03bcmol/m\u00b2/s|umolCO2 m-2 s-1|umol CO2/(m2 s)|micromol/m^2/s",
        "gC m-2 d-1|g C/m2/day|g/m2.d|gCm-2d-1",
        "m3/s|m3 s-1|m\u00b3/s|m^3/sec|cubic meters per second|cumecs",
        "cfs|ft3/s|cubic feet per second",
        "mg/l|mg L-1|milligrams per liter",
        "uS/cm @25C|microsiemens per centimeter at 25 degrees Celsius",
        "m2/m2|1|m^2/m^2|-|m2.m-2|0-1|dimensionless",
        "%|percent",
        "/m^2|plants/m2|m-2|#/m2|1/m2",
        "W m-2|W/m^2|w/m2|Wm-2",
        "m/s|ms-1|m s^-1",
        "sacks/ha|Sack ha-1",
    ],
)
def test_spellings_of_one_unit_do_not_differ(workspace, spellings):
    for measured, simulated in pairwise(spellings.split("|")):
        assert workspace.check(state_units(workspace, measured, simulated)).error is None


@pytest.mark.parametrize(
    ("measured", "simulated", "advice"),
    [
        ("kg/ha", "t/ha", "'scale: 1000' to"),
        ("kg ha-1", "g/m^2", "'scale: 10' to"),
        ("Mg/ha", "mg/ha", "'scale: 1e-09' to"),
        ("ML/d", "mL/d", "'scale: 1e-09' to"),
        ("degC", "K", "variable 'offset: -273.15' to"),
        ("degC", "degF", "'scale: 5/9' and 'offset: -160/9' to"),
        ("m3/s", "cfs", "'scale: 0.028316846592' to"),
        ("mm/s", "mm/d", "'scale: 1/86400' to"),
        ("%", "1", "'scale: 100' to"),
        ("g/kg", "1", "'scale: 1000' to"),
        ("mm/d", "kg m-2 s-1", "a 'scale' or an 'offset'"),
        ("gC/m2", "gCO2/m2", "a 'scale' or an 'offset'"),
        ("kg/kg", "m3/m3", "a 'scale' or an 'offset'"),
        ("g", "g/plant", "a 'scale' or an 'offset'"),
        ("mmol", "Mmol", "'scale: 1000000000' to"),
        ("sacks", "bales", "a 'scale' or an 'offset'"),
        ("m", "1e99 1e99 1e99 1e99 m", "a 'scale' or an 'offset'"),
    ],
)
def test_units_that_differ_are_an_error(workspace, measured, simulated, advice):
    error = workspace.error(state_units(workspace, measured, simulated))
    assert f"variables.y: it is measured in {measured!r}, but simulated in {simulated!r}" in error
    assert advice in error


@pytest.mark.parametrize(
    ("keys", "bias"),
    [
        ({"scale": 1}, 2),
        ({"offset": 0}, 2),
        ({"offset": -3}, -1),
        ({"scale": "1/4"}, 3.5 / 4 - 1.5),
        ({"scale": 2, "offset": "-1 / 2"}, 5),
    ],
)
def test_a_scale_or_an_offset_settles_it(workspace, keys, bias):
    y = workspace.judge(state_units(workspace, "kg/ha", "t/ha", **keys))
    assert (y.bias, y.unit) == (pytest.approx(bias), "kg/ha")


@pytest.mark.parametrize("scale", ["1/0", "0/3", "1/2/3", "a/2", "1e300/1e-300", "/2"])
def test_a_fraction_must_be_a_usable_number(workspace, scale):
    workspace.define({"day": [1], "y": [1]}, y=ANY | {"scale": scale})
    with pytest.raises(ValueError, match=r"y\.scale: .* cannot be used here"):
        workspace.check({"day": [1], "y": [1]})


def test_a_remark_in_a_name_is_no_unit(workspace):
    columns = {"measured_column": "y (observed)", "simulated_column": "y (simulated)"}
    workspace.define("day,y (observed)\n1,1\n", y=ANY | columns)
    (workspace.folder / "out.csv").write_text("day,y (simulated)\n1,3\n")
    y = workspace.judge(workspace.folder / "out.csv")
    assert (y.bias, y.unit) == (2, None)


def test_files_of_one_pattern_may_spell_a_unit_differently(workspace):
    for day, unit in enumerate(["kg/ha", "kg ha-1"]):
        (workspace.folder / f"out{day}.csv").write_text(f"day,y\n,{unit}\n{day},3\n")
    workspace.define({"day": [0, 1], "y": [1, 1]}, simulated="out*.csv")
    assert workspace.judge(None).bias == 2


def test_an_offset_reaches_realism_and_naive_but_no_variance(workspace):
    rules = {"realism": {"max": 5}, "naive": "last", "prediction_variance": "v"}
    workspace.define({"day": [1, 2], "y": [1, 2]}, y={"offset": -100, **rules})
    y = workspace.judge({"day": [1, 2], "y": [102, 103], "last": [103, 104], "v": [1, 0.01]})
    assert (y.passed, y.msd, y.skill, y.coverage) == (True, 1, 0.75, 0.5)
