"""`compare` for what is too large to copy: xarray and Dask arrays, and numpy's with gaps."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_msd.api.arrays import Comparison, Groups, Points
from pytest_msd.api.inputs import (
    BAD_WEIGHTS,
    NO_WEIGHT,
    NOTHING_MEASURED,
    infinite_measured,
    is_xarray,
    missing_simulated,
    name_places,
    numbers,
    other_shapes,
    spread,
)
from pytest_msd.api.labels import label_codes, listed
from pytest_msd.errors import InputError
from pytest_msd.grids.dask import compute_if_lazy, is_dask
from pytest_msd.grids.reading import Reading, measured_mean
from pytest_msd.grids.tally import Fault, Job, Tally
from pytest_msd.stats.scores import LARGEST, each_group
from pytest_msd.tables.table import Array, Codes

if TYPE_CHECKING:
    from pytest_msd.api.labelled import Frame
    from pytest_msd.results import VariableResult

_MOST_LABELS = 20_000_000


class GridComparison(Comparison):
    """A comparison that reads its arrays again if Willmott's index or a figure is asked for."""

    __slots__ = ("_axes", "_complete", "_reading")

    def __init__(
        self,
        statistics: dict[str, float],
        complete: Callable[[], None],
        reading: Reading | None = None,
        axes: Sequence[Any] = (),
    ) -> None:
        super().__init__(statistics)
        self._complete, self._reading, self._axes = complete, reading, axes

    def __getattr__(self, name: str) -> float:
        if name != "willmott_d":
            return super().__getattr__(name)
        self._complete()
        return float(vars(self)[name])

    def __reduce__(self) -> tuple[Any, ...]:
        self._complete()
        return super().__reduce__()

    def to_dict(self) -> dict[str, Any]:
        self._complete()
        return super().to_dict()

    def _as_result(self, *, worst: bool = False, plot: bool = False) -> "VariableResult":
        if (reading := self._reading) and (worst or plot):
            places, simulated, measured = reading.cells(sample=plot)
            shape, axes = reading.job.shape, self._axes
            points: Points = (simulated, measured, lambda i: name_places(places[[i]], shape, axes))
            self._points = lambda: points
            self._complete()
        return super()._as_result(worst=worst, plot=plot)


class _Groups(Groups):
    def __init__(
        self, labels: list[Any], columns: dict[str, Array], complete: Callable[[], None]
    ) -> None:
        super().__init__(labels, columns)
        self._complete = complete

    @cached_property
    def _comparisons(self) -> dict[Any, Comparison]:
        groups = (GridComparison(own, self._complete) for own in each_group(self._columns))
        return dict(zip(self._labels, groups, strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self._comparisons,)


def compare_grids(simulated: Any, measured: Any, by: Any, weights: Any) -> Comparison | None:
    """Score chunk by chunk. Return None for replicates, dates and whatever else is not a grid."""
    given = {"measured": measured, "simulated": simulated, "weights": weights, "by": by}
    frame = None
    if is_xarray(simulated) or is_xarray(measured):
        from pytest_msd.api.labelled import Frame

        frame = Frame(simulated, measured)
        given |= {side: frame.side(side) for side in ("measured", "simulated")}
        if frame.replicates or not frame.dims:
            return None
    for side in ("measured", "simulated"):
        given[side] = given[side] if hasattr(given[side], "ndim") else numbers(given[side], side)
    if given["measured"].ndim == given["simulated"].ndim + 1 and not is_xarray(given["measured"]):
        return None
    arrays: dict[str, Any] = {}
    present, lazy = {}, False
    for name, values in given.items():
        if frame and (laid := frame.lay(values, name)):
            arrays[name], present[name] = laid.values, laid.present
            lazy |= not laid.in_memory
            if name == "by":
                arrays[name] = frame.whole(laid, name)
        elif values is not None:
            arrays[name] = _plain(values, name, frame.shape if frame else None, arrays)
            lazy |= is_dask(values)
    shape = arrays["measured"].shape
    if any(array.dtype.kind not in "fiub" for name, array in arrays.items() if name != "by"):
        return None
    if not (shape and math.prod(shape)):
        return None

    layers: dict[str, list[Any]] = {
        name: [arrays[name]] for name in ("measured", "simulated", "weights") if name in arrays
    }
    layers["present"] = [mask for masks in present.values() for mask in masks]
    layers["weighed"] = present.get("weights", [])
    job = Job(shape, largest=LARGEST)
    labels: list[Any] = []
    if by is not None:
        codes, labels = _numbered(arrays["by"])
        layers["codes"], job = [codes], job._replace(partitions=[[(0, len(labels) + 1)]])
    elif weights is None and not lazy:
        job = job._replace(centre=measured_mean(arrays["measured"]))
    reading = Reading(job, layers, "Comparing")
    _refuse_faults(reading.tally, shape, frame)
    comparison = _comparison(reading, labels, frame.axes if frame else ())
    if not lazy and job.centre is None:
        # The caller may go on to change an array that is in memory.
        comparison._complete()
    return comparison


def _plain(values: Any, name: str, shape: tuple[int, ...] | None, arrays: dict[str, Any]) -> Any:
    """Return an array that has no labels, and so has the points' own shape or is one value."""
    shape = arrays["measured"].shape if shape is None and arrays else shape
    if is_dask(values) and any(map(math.isnan, values.shape)):
        raise InputError(f"{name} has chunks of unknown size. Call .compute_chunk_sizes() on it.")
    if name in ("measured", "simulated"):
        array = values if is_dask(values) else spread(values, values.shape, name)
        if shape is not None and array.shape != shape:
            shapes = (array.shape, shape) if name == "simulated" else (shape, array.shape)
            raise other_shapes(*shapes)
        return array
    assert shape is not None
    if not is_dask(values) or values.shape != shape:
        return spread(values, shape, name)
    if name == "by" and values.size > _MOST_LABELS:
        raise InputError(
            f"by has {values.size:,} cells, and it must be read whole, for which the limit is "
            f"{_MOST_LABELS:,}. Use xarray, where it can have fewer dimensions than the points."
        )
    return compute_if_lazy(values) if name == "by" else values


def _numbered(by: Array) -> tuple[Codes, list[Any]]:
    """Number the groups from 1. A cell that is in none, as outside a mask's regions, gets 0."""
    values = np.ma.getdata(by)
    grouped = ~np.ma.getmaskarray(by) & (values == values)
    if values.dtype == object:
        grouped &= values != np.array(None)
    own, names = label_codes(values[grouped], "by")
    labels = listed(names)
    if values.dtype.kind == "f" and all(label.is_integer() for label in labels):
        # A mask holds floats only so that it can hold NaN.
        labels = list(map(int, labels))
    codes = np.zeros(by.shape, np.int32)
    codes[grouped] = own + 1
    return codes, labels


def _refuse_faults(found: Tally, shape: tuple[int, ...], frame: "Frame | None") -> None:
    def places(fault: Fault) -> str:
        flat = np.array([place for place, _ in fault.first])
        return name_places(flat, shape, frame.axes if frame else ())

    if not found.points:
        raise InputError(NO_WEIGHT if found.weightless else NOTHING_MEASURED)
    if frame and (fault := found.faults.get("absent")):
        raise InputError(frame.lacks(fault.first[0][0]))
    if fault := found.faults.get("infinite"):
        raise infinite_measured(places(fault))
    if fault := found.faults.get("broken"):
        raise missing_simulated(fault.size, found.points, places(fault))
    if found.faults:
        raise InputError(BAD_WEIGHTS)
    if found.groups and not found.groups[0].numbers.any():
        raise InputError("`by` is NaN at every measured point, so there is no group. Check it.")


def _comparison(reading: Reading, labels: list[Any], axes: Sequence[Any]) -> GridComparison:
    def scores() -> tuple[dict[str, float], dict[str, Array]]:
        total, groups = reading.tally.total, reading.tally.groups
        columns = reading.statistics(groups[0].moments) if groups else {}
        return reading.statistics(total), {name: v[named] for name, v in columns.items()}

    def complete() -> None:
        if "willmott_d" not in vars(comparison):
            reading.again()
            statistics, columns = scores()
            comparison.__dict__ = statistics
            for group, own in zip(comparison.groups.values(), each_group(columns), strict=True):
                group.__dict__ = own

    numbers = reading.tally.groups[0].numbers if reading.tally.groups else np.empty(0, int)
    named = numbers > 0
    statistics, columns = scores()
    comparison = GridComparison(statistics, complete, reading, axes)
    present = [labels[number - 1] for number in numbers[named].tolist()]
    comparison.groups = _Groups(present, columns, complete) if labels else {}
    return comparison
