"""Time the headline jobs, or with names, every job of those subjects."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Row

HERE = Path(__file__).parent
DOC = HERE.parent / "docs" / "performance.md"
START, END = "<!-- headlines -->", "<!-- end -->"
HEADER = (
    "| Work | pytest-msd | Fastest peer | Its time | Ratio | Target | Peak MB, ours / peer's |\n"
    "|---|--:|---|--:|--:|---|--:|"
)


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} us"


def line(row: Row) -> str:
    theirs = (duration(row.theirs), f"{row.theirs / row.ours:.3g}x") if row.theirs else ("", "")
    peaks = [peak / 1e6 for peak in (row.our_memory, row.their_memory) if peak is not None]
    memory = " / ".join(f"{peak:.{0 if peak >= 10 else 1}f}" for peak in peaks)
    cells = (row.work, duration(row.ours), row.peer, *theirs, row.target, memory)
    return f"| {' | '.join(cells)} |"


def print_table(module: str) -> list[str]:
    """Run a module's benchmarks, print each row as it is measured, and return the lines."""
    print(f"\n{HEADER}", flush=True)
    lines = [HEADER]
    with tempfile.TemporaryDirectory() as folder:
        for row in import_module(f"benchmarks.{module}").rows(Path(folder)):
            lines.append(line(row))
            print(lines[-1], flush=True)
    return lines


def write_headlines(lines: list[str]) -> None:
    before, rest = DOC.read_text("utf-8").split(START)
    _, after = rest.split(END)
    DOC.write_text("\n".join([before + START, "", *lines, "", END + after]), "utf-8")


def main() -> None:
    known = sorted(path.stem.removeprefix("speed_") for path in HERE.glob("speed_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(known)}")
    parser.add_argument("--write", action="store_true", help=f"put the headlines in {DOC.name}")
    options = parser.parse_args()
    if not set(options.names) <= set(known):
        parser.error(f"the names are: {', '.join(known)}")
    if options.names and options.write:
        parser.error(f"{DOC.name} holds only the headlines, so --write takes no names")

    for name in options.names:
        print(f"\n{name}")
        print_table(f"speed_{name}")
    if not options.names:
        lines = print_table("headlines")
        if options.write:
            write_headlines(lines)


if __name__ == "__main__":
    main()
