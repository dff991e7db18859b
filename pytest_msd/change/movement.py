"""The two outputs that an account describes, with all that is known of their points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_msd.pairing.groups import Partition
from pytest_msd.stats.sums import sum_products, sum_squares
from pytest_msd.tables.table import Codes, Floats, Mask

_FLOAT32_ROUNDING = 2.5e-7
_NOISE_AT_ZERO = 1e-9
"""As a share of the output's RMS: what arithmetic leaves where a value should be zero."""
_MOST_SEARCHED = 20_000


class PointTimes(NamedTuple):
    """Each point's time.

    Attributes:
        name: Of its key.
        codes: Each point's position among `instants`.
        instants: The distinct times in order, with dates in days since 1970.
    """

    name: str
    codes: Codes
    instants: Floats
    dated: bool


class NumberColumn(NamedTuple):
    """A number at each point, such as a depth or the weather. It may be NaN."""

    name: str
    values: Floats
    dated: bool = False


class WholeOutput(NamedTuple):
    """Today's output between the points too.

    Attributes:
        shifted: Given the sampled points or all, and a number of steps, returns the output that
            many steps later than each, or NaN.
        step: The length of a step, such as (30, 'minute').
    """

    shifted: Callable[[Codes, int], Floats]
    step: tuple[float, str]


class SearchSample(NamedTuple):
    """The points on which patterns are looked for, and how many points each stands for."""

    rows: Codes
    counts: Floats


class Place(NamedTuple):
    """The points that are in one group of each of some groupings, such as a cell of a grid."""

    groupings: list[Partition]
    labels: list[str]
    is_inside: Mask


def select_group(grouping: Partition, code: int) -> Place:
    """Return one group as a place."""
    return Place([grouping], [grouping.labels[code]], grouping.codes == code)


def _no_columns() -> Sequence[NumberColumn]:
    return ()


def _no_whole_output() -> WholeOutput | None:
    return None


@dataclass(kw_only=True)
class Movement:
    """The baseline's output and today's, at the points that they share.

    Attributes:
        old: The baseline's values, after `scale` and before any transform. They are finite.
        new: Today's.
        msd_parts: What each point adds to the change in MSD.
        key: Names a point.
        dated: Whether the values are dates, in days.
        is_on_interval_scale: Whether their zero is arbitrary, as that of a temperature is.
        log_offset: If they are scored as logarithms, what is first added to them.
        groupings: The case's groups, and its keys that are labels.
        sites: The one of those that tells sites apart, if any does.
        series: Each point's series, from 0. None if the points have no times.
        read_columns: Returns the other numbers that the change may depend on.
        read_whole_output: Returns the output as series in time, if it can be had.
        needs_whole_output: Whether the points alone cannot show a lag, as if they lack steps.
        is_sampled: Whether the points are only a sample, and so are no neighbours in time.
    """

    old: Floats
    new: Floats
    msd_parts: Floats
    key: Callable[[int], str]
    unit: str | None = None
    dated: bool = False
    is_on_interval_scale: bool = False
    log_offset: float | None = None
    groupings: Sequence[Partition] = ()
    sites: Partition | None = None
    times: PointTimes | None = None
    series: Codes | None = None
    read_columns: Callable[[], Sequence[NumberColumn]] = _no_columns
    read_whole_output: Callable[[], WholeOutput | None] = _no_whole_output
    needs_whole_output: bool = False
    is_sampled: bool = False

    @cached_property
    def delta(self) -> Floats:
        """New - old."""
        return self.new - self.old

    @cached_property
    def is_moved(self) -> Mask:
        """Which points have moved by more than rounding."""
        noise = _NOISE_AT_ZERO * np.sqrt(sum_squares(self.old) / len(self.old))
        if self.log_offset is not None:
            # A logarithm gives the smallest values as much say as the largest.
            noise = min(noise, _FLOAT32_ROUNDING * abs(self.log_offset))
        tolerance = abs(self.old)
        tolerance *= _FLOAT32_ROUNDING
        tolerance += noise
        return abs(self.delta) > tolerance

    @cached_property
    def has_true_zero(self) -> bool:
        """Whether a share of a value means something, as it does for a flow or a mass."""
        if self.dated or self.is_on_interval_scale:
            return False
        return bool(self.old.min() >= 0 and self.old.max() > 0)

    @cached_property
    def weights(self) -> Floats | None:
        """A weight for each point that makes every series, or else site, count alike.

        It is None where there is only one, or where the size of the values says nothing.
        """
        codes = self.series
        if self.sites and (codes is None or self.is_sampled):
            codes = self.sites.codes
        if codes is None or not self.has_true_zero or codes.max() == 0:
            return None
        # With today's values in it too, a series that was near zero cannot outweigh all the others.
        sums = np.bincount(codes, self.old * self.old + self.new * self.new)
        mean_squares = sums / np.maximum(np.bincount(codes), 1)
        by_series = np.zeros(len(sums))
        np.divide(1, mean_squares, out=by_series, where=mean_squares > 0)
        return by_series[codes]

    def weigh_share_left(
        self, residuals: Floats, change: Floats, rows: Codes | slice = slice(None)
    ) -> float:
        """Return the share of a change that a fit leaves if all series count alike, or else 0.

        A fit to the largest site alone would explain nearly all of the plain squares.
        """
        if self.weights is None:
            return 0.0
        weights = self.weights[rows]
        left = sum_products(weights * residuals, residuals)
        return float(left / sum_products(weights * change, change))

    @cached_property
    def sample(self) -> SearchSample:
        """All the points, or else a fixed sample in which those that moved are never rare."""
        size = len(self.old)
        if size <= _MOST_SEARCHED:
            return SearchSample(np.arange(size), np.ones(size))
        random = np.random.default_rng(0)
        rows = []
        counts = []
        for stratum in (np.flatnonzero(self.is_moved), np.flatnonzero(~self.is_moved)):
            wanted = max(_MOST_SEARCHED * len(stratum) // size, _MOST_SEARCHED // 4)
            wanted = min(wanted, len(stratum))
            # One point from each of so many equal stretches. A fixed stride could follow a cycle.
            starts = np.linspace(0, len(stratum), wanted + 1).astype(np.intp)
            rows.append(stratum[random.integers(starts[:-1], starts[1:])])
            counts.append(np.diff(starts).astype(np.float64))
        order = np.concatenate(rows).argsort()
        return SearchSample(np.concatenate(rows)[order], np.concatenate(counts)[order])
