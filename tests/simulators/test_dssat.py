import pytest

from pytest_msd import InputError
from tests.support import open_table

TITLE = "*EXP. DATA (T): TRIAL\n\n! a comment\n"
SERIES = TITLE + "@TRNO   DATE  CWAD  LAID  GN%D\n"
RUN = """
*DSSAT Cropping System Model Ver. 4.8.2.000

*RUN{run:4}        : Dry, early                MZCER048 ABCD2001{number:5}
 MODEL          : MZCER048 - Maize
 EXPERIMENT     : ABCD2001 MZ A TRIAL
 TREATMENT{treatment:>3}   : Dry, early                MZCER048

!                    Tops
@YEAR DOY   DAS  CWAD
 2020 366     1   100
 2021 001     2  1250
"""
GROWTH = "$GROWTH ASPECTS OUTPUT FILE\n" + RUN.format(run=1, treatment=7, number=7)
SUMMARY = """*SUMMARY : ABCD2001MZ

@   RUNNO   TRNO CR TNAM................ WSTA....         XLAT    EDAT    ADAT  HWAM
        1      4 MZ {name} ABCD2001                    0 2021005  4357
        2      5 MZ 12                   ABCD2001  -34.2455520 2020350     -99   -99
"""
EXPERIMENT = """*EXP.DETAILS: ABCD2001MZ
*TREATMENTS
@N R O C TNAME.... MP SM
 1 1 0 0 Autumn     1  1
!2 1 0 0 Old        1  1
 2 1 0 0 Spring     1  2
10 1 0 0 Sown       2  3
*PLANTING DETAILS
@P PDATE
 1 99310
 2 05020
*SIMULATION CONTROLS
@N GENERAL     NYERS START SDATE
 1 GE              1     S 99300
@N OPTIONS     WATER
 1 OP              Y
@N GENERAL     NYERS START SDATE
 2 GE              1     S 01010
@N GENERAL     NYERS START SDATE
 3 GE              1     P 99300
"""


@pytest.mark.parametrize(
    ("written", "date"),
    [
        ("89261", "1989-09-18"),
        ("35001", "2035-01-01"),
        ("36001", "1936-01-01"),
        ("6163", "2006-06-12"),
        ("221", "2000-08-08"),
        ("2012127", "2012-05-06"),
        ("2012-05-06", "2012-05-06"),
    ],
)
def test_dates_are_read_as_dssat_reads_them(read, written, date):
    assert read("t.MZT", f"{SERIES}     1 {written:>5}     1     2     3\n")["date"] == [date]


@pytest.mark.parametrize("written", ["89366", "89000", "189001", "1e30"])
def test_an_impossible_date_is_refused_with_its_line(read, written):
    with pytest.raises(InputError, match=r"t.MZT:5: column 'DATE': .* a date"):
        read("t.MZT", f"{SERIES}     1 {written:>5}     1     2     3\n")


@pytest.mark.parametrize(
    ("row", "values"),
    [
        ("     1 89261  747.   -99 -99.0", [747, None, None]),
        ("     1 89261     .  -9.5-99.00", [None, -9.5, None]),
        ("     1 89261   747", [747, None, None]),
        ("     1 89261        0.35   2.5", [None, 0.35, 2.5]),
        ("     1 89261123456263.93   2.5", [123456, 263.93, 2.5]),
        ("     1 89261   747  0.35   2.5   -99   266", [747, 0.35, 2.5]),
        ("     1 89261   747 ! lodged 4", [747, None, None]),
        ("     1 89261   747  0.35   2.5!wet", [747, 0.35, 2.5]),
        ("     1 89261    7470       2.5", [7470, None, 2.5]),
        ("1 89261 747 0.35 2.5", [747, 0.35, 2.5]),
        ("1\t89261\t747\t0.35\t2.5", [747, 0.35, 2.5]),
        ("     1\xa089261   747  0.35   2.5\r\n\x1a\r\n", [747, 0.35, 2.5]),
    ],
)
def test_each_value_goes_to_the_name_above_it(read, row, values):
    table = read("t.MZT", SERIES + row)
    assert (table["TRNO"], table["date"]) == ([1], ["1989-09-18"])
    assert table["CWAD"] + table["LAID"] + table["GN%D"] == values


def test_a_short_row_that_is_not_aligned_is_refused(read):
    with pytest.raises(InputError, match=r"t.MZT:5: the row has 4 values under 5 names"):
        read("t.MZT", SERIES + "1 89261 747 2.5\n1 89262 747 2.5 3\n")


def test_several_tables_keep_every_row_and_repeated_keys(read):
    table = read(
        "ABCD2001.MZT",
        TITLE + "@TRNO   DATE  CWAD\n     1 20100    10\n\n     1 20100    12\n"
        "*SOIL WATER\n@TRNO   DATE  SW1D  CWAD\n     2 20101  0.25    14\n",
    )
    assert table["TRNO"] == [1, 1, 2]
    assert (table["CWAD"], table["SW1D"]) == ([10, 12, 14], [None, None, 0.25])
    assert table["EXNAME"] == ["ABCD2001"] * 3


def test_a_row_below_a_section_title_is_not_dropped(read):
    with pytest.raises(InputError, match=r"t.MZT:7: this row has no @ header"):
        read("t.MZT", SERIES + "     1 89261   747\n* second cut\n     1 89262   750\n")


def test_a_bad_cell_harms_only_its_column(write):
    table = open_table(write("t.MZT", SERIES + "     1 89261******  0.35   2.5\n"))
    assert table.read(["TRNO", "date"], ["LAID"]).numbers["LAID"].tolist() == [0.35]
    with pytest.raises(InputError, match=r"t.MZT:5: column 'CWAD': '\*{6}' is a number too wide"):
        table.read(numbers=["CWAD"])


def test_a_repeated_name_is_ambiguous_but_spare_columns_are_not(write):
    text = "@TRNO   POPM  POPM   -99   -99\n     1   -99    25   -99   -99\n"
    table = open_table(write("t.MZA", text))
    assert table.names == ("TRNO", "POPM", "POPM (2)", "EXNAME")
    with pytest.raises(InputError, match="more than one column called 'POPM'"):
        table.read(numbers=["POPM"])


def test_a_series_takes_its_keys_from_each_run(read):
    text = GROWTH + RUN.format(run=2, treatment=100, number=100)
    table = read("PlantGro.OUT", text + RUN.format(run=3, treatment="***", number=1200))
    assert table["TRNO"] == [7, 7, 100, 100, 1200, 1200]
    assert table["RUNNO"] == [1, 1, 2, 2, 3, 3]
    assert set(table["EXNAME"]) == {"ABCD2001"}
    assert table["date"] == ["2020-12-31", "2021-01-01"] * 3


def test_a_run_does_not_inherit_a_treatment(read):
    table = read(
        "PlantGro.OUT", GROWTH + "*RUN   2\n@YEAR DOY   DAS  CWAD\n 2021 002     1     5\n"
    )
    assert table["TRNO"] == [7, 7, None]


def test_output_that_stops_inside_a_number_is_refused(read):
    assert read("PlantGro.OUT", GROWTH[:-1])["CWAD"] == [100, 1250]
    with pytest.raises(InputError, match=r"PlantGro.OUT:13: the file is cut short"):
        read("PlantGro.OUT", GROWTH[:-2])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("name", ["0 kg N! 2 m", "Irrigação à 1 m", ""])
def test_a_summary_is_read_by_place(read, name, encoding):
    padded = name.encode(encoding).ljust(20).decode(encoding)
    table = read("Summary.OUT", SUMMARY.format(name=padded), encoding)
    assert (table["TRNO"], table["HWAM"]) == ([4, 5], [4357, None])
    assert table["TNAM"] == ([name, "12"] if name else [None, 12])
    assert table["XLAT"] == [None, -34.245552]
    assert (table["EDAT"], table["ADAT"]) == ([None, "2020-12-15"], ["2021-01-05", None])


def test_an_evaluation_has_the_keys_of_the_other_files(read):
    table = read(
        "Evaluate.OUT",
        "*EVALUATION : ABCD2001MZ\n\n@RUN EXCODE        TN RN CR   HWAMS   HWAMM\n"
        "   1 ABCD2001MZ     3  1 MZ    4357     -99\n"
        "   2 ABCD2001MZ     4  1 MZ    4000    3900\n",
    )
    assert (table["TRNO"], table["EXNAME"]) == ([3, 4], ["ABCD2001"] * 2)
    assert (table["HWAMS"], table["HWAMM"]) == ([4357, 4000], [None, 3900])


def test_a_run_number_that_overflows_starts_no_section(write):
    path = write("Evaluate.OUT", "@RUN TN HWAMS\n9999  1  4357\n****  2  4000\n")
    assert open_table(path).column("HWAMS").tolist() == [4357, 4000]


@pytest.mark.parametrize(
    ("treatment", "day", "date"),
    [
        (1, "301", "1999-10-28"),
        (1, "300", "2000-10-26"),
        (1, "060", "2000-02-29"),
        (1, "400", "2000-02-04"),
        (1, "320.5", "1999-11-16T12:00"),
        (1, "00320", "2000-11-15"),
        (1, "-9", None),
        (2, "60", "2001-03-01"),
        (10, "60", "2005-03-01"),
        (77, "301", "1999-10-28"),
    ],
)
def test_a_day_of_the_year_follows_the_start_in_the_x_file(read, write, treatment, day, date):
    write("ABCD2001.MZX", EXPERIMENT)
    assert read("ABCD2001.MZA", f"@TRNO   ADAT\n{treatment:6}{day:>6}\n")["ADAT"] == [date]


def test_without_an_x_file_no_year_is_guessed(read):
    assert read("a.MZA", "@TRNO   ADAT\n     1   126\n     2    -9\n")["ADAT"] == [126, None]
    with pytest.raises(InputError, match=r"a.MZA:2: column 'ADAT': '126' has no year.*X file"):
        read("a.MZA", "@TRNO   ADAT\n     1   126\n     2 02130\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EXPERIMENT, "has no DSSAT table"),
        ("*WARNING DETAIL FILE\n*DSSAT Cropping System Model Ver. 4.8\n", "has no DSSAT table"),
        (SERIES, "has a header but no rows"),
    ],
)
def test_a_file_with_no_table_says_so(read, text, message):
    with pytest.raises(InputError, match=message):
        read("file.OUT", text)


def test_a_csv_row_that_starts_with_a_spreadsheets_error_is_no_comment(read):
    text = (
        "RUN,EXP,TRTNUM,YEAR,DOY,LAID\n1,DEMO2101,1,2021,57,0.25\n# checked,,,,,\n"
        "#N/A,DEMO2101,1,2021,58,0.5\n"
    )
    assert read("plantgro.csv", text)["LAID"] == [0.25, 0.5]
