"""What a workbook holds besides plain values: formulas, merges, a date system and stray cells."""

import re
from datetime import date
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from pytest_msd import InputError, load
from tests.readers.listing import lists
from tests.support import ReadOptions, files, open_table

SHEET = "xl/worksheets/sheet1.xml"
BOOK = "xl/workbook.xml"
ROWS = [["day", "y"], [1, 2.5], [2, 3.5]]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_xlsx(rows, merges=(), epoch=None, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for merge in merges:
        book.active.merge_cells(merge)
    for place, value in cells.items():
        book.active[place] = value
    if epoch:
        book.epoch = epoch
    book.save("t.xlsx")
    return "t.xlsx"


def edit(path, member, pattern, replacement):
    """Change a workbook's markup to what another program writes."""
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    text, count = re.subn(pattern, replacement, members[member].decode(), count=1)
    assert count == 1
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in (members | {member: text}).items():
            archive.writestr(name, content)


def write_ods(more_rows):
    pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_excel("t.ods", index=False)
    edit("t.ods", "content.xml", "</table:table>", f"{more_rows}</table:table>")
    return "t.ods"


def ods_row(*cells, repeats=1):
    start = f'<table:table-row table:number-rows-repeated="{repeats}">'
    return f"{start}{''.join(cells)}</table:table-row>"


def ods_cell(number=None, repeats=1):
    value = "" if number is None else f'office:value-type="float" office:value="{number}"'
    return f'<table:table-cell table:number-columns-repeated="{repeats}" {value}/>'


@pytest.mark.parametrize(
    ("cell", "settings", "expected"),
    [
        ('<c r="B4"><f>B3*2</f><v/></c>', 'calcId="191029" fullCalcOnLoad="1"', "=B3*2"),
        ('<c r="B4"><f>B3*2</f><v>0</v></c>', 'fullCalcOnLoad="true"', "=B3*2"),
        ('<c s="0" r="B4"><f>B3&lt;2</f></c>', "", "=B3<2"),
        ('<c r="B4"><f t="shared" si="0"/><v></v></c>', 'fullCalcOnLoad="1"', "=..."),
        ('<c r="B4"><f>B3*0</f><v>0</v></c>', 'calcId="124519"', 0),
        ('<c r="B4"><f>B3*2</f><v>7</v></c>', 'fullCalcOnLoad="1"', 7),
        ('<c r="B4" t="str"><f>""</f><v></v></c>', "", None),
    ],
)
def test_a_formula_is_a_bad_cell_unless_it_has_a_result(cell, settings, expected):
    path = write_xlsx([*ROWS, [3, 1]])
    edit(path, SHEET, '<c r="B4".*?</c>', cell)
    edit(path, BOOK, "<calcPr [^>]*>", f"<calcPr {settings}/>")
    if isinstance(expected, str):
        with pytest.raises(InputError, match=re.escape(f"row 4: column 'y': '{expected}' is a f")):
            open_table(path).read(numbers=["y"])
    else:
        assert lists(load(path))["y"] == [2.5, 3.5, expected]


def test_formulas_are_found_in_their_own_sheet_and_beyond_its_values():
    book = openpyxl.Workbook()
    book.create_sheet("second")
    for sheet in book:
        for row in ROWS:
            sheet.append(row)
    book["second"].append(["=A3+1", "=B3*2"])
    book.create_chartsheet("chart", 0).add_chart(openpyxl.chart.BarChart())
    book.save("t.xlsx")
    edit("t.xlsx", BOOK, r'(<sheet name="Sheet"[^>]*>)(<sheet [^>]*>)', r"\2\1")
    assert load("t.xlsx", sheet="Sheet")["y"].tolist() == [2.5, 3.5]
    with pytest.raises(InputError, match="sheet second, row 4"):
        open_table("t.xlsx", ReadOptions(sheet="second")).read(numbers=["y"])


@pytest.mark.parametrize("value", [7, 7.5, "7"])
def test_a_merged_label_is_in_each_row_and_a_merged_value_counts_once(workspace, value):
    rows = [["year", "plot", "y"], [2012, 1, value], [None, 2, None], [2013, 1, 4], [None, 2, 6]]
    path = write_xlsx(rows, ["A2:A3", "C2:C3", "A4:A5"])
    columns = lists(load(path))
    assert columns["year"] == [2012, 2012, 2013, 2013]
    assert columns["y"] == [float(value), None, 4, 6]
    workspace.define(keys=["year", "plot"])
    Path("msd.yaml").write_text(Path("msd.yaml").read_text().replace("obs.csv", path))
    output = {"year": [2012, 2012, 2013, 2013], "plot": [1, 2, 1, 2], "y": [7, 7, 4, 6]}
    assert workspace.judge(output).n == 3


def test_a_merged_depth_is_a_label_of_each_row():
    path = write_xlsx([["depth", "y"], [0.5, 1], [None, 2]], ["A2:A3"])
    depths = open_table(path).read(["depth"]).labels["depth"]
    assert depths.values[depths.codes].tolist() == [0.5, 0.5]


def test_opendocument_has_merged_labels_too():
    index = pd.MultiIndex.from_product([["A", "B"], [1, 2]], names=["site", "plot"])
    pd.DataFrame({"y": [1.5, 2, 3, 4]}, index).to_excel("t.ods")
    assert load("t.ods")["site"].tolist() == ["A", "A", "B", "B"]


@pytest.mark.parametrize(("name", "options"), [("date", {}), ("day", {"date_format": "excel"})])
def test_day_numbers_count_from_the_books_own_start(name, options):
    # 1 January 2012 is 108 years of 365 days, and 27 leap days, after 1 January 1904.
    path = write_xlsx([[name, "y"], [108 * 365 + 27, 1.5]], epoch=CALENDAR_MAC_1904)
    assert load(path, **options)[name].tolist() == [date(2012, 1, 1)]


@pytest.mark.parametrize("place", ["D9", "Z1048576", "XFD1048576", "XFD2"])
def test_a_stray_cell_is_no_part_of_the_table(place):
    path = write_xlsx(ROWS, **{place: "x"})
    edit(path, SHEET, "<dimension [^>]*>", '<dimension ref="A1"/>')
    assert lists(load(path)) == {"day": [1, 2], "y": [2.5, 3.5]}


def test_rows_beyond_a_long_gap_keep_their_numbers_and_merges():
    cells = {"A900000": 3, "B900000": 4.5, "B900001": "=B2", "XFD1048576": "x"}
    table = open_table(write_xlsx(ROWS, ["A900000:A900001"], **cells))
    assert table.column("day").tolist() == [1, 2, 3, 3]
    with pytest.raises(InputError, match="row 900001: column 'y': '=B2'"):
        table.read(numbers=["y"])


def test_a_stray_cell_in_opendocument_is_no_part_of_the_table():
    gap = ods_row(ods_cell(repeats=16_384), repeats=500_000)
    stray = ods_row(ods_cell(3), ods_cell(4.5), ods_cell(repeats=16_000), ods_cell(9))
    table = open_table(write_ods(gap + gap + stray + gap))
    assert lists(table.columns(table.names)) == {"day": [1, 2, 3], "y": [2.5, 3.5, 4.5]}
    assert table.place(2).endswith("row 1000004")


def test_a_sheet_of_repeats_or_of_scattered_cells_is_refused(monkeypatch):
    path = write_ods(ods_row(ods_cell(1, repeats=16_000), repeats=1_000_000))
    with pytest.raises(InputError, match=r"^t.ods declares a sheet 'Sheet1' of 1,000,003 rows"):
        load(path)
    monkeypatch.setattr(files, "ALWAYS_UNPACKED_BYTES", 100_000)
    scattered = {f"{openpyxl.utils.get_column_letter(9 * n)}{9 * n}": 1 for n in range(1, 500)}
    with pytest.raises(InputError, match="Delete the cells beyond the table"):
        load(write_xlsx(ROWS, **scattered))


def test_a_workbook_that_expands_too_far_is_refused(monkeypatch):
    monkeypatch.setattr(files, "ALWAYS_UNPACKED_BYTES", 100_000)
    edit(write_xlsx(ROWS), SHEET, "<sheetData>", "<sheetData>" + " " * 2_000_000)
    with pytest.raises(InputError, match=r"^t.xlsx declares .* 200 times"):
        load("t.xlsx")


def test_a_zip_archive_is_not_called_a_damaged_workbook():
    with ZipFile("t.zip", "w") as archive:
        archive.writestr("plots.csv", "y\n1.5\n")
    with pytest.raises(InputError, match=r"zip archive of plots.csv, and no workbook\. Unpack it"):
        load("t.zip")
    with ZipFile("t.zip") as archive:
        assert load(archive.extract("plots.csv"))["y"].tolist() == [1.5]
