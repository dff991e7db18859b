"""The key `trial`, from msd.yaml to the verdict."""

import json

import numpy as np
import pandas as pd
import pytest

from pytest_msd import ammi
from tests.support import VariableResult, component_charts, from_json, main

CASE = """
cases:
  trial:
    measured: plots.csv
    simulated: {path: output.csv}
    keys: [gen, env]
    replicate: rep
    trial: {genotype: gen, environment: env, denoise: DENOISE}
    variables:
      y: {unit: t, limits: {min_winner_agreement: 0.6}}
"""


@pytest.fixture
def check(tmp_path, monkeypatch, capsys, columns):
    def check(measured, simulated, denoise, *flags, more=""):
        monkeypatch.chdir(tmp_path)
        pd.DataFrame(columns(measured)).to_csv("plots.csv", index=False)
        pd.DataFrame(columns(simulated)).drop(columns="rep").to_csv("output.csv", index=False)
        (tmp_path / "msd.yaml").write_text(more + CASE.replace("DENOISE", str(denoise).lower()))
        status = main(["check", "--json=results.json", *flags])
        (variable,) = json.loads((tmp_path / "results.json").read_text())["cases"][0]["variables"]
        return status, " ".join(capsys.readouterr().out.split()), variable

    return check


def test_a_failure_names_the_environment_and_the_cost(check):
    status, text, _ = check([[10, 8], [9, 10]], [[10, 9], [9, 8]], denoise=False)
    assert status == 1
    assert "Wrong winner in 1 environment: b picks A, best is B (costs 2 t)." in text


def test_denoise_scores_against_the_diagnosed_fit_with_the_raw_score_beside_it(
    check, columns, plots, truth
):
    fit = ammi(columns(plots), genotype="gen", environment="env", value="y", replicate="rep")
    _, text, variable = check(plots, truth[::-1], denoise=True)
    simulated = truth[::-1].ravel()
    denoised, raw = (((simulated - fit.fitted(axes)["y"]) ** 2).mean() for axes in (1, None))
    assert variable["statistics"]["msd"] == pytest.approx(denoised)
    assert variable["trial"]["raw"]["msd"] == pytest.approx(raw)
    assert f"Scored against AMMI1 (raw RMSD {raw**0.5:.4g})" in text
    # Points are what was measured.
    worst = abs(truth[::-1] - plots.mean(axis=2)).argmax()
    assert variable["worst_points"][0]["measured"] == pytest.approx(plots.mean(axis=2).flat[worst])


def test_a_replicated_trial_is_cross_validated_for_its_figures_without_denoise(check, plots, truth):
    trial = check(plots, truth, denoise=False)[2]["trial"]
    assert (trial["plot"]["validation"]["best"], trial["denoised"]) == (1, None)


def test_bars_by_group_show_all_the_raw_points_that_drift_judges(check, plots, truth):
    more = "defaults: {drift: 5%, groups: env, calibration: {env: [a, b]}}"
    check(plots, truth, True, "--accept", more=more)
    variable = check(plots, truth + 1, True, more=more)[2]
    charts = component_charts(from_json(json.dumps(variable), VariableResult, "results"))
    (chart,) = (chart for chart in charts if chart.title == "MSD by env")
    was, now = (((truth + bias - plots.mean(axis=2)) ** 2).mean(axis=0) for bias in (0, 1))
    assert chart.layers[2].top == pytest.approx(was)
    assert chart.layers[5].top == pytest.approx(now)


def test_blocks_are_taken_out_of_the_noise_that_denoise_allows_for(check, plots, truth):
    # Each block of each environment is raised or lowered as a whole, far beyond the interaction.
    uneven = plots + 20 * np.array([-1, 0, 1])
    _, _, variable = check(uneven, truth, denoise=True, more="defaults: {blocks: true}\n")
    _, _, plain = check(plots, truth, denoise=True, more="defaults: {blocks: true}\n")
    assert variable["trial"]["denoised"] == "AMMI1"
    assert variable["statistics"]["msd"] == pytest.approx(plain["statistics"]["msd"])
