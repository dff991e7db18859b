import base64
import re
import subprocess
import sys
import xml.etree.ElementTree as ET

import numpy as np
import pytest

from tests.support import (
    Equivalence,
    FitTest,
    GroupResult,
    LimitResult,
    RunResult,
    VariableResult,
    from_json,
    main,
    plot_data,
    render_html,
    render_markdown,
    require_extra,
    to_json,
)


def words(page):
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL).split())


def names(page):
    return re.findall(r'<span class="name">(.*?)</span>', page)


def test_the_verdict_comes_first_then_failures_then_improvements(make):
    variables = [make.variable("a"), make.variable("b", "improved"), make.variable("c", "worse")]
    page = render_html(make.run(*variables, broken=["soil.csv:3: no column 'depth'"]))
    assert names(page) == ["soil", "crop/c", "crop/b", "crop/a"]
    assert "Failed 3 variables: 1 failed, 1 improved, 1 passed. 1 case could not be" in words(page)
    assert "one point at east moved. c is less accurate: MSD +300% (limit +5%)" in words(page)


def test_an_error_of_the_run_is_on_top_even_if_every_variable_passed(make):
    text = words(render_html(make.run(make.variable(), errors=["no test checked the case soil"])))
    assert text.index("Failed") < text.index("no test checked") < text.index("crop/biomass")


def test_an_empty_run_says_that_it_checked_nothing():
    assert "Nothing was checked." in render_html(RunResult(passed=True, cases=[]))


def test_a_variable_with_nothing_scored_is_not_counted_as_passed(make):
    page = render_html(make.run(make.variable(), VariableResult(name="roots")))
    assert "2 variables: 1 passed, 1 not measured." in page
    assert names(page) == ["crop/biomass", "crop/roots"]


def test_limits_margins_tests_and_counts_are_shown(make):
    variable = make.variable()
    variable.limits = [
        LimitResult(name="max_rmsd", bound=2, value=0.5, margin=1.5, passed=True),
        LimitResult(
            name="min_r", group="a=1", bound=0.9, value=np.nan, margin=np.nan, passed=False
        ),
    ]
    variable.f_test = FitTest(f=1.5, df1=24, df2=np.inf, p=0.055, variance="known")
    variable.equivalence = Equivalence(
        verdict="equivalent",
        tolerance=1,
        alpha=0.05,
        p=0.01,
        msd_corrected=0.1,
        low=0.04,
        high=0.25,
        variance="known",
    )
    text = words(render_html(from_json(to_json(make.run(variable)), RunResult, "results.json")))
    assert "max_rmsd (g) 2 0.5 +1.5 pass min_r in a=1 0.9 undefined undefined FAIL" in text
    assert "Matched 24 of 24 points" in text
    assert "χ²(24) = 36, p = 0.055" in text
    assert "true RMS error 0.2 to 0.5 (90% interval)" in text
    assert all(f" {name} " in text for name in variable.statistics)


def test_a_statistic_that_the_baseline_lacks_has_an_empty_cell(make):
    variable = make.variable()
    variable.statistics = variable.statistics | {"mdae": 0.25}
    variable.drift.baseline.pop("mdae", None)
    page = render_html(make.run(variable))
    assert "<th>mdae (g)</th><td>0.25</td><td></td></tr>" in page
    assert "<th>mdae</th><td>Median absolute deviation</td>" in page


def test_a_statistic_that_the_result_lacks_is_left_out(make):
    variable = make.variable()
    variable.statistics.pop("mdae", None)
    page = render_html(make.run(variable))
    assert "<th>mae (g)</th>" in page
    assert "<th>mdae" not in page


def test_a_baseline_that_was_accepted_as_worse_is_not_hidden_among_the_passes(make):
    worse = make.variable("z")
    worse.drift.reason = "new soil map"
    page = render_html(make.run(make.variable("a"), worse))
    assert names(page) == ["crop/z", "crop/a"]
    assert "1 accepted as worse" in page
    assert "accepted as worse: new soil map" in words(page)


def test_cases_of_one_name_are_told_apart_by_their_files(make):
    run = make.run(VariableResult(name="y"))
    run.cases += make.run(VariableResult(name="y")).cases
    run.cases[0].config, run.cases[1].config = "a/msd.yaml", "b/msd.yaml"
    assert names(render_html(run)) == ["a/msd.yaml: crop/y", "b/msd.yaml: crop/y"]


def test_a_variable_without_plot_data_or_points_still_has_a_card(make):
    bare = make.variable()
    bare.plot = None
    page = render_html(make.run(bare, VariableResult(name="lost", passed=False)))
    assert names(page) == ["crop/lost", "crop/biomass"]
    assert "MSD by site" in page


def test_ranked_models_get_bars_and_no_verdict(make):
    scores = {"v2": make.variable().statistics, "v1": make.variable().statistics}
    run = make.run(make.variable())
    run.models, run.cases[0].gated = {"biomass": scores}, False
    text = words(render_html(run))
    assert re.search(
        r"Compared 1 variable: 1 scored.* MSD by model .* v2 v1 [\d. ]* MSD \(g²\)", text
    )


def test_trial_figures_are_well_formed_and_the_same_each_time(make):
    variable = make.variable()
    variable.trial = make.trial("<水$^$\x01")
    page = render_html(make.run(variable))
    first, _ = re.findall(r'svg\+xml;base64,([^"]+)', page)
    assert "<水$^$\\x01" in ET.fromstring(base64.b64decode(first)).itertext()
    assert page == render_html(make.run(variable))


def test_a_full_page_keeps_one_figure_of_each_variable_and_all_of_a_failure(make, monkeypatch):
    monkeypatch.setattr(f"{render_html.__module__}.PAGE_BYTES", 300_000)
    monkeypatch.setattr(f"{render_html.__module__}.LEAST_BYTES", 0)
    page = render_html(make.run(*[make.variable()] * 20, make.variable("last", "worse")))
    cards = page.split('<details class="card"')[1:]
    figures = [card.count('<svg class="chart"') for card in cards]
    assert len(page.encode()) < 320_000
    assert (len(figures), figures[0] > 5, figures[-1]) == (21, True, 1)
    assert "Some figures are left out" in cards[-1]


def test_a_page_with_no_room_for_figures_keeps_every_finding_and_link(make, monkeypatch):
    monkeypatch.setattr(f"{render_html.__module__}.PAGE_BYTES", 250_000)
    monkeypatch.setattr(f"{render_html.__module__}.LEAST_BYTES", 0)
    page = render_html(make.run(*[make.variable("y", "worse")] * 100))
    assert len(page.encode()) < 255_000
    assert page.count("<b>y</b> is less accurate: MSD +300%") == 100
    assert "Tables and figures are left out" in page.split('<details class="card"')[-1]
    assert "The worst 60 of 100 variables." in page
    assert set(re.findall(r'href="#(.*?)"', page)) <= set(re.findall(r' id="(.*?)"', page))


def test_a_page_that_is_too_large_in_words_alone_keeps_those_of_the_worst(make, monkeypatch):
    for limit in ("PAGE_BYTES", "MOST_BYTES_IN_WORDS"):
        monkeypatch.setattr(f"{render_html.__module__}.{limit}", 250_000)
    monkeypatch.setattr(f"{render_html.__module__}.LEAST_BYTES", 0)
    variable = make.variable("y", "worse")
    variable.notes = ["a long note " * 150]
    page = render_html(make.run(*[variable] * 100))
    cards = page.split('<details class="card"')[1:]
    assert (len(page.encode()) <= 250_000, len(cards)) == (True, 100)
    assert "<b>y</b> is less accurate" in cards[0]
    assert "The findings are left out" in cards[-1]
    assert set(re.findall(r'href="#(.*?)"', page)) <= set(re.findall(r' id="(.*?)"', page))


def test_the_page_does_not_grow_with_points_and_has_only_the_names_of_most_groups(make):
    variable = make.variable()
    simulated, measured = np.random.default_rng(0).normal(size=(2, 300_000))
    simulated[4321] = 50
    variable.plot = plot_data(simulated=simulated, measured=measured, key="cell {}".format)
    variable.groups = [
        GroupResult(label=f"g{i}", statistics=variable.statistics | {"msd": i}) for i in range(5000)
    ]
    page = render_html(make.run(variable))
    assert len(page) < 130_000
    for expected in ("1: cell 4321", "Shading: all 300,000 points", "g4999", "40 of 5,000 groups"):
        assert expected in page


@pytest.mark.parametrize(
    "code",
    [
        f"from {require_extra.__module__} import require_extra; require_extra()",
        f"from {render_markdown.__module__} import render_markdown;"
        f"from {RunResult.__module__} import RunResult;"
        "render_markdown(RunResult(passed=True, cases=[]))",
    ],
    ids=["require_extra", "render_markdown"],
)
def test_nothing_heavy_is_imported_until_a_page_is_drawn(code):
    code += "; import sys; print(*{'matplotlib', 'jinja2', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_a_real_run_writes_both_reports(pytester):
    pytester.makefile(".csv", m="day,rain,soil,y\n1,0,silt,1\n2,9,clay,2\n3,4,,4\n")
    pytester.makefile(
        ".yaml",
        msd="cases: {c: {measured: m.csv, keys: [day], time: day, covariates: [rain, soil],"
        " variables: {y: {unit: g, limits: {max_mae: 3}}}}}",
    )
    pytester.makepyfile("def test_c(msd): msd.check('c', {'day': [1, 2, 3], 'y': [1, 5, 4]})")
    pytester.runpytest_subprocess("--msd-html=r.html", "--msd-markdown=r.md").assert_outcomes(1)
    text = words((pytester.path / "r.html").read_text("utf-8"))
    for expected in ("Passed 1 variable", "max_mae (g) 3 1 +2", "Errors against rain", "1: day=2"):
        assert expected in text
    assert "Errors against soil clay silt" in text
    assert "Model accuracy: passed" in (pytester.path / "r.md").read_text("utf-8")


def test_one_output_that_was_only_compared_has_no_verdict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "measured.csv").write_text("site,y\na,1\nb,2\nc,4\n")
    (tmp_path / "output.csv").write_text("site,y\na,9\nb,1\nc,7\n")
    main(["compare", "measured.csv", "output.csv", "--keys", "site", "--json=r.json"])
    main(["report", "r.json", "--html=r.html", "--markdown=r.md"])
    assert "<h1>Compared</h1>" in (tmp_path / "r.html").read_text("utf-8")
    assert "passed" not in (tmp_path / "r.md").read_text("utf-8").lower()
