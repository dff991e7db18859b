"""The plugin's part in a run that uses it: results travel in the tests' reports to one writer."""

import os
from collections.abc import Callable, Generator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_msd.errors import InputError, listing, plural
from pytest_msd.options import read_options
from pytest_msd.plugin.arguments import configs_under_test, refuse_lost_rootdir

if TYPE_CHECKING:
    from pytest_msd.outcome import Outcome
    from pytest_msd.plugin.fixture import Msd
    from pytest_msd.results import RunResult
    from pytest_msd.run.project import Project
    from pytest_msd.run.session import Run

_CUT_SHORT = {
    pytest.ExitCode.INTERRUPTED,
    pytest.ExitCode.INTERNAL_ERROR,
    pytest.ExitCode.USAGE_ERROR,
}


class Session:
    """Under xdist each worker has one that only judges, and the controller one that only writes."""

    def __init__(self, config: pytest.Config) -> None:
        self._config, self._options = config, read_options(config.option, "msd_")
        self._is_worker = hasattr(config, "workerinput")
        self._process = os.getpid()
        self._projects: dict[Path, Project] = {}
        self._by_test_file: dict[Path, Project] = {}
        self._pending: dict[str, list[Outcome]] = {}
        self._explained: set[str] = set()
        self._failed: set[str] = set()
        self._result: RunResult | None = None
        if any(self._options) and not self._is_worker:
            refuse_lost_rootdir(config)
            try:
                with self._run.starting():
                    if self._options.config:
                        self._project(config.rootpath)
            except InputError as error:
                raise pytest.UsageError(str(error)) from None

    def fixture(self, running: Callable[[], pytest.Item]) -> "Msd":
        """Return the value of the `msd` fixture, which serves whichever test is running."""
        from pytest_msd.plugin.fixture import Msd, RunningTest

        def test() -> RunningTest:
            item = running()
            outcomes = self._pending.setdefault(item.nodeid, [])
            return RunningTest(item, self._project(item.path), outcomes)

        return Msd(test, self._run.request)

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        """Run a test for each case, unless it names its own."""
        for mark in metafunc.definition.iter_markers("parametrize"):
            names = mark.args[0] if mark.args else mark.kwargs["argnames"]
            if "msd_case" in (names.replace(",", " ").split() if isinstance(names, str) else names):
                return
        try:
            cases = list(self._project(metafunc.definition.path).cases)
        except InputError as error:
            raise pytest.Collector.CollectError(str(error)) from None
        metafunc.parametrize("msd_case", cases)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (outcomes := self._pending.get(item.nodeid)) is None:
            return report
        if call.excinfo and report.failed:
            _without_traceback(report, call.excinfo)
        # pytest-forked runs a test in a child, of which only the reports come back.
        if self._is_worker or os.getpid() != self._process:
            from pytest_msd.results import pack

            vars(report)["msd_outcomes"] = pack(outcomes)
            outcomes.clear()
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        if not self._is_worker:
            self._receive(report)
        return (yield)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._failed.add(report.nodeid)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        option = self._config.option
        if self._is_worker or option.collectonly or getattr(option, "setuponly", False):
            return
        if not any(self._options) and "_run" not in vars(self):
            return
        faults = []
        if cut_short := exitstatus in _CUT_SHORT and not session.shouldstop:
            faults.append("The run was cut short, so not everything was checked.")
        elif unexplained := len(self._failed - self._explained):
            faults.append(f"{plural(unexplained, 'test')} failed outside any check.")
        elif exitstatus == pytest.ExitCode.TESTS_FAILED and not self._failed:
            faults.append("The run failed outside any test.")
        self._result = self._run.finish(self._due(), faults, was_cut_short=cut_short)
        failed = [check.title for check in self._result.cases if not check.passed]
        if failed and self._options.require_all and exitstatus == pytest.ExitCode.OK:
            self._result.errors.append(
                f"{listing(failed)} did not pass, but no test failed. With --msd-require-all, "
                "a check cannot be marked xfail or have its error caught."
            )
        if self._result.errors and exitstatus in (
            pytest.ExitCode.OK,
            pytest.ExitCode.NO_TESTS_COLLECTED,
        ):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        # pytest itself shows the tests that failed.
        self._result.errors = self._result.errors[len(faults) :]

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._result is None:
            return
        from pytest_msd.report.summary import summary_lines

        if lines := summary_lines(self._result, "--msd-") + self._run.messages:
            terminalreporter.section("msd")
            terminalreporter.write_line("\n".join(lines))

    @cached_property
    def _run(self) -> "Run":
        from pytest_msd.plugin.arguments import without_accepting
        from pytest_msd.run.advice import Command
        from pytest_msd.run.session import Run

        invocation = self._config.invocation_params
        command = Command(["pytest", *without_accepting(invocation.args)], "msd-")
        return Run(self._options, invocation.dir, command)

    def _receive(self, report: pytest.TestReport) -> None:
        test, outcomes = report.nodeid, self._pending.get(report.nodeid)
        if packed := vars(report).pop("msd_outcomes", None):
            from pytest_msd.outcome import Outcome
            from pytest_msd.results import unpack

            outcomes = unpack(packed, list[Outcome])
        for outcome in outcomes or ():
            if not outcome.result.passed:
                self._explained.add(test)
            if conflict := self._run.add(outcome, test):
                self._explained.add(test)
                _fail(report, conflict)
        if outcomes:
            outcomes.clear()
        if str(report.outcome) == "rerun":
            self._run.discard(test)
            self._explained.discard(test)
        elif report.failed:
            # Any test counts: a crash or an early stop may have kept a check from being made.
            self._failed.add(test)

    def _named_config(self) -> Path | None:
        config = self._config
        if self._options.config:
            return (config.invocation_params.dir / self._options.config).resolve()
        if name := config.getini("msd_config"):
            folder = config.inipath.parent if config.inipath else config.rootpath
            return (folder / str(name)).resolve()
        return None

    def _due(self) -> list[Path]:
        """Return the YAML files that --msd-require-all covers, even if no test used them."""
        if not self._options.require_all:
            return []
        if named := self._named_config():
            return [named]
        return configs_under_test(self._config)

    def _project(self, test_file: Path) -> "Project":
        if project := self._by_test_file.get(test_file):
            return project
        from pytest_msd.config import find_config
        from pytest_msd.run.project import Project

        root = self._config.rootpath
        if (path := self._named_config() or find_config(test_file, root)) is None:
            raise InputError(
                f"there is no msd.yaml from {test_file.parent} up to {root}. Write one with "
                "'pytest-msd init MEASURED SIMULATED', or name it with --msd-config=PATH."
            )
        if path not in self._projects:
            self._projects[path] = Project(path, root)
        return self._by_test_file.setdefault(test_file, self._projects[path])


def _fail(report: pytest.TestReport, conflict: str) -> None:
    """Show a conflict even beside other failures, which may only follow from it."""
    from pytest_msd.text import wrap

    text = "\n".join(wrap(conflict))
    if report.failed:
        report.sections.append(("msd", text))
    elif report.passed:
        report.outcome, report.longrepr = "failed", text


def _without_traceback(
    report: pytest.TestReport, excinfo: pytest.ExceptionInfo[BaseException]
) -> None:
    """Show an explanation alone, and only its first line in the short summary."""
    from pytest_msd.plugin.fixture import CheckFailed

    if isinstance(excinfo.value, CheckFailed | InputError):
        report.longrepr = shown = excinfo.getrepr(style="value", chain=False)
        if shown.reprcrash:
            shown.reprcrash.message = str(excinfo.value).partition("\n")[0]
