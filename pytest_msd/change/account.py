"""The account of a change: the facts, a named cause where one fits, and otherwise a profile."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pytest_msd.accountdata import Cause, ChangeClass, Moved
from pytest_msd.change.cause import (
    Candidate,
    count_nameable_points,
    describe_straight_line,
    find_cause,
)
from pytest_msd.change.cause_wording import describe_lag, describe_share, describe_shift_of_values
from pytest_msd.change.dimensions import Dimension
from pytest_msd.change.facts import (
    Facts,
    capitalise,
    describe_place,
    gather_facts,
    name_groups,
    name_place,
    name_points,
)
from pytest_msd.change.lag import Lag
from pytest_msd.change.movement import Movement, Place, select_group
from pytest_msd.change.profile import Profile, find_profile, profile_as_one_class, profile_of_place
from pytest_msd.errors import plural
from pytest_msd.tables.table import Codes, Mask
from pytest_msd.text import shorten

_NEEDS_NO_PROFILE = 0.01
"""A cause that leaves less of the change than this is the whole account."""
_MOSTLY = 0.9
"""The share of the squared change that some points must hold for the word 'mostly'."""
_MOSTLY_IF_ALIKE = 2 / 3
"""And the share when every series counts alike, so that the largest does not speak for all."""
_MOST_IN_ONE_POINT = 2 / 3
_STANDS_OUT = 3
_CLEARLY_SMALLER = 2 / 3
"""A change that is much the same everywhere is not said to be larger anywhere."""
_LONGEST_LABEL = 60
_NOTHING = 1e-9
"""A class whose change is under this share of another's has only what the arithmetic left."""
_WORDS_FOR_RISING = {
    "time": ("later on", "earlier on"),
    "age": ("the older the series", "the younger the series"),
    "level": ("at high values", "at low values"),
}
_MEANINGS = {"level": "the baseline's percentile", "age": "the time since a series began"}


@np.errstate(all="ignore")
def give_account(movement: Movement, is_noise_of_seeds: bool = False) -> tuple[Moved, Cause]:
    """Describe how an output has moved.

    Args:
        movement: The two outputs, which differ at some point.
        is_noise_of_seeds: Whether other seeds explain the change, so that any pattern is chance.
    """
    facts = gather_facts(movement)
    moved = facts.moved
    if is_noise_of_seeds:
        text = f"{moved.text}. Other seeds could move MSD as much"
        classes = profile_as_one_class(movement).classes
        return moved, Cause(kind="profile", text=text, summary=facts.summary, classes=classes)

    search = find_cause(movement, moved)
    if search.cause:
        return moved, _describe_named_cause(movement, search.cause)

    return moved, _describe_by_profile(movement, facts, search.partial_lag)


def _describe_by_profile(movement: Movement, facts: Facts, lag: Lag | None) -> Cause:
    summary = facts.summary
    profile = find_profile(movement)
    pattern = _describe_pattern(movement, profile, facts.only_sites)
    patterns = [describe_straight_line(movement), pattern]
    main_points = _find_main_points(movement)
    main_group = _find_main_group(movement)
    places = [each.label for each in profile.classes]
    if main_points is not None and not _has_rest_changed(movement, main_group, main_points):
        patterns.insert(0, _describe_main_points(movement, main_points))
    elif main_group:
        label = name_place(main_group)
        size, predicate = describe_place(movement, main_group)
        summary = f"mostly {label}: {size}"
        places += main_group.labels
        if all(dimension.kind == "labels" for dimension in profile.along):
            profile = profile_of_place(movement, main_group)
            places = main_group.labels
            patterns = []
        patterns.insert(0, f"it is mostly in {label}, which {predicate}")

    along = [dimension.name for dimension in profile.along]
    first = facts.text_without_farthest if facts.farthest_site in places else facts.moved.text
    if lag:
        patterns.insert(0, first)
        summary, first = _describe_partial_lag(lag)
        along.insert(0, "lag")
    text = ". ".join([first, *(capitalise(pattern) for pattern in patterns if pattern)])
    return Cause(kind="profile", text=text, summary=summary, along=along, classes=profile.classes)


def _describe_named_cause(movement: Movement, candidate: Candidate) -> Cause:
    sentence = f"{candidate.subject} {candidate.predicate}"
    text = f"{sentence} ({_describe_explained(candidate.unexplained)})"
    if candidate.place:
        profile = profile_of_place(movement, candidate.place)
    elif candidate.doubt < _NEEDS_NO_PROFILE:
        profile = profile_as_one_class(movement)
    else:
        profile = find_profile(movement)
        # An exact line says all that the classes would.
        pattern = describe_straight_line(movement) or _describe_pattern(movement, profile)
        if pattern:
            text += f". {capitalise(pattern)}"

    summary = candidate.summary or sentence.removeprefix("the output ").removeprefix("is ")
    return Cause(
        kind=candidate.kind,
        text=text,
        summary=summary,
        along=[dimension.name for dimension in profile.along],
        classes=profile.classes,
    )


def _describe_partial_lag(lag: Lag) -> tuple[str, str]:
    """Return the lag in short, and as a sentence."""
    summary = f"about {describe_lag(lag.length, lag.unit, comparative=True)}"
    if lag.is_smoother:
        summary += ", and smoother"
    elif lag.is_surely_uneven:
        summary += ", unevenly"
    return summary, f"{summary} (the lag {_describe_explained(lag.unexplained)})"


def _describe_explained(unexplained: float) -> str:
    # Rounding down keeps 99.6% from being called all of it.
    return f"explains {math.floor(100 * (1 - unexplained) + 0.05)}% of the change"


def _find_main_points(movement: Movement) -> Codes | None:
    """Return the few points that hold nearly all of a change, where others moved a little too."""
    squares = movement.delta**2
    count = count_nameable_points(len(squares))
    if count * squares.max() <= _MOSTLY * squares.sum():
        return None
    rows = np.argpartition(-squares, count)[:count]
    rows = rows[np.argsort(-squares[rows], kind="stable")]
    is_enough = squares[rows].cumsum() >= _MOSTLY * squares.sum()
    if not is_enough.any():
        return None
    rows = rows[: is_enough.argmax() + 1]
    return rows if _holds_most_if_alike(movement, rows) else None


def _has_rest_changed(movement: Movement, group: Place | None, main_points: Codes) -> bool:
    """Tell whether a group stands out from the other points even without the main ones."""
    if group is None:
        return False
    is_rest = np.ones(len(movement.old), bool)
    is_rest[main_points] = False
    inside = abs(movement.delta[is_rest & group.is_inside])
    outside = abs(movement.delta[is_rest & ~group.is_inside])
    if not (len(inside) and len(outside)):
        return False
    return bool(inside.mean() > _STANDS_OUT * outside.mean())


def _describe_main_points(movement: Movement, rows: Codes) -> str:
    keys = name_points([movement.key(int(row)) for row in rows])
    size = describe_shift_of_values(movement.delta[rows[0]], movement.unit, movement.dated)
    if len(rows) == 1:
        return f"it is mostly at 1 point: {keys}. That is {size}"
    return f"it is mostly at {plural(len(rows), 'point')}: {keys}. The farthest is {size}"


def _holds_most_if_alike(movement: Movement, rows: Codes | Mask) -> bool:
    """Tell whether some points still hold most of the change when every series counts alike."""
    if movement.weights is None:
        return True
    squares = movement.weights * movement.delta**2
    return bool(squares[rows].sum() >= _MOSTLY_IF_ALIKE * squares.sum())


def _describe_pattern(
    movement: Movement, profile: Profile, named_sites: Sequence[str] = ()
) -> str | None:
    """Say how the change varies among the classes. Every word holds for their stated numbers.

    `named_sites` are those that the account has just listed.
    """
    if not profile.along:
        return None
    dimension = profile.along[-1]
    name = dimension.name
    if dimension.is_derived and name in _MEANINGS:
        name += f" ({_MEANINGS[name]})"
    if profile.sites:
        inside = profile.classes[:-1]
        sites, _, _ = inside[0].label.rpartition(f"; {dimension.name}=")
        labels = [shorten(each.label[len(f"{sites}; ") :], _LONGEST_LABEL) for each in inside]
        names = name_groups(profile.along[0].name, profile.sites)
        where = "there" if list(named_sites) == list(profile.sites) else f"in {names}"
        opening = f"{where} it varies with {name}"
        extremes = _describe_extremes(movement, inside, labels)
    elif dimension.kind == "labels":
        opening = f"it differs by {name}"
        extremes = _describe_extreme_sets(movement, profile)
    else:
        classes = [each for each in profile.classes if not each.label.endswith("=(empty)")]
        labels = [shorten(each.label, _LONGEST_LABEL) for each in classes]
        opening = _describe_trend(dimension, classes) or f"it varies with {name}"
        extremes = _describe_extremes(movement, classes, labels)
    return f"{opening}: {extremes}" if extremes else None


def _describe_trend(dimension: Dimension, classes: list[ChangeClass]) -> str | None:
    """Say towards which end of a dimension the change grows, if it does so steadily."""
    if dimension.kind != "ordered":
        return None
    kind = "relative change" if _have_ratios(classes) else "change"
    words = (f"the greater the {dimension.name}", f"the lower the {dimension.name}")
    if dimension.is_derived:
        words = _WORDS_FOR_RISING[dimension.name]
    sizes = _list_sizes(classes)
    for ordered, word in zip((sizes, sizes[::-1]), words, strict=True):
        if _grows_steadily(ordered):
            return f"the {kind} is larger {word}"
    return None


def _describe_extreme_sets(movement: Movement, profile: Profile) -> str | None:
    """Give the sets of labels with the lowest and the highest change. The unlisted one is last."""
    listed = []
    others = []
    for entry, members in zip(profile.classes, profile.members, strict=True):
        if entry.label.endswith("=(others)"):
            others.append((entry, f"{len(members):,} others"))
        else:
            listed.append((entry, name_groups(profile.along[0].name, members)))
    classes, labels = zip(*listed, *others, strict=True)
    return _describe_extremes(movement, list(classes), list(labels))


def _find_main_group(movement: Movement) -> Place | None:
    """Return the smallest group that holds nearly all the change, unless its size explains that."""
    rows, counts = movement.sample
    found = []
    for grouping in movement.groupings:
        # The sample rules out most groupings, which then need no pass over all the points.
        sampled = np.bincount(grouping.codes[rows], counts * movement.delta[rows] ** 2)
        if not sampled.max() > 0.5 * sampled.sum():
            continue
        group = select_group(grouping, int(sampled.argmax()))
        is_inside = group.is_inside
        squares = movement.delta**2
        share = squares[is_inside].sum() / squares.sum()
        # A stray point lies in some group, which is not to blame.
        if squares.max() > _MOST_IN_ONE_POINT * squares.sum():
            return None
        # Most of any change lies in the most numerous points, or in the largest values.
        extent = is_inside.mean()
        if movement.has_true_zero:
            sizes = movement.old**2
            extent = max(extent, sizes[is_inside].sum() / sizes.sum())
        is_beyond_extent = (1 - share) * extent < 0.1 * share * (1 - extent)
        if share >= _MOSTLY and is_beyond_extent and _holds_most_if_alike(movement, is_inside):
            found.append(group)
    return min(found, key=lambda group: np.count_nonzero(group.is_inside), default=None)


def _have_ratios(classes: list[ChangeClass]) -> bool:
    return all(each.ratio is not None for each in classes)


def _list_sizes(classes: list[ChangeClass]) -> list[float]:
    """Return each class's change as a share, if all have one, and else as a difference."""
    if _have_ratios(classes):
        return [each.ratio for each in classes if each.ratio is not None]
    return [each.mean for each in classes]


def _grows_steadily(sizes: list[float]) -> bool:
    """Tell whether changes run steadily towards the last, from near zero or well short of it."""
    signed = [size if sizes[-1] > 0 else -size for size in sizes]
    is_steady = all(abs(before) < after for before, after in pairwise(signed))
    return is_steady and -0.2 * signed[-1] < signed[0] < _CLEARLY_SMALLER * signed[-1]


def _describe_extremes(
    movement: Movement, classes: list[ChangeClass], labels: list[str]
) -> str | None:
    """Give the classes with the lowest and the highest change, unless those would read alike."""
    sizes = _list_sizes(classes)
    ends = sorted({sizes.index(min(sizes)), sizes.index(max(sizes))})
    parts = {}
    for index in ends:
        entry = classes[index]
        if abs(sizes[index]) <= _NOTHING * max(map(abs, sizes)):
            size = "no mean change"
        elif not _have_ratios(classes):
            size = describe_shift_of_values(entry.mean, movement.unit, movement.dated)
        else:
            size = describe_share(sizes[index])
        parts[size] = f"{size} at {labels[index]}"
    return ", and ".join(parts.values()) if len(parts) == 2 else None
