from datetime import timedelta
from pathlib import Path

import pytest

from pytest_msd import InputError
from tests.support import (
    Aggregate,
    DriftLimits,
    EquivalenceSettings,
    FTestSettings,
    Grouping,
    GroupLimits,
    Interpolation,
    Limit,
    MeasurementError,
    Realism,
    Source,
    Transform,
    Trial,
    find_config,
    load_config,
    parse_case,
    parse_source,
    parse_where,
)

SITE, YEAR = Grouping("site"), Grouping("date", "year")


@pytest.mark.parametrize(
    ("line", "field", "expected"),
    [
        ("replicate: NO", "replicate", "NO"),
        ("replicate: Rows", "replicate", "rows"),
        ("groups: site", "groups", ((SITE,),)),
        ("groups: [site, year(date)]", "groups", ((SITE,), (YEAR,))),
        ("groups: [[site, Year( date )]]", "groups", ((SITE, YEAR),)),
        ("groups: [masec(n)]", "groups", ((Grouping("masec(n)"),),)),
        ("groups: {bin: age, edges: [2, 1e1]}", "groups", ((Grouping("age", None, (2, 10)),),)),
        ("min_matched: 90 %", "min_matched", 0.9),
        ("min_matched: 1", "min_matched", 1),
        ("time: Date", "time", "Date"),
        ("interpolate: {max_gap: 2d}", "interpolate", (Interpolation(max_gap=timedelta(days=2)),)),
        (
            "interpolate: {max_gap: 1.5 hours}",
            "interpolate",
            (Interpolation(max_gap=timedelta(minutes=90)),),
        ),
        ("interpolate: {max_gap: 3}; time: date", "interpolate", (Interpolation(max_gap=3),)),
        (
            "aggregate: {by: [site, year(date)], how: sum}",
            "aggregate",
            Aggregate((SITE, YEAR), "sum"),
        ),
        (
            "calibration: {year(date): [2014, 2013]}",
            "calibration",
            parse_where({"year(date)": [2013, 2014]}),
        ),
        ("members: seed", "members", "seed"),
        ("blocks: yes; replicate: block", "blocks", True),
        ("covariates: rain", "covariates", ("rain",)),
        ("trial: {genotype: g, environment: [s, y]}", "trial", Trial(("g",), ("s", "y"))),
        ("weights: area", "weights", "area"),
        ("simulated: out/run.csv", "simulated", Source(path="out/run.csv")),
        ("simulated: {sheet: 2020}", "simulated", Source(path="", sheet="2020")),
    ],
)
def test_key_of_a_case(parse, write, line, field, expected):
    assert getattr(parse(write(line))["soy"], field) == expected


@pytest.mark.parametrize(
    ("line", "field", "expected"),
    [
        ("limits: {max_rmsd: 1e-3}", "limits", (Limit("max_rmsd", 0.001),)),
        ("limits: {min_n: 010}", "limits", (Limit("min_n", 10),)),
        ("limits: {min_nse: \N{MINUS SIGN}.5}", "limits", (Limit("min_nse", -0.5),)),
        ("limits: {max_pbias: 10%}", "limits", (Limit("max_pbias", 10),)),
        (
            "limits: {min_coverage: 90%}; prediction_variance: v",
            "limits",
            (Limit("min_coverage", 0.9),),
        ),
        ("group_limits: {each: {max_sb: 2}}", "group_limits", GroupLimits((Limit("max_sb", 2),))),
        (
            "group_limits: {site=NO: {max_sb: 2}}",
            "group_limits",
            GroupLimits(named={"site=NO": (Limit("max_sb", 2),)}),
        ),
        (
            "group_limits: {a<2: {min_n: 2}}",
            "group_limits",
            GroupLimits(named={"a<2": (Limit("min_n", 2),)}),
        ),
        ("drift: 0.7%", "drift", DriftLimits(0.007, 0.25)),
        ("drift: 0.1", "drift", DriftLimits(0.1, 0.25)),
        ("drift: 0", "drift", DriftLimits(0, 0.25)),
        ("drift: {total: 200%, group: off}", "drift", DriftLimits(2, None)),
        ("drift: off", "drift", None),
        ("f_test: on", "f_test", FTestSettings(0.05, "auto")),
        ("f_test: {alpha: 1%, variance: equal}", "f_test", FTestSettings(0.01, "equal")),
        (
            "equivalence: {tolerance: 2, variance: equal}",
            "equivalence",
            EquivalenceSettings(2, 0.05, "equal"),
        ),
        ("regression_test: {}", "regression_test", 0.05),
        ("regression_test: {alpha: 0.1}", "regression_test", 0.1),
        ("realism: {min: 0, decreasing: date}", "realism", Realism(min=0, decreasing="date")),
        ("unit: off", "unit", "off"),
        ("measured_column: [a, b]", "measured_columns", ("a", "b")),
        ("measured_column: L#SD", "simulated_column", "lai"),
        ("simulated_column: 1.10", "simulated_column", "1.10"),
        ("scale: -1e3", "scale", -1000),
        ("sd: s; count: n", "count", "n"),
        ("transform: sqrt", "transform", Transform("sqrt")),
        ("transform: {log: 0.01}", "transform", Transform("log", 0.01)),
        ("measurement_error: 5", "measurement_error", MeasurementError(5)),
        ("measurement_error: 5%", "measurement_error", MeasurementError(0.05, relative=True)),
        ("prediction_variance: v; level: 90%", "level", 0.9),
        ("naive: before", "naive", "before"),
    ],
)
def test_key_of_a_variable(parse, write, line, field, expected):
    gate = "" if line.startswith("realism") else "; realism: {min: 0}"
    (variable,) = parse(write("replicate: plot; groups: site", line + gate))["soy"].variables
    assert getattr(variable, field, variable.rules.get(field)) == expected


def test_a_source_reads_alike_from_yaml_and_from_python(parse, write):
    text = (
        "{path: a.csv, format: text, sheet: 1, table: t, rename: {b: c, a: d}, decimal: ',', "
        "missing: [null, -99, ''], where: {year: 1988}, date_format: '%d', encoding: latin-1}"
    )
    same = {
        "format": "text",
        "table": "t",
        "decimal": ",",
        "date_format": "%d",
        "encoding": "latin-1",
    }
    expected = Source(
        path="a.csv",
        sheet="1",
        rename=(("a", "d"), ("b", "c")),
        missing=("", "-99", "null"),
        where=parse_where({"year": "1988"}),
        **same,
    )
    values = {"path": Path("a.csv"), "sheet": 1, "rename": {"a": "d", "b": "c"}, **same}
    values |= {"missing": (-99, "null", ""), "where": {"year": 1988}}
    assert parse(write(measured=text))["soy"].measured == parse_source(values) == expected


DEFAULTS = """
defaults:
  keys: [site, date]
  replicate: plot
  drift: {total: 1%, group: 10%}
  f_test: {alpha: 0.01}
cases:
  plain:
    measured: a.csv
    variables: [lai, height]
  own:
    measured: a.csv
    keys: date
    replicate: null
    f_test: off
    drift: 2%
    variables:
      lai:
      height: {drift: {group: 30%}}
      mass: {drift: off, limits: {max_sb: 1}}
"""


def test_defaults_fill_in_what_a_case_leaves_out(parse):
    case = parse(DEFAULTS)["plain"]
    assert (case.keys, case.replicate, case.folder) == (("site", "date"), "plot", Path("project"))
    assert [(v.name, v.rules.get("drift"), v.rules.get("f_test")) for v in case.variables] == [
        (name, DriftLimits(0.01, 0.1), FTestSettings(0.01)) for name in ("lai", "height")
    ]


def test_drift_is_inherited_one_setting_at_a_time(parse):
    case = parse(DEFAULTS)["own"]
    assert (case.keys, case.replicate) == (("date",), None)
    assert [v.rules.get("drift") for v in case.variables] == [
        DriftLimits(0.02, 0.1),
        DriftLimits(0.02, 0.3),
        None,
    ]
    assert [v.rules.get("f_test") for v in case.variables] == [None] * 3


def test_a_place_is_where_the_key_was_written(parse):
    plain, own = parse(DEFAULTS).values()
    assert own.place("keys") == "msd.yaml:13: cases.own.keys"
    assert own.place("variables", "height", "sd") == "msd.yaml:19: cases.own.variables.height"
    assert own.place("measured", "sheet") == "msd.yaml:12: cases.own.measured"
    assert plain.place("keys", 1) == "msd.yaml:3: defaults.keys[1] (in cases.plain)"


def test_the_only_key_is_the_time_of_an_interpolated_case(parse, write):
    assert parse(write("interpolate: {max_gap: 3}", keys="day"))["soy"].time == "day"


def test_a_case_from_python_needs_a_check_unless_it_is_only_compared(tmp_path):
    keys = {
        "measured": tmp_path / "a.csv",
        "keys": ("day",),
        "variables": ["lai"],
        "replicate": None,
    }
    assert parse_case("soy", keys, tmp_path, gated=False).variables[0].rules == {}
    with pytest.raises(InputError, match=r"^soy\.variables\.lai: there is nothing to check"):
        parse_case("soy", keys, tmp_path)
    keys["variables"] = {"lai": {"drift": True, "limits": {"max_sb": 1}}}
    assert parse_case("soy", keys, tmp_path).variables[0].rules["drift"] == DriftLimits()


def test_the_nearest_file_is_found_but_none_above_the_stop(tmp_path):
    (deep := tmp_path / "a" / "b" / "c").mkdir(parents=True)
    (tmp_path / "msd.yaml").touch()
    assert find_config(deep / "test_x.py", tmp_path) == tmp_path / "msd.yaml"
    assert find_config(deep, tmp_path / "a") is None
    (deep.parent / "msd.yaml").touch()
    assert find_config(deep, None) == deep.parent / "msd.yaml"


@pytest.mark.parametrize(("name", "fault"), [("absent.yaml", "no such file"), (".", "a folder")])
def test_a_file_that_cannot_be_read_is_named(tmp_path, name, fault):
    with pytest.raises(InputError, match=f"^my.yaml: cannot be read .*{fault}"):
        load_config(tmp_path / name, "my.yaml")
