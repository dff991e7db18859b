"""The report files of a run."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from pytest_msd.errors import InputError
from pytest_msd.options import Options
from pytest_msd.results import RunResult, to_json
from pytest_msd.store.files import write_whole

_KINDS = {
    "json": ((), rb'"schema": ?[0-9]'),
    "markdown": ((".md", ".markdown"), b"Model accuracy:"),
    "html": ((".html", ".htm"), b"<!DOCTYPE html>"),
}
"""Each report's suffixes that no table has, and a pattern of what stands near its start."""


def prepare_outputs(options: Options, folder: Path) -> None:
    """Refuse, before any work, a report that could not be made or would replace something else."""
    taken = set()
    for kind, (suffixes, mark) in _KINDS.items():
        if not (name := getattr(options, kind)):
            continue
        path = folder / Path(name).expanduser()
        if path.suffix.lower() not in suffixes and _holds_other_than(mark, path):
            # A forgotten value puts the next word, often the measurements, in the report's place.
            raise InputError(
                f"{name} exists and is no {kind} report, so it is not replaced. "
                "Give the report another path."
            )
        if (target := os.path.realpath(path)) in taken:
            raise InputError(f"two reports would be written to {name}. Give each its own path.")
        taken.add(target)
    if options.html:
        from pytest_msd.charts.style import require_extra

        require_extra()


def _holds_other_than(mark: bytes, path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return bool(start := file.read(64)) and not re.search(mark, start)
    return False


def write_outputs(
    run: RunResult, options: Options, folder: Path, messages: list[str]
) -> Iterator[Callable[[], None]]:
    """Yield a step for each file, so that one that cannot be written does not stop the others.

    The JSON comes last, so that it can hold the errors of the rest.
    """

    def write(path: str, render: Callable[[], bytes]) -> None:
        write_whole(folder / Path(path).expanduser(), render())
        messages.append(f"Wrote {path}")

    if options.html:
        from pytest_msd.report.html import render_html

        yield partial(write, options.html, lambda: _encoded(render_html(run)))
    if options.markdown:
        from pytest_msd.report.markdown import render_markdown

        yield partial(write, options.markdown, lambda: _encoded(render_markdown(run)))
    if options.json:
        yield partial(write, options.json, lambda: to_json(run))


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
