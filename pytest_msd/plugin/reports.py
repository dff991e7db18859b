"""pytest's report of each phase of a test, which carries the outcomes of the checks made in it."""

from typing import TYPE_CHECKING

import pytest

from pytest_msd.errors import InputError

if TYPE_CHECKING:
    from pytest_msd.outcome import Outcome

_ATTRIBUTE = "msd_outcomes"


def attach_outcomes(
    report: pytest.TestReport, outcomes: list["Outcome"], *, leaves_process: bool
) -> None:
    """Put outcomes in a report: as bytes, if it will be sent to another process."""
    from pytest_msd.result_bytes import pack

    vars(report)[_ATTRIBUTE] = pack(outcomes) if leaves_process else outcomes


def detach_outcomes(report: pytest.TestReport) -> list["Outcome"]:
    """Take the outcomes out of a report, so that no other plugin tries to save them."""
    attached: bytes | list[Outcome] = vars(report).pop(_ATTRIBUTE, [])
    if not isinstance(attached, bytes):
        return attached
    from pytest_msd import outcome, result_bytes

    return result_bytes.unpack(attached, list[outcome.Outcome])


def expects_failure(report: pytest.TestReport) -> bool:
    """Tell whether a report is of an xfail, whether or not the test did fail."""
    if hasattr(report, "wasxfail"):
        return True
    # A strict xfail that passes has no other sign.
    return isinstance(report.longrepr, str) and report.longrepr.startswith("[XPASS(strict)]")


def add_conflict(report: pytest.TestReport, conflict: str) -> None:
    """Fail a test for a conflict, and show it even beside failures that may only follow from it."""
    from pytest_msd.text import wrap

    text = "\n".join(wrap(conflict))
    if report.failed:
        report.sections.append(("msd", text))
        return
    report.outcome = "failed"
    report.longrepr = text
    # An xfail does not excuse it, and pytest does not count a failure that has this attribute.
    vars(report).pop("wasxfail", None)


def hide_traceback(report: pytest.TestReport, raised: pytest.ExceptionInfo[BaseException]) -> None:
    """Show a check's explanation alone, and only its first line in the short summary."""
    from pytest_msd.plugin.fixture import CheckFailed

    if not isinstance(raised.value, CheckFailed | InputError):
        return
    explanation = raised.getrepr(style="value", chain=False)
    if explanation.reprcrash:
        explanation.reprcrash.message = str(raised.value).partition("\n")[0]
    report.longrepr = explanation
