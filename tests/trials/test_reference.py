"""Gauch (2006), and the values that agricolae and metan give for three real trials."""

import json

import numpy as np
import pandas as pd
import pytest

from pytest_msd import ammi, gge, grand_mean_pca
from tests.support import AMMI, sum_prediction_errors

SOY, OATS, WHEAT = "gauch_soy_7x10", "metan_data_ge", "yan_winterwheat"
SOURCES = {
    "env": "environment",
    "rep(env)": "block",
    "gen": "genotype",
    "env:gen": "interaction",
    "residuals": "error",
}


@pytest.fixture
def folder(reference_data):
    return reference_data / "reference" / "ammi"


@pytest.fixture
def expected(folder):
    return lambda name: json.loads((folder / f"{name}.json").read_text())


@pytest.fixture
def fit(folder):
    def analyse(name, family=ammi, **design):
        roles = {"genotype": "gen", "environment": "env", "value": "yield"}
        replicate = None if name == WHEAT else "rep"
        return family(folder / f"{name}.csv", **roles, replicate=replicate, **design)

    return analyse


def test_the_soybean_sums_of_squares_are_those_of_the_paper(fit):
    soy = fit(SOY)
    assert soy.anova["ss"][:3].round().tolist() == [176_360_099, 7_117_669, 39_728_708]
    assert all(ss in str(soy) for ss in ("176360099", "7117669", "39728708"))


@pytest.mark.parametrize(("name", "differing"), [(SOY, 5), (WHEAT, 0)])
def test_ammi1_and_gge2_agree_as_often_as_the_paper_says(fit, name, differing):
    assert len(fit(name).disagreement(1, fit(name, gge), 2).environments) == differing


@pytest.mark.parametrize("name", [SOY, OATS, WHEAT])
def test_singular_values_and_scores(fit, expected, name):
    ours, theirs = fit(name), expected(name)
    assert ours.singular_values == pytest.approx(theirs["ammi"]["singular_values"], rel=1e-9)
    assert fit(name, gge).singular_values == pytest.approx(theirs["gge"]["singular_values"])
    found, wanted = [], []
    for column, scores in (("gen", ours.genotype_scores), ("env", ours.environment_scores)):
        found.append(pd.DataFrame(scores).set_index(column).loc[theirs["ammi"][column]])
        wanted += theirs["ammi"][f"{column}_scores_PC1_PC2"]
    scores = pd.concat(found)[["pc1", "pc2"]].to_numpy()
    np.testing.assert_allclose(scores * np.sign(scores[0] * wanted[0]), wanted, atol=1e-9)


@pytest.mark.parametrize("name", [SOY, OATS])
@pytest.mark.parametrize("blocks", [False, True])
def test_analysis_of_variance_and_gollobs_test(fit, expected, name, blocks):
    ours, theirs = fit(name, blocks=blocks), expected(name)
    lines = theirs["ammi"]["anova_rcbd"] if blocks else theirs["unrounded"]["anova_crd"]
    gollob = theirs["unrounded"]["gollob_rcbd" if blocks else "gollob_crd"]
    assert ours.anova["source"].tolist() == [SOURCES[line["source"].lower()] for line in lines]
    for key in ("df", "SS", "MS", "F", "p"):
        wanted = np.array([line[key] for line in lines], float)
        # R's 1 - pf() gives zero for the smallest p.
        known = wanted != 0
        np.testing.assert_allclose(ours.anova[key.lower()][known], wanted[known], rtol=1e-8)
        if key != "MS":
            np.testing.assert_allclose(ours.gollob[key.lower()], gollob[key], rtol=1e-8)


@pytest.mark.parametrize("name", [SOY, OATS, WHEAT])
def test_winners(fit, expected, name):
    fits = {"AMMI": fit(name), "GGE": fit(name, gge)}
    for member, winners in expected(name)["derived"]["winners"].items():
        found = fits["AMMI"].winners() if member == "data" else None
        assert (found or fits[member[:-1]].winners(int(member[-1]))) == winners


@pytest.mark.parametrize("name", [SOY, OATS, WHEAT])
@pytest.mark.parametrize(("family", "key"), [(gge, "gge"), (grand_mean_pca, "grand_mean_centred")])
def test_what_each_axis_captures(fit, expected, name, family, key):
    ours, theirs = fit(name, family).partition, expected(name)["derived"][f"partition_{key}"]
    for column, short in zip(ours, ("PC", "SS", "G", "E", "GE"), strict=True):
        assert ours[column] == pytest.approx([axis[short] for axis in theirs], rel=1e-7, abs=1e-9)


@pytest.mark.parametrize("name", [SOY, OATS])
def test_prediction_errors_of_one_fixed_split(folder, expected, name):
    split = expected(f"{name}_cv")["fixed_split"]
    rows = pd.read_csv(folder / f"{name}.csv").merge(
        pd.read_csv(folder / split["heldout_rows"]), how="left", indicator="side"
    )
    rest, held = (
        rows[rows["side"] == side].pivot_table("yield", "gen", "env").to_numpy()[None]
        for side in ("left_only", "both")
    )
    rmspd = np.sqrt(sum_prediction_errors(AMMI, rest, held) / held.size)
    assert rmspd == pytest.approx(list(split["RMSPD"].values()), rel=1e-9)


def test_cross_validation_by_blocks_is_within_the_sampling_error_of_metans(fit, expected):
    diagnosis = fit(OATS, blocks=True).diagnose()
    assert diagnosis.best == 2
    for member in expected(f"{OATS}_cv")["monte_carlo"]["summary"]:
        axes = int(member["MODEL"][-1].replace("F", "9"))
        assert diagnosis.rmspd[axes] == pytest.approx(member["mean"], abs=3 * member["se"])


def test_the_whole_soybean_trial_with_two_to_four_replicates_gains_accuracy(fit):
    diagnosis = fit("gauch_soy_full").diagnose(splits=100)
    assert diagnosis.rmspd[diagnosis.best] < diagnosis.rmspd_means
    assert diagnosis.rmspd[-1] == pytest.approx(diagnosis.rmspd_means)
