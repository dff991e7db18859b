"""An output that is read a piece at a time gives what it does when it is read whole."""

from pathlib import Path

import pandas as pd
import pytest

from tests.support import blocks, files

pytestmark = pytest.mark.usefixtures("reading")


@pytest.fixture(params=["held", "streamed"])
def reading(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(files, "HELD_BYTES", 2000)
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 4000)


def write_plots(*plots):
    """Each plot has its own thousand days, and its position as its value."""
    rows = [f"{plots[day // 1000]},{day},{day // 1000}" for day in range(1000 * len(plots))]
    Path("sim.csv").write_text("\n".join(["plot,day,y", *rows]) + "\n")


def write_times(name, times, y):
    pd.DataFrame({"date": times, "y": y}).to_csv(name, index=False)


@pytest.mark.parametrize(
    ("plots", "wanted", "matched"),
    [
        (["1.10", "1.1", "1.100"], "1.1", 1),
        (["AB", "Ab", "x"], {"not": "Ab"}, 2),
        (["AB", "x", "Ab"], "ab", 2),
    ],
)
def test_where_takes_other_spellings_only_if_no_row_has_its_own(workspace, plots, wanted, matched):
    write_plots(*plots)
    source = {"path": "sim.csv", "where": {"plot": wanted}}
    workspace.define({"day": [1, 1500, 2998], "y": [0, 0, 0]}, simulated=source, min_matched="1%")
    assert workspace.judge(None).counts.matched == matched


def define_by_date(workspace, source="obs.csv", **keys):
    workspace.define(keys=["date"], simulated="sim.csv", **keys)
    config = Path("msd.yaml")
    config.write_text(config.read_text().replace("obs.csv", source))


def test_hours_that_start_at_half_past_pair_after_a_long_spin_up(workspace):
    hours = pd.date_range("2020-01-01 00:30", periods=1600, freq="h")
    write_times("sim.csv", hours, range(1600))
    write_times("obs.csv", hours[-20:], range(1582, 1602))
    define_by_date(workspace, "{path: obs.csv, period: hour}")
    result = workspace.judge(None)
    assert (result.n, result.msd) == (20, 4)


def test_local_days_follow_summer_time_to_the_end_of_the_output(workspace):
    days = pd.date_range("2016-01-01", "2020-07-03", freq="D", tz="Europe/Paris")
    hours = pd.date_range("2020-03-27", "2020-04-01 23:00", freq="h", tz="Europe/Paris")
    write_times("sim.csv", days, 24)
    write_times("obs.csv", hours, 1)
    define_by_date(workspace, resample="sum")
    result = workspace.judge(None)
    # 29 March has 23 hours.
    assert (result.n, result.msd) == (6, pytest.approx(1 / 6))
