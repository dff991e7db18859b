"""Explain the step from one recorded version to another."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from pytest_msd.cli.history import name_entries, name_other_change
from pytest_msd.errors import InputError, suggestion
from pytest_msd.options import declare_options
from pytest_msd.text import breakdown, number, percent, shorten, wrap

if TYPE_CHECKING:
    from pytest_msd.cases.case import Case
    from pytest_msd.store.baseline import Baseline
    from pytest_msd.store.history import Entry, RecordedOutputs

EXAMPLES = """\
pytest-msd diff 1.0 1.1              every case
pytest-msd diff 1.0 2.0 catchment    one case"""

_TITLE_WIDTH = 10


class _Release(NamedTuple):
    """One variable in one of the two versions."""

    label: str
    entry: "Entry"
    outputs: "RecordedOutputs"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("older", metavar="A", help="the label of one version")
    parser.add_argument("newer", metavar="B", help="the label of another")
    parser.add_argument("case", nargs="?", metavar="CASE", help="the case to show (default: all)")
    declare_options(parser.add_argument, only=("config",))


def run(options: argparse.Namespace) -> int:
    from pytest_msd.cli.project import config_path, read_versions
    from pytest_msd.config import load_config
    from pytest_msd.store.files import display_path
    from pytest_msd.store.history import RecordedOutputs

    versions = {version.label: version for version in read_versions(options.config, options.case)}
    for label in (options.older, options.newer):
        if label not in versions:
            raise InputError(f"no version {label!r} is recorded. {suggestion(label, versions)}")
    older = {entry.key: entry for entry in versions[options.older].entries}
    newer = {entry.key: entry for entry in versions[options.newer].entries}
    older_outputs = RecordedOutputs(versions[options.older])
    newer_outputs = RecordedOutputs(versions[options.newer])
    path = config_path(options.config)
    cases = load_config(path, display_path(path)).cases

    blocks = []
    for key, name in sorted(name_entries(list((older | newer).values())).items()):
        if key not in newer:
            lines = wrap(f"{name} is recorded only in {options.older}.")
        elif key not in older:
            lines = wrap(f"{name} is recorded only in {options.newer}.")
        else:
            old = _Release(options.older, older[key], older_outputs)
            new = _Release(options.newer, newer[key], newer_outputs)
            lines = list(_explain_step(name, cases.get(new.entry.case), old, new))
        blocks.append("\n".join(lines).rstrip())
    print("\n\n".join(blocks))
    return 0


def _explain_step(name: str, case: "Case | None", old: _Release, new: _Release) -> Iterator[str]:
    """Yield the lines for one variable. `case` is None if msd.yaml no longer has it."""
    from pytest_msd.engine.replay import replay
    from pytest_msd.report.failure import details

    old_msd = number(old.entry.statistics["msd"])
    new_msd = number(new.entry.statistics["msd"])
    before = old.outputs.read_baseline(old.entry)
    after = new.outputs.read_baseline(new.entry)
    other_change = name_other_change(old.entry, new.entry)
    if not other_change and _are_same_output(before, after):
        yield from wrap(f"{name} is unchanged: MSD {new_msd}.")
        return
    yield from wrap(f"{name}, {old.label} to {new.label}: MSD {old_msd} -> {new_msd}, as recorded.")
    if other_change:
        yield from wrap(f"The {other_change} changed in between, so that is not the model's alone.")

    titles = (shorten(old.label, _TITLE_WIDTH), shorten(new.label, _TITLE_WIDTH))
    result = replay(case, new.entry, before, after) if case else None
    if result and result.drift:
        change = percent(result.drift.change)
        yield from wrap(f"Against today's measurements, the model's own change is MSD {change}.")
        yield from details(result, titles)
    else:
        yield "No cause can be named, since the two outputs cannot be scored again."
        yield ""
        yield from breakdown(
            new.entry.statistics, old.entry.statistics, new.entry.unit, titles=titles
        )


def _are_same_output(before: "Baseline", after: "Baseline") -> bool:
    """Compare what two outputs hold, since their files differ if their formats do."""
    import numpy as np

    from pytest_msd.store.statistics_text import format_statistics

    if before.statistics["msd"] != after.statistics["msd"]:
        return False
    if (before.points is None) != (after.points is None):
        # Only one has groups, and only the other values.
        return format_statistics(before.statistics) == format_statistics(after.statistics)
    if before.points is None or after.points is None:
        samples = {baseline.sample.digest for baseline in (before, after) if baseline.sample}
        return len(samples) < 2 and _format_scores(before) == _format_scores(after)
    old, new = before.points.table, after.points.table
    return np.array_equal(old.values[old.mark_matched()], new.values[new.mark_matched()])


def _format_scores(baseline: "Baseline") -> list[str]:
    """Return the stored statistics as text, in which an undefined one equals itself."""
    from pytest_msd.store.statistics_text import format_groups

    return format_groups({"": baseline.statistics} | baseline.groups)
