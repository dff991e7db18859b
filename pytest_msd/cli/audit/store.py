"""The baselines that an audit finds worse or gone, and the recorded versions that it finds gone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from pytest_msd.cases.case import Case, Config, DriftLimits, Variable
from pytest_msd.change.snapshot import key_rows, positions
from pytest_msd.change.standing import judge_points
from pytest_msd.cli.audit.git import Snapshot
from pytest_msd.cli.audit.measurements import beside
from pytest_msd.config.loosened import Loosening
from pytest_msd.errors import InputError, listing
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.replicates import measured_values
from pytest_msd.pairing.sample import DomainError, Sample, Scored
from pytest_msd.results import Failure, VariableResult, to_json
from pytest_msd.rules.drift import NOTICEABLE, Side, judge_drift
from pytest_msd.sources import open_measured
from pytest_msd.store.baseline import Baseline, read_baseline
from pytest_msd.store.files import display_path
from pytest_msd.store.history import read_history
from pytest_msd.store.names import BASELINES, HISTORY, baseline_path, version_path
from pytest_msd.text import number, percent

_SUFFIX = re.compile(r"[@+][^/]*(?=\.csv$)")
"""The part of a baseline's name that tells of its check's `where` and `variant`."""


def changed_baselines(snapshot: Snapshot, old: Config, new: Config) -> Iterator[Loosening]:
    """Yield each baseline that is gone, or that is not what --msd-accept could have made of it."""
    owners, folder = _owners(snapshot, old), (old.path.parent / BASELINES).resolve()
    snapshot.restore(names := snapshot.changed_under(folder))
    for name in names:
        # A file with no owner gated nothing.
        if owner := owners.get(_SUFFIX.sub("", name)):
            then = snapshot.root / name
            path = new.path.parent / BASELINES / then.relative_to(folder)
            if text := _of_file(then, path, *owner, new.cases.get(owner[0].name)):
                yield Loosening(display_path(path), text)


def new_checks(snapshot: Snapshot, old: Config, new: Config) -> tuple[list[Loosening], list[str]]:
    """Return findings and notes on the baselines that old variables have gained.

    A test that is given another `variant` or `where` leaves its baseline behind, unchanged.
    """
    owners, findings, notes = _owners(snapshot, old), [], []
    older: dict[str, list[str]] = {}
    for name in sorted(snapshot.files):
        older.setdefault(_SUFFIX.sub("", name), []).append(name)
    for name in sorted(snapshot.changed - snapshot.files):
        if not ((owner := owners.get(stem := _SUFFIX.sub("", name))) and stem in older):
            continue
        snapshot.restore(older[stem])
        path, now = snapshot.top / name, new.cases.get(owner[0].name)
        added, others = _readable(path), (_readable(snapshot.root / n) for n in older[stem])
        results = [_judged(other, added, *owner, now)[0] for other in others if added and other]
        drifts = [result.drift for result in results if result.drift]
        if drifts and all(drift.status == "worse" for drift in drifts):
            rise = percent(min(drift.change for drift in drifts))
            text = f"it is new, and worse than each older check of its variable: MSD {rise}"
            findings.append(Loosening(display_path(path), text))
        else:
            notes.append(
                f"{display_path(path)} is new. Make sure that its check replaces no other."
            )
    return findings, notes


def changed_history(snapshot: Snapshot, old: Config, new: Config) -> Iterator[Loosening]:
    """Yield each recorded version that is gone, or that no longer holds all that it did."""
    snapshot.restore(snapshot.changed_under(old.path.parent / HISTORY))
    folder = new.path.parent
    try:
        before = read_history(old.path.parent)
        after = {version.label: version for version in read_history(folder)} if before else {}
    except InputError as error:
        yield Loosening(
            display_path(folder / HISTORY), f"it was changed, and cannot be read: {error}"
        )
        return
    for version in before:
        subject = display_path(version_path(folder, version.label))
        if (now := after.get(version.label)) is None:
            yield Loosening(subject, f"the recorded version {version.label} was removed")
            continue
        kept = set(map(to_json, now.entries))
        if lost := [entry.name for entry in version.entries if to_json(entry) not in kept]:
            yield Loosening(subject, f"the record of {listing(lost, 3)} was removed or rewritten")


def _owners(snapshot: Snapshot, config: Config) -> dict[str | None, tuple[Case, Variable]]:
    """Return each variable that has drift, by the name of its baseline without a suffix."""
    return {
        snapshot.name(baseline_path(case.folder, case.name, each.name, "", None)): (case, each)
        for case in config.cases.values()
        for each in case.variables
        if each.drift
    }


def _readable(path: Path) -> Baseline | None:
    with suppress(InputError):
        return read_baseline(path)
    return None


def _of_file(then: Path, path: Path, case: Case, variable: Variable, now: Case | None) -> str:
    try:
        new = read_baseline(path)
    except InputError as error:
        return f"it was edited: {str(error).removeprefix(f'{display_path(path)}: ').partition('. ')[0]}"
    if new is None:
        return "it was deleted"
    if (old := _readable(then)) is None:
        return "it replaces a baseline that cannot be read, so the two cannot be compared"
    faults = "; ".join(_worse(old, new, case, variable, now))
    if new.reason and new.reason != old.reason:
        return (
            f'it was accepted as worse{faults and f" ({faults})"}, with the reason "{new.reason}"'
        )
    if new.reason and faults:
        return f'it was accepted as worse again ({faults}), with the same reason "{new.reason}"'
    return faults and f"it is worse and gives no reason, as when deleted and made anew: {faults}"


def _judged(
    old: Baseline, new: Baseline, case: Case, variable: Variable, now: Case | None
) -> tuple[VariableResult, dict[str, float]]:
    """Judge the new baseline as an output, by the older rules and today's measurements.

    Also return the groups' ratios to their best, as the ratchet would have stored them.
    """
    result, limits = VariableResult(name=variable.name), variable.drift or DriftLimits()
    scored, best = None, None
    with suppress(InputError, DomainError):
        scored = now and _scored(new, case, now, variable.name)
    if scored and old.values is not None:
        best = judge_points(result, scored, [], old, limits, every_group=True).best
    elif (old.settings, old.measurements) == (new.settings, new.measurements):
        sides = (Side(each.statistics, each.groups) for each in (old, new))
        best = judge_drift(result, next(sides), next(sides), limits, old.best, new.rms)
    else:
        was, is_ = (f"{number(b.statistics['msd'])} on {b.statistics['n']:.0f}" for b in (old, new))
        text = f"its measurements or settings differ, and MSD went from {was} points to {is_}"
        result.failures.append(Failure(rule="settings", text=text))
    return result, best or {}


def _worse(
    old: Baseline, new: Baseline, case: Case, variable: Variable, now: Case | None
) -> Iterator[str]:
    result, best = _judged(old, new, case, variable, now)
    risen = result.drift if result.drift and result.drift.change > NOTICEABLE else None
    if risen:
        was, is_ = (number(side["msd"]) for side in (risen.baseline, risen.now))
        yield f"MSD {percent(risen.change)}, from {was} to {is_}"
    groups = [failure.group for failure in result.failures if failure.group]
    if groups:
        yield f"MSD rose past its limit in {listing(groups, 3)}"
    for failure in result.failures:
        if failure.rule in ("lost_points", "settings"):
            yield f"lost points: {failure.text}" if failure.rule == "lost_points" else failure.text
    # A group that forgets its best could creep from there.
    reset = [g for g, ratio in best.items() if new.best.get(g, 1) > ratio + 10 * NOTICEABLE]
    if reset and not (risen or groups) and old.measurements == new.measurements:
        yield f"the best accepted MSD of {listing(reset, 3)} was forgotten"


def _scored(baseline: Baseline, old: Case, new: Case, name: str) -> Scored | None:
    """Score a baseline's values against today's measurements, if all that it takes is at hand."""
    variables = tuple(variable for variable in new.variables if variable.name == name)
    keys = baseline.columns[: len(new.keys)]
    if baseline.values is None or not variables or sorted(keys) != sorted(new.keys):
        return None
    groups = tuple(crossing for crossing in new.groups if crossing in old.groups)
    case = replace(new, variables=variables, groups=groups, calibration=())
    measurements = Measurements(case, open_measured(case))
    measured = measured_values(measurements, variables[0])
    plain = replace(variables[0], transform=None)
    found = positions(baseline, case.keys, key_rows(Sample(measurements, plain, measured, None)))
    measured = measured.only(found >= 0)
    weights = beside(measurements, measured, case.weights)
    if not len(measured.points) or (case.weights and weights is None):
        return None
    return Scored(
        Sample(measurements, variables[0], measured, weights), baseline.values[found[found >= 0]]
    )
