"""pytest's arguments: what they give it to test, the rootdir that they set, and their repeat."""

import glob
import importlib.util
import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import pytest

from pytest_msd.options import FLAGS, spell_flag

_FLAGS_WITH_TEXT = ("--msd-accept-worse", "--msd-record", "--msd-title", "--msd-label")
"""Their value is a reason, a title or a label, and never a path."""
_FLAGS_OF_THE_LAST_RUN = (
    "--lf",
    "--last-failed",
    "--sw",
    "--stepwise",
    "--sw-skip",
    "--stepwise-skip",
)
"""A repeat with these would leave out the tests that passed, and store a part of a version."""
_INI_FILES = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)


def list_targets(config: pytest.Config) -> list[Path]:
    """Return the files and folders that pytest was given to test, or chose for lack of any."""
    targets = []
    for argument in config.args:
        modules = _locate_module(_strip_test_name(argument)) if config.option.pyargs else []
        targets += modules or [_locate_argument(config, argument)]
    return [Path(os.path.normpath(target)) for target in targets]


def covers_folder(config: pytest.Config, folder: Path) -> bool:
    """Tell whether pytest was given all of a folder to test."""
    return any(folder.is_relative_to(target) for target in list_targets(config))


def covers_suite(config: pytest.Config) -> bool:
    """Tell whether pytest was given all that it would test in its rootdir with no arguments."""
    if config.args_source == pytest.Config.ArgsSource.TESTPATHS:
        return True
    if any("::" in argument for argument in config.args):
        return False
    root = config.rootpath
    usual = []
    for pattern in config.getini("testpaths"):
        # As pytest expands them: Path.glob refuses '.' and absolute paths.
        names = glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207
        usual += [Path(os.path.normpath(root / name)) for name in names]
    return all(covers_folder(config, path) for path in usual or [root])


def _locate_module(name: str) -> list[Path]:
    """Return the file or the folders that --pyargs takes a name for, if it is a module's."""
    try:
        spec = importlib.util.find_spec(name)
    except (AttributeError, ImportError, ValueError):
        return []
    if spec is None:
        return []
    if spec.submodule_search_locations:
        return [Path(folder) for folder in spec.submodule_search_locations]
    return [Path(spec.origin)] if spec.origin else []


def refuse_lost_rootdir(config: pytest.Config) -> None:
    """Stop a run whose rootdir, and so its ini file, was moved by the value of an --msd flag.

    pytest chooses its rootdir before it knows a plugin's flags. It takes every argument that is an
    existing path for a test to run, even the value in `--msd-json ../results.json`.

    Raises:
        pytest.UsageError: If that happened, or if a flag has taken a test's path for its value.
    """
    suspects = _find_values_that_are_paths(config)
    for flag, value in suspects:
        # A forgotten value would put a report in place of a test file, or accept every test.
        if _strip_test_name(value).endswith(".py") or flag in _FLAGS_WITH_TEXT:
            raise pytest.UsageError(
                f"{flag} took {value} for its value, but that looks like a path to test. "
                f"Write the value with an equals sign: {flag}=VALUE"
            )
    if suspects and not _has_expected_rootdir(config):
        flag, value = suspects[0]
        raise pytest.UsageError(
            f"pytest took {value} for a path to test, and so chose the wrong rootdir and may have "
            f"lost your ini file. Write it with an equals sign: {flag}={value}"
        )


def _find_values_that_are_paths(config: pytest.Config) -> list[tuple[str, str]]:
    """Return each --msd flag whose value is a separate argument and an existing path."""
    flags = {spell_flag(name, "msd-") for name, (placeholder, _) in FLAGS.items() if placeholder}
    arguments = os.environ.get("PYTEST_ADDOPTS", "").split()
    arguments += [str(argument) for argument in config.invocation_params.args]
    return [
        (flag, value)
        for flag, value in pairwise(arguments)
        if flag in flags and os.path.lexists(_locate_argument(config, value))
    ]


def _has_expected_rootdir(config: pytest.Config) -> bool:
    """Tell whether pytest chose the folder that the paths to test would give by themselves."""
    if config.option.inifilename:
        return True
    working_folder = config.invocation_params.dir
    targets = [_locate_argument(config, str(name)) for name in config.option.file_or_dir]
    start = Path(os.path.commonpath([os.path.normpath(p) for p in targets or [working_folder]]))
    ini_folder = _find_ini_folder(start)
    expected = ini_folder or Path(os.path.commonpath([working_folder, start]))
    if config.inipath:
        return config.inipath.parent == expected
    return ini_folder is None and config.rootpath == expected


def _find_ini_folder(start: Path) -> Path | None:
    for folder in (start, *start.parents):
        if any((folder / name).is_file() for name in _INI_FILES):
            return folder
    return None


def _locate_argument(config: pytest.Config, argument: str) -> Path:
    return config.invocation_params.dir / _strip_test_name(argument)


def _strip_test_name(argument: str) -> str:
    """Return 'test_crop.py' for 'test_crop.py::test_yield'."""
    return argument.partition("::")[0]


def split_repeatable_arguments(arguments: Sequence[object]) -> tuple[list[str], list[str]]:
    """Return a command line's words before and after any '--', less the options that accept."""
    kept = []
    words = iter(str(argument) for argument in arguments)
    for word in words:
        if word == "--":
            break
        if word in _FLAGS_OF_THE_LAST_RUN:
            continue
        flag, has_value, _ = word.partition("=")
        if flag not in ("--msd-accept", "--msd-accept-worse", "--msd-only"):
            kept.append(word)
        elif flag != "--msd-accept" and not has_value:
            next(words, None)
    return kept, list(words)
