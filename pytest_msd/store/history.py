"""The recorded versions: one JSON file for each, in the order of a stored counter."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from pytest_msd.errors import InputError
from pytest_msd.results import Statistics, to_json
from pytest_msd.store.baseline import STORED_STATISTICS, Baseline, parse_baseline
from pytest_msd.store.files import display_path, read_versioned, write_whole
from pytest_msd.store.names import HISTORY, version_path

FORMAT = 1

_MSD_TOLERANCE = 1e-6
"""Two runs whose MSD differs by no more than this share have the same result."""


class Entry(Struct, kw_only=True):
    """One variable of one check, in one version."""

    case: str
    where: dict[str, Any] | None = None
    variant: str | None = None
    title: str
    """The check's name, as in 'crop[year=2001]'."""
    variable: str
    unit: str | None = None
    statistics: Statistics
    """The statistics of all the matched points, fitted or not."""
    measurements: str
    """A fingerprint of the measurements."""
    settings: dict[str, str]
    output: list[str]
    """The lines of a baseline that holds this version's output."""

    def __post_init__(self) -> None:
        for name in STORED_STATISTICS:
            if name not in self.statistics:
                raise ValueError(f"the statistics lack {name}")

    @property
    def name(self) -> str:
        """The check and the variable, as messages name them."""
        return f"{self.title}/{self.variable}"

    def baseline(self) -> Baseline:
        """Return the version's output."""
        try:
            return parse_baseline("\n".join(self.output).encode())
        except InputError:
            raise InputError(
                f"{HISTORY}: a recorded output of {self.name} was edited or damaged. "
                "Restore its file from version control."
            ) from None


class Recorded(Struct, kw_only=True):
    """One version of the model, as its file holds it."""

    format: int = FORMAT
    label: str
    counter: int
    """Its place in the order of recording. Versions from two branches may share one."""
    entries: list[Entry]


def read_history(folder: Path) -> list[Recorded]:
    """Return the versions beside the msd.yaml in a folder, oldest first."""
    # Hidden files are those of editors and operating systems.
    files = sorted((folder / HISTORY).glob("[!.]*.json"))
    versions = [read_versioned(path, Recorded, "format", FORMAT) for path in files]
    return sorted(versions, key=lambda version: (version.counter, version.label))


def extend_version(folder: Path, label: str, entries: Sequence[Entry]) -> Recorded:
    """Return a version with some entries added. Nothing is written, and no entry is replaced.

    Args:
        folder: The folder of msd.yaml.
        label: The version's label. If none has it yet, a new version is started.
        entries: The entries to add.

    Raises:
        InputError: If the version already has another result for one of the entries.
    """
    version = _find_or_start_version(read_history(folder), label)
    by_name = {entry.name: entry for entry in version.entries}
    for entry in entries:
        if entry.name not in by_name:
            by_name[entry.name] = entry
        if not _have_same_result(by_name[entry.name], entry):
            path = display_path(version_path(folder, label))
            raise InputError(
                f"{label!r} is already recorded, with another result for {entry.name}. Choose a "
                f"new label, or delete {path} to record it anew."
            )
    version.entries = [by_name[name] for name in sorted(by_name)]
    return version


def write_version(folder: Path, version: Recorded) -> None:
    """Store a version beside the msd.yaml in a folder."""
    write_whole(version_path(folder, version.label), to_json(version))


def _find_or_start_version(history: Sequence[Recorded], label: str) -> Recorded:
    for version in history:
        if version.label == label:
            return version
        # On some file systems the two would be one file.
        if version.label.casefold() == label.casefold():
            raise InputError(
                f"{label!r} differs only in letter case from the recorded {version.label!r}."
            )
    last_counter = max((version.counter for version in history), default=0)
    return Recorded(label=label, counter=last_counter + 1, entries=[])


def _have_same_result(recorded: Entry, new: Entry) -> bool:
    if recorded.measurements != new.measurements:
        return False
    recorded_msd = recorded.statistics["msd"]
    return abs(new.statistics["msd"] - recorded_msd) <= _MSD_TOLERANCE * recorded_msd
