"""What a reading of two grids is asked to find, and what it finds.

Grids are read a piece at a time. Each piece gives a `Tally`, and the tallies of any two sets of
cells merge into that of both. A cell's place is its flat index in the whole grid.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.cases.case import Conversion, Transform
from pytest_msd.grids.chunks import Shape
from pytest_msd.results import Share
from pytest_msd.stats.kernel import Moments, merge
from pytest_msd.tables.table import Codes, Floats

MOST_EXAMPLES = 4
"""How many cells are kept to show a fault, or as the worst."""
MOMENT_COUNT = len(Moments._fields)
_NO_CELLS = Share(0, 0)

Digit = tuple[int, int]
"""One grouping of a partition: the position of its layer in `codes`, and how many codes it has.

A group's number is written with one such digit for each grouping that the partition crosses. The
position after the last of `codes` stands for whether a cell was `fitted`.
"""


class Job(NamedTuple):
    """What to do with each piece. It is sent to Dask's workers, so it holds only plain data.

    Attributes:
        shape: That of the whole grid.
        partitions: The ways to split the cells into groups.
        conversion: Of the simulated values.
        transform: The scale on which both sides are scored.
        largest: From this size on, a value counts as infinite.
        fingerprint: Whether to hash the measurements, and to count the output that is not finite.
        centre: The measured mean of the whole grid. Without it, Willmott's sum means nothing.
        group_centres: For each partition, the numbers of its groups and their measured means.
        keeps_worst: Whether to keep the worst of the cells that were not `fitted`.
        sampled_share: The share of the cells to keep for figures.
        only_counts: Whether to count every point, whatever its output. No other sum then has a
            meaning.
    """

    shape: Shape
    partitions: Sequence[Sequence[Digit]] = ()
    conversion: Conversion = Conversion()
    transform: Transform | None = None
    largest: float = np.inf
    fingerprint: bool = False
    centre: float | None = None
    group_centres: Sequence[tuple[Codes, Floats]] = ()
    keeps_worst: bool = False
    sampled_share: float = 0.0
    only_counts: bool = False


class Grouped(NamedTuple):
    """The moments of those groups of a partition that have a point."""

    numbers: Codes
    """The groups' numbers, sorted."""
    table: Floats
    """A row for each field of `Moments`, and a column for each group."""

    @property
    def moments(self) -> Moments:
        """The moments, with an array in each field."""
        counts, *sums = self.table
        return Moments(counts.astype(np.int64), *sums)


class Fault(NamedTuple):
    """The cells that have one thing wrong with them."""

    size: int
    first: list[tuple[int, float]]
    """The place and the offending value of the first few."""


class ScoredCell(NamedTuple):
    """One cell, with its values as they were scored."""

    place: int
    simulated: float
    measured: float


class Tally(NamedTuple):
    """The summary of some cells.

    Attributes:
        points: How many were measured and have a weight, whether or not they could be scored.
        total: The moments of those that could.
        groups: The same by group, for each partition.
        faults: The points that could not be scored, by the first reason that applies. 'absent':
            the output has no such cell. 'infinite': the measurement is. 'broken': the output is
            NaN or infinite. 'weights': the weight is unusable. 'measured' or 'simulated': that
            side is outside the domain of the transform.
        weightless: How many were measured, but are no points since their weight is zero.
        fingerprint: The hash of the scored measurements and their weights.
        not_finite: How many of the output's cells are not finite, measured or not.
        worst: The cells with the largest errors, from the largest down.
        sample: The cells for figures.
    """

    points: int
    total: Moments
    groups: list[Grouped]
    faults: dict[str, Fault]
    weightless: int
    fingerprint: int = 0
    not_finite: Share = _NO_CELLS
    worst: Sequence[ScoredCell] = ()
    sample: Sequence[ScoredCell] = ()


def merge_tallies(a: Tally, b: Tally) -> Tally:
    """Return the summary of two sets of cells together."""
    return Tally(
        points=a.points + b.points,
        total=_merge_totals(a.total, b.total),
        groups=[_merge_groups(*pair) for pair in zip(a.groups, b.groups, strict=True)],
        faults=_merge_faults(a.faults, b.faults),
        weightless=a.weightless + b.weightless,
        fingerprint=(a.fingerprint + b.fingerprint) % 2**64,
        not_finite=a.not_finite.plus(b.not_finite),
        worst=_choose_worst([*a.worst, *b.worst]),
        sample=[*a.sample, *b.sample],
    )


def _merge_totals(a: Moments, b: Moments) -> Moments:
    if not a.n:
        return b
    if not b.n:
        return a
    return merge(a, b)


def _merge_groups(a: Grouped, b: Grouped) -> Grouped:
    numbers = np.union1d(a.numbers, b.numbers)
    merged = merge(_pad_groups(a, numbers), _pad_groups(b, numbers))
    return Grouped(numbers, np.array(merged))


def _pad_groups(groups: Grouped, numbers: Codes) -> Moments:
    """Return moments for each of `numbers`, with zeros for those that `groups` lacks."""
    table = np.zeros((MOMENT_COUNT, len(numbers)))
    table[:, numbers.searchsorted(groups.numbers)] = groups.table
    return Moments(*table)


def _merge_faults(a: dict[str, Fault], b: dict[str, Fault]) -> dict[str, Fault]:
    faults = a | b
    for kind in a.keys() & b.keys():
        examples = sorted(a[kind].first + b[kind].first)
        faults[kind] = Fault(a[kind].size + b[kind].size, examples[:MOST_EXAMPLES])
    return faults


def _choose_worst(cells: Iterable[ScoredCell]) -> list[ScoredCell]:
    # Equal errors go by place, so that the choice does not depend on the chunks.
    ranked = sorted(cells, key=lambda cell: (-abs(cell.simulated - cell.measured), cell.place))
    return ranked[:MOST_EXAMPLES]
