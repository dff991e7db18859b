"""No label, name or cell fills a message, or starts a line of the log."""

import csv
import re
from pathlib import Path

import pytest

LABELS = {
    "long": "x y" * 30_000,
    "breaks": "a\nFORGED\rFORGED\u2028FORGED\x1b[2K",
    "command": "::error::" + " ::error::a" * 9,
}
CONFIG = """\
cases:
  c:
    measured: obs.csv
    simulated: out.csv
    keys: [site, day]
    groups: site
    variables:
      y: {drift: on, realism: {max: 9}, group_limits: {each: {max_rmsd: 1, min_nse: 0}}}
"""


def make_tables(fault, label):
    """Return the measurements and the output, with the label at the centre of one fault."""
    header = ["site", "day", "y"]
    rows = [[site, day, day] for site in ("north", label) for day in (1, 2, 3)]
    good = [header, *rows]
    twice = [[*header, "note"], *([*row, "a"] for row in rows), [*rows[-1], label]]
    return {
        "measured twice": (twice, good),
        "simulated twice": (good, twice),
        "absent": (good, [header, *rows[:3], [label + "z", 1, 1]]),
        "worse": (good, [header, *rows[:3], *([label, day, 50] for day in (1, 2, 3))]),
        "no number": ([*good, ["south", 1, label]], good),
        "no column": (good, [["site", "day", label], *rows]),
        "column twice": ([["site", "day", label, label], *([*row, 1] for row in rows)], good),
        "unit": ([header, ["", "", f"({label})"], *rows], [header, ["", "", "(kg)"], *rows]),
    }[fault]


@pytest.mark.parametrize("label", LABELS)
@pytest.mark.parametrize(
    "fault",
    [
        "measured twice",
        "simulated twice",
        "absent",
        "worse",
        "no number",
        "no column",
        "column twice",
        "unit",
    ],
)
def test_a_label_stays_inside_its_message(cli, fault, label):
    for name, rows in zip(("obs.csv", "out.csv"), make_tables(fault, LABELS[label]), strict=True):
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    runs = [cli("compare obs.csv out.csv --groups site"), cli("inspect obs.csv")]
    Path("msd.yaml").write_text(CONFIG)
    runs.append(cli("check"))
    Path("msd.yaml").unlink()
    runs.append(cli("init obs.csv out.csv"))
    for ran in runs:
        assert len(ran.text) < 5000
        assert "\x1b" not in ran.text
        assert not [line for line in ran.lines if re.match(r"FORGED|\s*::", line)]
