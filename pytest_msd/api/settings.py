"""Options as callers pass them: single numbers such as alpha, and things given by name."""

import math
from collections.abc import Mapping
from typing import Any

from pytest_msd.errors import InputError


def number_of(value: Any, name: str) -> float:
    """Return a finite float, or say what was given instead."""
    is_number = hasattr(value, "__float__") and not isinstance(value, bool | str)
    if not is_number or getattr(value, "ndim", 0) > 0 or not math.isfinite(value):
        raise InputError(f"{name} must be one finite number, not {value!r:.60}. Correct it.")
    return float(value)


def probability(value: Any, name: str) -> float:
    """Return a number that is strictly between 0 and 1."""
    if not 0 < (share := number_of(value, name)) < 1:
        raise InputError(f"{name} must be between 0 and 1, not {share:g}. Write 5% as 0.05.")
    return share


def by_name(values: Any) -> dict[Any, Any] | None:
    """Return the entries of a mapping or the columns of a data frame, or else None."""
    names = values if isinstance(values, Mapping) else getattr(values, "columns", None)
    names = getattr(values, "column_names", names)
    return None if names is None else {name: values[name] for name in names}
