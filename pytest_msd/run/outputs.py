"""The report files of a run."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from pytest_msd.options import Options
from pytest_msd.results import RunResult, to_json
from pytest_msd.store.files import write_whole


def prepare_outputs(options: Options) -> None:
    """Refuse, before any work, a report that could not be made."""
    if options.html:
        from pytest_msd.report.extra import require_extra

        require_extra()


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
