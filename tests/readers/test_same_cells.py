"""The same cells give the same values, or the same error, in every format and at every size."""

import gzip
import json
import random
import re
import sqlite3
from contextlib import closing
from datetime import date, datetime, timedelta

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pytest_msd import InputError, load
from tests.support import (
    ReadOptions,
    arrow,
    blocks,
    delimited,
    files,
    forget_files,
    open_table,
    parquet,
    sqlite,
)

NO_DATE = date(1900, 1, 1)


def spell(cell):
    return "" if cell is None else str(cell)


def list_rows(columns):
    return list(zip(*columns.values(), strict=True))


def has_one_type(cells):
    return len({type(cell) for cell in cells if cell is not None}) == 1


def spell_dates(cells):
    return [str(cell) if isinstance(cell, date) else cell for cell in cells]


def join_lines(columns, delimiter):
    rows = [columns, *list_rows(columns)]
    return "".join(delimiter.join(map(spell, row)) + "\n" for row in rows)


def write_csv(path, columns):
    path.write_text(join_lines(columns, ","), "utf-8")


def write_tabs_in_cp1252(path, columns):
    path.write_bytes(join_lines(columns, "\t").replace("\n", "\r\n").encode("cp1252"))


def write_gzip(path, columns):
    path.write_bytes(gzip.compress(join_lines(columns, ",").encode()))


def write_workbook(path, columns):
    book = openpyxl.Workbook()
    book.active.append(list(columns))
    for row in list_rows(columns):
        book.active.append(row)
    book.save(path)


def write_parquet(path, columns):
    typed = {
        name: cells if has_one_type(cells) else list(map(spell, cells))
        for name, cells in columns.items()
    }
    pq.write_table(pa.table(typed), path)


def write_parquet_of_text(path, columns):
    write_parquet(path, {name: list(map(spell, cells)) for name, cells in columns.items()})


def write_npz(path, columns):
    arrays = {}
    for name, cells in columns.items():
        types = {type(cell) for cell in cells if cell is not None}
        if types == {date}:
            arrays[name] = np.array(cells, "M8[D]")
        elif types == {float}:
            arrays[name] = np.array(cells, float)
        else:
            arrays[name] = np.array(list(map(spell, cells)))
    with path.open("wb") as stream:
        np.savez(stream, **arrays)


def write_json(path, columns):
    path.write_text(json.dumps({name: spell_dates(cells) for name, cells in columns.items()}))


def write_sqlite(path, columns):
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"CREATE TABLE plots ({', '.join(columns)})")
        slots = ", ".join("?" * len(columns))
        rows = map(spell_dates, list_rows(columns))
        database.executemany(f"INSERT INTO plots VALUES ({slots})", rows)
        database.commit()


LINES_ABOVE = {
    write_csv: 1,
    write_tabs_in_cp1252: 1,
    write_gzip: 1,
    write_workbook: 1,
    write_parquet: 0,
    write_parquet_of_text: 0,
    write_npz: 0,
    write_json: 0,
    write_sqlite: 0,
}
"""Each way to write a table, and what its messages count before the first row."""
SIZES = {
    "small": [],
    "held": [(delimited, "SMALL_BYTES", 0), (arrow, "MANY_LABELS", 2)],
    "streamed": [
        (files, "HELD_BYTES", 200),
        (blocks, "BLOCK_BYTES", 300),
        (arrow, "MANY_LABELS", 2),
        (parquet, "BATCH_ROWS", 7),
        (sqlite, "BATCH_ROWS", 7),
    ],
}
"""The limits that make a short table take the path of a longer one."""


def draw_table(seed):
    """Return columns, their `missing`, and the values or the fault that each must give."""
    draw = random.Random(seed)
    size = draw.randint(25, 60)
    sites = ["Ames", "NA", "Zürich", "Long Ashton north field", "#12", "007"]
    columns = {
        "site": [draw.choice(sites) for _ in range(size)],
        "plot": [draw.randint(1, 500) for _ in range(size)],
        "sown": [date(2012, 1, 1) + timedelta(draw.randrange(900)) for _ in range(size)],
        "y": [round(draw.uniform(-40, 40), 2) for _ in range(size)],
    }
    columns["site"][0] = "Ames"
    expected = {name: list(cells) for name, cells in columns.items()}
    expected["sown"] = [datetime(day.year, day.month, day.day) for day in columns["sown"]]
    missing = []
    no_values = [
        ("y", None, False),
        ("y", "NA", False),
        ("y", "lost", True),
        ("y", -99.0, True),
        ("y", -999.9, True),
        ("sown", None, False),
        ("sown", "n/a", False),
        ("sown", NO_DATE + timedelta(365), True),
    ]
    for name, cell, needs_listing in draw.sample(no_values, draw.randint(0, 4)):
        for row in draw.sample(range(size), 3):
            columns[name][row] = cell
            expected[name][row] = None
        if needs_listing:
            missing.append(spell(cell).removesuffix(".0"))
    faults = [
        ("y", -9999.0, "-9999 looks like a code for no value"),
        ("y", "7 t", "'7 t' is not a number"),
        ("sown", "2012-02-30", "'2012-02-30' is not a date"),
        ("sown", "2012-03-01T06", "'2012-03-01T06' is not a date"),
    ]
    if draw.random() < 0.6:
        name, cell, problem = draw.choice(faults)
        row = draw.randrange(1, size)
        columns[name][row] = cell
        expected[name] = (row, problem)
    return columns, tuple(missing), expected


def read_column(table, name, lines_above):
    """Return a column's values, or the row and the first sentence of its fault."""
    try:
        if name == "y":
            numbers = table.read(numbers=[name]).numbers[name].tolist()
            return [None if np.isnan(number) else number for number in numbers]
        codes, values, _ = table.read([name]).labels[name]
    except InputError as error:
        fault = re.search(rf"(\d+): column '{name}': (.*?)\. [A-Z]", str(error))
        return int(fault[1]) - lines_above - 1, fault[2]
    return [None if code < 0 else values.tolist()[code] for code in codes]


@pytest.mark.parametrize("seed", range(30))
def test_the_same_cells_mean_the_same_in_any_format_and_at_any_size(tmp_path, seed):
    columns, missing, expected = draw_table(seed)
    for write, lines_above in LINES_ABOVE.items():
        path = tmp_path / write.__name__
        write(path, columns)
        for size, limits in SIZES.items():
            forget_files()
            with pytest.MonkeyPatch.context() as patch:
                for limit in limits:
                    patch.setattr(*limit)
                table = open_table(path, ReadOptions(missing=missing))
                found = {name: read_column(table, name, lines_above) for name in columns}
            assert found == expected, f"{write.__name__}, {size}"


@pytest.mark.parametrize("write", [write_csv, write_parquet, write_npz, write_json, write_sqlite])
def test_a_date_under_missing_is_no_value_among_many_distinct_dates(tmp_path, write):
    days = [date(1950, 1, 1) + timedelta(day) for day in range(21_000)]
    write(tmp_path / "plots", {"plot": list(range(21_001)), "sown": [*days, NO_DATE]})
    assert load(tmp_path / "plots", missing=[NO_DATE])["sown"].tolist() == [*days, None]


@pytest.mark.parametrize("code", ["1900-01-01", "1900-01-01 00:00", "01.01.1900"])
@pytest.mark.parametrize("cell", ["1900-01-01", "1900-01-01T00:00:00", "1 Jan 1900"])
def test_a_date_under_missing_matches_in_any_spelling(tmp_path, code, cell):
    write_csv(tmp_path / "plots", {"plot": [1, 2], "sown": ["2012-03-01", cell]})
    assert load(tmp_path / "plots", missing=[code])["sown"].tolist() == [date(2012, 3, 1), None]


def test_a_date_under_missing_is_no_value_when_it_is_made_from_parts(tmp_path):
    write_csv(tmp_path / "plots", {"year": [2012, 1900], "doy": [61, 1]})
    assert load(tmp_path / "plots", missing=[NO_DATE])["date"].tolist() == [date(2012, 3, 1), None]


@pytest.mark.parametrize("number_type", [np.int16, np.float32, np.float64])
def test_a_stray_code_in_numpys_archive_is_the_error_that_it_is_in_text(tmp_path, number_type):
    np.savez(tmp_path / "out.npz", day=[1, 2, 3], y=np.array([5, -9999, 7], number_type))
    with pytest.raises(InputError, match=r"row 2: column 'y': -9999 looks like a code for no val"):
        load(tmp_path / "out.npz")
    assert np.isnan(load(tmp_path / "out.npz", missing=[-9999])["y"]).tolist() == [0, 1, 0]
    assert load(tmp_path / "out.npz", missing=["none"])["y"].tolist() == [5, -9999, 7]
