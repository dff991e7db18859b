"""Columns as lists, which tests can compare with what they have typed."""

import math


def lists(columns):
    """Return each array of a dict as a list, with None for no value."""
    return {name: list(map(none_for_nan, values.tolist())) for name, values in columns.items()}


def none_for_nan(value):
    return None if isinstance(value, float) and math.isnan(value) else value
