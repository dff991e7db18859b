"""Explain the step from one recorded version to another."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pytest_msd.cli.history import name_other_change
from pytest_msd.errors import InputError, suggestion
from pytest_msd.options import declare_options
from pytest_msd.text import breakdown, number, percent, shorten, wrap

if TYPE_CHECKING:
    from pytest_msd.cases.case import Case
    from pytest_msd.store.history import Entry

EXAMPLES = """\
pytest-msd diff 1.0 1.1              every case
pytest-msd diff 1.0 2.0 catchment    one case"""

_TITLE_WIDTH = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("older", metavar="A", help="the label of one version")
    parser.add_argument("newer", metavar="B", help="the label of another")
    parser.add_argument("case", nargs="?", metavar="CASE", help="the case to show (default: all)")
    declare_options(parser.add_argument, only=("config",))


def run(options: argparse.Namespace) -> int:
    from pytest_msd.cli.project import config_path, read_versions
    from pytest_msd.config import load_config
    from pytest_msd.store.files import display_path

    versions = {version.label: version for version in read_versions(options.config, options.case)}
    for label in (options.older, options.newer):
        if label not in versions:
            raise InputError(f"no version {label!r} is recorded. {suggestion(label, versions)}")
    older = {entry.name: entry for entry in versions[options.older].entries}
    newer = {entry.name: entry for entry in versions[options.newer].entries}
    path = config_path(options.config)
    cases = load_config(path, display_path(path)).cases

    blocks = []
    for name in sorted(older | newer):
        if name not in newer:
            lines = wrap(f"{name} is recorded only in {options.older}.")
        elif name not in older:
            lines = wrap(f"{name} is recorded only in {options.newer}.")
        else:
            case = cases.get(newer[name].case)
            lines = [*_explain_step(case, older[name], newer[name], options.older, options.newer)]
        blocks.append("\n".join(lines).rstrip())
    print("\n\n".join(blocks))
    return 0


def _explain_step(
    case: "Case | None", old: "Entry", new: "Entry", old_label: str, new_label: str
) -> Iterator[str]:
    """Yield the lines for one variable. `case` is None if msd.yaml no longer has it."""
    from pytest_msd.engine.replay import replay
    from pytest_msd.report.failure import details

    old_msd = number(old.statistics["msd"])
    new_msd = number(new.statistics["msd"])
    if old.output == new.output:
        yield from wrap(f"{new.name} is unchanged: MSD {new_msd}.")
        return
    yield from wrap(
        f"{new.name}, {old_label} to {new_label}: MSD {old_msd} -> {new_msd}, as recorded."
    )
    other_change = name_other_change(old, new)
    if other_change:
        yield from wrap(f"The {other_change} changed in between, so that is not the model's alone.")

    titles = (shorten(old_label, _TITLE_WIDTH), shorten(new_label, _TITLE_WIDTH))
    result = replay(case, old, new) if case else None
    if result and result.drift:
        change = percent(result.drift.change)
        yield from wrap(f"Against today's measurements, the model's own change is MSD {change}.")
        yield from details(result, titles)
    else:
        yield "No cause can be named, since the two outputs cannot be scored again."
        yield ""
        yield from breakdown(new.statistics, old.statistics, new.unit, titles=titles)
