"""False alarms and power of the statistical gates: python -m benchmarks.study_gates [PART...].

Every verdict comes from a public function, or from the check that `msd.check` makes.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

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


def plots(rng, sd=EVEN, counts=3, block_sd=0.0):
    """Return replicates about true means of zero."""
    counts = np.broadcast_to(counts, len(sd))
    table = sd[:, None] * rng.normal(size=(len(sd), counts.max()))
    table += block_sd * rng.normal(size=counts.max())
    return np.where(np.arange(counts.max()) < counts[:, None], table, np.nan)


def autocorrelated(rng, n, correlation):
    values = rng.normal(size=n)
    for i in range(1, n):
        values[i] = correlation * values[i - 1] + (1 - correlation**2) ** 0.5 * values[i]
    return values


def project_of(folder, measured, case, variable):
    """Write a case of points in groups of five, and return a function that checks an output."""
    rows = (f"{i},{i // 5},{value}\n" for i, value in enumerate(measured))
    (folder / "measured.csv").write_text("".join(["point,group,y\n", *rows]))
    body = f"measured: measured.csv, keys: point, {case} variables: {{y: {variable}}}"
    (folder / "msd.yaml").write_text(f"cases: {{c: {{{body}}}}}")
    project = Project(folder / "msd.yaml", folder)

    def check(output, accept=False):
        request = Request(accept=accept, reason="study" if accept else None)
        outcome = project.check("c", output, request).outcome
        assert outcome.result.error is None, outcome.result.error
        for write in outcome.writes:
            Path(write.path).parent.mkdir(parents=True, exist_ok=True)
            Path(write.path).write_text(write.text)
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

    def passes(design, options, errors, tolerance, rng):
        given = {"simulated": errors, "measured": plots(rng, **design), "tolerance": tolerance}
        return equivalence_test(**given, **options).verdict == "equivalent"

    for title, design, name, options, shape, tolerance in (
        ("3 each, one SD", {}, "", {}, SIGNS, 0.3),
        ("3 each, one SD", {}, "", {}, SIGNS, 1),
        ("3 each, one SD", {}, "", {}, SIGNS, 2),
        ("3 each, one SD", {}, "`variance: equal`", {"variance": "equal"}, SIGNS, 1),
        ("1 each", {"counts": 1}, "`measurement_error`", {"measurement_error": 1}, SIGNS, 2),
        ("3 each, SD grows 100-fold", growing, "", {}, SIGNS, 2),
        ("The same, and the error grows too", growing, "", {}, growing["sd"], 2),
        ("4 blocks; the error is a bias", blocks, "", {}, EVEN, 2),
        ("4 blocks; the error is a bias", blocks, "`blocks`", {"blocks": True}, EVEN, 2),
    ):
        trials = (
            partial(passes, design, options, k * tolerance * shape, tolerance) for k in (1, 0.5, 0)
        )
        yield row(title, name, f"{tolerance:g}", *(rate(trial, runs // 2) for trial in trials))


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
        "300, in a series": (lambda rng: autocorrelated(rng, 300, 0.8), {"time": np.arange(300)}),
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


def members(runs, folder):
    yield (
        "| Points | Members | Their noise | Reseeded, no `members` | Reseeded | Bias added "
        "| Noise tripled |\n|--:|--:|---|--:|--:|--:|--:|"
    )

    def failures(n, size, noise, shared, mean=False, bias=0.0, factor=1.0, runs=runs):
        rng, failed = np.random.default_rng(0), []
        case = "groups: group," + ("" if mean else "members: seed,")
        check = project_of(folder, np.arange(n), case, "{drift: 5%}")

        def output(centre, sd):
            table = centre[:, None] + sd * (
                rng.normal(size=(n, size)) + shared * rng.normal(size=size)
            )
            if mean:
                return {"point": np.arange(n), "y": table.mean(axis=1)}
            point, seed = np.divmod(np.arange(table.size), size)
            return {"point": point, "seed": seed, "y": table.ravel()}

        # Five runs share each baseline, which saves the time of storing it.
        for _ in range(runs // 5):
            centre = np.arange(n) + rng.normal(size=n)
            for path in folder.rglob("y.csv"):
                path.unlink()
            check(output(centre, noise), accept=True)
            failed += [not check(output(centre + bias, factor * noise)).passed for _ in range(5)]
        return f"{100 * np.mean(failed):.1f}"

    for n, size, noise, shared in (
        (30, 10, 0.3, 0),
        (30, 10, 1, 0),
        (30, 10, 3, 0),
        (30, 10, 0.1, 10),
        (10, 10, 1, 0),
        (200, 10, 1, 0),
        (30, 5, 1, 0),
        (30, 3, 1, 0),
    ):
        run = partial(failures, n, size, noise, shared)
        few = partial(run, runs=runs // 8)
        title = f"{noise * shared:g}, shared by all points" if shared else f"{noise:g}"
        yield row(str(n), str(size), title, few(mean=True), run(), few(bias=1), few(factor=3))


def row(*cells):
    return f"| {' | '.join(cells)} |"


PARTS = {part.__name__: part for part in (fit, equivalence, regression, paired, members)}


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
