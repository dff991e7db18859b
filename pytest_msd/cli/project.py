"""What commands share: the YAML file, the history beside it, and the reports that they write."""

from pathlib import Path
from typing import TYPE_CHECKING

from pytest_msd.config import find_config
from pytest_msd.errors import InputError, suggestion

if TYPE_CHECKING:
    from pytest_msd.options import Options
    from pytest_msd.results import RunResult
    from pytest_msd.store.history import Recorded


def config_path(given: str | None) -> Path:
    """Return the file that --config names, or else the nearest msd.yaml."""
    if given:
        return Path(given).resolve()
    path = find_config(Path.cwd())
    if path is None:
        raise InputError(
            "there is no msd.yaml in this folder or above. Name it with --config PATH,\n"
            "or write one: pytest-msd init MEASURED SIMULATED"
        )
    return path


def case_name(measured: str) -> str:
    """Name a case after its file of measurements."""
    stem = Path(measured).name.partition(".")[0].strip()
    is_pattern = any(character in stem for character in "*?[{")
    if not stem or is_pattern:
        return "model"
    return stem


def read_versions(config: str | None, case: str | None) -> list["Recorded"]:
    """Return the history beside the YAML file, narrowed to one case if that is given."""
    from pytest_msd.store.history import read_history

    versions = read_history(config_path(config).parent)
    if not versions:
        raise InputError(
            "no version is recorded yet. Record one with either:\n"
            "  pytest --msd-record=LABEL\n  pytest-msd check --record LABEL"
        )
    if case is not None:
        cases = sorted({entry.case for version in versions for entry in version.entries})
        if case not in cases:
            raise InputError(f"the history has no case {case!r}. {suggestion(case, cases)}")
        for version in versions:
            version.entries = [entry for entry in version.entries if entry.case == case]
    return versions


def finish_reports(result: "RunResult", flags: "Options") -> None:
    """Write the files that the flags ask for, and say so."""
    from pytest_msd.run.outputs import write_reports
    from pytest_msd.text import printable

    messages, errors = write_reports(result, flags, Path.cwd())
    for message in messages:
        print(printable(message))
    if errors:
        raise InputError("\n".join(errors))
