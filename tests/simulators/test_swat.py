"""SWAT and SWAT+."""

import pytest

from pytest_msd import InputError
from tests.support import main, open_table

TITLE = "1\n    SWAT Jun 11 2014    VER 2012/Rev 627\n\n"
REACHES = TITLE + "       RCH      GIS   MON     AREAkm2 SED_OUTtonsSEDCONCmg/kg     TOT Nkg\n"
SETTINGS = "  1999    | IYR : Beginning year\n     1    | IPRINT: code\n     1    | NYSKIP: years\n"
SWAT_PLUS = """\
 demo                      SWAT+ 2024-08-27        MODULAR Rev 2024.61.0.1
  jday   mon   day    yr    unit  name          area      flo_out
                                                  ha        m^3/s
    31     1    31  2013       1  cha001  0.1500E+02   0.2000E+01
    59     2    28  2013       1  cha001  0.1500E+02   0.5000E+01
"""


def write_reaches(*steps):
    values = "  0.6745E+01 -0.6072E+04  0.4207E+03  0.1200E+02     1\n"
    return REACHES + "".join(f"REACH    1        0 {step:>5}{values}" for step in steps)


def test_names_that_touch_are_cut_by_their_width(read):
    assert read("output.rch", write_reaches(1995)) == {
        **{"RCH": [1], "GIS": [0], "MON": [1995], "AREAkm2": [6.745], "SED_OUTtons": [-6072]},
        **{"SEDCONCmg/kg": [420.7], "TOT Nkg": [12], "date": ["1995-01-01"]},
    }


def test_an_area_that_touches_the_month_is_parted_from_it(read):
    table = read(
        "output.sub",
        TITLE + "       SUB      GIS  MON   AREAkm2  PRECIPmm LAT Q(mm)CHOLAmic/L\n"
        "BIGSUB   1        0   12.31032E+03   239.700123456.789 .50000E+00\n"
        "BIGSUB   1        0 1983.31032E+03   239.700     1.000 .50000E+00\n"
        "BIGSUB   1        0  1.0.31032E+03   239.700     1.000 .50000E+00\n",
    )
    assert (table["MON"], table["AREAkm2"]) == ([12, 1983, 1], [310.32] * 3)
    assert (table["LAT Q(mm)"], table["CHOLAmic/L"]) == ([123456.789, 1, 1], [0.5] * 3)


@pytest.mark.parametrize(
    ("steps", "dates"),
    [
        ([1995, 1996, "2.0"], ["1995-01-01", "1996-01-01", None]),
        (
            [11, 12, 1995, 1, 1996, "1.2"],
            ["1995-11-01", "1995-12-01", None, "1996-01-01", *[None] * 2],
        ),
        ([365, 366, 1], ["2000-12-30", "2000-12-31", "2001-01-01"]),
        ([1, 2], ["2000-01-01", "2000-01-02"]),
    ],
)
def test_a_step_is_a_day_a_month_or_a_year(read, write, steps, dates):
    write("file.cio", SETTINGS)
    assert read("output.rch", write_reaches(*steps))["date"] == dates


def test_days_have_no_year_without_the_settings(read):
    assert "date" not in read("output.rch", write_reaches(364, 365))


def test_calendar_days_and_the_outlet_s_file_need_no_settings(read):
    calendar = "       RCH      GIS  MO DA   YR     AREAkm2\n"
    calendar += "REACH    1        0   2  3 2001   0.6745E+01\n"
    outlet = (
        " Year  Day  FLOWm^3/s BACTLPct/LCMETAL1mg/L\n 2001   34  0.841E+03  0.000E+00  0.100E+01\n"
    )
    assert (
        read("output.rch", calendar)["date"] == read("watout.dat", outlet)["date"] == ["2001-02-03"]
    )
    assert read("watout.dat", outlet)["CMETAL1mg/L"] == [1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (write_reaches(1, 2)[:-12], r"output\.rch:6: the row does not have the fields"),
        (write_reaches(1)[:-20] + "\n", r"output\.rch:5: the row has 6 values under 7 names"),
        (write_reaches(), "a header but no rows"),
        (SWAT_PLUS.rsplit("\n", 3)[0], "a header but no rows"),
    ],
)
def test_a_broken_file_says_where(read, text, message):
    with pytest.raises(InputError, match=message):
        read("output.rch", text)


@pytest.mark.parametrize(
    ("name", "text", "column", "measured"),
    [
        ("output.rch", write_reaches(1, 2, 2013, "1.0"), "TOT Nkg", (12, 12)),
        ("channel_sd_mon.txt", SWAT_PLUS, "flo_out", (2, 5)),
    ],
)
def test_monthly_output_pairs_with_the_means_of_its_months(workspace, name, text, column, measured):
    (workspace.folder / name).write_text(text)
    rows = "date,y\n2013-01-15,{}\n2013-02-15,{}\n".format(*measured)
    (workspace.folder / "means.csv").write_text(rows)
    variable = {"simulated_column": column, "limits": {"max_rmsd": 0}}
    (workspace.folder / "msd.yaml").write_text(
        "cases:\n  flow:\n    measured: {path: means.csv, period: month, stamp: middle}\n"
        f"    simulated: {name}\n    keys: [date]\n    variables: {{y: {variable}}}\n"
    )
    assert main(["check", f"--config={workspace.folder / 'msd.yaml'}"]) == 0


@pytest.mark.parametrize("is_csv", [False, True])
def test_swat_plus_has_its_units_and_dates(write, is_csv):
    title, names, _, *rows = SWAT_PLUS.splitlines()
    lines = [title, ",".join(names.split()), ",,,,,,ha,m^3/s", *(",".join(r.split()) for r in rows)]
    table = open_table(write("channel.txt", "\n".join(lines) if is_csv else SWAT_PLUS))
    assert (table.format, table.units) == ("swatplus", {"area": "ha", "flo_out": "m^3/s"})
    assert table.column("date").astype("M8[D]").astype(str).tolist() == ["2013-01-31", "2013-02-28"]
