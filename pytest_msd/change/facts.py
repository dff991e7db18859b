"""The facts of a change: its direction and size, and at which points, series and sites."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.accountdata import Moved, MovedGroups
from pytest_msd.change.cause_wording import describe_share, describe_shift_of_values
from pytest_msd.change.dimensions import format_time
from pytest_msd.change.movement import Movement, Place
from pytest_msd.tables.table import Codes, Mask
from pytest_msd.text import shorten

_MOST_GROUPS = 5
_MOST_SITES_NAMED = 3
_LONGEST_LABEL = 40
_FEWEST_FOR_TYPICAL = 3
_CANCELLING = 0.2
"""If the mean change is under this share of its mean size, it says little without that size."""
_CANCELLED = 1e-9
"""Under this share, it is only what the arithmetic left."""


class Facts(NamedTuple):
    """The facts of a change.

    Attributes:
        summary: The few words that sum them up.
        only_sites: The labels of the sites that moved, if `moved.text` lists them.
        farthest_site: The label of the site that `moved.text` says moved most.
        text_without_farthest: For an account that goes on to give that site's change itself.
    """

    moved: Moved
    summary: str
    only_sites: list[str]
    farthest_site: str | None
    text_without_farthest: str


class _SiteFacts(NamedTuple):
    """Two clauses, on the median site and on the one that moved most, and the latter's label."""

    median: str
    farthest: str
    label: str


class _Oddity(NamedTuple):
    """Values that have turned constant, negative or zero."""

    text: str
    is_the_main_thing: bool = True


def gather_facts(movement: Movement) -> Facts:
    """Count and describe the points, series and sites that moved."""
    delta = movement.delta
    is_moved = movement.is_moved
    up = int(np.count_nonzero(is_moved & (delta > 0)))
    down = int(np.count_nonzero(is_moved)) - up
    moved = Moved(n=len(delta), up=up, down=down, mean=float(delta.mean()))
    moved.within = list(_find_moved_groups(movement))
    if movement.times:
        first = int(movement.times.codes[is_moved].min())
        moved.start = format_time(movement.times.instants[first], movement.times.dated)
        moved.before_start = int(np.count_nonzero(movement.times.codes < first))

    text, summary = _describe_direction(movement, moved)
    text += _describe_series(movement)
    only_sites = _list_only_sites(movement, moved)
    if movement.sites and only_sites:
        text += f", only in {name_groups(movement.sites.name, only_sites)}"
    oddities = list(_describe_oddities(movement))
    if oddities and oddities[0].is_the_main_thing:
        summary = oddities[0].text
    ending = "".join(f". {capitalise(oddity.text)}" for oddity in oddities)
    sites = _describe_sites(movement)
    if sites is None:
        moved.text = text + ending
        return Facts(moved, summary, only_sites, None, moved.text)
    moved.text = f"{text}. {sites.median}, and {sites.farthest}{ending}"
    return Facts(moved, summary, only_sites, sites.label, f"{text}. {sites.median}{ending}")


def capitalise(sentence: str) -> str:
    """Start a sentence with a capital, and leave the rest of it as it is."""
    return sentence[:1].upper() + sentence[1:]


def _describe_size(movement: Movement, rows: Codes | Mask | slice = slice(None)) -> str:
    """Write the mean change at some points, such as '9% higher' or '3.3 days later'."""
    change = float(movement.delta[rows].mean())
    if _cancels_out(movement, rows, _CANCELLED):
        return "no earlier or later" if movement.dated else "no higher or lower"
    old_mean = float(movement.old[rows].mean()) if movement.has_true_zero else 0.0
    if old_mean > 0:
        return describe_share(change / old_mean)
    return describe_shift_of_values(change, movement.unit, movement.dated)


def describe_place(movement: Movement, place: Place) -> tuple[str, str]:
    """Return the change in one place, in short and as in 'is 9% higher on average'."""
    rows = place.is_inside
    if _cancels_out(movement, rows, _CANCELLING):
        size = _describe_either_way(movement, float(abs(movement.delta[rows]).mean()))
        return size, f"differs by {size} on average"
    size = _describe_size(movement, rows)
    return size, f"is {size} on average"


def _cancels_out(movement: Movement, rows: Codes | Mask | slice, share: float) -> bool:
    """Tell whether the mean change at some points is at most a share of its mean size."""
    delta = movement.delta[rows]
    return bool(abs(delta.sum()) <= share * abs(delta).sum())


def _describe_either_way(movement: Movement, size: float) -> str:
    amount = describe_shift_of_values(size, movement.unit, movement.dated)
    return f"{amount.rpartition(' ')[0]} either way"


def count_moved_by_group(movement: Movement, codes: Codes) -> tuple[Codes, int]:
    """Return the groups in which any point moved, and how many groups have points."""
    moved = np.flatnonzero(np.bincount(codes[movement.is_moved]))
    return moved, int(np.count_nonzero(np.bincount(codes)))


def name_groups(name: str, labels: Sequence[str]) -> str:
    """List the first few groups of one grouping, as in 'basin=a,b,c and 4 more'."""
    first, *others = (shorten(label, _LONGEST_LABEL) for label in labels[:_MOST_SITES_NAMED])
    text = ",".join([first, *(label.removeprefix(f"{name}=") for label in others)])
    if len(labels) > _MOST_SITES_NAMED:
        text += f" and {len(labels) - _MOST_SITES_NAMED:,} more"
    return text


def name_place(place: Place) -> str:
    """Name a group, or where some groups cross."""
    return "; ".join(shorten(label, _LONGEST_LABEL) for label in place.labels)


def name_points(keys: list[str]) -> str:
    """List the first two points, whose keys have commas of their own."""
    more = f"; and {len(keys) - 2} more" if len(keys) > 2 else ""
    return "; ".join(shorten(key, 2 * _LONGEST_LABEL) for key in keys[:2]) + more


def _find_moved_groups(movement: Movement) -> Iterator[MovedGroups]:
    for grouping in movement.groupings:
        # Where the sample shows many groups, all the points need not be looked at.
        rows = movement.sample.rows
        if len(np.unique(grouping.codes[rows][movement.is_moved[rows]])) > _MOST_GROUPS:
            continue
        codes, size = count_moved_by_group(movement, grouping.codes)
        if len(codes) <= _MOST_GROUPS:
            labels = [grouping.labels[code] for code in codes.tolist()]
            yield MovedGroups(grouping=grouping.name, labels=labels, of=size)


def _describe_direction(movement: Movement, moved: Moved) -> tuple[str, str]:
    """Return the direction, size and number of points: in full, and in short."""
    size = _describe_size(movement)
    if movement.has_true_zero:
        amount = describe_shift_of_values(moved.mean, movement.unit, dated=False)
        long_size = f"{size} on average (by {amount.rpartition(' ')[0]})"
    else:
        long_size = f"{size} on average"
    points = f"{moved.n:,} point{'' if moved.n == 1 else 's'}"
    if not (moved.up and moved.down):
        count = moved.up + moved.down
        return f"{long_size}, at {count:,} of {points}", f"{size}, at {count:,} of {moved.n:,}"

    higher, lower = ("later", "earlier") if movement.dated else ("higher", "lower")
    counts = f"{higher} at {moved.up:,} of {points} and {lower} at {moved.down:,}"
    if _cancels_out(movement, slice(None), _CANCELLING):
        either_way = _describe_either_way(movement, float(abs(movement.delta).mean()))
        summary = f"{either_way}, at {moved.up + moved.down:,} of {moved.n:,}"
        return f"{size} on average, but with a mean size of {either_way}: {counts}", summary
    count = moved.up if moved.mean > 0 else moved.down
    return f"{long_size}: {counts}", f"{size}, at {count:,} of {moved.n:,}"


def _describe_series(movement: Movement) -> str:
    """Say in how many series the points moved, if there are several."""
    if movement.series is None:
        return ""
    codes, size = count_moved_by_group(movement, movement.series)
    return f", in {len(codes):,} of {size:,} series" if size > 1 else ""


def _list_only_sites(movement: Movement, moved: Moved) -> list[str]:
    """Return the labels of the sites that moved, if those are few and others did not."""
    for groups in moved.within:
        is_of_sites = movement.sites is not None and groups.grouping == movement.sites.name
        if is_of_sites and len(groups.labels) < min(groups.of, _MOST_SITES_NAMED + 1):
            return groups.labels
    return []


def _describe_sites(movement: Movement) -> _SiteFacts | None:
    """Give the median and the extreme of the sites that moved, so that no one speaks for all."""
    sites = movement.sites
    if sites is None:
        return None
    codes, count = count_moved_by_group(movement, sites.codes)
    # With a true zero, each site's change is a share of its own values.
    bases = np.bincount(sites.codes, movement.old if movement.has_true_zero else None)[codes]
    if len(codes) < _FEWEST_FOR_TYPICAL or not bases.all():
        return None
    changes = np.bincount(sites.codes, movement.delta)[codes] / bases
    sizes = np.bincount(sites.codes, abs(movement.delta))[codes] / bases

    # Where ups and downs cancel within the sites, their means would point to the wrong one.
    is_either_way = abs(changes).max() < 0.5 * sizes.max()
    if is_either_way:
        changes = sizes
    # Sites that all changed alike tell nothing.
    if not changes.max() - changes.min() > _CANCELLING * np.median(sizes):
        return None

    def describe(change: float) -> str:
        if movement.has_true_zero:
            text = describe_share(change)
        else:
            text = describe_shift_of_values(change, movement.unit, movement.dated)
        return f"{text.rpartition(' ')[0]} either way" if is_either_way else text

    among = f"of {count:,}" if len(codes) == count else f"of the {len(codes):,} that moved"
    verb = "differs by" if is_either_way else "is"
    farthest = int(abs(changes).argmax())
    label = sites.labels[codes[farthest]]
    return _SiteFacts(
        f"The median {sites.name} {among} {verb} {describe(float(np.median(changes)))}",
        f"{name_groups(sites.name, [label])} moved most: {describe(changes[farthest])}",
        label,
    )


def _describe_oddities(movement: Movement) -> Iterator[_Oddity]:
    old = movement.old
    new = movement.new
    lowest = new.min()
    if lowest == new.max() and old.min() < old.max():
        value = format_time(lowest, dated=True) if movement.dated else f"{lowest:.4g}"
        yield _Oddity(f"every value is now {'zero' if lowest == 0 else value}")
        return

    if lowest <= 0 and not movement.dated:
        is_moved = movement.is_moved
        negative = int(np.count_nonzero((new < 0) & is_moved))
        if negative and old.min() >= 0:
            yield _Oddity(f"{_count_values(negative)} turned negative", movement.has_true_zero)
        zeros = int(np.count_nonzero((new == 0) & is_moved))
        # Where as many have left zero, it is only that the dry spells or the nights have shifted.
        if zeros > 2 * np.count_nonzero((old == 0) & is_moved):
            are_most = 2 * zeros > np.count_nonzero(is_moved)
            yield _Oddity(f"{_count_values(zeros)} turned zero", bool(are_most))
            return
    for text in _describe_constant_series(movement):
        yield _Oddity(text, is_the_main_thing=False)


def _describe_constant_series(movement: Movement) -> Iterator[str]:
    series = movement.series
    if series is None:
        return
    example = np.zeros(series.max() + 1, np.intp)
    example[series] = np.arange(len(series))
    varies = np.bincount(series, movement.new != movement.new[example][series]) > 0
    if varies.all():
        return
    varied = np.bincount(series, movement.old != movement.old[example][series]) > 0
    count = int(np.count_nonzero(varied & ~varies & (np.bincount(series) > 2)))
    if count:
        yield f"{count:,} series {'has' if count == 1 else 'have'} turned constant"


def _count_values(count: int) -> str:
    return "1 value has" if count == 1 else f"{count:,} values have"
