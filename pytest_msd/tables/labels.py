"""Columns that tell rows apart: how their values are numbered, ordered, joined and spelt."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count
from numbers import Real
from typing import Any

import numpy as np

from pytest_msd.spelling import NUMBER
from pytest_msd.tables.cells import is_missing, objects, spread_over_rows, texts_of, trim_cells
from pytest_msd.tables.table import Array, Codes, Labels, Mask
from pytest_msd.text import format_cell

_MANY_ROWS = 1 << 16
"""From this many rows, codes are stored in 32 bits to save memory."""
_FEW_DATES = 256
_FEW_VALUES = 100
_CHECKSUM_BITS = 18
_CHECKSUM_FACTOR = 2654435761
"""A prime near 2^32 over the golden ratio, whose multiples spread evenly."""
_NOT_A_TIME = np.iinfo(np.int64).min


def number_values(values: Array) -> tuple[Codes, Array]:
    """Return each element's position among the distinct values, and those values.

    Numbers and dates come back sorted, and text in order of appearance.
    """
    kind = values.dtype.kind
    if kind in "OUT":
        return number_items(values.tolist())
    if kind == "M":
        return _number_dates(values)
    if kind == "i" and values.size:
        return _number_integers(values)
    return _number_by_sorting(values)


def number_items(items: Sequence[object]) -> tuple[Codes, Array]:
    """Return what `number_values` does, for a list of text."""
    # Looking up an item that is new gives it the next number.
    positions: dict[object, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(positions.__getitem__, items), np.intp, len(items))
    return codes, np.fromiter(positions, object, len(positions))


def number_labels(cells: Array) -> Labels:
    """Return any flat array as a column, with -1 for what is masked, None, NaN or NaT.

    Numbers and dates come back sorted. Text is in no order, and is not trimmed.
    """
    if np.ma.is_masked(cells):
        is_present = ~np.ma.getmaskarray(cells)
        return spread_over_rows(number_labels(np.ma.getdata(cells)[is_present]), is_present)
    cells = np.ma.getdata(cells)
    if cells.dtype.kind == "U" and len(cells) >= _MANY_ROWS:
        return _number_by_checksum(cells)
    labels = Labels(*number_values(cells))
    are_missing = _find_missing(labels.values)
    return tidy_labels(labels, are_missing) if are_missing.any() else labels


def _find_missing(values: Array) -> Mask:
    if values.dtype.kind in "fcmM":
        return np.asarray(np.isnan(values))
    if values.dtype != object or _are_all_text(values.tolist()):
        return np.zeros(len(values), bool)
    return np.array([is_missing(item) for item in values.tolist()], bool)


def _are_all_text(items: Sequence[object]) -> bool:
    return all(issubclass(kind, str) for kind in set(map(type, items)))


def _number_by_checksum(texts: Array) -> Labels:
    """Number numpy's fixed-width text without making a Python string of each cell."""
    letters = np.ascontiguousarray(texts).view(np.uint32).reshape(len(texts), -1)
    factors = np.full(letters.shape[1], _CHECKSUM_FACTOR, np.uint32).cumprod(dtype=np.uint32)
    checksums = (letters @ factors) >> (32 - _CHECKSUM_BITS)
    codes, distinct = _number_integers(checksums.view(np.int32))
    examples = texts[find_example_rows(codes, len(distinct))]
    # Texts that differ can share a checksum. Those few are numbered one by one.
    strays = np.flatnonzero(examples.take(codes) != texts)
    stray_codes, stray_texts = number_items(texts[strays].tolist())
    codes[strays] = len(examples) + stray_codes
    return Labels(codes, np.concatenate([examples.astype(object), stray_texts]))


def _number_by_sorting(values: Array) -> tuple[Codes, Array]:
    distinct, codes = np.unique(values, return_inverse=True)
    return codes, distinct


def _number_integers(values: Array) -> tuple[Codes, Array]:
    """Tick off the integers that occur, which is several times faster than sorting them."""
    low = int(values.min())
    span = int(values.max()) - low
    if span >= 4 * values.size + 1024:  # Too sparse for a list of all integers between them.
        return _number_by_sorting(values)
    offsets = np.subtract(values, low, dtype=np.intp)
    occurs = np.zeros(span + 1, bool)
    occurs[offsets] = True
    present = np.flatnonzero(occurs)
    if len(present) == len(occurs):
        return offsets, present + low
    return (occurs.cumsum() - 1)[offsets], present + low


def _number_dates(dates: Array) -> tuple[Codes, Array]:
    if dates.size <= _FEW_DATES:
        # np.unique takes twice as long to set up. As an integer, NaT is equal to itself.
        ordered = np.sort(dates)
        ticks = ordered.view(np.int64)
        is_new = np.ones(len(dates), bool)
        is_new[1:] = ticks[1:] != ticks[:-1]
        distinct = ordered[is_new]
        return distinct.searchsorted(dates), distinct
    ticks = dates.view(np.int64)
    if ticks[0] != _NOT_A_TIME and (ticks[1:] > ticks[:-1]).all():
        return np.arange(len(dates)), dates.copy()
    # In their own step, such as a day, dates are small integers. A sample suggests the step. It
    # has neighbours too, since every second half hour would suggest an hour.
    sample = np.append(ticks[:_FEW_DATES], ticks[:: len(ticks) // 1000 + 1])
    step = max(int(np.gcd.reduce(sample)), 1)
    steps = ticks // step
    if not np.array_equal(steps * step, ticks) or ticks.min() == _NOT_A_TIME:
        return _number_by_sorting(dates)
    codes, distinct = _number_integers(steps)
    return codes, (distinct * step).view(dates.dtype)


def renumber_codes(codes: Array, new_codes: Array) -> Array:
    """Look each code up in `new_codes`. The -1 of an empty cell stays -1."""
    return np.append(new_codes, -1).astype(np.int32).take(codes)


def tidy_labels(labels: Labels, is_blank: Mask | None = None) -> Labels:
    """Give equal values one code, and empty the cells of the values that are marked as blank."""
    values = labels.values
    if is_blank is None or not is_blank.any():
        if _are_distinct(values):
            return labels
        is_blank = np.zeros(len(values), bool)
    kept_codes, distinct = number_values(values[~is_blank])
    new_codes = np.full(len(values), -1)
    new_codes[~is_blank] = kept_codes
    return Labels(renumber_codes(labels.codes, new_codes), distinct, labels.zoned)


def trim_labels(labels: Labels, blanks: Collection[str] = ()) -> Labels:
    """Make one label of texts that differ only in outer spaces or in the form of an accent.

    Args:
        labels: A column. Any values that are not text stay as they are.
        blanks: The texts that stand for an empty cell, as '' does.
    """
    if labels.values.dtype != object:
        return labels
    items = labels.values.tolist()
    if _are_all_text(items):
        trimmed = trim_cells(items)
    else:
        trimmed = [trim_cells([item])[0] if isinstance(item, str) else item for item in items]
    empty = {"", *blanks}
    if empty.isdisjoint(trimmed) and trimmed == items:
        return labels
    is_blank = np.array([item in empty for item in trimmed], bool)
    return tidy_labels(labels._replace(values=objects(trimmed)), is_blank)


def _are_distinct(values: Array) -> bool:
    if values.dtype.kind == "M":
        values = values.view(np.int64)
    if values.dtype.kind == "O" or len(values) < _FEW_VALUES:
        return len(set(values.tolist())) == len(values)
    if (values[1:] > values[:-1]).all():
        return True
    ordered = np.sort(values)
    return not (ordered[1:] == ordered[:-1]).any()


def join_labels(parts: Sequence[Labels]) -> Labels:
    """Join the labels of consecutive rows. If the parts differ in type, all become text."""
    if len(parts) == 1:
        return parts[0]
    values = [part.values for part in parts if len(part.values)] or [parts[0].values]
    kinds = {array.dtype.kind for array in values}
    if len(kinds) > 1 and kinds != {"i", "f"}:
        values = [objects(texts_of(array)) for array in values]
    new_codes, distinct = number_values(np.concatenate(values))
    codes = np.empty(sum(len(part.codes) for part in parts), np.int32)
    first_row = 0
    first_value = 0
    for part in parts:
        own_codes = new_codes[first_value : first_value + len(part.values)]
        codes[first_row : first_row + len(part.codes)] = renumber_codes(part.codes, own_codes)
        first_row += len(part.codes)
        first_value += len(part.values)
    return Labels(codes, distinct, any(part.zoned for part in parts))


def sort_labels(labels: Labels) -> Labels:
    """Return the same column with its values sorted, and without those that no row has."""
    code_type = np.intp if len(labels.codes) < _MANY_ROWS else np.int32
    # The extra place at the end is where an empty cell's -1 points.
    new_codes: Array = np.zeros(len(labels.values) + 1, code_type)
    new_codes[labels.codes.astype(np.intp, copy=False)] = 1
    used = new_codes[:-1].nonzero()[0]
    order = used[_find_order(labels.values[used])]
    if labels.codes.dtype == code_type and np.array_equal(order, np.arange(len(labels.values))):
        return labels
    new_codes[order] = np.arange(len(order))
    new_codes[-1] = -1
    return Labels(new_codes.take(labels.codes), labels.values[order], labels.zoned)


def _find_order(values: Array) -> Array | list[int]:
    """Return the positions of the values, from the first in order to the last."""
    if values.dtype.kind != "O":
        return values.argsort(kind="stable")
    keys = values.tolist()
    if not _are_all_text(keys):
        keys = list(map(_sort_key, keys))
    elif all(map(NUMBER.fullmatch, keys)):
        # Numbers stored as text sort as numbers, so that day 10 follows day 9.
        keys = [(float(text), text) for text in keys]
    return sorted(range(len(keys)), key=lambda position: keys[position])


def _sort_key(item: Any) -> tuple[str, Any]:
    """Keep apart the types that cannot be compared with each other. Numbers come first."""
    return ("" if isinstance(item, Real) else type(item).__name__), item


def take_rows(labels: Labels, rows: Array | slice) -> Labels:
    """Return some rows of a column."""
    return Labels(labels.codes[rows], labels.values, labels.zoned)


def cross_labels(columns: Sequence[Labels]) -> tuple[Codes, Array]:
    """Number the combinations that occur, in order. Also return one row that has each."""
    codes: Codes = np.zeros(len(columns[0].codes), np.intp)
    for labels in columns:
        codes, combinations = number_values(codes * (len(labels.values) + 1) + labels.codes)
    return codes, find_example_rows(codes, len(combinations))


def find_example_rows(codes: Codes, code_count: int) -> Array:
    """Return one row that has each code. Every code must occur."""
    rows = np.empty(code_count, np.intp)
    rows[codes] = np.arange(len(codes))
    return rows


def label_texts(labels: Labels) -> list[str]:
    """Return each distinct value as it is printed and stored."""
    values = labels.values
    if values.dtype.kind == "M":
        return _spell_dates(values, labels.zoned)
    if values.dtype.kind == "f":
        return list(map(_spell_float, values.tolist()))
    return list(map(str, values.tolist()))


def _spell_dates(dates: Array, zoned: bool) -> list[str]:
    days = dates.astype("datetime64[D]")
    # As bytes, NaT is equal to itself.
    if days.astype(dates.dtype).tobytes() == dates.tobytes():
        spelt = days.astype("U11")
    else:
        spelt = np.datetime_as_string(dates, unit="auto")
    texts: list[str] = spelt.tolist()
    if not zoned:
        return texts
    return [f"{text}Z" if "T" in text else f"{text}T00:00Z" for text in texts]


def _spell_float(value: float) -> str:
    # The z drops the sign of a negative zero.
    return f"{value:z.0f}" if value.is_integer() else f"{value:.15g}"


def text_at(labels: Labels, row: int) -> str:
    """Return one row's value as it is printed."""
    code = int(labels.codes[row])
    if code < 0:
        return ""
    return label_texts(labels._replace(values=labels.values[code : code + 1]))[0]


def key_at(keys: dict[str, Labels], row: int) -> str:
    """Name a row in a message, as in 'site=Ames, 2012-07-31'. A date needs no name."""
    parts = []
    for name, labels in keys.items():
        text = format_cell(text_at(labels, row))
        parts.append(text if labels.values.dtype.kind == "M" else f"{format_cell(name)}={text}")
    return ", ".join(parts)
