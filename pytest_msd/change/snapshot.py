"""An output in the form that is stored, and the pairing of a stored one with today's points."""

import math
from collections import Counter
from hashlib import sha256

import numpy as np

from pytest_msd.cases.case import Case, Variable
from pytest_msd.pairing.sample import Sample, Scored
from pytest_msd.rules.drift import SINGLE_MEMBERS
from pytest_msd.spelling import fold_spelling, loose_form
from pytest_msd.stats.scores import score
from pytest_msd.store import baseline as stored
from pytest_msd.store.baseline import Baseline
from pytest_msd.store.cells import decode_cells, encode_cell
from pytest_msd.tables.labels import label_texts, sort_labels, take_rows
from pytest_msd.tables.table import Codes, Floats


def settings_of(case: Case, variable: Variable, dated: bool) -> dict[str, str]:
    """Return what shapes the score, so that a baseline holds only while it stays."""
    settings = {
        "keys": ",".join(map(encode_cell, sorted(case.keys))),
        "transform": variable.transform,
        "aggregate": case.aggregate,
        "members": case.members,
        "weights": case.weights,
        "values": "dates" if dated else None,
    }
    return {name: str(value) for name, value in settings.items() if value is not None}


def snapshot(scored: Scored, members: list[str]) -> Baseline:
    """Return the baseline that would hold this output."""
    sample = scored.sample
    case, variable = sample.measurements.case, sample.variable
    rows = key_rows(sample) if len(scored.raw) <= stored.MOST_POINTS else None
    baseline = Baseline(
        settings=settings_of(case, variable, sample.source.dated),
        statistics=scored.statistics,
        measurements=fingerprint(sample, rows),
        rms=root_mean_square(sample.source.values),
    )
    if rows is None:
        baseline.groups = scored.groups | (_single_members(scored) if case.members else {})
    else:
        names = [f"{case.members}={member}" for member in members] or [variable.name]
        baseline.columns, baseline.rows, baseline.values = [*case.keys, *names], rows, scored.raw
    return baseline


def _single_members(scored: Scored) -> dict[str, dict[str, float]]:
    """Score the members unaveraged, since their mean does not show a model that became noisier."""
    sample, count = scored.sample, scored.members.shape[1]
    weights = None if sample.weights is None else sample.weights.repeat(count)
    return {SINGLE_MEMBERS: score(scored.members.ravel(), sample.measured.repeat(count), weights)}


def root_mean_square(values: Floats) -> float:
    """Return the size of some measurements, which a change of units would move."""
    return math.sqrt(values.dot(values) / len(values))


def key_rows(sample: Sample) -> list[str]:
    """Return the keys of each of the source's points, as they are stored."""
    columns = []
    for key in sample.measurements.points.keys.values():
        cells = (
            list(map(encode_cell, label_texts(key)))
            if key.values.dtype.kind == "O"
            else label_texts(key)
        )
        columns.append(map(cells.__getitem__, key.codes[sample.source.points].tolist()))
    return list(columns[0] if len(columns) == 1 else map(",".join, zip(*columns, strict=True)))


def fingerprint(sample: Sample, rows: list[str] | None) -> str:
    """Hash the measurements: their keys, as `rows` if those are at hand, and their values."""
    source, digest = sample.source, sha256()
    if rows is None:
        for key in sample.measurements.points.keys.values():
            labels = sort_labels(take_rows(key, source.points))
            digest.update("\n".join(map(encode_cell, label_texts(labels))).encode())
            digest.update(labels.codes.astype("<i4").data)
    else:
        digest.update("\n".join(rows).encode())
    for array in (source.values, source.owner, sample.weights):
        if array is not None:
            # Adding zero turns -0.0 into 0.0.
            digest.update((array + 0.0).astype("<f8", copy=False).data)
    return digest.hexdigest()[:16]


def positions(baseline: Baseline, keys: tuple[str, ...], rows: list[str]) -> Codes:
    """Return the baseline's row for each of today's, or -1. Labels match as they do in a case."""
    own_keys = baseline.columns[: len(keys)]
    known = {row: at for at, row in enumerate(baseline.rows)} if own_keys == list(keys) else {}
    found = [known.get(row, -1) for row in rows]
    if -1 in found:
        order = [list(map(fold_spelling, own_keys)).index(fold_spelling(key)) for key in keys]
        left = set(range(len(baseline.rows))).difference(found)
        old = {at: _loose(baseline.rows[at], order) for at in left}
        new = {i: _loose(rows[i], None) for i, at in enumerate(found) if at < 0 and left}
        counts = Counter(old.values()) + Counter(new.values())
        single = {form: at for at, form in old.items() if counts[form] == 2}
        for index, form in new.items():
            found[index] = single.get(form, -1)
    return np.array(found, np.intp)


def _loose(row: str, order: list[int] | None) -> tuple[str, ...]:
    cells = decode_cells(row)
    return tuple(map(loose_form, cells if order is None else map(cells.__getitem__, order)))
