"""Public files, each compared cell by cell with a plain reading of its text."""

import csv
import re
import sqlite3
from contextlib import closing
from datetime import date, datetime

import numpy as np
import pytest

from pytest_msd import load
from tests.support import open_table


def dssat_rows(lines):
    fields = []
    for line in lines:
        if line.startswith("@"):
            found = list(re.finditer(r"[^@ ]+", line))
            # The values under @TRNO end one place after it.
            ends = [name.end() + (name[0] == "TRNO" == found[0][0]) for name in found]
            fields = list(
                zip([name[0].rstrip(".") for name in found], [0, *ends], ends, strict=False)
            )
        elif line.startswith("*"):
            fields = []
        elif fields and line.strip() and not line.startswith("!"):
            words = line.split()
            if len(words) == len(fields):
                yield {name: word for (name, _, _), word in zip(fields, words, strict=True)}
            else:
                yield {name: line[start:end] for name, start, end in fields}


def apsim_rows(lines):
    return [dict(zip(lines[2].split(), line.split(), strict=True)) for line in lines[4:]]


def stics_rows(lines):
    return csv.DictReader([lines[0], *(line for line in lines if line != lines[0])], delimiter=";")


def usgs_rows(lines):
    return list(csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t"))[1:]


def fluxnet_rows(lines):
    return csv.DictReader(line for line in lines if line[0] != "#")


FOLDERS = {
    "dssat": ("dssat", 9, dssat_rows, "-99"),
    "apsim_classic": ("apsim", 2, apsim_rows, "?"),
    "stics": ("stics", 8, stics_rows, "-999.99"),
    "usgs_rdb": ("usgs", 3, usgs_rows, ""),
    "fluxnet": ("fluxnet", 2, fluxnet_rows, "-9999"),
}
DATE_FORMS = ("%Y-%m-%d", "%d/%m/%Y", "%d/%b/%Y")
DIGIT_FORMS = {4: "%Y", 5: "%y%j", 7: "%Y%j", 12: "%Y%m%d%H%M"}


def as_date(cell):
    for form in [DIGIT_FORMS.get(len(cell), "%Y")] if cell.isdigit() else DATE_FORMS:
        try:
            return datetime.strptime(cell, form)
        except ValueError:
            continue
    return None


def expected(cells, kind, code):
    if kind == "O":
        return ["" if cell == code else cell for cell in cells]
    if kind == "M":
        return np.array(list(map(as_date, cells)), "M8[us]")
    numbers = np.array([float("nan" if cell in ("", code) else cell) for cell in cells])
    return np.where(numbers == float(code.strip("?") or "nan"), np.nan, numbers)


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_cell_of_every_file_equals_its_text(reference_data, folder):
    format, count, rows_of, code = FOLDERS[folder]
    paths = [path for path in (reference_data / "formats" / folder).rglob("*") if path.is_file()]
    assert len(paths) >= count
    for path in paths:
        table, rows = load(path), list(rows_of(path.read_text("ascii").splitlines()))
        assert open_table(path).format == format
        for name in {name for row in rows for name in row if name}:
            cells = [row.get(name, "").strip() for row in rows]
            np.testing.assert_array_equal(
                table[name], expected(cells, table[name].dtype.kind, code), f"{path.name} {name}"
            )


@pytest.mark.parametrize(
    ("path", "column", "first", "last"),
    [
        ("dssat/pineapple/UHKN8901.PIT", "date", "1989-09-18", "1991-04-15"),
        ("dssat/pineapple/UHKN8901.PIA", "MDAT", "1991-05-01", "1991-05-27"),
        ("dssat/pineapple/Summary.OUT", "MDAT", "1991-04-24", "1991-04-15"),
        ("dssat/pineapple/PlantGro.OUT", "date", "1989-06-15", "1991-04-21"),
        ("dssat/pineapple/PlantGro.OUT", "TRNO", "1", "2"),
        ("dssat/pineapple/Evaluate.OUT", "TRNO", "1", "5"),
        ("dssat/maize/BRPI0202.MZA", "ADAT", "126", "130"),
        ("dssat/v46/SAMPLE.OUT", "date", "2006-01-05", "2006-01-13"),
        ("apsim_classic/Soil.out", "date", "2010-01-01", "2010-12-31"),
        ("stics/SC_Wheat_2005-2006_N0.obs", "date", "2006-03-29", "2006-07-04"),
        ("usgs_rdb/RDB1Example.txt", "date", "2012-09-01", "2012-10-01"),
        ("usgs_rdb/waterservices_peaks.txt", "date", "2000-03-22", "2018-12-16"),
        ("usgs_rdb/waterservices_site.txt", "site_no", "01491000", "01645000"),
        (
            "fluxnet/FLX_FR-Pue_FLUXNET2015_FULLSET_YY_2007-2014_2-3.csv",
            "date",
            "2007-01-01",
            "2014-01-01",
        ),
    ],
)
def test_keys_and_dates_are_those_of_the_text(reference_data, path, column, first, last):
    values = load(reference_data / "formats" / path)[column]
    assert (str(values[0]), str(values[-1])) == (first, last)


@pytest.mark.parametrize(
    ("path", "column", "unit"),
    [
        ("apsim_classic/soybean.out", "GrainN", "g/m^2"),
        ("apsim_ng/soybean.example.db", "Soybean.Grain.Number", "/m^2"),
        ("usgs_rdb/RDB1Example.txt", "01_00060_00003", "cubic feet per second"),
        ("usgs_rdb/waterservices_peaks.txt", "peak_va", "cfs"),
    ],
)
def test_stated_units_are_kept(reference_data, path, column, unit):
    assert open_table(reference_data / "formats" / path).units[column] == unit


def test_the_apsim_database_equals_its_report(reference_data):
    path = reference_data / "formats/apsim_ng/soybean.example.db"
    table = load(path)
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        cursor = database.execute("SELECT * FROM HarvestReport")
        for (name, *_), cells in zip(cursor.description, zip(*cursor, strict=True), strict=True):
            np.testing.assert_array_equal(table[name], np.array(cells, table[name].dtype))
    assert table["date"][[0, -1]].tolist() == [date(2018, 1, 1), date(2019, 1, 1)]
    assert set(table["SimulationName"]) == {"Simulation"}
