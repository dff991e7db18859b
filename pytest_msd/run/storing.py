"""Storing accepted baselines and recorded versions, at the end of a run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_msd.errors import InputError
from pytest_msd.outcome import Outcome, Write
from pytest_msd.results import Version
from pytest_msd.store.baseline import parse_baseline, read_baseline
from pytest_msd.store.files import display_path, write_whole
from pytest_msd.store.history import Entry, Recorded, extend_version, read_history, write_version
from pytest_msd.store.names import version_path


class Keeper:
    """Each method returns or raises the errors of one step."""

    def __init__(self, outcomes: Sequence[Outcome], messages: list[str]) -> None:
        self._outcomes, self._messages = outcomes, messages
        self._versions: dict[Path, Recorded] = {}

    def plan_version(self, label: str, passed: bool) -> Iterator[str]:
        """See that a version can be recorded, before any baseline is changed for it."""
        if not passed:
            why = "the run did not pass" if self._outcomes else "nothing was checked"
            yield f"{label!r} was not recorded, since {why}."
            return
        for folder, outcomes in _by_folder(self._outcomes).items():
            entries = [entry for outcome in outcomes for entry in _entries(outcome)]
            self._versions[folder] = extend_version(folder, label, entries)

    def store_baselines(self, wanted: bool) -> Iterator[str]:
        """Write each proposed baseline, or else mark it as not accepted."""
        for outcome in self._outcomes:
            for write in outcome.writes:
                variable = outcome.result[write.variable]
                try:
                    if wanted:
                        _store(write)
                        continue
                except InputError as error:
                    yield str(error)
                variable.accepted = None
                variable.notes.append("Its baseline was not stored.")

    def store_version(self) -> None:
        """Write the planned version."""
        for folder, version in self._versions.items():
            write_version(folder, version)
            self._messages.append(f"Recorded {display_path(version_path(folder, version.label))}")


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
    proposed = write.text and parse_baseline(write.text.encode()).checksum
    if (current and current.checksum) not in (write.replaces, proposed):
        raise InputError(
            f"{display_path(path)} changed during this run, so it was left alone. Run again."
        )
    if write.text is not None:
        write_whole(path, write.text.encode())
        return
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot remove {display_path(path)}: {error.strerror}.") from None


def _by_folder(outcomes: Sequence[Outcome]) -> dict[Path, list[Outcome]]:
    folders = defaultdict(list)
    for outcome in outcomes:
        folders[Path(outcome.config).parent].append(outcome)
    return folders


def _entries(outcome: Outcome) -> Iterator[Entry]:
    check = outcome.result
    for name, text in outcome.snapshots.items():
        baseline = parse_baseline(text.encode())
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
            output=text.rstrip("\n").split("\n"),
        )
