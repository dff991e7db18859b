"""Options as callers pass them: single numbers such as alpha, and things given by name."""

import math
from collections.abc import Mapping
from typing import Any

from pytest_msd.errors import InputError


def require_number(value: Any, name: str) -> float:
    """Return one finite number as a float. For anything else, raise an error about `name`."""
    is_number = hasattr(value, "__float__") and not isinstance(value, bool | str)
    is_array = getattr(value, "ndim", 0) > 0
    if not is_number or is_array or not math.isfinite(value):
        raise InputError(f"{name} must be one finite number, not {value!r:.60}. Correct it.")
    return float(value)


def require_probability(value: Any, name: str) -> float:
    """Do what `require_number` does, for a number that must be strictly between 0 and 1."""
    share = require_number(value, name)
    if not 0 < share < 1:
        raise InputError(f"{name} must be between 0 and 1, not {share:g}. Write 5% as 0.05.")
    return share


def split_by_name(values: Any) -> dict[Any, Any] | None:
    """Return the entries of a mapping or the columns of a data frame, or else None."""
    if hasattr(values, "column_names"):
        # The `columns` of an Arrow table are the values themselves.
        names = values.column_names
    elif isinstance(values, Mapping):
        names = values.keys()
    else:
        names = getattr(values, "columns", None)
    if names is None:
        return None
    return {name: values[name] for name in names}
