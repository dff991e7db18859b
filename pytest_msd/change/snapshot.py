"""Today's output in the form that a baseline stores, and how stored rows pair with today's."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256

import numpy as np

from pytest_msd.cases.case import Case, Variable
from pytest_msd.pairing.point_scores import PointScores
from pytest_msd.pairing.protocol import Paired, Scores
from pytest_msd.pairing.sample import Sample
from pytest_msd.results import Statistics
from pytest_msd.spelling import fold_spelling, loose_form
from pytest_msd.stats.scores import score
from pytest_msd.store import baseline as baseline_format
from pytest_msd.store.baseline import Baseline
from pytest_msd.store.cells import decode_cells, encode_cell
from pytest_msd.tables.labels import label_texts, sort_labels, take_rows
from pytest_msd.tables.table import Codes, Floats

SINGLE_MEMBERS = "single members"
"""Where a baseline keeps no values, the group that pairs each member with each measurement."""


def score_settings(case: Case, variable: Variable, dated: bool) -> dict[str, str]:
    """Return the settings that shape the score. A baseline holds only while they stay the same."""
    settings = {
        "keys": ",".join(encode_cell(key) for key in sorted(case.keys)),
        "transform": variable.transform,
        "aggregate": case.aggregate,
        "members": case.members,
        "weights": case.weights,
        "values": "dates" if dated else None,
    }
    return {name: str(value) for name, value in settings.items() if value is not None}


def take_snapshot(paired: Paired) -> Baseline:
    """Return the baseline that would hold a variable's output, some of which has been scored."""
    scores = paired.scores
    assert scores is not None
    if isinstance(scores, PointScores):
        return snapshot_of_points(scores)
    total = scores.total()
    return Baseline(
        settings=score_settings(paired.case, paired.variable, paired.dated),
        statistics=total,
        measurements=_fingerprint_unordered(scores),
        rms=measured_rms(total),
        groups=scores.groups_by_label(),
    )


def snapshot_of_points(scores: PointScores) -> Baseline:
    """Return the baseline of some points: with their values, unless there are too many."""
    sample = scores.sample
    case = sample.case
    baseline = Baseline(
        settings=score_settings(case, sample.variable, sample.source.dated),
        statistics=scores.total(),
        measurements="",
        rms=root_mean_square(sample.source.values),
    )
    if len(scores.raw) > baseline_format.MOST_POINTS:
        baseline.measurements = _fingerprint_unordered(scores)
        baseline.groups = summarise_for_baseline(scores)
        return baseline

    value_columns = [f"{case.members}={member}" for member in scores.member_names]
    baseline.columns = [*case.keys, *(value_columns or [sample.variable.name])]
    baseline.rows = stored_keys(sample)
    baseline.values = scores.raw
    baseline.measurements = fingerprint_by_rows(sample, baseline.rows)
    return baseline


def summarise_for_baseline(scores: Scores) -> dict[str, Statistics]:
    """Return the statistics of the groups that a baseline keeps in place of its values."""
    groups = scores.groups_by_label()
    if isinstance(scores, PointScores) and scores.sample.case.members:
        # The members' mean does not show a model that became noisier, so score them unaveraged.
        sample = scores.sample
        count = scores.members.shape[1]
        weights = None if sample.weights is None else sample.weights.repeat(count)
        measured = sample.measured.repeat(count)
        groups[SINGLE_MEMBERS] = score(scores.members.ravel(), measured, weights)
    return groups


def root_mean_square(values: Floats) -> float:
    """Return the size of some measurements, which a change of units would move."""
    return math.sqrt(values.dot(values) / len(values))


def measured_rms(statistics: Statistics) -> float:
    """Return the root mean square of the measurements that some statistics describe."""
    return math.hypot(statistics["mean_measured"], statistics["sd_measured"])


def stored_keys(sample: Sample) -> list[str]:
    """Return the keys of each of the source's points, as a baseline's line begins."""
    columns = []
    for key in sample.measurements.points.keys.values():
        cells = label_texts(key)
        if key.values.dtype.kind == "O":
            cells = [encode_cell(text) for text in cells]
        columns.append([cells[code] for code in key.codes[sample.source.points].tolist()])
    if len(columns) == 1:
        return columns[0]
    return list(map(",".join, zip(*columns, strict=True)))


def fingerprint_by_rows(sample: Sample, rows: list[str]) -> str:
    """Hash the measurements as a baseline with values does. `rows` are their `stored_keys`."""
    return _hash_with_values(sample, ["\n".join(rows).encode()])


def has_fingerprint(scores: Scores, fingerprint: str) -> bool:
    """Tell whether a baseline without values was made from these measurements.

    A baseline of release 1.0 may have a hash of the sorted columns, which only rows can work out.
    """
    if fingerprint == _fingerprint_unordered(scores):
        return True
    return isinstance(scores, PointScores) and fingerprint == _fingerprint_by_columns(scores.sample)


def _fingerprint_unordered(scores: Scores) -> str:
    return f"{scores.hash_measurements():016x}"


def _fingerprint_by_columns(sample: Sample) -> str:
    def key_bytes() -> Iterator[bytes]:
        for key in sample.measurements.points.keys.values():
            labels = sort_labels(take_rows(key, sample.source.points))
            yield "\n".join(encode_cell(text) for text in label_texts(labels)).encode()
            yield labels.codes.astype("<i4").tobytes()

    return _hash_with_values(sample, key_bytes())


def _hash_with_values(sample: Sample, keys: Iterable[bytes]) -> str:
    digest = sha256()
    for part in keys:
        digest.update(part)
    for array in (sample.source.values, sample.source.owner, sample.weights):
        if array is not None:
            # Adding zero turns -0.0 into 0.0.
            digest.update((array + 0.0).astype("<f8", copy=False).data)
    return digest.hexdigest()[:16]


def find_stored_rows(
    stored_columns: Sequence[str], stored_rows: Sequence[str], keys: Sequence[str], rows: list[str]
) -> Codes:
    """Return the position of each of today's rows among the stored ones, or -1.

    Labels match as they do in a case: exactly first, and then loosely but only one to one.

    Args:
        stored_columns: The names of the stored keys, perhaps followed by others.
        stored_rows: The stored keys of each point.
        keys: The names of today's keys, which may be in another order or spelling.
        rows: Today's keys of each point.
    """
    stored_names = list(stored_columns[: len(keys)])
    exact = {}
    if stored_names == list(keys):
        exact = {row: position for position, row in enumerate(stored_rows)}
    positions = [exact.get(row, -1) for row in rows]
    unused = set(range(len(stored_rows))).difference(positions)
    if -1 not in positions or not unused:
        return np.array(positions, np.intp)

    folded_names = [fold_spelling(name) for name in stored_names]
    order = [folded_names.index(fold_spelling(key)) for key in keys]
    old_forms = {position: _loose_keys(stored_rows[position], order) for position in unused}
    new_forms = {
        index: _loose_keys(rows[index], range(len(keys)))
        for index, position in enumerate(positions)
        if position < 0
    }
    old_counts, new_counts = Counter(old_forms.values()), Counter(new_forms.values())
    position_of_form = {form: position for position, form in old_forms.items()}
    for index, form in new_forms.items():
        if old_counts[form] == 1 and new_counts[form] == 1:
            positions[index] = position_of_form[form]
    return np.array(positions, np.intp)


def _loose_keys(row: str, order: Sequence[int]) -> tuple[str, ...]:
    cells = decode_cells(row)
    return tuple(loose_form(cells[column]) for column in order)
