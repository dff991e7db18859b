"""Neither the order of the rows nor the size of the batches may change a result."""

import shutil

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support import Table, as_table, to_json

RANDOM = np.random.default_rng(3)
SITES = np.array(["north", "South", "10", "9"])
DAYS = np.arange("2020-12-28", "2021-01-05", dtype="datetime64[D]")
MEASURED = {
    "site": SITES.repeat(12),
    "date": np.tile(DAYS[1:7].repeat(2), 4),
    "plot": np.tile(["p", "q"], 24),
    "y": RANDOM.uniform(1, 9, 48),
}
OUTPUT = {
    "seed": np.arange(3).repeat(28),
    "site": np.tile(SITES.repeat(7), 3),
    "date": np.tile(np.delete(DAYS, 3), 12),
    "y": RANDOM.uniform(1, 9, 84),
}
CASE = {
    "y": {"drift": "5%", "f_test": {"alpha": 1e-99}, "realism": {"min": 0}},
    "keys": ["site", "date"],
    "groups": ["site", "year(date)"],
    "members": "seed",
    "interpolate": {"max_gap": "2d"},
}
BROKEN = OUTPUT | {"y": np.where(OUTPUT["y"] < 2, -1, OUTPUT["y"] * 3)}


def rows(table, order):
    return {name: column[order] for name, column in table.items()}


class InBatches(Table):
    """A table in memory, handed over a few rows at a time as a large file is."""

    origin, format = "the output", "memory"

    def __init__(self, columns, size):
        self.whole = as_table(columns, self.origin)
        self.names, self.units, self.size, self.data = self.whole.names, {}, size, columns

    def batches(self, labels=(), numbers=()):
        for start in range(0, len(self.data["y"]), self.size):
            piece = as_table(rows(self.data, slice(start, start + self.size)), self.origin)
            yield piece.read(labels, numbers)._replace(start=start)

    def read(self, labels=(), numbers=()):
        return self.whole.read(labels, numbers)

    def column(self, name):
        return self.whole.column(name)

    def place(self, row):
        return self.whole.place(row)


def files(workspace, measured, output, broken):
    workspace.measure(measured)
    assert workspace.check(output, record="1").passed
    assert not workspace.check(broken, json="out.json", markdown="out.md").passed
    reports = [(workspace.folder / name).read_bytes() for name in ("out.json", "out.md")]
    stored = workspace.stored()
    for folder in ("msd-baselines", "msd-history"):
        shutil.rmtree(workspace.folder / folder)
    return stored, reports


@pytest.mark.parametrize("replicate", ["plot", "rows"])
def test_row_order_changes_no_byte_of_any_file(workspace, replicate):
    workspace.define(replicate=replicate, **CASE)
    expected = files(workspace, MEASURED, OUTPUT, BROKEN)

    @settings(max_examples=6, suppress_health_check=list(HealthCheck))
    @given(st.integers(0, 2**32))
    def shuffled(seed):
        order = np.random.default_rng(seed).permutation
        tables = (rows(table, order(len(table["y"]))) for table in (MEASURED, OUTPUT, BROKEN))
        assert files(workspace, *tables) == expected

    shuffled()


@pytest.mark.parametrize("size", [5, 29])
def test_batches_give_the_same_files_as_one_table(workspace, size):
    workspace.define(replicate="plot", **CASE)
    expected = files(workspace, MEASURED, OUTPUT, BROKEN)
    assert files(workspace, MEASURED, InBatches(OUTPUT, size), InBatches(BROKEN, size)) == expected


@pytest.mark.parametrize(
    ("measured", "labels", "bias"),
    [
        ("ab", ["AB", "x", "ab"], 3),
        ("ab", ["ab", "x", "AB"], 1),
        ("ab", ["x", "AB", "y"], 2),
        ("ab", ["AB", "x", "Ab"], None),
        ("7", ["007", "8", "7"], 3),
        ("7", ["7", "8", "007"], 1),
    ],
)
def test_a_later_batch_can_undo_a_loose_match(workspace, measured, labels, bias):
    workspace.define({"day": [measured], "y": [0]})
    output = {"day": labels, "y": [1, 2, 3]}
    whole, streamed = workspace.judge(output), workspace.judge(InBatches(output, 1))
    assert streamed.statistics.get("bias") == bias
    assert to_json(streamed) == to_json(whole)


def test_a_repeat_in_another_batch_is_found(workspace):
    workspace.define({"day": [1], "y": [0]})
    output = {"day": [1, 2, 1], "y": [1, 2, 3]}
    assert workspace.error(InBatches(output, 1)) == workspace.error(output)


def test_a_loose_match_is_undone_among_others_that_stand(workspace):
    workspace.define({"site": ["ab", "cd"], "day": [1, 1], "y": [0, 0]}, keys=["site", "day"])
    output = {"site": ["AB", "CD", "ab"], "day": [1, 1, 1], "y": [100, 2, 4]}
    assert workspace.judge(InBatches(output, 2)).bias == 3


def test_the_worst_unrealistic_row_is_named_whichever_batch_holds_it(workspace):
    workspace.define({"day": [1], "y": [0]}, y={"realism": {"min": 0}})
    (failure,) = workspace.judge(InBatches({"day": [1, 2, 3], "y": [-1, -7, -2]}, 1)).failures
    assert failure.text == "3 rows of output below 0; the worst is -7 at day=2"


def test_members_are_stored_in_the_order_of_their_names_whichever_comes_first(workspace):
    workspace.define({"day": [1], "y": [0]}, y={"drift": "5%"}, members="seed")
    output = {"seed": [10, 2, 1], "day": [1] * 3, "y": [7, 5, 3]}
    workspace.check(InBatches(output, 1), accept=True)
    assert workspace.baseline.read_text().endswith("\nday,seed=1,seed=2,seed=10\n1,3.0,5.0,7.0\n")


def test_a_repeat_beside_an_interpolated_point_is_placed_in_any_batch(workspace):
    workspace.define({"day": [2], "y": [0]}, time="day", interpolate={"max_gap": 9})
    output = {"day": [0, 1, 3, 5, 3], "y": [1, 2, 3, 4, 5]}
    assert workspace.error(InBatches(output, 2)) == workspace.error(output)
