"""What a message or a report shows beyond the verdict: the cause, groups, worst points, figures."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from pytest_msd.accountdata import Cause
from pytest_msd.change.account import give_account
from pytest_msd.change.difference import Difference
from pytest_msd.change.from_rows import build_movement
from pytest_msd.change.from_sample import build_movement_of_sample, qualify_account
from pytest_msd.change.movement import Movement
from pytest_msd.change.significance import run_paired_test
from pytest_msd.engine.figure_data import add_figure_data
from pytest_msd.engine.judge import Judgement
from pytest_msd.pairing.point_scores import PointScores
from pytest_msd.pairing.protocol import Scores
from pytest_msd.pairing.rows import PairedRows
from pytest_msd.results import Drift, GroupResult, Point, Statistics
from pytest_msd.rules.rule import add_finding
from pytest_msd.stats.fit import regression_test
from pytest_msd.stats.worst import find_worst
from pytest_msd.tables.table import Floats, Mask

_NOT_ABOUT_WINNERS = ("no_baseline", "realism")


def add_account(judgement: Judgement) -> None:
    """Say how an output has moved from its baseline. This may read the output once more."""
    result = judgement.result
    paired = judgement.evidence.paired
    drift = result.drift
    assert drift is not None
    movement = _build_movement(judgement)
    if movement is None:
        text = "unclear, since its baseline keeps no values"
        drift.cause = Cause(kind="unclear", text=text, summary="the baseline keeps no values")
        return

    if not movement.is_moved.any():
        text = "the members have changed, but not their mean"
        if movement.is_sampled:
            text = "it has moved, but at none of the sampled points"
        elif not paired.case.members:
            text = "it has moved by no more than the rounding of each value"
        drift.cause = Cause(kind="profile", text=text, summary=text)
        return
    is_reseeded = bool(paired.case.members) and drift.is_noise and drift.status != "worse"
    drift.moved, drift.cause = give_account(movement, is_reseeded)
    if movement.is_sampled:
        drift.moved, drift.cause = qualify_account(drift.moved, drift.cause)


def _build_movement(judgement: Judgement) -> Movement | None:
    """Return the two outputs, or None if the baseline keeps no values."""
    paired = judgement.evidence.paired
    difference = judgement.evidence.difference
    assert difference is not None
    if difference.points:
        assert isinstance(paired, PairedRows)
        return build_movement(paired, difference.points, judgement.result.unit)
    if difference.sample:
        return build_movement_of_sample(paired, difference.sample, judgement.result.unit)
    return None


def _add_paired_test(judgement: Judgement) -> None:
    """Test whether a change in MSD would hold on other measurements."""
    drift = judgement.result.drift
    difference = judgement.evidence.difference
    if drift and drift.status != "unchanged" and difference and difference.points:
        drift.paired = run_paired_test(difference.points)


def add_notes_on_failure(judgement: Judgement) -> None:
    """Put first the note that may explain a trial's failure: its wrong winners."""
    result = judgement.result
    if result.trial and any(failure.rule not in _NOT_ABOUT_WINNERS for failure in result.failures):
        from pytest_msd.trials.judging import winner_note

        result.notes.insert(0, winner_note(result.trial, result.unit))


def add_details(judgement: Judgement, complete: bool = True) -> None:
    """Add the groups, the regression test, the remaining statistics and the worst points.

    Args:
        judgement: Whose result gets them.
        complete: False leaves out what would take another reading of a large grid.
    """
    result = judgement.result
    paired = judgement.evidence.paired
    scores = judgement.evidence.scores
    if scores is None or judgement.has_details:
        return
    # The catalogue's order is kept, with whatever the rules have added at the end.
    result.statistics = scores.total(complete) | result.statistics
    if judgement.fitted:
        result.calibration = judgement.fitted.total(complete)
    difference = judgement.evidence.difference
    if result.drift and difference and difference.points:
        result.drift.baseline = difference.points.old.total(complete)
        result.drift.now = difference.points.new.total(complete)
    raw = result.trial.raw if result.trial else None
    if not paired.case.weights:
        result.regression = regression_test(raw or result.statistics)

    add_groups(judgement, complete)
    if complete:
        result.worst_points = _find_worst_points(judgement)
        _add_paired_test(judgement)
        judgement.has_details = True


def add_groups(judgement: Judgement, complete: bool) -> None:
    """Add each group's score beside the baseline's. `complete` is as for `add_details`."""
    result = judgement.result
    paired = judgement.evidence.paired
    scores = judgement.evidence.scores
    difference = judgement.evidence.difference
    if scores is None:
        return
    unscored = [group for group in result.groups if not group.statistics["n"]]
    # The baseline's groups were scored against the measurements, and not against a fit of them.
    old_groups = {} if result.trial and result.trial.raw else _score_old_groups(difference)
    result.groups = _with_baselines(scores.groups(complete), old_groups) + unscored
    if result.drift and scores is paired.scores and _has_unshared_points(scores, difference):
        result.drift.groups = _score_groups_as_drift_does(scores, difference)


def add_figures(judgement: Judgement) -> None:
    """Add the data of the figures."""
    result = judgement.result
    evidence = judgement.evidence
    all_scores = evidence.paired.scores
    if all_scores is None or result.plot:
        return
    for waiting in judgement.for_figures:
        for finding in waiting.find():
            add_finding(result, finding)
    if result.drift and evidence.scores is not all_scores:
        result.drift.groups = _score_groups_as_drift_does(all_scores, evidence.difference)
    add_figure_data(result, evidence.paired, evidence.difference, _locate_worst_points(judgement))
    drift = result.drift
    if drift and drift.moved and drift.cause:
        from pytest_msd.engine.figure_profiles import profile_movement

        movement = _build_movement(judgement)
        assert movement is not None
        assert result.plot is not None
        result.plot.change_profiles = profile_movement(movement, drift.cause, drift.moved)


def _has_unshared_points(scores: Scores, difference: Difference | None) -> bool:
    if difference is None or difference.points is None:
        return False
    return difference.points.new.total()["n"] < scores.total()["n"]


def _score_groups_as_drift_does(scores: Scores, difference: Difference | None) -> list[GroupResult]:
    """Return each group beside its baseline, on the points that they share, if there are any."""
    groups = scores.groups(complete=True)
    if difference and difference.points:
        shared = difference.points.new.groups_by_label(complete=True)
        groups = [
            replace(group, statistics=shared.get(group.label, group.statistics)) for group in groups
        ]
    return _with_baselines(groups, _score_old_groups(difference))


def _score_old_groups(difference: Difference | None) -> Mapping[str, Statistics]:
    if difference is None or difference.versions is None:
        return {}
    if difference.points:
        return difference.points.old.groups_by_label(complete=True)
    return difference.baseline.groups


def _with_baselines(groups: list[GroupResult], old: Mapping[str, Statistics]) -> list[GroupResult]:
    """Return the groups, each with the baseline's score if that is of the same points."""
    shown = []
    for group in groups:
        was = old.get(group.label)
        has_same_points = was is not None and was["n"] == group.statistics["n"]
        shown.append(replace(group, baseline=was) if has_same_points else group)
    return shown


def _find_worst_points(judgement: Judgement) -> list[Point]:
    """Return the points whose error grew most or, if MSD has not changed, is largest."""
    scores = judgement.evidence.scores
    assert scores is not None
    if not isinstance(scores, PointScores):
        return scores.worst_points()
    scores, measured, old = _choose_blamed_scores(judgement, scores)
    among = _mark_drifted_group(scores, judgement.result.drift)
    return scores.list_worst_points(measured, old, among)


def _locate_worst_points(judgement: Judgement) -> list[int]:
    """Return the case's points that those are, or nothing for a large grid."""
    scores = judgement.evidence.scores
    if not isinstance(scores, PointScores):
        return []
    scores, measured, old = _choose_blamed_scores(judgement, scores)
    among = _mark_drifted_group(scores, judgement.result.drift)
    rows = find_worst(scores.simulated, measured, old.simulated if old else None, among)
    return [int(scores.sample.points[row]) for row in rows]


def _choose_blamed_scores(
    judgement: Judgement, judged: PointScores
) -> tuple[PointScores, Floats, PointScores | None]:
    """Return the output that has the worst points, its measurements, and any earlier output."""
    result = judgement.result
    difference = judgement.evidence.difference
    if difference and difference.points and result.drift and _has_error_changed(result.drift):
        old, new, _ = difference.points
        return new, new.sample.measured, old
    if result.trial and result.trial.denoised:
        # A point is shown with what was measured there, and never with a fit of it.
        return judged, judged.sample.replicates.mean, None
    return judged, judged.sample.measured, None


def _mark_drifted_group(scores: PointScores, drift: Drift | None) -> Mask | None:
    """Mark the points of the blamed group, since the largest errors may be in one that passes."""
    label = drift.blamed_group if drift else None
    if label is None:
        return None
    for partition in scores.sample.partitions:
        if label in partition.labels:
            return np.asarray(partition.codes == partition.labels.index(label))
    return None


def _has_error_changed(drift: Drift) -> bool:
    return drift.status != "unchanged" or drift.moved is not None
