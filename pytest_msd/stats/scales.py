"""The scales on which values are scored: days for dates, and the transforms."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pytest_msd.table import Array, Floats


class Scale(NamedTuple):
    """A transform."""

    apply: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    """Its derivative, which carries a small SD over to the new scale."""
    domain: str


TRANSFORMS = {
    "log": Scale(np.log, np.reciprocal, "above"),
    "sqrt": Scale(np.sqrt, lambda values: 0.5 / np.sqrt(values), "at least"),
}
_EPOCH, _DAY = np.datetime64(0, "D"), np.timedelta64(1, "D")


def in_days(values: Array) -> Floats:
    """Return dates as days since 1970, with NaN for NaT. Numbers stay as they are."""
    return (values - _EPOCH) / _DAY if values.dtype.kind == "M" else values
