"""The project that the tests of `audit` change."""

import subprocess
from pathlib import Path

from tests.support import main

CONFIG = """\
cases:
  wheat:
    measured: obs.csv
    simulated: out.csv
    keys: [year, plot]
    groups: year
    variables:
      yield:
        limits: {max_rmsd: 3}
        drift: 5%
"""
BASELINE = Path("msd-baselines/wheat/yield.csv")
POINTS = [(year, plot) for year in (2020, 2021) for plot in range(1, 7)]


def git(*arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True).stdout


def commit():
    git("add", "--all")
    git("commit", "--message", "Add the gate")


def table(name, first=0.0, second=None, points=POINTS):
    """Write ten times the plot's number, plus an error for each of the two years."""
    errors = {2020: first, 2021: first if second is None else second}
    rows = [f"{year},{plot},{10 * plot + errors[year]}\n" for year, plot in points]
    Path(name).write_text("year,plot,yield\n" + "".join(rows))


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def accept(*errors, flag="--accept", anew=False):
    table("out.csv", *errors)
    if anew:
        BASELINE.unlink()
    assert main(["check", flag]) == 0
