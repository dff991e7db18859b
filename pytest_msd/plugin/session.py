"""The hooks of a run that uses the plugin: from each test's checks to the run's exit code."""

import os
import sys
from collections.abc import Callable, Generator
from functools import cached_property
from typing import TYPE_CHECKING

import pytest

from pytest_msd.errors import InputError, plural
from pytest_msd.options import read_options
from pytest_msd.plugin import reports
from pytest_msd.plugin.arguments import refuse_lost_rootdir, split_repeatable_arguments
from pytest_msd.plugin.collection import Collection
from pytest_msd.plugin.exit_guard import guard_exit_code
from pytest_msd.plugin.junit import SuiteProperties
from pytest_msd.plugin.ledger import Ledger, describe_caught_failures
from pytest_msd.plugin.projects import Projects

if TYPE_CHECKING:
    from pytest_msd.outcome import Outcome
    from pytest_msd.plugin.fixture import Msd
    from pytest_msd.results import FailedTest
    from pytest_msd.run.session import Run

_BROKEN = (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR)
_NOTHING_FAILED = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)


class Session:
    """Under xdist each worker has one that only judges, and the controller one that only writes."""

    def __init__(self, config: pytest.Config, collection: Collection) -> None:
        self._config = config
        self._collection = collection
        self._options = read_options(config.option, "msd_")
        self._projects = Projects(config, self._options.config)
        self._ledger = Ledger()
        self._is_worker = hasattr(config, "workerinput")
        self._process = os.getpid()
        self._unreported: dict[str, list[Outcome]] = {}
        self._was_interrupted = False
        self._summary: list[str] = []
        self._junit = SuiteProperties(config)
        config.pluginmanager.register(self._junit, "msd-junit")
        if any(self._options) and not self._is_worker:
            self._refuse_bad_options()
        # xdist runs the tests in workers, and itself reports one that ends too soon.
        if not self._is_worker and getattr(config.option, "dist", "no") == "no":
            config.add_cleanup(guard_exit_code(self._explain_exit))

    def make_fixture(self, find_item: Callable[[], pytest.Item]) -> "Msd":
        """Return the value of the `msd` fixture, which serves whichever test is running."""
        from pytest_msd.plugin.fixture import Msd, RunningTest

        def find_test() -> RunningTest:
            item = find_item()
            outcomes = self._unreported.setdefault(item.nodeid, [])
            return RunningTest(item, self._projects.find_project(item.path), outcomes)

        return Msd(find_test, self._run.request)

    def parametrize_cases(self, metafunc: pytest.Metafunc) -> None:
        """Run a test for each case, unless it names its own."""
        if _names_own_cases(metafunc):
            return
        try:
            project = self._projects.find_project(metafunc.definition.path)
        except InputError as error:
            raise pytest.Collector.CollectError(str(error)) from None
        metafunc.parametrize("msd_case", list(project.cases))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        outcomes = self._unreported.get(item.nodeid)
        if outcomes is None:
            return report
        if call.excinfo and report.failed:
            reports.hide_traceback(report, call.excinfo)
        if outcomes:
            # pytest-forked runs a test in a child, of which only the reports come back.
            leaves_process = self._is_worker or os.getpid() != self._process
            reports.attach_outcomes(report, outcomes.copy(), leaves_process=leaves_process)
            outcomes.clear()
        return report

    # A wrapper, so that it can fail a report before any other plugin has counted it.
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        if not self._is_worker:
            self._receive_report(report)
        return (yield)

    def pytest_keyboard_interrupt(self) -> None:
        # The exit code cannot tell, since pytest.exit() may give any.
        self._was_interrupted = True

    # Last, so that the verdict takes in an exit code that another plugin has set.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        option = self._config.option
        if self._is_worker:
            self._collection.tell_controller()
        elif option.collectonly or getattr(option, "setuponly", False):
            return
        elif any(self._options) or self._ledger.has_checks() or any(self._unreported.values()):
            self._finish_run(session)

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._summary:
            terminalreporter.section("msd")
            terminalreporter.write_line("\n".join(self._summary))

    @cached_property
    def _run(self) -> "Run":
        from pytest_msd.run.advice import Command
        from pytest_msd.run.session import Run

        invocation = self._config.invocation_params
        words, operands = split_repeatable_arguments(invocation.args)
        return Run(self._options, invocation.dir, Command(["pytest", *words], "msd-", operands))

    def _refuse_bad_options(self) -> None:
        refuse_lost_rootdir(self._config)
        try:
            with self._run.starting():
                if self._options.config:
                    self._projects.find_project(self._config.rootpath)
        except InputError as error:
            raise pytest.UsageError(str(error)) from None

    def _receive_report(self, report: pytest.TestReport) -> None:
        outcomes = reports.detach_outcomes(report)
        if str(report.outcome) == "rerun":
            self._ledger.forget_attempt(report.nodeid)
            self._run.discard(report.nodeid)
            return
        has_conflict = False
        for outcome in outcomes:
            self._junit.note_check(outcome.result)
            conflict = self._run.add(outcome, report.nodeid)
            if conflict:
                has_conflict = True
                reports.add_conflict(report, conflict)
        self._ledger.add_report(report, outcomes, has_conflict)

    def _finish_run(self, session: pytest.Session) -> None:
        """Give the verdict, make the exit code agree with it, and prepare the summary."""
        from pytest_msd.report.failure import explain_check
        from pytest_msd.report.summary import summary_lines

        for outcome in self._ledger.list_unrepeated_outcomes():
            self._run.add(outcome)
        self._ledger.mark_expected_failures()
        was_cut_short = self._was_cut_short(session)
        failed_tests = self._list_failed_tests()
        known_to_pytest = self._describe_other_faults(
            session.exitstatus, was_cut_short, len(failed_tests)
        )
        faults = list(known_to_pytest)
        caught = self._ledger.list_caught_failures()
        if caught:
            faults.append(describe_caught_failures(caught))
        for check in caught:
            self._summary += [explain_check(check), ""]

        ran_everything = not was_cut_short and self._ran_everything()
        is_answerable = self._options.require_all or (ran_everything and self._ledger.has_checks())
        result = self._run.finish(
            self._projects.list_due_files() if is_answerable else [],
            faults,
            ran_everything=ran_everything,
            was_cut_short=was_cut_short,
            failed_tests=failed_tests,
        )

        # A run with no check and no error, such as a shard of other tests, has nothing to fail.
        has_failed = not result.passed and bool(result.cases or result.errors)
        if session.exitstatus not in _NOTHING_FAILED:
            # pytest has shown these in its own words.
            result.errors = [error for error in result.errors if error not in known_to_pytest]
        elif has_failed:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        verbose = self._config.option.verbose > 0
        self._summary += summary_lines(result, verbose=verbose) + self._run.messages

    def _was_cut_short(self, session: pytest.Session) -> bool:
        """Tell whether the run was interrupted. A planned stop at a failure does not count."""
        # --stepwise, and -x under xdist, stop a run by interrupting it.
        controller = self._config.pluginmanager.get_plugin("dsession")
        is_stopped_by_x = controller and 0 < (controller.maxfail or 0) <= controller.countfailures
        if self._ledger.has_failures() and (session.shouldstop or is_stopped_by_x):
            return False
        return self._was_interrupted or session.exitstatus in _BROKEN

    def _ran_everything(self) -> bool:
        """Tell whether every test that could have made a check ran to its end."""
        # Counting finds tests that any plugin left out, whether or not it reported them.
        if self._ledger.count_finished_tests() != self._collection.count_all_tests():
            return False
        return self._projects.is_given_all_tests()

    def _list_failed_tests(self) -> list["FailedTest"]:
        """Return the failures outside any check, in one order whatever that of the tests."""
        from pytest_msd.results import FailedTest

        failed: list[pytest.TestReport | pytest.CollectReport] = [
            *self._ledger.list_other_failures(),
            *self._collection.failed.values(),
        ]
        tests = [
            FailedTest(test=each.nodeid, message=reports.read_message(each)) for each in failed
        ]
        return sorted(tests, key=lambda each: each.test)

    def _describe_other_faults(
        self, exit_code: int, was_cut_short: bool, failed_tests: int
    ) -> list[str]:
        """Say what went wrong outside the checks, which may have kept some from being made."""
        if was_cut_short:
            return ["The run was cut short, so not everything was checked."]
        if failed_tests:
            return [f"{plural(failed_tests, 'test')} failed outside any check."]
        if exit_code not in _NOTHING_FAILED and not self._ledger.has_failures():
            return ["The run failed outside any test."]
        return []

    def _explain_exit(self) -> None:
        """Say why pytest ends without a report, after any last words of the model's."""
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        if capture:
            capture.stop_global_capturing()
        test = os.environ.get("PYTEST_CURRENT_TEST", "the run")
        print(
            f"\npytest-msd: compiled code ended the process during {test}, as Fortran's STOP "
            "does, so the run has failed. Have the model return, or run it as a subprocess.",
            file=sys.stderr,
            flush=True,
        )


def _names_own_cases(metafunc: pytest.Metafunc) -> bool:
    for mark in metafunc.definition.iter_markers("parametrize"):
        names = mark.args[0] if mark.args else mark.kwargs["argnames"]
        if isinstance(names, str):
            names = names.replace(",", " ").split()
        if "msd_case" in names:
            return True
    return False
