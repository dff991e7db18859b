"""Today's output in the form that a baseline stores, and the fingerprints of its measurements."""

import math

import numpy as np

from pytest_msd.cases.case import Case, Variable
from pytest_msd.cases.interpolation import describe_for_baseline
from pytest_msd.cases.selection import describe_where
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.point_scores import PointScores, VariablePoints
from pytest_msd.pairing.protocol import Paired, SampledPoints, Scores
from pytest_msd.pairing.replicates import Measured
from pytest_msd.results import Share, Statistics
from pytest_msd.stats.sums import sum_squares
from pytest_msd.store import baseline as baseline_format
from pytest_msd.store.baseline import Baseline
from pytest_msd.store.cells import encode_cell
from pytest_msd.store.format_1 import fingerprint_by_columns
from pytest_msd.store.points import PointKeys, PointTable, StoredPoints, finish_hash
from pytest_msd.tables.period import INSTANT
from pytest_msd.tables.table import Array, Floats
from pytest_msd.tables.times import dates_as_days, days_as_dates

SINGLE_MEMBERS = "single members"
"""Where a baseline keeps no values, the group that pairs each member with each measurement."""
SAMPLE_SIZE = 20_000
"""About how many points a baseline keeps, if it cannot keep them all."""


def score_settings(case: Case, variable: Variable, dated: bool) -> dict[str, str]:
    """Return the settings that shape the score. A baseline holds only while they stay the same."""
    interpolate = describe_for_baseline(case.interpolations_of(variable))
    settings = {
        "keys": ",".join(encode_cell(key) for key in sorted(case.keys)),
        "transform": variable.transform,
        "aggregate": case.aggregate,
        "interpolate": interpolate and encode_cell(interpolate),
        "nearest": case.nearest,
        "members": case.members,
        **_describe_resampling(case, variable),
        "periods": describe_periods(case, variable),
        "weights": case.weights,
        "where": encode_cell(describe_where(variable.where)) or None,
        "censored": "true" if variable.censored else None,
        "wrap": f"{variable.wrap:.12g}" if variable.wrap else None,
        "since": encode_cell(variable.since) if variable.since else None,
        "if_never": f"{variable.if_never:.12g}d" if variable.if_never else None,
        "values": "dates" if dated else None,
    }
    return {name: str(value) for name, value in settings.items() if value is not None}


def describe_periods(case: Case, variable: Variable) -> str | None:
    """Return each `period` and `stamp` that a variable's sources are given, if there is any."""
    stated = []
    sources = {"measured": case.measured, "simulated": variable.simulated or case.simulated}
    for role, source in sources.items():
        # Samples are instants whether or not that is stated.
        if source and source.period not in (None, INSTANT):
            stated.append(f"{role}.period={source.period}")
        if source and source.stamp:
            stated.append(f"{role}.stamp={source.stamp}")
    return ",".join(stated) or None


def _describe_resampling(case: Case, variable: Variable) -> dict[str, str | None]:
    if case.resampled_to:
        return {"measured": f"{variable.resample} by {case.resampled_to}"}
    return {"resample": variable.resample}


def take_snapshot(paired: Paired) -> Baseline:
    """Return the baseline that would hold a variable's output, some of which has been scored."""
    scores = paired.scores
    assert scores is not None
    assert paired.counts is not None
    points = paired.points
    if points and paired.counts.matched <= baseline_format.MOST_POINTS:
        return snapshot_points(points, paired.count_not_finite())

    total = scores.total()
    drawn = draw_sample(paired)
    sample = None
    if len(drawn.measured):
        names = _name_values(paired.case, paired.variable, drawn.member_names)
        sample = StoredPoints.of_table(PointTable(PointKeys(drawn.keys), names, drawn.simulated))
    return Baseline(
        settings=score_settings(paired.case, paired.variable, paired.dated),
        statistics=total,
        measurements=fingerprint_unordered(scores),
        rms=measured_rms(total),
        not_finite=paired.count_not_finite(),
        groups=summarise_for_baseline(scores),
        matched=Share(paired.counts.matched, paired.counts.points),
        sample=sample,
        cells=points.cells if points else {},
    )


def snapshot_points(points: VariablePoints, not_finite: Share | None) -> Baseline:
    """Return the baseline that keeps some points' values.

    Args:
        points: The measured points and their output.
        not_finite: How many values of the whole output are not finite.
    """
    sample = points.scores.sample
    matched = tabulate_matched(points)
    table = add_unmatched(points, matched)
    return Baseline(
        settings=score_settings(sample.case, sample.variable, sample.source.dated),
        statistics=points.scores.total(),
        measurements=fingerprint_matched(points, points.scores, matched.keys),
        rms=root_mean_square(sample.source.values),
        all_measurements=None if table is matched else fingerprint_all(points, table.keys),
        not_finite=not_finite,
        has_output_weights=points.has_output_weights,
        points=StoredPoints.of_table(table),
        cells=points.cells,
    )


def draw_sample(paired: Paired) -> SampledPoints:
    """Return the matched points that stand for the rest in a baseline that cannot keep them all."""
    assert paired.counts is not None
    return paired.draw_points(min(SAMPLE_SIZE / paired.counts.matched, 1.0))


def tabulate_matched(points: VariablePoints) -> PointTable:
    """Return the points that have output, as a baseline stores them."""
    scores = points.scores
    sample = scores.sample
    values = scores.raw
    if sample.source.dated:
        # Dates are stored to the microsecond.
        values = dates_as_days(days_as_dates(values))
    return PointTable(
        keys=take_keys(sample.measurements, sample.source),
        value_names=_name_values(sample.case, sample.variable, list(scores.member_names)),
        values=values,
        weights=sample.weights if points.has_output_weights else None,
    )


def add_unmatched(points: VariablePoints, matched: PointTable) -> PointTable:
    """Return the table of all the measured points, from that of the matched ones."""
    size = len(points.measured.points)
    if size == len(matched.values):
        return matched
    is_matched = points.mark_matched()

    def spread(numbers: Floats) -> Floats:
        with_gaps = np.full((size, *numbers.shape[1:]), np.nan)
        with_gaps[is_matched] = numbers
        return with_gaps

    return PointTable(
        keys=take_keys(points.scores.sample.measurements, points.measured),
        value_names=matched.value_names,
        values=spread(matched.values),
        weights=None if matched.weights is None else spread(matched.weights),
    )


def take_keys(measurements: Measurements, measured: Measured) -> PointKeys:
    """Return the keys of the points at which a variable was measured."""
    keys = PointKeys(measurements.points.keys)
    if len(measured.points) == measurements.points.size:
        return keys
    return keys.take(measured.points)


def summarise_for_baseline(scores: Scores) -> dict[str, Statistics]:
    """Return the statistics of the groups that a baseline keeps in place of its values."""
    groups = scores.groups_by_label()
    # The members' mean does not show a model that became noisier, so score them unaveraged too.
    single_members = scores.score_single_members()
    if single_members:
        groups[SINGLE_MEMBERS] = single_members
    return groups


def root_mean_square(values: Floats) -> float:
    """Return the size of some measurements, which a change of units would move."""
    return math.sqrt(sum_squares(values) / len(values))


def measured_rms(statistics: Statistics) -> float:
    """Return the root mean square of the measurements that some statistics describe."""
    if math.isnan(statistics["mean_measured"]):
        # Directions have no size, so that of their errors stands in.
        return math.sqrt(statistics["msd"])
    return math.hypot(statistics["mean_measured"], statistics["sd_measured"])


def fingerprint_matched(points: VariablePoints, scores: PointScores, keys: PointKeys) -> str:
    """Hash the measurements at some of the matched points, which have these scores and keys."""
    weights = None if points.has_output_weights else scores.sample.weights
    return fingerprint_measurements(keys, scores.sample.source, weights)


def fingerprint_all(points: VariablePoints, keys: PointKeys) -> str:
    """Hash the measurements at all the points, matched or not, which have these keys."""
    return fingerprint_measurements(keys, points.measured, points.measured_weights)


def fingerprint_measurements(keys: PointKeys, measured: Measured, weights: Floats | None) -> str:
    """Hash some measurements as a baseline with values does."""
    return finish_hash(keys.start_hash(), _list_measured_numbers(measured, weights))


def fingerprint_unordered(scores: Scores) -> str:
    """Hash the measurements as a baseline without values does, which either backend can."""
    return f"{scores.hash_measurements():016x}"


def has_same_measurements(
    baseline: Baseline, scores: Scores, points: VariablePoints | None
) -> bool:
    """Tell whether a baseline without values was made from the measurements of these scores.

    Only with their `points` can every fingerprint of format 1 be recognised.
    """
    if baseline.measurements == fingerprint_unordered(scores):
        return True
    if baseline.format > 1 or points is None:
        return False
    return baseline.measurements == _fingerprint_by_columns(points)


def list_format_1_fingerprints(paired: Paired, is_large: bool) -> list[str]:
    """Return the other fingerprints that format 1 may have for today's measurements.

    It hashed the output's weights with them, and for a large output it may have kept no values.
    """
    assert paired.scores is not None
    points = paired.points
    fingerprints = []
    if is_large:
        fingerprints.append(fingerprint_unordered(paired.scores))
    if points and is_large:
        fingerprints.append(_fingerprint_by_columns(points))
    if points and points.has_output_weights:
        sample = points.scores.sample
        keys = take_keys(sample.measurements, sample.source)
        fingerprints.append(fingerprint_measurements(keys, sample.source, sample.weights))
    return fingerprints


def _fingerprint_by_columns(points: VariablePoints) -> str:
    sample = points.scores.sample
    keys = take_keys(sample.measurements, sample.source)
    return fingerprint_by_columns(keys, _list_measured_numbers(sample.source, sample.weights))


def _list_measured_numbers(measured: Measured, weights: Floats | None) -> list[Array]:
    arrays = (measured.values, measured.owner, weights, measured.sides)
    return [array for array in arrays if array is not None]


def _name_values(case: Case, variable: Variable, member_names: list[str]) -> list[str]:
    return [f"{case.members}={member}" for member in member_names] or [variable.name]
