"""The keys `limits` and `group_limits`: how they are read, what they need, what loosens them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec import Struct

from pytest_msd.cases.case import Case, Variable
from pytest_msd.cases.kinds import (
    ConfigError,
    Kind,
    as_mapping,
    explain_typo,
    quote_value,
    record,
    without_nulls,
)
from pytest_msd.cases.loosening import Direction, describe_loosened_bound
from pytest_msd.cases.scalars import NUMBER_SCHEMA, PERCENT_SCHEMA, amount, number, share
from pytest_msd.catalogue import LIMITS, Limit, Statistic, make_limit
from pytest_msd.errors import InputError, suggestion
from pytest_msd.rules.rule import Key
from pytest_msd.spelling import fold_spelling

Limits = tuple[Limit, ...]

_GROUP_LABEL = "[=<]"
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


class GroupingLimits(Struct, frozen=True):
    """The limits over the groups of one grouping, such as all basins."""

    each: Limits = ()
    median: Limits = ()


class GroupLimits(Struct, frozen=True):
    """What `group_limits` holds. Names and labels are as they were written.

    Attributes:
        each: The limits on every group of every grouping.
        groupings: By a grouping's name. Its own `each` overrides the one above, limit by limit.
        named: By a group's label. These override both.
    """

    each: Limits = ()
    groupings: Mapping[str, GroupingLimits] = {}
    named: Mapping[str, Limits] = {}


def _require_some(limits: Limits) -> Limits:
    if not limits:
        raise ConfigError("no limit is given. Add one, and quote a label that has a comma.")
    return limits


_SOME_LIMITS = _LIMITS.then(_require_some)
_GROUPING_LIMITS = record(
    {
        "each": _SOME_LIMITS.about("Limits on each of its groups."),
        "median": _SOME_LIMITS.about("Limits on the median of its groups."),
    },
    "{median: {min_kge: 0.8}, each: {min_kge: 0.4}}",
)


def _read_grouping_limits(name: str, value: Any) -> GroupingLimits:
    if not isinstance(value, Mapping) or any(key in LIMITS for key in value):
        raise ConfigError(
            f"{quote_value(name)} is not a group's label. Put limits under 'each', under a label "
            "such as 'year=1988', or under a grouping's 'each' or 'median', as in "
            "{site: {median: {min_kge: 0.8}}}.",
            name,
        )
    fields = without_nulls(_GROUPING_LIMITS.at(name, value))
    if not fields:
        raise ConfigError("no limit is given. Add 'each' or 'median'.", name)
    return GroupingLimits(**fields)


def _read_group_limits(value: Any) -> GroupLimits | None:
    entries = as_mapping(value, "{each: {max_rmsd: 2}}")
    if not entries:
        return None
    each: Limits = ()
    groupings = {}
    named = {}
    for key, written in entries.items():
        name = str(key)
        if name == "each":
            each = _SOME_LIMITS.at(name, written)
        elif re.search(_GROUP_LABEL, name):
            named[name] = _SOME_LIMITS.at(name, written)
        else:
            groupings[name] = _read_grouping_limits(name, written)
    return GroupLimits(each, groupings, named)


# An empty mapping limits nothing, and so must not count as something to check.
TOTAL_LIMITS: Key[Limits | None] = Key(
    "limits", _LIMITS.about("Bounds on its statistics."), build=lambda limits: limits or None
)
GROUP_LIMITS: Key[GroupLimits | None] = Key(
    "group_limits",
    Kind(
        _read_group_limits,
        {
            "type": "object",
            "properties": {"each": _LIMITS.schema},
            "patternProperties": {_GROUP_LABEL: _LIMITS.schema},
            "additionalProperties": _GROUPING_LIMITS.schema,
        },
    ).about("Limits for each group, over the groups of a grouping, and for groups by label."),
)


def total_limits(variable: Variable) -> Limits:
    """Return the limits on the variable as a whole."""
    return TOTAL_LIMITS.of(variable) or ()


def group_limits(variable: Variable) -> GroupLimits:
    """Return the limits on its groups, which may be none."""
    return GROUP_LIMITS.of(variable) or GroupLimits()


def limits_by_grouping(case: Case, variable: Variable) -> dict[str, GroupingLimits]:
    """Return the limits over each of the case's groupings, with those that `each` gives to all."""
    written = group_limits(variable)
    own = {_find_grouping(case, name): limits for name, limits in written.groupings.items()}
    by_grouping = {}
    for name in _list_groupings(case):
        limits = own.get(name, GroupingLimits())
        by_grouping[name] = GroupingLimits(override(written.each, limits.each), limits.median)
    return by_grouping


def override(general: Iterable[Limit], own: Iterable[Limit]) -> Limits:
    """Return both sets of limits. Where they share a name, `own` gives the bound."""
    return tuple({limit.name: limit for limit in (*general, *own)}.values())


def all_limits(variable: Variable) -> Iterator[Limit]:
    """Yield every limit of a variable, on whatever it is."""
    yield from total_limits(variable)
    written = GROUP_LIMITS.of(variable)
    if written:
        for _, limits in _list_group_limits(written):
            yield from limits


def _list_group_limits(written: GroupLimits) -> Iterator[tuple[tuple[str, ...], Limits]]:
    """Yield each set of limits, with the keys that lead to it."""
    yield ("each",), written.each
    for name, limits in written.groupings.items():
        yield (name, "each"), limits.each
        yield (name, "median"), limits.median
    for label, named in written.named.items():
        yield (label,), named


def _list_groupings(case: Case) -> list[str]:
    return [",".join(grouping.name for grouping in crossing) for crossing in case.groups]


def _find_grouping(case: Case, written: str) -> str | None:
    """Return a grouping's name in results. 'year(date), Site' finds 'site,year'."""
    wanted = _fold_names(written)
    for name, crossing in zip(_list_groupings(case), case.groups, strict=True):
        short_names = {fold_spelling(str(part)): fold_spelling(part.name) for part in crossing}
        if {short_names.get(part, part) for part in wanted} == _fold_names(name):
            return name
    return None


def _fold_names(names: str) -> set[str]:
    return {fold_spelling(name) for name in names.split(",")}


def _find_each_of_label(case: Case, variable: Variable, label: str) -> Limits:
    """Return the limits that `each` gives a group, whose grouping its label tells."""
    names = re.findall(r"(?:^|,)([^,=<>]*)[=<>]", label)
    grouping = _find_grouping(case, ",".join(names))
    if grouping is None:
        return group_limits(variable).each
    return limits_by_grouping(case, variable)[grouping].each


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

    if GROUP_LIMITS.of(variable):
        for error in _find_group_conflicts(case, variable):
            yield ConfigError(str(error), "group_limits", *error.path)


def _find_group_conflicts(case: Case, variable: Variable) -> Iterator[ConfigError]:
    written = group_limits(variable)
    if not case.groups:
        yield ConfigError("the case has no groups. Add 'groups' to it.")
        return
    for path, limits in _list_group_limits(written):
        for limit in limits:
            if limit.statistic.needs:
                text = f"groups have no {limit.statistic.name}. Move the limit to 'limits'."
                yield ConfigError(text, *path, limit.name)

    yield from _find_crossed(written.each, "each")
    seen = set()
    for name, own in written.groupings.items():
        grouping = _find_grouping(case, name)
        if grouping is None:
            advice = suggestion(name, _list_groupings(case))
            yield ConfigError(f"{quote_value(name)} is none of the case's 'groups'. {advice}", name)
        elif grouping in seen:
            text = f"{quote_value(name)} names a grouping that has limits already. Merge the two."
            yield ConfigError(text, name)
        seen.add(grouping)
        each = override(written.each, own.each)
        yield from _find_crossed(each, name, "each")
        yield from _find_crossed(own.median, name, "median")
    for label, limits in written.named.items():
        yield from _find_crossed(_find_each_of_label(case, variable, label) + limits, label)


def _find_crossed(limits: Limits, *path: str) -> Iterator[ConfigError]:
    bounds = dict(limits)
    for name, low in bounds.items():
        upper = name.replace("min_", "max_")
        if upper in bounds and low > bounds[upper]:
            yield ConfigError(
                f"{name} ({low:g}) is above {upper} ({bounds[upper]:g}), so nothing can pass. "
                "Correct one.",
                *path,
                name,
            )


def describe_loosening(case: Case, old: Variable, new: Variable) -> Iterator[str]:
    """Yield each limit that was removed or widened."""
    yield from _describe_loosened(total_limits(old), total_limits(new), "")
    yield from _describe_loosened_groupings(case, old, new)

    before = group_limits(old).named
    after = group_limits(new).named
    for label in {**before, **after}:
        was = before.get(label, ())
        now = after.get(label, ())
        # A new limit on one group replaces the one that `each` gave it.
        overridden = dict(now).keys() - dict(was).keys()
        old_each = _find_each_of_label(case, old, label)
        was += tuple(limit for limit in old_each if limit.name in overridden)
        # `each` skips small groups for skill, so there it cannot stand in for a named limit.
        new_each = _find_each_of_label(case, new, label)
        stand_ins = tuple(limit for limit in new_each if limit.statistic.kind != "skill")
        yield from _describe_loosened(was, stand_ins + now, f" for {label}")


def _describe_loosened_groupings(case: Case, old: Variable, new: Variable) -> Iterator[str]:
    before = group_limits(old)
    after = group_limits(new)
    if not before.groupings and not after.groupings:
        yield from _describe_loosened(before.each, after.each, " for each group")
        return
    now = limits_by_grouping(case, new)
    for name, was in limits_by_grouping(case, old).items():
        yield from _describe_loosened(was.each, now[name].each, f" for each {name}")
        yield from _describe_loosened(was.median, now[name].median, f" for the median {name}")


def _describe_loosened(old: Limits, new: Limits, scope: str) -> Iterator[str]:
    bounds = dict(new)
    for name, was in old:
        looser: Direction = "higher" if name.startswith("max_") else "lower"
        yield from describe_loosened_bound(name + scope, was, bounds.get(name), looser)
