"""How often the account of a change is true, names what drove it, and leaves noise alone.

The changes to real models are read from `changes/` in the folder that MSD_REFERENCE_DATA names,
and are left out without it.
"""

import argparse
import os
import time
from collections import Counter, defaultdict
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.causes import changes, edits
from benchmarks.causes.checker import check_account
from benchmarks.causes.points import join_outputs
from benchmarks.causes.running import open_gate
from pytest_msd.engine import explanation

FIRST_SEED = 2000
"""Seeds below this were used to tune the rules."""
NOISES = {
    "Plain": lambda random, old: 0.05 * old.mean() * random.normal(size=old.shape),
    "Proportional": lambda random, old: 0.1 * old * random.normal(size=old.shape),
    "Heavy-tailed (t, 2 df)": lambda random, old: (
        0.05 * old.mean() * random.standard_t(2, old.shape)
    ),
    "Serial, 0.5": lambda random, old: draw_serial_noise(random, old, 0.5),
    "Serial, 0.8": lambda random, old: draw_serial_noise(random, old, 0.8),
    "Serial, 0.95": lambda random, old: draw_serial_noise(random, old, 0.95),
}
NOISE_SHAPES = ((1, 50), (1, 500), (30, 12), (8, 365))


def print_table(titles, rows):
    print(f"\n| {' | '.join(titles)} |\n|---|" + "--:|" * (len(titles) - 1))
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |")


def verify(name, drift, points):
    """Check one account, print what is wrong with it, and return its counts."""
    counts, faults = check_account(drift, points)
    for fault in faults:
        print(f"{name}: {fault}")
    return counts + Counter(accounts=1, statements=counts.total())


def study_changes(arguments):
    """Check the accounts of changes inside models, and return how many statements were not true."""
    sources = {"The example's bugs": changes.run_example_bugs()}
    if os.environ.get("MSD_REFERENCE_DATA"):
        folder = Path(os.environ["MSD_REFERENCE_DATA"]) / "changes"
        sources["Four real models"] = changes.run_reference_models(folder)
        sources["DSSAT"] = changes.run_dssat(folder / "dssat")
    counts = defaultdict(Counter)
    for title, source in sources.items():
        for change in source:
            cause = change.drift["cause"]
            if arguments.verbose:
                print(f"{change.name}: {cause['text']}")
            counts[title] += verify(change.name, change.drift, change.points)
            if change.drivers:
                is_named = {cause["kind"], *cause["along"]} & set(change.drivers)
                counts[title].update(["driven", "named"] if is_named else ["driven"])
                if not is_named:
                    print(f"{change.name}: names {cause['along']}, and not {change.drivers}")
    total = sum(counts.values(), Counter())
    names = "accounts", "statements", "false", "unverified", "driven", "named"
    titles = "Changes", "Accounts", "Statements", "False", "Unverified", "One driver", "Named"
    rows = {**counts, "All": total}.items()
    print_table(titles, ([title, *(count[name] for name in names)] for title, count in rows))
    return total["false"] + total["unverified"]


def study_edits(arguments):
    """Check the accounts of edits to the example's output, with and without noise beside them."""
    counts = defaultdict(Counter)
    for subject in edits.subjects():
        keys = pd.DataFrame({name: values.ravel() for name, values in subject.keys.items()})
        measured = keys.assign(value=subject.measured.ravel()).dropna()
        old = keys.assign(value=subject.output.ravel())
        layout = {"keys": list(keys), "time": keys.columns[-1]}
        groups = list(keys)[:-1] or ["year(date)", "season(date)"]
        with open_gate(measured, old, groups=groups, **layout) as gate:
            for seed in range(FIRST_SEED, FIRST_SEED + arguments.seeds):
                for kind, values in edits.edit_output(subject, np.random.default_rng(seed)):
                    new = keys.assign(value=values.ravel())
                    variable = gate.check("case", new)["value"]
                    points = join_outputs(measured, old, new, name="value", **layout)
                    drift = variable["drift"]
                    counts[kind] += verify(f"{subject.name}/{kind}/{seed}", drift, points)
                    if not variable["passed"]:
                        counts[kind].update(["failed", grade_cause(drift["cause"], kind)])
    total = sum(counts.values(), Counter())
    names = "accounts", "statements", "false", "unverified"
    names += "failed", "named", "mostly", "profile", "another cause"
    rows = {**counts, "All": total}.items()
    titles = ["Edit", *(name.capitalize() for name in names)]
    print_table(titles, ([kind, *(count[name] for name in names)] for kind, count in rows))
    return total["false"] + total["unverified"]


def grade_cause(cause, kind):
    if cause["kind"] == kind:
        return "named"
    if cause["kind"] != "profile":
        return "another cause"
    words = {"points": "It is mostly at ", "group": "It is mostly in "}
    return "mostly" if kind in words and words[kind] in cause["text"] else "profile"


def draw_serial_noise(random, old, correlation):
    noise = lfilter([1], [1, -correlation], random.normal(size=(len(old), old.shape[1] + 100)))
    return 0.02 * old.mean() * noise[:, 100:]


def make_rivers(sites, days):
    """Return the keys, the measurements with their weather, and the flow of some made-up rivers."""
    random = np.random.default_rng(FIRST_SEED)
    rain = random.gamma(0.3, 8, (sites, days))
    flow = (lfilter([1], [1, -0.8], rain) + 0.5) * random.lognormal(0, 1, (sites, 1))
    air = 10 * np.sin(np.arange(days) / 58) + random.normal(0, 2, flow.shape)
    dates = pd.date_range("2001-01-01", periods=days)
    names = [f"s{number}" for number in range(sites)]
    keys = pd.DataFrame({"site": np.repeat(names, days), "date": np.tile(dates, sites)})
    values = flow * random.lognormal(0, 0.2, flow.shape)
    return keys, keys.assign(value=values.ravel(), rain=rain.ravel(), air=air.ravel()), flow


def study_noise(arguments):
    """Print how often pure noise gets a dimension or a named cause."""
    rates = defaultdict(list)
    for shape in NOISE_SHAPES:
        keys, measured, flow = make_rivers(*shape)
        with open_gate(measured, keys.assign(value=flow.ravel()), keys=list(keys)) as gate:
            for title, draw in NOISES.items():
                random = np.random.default_rng(FIRST_SEED)
                given = []
                for _ in range(arguments.seeds):
                    new = keys.assign(value=(flow + draw(random, flow)).ravel())
                    cause = gate.check("case", new)["value"]["drift"]["cause"]
                    given.append(bool(cause["along"]) or cause["kind"] != "profile")
                rates[title].append(f"{np.mean(given):.1%}")
    titles = ["Noise", *(f"{sites} x {days} days" for sites, days in NOISE_SHAPES)]
    print_table(titles, ([title, *row] for title, row in rates.items()))
    return 0


def time_account(gate, output, rounds):
    """Return the least processor time that the account takes within a check."""
    times = []
    add_account = explanation.add_account

    def add_timed_account(*arguments):
        start = time.thread_time()
        add_account(*arguments)
        times.append(time.thread_time() - start)

    with mock.patch.object(explanation, "add_account", add_timed_account):
        for _ in range(rounds):
            gate.check("case", output)
    return min(times)


def study_time(arguments):
    """Print the time for an account of each sort."""
    times = defaultdict(list)
    for sites, days, rounds in (5, 100, 30), (500, 4000, 3):
        keys, measured, flow = make_rivers(sites, days)
        outputs = {
            "A factor": flow * 1.1,
            "A lag": np.hstack([flow[:, :1], flow[:, :-1]]),
            "A profile": flow.ravel() * (1 + 0.02 * measured["air"].to_numpy()),
            "Noise": flow * np.random.default_rng(FIRST_SEED + 1).normal(1, 0.1, flow.shape),
        }
        with open_gate(measured, keys.assign(value=flow.ravel()), keys=list(keys)) as gate:
            for title, values in outputs.items():
                seconds = time_account(gate, keys.assign(value=values.ravel()), rounds)
                times[title].append(f"{1000 * seconds:.3g} ms")
    rows = ([title, *row] for title, row in times.items())
    print_table(["Change", "500 points", "2 million points"], rows)
    return 0


STUDIES = {"changes": study_changes, "edits": study_edits, "noise": study_noise, "time": study_time}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=STUDIES, help="run one part")
    parser.add_argument("--seeds", type=int, default=200, help="how many (default: 200)")
    parser.add_argument("-v", "--verbose", action="store_true", help="print each change's account")
    arguments = parser.parse_args()
    faults = [STUDIES[name](arguments) for name in STUDIES if arguments.only in (None, name)]
    return 1 if any(faults) else 0


if __name__ == "__main__":
    raise SystemExit(main())
