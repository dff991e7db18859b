"""The example project's two main models, and seeded faults to put into their output."""

import importlib
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

EXAMPLE = Path(__file__).parent.parent.parent / "example_project"
MODULES = ("", ".catchment", ".soybean", ".barley", ".oats")
UNIT_SLIPS = (10, 0.1, 1000, 0.001, 25.4, 1 / 86.4)


@dataclass
class Subject:
    """A model's output as series by steps, and where it was measured."""

    name: str
    output: np.ndarray
    keys: dict[str, np.ndarray]
    """Each in the shape of the output."""
    measured: np.ndarray
    """The mean of the replicates, in the shape of the output. NaN where nothing was measured."""
    groups: list[np.ndarray]
    """A mask for each group."""
    longest_lag: int

    def __post_init__(self):
        self.points = ~np.isnan(self.measured)
        self.rmsd = rms((self.output - self.measured)[self.points])


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def example_models():
    sys.path.insert(0, str(EXAMPLE))
    try:
        return [importlib.import_module(f"models{name}") for name in MODULES]
    finally:
        sys.path.pop(0)


def subjects():
    models, catchment, soybean, *_ = example_models()

    run = catchment.simulate()
    dates = run["date"][None]
    years = dates.astype("datetime64[Y]").astype(int) + 1970
    seasons = (dates.astype("datetime64[M]").astype(int) + 1) % 12 // 3
    flows = [float(row["Discharge[ls-1]"]) for row in models.read_rows("hymod_input.csv", ";")]
    groups = [years == year for year in range(2013, 2017)] + [seasons == each for each in range(4)]
    yield Subject(
        "catchment", run["discharge"][None], {"date": dates}, np.array([flows]), groups, 30
    )

    records = soybean.simulate()
    run = {name: np.array([row[name] for row in records]).reshape(6, -1) for name in records[0]}
    output = run.pop("leaf_weight")
    total, count = np.zeros((2, *output.shape))
    for row in models.read_rows("soybean.csv"):
        here = (run["variety"] == row["Variety"]) & (run["year"] == int(row["Year"]))
        here &= run["day"] == int(row["Time"])
        total[here] += float(row["weight"])
        count[here] += 1
    groups = [run[name] == value for name in ("variety", "year") for value in np.unique(run[name])]
    yield Subject("soybean", output, run, total / np.where(count, count, np.nan), groups, 14)


def size(random, low, high):
    """Return a size of either sign, spread evenly over its orders of magnitude."""
    return random.choice([-1, 1]) * np.exp(random.uniform(np.log(low), np.log(high)))


def offset(values, subject, random):
    return values + size(random, 0.05, 10) * subject.rmsd


def scale(values, subject, random):
    if random.random() < 0.2:
        return values * random.choice(UNIT_SLIPS)
    return values * np.exp(size(random, 0.01, 1))


def amplitude(values, subject, random):
    mean = values[subject.points].mean()
    return mean + (values - mean) * np.exp(size(random, 0.01, 1))


def lag(values, subject, random):
    steps = np.arange(values.shape[1]) - round(size(random, 0.6, subject.longest_lag))
    return values[:, np.clip(steps, 0, len(steps) - 1)]


def points(values, subject, random):
    values = values.copy()
    for place in random.choice(np.flatnonzero(subject.points), random.integers(1, 6), False):
        values.flat[place] += size(random, 1, 100) * subject.rmsd
    return values


def group(values, subject, random):
    fault = (offset, scale, noise)[random.integers(3)]
    inside = subject.groups[random.integers(len(subject.groups))]
    return np.where(inside, fault(values, subject, random), values)


def noise(values, subject, random):
    return values + size(random, 0.1, 3) * subject.rmsd * random.normal(size=values.shape)


NAMED = (offset, scale, amplitude, lag, points, group)


def edit_output(subject, random):
    """Yield each kind of edit, with the output that it gives."""
    old = subject.output
    for fault in NAMED:
        new = fault(old, subject, random)
        if random.random() < 0.5:
            # A real fault seldom leaves the rest of the output exactly as it was.
            jitter = random.uniform(0, 0.2) * rms((new - old)[subject.points])
            new = new + jitter * random.normal(size=old.shape)
        yield fault.__name__, new
