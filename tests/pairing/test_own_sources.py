"""A variable's own `where` and `simulated`, and wide tables."""

import pytest

import pytest_msd

ANY = {"limits": {"max_msd": 1e99}}
TOWER = "day,y,y_QC,h,h_QC\n1,10,0,1,2\n2,20,2,2,0\n3,30,0,3,0\n4,40,3,4,3\n"
GAUGES = "date,Ames [m3/s],Boone [m3/s]\n2020-01-01,1,10\n2020-01-02,,20\n"
WIDE = {"key": "site", "value": "y"}


def test_each_variable_keeps_its_own_rows(workspace):
    variables = {name: {"where": {f"{name}_QC": 0}, **ANY} for name in "yh"}
    workspace.define(TOWER, variables=variables)
    # Day 4 counts for neither, and so needs no output.
    result = workspace.check({"day": [1, 2, 3], "y": [11, 99, 33], "h": [99, 2, 4]})
    assert result.passed
    assert (result["y"].bias, result["h"].bias) == (2, 0.5)
    assert (result["y"].counts.points, result["y"].counts.excluded) == (2, 2)


def test_a_selection_that_keeps_nothing_is_refused(workspace):
    workspace.define(TOWER, {"where": {"y_QC": {"from": 7}}, **ANY})
    error = workspace.error({"day": [1], "y": [1]})
    assert "variables.y.where: it selects no measurement" in error


def test_a_baseline_holds_only_for_its_own_selection(workspace):
    output = {"day": [1, 2, 3, 4], "y": [11, 21, 31, 41]}
    workspace.define(TOWER, {"where": {"y_QC": 0, "h_QC": [0, 2]}, "drift": "5%"})
    workspace.check(output, accept=True)
    assert workspace.rules(output) == []
    workspace.define(TOWER, {"drift": "5%"})
    assert workspace.rules(output) == ["settings"]


def test_a_variable_reads_its_own_output(workspace):
    (workspace.folder / "heat.csv").write_text("d,h\n1,3\n2,4\n3,5\n4,6\n")
    own = {"simulated": {"path": "heat.csv", "rename": {"d": "day"}}, **ANY}
    workspace.define(TOWER, variables={"h": own, "y": ANY})
    result = workspace.check({"day": [1, 2, 3, 4], "y": [11, 21, 31, 41], "h": [0] * 4})
    assert [(each.name, each.bias) for each in result.variables] == [("h", 2), ("y", 1)]


def test_a_selection_may_hold_only_the_variables_of_another_output(workspace):
    (workspace.folder / "heat.csv").write_text("day,h\n2,4\n")
    variables = {"y": ANY, "h": {"simulated": "heat.csv", **ANY}}
    workspace.define("day,y,h\n1,5,\n2,,3\n", variables=variables)
    result = workspace.check({"day": [1], "y": [6]}, where={"day": 1})
    assert (result.passed, result["h"].notes) == (True, ["Not measured in this selection."])


def test_an_output_that_no_variable_would_read_is_refused(workspace):
    workspace.define(TOWER, {"simulated": "obs.csv", **ANY})
    assert "would not be judged" in workspace.error({"day": [1], "y": [1]})


def define_gauges(workspace, text, **keys):
    workspace.measure(text)
    workspace.define(keys=["site", "date"], **keys)
    config = workspace.folder / "msd.yaml"
    source = "{path: obs.csv, wide: {key: site, value: y}}"
    config.write_text(config.read_text().replace("obs.csv", source))


def test_wide_measurements_pair_with_a_wide_output(workspace):
    define_gauges(workspace, GAUGES, simulated={"wide": WIDE}, groups=["site"])
    result = workspace.judge(
        {"date": ["2020-01-02", "2020-01-01"], "Boone": [24, 12], "Ames": [7, 2]}
    )
    biases = {group.label: group.statistics["bias"] for group in result.groups}
    assert (biases, result.unit) == ({"site=Ames": 1, "site=Boone": 3}, "m3/s")


def test_the_parts_of_a_date_and_the_kept_columns_are_no_sites(tmp_path):
    path = tmp_path / "soil.csv"
    path.write_text("plot,year,doy,10,20\n7,2020,32,1.5,2.5\n")
    table = pytest_msd.load(path, wide={"key": "depth", "value": "water", "keep": "plot"})
    assert table["depth"].tolist() == [10, 20]
    assert table["water"].tolist() == [1.5, 2.5]
    assert table["plot"].tolist() == [7, 7]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("date,A,B\n2020-01-01,1,oops\n", "obs.csv:2: column 'B': 'oops' is not a number"),
        ("date,A [mm],B [m3/s]\n2020-01-01,1,2\n", "have different units"),
        ("date,site,y\n2020-01-01,A,2\n", "two columns called 'site'"),
        ("id,date,A\n1,2020-01-01,2\n", "List it under the 'keep' of 'wide'"),
    ],
)
def test_a_table_that_is_not_soundly_wide_is_refused(workspace, text, fault):
    define_gauges(workspace, text)
    assert fault in workspace.error({"site": ["A"], "date": ["2020-01-01"], "y": [1]})


def test_a_month_is_no_site_of_a_wide_table(tmp_path):
    path = tmp_path / "flows.csv"
    path.write_text("Year,Month,A,B\n2020,1,5,4\n2020,2,3,1\n")
    table = pytest_msd.load(path, wide=WIDE)
    assert list(table["site"]) == ["A", "B", "A", "B"]
    assert list(table["Month"]) == [1, 1, 2, 2]
