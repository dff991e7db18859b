"""The facts of a change: its direction and size, and at which points, series and sites."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pytest_msd.change.cause_wording import describe_share, describe_shift_of_values
from pytest_msd.change.dimensions import format_time
from pytest_msd.change.movement import Movement
from pytest_msd.errors import listing
from pytest_msd.pairing.groups import Partition
from pytest_msd.results import Moved, MovedGroups
from pytest_msd.tables.table import Codes, Floats, Mask
from pytest_msd.text import shorten

_MOST_GROUPS = 5
_MOST_SITES_NAMED = 3
_LONGEST_LABEL = 40
_FEWEST_FOR_TYPICAL = 3
_CANCELLING = 0.2
"""If the mean change is under this share of its mean size, it says little without that size."""


class _Oddity(NamedTuple):
    """Values that have turned constant, negative or zero."""

    text: str
    is_the_main_thing: bool = True


def gather_facts(movement: Movement) -> tuple[Moved, str]:
    """Return the facts of a change, and the few words that sum them up."""
    delta = movement.delta
    is_moved = movement.is_moved
    up = int(np.count_nonzero(is_moved & (delta > 0)))
    down = int(np.count_nonzero(is_moved)) - up
    moved = Moved(n=len(delta), up=up, down=down, mean=float(delta.mean()))
    moved.within = list(_find_moved_groups(movement))
    if movement.times and up + down:
        first = int(movement.times.codes[is_moved].min())
        moved.start = format_time(movement.times.instants[first], movement.times.dated)
        moved.before_start = int(np.count_nonzero(movement.times.codes < first))

    text, summary = _describe_direction(movement, moved)
    sentences = [text + _describe_series(movement, moved)]
    sentences += _describe_typical_site(movement)
    oddities = list(_describe_oddities(movement))
    moved.text = ". ".join([*sentences, *(capitalise(oddity.text) for oddity in oddities)])
    if oddities and oddities[0].is_the_main_thing:
        summary = oddities[0].text
    return moved, summary


def capitalise(sentence: str) -> str:
    """Start a sentence with a capital, and leave the rest of it as it is."""
    return sentence[:1].upper() + sentence[1:]


def describe_size(movement: Movement, rows: Codes | Mask | slice = slice(None)) -> str:
    """Write the mean change at some points, such as '9% higher' or '3.3 days later'."""
    change = float(movement.delta[rows].mean())
    old_mean = float(movement.old[rows].mean()) if movement.has_true_zero else 0.0
    if old_mean > 0:
        return describe_share(change / old_mean)
    return describe_shift_of_values(change, movement.unit, movement.dated)


def count_moved_by_group(movement: Movement, codes: Codes) -> tuple[Codes, int]:
    """Return the groups in which any point moved, and how many groups have points."""
    moved = np.flatnonzero(np.bincount(codes[movement.is_moved]))
    return moved, int(np.count_nonzero(np.bincount(codes)))


def name_groups(labels: list[str]) -> str:
    """List a few groups, each of them cut to a readable length."""
    return listing([shorten(label, _LONGEST_LABEL) for label in labels], _MOST_SITES_NAMED)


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
    size = describe_size(movement)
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
    mean_size = float(abs(movement.delta).mean())
    if abs(moved.mean) < _CANCELLING * mean_size:
        amount = describe_shift_of_values(mean_size, movement.unit, movement.dated)
        either_way = f"{amount.rpartition(' ')[0]} either way"
        summary = f"{either_way}, at {moved.up + moved.down:,} of {moved.n:,}"
        return f"{size} on average, but with a mean size of {either_way}: {counts}", summary
    count = moved.up if moved.mean > 0 else moved.down
    return f"{long_size}: {counts}", f"{size}, at {count:,} of {moved.n:,}"


def _describe_series(movement: Movement, moved: Moved) -> str:
    """Say in how many series the points moved, and name the sites if those are few."""
    text = ""
    if movement.series is not None:
        codes, size = count_moved_by_group(movement, movement.series)
        if size > 1:
            text = f", in {len(codes):,} of {size:,} series"
    for groups in moved.within:
        is_of_sites = movement.sites is not None and groups.grouping == movement.sites.name
        if is_of_sites and len(groups.labels) < min(groups.of, _MOST_SITES_NAMED + 1):
            return f"{text}, only in {name_groups(groups.labels)}"
    return text


def _describe_typical_site(movement: Movement) -> Iterator[str]:
    """Give the median and the extremes of the sites that moved, so that no one speaks for all."""
    sites = movement.sites
    if sites is None:
        return
    codes, size = count_moved_by_group(movement, sites.codes)
    changes = _measure_sites(movement, sites)[codes]
    codes = codes[np.isfinite(changes)]
    changes = changes[np.isfinite(changes)]
    if len(codes) < _FEWEST_FOR_TYPICAL:
        return

    def describe(change: float) -> str:
        if movement.has_true_zero:
            return describe_share(change)
        return describe_shift_of_values(change, movement.unit, movement.dated)

    # Sites that all changed alike, or only by what their ups and downs left over, tell nothing.
    usual_change = float(abs(movement.delta).mean())
    if movement.has_true_zero:
        usual_change /= movement.old.mean()
    if changes.max() - changes.min() < _CANCELLING * usual_change:
        return

    among = f"of {size:,}" if len(codes) == size else f"of the {len(codes):,} that moved"
    farthest = int(abs(changes).argmax())
    yield (
        f"The median {sites.name} {among} is {describe(float(np.median(changes)))}, and "
        f"{name_groups([sites.labels[codes[farthest]]])} moved most: "
        f"{describe(changes[farthest])}"
    )


def _measure_sites(movement: Movement, sites: Partition) -> Floats:
    """Return each site's mean change: as a share, if the quantity has a true zero."""
    changes = np.bincount(sites.codes, movement.delta)
    bases = np.bincount(sites.codes, movement.old if movement.has_true_zero else None)
    return np.asarray(changes / bases)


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
