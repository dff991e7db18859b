"""The transforms: the scales on which values can be scored."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from pytest_msd.tables.table import Array, Floats


class ChosenTransform(Protocol):
    """What is needed here of a variable's `transform`."""

    @property
    def kind(self) -> str: ...
    @property
    def offset(self) -> float: ...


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


def apply_transform(transform: ChosenTransform | None, values: Array) -> Array:
    """Return values on the scale that is scored. One outside its domain is then not finite."""
    if transform is None:
        return values
    with np.errstate(all="ignore"):
        return TRANSFORMS[transform.kind].apply(np.add(values, transform.offset, dtype=float))
