import numpy as np
import pytest

from pytest_msd import InputError
from tests.support import open_table, parsing


def site(number, series, rows):
    return (
        f"# Data provided for site {number}\n#    TS_ID  Parameter Statistic  Description\n"
        f"#    {series}    00060     00003      Discharge, cubic feet per second (Mean)\n"
        f"agency_cd\tsite_no\tdatetime\t{series}_00060_00003\t{series}_00060_00003_cd\n"
        "5s\t15s\t20d\t14n\t10s\n" + "".join(f"USGS\t{number}\t{row}\n" for row in rows)
    )


INSTANTS = "site_no\tdatetime\ttz_cd\t7_00065\n15s\t20d\t6s\t14n\n"
FLUXES = "# Site: US-Abc,,\n# Version: 2-5,,\nTIMESTAMP_START,TIMESTAMP_END,FC\n"


def test_sites_share_a_name_for_one_parameter(read, write):
    text = site("02177000", 14, ["2012-09-01\t191\tA", "2012-09-02\tIce\tP", "2012-09-03"])
    text += site("01491000", 68, ["2012-09-01\t7.5\tA:e"])
    table = read("flow.txt", text)
    assert table["site_no"] == ["02177000"] * 3 + ["01491000"]
    assert table["date"] == ["2012-09-01", "2012-09-02", "2012-09-03", "2012-09-01"]
    assert table["00060_00003"] == [191, None, None, 7.5]
    assert table["68_00060_00003"] == [None, None, None, 7.5]
    assert table["00060_00003_cd"] == ["A", "P", "", "A:e"]
    names = ("00060_00003", "14_00060_00003", "68_00060_00003")
    units = open_table(write("flow.txt", text)).units
    assert units == dict.fromkeys(names, "cubic feet per second")


def test_a_file_that_a_spreadsheet_saved_keeps_its_columns(read):
    text = "Peaks,,,\n# USGS,,,\nsite_no,peak_cd,peak_va,gage_ht,\n15s,33s,8s,8s,\n"
    table = read("peaks.csv", text + '01594440,"2,Bd",1510,,\n')
    assert (table["peak_cd"], table["peak_va"], table["gage_ht"]) == (["2,Bd"], [1510], [None])


@pytest.mark.parametrize("many", [1, 50_000])
def test_long_and_short_columns_are_read_alike(write, monkeypatch, many):
    monkeypatch.setattr(parsing, "MANY_CELLS", many)
    rows = ["2012-09-01\t1.5", "2012-09-02 00:15\tIce", "2012-09-03\t", "2012-09-04\t-999999.0"]
    batch = open_table(write("a.txt", site("01", 14, rows))).read([], ["date", "00060_00003"])
    np.testing.assert_equal(batch.numbers["00060_00003"], [1.5, np.nan, np.nan, np.nan])
    assert batch.numbers["date"][1] == np.datetime64("2012-09-02T00:15")
    with pytest.raises(InputError, match=r"b.txt:10: column 'date': '2012-09-31' is not a date"):
        open_table(write("b.txt", site("01", 14, [*rows, "2012-09-31\t1"]))).read(["date"])


@pytest.mark.parametrize("many", [1, 50_000])
def test_a_date_under_missing_is_no_value_in_long_and_short_columns(read, monkeypatch, many):
    monkeypatch.setattr(parsing, "MANY_CELLS", many)
    text = site("01", 14, ["2012-09-01\t1.5\tA", "1900-01-01\t2\tA"])
    assert read("a.txt", text, missing=["1900-01-01"])["date"] == ["2012-09-01", None]


def test_a_code_that_may_mean_zero_is_left_to_the_user(write):
    path = write("flow.txt", site("02177000", 14, ["2012-09-01\t1\tA", "2012-09-02\tDry\tP"]))
    with pytest.raises(InputError, match=r"flow.txt:7: column '00060_00003': 'Dry' is not a"):
        open_table(path).read(numbers=["00060_00003"])


def test_comments_may_be_longer_than_the_part_that_is_glanced_at(read):
    text = "#    USGS 02177000 A RIVER\n" * 3000 + site("02177000", 14, ["2012-09-01\t191\tA"])
    assert read("flow.txt", text)["00060_00003"] == [191]


def test_the_repeated_hour_of_autumn_gives_two_instants(read, write):
    text = INSTANTS + "1\t2021-11-07 01:30\tEDT\t2\n1\t2021-11-07 01:30\tEST\t3\n"
    table = read("stage.txt", text)
    assert table["date"] == ["2021-11-07T05:30", "2021-11-07T06:30"]
    assert table["datetime"] == ["2021-11-07T01:30"] * 2
    assert open_table(write("stage.txt", text)).read(["date"]).labels["date"].zoned


def test_an_unknown_zone_is_refused(write):
    table = open_table(write("stage.txt", INSTANTS + "1\t2021-11-07 01:30\tXYZ\t2\n"))
    with pytest.raises(InputError, match=r"stage.txt:3: .* zone 'XYZ' is not known"):
        table.read(["date"])


def test_a_peak_of_unknown_day_keeps_its_row(write):
    text = "peak_dt\tpeak_va\n10d\t8s\n1889-06-00\t9000\n2000-03-22\t3640\n"
    batch = open_table(write("peaks.txt", text)).read(["date"], ["peak_va"])
    assert batch.labels["date"].codes.tolist() == [-1, 0]
    assert batch.numbers["peak_va"].tolist() == [9000, 3640]


def test_such_a_peak_can_be_loaded(read):
    table = read("peaks.txt", "peak_dt\tpeak_va\n10d\t8s\n1889-06-00\t9000\n2000-03-22\t3640\n")
    assert table["date"] == table["peak_dt"] == [None, "2000-03-22"]


def test_monthly_statistics_are_dated_by_their_first_day(read):
    text = "year_nu\tmonth_nu\tmean_va\n4s\t2s\t12n\n2012\t9\t3.5\n"
    assert read("monthly.txt", text)["date"] == ["2012-09-01"]


def test_a_download_that_stops_inside_a_row_is_refused(read):
    with pytest.raises(InputError, match=r"flow.txt:6: .* cut short"):
        read("flow.txt", site("02177000", 14, ["2012-09-01\t19"])[:-1])


@pytest.mark.parametrize(
    ("stamp", "date"),
    [
        ("2007", "2007-01-01"),
        ("200702", "2007-02-01"),
        ("20070228", "2007-02-28"),
        ("200702282330", "2007-02-28T23:30"),
    ],
)
def test_a_timestamp_is_the_start_of_its_period(read, stamp, date):
    table = read("flux.csv", f"TIMESTAMP,TA_F,NEE_VUT_REF\r{stamp},-9999.0,-99\r")
    assert (table["date"], table["TA_F"], table["NEE_VUT_REF"]) == ([date], [None], [-99])


def test_joined_sites_may_have_a_column_before_the_timestamp(read):
    table = read("flux.csv", "Sites\nSITE_ID, TIMESTAMP, TA_F\nFR-Pue, 200702, -9999\n")
    assert (table["date"], table["TA_F"]) == (["2007-02-01"], [None])


def test_ameriflux_is_dated_by_the_start(read):
    table = read("flux.csv", FLUXES + "201112312330,201201010000,-9999\n")
    assert (table["date"], table["TIMESTAMP_END"]) == (["2011-12-31T23:30"], ["2012-01-01"])
    assert table["FC"] == [None]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2.01101E+11,2.01101E+11,1\n", "csv:4: a spreadsheet has rounded the timestamps"),
        ("201101010000,201101010030,1\n20110101,201101010100,1\n", "csv:5: .* same form"),
        ("201102300000,201102300030,1\n", "csv:4: .* do not make a date"),
    ],
)
def test_bad_timestamps_are_refused(read, rows, message):
    with pytest.raises(InputError, match=message):
        read("flux.csv", FLUXES + rows)


@pytest.mark.parametrize("ending", ["```\n", "\nSource: National Water Information System\n"])
def test_what_follows_the_last_row_of_a_site_is_no_row(read, ending):
    text = site("01", 14, ["2012-09-01\t1.5\tA"]) + ending
    assert read("a.txt", text)["00060_00003"] == [1.5]


def test_a_lone_cell_between_the_rows_of_a_site_is_an_error(read):
    text = site("01", 14, ["2012-09-01\t1.5\tA\ngauge moved", "2012-09-02\t2\tA"])
    with pytest.raises(InputError, match=r"a\.txt:7: the row has 1 value under 5 names"):
        read("a.txt", text)
