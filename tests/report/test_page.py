"""What the page says of real checks: its grid, its cards, its title and its rankings."""

import json
import re
from html import unescape
from pathlib import Path

import numpy as np
import pytest

from tests.support import main, render_html

SITES = np.repeat([f"s{number:02}" for number in range(30)], 8)
DAYS = np.tile(np.arange(1, 9), 30)
MEASURED = 20.0 + DAYS**2 % 7
ERRORS = np.tile([1.0, -1.0], 120) * np.where(SITES == "s17", 0.1, 2)
"""The baseline's. Its MSD is 0.01 at s17, and 4 elsewhere."""
AT_S17 = np.where(SITES == "s17", 1.0, 0.0)


def tabulate(y, rows=slice(None)):
    return {"site": SITES[rows], "day": DAYS[rows], "y": y[rows]}


def define(workspace, measured=slice(None), **keys):
    """Define 30 sites, and accept their baseline."""
    keys = {"keys": ["site", "day"], "time": "day", "groups": "site", "y": {"drift": "5%"}} | keys
    workspace.define(tabulate(MEASURED, measured), **keys)
    workspace.check(tabulate(MEASURED + ERRORS), accept=True)


def render(workspace, output, **options):
    workspace.check(tabulate(output), html="r.html", **options)
    return Path("r.html").read_text("utf-8")


def read_words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def read_table(page, caption):
    return read_words(page.partition(f"<caption>{caption}</caption>")[2].partition("</table>")[0])


def read_cells(page):
    """Return the colour, the target and the text of each cell of a grid, by its site."""
    pattern = r'<td bgcolor="(.*?)".*?href="#(.*?)" title=".*? in site=(.*?):.*?">(.*?)</a>'
    return {
        site: (colour, target, text) for colour, target, site, text in re.findall(pattern, page)
    }


def test_a_site_that_alone_got_worse_has_a_failing_row_and_the_one_coloured_cell(workspace):
    define(workspace)
    page = render(workspace, MEASURED + ERRORS + AT_S17)
    limits = read_table(page, "Limits")
    assert "drift of MSD +5.0% +0.9% +4.1% pass" in limits
    assert "drift of MSD in site=s17 +25.0% +10000% -9975% FAIL" in limits

    cells = read_cells(page)
    colour, _, text = cells.pop("s17")
    assert text == "\N{MULTIPLICATION SIGN}101"
    assert [(other == colour, text) for other, _, text in cells.values()] == [(False, "0")] * 29


def test_every_cell_leads_to_a_place_of_its_own(workspace):
    define(workspace)
    page = render(workspace, 1.3 * (MEASURED + ERRORS))
    ids = re.findall(r' id="(.*?)"', page)
    targets = {target for _, target, _ in read_cells(page).values()}
    assert (len(ids), len(targets)) == (len(set(ids)), 30)
    assert targets <= set(ids)


def test_the_cause_is_at_the_top_and_like_failures_are_counted(workspace):
    define(workspace, y={"drift": "5%", "group_limits": {"each": {"max_rmsd": 3}}})
    page = render(workspace, 1.3 * (MEASURED + ERRORS))
    finding = page.partition('<div class="finding">')[2].partition("</div>")[0]
    assert re.match(r"Likely cause: [^.]*1\.3", read_words(finding))
    assert finding.count("<p>") <= 10
    assert read_table(page, "Limits").count("FAIL") == 1 + 30 + 30


@pytest.mark.parametrize(
    ("late", "expected"),
    [(1.0, "; -50% at time=3..5"), (1.4, "; -50% at time=3..5 but +40% at time=6..8")],
)
def test_a_row_says_where_an_uneven_change_lies(workspace, late, expected):
    define(workspace)
    factors = np.select([DAYS < 3, DAYS < 6], [0.95, 0.5], late)
    page = render(workspace, factors * (MEASURED + ERRORS))
    table = page.partition('<table class="news">')[2].partition("</table>")[0]
    assert read_words(table).endswith(expected)


def test_a_row_names_the_few_sites_that_moved_either_way(workspace):
    define(workspace)
    offsets = np.select([SITES == "s03", SITES == "s04", SITES == "s09"], [3, -2, -2.2])
    page = render(workspace, MEASURED + ERRORS + offsets)
    table = page.partition('<table class="news">')[2].partition("</table>")[0]
    assert read_words(table).endswith("; only in site=s03, site=s04, site=s09")


def test_long_names_that_differ_only_in_the_middle_stay_apart_in_the_grid(make):
    sites = [f"Long-term experimental station {number} of the national network" for number in "123"]
    names = [f"{'upper catchment ' * 3}{number}{' daily discharge' * 3}" for number in "12"]
    page = render_html(make.run(*(make.variable(name, "worse", sites=sites) for name in names)))
    assert len(set(re.findall(r'<th scope="col".*?<span>(.*?)</span>', page))) == 3
    rows = set(re.findall(r'<th scope="row"><a .*?>(.*?)</a>', page))
    assert [len(row) <= 40 for row in rows] == [True, True]


def test_a_long_message_says_that_it_is_cut(make):
    page = render_html(make.run(broken=["line\n" * 70]))
    assert "60 of 70 lines are shown" in page


def test_directions_have_no_bar_of_shares_since_their_msd_does_not_split(workspace):
    workspace.define({"day": [1, 2, 3], "y": [350, 10, 90]}, y={"wrap": 360, "drift": "5%"})
    workspace.check({"day": [1, 2, 3], "y": [20, 340, 93]}, html="r.html", accept=True)
    assert '<span class="shares"></span>' in Path("r.html").read_text("utf-8")


def test_a_rise_that_fails_from_the_best_shows_that_rise(workspace, river):
    workspace.check(river.output(0.7, 1.2, 1, 1), accept=True)
    workspace.check(river.output(0.7, 1.4, 1, 1), html="r.html")
    limits = read_table(Path("r.html").read_text("utf-8"), "Limits")
    assert "drift of MSD in year=2002 from its best +25.0% +40.0% -15.0% FAIL" in limits


def test_a_site_with_new_points_is_compared_on_the_old_ones(workspace):
    define(workspace, measured=DAYS <= 6)
    workspace.measure(tabulate(MEASURED))
    page = render(workspace, MEASURED + 2 * ERRORS)
    assert {text for _, _, text in read_cells(page).values()} == {"+300%"}
    assert "site=s00 6 4 " in read_table(page, "Groups, points shared with the baseline")
    assert "site=s00 8 4 " in read_table(page, "Groups, all points")


def test_with_calibration_each_number_says_which_points_it_covers(workspace):
    define(workspace, calibration={"site": "s17"}, y={"drift": "5%", "limits": {"max_rmsd": 3}})
    page = render(workspace, MEASURED + ERRORS + AT_S17, markdown="r.md")
    limits = read_table(page, "Limits")
    assert "drift of MSD in site=s17, all points +25.0% +10000%" in limits
    assert "max_rmsd, validation points 3 2 +1 pass" in limits
    assert "8 for calibration and 232 for validation" in page
    assert "MSD +0.9%, all points" in page
    assert "site=s17 8 1.005" in read_table(page, "Groups, all points")
    assert "site=s17" not in read_table(page, "Groups, validation points")
    assert "validation calibration now, all points baseline, all points" in read_table(
        page, "Error"
    )


def test_the_results_of_release_1_still_give_a_failing_row_for_a_site(workspace):
    define(workspace)
    render(workspace, MEASURED + ERRORS + AT_S17, json="r.json")
    run = json.loads(Path("r.json").read_text())
    del run["title"], run["label"], run["failed_tests"]
    del run["cases"][0]["variables"][0]["drift"]["missed"]
    Path("r.json").write_text(json.dumps(run))
    assert main(["report", "r.json", "--html=old.html"]) == 1
    limits = read_table(Path("old.html").read_text("utf-8"), "Limits")
    assert "drift of MSD in site=s17 +10000% FAIL" in limits


def test_cases_that_share_few_sites_get_a_grid_each(make):
    run = make.run(make.variable("y", "worse", sites=("a", "b", "c")), case="maize")
    run.cases += make.run(make.variable("y", "worse", sites=("c", "d", "e")), case="soy").cases
    run.cases += make.run(make.variable("y", "worse", sites=("a", "b")), case="silage").cases
    grids = re.findall(r'<table class="changes.*?</table>', render_html(run), flags=re.DOTALL)
    assert [re.findall(r">(\w+)/y<", grid) for grid in grids] == [["maize", "silage"], ["soy"]]


def test_a_wide_grid_keeps_the_sites_that_changed(make):
    variable = make.variable("y", "worse", sites=[f"s{number}" for number in range(80)], days=5)
    for group in variable.groups[:-1]:
        group.baseline = group.statistics
    page = render_html(make.run(variable))
    assert (len(read_cells(page)), read_cells(page)["s79"][2]) == (50, "+300%")
    assert "The 50 of 80 groups that failed or changed most." in page


@pytest.mark.parametrize(("variables", "opened"), [(3, 3), (4, 0)])
def test_more_than_three_cards_start_folded(make, variables, opened):
    page = render_html(make.run(*[make.variable("y", "worse")] * variables))
    assert len(re.findall(r'<details class="card"[^>]* open>', page)) == opened


def test_the_title_and_the_label_reach_every_report_and_survive_a_merge(workspace):
    define(workspace)
    render(workspace, MEASURED + ERRORS, title="Rivers & <lakes>", record="2.1", json="r.json")
    # The page that has a title is still known as a report, and so is replaced.
    assert main(["report", "r.json", "--html=r.html", "--markdown=r.md"]) == 0
    assert "<title>Passed: Rivers &amp; &lt;lakes&gt;, 2.1<" in Path("r.html").read_text("utf-8")
    assert "`Rivers & <lakes>`, version `2.1`" in Path("r.md").read_text("utf-8")
    assert main(["report", "r.json", "--html=r.html", "--title=Rivers", "--label=rc1"]) == 0
    assert 'Rivers <span id="label">rc1<' in Path("r.html").read_text("utf-8")


def test_two_outputs_are_one_variable_with_a_p_value(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, error in {"obs": 0, "good": 1, "bad": 2}.items():
        rows = [f"{site},{value + error}" for value, site in enumerate("abcdefgh")]
        Path(f"{name}.csv").write_text("\n".join(["site,y", *rows]))
    files = ["obs.csv", "bad.csv", "good.csv"]
    assert main(["compare", *files, "--keys", "site", "--html=r.html", "--markdown=r.md"]) == 0
    page = Path("r.html").read_text("utf-8")
    markdown = Path("r.md").read_text("utf-8")
    assert "1 variable in 2 outputs" in page
    assert "1 variable in 2 outputs" in markdown
    # Of the 256 ways to flip 8 signs, one is as extreme, and either model could have been best.
    assert re.search(r"good.csv 8 .* best bad.csv 8 .* 0.0078$", read_table(page, "Best first"))
    assert "| 0.0078 |" in markdown
