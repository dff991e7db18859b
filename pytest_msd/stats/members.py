"""Drift of a stochastic model: is the change more than another set of seeds would give?

Tables hold a row for each point and a column for each member.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.stats.probability import DRAWS, draw_bytes, t_tail
from pytest_msd.tables.table import Array, Codes, Floats

_STANDARD_ERRORS = 3
"""How far other seeds may move the MSD of the members' mean."""
_ALPHA = 0.003
"""For the test that single members became less accurate."""
_GROUP_ALPHA = 0.001
"""For all the groups together."""
_MOST_PERMUTED = 100
"""With more members in all, a t-test is as good as permutation."""
_MOST_WIDENING = 5
"""Today's standard error counts up to so many times the baseline's. A few broken runs widen it as
much as they raise the MSD, and would otherwise excuse themselves."""
_LEAST_IMPROVEMENT = 1e-6
_ROUNDING = 1e-12


class MemberDrift(NamedTuple):
    """The verdict on two sets of members."""

    worse: bool
    improved: bool
    """Beyond the noise of the seeds, so that a lucky set is never taken as the baseline."""
    beyond_noise: bool
    """The MSD of the members' mean moved, up or down, by more than other seeds could move it."""
    text: str


class _MemberScores(NamedTuple):
    """The accuracy of one set of members. Each array has a row for each group."""

    members: int
    msd: Floats
    """Of the members' mean."""
    variance: Floats
    """Of that MSD, by the jackknife over members."""
    scatter: Floats
    """The mean variance among members at a point."""
    single_msds: Floats
    """The MSD of each member, as a column."""


def judge_members(
    old: Floats, new: Floats, measured: Floats, limit: float, single_limit: float | None = None
) -> MemberDrift:
    """Judge the members' mean, and the single members, which show a model that became noisier.

    Args:
        old: The baseline's members.
        new: Today's members, of which there may be more or fewer.
        measured: The measurement at each point.
        limit: The share by which an MSD may rise.
        single_limit: That share for the single members, if it is another.
    """
    if single_limit is None:
        single_limit = limit
    before = _score_members(old, measured, _average_all_points)
    after = _score_members(new, measured, _average_all_points)
    rmsd_rounding = _ROUNDING * math.sqrt(float(np.mean(measured**2)))

    def exceeds(msd: float, reference: float, share: float = 0) -> bool:
        return math.sqrt(msd) > math.sqrt((1 + share) * reference) + rmsd_rounding

    credited = _limit_noise(after, before, np.array([len(measured)]))
    # The mean of fewer members is noisier through no fault of the model: score both at one size.
    members = max(before.members, after.members)
    was = _estimate_msd_with(members, before)
    now = _estimate_msd_with(members, credited)
    noise = _STANDARD_ERRORS * math.sqrt(before.variance[0] + credited.variance[0])
    # A fall must beat all of today's noise, so that wild runs are not lucky more easily.
    whole_noise = _STANDARD_ERRORS * math.sqrt(before.variance[0] + after.variance[0])
    has_risen = exceeds(now, was) and now - was > noise
    has_fallen = exceeds(was, now) and was - now > whole_noise
    beyond_noise = has_risen or has_fallen

    size_note = "" if old.shape == new.shape else f" (as for {members} members)"
    text = (
        f"The MSD of the members' mean went from {was:.4g} to {now:.4g}{size_note}; "
        f"other seeds could move it by {noise:.3g}."
    )
    if has_risen and exceeds(now, was, limit):
        if noise < whole_noise:
            text += (
                " The runs differ far more than the baseline's, and the MSD of the worst went "
                f"from {before.single_msds.max():.4g} to {after.single_msds.max():.4g}: "
                "look for runs that go astray."
            )
        return MemberDrift(worse=True, improved=False, beyond_noise=True, text=text)

    improved = has_fallen and exceeds(was, now, _LEAST_IMPROVEMENT)
    single_was = float(before.single_msds.mean())
    single_now = float(after.single_msds.mean())
    # Any real rise in the single members bars an improvement, or their noise could creep up.
    if exceeds(single_now, single_was, 0 if improved else single_limit):
        p = _p_by_permutation(before.single_msds[0], after.single_msds[0])
        if p <= _ALPHA:
            text += (
                f" The average MSD of single members rose from {single_was:.4g} to "
                f"{single_now:.4g} (p = {p:.2g}): each run is less accurate."
            )
            worse = exceeds(single_now, single_was, single_limit)
            return MemberDrift(worse=worse, improved=False, beyond_noise=beyond_noise, text=text)
    return MemberDrift(worse=False, improved=improved, beyond_noise=beyond_noise, text=text)


def group_noise(old: Floats, new: Floats, measured: Floats, codes: Codes, size: int) -> Floats:
    """Return how far each group's MSD could rise from other seeds alone.

    It is wider than the allowance for the total, since each group is one more chance to fail.

    Args:
        old: The baseline's members.
        new: Today's members.
        measured: The measurement at each point.
        codes: Each point's group, from 0.
        size: The number of groups.
    """
    from scipy.special import stdtrit

    counts = np.maximum(np.bincount(codes, minlength=size), 1)

    def average_by_group(table: Floats) -> Floats:
        sums = [np.bincount(codes, weights=column, minlength=size) for column in table.T]
        return np.asarray(np.stack(sums, axis=1) / counts[:, None])

    before = _score_members(old, measured, average_by_group)
    mean_squares = average_by_group(np.mean(old**2, axis=1, keepdims=True))[:, 0]
    usual = before._replace(scatter=_borrow_scatter(before.scatter, mean_squares))
    after = _limit_noise(_score_members(new, measured, average_by_group), usual, counts)
    df = before.members + after.members - 2
    # By Bonferroni's rule, the groups share one alpha.
    t_quantile = -float(stdtrit(df, _GROUP_ALPHA / max(size, 1)))
    rise_from_fewer_members = after.scatter * max(1 / after.members - 1 / before.members, 0)
    return t_quantile * np.sqrt(before.variance + after.variance) + rise_from_fewer_members


def _average_all_points(table: Floats) -> Floats:
    return np.asarray(table.mean(axis=0, keepdims=True))


def _score_members(
    table: Floats, measured: Floats, average: Callable[[Floats], Floats]
) -> _MemberScores:
    """Score a set of members. `average` turns a row for each point into one for each group."""
    members = table.shape[1]
    if members < 2:
        raise InputError(
            f"{plural(members, 'member')} cannot show how runs differ. "
            "Run the model with more seeds (10 is a good number), or remove 'members'."
        )
    mean = table.mean(axis=1, keepdims=True)
    error = mean - measured[:, None]
    departures = table - mean
    msd = average(error**2)
    cross = average(error * departures)
    square = average(departures**2)
    # A member's own error is error + departure, and that of the mean of all the others is
    # error - departure / (members - 1). Squaring each gives these two.
    single_msds = np.maximum(msd + 2 * cross + square, 0)
    change_if_left_out = square / (members - 1) ** 2 - 2 * cross / (members - 1)
    return _MemberScores(
        members=members,
        msd=msd[:, 0],
        variance=(members - 1) * change_if_left_out.var(axis=1),
        scatter=square.sum(axis=1) / (members - 1),
        single_msds=single_msds,
    )


def _borrow_scatter(scatter: Floats, mean_squares: Floats) -> Floats:
    """Raise the scatter of groups whose members agreed by luck, to what the others make likely.

    Ten runs often show none of a small group's rare events, and the next ten then show one.

    Args:
        scatter: The mean variance among the members, in each group.
        mean_squares: The mean square of the members' values, in each group.
    """
    varies = scatter > _ROUNDING**2 * mean_squares
    if not varies.any():
        return scatter
    # In proportion to its values, so that a small site does not borrow the noise of large ones.
    in_proportion = mean_squares * np.median(scatter[varies] / mean_squares[varies])
    likely = np.clip(in_proportion, scatter[varies].min(), np.median(scatter[varies]))
    return np.asarray(np.maximum(scatter, likely))


def _limit_noise(after: _MemberScores, before: _MemberScores, points: Array) -> _MemberScores:
    """Return today's scores, with no more noise than the baseline's makes credible.

    Args:
        after: The scores of today's members.
        before: Those of the baseline's.
        points: The number of points in each group.
    """
    # The jackknife sees little variance where the mean happened to hit the measurements, as is
    # common in a group of a point or two. Other seeds miss them, and so bring this much.
    variance_of_miss = 4 * (before.scatter / before.members) ** 2 / points
    usual_variance = (before.variance + variance_of_miss) * max(before.members / after.members, 1)
    return after._replace(
        variance=np.minimum(after.variance, _MOST_WIDENING**2 * usual_variance),
        scatter=np.minimum(after.scatter, _MOST_WIDENING**2 * before.scatter),
    )


def _estimate_msd_with(members: int, scores: _MemberScores) -> float:
    """Return the MSD that the mean of so many members would have. m of them add scatter / m."""
    surplus = scores.scatter[0] * (1 / scores.members - 1 / members)
    return max(float(scores.msd[0] - surplus), 0)


def _p_by_permutation(old: Floats, new: Floats) -> float:
    """Return the one-sided p-value that the new members' MSDs are the larger."""
    both = np.sort(np.concatenate([old, new]))
    # The least p that permutation can give is one over the number of ways to choose.
    if len(both) > _MOST_PERMUTED or math.comb(len(both), len(new)) * _ALPHA < 1:
        return _p_by_t_test(old, new)
    sums = _list_choices(len(both), len(new)) @ both
    return float(np.mean(sums >= new.sum() * (1 - _ROUNDING)))


def _p_by_t_test(old: Floats, new: Floats) -> float:
    """Stand in for permutation where it could never reach alpha, or is not needed.

    The test is on logarithms, so that a noisier model cannot hide in the spread of its own MSDs.
    """
    # The addend keeps the logarithm of a perfect member finite.
    log_old = np.log(old / new.mean() + _ROUNDING)
    log_new = np.log(new / new.mean() + _ROUNDING)
    df = len(old) + len(new) - 2
    squares = float(len(old) * log_old.var() + len(new) * log_new.var())
    # Members that are all alike have no variance to divide by.
    pooled_variance = max(squares / df, 1e-30)
    standard_error = math.sqrt(pooled_variance * (1 / len(old) + 1 / len(new)))
    return t_tail(float(log_new.mean() - log_old.mean()) / standard_error, df)


@lru_cache(maxsize=4)
def _list_choices(total: int, chosen: int) -> Floats:
    """Return rows of zeros and ones that pick `chosen` of `total`: all ways, or a fixed sample."""
    if math.comb(total, chosen) <= DRAWS:
        picks = np.array(list(combinations(range(total), chosen)))
    else:
        # Sorting by random keys, of two bytes each, shuffles the positions for each draw.
        keys = [draw_bytes(2 * i) * 256.0 + draw_bytes(2 * i + 1) for i in range(total)]
        shuffled = np.argsort(np.stack(keys, axis=1), axis=1, kind="stable")
        # The largest values stand for the observed choice, so that p is never zero.
        largest = np.arange(total - chosen, total)
        picks = np.vstack([shuffled[:, :chosen], largest])
    rows = np.zeros((len(picks), total))
    np.put_along_axis(rows, picks, 1, axis=1)
    return rows
