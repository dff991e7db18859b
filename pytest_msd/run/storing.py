"""Storing accepted baselines and recorded versions, at the end of a run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_msd.errors import InputError
from pytest_msd.outcome import Outcome, Write
from pytest_msd.results import Version
from pytest_msd.store.baseline import decode_baseline, list_baseline_files, read_baseline
from pytest_msd.store.files import display_path, write_whole
from pytest_msd.store.history import Entry, Recorded, extend_version, read_history, write_version
from pytest_msd.store.names import version_path


def store_run(outcomes: Sequence[Outcome], writes: Sequence[Write], label: str | None) -> list[str]:
    """Store some baselines and perhaps record a version, and return messages that tell of it.

    Args:
        outcomes: Of all the run's checks.
        writes: The baselines to store.
        label: The version to record the outcomes under.

    Raises:
        InputError: If a file cannot be written, or another run has changed it.
    """
    versions: dict[Path, Recorded] = {}
    if label:
        # A version that cannot be recorded must not leave baselines that were changed for it.
        for folder, own in _by_folder(outcomes).items():
            entries = [entry for outcome in own for entry in _entries(outcome)]
            versions[folder] = extend_version(folder, label, entries)
    for write in writes:
        _store(write)
    messages = []
    for folder, version in versions.items():
        write_version(folder, version)
        messages.append(f"Recorded {display_path(version_path(folder, version.label))}")
    return messages


def add_history(outcomes: Sequence[Outcome]) -> None:
    """Give each variable its scores in the recorded versions."""
    for folder, own in _by_folder(outcomes).items():
        variables = {f"{o.result.title}/{v.name}": v for o in own for v in o.result.variables}
        last: dict[str, str] = {}
        for version in read_history(folder):
            for entry in version.entries:
                changed = last.get(entry.name, entry.measurements) != entry.measurements
                last[entry.name] = entry.measurements
                if variable := variables.get(entry.name):
                    variable.history.append(
                        Version(
                            label=version.label,
                            statistics=entry.statistics,
                            measurements_changed=changed,
                        )
                    )


def _store(write: Write) -> None:
    path = Path(write.path)
    current = read_baseline(path)
    proposed = write.baseline and decode_baseline(write.baseline).checksum
    if (current and current.checksum) not in (write.replaces, proposed):
        raise InputError(
            f"{display_path(path)} changed during this run, so it was left alone. Run again."
        )
    for file, data in list_baseline_files(path, write.baseline).items():
        if data is not None:
            write_whole(file, data)
            continue
        try:
            file.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot remove {display_path(file)}: {error.strerror}.") from None


def _by_folder(outcomes: Sequence[Outcome]) -> dict[Path, list[Outcome]]:
    folders = defaultdict(list)
    for outcome in outcomes:
        folders[Path(outcome.config).parent].append(outcome)
    return folders


def _entries(outcome: Outcome) -> Iterator[Entry]:
    check = outcome.result
    for name, encoded in outcome.snapshots.items():
        baseline = decode_baseline(encoded)
        yield Entry(
            case=check.name,
            where=check.where,
            variant=check.variant,
            title=check.title,
            variable=name,
            unit=check[name].scored_unit,
            statistics=baseline.statistics,
            measurements=baseline.measurements,
            settings=baseline.settings,
            output=encoded.text.rstrip("\n").split("\n"),
        )
