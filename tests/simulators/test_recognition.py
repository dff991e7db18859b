import gzip
import sqlite3
from contextlib import closing, suppress

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from pytest_msd import InputError
from tests.support import File, ReadOptions, open_table, recognise_format

SAMPLES = {
    "dssat": "*EXP. DATA (T)\n@TRNO   DATE  ADAT TNAM.... CWAD\n     1 89261 89100 a b       747\n"
    "*RUN   1\n TREATMENT  1\n@YEAR DOY  CWAD\n 1989 261   700\n",
    "apsim": "Title = a\n Date year day y\n (dd/mm/yyyy) () () (mm)\n 03/04/2012 2012 94 1.5\n",
    "stics": "ian;mo;jo;jul;lai(n)\n2006;3;29;88;1.09\n2006;4;26;116;-999.99\n",
    "usgs": "# 1 00060 Q,feet\ndatetime\ttz_cd\t1_00060\n20d\t6s\t14n\n2012-09-01 00:15\tEST\t1\n",
    "raven": ":ObservationData HYDROGRAPH 1\n2012-01-01 0:00:00 1.0 2\n1.5\n2\n:EndData\n",
    "swat": "       RCH      GIS   MON FLOW_OUTcms\nREACH    1        0  1995  0.4806E-01\n",
    "swatplus": " demo SWAT+ Rev 61\n jday mon day yr flo\n 1 1 1 2013 0.2E+01\n",
    "fluxnet": "TIMESTAMP_START,TIMESTAMP_END,FC\n201101010000,201101010030,-9999\n",
}


@pytest.mark.parametrize("format", SAMPLES)
def test_a_format_is_known_under_any_name_and_encoding(write, tmp_path, format):
    (tmp_path / "data.gz").write_bytes(gzip.compress(SAMPLES[format].encode()))
    windows = write("data.csv", SAMPLES[format].replace("\n", "\r\n"), "utf-16")
    for path in (write("data", SAMPLES[format]), windows, tmp_path / "data.gz"):
        table = open_table(path)
        assert (table.format, table.column("date").dtype.kind) == (format, "M")


@pytest.mark.parametrize(
    "text",
    [
        "TIMESTAMP,TA_F\n2012-01-01 00:30,1.5\n",
        "TIMESTAMP,level\n2000,1.5\n2001,1.5\n",
        "@year,@site\n2012,a\n",
        "*note\nsite,mail\na,me@example.org\n",
        "site,rain\n(),(mm)\na,1\n",
        "depth rain\n(cm) (mm)\n1 2\n",
        "Title = trial\nday,rain\n(d),(mm)\n1,2\n",
        "timeout,retry\n5s,10s\n",
        "year,TIMESTAMP,TA_F\n2012,1325376000,1.5\n",
        "ian;mo;joy\n1;2;3\n",
        "# From USGS 02177000\nday\tflow\n1\t2\n",
    ],
)
def test_a_plain_table_is_not_taken_for_one_of_them(write, text):
    file = File(write("data.txt", text), "data.txt", ReadOptions())
    assert recognise_format(file) == "csv"


def test_another_program_s_database_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.executescript("CREATE TABLE t (a); INSERT INTO t VALUES ('\n@TRNO x');")
    assert open_table(tmp_path / "a.db").format == "sqlite"


@pytest.mark.parametrize("format", [*SAMPLES, "apsimx"])
def test_naming_the_wrong_format_is_refused(write, format):
    with pytest.raises(InputError, match=r"data.csv (has no|does not|cannot be read)"):
        open_table(write("data.csv", "a,b\n1,2\n"), ReadOptions(format=format))


PIECES = [*'\n\t ;,!@*$#()"=.-0é', "", "-99", "1e400", "2012-01-01", "inf", "DATE", "99999999"]
EDITS = st.lists(st.tuples(st.integers(0, 140), st.integers(0, 9), st.sampled_from(PIECES)))


@pytest.mark.parametrize("format", SAMPLES)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(edits=EDITS.map(lambda edits: edits[:4]))
@example(edits=[(24, 9, "\t")])
@example(edits=[(33, 4, ";")])
def test_a_damaged_file_gives_whole_columns_or_a_message(write, format, edits):
    text, sizes = SAMPLES[format], set()
    for at, removed, piece in edits:
        text = text[:at] + piece + text[at + removed :]
    with suppress(InputError):
        table = open_table(write("data", text), ReadOptions(format=format))
        for name in table.names:
            with suppress(InputError):
                sizes.add(len(table.column(name)))
            with suppress(InputError):
                sizes.add(len(table.read(numbers=[name]).numbers[name]))
            with suppress(InputError):
                sizes.add(len(table.read([name]).labels[name].codes))
    assert len(sizes) <= 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("mod_sa.sti", "ian;mo;jo;y\n" + "2006;3;9;1.125\n" * 3 + "2006;3;10;5.675"),
        ("a.out", "ApsimVersion = 7\nday     y\n ()  (mm)\n" + "  1 1.125\n" * 3 + "  2 5.675"),
    ],
)
def test_output_that_stops_inside_its_last_number_is_refused(read, name, text):
    assert read(name, text)["y"] == [1.125] * 3 + [5.675]
    with pytest.raises(InputError, match=f"{name}:[57]: the file is cut short"):
        read(name, text[:-2])


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("*SUMMARY\n\n@   RUNNO   TRNO    HWAM\n        1      1    7400\n", "HWAM"),
        (
            "Title = Wheat\n        Date   yield\n(dd/mm/yyyy) (kg/ha)\n  31/07/2012    7400\n",
            "yield",
        ),
    ],
)
def test_aligned_output_may_have_no_break_spaces(read, text, column):
    columns = read("pasted.out", text.replace(" ", "\xa0"))
    assert columns == read("pasted.out", text)
    assert columns[column] == [7400]
