"""Finding the YAML file of a command."""

from pathlib import Path

from pytest_msd.config import find_config
from pytest_msd.errors import InputError


def config_path(given: str | None) -> Path:
    """Return the file that --config names, or else the nearest msd.yaml."""
    if (path := Path(given).resolve() if given else find_config(Path.cwd())) is None:
        raise InputError(
            "there is no msd.yaml in this folder or above. Write one with "
            "'pytest-msd init MEASURED SIMULATED', or name it with --config PATH."
        )
    return path
