"""Baselines whose values are too many for their text."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import baseline, main, points_parquet, read_baseline


@pytest.fixture
def values(workspace, river, monkeypatch):
    """The file of values of the river's baseline."""
    monkeypatch.setattr(baseline, "MOST_TEXT_POINTS", 1)
    workspace.baseline.unlink()
    assert workspace.rules(river.output(1), accept=True) == []
    return workspace.baseline.with_suffix(".parquet")


@pytest.mark.parametrize(("size", "files"), [(20_000, ["y.csv"]), (20_001, ["y.csv", "y.parquet"])])
def test_above_20000_points_the_values_leave_the_text(workspace, size, files):
    day = np.arange(size)
    workspace.define({"day": day, "y": day % 7}, y={"drift": "5%"})
    workspace.check({"day": day, "y": day % 7 + 1.0}, accept=True)
    assert sorted(path.name for path in workspace.baseline.parent.iterdir()) == files
    assert workspace.judge({"day": day, "y": day % 7 + 2.0}).drift.change == 3


def test_any_reader_of_parquet_finds_the_keys_and_the_output(river, values):
    expected = {name: column.tolist() for name, column in river.output(1).items()}
    assert pq.read_table(values).to_pydict() == expected


KEYS = {
    "basins": lambda n: {"a": [f"0{1013500 + i // 300}" for i in range(n)], "b": dates(n, 300)},
    "gauges inside": lambda n: {
        "a": dates(n, n // 100).take(np.arange(n) // 100),
        "b": np.resize(np.random.default_rng(1).choice(10**8, 100, replace=False), n),
    },
    "one series": lambda n: {"a": np.datetime64("2001-01-01T00:00") + 30 * np.arange(n)},
    "names": lambda n: {"a": [f"plot {i}" for i in range(n)]},
    "grid": lambda n: {"a": np.arange(n) // 200 / 4, "b": np.arange(n) % 200 / 10},
}


def dates(size, days):
    return np.datetime64("2001-01-01") + np.arange(size) % days


@pytest.mark.parametrize("layout", KEYS)
def test_keys_and_exact_values_take_under_ten_bytes_a_point(workspace, layout):
    size = 30_000
    keys = KEYS[layout](size)
    y = np.random.default_rng(0).lognormal(0, 2, size)
    workspace.define(keys | {"y": np.ones(size)}, y={"drift": "5%"}, keys=list(keys))
    workspace.check(keys | {"y": y}, accept=True)
    assert sum(map(len, workspace.stored().values())) < 10 * size
    stored = read_baseline(workspace.baseline).points.table.values
    assert np.array_equal(np.sort(stored[:, 0]), np.sort(y))


@pytest.mark.parametrize(
    "labels",
    [
        ["=a", "b,c", '"', "稻", "x\ny", "\\u0041"],
        ["2001-01-01T00:00Z", "2001-01-01T06:30Z"],
        ["2001-01-01", "2001-01-01T06:30"],
        ["1.10", "1.1", "-0.5"],
        ["007", "7"],
    ],
)
@pytest.mark.parametrize("most", [1, 100], ids=["parquet", "text"])
def test_labels_of_any_kind_find_their_stored_values(workspace, monkeypatch, labels, most):
    monkeypatch.setattr(baseline, "MOST_TEXT_POINTS", most)
    y = np.arange(len(labels))
    workspace.define({"a.b": labels, "y": y}, y={"drift": "5%"}, keys=["a.b"])
    workspace.check({"a.b": labels, "y": y + 1}, accept=True)
    result = workspace.judge({"a.b": labels, "y": y + 2})
    assert ([failure.rule for failure in result.failures], result.drift.change) == (["drift"], 3)


def test_the_same_data_give_the_same_bytes_in_any_order_and_file(workspace, river, values):
    before = workspace.stored()
    backwards = slice(None, None, -1)
    measured = {name: column.astype(float) for name, column in river.measured(backwards).items()}
    pq.write_table(pa.table(measured), "obs.parquet")
    workspace.define(y={"drift": "5%"}, keys=["year", "day"], measured=None)
    config = workspace.folder / "msd.yaml"
    config.write_text(config.read_text().replace("obs.csv", "obs.parquet"))
    workspace.baseline.unlink()
    values.unlink()
    workspace.check(river.table(river.output(1)["y"], backwards), accept=True)
    assert workspace.stored() == before


def test_an_unchanged_output_does_not_decode_the_values(workspace, river, values, monkeypatch):
    monkeypatch.delattr(points_parquet, "decode_numbers")
    assert workspace.judge(river.output(1)).drift.status == "unchanged"


def test_a_correction_keeps_the_file_of_values(workspace, river, values):
    before = values.read_bytes()
    workspace.measure(river.table(river.y + 0.01))
    assert workspace.judge(river.output(1), accept=True).accepted.startswith("refreshed")
    assert values.read_bytes() == before


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "y.parquet beside it, which is missing. The two belong together"),
        (b"", "which is damaged or is of another version"),
        ("older", "which is damaged or is of another version"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer. Run git lfs pull"),
    ],
)
def test_wrong_values_are_an_error_that_no_flag_overwrites(
    workspace, river, values, content, words
):
    older = values.read_bytes()
    workspace.check(river.output(0.5), accept=True)
    values.unlink()
    if content is not None:
        values.write_bytes(older if content == "older" else content)
    before = workspace.stored()
    error = workspace.error(river.output(0.5), accept_worse="anything")
    assert error.startswith("msd-baselines/crop/y.csv: its values belong in y.parquet")
    assert words in error
    assert workspace.stored() == before


def test_values_that_fit_the_text_again_leave_no_file(workspace, river, values, monkeypatch):
    monkeypatch.setattr(baseline, "MOST_TEXT_POINTS", 40)
    workspace.check(river.output(0.5), accept=True)
    assert list(workspace.stored()) == ["msd-baselines/crop/y.csv"]


def test_many_members_are_split_over_files_of_a_bounded_size(workspace, monkeypatch):
    monkeypatch.setattr(baseline, "MOST_TEXT_POINTS", 1)
    monkeypatch.setattr(points_parquet, "MOST_BYTES", 20_000)
    site = [f"s{i // 100}" for i in range(1000)]
    keys = {"site": site, "day": list(range(100)) * 10}
    workspace.define(keys | {"y": [0] * 1000}, y={"drift": "5%"}, keys=list(keys), members="seed")

    def run(members, sd):
        y = np.random.default_rng(0).normal(0, sd, 1000 * members)
        seed = np.arange(members).repeat(1000)
        return {name: key * members for name, key in keys.items()} | {"seed": seed, "y": y}

    workspace.check(run(6, 1), accept=True)
    names = [name.rpartition("/")[2] for name in sorted(workspace.stored())]
    assert names == ["y.csv", "y.parquet", "y~2.parquet", "y~3.parquet"]
    assert max(map(len, workspace.stored().values())) <= 20_000
    assert workspace.judge(run(6, 2)).drift.change == pytest.approx(3)
    assert workspace.rules(run(6, 1), require_all=True) == []
    assert workspace.run.passed
    workspace.check(run(2, 5), accept_worse="fewer runs")
    assert len(workspace.stored()) == 2


@pytest.mark.parametrize("stray", ["z.parquet", "y~2.parquet"])
def test_require_all_names_values_that_belong_to_no_baseline(workspace, river, values, stray):
    workspace.check(river.output(1), require_all=True)
    assert workspace.run.passed
    values.with_name(stray).write_bytes(values.read_bytes())
    workspace.check(river.output(1), require_all=True)
    assert not workspace.run.passed
    assert f"No check used 1 baseline: msd-baselines/crop/{stray}." in workspace.run.errors[0]


def test_two_recorded_versions_are_compared_by_their_values(workspace, river, values, capsys):
    workspace.check(river.output(1), record="1")
    workspace.check(river.table(river.output(1)["y"] + 2), record="2", accept_worse="wetter")
    main(["diff", "1", "2"])
    assert "2 higher" in capsys.readouterr().out


@pytest.mark.parametrize("sites", [["b", "a,1"], [0.5, np.inf]], ids=str)
def test_over_200000_points_tell_a_change_from_a_correction(workspace, sites):
    steps = 100_001
    keys = {"site": np.repeat(sites, steps), "day": np.tile(np.arange(steps), 2)}
    measured = keys["day"] % 7 + 0.0
    workspace.define(keys | {"y": measured}, keys=["site", "day"], y={"drift": "5%"})
    workspace.check(keys | {"y": measured + 1}, accept=True)

    backwards = {name: column[::-1] for name, column in (keys | {"y": measured + 2}).items()}
    drift = workspace.judge(backwards).drift
    assert (drift.change, drift.measurements) == (pytest.approx(3), None)

    # The last day of each site is renamed, so that the keys are as many but not the same.
    keys["day"][steps - 1 :: steps] += 1
    workspace.define(keys | {"y": measured}, keys=["site", "day"], y={"drift": "5%"})
    assert "lost_points" in workspace.rules(keys | {"y": measured + 1})
