"""Today's output against its baseline: by its values, or else by its statistics and its sample."""

from functools import partial

import numpy as np
from msgspec.structs import replace

from pytest_msd.change.compare_points import compare_points
from pytest_msd.change.difference import (
    Difference,
    SharedSample,
    Summary,
    Versions,
    describe_changed_cells,
    find_changed_settings,
    find_rounding,
    find_sites,
)
from pytest_msd.change.matching_keys import find_stored_rows
from pytest_msd.change.snapshot import (
    SINGLE_MEMBERS,
    draw_sample,
    fingerprint_unordered,
    has_same_measurements,
    measured_rms,
    score_settings,
    summarise_for_baseline,
)
from pytest_msd.pairing.protocol import Paired, Scores
from pytest_msd.results import Share, Statistics
from pytest_msd.store.baseline import Baseline
from pytest_msd.store.points import PointKeys, StoredPoints

_STORED_PRECISION = 1e-9


def compare_with_baseline(paired: Paired, baseline: Baseline) -> Difference:
    """Set a variable, some of whose points have been scored, against what was last accepted."""
    difference = _compare_outputs(paired, baseline)
    if baseline.cells and paired.points:
        difference.changed_cells = describe_changed_cells(baseline.cells, paired.points.cells)
    return difference


def _compare_outputs(paired: Paired, baseline: Baseline) -> Difference:
    assert paired.scores is not None
    if baseline.points:
        # The engine takes the rows backend for any baseline that keeps its values.
        assert paired.points is not None
        return compare_points(paired.points, baseline, paired.count_not_finite())
    settings = score_settings(paired.case, paired.variable, paired.dated)
    difference = Difference(baseline, find_changed_settings(baseline, settings))
    if not difference.changed_settings:
        _compare_summaries(difference, paired, paired.scores)
        if baseline.sample:
            difference.find_sample = partial(_pair_samples, paired, baseline.sample)
    return difference


def _compare_summaries(difference: Difference, paired: Paired, scores: Scores) -> None:
    """Compare with a baseline that keeps only statistics, and so needs the same measurements."""
    assert paired.counts is not None
    baseline = difference.baseline
    total = scores.total()
    groups = summarise_for_baseline(scores)
    shared = [label for label in groups if label in baseline.groups]
    resized = [label for label in shared if groups[label]["n"] != baseline.groups[label]["n"]]
    same_measurements = has_same_measurements(baseline, scores, paired.points)
    if same_measurements and SINGLE_MEMBERS in resized:
        # More members have a better mean, which could hide a worse model.
        was = baseline.groups[SINGLE_MEMBERS]["n"] / baseline.statistics["n"]
        difference.changed_members = (was, groups[SINGLE_MEMBERS]["n"] / total["n"])
        return
    if resized or not same_measurements:
        difference.unverifiable = Share(paired.counts.matched, paired.counts.points)
        return

    old = Summary(
        _unless_same(baseline.statistics, total),
        {label: _unless_same(baseline.groups[label], groups[label]) for label in shared},
    )
    difference.versions = Versions(
        old,
        Summary(total, groups),
        find_rounding(measured_rms(total), paired.variable),
        find_sites(scores, paired.case, paired.dated),
    )
    difference.new_groups = [label for label in groups if label not in baseline.groups]
    if difference.new_groups:
        difference.renew = partial(_add_groups, baseline, paired, groups)


def _unless_same(stored: Statistics, today: Statistics) -> Statistics:
    """Return stored statistics, or today's if they differ only beyond the digits that are kept."""
    if abs(today["msd"] - stored["msd"]) <= _STORED_PRECISION * stored["msd"]:
        return today
    return stored


def _add_groups(baseline: Baseline, paired: Paired, groups: dict[str, Statistics]) -> Baseline:
    """Return the baseline with today's groups, and with the header that its format may lack."""
    assert paired.scores is not None
    assert paired.counts is not None
    return replace(
        baseline,
        groups={label: baseline.groups.get(label, groups[label]) for label in groups},
        measurements=fingerprint_unordered(paired.scores),
        matched=Share(paired.counts.matched, paired.counts.points),
        not_finite=baseline.not_finite or paired.count_not_finite(),
    )


def _pair_samples(paired: Paired, stored: StoredPoints) -> SharedSample | None:
    drawn = draw_sample(paired)
    if not len(drawn.measured):
        return None
    keys = PointKeys(drawn.keys)
    positions = find_stored_rows(stored.table.keys, keys)
    shared = np.flatnonzero(positions >= 0)
    if not len(shared):
        return None
    return SharedSample(
        keys=keys.take(shared).columns,
        old=stored.table.values[positions[shared]],
        new=drawn.simulated[shared],
        measured=drawn.measured[shared],
        weights=None if drawn.weights is None else drawn.weights[shared],
        places=None if drawn.places is None else drawn.places[shared],
    )
