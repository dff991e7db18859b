"""Which YAML file serves each test, and which files a run must answer for."""

from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_msd.errors import InputError
from pytest_msd.plugin.arguments import covers_folder, covers_suite, list_targets

if TYPE_CHECKING:
    from pytest_msd.run.project import Project


class Projects:
    """Finds the YAML files of a run, and reads each once.

    Args:
        config: pytest's.
        option: The value of --msd-config, if it was given.
    """

    def __init__(self, config: pytest.Config, option: str | None) -> None:
        self._config = config
        self._option = option
        self._by_yaml_file: dict[Path, Project] = {}
        self._by_test_file: dict[Path, Project] = {}

    def find_project(self, test_file: Path) -> "Project":
        """Return the cases that the tests of a file can check.

        Raises:
            InputError: If there is no YAML file, or it has a fault.
        """
        if test_file not in self._by_test_file:
            from pytest_msd.run.project import Project

            path = self._find_yaml_file(test_file)
            if path not in self._by_yaml_file:
                self._by_yaml_file[path] = Project(path, self._config.rootpath)
            self._by_test_file[test_file] = self._by_yaml_file[path]
        return self._by_test_file[test_file]

    def list_due_files(self) -> list[Path]:
        """Return the YAML files that the run must answer for, even if their tests are gone.

        Unless one is named, they are those in the folders under test, and the nearest above them.
        """
        from pytest_msd.config import configs_below, find_config

        named = self._find_named_file()
        if named:
            return [named]
        skipped = [*self._config.getini("norecursedirs"), "__pycache__"]
        found = []
        for target in list_targets(self._config):
            nearest = find_config(target, self._config.rootpath)
            if nearest is not None:
                found.append(nearest)
            found.extend(configs_below(target, skipped))
        return found

    def is_given_all_tests(self) -> bool:
        """Tell whether the paths to test hold every test that could use the due YAML files."""
        if covers_suite(self._config):
            return True
        if self._find_named_file():
            return False
        # A test takes the nearest msd.yaml above it, so none outside a file's folder can use it.
        return all(covers_folder(self._config, path.parent) for path in self.list_due_files())

    def _find_yaml_file(self, test_file: Path) -> Path:
        from pytest_msd.config import find_config

        root = self._config.rootpath
        path = self._find_named_file() or find_config(test_file, root)
        if path is None:
            raise InputError(
                f"there is no msd.yaml from {test_file.parent} up to {root}. Write one with "
                "'pytest-msd init MEASURED SIMULATED', or name it with --msd-config=PATH."
            )
        return path

    def _find_named_file(self) -> Path | None:
        config = self._config
        if self._option:
            return (config.invocation_params.dir / self._option).resolve()
        name = config.getini("msd_config")
        if not name:
            return None
        folder = config.inipath.parent if config.inipath else config.rootpath
        return (folder / str(name)).resolve()
