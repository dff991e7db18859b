"""Columns that tell rows apart: their order, their spelling, and the groups made from them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np

from pytest_msd.spelling import NUMBER
from pytest_msd.tables.table import Array, Codes, Labels


def sort_labels(labels: Labels) -> Labels:
    """Return the same column with its values sorted, and without those that no row has."""
    codes, values, zoned = labels
    # The extra place at the end is where an empty cell's -1 points.
    renumbered: Array = np.zeros(len(values) + 1, np.intp if len(codes) < 1 << 16 else np.int32)
    renumbered[codes] = 1
    (used,) = renumbered[:-1].nonzero()
    if values.dtype.kind == "O":
        items = values[used].tolist()
        # Numbers stored as text sort as numbers, so that day 10 follows day 9.
        keys = [(float(t), t) for t in items] if all(map(NUMBER.fullmatch, items)) else items
        order = used[sorted(range(len(keys)), key=keys.__getitem__)]
    else:
        order = used[values[used].argsort(kind="stable")]
    renumbered[order] = np.arange(len(order))
    renumbered[-1] = -1
    return Labels(renumbered.take(codes), values[order], zoned)


def take_rows(labels: Labels, rows: Array | slice) -> Labels:
    """Return some rows of a column."""
    return Labels(labels.codes[rows], labels.values, labels.zoned)


def label_texts(labels: Labels) -> list[str]:
    """Return each distinct value as it is printed and stored."""
    values = labels.values
    if values.dtype.kind == "M":
        days = values.astype("datetime64[D]")
        whole = days.astype(values.dtype).tobytes() == values.tobytes()
        stamps: list[str] = (
            days.astype("U11") if whole else np.datetime_as_string(values, unit="auto")
        ).tolist()
        return [f"{s}Z" if "T" in s else f"{s}T00:00Z" for s in stamps] if labels.zoned else stamps
    if values.dtype.kind == "f":
        return [f"{v + 0.0:.0f}" if v.is_integer() else f"{v:.15g}" for v in values.tolist()]
    return list(map(str, values.tolist()))


def text_at(labels: Labels, row: int) -> str:
    """Return one row's value as it is printed."""
    code = int(labels.codes[row])
    return (
        label_texts(labels._replace(values=labels.values[code : code + 1]))[0] if code >= 0 else ""
    )


def key_at(keys: dict[str, Labels], row: int) -> str:
    """Name a row by its keys. A date speaks for itself."""
    return ", ".join(
        text_at(labels, row)
        if labels.values.dtype.kind == "M"
        else f"{name}={text_at(labels, row)}"
        for name, labels in keys.items()
    )


def cross_labels(columns: Sequence[Labels]) -> tuple[Codes, Array]:
    """Number the combinations that occur, in order. Also return one row that has each."""
    codes: Codes = np.zeros(len(columns[0].codes), np.intp)
    for labels in columns:
        codes, values = number_values(codes * (len(labels.values) + 1) + labels.codes)
    example = np.empty(len(values), np.intp)
    example[codes] = np.arange(len(codes))
    return codes, example


def number_values(values: Array) -> tuple[Codes, Array]:
    """Return each element's position among the distinct values, and those values.

    Numbers and dates come back sorted, and text in order of appearance.
    """
    if values.dtype.kind in "OUT":
        return number_items(values.tolist())
    if values.dtype.kind == "M" and values.size > 256:
        # In their own step, such as a day, times are small integers, which can be counted.
        ticks = values.view(np.int64)
        step = max(int(np.gcd.reduce(ticks[:: len(ticks) // 1000 + 1])), 1)
        steps = ticks // step
        if np.array_equal(steps * step, ticks) and ticks.min() > np.iinfo(np.int64).min:
            codes, unique = number_values(steps)
            return codes, (unique * step).view(values.dtype)
    if values.dtype.kind == "i" and values.size:
        low, high = int(values.min()), int(values.max())
        # Counting is several times faster than sorting, where the range is not much too wide.
        if high - low < 4 * values.size + 1024:
            offsets = np.subtract(values, low, dtype=np.intp)
            seen = np.zeros(high - low + 1, bool)
            seen[offsets] = True
            (present,) = seen.nonzero()
            codes = offsets if len(present) == len(seen) else (seen.cumsum() - 1)[offsets]
            return codes, present + low
    if values.dtype.kind == "M" and values.size <= 256:
        # np.unique takes twice as long to set up. As an integer, NaT is equal to itself.
        ordered = np.sort(values)
        ticks, new = ordered.view(np.int64), np.ones(len(values), bool)
        np.not_equal(ticks[1:], ticks[:-1], out=new[1:])
        unique = ordered[new]
        return unique.searchsorted(values), unique
    unique, codes = np.unique(values, return_inverse=True)
    return codes, unique


def number_items(items: Sequence[object]) -> tuple[Codes, Array]:
    """Return what `number_values` does, for a list of text."""
    position: dict[object, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(position.__getitem__, items), np.intp, len(items))
    return codes, np.fromiter(position, object, len(position))
