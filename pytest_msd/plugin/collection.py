"""What pytest's collection found and left out, which tells a whole run from a partial one.

Every pytest run loads this module, since a file can be skipped before any test shows a need for
the plugin. So it only takes notes until it is asked.
"""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

_SELECTING_OPTIONS = ("keyword", "markexpr", "deselect", "lf")
_WORKER_KEY = "msd_collection"


class Collection:
    """Watches the collection. xdist's controller collects nothing, and hears it from the workers.

    Attributes:
        failed: The report of each file or class that could not be collected, by its id.
    """

    def __init__(self, config: pytest.Config) -> None:
        self.failed: dict[str, pytest.CollectReport] = {}
        self._config = config
        self._tests: set[str] = set()
        self._ignored: list[Path] = []
        self._has_skipped = False
        self._counts_of_workers: list[int | None] = []

    def count_all_tests(self) -> int | None:
        """Return how many tests there were before any was deselected.

        Returns:
            None if an option selected tests, or if some were not even collected.
        """
        if any(getattr(self._config.option, name, None) for name in _SELECTING_OPTIONS):
            return None
        if self.failed or self._has_skipped:
            return None
        if self._counts_of_workers:
            counts = set(self._counts_of_workers)
            return counts.pop() if len(counts) == 1 else None
        if any(self._holds_tests(path) for path in self._ignored):
            return None
        return len(self._tests)

    @pytest.hookimpl(wrapper=True)
    def pytest_ignore_collect(
        self, collection_path: Path
    ) -> Generator[None, bool | None, bool | None]:
        is_ignored = yield
        if is_ignored:
            self._ignored.append(collection_path)
        return is_ignored

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._tests.add(item.nodeid)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.failed[report.nodeid] = report
        elif report.skipped:
            self._has_skipped = True

    def tell_controller(self) -> None:
        """In a worker of xdist, add the count to what it sends as it ends."""
        vars(self._config)["workeroutput"][_WORKER_KEY] = self.count_all_tests()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        # A worker that crashed has sent nothing.
        self._counts_of_workers.append(getattr(node, "workeroutput", {}).get(_WORKER_KEY))

    def _holds_tests(self, path: Path) -> bool:
        """Tell whether ignoring a path left out tests that pytest would otherwise have run."""
        patterns = self._config.getini("python_files")
        if not path.is_dir():
            return any(path.match(pattern) for pattern in patterns)
        is_environment = (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()
        never_entered = self._config.getini("norecursedirs")
        if is_environment or any(path.match(pattern) for pattern in never_entered):
            return False
        return any(any(path.rglob(pattern)) for pattern in patterns)
