"""The keys `limits` and `group_limits`: how they are read, what they need, what loosens them."""

import re
from collections.abc import Iterator
from typing import Any

from pytest_msd.cases.case import Case, Variable
from pytest_msd.cases.kinds import ConfigError, Kind, as_mapping, explain_typo, quote_value
from pytest_msd.cases.loosening import Direction, describe_loosened_bound
from pytest_msd.cases.scalars import NUMBER_SCHEMA, PERCENT_SCHEMA, amount, number, share
from pytest_msd.catalogue import LIMITS, Limit, Statistic, make_limit
from pytest_msd.errors import InputError
from pytest_msd.rules.rule import Key

Limits = tuple[Limit, ...]

_GROUP_LABEL = "^each$|[=<]"
_SHARES = ("coverage", "winner_agreement")
_SHARE = share("a share from 0% to 100%", lambda value: 0 <= value <= 1, whole=True)
_NUMBER = number()
_PERCENTAGE = Kind(
    lambda value: amount(value, "a finite percentage")[0],
    {"anyOf": [NUMBER_SCHEMA, PERCENT_SCHEMA]},
)


def _kind_of_bound(statistic: Statistic) -> Kind[float]:
    if statistic.name in _SHARES:
        return _SHARE
    return _PERCENTAGE if statistic.unit == "%" else _NUMBER


def _read_limits(value: Any) -> Limits:
    limits = []
    for key, written in as_mapping(value, "{max_rmsd: 1.2}").items():
        name = str(key)
        advice = explain_typo(name)
        if advice:
            raise ConfigError(f"unknown limit {quote_value(name)}. {advice}", name)
        # `make_limit` refuses an unknown name, whatever its bound.
        bound = _kind_of_bound(LIMITS[name]).at(name, written) if name in LIMITS else 0.0
        try:
            limits.append(make_limit(name, bound))
        except InputError as error:
            raise ConfigError(str(error), name) from None
    return tuple(limits)


_LIMITS = Kind(
    _read_limits,
    {
        "type": "object",
        "properties": {
            name: _kind_of_bound(statistic).about(f"{statistic.meaning}.").schema
            for name, statistic in LIMITS.items()
        },
        "additionalProperties": False,
    },
).titled("limits")


def _read_group_limits(value: Any) -> dict[str, Limits]:
    groups = {}
    for key, limits in as_mapping(value, "{each: {max_rmsd: 2}}").items():
        label = str(key)
        if not re.search(_GROUP_LABEL, label):
            raise ConfigError(
                f"{quote_value(label)} is not a group's label. Put limits under 'each', or under a "
                "label such as 'year=1988'.",
                label,
            )
        groups[label] = _LIMITS.at(label, limits)
        if not groups[label]:
            raise ConfigError(
                "no limit is given. Add one, and quote a label that has a comma.", label
            )
    return groups


# An empty mapping limits nothing, and so must not count as something to check.
TOTAL_LIMITS: Key[Limits | None] = Key(
    "limits", _LIMITS.about("Bounds on its statistics."), build=lambda limits: limits or None
)
GROUP_LIMITS: Key[dict[str, Limits] | None] = Key(
    "group_limits",
    Kind(
        _read_group_limits,
        {
            "type": "object",
            "propertyNames": {"pattern": _GROUP_LABEL},
            "additionalProperties": _LIMITS.schema,
        },
    ).about("Limits for each group, and for groups by their labels."),
    build=lambda groups: groups or None,
)


def total_limits(variable: Variable) -> Limits:
    """Return the limits on the variable as a whole."""
    return TOTAL_LIMITS.of(variable) or ()


def each_limits(variable: Variable) -> Limits:
    """Return the limits on every group."""
    return (GROUP_LIMITS.of(variable) or {}).get("each", ())


def named_limits(variable: Variable) -> dict[str, Limits]:
    """Return the limits on single groups, by their labels as they were written."""
    groups = GROUP_LIMITS.of(variable) or {}
    return {label: limits for label, limits in groups.items() if label != "each"}


def all_limits(variable: Variable) -> Iterator[Limit]:
    """Yield every limit of a variable, on whatever it is."""
    yield from total_limits(variable)
    for limits in (GROUP_LIMITS.of(variable) or {}).values():
        yield from limits


def find_conflicts(case: Case, variable: Variable) -> Iterator[ConfigError]:
    """Yield the limits on a statistic that will not exist, and those that nothing could meet."""
    case_keys = {"calibration": case.calibration, "trial": case.trial}
    for limit in total_limits(variable):
        key = limit.statistic.needs
        if key and not (case_keys.get(key) or key in variable.rules):
            owner = "case" if key in case_keys else "variable"
            yield ConfigError(
                f"there is no {limit.statistic.name} without {key!r}. Add that to the {owner}, "
                "or remove the limit.",
                "limits",
                limit.name,
            )
    yield from _find_crossed(total_limits(variable), "limits")

    groups = GROUP_LIMITS.of(variable) or {}
    if groups and not case.groups:
        yield ConfigError("the case has no groups. Add 'groups' to it.", "group_limits")
    each = each_limits(variable)
    for label, limits in {"each": each, **groups}.items():
        for limit in limits:
            if limit.statistic.needs:
                yield ConfigError(
                    f"groups have no {limit.statistic.name}. Move the limit to 'limits'.",
                    "group_limits",
                    label,
                    limit.name,
                )
        yield from _find_crossed(each + limits, "group_limits", label)


def _find_crossed(limits: Limits, *path: str) -> Iterator[ConfigError]:
    bounds = dict(limits)
    for name, low in bounds.items():
        upper = name.replace("min_", "max_", 1)
        if low > bounds.get(upper, low):
            yield ConfigError(
                f"{name} ({low:g}) is above {upper} ({bounds[upper]:g}), so nothing can pass. "
                "Correct one.",
                *path,
                name,
            )


def describe_loosening(case: Case, old: Variable, new: Variable) -> Iterator[str]:
    """Yield each limit that was removed or widened."""
    yield from _describe_loosened(total_limits(old), total_limits(new), "")
    yield from _describe_loosened(each_limits(old), each_limits(new), " for each group")

    before = named_limits(old)
    after = named_limits(new)
    # `each` skips small groups for skill statistics, so there it cannot stand in for a named limit.
    stand_ins = tuple(limit for limit in each_limits(new) if limit.statistic.kind != "skill")
    for label in before | after:
        was = before.get(label, ())
        now = after.get(label, ())
        # A new limit on one group replaces the one that `each` gave it.
        overridden = dict(now).keys() - dict(was).keys()
        was += tuple(limit for limit in each_limits(old) if limit.name in overridden)
        yield from _describe_loosened(was, stand_ins + now, f" for {label}")


def _describe_loosened(old: Limits, new: Limits, scope: str) -> Iterator[str]:
    bounds = dict(new)
    for name, was in old:
        looser: Direction = "higher" if name.startswith("max_") else "lower"
        yield from describe_loosened_bound(name + scope, was, bounds.get(name), looser)
