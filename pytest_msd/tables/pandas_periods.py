"""pandas' periods as labels: a year is its number, and any other period is its first moment."""

from typing import Any

import numpy as np

from pytest_msd.tables.cells import Raw, spread_over_rows
from pytest_msd.tables.table import Array


def is_period_type(dtype: object) -> bool:
    """Tell pandas' type of periods, or its name, without importing pandas."""
    return not isinstance(dtype, np.dtype) and str(dtype).startswith("period[")


def are_years(dtype: object) -> bool:
    """Tell whether a type of periods is one of years, which older pandas calls 'A'."""
    return str(dtype).startswith(("period[Y", "period[A"))


def convert_periods(periods: Any) -> Array:
    """Return a column or an index of periods as integer years, or else as datetime64."""
    import pandas

    index = pandas.PeriodIndex(periods)
    if not are_years(index.dtype):
        return np.asarray(index.start_time, "M8[us]")
    years = np.asarray(index.year, np.int64)
    return np.where(index.isna(), np.nan, years) if index.hasnans else years


def take_stored_periods(column: Any, dtype: str) -> Raw:
    """Take an Arrow array of the ordinals that pandas stores for a type such as 'period[M]'."""
    import pandas

    ordinals = getattr(column, "storage", column)
    known = np.asarray(ordinals.drop_null())
    values = convert_periods(pandas.arrays.PeriodArray(known, dtype=pandas.PeriodDtype(dtype)))
    if not ordinals.null_count:
        return values
    return spread_over_rows(values, np.asarray(ordinals.is_valid()))
