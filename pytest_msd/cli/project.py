"""Finding the YAML file of a command, and the history beside it."""

from pathlib import Path
from typing import TYPE_CHECKING

from pytest_msd.config import find_config
from pytest_msd.errors import InputError, suggestion

if TYPE_CHECKING:
    from pytest_msd.store.history import Recorded


def config_path(given: str | None) -> Path:
    """Return the file that --config names, or else the nearest msd.yaml."""
    if (path := Path(given).resolve() if given else find_config(Path.cwd())) is None:
        raise InputError(
            "there is no msd.yaml in this folder or above. Write one with "
            "'pytest-msd init MEASURED SIMULATED', or name it with --config PATH."
        )
    return path


def recorded_versions(config: str | None, case: str | None) -> list["Recorded"]:
    """Return the history beside the YAML file, narrowed to one case if that is given."""
    from pytest_msd.store.history import read_history

    if not (versions := read_history(config_path(config).parent)):
        raise InputError("no version is recorded yet. Record one: pytest --msd-record=LABEL")
    if case is not None:
        cases = sorted({entry.case for version in versions for entry in version.entries})
        if case not in cases:
            raise InputError(f"the history has no case {case!r}. {suggestion(case, cases)}")
        for version in versions:
            version.entries = [entry for entry in version.entries if entry.case == case]
    return versions
