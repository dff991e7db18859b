import gzip
import tracemalloc
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_msd import InputError, load
from tests.support import ReadOptions, arrow, blocks, files, open_table, parquet

SIZE = 1500


@pytest.fixture
def large(tmp_path, monkeypatch):
    """Open a file as if it were far too large to hold."""
    monkeypatch.setattr(files, "HELD_BYTES", 2000)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 4000)

    def opened(content, **options):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table("t.csv", ReadOptions(**options), tmp_path)

    return opened


def text(header="site,y", row="s{site},{y}.5", last=""):
    rows = (row.format(site=row_ % 7, y=row_) + "\n" for row_ in range(SIZE))
    return f"{header}\n{''.join(rows)}{last}"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (text(), {}),
        (text().replace("\n", "\r\n").rstrip(), {}),
        (text().replace("\n", "\r"), {}),
        (text("Title\n\nsite;y\n;kg", "s{site};{y},5"), {}),
        (text("  site      y", "    s{site} {y:6}.5 "), {}),
        (text("site,y,note", '"s{site}",{y}.5,"a\nb"'), {}),
        (text(row="s{site},{y}.5D+00\n,"), {}),
        (gzip.compress(text().encode()), {}),
        (text().encode("utf-8-sig"), {}),
        (text().encode("utf-16"), {"encoding": "utf-16"}),
    ],
    ids=range(10),
)
def test_batches_hold_every_row_once(large, content, options):
    table = large(content, **options)
    batches = list(table.batches(["site"], ["y"]))
    assert len(batches) > 2
    assert [b.start for b in batches] == np.cumsum([0, *(b.size for b in batches[:-1])]).tolist()
    for parts in (batches, [table.read(["site"], ["y"])]):
        sites = [part.labels["site"].values[part.labels["site"].codes] for part in parts]
        assert np.concatenate(sites).tolist() == [f"s{row % 7}" for row in range(SIZE)]
        assert np.array_equal(np.hstack([p.numbers["y"] for p in parts]), np.arange(SIZE) + 0.5)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("s1,oops\n", "column 'y': 'oops' is not a number"),
        ("s1,-9999\n", "column 'y': -9999 looks like"),
        ("s1,2,3\n", "the row has 3 cells"),
        ('s1,"2\n', "a quote opens"),
    ],
)
def test_a_fault_in_the_last_batch_has_its_line(large, last, message):
    table = large(text(last=f"\n{last}"))
    with pytest.raises(InputError, match=f"t.csv:{SIZE + 3}: {message}"):
        list(table.batches(numbers=["y"]))


def test_a_late_row_settles_the_order_of_dates(large):
    table = large(text("date,y", "03/04/2012,{y}", "13/04/2012,1\n"))
    first = next(table.batches(["date"]))
    assert first.labels["date"].values.tolist() == [datetime(2012, 4, 3)]


def test_a_late_row_settles_the_decimal_mark(large):
    table = large(text("site;y", "s{site};1,234", "s1;2,5\n"))
    assert set(table.read(numbers=["y"]).numbers["y"].tolist()) == {1.234, 2.5}


def test_a_late_decimal_comma_does_not_leave_earlier_thousands_misread(large):
    content = text("site;y", "s{site};1.234", "s1;2,5\n")
    assert set(large(content).read(numbers=["y"]).numbers["y"].tolist()) == {1234, 2.5}
    content = content.replace(";", "\t")
    with pytest.raises(InputError, match="set 'decimal'"):
        large(content).read(numbers=["y"])
    assert set(large(content, decimal=",").read(numbers=["y"]).numbers["y"].tolist()) == {1234, 2.5}


def test_a_code_is_judged_against_the_whole_column(large):
    table = large(text().replace("s0,0.5", "s0,-99") + "s1,-120\n")
    assert next(iter(list(table.batches(numbers=["y"])))).numbers["y"][0] == -99


def test_labels_that_turn_into_text_late_are_all_text(large):
    table = large(text(row="{site},{y}", last="007,1\n"))
    assert sorted(table.read(["site"]).labels["site"].values) == ["0", "007", *"123456"]
    assert table.column("site")[[1, -1]].tolist() == ["1", "007"]


def test_many_distinct_labels_keep_their_types(large, monkeypatch):
    monkeypatch.setattr(arrow, "MANY_LABELS", 3)
    table = large(text("id,code,time", "{y},{y:05},2012-01-01 00:0{site}"))
    labels = table.read(table.names).labels
    assert [part.values[part.codes].tolist()[8] for part in labels.values()] == [
        8,
        "00008",
        datetime(2012, 1, 1, 0, 1),
    ]


@pytest.mark.parametrize("options", [{}, {"encoding": "cp1252"}])
def test_a_large_file_may_be_in_windows_1252(large, options):
    content = text(last="Zürich,1\n").encode("cp1252")
    assert "Zürich" in large(content, **options).read(["site"]).labels["site"].values


def test_a_large_file_in_utf16_asks_for_its_encoding(large):
    with pytest.raises(InputError, match="state its 'encoding'"):
        large(text().encode("utf-16"))


def test_a_file_that_changes_between_two_passes_is_an_error(large, tmp_path):
    table = large(text())
    (tmp_path / "t.csv").write_text(text(last="s1,1\n"))
    with pytest.raises(InputError, match="changed while"):
        table.read(numbers=["y"])


def test_memory_does_not_grow_with_the_file(large, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 50_000)
    table = large("site,y\n" + "a,1.5\nb,2.5\n" * 400_000)
    tracemalloc.start()
    total = sum(batch.numbers["y"].sum() for batch in table.batches(["site"], ["y"]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 1_600_000
    assert peak < 3_000_000


def test_parquet_comes_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 4)
    sites = [*"aabbccdd", None, "e"]
    pq.write_table(pa.table({"site": sites, "y": range(10)}), tmp_path / "t.pq", row_group_size=6)
    batches = list(open_table(tmp_path / "t.pq").batches(["site"], ["y"]))
    assert [batch.numbers["y"].tolist() for batch in batches] == [
        [0, 1, 2, 3],
        [4, 5],
        [6, 7, 8, 9],
    ]
    assert load(tmp_path / "t.pq")["site"].tolist() == [site or "" for site in sites]


PIECES = [
    *',;\t \n\n"#\r\0',
    "a",
    "1",
    "2,5",
    "1.5",
    "NA",
    "2012-01-31",
    "3/4/2012",
    "é",
    "-99",
    "*",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.sampled_from(",; "))
def test_any_text_gives_columns_of_one_length_or_an_input_error(tmp_path_factory, body, delimiter):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(f"date{delimiter}y\n{body}".encode())
    try:
        columns = load(path)
    except InputError as error:
        message = str(error)
        assert message.startswith(str(path))
    else:
        assert len({len(values) for values in columns.values()}) == 1


def daily(odd_cell):
    """A column of days, with another cell in its place far down the file."""
    days = (np.datetime64("2001-01-01") + np.arange(SIZE)).astype(str).tolist()
    days[1200] = odd_cell
    return "day,y\n" + "".join(f"{day},1.5\n" for day in days)


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        ("2030-05-06", "2030-05-06"),
        (" 2030-05-06 ", "2030-05-06"),
        ("2030-05-06 12:30", "2030-05-06T12:30"),
        ("6 May 2030", "2030-05-06"),
        ("NA", "NaT"),
        ("", "NaT"),
        ("1900-01-01", "NaT"),
    ],
)
def test_a_late_cell_among_days_means_what_it_does_in_a_small_file(large, cell, meant):
    expected = (np.datetime64("2001-01-01") + np.arange(SIZE)).astype("M8[us]")
    expected[1200] = meant
    table = large(daily(cell), missing=("1900-01-01",))
    labels = table.read(["day"], ["y"]).labels["day"]
    found = np.append(labels.values, np.datetime64("NaT", "us"))[labels.codes]
    assert found.tolist() == expected.tolist()
    assert table.read(numbers=["day"]).numbers["day"].tolist() == expected.tolist()


@pytest.mark.parametrize("cell", ["2030-02-30", "soon"])
def test_a_late_cell_among_days_that_is_no_date_is_refused(large, cell):
    with pytest.raises(InputError, match=f"t.csv:1202: column 'day': '{cell}'"):
        large(daily(cell)).read(["day"], ["y"])
