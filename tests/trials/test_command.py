import numpy as np
import pandas as pd
import pytest

from tests.support import main


@pytest.fixture
def run(tmp_path, capsys):
    def run(table, *arguments, code=0):
        pd.DataFrame(table).to_csv(tmp_path / "trial.csv", index=False)
        assert main(["trial", str(tmp_path / "trial.csv"), *arguments]) == code
        printed = capsys.readouterr()
        assert all(len(line) <= 80 for line in printed.out.splitlines())
        lines = (printed.err if code else printed.out).splitlines()
        return [" ".join(line.split()) for line in lines]

    return run


def test_a_file_with_the_usual_names_needs_no_options(run, columns):
    lines = run(columns([[[0, 2], [4, 6]], [[2, 4], [10, 12]]]))
    assert lines[0] == "Columns: genotype = gen, environment = env, replicate = rep"
    assert "Genotype 1 32.00000 32.00000 16 0.0161" in lines
    assert "Error 4 8.00000 2.00000" in lines
    assert "cell means 2.000" in lines
    assert "B a, b" in lines


def test_the_winners_are_those_of_the_diagnosed_member_unless_one_is_named(run, columns, plots):
    assert any(line.startswith("Which won where, by AMMI1:") for line in run(columns(plots)))
    lines = run(columns(plots), "--family", "gge", "--axes", "3", "--blocks")
    assert any(line.startswith("Which won where, by GGE3:") for line in lines)
    assert {"3 replicates in complete blocks", "Captured by G E GE"} <= set(lines)


def test_site_and_year_together_are_the_environment_and_ties_are_shown(run):
    table = {
        "Variety": ["A", "B"] * 2,
        "Site": ["x"] * 4,
        "Year": [1931, 1931, 1932, 1932],
        "grain": [2, 2, 1, 3],
    }
    assert {"A = B x/1931", "B x/1932"} <= set(run(table))


def test_means_with_sd_and_n_are_tested_without_being_named(run, columns):
    table = columns([[1, 5], [3, 11]]) | {"SD": [2**0.5] * 4, "n": [2] * 4}
    del table["rep"]
    assert "Error 4 8.00000 2.00000" in run(table)


def test_missing_cells_are_counted_with_a_warning(run, columns, truth):
    np.fill_diagonal(truth, np.nan)
    text = " ".join(run(columns(truth)))
    assert "6 missing cells, imputed" in text
    assert "Warning: 6 of the trial's 48 cells" in text


@pytest.mark.parametrize("scale", [0, 1e-9, 1e5, 1e30])
def test_any_size_of_value_prints_within_the_width(run, columns, plots, scale):
    assert "Source df SS MS share F p FR p" in run(columns(plots * scale), "--splits", "5")


def test_a_role_that_could_be_two_columns_is_asked_for(run, columns, truth):
    (error,) = run(columns(truth) | {"height": truth.ravel()}, code=2)
    assert "Give --value, with one of: y, height" in error


def test_the_figures_are_saved(run, columns, tmp_path):
    run(columns([[1, 2, 3], [3, 2, 1]]), "--plot", str(tmp_path / "new" / "trial.svg"))
    assert "which won where" in (tmp_path / "new" / "trial.svg").read_text("utf-8")
