"""How often a fault in a real model gets the right verdict and the right cause.

Each change goes through the engine, against a stored baseline, and its verdict is compared with
that of a plain script. Seeds below 1000 were used to tune the rules, and are not used here.
"""

import argparse
import shutil
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks.cause_faults import EXAMPLE, NAMED, subjects, trials
from pytest_msd.options import Options
from pytest_msd.outcome import Request
from pytest_msd.run.project import Project
from pytest_msd.run.session import Run

FIRST_SEED = 1000
CONFIG = """
defaults:
  drift: {total: 5%, group: 25%}
cases:
  catchment:
    measured: {path: hymod_input.csv, rename: {Date: date, "Discharge[ls-1]": value}}
    keys: [date]
    groups: [year(date), season(date)]
    variables: {value: {unit: l/s}}
  soybean:
    measured: {path: soybean.csv, rename: {Time: day, weight: value}}
    keys: [variety, year, day]
    time: day
    replicate: plot
    groups: [variety, year]
    variables: {value: {unit: g}}
"""


def plain_verdict(subject, new):
    """Say whether an output passes the drift rule, with none of the product's code."""
    before, after = ((values - subject.measured) ** 2 for values in (subject.output, new))
    if np.nanmean(after) > 1.05 * np.nanmean(before):
        return False
    for group in subject.groups:
        was, now = np.nanmean(before[group]), np.nanmean(after[group])
        if now - was > max(0.25 * was, 0.05 * np.nanmean(after)):
            return False
    return True


def shuffled_table(subject, values, random):
    order = random.permutation(values.size)
    return {name: own.ravel()[order] for name, own in {**subject.keys, "value": values}.items()}


def study(folder, seeds):
    """Return the counts of each result, by sort of change."""
    shutil.copytree(EXAMPLE / "data", folder, dirs_exist_ok=True)
    (folder / "msd.yaml").write_text(CONFIG, "utf-8")
    project = Project(folder / "msd.yaml", folder)
    counts = defaultdict(Counter)
    for subject in subjects():
        accepting = Run(Options(accept=True), folder)
        table = shuffled_table(subject, subject.output, np.random.default_rng(0))
        accepting.add(project.check(subject.name, table, accepting.request).outcome)
        if not accepting.finish().passed:
            raise RuntimeError(f"no baseline was stored for {subject.name}")
        for seed in seeds:
            random = np.random.default_rng(seed)
            for title, new, right in trials(subject, random):
                table = shuffled_table(subject, new, random)
                result = project.check(subject.name, table, Request()).outcome.result["value"]
                count = counts[title]
                count["runs"] += 1
                count["agreed"] += result.passed == plain_verdict(subject, new)
                if not result.passed:
                    kind = result.drift.cause.kind
                    count["failed"] += 1
                    count["right" if kind in right else kind if kind == "unclear" else "wrong"] += 1
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200, help="how many (default: 200)")
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().seeds)
    with tempfile.TemporaryDirectory() as folder:
        counts = study(Path(folder), seeds)
    single = sum((counts[fault.__name__] for fault in NAMED), Counter())
    total = sum(counts.values(), Counter())
    print("| Change | Runs | Verdicts that agree | Failed | Right cause | Unclear | Wrong cause |")
    print("|---|" + "--:|" * 6)
    for title, count in {**counts, "All": total}.items():
        names = "runs", "agreed", "failed", "right", "unclear", "wrong"
        print(f"| {title} | " + " | ".join(str(count[name]) for name in names) + " |")
    right, wrong = single["right"] / single["failed"], total["wrong"] / total["failed"]
    print(f"\nRight cause: {right:.1%} of failing single faults (target: at least 95%).")
    print(f"Wrong cause: {wrong:.2%} of all failures (target: under 1%).")
    return 0 if total["agreed"] == total["runs"] and right >= 0.95 and wrong < 0.01 else 1


if __name__ == "__main__":
    raise SystemExit(main())
