"""Ten times the rows, sites, variables, cases, files or releases, beside the job at a tenth.

Each may take twelve times the time and the memory. What a tiny job of the same kind needs is
taken off both sides, since starting Python would otherwise hide most of the growth.
"""

import json
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import Process, Row, race, tenfold
from benchmarks.projects import Shape, command, write_project

GROWN = [
    ("rows a site", "days", Shape(sites=50, days=7000)),
    ("sites, each a group", "sites", Shape(sites=10_000, days=20)),
    ("variables", "variables", Shape(sites=2, variables=50)),
    ("cases", "cases", Shape(cases=500, sites=3, days=40)),
    ("cases that select from one file", "cases", Shape(cases=500, days=400, file_for="all")),
    ("files", "sites", Shape(sites=500, days=100, file_for="site")),
]
"""What grows, its field, and the smaller of the two shapes."""
PYTEST = ["-m", "pytest", "-q", "--disable-plugin-autoload", "-p", "pytest_msd.plugin"]


def prepare_check(folder: Path, shape: Shape) -> Process:
    write_project(folder, shape)
    command(folder, "check", "--accept")()
    # More processes for the larger job would flatter it.
    return command(folder, "check", "--jobs", "1")


def prepare_pytest(folder: Path, shape: Shape) -> Process:
    prepare_check(folder, shape)
    (folder / "test_cases.py").write_text("def test_case(msd, msd_case): msd.check(msd_case)\n")
    return Process(PYTEST, folder)


def prepare_history(folder: Path, releases: int) -> Process:
    """Record one release of 200 variables, and copy it under other labels."""
    write_project(folder, Shape(cases=200, days=40))
    command(folder, "check", "--record", "1")()
    (first,) = (folder / "msd-history").glob("*.json")
    version = json.loads(first.read_text())
    for number in range(2, releases + 1):
        version |= {"label": str(number), "counter": number, "follows": str(number - 1)}
        first.with_stem(str(number)).write_text(json.dumps(version, indent=1))
    return command(folder, "history")


def measure(folder: Path, prepare: Callable[..., Process], size: object) -> Row:
    row = race("", prepare(folder, size), {}, rounds=2)
    shutil.rmtree(folder)
    return row


def compare_sizes(folder: Path, work: str, prepare: Callable[..., Process], sizes: list) -> Row:
    """Measure a job at a tiny, a small and a large size, and return the growth from the second."""
    start, *others = (measure(folder, prepare, size) for size in sizes)
    small, large = (
        Row(work, row.ours - start.ours, our_memory=row.our_memory - start.our_memory)
        for row in others
    )
    return replace(tenfold(large, small), their_memory=small.our_memory)


def rows(folder: Path):
    folder /= "project"
    for what, field, small in GROWN:
        size = getattr(small, field)
        count = 10 * size
        shapes = [replace(small, **{field: each}) for each in (max(size // 100, 1), size, count)]
        yield compare_sizes(folder, f"`check`, {count:,} {what}", prepare_check, shapes)
        if small.file_for == "all":
            yield compare_sizes(folder, f"pytest, {count:,} {what}", prepare_pytest, shapes)
    yield compare_sizes(folder, "`history`, 300 releases", prepare_history, [1, 30, 300])
