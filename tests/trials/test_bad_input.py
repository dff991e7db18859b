import numpy as np
import pandas as pd
import pytest

from pytest_msd import InputError, ammi

ROLES = {"genotype": "gen", "environment": "env", "value": "y"}
_ = np.nan


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[1, 2, 3]], "at least two genotypes, and this one has only 'A'"),
        ([[1], [2]], "at least two environments"),
        ([[1, 2, _, _], [2, 4, _, _], [_, _, 1, 2], [_, _, 5, 3]], "no environment links A, B"),
        ([[1, 2, 3], [2, 4, 5], [1, _, _]], "genotype 'C' has 1 cell. Leave that one out"),
        (np.where(np.eye(6) + np.roll(np.eye(6), 1, 0), 1, _), "24 of .* 36 cells .* at most 50%"),
        ([[1, np.inf], [2, 3]], "row 2: the measured y is infinite. .* leave it empty"),
        ([[1, 1e200], [2, 3]], "too large"),
        ([[_, _], [_, _]], "no measured value of y. Name another column as 'value'"),
    ],
)
def test_a_table_that_cannot_be_analysed_says_why(fit_of, table, message):
    with pytest.raises(InputError, match=message):
        fit_of(table)


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"replicate": None}, "(?s)gen=A, env=a is measured twice.*rep=0.*If they are replicates"),
        ({"genotype": "gem"}, "Did you mean 'gen'"),
        ({"environment": "gen"}, "two roles"),
        ({"environment": []}, "name of a column"),
        ({"value": ["y"]}, "name of one column"),
        ({"replicate": "rows", "blocks": True}, "each plot's block"),
        ({"blocks": "no"}, "True or False"),
        ({"sd": "y"}, "both or neither"),
    ],
)
def test_roles_that_cannot_work_say_why(fit_of, plots, design, message):
    with pytest.raises(InputError, match=message):
        fit_of(plots, **design)


def test_a_file_pasted_in_twice_is_refused(columns, plots):
    rows = pd.DataFrame(columns(plots))
    with pytest.raises(InputError, match="gen=A, env=a, rep=0 is measured twice"):
        ammi(pd.concat([rows, rows], ignore_index=True), **ROLES, replicate="rep")


def test_a_value_without_a_genotype_is_refused_with_its_line(tmp_path):
    (tmp_path / "t.csv").write_text("gen,env,y\nA,a,1\n,a,2\nA,b,3\n")
    with pytest.raises(InputError, match=r"t\.csv:3: column 'gen' is empty"):
        ammi(tmp_path / "t.csv", **ROLES)


def test_plot_numbers_are_not_blocks(columns, plots):
    table = columns(plots) | {"rep": np.arange(plots.size)}
    with pytest.raises(InputError, match="not complete blocks"):
        ammi(table, **ROLES, replicate="rep", blocks=True)


@pytest.mark.parametrize(
    ("axes", "message"), [(6, "Use 0 to 5"), (-1, "whole number"), (1.5, "whole number")]
)
def test_impossible_axes_are_refused(fit_of, plots, axes, message):
    with pytest.raises(InputError, match=message):
        fit_of(plots).winners(axes)


def test_missing_cells_lower_the_most_axes(fit_of, truth):
    truth[0, :3] = np.nan
    with pytest.raises(InputError, match=r"genotype 'A' has 3 cells. Use at most AMMI1"):
        fit_of(truth).fitted(2)


def test_an_imputation_that_runs_away_is_an_error(fit_of):
    # The only interaction lies in the missing cell's row and column, so one axis fits it ever
    # better as that cell grows.
    table = np.zeros((5, 5))
    table[0], table[:, 0] = [_, 1, -1, 2, -2], [_, 2, 1, -1, -2]
    with pytest.raises(InputError, match=r"AMMI[12] did not converge .* Use at most AMMI"):
        fit_of(table + np.random.default_rng(0).normal(0, 0.01, (5, 5))).fitted(2)


def test_cross_validation_needs_replicates_and_splits(fit_of, truth, plots):
    with pytest.raises(InputError, match="two or more plots in a cell"):
        fit_of(truth).diagnose()
    with pytest.raises(InputError, match="splits must be a whole number from 1"):
        fit_of(plots).diagnose(0)


def test_fits_of_different_trials_cannot_be_compared(fit_of, truth):
    with pytest.raises(InputError, match="differ in their genotypes"):
        fit_of(truth).disagreement(1, fit_of(truth[:4]), 1)
