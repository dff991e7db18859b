"""Which keys split the points into groups that are worth gating one by one."""

from collections.abc import Sequence

import numpy as np

from pytest_msd.cli.guessing.joining import RowJoin
from pytest_msd.tables.labels import cross_labels, label_texts
from pytest_msd.tables.roles import extract_words, has_role, is_time_name
from pytest_msd.tables.table import Array, Labels

_LEAST_POINTS_IN_GROUP = 5
"""On average. A key that splits the points more finely is no grouping, unless it names sites."""
_MOST_DECIMAL_GROUPS = 100
"""A key with more decimal values than this is a coordinate, and no label."""
_LONGEST_SEASON = np.timedelta64(366, "D")
_LONGEST_PAUSE_IN_SEASON = np.timedelta64(183, "D")


def propose_groups(keys: Sequence[str], join: RowJoin) -> list[str]:
    """Return the sites, experiments and quantities, and the labels or years with sizeable groups.

    Args:
        keys: The case's name for each key of the join.
        join: How the rows pair.
    """
    columns = dict(zip(keys, join.points.keys.values(), strict=True))
    varying = [name for name, labels in columns.items() if len(labels.values) > 1]
    groupings: list[str] = []
    for name, (column, labels) in zip(keys, join.points.keys.items(), strict=True):
        if _is_numbered_afresh(name, labels, varying):
            continue
        most_groups = join.points.size // _LEAST_POINTS_IN_GROUP
        if labels.values.dtype.kind == "M":
            if _is_one_season(labels.values):
                continue
            grouping = f"year({name})"
            count = len(np.unique(labels.values.astype("datetime64[Y]")))
        elif is_time_name(name) and extract_words(name) != "year":
            continue
        else:
            grouping = name
            count = len(labels.values)
            if has_role(name, "site", "experiment", "quantity"):
                most_groups = count
            elif join.files.measured.classify(column) == "float":
                most_groups = min(most_groups, _MOST_DECIMAL_GROUPS)
        is_repeat = grouping == name and any(
            _make_same_groups(labels, columns[other]) for other in groupings if other in columns
        )
        if 1 < count <= most_groups and not is_repeat:
            groupings.append(grouping)
    return groupings


def _is_one_season(dates: Array) -> bool:
    """Tell whether some dates are of one season, such as a winter, which years would cut in two."""
    pauses = np.diff(np.sort(dates))
    return bool(pauses.sum() <= _LONGEST_SEASON and (pauses <= _LONGEST_PAUSE_IN_SEASON).all())


def _is_numbered_afresh(name: str, labels: Labels, varying_keys: Sequence[str]) -> bool:
    """Tell whether a key's 1 is another thing in each experiment, or a plot's at each site."""
    if has_role(name, "treatment"):
        outer_roles = ["experiment"]
    elif has_role(name, "replicate"):
        outer_roles = ["experiment", "site"]
    else:
        return False
    is_nested = any(has_role(other, *outer_roles) for other in varying_keys)
    # A number may have a letter before it, as in 'T1'.
    return is_nested and all(text[1:].isdigit() or text.isdigit() for text in label_texts(labels))


def _make_same_groups(first: Labels, second: Labels) -> bool:
    """Tell whether two keys are two names for one thing, such as a site's number and its name."""
    if len(first.values) != len(second.values):
        return False
    _, examples = cross_labels([first, second])
    return len(examples) == len(first.values)
