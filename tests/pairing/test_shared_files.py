"""Cases that each select a few rows of one file."""

import os
from pathlib import Path

import pytest
import yaml

from tests.support import File, Project, Request, files, measured_columns, opening

SITES = range(12)
DAYS = range(6)


def write_rows(name, rows, header="site,day,y"):
    Path(name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")


def list_rows(error=lambda site: 0):
    """Return rows in the order of the days, so that no site's are together."""
    return [(f"s{site}", day, 10 * site + day + error(site)) for day in DAYS for site in SITES]


def open_project(where=lambda site: {"site": f"s{site}"}, source=None, y=None):
    cases = {
        f"c{site}": {
            role: {"path": f"{role}.csv", "where": where(site), **(source or {})}
            for role in ("measured", "simulated")
        }
        for site in SITES
    }
    defaults = {"keys": "day", "variables": {"y": {"limits": {"max_msd": 1e9}, **(y or {})}}}
    Path("msd.yaml").write_text(yaml.safe_dump({"defaults": defaults, "cases": cases}))
    return Project(Path("msd.yaml").resolve(), Path.cwd())


def check_each(project):
    return [project.check(f"c{site}", None, Request()).outcome.result for site in SITES]


def list_scores(project):
    statistics = [result["y"].statistics for result in check_each(project)]
    return [(each["n"], each["msd"]) for each in statistics]


@pytest.fixture(params=["held", "streamed"])
def shared(request, workspace, monkeypatch):
    """Two files in which the error at each site is its number."""
    monkeypatch.setattr(opening, "_SETTLED_NS", 0)
    if request.param == "streamed":
        monkeypatch.setattr(files, "HELD_BYTES", 100)
    write_rows("measured.csv", list_rows())
    write_rows("simulated.csv", list_rows(lambda site: site))


def test_each_case_scores_its_own_rows(shared):
    assert list_scores(open_project()) == [(6, site**2) for site in SITES]


def test_every_condition_holds_in_any_spelling(shared):
    project = open_project(
        lambda site: {"day": {"from": 1, "to": 4}, "site": f"S{site}"},
        y={"where": {"day": {"not": 2}}},
    )
    assert list_scores(project) == [(3, site**2) for site in SITES]


def test_a_fault_is_named_by_its_line_in_the_file(shared):
    write_rows("simulated.csv", [*list_rows(), ("s0", 1, 5), ("s11", 1, 5)])
    first, *others, last = check_each(open_project())
    assert all(result.passed for result in others)
    for result, lines in ((first, (14, 74)), (last, (25, 75))):
        assert all(f"simulated.csv:{line}" in result.error for line in lines)


def test_a_site_that_the_output_lacks_fails_only_its_own_case(shared):
    write_rows("simulated.csv", [row for row in list_rows() if row[0] not in ("s0", "s9")])
    assert [result.name for result in check_each(open_project()) if not result.passed] == [
        "c0",
        "c9",
    ]


def test_each_case_scores_its_own_column_of_a_wide_file(shared):
    header = ",".join(["day", *(f"s{site}" for site in SITES)])
    write_rows("measured.csv", [[day] + [day] * len(SITES) for day in DAYS], header)
    write_rows("simulated.csv", [[day, *(day + site for site in SITES)] for day in DAYS], header)
    project = open_project(source={"wide": {"key": "site", "value": "y", "keep": "day"}})
    assert list_scores(project) == [(6, site**2) for site in SITES]


def test_a_shared_file_is_read_again_only_once_it_is_rewritten(shared, monkeypatch):
    monkeypatch.setattr(opening, "_QUICKLY_COMPARED_BYTES", 0)
    opened = []
    monkeypatch.setattr(opening, "File", lambda *given: opened.append(given[1]) or File(*given))
    project = open_project()
    assert list_scores(project) == [(6, site**2) for site in SITES]
    assert opened == ["measured.csv", "simulated.csv"]
    write_rows("simulated.csv", list_rows(lambda site: 2))
    os.utime("simulated.csv", (1e9, 1e9))
    assert list_scores(project) == [(6, 4)] * len(SITES)


def test_each_case_is_given_its_own_copy_of_its_measurements(shared):
    project = open_project()
    for site in [*SITES, 0]:
        columns = measured_columns(project.case(f"c{site}"))
        assert columns["y"].tolist() == [10 * site + day for day in DAYS]
        columns["y"][:] = 0
