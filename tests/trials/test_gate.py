import textwrap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_msd import InputError
from tests.support import (
    Layout,
    Transform,
    TrialPlots,
    TrialResult,
    denoise,
    diagnose,
    from_json,
    judge_trial,
    summarise_replicate_table,
    to_json,
    trial_plot,
    winner_note,
)

PARTS = ("msd_genotype", "msd_environment", "msd_interaction")


def layout_of(present):
    names = (
        [f"{kind}{n}" for n in range(size)] for kind, size in zip("GE", present.shape, strict=True)
    )
    return Layout(*present.nonzero(), *names)


def judge(simulated, measured, **options):
    simulated, measured = np.array(simulated, float), np.array(measured, float)
    present = ~np.isnan(measured)
    return judge_trial(layout_of(present), simulated[present], measured[present], **options)


def measurements(plots, raw=True):
    present = ~np.isnan(plots).all(axis=2)
    table = plots[present]
    point = np.indices(table.shape)[0].ravel() if raw else None
    return layout_of(present), TrialPlots(
        summarise_replicate_table(table), table.ravel(), point, None
    )


def denoised(plots, raw=True):
    return denoise(diagnose(*measurements(plots, raw)))


def test_each_kind_of_error_lands_in_its_own_part():
    errors = 5 + np.array([[1], [-1]]) + np.array([2, -2]) + np.array([[3, -3], [-3, 3]])
    statistics, _ = judge(10 + errors, np.full((2, 2), 10))
    assert [statistics[part] for part in PARTS] == pytest.approx([1, 4, 9])


@given(st.integers(0, 1000))
def test_the_parts_and_sb_sum_to_msd_with_cells_missing(seed):
    random = np.random.default_rng(seed)
    simulated, measured = random.normal(size=(2, 5, 7))
    measured[1:, 1:][random.random((4, 6)) < 0.4] = np.nan
    statistics, _ = judge(simulated, measured)
    assert sum(statistics[part] for part in PARTS) == pytest.approx(np.nanvar(simulated - measured))


def test_missing_cells_make_no_interaction_of_additive_errors(truth):
    simulated = truth + np.arange(8)[:, None] + np.arange(6)
    truth[:3, :2] = np.nan
    assert judge(simulated, truth)[0]["msd_interaction"] == pytest.approx(0)


def test_wrong_winners_are_named_with_their_cost():
    statistics, result = judge([[2, 2, 2], [1, 1, 1]], [[10, 8, 5], [9, 10, 10]])
    assert statistics["winner_agreement"] == pytest.approx(1 / 3)
    assert statistics["yield_loss"] == pytest.approx(100 * 7 / 30)
    assert winner_note(result, "t/ha") == (
        "Wrong winner in 2 environments: E2 picks G0, best is G1 (costs 5 t/ha); "
        "E1 picks G0, best is G1 (costs 2 t/ha)."
    )


@pytest.mark.parametrize(
    ("transform", "apply"), [(Transform("log", 1), np.log1p), (Transform("sqrt"), np.sqrt)]
)
def test_losses_are_in_yield_whatever_the_transform(transform, apply):
    statistics, result = judge([[2, 2], [1, 1]], apply([[10, 5], [9, 10]]), transform=transform)
    assert (statistics["yield_loss"], result.wrong_winners[0].loss) == pytest.approx((25, 5))


def test_a_model_that_ignores_genotype_scores_as_a_draw_of_lots():
    statistics, result = judge(np.ones((4, 2)), [[4, 1], [3, 2], [2, 3], [1, 4]])
    assert statistics["winner_agreement"] == 0.25
    assert statistics["yield_loss"] == pytest.approx(100 * 1.5 / 4)
    assert result.wrong_winners[0].simulated == ["G0", "G1", "G2", "G3"]


def test_either_of_two_measured_winners_is_right():
    statistics, result = judge([[1, 2], [2, 1], [0, 0]], [[5, 5], [5, 5], [1, 1]])
    assert (statistics["winner_agreement"], result.wrong_winners) == (1, [])


def test_an_environment_with_one_genotype_is_no_credit_to_the_model():
    statistics, _ = judge([[2, 1], [1, 1]], [[1, 100], [2, np.nan]])
    assert (statistics["winner_agreement"], statistics["yield_loss"]) == (0, 50)


def test_yield_loss_is_undefined_for_negative_values():
    assert np.isnan(judge([[1, 2], [2, 1]], [[-1, -2], [-2, -1]])[0]["yield_loss"])


def test_the_note_of_a_large_trial_fits_three_lines():
    note = winner_note(judge(np.eye(40), 1 - np.eye(40))[1], "kg/ha")
    assert len(textwrap.wrap(note, 78)) <= 3
    assert note.startswith("Wrong winner in 40 environments")
    assert note.endswith(f" and {40 - note.count('costs')} more.")


def test_two_points_in_one_cell_are_refused():
    with pytest.raises(InputError, match=r"'A' has 2 points in environment 'x'.*'where'"):
        Layout(np.array([0, 0, 1]), np.array([0, 0, 0]), ["A", "B"], ["x"])


def test_a_table_too_large_to_hold_is_refused_at_once():
    codes, names = np.arange(50_000), [str(n) for n in range(50_000)]
    with pytest.raises(InputError, match="more than 2,000,000 cells"):
        Layout(codes, codes, names, names)


@pytest.mark.parametrize("raw", [True, False])
def test_denoising_comes_nearer_the_truth_and_gives_no_imputed_cell(plots, truth, raw):
    plots[3, 3] = np.nan
    means = plots.mean(axis=2)
    present = ~np.isnan(means)
    fitted, name = denoised(plots, raw)
    assert name == "AMMI1"
    assert np.std(fitted - truth[present]) < np.std((means - truth)[present])


@pytest.mark.parametrize("raw", [True, False])
def test_denoising_keeps_the_means_if_no_imputable_member_is_as_good(raw):
    random = np.random.default_rng(0)
    plots = random.normal(0, 10, (5, 5, 1)) + random.normal(0, 0.1, (5, 5, 2))
    plots[0, :2] = np.nan
    fitted, name = denoised(plots, raw)
    assert name == "AMMIF"
    assert fitted == pytest.approx(plots.mean(axis=2).ravel()[2:])


def test_denoising_needs_replicates(plots):
    with pytest.raises(InputError, match="drop 'denoise'"):
        denoised(plots[..., :1])


def test_plot_data_is_bounded_and_survives_json():
    measured = np.random.default_rng(0).normal(size=(900, 30))
    _, result = judge(-measured, measured)
    result.plot = trial_plot(*measurements(measured[..., None]), None, result)
    plot = from_json(to_json(result), TrialResult, "results").plot
    assert (len(plot.genotypes.names), plot.genotypes.total, len(plot.wrong)) == (200, 900, 30)


def test_a_table_too_sparse_to_draw_is_still_judged():
    measured = np.array([[2, 1], [1, np.nan]])
    statistics, result = judge([[2, 1], [1, 1]], measured)
    plot = trial_plot(*measurements(measured[..., None]), None, result)
    assert (statistics["winner_agreement"], plot) == (1, None)


def test_one_replicated_cell_is_enough_to_denoise():
    means = np.add.outer([1.0, 4, 6], [10, 30, 20])
    plots = np.dstack([means, np.full((3, 3), np.nan)])
    plots[0, 0] = [10, 12]
    assert denoised(plots, raw=False)[0] == pytest.approx(means.ravel())


@pytest.mark.parametrize("seed", range(8))
def test_the_last_member_is_the_cell_means_so_rounding_never_ranks_them(seed):
    random = np.random.default_rng(seed)
    plots = 100 * np.eye(3, 4)[..., None] + random.normal(size=(3, 4, 2))
    accuracy = diagnose(*measurements(plots)).accuracy
    assert (accuracy.choice, accuracy.rmspd_means) == (2, accuracy.rmspd[2])


def test_the_biplots_of_a_large_trial_keep_both_ends_of_an_axis():
    # No interaction, so the genotypes lie along one GGE axis in the order of their means.
    measured = np.add.outer(np.arange(400.0), [10, 30, 20])
    plot = trial_plot(*measurements(measured[..., None]), None, judge(measured, measured)[1])
    assert set(plot.genotypes.names) == {f"G{n}" for n in (*range(100), *range(300, 400))}
