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
from pytest_msd.stats.paired import DRAWS, fixed_bytes
from pytest_msd.stats.student import t_tail
from pytest_msd.tables.table import Codes, Floats

_STANDARD_ERRORS = 3
_ALPHA = 0.003
_GROUP_ALPHA = 0.001
_MOST_PERMUTED = 100
_RUNAWAY = 25


class MemberDrift(NamedTuple):
    """The verdict on two sets of members."""

    worse: bool
    improved: bool
    """Beyond the noise of the seeds, so that a lucky set is never taken as the baseline."""
    text: str


class _Scores(NamedTuple):
    """Each field has a row for each group."""

    msd: Floats
    """Of the members' mean."""
    variance: Floats
    """Of that MSD, by the jackknife over members."""
    scatter: Floats
    """The mean variance among members at a point."""
    single: Floats
    """The MSD of each member."""


def judge_members(old: Floats, new: Floats, measured: Floats, limit: float) -> MemberDrift:
    """Judge the members' mean, and the single members, which show a model that became noisier."""
    before, after = (_scores(table, measured, _mean_of_all) for table in (old, new))
    # The mean of fewer members is noisier through no fault of the model: score both at one size.
    size = max(old.shape[1], new.shape[1])
    was, now = (
        max(float(scores.msd[0] - scores.scatter[0] * (1 / table.shape[1] - 1 / size)), 0)
        for scores, table in ((before, old), (after, new))
    )
    noise = _STANDARD_ERRORS * math.sqrt(before.variance[0] + after.variance[0])
    atol = 1e-12 * math.sqrt(float(np.mean(measured**2)))

    def beyond(first: float, second: float, share: float) -> bool:
        return math.sqrt(second) > math.sqrt((1 + share) * first) + atol

    mean_worse = beyond(was, now, limit) and now - was > noise
    mean_better = beyond(now, was, 1e-6) and was - now > noise
    text = (
        f"The MSD of the members' mean went from {was:.4g} to {now:.4g}"
        + (f" (as for {size} members)" if old.shape != new.shape else "")
        + f"; other seeds could move it by {noise:.3g}."
    )
    # A few members that diverge widen the noise as much as the MSD, and so escape both tests.
    worst = float(before.single.max())
    if not mean_worse and beyond(was, now, limit) and beyond(_RUNAWAY * worst, now, 0):
        text = (
            f"The MSD of the members' mean went from {was:.4g} to {now:.4g}, and that of the worst "
            f"member from {worst:.4g} to {after.single.max():.4g}: some runs go astray."
        )
        return MemberDrift(True, False, text)
    single_was, single_now = float(before.single.mean()), float(after.single.mean())
    # Any real rise in the single members bars an improvement, or their noise could creep up.
    if not mean_worse and beyond(single_was, single_now, 0 if mean_better else limit):
        p = _p_larger(before.single[0], after.single[0])
        if p <= _ALPHA:
            text += (
                f" The average MSD of single members rose from {single_was:.4g} to "
                f"{single_now:.4g} (p = {p:.2g}): each run is less accurate."
            )
            return MemberDrift(beyond(single_was, single_now, limit), False, text)
    return MemberDrift(mean_worse, mean_better, text)


def group_noise(old: Floats, new: Floats, measured: Floats, codes: Codes, size: int) -> Floats:
    """Return how far each group's MSD could rise from other seeds alone.

    It is wider than the allowance for the total, since each group is one more chance to fail.
    """
    from scipy.special import stdtrit

    counts = np.maximum(np.bincount(codes, minlength=size), 1)

    def mean_by_group(values: Floats) -> Floats:
        return np.stack([np.bincount(codes, column, size) / counts for column in values.T], axis=1)

    before, after = (_scores(table, measured, mean_by_group) for table in (old, new))
    factor = -float(stdtrit(old.shape[1] + new.shape[1] - 2, _GROUP_ALPHA / max(size, 1)))
    from_fewer = after.scatter * max(1 / new.shape[1] - 1 / old.shape[1], 0)
    return factor * np.sqrt(before.variance + after.variance) + from_fewer


def _mean_of_all(values: Floats) -> Floats:
    return np.asarray(values.mean(axis=0, keepdims=True))


def _scores(table: Floats, measured: Floats, average: Callable[[Floats], Floats]) -> _Scores:
    m = table.shape[1]
    if m < 2:
        raise InputError(
            f"{plural(m, 'member')} cannot show how runs differ. "
            "Run the model with more seeds (10 is a good number), or remove 'members'."
        )
    mean = table.mean(axis=1, keepdims=True)
    error, departures = mean - measured[:, None], table - mean
    msd, cross, square = average(error**2), average(error * departures), average(departures**2)
    # How the MSD of the mean moves when each member in turn is left out.
    moves = square / (m - 1) ** 2 - 2 * cross / (m - 1)
    return _Scores(
        msd=msd[:, 0],
        variance=(m - 1) * moves.var(axis=1),
        scatter=square.sum(axis=1) / (m - 1),
        single=np.maximum(msd + 2 * cross + square, 0),
    )


def _p_larger(old: Floats, new: Floats) -> float:
    """Return the one-sided p-value that the new members' MSDs are the larger, by permutation."""
    both = np.sort(np.concatenate([old, new]))
    if len(both) > _MOST_PERMUTED or math.comb(len(both), len(new)) * _ALPHA < 1:
        return _p_larger_by_t(old, new)
    sums = _choices(len(both), len(new)) @ both
    return float(np.mean(sums >= new.sum() * (1 - 1e-12)))


def _p_larger_by_t(old: Floats, new: Floats) -> float:
    """Stand in for permutation where it could never reach alpha, or is not needed.

    On logarithms, so that a noisier model cannot hide in the spread of its own MSDs.
    """
    first, second = (np.log(values / new.mean() + 1e-12) for values in (old, new))
    df = len(old) + len(new) - 2
    pooled = max(float(len(old) * first.var() + len(new) * second.var()) / df, 1e-30)
    standard_error = math.sqrt(pooled * (1 / len(old) + 1 / len(new)))
    return t_tail(float(second.mean() - first.mean()) / standard_error, df)


@lru_cache(maxsize=4)
def _choices(total: int, chosen: int) -> Floats:
    """Return rows of zeros and ones that pick `chosen` of `total`: all ways, or a fixed sample."""
    if math.comb(total, chosen) <= DRAWS:
        picks = np.array(list(combinations(range(total), chosen)))
    else:
        keys = [fixed_bytes(2 * i) * 256.0 + fixed_bytes(2 * i + 1) for i in range(total)]
        drawn = np.argsort(np.stack(keys, axis=1), axis=1, kind="stable")[:, :chosen]
        # The largest values stand for the observed choice, so that p is never zero.
        picks = np.vstack([drawn, np.arange(total - chosen, total)])
    rows = np.zeros((len(picks), total))
    np.put_along_axis(rows, picks, 1, axis=1)
    return rows
