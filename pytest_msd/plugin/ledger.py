"""What became of each test, set beside what became of its checks."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from pytest_msd.errors import listing
from pytest_msd.plugin.reports import expects_failure

if TYPE_CHECKING:
    from pytest_msd.outcome import Outcome
    from pytest_msd.results import CheckResult


class _Attempt:
    """The reports of one test, since it was last started."""

    def __init__(self) -> None:
        self.outcomes: list[Outcome] = []
        self.passes_of_fixtures: list[Outcome] = []
        self.raised: list[CheckResult] = []
        """The checks whose failures pytest shows."""
        self.has_conflict = False
        self.failed_report: pytest.TestReport | None = None
        """That of the first phase that failed."""
        self.is_xfail = False
        self.was_called = False
        self.has_stopped_early = False

    def list_unraised_failures(self) -> list["CheckResult"]:
        """Return the checks that failed without failing the test."""
        results = [outcome.result for outcome in self.outcomes]
        return [result for result in results if not result.passed and result not in self.raised]


class Ledger:
    """Keeps the last attempt of each test, in the process that gives the verdict."""

    def __init__(self) -> None:
        self._attempts: dict[str, _Attempt] = defaultdict(_Attempt)
        self._passes_before_reruns: list[Outcome] = []

    def add_report(
        self, report: pytest.TestReport, outcomes: list["Outcome"], has_conflict: bool
    ) -> None:
        """Take the report of one phase of a test.

        Args:
            report: The report.
            outcomes: Of the checks that were made in that phase.
            has_conflict: Whether one of them had been made before, with other output.
        """
        attempt = self._attempts[report.nodeid]
        attempt.outcomes += outcomes
        attempt.has_conflict |= has_conflict
        attempt.is_xfail |= expects_failure(report)
        attempt.was_called |= report.when == "call"
        if report.when == "setup":
            attempt.passes_of_fixtures += [each for each in outcomes if each.result.passed]
        if report.failed:
            attempt.failed_report = attempt.failed_report or report
            attempt.raised += [each.result for each in outcomes if _is_shown(each.result, report)]
        # An xfail can keep a test from its later checks, but only a test that has the fixture.
        is_other_xfail = hasattr(report, "wasxfail") and "msd" not in report.keywords
        if not report.passed and not is_other_xfail:
            attempt.has_stopped_early = True

    def forget_attempt(self, test: str) -> None:
        """Drop what is known of a test that is to be run again."""
        attempt = self._attempts.pop(test, None)
        if attempt:
            self._passes_before_reruns += attempt.passes_of_fixtures

    def list_unrepeated_outcomes(self) -> list["Outcome"]:
        """Return the passes that a rerun did not repeat, since a wider fixture had made them."""
        made = {outcome.result.identity for outcome in self._walk_outcomes()}
        return [each for each in self._passes_before_reruns if each.result.identity not in made]

    def mark_expected_failures(self) -> None:
        """Set `xfail` on the checks of the tests that are expected to fail."""
        for attempt in self._attempts.values():
            if not attempt.is_xfail:
                continue
            for outcome in attempt.outcomes:
                # A failure that accepting has lifted may yet stand again.
                may_fail = not outcome.result.passed or bool(outcome.lifted)
                outcome.result.xfail = may_fail and outcome.result not in attempt.raised

    def has_checks(self) -> bool:
        """Tell whether any test made a check."""
        return any(attempt.outcomes for attempt in self._attempts.values())

    def has_failures(self) -> bool:
        """Tell whether any test failed."""
        return any(attempt.failed_report for attempt in self._attempts.values())

    def count_finished_tests(self) -> int:
        """Count the tests that ran to their ends, and so made every check that they have."""
        attempts = self._attempts.values()
        return sum(1 for each in attempts if each.was_called and not each.has_stopped_early)

    def list_other_failures(self) -> list[pytest.TestReport]:
        """Return a report of each test that failed for another reason than a check."""
        return [
            attempt.failed_report
            for attempt in self._attempts.values()
            if attempt.failed_report and not attempt.raised and not attempt.has_conflict
        ]

    def list_caught_failures(self) -> list["CheckResult"]:
        """Return the checks that failed unseen, in tests that were not expected to fail."""
        caught: dict[tuple[str, ...], CheckResult] = {}
        for attempt in self._attempts.values():
            if not attempt.is_xfail and not attempt.has_conflict:
                caught |= {check.identity: check for check in attempt.list_unraised_failures()}
        return [caught[identity] for identity in sorted(caught)]

    def _walk_outcomes(self) -> Iterator["Outcome"]:
        for attempt in self._attempts.values():
            yield from attempt.outcomes


def describe_caught_failures(caught: list["CheckResult"]) -> str:
    """Return the error for checks whose failures their tests caught."""
    return (
        f"{listing(check.title for check in caught)} did not pass, and a test caught the failure. "
        "To look at a result without failing, use msd.evaluate. To expect a failure, use xfail."
    )


def _is_shown(check: "CheckResult", report: pytest.TestReport) -> bool:
    """Tell whether a test's failure is that of a check, and not one that came after it."""
    from pytest_msd.report.failure import explain_check

    if check.passed:
        return False
    first_line = explain_check(check).partition("\n")[0]
    return first_line in report.longreprtext
