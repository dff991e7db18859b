import io
import re
import sys
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pytest_msd import InputError, compare, compare_models, cross_validation_summary
from tests.support import (
    Counts,
    Failure,
    GroupResult,
    VariableResult,
    Version,
    build_key_axis,
    build_value_axis,
    chart_variable,
    plot_data,
    plot_variable,
    render_chart,
    score,
)


def panels(figure):
    return {axes.get_title("left"): axes for axes in figure.axes}


def by_title(variable):
    return {chart.title: chart for chart in chart_variable(variable)}


def scored(simulated, measured, **extras):
    simulated, measured = np.array(simulated, float), np.array(measured, float)
    plot = plot_data(simulated=simulated, measured=measured, key=str, **extras)
    return VariableResult(name="y", statistics=score(simulated, measured), plot=plot)


def test_a_variable_has_the_five_graphs_and_the_bars_with_units(make):
    found = {title: (c.x.label, c.y.label) for title, c in by_title(make.variable()).items()}
    error = "simulated \N{MINUS SIGN} measured (g)"
    assert found == {
        "MSD against the baseline": ("", "MSD (g²)"),
        "Measured against simulated": ("simulated (g)", "measured (g)"),
        "east": ("date", "biomass (g)"),
        "west": ("date", "biomass (g)"),
        "Errors against simulated": ("simulated (g)", error),
        "Errors against site": ("site", error),
        "Errors against date": ("date", error),
        "Errors against rain": ("rain", error),
        "Error trajectories": ("date", error),
        "RMSD by date": ("date", "RMSD (g)"),
        "Normal QQ plot": ("normal quantile", "normalised residual"),
        "MSD by site": ("site", "MSD (g²)"),
        "MSD by version": ("version", "MSD (g²)"),
    }


def test_bars_stack_sb_then_sdsd_then_lcs():
    # The means differ by 3, the SDs are 2 and 1, and r is -1.
    figure = compare(simulated=[6, 2], measured=[0, 2]).plot()
    stack = panels(figure)["MSD and its components"].collections
    ends = [sorted(set(part.get_paths()[0].vertices[:, 1])) for part in stack]
    np.testing.assert_allclose(ends, [[0, 9], [9, 10], [10, 18]])


def test_the_one_to_one_plot_has_equal_scales_and_names_the_worst_point():
    figure = compare(simulated=[1, 2, 9], measured=[1, 2, 3]).plot()
    axes = panels(figure)["Measured against simulated"]
    assert axes.collections[0].get_offsets().tolist() == [[1, 1], [2, 2], [9, 3]]
    assert (axes.get_aspect(), axes.get_xlim()) == (1, axes.get_ylim())
    assert [text.xy for text in axes.texts if text.get_text() == "1"] == [(9, 3)]


def test_the_svg_puts_a_point_where_its_ticks_say():
    svg = ET.fromstring(
        render_chart(by_title(scored([0, 10, 4], [0, 10, 8]))["Measured against simulated"])
    )
    along = {text.text: text.get("x") for text in svg.findall("text")}
    up = {text.text: int(text.get("y")) - 9 for text in svg.findall("g/text")}
    assert f"M{along['4']} {up['8']}h.1" in svg.find("path[@class='dots']").get("d")
    assert int(along["10"]) - int(along["0"]) == pytest.approx(up["0"] - up["10"], abs=1)


def test_a_curve_runs_in_time_order_with_error_bars_and_the_baseline():
    variable = scored(
        [3, 1, 2],
        [30, 10, 20],
        baseline=np.array([6, np.nan, 4]),
        standard_error=np.array([1, 2, np.nan]),
        axes={"day": np.array([9.0, 1, 5])},
        time="day",
    )
    bars, measured, baseline, simulated = by_title(variable)["Output over the measurements"].layers
    assert bars.y[np.isfinite(bars.y)].tolist() == [8, 12, 29, 31]
    assert (measured.x.tolist(), measured.y.tolist()) == ([1, 5, 9], [10, 20, 30])
    np.testing.assert_array_equal([baseline.y, simulated.y], [[np.nan, 4, 6], [1, 2, 3]])


def test_calibration_differs_from_validation_by_shape_as_well_as_colour():
    variable = scored([1, 2, 4], [1, 3, 3], calibration=np.array([True, False, False]))
    variable.calibration = score(np.ones(1), np.ones(1))
    found = by_title(variable)
    _, fitted, rest = found["Measured against simulated"].layers
    assert (fitted.x.tolist(), fitted.square, rest.x.tolist(), rest.square) == ([1], 1, [2, 4], 0)
    assert "Calibration beside validation" in found


def test_ticks_of_tiny_numbers_have_no_stray_point():
    texts = [text for _, text in build_value_axis("", np.array([0, 1e-24])).ticks]
    assert " ".join(texts).replace("\N{MINUS SIGN}", "-") == "0 2e-25 4e-25 6e-25 8e-25 1e-24"


@pytest.mark.parametrize("days", [500, 20_000])
def test_a_long_series_gets_a_close_up_where_its_error_grew_most(days):
    day, baseline, simulated = np.arange(float(days)), np.zeros(days), np.zeros(days)
    baseline[100] = simulated[100] = 9
    simulated[400] = 2
    variable = scored(simulated, 0 * day, baseline=baseline, axes={"day": day}, time="day")
    close = by_title(variable)["Close-up where the error grew most"]
    assert close.layers[0].x.tolist() == list(range(385, 416))
    assert 380 < close.x.low < close.x.high < 420


def test_versions_are_set_beside_todays_score_on_all_points_and_not_the_validation_points(make):
    variable = make.variable(status="worse")
    variable.calibration = variable.statistics = score(np.ones(1), np.ones(1))
    before, now = by_title(variable)["MSD by version"].tags
    assert now.y == pytest.approx(4 * before.y)


def test_every_version_has_the_numbers_of_its_components_however_many_there_are():
    variable = scored([6, 2], [0, 2])
    measured = np.array([0.0, 2])
    variable.history = [
        Version(label=f"1.{offset}", statistics=score(measured + offset, measured))
        for offset in range(20)
    ]
    numbers = by_title(variable)["MSD by version"].numbers
    assert numbers[0] == ["version", "MSD", "SB", "SDSD", "LCS"]
    assert numbers[1:-1] == [[f"1.{n}", str(n * n), str(n * n), "0", "0"] for n in range(20)]
    assert numbers[-1] == ["now", "18", "9", "1", "8"]
    (table,) = panels(plot_variable(variable))["MSD by version: the numbers"].tables
    assert table[18, 4].get_text().get_text() == "8"


@pytest.mark.parametrize(
    "pattern",
    [
        "Agricultural research station {} of the northern district",
        "黑龙江省农业科学院第{}号长期定位试验站点",
    ],
)
def test_long_names_stay_distinct(pattern):
    variable = scored([1, 2], [2, 2])
    variable.groups = [
        GroupResult(label=pattern.format(code), statistics=variable.statistics) for code in "789"
    ]
    texts = [text for _, text in by_title(variable)["MSD by group"].x.ticks]
    assert [code in text for code, text in zip("789", texts, strict=True)] == [True] * 3
    assert max(map(len, texts)) <= 20


def test_a_perfect_fit_has_no_charts_of_its_errors():
    assert not [title for title in by_title(scored([1, 2], [1, 2])) if "Error" in title]


def test_dates_of_several_years_are_drawn_as_days_of_the_measured_year():
    dates = np.array([["2001-02-03", "2004-01-02"], ["2001-02-01", "2003-12-31"]], "M8[D]")
    variable = scored(*dates.astype(float))
    variable.dated = True
    chart = by_title(variable)["Measured against simulated"]
    assert (chart.layers[-1].x.tolist(), chart.layers[-1].y.tolist()) == ([34, 367], [32, 365])
    assert chart.x.label == "simulated (day of the year)"


def test_a_group_that_failed_keeps_its_bar_among_many_with_larger_errors():
    variable = scored([1], [2])
    variable.groups = [
        GroupResult(label=f"g{i}", statistics=score(np.full(1, i / 2), np.zeros(1)))
        for i in range(30)
    ]
    variable.failures = [Failure(rule="drift", group="g1", text="MSD +40%")]
    names = [text for _, text in by_title(variable)["MSD by group"].x.ticks]
    assert names == [f"g{i}" for i in (1, *range(15, 30))]


def test_a_figure_says_when_it_shows_a_sample():
    variable = scored(np.arange(3000), np.zeros(3000))
    variable.counts = Counts(rows=10**9, points=10**9, matched=10**9)
    assert (
        "a sample of 3,000 of 1,000,000,000"
        in by_title(variable)["Errors against simulated"].notes[0]
    )


@pytest.mark.parametrize(
    ("ends", "ticks"),
    [
        (["2013-01-01", "2016-12-31"], ["2013", "2014", "2015", "2016", "2017"]),
        (["2020-02-20", "2020-11-01"], ["2020-04", "2020-07", "2020-10"]),
        (["2020-05-01T01", "2020-05-01T09"], [f"2020-05-01 0{hour}:00" for hour in (2, 4, 6, 8)]),
        (["0001-01-01", "0030-01-01"], [f"{year:04}" for year in range(0, 31, 5)]),
    ],
)
def test_dates_get_round_ticks(ends, ticks):
    days = np.array(ends, "M8[s]").astype(float) / 86400
    assert [text for _, text in build_value_axis("", days, dates=True).ticks] == ticks


def test_years_get_no_ticks_in_between():
    assert build_key_axis("year", np.array([1988.0, 1989])).ticks == [
        (1988, "1988"),
        (1989, "1989"),
    ]


@example([(1e-160, 0, 5e-324), (1e-160, 3e-161, 0)])
@given(st.lists(st.tuples(*[st.floats(-1e70, 1e70)] * 3), min_size=1, max_size=4))
def test_any_values_stay_inside_the_picture(rows):
    simulated, measured, time = np.array(rows).T
    for chart in chart_variable(scored(simulated, measured, axes={"t": time}, time="t")):
        places = re.findall(r"[ML](-?\d+) (-?\d+)", render_chart(chart))
        assert all(0 <= int(x) <= 900 and 0 <= int(y) <= 600 for x, y in places)


def test_dollar_signs_in_labels_are_not_formulas(make):
    variable = make.hostile()
    variable.plot.axes, variable.plot.quantiles = variable.plot.axes[:1], None
    figure = plot_variable(variable)
    figure.set_layout_engine("none")
    figure.savefig(io.BytesIO(), format="svg")
    ticks = panels(figure)["MSD by site"].get_xticklabels()
    assert ticks[1].get_text() == "_$a^$\\x1b"


def test_models_are_drawn_best_first_and_show_in_a_notebook():
    figure = compare_models(simulated={"far": [3, 4], "near": [1, 3]}, measured=[1, 2]).plot()
    assert [tick.get_text() for tick in figure.axes[0].get_xticklabels()] == ["near", "far"]
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_cross_validation_has_a_qq_plot_and_the_rmsd_of_each_date():
    summary = cross_validation_summary(
        simulated=[1, 7, 2, 2],
        measured=[0, 0, 0, 0],
        prediction_variance=[1, 1, 1, 1],
        date=np.array(["2020-01-01", "2020-01-01", "2020-01-15", "2020-01-15"], "M8[D]"),
    )
    found = panels(summary.plot())
    assert found["RMSD by date"].lines[0].get_ydata().tolist() == [5, 2]
    assert "Normal QQ plot" in found


def test_a_notebook_table_needs_no_extra_and_a_plot_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.setitem(sys.modules, "jinja2", None)
    comparison = compare(simulated=[1, 5], measured=[1, 2], by=["<i>", "b"])
    assert "<th>&lt;i&gt;</th><td>1</td><td>0</td>" in comparison._repr_html_()
    assert "<th>msd</th><td>4.5</td>" in comparison._repr_html_()
    with pytest.raises(InputError, match="pip install matplotlib Jinja2"):
        comparison.plot()
