"""Run the speed benchmarks and print their tables: python -m benchmarks [--write] [NAME...]."""

import argparse
import re
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Row

HERE = Path(__file__).parent
DOC = HERE.parent / "docs" / "performance.md"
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


def main() -> None:
    known = sorted(path.stem.removeprefix("speed_") for path in HERE.glob("speed_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(known)}")
    parser.add_argument("--write", action="store_true", help=f"put the tables in {DOC.name}")
    options = parser.parse_args()
    for name in options.names or known:
        print(f"\n{name}\n\n{HEADER}", flush=True)
        lines = [HEADER]
        with tempfile.TemporaryDirectory() as folder:
            for row in import_module(f"benchmarks.speed_{name}").rows(Path(folder)):
                lines.append(line(row))
                print(lines[-1], flush=True)
        if options.write:
            start, end = f"<!-- speed_{name} -->", "<!-- end -->"
            before, _, after = re.split(
                f"({start}.*?{end})", DOC.read_text("utf-8"), maxsplit=1, flags=re.DOTALL
            )
            DOC.write_text("\n".join([before + start, *lines, end + after]), "utf-8")


if __name__ == "__main__":
    main()
