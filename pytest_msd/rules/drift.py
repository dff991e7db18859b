"""The rule `drift`: MSD may not rise from the baseline's, in total or in a group."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

from pytest_msd.cases.case import DriftLimits
from pytest_msd.results import Drift, Failure, VariableResult
from pytest_msd.rules.limits import FEWEST, too_small
from pytest_msd.text import number, percent

Scores = Mapping[str, Mapping[str, float]]
NOTICEABLE = 1e-6
"""A smaller change of MSD, as a share of itself, is the noise of a compiler or a processor."""
SINGLE_MEMBERS = "single members"
"""Where a baseline keeps no values, the group that pairs each member with each measurement."""
_GROUP_FLOOR = 0.05


class Side(NamedTuple):
    """The statistics of one output, and of its groups by label."""

    total: dict[str, float]
    groups: Scores


class Noise(NamedTuple):
    """What other seeds of a stochastic model could explain."""

    worse: bool
    improved: bool
    text: str
    groups: Mapping[str, float]


def judge_drift(
    result: VariableResult,
    old: Side,
    new: Side,
    limits: DriftLimits,
    best: Mapping[str, float],
    rms: float,
    noise: Noise | None = None,
) -> dict[str, float]:
    """Add the drift and its failures to a result. Return the `best` to store with the new output.

    `rms` is that of the scored measurements, whose rounding sets the least change that counts.
    """
    was, now = old.total["msd"], new.total["msd"]

    def beyond(first: float, second: float, share: float) -> bool:
        return math.sqrt(second) > math.sqrt((1 + share) * first) + 1e-12 * rms

    change = _change(was, now)
    failures = []
    if noise.worse if noise else beyond(was, now, limits.total):
        text = f"MSD {_rise(was, now, limits.total)} (limit +{100 * limits.total:g}%)"
        failures.append(Failure(rule="drift", text=f"{text}. {noise.text[:-1]}" if noise else text))

    ratios, rises, small = {}, [], []
    for label in filter(old.groups.__contains__, new.groups):
        before, after = old.groups[label]["msd"], new.groups[label]["msd"]
        least = before * best.get(label, 1.0)
        if beyond(least, after, NOTICEABLE):
            ratios[label] = least / after
        if new.groups[label]["n"] < FEWEST and label != SINGLE_MEMBERS:
            small.append(label)
        elif beyond(before, after, 0):
            rises.append((label, before, after, least))
    rises.sort(key=lambda rise: -_change(*rise[1:3]))
    for label, before, after, least in rises:
        share, floor = limits.group, _GROUP_FLOOR * now
        if label == SINGLE_MEMBERS:
            share, floor = limits.total, 0.0
        if share is None:
            continue
        if after - least > max(share * least, floor, noise.groups[label] if noise else 0):
            since = " from its best" if least < before else ""
            text = f"MSD in {label} {_rise(least, after, share)}{since}"
            bound = f"(limit +{100 * share:g}%)"
            failures.append(Failure(rule="drift", group=label, text=f"{text} {bound}"))
    if small and limits.group is not None:
        result.notes.append(too_small("Drift skips", small))

    status: Literal["unchanged", "improved", "tolerated", "worse"] = "unchanged"
    if failures:
        status = "worse"
    elif noise.improved if noise else beyond(now, was, 0) and change < -NOTICEABLE:
        status = "improved"
    elif beyond(was, now, NOTICEABLE):
        status = "tolerated"
    result.failures += failures
    result.drift = Drift(
        change=change,
        limit=limits.total,
        status=status,
        baseline=old.total,
        now=new.total,
        worst_groups=[(label, _change(before, after)) for label, before, after, _ in rises[:3]],
    )
    return ratios


def _change(was: float, now: float) -> float:
    if was == 0:
        return math.inf if now else 0.0
    return (now - was) / was


def _rise(was: float, now: float, limit: float) -> str:
    if was == 0:
        return f"rose from 0 to {number(now)}"
    change = _change(was, now)
    return percent(change) if percent(change) != percent(limit) else f"{100 * change:+.6g}%"
