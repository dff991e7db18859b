import gzip
import json
import re
import sqlite3
import subprocess
import sys
import warnings
from contextlib import closing
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from pytest_msd import InputError, load
from tests.readers.listing import lists
from tests.support import ReadOptions, files, open_table, registry

RECORDS = [
    {"site": "NA", "date": "2012-05-03", "plot": 1, "y": 1.234},
    {"site": "Ames", "date": "2012-05-14", "plot": 2, "y": None},
]
EXPECTED = {
    "site": ["NA", "Ames"],
    "date": [date(2012, 5, 3), date(2012, 5, 14)],
    "plot": [1, 2],
    "y": [1.234, None],
}
FRAME = pd.DataFrame(RECORDS)
DATED = FRAME.assign(date=pd.to_datetime(FRAME["date"]))


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def database(path, *statements):
    with closing(sqlite3.connect(path)) as connection:
        FRAME.to_sql("plots", connection, index=False)
        for statement in statements:
            connection.execute(statement)
        connection.commit()


def workbook(sheets, merge=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save("t.xlsx")
    return "t.xlsx"


WRITERS = {
    "t.xlsx": lambda path: DATED.to_excel(path, index=False),
    "t.ods": lambda path: DATED.to_excel(path, index=False),
    "t.parquet": DATED.to_parquet,
    "shuffled.parquet": DATED.set_axis([7, 3]).to_parquet,
    "t.db": database,
    "records.json": lambda path: FRAME.to_json(path, orient="records"),
    "columns.json": FRAME.to_json,
    "split.json": lambda path: FRAME.to_json(path, orient="split"),
    "t.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "lists": lambda path: path.write_text(json.dumps(FRAME.to_dict("list"))),
    "wrapped": lambda path: path.write_text(json.dumps({"version": 2, "rows": RECORDS})),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_columns(tmp_path, name):
    WRITERS[name](tmp_path / name)
    columns = load(name)
    assert lists(columns) == EXPECTED
    assert [values.dtype.kind for values in columns.values()] == list("OMif")


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.db", "records.json", "t.jsonl.gz"])
def test_a_truncated_file_says_so(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=f"^{name}.*truncated"):
        load(name)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", bytes(range(256)), "binary"),
        ("t.csv", b"a\0b\0,\0\n\0", "binary"),
        ("t.csv", b"version https://git-lfs.github.com/spec/v1\nsize 12\n", "git lfs pull"),
        ("t.csv", b"\n<!DOCTYPE html>\n<html>", "web page"),
        ("t.csv", b"%PDF-1.7", "PDF"),
        ("t.xlsx", b"a,b\n1,2\n", "not the workbook file .* 'format: csv'"),
        ("t.json", b'[{"a": 1},\n{"a": 2,}]', "2: not valid JSON"),
        ("t.json", b"[1, 2]", "no table"),
        ("t.json", b"[]", "is empty"),
        ("t.json", b'{"a": [1, 2], "b": [1]}', "'b' has 1 value and 'a' has 2"),
        ("t.json", b"[" * 100_000, "nested too deeply"),
        ("t.csv", b"a" * 1_100_000, "over 1 MB long"),
        ("t.csv", b"a,b\n" + b"1,2\n" * 30 + b"1" * 1_100_000 + b",2\n", "32: the line is over"),
        ("t.csv", b"a," * 20_001 + b"\n", "over the limit of 20000"),
    ],
    ids=range(15),
)
def test_a_file_that_is_no_table_has_its_own_message(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"^{name}.*{message}"):
        load(name)


def test_a_folder_and_a_misspelt_name_are_told_apart(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/plots.csv").write_text("y\n1\n")
    with pytest.raises(InputError, match=r"data is a folder.*'data/\*\.csv'"):
        load("data")
    with pytest.raises(InputError, match=r"plot\.csv does not exist\. Did you mean 'plots\.csv'"):
        load("data/plot.csv")


def test_gzip_that_expands_without_end_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "HELD_BYTES", 100_000)
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 1_000_000))
    with pytest.raises(InputError, match="expands more than 200-fold"):
        load("t.gz")


def test_a_format_can_be_named(tmp_path):
    (tmp_path / "t.xlsx").write_text("y\n1\n")
    assert lists(load("t.xlsx", format="CSV")) == {"y": [1]}
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        load("t.xlsx", format="parquet")
    with pytest.raises(InputError, match="Did you mean 'parquet'"):
        load("t.xlsx", format="parket")


def test_a_sheet_as_people_lay_it_out():
    rows = [
        ["Wheat trial"],
        [],
        [None, "site", "sown", "y"],
        [None, None, None, "t/ha"],
        [None, "A", datetime(2012, 4, 3), 1.234],
        [None, None, "13/04/2012", "2,5"],
        [],
        [None, 7, None, "n/a"],
    ]
    path = workbook({"notes": [["Weighed by hand"]], "data": rows}, merge="B5:B6")
    assert lists(load(path)) == {
        "site": ["A", "A", "7"],
        "sown": [date(2012, 4, 3), date(2012, 4, 13), None],
        "y": [1.234, 2.5, None],
    }
    assert open_table(path).units == {"y": "t/ha"}


def test_a_spreadsheet_error_is_no_missing_value():
    table = open_table(workbook({"data": [["site", "y"], ["A", 1], [], ["B", "#DIV/0!"]]}))
    with pytest.raises(InputError, match="sheet data, row 4: column 'y': '#DIV/0!'"):
        table.read(numbers=["y"])


def test_one_of_several_sheets_must_be_chosen():
    path = workbook({"2012": [["a", "y"], ["A", 1]], "2013": [["a", "y"], ["A", 2]]})
    assert load(path, sheet=2013)["y"].tolist() == [2]
    with pytest.raises(InputError, match=r"several sheets: 2012, 2013\. Choose one with 'sheet'"):
        load(path)
    with pytest.raises(InputError, match="no sheet '2014'"):
        load(path, sheet="2014")


def test_a_databases_names_are_never_sql():
    name = 'a"; `b'
    database("t #1.db", 'CREATE VIEW "a""; `b" AS SELECT y AS "x`y" FROM plots')
    assert lists(load("t #1.db", table=name)) == {"x`y": [1.234, None]}
    with pytest.raises(InputError, match="several tables"):
        load("t #1.db")


def test_an_index_does_not_reorder_a_column():
    database("t.db", "CREATE INDEX sites ON plots (site)")
    assert open_table("t.db").column("site").tolist() == ["NA", "Ames"]


def test_a_database_is_left_untouched_and_its_journal_is_read(tmp_path):
    database("t.db", "PRAGMA journal_mode=WAL")
    assert len(load("t.db")["y"]) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["t.db"]
    with closing(sqlite3.connect("t.db")) as writer:
        writer.execute("INSERT INTO plots (y) VALUES (3)")
        writer.commit()
        assert len(load("t.db")["y"]) == 3


@pytest.mark.parametrize("orient", ["records", "columns", "split"])
def test_the_dates_that_pandas_writes_in_json_are_dates(orient):
    frame = DATED if orient == "records" else DATED.set_index("date")
    with warnings.catch_warnings(action="ignore"):
        frame.to_json("t.json", orient=orient, date_unit="ms")
    assert lists(load("t.json")) == EXPECTED


def test_a_footnote_in_a_sheet_is_no_row_and_a_formula_with_no_result_is_no_gap():
    book = openpyxl.Workbook()
    for row in (["day", "y", "z"], [1, 2.5, 1], [2, 3.5, "=B3*2"], ["Source: field book"]):
        book.active.append(row)
    book.save("t.xlsx")
    assert open_table("t.xlsx").read(numbers=["y"]).numbers["y"].tolist() == [2.5, 3.5]
    with pytest.raises(InputError, match=r"row 3: column 'z': '=B3\*2' is a formula with no res"):
        open_table("t.xlsx").read(numbers=["z"])


@pytest.mark.parametrize("name", registry.FORMATS)
def test_every_listed_format_can_be_named(name):
    Path("t.csv").write_text("a,b\n1,2\n")
    if name == "csv":
        assert open_table("t.csv", ReadOptions(format=name)).names == ("a", "b")
    else:
        with pytest.raises(InputError, match=r"^t.csv"):
            open_table("t.csv", ReadOptions(format=name))


def test_a_plain_table_imports_no_other_format():
    Path("t.csv").write_text("site,y\nAmes,2.5\n")
    script = "import sys, pytest_msd; pytest_msd.load('t.csv'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "formats.text.delimited" in modules
    assert not re.search(r"formats\.(parquet|workbook|simulators|netcdf)|pyarrow", modules)


def test_replicates_in_different_units_are_refused(workspace):
    variable = {"measured_column": ["a", "b"], "limits": {"max_msd": 1e9}}
    workspace.define("day,a,b\n,t/ha,kg/ha\n1,2,2100\n2,3,2900\n", variable)
    assert "'a' is in 't/ha' and 'b' is in 'kg/ha'" in workspace.error({"day": [1, 2], "y": [2, 3]})


def test_a_short_table_is_found_below_long_notes_in_a_sheet():
    book = openpyxl.Workbook()
    for row in (*[["How it was done"]] * 15, ["day", "y"], [1, 2.5], [2, 3.5]):
        book.active.append(row)
    book.save("t.xlsx")
    assert lists(load("t.xlsx")) == {"day": [1, 2], "y": [2.5, 3.5]}


def test_a_row_of_totals_is_never_dropped_but_may_stand_in_the_output(workspace):
    rows = "date,y\n2012-01-01,1\n2012-01-02,2\n"
    Path("out.csv").write_text(rows + "Total,3\n")
    workspace.define(rows, keys=["date"], simulated={"path": "out.csv", "missing": ["Total"]})
    assert workspace.judge("out.csv").msd == 0
    workspace.measure(rows + "Total,3\n")
    assert "obs.csv:4: column 'date': 'Total' is not a date. Delete" in workspace.error("out.csv")
    workspace.measure(rows + "# Total,3\n")
    assert workspace.judge("out.csv").msd == 0
