"""Show MSD and its components in each recorded version."""

import argparse
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pytest_msd.options import declare_options

if TYPE_CHECKING:
    from pytest_msd.store.history import Entry

EXAMPLES = """\
pytest-msd history              every case
pytest-msd history catchment    one case"""

_PARTS = ("msd", "sb", "sdsd", "lcs")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", nargs="?", metavar="CASE", help="the case to show (default: all)")
    declare_options(parser.add_argument, only=("config",))


def run(options: argparse.Namespace) -> int:
    from pytest_msd.cli.project import recorded_versions

    series: dict[str, list[tuple[str, Entry]]] = {}
    for version in recorded_versions(options.config, options.case):
        for entry in version.entries:
            series.setdefault(entry.name, []).append((version.label, entry))
    print("\n\n".join("\n".join(_table(series[name])) for name in sorted(series)))
    print("\n^ rose, v fell. To explain one step: pytest-msd diff OLDER NEWER")
    return 0


def _table(versions: Sequence[tuple[str, "Entry"]]) -> Iterator[str]:
    from pytest_msd.text import decimals_for, percent, shorten, squared, table, wrap

    last = versions[-1][1]
    form = decimals_for([entry.statistics["msd"] for _, entry in versions])
    rows = [["  version", "n", *(f"{part.upper()}  " for part in _PARTS), "change"]]
    notes = [""]
    for (label, entry), (_, before) in zip(versions, [versions[0], *versions], strict=False):
        now, was = entry.statistics, before.statistics
        cells = [_marked(format(now[part], form), format(was[part], form)) for part in _PARTS]
        change = percent(now["msd"] / was["msd"] - 1 if was["msd"] else now["msd"] and float("inf"))
        notes.append(other_change(before, entry))
        change = "" if entry is before else f"({change})" if notes[-1] else change
        rows.append([f"  {shorten(label, 16)}", f"{now['n']:.0f}", *cells, change])
    yield from wrap(last.name + (f", in {squared(last.unit)}" if last.unit else ""))
    for line, note in zip(table(rows), notes, strict=True):
        if note:
            yield f"  -- the {note} changed here, so this step is not the model's alone --"
        yield line


def other_change(before: "Entry", after: "Entry") -> str:
    """Name what changed between two versions, besides the model."""
    if before.settings != after.settings:
        return "settings"
    return "measurements" if before.measurements != after.measurements else ""


def _marked(now: str, was: str) -> str:
    return f"{now} {'^' if float(now) > float(was) else 'v' if float(now) < float(was) else ' '}"
