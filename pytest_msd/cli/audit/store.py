"""The baselines that an audit finds worse or gone, and the recorded versions that it finds gone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from pytest_msd.cases.case import Case, Config, Variable
from pytest_msd.change.compare_points import compare_points
from pytest_msd.change.difference import (
    NOTICEABLE,
    Difference,
    Summary,
    Versions,
    describe_changed_cells,
    find_rounding,
)
from pytest_msd.change.matching_keys import find_stored_rows
from pytest_msd.change.snapshot import has_same_measurements, summarise_for_baseline, take_keys
from pytest_msd.cli.audit.git import Snapshot
from pytest_msd.cli.audit.measurements import find_measured_column
from pytest_msd.config.loosened import Loosening
from pytest_msd.engine.replay import open_as_recorded
from pytest_msd.errors import InputError, listing
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.point_scores import PointScores, VariablePoints
from pytest_msd.pairing.protocol import DomainError
from pytest_msd.pairing.replicates import measured_values
from pytest_msd.pairing.sample import Sample
from pytest_msd.result_bytes import to_json
from pytest_msd.results import Failure, VariableResult
from pytest_msd.rules.drift import check_drift, keep_best
from pytest_msd.rules.drift_keys import DRIFT, has_drift
from pytest_msd.rules.lost_points import check_lost_points
from pytest_msd.rules.new_points import check_new_points
from pytest_msd.rules.not_finite import check_not_finite
from pytest_msd.rules.rule import add_finding
from pytest_msd.rules.settings import check_settings
from pytest_msd.store.baseline import Baseline, list_stated_values_files, read_baseline
from pytest_msd.store.files import display_path
from pytest_msd.store.history import Recorded, RecordedOutputs, read_history
from pytest_msd.store.names import BASELINES, HISTORY, baseline_path
from pytest_msd.store.values_files import SUFFIX, find_baseline_path
from pytest_msd.text import number, percent

_SUFFIX = re.compile(r"[@+][^/]*(?=\.csv$)")
"""The part of a baseline's name that tells of its check's `where` and `variant`."""


def find_changed_baselines(snapshot: Snapshot, old: Config, new: Config) -> Iterator[Loosening]:
    """Yield each baseline that is gone, or that is not what --msd-accept could have made of it."""
    owners = _find_owners(snapshot, old)
    folder = (old.path.parent / BASELINES).resolve()
    names = sorted({_name_baseline(name) for name in snapshot.changed_under(folder)})
    names = [name for name in names if name in snapshot.files]
    _restore_baselines(snapshot, names)
    for name in names:
        owner = owners.get(_SUFFIX.sub("", name))
        if owner is None:
            # The file gated nothing.
            continue
        case, variable = owner
        then = snapshot.root / name
        path = new.path.parent / BASELINES / then.relative_to(folder)
        text = _describe_file(then, path, case, variable, new.cases.get(case.name))
        if text:
            yield Loosening(display_path(path), text)


def judge_new_checks(
    snapshot: Snapshot, old: Config, new: Config
) -> tuple[list[Loosening], list[str]]:
    """Return findings and notes on the baselines that old variables have gained.

    A test that is given another `variant` or `where` leaves its baseline behind, unchanged.
    """
    owners = _find_owners(snapshot, old)
    older_files: dict[str, list[str]] = {}
    for name in sorted(snapshot.files):
        older_files.setdefault(_SUFFIX.sub("", name), []).append(name)

    findings = []
    notes = []
    for name in sorted(snapshot.changed - snapshot.files):
        stem = _SUFFIX.sub("", name)
        if stem not in owners or stem not in older_files:
            continue
        case, variable = owners[stem]
        _restore_baselines(snapshot, older_files[stem])
        path = snapshot.top / name
        added = _read_if_sound(path)
        drifts = []
        for older_file in older_files[stem]:
            older = _read_if_sound(snapshot.root / older_file)
            if added and older:
                result, _ = _judge_as_output(older, added, case, variable, new.cases.get(case.name))
                if result.drift:
                    drifts.append(result.drift)

        if drifts and all(drift.status == "worse" for drift in drifts):
            rise = percent(min(drift.change for drift in drifts))
            text = f"it is new, and worse than each older check of its variable: MSD {rise}"
            findings.append(Loosening(display_path(path), text))
        else:
            notes.append(
                f"{display_path(path)} is new. Make sure that its check replaces no other."
            )
    return findings, notes


def find_changed_history(snapshot: Snapshot, old: Config, new: Config) -> Iterator[Loosening]:
    """Yield each recorded version that is gone, or that no longer holds all that it did."""
    old_history = old.path.parent / HISTORY
    changed = snapshot.changed_under(old_history)
    if not changed:
        return
    snapshot.restore(changed)
    folder = new.path.parent
    try:
        after = {version.label: version for version in read_history(folder)}
        for version in read_history(old.path.parent):
            subject = display_path(folder / HISTORY / version.path.name)
            if version.label not in after:
                yield Loosening(subject, f"the recorded version {version.label} was removed")
                continue
            lost = _list_lost_entries(version, after[version.label])
            if lost:
                text = f"the record of {listing(lost, 3)} was removed or rewritten"
                yield Loosening(subject, text)
        # Outputs are files of their own, which can change while their versions do not.
        changed_paths = {(snapshot.top / name).resolve() for name in changed}
        for version in after.values():
            lost = _list_damaged_outputs(version, changed_paths)
            if lost:
                text = f"the recorded output of {listing(lost, 3)} was removed or edited"
                yield Loosening(display_path(version.path), text)
    except InputError as error:
        yield Loosening(
            display_path(folder / HISTORY), f"it was changed, and cannot be read: {error}"
        )


def _list_lost_entries(before: Recorded, after: Recorded) -> list[str]:
    """Name the entries that a version has lost, or holds with another content."""
    kept = {entry.key: entry for entry in after.entries}
    old_outputs = RecordedOutputs(before)
    new_outputs = RecordedOutputs(after)
    lost = []
    for entry in before.entries:
        now = kept.get(entry.key)
        if now is None:
            is_kept = False
        elif entry.output_file is None:
            # A version of format 1 that gains an entry has its outputs moved to files.
            has_same_output = old_outputs.read(entry) == new_outputs.read(now)
            is_kept = has_same_output and to_json(replace(now, output_file=None)) == to_json(entry)
        else:
            is_kept = to_json(now) == to_json(entry)
        if not is_kept:
            lost.append(entry.name)
    return lost


def _list_damaged_outputs(version: Recorded, changed_paths: set[Path]) -> list[str]:
    outputs = RecordedOutputs(version)
    folder = version.path.parent.resolve()
    damaged = []
    for entry in version.entries:
        names = [name for name in (entry.output_file, *entry.values_files) if name]
        if any(folder / name in changed_paths for name in names):
            try:
                outputs.read(entry)
            except InputError:
                damaged.append(entry.name)
    return damaged


def _name_baseline(name: str) -> str:
    """Return the name of the baseline that a file is, or whose values it holds."""
    return find_baseline_path(Path(name)).as_posix() if name.endswith(SUFFIX) else name


def _restore_baselines(snapshot: Snapshot, names: list[str]) -> None:
    """Restore some of the commit's baselines, with their files of values."""
    snapshot.restore(names)
    paths = [path for name in names for path in list_stated_values_files(snapshot.root / name)]
    snapshot.restore(path.relative_to(snapshot.root).as_posix() for path in paths)


def _find_owners(snapshot: Snapshot, config: Config) -> dict[str | None, tuple[Case, Variable]]:
    """Return each variable that has drift, by the name of its baseline without a suffix."""
    owners = {}
    for case in config.cases.values():
        for variable in case.variables:
            if has_drift(case, variable):
                path = baseline_path(case.folder, case.name, variable.name, "", None)
                owners[snapshot.name(path)] = (case, variable)
    return owners


def _read_whole(path: Path) -> Baseline | None:
    """Read a baseline and decode its values, so that any damage shows at once."""
    baseline = read_baseline(path)
    if baseline and baseline.points:
        _ = baseline.points.table
    return baseline


def _read_if_sound(path: Path) -> Baseline | None:
    with suppress(InputError):
        return _read_whole(path)
    return None


def _describe_file(
    then: Path, path: Path, case: Case, variable: Variable, now: Case | None
) -> str | None:
    """Say how the baseline at `path` is looser than the one at `then`, if it is."""
    try:
        new = _read_whole(path)
    except InputError as error:
        fault = str(error).removeprefix(f"{display_path(path)}: ")
        first_sentence = fault.partition(". ")[0]
        return f"it was edited: {first_sentence}"
    if new is None:
        return "it was deleted"
    old = _read_if_sound(then)
    if old is None:
        return "it replaces a baseline that cannot be read, so the two cannot be compared"

    faults = "; ".join(_describe_worsening(old, new, case, variable, now))
    if new.reason and new.reason != old.reason:
        how = f" ({faults})" if faults else ""
        return f'it was accepted as worse{how}, with the reason "{new.reason}"'
    if not faults:
        return None
    if new.reason:
        return f'it was accepted as worse again ({faults}), with the same reason "{new.reason}"'
    return f"it is worse and gives no reason, as when deleted and made anew: {faults}"


def _judge_as_output(
    old: Baseline, new: Baseline, case: Case, variable: Variable, now: Case | None
) -> tuple[VariableResult, Baseline]:
    """Judge the new baseline as an output, by the older rules and today's measurements.

    Also return it with the best MSDs that accepting would have stored.
    """
    result = VariableResult(name=variable.name)
    difference = _compare_baselines(old, new, case, variable, now)
    if difference is None:
        text = (
            f"its measurements or settings differ, and MSD went from {_describe_msd(old)} points "
            f"to {_describe_msd(new)}"
        )
        result.failures.append(Failure(rule="settings", text=text))
        return result, new

    difference.changed_cells = describe_changed_cells(old.cells, new.cells)
    limits = DRIFT.required(variable)
    findings = [
        *check_lost_points(difference),
        *check_new_points(difference, limits),
        *check_settings(difference, limits),
        *check_drift(difference, limits),
    ]
    if old.not_finite and new.not_finite:
        findings += check_not_finite(old.not_finite, new.not_finite, "value")
    for finding in findings:
        add_finding(result, finding)
    if difference.versions is None:
        return result, new
    return result, keep_best(new, difference)


def _describe_msd(baseline: Baseline) -> str:
    return f"{number(baseline.statistics['msd'])} on {baseline.statistics['n']:.0f}"


def _compare_baselines(
    old: Baseline, new: Baseline, case: Case, variable: Variable, now: Case | None
) -> Difference | None:
    """Compare by their values if that can be done, and else by their statistics if those fit."""
    points = None
    if now:
        with suppress(InputError, DomainError):
            points = _score_baseline(new, case, now, variable.name)
    if points and old.points:
        difference = compare_points(points, old)
        shared = difference.points
        if difference.versions and shared and shared.old is shared.new:
            # The groups of an unchanged output have a best MSD too, which must not be forgotten.
            summary = Summary(shared.new.total(), shared.new.groups_by_label())
            difference.versions = difference.versions._replace(old=summary, new=summary)
        return difference

    if old.settings != new.settings:
        return None
    if points and has_same_measurements(old, points.scores, points):
        # Only the new one keeps its values.
        groups = summarise_for_baseline(points.scores)
    elif old.measurements == new.measurements:
        groups = new.groups
    else:
        return None
    versions = Versions(
        Summary(old.statistics, old.groups),
        Summary(new.statistics, groups),
        find_rounding(new.rms, variable),
    )
    return Difference(old, versions=versions)


def _describe_worsening(
    old: Baseline, new: Baseline, case: Case, variable: Variable, now: Case | None
) -> Iterator[str]:
    result, ratcheted = _judge_as_output(old, new, case, variable, now)
    drift = result.drift
    # Accepting may store a variable that is a little worse, but only with its best.
    keeps_best = new.best_total <= ratcheted.best_total + 10 * NOTICEABLE
    has_failed = any(failure.rule == "drift" and not failure.group for failure in result.failures)
    has_risen = drift is not None and drift.change > NOTICEABLE and (has_failed or not keeps_best)
    if drift and has_risen:
        old_msd = number(drift.baseline["msd"])
        yield f"MSD {percent(drift.change)}, from {old_msd} to {number(drift.now['msd'])}"
    groups = [failure.group for failure in result.failures if failure.group]
    if groups:
        yield f"MSD rose past its limit in {listing(groups, 3)}"
    for failure in result.failures:
        if failure.rule == "lost_points":
            yield f"lost points: {failure.text}"
        elif failure.rule != "drift":
            yield failure.text

    # Whatever forgets its best could creep from there.
    forgotten = [] if keeps_best else ["the total"]
    for label, ratio in ratcheted.best.items():
        if new.best.get(label, 1) > ratio + 10 * NOTICEABLE:
            forgotten.append(label)
    if forgotten and not (has_risen or groups) and old.measurements == new.measurements:
        yield f"the best accepted MSD of {listing(forgotten, 3)} was forgotten"


def _score_baseline(baseline: Baseline, old: Case, new: Case, name: str) -> VariablePoints | None:
    """Score a baseline's values against today's measurements, if all that it takes is at hand."""
    variable = next((variable for variable in new.variables if variable.name == name), None)
    stored = baseline.points
    if stored is None or variable is None or sorted(stored.key_names) != sorted(new.keys):
        return None
    groups = tuple(crossing for crossing in new.groups if crossing in old.groups)
    case = replace(new, variables=(variable,), groups=groups, calibration=())
    measurements = Measurements(*open_as_recorded(case, baseline))
    measured = measured_values(measurements, variable)
    measured_weights = find_measured_column(measurements, variable, measured, case.weights)
    if measured_weights is not None:
        is_counted = measured_weights != 0
        measured, measured_weights = measured.only(is_counted), measured_weights[is_counted]

    table = stored.table
    positions = find_stored_rows(table.keys, take_keys(measurements, measured))
    is_matched = (positions >= 0) & table.mark_matched()[positions]
    matched = table.take(positions[is_matched])
    weights = matched.weights if measured_weights is None else measured_weights[is_matched]
    if not is_matched.any() or bool(case.weights) != (weights is not None):
        return None
    sample = Sample(measurements, variable, measured.only(is_matched), weights)
    return VariablePoints(PointScores(sample, matched.values), measured, measured_weights)
