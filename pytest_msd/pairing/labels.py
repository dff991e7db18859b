"""Columns that tell rows apart: their order, their spelling, and the groups made from them."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pytest_msd.config.cases import Grouping
from pytest_msd.errors import InputError
from pytest_msd.spelling import fold
from pytest_msd.stats.scales import in_days
from pytest_msd.table import Array, Codes, Floats, Labels, distinct

_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?\s*", re.ASCII)
SEASONS = ("DJF", "MAM", "JJA", "SON")


def ordered(labels: Labels) -> Labels:
    """Return the same column with its values sorted, and without those that no row has."""
    codes, values, zoned = labels
    # The extra place at the end is where an empty cell's -1 points.
    renumbered: Array = np.zeros(len(values) + 1, np.intp if len(codes) < 1 << 16 else np.int32)
    renumbered[codes] = 1
    (used,) = renumbered[:-1].nonzero()
    if values.dtype.kind == "O":
        items = values[used].tolist()
        # Numbers stored as text sort as numbers, so that day 10 follows day 9.
        keys = [(float(t), t) for t in items] if all(map(_NUMBER.fullmatch, items)) else items
        order = used[sorted(range(len(keys)), key=keys.__getitem__)]
    else:
        order = used[values[used].argsort(kind="stable")]
    renumbered[order] = np.arange(len(order))
    renumbered[-1] = -1
    return Labels(renumbered.take(codes), values[order], zoned)


def take(labels: Labels, rows: Array | slice) -> Labels:
    """Return some rows of a column."""
    return Labels(labels.codes[rows], labels.values, labels.zoned)


def texts(labels: Labels) -> list[str]:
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
    return texts(labels._replace(values=labels.values[code : code + 1]))[0] if code >= 0 else ""


def key_at(keys: dict[str, Labels], row: int) -> str:
    """Name a row by its keys. A date speaks for itself."""
    return ", ".join(
        text_at(labels, row)
        if labels.values.dtype.kind == "M"
        else f"{name}={text_at(labels, row)}"
        for name, labels in keys.items()
    )


def loose(text: str) -> str:
    """Drop what does not change a label's meaning: case, spaces, Unicode form, number spelling."""
    text = fold(text)
    if len(text) > 40 or not _NUMBER.fullmatch(text):
        return text
    if text.lstrip("+-").isdigit():
        return str(int(text))
    value = float(f"{float(text):.12g}")
    return f"{value + 0.0:.0f}" if value.is_integer() else repr(value)


def as_numbers(labels: Labels, name: str, purpose: str) -> Floats:
    """Return the distinct values as numbers, with dates in days."""
    if labels.values.dtype.kind == "O":
        for text in labels.values.tolist():
            if not _NUMBER.fullmatch(text):
                raise InputError(
                    f"{purpose} needs numbers or dates in column {name!r}, but it holds {text!r}."
                )
    return in_days(labels.values).astype(np.float64)


def grouped(labels: Labels, grouping: Grouping) -> Labels:
    """Return the column, or the years, months, seasons or bins of it, with its values in order."""
    if grouping.edges:
        edges = [f"{edge:.12g}" for edge in grouping.edges]
        names = [f"<{edges[0]}", *(f"{a}..{b}" for a, b in pairwise(edges)), f">={edges[-1]}"]
        values = as_numbers(labels, grouping.column, "a bin")
        return _recoded(labels, np.searchsorted(grouping.edges, values, "right"), names)
    if grouping.part is None:
        return ordered(labels)
    if labels.values.dtype.kind != "M":
        example = "".join(f", such as {text!r}" for text in texts(labels)[:1])
        raise InputError(
            f"{grouping} needs dates, but column {grouping.column!r} holds other values{example}. "
            "Give the source a 'date_format', or name the column alone."
        )
    months = labels.values.astype("datetime64[M]").astype(np.int64)
    if grouping.part == "season":
        return _recoded(labels, (months + 1) % 12 // 3, SEASONS)
    return _recoded(labels, months // 12 + 1970 if grouping.part == "year" else months % 12 + 1)


def _recoded(labels: Labels, numbers: Array, names: Sequence[str] = ()) -> Labels:
    codes, values = distinct(numbers)
    result = ordered(Labels(np.append(codes, -1)[labels.codes], values))
    return Labels(result.codes, np.array(names, object)[result.values]) if names else result


def crossed(columns: Sequence[Labels]) -> tuple[Codes, Array]:
    """Number the combinations that occur, in order. Also return one row that has each."""
    codes: Codes = np.zeros(len(columns[0].codes), np.intp)
    for labels in columns:
        codes, values = distinct(codes * (len(labels.values) + 1) + labels.codes)
    example = np.empty(len(values), np.intp)
    example[codes] = np.arange(len(codes))
    return codes, example
