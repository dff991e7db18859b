"""Small losses that are stored beside another variable's gains cannot add up."""

import numpy as np
import pytest

SIZE = 4000
DAYS = np.arange(SIZE)
MEASURED = 20.0 + DAYS**2 % 7
SIGN = np.resize([1.0, -1.0], SIZE)
IS_EAST = DAYS < 100
SITES = np.where(IS_EAST, "East", "West")


def define(workspace, sites=SITES, **keys):
    measured = {"site": sites, "day": DAYS, "y": MEASURED, "z": MEASURED}
    workspace.define(measured, keys=["site", "day"], variables=["y", "z"], **keys)


def release(number, rmsd):
    """Return an output with this error in `y`, and with a `z` that improves with each number."""
    z = MEASURED + 0.1**number * 100 * SIGN
    return {"site": SITES, "day": DAYS, "y": MEASURED + rmsd * SIGN, "z": z}


def with_members(output, scatter):
    """Return ten runs whose mean is the output. Their scatter adds its square to a run's MSD."""
    departures = np.random.default_rng(1).normal(size=(10, SIZE))
    departures -= departures.mean(axis=0)
    departures /= departures.std()
    runs = {name: np.tile(column, 10) for name, column in output.items()}
    runs["y"] = runs["y"] + scatter * departures.ravel()
    return runs | {"seed": np.arange(10).repeat(SIZE)}


def accept_each(workspace, outputs):
    """Return whether each passed. Those that did must have been stored."""
    results = [workspace.check(output, accept=True) for output in outputs]
    assert all(result["y"].accepted for result in results if result.passed)
    return [result.passed for result in results]


def test_ignore_below_counts_from_the_best(workspace):
    define(workspace, drift={"ignore_below": 0.5})
    outputs = [release(n, 1 + 0.2 * n) for n in range(4)]
    assert accept_each(workspace, outputs) == [True, True, True, False]


def test_ignore_below_counts_from_a_groups_best(workspace):
    define(workspace, drift={"ignore_below": 0.5, "total": "100%"}, groups="site")
    outputs = [release(n, np.where(IS_EAST, 1 + 0.2 * n, 1)) for n in range(4)]
    assert accept_each(workspace, outputs) == [True, True, True, False]


def test_ignore_below_counts_from_the_best_of_members(workspace):
    define(workspace, drift={"ignore_below": 0.5}, members="seed")
    workspace.check(with_members(release(0, 1), 0.1), accept=True)
    outputs = [with_members(release(n, 1 + 0.2 * n), 0.1) for n in range(1, 4)]
    results = [workspace.check(output, accept=True) for output in outputs]
    assert [result.passed for result in results] == [True, True, False]


def test_single_members_cannot_grow_noisier_step_by_step(workspace):
    define(workspace, drift="20%", members="seed")
    # Each release adds 2% to the MSD of the mean, and 15% to that of a single run.
    outputs = []
    for n in range(3):
        of_mean, of_single = 1.02**n, 1.01 * 1.15**n
        outputs.append(with_members(release(n, of_mean**0.5), (of_single - of_mean) ** 0.5))
    assert accept_each(workspace, outputs) == [True, True, False]


@pytest.mark.parametrize("respell", [np.char.lower, np.char.upper])
def test_a_group_keeps_its_best_when_its_label_is_respelt(workspace, respell):
    define(workspace, drift="5%", groups="site")
    outputs = [release(n, np.where(IS_EAST, 1.2**n, 1) ** 0.5) for n in range(3)]
    assert accept_each(workspace, outputs[:2]) == [True, True]
    define(workspace, respell(SITES), drift="5%", groups="site")
    (failure,) = workspace.check(outputs[2], accept=True)["y"].failures
    assert failure.text.endswith("+44.0% from its best (limit +25%)")
