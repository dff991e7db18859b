"""False alarms and power of the statistical gates: python -m benchmarks.study_gates [PART...].

Every verdict comes from a public function, or from the check that `msd.check` makes.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from pytest_msd import assert_f_test, compare_models, equivalence_test
from pytest_msd.outcome import Request
from pytest_msd.run.project import Project

ALPHA = 0.05
EVEN, GROWING = np.ones(10), np.geomspace(1, 100, 10)
SIGNS = np.resize([1.0, -1.0], 10)


def rate(trial, runs):
    """Return the percentage of runs that a trial returns true, from one seed for every cell."""
    rng = np.random.default_rng(0)
    return f"{100 * np.mean([trial(rng) for _ in range(runs)]):.1f}"


def plots(rng, sd=EVEN, counts=3, block_sd=0.0, lost=0):
    """Return replicates about true means of zero, with NaN for those that are lost."""
    counts = np.broadcast_to(counts, len(sd))
    table = sd[:, None] * rng.normal(size=(len(sd), counts.max()))
    table += block_sd * rng.normal(size=counts.max())
    if lost:
        table.flat[rng.choice(table.size, lost, replace=False)] = np.nan
    return np.where(np.arange(counts.max()) < counts[:, None], table, np.nan)


def autocorrelated(rng, n, correlation):
    shocks = rng.normal(size=n)
    shocks[1:] *= (1 - correlation**2) ** 0.5
    return lfilter([1], [1, -correlation], shocks)


def project_of(folder, measured, case, variable, group_size=5):
    """Write a case of points in groups, and return a function that checks an output."""
    rows = (f"{i},{i // group_size},{value}\n" for i, value in enumerate(measured))
    (folder / "measured.csv").write_text("".join(["point,group,y\n", *rows]))
    body = f"measured: measured.csv, keys: point, {case} variables: {{y: {variable}}}"
    (folder / "msd.yaml").write_text(f"cases: {{c: {{{body}}}}}")
    project = Project(folder / "msd.yaml", folder)

    def check(output, accept=False):
        request = Request(accept=accept, reason="study" if accept else None)
        outcome = project.check("c", output, request).outcome
        assert outcome.result.error is None, outcome.result.error
        if accept:
            (write,) = outcome.writes
            Path(write.path).parent.mkdir(parents=True, exist_ok=True)
            Path(write.path).write_text(write.baseline.text)
        return outcome.result

    return check


def fit(runs, folder):
    yield "| Replicates of 10 points | `f_test` | False alarms | Power |\n|---|---|--:|--:|"
    falling = {"sd": GROWING, "counts": [6, 6, 6, 4, 4, 4, 2, 2, 2, 2]}
    single = {"sd": GROWING, "counts": [4] * 7 + [1] * 3}
    designs = {
        "3 each, one SD": ({}, ["auto", "equal", "unequal", "known"]),
        "3 each, SD grows 100-fold": ({"sd": GROWING}, ["auto", "equal", "unequal", "known"]),
        "6 falling to 2, SD grows 100-fold": (falling, ["auto", "equal"]),
        "4, but 1 at the last three, SD grows 100-fold": (single, ["auto"]),
        "4 blocks, which vary as much as plots": ({"counts": 4, "block_sd": 1}, ["auto", "blocks"]),
    }

    def rejects(design, test, error, rng):
        sd = design.get("sd", EVEN)
        options = {"known": {"measurement_error": sd}, "blocks": {"blocks": True}}
        # True means of ten SDs, as where the scatter is a tenth of the value.
        truth = 10 * sd
        given = {"simulated": truth + error * sd * SIGNS}
        given["measured"] = truth[:, None] + plots(rng, **design)
        try:
            assert_f_test(**given, alpha=ALPHA, **options.get(test, {"variance": test}))
        except AssertionError:
            return True
        return False

    for title, (design, tests) in designs.items():
        for test in tests:
            name = {"known": "measurement_error", "blocks": "blocks"}.get(test, f"variance: {test}")
            rates = (rate(partial(rejects, design, test, error), runs) for error in (0, 0.8))
            yield row(title, f"`{name}`", *rates)


def equivalence(runs, folder):
    yield (
        "| Replicates of 10 points | Option | Tolerance | Passes, error = tolerance "
        "| Passes, error = half | Passes, no error |\n|---|---|--:|--:|--:|--:|"
    )
    blocks = {"counts": 4, "block_sd": 1}
    growing = {"sd": GROWING / np.sqrt(np.mean(GROWING**2))}

    def passes(design, option, errors, tolerance, rng):
        table = plots(rng, **design)
        options = {
            "": {},
            "`variance: equal`": {"variance": "equal"},
            "`measurement_error`": {"measurement_error": 1},
            "`blocks`": {"blocks": True},
        }
        if option == "`sd`, `count`":
            given = {"measured": table.mean(axis=1), "sd": table.std(axis=1, ddof=1)}
            given["count"] = table.shape[1]
        else:
            given = {"measured": table, **options[option]}
        return bool(equivalence_test(simulated=errors, tolerance=tolerance, **given))

    for title, design, option, shape, tolerance in (
        ("3 each, one SD", {}, "", SIGNS, 0.3),
        ("3 each, one SD", {}, "", SIGNS, 1),
        ("3 each, one SD", {}, "", SIGNS, 2),
        ("3 each, one SD", {}, "`variance: equal`", SIGNS, 1),
        ("3 each, one SD", {}, "`sd`, `count`", SIGNS, 1),
        ("2 each, one SD", {"counts": 2}, "", SIGNS, 2),
        ("2 each, one SD", {"counts": 2}, "`sd`, `count`", SIGNS, 2),
        ("1 each", {"counts": 1}, "`measurement_error`", SIGNS, 2),
        ("3 each, SD grows 100-fold", growing, "", SIGNS, 2),
        ("The same, and the error grows too", growing, "", growing["sd"], 2),
        ("4 blocks; the error is a bias", blocks, "", EVEN, 2),
        ("4 blocks; the error is a bias", blocks, "`blocks`", EVEN, 2),
        ("4 blocks; the error is a bias", blocks, "`sd`, `count`", EVEN, 2),
        ("The same, with 4 plots lost", blocks | {"lost": 4}, "", EVEN, 2),
    ):
        at_tolerance, at_half, perfect = (
            partial(passes, design, option, share * tolerance * shape, tolerance)
            for share in (1, 0.5, 0)
        )
        rates = rate(at_tolerance, runs // 2), rate(at_half, runs // 8), rate(perfect, runs // 8)
        yield row(title, option, f"{tolerance:g}", *rates)


def regression(runs, folder):
    yield "| Errors | False alarms | Power |\n|---|--:|--:|"

    def fails(n, correlation, bias, rng):
        truth = np.linspace(0, 10, n)
        measured = truth + autocorrelated(rng, n, correlation)
        check = project_of(folder, measured, "", "{regression_test: on}")
        return not check({"point": np.arange(n), "y": truth + bias}).passed

    for title, n, correlation in ("30, independent", 30, 0), ("300, in a series", 300, 0.8):
        yield row(title, *(rate(partial(fails, n, correlation, b), runs // 2) for b in (0, 0.5)))


def paired(runs, folder):
    yield "| Errors | `compare_models` | False alarms | Power |\n|---|---|--:|--:|"
    sites = np.arange(300) // 30
    designs = {
        "30, independent": (lambda rng: rng.normal(size=30), {}),
        "30, in a series": (partial(autocorrelated, n=30, correlation=0.8), {}),
        "300, in a series": (partial(autocorrelated, n=300, correlation=0.8), {"time": range(300)}),
        "365, correlated at 0.95": (partial(autocorrelated, n=365, correlation=0.95), {}),
        "365, correlated at 0.99": (partial(autocorrelated, n=365, correlation=0.99), {}),
        "300, at 10 sites": (
            lambda rng: rng.normal(size=300) + rng.normal(size=10)[sites],
            {"cluster": sites},
        ),
    }

    def differ(errors, options, ratio, rng):
        models = {"a": errors(rng), "b": ratio**0.5 * errors(rng)}
        ranking = compare_models(simulated=models, measured=0 * models["a"], **options)
        return min(ranking.p_adjusted.values()) < ALPHA

    for title, (errors, allowed) in designs.items():
        for options in ({}, allowed) if allowed else ({},):
            rates = (rate(partial(differ, errors, options, ratio), runs) for ratio in (1, 2))
            yield row(title, "".join(f"`{name}=`" for name in options), *rates)


class Suite(NamedTuple):
    """Sites of equally many points, whose values are about ten times the model's own error."""

    sites: int
    points: int
    size_ratio: float = 1
    """Of the largest site's values and errors to the smallest's, which comes first."""

    def list_scales(self):
        """Return the SD of the model's error at each point."""
        return np.geomspace(1, self.size_ratio, self.sites).repeat(self.points)

    def describe(self):
        sizes = "" if self.size_ratio == 1 else f", 1 to {self.size_ratio:,}"
        return f"{self.sites} of {self.points}{sizes}"


def rate_of_drift(folder, suite, case, make_old, make_new, runs):
    """Return the percentage of changed outputs that fail against a baseline.

    Args:
        folder: Where to write the project.
        suite: Its sites.
        case: More keys for the case.
        make_old: From a generator, the measurements and a model's values, the baseline's output.
        make_new: Likewise, today's output.
        runs: How many outputs to check.
    """
    rng = np.random.default_rng(0)
    scales = suite.list_scales()
    measured = scales * rng.uniform(5, 15, len(scales))
    check = project_of(folder, measured, f"groups: group, {case}", "{drift: 5%}", suite.points)
    failed = []
    # Five runs share each baseline, which saves the time of storing it.
    for _ in range(runs // 5):
        model = measured + scales * rng.normal(size=len(scales))
        for path in folder.rglob("y.csv"):
            path.unlink()
        check(as_columns(make_old(rng, measured, model)), accept=True)
        for _ in range(5):
            failed.append(not check(as_columns(make_new(rng, measured, model))).passed)
    return f"{100 * np.mean(failed):.1f}"


def as_columns(values):
    """Return the table of an output, which has a value for each point, or a row of members."""
    if values.ndim == 1:
        return {"point": np.arange(len(values)), "y": values}
    point, seed = np.divmod(np.arange(values.size), values.shape[1])
    return {"point": point, "seed": seed, "y": values.ravel()}


def drift(runs, folder):
    yield (
        "| Sites of points | Rounded to float32 | Jitter of 2% | Jitter of 5% "
        "| Smallest site's errors doubled | Smallest site at zero |\n|---|--:|--:|--:|--:|--:|"
    )

    def keep(rng, measured, model):
        return model

    def round_off(suite, rng, measured, model):
        return model.astype(np.float32).astype(float)

    def jitter(share, suite, rng, measured, model):
        return model + share * suite.list_scales() * rng.normal(size=len(model))

    def double_errors(suite, rng, measured, model):
        return np.where(np.arange(len(model)) < suite.points, 2 * model - measured, model)

    def set_to_zero(suite, rng, measured, model):
        return np.where(np.arange(len(model)) < suite.points, 0, model)

    changes = round_off, partial(jitter, 0.02), partial(jitter, 0.05), double_errors, set_to_zero
    for suite in Suite(20, 8), Suite(20, 8, 1000), Suite(20, 50, 1000), Suite(20, 2):
        rates = (
            rate_of_drift(folder, suite, "", keep, partial(change, suite), runs // 8)
            for change in changes
        )
        yield row(suite.describe(), *rates)


class Ensemble(NamedTuple):
    """The runs of a stochastic model."""

    suite: Suite
    members: int = 10
    noise: float = 1
    kind: str = ""
    """The noise is normal and independent, unless this is 'shared', 'skewed' or 'rare'."""
    bias: float = 0
    broken: int = 0
    """How many runs give zero."""
    broken_sites: int | None = None
    """At how many sites they do, from the smallest. None is all."""

    def run(self, rng, measured, model):
        """Return a table of points by members."""
        scatter = rng.normal(size=(len(model), self.members))
        if self.kind == "shared":
            scatter = 0.1 * scatter + rng.normal(size=self.members)
        if self.kind == "skewed":
            # Log-normal, brought to a mean of 0 and an SD of 1.
            scatter = (np.exp(scatter - 0.5) - 1) / np.sqrt(np.e - 1)
        if self.kind == "rare":
            # Events of ten SDs, in one value of a hundred.
            scatter = np.where(scatter > 2.326, 10.0, 0.0)
        scales = self.suite.list_scales()[:, None]
        table = model[:, None] + scales * (self.bias + self.noise * scatter)
        table[: (self.broken_sites or self.suite.sites) * self.suite.points, : self.broken] = 0
        return table

    def run_mean(self, rng, measured, model):
        """Return only the mean of the members."""
        return self.run(rng, measured, model).mean(axis=1)


def rate_with_members(folder, old, runs, **changes):
    new = old._replace(**changes)
    return rate_of_drift(folder, old.suite, "members: seed,", old.run, new.run, runs)


def members(runs, folder):
    yield (
        "| Sites of points | Members | Their noise | Reseeded, no `members` | Reseeded "
        "| Bias added | Noise tripled |\n|---|--:|---|--:|--:|--:|--:|"
    )
    for ensemble in (
        Ensemble(Suite(6, 5), noise=0.3),
        Ensemble(Suite(6, 5)),
        Ensemble(Suite(6, 5), noise=3),
        Ensemble(Suite(6, 5), kind="shared"),
        Ensemble(Suite(6, 5), kind="skewed"),
        Ensemble(Suite(20, 8), kind="rare"),
        Ensemble(Suite(2, 5)),
        Ensemble(Suite(40, 5)),
        Ensemble(Suite(20, 8, 1000)),
        Ensemble(Suite(20, 8, 1000), kind="skewed"),
        Ensemble(Suite(20, 2)),
        Ensemble(Suite(30, 1), noise=3),
        Ensemble(Suite(30, 1), noise=3, kind="skewed"),
        Ensemble(Suite(20, 2, 1000)),
        Ensemble(Suite(6, 5), members=5),
        Ensemble(Suite(6, 5), members=3),
    ):
        mean = ensemble.run_mean
        yield row(
            ensemble.suite.describe(),
            str(ensemble.members),
            f"{ensemble.noise:g} {ensemble.kind}".strip(),
            rate_of_drift(folder, ensemble.suite, "", mean, mean, runs // 8),
            rate_with_members(folder, ensemble, runs // 2),
            rate_with_members(folder, ensemble, runs // 8, bias=1),
            rate_with_members(folder, ensemble, runs // 8, noise=3 * ensemble.noise),
        )


def broken(runs, folder):
    yield (
        "| Sites of points | The members' noise | Where | 1 run at zero | 2 | 4 |\n"
        "|---|--:|---|--:|--:|--:|"
    )
    for ensemble in (
        Ensemble(Suite(20, 8), noise=0.3),
        Ensemble(Suite(20, 8)),
        Ensemble(Suite(20, 8, 1000), noise=0.3),
        Ensemble(Suite(20, 8, 1000)),
        Ensemble(Suite(20, 8, 1000), noise=0.3, broken_sites=1),
        Ensemble(Suite(20, 8, 1000), broken_sites=1),
    ):
        where = "The smallest site" if ensemble.broken_sites else "Everywhere"
        rates = (rate_with_members(folder, ensemble, runs // 8, broken=n) for n in (1, 2, 4))
        yield row(ensemble.suite.describe(), f"{ensemble.noise:g}", where, *rates)


def row(*cells):
    return f"| {' | '.join(cells)} |"


PARTS = {
    part.__name__: part for part in (fit, equivalence, regression, paired, drift, members, broken)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--runs", type=int, default=2000, help="runs for a false-alarm rate")
    options = parser.parse_args()
    for name in options.parts or PARTS:
        print(f"\n{name}\n")
        with tempfile.TemporaryDirectory() as folder:
            for line in PARTS[name](options.runs, Path(folder)):
                print(line, flush=True)


if __name__ == "__main__":
    main()
