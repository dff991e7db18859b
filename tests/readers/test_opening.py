import os
import subprocess
import sys
from datetime import date

import pytest

from pytest_msd import InputError, load
from tests.readers.listing import lists
from tests.support import columns_of, files, open_table, opening


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def written(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        return name

    return written


def test_a_shared_file_is_parsed_once(write):
    first = open_table(write("t.csv", "y\n1\n")).read(numbers=["y"])
    assert open_table("t.csv").read(numbers=["y"]).numbers["y"] is first.numbers["y"]


@pytest.mark.parametrize("held", [1 << 20, 2])
def test_a_rewrite_of_the_same_size_and_time_is_seen(write, monkeypatch, held, tmp_path):
    monkeypatch.setattr(files, "HELD_BYTES", held)
    for value in range(3):
        os.utime(write("t.csv", f"y\n{value}\n"), (1e9, 1e9))
        assert load("t.csv")["y"].tolist() == [value]


@pytest.mark.parametrize("limit", [("CACHE_FILES", 2), ("CACHE_BYTES", 100)])
def test_the_cache_forgets_the_oldest_file(write, monkeypatch, limit):
    monkeypatch.setattr(opening, *limit)
    tables = [open_table(write(f"{name}.csv", "y\n1\n")) for name in "abc"]
    assert open_table("c.csv") is tables[2]
    assert open_table("a.csv") is not tables[0]


def test_changing_what_load_returned_changes_nothing_else(write):
    load(write("t.csv", "y\n1.5\n"))["y"][0] = 9
    assert load("t.csv")["y"].tolist() == [1.5]


def test_load_takes_the_keys_of_a_source(write):
    write("t.csv", "Jahr;Tag;Ertrag\n2012;3;1,5\n2013;4;-99\n2013;5;2,5\n")
    names = {"jahr": "year", "Tag": "doy", "Ertrag": "y"}
    assert lists(load("t.csv", rename=names, missing=-99, where={"year": 2013})) == {
        "year": [2013, 2013],
        "doy": [4, 5],
        "y": [None, 2.5],
        "date": [date(2013, 1, 4), date(2013, 1, 5)],
    }


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"mising": [1]}, "Did you mean 'missing'"),
        ({"rename": {"yeld": "y"}}, "no column 'yeld' to rename. Did you mean 'yield'"),
        ({"rename": {"yield": "site"}}, "two columns called 'site'"),
        ({"encoding": "utf-32"}, "not text in utf-32"),
    ],
)
def test_a_wrong_keyword_is_an_error(write, source, message):
    with pytest.raises(InputError, match=message):
        load(write("t.csv", "site,yield\nA,1\n"), **source)


def test_a_fault_outside_the_used_columns_leaves_text(write):
    table = open_table(write("t.csv", "y,sown\n1,03/04/2012\n"))
    assert lists(columns_of(table, None, ["y"])) == {"y": [1], "sown": ["03/04/2012"]}
    with pytest.raises(InputError, match="date_format"):
        columns_of(table, None, ["sown"])


def test_braces_capture_columns(write):
    write("obs/NA/y_2012.csv", "day,y\n1,1.5\n2,2.5\n")
    write("obs/007/y_2013.csv", "Y;day\n3,5;1\n")
    write("obs/007/._y_2013.csv", "\0")
    assert lists(load("obs/{site}/y_{year}.csv")) == {
        "site": ["007", "NA", "NA"],
        "year": [2013, 2012, 2012],
        "Y": [3.5, 1.5, 2.5],
        "day": [1, 1, 2],
    }
    table = open_table("obs/{site}/*.csv")
    codes, values, _ = table.read(["site"]).labels["site"]
    assert values[codes].tolist() == ["007", "NA", "NA"]
    assert table.place(2) == "obs/NA/y_2012.csv:3"


def test_a_pattern_may_be_absolute_or_reach_any_depth(write, tmp_path):
    write("a/1.csv", "y\n1\n")
    write("a/b/c/2.csv", "y\n2\n")
    assert load(tmp_path / "a/**/{run}.csv")["run"].tolist() == [1, 2]
    assert columns_of(open_table("../../[0-9].csv", folder=tmp_path / "a/b/c"))["y"].tolist() == [1]


def test_a_name_with_a_patterns_signs_is_just_that_file(write):
    write("run 1.csv", "y\n1\n")
    assert load(write("run [1]{a}.csv", "y\n2\n"))["y"].tolist() == [2]


@pytest.mark.parametrize(
    ("second", "pattern", "message"),
    [
        ("day,y\n1,2\n", "{site}.txt", r"\{site\}.txt matches no file"),
        ("day,yy\n1,2\n", "*.csv", "b.csv has no column 'y'"),
        ("day,y\n1,2\n2,x\n", "*.csv", "b.csv:3: column 'y'"),
        ("day,y\n,kg\n1,2\n", "*.csv", "'y' is in g in a.csv, and in kg in b.csv"),
        ("day,y\n1,2012-01-01\n", "*.csv", "b.csv:2: column 'y': it holds both dates and numbers"),
        ("day,y\n1,2\n", "{day}.csv", "a.csv has its own column 'day'"),
    ],
)
def test_files_that_do_not_belong_together_are_an_error(write, second, pattern, message):
    write("a.csv", "day,y\n,g\n1,1\n")
    write("b.csv", second)
    with pytest.raises(InputError, match=message):
        open_table(pattern).read(["day"], ["y"])


def test_nothing_heavy_is_imported_that_is_not_needed(write):
    import pyarrow as pa
    from pyarrow.parquet import write_table

    write("small.csv", "date,y\n2012-01-01,1\n")
    write("columns.json", '{"y": [1, null]}')
    write("records.json", '[{"y": "a"}]')
    write("large.csv", "date,y\n" + "2012-01-01,1.5\n" * 5000)
    write_table(
        pa.table({"site": ["a", None], "y": [1, None], "date": [date.min] * 2}), "t.parquet"
    )
    script = """
import sys
from pytest_msd import load
load("small.csv"), load("columns.json"), load("records.json")
print("pyarrow" in sys.modules)
load("large.csv"), load("t.parquet")
print("pandas" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "False"], done.stderr
