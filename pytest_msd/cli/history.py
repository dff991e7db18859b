"""Show MSD and its components in each recorded version."""

import argparse
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pytest_msd.options import declare_options
from pytest_msd.text import decimals_for, percent, shorten, squared, table, wrap

if TYPE_CHECKING:
    from pytest_msd.store.history import Entry, EntryKey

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

    by_variable: dict[EntryKey, list[tuple[str, Entry]]] = {}
    for version in read_versions(options.config, options.case):
        for entry in version.entries:
            by_variable.setdefault(entry.key, []).append((version.label, entry))
    names = name_entries([versions[-1][1] for versions in by_variable.values()])
    tables = ["\n".join(_tabulate_versions(names[key], by_variable[key])) for key in sorted(names)]
    print("\n\n".join(tables))
    print("\n^ rose, v fell. To explain one step: pytest-msd diff OLDER NEWER")
    return 0


def name_entries(entries: Sequence["Entry"]) -> dict["EntryKey", str]:
    """Return the name of each entry by its key, with more detail where two would share one."""
    counts = Counter(entry.name for entry in entries)
    names = {}
    for entry in entries:
        if counts[entry.name] == 1:
            names[entry.key] = entry.name
        elif entry.variant:
            names[entry.key] = f"{entry.name} (case {entry.case}, variant {entry.variant})"
        else:
            names[entry.key] = f"{entry.name} (case {entry.case})"
    return names


def name_other_change(before: "Entry", after: "Entry") -> str | None:
    """Return 'settings' or 'measurements' if those changed between two versions."""
    if before.settings != after.settings:
        return "settings"
    if not after.has_same_measurements(before):
        return "measurements"
    return None


def _tabulate_versions(title: str, versions: Sequence[tuple[str, "Entry"]]) -> Iterator[str]:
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
    yield from wrap(f"{title}, in {squared(latest.unit)}" if latest.unit else title)
    heading, *lines = table(rows)
    yield heading
    for line, before, entry in zip(lines, predecessors, entries, strict=True):
        other_change = name_other_change(before, entry)
        if other_change:
            yield f"  -- the {other_change} changed here, so this step is not the model's alone --"
        yield line


def _mark_trend(before: float, now: float, number_format: str) -> str:
    """Write a value, with a mark if it rose or fell by enough to show in its digits."""
    if math.isnan(now):
        return ""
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
