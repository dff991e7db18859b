import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pytest_msd import InputError, ammi, gge, grand_mean_pca

FAMILIES = [ammi, gge, grand_mean_pca]
ROLES = {"genotype": "gen", "environment": "env", "value": "y"}


def line(table, source):
    return pd.DataFrame(table).set_index("source").loc[source]


def residual_ss(rows, *terms):
    """Fit the terms by ordinary least squares on indicator columns."""
    design = np.hstack([pd.get_dummies(rows[term].astype(str).sum(axis=1)) for term in terms])
    coefficients, _, rank, _ = np.linalg.lstsq(design.astype(float), rows["y"])
    return ((rows["y"] - design @ coefficients) ** 2).sum(), len(rows) - rank


def test_a_two_by_two_trial_gives_the_analysis_worked_by_hand(fit_of):
    fit = fit_of([[[0, 2], [4, 6]], [[2, 4], [10, 12]]])
    assert fit.anova["source"].tolist() == ["environment", "genotype", "interaction", "error"]
    assert fit.anova["df"].tolist() == [1, 1, 1, 4]
    assert fit.anova["ss"] == pytest.approx([72, 32, 8, 8])
    assert fit.anova["f"][:3] == pytest.approx([36, 16, 4])
    assert fit.singular_values == pytest.approx([2])
    assert fit.fitted(0)["y"] == pytest.approx([0, 6, 4, 10])
    assert (fit.signal, fit.noise) == pytest.approx((6, 2))


@pytest.mark.parametrize("family", FAMILIES)
def test_all_the_axes_give_back_the_cell_means(fit_of, plots, family):
    fit = fit_of(plots, family)
    assert fit.fitted(len(fit.singular_values))["y"] == pytest.approx(plots.mean(axis=2).ravel())


@pytest.mark.parametrize(
    ("family", "captured"), [(ammi, [0, 0, 1]), (gge, [0, 1, 1]), (grand_mean_pca, [1, 1, 1])]
)
def test_the_axes_share_out_what_the_family_did_not_remove(fit_of, plots, family, captured):
    fit = fit_of(plots, family)
    assert fit.partition["ss"].sum() == pytest.approx(fit.anova["ss"][:3] @ captured)
    assert fit.gollob["df"].sum() == np.dot([5, 7, 35], captured)


def test_the_axes_of_gge_mix_genotype_and_interaction_but_hold_no_environment(fit_of, plots):
    fit = fit_of(plots, gge)
    parts = [fit.partition[name].sum() for name in ("environment", "genotype", "interaction")]
    assert parts == pytest.approx(fit.anova["ss"][:3] * [0, 1, 1])


def test_scores_multiply_to_the_interaction(fit_of, truth):
    fit = fit_of(truth)
    products = np.outer(fit.genotype_scores["pc1"], fit.environment_scores["pc1"])
    assert products == pytest.approx(4 * np.outer(np.linspace(-1, 1, 8), np.linspace(-1, 1, 6)))
    assert fit.genotype_scores["mean"] == pytest.approx(truth.mean(axis=1))


def test_the_fr_test_judges_what_a_member_leaves(fit_of, plots):
    fit = fit_of(plots)
    left = 3 * ((fit.fitted(1)["y"] - plots.mean(axis=2).ravel()) ** 2).sum()
    f = left / (6 * 4) / plots.var(axis=2, ddof=1).mean()
    assert line(fit.fr, "AMMI1")[["df", "f", "p"]].tolist() == pytest.approx(
        [24, f, stats.f.sf(f, 24, 96)]
    )
    assert fit.fr_axes == 1


def test_means_with_sd_and_count_give_the_tests_of_the_plots(fit_of, columns, plots):
    rows = pd.DataFrame(columns(plots)).groupby(["env", "gen"])["y"]
    summary = rows.agg(y="mean", sd="std", n="count").reset_index()
    fit = ammi(summary, **ROLES, sd="sd", count="n")
    assert fit.gollob["p"] == pytest.approx(fit_of(plots).gollob["p"])
    with pytest.raises(InputError, match="use the FR test"):
        fit.diagnose()


def test_without_replicates_nothing_is_tested(fit_of, truth):
    fit = fit_of(truth)
    assert np.isnan(fit.anova["p"]).all()
    assert (fit.fr_axes, fit.gollob_axes) == (None, None)


def test_blocks_with_lost_plots_have_the_error_of_least_squares(fit_of, columns, plots):
    plots += np.random.default_rng(1).normal(0, 3, (1, 6, 3))
    plots[0, 0, 0] = plots[3, 2, 1] = plots[4, 2, 2] = plots[:, 5, 2] = np.nan
    rows = pd.DataFrame(columns(plots)).dropna()
    ss, df = residual_ss(rows, ["gen", "env"], ["env", "rep"])
    anova = fit_of(plots, blocks=True).anova
    assert line(anova, "error")[["ss", "df"]].tolist() == pytest.approx([ss, df])
    assert line(anova, "block")["ss"] == pytest.approx(residual_ss(rows, ["gen", "env"])[0] - ss)


def test_losing_a_plot_of_the_best_block_does_not_lower_its_cell(fit_of, truth):
    plots = truth[..., None] + [6, -2, -4]
    plots[0, 0, 0] = np.nan
    assert fit_of(plots, blocks=True).fitted()["y"] == pytest.approx(truth.ravel())


def test_unequal_replication_uses_the_harmonic_mean(fit_of):
    fit = fit_of([[[1, np.nan], [4, 6]], [[2, 4], [10, 12]]])
    assert fit.anova["ss"] == pytest.approx([36 * 1.6, 16 * 1.6, 4 * 1.6, 6])


@pytest.mark.parametrize("blocks", [False, True])
def test_the_order_of_the_rows_changes_nothing(columns, plots, blocks):
    rows = pd.DataFrame(columns(plots))
    first, second = (
        ammi(table, **ROLES, replicate="rep", blocks=blocks)
        for table in (rows, rows.sample(frac=1, random_state=1))
    )
    assert first.fitted(2)["y"].tolist() == second.fitted(2)["y"].tolist()
    assert first.diagnose(20).rmspd.tolist() == second.diagnose(20).rmspd.tolist()


def test_a_large_level_costs_no_accuracy(fit_of, plots):
    near, far = fit_of(plots), fit_of(plots + 1e9)
    assert far.singular_values == pytest.approx(near.singular_values, rel=1e-5)
    assert far.diagnose(20).rmspd == pytest.approx(near.diagnose(20).rmspd, rel=1e-5)


def test_an_environment_may_be_several_columns():
    table = {
        "gen": ["1.1", "1.10"] * 4,
        "site": ["NA"] * 4 + ["b"] * 4,
        "year": [2001, 2001, 1999, 1999] * 2,
        "y": [1, 2, 4, 3, 5, 6, 7, 9],
    }
    fit = ammi(table, genotype="gen", environment=["site", "year"], value="y")
    assert fit.mega_environments() == {"1.10": ["NA/2001", "b/1999", "b/2001"], "1.1": ["NA/1999"]}
    assert list(fit.fitted(0)) == ["gen", "site", "year", "y", "imputed"]


def test_ties_are_reported_whatever_the_order_of_the_rows(columns):
    rows = pd.DataFrame(columns([[0.1 + 0.2, 1], [0.3, 2], [0, 0]]))
    for table in (rows, rows[::-1]):
        fit = ammi(table, **ROLES)
        assert fit.winners(1) == {"a": "A = B", "b": "B"}
        assert fit.ties(1) == {"a": ["A", "B"]}


def test_disagreement_gives_the_loss_both_ways(fit_of):
    # AMMI0 is [[8, 12], [6, 10]], so it picks A in both, where the means have B in b.
    found = fit_of([[10, 10], [4, 12]]).disagreement(0)
    assert (found.environments, found.share) == (["b"], 0.5)
    assert (found.yield_loss, found.reverse_yield_loss) == pytest.approx((100 * 2 / 22, 10))


@pytest.mark.parametrize(("family", "axes"), [(ammi, 1), (gge, 2)])
def test_missing_cells_of_an_exact_pattern_are_recovered_and_marked(fit_of, truth, family, axes):
    holed = truth.copy()
    holed[1, 2] = holed[5, 4] = np.nan
    fitted = fit_of(holed, family).fitted(axes)
    assert fitted["y"] == pytest.approx(truth.ravel(), abs=1e-4)
    assert fitted["imputed"].tolist() == np.isnan(holed).ravel().tolist()


def test_missing_cells_cost_the_interaction_degrees_of_freedom(fit_of, columns, plots):
    plots[1, 2] = plots[5, 4] = np.nan
    rows = pd.DataFrame(columns(plots)).dropna()
    additive, cells = residual_ss(rows, ["gen"], ["env"]), residual_ss(rows, ["gen", "env"])
    anova = fit_of(plots).anova
    assert line(anova, "interaction")[["ss", "df"]].tolist() == pytest.approx(
        np.subtract(additive, cells)
    )
    assert line(anova, "genotype")["ss"] == pytest.approx(
        residual_ss(rows, ["env"])[0] - additive[0]
    )


def test_an_imputed_cell_never_wins_among_the_cell_means(fit_of, truth):
    truth[7, 5] = np.nan
    fit = fit_of(truth)
    assert (fit.winners()["f"], fit.winners(1)["f"]) == ("G", "H")


def test_many_missing_cells_give_a_warning(fit_of, truth):
    np.fill_diagonal(truth, np.nan)
    with pytest.warns(UserWarning, match="6 of the trial's 48 cells") as caught:
        fit_of(truth)
    assert caught[0].filename.endswith("conftest.py")


def test_numbered_genotypes_and_environments_keep_their_numbers():
    table = {"entry": [1, 2, 1, 2], "year": [1990, 1990, 1991, 1991], "y": [5, 4, 3, 6]}
    fit = ammi(table, genotype="entry", environment="year", value="y")
    assert fit.winners(k=1) == {1990: 1, 1991: 2}
    assert fit.mega_environments(k=0) == {2: [1990, 1991]}


def test_ammi_axes_hold_no_main_effect(fit_of, plots):
    partition = fit_of(plots).partition
    assert partition["genotype"].tolist() == partition["environment"].tolist() == [0] * 5


def test_a_winner_that_was_not_grown_is_marked(fit_of):
    fit = fit_of([[np.nan, 9, 9, 9], [2, 2, 3, 2], [1, 1, 1, 2]])
    assert (fit.winners(0)["a"], fit.imputed_winners(0)) == ("A", ["a"])
    assert (fit.winners()["a"], fit.imputed_winners()) == ("B", [])


def test_both_tests_keep_no_axis_of_an_additive_table(fit_of):
    means = np.add.outer([1.0, 4, 6], [10, 30, 20, 50])
    fit = fit_of(np.dstack([means - 1, means + 1]))
    assert (fit.fr_axes, fit.gollob_axes) == (0, 0)


def test_both_tests_keep_every_axis_that_is_far_above_the_noise(fit_of):
    # Three genotypes have two axes of interaction.
    means = 100 * np.eye(3, 4)
    fit = fit_of(np.dstack([means - 1, means + 1]))
    assert (fit.fr_axes, fit.gollob_axes) == (2, 2)


def test_gollobs_test_keeps_no_axis_that_the_missing_cells_put_out_of_reach(fit_of):
    random = np.random.default_rng(0)
    plots = random.normal(0, 10, (3, 4, 1)) + random.normal(0, 0.01, (3, 4, 2))
    assert fit_of(plots).gollob_axes == 2
    # Imputing by one axis needs three cells in each environment, and this leaves two.
    plots[0, 0] = np.nan
    assert fit_of(plots).gollob_axes == 0


def test_a_printed_fit_chooses_no_member_that_the_fr_test_rejects(fit_of):
    means = 100 * np.eye(3, 4)
    plots = np.dstack([means - 1, means + 1])
    assert "the FR test chooses AMMI2" in str(fit_of(plots))
    plots[0, 3] = np.nan
    assert "The FR test rejects AMMI0, and the missing cells allow no" in str(fit_of(plots))
    assert "chooses" not in str(fit_of(plots))
