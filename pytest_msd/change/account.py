"""The account of a change: the facts, a named cause where one fits, and otherwise a profile."""

import math
from itertools import pairwise

import numpy as np

from pytest_msd.change.cause import Candidate, describe_straight_line, find_cause
from pytest_msd.change.cause_wording import describe_lag, describe_share, describe_shift_of_values
from pytest_msd.change.facts import (
    capitalise,
    describe_size,
    gather_facts,
    name_groups,
    name_points,
)
from pytest_msd.change.lag import Lag
from pytest_msd.change.movement import Movement
from pytest_msd.change.profile import Profile, find_profile, profile_as_one_class, profile_of_group
from pytest_msd.errors import plural
from pytest_msd.pairing.groups import Partition
from pytest_msd.results import Cause, ChangeClass, Moved
from pytest_msd.text import shorten

_NEEDS_NO_PROFILE = 0.01
"""A cause that leaves less of the change than this is the whole account."""
_MOSTLY = 0.9
"""The share of the squared change that some points must hold for the word 'mostly'."""
_MOST_POINTS_NAMED = 5
_LONGEST_LABEL = 44
_WORDS_FOR_RISING = {
    "time": ("later on", "earlier on"),
    "age": ("the older the series", "the younger the series"),
    "level": ("at high values", "at low values"),
}


@np.errstate(all="ignore")
def give_account(movement: Movement, is_noise_of_seeds: bool = False) -> tuple[Moved, Cause]:
    """Describe how an output has moved.

    Args:
        movement: The two outputs.
        is_noise_of_seeds: Whether other seeds explain the change, so that any pattern is chance.
    """
    moved, summary = gather_facts(movement)
    if is_noise_of_seeds:
        text = f"{moved.text}. Other seeds could move MSD as much"
        classes = profile_as_one_class(movement).classes
        return moved, Cause(kind="profile", text=text, summary=summary, classes=classes)

    search = find_cause(movement, moved)
    if search.cause:
        return moved, _describe_named_cause(movement, search.cause)

    return moved, _describe_by_profile(movement, moved, summary, search.partial_lag)


def _describe_by_profile(movement: Movement, moved: Moved, summary: str, lag: Lag | None) -> Cause:
    profile = find_profile(movement)
    patterns = [describe_straight_line(movement), _describe_pattern(movement, profile)]
    main_points = _describe_main_points(movement)
    main_group = None if main_points else _find_main_group(movement)
    if main_points:
        patterns.insert(0, main_points)
    elif main_group:
        grouping, code = main_group
        label = name_groups([grouping.labels[code]])
        size = describe_size(movement, grouping.codes == code)
        summary = f"mostly {label}: {size}"
        if all(dimension.kind == "labels" for dimension in profile.along):
            profile = profile_of_group(movement, grouping, code)
            patterns = []
        patterns.insert(0, f"it is mostly in {label}, which is {size} on average")

    along = [dimension.name for dimension in profile.along]
    first = moved.text
    if lag:
        summary, first = _describe_partial_lag(lag)
        patterns.insert(0, moved.text)
        along.insert(0, "lag")
    text = ". ".join([first, *(capitalise(pattern) for pattern in patterns if pattern)])
    return Cause(kind="profile", text=text, summary=summary, along=along, classes=profile.classes)


def _describe_named_cause(movement: Movement, candidate: Candidate) -> Cause:
    sentence = f"{candidate.subject} {candidate.predicate}"
    # Rounding down keeps 99.6% from being called all of it.
    share = math.floor(100 * (1 - candidate.unexplained) + 0.05)
    text = f"{sentence} (explains {share}% of the change)"
    if candidate.group:
        profile = profile_of_group(movement, *candidate.group)
    elif candidate.doubt < _NEEDS_NO_PROFILE:
        profile = profile_as_one_class(movement)
    else:
        profile = find_profile(movement)
        pattern = _describe_pattern(movement, profile)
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
    elif lag.is_uneven:
        summary += ", unevenly"
    share = math.floor(100 * (1 - lag.unexplained) + 0.05)
    return summary, f"{summary} (the lag explains {share}% of the change)"


def _describe_main_points(movement: Movement) -> str | None:
    """Name the few points that hold nearly all of a change, where others moved a little too."""
    squares = movement.delta**2
    count = min(_MOST_POINTS_NAMED, len(squares) // 10)
    if count * squares.max() < _MOSTLY * squares.sum():
        return None
    rows = np.argpartition(-squares, count)[:count]
    rows = rows[np.argsort(-squares[rows], kind="stable")]
    is_enough = squares[rows].cumsum() >= _MOSTLY * squares.sum()
    if not is_enough.any():
        return None
    rows = rows[: is_enough.argmax() + 1]
    keys = name_points([movement.key(int(row)) for row in rows])
    size = describe_shift_of_values(movement.delta[rows[0]], movement.unit, movement.dated)
    return f"it is mostly at {plural(len(rows), 'point')}: {keys}. The farthest is {size}"


def _describe_pattern(movement: Movement, profile: Profile) -> str | None:
    """Say how the change varies among the classes. Every word holds for their stated numbers."""
    if not profile.along:
        return None
    dimension = profile.along[-1]
    if profile.sites:
        inside = profile.classes[:-1]
        sites, _, _ = inside[0].label.rpartition(f"; {dimension.name}=")
        extremes = _describe_extremes(movement, inside, skip=len(f"{sites}; "))
        names = name_groups(list(profile.sites))
        return f"in {names} it varies with {dimension.name}: {extremes}"

    classes = [each for each in profile.classes if not each.label.endswith("=(empty)")]
    if dimension.kind == "labels":
        return f"it differs by {dimension.name}: {_describe_extremes(movement, profile.classes)}"
    extremes = _describe_extremes(movement, classes)
    sizes = [_size_of(each, classes) for each in classes]
    if dimension.kind == "ordered":
        kind = "relative change" if _have_ratios(classes) else "change"
        words = _WORDS_FOR_RISING.get(
            dimension.name, (f"the greater the {dimension.name}", f"the lower the {dimension.name}")
        )
        for ordered, word in zip((sizes, sizes[::-1]), words, strict=True):
            if _grows_steadily(ordered):
                return f"the {kind} is larger {word}: {extremes}"
    return f"it varies with {dimension.name}: {extremes}"


def _find_main_group(movement: Movement) -> tuple[Partition, int] | None:
    """Return the smallest group that holds nearly all the change, unless its size explains that."""
    rows, counts = movement.sample
    found = []
    for grouping in movement.groupings:
        # The sample rules out most groupings, which then need no pass over all the points.
        sampled = np.bincount(grouping.codes[rows], counts * movement.delta[rows] ** 2)
        if not sampled.max() > 0.5 * sampled.sum():
            continue
        code = int(sampled.argmax())
        is_inside = grouping.codes == code
        squares = movement.delta**2
        share = squares[is_inside].sum() / squares.sum()
        # Most of any change lies in the most numerous points, or in the largest values.
        extent = is_inside.mean()
        if movement.has_true_zero:
            sizes = movement.old**2
            extent = max(extent, sizes[is_inside].sum() / sizes.sum())
        if share >= _MOSTLY and (1 - share) * extent < 0.1 * share * (1 - extent):
            found.append((is_inside.sum(), grouping, code))
    if not found:
        return None
    _, grouping, code = min(found, key=lambda entry: int(entry[0]))
    return grouping, code


def _have_ratios(classes: list[ChangeClass]) -> bool:
    return all(each.ratio is not None for each in classes)


def _size_of(entry: ChangeClass, among: list[ChangeClass]) -> float:
    """Return a class's change as a share, if all have one, and else as a difference."""
    if entry.ratio is not None and _have_ratios(among):
        return entry.ratio
    return entry.mean


def _grows_steadily(sizes: list[float]) -> bool:
    """Tell whether changes run steadily towards the last, and start near zero or on its side."""
    signed = [size if sizes[-1] > 0 else -size for size in sizes]
    is_steady = all(before < after for before, after in pairwise(signed))
    return is_steady and signed[0] > -0.2 * signed[-1]


def _describe_extremes(movement: Movement, classes: list[ChangeClass], skip: int = 0) -> str:
    """Give the classes with the lowest and the highest change. Their labels start at `skip`."""
    sizes = [_size_of(each, classes) for each in classes]
    ends = sorted({sizes.index(min(sizes)), sizes.index(max(sizes))})
    parts = []
    for index in ends:
        entry = classes[index]
        if entry.mean == 0:
            size = "no mean change"
        elif not _have_ratios(classes):
            size = describe_shift_of_values(entry.mean, movement.unit, movement.dated)
        else:
            size = describe_share(sizes[index])
        parts.append(f"{size} at {shorten(entry.label[skip:], _LONGEST_LABEL)}")
    return ", and ".join(parts)
