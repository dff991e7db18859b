import numpy as np
import pytest

from pytest_msd import ammi


@pytest.fixture
def columns():
    """Turn genotypes x environments (x replicates) into a row for each plot."""

    def make(plots):
        plots = np.atleast_3d(np.asarray(plots, float))
        gen, env, rep = np.indices(plots.shape).reshape(3, -1)
        return {
            "gen": np.array([chr(ord("A") + code) for code in gen]),
            "env": np.array([chr(ord("a") + code) for code in env]),
            "rep": rep,
            "y": plots.ravel(),
        }

    return make


@pytest.fixture
def fit_of(columns):
    def fit(plots, family=ammi, **design):
        roles = {"genotype": "gen", "environment": "env", "value": "y", "replicate": "rep"}
        return family(columns(plots), **roles | design)

    return fit


@pytest.fixture
def truth():
    """Eight genotypes in six environments, with one axis of interaction."""
    genotype, environment = np.linspace(-1, 1, 8)[:, None], np.linspace(-1, 1, 6)
    return 20 + np.cos(3 * genotype) + 5 * environment**2 + 4 * genotype * environment


@pytest.fixture
def plots(truth):
    return truth[..., None] + np.random.default_rng(0).normal(0, 0.5, (*truth.shape, 3))
