"""What the keys of some points tell an account: their times, their groups and their sites."""

import re
from collections.abc import Iterator, Mapping, Sequence

from pytest_msd.cases.case import Case, Grouping, Variable
from pytest_msd.change.movement import NumberColumn, PointTimes
from pytest_msd.errors import InputError
from pytest_msd.pairing.directions import gather_members, turn_towards
from pytest_msd.pairing.groups import Partition, as_numbers, partition_of
from pytest_msd.pairing.point_scores import mean_of_members
from pytest_msd.spelling import IDENTIFIER_NAMES
from pytest_msd.tables.table import Floats, Labels
from pytest_msd.units import has_arbitrary_zero

Keys = Mapping[str, Labels]
"""Each key at each point, with its values in order."""

_NAMES_OF_LEVELS = re.compile(
    r"temp|^(t|tas|ts|sst|ta|tair|tsoil|tmin|tmax|tmean|ph|stage|head|elevation|level)(_|$)", re.I
)
"""What quantities with an arbitrary zero are usually called, for files that state no unit."""


def average_outputs(variable: Variable, old: Floats, new: Floats) -> tuple[Floats, Floats]:
    """Return the members' mean of two outputs. A direction has moved the short way round."""
    circle = variable.wrap
    if not circle:
        return mean_of_members(old), mean_of_members(new)
    before = mean_of_members(gather_members(old, circle))
    return before, turn_towards(mean_of_members(gather_members(new, circle)), before, circle)


def is_on_interval_scale(variable: Variable, unit: str | None) -> bool:
    """Tell whether a variable's zero is arbitrary, from its unit or else from its name."""
    if variable.wrap or (unit and has_arbitrary_zero(unit)):
        return True
    return _NAMES_OF_LEVELS.search(variable.name) is not None


def find_log_offset(variable: Variable) -> float | None:
    """Return what is added to the values before their logarithm is scored, if it is."""
    if variable.transform and variable.transform.kind == "log":
        return variable.transform.offset
    return None


def find_times(keys: Keys, time: str | None) -> PointTimes | None:
    """Return the points' times, if the key that orders them holds dates or numbers."""
    if time is None:
        return None
    instants = _as_numbers(keys[time], time)
    if instants is None:
        return None
    return PointTimes(time, keys[time].codes, instants, dated=keys[time].values.dtype.kind == "M")


def add_groups_of_keys(
    groups: Sequence[Partition], keys: Keys, time: str | None
) -> list[Partition]:
    """Return a case's groups, and then those of each other key whose labels repeat."""
    groupings = list(groups)
    declared = {partition.name for partition in groups}
    for name, key in keys.items():
        repeats = 2 * len(key.values) <= len(key.codes)
        if name != time and name not in declared and repeats:
            groupings.append(partition_of([Grouping(name)], [key], named=True))
    return groupings


def choose_sites(case: Case, keys: Keys, groupings: Sequence[Partition]) -> Partition | None:
    """Return the first grouping by one label or, failing that, by a key that names things."""
    names = [
        crossing[0].name
        for crossing in case.groups
        if len(crossing) == 1 and not (crossing[0].part or crossing[0].edges)
    ]
    names += [name for name, key in keys.items() if _as_quantities(key, name) is None]
    by_name = {grouping.name: grouping for grouping in groupings}
    for name in names:
        if name in by_name and len(by_name[name].labels) > 1:
            return by_name[name]
    return None


def list_numeric_keys(keys: Keys, time: str | None) -> Iterator[NumberColumn]:
    """Yield each key but the time that holds numbers or dates, such as a depth."""
    for name, key in keys.items():
        values = None if name == time else _as_quantities(key, name)
        if values is not None:
            yield NumberColumn(name, values[key.codes], dated=key.values.dtype.kind == "M")


def _as_quantities(key: Labels, name: str) -> Floats | None:
    """Return the distinct values of a key as numbers, or None if they only name things."""
    if IDENTIFIER_NAMES.search(name):
        return None
    return _as_numbers(key, name)


def _as_numbers(key: Labels, name: str) -> Floats | None:
    """Return the distinct values of a key as numbers, or None if it is text."""
    try:
        return as_numbers(key, name, "a profile")
    except InputError:
        return None
