"""Small outputs, and the drift of a change in one."""

import numpy as np
import pandas as pd

DAYS = 60


def account(workspace, table, old, new, columns=None, case=None, **y):
    """Return the drift of a change, in a case that has no set-up but its keys and `case`."""
    measured = table | {"y": np.add(old, 1)} | (columns or {})
    workspace.define(measured, y={"drift": "5%", **y}, keys=list(table), **(case or {}))
    assert workspace.check(table | {"y": old}, accept=True).passed
    return workspace.check(table | {"y": new})["y"].drift


def sites(names):
    """Return the keys and a jagged output of some sites that are alike."""
    dates = pd.date_range("2001-01-01", periods=DAYS).to_numpy("M8[D]")
    table = {"site": np.repeat(names, DAYS), "date": np.tile(dates, len(names))}
    return table, np.tile(np.random.default_rng(0).uniform(5, 15, DAYS), len(names))
