"""One variable's reading of two grids, as the statistics of its total and of its groups."""

from collections.abc import Iterator

import numpy as np

from pytest_msd.cases.case import Variable
from pytest_msd.grids.pairs import GridPairs
from pytest_msd.grids.reading import Reading
from pytest_msd.grids.tally import Grouped, Job
from pytest_msd.stats.scores import each_group

Statistics = dict[str, float]


class GridScores:
    """With `calibration`, the points and each of their groups are also scored in two parts."""

    def __init__(
        self, pairs: GridPairs, variable: Variable, largest: float, fingerprint: bool
    ) -> None:
        self.pairs, self.variable = pairs, variable
        self.grid = grid = pairs.grid
        split = [[grid.fitted_or_not, *entry] for entry in (*grid.partitions, ())]
        transform = variable.transform
        job = Job(
            grid.shape,
            [*grid.partitions, *(split if grid.fitted else ())],
            variable.scale,
            (transform.kind, transform.offset) if transform else None,
            largest,
            fingerprint,
        )
        self.reading = Reading(job, pairs.layers(variable), f"Scoring {variable.name}")

    def total(self) -> Statistics:
        """Return the statistics of all the matched points."""
        return self.reading.statistics(self.reading.tally.total)

    def parts(self) -> tuple[Statistics | None, Statistics | None]:
        """Return those of the independent points and of the fitted ones, where there are any."""
        if not self.grid.fitted:
            return self.total(), None
        halves = self.reading.tally.groups[-1]
        found = dict(zip(halves.numbers.tolist(), self._each(halves), strict=True))
        return found.get(0), found.get(1)

    def groups(self, independent: bool = False) -> Iterator[tuple[str, str, Statistics]]:
        """Yield each group's entry of `groups`, label and statistics."""
        partitions = self.grid.partitions
        first = len(partitions) if independent and self.grid.fitted else 0
        for entry, crossed in enumerate(partitions):
            numbers, table = self.reading.tally.groups[first + entry]
            # Being fitted is the leading digit of a group's number.
            own = numbers < np.prod([span for _, span in crossed])
            name, labels = self.grid.group_labels(entry, numbers[own])
            scores = self._each(Grouped(numbers[own], table[:, own]))
            yield from ((name, *pair) for pair in zip(labels, scores, strict=True))

    def _each(self, groups: Grouped) -> list[Statistics]:
        return each_group(self.reading.statistics(groups.moments))
