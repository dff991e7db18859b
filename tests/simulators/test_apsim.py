import sqlite3
from contextlib import closing

import numpy as np
import pytest

from pytest_msd import InputError, load
from tests.support import open_table

TOP = "ApsimVersion = 7.10 r4171\nTitle = Wheat (dry)\n"
OUTPUT = f"""{TOP}\
        Date   yield   stage     sw(1)
(dd/mm/yyyy) (kg/ha)      () (mm (top))
  03/04/2012  1449.8  sowing         ?
  04/04/2012       *              0.25

  05/04/2012 7 "end crop" 0.5 ! typed
"""


def test_classic_output_has_dates_units_and_its_title(read, write):
    table = read("wheat.out", OUTPUT)
    assert table["date"] == table["Date"] == ["2012-04-03", "2012-04-04", "2012-04-05"]
    assert (table["yield"], table["sw(1)"]) == ([1449.8, None, 7], [None, 0.25, 0.5])
    assert (table["stage"], table["Title"]) == (["sowing", "", "end crop"], ["Wheat (dry)"] * 3)
    assert open_table(write("wheat.out", OUTPUT)).units == {"yield": "kg/ha", "sw(1)": "mm (top)"}


@pytest.mark.parametrize(
    "table",
    [
        "Date y\n(mm/dd/yyyy) ()\n03/04/2012 1",
        "today y\n(d/m/yyyy) ()\n4/3/2012 1",
        "Date y\n(dd/mmm/yyyy) ()\n04/Mar/2012 1",
        "dd_mmm_yyyy y\n() ()\n04_Mar_2012 1",
        "Date y\n() ()\n2012-03-04 1",
        "year day y\n() () ()\n2012 64 1",
        "year month day\n() () ()\n2012 3 64",
        "year month day\n() () ()\n2012 3 4",
        "Date,y\n(dd/mm/yyyy),(mm)\n04/03/2012,1",
    ],
)
def test_every_form_of_date_gives_a_date(read, table):
    assert read("wheat.out", TOP + table)["date"] == ["2012-03-04"]


def test_observations_need_no_version_line(write):
    table = open_table(write("obs.txt", "Date yield\n(dd/mm/yyyy) (kg/ha)\n03/04/2012 ?\n"))
    assert table.format == "apsim"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OUTPUT + "  06/04/2012  14", r"out:9: the row has 2 values under 4 names.*cut short"),
        (OUTPUT + "06/04/2012 1 end crop 2\n", r"out:9: the row has 5 values under 4 names"),
        (OUTPUT + "31/04/2012 1 end 2\n", r"out:9: column 'Date': '31/04/2012' is not a date"),
        (TOP + "Date y\n()\n1 2\n", r"out:4: the row has 1 value under 2 names"),
        (TOP, "the run reported nothing"),
    ],
)
def test_broken_classic_output_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read("wheat.out", text)


@pytest.fixture
def database(tmp_path):
    def database(more=""):
        with closing(sqlite3.connect(tmp_path / "wheat.db")) as connection:
            connection.executescript(f"""
                PRAGMA synchronous = OFF;
                CREATE TABLE _Simulations (ID integer, Name text);
                INSERT INTO _Simulations VALUES (1, 'Dry'), (2, 'Wet');
                CREATE TABLE _Checkpoints (ID integer, Name text);
                INSERT INTO _Checkpoints VALUES (1, 'Current'), (2, 'Last release');
                CREATE TABLE _Units (TableName text, ColumnHeading text, Units text);
                INSERT INTO _Units VALUES ('Report', 'Wt', '(g/m^2)'), ('Other', 'Wt', 't/ha');
                CREATE TABLE Report (CheckpointID, SimulationID, [Clock.Today] date, Wt real);
                INSERT INTO Report VALUES (1, 2, '2018-01-01 12:00:00', 1.5),
                    (2, 2, '2018-01-01 12:00:00', 99), (1, 1, '2018-01-02 12:00:00', NULL),
                    (1, 3, '2018-01-03 12:00:00', 3);
                {more}
            """)
        return tmp_path / "wheat.db"

    return database


def test_a_database_gives_the_current_rows_with_their_names_and_days(database):
    path = database()
    table = load(path)
    assert table["SimulationName"].tolist() == ["Wet", "Dry", ""]
    np.testing.assert_equal(table["Wt"], [1.5, np.nan, 3])
    assert list(map(str, table["date"])) == ["2018-01-01", "2018-01-02", "2018-01-03"]
    assert table["Clock.Today"][0] == np.datetime64("2018-01-01T12")
    assert open_table(path).units == {"Wt": "g/m^2"}


def test_one_of_several_reports_must_be_chosen(database):
    path = database("CREATE TABLE [Observed data] (Wt); INSERT INTO [Observed data] VALUES (4);")
    with pytest.raises(InputError, match=r"several tables: Report, Observed data\. Choose"):
        load(path)
    assert load(path, table="observed data")["Wt"].tolist() == [4]


def test_a_run_that_reported_nothing_is_refused(database):
    with pytest.raises(InputError, match="no table with data"):
        load(database("DROP TABLE Report;"))
