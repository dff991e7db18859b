"""pytest takes any argument that is an existing path as a hint for its rootdir, even our values."""

import os
from itertools import pairwise
from pathlib import Path

import pytest

from pytest_msd.options import FLAGS

_NO_PATH = ("--msd-accept-worse", "--msd-record")
_INI_FILES = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)


def refuse_lost_rootdir(config: pytest.Config) -> None:
    """Stop a run whose rootdir, and so its ini file, was moved by the value of one of our flags."""
    here, option = config.invocation_params.dir, config.option
    flags = {f"--msd-{name.replace('_', '-')}" for name, (value, _) in FLAGS.items() if value}
    arguments = [
        *os.environ.get("PYTEST_ADDOPTS", "").split(),
        *map(str, config.invocation_params.args),
    ]
    hints = [
        (flag, value)
        for flag, value in pairwise(arguments)
        if flag in flags and os.path.lexists(here / value.partition("::")[0])
    ]
    for flag, value in hints:
        # A forgotten value would put a report in place of a test file, or accept every test.
        if value.partition("::")[0].endswith(".py") or flag in _NO_PATH:
            raise pytest.UsageError(
                f"{flag} took {value} for its value, but that looks like a path to test. "
                f"Write the value with an equals sign: {flag}=VALUE"
            )
    if not hints or option.inifilename:
        return
    targets = [here / str(name).partition("::")[0] for name in option.file_or_dir] or [here]
    start = Path(os.path.commonpath([os.path.normpath(target) for target in targets]))
    folders = (start, *start.parents)
    marked = [f for f in folders if any((f / name).is_file() for name in _INI_FILES)]
    expected = marked[0] if marked else Path(os.path.commonpath([here, start]))
    if (
        config.inipath.parent if config.inipath else None if marked else config.rootpath
    ) != expected:
        flag, value = hints[0]
        raise pytest.UsageError(
            f"pytest took {value} for a path to test, and so chose the wrong rootdir and may have "
            f"lost your ini file. Write it with an equals sign: {flag}={value}"
        )
