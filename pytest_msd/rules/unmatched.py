"""The rule `unmatched`: every measured point needs one finite simulated value."""

from collections.abc import Callable, Iterator
from difflib import get_close_matches

import numpy as np

from pytest_msd.cases.case import Case
from pytest_msd.pairing.output import Output
from pytest_msd.results import Failure
from pytest_msd.stats.scores import LARGEST
from pytest_msd.tables.labels import key_at, label_texts, sort_labels, text_at
from pytest_msd.tables.table import Codes, Floats, Labels, Mask


def check_matched(
    output: Output, points: Codes, present: Mask, matched: Mask, values: Floats
) -> Iterator[Failure]:
    """Yield a failure for absent rows beyond `min_matched`, and for any value that is not finite.

    `present` and `values` are tables of these points by members.
    """
    case, total = output.case, len(points)
    key = output.measurements.points.key
    broken = (present & ~(abs(values) < LARGEST)).any(axis=1)
    if broken.any():
        yield not_finite(int(broken.sum()), total, "; ".join(map(key, points[broken][:2].tolist())))
    absent = points[~matched & ~broken]
    fault = "no row of output" + (" for some member" if case.members else "")
    if case.max_gap is not None:
        fault = "no row of output, nor two within max_gap"

    def examples() -> str:
        return f"{'; '.join(map(key, absent[:2].tolist()))}. {_nearest(output, int(absent[0]))}"

    yield from check_absent(case, len(absent), total, fault, examples)


def not_finite(count: int, total: int, examples: str) -> Failure:
    """Return the failure for output that is there, but is no number. Nothing excuses it."""
    return Failure(
        rule="unmatched",
        text=f"the output is NaN, missing or infinite at {count} of {total} measured points, "
        f"such as {examples}",
    )


def check_absent(
    case: Case, count: int, total: int, fault: str, examples: Callable[[], str]
) -> Iterator[Failure]:
    """Yield a failure if more points lack output than `min_matched` excuses."""
    if total - count < max(case.min_matched * total * (1 - 1e-12), 1):
        needed = f" (min_matched {case.min_matched:.0%})" if case.min_matched < 1 else ""
        text = f"{count} of {total} have {fault}{needed}, such as {examples()}"
        yield Failure(rule="unmatched", text=text)


def _nearest(output: Output, point: int) -> str:
    """Name the row of output that has most keys right, and is closest in the rest."""
    best: tuple[float, str] = (np.inf, "")
    for batch in output.batches([]):
        distance = np.where(output.selected(batch), 0.0, np.inf)
        keys = {name: sort_labels(batch.labels[own]) for name, own in output.keys.items()}
        for name, labels in keys.items():
            wanted = output.measurements.points.keys[name]
            same = output.matchers[name].codes(labels, output.table.origin) == wanted.codes[point]
            apart = np.append(_distances(labels, wanted, point), 1.0)[labels.codes]
            distance += np.where(same, 0, 10 + apart)
        if batch.size and (least := distance.min()) < np.inf:
            rows = np.flatnonzero(distance == least)[:100].tolist()
            best = min(best, *((float(least), key_at(keys, row)) for row in rows))
    return f"The nearest simulated key is {best[1]}" if best[1] else "The output has no rows"


def _distances(labels: Labels, wanted: Labels, point: int) -> Floats:
    """Return, from 0 to 1, how far each value is from that of a point."""
    kinds = labels.values.dtype.kind + wanted.values.dtype.kind
    if kinds == "MM" or set(kinds) <= set("if"):
        apart = abs(labels.values - wanted.values[wanted.codes[point]]).astype(np.float64)
        return np.asarray(np.log1p(apart) / 1000)
    names = label_texts(labels._replace(values=labels.values[:5000]))
    distances = np.ones(len(labels.values))
    for name in get_close_matches(text_at(wanted, point), names, n=1, cutoff=0.3):
        distances[names.index(name)] = 0.5
    return distances
