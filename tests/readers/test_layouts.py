"""Agencies' and simulators' tables: legends, footers, several header rows, and no header."""

import re
from datetime import date, datetime

import openpyxl
import pytest

from pytest_msd import InputError, load
from tests.readers.listing import lists
from tests.support import blocks, delimited, files, open_table

DAYS = [date(2001, 3, day) for day in (13, 14, 15)]
FLOWS = {"date": DAYS, "flow": [1.5, 2.5, 3.5]}
BODY = "2001-03-13,1.5\n2001-03-14,2.5\n2001-03-15,3.5\n"
SITES = "site,n,flow\nAmes,1,1.5\nBoone,2,2.5\n"


@pytest.fixture(params=["split in Python", "parsed by pyarrow"])
def write(request, tmp_path, monkeypatch):
    if "pyarrow" in request.param:
        monkeypatch.setattr(delimited, "SMALL_BYTES", 0)

    def write_text(content):
        path = tmp_path / "t.txt"
        path.write_text(content, "utf-8")
        return path

    return write_text


def write_sheet(folder, text):
    book = openpyxl.Workbook()
    for line in text.splitlines():
        cells = [float(cell) if cell[:1].isdigit() else cell or None for cell in line.split(";")]
        book.active.append(cells)
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


def follow_advice(path, **source):
    """Return the table that the `skip` of the refusal gives, with these other keys."""
    with pytest.raises(InputError, match=r"no header.*'columns'") as refusal:
        load(path)
    skip = re.search(r"'skip: ([0-9]+)'", str(refusal.value))
    return lists(load(path, **source, **({"skip": int(skip[1])} if skip else {})))


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " ", "    "])
@pytest.mark.parametrize(
    "preamble",
    [
        "",
        "# made by hand\n",
        "Station:,Ames\n",
        "Station:,Ames\nUnit:,m3/s\n",
        "Station:,Ames\nDatums\n  since:,height:\n1952-01-01,140.4\nUnit:,m3/s\nValues:\n",
    ],
    ids=range(5),
)
def test_a_table_with_no_header_is_refused_with_advice_that_works(write, preamble, delimiter):
    path = write((preamble + BODY).replace(",", delimiter))
    if preamble.startswith("#") and " " in delimiter:
        path = write("# made by a hand\n" + BODY.replace(",", delimiter))
    assert follow_advice(path, columns=["date", "flow"]) == FLOWS


@pytest.mark.parametrize(
    "content",
    [
        "0123 2000 01 01    79.00 A\n0123 2000 01 02    78.00 A\n0123 2000 01 03   215.00 A\n",
        "A,NA\nB,2\nC,3\n",
        "A,1,2\nA,2,5\nB,1,7\n",
        "1,lost\n2,2.5\n3,3.5\n",
        "2001-03-12,lost\n" + BODY,
        "A,2001-03-12,lost\nB,2001-03-13,2\nC,2001-03-14,3\n",
        "2001-03-12 06:00    1.5\n2001-03-12 07:00    2.5\n2001-03-12 08:00    3.5\n",
        "1.5\n2.5\n3.5\n",
    ],
)
def test_a_first_row_of_data_is_never_the_header(write, content):
    with pytest.raises(InputError, match="'columns'"):
        load(write(content))


@pytest.mark.parametrize(
    ("content", "names", "expected"),
    [
        ("1,5\n2,5\n", ["y"], [[1.5, 2.5]]),
        ("1,5\n2,5\n", ["x", "y"], [[1, 2], [5, 5]]),
        ("1;2,5\n2;3,5\n", ["x", "y"], [[1, 2], [2.5, 3.5]]),
        ("A,x\nB,y\n", ["x", "y"], [["A", "B"], ["x", "y"]]),
        ("1,2,\n3,4,\n", ["x", "y"], [[1, 3], [2, 4]]),
        ("1\t2\t3\n4\t5\n", ["x", "y", "z"], [[1, 4], [2, 5], [3, None]]),
        ("New York   1.5\nDes Moines   2\n", ["x", "y"], [["New York", "Des Moines"], [1.5, 2]]),
        ("1,2\n3,4\n\nSource: field book\n", ["x", "y"], [[1, 3], [2, 4]]),
    ],
)
def test_columns_names_every_line_s_cells(write, content, names, expected):
    assert lists(load(write(content), columns=names)) == dict(zip(names, expected, strict=True))


def test_columns_passes_over_no_header_unasked(write):
    path = write("day,Q\n" + BODY)
    with pytest.raises(InputError, match=r"starts with a header.*'skip: 1'"):
        load(path, columns=["date", "flow"])
    assert lists(load(path, columns=["date", "flow"], skip=1)) == FLOWS
    assert lists(load(write("A,lost\nB,2\n"), columns=["x", "y"], skip=0))["x"] == ["A", "B"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"columns": ["a", "b", "c"]}, "2 cells in a row, and 'columns' has 3 names"),
        ({"columns": ["a"]}, "2 cells in a row, and 'columns' has 1 name"),
        ({"columns": ["a", "a"]}, "listed twice"),
        ({"skip": 3}, "nothing below its first 3 lines"),
        ({"skip": -1}, "a whole number of lines"),
        ({"skip": 1.5}, "a whole number of lines"),
        ({"skip": 1, "format": "dssat"}, "names its own columns"),
    ],
)
def test_keys_that_do_not_fit_the_file_are_refused(write, source, message):
    with pytest.raises(InputError, match=message):
        load(write(BODY), **source)


def test_skip_leaves_out_a_table_above_and_keeps_the_numbers_of_lines(write):
    path = write('id,lat\n"7,42\n8,43\ndate,flow\n' + BODY)
    assert lists(load(path, skip=3)) == FLOWS
    with pytest.raises(InputError, match=r"t\.txt:8: the row has 3 cells"):
        load(write(f"id,lat\n7,42\n8,43\ndate,flow\n{BODY}2001-03-16,4,5\n"), skip=3)


def test_a_streamed_file_takes_columns_and_skip(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "HELD_BYTES", 1000)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1600)
    rows = "".join(f"{day} {day}.5\n" for day in range(900))
    (tmp_path / "t.txt").write_text("a title\n" * 300 + rows)
    table = load(tmp_path / "t.txt", columns=["day", "y"], skip=300)
    assert table["y"].tolist() == [day + 0.5 for day in range(900)]


def test_a_sheet_takes_columns_and_skip(tmp_path):
    path = write_sheet(tmp_path, ";Station:;Ames\n;1;1.5\n;2;2.5\n")
    assert follow_advice(path, columns=["day", "y"]) == {"day": [1, 2], "y": [1.5, 2.5]}
    with pytest.raises(InputError, match="2 cells in a row, and 'columns' has 1 name"):
        load(path, columns=["day"], skip=1)
    path = write_sheet(tmp_path, "id;lat\n7;42\nday;y\n1;1.5\n")
    assert lists(load(path, skip=2)) == {"day": [1], "y": [1.5]}


def test_a_case_takes_columns_and_skip(workspace):
    (workspace.folder / "out.txt").write_text("run 7\n1 2.0\n2 3.0\n")
    simulated = {"path": "out.txt", "columns": ["day", "y"], "skip": 1}
    workspace.define("day,y\n1,2\n2,3\n", keys=["day"], simulated=simulated)
    assert workspace.check(None).passed


LEGENDS = [
    "T = temperature (0.1 C, at 1.5 m, shaded)\nN = cloud (1, 2, 3 or 4)\n",
    "flow: the mean, in m3/s\ndate: the day, local\n",
    "code,meaning\nB,ice\nE,estimated\n",
    "Station,Ames\n",
    "SOURCE: A WEATHER SERVICE\n\n" + "".join(f"V{n} = one, two, three\n" for n in range(400)),
]


@pytest.mark.parametrize("legend", LEGENDS, ids=range(len(LEGENDS)))
@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_legend_is_not_the_header(write, legend, gap):
    assert lists(load(write(f"{legend}{gap}date,flow\n{BODY}"))) == FLOWS


@pytest.mark.parametrize("legend", [LEGENDS[0], LEGENDS[1], "# T = warmth, in C\n"], ids=range(3))
@pytest.mark.parametrize("gap", ["", "\n", "#\n"])
def test_a_header_may_be_a_comment_below_a_legend(write, legend, gap):
    assert lists(load(write(f"{legend}\n# date,flow\n{gap}{BODY}"))) == FLOWS


FOOTERS = [
    'DISCLAIMER\n"NOTICE: These data come as they are, with no warranty."\n',
    "These data come as they are, with no warranty, and may be revised\n",
    "Copyright 2020\nhttps://example.org/terms\n",
    "Retrieved by the office on March 3, 2020\n",
    "Legend\nB = ice\nE = estimated\n",
    "Source: field book 7\n",
    "Weighed by hand, dried, and weighed again\n" * 300,
]


@pytest.mark.parametrize("footer", FOOTERS, ids=range(len(FOOTERS)))
@pytest.mark.parametrize("delimiter", [",", ";", "\t", "   "])
def test_notes_of_any_length_may_follow_the_table(write, footer, delimiter):
    assert lists(load(write(f"date,flow\n{BODY}\n".replace(",", delimiter) + footer))) == FLOWS
    sites = load(write(f"{SITES}\n".replace(",", delimiter) + footer))
    assert sites["site"].tolist() == ["Ames", "Boone"]


def test_a_disclaimer_may_follow_the_table_of_a_sheet(tmp_path):
    notes = "\nDISCLAIMER\n" + "These data come with no warranty\n" * 5
    path = write_sheet(tmp_path, f"day;n;y\n1;7;1.5\n2;8;2.5\n{notes}")
    assert lists(load(path)) == {"day": [1, 2], "n": [7, 8], "y": [1.5, 2.5]}


@pytest.mark.parametrize("last", ["Cedar,,", "Cedar,lost,lost", "Cedar Falls,NA,NA", "Total,3,4"])
def test_a_row_below_a_gap_is_no_note(write, last):
    assert len(load(write(f"{SITES}\n{last}\n"))["site"]) == 3


@pytest.mark.parametrize(
    "content",
    [
        f"{SITES}\nCedar,3\n",
        f"{SITES}Ced",
        f"{SITES}\nCedar 3 3.5\n",
        f"date,flow\n{BODY}\n2001-03-16\n",
        f"date,flow\n{BODY}\nDISCLAIMER\n2001-03-16,4.5\n",
        "site y\nA 1\nB 2\n\nLong Ashton north field 3.5\n",
        "day y\n1 1\n2 2\n3 3\n\nMean of all 2\n",
    ],
)
def test_a_broken_last_row_is_no_note(write, content):
    with pytest.raises(InputError, match=r"t\.txt:[0-9]: the "):
        load(write(content))


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("day,Ames,,Boone,\n,flow,stage,flow,stage\n", None),
        (",Ames,,Boone,\nday,flow,stage,flow,stage\n", None),
        ("day,Ames,Ames,Boone,Boone\nday,flow,stage,flow,stage\n", None),
        (",Ames,Ames,Boone,Boone\n,flow,stage,flow,stage\nday,,,,\n", None),
        ("Title\nday,Ames,,Boone,\n,flow,stage,flow,stage\n,m3/s,m,m3/s,m\n", None),
        (",Basin:,30,36,39\nday,n,mean,mean,mean\n", ["day", "n", "30", "36", "39"]),
        (",Ames,,Boone,\nday,a,b,c,d\n", ["day", "a", "b", "c", "d"]),
        ("day,a,b,T,\n,,,min,max\n", ["day", "a", "b", "T min", "T max"]),
    ],
)
def test_rows_of_a_header_are_joined_where_one_leaves_columns_alike(write, header, names):
    table = lists(load(write(header + "1,2,3,4,5\n2,3,4,5,6\n")))
    assert list(table) == (names or ["day", "Ames flow", "Ames stage", "Boone flow", "Boone stage"])
    assert list(table.values()) == [[first, first + 1] for first in range(1, 6)]


def test_the_clock_of_raven_joins_its_date(write):
    table = load(write("time [d],date,hour,Q\n0,2002-10-01,00:00:00,1\n.5,2002-10-01,12:00:00,2\n"))
    assert table["datetime"].tolist() == [datetime(2002, 10, 1), datetime(2002, 10, 1, 12)]


@pytest.mark.parametrize(
    ("units", "expected"),
    [
        ("                 ha    m^3/s      kgN", {"area": "ha", "flow": "m^3/s", "no3": "kgN"}),
        ("                 ha              kgha", {"area": "ha", "no3": "kgha"}),
        ("               ----    deg C     kg N", {"flow": "deg C", "no3": "kg N"}),
        ("ha m3/s", {}),
    ],
)
def test_each_unit_belongs_to_the_name_above_it(write, units, expected):
    rows = "  1  c1       15.00    2.100    1.000\n  2  c1       15.00    5.100    1.000\n"
    table = open_table(write(f"A title\nday  name      area     flow      no3\n{units}\n{rows}"))
    assert (table.units, table.column("flow").tolist()) == (expected, [2.1, 5.1])


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (" day  FLOWcmsSEDIMENTt    NO3kg", ["day", "FLOWcms", "SEDIMENTt", "NO3kg"]),
        (" day  FLOWcmsSEDIMENTt  TOT Nkg", ["day", "FLOWcms", "SEDIMENTt", "TOT Nkg"]),
        (" day    WC 1     WC 2     WC 3", ["day", "WC 1", "WC 2", "WC 3"]),
    ],
)
def test_names_and_numbers_may_touch(write, header, names):
    rows = (
        "   1    1.500    2.500    3.500\n" * 13
        + "   2    1.500-1000.500    3.500\n   3    1.50010000.500    3.500\n"
    )
    table = lists(load(write(f"{header}\n{rows}")))
    assert (list(table), table[names[2]][-3:]) == (names, [2.5, -1000.5, 10000.5])


def test_a_remark_beyond_the_last_name_and_a_closing_word_are_no_cells(write):
    table = load(write("year   rain\n2016   60.5\n2017   81.9  Provisional\n2018   66.3\nend\n"))
    assert lists(table) == {"year": [2016, 2017, 2018], "rain": [60.5, 81.9, 66.3]}


def test_a_header_may_come_again_with_its_title_and_units(write):
    run = "\n  Run:  {}\n  day   rain\n          mm\n    1    0.5\n    2    1.5\n"
    assert load(write(run.format(1) + run.format(2)))["rain"].tolist() == [0.5, 1.5] * 2


def test_spaces_and_tabs_may_both_part_the_cells(write):
    table = load(write("Year Mnth Day\tflow\n2001 03 13\t1.5\n2001 03 14\t2.5\n2001 03 15\t3.5\n"))
    assert lists(table).items() >= FLOWS.items()


@pytest.mark.parametrize("title", ["Wheat trial, north field", "Station: Ames", "Run 7\n"])
@pytest.mark.parametrize("delimiter", [",", "\t", "    "])
def test_names_that_could_be_units_are_names_below_a_title(write, title, delimiter):
    table = "day,count,min\n1,2,3\n2,3,4\n".replace(",", delimiter)
    assert lists(load(write(f"{title}\n{table}"))) == {
        "day": [1, 2],
        "count": [2, 3],
        "min": [3, 4],
    }


def test_a_wordy_row_below_a_gap_is_kept(write):
    text = "site      n  note\nAmes      1  dry\n\nNew York  2  far too wet to be weighed at all\n"
    assert load(write(text))["n"].tolist() == [1, 2]


@pytest.mark.parametrize(
    "title",
    [
        " demo      SWAT+ 2024-08-27",
        "Model run 12",
        "These  data  are  provisional.    They  may  change.",
        "Output of the third run of my model",
    ],
)
@pytest.mark.parametrize("year", ["year", "yyyy"])
def test_names_that_could_be_units_are_not_those_of_a_title(write, title, year):
    path = write(f"{title}\n{year} crop yield\n1975 corn 7.5\n1976 soy 2.5\n")
    expected = {year: [1975, 1976], "crop": ["corn", "soy"], "yield": [7.5, 2.5]}
    assert lists(load(path)) == expected


@pytest.mark.parametrize("units", ["UTC,degrees_north", "ISO,NTU"])
def test_units_that_are_not_known_are_not_taken_for_the_names(write, units):
    assert lists(load(write(f"date,flow\n{units}\n{BODY}"))) == FLOWS


def test_one_record_of_facts_above_a_narrower_table_is_skipped(write):
    facts = "latitude,longitude,elevation,timezone\n52.5,13.4,38.0,GMT\n"
    assert lists(load(write(f"{facts}\ndate,flow\n{BODY}"))) == FLOWS
    with pytest.raises(InputError, match="the row has 2 cells"):
        load(write(f"{facts}52.6,13.5,39.0,GMT\n\ndate,flow\n{BODY * 3}"))


def test_pandas_name_for_an_index_of_labels_is_no_row(write):
    table = load(write(",yield,yield\n,mean,std\nsite,,\nA,1.5,0.25\nB,2.5,0.5\n"))
    assert lists(table) == {"site": ["A", "B"], "yield mean": [1.5, 2.5], "yield std": [0.25, 0.5]}


def test_excels_line_for_the_delimiter_is_no_row_under_columns(write):
    path = write("sep=;\n" + BODY.replace(",", ";"))
    assert lists(load(path, columns=["date", "flow"])) == FLOWS


@pytest.mark.parametrize(
    "code", ["-3.4e38", "-3.402823e+38", "9.97e36", "-1.797693e308", "-2147483648", "65535"]
)
def test_a_rounded_fill_value_or_an_integers_limit_is_refused_with_advice_that_works(write, code):
    path = write(f"day,flow\n1,2.5\n2,{code}\n3,3.5\n")
    with pytest.raises(InputError, match="looks like a code") as refusal:
        load(path)
    advised = re.search(r"missing: \[(.*?)\]", str(refusal.value))[1]
    assert lists(load(path, missing=[advised]))["flow"] == [2.5, None, 3.5]


def test_a_known_unit_counts_among_unknown_ones(write):
    path = write("time,latitude,temp\nUTC,degrees_north,degree_C\n" + BODY.replace(",", ",42.5,"))
    assert open_table(path).units == {"temp": "degree_C"}


def test_a_list_of_facts_above_narrower_rows_is_no_header(write):
    facts = "file,format,csv\nstation,id,39001\nstation,name,Thames\ndata,units,m3/s\n"
    facts += "data,first,2001-03-13\ndata,last,2001-03-15\n"
    table = follow_advice(write(facts + BODY * 3), columns=["date", "flow"])
    assert table["flow"] == FLOWS["flow"] * 3


@pytest.mark.parametrize("names", ["site year yield", "day flow stage", "Plot_ID lai yield"])
@pytest.mark.parametrize("gap", [" ", ","])
def test_a_title_with_a_word_for_each_column_is_no_header(tmp_path, names, gap):
    first = "A" if names.startswith("site") else "1"
    text = f"Maize trial results\n{names}\n{first} 2 3.5\n{first} 3 4.5\n"
    (tmp_path / "t.txt").write_text(text.replace(" ", gap))
    table = load(tmp_path / "t.txt")
    assert list(table) == names.split()
    assert table[names.split()[2]].tolist() == [3.5, 4.5]


def test_units_that_could_name_a_key_are_still_units(tmp_path):
    (tmp_path / "t.txt").write_text("Age height\nyear cm\n1 3.5\n2 4.5\n")
    assert open_table(tmp_path / "t.txt").units == {"Age": "year", "height": "cm"}


def test_a_year_below_the_headings_of_groups_is_no_unit(tmp_path):
    (tmp_path / "t.csv").write_text("Details,,Values\nsite,year,yield\nA,2001,3.5\nB,2002,4.5\n")
    assert list(load(tmp_path / "t.csv")) == ["site", "year", "yield"]
