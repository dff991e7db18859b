"""The report files of a run.

This is imported before a project's conftest.py, which may have to come before numpy.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pytest_msd.errors import InputError
from pytest_msd.options import Options
from pytest_msd.result_bytes import to_json
from pytest_msd.results import RunResult
from pytest_msd.store.files import write_whole

UNFINISHED = "The run did not finish, so there is no verdict. See its log."

_START_BYTES = 2048


class _ReportKind(NamedTuple):
    """One format of report."""

    start: bytes
    """A pattern for how such a report begins, in this release and the earlier ones."""
    render: Callable[[RunResult], bytes]
    render_notice: Callable[[str], bytes]
    """Makes a failed report of one plain sentence, without the imports that `render` needs."""


class ReportFile(NamedTuple):
    """A report that a run was asked for."""

    kind: str
    name: str
    """Its path as the user wrote it."""
    path: Path


def list_reports(options: Options, folder: Path) -> Iterator[ReportFile]:
    """Yield the reports that the options ask for. Relative paths start at `folder`."""
    for kind in _KINDS:
        name = getattr(options, kind)
        if name:
            yield ReportFile(kind, name, folder / Path(name).expanduser())


def prepare_outputs(options: Options, folder: Path) -> None:
    """Refuse, before any work, a report that could not be made or would replace something else."""
    taken = set()
    for report in list_reports(options, folder):
        _refuse_other_file(report)
        target = os.path.realpath(report.path)
        if target in taken:
            raise InputError(
                f"two reports would be written to {report.name}. Give each its own path."
            )
        taken.add(target)
    if options.html:
        from pytest_msd.charts.style import require_extra

        require_extra()


def withdraw_reports(options: Options, folder: Path, notice: str = UNFINISHED) -> None:
    """Make an earlier run's reports say that this one failed, in case it never writes its own.

    Args:
        options: They name the reports. A file that is no such report is left alone.
        folder: Where relative paths start.
        notice: The error that the reports will hold.
    """
    for report in list_reports(options, folder):
        # A path that cannot be used is reported when the report itself is due.
        with suppress(OSError):
            if not _is_report(report, _read_start(report.path)):
                continue
            try:
                write_whole(report.path, _KINDS[report.kind].render_notice(notice))
            except InputError:
                # This needs no space on the disk, and no right to write to the folder.
                os.truncate(report.path, 0)


def write_reports(run: RunResult, options: Options, folder: Path) -> tuple[list[str], list[str]]:
    """Write a run's reports. One that cannot be written fails the run, and the others say so.

    Args:
        run: Its results. The options' title and label, and any errors, are added to them.
        options: They name the reports.
        folder: Where relative paths start.

    Returns:
        A message for each report that was written, and an error for each that was not.
    """
    run.title = options.title or run.title
    run.label = options.label or options.record or run.label
    reports = list(list_reports(options, folder))
    pending = list(reports)
    errors = []
    while pending:
        report = pending.pop(0)
        try:
            # The run itself may have put a file there since it began.
            _refuse_other_file(report)
            write_whole(report.path, _KINDS[report.kind].render(run))
        except InputError as error:
            errors.append(str(error))
            run.errors.append(str(error))
            run.passed = False
            reports.remove(report)
            # Those that are already written lack this error, and may say that the run passed.
            pending = list(reports)
    return [f"Wrote {report.name}" for report in reports], errors


def _refuse_other_file(report: ReportFile) -> None:
    try:
        start = _read_start(report.path)
    except OSError as error:
        raise InputError(
            f"cannot read {report.name} to see whether it is a report: {error.strerror}. "
            "Give the report another path."
        ) from None
    if start.strip() and not _is_report(report, start):
        # A forgotten value puts the next word, often the measurements, in the report's place.
        raise InputError(
            f"{report.name} exists and is no {report.kind} report, so it is not replaced. "
            "Give the report another path, or delete the file."
        )


def _read_start(path: Path) -> bytes:
    """Return the first bytes of a file, or none if it is absent, a pipe or a device."""
    if not os.path.isfile(path):  # noqa: PTH113, since Path.is_file raises for some paths
        return b""
    with path.open("rb") as file:
        return file.read(_START_BYTES)


def _is_report(report: ReportFile, start: bytes) -> bool:
    return re.match(rb"(\xef\xbb\xbf)?\s*" + _KINDS[report.kind].start, start) is not None


def _render_html(run: RunResult) -> bytes:
    from pytest_msd.report.html import render_html

    return render_html(run).encode(errors="backslashreplace")


def _render_markdown(run: RunResult) -> bytes:
    from pytest_msd.report.markdown import render_markdown

    return render_markdown(run).encode(errors="backslashreplace")


def _render_html_notice(notice: str) -> bytes:
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n'
        f"<title>Failed: model accuracy report</title>\n<h1>Failed</h1>\n<p>{notice}</p>\n</html>\n"
    ).encode()


def _render_markdown_notice(notice: str) -> bytes:
    return f"## \N{CROSS MARK} Model accuracy: failed\n\n{notice}\n".encode()


def _render_json_notice(notice: str) -> bytes:
    return to_json(RunResult(passed=False, errors=[notice], cases=[]))


_KINDS = {
    "html": _ReportKind(
        rb"<!DOCTYPE html>[\s\S]*(<title>\w+: model accuracy report</title>"
        rb'|<meta name="generator" content="pytest-msd">)',
        _render_html,
        _render_html_notice,
    ),
    "markdown": _ReportKind(
        rb"## (\S+ )?Model accuracy: ", _render_markdown, _render_markdown_notice
    ),
    "json": _ReportKind(rb'\{\s*"schema": ?[0-9]+,\s*"passed"', to_json, _render_json_notice),
}
