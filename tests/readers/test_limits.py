"""Small files that declare huge tables, and refusals whose advice is then followed."""

import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from pytest_msd import InputError, load
from tests.support import files, open_table, spell_address


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def low_limit(monkeypatch):
    monkeypatch.setattr(files, "ALWAYS_UNPACKED_BYTES", 100_000)


def run_sql(script, path="t.db"):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.mark.parametrize(
    "column", [np.ones(100_000), [f"{row}{'x' * 9000}" for row in range(100)]], ids=["rows", "text"]
)
def test_parquet_that_expands_too_far_is_refused(low_limit, column):
    pq.write_table(pa.table({"y": column}), "t.parquet", compression="zstd")
    with pytest.raises(InputError, match=r"^t.parquet declares .* 200 times .* save it as CSV"):
        load("t.parquet")
    pyarrow.csv.write_csv(pq.read_table("t.parquet"), "t.csv")
    assert len(load("t.csv")["y"]) == len(column)


def test_only_the_columns_in_use_count_towards_parquets_limit(low_limit):
    pq.write_table(pa.table({"y": [1], "log": ["x" * 900_000]}), "t.parquet", compression="zstd")
    assert open_table("t.parquet").column("y").tolist() == [1]


def test_an_array_that_declares_more_than_it_has_is_refused():
    header = io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": (10**11,)}
    np.lib.format.write_array_header_1_0(header, fields)
    with ZipFile("t.npz", "w") as archive:
        archive.writestr("y.npy", header.getvalue())
    with pytest.raises(InputError, match=r"^t.npz: array 'y' declares 100,000,000,000 values"):
        load("t.npz")


def test_an_archive_of_arrays_that_expands_too_far_is_refused(low_limit):
    np.savez_compressed("t.npz", y=np.zeros(100_000))
    with pytest.raises(InputError, match=r"^t.npz declares 100,000 values"):
        load("t.npz")


def test_an_array_that_is_no_column_is_named():
    sites = np.array(["A", "B"], object)
    np.savez("t.npz", site=sites, seed=7)
    with pytest.raises(InputError, match=r"'site' holds Python objects.*astype\(str\)"):
        load("t.npz")
    np.savez("t.npz", site=sites.astype(str), seed=7)
    with pytest.raises(InputError, match=r"'seed' is a single value\. Leave it out"):
        load("t.npz")
    np.savez("t.npz", site=sites.astype(str))
    assert load("t.npz")["site"].tolist() == ["A", "B"]


def test_records_with_no_names_in_common_are_refused():
    Path("t.json").write_text(json.dumps([{f"y{row}": 1} for row in range(5000)]))
    with pytest.raises(InputError, match="declares 5,000 rows of 5,000 columns"):
        load("t.json")


def test_a_view_that_takes_too_long_is_refused_and_a_table_of_it_is_read():
    count = (
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r {}) SELECT max(n) y FROM r"
    )
    run_sql(f"CREATE VIEW endless AS {count.format('')}")
    with pytest.raises(InputError, match=r"^t.db has a view that takes over .* CREATE TABLE"):
        load("t.db")
    run_sql(f"CREATE TABLE stored AS {count.format('LIMIT 500000')}")
    assert load("t.db", table="stored")["y"].tolist() == [500_000]


def test_a_broken_view_is_not_called_a_damaged_file():
    run_sql("CREATE VIEW v AS SELECT y FROM plots")
    with pytest.raises(
        InputError, match=r"view that SQLite cannot run \(no such table: main.plots"
    ):
        load("t.db")
    run_sql("CREATE TABLE plots AS SELECT 1.5 y")
    assert load("t.db", table="v")["y"].tolist() == [1.5]


def test_a_link_to_a_database_gives_the_rows_in_its_journal():
    Path("runs").mkdir()
    run_sql("PRAGMA journal_mode=WAL; CREATE TABLE plots AS SELECT 1.5 y", "runs/t.db")
    Path("latest.db").symlink_to("runs/t.db")
    assert load("latest.db")["y"].tolist() == [1.5]
    with closing(sqlite3.connect("runs/t.db")) as writer:
        writer.execute("UPDATE plots SET y = 2.5")
        writer.commit()
        assert load("latest.db")["y"].tolist() == [2.5]


@pytest.mark.parametrize(
    ("path", "address"),
    [
        (PureWindowsPath(r"\\server\share\a b.db"), "file:////server/share/a%20b.db"),
        (PureWindowsPath(r"C:\runs\a.db"), "file:///C:/runs/a.db"),
        (PurePosixPath("/runs/a?#.db"), "file:///runs/a%3F%23.db"),
    ],
)
def test_a_databases_address_has_no_host(path, address):
    assert spell_address(path) == address


@pytest.mark.parametrize(
    ("length", "fault"), [(1000, "a view of at least"), (500_000, "larger than the database")]
)
def test_a_view_that_makes_too_much_text_is_refused(low_limit, length, fault):
    rows = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r LIMIT 2000)"
    run_sql(f"CREATE VIEW v AS {rows} SELECT hex(zeroblob({length})) y FROM r")
    with pytest.raises(InputError, match=rf"{fault}.* CREATE TABLE"):
        load("t.db")
