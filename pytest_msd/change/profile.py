"""The profile of a change: the dimension along which it varies most, in a few classes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.accountdata import ChangeClass
from pytest_msd.change.dimensions import Dimension, list_dimensions, of_grouping, shorten_ranges
from pytest_msd.change.movement import Movement, Place
from pytest_msd.change.segments import (
    Cut,
    Fit,
    cut_cyclic,
    cut_labels,
    cut_ordered,
    fits_few_points_closely,
    sharpen,
)
from pytest_msd.pairing.groups import Partition
from pytest_msd.stats.sums import sum_products, sum_squares
from pytest_msd.tables.table import Array, Codes, Floats, Mask

_MOST_CLASSES = 4
_LEAST_SHARE = 0.05
"""A pattern must explain this much of what one class leaves, however many points attest to it."""
_PLAIN_SHARE = 0.6
"""One that explains this much stands, even where neighbours are too alike to count as many."""
_CONCENTRATED = 0.7
"""A few sites hold the change if they have this share of its squares."""
_NEARLY_ALL = 0.95
_WORTH_A_SECOND_DIMENSION = 1.3
"""The factor by which two dimensions must beat one, or the next if that one does well."""
_WORTH_IT_BESIDE_A_CLEAR_ONE = 2.0
_CLEAR_SHARE = 0.2
_LOW_VALUE = 0.1
"""Below this share of its series' size, a value's weight grows no further."""
_MOST_ALIKE_NEIGHBOURS = 12
"""What a real change leaves is smoother still, and must not be taken for slow noise."""
_WITHIN_SITES = 0.5
"""A pattern is its own if at least this share of it remains within the sites."""
_SITES_FOR_A_CLASS = 5
_MOST_LISTED_IN_LARGEST = 8
_ALL = "all"


class Profile(NamedTuple):
    """Classes of points that changed alike.

    Attributes:
        along: None, one or two dimensions. Of two, the first picks out some sites.
        classes: In the order of the last dimension, and then any class of other points.
        sites: The labels of the sites that the first of two dimensions picks out.
        members: For one dimension of labels, those in each class.
    """

    along: list[Dimension]
    classes: list[ChangeClass]
    sites: Sequence[str] = ()
    members: Sequence[Sequence[str]] = ()


class _Pattern(NamedTuple):
    """A cut of one dimension that beats chance, and its score."""

    dimension: Dimension
    cut: Cut
    score: float


class _SearchedPoints(NamedTuple):
    """What tells chance and sites from a pattern, at the points of a fit.

    Attributes:
        rows: Their positions among all the points.
        order: Puts those of each series next to each other, in time.
        sites: Of all the points.
    """

    rows: Codes
    order: Codes | None
    sites: Partition | None


def profile_as_one_class(movement: Movement) -> Profile:
    """Return the profile of a change that has no pattern."""
    everything = np.zeros(len(movement.old), np.intp)
    return Profile([], _summarise(movement, everything, [_ALL], use_ratios=False))


def profile_of_place(movement: Movement, place: Place) -> Profile:
    """Return one place beside all the other points."""
    along = [of_grouping(grouping) for grouping in place.groupings]
    others = f"{along[0].name}=(others)" if len(along) == 1 else "(others)"
    labels = ["; ".join(place.labels), others]
    classes = (~place.is_inside).astype(np.intp)
    return Profile(along, _summarise(movement, classes, labels, use_ratios=False))


def find_profile(movement: Movement) -> Profile:
    """Search a sample for the best dimension, and measure its classes on all the points."""
    rows, counts = movement.sample
    weights = counts * _weigh_points(movement, rows)
    old = movement.old[rows] if movement.has_true_zero else None
    fit = Fit(movement.delta[rows], old, weights)
    dimensions = [(dimension, dimension.read(rows)) for dimension in list_dimensions(movement)]
    sites = movement.sites
    points = _SearchedPoints(rows, _order_in_time(movement), sites)
    pattern = _find_best_pattern(fit, points, dimensions, _MOST_CLASSES)

    is_chosen_site = _find_sites_with_change(movement, fit)
    if sites and is_chosen_site is not None:
        inside = is_chosen_site[sites.codes[rows]]
        within = fit.only(inside)
        second = _find_best_pattern(
            within,
            _SearchedPoints(rows[inside], _order_in_time(movement, inside), None),
            [(each, values[inside]) for each, values in dimensions if each.kind != "labels"],
            _MOST_CLASSES - 1,
        )
        if second:
            score = second.score + within.gain + fit.only(~inside).gain - fit.gain
            # One dimension would claim a pattern for sites that have hardly changed.
            would_mislead = within.total > _NEARLY_ALL * fit.total
            if would_mislead or _is_worth_two_dimensions(score, pattern, fit):
                return _profile_within_sites(movement, sites, is_chosen_site, second, within)
    if pattern is None:
        return profile_as_one_class(movement)

    dimension = pattern.dimension
    values = dimension.read(slice(None))
    classes, labels = _classify(pattern, values)
    summaries = _summarise(movement, classes, labels, _prefers_ratios(fit, classes[rows]))
    members = []
    if dimension.kind == "labels":
        for codes in _list_members(pattern.cut, values):
            if len(codes):
                members.append([f"{dimension.name}={dimension.describe(code)}" for code in codes])
    return Profile([dimension], summaries, members=members)


def _is_worth_two_dimensions(score: float, single: _Pattern | None, fit: Fit) -> bool:
    if single is None:
        return True
    if single.score > _CLEAR_SHARE * (fit.total - fit.gain):
        return score > _WORTH_IT_BESIDE_A_CLEAR_ONE * single.score
    return score > _WORTH_A_SECOND_DIMENSION * single.score


def _weigh_points(movement: Movement, rows: Codes) -> Floats:
    """Return weights under which neither a large site nor a few floods speak for all the points."""
    if not movement.has_true_zero:
        return np.ones(len(rows))
    old = movement.old[rows]
    if movement.weights is None:
        by_series = np.full(len(rows), 1 / np.mean(old * old + movement.new[rows] ** 2))
    else:
        by_series = movement.weights[rows]
    return np.asarray(by_series / (old * np.sqrt(by_series) + _LOW_VALUE))


def _order_in_time(movement: Movement, kept: Mask | slice = slice(None)) -> Codes | None:
    """Return the order that puts the sampled points of each series next to each other."""
    if movement.times is None or movement.series is None:
        return None
    rows = movement.sample.rows[kept]
    return np.lexsort((movement.times.codes[rows], movement.series[rows]))


def _find_best_pattern(
    fit: Fit, points: _SearchedPoints, dimensions: Sequence[tuple[Dimension, Array]], most: int
) -> _Pattern | None:
    """Return the dimension that explains most beyond one class, of those that beat chance."""
    unexplained = fit.total - fit.gain
    if not unexplained > 1e-12 * fit.total:
        return None
    patterns = []
    for dimension, own in dimensions:
        cut = _cut(fit, dimension, own, most)
        # Neighbours in time are alike, so among them a close fit proves little.
        if cut and points.order is None and fits_few_points_closely(cut, fit, own):
            cut = cut._replace(evidence=math.inf)
        if cut and cut.evidence > 1 and cut.gain > _LEAST_SHARE * unexplained:
            patterns.append((_Pattern(dimension, cut, cut.gain * dimension.preference), own))

    # Scores that differ only by rounding keep the order of their dimensions.
    patterns.sort(key=lambda entry: -round(entry[0].score / unexplained, 9))
    for pattern, own in patterns:
        cut = sharpen(pattern.cut, fit, own)
        classes = cut.classify(own)
        is_plain = cut.gain > _PLAIN_SHARE * unexplained
        if not is_plain and cut.evidence <= _count_alike_neighbours(fit, classes, points.order):
            continue
        if points.sites and _may_stand_for_sites(pattern.dimension, fit, classes, points):
            by_site = _explain_by_sites(fit, points.sites, points.rows, classes)
            if by_site:
                return by_site
        return pattern._replace(cut=cut)
    return None


def _may_stand_for_sites(
    dimension: Dimension, fit: Fit, classes: Codes, points: _SearchedPoints
) -> bool:
    """Tell whether a dimension needs a pattern within the sites, to be named in their place.

    A few ranges of a site's altitude can pick out any few sites. So such a column needs a steady
    trend, or many sites to a class.
    """
    assert points.sites is not None
    if dimension.is_derived or dimension.kind == "labels":
        return dimension.is_derived
    count = int(classes.max()) + 1
    if len(points.sites.labels) >= _SITES_FOR_A_CLASS * count:
        return False
    steps = np.diff(fit.measure_classes(classes, count))
    return not ((steps > 0).all() or (steps < 0).all())


def _explain_by_sites(fit: Fit, sites: Partition, rows: Codes, classes: Codes) -> _Pattern | None:
    """Return the pattern of the sites, if some classes only stand in for them.

    Experiments of different years differ in time, month and level, which need not be why they
    changed differently.
    """
    codes = sites.codes[rows].astype(np.intp)
    size = len(sites.labels)
    count = int(classes.max()) + 1
    by_sites = fit.gain_of(codes, size) - fit.gain
    by_classes = fit.gain_of(classes, count) - fit.gain
    by_both = fit.gain_of(codes * count + classes, size * count) - fit.gain
    if by_both - by_sites > _WITHIN_SITES * by_classes:
        return None
    cut = cut_labels(fit, codes, size, _MOST_CLASSES)
    return _Pattern(of_grouping(sites), cut, cut.gain) if cut else None


def _cut(fit: Fit, dimension: Dimension, values: Array, most: int) -> Cut | None:
    if dimension.kind == "ordered":
        return cut_ordered(fit, values, most)
    if dimension.kind == "cyclic":
        return cut_cyclic(fit, values, most)
    return cut_labels(fit, values, int(dimension.read(slice(None)).max()) + 1, most)


def _count_alike_neighbours(fit: Fit, classes: Codes, order: Codes | None) -> float:
    """Return how many neighbours in time it takes to make one independent point.

    Noise that wanders slowly has long stretches above zero, which are no pattern.
    """
    if order is None:
        return 1.0
    means = np.bincount(classes, fit.weights * fit.residuals)
    totals = np.bincount(classes, fit.weights)
    means = np.divide(means, totals, out=np.zeros(len(means)), where=totals > 0)
    left = (np.sqrt(fit.weights) * (fit.residuals - means[classes]))[order]
    if not left.any():
        return 1.0
    correlation = min(max(float(sum_products(left[:-1], left[1:]) / sum_squares(left)), 0.0), 0.99)
    return min((1 + correlation) / (1 - correlation), _MOST_ALIKE_NEIGHBOURS)


def _find_sites_with_change(movement: Movement, fit: Fit) -> Mask | None:
    """Mark the sites that hold most of the change, if at most half of them do."""
    if movement.sites is None:
        return None
    rows, counts = movement.sample
    codes = movement.sites.codes[rows]
    size = len(movement.sites.labels)
    squares = np.bincount(codes, fit.weights * fit.delta**2, size)
    points = np.bincount(codes, counts, size)
    sizes = np.sqrt(squares / np.maximum(points, 1))

    # Split the sites where the sizes of their changes fall into the two most distinct sets.
    order = (-sizes).argsort(kind="stable")[: np.count_nonzero(points)]
    if len(order) < 2:
        return None
    above = np.arange(1, len(order))
    running = sizes[order].cumsum()
    gaps = running[:-1] / above - (running[-1] - running[:-1]) / above[::-1]
    chosen = order[: int((above * above[::-1] * gaps**2).argmax()) + 1]
    if 2 * len(chosen) > len(order) or squares[chosen].sum() < _CONCENTRATED * fit.total:
        return None
    is_chosen = np.zeros(size, bool)
    is_chosen[chosen] = True
    return is_chosen


def _profile_within_sites(
    movement: Movement, sites: Partition, is_chosen_site: Mask, pattern: _Pattern, fit: Fit
) -> Profile:
    by_site = of_grouping(sites)
    inside = is_chosen_site[sites.codes]
    # A level is a rank within the whole series, so all the points are read before some are kept.
    own_classes, labels = _classify(pattern, pattern.dimension.read(slice(None))[inside])
    classes = np.full(len(inside), len(labels))
    classes[inside] = own_classes

    codes = np.flatnonzero(is_chosen_site).tolist()
    chosen = f"{sites.name}={','.join(by_site.describe(code) for code in codes)}"
    labels = [*(f"{chosen}; {label}" for label in labels), f"{sites.name}=(others)"]
    rows = movement.sample.rows
    use_ratios = _prefers_ratios(fit, classes[rows][inside[rows]])
    summaries = _summarise(movement, classes, labels, use_ratios)
    return Profile([by_site, pattern.dimension], summaries, [sites.labels[code] for code in codes])


def _classify(pattern: _Pattern, values: Array) -> tuple[Codes, list[str]]:
    """Return the class of each value, and the label of each class."""
    dimension, cut, _ = pattern
    classes = cut.classify(values)
    if cut.class_of_code is None:
        texts = _describe_ranges(
            dimension, [values[classes == k] for k in range(classes.max() + 1)]
        )
    else:
        members = _list_members(cut, values)
        if dimension.kind == "cyclic":
            present = np.sort(np.concatenate(members))
            texts = [_describe_run(dimension, codes, present) for codes in members]
        else:
            texts = _describe_sets(dimension, members)
    return classes, [f"{dimension.name}={text}" for text in texts]


def _list_members(cut: Cut, codes: Codes) -> list[Codes]:
    """Return the distinct labels, months or hours of each class."""
    present = np.flatnonzero(np.bincount(codes))
    classes = cut.classify(present)
    return [present[classes == k] for k in range(classes.max() + 1)]


def _describe_ranges(dimension: Dimension, classes: Sequence[Floats]) -> list[str]:
    """Write the range of each class. The points that lack a value are the last class."""
    known = [values for values in classes if len(values) and not np.isnan(values[0])]
    ranges = [(float(values.min()), float(values.max())) for values in known]
    if dimension.has_long_values:
        ranges = shorten_ranges(ranges)
    texts = [_join_ends(dimension, first, last) for first, last in ranges]
    return texts + ["(empty)"] * (len(classes) - len(known))


def _describe_run(dimension: Dimension, codes: Codes, present: Codes) -> str:
    """Write a run of months or hours. One that wraps round ends before it starts, as 11..2 does."""
    if not len(codes):
        return "(empty)"
    gaps = np.flatnonzero(np.diff(present.searchsorted(codes)) > 1)
    if len(gaps):
        return _join_ends(dimension, codes[gaps[0] + 1], codes[gaps[0]])
    return _join_ends(dimension, codes[0], codes[-1])


def _join_ends(dimension: Dimension, first: float, last: float) -> str:
    if first == last:
        return dimension.describe(first)
    return f"{dimension.describe(first)}..{dimension.describe(last)}"


def _describe_sets(dimension: Dimension, members: Sequence[Codes]) -> list[str]:
    """List the labels of each class. The largest, if it is long, is all the others."""
    largest = max(members, key=len)
    texts = []
    for codes in members:
        if codes is largest and len(codes) > _MOST_LISTED_IN_LARGEST:
            texts.append("(others)")
        else:
            texts.append(",".join(dimension.describe(code) for code in codes.tolist()))
    return texts


def _prefers_ratios(fit: Fit, classes: Codes) -> bool:
    """Tell whether the classes are better described by ratios than by differences."""
    if len(fit.shapes) == 1:
        return False
    as_differences, as_ratios = fit.gain_by_shape(classes, int(classes.max()) + 1).sum(axis=1)
    return bool(as_ratios > as_differences)


def _summarise(
    movement: Movement, classes: Codes, labels: Sequence[str], use_ratios: bool
) -> list[ChangeClass]:
    """Measure each class that has any points."""
    counts = np.bincount(classes)
    changes = np.bincount(classes, movement.delta)
    msd_parts = np.bincount(classes, movement.msd_parts)
    old_sums = np.bincount(classes, movement.old) if use_ratios else np.zeros(len(counts))
    summaries = []
    for index in np.flatnonzero(counts).tolist():
        summary = ChangeClass(
            label=labels[index],
            n=int(counts[index]),
            mean=float(changes[index] / counts[index]),
            msd=float(msd_parts[index]),
        )
        if old_sums[index] > 0:
            summary.ratio = float(changes[index] / old_sums[index])
        summaries.append(summary)
    return summaries
