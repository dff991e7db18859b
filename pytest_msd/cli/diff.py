"""Explain the step from one recorded version to another."""

import argparse
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from pytest_msd.errors import InputError, suggestion
from pytest_msd.options import declare_options

if TYPE_CHECKING:
    from pytest_msd.cases.case import Case
    from pytest_msd.store.history import Entry

EXAMPLES = """\
pytest-msd diff 1.0 1.1              every case
pytest-msd diff 1.0 2.0 catchment    one case"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("older", metavar="A", help="the label of one version")
    parser.add_argument("newer", metavar="B", help="the label of another")
    parser.add_argument("case", nargs="?", metavar="CASE", help="the case to show (default: all)")
    declare_options(parser.add_argument, only=("config",))


def run(options: argparse.Namespace) -> int:
    from pytest_msd.cli.project import config_path, recorded_versions
    from pytest_msd.config import load_config
    from pytest_msd.store.files import display_path
    from pytest_msd.text import wrap

    versions = {v.label: v for v in recorded_versions(options.config, options.case)}
    labels = (options.older, options.newer)
    for label in labels:
        if label not in versions:
            raise InputError(f"no version {label!r} is recorded. {suggestion(label, versions)}")
    old, new = ({entry.name: entry for entry in versions[label].entries} for label in labels)
    cases = load_config(path := config_path(options.config), display_path(path)).cases
    blocks = [
        list(_step(old[name], new[name], labels, cases))
        if name in old and name in new
        else wrap(f"{name} is recorded only in {labels[name in new]}.")
        for name in sorted(old | new)
    ]
    print("\n\n".join("\n".join(lines).rstrip() for lines in blocks))
    return 0


def _step(
    old: "Entry", new: "Entry", labels: tuple[str, str], cases: Mapping[str, "Case"]
) -> Iterator[str]:
    from pytest_msd.cli.history import other_change
    from pytest_msd.engine.replay import replay
    from pytest_msd.report.failure import details
    from pytest_msd.text import breakdown, number, percent, shorten, wrap

    titles = (shorten(labels[0], 10), shorten(labels[1], 10))
    scores = f"MSD {number(old.statistics['msd'])} -> {number(new.statistics['msd'])}"
    if old.output == new.output:
        yield from wrap(f"{new.name} is unchanged: MSD {number(new.statistics['msd'])}.")
        return
    yield from wrap(f"{new.name}, {labels[0]} to {labels[1]}: {scores}, as recorded.")
    if other := other_change(old, new):
        yield from wrap(f"The {other} changed in between, so that is not the model's alone.")
    result = replay(cases[new.case], old, new) if new.case in cases else None
    if result and result.drift:
        change = percent(result.drift.change)
        yield from wrap(f"Against today's measurements, the model's own change is MSD {change}.")
        yield from details(result, titles)
    else:
        yield "No cause can be named, since the two outputs cannot be scored again."
        yield from ("", *breakdown(new.statistics, old.statistics, new.unit, titles=titles))
