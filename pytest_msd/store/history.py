"""The recorded versions: one JSON file for each, in the order of a stored counter."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from pytest_msd.errors import InputError
from pytest_msd.results import Statistics, to_json
from pytest_msd.store.baseline import KEPT, Baseline, parse_baseline
from pytest_msd.store.files import display_path, read_versioned, write_whole
from pytest_msd.store.names import HISTORY, version_path

FORMAT = 1


class Entry(Struct, kw_only=True):
    """One variable of one check, in one version."""

    case: str
    where: dict[str, Any] | None = None
    variant: str | None = None
    title: str
    variable: str
    unit: str | None = None
    statistics: Statistics
    """Of all the matched points, fitted or not."""
    measurements: str
    settings: dict[str, str]
    output: list[str]
    """The lines of a baseline that holds this version's output."""

    def __post_init__(self) -> None:
        if absent := [name for name in KEPT if name not in self.statistics]:
            raise ValueError(f"the statistics lack {absent[0]}")

    @property
    def name(self) -> str:
        """What messages call it."""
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
    """One version."""

    format: int = FORMAT
    label: str
    counter: int
    entries: list[Entry]


def read_history(folder: Path) -> list[Recorded]:
    """Return the versions beside a YAML file, oldest first."""
    files = sorted((folder / HISTORY).glob("[!.]*.json"))
    versions = [read_versioned(path, Recorded, "format", FORMAT) for path in files]
    return sorted(versions, key=lambda version: (version.counter, version.label))


def extended(folder: Path, label: str, entries: Sequence[Entry]) -> Recorded:
    """Return a version with these entries too. What was recorded before is never replaced."""
    history = read_history(folder)
    counter = max((version.counter for version in history), default=0) + 1
    alike = (version for version in history if version.label.casefold() == label.casefold())
    version = next(alike, Recorded(label=label, counter=counter, entries=[]))
    if version.label != label:
        raise InputError(
            f"{label!r} differs only in letter case from the recorded {version.label!r}."
        )
    known = {entry.name: entry for entry in version.entries}
    for entry in entries:
        if not _agree(known.setdefault(entry.name, entry), entry):
            raise InputError(
                f"{label!r} is already recorded, with another result for {entry.name}. Choose a "
                f"new label, or delete {display_path(version_path(folder, label))} to record it anew."
            )
    version.entries = [known[name] for name in sorted(known)]
    return version


def write_version(folder: Path, version: Recorded) -> None:
    """Store a version."""
    write_whole(version_path(folder, version.label), to_json(version))


def _agree(first: Entry, second: Entry) -> bool:
    was, now = first.statistics["msd"], second.statistics["msd"]
    return first.measurements == second.measurements and abs(now - was) <= 1e-6 * was
