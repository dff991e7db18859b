"""The transforms: the scales on which values can be scored."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pytest_msd.tables.table import Floats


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
