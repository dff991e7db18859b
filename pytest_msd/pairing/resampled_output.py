"""Output with short steps, combined over the measured periods as it streams past."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.cases.case import Resample, Variable
from pytest_msd.errors import InputError
from pytest_msd.pairing.output_rows import OutputRows
from pytest_msd.pairing.repeats import contrast_rows
from pytest_msd.pairing.restamping import Periods, TableView
from pytest_msd.pairing.steps import (
    OPERATIONS,
    Steps,
    accumulate,
    convert_to_directions,
    convert_to_vectors,
)
from pytest_msd.tables.labels import (
    cross_labels,
    join_labels,
    key_at,
    label_texts,
    number_labels,
    number_values,
    take_rows,
    text_at,
)
from pytest_msd.tables.table import Array, Batch, Floats, Labels, Mask
from pytest_msd.tables.times.timing import Spans

_ROUNDING = 1e-9
_GROUPS_BEFORE_MERGING = 1 << 20
_SHORTEST_RUN = 4
_MIXING_FACTOR = np.uint64(0x9E3779B97F4A7C15)
"""2^64 over the golden ratio, whose multiples spread evenly."""


class Combination(NamedTuple):
    """How a column is combined before its `scale` and `offset`, to suit a `resample` after them."""

    how: Resample
    added_per_step: float = 0.0
    circle: float | None = None
    """The full circle in the output's own unit, if the values are directions."""

    @classmethod
    def of(cls, variable: Variable) -> "Combination":
        """Return the one that gives what converting each step and then combining would."""
        how, conversion = variable.resample, variable.conversion
        assert how is not None
        if variable.wrap:
            return cls(how, circle=variable.wrap / abs(conversion.scale))
        if how == "sum":
            return cls(how, conversion.offset / conversion.scale)
        if how != "mean" and conversion.scale < 0:
            return cls("min" if how == "max" else "max")
        return cls(how)


class _PeriodTotals(NamedTuple):
    """Rows of output that share their keys and a period, or parts of such groups."""

    keys: dict[str, Labels]
    """The time is the start of the period."""
    rows: Floats
    steps: Floats
    """The rows' total length."""
    checksums: Floats
    totals: dict[str, Floats]


class Holes(NamedTuple):
    """The periods that lack some of their steps."""

    batch: Batch
    """Their keys."""
    spans: Spans


class ResampledOutput(TableView):
    """A table with a row for each series and each period of which the output has every step.

    Args:
        rows: The output, and the selection that chooses among its steps.
        time: Its time.
        keys: All the columns that tell its rows apart.
        steps: What its rows stand for.
        periods: Those of the measurements.
        combination: How to combine the columns.
        averaged: The columns to average whatever that says, such as weights.
    """

    is_selected = True

    def __init__(
        self,
        rows: OutputRows,
        time: str,
        keys: Sequence[str],
        steps: Steps,
        periods: Periods,
        combination: Combination,
        averaged: Collection[str],
    ) -> None:
        super().__init__(rows.table)
        self._rows = rows
        self._time = time
        self._keys = list(keys)
        self._steps = steps
        self._periods = periods
        self._combination = combination
        self._averaged = averaged
        self._whole: Batch | None = None
        self.holes: list[Holes] = []

    def read(self, labels: Sequence[str] = (), numbers: Sequence[str] = ()) -> Batch:
        whole = self._whole
        if whole is None or set(labels) - set(whole.labels) or set(numbers) - set(whole.numbers):
            whole = self._resample(list(dict.fromkeys([*self._keys, *labels])), numbers)
            self._whole = whole
        return whole

    def place(self, row: int) -> str:
        return f"{self.origin}, after 'resample'"

    def split_by(self, column: str) -> "ResampledOutput":
        """Return the same output with one more key."""
        return ResampledOutput(
            self._rows,
            self._time,
            [*self._keys, column],
            self._steps,
            self._periods,
            self._combination,
            self._averaged,
        )

    def describe_hole(self, holes: Holes, position: int) -> str:
        """Name the first step that one of the incomplete periods lacks."""
        period = holes.spans.take(np.array([position]))
        _, steps = self._find_steps(dict(holes.batch.labels), position, period)
        place = self._steps.place_in_calendar
        due = np.concatenate((period.starts, steps.ends))
        found = np.concatenate((steps.starts, period.ends))
        first = int((place(due) != place(found)).argmax())
        if found[first] < due[first]:
            return f"The output's steps overlap at {_spell_time(found[first])}"
        return f"The output lacks the step that starts at {_spell_time(due[first])}"

    def _choose_how(self, column: str) -> Resample:
        return "mean" if column in self._averaged else self._combination.how

    def _find_circle(self, column: str) -> float | None:
        return None if column in self._averaged else self._combination.circle

    def _resample(self, keys: Sequence[str], numbers: Sequence[str]) -> Batch:
        layers: list[list[_PeriodTotals]] = [[] for _ in self._periods.layers]
        for batch in self._read_steps(keys, numbers):
            for layer, parts in enumerate(layers):
                parts.append(self._group_batch(batch, layer))
                # A grid's batch may hold one time alone, and so shrinks only beside later ones.
                unmerged = sum(len(part.rows) for part in parts[1:])
                if unmerged > max(len(parts[0].rows), _GROUPS_BEFORE_MERGING):
                    parts[:] = [self._merge(parts)]
        self.holes = []
        results = [self._finish(self._merge(parts), layer) for layer, parts in enumerate(layers)]
        return Batch(
            start=0,
            size=sum(result.size for result in results),
            labels={key: join_labels([result.labels[key] for result in results]) for key in keys},
            numbers={
                name: np.concatenate([result.numbers[name] for result in results])
                for name in numbers
            },
        )

    def _read_steps(self, keys: Sequence[str], numbers: Sequence[str] = ()) -> Iterator[Batch]:
        """Yield the selected rows of the output, with only these keys."""
        for batch in self._rows.batches(numbers, keys):
            yield batch._replace(labels={name: batch.labels[name] for name in keys})

    def _group_batch(self, batch: Batch, layer: int) -> _PeriodTotals:
        """Sum up a batch. All that concerns time is worked out once for each distinct time."""
        times = self._require_times(batch)
        steps = self._steps.timing.find_spans(times.values)
        period_of_time, starts = number_values(
            self._periods.find_enclosing(steps.starts, layer).starts
        )

        def spread_over_rows(by_time: Array, blank: int) -> Array:
            # A row with no time has the code -1.
            return np.append(by_time, blank).take(times.codes)

        keys = dict(batch.labels)
        keys[self._time] = Labels(spread_over_rows(period_of_time, -1), starts, times.zoned)
        lengths = spread_over_rows(self._steps.measure(steps), 0)
        totals = {}
        for name, values in batch.numbers.items():
            if values.dtype.kind == "M":
                raise InputError(
                    f"{self.origin}: column {name!r} holds dates, which 'resample' cannot combine. "
                    "Give that variable a case of its own."
                )
            circle = self._find_circle(name)
            terms = convert_to_vectors(values, circle) if circle else values
            is_mean = self._choose_how(name) == "mean"
            with np.errstate(over="ignore", invalid="ignore"):
                totals[name] = terms * lengths if is_mean else terms
        checksums = spread_over_rows(self._make_checksums(steps), 0)
        rows = _PeriodTotals(keys, np.ones(batch.size), lengths, checksums, totals)
        return self._merge([self._merge_runs(rows)])

    def _merge_runs(self, rows: _PeriodTotals) -> _PeriodTotals:
        """Merge the neighbours that share their keys. In a sorted output, that leaves few rows."""
        starts_run = np.zeros(len(rows.rows), bool)
        starts_run[:1] = True
        for labels in rows.keys.values():
            starts_run[1:] |= labels.codes[1:] != labels.codes[:-1]
        (starts,) = starts_run.nonzero()
        if _SHORTEST_RUN * len(starts) >= len(starts_run):
            return rows
        with np.errstate(over="ignore", invalid="ignore"):
            totals = {
                name: OPERATIONS[self._choose_how(name)].reduceat(values, starts)
                for name, values in rows.totals.items()
            }
        return _PeriodTotals(
            keys={name: take_rows(labels, starts) for name, labels in rows.keys.items()},
            rows=np.add.reduceat(rows.rows, starts),
            steps=np.add.reduceat(rows.steps, starts),
            checksums=np.add.reduceat(rows.checksums, starts),
            totals=totals,
        )

    def _require_times(self, batch: Batch) -> Labels:
        times = batch.labels[self._time]
        if not len(times.values):
            return times._replace(values=np.empty(0, "M8[us]"))
        if times.values.dtype.kind != "M":
            raise InputError(
                f"{self.source.place(batch.start)}: column {self._time!r} holds no dates from "
                "here on. Correct it, or set 'date_format'."
            )
        return times

    def _make_checksums(self, spans: Spans) -> Floats:
        """Return numbers that add up to that of a period only for steps that fill it once.

        Each is a hash of the end less one of the start, so all but the outer two cancel. A count
        would miss a hole that a repeated row makes up for.
        """
        starts, ends = (_hash_times(self._steps.place_in_calendar(times)) for times in spans)
        return ends - starts

    def _merge(self, parts: Sequence[_PeriodTotals]) -> _PeriodTotals:
        keys = {name: join_labels([part.keys[name] for part in parts]) for name in parts[0].keys}
        groups, examples = cross_labels(list(keys.values()))

        def combine(how: Resample, columns: list[Floats]) -> Floats:
            values = columns[0] if len(columns) == 1 else np.concatenate(columns)
            return accumulate(how, values, groups, len(examples))

        return _PeriodTotals(
            keys={name: take_rows(labels, examples) for name, labels in keys.items()},
            rows=combine("sum", [part.rows for part in parts]),
            steps=combine("sum", [part.steps for part in parts]),
            checksums=combine("sum", [part.checksums for part in parts]),
            totals={
                name: combine(self._choose_how(name), [part.totals[name] for part in parts])
                for name in parts[0].totals
            },
        )

    def _finish(self, groups: _PeriodTotals, layer: int) -> Batch:
        """Return the complete periods, under the measured times. Keep the others as `holes`."""
        starts = groups.keys[self._time]
        distinct = self._periods.find_enclosing(starts.values, layer)
        stamps = self._periods.stamp(distinct)
        own_times = self._periods.layers[layer].times
        is_measured = np.isin(stamps.view(np.int64), own_times.view(np.int64))
        # The first layer also has the periods that nobody measured.
        is_kept = is_measured
        if layer == 0:
            is_kept = is_measured | np.isnat(self._periods.find_times(distinct))
        (kept,) = np.append(is_kept, False)[starts.codes].nonzero()
        codes = starts.codes[kept]

        spans = distinct.take(codes)
        keys = {name: take_rows(labels, kept) for name, labels in groups.keys.items()}
        keys[self._time] = number_labels(stamps[codes])._replace(zoned=starts.zoned)
        is_overfull = groups.steps[kept] > self._steps.measure(distinct)[codes] * (1 + _ROUNDING)
        for position in np.flatnonzero(is_overfull & is_measured[codes])[:1].tolist():
            self._refuse_repeats(keys, position, spans.take(np.array([position])))

        is_complete = groups.checksums[kept] == self._make_checksums(distinct)[codes]
        self.holes.append(Holes(_take_batch(keys, {}, ~is_complete), spans.take(~is_complete)))
        numbers = {name: self._finish_column(name, groups)[kept] for name in groups.totals}
        return _take_batch(keys, numbers, is_complete)

    def _finish_column(self, name: str, groups: _PeriodTotals) -> Floats:
        totals = groups.totals[name]
        circle = self._find_circle(name)
        if circle:
            return convert_to_directions(totals, circle)
        if self._choose_how(name) == "mean":
            with np.errstate(invalid="ignore", divide="ignore"):
                return totals / groups.steps
        # The conversion itself adds the offset once.
        return totals + self._combination.added_per_step * (groups.rows - 1)

    def _refuse_repeats(self, keys: dict[str, Labels], position: int, period: Spans) -> None:
        """Raise the error for a period whose steps are together longer than it is."""
        rows, steps = self._find_steps(keys, position, period)
        for first in np.flatnonzero(steps.starts[1:] < steps.ends[:-1])[:1].tolist():
            raise InputError(
                f"{self.origin} has two rows for one step of {key_at(keys, position)}.\n"
                f"{contrast_rows(self.source, *sorted(rows[first : first + 2].tolist()))}\n"
                "Add the column that differs to 'keys' or 'members'. If it is the time, give the "
                "output's step as its 'period'."
            )

    def _find_steps(
        self, keys: dict[str, Labels], position: int, period: Spans
    ) -> tuple[Array, Spans]:
        """Read the output again for the rows of one group, and return them in the order of time."""
        found = list(self._scan_for_steps(keys, position, period))
        rows, starts, ends = (np.concatenate(column) for column in zip(*found, strict=True))
        order = starts.argsort(kind="stable")
        return rows[order], Spans(starts, ends).take(order)

    def _scan_for_steps(
        self, keys: dict[str, Labels], position: int, period: Spans
    ) -> Iterator[tuple[Array, Array, Array]]:
        for batch in self._read_steps(list(keys)):
            times = self._require_times(batch)
            steps = self._steps.timing.find_spans(times.values)
            is_inside = (steps.starts >= period.starts) & (steps.starts < period.ends)
            is_wanted = np.append(is_inside, False)[times.codes]
            for name in keys.keys() - {self._time}:
                labels = batch.labels[name]
                texts = np.array([*label_texts(labels), ""], object)
                is_wanted &= (texts == text_at(keys[name], position))[labels.codes]
            (rows,) = is_wanted.nonzero()
            yield batch.find_table_rows(rows), *steps.take(times.codes[rows])


def _take_batch(keys: dict[str, Labels], numbers: dict[str, Floats], is_kept: Mask) -> Batch:
    (rows,) = is_kept.nonzero()
    return Batch(
        start=0,
        size=len(rows),
        labels={name: take_rows(labels, rows) for name, labels in keys.items()},
        numbers={name: values[rows] for name, values in numbers.items()},
    )


def _hash_times(microseconds: Array) -> Floats:
    """Return a whole number of 28 bits for each time, so that sums of them are exact."""
    mixed = microseconds.view(np.uint64) * _MIXING_FACTOR
    mixed = (mixed ^ (mixed >> np.uint64(32))) * _MIXING_FACTOR
    return np.asarray(mixed >> np.uint64(36), np.float64)


def _spell_time(time: np.datetime64) -> str:
    return str(np.datetime_as_string(time, unit="auto"))
