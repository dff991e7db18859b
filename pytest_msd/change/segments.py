"""Cutting one dimension into the few classes that best describe a change, if it beats chance.

Within a class the change is fitted as one difference or, for a quantity with a true zero, as one
ratio. A fit's *gain* is the weighted sum of squares that it explains.
"""

import math
from typing import NamedTuple

import numpy as np

from pytest_msd.stats.sums import sum_products
from pytest_msd.tables.table import Array, Codes, Floats, Mask

_QUANTILES = np.array([0.02, *np.arange(1, 14) / 14, 0.98])
"""The bins that classes are made of. The narrow ones at the ends can find peaks."""
_MOST_BINS = len(_QUANTILES) + 1
_NEARLY_ALL = 0.97
"""No class is added once the others explain this much of what the most classes would."""
_NEGLIGIBLE = 0.01
_CHANCE = 14.0
"""The squared z-score that the best of some hundred stretches passes in about 1 search of 50."""
_CHANCE_AMONG_LABELS = 4.5
"""In standard deviations, for the labels' chi-squared."""
_FEW_POINTS = 40
_SMALLEST_CLASS_OF_FEW = 3
"""In a smaller class, one stray point could pass for a pattern."""
_CHANCE_OF_CLOSE_FIT = 1e-3


class Fit:
    """The change at some points, and its best fit as one class.

    Attributes:
        total: The weighted sum of its squares.
        gain: Of one class.
        prefers_ratio: Whether that class is fitted as a ratio.
        residuals: What it leaves.
    """

    def __init__(self, delta: Floats, old: Floats | None, weights: Floats) -> None:
        """`old` is None for a quantity that takes no ratios."""
        self.delta = delta
        self.weights = weights
        self.shapes = (
            np.ones((1, len(delta))) if old is None else np.stack([np.ones(len(old)), old])
        )
        weighted_shapes = self.shapes * weights
        # Each of these has a row for each shape, and a column for each point.
        self.products = weighted_shapes * delta
        self.squares = weighted_shapes * self.shapes

        self.total = float(sum_products(weights * delta, delta))
        products = self.products.sum(axis=1)
        squares = self.squares.sum(axis=1)
        gains = _divide(products**2, squares)
        best = int(gains.argmax())
        self.gain = float(gains[best])
        self.prefers_ratio = best == 1
        self.residuals = delta - _divide(products, squares)[best] * self.shapes[best]
        self.surprises = weighted_shapes * self.residuals
        self._terms = np.concatenate(
            [self.products, self.squares, self.surprises, self.surprises**2]
        )

    def only(self, kept: Mask) -> "Fit":
        """Return the fit of some of the points."""
        old = self.shapes[1, kept] if len(self.shapes) == 2 else None
        return Fit(self.delta[kept], old, self.weights[kept])

    def gain_by_shape(self, classes: Codes, size: int) -> Floats:
        """Return each class's gain as a difference and, in a second row, as a ratio."""
        products = np.array([np.bincount(classes, row, size) for row in self.products])
        squares = np.array([np.bincount(classes, row, size) for row in self.squares], np.float64)
        return _divide(products**2, squares)

    def gain_of(self, classes: Codes, size: int) -> float:
        """Return the gain of some classes, each fitted in the way that suits it."""
        return float(self.gain_by_shape(classes, size).max(axis=0).sum())

    def measure_classes(self, classes: Codes, size: int) -> Floats:
        """Return each class's difference or ratio, whichever fits the change as a whole."""
        return _measure_effects(self, self.sum_by_bin(classes, size))

    def sum_by_bin(self, bins: Codes, size: int) -> "BinSums":
        """Return the sums that classes are chosen and tested by."""
        sums = np.array([np.bincount(bins, row, size) for row in self._terms])
        return BinSums(*sums.reshape(4, len(self.shapes), size))


class BinSums(NamedTuple):
    """Each field has a row for each shape (difference, ratio), and a column for each bin."""

    products: Floats
    squares: Floats
    surprises: Floats
    """What one class leaves. By chance alone, this is near zero in every bin."""
    variances: Floats
    """Of `surprises`. They are the points' own squares, so noise may differ from point to point."""

    def reorder(self, order: Codes) -> "BinSums":
        """Return the same sums with the bins in another order."""
        return BinSums(*(sums[:, order] for sums in self))


class Cut(NamedTuple):
    """The classes of one dimension.

    Attributes:
        bounds: For an ordered dimension, the highest value of each class but the last.
        class_of_code: For cyclic values and labels, the class of each.
        gain: Beyond that of one class, less what chance would give.
        evidence: Above 1 if it beats chance among independent points.
    """

    bounds: Floats | None
    class_of_code: Codes | None
    gain: float
    evidence: float

    def classify(self, values: Array) -> Codes:
        """Return the class of each value. NaN gets a class of its own, after the others."""
        if self.class_of_code is not None:
            return self.class_of_code[values]
        assert self.bounds is not None
        classes = np.zeros(len(values), np.intp)
        for bound in self.bounds:
            classes += values > bound
        classes[np.isnan(values)] = len(self.bounds) + 1
        return classes


def cut_ordered(fit: Fit, values: Floats, most: int) -> Cut | None:
    """Return the best few ranges of a number, or None if it has only one value."""
    is_known = ~np.isnan(values)
    if not is_known.all():
        if 2 * np.count_nonzero(is_known) < len(values):
            return None
        # The points that lack it will be one class.
        return cut_ordered(fit.only(is_known), values[is_known], most - 1)
    ordered = np.sort(values)
    if ordered[0] == ordered[-1]:
        return None
    edges = ordered[(_QUANTILES * (len(ordered) - 1)).astype(np.intp)]
    edges = edges[(edges < ordered[-1]) & np.append(True, edges[1:] > edges[:-1])]
    if not len(edges):
        edges = ordered[:1]
    sums = fit.sum_by_bin(edges.searchsorted(values), len(edges) + 1)
    starts, gain = _choose_classes(sums, most)
    gain -= fit.gain + len(starts) * _gain_by_chance(fit, sums).mean()
    return Cut(edges[starts - 1], None, gain, _test_stretches(sums) / _CHANCE)


def sharpen(cut: Cut, fit: Fit, values: Floats) -> Cut:
    """Move each bound from the edge of a bin to the very value where the change is greatest."""
    if cut.bounds is None:
        return cut
    order = values.argsort()[: np.count_nonzero(~np.isnan(values))]
    ordered = values[order]
    products = _accumulate(fit.products[:, order])
    squares = _accumulate(fit.squares[:, order])
    is_between_values = np.append(False, ordered[1:] > ordered[:-1])

    def gain_between(starts: Codes | list[int], ends: Codes | list[int]) -> Floats:
        sums = products[:, ends] - products[:, starts]
        return np.asarray(_divide(sums**2, squares[:, ends] - squares[:, starts]).max(axis=0))

    starts = [0, *ordered.searchsorted(cut.bounds, side="right").tolist(), len(ordered)]
    for index in range(1, len(starts) - 1):
        low = starts[index - 1]
        high = starts[index + 1]
        places = low + 1 + np.flatnonzero(is_between_values[low + 1 : high])
        gains = gain_between([low], places) + gain_between(places, [high])
        starts[index] = int(places[gains.argmax()])

    # A class that only straddled a threshold has nothing left to say.
    while len(starts) > 3:
        apart = gain_between(starts[:-1], starts[1:])
        losses = apart[:-1] + apart[1:] - gain_between(starts[:-2], starts[2:])
        if losses.min() > _NEGLIGIBLE * cut.gain:
            break
        del starts[int(losses.argmin()) + 1]
    return cut._replace(bounds=ordered[np.array(starts[1:-1], np.intp) - 1])


def cut_cyclic(fit: Fit, values: Codes, most: int) -> Cut | None:
    """Return the best few runs of months or hours, which may wrap round."""
    size = int(values.max()) + 1
    present = np.flatnonzero(np.bincount(values))
    if len(present) < 2:
        return None
    sums = fit.sum_by_bin(values, size).reorder(present)
    # The circle is opened where neighbours differ most, since a class would end there anyway.
    effects = _measure_effects(fit, sums)
    first = int(abs(effects - np.roll(effects, 1)).argmax())
    rotation = np.roll(np.arange(len(present)), -first)
    sums = sums.reorder(rotation)

    starts, gain = _choose_classes(sums, most)
    gain -= fit.gain + (len(starts) + 1) * _gain_by_chance(fit, sums).mean()
    class_of_code = np.zeros(size + 24, np.intp)
    class_of_code[present[rotation]] = starts.searchsorted(np.arange(len(present)), side="right")
    # The classes are listed from the one that has January, or midnight.
    class_of_code = (class_of_code - class_of_code[present[0]]) % (len(starts) + 1)
    # A value that the sample lacks joins the one before it.
    for code in range(len(class_of_code)):
        if code not in present:
            class_of_code[code] = class_of_code[code - 1 if code > present[0] else present[-1]]
    return Cut(None, class_of_code, gain, _test_stretches(sums) / _CHANCE)


def cut_labels(fit: Fit, codes: Codes, size: int, most: int) -> Cut | None:
    """Return the best few sets of labels, from that with the lowest change to the highest."""
    sums = fit.sum_by_bin(codes, size)
    count = np.count_nonzero(sums.squares[0])
    if count < 2:
        return None
    evidence = _test_labels(sums, int(count))
    chance = _gain_by_chance(fit, sums)

    effects = _measure_effects(fit, sums)
    order = effects.argsort(kind="stable")
    first_of_bins = _bin_sorted_effects(effects[order])
    binned = BinSums(
        *(np.add.reduceat(each, first_of_bins, axis=1) for each in sums.reorder(order))
    )
    starts, gain = _choose_classes(binned, most)
    class_of_code = np.empty(size, np.intp)
    class_of_code[order] = first_of_bins[starts].searchsorted(np.arange(size), side="right")
    # Sorting the labels by their change lets a few classes take up nearly all their noise.
    return Cut(None, class_of_code, gain - fit.gain - float(chance.sum() - chance.mean()), evidence)


def fits_few_points_closely(cut: Cut, fit: Fit, values: Array) -> bool:
    """Tell whether the classes of a small table leave less than any classes of noise would.

    A z-score from the points' own squares is at most the root of their number. So in a small
    table it cannot beat chance, however exact the pattern is.
    """
    if len(values) > _FEW_POINTS:
        return False
    classes = cut.classify(values)
    counts = np.bincount(classes)
    if counts.min() < _SMALLEST_CLASS_OF_FEW:
        return False
    left = max(fit.total - fit.gain_of(classes, len(counts)), 0) / (fit.total - fit.gain)
    distinct = len(np.unique(values))
    if cut.bounds is None:
        possible_cuts = len(counts) ** distinct
    else:
        possible_cuts = distinct ** (len(counts) - 1)
    chance_of_one = left ** ((len(values) - len(counts)) / 2)
    return bool(possible_cuts * chance_of_one < _CHANCE_OF_CLOSE_FIT)


def _divide(top: Floats, bottom: Floats) -> Floats:
    """Divide, with 0 where there is nothing to divide by."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(top.shape), where=bottom > 0))


def _accumulate(sums: Floats) -> Floats:
    """Return the running sums along each row, starting from 0."""
    running = np.zeros((len(sums), sums.shape[1] + 1))
    np.cumsum(sums, axis=1, out=running[:, 1:])
    return running


def _sum_stretches(sums: Floats) -> Floats:
    """Return, at [shape, start, end], the sum of the bins from start up to end."""
    running = _accumulate(sums)
    return running[:, None, :] - running[:, :, None]


def _measure_effects(fit: Fit, sums: BinSums) -> Floats:
    """Return each bin's difference or ratio, whichever fits the change as a whole."""
    shape = int(fit.prefers_ratio)
    return _divide(sums.products[shape], sums.squares[shape])


def _gain_by_chance(fit: Fit, sums: BinSums) -> Floats:
    """Return what each bin would gain as a class of its own, if the change were noise."""
    shape = int(fit.prefers_ratio)
    return _divide(sums.variances[shape], sums.squares[shape])


def _bin_sorted_effects(effects: Floats) -> Codes:
    """Return the first of each bin of many labels. One that stands apart gets a bin to itself."""
    if len(effects) <= _MOST_BINS:
        return np.arange(len(effects))
    after_widest_gaps = np.diff(effects).argsort()[-_MOST_BINS // 2 :] + 1
    evenly_spaced = np.arange(_MOST_BINS) * len(effects) // _MOST_BINS
    return np.union1d(after_widest_gaps, evenly_spaced)


def _choose_classes(sums: BinSums, most: int) -> tuple[Codes, float]:
    """Return the bins that start each class but the first, and the gain of those classes."""
    size = sums.products.shape[1]
    gains = _divide(_sum_stretches(sums.products) ** 2, _sum_stretches(sums.squares)).max(axis=0)
    gains[np.tri(size + 1, dtype=bool)] = -np.inf

    # best[k][end] is the most that k + 1 classes can gain on the bins before `end`.
    best = [gains[0]]
    last_starts = []
    for _ in range(min(most, size) - 1):
        candidates = best[-1][:, None] + gains
        last_starts.append(candidates.argmax(axis=0))
        best.append(candidates.max(axis=0))
    extra_gains = [float(gain[size] - best[0][size]) for gain in best]
    enough = _NEARLY_ALL * max(extra_gains)
    cuts = next((k for k in range(1, len(best)) if extra_gains[k] >= enough), len(best) - 1)

    starts = [size]
    for by_end in reversed(last_starts[:cuts]):
        starts.insert(0, int(by_end[starts[0]]))
    return np.array(starts[:-1], np.intp), float(best[cuts][size])


def _score_contrasts(part: BinSums, whole: BinSums) -> Floats:
    """Return the squared z-score of some points against all the others."""
    share = _divide(part.squares, whole.squares)
    contrast = part.surprises - share * whole.surprises
    variance = (1 - share) ** 2 * part.variances + share**2 * (whole.variances - part.variances)
    is_proper_part = (share > 0) & (share < 1 - 1e-9)
    return _divide(contrast**2, np.where(is_proper_part, variance, 0))


def _test_stretches(sums: BinSums) -> float:
    """Return the highest score of any run of bins."""
    whole = BinSums(*(each.sum(axis=1)[:, None, None] for each in sums))
    return float(_score_contrasts(BinSums(*(_sum_stretches(each) for each in sums)), whole).max())


def _test_labels(sums: BinSums, count: int) -> float:
    """Return above 1 if one label stands out beyond chance, or if many do a little."""
    scores = _score_contrasts(sums, BinSums(*(each.sum(axis=1)[:, None] for each in sums)))
    by_one = scores.max() / max(_CHANCE - 2, 2 * math.log(count) + 8)
    by_all = scores.sum(axis=1).max() / (count + _CHANCE_AMONG_LABELS * math.sqrt(2 * count) + 12)
    return float(max(by_one, by_all))
