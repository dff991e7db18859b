"""The data of two figures that sum points up: the profile of a change, and depth against time."""

import re
from collections.abc import Mapping

import numpy as np

from pytest_msd.accountdata import Cause, Moved
from pytest_msd.change.dimensions import Dimension, list_dimensions
from pytest_msd.change.movement import Movement
from pytest_msd.plotdata import AxisKind, ChangeProfile
from pytest_msd.spelling import DEPTH_NAMES, fold_spelling
from pytest_msd.stats.plot_profiles import profile_change
from pytest_msd.stats.plotting import holds_numbers
from pytest_msd.tables.table import Floats, Labels

_MOST_POINTS = 500_000
"""A profile of more points is made from so many of them, drawn at random."""
_MOST_PROFILES = 2
_AXIS_NAMES = {
    "level": "percentile of the baseline's output",
    "age": "time since the first measurement",
}
"""For the dimensions that are no column of the user's."""


def profile_movement(movement: Movement, cause: Cause, moved: Moved | None) -> list[ChangeProfile]:
    """Return the change along the dimensions that its account names."""
    rows = np.arange(len(movement.old))
    if len(rows) > _MOST_POINTS:
        rows = np.sort(np.random.default_rng(0).choice(len(rows), _MOST_POINTS, replace=False))
    change = movement.new[rows] - movement.old[rows]

    profiles = []
    for dimension in _choose_dimensions(movement, cause, moved):
        places = dimension.read(rows).astype(np.float64)
        name, kind = _name_axis(dimension, movement)
        profiles.append(profile_change(name, kind, places, change, dimension.describe))
    # An offset, a factor and an amplitude are each a straight line against the old value.
    if not profiles and cause.kind != "lag" and not movement.dated:
        old = movement.old[rows]
        profiles.append(profile_change("the baseline's output", "number", old, change, str))
    return [profile for profile in profiles if profile]


def _choose_dimensions(movement: Movement, cause: Cause, moved: Moved | None) -> list[Dimension]:
    names = [name for name in cause.along if name != "lag"]
    if not names and moved:
        names = [groups.grouping for groups in moved.within]
    if not names and movement.dated and movement.sites:
        names = [movement.sites.name]
    if not names:
        return []
    by_name: dict[str, Dimension] = {}
    # Of two with one name, such as the groups and the numbers of months, the ordered one is drawn.
    for dimension in sorted(list_dimensions(movement), key=lambda each: each.kind == "labels"):
        by_name.setdefault(dimension.name, dimension)
    return [by_name[name] for name in names if name in by_name][:_MOST_PROFILES]


def _name_axis(dimension: Dimension, movement: Movement) -> tuple[str, AxisKind]:
    if dimension.kind == "labels":
        return dimension.name, "text"
    if dimension.is_derived and dimension.name == "time" and movement.times:
        return movement.times.name, "date" if movement.times.dated else "number"
    if dimension.is_derived:
        return _AXIS_NAMES.get(dimension.name, dimension.name), "number"
    is_date = re.match(r"\d{4}-\d\d-", dimension.describe(0.0)) is not None
    return dimension.name, "date" if is_date else "number"


def find_depth_key(keys: Mapping[str, Labels | Floats], time: str) -> str | None:
    """Return the key that holds depths, heights or layers as numbers, if there is one."""
    for name, key in keys.items():
        first_word = re.split(r"[\W_]", fold_spelling(name))[0]
        is_named_so = first_word in (*DEPTH_NAMES, "height", "altitude") or "depth" in name.lower()
        has_numbers = isinstance(key, Labels) and holds_numbers(key)
        if name != time and is_named_so and has_numbers:
            return name
    return None
