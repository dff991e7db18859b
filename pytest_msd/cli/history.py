"""Show MSD and its components in each recorded version."""

import argparse
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pytest_msd.options import declare_options
from pytest_msd.text import decimals_for, percent, shorten, squared, table, wrap

if TYPE_CHECKING:
    from pytest_msd.store.history import Entry

EXAMPLES = """\
pytest-msd history              every case
pytest-msd history catchment    one case"""

_COMPONENTS = ("msd", "sb", "sdsd", "lcs")
_LABEL_WIDTH = 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", nargs="?", metavar="CASE", help="the case to show (default: all)")
    declare_options(parser.add_argument, only=("config",))


def run(options: argparse.Namespace) -> int:
    from pytest_msd.cli.project import read_versions

    by_variable: dict[str, list[tuple[str, Entry]]] = {}
    for version in read_versions(options.config, options.case):
        for entry in version.entries:
            by_variable.setdefault(entry.name, []).append((version.label, entry))
    tables = ["\n".join(_tabulate_versions(by_variable[name])) for name in sorted(by_variable)]
    print("\n\n".join(tables))
    print("\n^ rose, v fell. To explain one step: pytest-msd diff OLDER NEWER")
    return 0


def name_other_change(before: "Entry", after: "Entry") -> str | None:
    """Return 'settings' or 'measurements' if those changed between two versions."""
    if before.settings != after.settings:
        return "settings"
    if before.measurements != after.measurements:
        return "measurements"
    return None


def _tabulate_versions(versions: Sequence[tuple[str, "Entry"]]) -> Iterator[str]:
    """Yield the table of one variable, from its label and entry in each version."""
    entries = [entry for _, entry in versions]
    number_format = decimals_for([entry.statistics["msd"] for entry in entries])
    # The first version is set against itself, and so shows no change.
    predecessors = [entries[0], *entries[:-1]]
    rows = [["  version", "n", *(f"{name.upper()}  " for name in _COMPONENTS), "change"]]
    for (label, entry), before in zip(versions, predecessors, strict=True):
        row = [f"  {shorten(label, _LABEL_WIDTH)}", f"{entry.statistics['n']:.0f}"]
        for name in _COMPONENTS:
            row.append(_mark_trend(before.statistics[name], entry.statistics[name], number_format))
        row.append(_describe_change(before, entry))
        rows.append(row)

    latest = entries[-1]
    yield from wrap(f"{latest.name}, in {squared(latest.unit)}" if latest.unit else latest.name)
    heading, *lines = table(rows)
    yield heading
    for line, before, entry in zip(lines, predecessors, entries, strict=True):
        other_change = name_other_change(before, entry)
        if other_change:
            yield f"  -- the {other_change} changed here, so this step is not the model's alone --"
        yield line


def _mark_trend(before: float, now: float, number_format: str) -> str:
    """Write a value, with a mark if it rose or fell by enough to show in its digits."""
    text = format(now, number_format)
    shown_before = float(format(before, number_format))
    if float(text) > shown_before:
        return f"{text} ^"
    if float(text) < shown_before:
        return f"{text} v"
    return f"{text}  "


def _describe_change(before: "Entry", entry: "Entry") -> str:
    """Write the change in MSD, in brackets if it is not the model's alone."""
    if entry is before:
        return ""
    old_msd = before.statistics["msd"]
    new_msd = entry.statistics["msd"]
    if old_msd:
        change = new_msd / old_msd - 1
    elif new_msd:
        change = math.inf
    else:
        change = 0.0
    if name_other_change(before, entry):
        return f"({percent(change)})"
    return percent(change)
