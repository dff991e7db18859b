"""pytest's report of each phase of a test, which carries the outcomes of the checks made in it."""

import re
from typing import TYPE_CHECKING

import pytest

from pytest_msd.errors import InputError

if TYPE_CHECKING:
    from pytest_msd.outcome import Outcome

_ATTRIBUTE = "msd_outcomes"
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_MOST_LINES = 24
_LONGEST_LINE = 500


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


def read_message(report: pytest.TestReport | pytest.CollectReport) -> str:
    """Return what a failure said, without its traceback, and cut in the middle if it is long."""
    from pytest_msd.text import shorten

    crash = getattr(report.longrepr, "reprcrash", None)
    traceback = getattr(report.longrepr, "reprtraceback", None)
    # After hide_traceback, the crash has only the first line, and the report only the message.
    if crash is None or getattr(traceback, "style", None) == "value":
        text = report.longreprtext
    else:
        text = crash.message
    lines = _COLOUR_CODE.sub("", text).strip().expandtabs().splitlines()
    if len(lines) > _MOST_LINES:
        # A model's log, or a failed import, has its cause at the end.
        kept = _MOST_LINES // 2
        lines = [*lines[:kept], "...", *lines[-kept:]]
    return "\n".join(shorten(line, _LONGEST_LINE) for line in lines)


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
