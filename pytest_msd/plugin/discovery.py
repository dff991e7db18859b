"""The YAML files that a run is answerable for, including those whose tests are gone."""

import os
from fnmatch import fnmatch
from pathlib import Path

import pytest

from pytest_msd.config import find_config


def configs_under_test(config: pytest.Config) -> list[Path]:
    """Return each msd.yaml in the folders that pytest was given, and the nearest above them."""
    skipped = [*config.getini("norecursedirs"), "__pycache__"]
    found: list[Path] = []
    for argument in config.args:
        start = Path(os.path.normpath(config.invocation_params.dir / argument.partition("::")[0]))
        found += filter(None, [find_config(start, config.rootpath)])
        for folder, folders, files in os.walk(start):
            ignored = "pyvenv.cfg" in files or "conda-meta" in folders
            folders[:] = [
                f for f in folders if not (ignored or any(fnmatch(f, p) for p in skipped))
            ]
            found += [Path(folder, name) for name in files if name == "msd.yaml"]
    return found
