import itertools

import numpy as np
import pytest

from benchmarks.harness import extra_memory
from benchmarks.speed_trials import plain_loop
from benchmarks.study_trials import one_trial
from pytest_msd import gge, grand_mean_pca
from tests.support import AMMI, GGE, PCA, decompose, sum_prediction_errors


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2)])
def test_batches_give_what_a_loop_of_svds_gives(fit_of, plots, order):
    plots = np.sort(plots.transpose(order))
    assert fit_of(plots).diagnose(400).rmspd == pytest.approx(plain_loop(plots, 400), rel=1e-9)


@pytest.mark.parametrize("family", [AMMI, GGE, PCA])
def test_cells_with_nothing_held_out_are_not_predicted(plots, family):
    rest, held = plots[..., 0], plots[..., 1].copy()
    held[2, 3] = held[7, 0] = np.nan
    members = range(family.rank(rest.shape) + 1)
    wanted = [np.nansum((decompose(rest, family).fitted(k) - held) ** 2) for k in members]
    assert sum_prediction_errors(family, rest[None], held[None]) == pytest.approx(wanted)


def test_unequal_replicates_are_each_held_out_in_turn(fit_of):
    cells = [[1, 2, 6], [4], [3, 5], [9, 7]]
    plots = np.reshape([cell + [np.nan] * (3 - len(cell)) for cell in cells], (2, 2, 3))
    squares = [
        np.mean([(held - (sum(cell) - held) / (len(cell) - 1)) ** 2 for held in cell])
        for cell in itertools.compress(cells, [1, 0, 1, 1])
    ]
    assert fit_of(plots).diagnose(20_000).rmspd[1] ** 2 == pytest.approx(np.mean(squares), rel=0.02)


def test_the_true_number_of_axes_is_found_with_its_efficiency(fit_of, plots):
    diagnosis = fit_of(plots).diagnose(200)
    variance = plots.var(axis=2, ddof=1).mean()
    assert diagnosis.best == 1
    assert diagnosis.efficiency == pytest.approx(
        variance / 2 / (diagnosis.rmspd[1] ** 2 - variance)
    )
    assert diagnosis.noise == pytest.approx(35 * variance)
    assert [fit_of(plots, family).diagnose(200).best for family in (gge, grand_mean_pca)] == [2, 3]


def test_only_the_seed_changes_the_splits(fit_of, plots):
    first, again, other = (fit_of(plots).diagnose(10, seed).rmspd.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_replicates_without_noise_choose_the_simplest_exact_member(fit_of, truth):
    diagnosis = fit_of(np.dstack([truth, truth])).diagnose(5)
    assert diagnosis.best == 1
    assert np.isnan(diagnosis.efficiency)


def test_block_effects_do_not_hide_the_interaction(fit_of, plots):
    plots += np.random.default_rng(1).normal(0, 10, (1, 6, 3))
    plots[2, 2, 0] = np.nan
    assert fit_of(plots, blocks=True).diagnose(100).best == 1


def test_missing_cells_leave_the_diagnosis_as_it_was(fit_of, plots):
    whole = fit_of(plots).diagnose(50)
    plots[2, 3] = plots[7, 5] = np.nan
    holed = fit_of(plots).diagnose(50)
    assert holed.best == 1
    assert holed.rmspd[1] == pytest.approx(whole.rmspd[1], rel=0.1)


def test_memory_does_not_grow_with_the_splits(fit_of, plots):
    fit = fit_of(plots)
    few, many = (extra_memory(lambda n=splits: fit.diagnose(n)) for splits in (1000, 5000))
    assert many < 1.1 * few


def test_the_diagnosed_fit_is_nearer_the_truth_than_the_cell_means():
    random = np.random.default_rng(0)
    ratios = [one_trial(random, (12, 8), 0)[0] for _ in range(10)]
    assert max(ratios) < 0.7


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_efficiency_has_no_unit(fit_of, plots, unit):
    expected = fit_of(plots).diagnose(20).efficiency
    assert fit_of(unit * plots).diagnose(20).efficiency == pytest.approx(expected)


def test_one_repeated_plot_is_enough_for_the_fr_test(fit_of):
    # The cell means are additive, so the first member leaves nothing.
    assert fit_of([[[0, 2], [5, np.nan]], [[3, np.nan], [7, np.nan]]]).fr_axes == 0
