import gzip
from datetime import date

import numpy as np
import pytest

from pytest_msd import InputError, compare, load
from tests.readers.listing import lists
from tests.support import delimited, open_table

CLEAN = "site,date,yield\nZürich,2012-05-03,1412.5\nNA,2012-05-14,\nAmes,2013-07-30,-2.25\n"
SEMICOLONS = CLEAN.replace(",", ";")
EXPECTED = {
    "site": ["Zürich", "NA", "Ames"],
    "date": [date(2012, 5, 3), date(2012, 5, 14), date(2013, 7, 30)],
    "yield": [1412.5, None, -2.25],
}
HEADER, BODY = CLEAN.split("\n", 1)
SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "ctrl-z": CLEAN + "\x1a",
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1412", "1.412"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1412", "1\u00a0412"),
    "thousands commas": CLEAN.replace("1412.5", '"1,412.5"'),
    "quoted decimal commas": CLEAN.replace("1412.5", '"1412,5"').replace("-2.25", '"-2,25"'),
    "typographic minus": CLEAN.replace("-2.25", "\u22122.25"),
    "full-width digits": CLEAN.replace("1412", "\uff11\uff14\uff11\uff12"),
    "accents apart": CLEAN.replace("ü", "u\u0308"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "spaces after commas": CLEAN.replace(",", ", ").replace("Ames", '"Ames"'),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "title": "Wheat trial, north field, 2012\n" + CLEAN,
    "long preamble": "".join(f"Note {n} on how it was done\n" for n in range(15)) + CLEAN,
    "padded title": "Wheat trial,,\n,,\n" + CLEAN,
    "metadata": "Station:,Ames\nLatitude:,42.0\n\n" + CLEAN,
    "comments": '# a, b, c\n# the 5" pipe\n\n' + CLEAN.replace("Ames", "# note\nAmes"),
    "header as a comment": "# " + CLEAN,
    "header above comments": f"# {HEADER}\n#\n# Weighed by hand\n{BODY}",
    "group names above": "Where,,What\n" + CLEAN,
    "units": f"{HEADER}\n,,kg/ha\n{BODY}",
    "units in brackets": f"{HEADER}\n(-),(yyyy-mm-dd),(stones)\n{BODY}",
    "dashes for units": f"{HEADER}\n,,-\n{BODY}",
    "empty rows": CLEAN.replace("Ames", "\n,,\n  \nAmes") + ",,\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "empty columns under no name": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "last tab trimmed": CLEAN.replace(",\n", "\n").replace(",", "\t"),
    "footnotes": CLEAN + "\nSource: field book 7,,\nWeighed by hand\n",
    "header repeated": CLEAN.replace("Ames", f"{HEADER}\nAmes"),
    "joined files": f"\ufeff{HEADER}\n" + BODY.replace("Ames", f"\ufeff{HEADER}\nAmes"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "aligned": CLEAN.replace(",\n", ",NA\n").replace(",", "   "),
    "aligned by tabs and spaces": CLEAN.replace(",\n", ",.\n")
    .replace(",", " \t ")
    .replace(" \t ", "\t\t", 3),
    "aligned with a blank": (
        "site    date         yield\n------  ----------  ------\nZürich  2012-05-03  1412.5\n"
        "NA      2012-05-14\nAmes    2013-07-30   -2.25\n"
    ),
    **{
        f"missing as {code}": CLEAN.replace(",\n", f",{code}\n") for code in ("NA", "n/a", ".", "-")
    },
}


@pytest.fixture(params=["split in Python", "parsed by pyarrow"])
def write(request, tmp_path, monkeypatch):
    if "pyarrow" in request.param:
        monkeypatch.setattr(delimited, "SMALL_BYTES", 0)
    monkeypatch.chdir(tmp_path)

    def written(content):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return "t.csv"

    return written


@pytest.mark.parametrize("way", SAVED)
def test_a_file_saved_another_way_gives_the_same_values(write, way):
    assert lists(load(write(SAVED[way]))) == EXPECTED


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("y\n1,5\n2,25\n", {"y": [1.5, 2.25]}),
        ("dry weight\n1.5\n2\n", {"dry weight": [1.5, 2]}),
        ("site\nNew York\nDes Moines\n", {"site": ["New York", "Des Moines"]}),
        ("site,crop\nA,wheat\nB,rye\n", {"site": ["A", "B"], "crop": ["wheat", "rye"]}),
        ("site,y\n", {"site": [], "y": []}),
        ("site,y\nA,NA\nB,2\n", {"site": ["A", "B"], "y": [None, 2]}),
        ("site,y\nA,lost\nB,2\nC,3\n", {"site": ["A", "B", "C"], "y": ["lost", "2", "3"]}),
        ("day,y\n1,lost\n2,2\n3,3\n", {"day": [1, 2, 3], "y": ["lost", "2", "3"]}),
        ("site,y\nA,t\nB,2\nC,3\n", {"site": ["A", "B", "C"], "y": ["t", "2", "3"]}),
        ("site,y\nA,(1.2)\nB,2\nC,3\n", {"site": ["A", "B", "C"], "y": ["(1.2)", "2", "3"]}),
        ("site,y,z\n,1,mm\nA,2,3\n", {"site": ["A"], "y": [2], "z": [3]}),
        ("Yields\nsite,2010,2013\nA,1.5,2\n", {"site": ["A"], "2010": [1.5], "2013": [2]}),
        (
            "   day    y\n0    7  1.5\n1    8  2.5\n",
            {"column 1": [0, 1], "day": [7, 8], "y": [1.5, 2.5]},
        ),
        ("site,2012,2013\nA,1.5,2\n", {"site": ["A"], "2012": [1.5], "2013": [2]}),
        ("day,0.1,0.5\n1,3,4\n2,5,6\n", {"day": [1, 2], "0.1": [3, 5], "0.5": [4, 6]}),
        ('"",y\n"1",2.5\n"2",3\n', {"column 1": [1, 2], "y": [2.5, 3]}),
        ("plot,y\n#1,2\n#N/A,3\n", {"plot": ["#1", "#N/A"], "y": [2, 3]}),
        (
            'y,note\n1,"wet,\nlodged"\n2,5" deep\n',
            {"y": [1, 2], "note": ["wet,\nlodged", '5" deep']},
        ),
        ("y,note\n1,a;b\n2,c;d\n", {"y": [1, 2], "note": ["a;b", "c;d"]}),
        ("# day y\n1 2.5\n2 3.5\n", {"day": [1, 2], "y": [2.5, 3.5]}),
        (
            "site name   dry weight\nNew York           1.5\nAmes               2.5\n",
            {"site name": ["New York", "Ames"], "dry weight": [1.5, 2.5]},
        ),
        (
            "a  b  c\n1  2  3\n4     6\n7  8  9\n",
            {"a": [1, 4, 7], "b": [2, None, 8], "c": [3, 6, 9]},
        ),
        (
            "Station,Ames\nLatitude,42\n\ndate,y\n2012-01-01,1\n2012-01-02,2\n2012-01-03,3\n",
            {"date": [date(2012, 1, day) for day in (1, 2, 3)], "y": [1, 2, 3]},
        ),
        ("a,b\n1,8\x1d\n", {"a": [1], "b": [8]}),
        ("y,note\n1,wet\n2\n", {"y": [1, 2], "note": ["wet", ""]}),
        ('"a" "y"\n"1" "A" 2.5\n"2" "B" 3\n', {"column 1": [1, 2], "a": ["A", "B"], "y": [2.5, 3]}),
        ("y,y\n1,2\n", {"y": [1], "y (2)": [2]}),
        ("y,\u0663\n1,2\n", {"y": [1], "\u0663": [2]}),
    ],
)
def test_unusual_tables_keep_every_row(write, content, expected):
    assert lists(load(write(content))) == expected


def test_an_aligned_table_may_have_no_names_in_common_with_its_title(write):
    content = "Output of run 7, version 2.1\n\n day  y\n   1  1.5D+00\n   2  0.1-100\n"
    assert lists(load(write(content))) == {"day": [1, 2], "y": [1.5, 1e-101]}


def test_integers_may_turn_into_decimals_late(write):
    rows = "".join(f"{row};{row % 7}\n" for row in range(30_000))
    values = load(write(f"day;y\n{rows}30000;2,5\n"))["y"]
    assert np.array_equal(values, [*(np.arange(30_000) % 7), 2.5])


@pytest.mark.parametrize("content", ["a;y\nA;1.234\nB;0.987\n", "a;y\n1.5;1.234\n2;0.987\n"])
def test_a_point_among_semicolons_is_settled_by_the_other_cells(write, content):
    assert load(write(content))["y"].tolist() == [1.234, 0.987]


def test_a_point_is_decimal_in_the_padded_cells_of_a_program(write):
    assert load(write("day;y\n1;   12.500\n2;  113.250\n"))["y"].tolist() == [12.5, 113.25]


def test_a_column_that_load_leaves_as_text_tells_compare_where_its_fault_is(write):
    columns = load(write("plot,y\n1,6.5\n2,\n3,about 7\n4,8\n"))
    assert columns["y"].tolist() == ["6.5", "", "about 7", "8"]
    with pytest.raises(InputError, match=r"^t.csv:4: column 'y': 'about 7' is not a number"):
        compare(simulated=columns["plot"], measured=columns["y"])


def test_units_come_from_their_row_and_from_names(write):
    table = open_table(write("site,y,rain[mm],lai (m2/m2),masec(n)\n,t/ha,,,\nA,1,2,3,4\n"))
    assert table.units == {"y": "t/ha", "rain[mm]": "mm", "lai (m2/m2)": "m2/m2"}


def test_a_loggers_two_rows_of_units_are_not_data(write):
    content = '"TOA5","site","CR1000"\n"TIMESTAMP","RECORD","T"\n"TS","RN","Deg C"\n"","","Avg"\n'
    rows = "".join(f'"2012-01-01 0{hour}:00:00",{hour},1.5\n' for hour in range(6))
    table = open_table(write(content + rows))
    assert (table.read().size, table.units["T"]) == (6, "Deg C")


def test_a_place_is_the_line_in_the_file(write):
    table = open_table(write('Title\n\ny,note\n1,"two\nlines"\n\n# remark\n2,b\n'))
    assert [table.place(0), table.place(1)] == ["t.csv:4", "t.csv:8"]


def test_a_bad_cell_stops_only_the_column_that_has_it(write):
    table = open_table(write('site,y,z\nA,1,2\n\nB,"7,4 t",3\n'))
    assert table.read(["site"], ["z"]).numbers["z"].tolist() == [2, 3]
    with pytest.raises(InputError, match=r"^t.csv:4: column 'y': '7,4 t' is not a number\. Corr"):
        table.read(numbers=["y"])


def test_a_repeated_name_must_be_settled_before_it_is_used(write):
    with pytest.raises(InputError, match="more than one column called 'y'"):
        open_table(write("y,y\n1,2\n")).read(numbers=["y"])
    assert lists(load("t.csv", rename={"y (2)": "z"})) == {"y": [1], "z": [2]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3,4,5\n6,7\n", "t.csv:3: the row has 3 cells and the header has 2"),
        ("a,b\nx,2,5\ny,4,5\n", "t.csv:2: the row has 3 cells .* decimal"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", "t.csv:3: the row has 2 cells"),
        ("a,b,c\n1,2,3\n4,6\n7,8,9\n", "t.csv:3: the row has 2 cells .* Keep the delimiters"),
        ("a,b\nA,2\nB;3\nC,4\n", "t.csv:3: the row has 1 cell "),
        ("a,b\nA,2\nNorth field 7\nC,4\n", "t.csv:3: the row has 1 cell "),
        ("a;b\nA;2\nNorth field, east,2.5\nC;4\n", "t.csv:3: the row has 1 cell "),
        ("a;b\nA;987\nB;1.234\n", "t.csv:3: column 'b': '1.234' may have .* Set 'decimal'"),
        ("day      y\n" + "  1  2.125\n" * 10 + "  2  2.1", "t.csv:12: the file ends inside"),
        ("a,b,c\n1,2,3\n4,5", "t.csv:3: the file ends after 2 .* truncated"),
        ('a,b\n1,"x\n2,y\n3,z\n', "t.csv:2: a quote opens"),
        ('a,b\n1,x\n2,"y\n', "t.csv:3: a quote opens"),
        ('a,b\n1,"\n2,y\n3,"\n4,z\n', "t.csv:2: a quote opens"),
        ("a,b\n1,2\n\0\0\0\0", "t.csv:3: the line holds binary data"),
        ("1,2.5\n2,3.5\n", "no header"),
        ("A,2012-01-01,2.5\nB,2012-01-02,3.5\n", "no header"),
        ("day y\n1 2.5\n2 ******\n", r"t.csv:3: column 'y': '\*+' is a number too wide"),
        ("\n  \n", "is empty"),
        ("# only a comment\n", "no header"),
    ],
)
def test_a_broken_table_says_where(write, content, message):
    with pytest.raises(InputError, match=message):
        load(write(content))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["Ames", "São Paulo", "µg °C", "Århus", "É", "€ ±5‰", "“œ”"])
@pytest.mark.parametrize("row", [0, 199])
def test_one_accent_anywhere_is_read_in_each_usual_encoding(write, encoding, label, row):
    labels = ["plot"] * 200
    labels[row] = label
    content = "site,y\n" + "".join(f"{site},1.5\n" for site in labels)
    assert load(write(content.encode(encoding)))["site"].tolist() == labels


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["°C", "€", "µg", "‰", "*é", "§", "Étage"])
def test_the_first_letter_of_a_file_does_not_decide_its_encoding(write, encoding, name):
    assert list(load(write(f"{name},y\n1,2\n".encode(encoding)))) == [name, "y"]
