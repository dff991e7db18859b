"""The output's rows that belong to a measured series, with their places along it as numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.pairing.groups import as_numbers
from pytest_msd.pairing.output import Output
from pytest_msd.pairing.points import Points
from pytest_msd.tables.labels import sort_labels
from pytest_msd.tables.table import Batch, Codes, Floats
from pytest_msd.tables.times import dates_as_days


class SeriesRows(NamedTuple):
    """Rows of the output, in its own order."""

    series: Codes
    """Each member has its own numbers for the series."""
    places: dict[str, Floats]
    """Each key that the series run along. Dates are in days."""
    rows: Codes
    columns: dict[str, Floats]
    instants: Floats | None
    """The rows' own times, if each is a profile that is matched to a whole day."""


def read_series_rows(
    output: Output, series: Points, along: Sequence[str], columns: Sequence[str]
) -> SeriesRows:
    """Read the rows of some series.

    Args:
        output: The output.
        series: The measured series.
        along: The other keys, which the series run along.
        columns: The columns of values to read.
    """

    def read_batches() -> list[SeriesRows]:
        batches = output.batches(columns)
        return [_read_batch(output, batch, series, along, columns) for batch in batches]

    parts = output.read_until_settled(read_batches)
    instants = [part.instants for part in parts if part.instants is not None]
    return SeriesRows(
        series=np.concatenate([part.series for part in parts]),
        places={key: np.concatenate([part.places[key] for part in parts]) for key in along},
        rows=np.concatenate([part.rows for part in parts]),
        columns={name: np.concatenate([part.columns[name] for part in parts]) for name in columns},
        instants=np.concatenate(instants) if instants else None,
    )


def number_series(output: Output, series: Points, points: Codes) -> Codes:
    """Return the series of some points as `SeriesRows` numbers them, as points by members."""
    members = np.array(output.member_order())
    numbers: Codes = series.of_row[points, None] + series.size * members
    return numbers


def find_measured_places(output: Output, key: str, points: Codes) -> Floats:
    """Return a key's values at some points, as numbers."""
    labels = output.measurements.points.keys[key]
    places: Floats = as_numbers(labels, key, "a series")[labels.codes[points]]
    return places


def holds_dates(output: Output, key: str) -> bool:
    """Tell whether a key's measured values are dates."""
    return output.measurements.points.keys[key].values.dtype.kind == "M"


def _read_batch(
    output: Output, batch: Batch, series: Points, along: Sequence[str], columns: Sequence[str]
) -> SeriesRows:
    places = {key: _read_places(output, batch, key) for key in along}
    series_of_row = output.locate(batch, series)
    is_wanted = series_of_row >= 0
    for values in places.values():
        is_wanted &= np.isfinite(values)
    (rows,) = is_wanted.nonzero()
    members = output.number_members(batch)[rows]
    instants = None
    time = output.measurements.time
    if time in output.keys and list(along) != [time] and output.matchers[time].daily:
        instants = _read_instants(output, batch, time)[rows]
    return SeriesRows(
        series=series_of_row[rows] + series.size * members,
        places={key: values[rows] for key, values in places.items()},
        rows=batch.find_table_rows(rows),
        columns={name: dates_as_days(batch.numbers[name][rows]) for name in columns},
        instants=instants,
    )


def _read_instants(output: Output, batch: Batch, key: str) -> Floats:
    """Return each row's own time, before it is matched to a day."""
    labels = batch.labels[output.keys[key]]
    if labels.values.dtype.kind != "M":
        return np.zeros(batch.size)
    instants: Floats = np.append(dates_as_days(labels.values), np.nan)[labels.codes]
    return instants


def _read_places(output: Output, batch: Batch, key: str) -> Floats:
    """Return each row's key as a number, or NaN. One that matches a measured value is that."""
    labels = sort_labels(batch.labels[output.keys[key]])
    if len(labels.values) and (labels.values.dtype.kind == "M") != holds_dates(output, key):
        raise InputError(
            f"column {key!r} holds dates in only one of {output.table.origin} and "
            "the measurements. Give the other a 'date_format'."
        )
    matcher = output.matchers[key]
    distinct = as_numbers(labels, key, "a series")
    distinct = np.floor(distinct) if matcher.daily else matcher.snap_numbers(distinct)
    places: Floats = np.append(distinct, np.nan)[labels.codes]
    return places
