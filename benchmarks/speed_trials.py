"""Cross-validation of the AMMI family, against a numpy loop with one SVD for each split."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, extra_memory, race
from benchmarks.study_trials import as_columns
from pytest_msd import ammi


def plain_loop(plots: np.ndarray, splits: int) -> np.ndarray:
    """Return each member's RMSPD. It draws the same splits as `diagnose`, so the two can agree."""
    genotypes, environments, replicates = plots.shape
    random = np.random.default_rng(0)
    rows, columns = np.indices((genotypes, environments))
    totals = plots.sum(axis=2)
    squares = np.zeros(min(genotypes, environments))
    for _ in range(splits):
        held = plots[rows, columns, (random.random(totals.shape) * replicates).astype(int)]
        means = (totals - held) / (replicates - 1)
        fit = means.mean(axis=0) + means.mean(axis=1, keepdims=True) - means.mean()
        left, values, right = np.linalg.svd(means - fit, full_matrices=False)
        errors = held - fit
        for axis in range(len(squares)):
            squares[axis] += np.vdot(errors, errors)
            errors -= np.outer(values[axis] * left[:, axis], right[axis])
    return np.sqrt(squares / (splits * totals.size))


def rows(folder: Path) -> Iterator[Row]:
    random = np.random.default_rng(0)
    for shape, splits, target in (((7, 10, 4), 1000, "3x"), ((200, 50, 4), 200, "1x")):
        pattern = random.normal(size=(shape[0], 2)) @ random.normal(size=(2, shape[1]))
        plots = np.sort(2500 + 300 * (pattern[..., None] + random.normal(size=shape)))
        fit = ammi(as_columns(plots), genotype="gen", environment="env", value="y", replicate="rep")
        ours, peer = partial(fit.diagnose, splits), partial(plain_loop, plots, splits)
        np.testing.assert_allclose(ours().rmspd, peer(), rtol=1e-9)
        work = f"Cross-validate {' x '.join(map(str, shape))} plots"
        row = race(f"{work}, {splits:,} splits", ours, {"numpy loop": peer}, target)
        row.our_memory, row.their_memory = extra_memory(ours), extra_memory(peer)
        yield row
        more = partial(fit.diagnose, 5 * splits)
        row = race(f"{work}, {5 * splits:,} splits", more, {}, "same memory", rounds=1)
        row.our_memory = extra_memory(more)
        yield row
