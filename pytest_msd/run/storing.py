"""Storing accepted baselines and recorded versions, at the end of a run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_msd.errors import InputError
from pytest_msd.outcome import Outcome, Write
from pytest_msd.results import Version
from pytest_msd.store.baseline import decode_baseline, list_baseline_files, read_baseline
from pytest_msd.store.files import display_path
from pytest_msd.store.history import (
    Entry,
    EntryKey,
    Recording,
    list_version_files,
    make_entry_key,
    read_history,
)
from pytest_msd.store.journal import lock_for_writing, replace_files
from pytest_msd.store.names import HISTORY, find_baselines_folder


def store_run(outcomes: Sequence[Outcome], writes: Sequence[Write], label: str | None) -> list[str]:
    """Store some baselines and perhaps record a version, all or nothing.

    Args:
        outcomes: Of all the run's checks.
        writes: The baselines to store.
        label: The version to record the outcomes under.

    Returns:
        Messages that tell of it.

    Raises:
        InputError: If a file cannot be written, or another run has changed it.
    """
    recordings: dict[Path, list[Recording]] = {}
    if label:
        for folder, own in _group_by_folder(outcomes).items():
            recordings[folder] = list(_list_recordings(own))
    folders = sorted({find_baselines_folder(Path(write.path)) for write in writes})
    folders += [folder / HISTORY for folder in recordings]

    messages = []
    with lock_for_writing(folders):
        contents = _list_new_baselines(writes)
        for folder, own_recordings in recordings.items():
            assert label is not None
            path, files = list_version_files(folder, label, own_recordings)
            contents.update(files)
            messages.append(f"Recorded {display_path(path)}")
        replace_files(contents, folders)
    return messages


def add_history(outcomes: Sequence[Outcome]) -> None:
    """Give each variable its scores in the recorded versions."""
    for folder, own in _group_by_folder(outcomes).items():
        variables = {}
        for outcome in own:
            check = outcome.result
            for variable in check.variables:
                key = make_entry_key(check.name, check.title, check.variant, variable.name)
                variables[key] = variable

        latest: dict[EntryKey, Entry] = {}
        for version in read_history(folder):
            for entry in version.entries:
                if entry.key not in variables:
                    continue
                previous = latest.get(entry.key, entry)
                latest[entry.key] = entry
                score = Version(
                    label=version.label,
                    statistics=entry.statistics,
                    measurements_changed=not entry.has_same_measurements(previous),
                )
                variables[entry.key].history.append(score)


def _list_new_baselines(writes: Sequence[Write]) -> dict[Path, bytes | None]:
    """Return the new content of each file, once sure that no other run has changed any."""
    contents: dict[Path, bytes | None] = {}
    for write in writes:
        path = Path(write.path)
        if not _is_replaceable(write):
            raise InputError(
                f"{display_path(path)} changed during this run, so nothing was stored. Run again."
            )
        files = list_baseline_files(path, write.baseline)
        if path in contents and contents[path] != files[path]:
            raise InputError(
                f"two checks would store different baselines in {display_path(path)}. Give the "
                "cases of YAML files in one folder different names."
            )
        contents.update(files)
    return contents


def _is_replaceable(write: Write) -> bool:
    """Tell whether the stored baseline is the one that was judged against, or the proposed one."""
    current = read_baseline(Path(write.path))
    if current is None:
        return write.replaces is None or write.baseline is None
    if current.checksum == write.replaces:
        return True
    if write.baseline is None:
        return False
    return current.checksum == decode_baseline(write.baseline).checksum


def _group_by_folder(outcomes: Sequence[Outcome]) -> dict[Path, list[Outcome]]:
    folders = defaultdict(list)
    for outcome in outcomes:
        folders[Path(outcome.config).parent].append(outcome)
    return folders


def _list_recordings(outcomes: Sequence[Outcome]) -> Iterator[Recording]:
    for outcome in outcomes:
        check = outcome.result
        for name, encoded in outcome.snapshots.items():
            baseline = decode_baseline(encoded)
            entry = Entry(
                case=check.name,
                where=check.where,
                variant=check.variant,
                title=check.title,
                variable=name,
                unit=check[name].scored_unit,
                statistics=baseline.statistics,
                measurements=baseline.measurements,
                all_measurements=baseline.all_measurements,
                format_1_fingerprints=outcome.format_1_fingerprints.get(name, []),
                settings=baseline.settings,
            )
            yield Recording(entry, encoded)
