"""Sites, dates and other labels as callers pass them, turned into codes that count from 0."""

import sys
from typing import Any

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.table import Array, Codes, distinct


def shrunk(labels: Any) -> tuple[Any, Array | None]:
    """Return a pandas column of text as numbers, with the text of each. Others stay as they are.

    pandas numbers its own text many times faster than it hands over each cell as an object.
    """
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(labels, pandas.Series) or labels.dtype.kind != "O":
        return labels, None
    codes, names = labels.factorize()
    if codes.min(initial=0) < 0:
        codes = np.where(codes < 0, np.nan, codes)
    return pandas.Series(codes, labels.index, copy=False), names.to_numpy()


def label_codes(labels: Array, name: str, names: Array | None = None) -> tuple[Codes, Array]:
    """Return each point's code and the distinct labels, in order. `names` is from `shrunk`."""
    if labels.dtype.kind == "M":
        codes, values = _distinct_times(np.ma.getdata(labels))
    else:
        codes, values = distinct(np.ma.getdata(labels))
    if np.ma.is_masked(labels) or any(value is None or value != value for value in values.tolist()):
        raise InputError(f"{name} is missing at a measured point. Give every point one.")
    if names is not None:
        values = names[values.astype(np.intp)]
    elif values.dtype != object:
        return codes, values
    items = values.tolist()
    order = sorted(range(len(items)), key=lambda i: (type(items[i]).__name__, items[i]))
    return np.argsort(order)[codes], values[order]


def _distinct_times(times: Array) -> tuple[Codes, Array]:
    """Count the times in their own step, such as a day, which spares a sort."""
    ticks = times.view(np.int64)
    first = ticks.min()
    if int(ticks.max()) - int(first) < 2**62:
        offsets = ticks - first
        step = int(np.gcd.reduce(offsets[:: len(offsets) // 1000 + 1])) or 1
        steps = offsets // step
        if np.array_equal(steps * step, offsets):
            codes, values = distinct(steps)
            return codes, (values * step + first).view(times.dtype)
    return distinct(times)
