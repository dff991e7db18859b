"""The rule `realism`: what must hold for every simulated row, measured or not."""

from collections.abc import Iterator

import numpy as np

from pytest_msd.cases.case import Realism, Variable
from pytest_msd.errors import plural, prefix_errors
from pytest_msd.pairing.groups import as_numbers
from pytest_msd.pairing.output import Output
from pytest_msd.results import Failure
from pytest_msd.tables.labels import cross_labels, key_at, sort_labels, take_rows
from pytest_msd.tables.table import Batch
from pytest_msd.tables.times import dates_as_days
from pytest_msd.text import apart, number


def check_realism(output: Output, variable: Variable, column: str) -> Iterator[Failure]:
    """Yield a failure for each bound or direction that the scaled output breaks."""
    if (realism := variable.realism) is None:
        return
    texts = list(_out_of_bounds(output, realism, column, variable.scale))
    for way, by, sign in (
        ("increasing", realism.increasing, 1),
        ("decreasing", realism.decreasing, -1),
    ):
        if by is not None:
            with prefix_errors(output.case.place, "variables", variable.name, "realism", way):
                texts += _wrong_way(output, column, output.table.require(by), sign, variable.scale)
    yield from (Failure(rule="realism", text=text) for text in texts)


def _key(output: Output, batch: Batch, row: int) -> str:
    return key_at({name: batch.labels[own] for name, own in output.keys.items()}, row)


def _out_of_bounds(output: Output, realism: Realism, column: str, scale: float) -> Iterator[str]:
    bounds = {"below": (realism.min, -1), "above": (realism.max, 1)}
    counts = dict.fromkeys(("not finite", *bounds), 0)
    worst: dict[str, tuple[float, str]] = {}
    for batch in output.batches([column]):
        (rows,) = output.selected(batch).nonzero()
        values = dates_as_days(batch.numbers[column])[rows] * scale
        finite = np.isfinite(values)
        excess = {"not finite": np.where(finite, 0.0, 1.0)} | {
            side: np.where(finite, sign * (values - bound) - 1e-12 * abs(bound), 0)
            for side, (bound, sign) in bounds.items()
            if bound is not None
        }
        for side, amounts in excess.items():
            if count := int(np.count_nonzero(amounts > 0)):
                counts[side] += count
                for at in np.flatnonzero(amounts == amounts.max())[:100].tolist():
                    value = (
                        apart(values[at], bounds[side][0] or 0) if side in bounds else values[at]
                    )
                    found = (-amounts[at], f"{value} at {_key(output, batch, int(rows[at]))}")
                    worst[side] = min(worst.get(side, found), found)
    for side, (_, example) in sorted(worst.items()):
        fault = f"{side} {number(bounds[side][0] or 0, 10)}" if side in bounds else side
        yield f"{plural(counts[side], 'row')} of output {fault}; the worst is {example}"


def _wrong_way(output: Output, column: str, by: str, sign: int, scale: float) -> Iterator[str]:
    """Follow each series: the rows that share their member and all keys but the time."""
    batch = output.whole([column], [by])
    (rows,) = (output.selected(batch) & (batch.labels[by].codes >= 0)).nonzero()
    time = output.keys.get(output.measurements.time or "") if by not in output.keys.values() else by
    others = [own for own in (*output.keys.values(), output.members) if own and own != time]
    columns = [sort_labels(take_rows(batch.labels[own], rows)) for own in others]
    series = cross_labels(columns)[0] if columns else np.zeros(len(rows), np.intp)
    labels = sort_labels(take_rows(batch.labels[by], rows))
    times = as_numbers(labels, by, "it")[labels.codes]
    values = dates_as_days(batch.numbers[column])[rows] * scale
    order = np.lexsort((sign * values, times, series))
    values, followed = values[order], np.diff(series[order]) == 0
    way = "increase" if sign > 0 else "decrease"
    if not followed.any():
        advice = "" if time else f". Name the key that {by} runs along under 'time'"
        yield f"no series has two rows, so nothing shows that it would {way} with {by}{advice}"
        return
    with np.errstate(invalid="ignore"):
        back = -sign * np.diff(values)
        back = np.where(followed & (back > 1e-12 * abs(values[1:])), back, 0)
    if count := int(np.count_nonzero(back)):
        at = int(back.argmax())
        yield (
            f"it should {way} with {by}, but turns back {plural(count, 'time')}, most from "
            f"{apart(values[at], values[at + 1])} to {apart(values[at + 1], values[at])} at "
            f"{_key(output, batch, int(rows[order[at + 1]]))}"
        )
