"""Tables whose times are spelt as the other side's are, so that equal periods have equal keys."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.tables.labels import tidy_labels
from pytest_msd.tables.table import Array, Batch, Labels, Table
from pytest_msd.tables.times import NOT_A_DATE
from pytest_msd.tables.times.timing import Spans, Timing, are_bare_dates, find_enclosing_spans

MOST_LAYERS = 100
"""Each layer of periods costs a pass over the output's rows."""


class Periods:
    """The periods of one side of a case, and the time by which that side calls each.

    Args:
        times: The side's distinct times, in order.
        timing: What they stand for.
        origin: What messages call the side.

    Attributes:
        layers: The periods in order, split into as few lists as leave no overlap within any.
            There are several if sites have weeks that start on different days.
    """

    def __init__(self, times: Array, timing: Timing, origin: str) -> None:
        self.period = timing.period
        spans = timing.find_spans(times)
        order = spans.starts.argsort(kind="stable")
        # CESM's first record has no length.
        order = order[(spans.starts < spans.ends)[order]]
        self.spans = spans.take(order)
        self._times = times[order]
        self._all_times = times
        if not len(order):
            raise InputError(
                f"{origin}: by its bounds, no period has a length. Correct them, or give the "
                "source a 'period'."
            )
        _refuse_shared_periods(self.spans, self._times, origin)
        self.layers = [
            _Layer(self.spans.take(positions), self._times[positions])
            for positions in _split_overlaps(self.spans, origin)
        ]

    def find_enclosing(self, times: Array, layer: int = 0) -> Spans:
        """Return the period that holds each time. Where a layer has none, its rhythm goes on."""
        own = self.layers[layer].spans
        nearest = own.take((own.starts.searchsorted(times, "right") - 1).clip(min=0))
        is_inside = (nearest.starts <= times) & (times < nearest.ends)
        if is_inside.all():
            return nearest
        further = find_enclosing_spans(times, self.period, own.starts[0])
        return further.replace_where(is_inside, nearest)

    def find_times(self, spans: Spans) -> Array:
        """Return this side's time for each of some periods, or NaT if it has no such period."""
        times = np.full(len(spans.starts), NOT_A_DATE)
        for own, own_times in self.layers:
            nearest = own.starts.searchsorted(spans.starts).clip(max=len(own_times) - 1)
            is_same = (own.starts[nearest] == spans.starts) & (own.ends[nearest] == spans.ends)
            times = np.where(is_same, own_times[nearest], times)
        return times

    def stamp(self, spans: Spans) -> Array:
        """Return a time for each period, which matches one of this side's only if the periods do.

        A period that this side lacks still gets a time, since the search for a lag needs the
        output between the measurements.
        """
        times = self.find_times(spans)
        likely = spans.starts + (self._times[0] - self.spans.starts[0])
        as_matched = likely.astype("M8[D]") if are_bare_dates(self._all_times) else likely
        nearest = self._all_times.searchsorted(as_matched).clip(max=len(self._all_times) - 1)
        likely = np.where(self._all_times[nearest] == as_matched, NOT_A_DATE, likely)
        return np.where(np.isnat(times), likely, times)


class _Layer(NamedTuple):
    spans: Spans
    times: Array


def _refuse_shared_periods(spans: Spans, times: Array, origin: str) -> None:
    is_same = (spans.starts[1:] == spans.starts[:-1]) & (spans.ends[1:] == spans.ends[:-1])
    if is_same.any():
        first = int(is_same.argmax())
        one, other = np.datetime_as_string(times[first : first + 2], unit="auto")
        raise InputError(
            f"{origin}: {one} and {other} stand for the same period, "
            f"{spans.describe(first)}. Correct the source's 'period', or stamp both alike."
        )


def _split_overlaps(spans: Spans, origin: str) -> list[Array]:
    """Return the positions of each layer of some periods, which are sorted by their starts."""
    if (spans.starts[1:] >= spans.ends[:-1]).all():
        return [np.arange(len(spans.starts))]
    layers: list[list[int]] = []
    starts, ends = (times.view(np.int64).tolist() for times in spans)
    for position, start in enumerate(starts):
        free = next((layer for layer in layers if ends[layer[-1]] <= start), None)
        if free is None and len(layers) == MOST_LAYERS:
            raise InputError(
                f"{origin}: over {MOST_LAYERS} of its periods overlap, such as that "
                f"{spans.describe(position)}. Correct the source's 'period', or split the case."
            )
        if free is None:
            layers.append([position])
        else:
            free.append(position)
    return [np.array(layer) for layer in layers]


class TableView(Table):
    """Another table, read in some other way.

    Attributes:
        source: That table.
        is_selected: Whether the source's `where` has already been applied.
    """

    is_selected = False

    def __init__(self, source: Table) -> None:
        self.source = source
        self.origin = source.origin
        self.format = source.format
        self.names = source.names
        self.units = source.units
        self.derived = source.derived
        self.paths = source.paths

    def column(self, name: str) -> Array:
        return self.source.column(name)

    def columns(self, names: Sequence[str]) -> dict[str, Array]:
        return self.source.columns(names)

    def text(self, name: str) -> Array:
        return self.source.text(name)

    def read_limits(self, name: str) -> Array:
        return self.source.read_limits(name)

    def place(self, row: int) -> str:
        return self.source.place(row)


class RestampedTable(TableView):
    """The same rows, with other times in one key.

    Args:
        source: The table.
        time: That key.
        restamp: Takes distinct times and returns the new ones, with NaT for none.
    """

    def __init__(self, source: Table, time: str, restamp: Callable[[Array], Array]) -> None:
        super().__init__(source)
        self.time = time
        self._restamp = restamp

    def read(self, labels: Sequence[str] = (), numbers: Sequence[str] = ()) -> Batch:
        return self._restamp_batch(self.source.read(labels, numbers))

    def batches(self, labels: Sequence[str] = (), numbers: Sequence[str] = ()) -> Iterator[Batch]:
        return map(self._restamp_batch, self.source.batches(labels, numbers))

    def _restamp_batch(self, batch: Batch) -> Batch:
        old = batch.labels.get(self.time)
        if old is None or old.values.dtype.kind != "M":
            return batch
        times = self._restamp(old.values)
        new: Labels = tidy_labels(old._replace(values=times), np.isnat(times))
        return batch._replace(labels={**batch.labels, self.time: new})
