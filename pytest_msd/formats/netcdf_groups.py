"""The variables that a NetCDF group takes from other groups, by CF's rules of scope."""

from collections import deque
from collections.abc import Iterator
from typing import Any

_REFERENCES = ("coordinates", "bounds", "climatology")
"""The attributes that name other variables."""


def list_groups(group: Any) -> Iterator[Any]:
    """Yield a netCDF4 group and all those below it, level by level."""
    waiting = deque([group])
    while waiting:
        yield waiting[0]
        waiting.extend(waiting.popleft().groups.values())


def find_outer_variables(group: Any) -> list[Any]:
    """Return the netCDF4 variables outside a group that are coordinates or bounds of its own."""
    found = dict(group.variables)
    waiting = list(found.values())
    while waiting:
        for variable in _list_referred(waiting.pop(), group):
            if variable is not None and variable.name not in found:
                found[variable.name] = variable
                waiting.append(variable)
    return [variable for name, variable in found.items() if name not in group.variables]


def drop_paths(attrs: dict[str, Any]) -> None:
    """Make an xarray variable's attributes refer to others by their names alone."""
    for key in _REFERENCES:
        if "/" in str(attrs.get(key, "")):
            attrs[key] = " ".join(path.rpartition("/")[2] for path in attrs[key].split())


def _list_referred(variable: Any, group: Any) -> Iterator[Any]:
    for dimension in variable.get_dims():
        yield _find_axis(dimension, group)
    for key in _REFERENCES:
        if key in variable.ncattrs():
            for path in str(variable.getncattr(key)).split():
                yield _find_by_path(path, variable.group())


def _find_axis(dimension: Any, group: Any) -> Any:
    """Search upwards as far as the group that defines a dimension, and then all below that."""
    apex = dimension.group()
    above = [each for each in _list_ancestors(group) if len(each.path) >= len(apex.path)]
    for each in (*above, *list_groups(apex)):
        variable = each.variables.get(dimension.name)
        if variable is None or variable.dimensions[:1] != (dimension.name,):
            continue
        # Another group may have a dimension of its own with the same name.
        if variable.get_dims()[0].group().path == apex.path:
            return variable
    return None


def _find_by_path(path: str, group: Any) -> Any:
    """Return the variable at an absolute or a relative path, or the nearest one with a name."""
    ancestors = _list_ancestors(group)
    if "/" not in path:
        return next((each.variables[path] for each in ancestors if path in each.variables), None)
    *steps, name = path.split("/")
    if path.startswith("/"):
        group = ancestors[-1]
    for step in steps:
        if step not in ("", "."):
            group = group.parent if step == ".." else group.groups.get(step)
        if group is None:
            return None
    return group.variables.get(name)


def _list_ancestors(group: Any) -> list[Any]:
    """Return a group and those above it, the root last."""
    ancestors = [group]
    while ancestors[-1].parent is not None:
        ancestors.append(ancestors[-1].parent)
    return ancestors
