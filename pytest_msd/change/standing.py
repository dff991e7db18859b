"""Today's output against its baseline: the rules `no_baseline`, `settings` and `lost_points`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pytest_msd.cases.case import DriftLimits
from pytest_msd.change.snapshot import (
    fingerprint,
    key_rows,
    positions,
    root_mean_square,
    settings_of,
    snapshot,
)
from pytest_msd.errors import plural
from pytest_msd.pairing.sample import Scored
from pytest_msd.results import Failure, VariableResult
from pytest_msd.rules.drift import SINGLE_MEMBERS, Noise, Side, judge_drift
from pytest_msd.spelling import fold_spelling
from pytest_msd.store.baseline import Baseline
from pytest_msd.store.cells import decode_cells
from pytest_msd.tables.table import Floats, Mask
from pytest_msd.text import number

_UNIT_CHANGE = 1.5


class Standing(NamedTuple):
    """What the comparison leaves for the ratchet and the diagnosis."""

    best: dict[str, float] | None = None
    """The groups' ratios, if today's output were to replace the old."""
    kept: Callable[[], Baseline] | None = None
    """The baseline with its old values, brought up to date. None if it already is."""
    old: Scored | None = None
    new: Scored | None = None
    """With `old`, scored on the points that they share."""
    shared: Mask | None = None
    """Which of today's points those are. None for all."""


def judge_points(
    result: VariableResult,
    now: Scored,
    members: list[str],
    baseline: Baseline,
    limits: DriftLimits,
    every_group: bool,
) -> Standing:
    """Score the baseline's values and today's against today's measurements, and judge the change.

    An output that is identical to the baseline's has its groups scored only for `every_group`.
    """
    sample, case = now.sample, now.sample.measurements.case
    assert baseline.values is not None
    if _changed_settings(result, baseline, settings_of(case, sample.variable, sample.source.dated)):
        return Standing()
    rows, values, shared, new = key_rows(sample), baseline.values, None, now
    if rows != baseline.rows or baseline.columns[: len(case.keys)] != list(case.keys):
        found = positions(baseline, case.keys, rows)
        shared, values = found >= 0, values[found[found >= 0]]
        _lost(result, baseline, found)
        if not shared.all():
            _added(result, now.only(~shared), values.shape[1])
        if not shared.any():
            return Standing()
        new, rows = now.only(shared), [rows[at] for at in np.flatnonzero(shared).tolist()]
    complete = len(values) == len(baseline.values)
    corrected = complete and fingerprint(new.sample, rows) != baseline.measurements
    if corrected and _changed_units(result, baseline, root_mean_square(new.sample.source.values)):
        return Standing()

    same = values.shape == new.raw.shape and (values == new.raw).all()
    old = new if same else Scored(new.sample, values)
    grouped = every_group or not same
    best = judge_drift(
        result,
        Side(old.statistics, old.groups if grouped else {}),
        Side(new.statistics, new.groups if grouped else {}),
        limits,
        baseline.best,
        0.0 if same else root_mean_square(new.sample.measured),
        _noise(old, new, limits) if case.members and not same else None,
    )
    assert result.drift is not None
    result.drift.reason = baseline.reason
    if corrected:
        was, is_ = (number(side["msd"]) for side in (baseline.statistics, old.statistics))
        effect = f"alone moves MSD from {was} to {is_}" if was != is_ else f"leaves MSD at {was}"
        result.drift.measurements = f"changed, which {effect}"
    elif not complete or new is not now:
        result.drift.measurements = "changed in number"

    def kept() -> Baseline:
        names = [name.partition("=")[2] for name in baseline.columns[len(case.keys) :]]
        merged = old if new is now else Scored(sample, _merged(now.raw, values, shared))
        fresh = snapshot(merged, names if case.members else members)
        return replace(fresh, best=baseline.best, reason=baseline.reason)

    return Standing(best, kept if corrected or new is not now else None, old, new, shared)


def judge_summary(
    result: VariableResult, today: Baseline, baseline: Baseline, limits: DriftLimits
) -> Standing:
    """Judge against a baseline that keeps only statistics, and so needs the same measurements."""
    if _changed_settings(result, baseline, today.settings) or _resized(result, baseline, today):
        return Standing()
    shared = [label for label in today.groups if label in baseline.groups]
    regrouped = any(today.groups[label]["n"] != baseline.groups[label]["n"] for label in shared)
    if regrouped or today.measurements != baseline.measurements:
        was, now = (int(side.statistics["n"]) for side in (baseline, today))
        text = (
            "the measurements or the matched points have changed, and a baseline this large "
            f"keeps no values to score again: it has n = {was} and MSD "
            f"{number(baseline.statistics['msd'])}"
        )
        result.failures.append(Failure(rule="lost_points" if now < was else "settings", text=text))
        return Standing()

    def as_stored(old: dict[str, float], new: dict[str, float]) -> dict[str, float]:
        # What differs only beyond the ten stored digits is the same.
        return new if abs(new["msd"] - old["msd"]) <= 1e-9 * old["msd"] else old

    old = Side(
        as_stored(baseline.statistics, today.statistics),
        {label: as_stored(baseline.groups[label], today.groups[label]) for label in shared},
    )
    new = Side(today.statistics, today.groups)
    rms = np.hypot(today.statistics["mean_measured"], today.statistics["sd_measured"])
    best = judge_drift(result, old, new, limits, baseline.best, float(rms))
    assert result.drift is not None
    result.drift.reason = baseline.reason
    if len(shared) == len(today.groups):
        return Standing(best)
    fresh = [label for label in today.groups if label not in baseline.groups]
    text = f"its baseline lacks {plural(len(fresh), 'group')}, such as {fresh[0]}"
    result.failures.append(Failure(rule="no_baseline", text=text))
    groups = {label: baseline.groups.get(label, own) for label, own in today.groups.items()}
    return Standing(best, lambda: replace(baseline, groups=groups))


def no_baseline(result: VariableResult, path: str) -> Standing:
    """Fail a variable whose drift has nothing to be measured from."""
    result.failures.append(Failure(rule="no_baseline", text=f"there is no {path}"))
    return Standing()


def score_text(statistics: dict[str, float]) -> str:
    """Return a score in a few words."""
    return f"MSD {number(statistics['msd'])}, bias {number(statistics['bias'], 3, '+')}"


def _changed_settings(result: VariableResult, baseline: Baseline, settings: dict[str, str]) -> bool:
    if settings == baseline.settings:
        return False
    changes = [
        f"'{name}' was {was} and is now {now}"
        for name in dict.fromkeys([*settings, *baseline.settings])
        if _words(was := baseline.settings.get(name, "unset"))
        != _words(now := settings.get(name, "unset"))
    ]
    if changes:
        result.failures.append(Failure(rule="settings", text="; ".join(changes)))
    return bool(changes)


def _resized(result: VariableResult, baseline: Baseline, today: Baseline) -> bool:
    """More members have a better mean, which could hide a worse model."""
    pooled = [side.groups.get(SINGLE_MEMBERS) for side in (baseline, today)]
    if not (pooled[0] and pooled[1]) or today.measurements != baseline.measurements:
        return False
    was, now = pooled[0]["n"] / baseline.statistics["n"], pooled[1]["n"] / today.statistics["n"]
    if was != now:
        text = (
            f"the number of members went from {was:g} to {now:g}, and a baseline this large "
            "keeps no values to allow for that"
        )
        result.failures.append(Failure(rule="settings", text=text))
    return was != now


def _words(setting: str) -> list[str]:
    return sorted(map(fold_spelling, decode_cells(setting)))


def _changed_units(result: VariableResult, baseline: Baseline, rms: float) -> bool:
    if max(rms, baseline.rms) <= _UNIT_CHANGE * min(rms, baseline.rms):
        return False
    text = (
        f"the measurements' RMS went from {number(baseline.rms)} to {number(rms)}, as in a change "
        "of units, after which any output would beat the old one"
    )
    result.failures.append(Failure(rule="settings", text=text))
    return True


def _lost(result: VariableResult, baseline: Baseline, found: np.ndarray) -> None:
    lost = np.ones(len(baseline.rows), bool)
    lost[found[found >= 0]] = False
    if lost.any():
        examples = "; ".join(baseline.rows[at] for at in np.flatnonzero(lost)[:2].tolist())
        text = (
            f"{int(lost.sum())} of the baseline's {len(lost)} are no longer measured or matched, "
            f"such as {examples}"
        )
        result.failures.append(Failure(rule="lost_points", text=text))


def _added(result: VariableResult, added: Scored, members: int) -> None:
    text = (
        f"{plural(len(added.raw), 'new point')} (from {added.sample.key(0)}), "
        f"with {score_text(added.statistics)}"
    )
    result.failures.append(Failure(rule="no_baseline", text=text))
    if members != added.raw.shape[1]:
        text = f"new points of {added.raw.shape[1]} members cannot join a baseline of {members}"
        result.failures.append(Failure(rule="settings", text=text))


def _merged(now: Floats, old: Floats, shared: Mask | None) -> Floats:
    merged = now.copy()
    merged[shared] = old
    return merged


def _noise(old: Scored, new: Scored, limits: DriftLimits) -> Noise:
    from pytest_msd.stats.members import group_noise, judge_members

    tables = (old.members, new.members, new.sample.measured)
    groups: dict[str, float] = {}
    for _, codes, labels in new.sample.partitions if limits.group is not None else ():
        groups.update(zip(labels, group_noise(*tables, codes, len(labels)).tolist(), strict=True))
    return Noise(*judge_members(*tables, limits.total), groups)
