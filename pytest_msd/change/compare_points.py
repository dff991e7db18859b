"""Today's output against a baseline that keeps its values.

Both are scored against today's measurements, where both have points. So a corrected measurement
is never blamed on the model.
"""

from functools import partial

import numpy as np
from msgspec.structs import replace

from pytest_msd.change.difference import (
    NOTICEABLE,
    ROUNDING,
    Difference,
    NewPoints,
    SharedPoints,
    Summary,
    Versions,
    find_changed_settings,
    find_rounding,
    find_sites,
)
from pytest_msd.change.extent import MOST_EXAMPLES, ChangedPoints, compare_extents
from pytest_msd.change.matching_keys import find_stored_rows
from pytest_msd.change.snapshot import (
    add_unmatched,
    fingerprint_all,
    fingerprint_matched,
    fingerprint_measurements,
    root_mean_square,
    score_settings,
    snapshot_points,
    tabulate_matched,
)
from pytest_msd.pairing.point_scores import PointScores, VariablePoints
from pytest_msd.pairing.protocol import DomainError
from pytest_msd.pairing.sample import Sample
from pytest_msd.results import Share
from pytest_msd.store.baseline import Baseline
from pytest_msd.store.points import PointKeys, PointTable
from pytest_msd.tables.table import Codes, Floats, Mask

_UNIT_CHANGE = 1.5
"""Measurements whose RMS moves by more than this factor are taken to be in other units."""


def compare_points(
    today: VariablePoints, baseline: Baseline, not_finite: Share | None = None
) -> Difference:
    """Set a variable's points against those of its baseline.

    Args:
        today: The measurements and today's output.
        baseline: One that keeps its values.
        not_finite: How many values of today's output are not finite, for a renewed baseline.
    """
    assert baseline.points is not None
    sample = today.scores.sample
    settings = score_settings(sample.case, sample.variable, sample.source.dated)
    difference = Difference(baseline, find_changed_settings(baseline, settings))
    if difference.changed_settings:
        return difference

    matched = tabulate_matched(today)
    table = add_unmatched(today, matched)
    # A baseline that lists no unmatched points is as good as today's matched ones alone.
    if baseline.points.is_same_as(table if baseline.all_measurements else matched):
        difference.points = SharedPoints(today.scores, today.scores, None)
        shared_keys = matched.keys
    else:
        try:
            shared_keys = _pair_outputs(difference, today, table, matched)
        except DomainError as error:
            difference.outside_domain = error.values.first_key
            return difference
    shared = difference.points
    if shared is None:
        return difference

    has_same_measurements = _check_measurements(difference, today, table.keys, shared_keys)
    if difference.changed_rms is not None:
        difference.points = None
        return difference
    difference.versions = _summarise_points(shared.old, shared.new)
    if difference.new_points or not has_same_measurements:
        _plan_renewal(difference, today, shared, not_finite)
    return difference


def _pair_outputs(
    difference: Difference, today: VariablePoints, table: PointTable, matched: PointTable
) -> PointKeys:
    """Note the points that only one output has, and score both at the others.

    Args:
        difference: Gets the findings.
        today: The measurements and today's output.
        table: All its points.
        matched: Those that have output.

    Returns:
        The keys of the points that both outputs have.
    """
    assert difference.baseline.points is not None
    stored = difference.baseline.points.decode(table.keys)
    positions = find_stored_rows(stored.keys, table.keys)
    was_matched = (positions >= 0) & stored.mark_matched()[positions]
    is_matched = today.mark_matched()
    _note_lost_and_gained(difference, today, stored, positions, was_matched)

    is_shared = was_matched[is_matched]
    if not is_shared.all():
        difference.new_points = _score_new_points(today.scores, ~is_shared)
        members = (stored.values.shape[1], matched.values.shape[1])
        if members[0] != members[1]:
            difference.changed_members = members
    shared = matched if is_shared.all() else matched.take(np.flatnonzero(is_shared))
    if not is_shared.any():
        return shared.keys

    rows = positions[was_matched & is_matched]
    new = today.scores.only(is_shared)
    if stored.weights is not None:
        new = _keep_stored_weights(difference, new, stored.weights[rows])
    old_values = stored.values[rows]
    old = new if np.array_equal(old_values, shared.values) else PointScores(new.sample, old_values)
    has_same_points = is_shared.all() and not difference.has_lost_points()
    difference.points = SharedPoints(old, new, None if has_same_points else is_shared)
    return shared.keys


def _note_lost_and_gained(
    difference: Difference,
    today: VariablePoints,
    stored: PointTable,
    positions: Codes,
    was_matched: Mask,
) -> None:
    """Tell the points that the measurements have lost from those that the output lost or gained."""
    was_measured = positions >= 0
    is_gone = stored.mark_matched()
    is_gone[positions[was_measured]] = False
    gone = np.flatnonzero(is_gone)
    if len(gone):
        examples = stored.keys.take(gone[:MOST_EXAMPLES]).format_lines()
        difference.lost_measurements = ChangedPoints(len(gone), examples)
    difference.gained_output, difference.lost_output = compare_extents(
        today.scores.sample.measurements,
        today.measured.points[was_measured],
        was_matched[was_measured],
        today.mark_matched()[was_measured],
    )


def _score_new_points(today: PointScores, is_new: Mask) -> NewPoints:
    sample = today.sample
    try:
        scores = today.only(is_new)
    except DomainError:
        # A part of a sum may be zero. The whole of each combined point is known to be sound.
        scores = today.only(sample.widen_to_combined(is_new))
    return NewPoints(
        size=int(is_new.sum()),
        first_key=sample.measurements.points.key(int(sample.source.points[is_new.argmax()])),
        statistics=scores.total(),
        rounding=find_rounding(root_mean_square(scores.sample.measured), sample.variable),
    )


def _keep_stored_weights(difference: Difference, new: PointScores, stored: Floats) -> PointScores:
    """Return the scores under the baseline's weights, so that an output cannot excuse itself."""
    sample = new.sample
    assert sample.weights is not None
    changed = np.flatnonzero(abs(sample.weights - stored) > ROUNDING * stored)
    if not len(changed):
        return new
    examples = [
        f"{sample.key(point)} (from {stored[point]:.7g} to {sample.weights[point]:.7g})"
        for point in changed[:MOST_EXAMPLES].tolist()
    ]
    difference.changed_weights = ChangedPoints(len(changed), examples)
    weighted = Sample(sample.measurements, sample.variable, sample.source, stored)
    return PointScores(weighted, new.raw, new.member_names)


def _check_measurements(
    difference: Difference, today: VariablePoints, all_keys: PointKeys, shared_keys: PointKeys
) -> bool:
    """Note whether the baseline's points were corrected, and tell whether nothing has changed."""
    baseline = difference.baseline
    shared = difference.points
    assert shared is not None
    # Format 1 does not list the unmatched points, so it cannot be out of date about them.
    lists_all_points = baseline.format > 1
    if lists_all_points:
        stored = baseline.all_measurements or baseline.measurements
        if fingerprint_all(today, all_keys) == stored:
            return True
    if difference.has_lost_points():
        # Each fingerprint covers some of the lost points. So only the same keys tell anything.
        assert baseline.points is not None
        has_same_keys = not (difference.lost_measurements or difference.count_newly_measured())
        has_same_size = len(all_keys) == len(baseline.points.table.keys)
        difference.corrected = lists_all_points and has_same_keys and has_same_size
        return False

    sample = shared.new.sample
    if today.has_output_weights and not baseline.has_output_weights:
        # The fingerprint covers the weights too, and cannot tell their change from a correction.
        if fingerprint_measurements(shared_keys, sample.source, sample.weights) != (
            baseline.measurements
        ):
            msd = baseline.statistics["msd"]
            difference.has_unknown_weights = abs(shared.old.total()["msd"] - msd) > NOTICEABLE * msd
    elif fingerprint_matched(today, shared.new, shared_keys) != baseline.measurements:
        difference.corrected = True
        rms = root_mean_square(sample.source.values)
        has_other_size = max(rms, baseline.rms) > _UNIT_CHANGE * min(rms, baseline.rms)
        # The size of a direction says nothing: 350 is also -10. A new unit needs a new `wrap`.
        if has_other_size and not sample.variable.wrap:
            difference.changed_rms = rms
    return not (lists_all_points or difference.corrected)


def _summarise_points(old: PointScores, new: PointScores) -> Versions:
    sample = new.sample
    rounding = find_rounding(root_mean_square(sample.measured), sample.variable)
    if old is new:
        summary = Summary(new.total(), {})
        return Versions(summary, summary, rounding)
    return Versions(
        old=Summary(old.total(), old.groups_by_label()),
        new=Summary(new.total(), new.groups_by_label()),
        rounding=rounding,
        sites=find_sites(new, sample.case, sample.source.dated),
    )


def _plan_renewal(
    difference: Difference, today: VariablePoints, shared: SharedPoints, not_finite: Share | None
) -> None:
    """Prepare a baseline of the old values where there are any, and of today's at new points."""
    if difference.changed_members or difference.has_lost_points():
        return
    scores = shared.old
    if difference.new_points:
        values = today.scores.raw.copy()
        values[shared.mask] = shared.old.raw
        try:
            scores = PointScores(today.scores.sample, values)
        except DomainError as error:
            difference.outside_domain = error.values.first_key
            return
    difference.renew = partial(_renew, difference.baseline, today, scores, not_finite)


def _renew(
    baseline: Baseline, today: VariablePoints, scores: PointScores, not_finite: Share | None
) -> Baseline:
    assert baseline.points is not None
    member_names = []
    if scores.sample.case.members:
        member_names = [name.partition("=")[2] for name in baseline.points.table.value_names]
    kept = PointScores(scores.sample, scores.raw, member_names)
    renewed = snapshot_points(today._replace(scores=kept), baseline.not_finite or not_finite)
    return replace(
        renewed, best=baseline.best, best_total=baseline.best_total, reason=baseline.reason
    )
