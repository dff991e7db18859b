"""The statistics of each check, as properties in the file that --junitxml writes."""

from typing import TYPE_CHECKING, Any

import pytest

from pytest_msd.text import printable

if TYPE_CHECKING:
    from pytest_msd.results import CheckResult


def add_to_test(item: pytest.Item, result: "CheckResult") -> None:
    """Give a test the properties of its check, if the file's schema lets a test have any."""
    if not _is_written(item.config) or _is_xunit2(item.config):
        return
    properties = _list_properties(result)
    # A test that is run again still has the properties of its first attempt.
    others = [entry for entry in item.user_properties if entry[0] not in properties]
    item.user_properties[:] = [*others, *properties.items()]


class SuiteProperties:
    """Gives the suite the properties of all checks, since in xunit2 no test may have any."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._properties: dict[str, str] = {}

    def note_check(self, result: "CheckResult") -> None:
        """Take a check's statistics, in place of those of any earlier attempt."""
        if _is_written(self._config) and _is_xunit2(self._config):
            self._properties |= _list_properties(result)

    # Before pytest writes the file. Its fixture for this does nothing under xdist.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        if not self._properties:
            return
        plugins: set[Any] = self._config.pluginmanager.get_plugins()
        for plugin in plugins:
            if hasattr(type(plugin), "add_global_property"):
                for name in sorted(self._properties):
                    plugin.add_global_property(name, self._properties[name])


def _is_written(config: pytest.Config) -> bool:
    return bool(getattr(config.option, "xmlpath", None))


def _is_xunit2(config: pytest.Config) -> bool:
    return bool(config.getini("junit_family") == "xunit2")


def _list_properties(result: "CheckResult") -> dict[str, str]:
    properties = {}
    for variable in result.variables:
        for name, value in variable.statistics.items():
            # pytest escapes a property's value for XML, but not its name.
            properties[printable(f"{result.title}/{variable.name}.{name}")] = f"{value:.10g}"
    return properties
