"""The recorded versions: a JSON file of statistics for each, and their outputs apart from those.

An output is a baseline, in files that are named for their content, so versions share whatever did
not move. Format 1 has the baseline's lines inside each entry, where listing passes over them.
"""

from codecs import BOM_UTF8
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Raw, Struct
from msgspec.structs import replace

from pytest_msd.errors import InputError
from pytest_msd.outcome import EncodedBaseline
from pytest_msd.result_bytes import from_json, to_json
from pytest_msd.results import Statistics
from pytest_msd.store.baseline import (
    Baseline,
    decode_baseline,
    list_baseline_files,
)
from pytest_msd.store.files import display_path, read_stored, read_versioned
from pytest_msd.store.journal import wait_for_writer
from pytest_msd.store.names import HISTORY, version_path
from pytest_msd.store.statistics_text import STORED_STATISTICS
from pytest_msd.store.version_order import sort_versions

FORMAT = 2

_OUTPUTS = "outputs"
_MSD_TOLERANCE = 1e-6
"""Two runs whose MSD differs by no more than this share have the same result."""

_OutputName = Annotated[str, Meta(pattern=r"^outputs/[0-9a-f]+\.(csv|parquet)$")]
EntryKey = tuple[str, str, str, str]


class _EntryNames(Struct, kw_only=True):
    """What tells an entry from the others of its version."""

    case: str
    where: dict[str, Any] | None = None
    variant: str | None = None
    title: str
    """The check's name, as in 'crop[year=2001]'."""
    variable: str

    @property
    def name(self) -> str:
        """The check and the variable, as messages name them. Two entries may share this."""
        return f"{self.title}/{self.variable}"

    @property
    def key(self) -> EntryKey:
        """What no other entry of the version has. It sorts entries by name."""
        return make_entry_key(self.case, self.title, self.variant, self.variable)


class Entry(_EntryNames, kw_only=True):
    """One variable of one check, in one version."""

    unit: str | None = None
    statistics: Statistics
    """The statistics of all the matched points, fitted or not."""
    measurements: str
    """A fingerprint of the measurements at the matched points."""
    all_measurements: str | None = None
    """The same at all the points, if some were not matched. Format 1 does not say."""
    format_1_fingerprints: list[str] = []
    """Other forms of `measurements`, which format 1 used without values, or with output weights."""
    settings: dict[str, str]
    output_file: _OutputName | None = None
    """The text of a baseline that holds this version's output. None in format 1."""
    values_files: list[_OutputName] = []
    """That baseline's values, if they are too many to be in its text."""

    def __post_init__(self) -> None:
        for name in STORED_STATISTICS:
            if name not in self.statistics:
                raise ValueError(f"the statistics lack {name}")

    def has_same_measurements(self, other: "Entry") -> bool:
        """Tell whether two entries differ at most in which of the points their outputs match."""
        ours = self.all_measurements or self.measurements
        theirs = other.all_measurements or other.measurements
        return ours == theirs or self.has_same_matched_measurements(other)

    def has_same_matched_measurements(self, other: "Entry") -> bool:
        """Tell whether two entries were scored against the very same measurements."""
        ours = {self.measurements, *self.format_1_fingerprints}
        return not ours.isdisjoint([other.measurements, *other.format_1_fingerprints])


class _VersionFile(Struct, kw_only=True):
    """One version of the model, as its file holds it."""

    format: int = FORMAT
    label: str
    counter: int
    """Its place in the order of recording. Versions from two branches may share one."""
    follows: str | None = None
    """The label of the latest version when this one was recorded."""
    entries: list[Entry]


class _Format1Entry(_EntryNames, kw_only=True):
    output: Raw
    """The lines of a baseline, not yet decoded."""


class _Format1File(Struct):
    entries: list[_Format1Entry]


class Recorded(Struct, kw_only=True):
    """One version of the model, without its outputs. The fields are those of its file."""

    path: Path
    label: str
    counter: int
    follows: str | None
    entries: list[Entry]


class Recording(NamedTuple):
    """An entry with its output."""

    entry: Entry
    output: EncodedBaseline


class RecordedOutputs:
    """Reads the outputs of one version. For format 1 it holds the whole file, so keep few."""

    def __init__(self, version: Recorded) -> None:
        self._path = version.path

    def read(self, entry: Entry) -> EncodedBaseline:
        """Return an entry's output as it is stored.

        Raises:
            InputError: If it is missing, edited or damaged.
        """
        if entry.output_file is None:
            lines = from_json(bytes(self._inline[entry.key]), list[str], display_path(self._path))
            return EncodedBaseline("\n".join(lines) + "\n")
        text = self._read_file(entry.output_file, entry).decode()
        values = b"".join(self._read_file(name, entry) for name in entry.values_files)
        return EncodedBaseline(text, values or None)

    def read_baseline(self, entry: Entry) -> Baseline:
        """Return an entry's output, decoded. It raises what `read` does."""
        output = self.read(entry)
        try:
            return decode_baseline(output)
        except InputError:
            raise _describe_damage(self._path, entry, "was edited or damaged") from None

    def _read_file(self, name: str, entry: Entry) -> bytes:
        path = self._path.parent / name
        data = _read_output_file(path)
        if data is None:
            raise _describe_damage(path, entry, "is missing")
        if _name_output_file(data, path.suffix) != name:
            raise _describe_damage(path, entry, "was edited or damaged")
        return data

    @cached_property
    def _inline(self) -> dict[EntryKey, Raw]:
        file = read_versioned(self._path, _Format1File, "format", FORMAT)
        return {entry.key: entry.output for entry in file.entries}


def make_entry_key(case: str, title: str, variant: str | None, variable: str) -> EntryKey:
    """Return the `key` that the entry of a check's variable has in every version."""
    return f"{title}/{variable}", case, title, variant or ""


def read_history(folder: Path) -> list[Recorded]:
    """Return the versions beside the msd.yaml in a folder, oldest first. No output is decoded.

    Raises:
        InputError: If a version is damaged, or a run was killed while it recorded one.
    """
    wait_for_writer(folder / HISTORY)
    return _read_versions(folder)


def list_version_files(
    folder: Path, label: str, recordings: Sequence[Recording]
) -> tuple[Path, dict[Path, bytes]]:
    """Work out what adds some entries to a version. No entry is replaced, and nothing is written.

    Args:
        folder: The folder of msd.yaml. The caller holds the lock of its history.
        label: The version's label. If none has it yet, a new version is started.
        recordings: What to add.

    Returns:
        The version's file, and the content of each file to write, with the outputs first.

    Raises:
        InputError: If the version already has another result for one of the entries.
    """
    version = _find_or_start_version(folder, label)
    entries = {entry.key: entry for entry in version.entries}
    files: dict[Path, bytes] = {}
    for entry, output in recordings:
        if entry.key not in entries:
            entries[entry.key] = _add_output(entry, output, folder, files)
        elif not _have_same_result(entries[entry.key], entry):
            raise InputError(
                f"{label!r} is already recorded, with another result for {entry.name}. Choose a "
                f"new label, or delete {display_path(version.path)} to record it anew."
            )
    if len(entries) == len(version.entries):
        return version.path, {}

    # A version of format 1 that gains an entry becomes one of format 2.
    outputs = RecordedOutputs(version)
    for entry in version.entries:
        if entry.output_file is None:
            entries[entry.key] = _add_output(entry, outputs.read(entry), folder, files)
    file = _VersionFile(
        label=label,
        counter=version.counter,
        follows=version.follows,
        entries=[entries[key] for key in sorted(entries)],
    )
    files[version.path] = to_json(file)
    return version.path, files


def _read_versions(folder: Path) -> list[Recorded]:
    versions = []
    # Hidden files are journals, or those of editors and operating systems.
    for path in sorted((folder / HISTORY).glob("[!.]*.json")):
        file = read_versioned(path, _VersionFile, "format", FORMAT)
        versions.append(
            Recorded(
                path=path,
                label=file.label,
                counter=file.counter,
                follows=file.follows,
                entries=file.entries,
            )
        )
    return sort_versions(versions)


def _find_or_start_version(folder: Path, label: str) -> Recorded:
    history = _read_versions(folder)
    for version in history:
        if version.label == label:
            return version
    path = version_path(folder, label)
    for version in history:
        # On some file systems the two would be one file.
        if version.label.casefold() == label.casefold():
            raise InputError(
                f"{label!r} differs only in letter case from the recorded {version.label!r}. "
                "Choose another label."
            )
        if version.path.name.casefold() == path.name.casefold():
            raise InputError(
                f"{display_path(version.path)} holds the version {version.label!r}, so it is not "
                "replaced. Rename that file, or choose another label."
            )
    last_counter = max((version.counter for version in history), default=0)
    follows = history[-1].label if history else None
    return Recorded(path=path, label=label, counter=last_counter + 1, follows=follows, entries=[])


def _have_same_result(recorded: Entry, new: Entry) -> bool:
    if not recorded.has_same_matched_measurements(new):
        return False
    recorded_msd = recorded.statistics["msd"]
    return abs(new.statistics["msd"] - recorded_msd) <= _MSD_TOLERANCE * recorded_msd


def _add_output(
    entry: Entry, output: EncodedBaseline, folder: Path, files: dict[Path, bytes]
) -> Entry:
    """Add to `files` those of an output that the history lacks. Return the entry, naming them."""
    names = []
    # The history names the files itself, and takes only their contents and suffixes from here.
    for file, data in list_baseline_files(folder / HISTORY / "output.csv", output).items():
        if data is None:
            continue
        name = _name_output_file(data, file.suffix)
        path = folder / HISTORY / name
        if _read_output_file(path) != data:
            files[path] = data
        names.append(name)
    (text_name,) = [name for name in names if name.endswith(".csv")]
    names.remove(text_name)
    return replace(entry, output_file=text_name, values_files=names)


def _name_output_file(data: bytes, suffix: str) -> str:
    return f"{_OUTPUTS}/{sha256(data).hexdigest()[:24]}{suffix}"


def _read_output_file(path: Path) -> bytes | None:
    """Return the bytes that were written, whatever git or an editor did to a text's line ends."""
    data = read_stored(path)
    if data is None or path.suffix != ".csv":
        return data
    return data.removeprefix(BOM_UTF8).replace(b"\r", b"").rstrip(b"\n") + b"\n"


def _describe_damage(path: Path, entry: Entry, fault: str) -> InputError:
    return InputError(
        f"{display_path(path)}: a recorded output of {entry.name} {fault}. Restore the file from "
        f"version control, and commit all of {HISTORY}."
    )
