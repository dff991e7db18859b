"""The pytest plugin: its options, fixtures and marker.

Every pytest run loads this module, so all else is imported when a test or an option needs it.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import TYPE_CHECKING

import pytest

from pytest_msd import options
from pytest_msd.plugin.collection import Collection

if TYPE_CHECKING:
    from pytest_msd.plugin.fixture import Msd
    from pytest_msd.plugin.session import Session

_COLLECTION = pytest.StashKey[Collection]()
_SESSION = pytest.StashKey["Session"]()
_RUNNING_TEST = pytest.StashKey[pytest.Item]()
_OPTIONS_THAT_RUN_NO_TEST = ("help", "version", "markers", "collectonly", "setuponly", "setupplan")


class _PlainImportFinder:
    """Has Python import this package's modules from their installed bytecode.

    pytest would otherwise parse them to rewrite their asserts, as it does for any plugin. Where its
    cache of that does not last, as in CI, the parsing takes longer than most gates.
    """

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if name.startswith("pytest_msd."):
            return PathFinder.find_spec(name, path)
        return None

    def install(self) -> None:
        """Put this finder ahead of pytest's."""
        sys.meta_path.insert(0, self)

    def uninstall(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup(
        "msd", "simulation models against measurements (write --msd-NAME=VALUE)"
    )
    options.declare_options(group.addoption, "msd-")
    parser.addini("msd_config", "the YAML file of pytest-msd, from this file's folder")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # This is the first hook that sees the options, and a conftest.py may kill the run.
    _withdraw_reports(early_config, early_config.known_args_namespace)


def _withdraw_reports(config: pytest.Config, arguments: object) -> None:
    """Keep an earlier run's reports from standing for this one, if it is to write its own."""
    flags = options.read_options(arguments, "msd_")
    if not (flags.json or flags.markdown or flags.html) or hasattr(config, "workerinput"):
        return
    if any(getattr(arguments, name, False) for name in _OPTIONS_THAT_RUN_NO_TEST):
        return
    _install_finder(config)
    from pytest_msd.run.outputs import withdraw_reports

    withdraw_reports(flags, config.invocation_params.dir)


def _install_finder(config: pytest.Config) -> None:
    finder = _PlainImportFinder()
    finder.install()
    config.add_cleanup(finder.uninstall)


def pytest_configure(config: pytest.Config) -> None:
    _install_finder(config)
    # A conftest.py may have loaded this plugin, or set its options.
    _withdraw_reports(config, config.option)
    config.addinivalue_line("markers", "msd: judges a model against measurements")
    config.stash[_COLLECTION] = Collection(config)
    config.pluginmanager.register(config.stash[_COLLECTION], "msd-collection")
    has_msd_flags = any(options.read_options(config.option, "msd_"))
    # xdist's controller runs no fixture, but receives the results of its workers.
    uses_xdist = getattr(config.option, "dist", "no") != "no"
    if has_msd_flags or uses_xdist:
        _ensure_session(config)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "msd_case" in metafunc.fixturenames:
        _ensure_session(metafunc.config).parametrize_cases(metafunc)


def pytest_itemcollected(item: pytest.Item) -> None:
    if "msd" in getattr(item, "fixturenames", ()):
        item.add_marker("msd")
        # The test may run in a forked child, whose results this process must receive.
        _ensure_session(item.config)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    item.config.stash[_RUNNING_TEST] = item


@pytest.fixture(scope="session")
def msd(request: pytest.FixtureRequest) -> "Msd":
    """Judge a model against the cases in msd.yaml: check, evaluate and measured."""
    config = request.config
    return _ensure_session(config).make_fixture(lambda: config.stash[_RUNNING_TEST])


@pytest.fixture
def msd_case(request: pytest.FixtureRequest) -> str:
    """The name of each case in msd.yaml, in turn."""
    return str(request.param)


def _ensure_session(config: pytest.Config) -> "Session":
    """Return the run's session, and start it if this is the first need of one."""
    if _SESSION not in config.stash:
        from pytest_msd.plugin.session import Session

        session = Session(config, config.stash[_COLLECTION])
        config.stash[_SESSION] = session
        config.pluginmanager.register(session, "msd-session")
    return config.stash[_SESSION]
