"""`compare` for what is too large to copy: xarray and Dask arrays, and numpy's with gaps."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_msd.api.comparison import Comparison, make_comparison
from pytest_msd.api.deferred import NamedPoints, PointValues, ScoredData
from pytest_msd.api.inputs import (
    BAD_WEIGHTS,
    NO_GROUP,
    NO_WEIGHT,
    NOTHING_MEASURED,
    infinite_measured,
    missing_simulated,
    other_shapes,
    refuse_column_name,
)
from pytest_msd.api.labels import LabelColumn
from pytest_msd.api.values import as_array, is_xarray, name_places, spread_over_points, to_floats
from pytest_msd.errors import InputError
from pytest_msd.grids.dask import compute_if_lazy, is_dask
from pytest_msd.grids.fields import MOST_FLAT
from pytest_msd.grids.reading import Reading, read_mean
from pytest_msd.grids.tally import Fault, Job, Tally
from pytest_msd.grids.unread import read_if_unread
from pytest_msd.pairing.matching import TABLE_POLICY, XARRAY_POLICY, MatchPolicy
from pytest_msd.stats.scores import LARGEST
from pytest_msd.tables.table import Array, Codes, Floats, Mask

if TYPE_CHECKING:
    from pytest_msd.api.labelled import Frame

_SIDES = ("measured", "simulated")
_NEEDS_MEASURED_MEAN = "willmott_d"
"""The statistic whose sum cannot start until a first reading has given the measured mean."""


class _GridArguments:
    """The arguments of `compare`, laid so that they broadcast against the measured cells.

    Attributes:
        frame: The dimensions and coordinates, if either side is an xarray object.
        arrays: The arguments that were given, by name. All but `by` are still unread.
        present: For each of them, masks of the measured labels that it has.
        in_memory: Whether none of them is in a file or in Dask chunks.
    """

    def __init__(self, given: dict[str, Any], frame: "Frame | None") -> None:
        self.frame = frame
        self.arrays: dict[str, Any] = {}
        self.present: dict[str, list[Mask]] = {}
        self.in_memory = True
        for name, values in given.items():
            if values is not None:
                self._add(name, values)
        self.shape: tuple[int, ...] = self.arrays["measured"].shape
        self.axes: Sequence[Any] = frame.axes if frame else ()

    def are_numeric_cells(self) -> bool:
        """Tell whether there are cells, and all arguments but `by` hold numbers."""
        kinds = {array.dtype.kind for name, array in self.arrays.items() if name != "by"}
        return kinds <= set("fiub") and len(self.shape) > 0 and math.prod(self.shape) > 0

    def layers(self) -> dict[str, list[Any]]:
        """Return the arrays by their role in a reading, but for the groups."""
        layers = {name: [array] for name, array in self.arrays.items() if name != "by"}
        layers["present"] = [mask for masks in self.present.values() for mask in masks]
        layers["weighed"] = self.present.get("weights", [])
        return layers

    def read(self, name: str) -> Floats:
        """Read an argument whole, as floats in the shape of the cells."""
        unread = self.arrays[name]
        values = compute_if_lazy(unread[(slice(None),) * unread.ndim])
        return np.broadcast_to(to_floats(values, name), self.shape)

    def _add(self, name: str, values: Any) -> None:
        laid = self.frame.lay(values, name) if self.frame else None
        if laid:
            self.arrays[name] = laid.read(name) if name == "by" else laid.values
            self.present[name] = laid.present
            self.in_memory &= laid.in_memory
            return
        if is_dask(values):
            self.in_memory = False
            if any(map(math.isnan, values.shape)):
                raise InputError(
                    f"{name} has chunks of unknown size. Call .compute_chunk_sizes() on it."
                )
        if name in _SIDES:
            self.arrays[name] = self._take_side(name, values)
        else:
            self.arrays[name] = self._take_alongside(name, values)

    def _take_side(self, name: str, values: Any) -> Any:
        """Return a side that has no labels, and so must have the other side's shape."""
        array = values if is_dask(values) else as_array(values, name)
        if name == "simulated" and array.shape != self.arrays["measured"].shape:
            raise other_shapes(array.shape, self.arrays["measured"].shape)
        if name == "measured" and self.frame and array.shape != self.frame.shape:
            raise other_shapes(self.frame.shape, array.shape)
        return array

    def _take_alongside(self, name: str, values: Any) -> Any:
        """Return weights or groups that have no labels: one for each cell, or one for all."""
        shape = self.arrays["measured"].shape
        refuse_column_name(name, values)
        if not is_dask(values) or values.shape != shape:
            if isinstance(values, list | tuple):
                values = LabelColumn(name, values).to_pair
            return spread_over_points(values, shape, name)
        if name != "by":
            return values
        if values.size > MOST_FLAT:
            raise InputError(
                f"by has {values.size:,} cells, and it must be read whole, for which the limit is "
                f"{MOST_FLAT:,}. Use xarray, where it can have fewer dimensions than the points."
            )
        return compute_if_lazy(values)


class _GridData(ScoredData):
    """Grids that were scored chunk by chunk, and that are read again for whatever else is wanted.

    Args:
        arguments: The grids.
        reading: Their first reading.
        group_numbers: Each cell's group, counted from 1, with 0 for none. None without `by`.

    Attributes:
        scored_numbers: The numbers of the groups that have any point.
    """

    deferred = (_NEEDS_MEASURED_MEAN, *ScoredData.deferred)

    def __init__(
        self, arguments: _GridArguments, reading: Reading, group_numbers: Codes | None
    ) -> None:
        self.in_memory = arguments.in_memory
        self.total = {}
        self.columns = {}
        self._arguments = arguments
        self._reading = reading
        self._group_numbers = group_numbers
        groups = reading.tally.groups
        occurring = groups[0].numbers if groups else np.empty(0, int)
        self.scored_numbers = occurring[occurring > 0]
        self._take_statistics()

    def compute(self, name: str) -> None:
        if name != _NEEDS_MEASURED_MEAN:
            super().compute(name)
        elif name not in self.total:
            self._reading.again()
            self._take_statistics()

    def compute_for_export(self) -> None:
        self.compute(_NEEDS_MEASURED_MEAN)
        super().compute_for_export()

    def read_points(self) -> PointValues:
        arguments = self._arguments
        size = math.prod(arguments.shape)
        if size > MOST_FLAT and not self.in_memory:
            raise InputError(
                f"this statistic needs all {size:,} cells at once, and the limit for that is "
                f"{MOST_FLAT:,}. Select a part of the grid, or load it first if it fits in memory."
            )
        measured = arguments.read("measured")
        is_point = ~np.isnan(measured)
        weights = None
        if "weights" in arguments.arrays:
            all_weights = arguments.read("weights")
            is_point &= all_weights != 0
            weights = all_weights[is_point]
        simulated = arguments.read("simulated")[is_point]
        return PointValues(simulated, measured[is_point], weights, self._group_codes(is_point))

    def choose_points_to_show(self, for_figure: bool) -> NamedPoints:
        places, simulated, measured = self._reading.cells(sample=for_figure)
        self._take_statistics()
        shape, axes = self._arguments.shape, self._arguments.axes
        return NamedPoints(simulated, measured, lambda at: name_places(places[[at]], shape, axes))

    def _group_codes(self, is_point: Mask) -> Codes | None:
        """Return each point's position among the groups that were scored, or -1."""
        if self._group_numbers is None:
            return None
        position_of_number = np.full(self._group_numbers.max() + 1, -1)
        position_of_number[self.scored_numbers] = np.arange(len(self.scored_numbers))
        numbers_of_points = np.broadcast_to(self._group_numbers, is_point.shape)[is_point]
        return position_of_number.take(numbers_of_points)

    def _take_statistics(self) -> None:
        """Take over the statistics that the readings so far have given."""
        tally = self._reading.tally
        self.total.update(self._reading.statistics(tally.total))
        if tally.groups:
            (groups,) = tally.groups
            for name, column in self._reading.statistics(groups.moments).items():
                self.columns[name] = column[groups.numbers > 0]


def compare_grids(simulated: Any, measured: Any, by: Any, weights: Any) -> Comparison | None:
    """Score chunk by chunk. Return None for replicates, dates and whatever else is not a grid."""
    arguments = _lay_arguments(*map(read_if_unread, (simulated, measured, by, weights)))
    if arguments is None or not arguments.are_numeric_cells():
        return None

    layers = arguments.layers()
    job = Job(arguments.shape, largest=LARGEST)
    group_numbers = None
    labels: list[Any] = []
    if by is not None:
        policy = XARRAY_POLICY if arguments.frame else TABLE_POLICY
        group_numbers, labels = _number_groups(arguments.arrays["by"], policy)
        layers["codes"] = [group_numbers]
        job = job._replace(partitions=[[(0, len(labels) + 1)]])
    elif weights is None and arguments.in_memory:
        # This mean is cheap, and with it one reading gives every sum.
        job = job._replace(centre=read_mean(arguments.arrays["measured"]))
    reading = Reading(job, layers, "Comparing")
    _refuse_faults(reading.tally, arguments)

    data = _GridData(arguments, reading, group_numbers)
    if arguments.in_memory:
        # The caller may go on to change an array that is in memory.
        data.compute(_NEEDS_MEASURED_MEAN)
    return make_comparison(data, [labels[number - 1] for number in data.scored_numbers.tolist()])


def _lay_arguments(simulated: Any, measured: Any, by: Any, weights: Any) -> _GridArguments | None:
    """Lay the arguments on the measured cells. Return None if there are replicates, or no axes."""
    sides = {"measured": measured, "simulated": simulated}
    frame = None
    if is_xarray(simulated) or is_xarray(measured):
        from pytest_msd.api.labelled import Frame

        frame = Frame(simulated, measured)
        if frame.replicates or not frame.dims:
            return None
        sides = dict(frame.sides)
    for name, values in sides.items():
        if not hasattr(values, "ndim"):
            sides[name] = as_array(values, name)
    has_extra_axis = sides["measured"].ndim == sides["simulated"].ndim + 1
    if has_extra_axis and not is_xarray(sides["measured"]):
        return None
    return _GridArguments(sides | {"weights": weights, "by": by}, frame)


def _number_groups(by: Array, policy: MatchPolicy) -> tuple[Codes, list[Any]]:
    """Number the groups from 1, and return their labels too. A cell that is in none gets 0."""
    groups = LabelColumn("by", by).groups(by.ravel(), policy)
    labels = groups.labels
    if all(isinstance(label, float) and label.is_integer() for label in labels):
        # A mask holds floats only so that it can hold NaN.
        labels = [int(label) for label in labels]
    return (groups.codes + 1).astype(np.int32).reshape(by.shape), labels


def _refuse_faults(tally: Tally, arguments: _GridArguments) -> None:
    """Raise the error for the first thing that kept some measured cell from being scored."""

    def name_examples(fault: Fault) -> str:
        places = np.array([place for place, _ in fault.first])
        return name_places(places, arguments.shape, arguments.axes)

    faults = tally.faults
    if not tally.points:
        raise InputError(NO_WEIGHT if tally.weightless else NOTHING_MEASURED)
    if arguments.frame and "absent" in faults:
        place, _ = faults["absent"].first[0]
        raise InputError(arguments.frame.explain_absence(place))
    if "infinite" in faults:
        raise infinite_measured(name_examples(faults["infinite"]))
    if "broken" in faults:
        broken = faults["broken"]
        raise missing_simulated(broken.size, tally.points, name_examples(broken))
    if faults:
        raise InputError(BAD_WEIGHTS)
    if tally.groups and not tally.groups[0].numbers.any():
        raise InputError(NO_GROUP)
