"""Is the diagnosed AMMI fit nearer a known truth than the cell means are?

Run it with: python -m benchmarks.study_trials
"""

import numpy as np

from pytest_msd import ammi

SHAPE = (20, 10, 3)
TRIALS, SPLITS = 200, 30
# The singular values of the true interaction, and the share of cells that are lost.
SCENARIOS = {
    "No interaction": ((), 0.0),
    "Two axes": ((12, 8), 0.0),
    "Two axes, 10% of cells missing": ((12, 8), 0.1),
    "Nine axes that decay": (tuple(12 * 0.7**axis for axis in range(9)), 0.0),
    "Nine strong axes": ((10,) * 9, 0.0),
}


def as_columns(plots: np.ndarray) -> dict[str, np.ndarray]:
    """Turn genotypes x environments x replicates into a row for each plot."""
    gen, env, rep = np.indices(plots.shape).reshape(3, -1)
    return {"gen": gen, "env": env, "rep": rep, "y": plots.ravel()}


def true_table(random: np.random.Generator, singular_values: tuple[float, ...]) -> np.ndarray:
    sides = []
    for size in SHAPE[:2]:
        vectors = random.normal(size=(size, len(singular_values)))
        sides.append(np.linalg.qr(vectors - vectors.mean(axis=0)).Q)
    main_effects = random.normal(size=(SHAPE[0], 1)) + 3 * random.normal(size=SHAPE[1])
    return 20 + main_effects + (sides[0] * singular_values) @ sides[1].T


def one_trial(
    random: np.random.Generator, singular_values: tuple[float, ...], lost: float
) -> tuple[float, ...]:
    """Return the squared errors of three fits over that of the means, and the axes diagnosed."""
    truth = true_table(random, singular_values)
    plots = truth[..., None] + random.normal(size=SHAPE)
    plots[random.permutation(truth.size).reshape(truth.shape) < lost * truth.size] = np.nan
    fit = ammi(as_columns(plots), genotype="gen", environment="env", value="y", replicate="rep")
    best = fit.diagnose(SPLITS).best

    def error(axes: int | None) -> float:
        table = fit.fitted(axes)
        return np.mean((table["y"] - truth[table["gen"], table["env"]])[~table["imputed"]] ** 2)

    return *(error(axes) / error(None) for axes in (best, fit.fr_axes, fit.gollob_axes)), best


def main() -> None:
    print("| Truth | Cross-validation | FR test | Gollob's test | Nearer | Right axes |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, (singular_values, lost) in SCENARIOS.items():
        random = np.random.default_rng(0)
        found = np.array([one_trial(random, singular_values, lost) for _ in range(TRIALS)])
        ratios = " | ".join(f"{ratio:.2f}" for ratio in found[:, :3].mean(axis=0))
        nearer, right = np.mean(found[:, 0] < 1), np.mean(found[:, 3] == len(singular_values))
        print(f"| {name} | {ratios} | {nearer:.0%} | {right:.0%} |", flush=True)


if __name__ == "__main__":
    main()
