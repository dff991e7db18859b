"""The YAML files that a run is answerable for, including those whose tests are gone."""

import os
from pathlib import Path

import pytest

from pytest_msd.config import configs_below, find_config


def configs_under_test(config: pytest.Config) -> list[Path]:
    """Return each msd.yaml in the folders that pytest was given, and the nearest above them."""
    skipped = [*config.getini("norecursedirs"), "__pycache__"]
    found: list[Path] = []
    for argument in config.args:
        start = Path(os.path.normpath(config.invocation_params.dir / argument.partition("::")[0]))
        found += filter(None, [find_config(start, config.rootpath)])
        found += configs_below(start, skipped)
    return found
