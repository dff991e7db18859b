"""A forgotten key, where the series that `interpolate` would mix repeat no time or depth."""

import numpy as np
import pytest

IN_TIME = {"time": "day", "interpolate": {"max_gap": 4}}
IN_DEPTH = {"keys": ["date", "depth"], "interpolate": {"along": "depth", "max_gap": 4}}
JUNE = [f"2021-06-{day:02}" for day in range(1, 11)]


def two_series(column):
    """One has the value 10 on even days, and the other 50 on odd days."""
    return {column: list("aaabbb"), "day": [0, 2, 4, 1, 3, 5], "y": [10] * 3 + [50] * 3}


def sort_by(column, table):
    order = np.argsort(table[column], kind="stable")
    return {name: np.array(values)[order] for name, values in table.items()}


@pytest.mark.parametrize("day", [1, 1.5])
@pytest.mark.parametrize("column", ["site", "mesocosm"])
def test_a_forgotten_key_is_refused_until_it_is_added(workspace, column, day):
    workspace.define({column: ["A"], "day": [day], "y": [10]}, **IN_TIME)
    error = workspace.error(two_series(column))
    assert f"series for {column}=a with that for {column}=b" in error
    assert f"Add {column!r} to 'keys'" in error
    workspace.define(keys=[column, "day"], **IN_TIME)
    assert workspace.judge(two_series(column)).msd == 0


@pytest.mark.parametrize(
    "column",
    [
        "Site_ID",
        "SITEID",
        "treatment",
        "Trt #",
        "trno_id",
        "gauge",
        "well-no",
        "tower",
        "cultivar",
        "Variety name",
        "experiment",
        "SimulationName",
        "HRU",
        "reach",
    ],
)
def test_a_usual_name_is_refused_in_any_order_of_rows(workspace, column):
    workspace.define({column: ["a"], "day": [1], "y": [10]}, **IN_TIME)
    assert f"{column!r} is no key" in workspace.error(sort_by("day", two_series(column)))


@pytest.mark.parametrize("in_file", [False, True])
@pytest.mark.parametrize("column", ["site", "mesocosm"])
def test_renaming_the_column_says_that_it_is_no_key(workspace, column, in_file):
    output = two_series(column)
    source = {}
    if in_file:
        lines = [output, *zip(*output.values(), strict=True)]
        text = "\n".join(",".join(map(str, line)) for line in lines)
        (workspace.folder / "out.csv").write_text(text)
        output, source = None, {"path": "out.csv"}
    case = IN_TIME | ({"simulated": source} if in_file else {})
    workspace.define({column: ["a"], "day": [1.5], "y": [0]}, **case)
    assert f"'rename: {{{column}: unused_{column}}}'" in workspace.error(output)
    workspace.define(simulated=source | {"rename": {column: f"unused_{column}"}}, **IN_TIME)
    assert workspace.judge(output).bias == 30


def test_files_of_one_series_are_matched_with_a_star(workspace):
    (workspace.folder / "out_a.csv").write_text("day,y\n0,0\n")
    (workspace.folder / "out_b.csv").write_text("day,y\n2,2\n")
    workspace.define({"day": [1], "y": [1]}, simulated="out_{site}.csv", **IN_TIME)
    assert "write * for {site} in the path" in workspace.error(None)
    workspace.define(simulated="out_*.csv", **IN_TIME)
    assert workspace.judge(None).msd == 0


def test_sites_that_only_the_output_names_must_be_chosen_from(workspace):
    workspace.define({"day": [1.5], "y": [50]}, **IN_TIME)
    assert "'where' of 'simulated', as in {site: b}" in workspace.error(two_series("site"))
    workspace.define(simulated={"where": {"site": "b"}}, **IN_TIME)
    assert workspace.judge(two_series("site")).msd == 0


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        ("growth", "aabbaabb"),
        ("filled", "abababab"),
        ("growth", "aaaabbbb"),
        ("rain", [0.1, 0.2, 0.2, 0.4, 0.1, 0.6, 0.7, 0.1]),
    ],
)
@pytest.mark.parametrize("order", [range(8), range(7, -1, -1), [4, 5, 6, 7, 0, 1, 2, 3]])
def test_a_column_that_changes_along_one_series_is_no_key(workspace, column, labels, order):
    days = [0.5, 1.5, 3.5, 6]
    workspace.define({column: [labels[2]] * 4, "day": days, "y": days}, **IN_TIME)
    output = {column: [labels[day] for day in order], "day": list(order), "y": list(order)}
    assert workspace.judge(output).msd == 0


@pytest.mark.parametrize("column", ["evap_lake", "wind field", "gauge_height", "layer"])
def test_a_name_that_only_resembles_that_of_a_series_is_no_key(workspace, column):
    workspace.define({"day": [0.5], "y": [1]}, **IN_TIME)
    assert workspace.judge({column: [3, 4], "day": [0, 1], "y": [0, 2]}).msd == 0


def test_an_output_may_be_sorted_by_a_flag(workspace):
    workspace.define({"y_qc": ["a"], "day": [1.5], "y": [30]}, **IN_TIME)
    assert workspace.judge(two_series("y_qc")).msd == 0


def test_sites_that_are_never_mixed_need_no_key(workspace):
    workspace.define({"site": list("aba"), "day": [1, 11, 6], "y": [1, 11, 0]}, **IN_TIME)
    days = [0, 2, 10, 12]
    y = workspace.judge({"site": list("aabb"), "day": days, "y": days})
    assert (y.counts.matched, [failure.rule for failure in y.failures]) == (2, ["unmatched"])


def test_a_replicate_is_not_taken_for_a_series(workspace):
    measured = {"plot": list("ab"), "day": [1.5, 1.5], "y": [30, 30]}
    workspace.define(measured, replicate="plot", **IN_TIME)
    assert workspace.judge(two_series("plot")).msd == 0


def test_the_series_of_each_member_are_kept_apart(workspace):
    workspace.define({"tank": ["a"], "day": [1.5], "y": [0]}, members="seed", **IN_TIME)
    output = {name: values * 2 for name, values in two_series("tank").items()}
    assert "'tank' is no key" in workspace.error(output | {"seed": [1] * 6 + [2] * 6})


def test_profiles_of_one_day_are_not_mixed(workspace):
    workspace.define({"pond": ["a"], "date": JUNE[:1], "depth": [2.5], "y": [0]}, **IN_DEPTH)
    output = {"pond": list("aabb"), "date": JUNE[:1] * 4, "depth": [1, 3, 2, 4], "y": [1] * 4}
    assert "'pond' is no key" in workspace.error(output)


def test_another_profile_does_not_raise_the_surface(workspace):
    interpolate = {"along": "depth", "layer_tops": "z", "max_gap": 9}
    measured = {"lake": ["a"], "date": JUNE[:1], "depth": [18], "y": [0]}
    workspace.define(measured, keys=["date", "depth"], interpolate=interpolate)
    output = {"lake": list("aabb"), "date": JUNE[:1] * 4, "z": [2, 4, 10, 20], "y": [1] * 4}
    assert "'lake' is no key" in workspace.error(output)


def test_profiles_are_not_mixed_after_resampling(workspace):
    measured = {"lake": ["a"], "date": JUNE[:1], "depth": [2.5], "y": [0]}
    workspace.define(measured, resample="mean", **IN_DEPTH)
    times = [f"{day} {hour}:00" for day in JUNE[:2] for hour in ("00", "12") for _ in range(4)]
    output = {"date": times, "depth": [1, 3, 2, 4] * 4, "y": [1] * 16}
    assert "'lake' is no key" in workspace.error(output | {"lake": list("aabb") * 4})
    assert workspace.judge(output | {"lake": ["a"] * 16}).bias == 1


def test_along_time_and_depth_a_horizon_is_no_series_but_a_pond_is(workspace):
    interpolate = [{"max_gap": "4d"}, {"along": "depth", "max_gap": 4}]
    measured = {"part": ["a"], "date": JUNE[1:2], "depth": [2], "y": [1]}
    workspace.define(measured, keys=["date", "depth"], interpolate=interpolate)
    horizons = {"part": list("aabb"), "date": [JUNE[0], JUNE[2]] * 2, "depth": [1, 1, 3, 3]}
    assert workspace.judge(horizons | {"y": [1] * 4}).msd == 0
    dates = [JUNE[day] for day in (0, 0, 2, 2, 1, 1, 3, 3)]
    ponds = {"part": list("aaaabbbb"), "date": dates, "depth": [1, 3] * 4}
    assert "'part' is no key" in workspace.error(ponds | {"y": [1] * 8})
