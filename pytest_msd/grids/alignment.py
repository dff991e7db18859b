"""Laying a grid on the measured cells, one axis at a time. Nothing is regridded."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from pytest_msd.grids.axes import AxisPair, are_same_places, describe_absent_label, match_axis
from pytest_msd.grids.chunks import lay_along_axis
from pytest_msd.grids.dask import compute_if_lazy
from pytest_msd.grids.fields import Field
from pytest_msd.pairing.matching import MatchPolicy
from pytest_msd.tables.table import Array, Codes, Mask


class _Gap(NamedTuple):
    """A coordinate of which the other grid lacks some measured labels."""

    labels: AxisPair
    axis: int | None
    present: Mask


class Alignment:
    """Where another grid, such as the output or the weights, has each measured cell.

    Pair each of its dimensions in one of the three ways. Its fields can then be read in the order
    of the measured cells.

    Args:
        origin: What messages call the other grid.
        ndim: The number of the measured axes.
        policy: How labels match.
        picks: The positions of the other grid that may be used, where a selection narrows it.

    Attributes:
        picks: For each of the other grid's dimensions, its position for each measured one.
        present: For each axis of which it lacks some labels, a mask of those that it has. The
            masks broadcast against the measured cells.
    """

    def __init__(
        self,
        origin: str,
        ndim: int,
        policy: MatchPolicy,
        picks: Mapping[Hashable, Codes] | None = None,
    ) -> None:
        self.origin = origin
        self.picks = dict(picks or {})
        self.present: list[Mask] = []
        self._policy = policy
        # An axis that no dimension is paired with keeps a name that no field has.
        self._dim_of_axis: list[Hashable] = [object() for _ in range(ndim)]
        self._paired_by: dict[Hashable, Literal["position", "integers", "labels"]] = {}
        self._gaps: list[_Gap] = []

    def pair_by_label(self, dim: Hashable | None, axis: int | None, labels: AxisPair) -> bool:
        """Match a coordinate, and tell whether the other grid has every measured label of it.

        Args:
            dim: The other grid's dimension, or None if its coordinate is a single value.
            axis: The measured axis, or None if the measured coordinate is a single value.
            labels: The coordinate on both sides, at the positions that may be used.
        """
        picks, present = match_axis(labels, self.origin, self._policy)
        if dim is not None:
            self.picks[dim] = self.picks[dim][picks] if dim in self.picks else picks
            self.pair_in_order(dim, axis, labels)
        if present.all():
            return True
        self._gaps.append(_Gap(labels, axis, present))
        self.present.append(lay_along_axis(present, axis or 0, len(self._dim_of_axis)))
        return False

    def pair_in_order(self, dim: Hashable, axis: int | None, labels: AxisPair) -> None:
        """Pair a dimension whose labels are already in the measured order."""
        kinds = {labels.measured.dtype.kind, labels.other.dtype.kind}
        self._paired_by[dim] = "integers" if kinds <= {"i", "u"} else "labels"
        if axis is not None:
            self._dim_of_axis[axis] = dim

    def pair_by_position(self, dim: Hashable, axis: int | None) -> None:
        """Pair a dimension that has no labels, and whose length is that of the measured axis."""
        self._paired_by[dim] = "position"
        if axis is not None:
            self._dim_of_axis[axis] = dim

    def lay(self, field: Field) -> Any:
        """Return a field of the other grid, unread, so that it broadcasts against the cells."""
        return field.arranged(self._dim_of_axis, self.picks)

    def explain_absence(self, index: Sequence[Any]) -> str | None:
        """Say which label of the measured cell at an index the other grid lacks, if any."""
        for gap in self._gaps:
            position = 0 if gap.axis is None else int(index[gap.axis])
            if not gap.present[position]:
                return describe_absent_label(gap.labels, position)
        return None

    def find_differing_coordinate(
        self, measured: Mapping[Any, Field], other: Mapping[Any, Field]
    ) -> Hashable | None:
        """Return a coordinate which shows that cells paired by position are different places.

        Args:
            measured: The measured coordinates, by name.
            other: Those of the other grid.
        """
        for name, ours in measured.items():
            theirs = other.get(name)
            if theirs is None or set(ours.dims) != set(theirs.dims):
                continue
            if not self._pairs_by_counting(name, ours):
                continue
            their_places = theirs.arranged(ours.dims, self.picks)
            if their_places.shape != ours.variable.shape:
                continue
            if not are_same_places(
                read_whole(ours.arranged(ours.dims, {})),
                read_whole(their_places),
                "lon" in str(name).lower(),
            ):
                differing: Hashable = name
                return differing
        return None

    def _pairs_by_counting(self, name: Hashable, coordinate: Field) -> bool:
        """Tell whether a coordinate's cells were paired by nothing better than their numbers."""
        ways = {self._paired_by[dim] for dim in coordinate.dims if dim in self._paired_by}
        if "position" in ways:
            return True
        return is_curved(name, coordinate) and ways == {"integers"} and not self._gaps


def is_curved(name: Hashable, coordinate: Field) -> bool:
    """Tell a curved grid's latitudes or longitudes. Numbers along its axes are just positions."""
    lowered = str(name).lower()
    return len(coordinate.dims) > 1 and ("lat" in lowered or "lon" in lowered)


def read_whole(unread: Any) -> Array:
    """Read all the cells of an array that `Alignment.lay` or `Field.arranged` returned."""
    return np.asarray(compute_if_lazy(unread[(slice(None),) * unread.ndim]))
