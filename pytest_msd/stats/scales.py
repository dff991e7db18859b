"""The transforms: the scales on which values can be scored."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pytest_msd.tables.table import Floats


class TransformFormula(NamedTuple):
    """The mathematics of one kind of transform."""

    apply: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    """Its derivative, which carries a small SD over to the new scale."""
    domain: str
    """How its values must compare with zero, in the words of a message."""


TRANSFORMS = {
    "log": TransformFormula(apply=np.log, slope=np.reciprocal, domain="above"),
    "sqrt": TransformFormula(
        apply=np.sqrt, slope=lambda values: 0.5 / np.sqrt(values), domain="at least"
    ),
}
